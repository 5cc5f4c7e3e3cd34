import json
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from snapshots import report, snapshot
from support import honor, shared

pytest.importorskip("torch")

from honor.cells import Road
from honor.errors import InputError
from honor.policies import make_policy
from honor.policies.model_file import SHIPPED, load_model
from honor.policies.q_network.features import FEATURES
from honor.reports import Quantity
from honor.traces import Provenance, find_traces, write_trace
from honor_sim import RunSpec, open_ran
from honor_training.campaign import drive
from honor_training.evaluation.qos import QosLimits
from honor_training.recipes.honor import iteration
from honor_training.recipes.honor.warm_start import stored_network
from honor_training.recipes.paper import recipe as paper_recipe
from honor_training.recipes.train import train


class Interrupted(Exception):
    pass


def rewritten(logs, folder, **fields):
    for index, trace in enumerate(find_traces([logs])):
        run = (
            replace(one, reports=[replace(r, **fields) for r in one.vehicles])
            for one in trace.snapshots()
        )
        write_trace(folder / f"{index}.parquet", trace.road, trace.provenance, run)
    return folder


def steers(policy, model):
    with closing(open_ran(RunSpec(duration_s=2))) as ran:
        return len(list(drive(ran, make_policy(policy, ran.road, model)))) == ran.slots


@pytest.mark.parametrize("name", ["honor", "honor-paper"])
def test_an_interrupted_run_resumes_to_the_same_file(logs, tmp_path, monkeypatch, name):
    monkeypatch.setattr(iteration, "ROUND_STEPS", 10)
    monkeypatch.setattr(paper_recipe, "CHECKPOINT_STEPS", 10)

    def interrupt(done, total):
        if done >= 20:
            raise Interrupted

    whole, resumed = tmp_path / "whole.onnx", tmp_path / "resumed.onnx"
    train([logs], whole, name, steps=30)
    with pytest.raises(Interrupted):
        train([logs], resumed, name, steps=30, progress=interrupt)
    assert any("resumed" in note for note in train([logs], resumed, name, steps=30).notes)
    assert resumed.read_bytes() == whole.read_bytes()
    assert sorted(tmp_path.iterdir()) == [resumed, whole]
    assert steers(name, whole)


def test_the_multipliers_answer_to_the_limits(logs, tmp_path):
    def mu(**limits):
        out = tmp_path / "model.onnx"
        result = train(
            [logs], out, steps=1, limits=QosLimits(**limits), start_from=SHIPPED["honor"]
        )
        return load_model(result.model).card.radios[0].prices[0].loss, result.notes

    loose, _ = mu(min_pdr=0.3, max_latency_ms=500)
    strict, notes = mu(min_pdr=1.0, max_latency_ms=500)
    assert loose < strict / 20
    assert any("no prices were found" in note for note in notes)


def test_without_delivered_counts_a_named_proxy_stands_in(logs, tmp_path):
    folder = rewritten(logs, tmp_path, packets_delivered=None, tb_qpsk=0, latency_ms=-1.0)
    done = honor("train", folder, "--out", tmp_path / "m.onnx", "--steps", 20, "--json")
    result = json.loads(done.stdout)
    findings = "\n".join(result["coverage"]["findings"] + result["notes"])
    assert "packets_delivered: missing throughout" in findings
    assert "tb_qpsk: constant at 0" in findings
    assert "impossible values" in findings
    assert "the proxy" in findings
    assert result["verdict"]["advice"] == "too-thin"
    assert steers("honor", tmp_path / "m.onnx")


def test_training_goes_on_from_a_model_of_format_1():
    stored = load_model(Path(__file__).parents[1] / "policies" / "stored" / "format-1.onnx")
    network, rng = stored_network(stored, "rsu"), np.random.default_rng(0)
    assert stored_network(stored, "cellular") is None
    features = rng.normal(size=(5, 6, len(FEATURES))).astype(np.float32)
    own = features[..., [FEATURES.index(name) for name in stored.card.features]]
    costs = stored.run(features=np.ascontiguousarray(own))
    np.testing.assert_allclose(network.predict(features)[..., :3], costs, rtol=1e-3, atol=1e-2)


def test_the_papers_recipe_refuses_logs_that_tell_nothing_of_delivery(logs, tmp_path):
    folder = rewritten(logs, tmp_path, packets_delivered=None, tb_initial=None)
    with pytest.raises(InputError, match="nothing to learn delivery from"):
        train([folder], tmp_path / "m.onnx", "honor-paper")


@pytest.mark.parametrize(
    ("slots", "sinr_db", "cause"),
    [
        (5, lambda slot: {1: slot, 2: 0}, "5 vehicle reports"),
        (300, lambda slot: {1: 7, 2: 7}, "SINR is missing or never changes"),
        (300, lambda slot: {1: slot % 9}, "no vehicle ever heard a second cell"),
        (300, lambda slot: {1: slot % 9, 2: 0}, "no vehicle was ever handed over"),
    ],
)
def test_logs_with_nothing_to_learn_from_are_refused(tmp_path, slots, sinr_db, cause):
    run = (snapshot(slot, report(1, 1, sinr_db(slot))) for slot in range(slots))
    write_trace(tmp_path / "t.parquet", Road((1, 2, 3)), Provenance("import"), run)
    with pytest.raises(InputError, match=cause):
        train([tmp_path], tmp_path / "m.onnx")
    assert not (tmp_path / "m.onnx").exists()


@pytest.mark.parametrize(
    ("sample", "name"),
    [("nsoran-highway", "honor"), ("nsoran-highway", "honor-paper"), ("nsoran-handovers", "honor")],
)
def test_real_logs_train_a_model_that_runs(tmp_path, sample, name):
    assert honor("import", shared(f"samples/{sample}"), "--out", tmp_path / "t").returncode == 0
    result = train([tmp_path / "t"], tmp_path / "m.onnx", name, steps=20)
    assert np.isfinite(load_model(result.model).card.loss_curve).all()
    assert steers(name, result.model)


@pytest.mark.parametrize(
    ("quantity", "radios"),
    [(Quantity.SNR, ["rsu", "cellular"]), (Quantity.RSRP, ["rsu"])],
)
def test_the_weights_that_were_trained_are_those_that_steer(logs, tmp_path, quantity, radios):
    trace = find_traces([logs])[0]
    run = (
        replace(one, reports=[replace(r, quantity=quantity) for r in one.vehicles])
        for one in trace.snapshots()
    )
    write_trace(tmp_path / "t.parquet", Road(trace.road.cells), Provenance("xapp"), run)
    result = train([tmp_path], tmp_path / "m.onnx", steps=1, start_from=SHIPPED["honor"])
    assert [radio.name for radio in load_model(result.model).card.radios] == radios
    assert any("left out" in note for note in result.notes) == (len(radios) == 1)


def test_care_names_a_road_of_the_logs(logs, tmp_path):
    with pytest.raises(InputError, match="'rush' is in none of these names: highway"):
        train([logs], tmp_path / "m.onnx", care={"rush": 2})
