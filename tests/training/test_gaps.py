"""Training drives logs on arrays. It must decide as the Controller does, gaps included."""

from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from honor.cells import Road
from honor.controller import Controller, Rules, drive
from honor.events import Event, EventKind
from honor.policies import make_policy
from honor.policies.model_file import SHIPPED, load_model
from honor.policies.tuned import TunedSettings
from honor.reports import Report, ReportKind
from honor.snapshot import SINR_FLOOR_DB, Snapshot
from honor.traces import Provenance, write_trace
from honor_sim import RunSpec, open_ran
from honor_training.datasets.dataset import load
from honor_training.recipes.honor.rsu import replay, steering
from honor_training.recipes.honor.rsu.link import LinkModel

MODEL = load_model(SHIPPED["honor"])
RSUS = MODEL.card.radios[0]
FORMAT_1 = Path(__file__).parents[1] / "policies" / "stored" / "format-1.onnx"
STEERINGS = {
    "threshold": steering.threshold,
    "a3": steering.A3(),
    "tuned": steering.tuned(TunedSettings()),
    "honor": steering.Learned(lambda features: MODEL.run(features=features), RSUS),
    f"honor[model={FORMAT_1}]": steering.of_format_1(load_model(FORMAT_1), 1),
}
CELLS, SLOTS = tuple(range(1, 8)), 60


def logged(rng, ues, missing):
    """By slot and UE, the levels of its report. All are there from the first slot to the last."""
    level_db, reports = rng.uniform(-15, 30, (ues, len(CELLS))), defaultdict(dict)
    for ue in range(ues):
        period, silent = rng.choice([1, 1, 1, 3]), rng.integers(SLOTS)
        for slot in range(SLOTS):
            level_db[ue] = np.clip(level_db[ue] + rng.normal(0, 1.5, len(CELLS)), -20, 40)
            due = slot % period == 0 and rng.random() >= missing and not 0 <= slot - silent < 8
            if due or slot in (0, SLOTS - 1):
                # Sixteenths of a decibel, which training's half-precision arrays hold exactly
                heard = dict(zip(CELLS, (level_db[ue] * 16).round() / 16, strict=True))
                reports[slot][ue] = {c: db for c, db in heard.items() if db > -14}
    return reports


@pytest.mark.parametrize("name", STEERINGS, ids=lambda name: name.partition("=")[0])
@settings(max_examples=12)
@example(seed=3287, ues=6, capacity=3, missing=0)  # A promised seat on a fallback's full cell
@example(seed=0, ues=4, capacity=1, missing=0.3)  # A period of just twice the trained one
@given(
    seed=st.integers(0, 2**32),
    ues=st.integers(1, 6),
    capacity=st.integers(1, 3),
    missing=st.sampled_from([0, 0.05, 0.3]),
)
def test_replay_decides_as_the_controller(tmp_path, name, seed, ues, capacity, missing):
    rng, road = np.random.default_rng(seed), Road(CELLS, capacity)
    reports, first = logged(rng, ues, missing), {ue: CELLS[ue] for ue in range(ues)}

    def arrived(slot, serving, **more):
        """The log names a UE's first cell even where it is too weak, so both sides get it."""
        rows = []
        for ue, heard in reports[slot].items():
            named = dict.fromkeys((first[ue], serving[ue]), SINR_FLOOR_DB) | heard
            rows.append(Report(ue, (serving[ue],), named, tb_initial=1, tb_total=1))
        return Snapshot(slot, CELLS, rows, **more)

    path = tmp_path / "t.parquet"
    write_trace(path, road, Provenance("xapp"), (arrived(slot, first) for slot in sorted(reports)))
    batch = replay.Batch.of(load([path], held_out_share=0).training)
    controller = Controller(make_policy(name, road), Rules(guard=False))
    serving, events = dict(first), ()
    for slot, replayed in enumerate(replay.drive(batch, STEERINGS[name])):
        assert [CELLS[index] for index in replayed.crowd.serving] == list(serving.values()), slot
        decision = controller.decide(arrived(slot, serving, events=events, lists_all=False))
        serving |= {c.vehicle: c.target[0] for c in decision.controls}
        events = tuple(
            Event(EventKind.HANDOVER, c.vehicle, target=c.target) for c in decision.controls
        )
    assert slot == SLOTS - 1


def test_missing_slots_do_not_flatter_a_policy_that_never_hands_over(tmp_path):
    with closing(open_ran(RunSpec(density=0.2, seed=1000))) as ran:
        road, run = ran.road, list(drive(ran, make_policy("threshold", ran.road)))
    link, delivery = LinkModel.from_card(MODEL.card.link_model), {}
    arrivals = (
        np.diff(np.maximum.accumulate([s.reports.vehicle.max(initial=0) for s in run]), prepend=0)
        > 0
    )
    for missing in (0, 0.05, 0.2):
        # A vehicle's first report stays, since it picks the cell that the vehicle then keeps.
        kept = (np.random.default_rng(0).random(len(run)) >= missing) | arrivals
        path = tmp_path / f"{missing}.parquet"
        write_trace(
            path, road, Provenance("xapp"), (s for s, k in zip(run, kept, strict=True) if k)
        )
        data = load([path], held_out_share=0)
        assert data.coverage.summary()["missing_share"] == pytest.approx(missing, abs=0.03)
        figures = replay.estimate_all(data.training, link, lambda slot: slot.crowd.serving)
        delivery[missing] = 1 - figures[0, 1]
    steered = 1 - replay.estimate_all(data.training, link, steering.threshold)[0, 1]
    assert delivery[0.2] < steered - 0.1
    assert [delivery[0.05], delivery[0.2]] == pytest.approx([delivery[0]] * 2, abs=0.03)


def test_a_partial_report_keeps_the_other_cells_while_they_are_recent(tmp_path):
    whole = Report(7, (1,), {1: 10.0, 2: 5.0}, latency_ms=3.0, tb_initial=1, tb_total=1)
    partial = replace(whole, snr_db={1: 9.0}, kind=ReportKind.PARTIAL)
    event = Report(7, (1,), {1: 8.0, 3: 12.0}, kind=ReportKind.EVENT)
    run = [Snapshot(0, CELLS, [whole]), Snapshot(0, CELLS, [event], offset_s=0.05)]
    run += [Snapshot(slot, CELLS, [partial]) for slot in range(1, 6)]
    write_trace(tmp_path / "t.parquet", Road(CELLS[:3]), Provenance("xapp"), run)
    (episode,) = load([tmp_path], held_out_share=0).training
    expected = [[8, 5, 12]] + [[9, 5, 12]] * 4 + [[9, np.nan, np.nan]]
    np.testing.assert_equal(episode.sinr_db, expected)
    assert episode.scalar("latency_ms").tolist() == [3.0] * 6
