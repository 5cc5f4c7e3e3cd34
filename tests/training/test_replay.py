"""Replay stands in for the closed loop in training and in verdicts, so it is held to it."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from snapshots import report, snapshot

torch = pytest.importorskip("torch")

from honor.cells import Road
from honor.metrics import Meter
from honor.policies import make_policy
from honor.policies.model_file import SHIPPED, load_model
from honor.traces import Provenance, write_trace
from honor_sim import RunSpec, open_ran
from honor_training.campaign import drive
from honor_training.datasets import dataset
from honor_training.datasets import episodes as counted
from honor_training.datasets.dataset import load
from honor_training.evaluation.qos import COUNTED, PROXY, QosLimits, lost_share
from honor_training.evaluation.verdict import Advice, Judge
from honor_training.recipes.honor.network import PairNetwork
from honor_training.recipes.honor.rsu import replay, steering
from honor_training.recipes.honor.rsu.link import LinkModel
from honor_training.recipes.honor.rsu.link_fit import fit_link, observations
from honor_training.recipes.honor.warm_start import stored_network

MODEL = load_model(SHIPPED["honor"])
LINK = LinkModel.from_card(MODEL.card.link_model)
RSUS = MODEL.card.radios[0]
SHIPPED_POLICY = steering.Learned(lambda features: MODEL.run(features=features), RSUS)
RUNS = [RunSpec(density=d, seed=1000) for d in (0.1, 0.2, 0.3, 0.4)] + [
    RunSpec(seed=seed) for seed in (1001, 1002)
]


def closed_loop(policy, folder=None):
    figures = []
    for index, spec in enumerate(RUNS):
        with closing(open_ran(spec)) as ran:
            snapshots, meter = list(drive(ran, make_policy(policy, ran.road))), Meter()
            if folder:
                write_trace(folder / f"{index}.parquet", ran.road, Provenance("xapp"), snapshots)
        for one in snapshots:
            meter.add(one)
        result = meter.result()
        figures.append((result.handover_hz, 1 - result.pdr, result.latency_ms))
    return np.mean(figures, axis=0)


@pytest.fixture(scope="module")
def logged(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logged")
    return folder, closed_loop("threshold", folder), load([folder], held_out_share=0).training


def test_replay_of_threshold_logs_foretells_honor_in_closed_loop(logged):
    _, truth, episodes = logged
    as_logged = replay.estimate_all(episodes, LINK, None).mean(axis=0)[:3]
    assert as_logged[0] == pytest.approx(truth[0])
    estimated = replay.estimate_all(episodes, LINK, SHIPPED_POLICY).mean(axis=0)[:3]
    handover_hz, lost, latency_ms = closed_loop("honor")
    assert estimated[0] == pytest.approx(handover_hz, rel=0.12)
    assert estimated[1] - as_logged[1] == pytest.approx(lost - truth[1], abs=0.01)
    assert estimated[2] / as_logged[2] == pytest.approx(latency_ms / truth[2], abs=0.1)


def test_the_proxy_follows_the_counted_loss(logged):
    packets, proxy = ([lost_share(e, source)[0] for e in logged[2]] for source in (COUNTED, PROXY))
    assert np.corrcoef(np.concatenate(packets), np.concatenate(proxy))[0, 1] > 0.75
    errors = np.array(list(map(np.mean, proxy))) - list(map(np.mean, packets))
    # One run's error has a standard deviation of about 2.7 points.
    assert abs(errors.mean()) < 0.025
    assert abs(errors).max() < 0.06


def test_links_that_drain_a_queue_do_not_make_the_link_model_diverge(logged):
    sent, delivered = map(counted.SCALARS.index, ("packets_sent", "packets_delivered"))
    scalars = logged[2][0].scalars.copy()
    scalars[:, delivered] = 1.1 * scalars[:, sent]
    episode = replace(logged[2][0], scalars=scalars)
    lost = fit_link([episode], COUNTED, seed=0)(observations([episode], COUNTED)[0])[:, 0]
    assert 1e-12 < np.median(lost) < 1e-3


def test_the_shipped_file_decides_as_its_torch_network(logged):
    network, batch = stored_network(MODEL, "rsu"), replay.Batch.of(logged[2])
    in_torch = steering.Learned(network.predict, RSUS)
    runs = [replay.drive(batch, policy) for policy in (in_torch, SHIPPED_POLICY)]
    for ours, theirs in zip(*runs, strict=True):
        assert np.array_equal(ours.crowd.serving, theirs.crowd.serving)


def test_untrained_weights_do_clearly_worse(logged):
    torch.manual_seed(0)
    network = PairNetwork()
    network.mean, network.scale = torch.zeros_like(network.mean), network.scale / 10
    untrained = steering.Learned(network.predict, RSUS)
    lost = [
        replay.estimate_all(logged[2], LINK, policy)[:, 1].mean()
        for policy in (SHIPPED_POLICY, untrained)
    ]
    assert lost[1] > lost[0] + 0.05


def test_verdicts_follow_the_evidence(logged, monkeypatch):
    loose = QosLimits(max_latency_ms=40, min_pdr=0.6)
    thin = Judge(load([logged[0]]), loose, LINK).verdict(MODEL)
    assert thin.advice == Advice.TOO_THIN and "more hours" in thin.reason

    monkeypatch.setattr(counted, "EPISODE_SLOTS", 300)
    plenty = load([logged[0]], held_out_share=0.9)
    judge = Judge(plenty, loose, LINK)
    for model in MODEL, load_model(Path(__file__).parents[1] / "policies/stored/format-1.onnx"):
        verdict = judge.verdict(model)
        assert verdict.advice == Advice.PROMOTE
    (stratum,) = verdict.strata
    rates = [getattr(stratum, name).handover_hz.mean for name in ("model", "best_a3", "logged")]
    assert rates == sorted(rates)
    assert Judge(plenty, QosLimits(), LINK).verdict(MODEL, care=1e-3).advice == Advice.REJECT


def test_a_long_recording_is_held_out_by_time_in_bounded_memory(tmp_path, monkeypatch):
    run = (
        snapshot(slot, report(1, 1, {1: slot // 1000}, tb_initial=1, tb_total=1))
        for slot in range(20_000)
    )
    write_trace(tmp_path / "t.parquet", Road((1, 2, 3)), Provenance("xapp"), run)
    whole = load([tmp_path])
    assert [e.sinr_db[0, 0] for e in whole.training] == list(range(16))
    assert [e.sinr_db[0, 0] for e in whole.held_out] == list(range(16, 20))

    monkeypatch.setattr(dataset, "MEMORY_BYTES", 5 * whole.training[0].nbytes)
    sampled = load([tmp_path])
    assert len(sampled.training) + len(sampled.held_out) == 5
    assert "a sample of 25% is used, to bound memory" in sampled.coverage.findings()
