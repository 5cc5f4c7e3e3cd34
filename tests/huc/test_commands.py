"""HUC as a user runs it: over the wire, and in the report."""

import csv
import json
import re

import pytest

from honor.traces import find_traces
from honor_training.campaign import Campaign, Estimate, InProcess
from honor_training.huc.sweeps import run_study, sweeps_of
from scripted_ric import A, B, C, car, running, started
from support import honor

# Short, and with VAPs close by, so that a few slots hold every kind of control.
CROWDED = "kind: freeway\nroad: {length_m: 300}\nrsus: {count: 6}\nvaps: {count: 3}\n"


def result_of(*arguments, **options):
    done = honor(*arguments, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.slow
def test_clusters_and_vaps_over_the_wire_equal_the_run_in_process(tmp_path):
    (tmp_path / "road.yaml").write_text(CROWDED)
    road = "--scenario=road.yaml"
    pair = ("--policy=huc", "--baseline=huc-plus")
    wire = result_of("testbed", road, *pair, "--seed=2", "--record=wire", cwd=tmp_path)
    campaign = ("--policies=huc,huc-plus", "--seeds=2", "--workers=0", "--out=local")
    local = result_of("collect", road, *campaign, cwd=tmp_path)

    assert wire["runs"] == local["runs"]
    assert all(0 < r["vertical_per_vehicle"] < r["handovers_per_vehicle"] for r in wire["runs"])
    assert wire["wire"]["controls_acked"] == wire["wire"]["controls_sent"] > 0

    def recorded(folder):
        traces = sorted(find_traces([tmp_path / folder]), key=lambda t: t.provenance.policy)
        return [(t.road, [snapshot.vehicles for snapshot in t.snapshots()]) for t in traces]

    assert recorded("wire") == recorded("local")
    assert max(len(r.serving) for slot in recorded("wire")[0][1] for r in slot) > 2


@pytest.mark.slow
def test_huc_steers_the_highway_by_handover_alone():
    pytest.importorskip("honor_sim._highway", reason="the simulator is not built here")
    result = result_of("testbed", "--policy=huc", "--duration=15")
    (run,) = result["runs"]
    assert result["wire"]["controls_acked"] == result["wire"]["controls_sent"] > 0
    assert run["handovers"] > 0 and run["pdr"] > 0.5 and "pat" not in run


@pytest.mark.parametrize("policy", ["huc", "huc-plus"])
async def test_a1_switches_to_it_and_a_weight_alone_keeps_the_price_of_a_handover(policy):
    async with started() as ric, running(ric, rate_weight=0.5) as xapp:
        assert (await ric.a1("mode", {"policy": policy}))["status"] == "OK"
        assert type(xapp.controller.policy).__name__.lower() == policy.replace("-", "")
        assert await ric.step(car(1, A, best=B), car(2, C)) == {1: B}
        assert (await ric.a1("mode", {"policy": "dual"}))["status"] == "ERROR"


@pytest.mark.slow
def test_one_command_draws_figures_4_to_11(tmp_path):
    pytest.importorskip("matplotlib")
    result = result_of("sweep", "--seeds=0-1", "--duration=3", "--workers=0", "--out", tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "Every episode was cut after 3 s" in page and "Density" not in page
    numbers = re.findall(r"<figcaption>Figure (\d+)", page)
    assert sorted(set(map(int, numbers))) == list(range(4, 12))
    with (tmp_path / "sweeps.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == len(result["points"]) == 40 * 5
    power = [r for r in rows if (r["setting"], r["policy"]) == ("rsus.power_dbm", "dual")]
    assert float(power[-1]["par"]) - float(power[0]["par"]) == pytest.approx(20 / 3.0103, abs=0.01)
    assert result["runs"][-1]["policy"] == "clairvoyant"


def test_the_share_of_the_gap_that_is_closed_keeps_its_interval(monkeypatch):
    report = pytest.importorskip("honor_training.huc.report")
    monkeypatch.setattr(report, "gap_closed", lambda runs: ("dual", Estimate(0.6, 1.54)))
    assert "closes 60 ± 154% of the gap" in report.gap_in_words([])[0]


def test_retraining_gives_each_point_a_model_and_impossible_points_are_named(tmp_path):
    pytest.importorskip("torch")
    (tmp_path / "road.yaml").write_text("kind: freeway\nrsus: {count: 50, coverage_m: 20}\n")
    campaign = Campaign(["huc-ddpg"], [0], scenario=tmp_path / "road.yaml", duration_s=2)
    study = run_study(campaign, sweeps_of([5]), tmp_path, InProcess(), retrain_steps=0)
    assert [point.value for point in study.points] == [40, 60, 100]
    assert "rsus.count = 10 is left out" in study.notes[0]
    assert len({results.model_digests["huc-ddpg"] for results in study.points.values()}) == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train traces --recipe=huc-ddpg --out=m.onnx", "takes no traces"),
        ("sweep --out=out --scenario=highway", "needs `kind: freeway`"),
        ("sweep --out=out --figures=3", "choose from 4 to 11"),
        ("testbed --scenario=freeway --policy=dual", "needs positions"),
    ],
)
def test_bad_input_exits_with_2_and_leaves_nothing(tmp_path, arguments, cause):
    done = honor(*arguments.split(), cwd=tmp_path)
    assert done.returncode == 2 and cause in done.stderr
    assert not list(tmp_path.iterdir())


def test_no_steps_give_the_untrained_actor_of_the_manual_and_no_other_model(tmp_path):
    pytest.importorskip("torch")
    out = tmp_path / "untrained.onnx"
    result = honor("train", "--recipe", "huc-ddpg", "--steps", 0, "--out", out, "--json")
    assert (result.returncode, out.exists()) == (0, True), result.stderr
    assert json.loads(result.stdout)["episodes"] == 0
    refused = honor("train", tmp_path, "--steps", 0, "--out", out)
    assert (refused.returncode, "at least 1" in refused.stderr) == (2, True)
