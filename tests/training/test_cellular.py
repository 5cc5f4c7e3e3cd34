"""Replay of logs without packet counts, held to the simulator `macro` under the real Controller."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import honor

pytest.importorskip("torch")

from honor.cells import Road
from honor.errors import InputError
from honor.policies.a3 import A3Settings
from honor.policies.model_file import SHIPPED, load_model
from honor.reports import Report
from honor.snapshot import Snapshot
from honor.traces import Provenance, find_traces, write_trace
from honor_training.campaign import Campaign, InProcess, collect, evaluate
from honor_training.datasets.dataset import load
from honor_training.datasets.drives import LEVEL, TICK_S
from honor_training.evaluation.qos import QosLimits
from honor_training.evaluation.verdict import judge
from honor_training.recipes.honor.cellular.roads import CellularRoads
from honor_training.recipes.train import train

MODEL = load_model(SHIPPED["honor"])
ROADS = CellularRoads(QosLimits())
MACRO = Campaign(["a3"], [1000, 1001], scenario="macro", duration_s=15)
CELLS = (1, 2, 3)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("macro")
    collect(MACRO, path, executor=InProcess())
    return path


@pytest.fixture(scope="module")
def drives(folder):
    return load([folder], held_out_share=0).training_drives


def closed_loop(policy):
    runs = evaluate(replace(MACRO, policies=[policy]), executor=InProcess()).runs
    figures = [(r.metrics.handovers, r.metrics.failures, r.metrics.throughput_mbps) for r in runs]
    return np.mean(figures, axis=0)


def per_run(drives, figures):
    return (figures[:, :3] * [[each.ue_s, each.ue_s, 1] for each in drives]).mean(axis=0)


def of_model(drives):
    (radio,) = (radio for radio in MODEL.card.radios if radio.name == "cellular")
    return ROADS.learned(drives, lambda features: MODEL.run(features=features), radio)


def test_replay_of_a3s_logs_foretells_other_policies_in_closed_loop(drives):
    quick = A3Settings(ttt_ms=0)
    replayed = [ROADS.baseline(drives), *ROADS.a3(drives, [quick]), of_model(drives)]
    estimates = np.array([per_run(drives, figures) for figures in replayed])
    truths = np.array([closed_loop(policy) for policy in ("a3", "a3[ttt_ms=0]", "honor")])
    assert estimates[:, 0] == pytest.approx(truths[:, 0], rel=0.2)
    assert estimates[:, 1] == pytest.approx(truths[:, 1], abs=0.4 * truths[0, 1])
    assert estimates[1:, 2] / estimates[0, 2] == pytest.approx(
        truths[1:, 2] / truths[0, 2], abs=0.015
    )
    assert truths[2, 1] < truths[0, 1] / 2


def test_missing_reports_do_not_flatter_a_policy_that_leaves_all_to_the_ran(folder, tmp_path):
    lazy, figures = A3Settings(offset_db=8), {}
    for missing in (0, 0.05, 0.2):
        rng = np.random.default_rng(0)
        for number, trace in enumerate(find_traces([folder])):
            thinned = (
                replace(one, reports=one.reports.take(rng.random(len(one.reports)) >= missing))
                for one in trace.snapshots()
            )
            write_trace(tmp_path / f"{number}.parquet", trace.road, trace.provenance, thinned)
        data = load([tmp_path], held_out_share=0)
        assert data.coverage.missing_share == pytest.approx(missing, abs=0.02)
        figures[missing] = per_run(data.training_drives, *ROADS.a3(data.training_drives, [lazy]))
    assert figures[0][1] > 50
    assert [figures[0.05][1], figures[0.2][1]] == pytest.approx([figures[0][1]] * 2, rel=0.1)


def walk(rng, count):
    return np.cumsum(rng.normal(0, 1, (count, len(CELLS))), axis=0).clip(-25, 25) - 90


def written(path, rsrp_dbm, slot_s, serving=lambda row: (1,), **more):
    run = (
        Snapshot(
            slot, CELLS, [Report(7, serving(row), rsrp_dbm=dict(zip(CELLS, row, strict=True)))]
        )
        for slot, row in enumerate(rsrp_dbm.tolist())
    )
    write_trace(path, Road(CELLS, slot_s=slot_s), Provenance("import", **more), run)
    return path


@settings(max_examples=10)
@given(st.integers(0, 2**32), st.sampled_from([0, 2, 4, 6]), st.sampled_from([0.04, 0.12]))
def test_the_ues_filter_is_taken_out_of_its_reports(tmp_path, seed, filter_k, period_s):
    raw_dbm = walk(np.random.default_rng(seed), 50)
    weight, filtered = A3Settings(filter_k=filter_k).filter_weight(period_s), raw_dbm.copy()
    for row in range(1, len(filtered)):
        filtered[row] = filtered[row - 1] + weight * (raw_dbm[row] - filtered[row - 1])
    path = written(tmp_path / "t.parquet", filtered, period_s, filter_k=(filter_k, filter_k))
    (drives,) = load([path], held_out_share=0).training_drives
    assert drives.sample_ticks * TICK_S == pytest.approx(period_s)
    found_dbm = drives.values[:, LEVEL, np.argsort(drives.cell[0])[-3:]] - 122.0
    np.testing.assert_allclose(found_dbm, raw_dbm, atol=0.1)


@pytest.mark.parametrize(
    ("serving", "note"),
    [(lambda row: (CELLS[np.argmax(row)],), "worked out from the levels"), (lambda row: (), "a3")],
    ids=["a drive test", "a channel trace"],
)
def test_rsrp_alone_trains_a_model_that_steers(tmp_path, serving, note):
    path = written(tmp_path / "t.parquet", walk(np.random.default_rng(1), 25), 0.12, serving)
    with pytest.raises(InputError, match="25 vehicle reports"):
        train([path], tmp_path / "m.onnx")
    written(path, walk(np.random.default_rng(1), 210), 0.04, serving)
    result = train([path], tmp_path / "m.onnx", steps=5)
    assert note in " ".join(result.notes)
    assert [radio.name for radio in load_model(result.model).card.radios] == ["cellular"]
    assert result.verdict.advice == "too-thin" and "record" in result.verdict.reason
    campaign = replace(MACRO, policies=["honor"], model=result.model, seeds=[1000], duration_s=1)
    assert len(evaluate(campaign, executor=InProcess()).runs) == 1


def test_the_verdict_shows_the_model_beside_the_logs_and_the_best_a3(folder, tmp_path):
    for number, trace in enumerate(find_traces([folder])):
        early = (one for one in trace.snapshots() if one.slot < 80)
        made = replace(trace.provenance, seed=4 * number)
        write_trace(tmp_path / f"{number}.parquet", trace.road, made, early)
    for seed in 1, 2, 3:  # The fifth seed is held out.
        write_trace(tmp_path / f"s{seed}.parquet", trace.road, replace(made, seed=seed), ())
    (stratum,) = json.loads(honor("judge", tmp_path, "--json").stdout)["verdict"]["strata"]
    failures = {n: stratum[n]["failures_per_h"]["mean"] for n in ("logged", "best_a3", "model")}
    assert max(failures["best_a3"], failures["model"]) < failures["logged"]
    assert stratum["best_a3_setting"].startswith("a3[") and stratum["model"]["pdr"] is None

    data = load([tmp_path])
    with pytest.raises(InputError, match="--min-pdr: the traces count neither"):
        judge(MODEL, data, QosLimits(min_pdr=0.9))
