import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from honor._core import PING_PONG_PRICE
from honor.cells import Road
from honor.controller import Controller, Rules
from honor.errors import InputError
from honor.policies import make_policy
from honor.policies.model_file import SHIPPED, Prices, Radio, checksum, load_model
from honor.policies.q_network import history, scoring
from honor.policies.q_network import policy as learned
from honor.policies.q_network.tracks import Tracker
from honor_sim import RunSpec, open_ran
from honor_training.campaign import Campaign, InProcess, drive, evaluate
from honor_training.evaluation.suite import CROWD
from snapshots import report, snapshot

ROAD = Road((1, 2, 3), 1)


@pytest.fixture(scope="module")
def run():
    with closing(open_ran(RunSpec(density=0.4, duration_s=25))) as ran:
        return ran.road, list(drive(ran, make_policy("honor", ran.road)))


def test_the_shipped_model_saves_most_handovers_and_keeps_delivery():
    campaign = Campaign(["threshold", "honor"], [1000, 1001, 1002], densities=[0.2])
    runs = evaluate(campaign, executor=InProcess()).runs
    threshold, honor = (
        np.mean([(m.handover_hz, m.pdr) for m in (r.metrics for r in runs if r.policy == name)], 0)
        for name in ("threshold", "honor")
    )
    assert honor[0] < 0.3 * threshold[0]
    assert honor[1] > threshold[1] - 0.005


def test_the_numbering_of_rsus_does_not_matter(run):
    road, snapshots = run
    new = dict(zip(road.cells, (7, 3, 9, 1, 10, 5, 2, 8, 4, 6), strict=True))
    policy, renumbered = make_policy("honor", road), make_policy("honor", Road((), 1))
    for one in snapshots:
        reports = [
            report(r.vehicle, new[r.serving[0]], {new[c]: db for c, db in r.sinr_db.items()})
            for r in one.vehicles
        ]
        expected = {v: (new[cells[0]],) for v, cells in policy.decide(one).items()}
        assert renumbered.decide(snapshot(one.slot, *reports, cells=range(1, 11))) == expected


def test_a_successor_inherits_the_history(run):
    road, snapshots = run
    steady, first, second = (make_policy("honor", road) for _ in range(3))
    for one in snapshots[:-1]:
        steady.decide(one)
        first.decide(one)
    second.inherit(first)
    steady.decide(snapshots[-1])
    second.decide(snapshots[-1])
    vehicle = snapshots[-1].vehicles[0].vehicle
    assert second.values(vehicle) == steady.values(vehicle) != {}


def test_a_track_outlasts_a_missed_report_and_not_a_departure():
    tracker = Tracker(0.1)

    def mean_db(slot, vehicle, sinr_db):
        reported = snapshot(slot, report(vehicle, 1))
        tracks = tracker.update(reported, np.array([[sinr_db]], "f4"), np.array([0]))
        return tracks.means_db[0, 1, 0]

    assert mean_db(0, 1, 10) == 10
    assert mean_db(1, 2, 0) == 0
    assert mean_db(2, 1, 20) == pytest.approx(10 + 10 / (1 + np.exp(-0.2 / 0.8)))
    assert mean_db(200, 1, np.nan) == -23


@given(st.lists(st.floats(-20, 60), min_size=1, max_size=8), st.sampled_from([2, 5, 10]))
def test_a_links_history_counts_seconds_and_not_reports(levels_db, quicker):
    def means_db(reports_in_a_step):
        state, now_s = np.full((1, 1, history.NUMBERS), np.nan), 0.0
        for step, level_db in enumerate([0.0, *levels_db]):
            count = reports_in_a_step if step else 1
            for _ in range(count):
                now_s += 0.4 / count
                given = np.array([[[level_db]], [[np.nan]], [[0]]])
                heard = history.Heard(*given, np.zeros(1, int), np.zeros(1, bool))
                history.advance(state, heard, now_s)
                history.advance(state, heard, now_s)
        return state[..., :4]

    assert means_db(quicker) == pytest.approx(means_db(1), abs=0.01)


def test_prices_follow_the_load_between_those_that_were_trained():
    points = [Prices(shared=False, load=n, loss=p) for n, p in ((0.25, 0.8), (1, 0.2))]
    points.append(Prices(shared=True, load=5, loss=3))
    radio = Radio(name="rsu", prices=points, level_db=(0, 1), period_s=(1, 1), most_ues=1)
    load, shared = np.array([0.1, 0.5, 2, 0.1]), np.array([False, False, False, True])
    assert scoring.Pricing(radio, 1).prices_at(load, shared)[:, 1] == pytest.approx(
        [0.8, 0.4, 0.2, 3]
    )


def test_a_crowd_neither_herds_nor_trips_the_guard():
    shared_rsus = {"kind": "highway", "capacity": 40, "traffic": {"rate_mbps": 0.5}}
    crowd = Campaign(
        ["threshold", "honor"], [800], scenario=shared_rsus, mobility=CROWD, duration_s=2
    )
    threshold, honor = evaluate(crowd, executor=InProcess()).runs
    assert honor.metrics.handovers < threshold.metrics.handovers / 3
    assert honor.metrics.pdr > threshold.metrics.pdr - 0.005
    assert honor.fallback_share < 0.1


