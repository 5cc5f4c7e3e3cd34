import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from honor.errors import InputError
from honor.metrics import Meter
from honor.policies import make_policy
from honor.policies.model_file import SHIPPED
from honor.traces import find_traces
from honor_training.campaign import Campaign, InProcess, Pool, collect, evaluate, fingerprint
from honor_training.campaign.ledger import LEDGER_NAME
from honor_training.campaign.replay import replay

SMALL = Campaign(["threshold", "dt"], seeds=[1000, 1001], densities=[0.4], duration_s=2)
HERE = InProcess()


def test_workers_give_what_one_process_gives_in_the_same_order():
    runs = evaluate(SMALL, executor=HERE).runs
    assert [(run.policy, run.seed) for run in runs] == [
        (policy, seed) for policy in SMALL.policies for seed in SMALL.seeds
    ]
    assert len({run.metrics for run in runs}) > 1
    with Pool(2) as pool:
        assert evaluate(SMALL, executor=pool).runs == runs


def test_a_campaign_resumes_after_a_line_cut_short_and_grows(tmp_path):
    first = evaluate(SMALL, tmp_path, HERE)
    ledger = tmp_path / LEDGER_NAME
    ledger.write_bytes(ledger.read_bytes()[:-20])
    again = evaluate(SMALL, tmp_path, HERE)
    assert (first.resumed, again.resumed, again.runs) == (0, 3, first.runs)
    assert evaluate(replace(SMALL, seeds=range(1000, 1003)), tmp_path, HERE).resumed == 4


def test_results_of_other_inputs_are_never_reused(tmp_path, monkeypatch):
    scenario = tmp_path / "road.yaml"
    scenario.write_text("radio: {rsu_power_dbm: 30}")
    campaign = replace(SMALL, policies=["threshold"], seeds=[1000], scenario=scenario)

    def resumed(**changes):
        return evaluate(replace(campaign, **changes), tmp_path, HERE).resumed

    assert [resumed(), resumed(), resumed(duration_s=1), resumed(densities=[0.2])] == [0, 1, 0, 0]
    scenario.write_text("radio: {rsu_power_dbm: 10}")
    assert [resumed(), resumed()] == [0, 1]
    real = fingerprint.file_digest
    monkeypatch.setattr(
        fingerprint, "file_digest", lambda p: "rebuilt" if "_highway" in p.name else real(p)
    )
    assert resumed() == 0


def test_the_fingerprint_covers_all_of_our_code_that_a_run_imports(monkeypatch):
    script = (
        "import sys, honor_training.campaign.job, honor_sim.macro.ran, honor_sim.recorded.ran\n"
        "for name, module in list(sys.modules.items()):\n"
        "    if name.startswith('honor'): print(module.__file__)"
    )
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    covered = []
    monkeypatch.setattr(fingerprint, "file_digest", lambda path: covered.append(str(path)))
    fingerprint.build_on_disk("macro", "honor")
    assert len(imported) > 50
    assert set(imported) - set(covered) == set()


def test_results_of_another_model_at_the_same_path_are_never_reused(tmp_path):
    onnx = pytest.importorskip("onnx")
    from honor.policies.model_file import checksum

    model = shutil.copy(SHIPPED["honor"], tmp_path / "model.onnx")
    campaign = replace(SMALL, policies=["threshold", "honor"], seeds=[1000], model=model)
    assert [evaluate(campaign, tmp_path, HERE).resumed for _ in range(2)] == [0, 2]
    graph = onnx.load(model)
    graph.producer_name = "another"
    content = graph.SerializeToString()
    model.write_bytes(content[:-64] + checksum(content).encode())
    assert evaluate(campaign, tmp_path, HERE).resumed == 1


def test_results_of_a_users_edited_policy_are_never_reused(tmp_path, monkeypatch):
    source = tmp_path / "edited_policy.py"
    source.write_text("from honor.policies.threshold import Threshold as Mine\n")
    monkeypatch.syspath_prepend(tmp_path)
    campaign = replace(SMALL, policies=["edited_policy:Mine"], seeds=[1000])
    assert [evaluate(campaign, tmp_path, HERE).resumed for _ in range(2)] == [0, 1]
    source.write_text("from campaign_policies import Stay as Mine\n")
    # This process still runs the old code, so its result must not pass for the new code's.
    assert evaluate(campaign, tmp_path, HERE).resumed == 0
    fresh = evaluate(campaign, tmp_path)
    assert (fresh.resumed, fresh.runs[0].metrics.handovers) == (0, 0)
    del sys.modules["edited_policy"]


def test_collected_traces_hold_the_runs_and_replay_as_they_were_decided(tmp_path):
    results = collect(replace(SMALL, duration_s=5), tmp_path, HERE)
    runs = {(run.policy, run.seed): run for run in results.runs}
    traces = find_traces([tmp_path])
    assert len(traces) == 4
    for trace in traces:
        made = trace.provenance
        assert (made.source, made.scenario, made.density) == ("collect", "highway", 0.4)
        meter = Meter()
        for snapshot in trace.snapshots():
            meter.add(snapshot)
        assert meter.result() == runs[made.policy, made.seed].metrics
        same = replay(trace, make_policy(made.policy, trace.road))
        assert (same.agreed, same.declined) == (same.logged.handovers, 0)
    other = replay(trace, make_policy("campaign_policies:Stay", trace.road))
    assert other.decisions == 0 < other.declined == other.logged.handovers


def test_collect_makes_again_the_traces_that_are_gone_or_damaged(tmp_path):
    collect(SMALL, tmp_path, HERE)
    gone, damaged, *_ = paths = sorted(tmp_path.glob("*.parquet"))
    contents = [path.read_bytes() for path in paths]
    gone.unlink()
    damaged.write_bytes(b"PAR1")
    assert collect(SMALL, tmp_path, HERE).resumed == 2
    assert [path.read_bytes() for path in paths] == contents
    collect(replace(SMALL, duration_s=1), tmp_path, HERE)
    assert len(find_traces([tmp_path])) == 8


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"policies": []}, "--policies is empty"),
        ({"policies": ["dt", "DT"]}, "names dt twice"),
        ({"policies": ["treshold"]}, "unknown policy"),
        ({"policies": ["no_such_module:Mine"]}, "no_such_module"),
        ({"seeds": [1, 1]}, "names 1 twice"),
        ({"seeds": range(10**9)}, "at most"),
        ({"densities": [0.2, float("nan")]}, "density must be"),
        ({"model": "m.onnx"}, "none of these policies"),
        ({"mobility": "fcd.xml", "densities": [0.1, 0.2]}, "nothing to vary"),
        ({"scenario": "motorway"}, "neither a file nor"),
    ],
)
def test_a_wrong_campaign_is_refused_before_anything_is_written(tmp_path, changes, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(replace(SMALL, **changes), tmp_path / "out", HERE)
    assert not (tmp_path / "out").exists()