def test_a_return_to_the_cell_just_left_costs_more_than_another_handover(monkeypatch):
    monkeypatch.setattr(learned.Honor, "_network", never_move)
    policy, heard = make_policy("honor", ROAD), {1: 20.0, 2: 20.0, 3: 20.0}

    def values(slot, *reports):
        policy.decide(snapshot(slot, *reports))
        return policy.values(7)

    back = -1 - PING_PONG_PRICE
    assert values(0, report(7, 1, heard)) == {1: 0, 2: -1, 3: -1}
    assert values(1, report(7, 2, heard)) == {1: back, 2: 0, 3: -1}
    assert values(2, report(8, 3, heard)) == {}
    assert values(3, report(7, 2, heard)) == {1: back, 2: 0, 3: -1}
    assert values(4, report(7, 3, heard)) == {1: -1, 2: back, 3: 0}
    assert values(500, report(7, 1, heard)) == {1: 0, 2: -1, 3: -1}  # Another vehicle, by now


def never_move(_, features):
    return np.zeros((*features.shape[:2], len(scoring.HEADS)), dtype=np.float32)


def decided(spec, sinr_db, road=ROAD, slots=10):
    controller = Controller(make_policy(spec, road), Rules(decide_only=True))
    for slot in range(slots):
        decision = controller.decide(snapshot(slot, report(1, 1, sinr_db)))
    return decision.withheld[0].target[0] if decision.withheld else 1, decision.fallbacks


def test_unfamiliar_inputs_fall_back_to_a3():
    assert decided("honor", {1: 0.0, 2: 80.0}) == (2, {1: "unfamiliar_input"})
    assert decided("honor", {1: 25.0, 2: 10.0}) == (1, {})


def test_slow_reports_fall_back_to_a3():
    assert decided("honor", {1: 5.0, 2: 20.0}, replace(ROAD, slot_s=1)) == (2, {1: "report_period"})


def test_a_vehicle_stuck_on_a_failing_link_is_rescued(monkeypatch):
    monkeypatch.setattr(learned.Honor, "_network", never_move)
    assert decided("honor[fallback=no]", {1: -10.0, 2: 20.0}) == (1, {})
    assert decided("honor", {1: -10.0, 2: 20.0}) == (2, {1: "failing_link"})


@pytest.mark.parametrize(("own_db", "best_db"), [(-2, 20), (2, 15), (2, 25), (5, 20)])
def test_a_standing_vehicle_is_not_left_on_a_lossy_link(own_db, best_db):
    assert decided("honor", {1: own_db, 2: best_db, 3: 8.0}, slots=55)[0] == 2


def test_a_link_that_is_good_enough_needs_no_rescue(monkeypatch):
    monkeypatch.setattr(learned.Honor, "_network", never_move)
    assert decided("honor", {1: 15.0, 2: 30.0, 3: 8.0}, slots=100) == (1, {})


def flipped(content):
    middle = len(content) // 20
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


def newer(content):
    content = content.replace(b'{"format":2,', b'{"format":9,')
    return content[:-64] + checksum(content).encode()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda content: b"", "corrupt"),
        (lambda content: content[: len(content) // 2], "corrupt"),
        (flipped, "corrupt"),
        (newer, "format 9"),
        (lambda content: SHIPPED["honor-paper"].read_bytes(), "for policy honor-paper"),
    ],
)
def test_a_bad_model_names_its_cause(tmp_path, damage, cause):
    path = tmp_path / "model.onnx"
    path.write_bytes(damage(SHIPPED["honor"].read_bytes()))
    with pytest.raises(InputError, match=f"model.onnx.*{cause}"):
        make_policy("honor", ROAD, path)


def test_a_model_stored_in_format_1_opens_and_steers():
    path = Path(__file__).parent / "stored" / "format-1.onnx"
    assert load_model(path).card.provenance["steps"] == 12_000
    assert decided(f"honor[model={path}]", {1: 2.0, 2: 15.0, 3: 8.0}, slots=5) == (2, {})


def test_onnx_runtime_keeps_no_device_id_or_events_to_upload(tmp_path):
    code = "from honor.policies.model_file import *; load_model(SHIPPED['honor'])"
    # A bare environment: ONNX Runtime would stay quiet anyway where it sees CI's variables.
    subprocess.run([sys.executable, "-B", "-c", code], env={"HOME": str(tmp_path)}, check=True)
    assert list(tmp_path.rglob("*")) == []


def test_the_papers_model_refuses_other_rsus():
    with pytest.raises(InputError, match="made for 10 RSUs, and this road has 3"):
        make_policy("honor-paper", ROAD)


def test_knowing_the_future_saves_handovers_at_no_cost_in_delivery():
    campaign = Campaign(["honor", "clairvoyant[care=1]"], [1000], densities=[0.4], duration_s=30)
    honor, planned = (run.metrics for run in evaluate(campaign, executor=InProcess()).runs)
    assert planned.handovers < honor.handovers
    assert planned.pdr > honor.pdr - 0.01
