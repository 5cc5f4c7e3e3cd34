"""Algorithm 2: the repair, the reward, and the model file."""

from dataclasses import replace

import numpy as np
import pytest

from honor.errors import InputError
from honor.policies.huc.metrics import meter_for
from honor.policies.model_file import SHIPPED, load_model
from honor_sim.freeway import Freeway, open_freeway
from honor_training.campaign import drive
from honor_training.evaluation.policies import check_policy
from honor_training.huc.actor import Ddpg, Layout, Observer

torch = pytest.importorskip("torch")
from honor_training.huc import ddpg

SHORT = Freeway(road={"length_m": 100}, rsus={"count": 6}, vaps={"count": 3})


def pat(scenario, model, seeds):
    total = 0.0
    for seed in seeds:
        ran = open_freeway(scenario, seed)
        meter = meter_for(ran.road)
        for snapshot in drive(ran, Ddpg.of_model(ran, load_model(model))):
            meter.add(snapshot)
        total += meter.result().pat
    return total / len(seeds)


@pytest.mark.parametrize("scenario", [SHORT, SHORT.model_copy(update={"cluster_size": 2})])
@pytest.mark.parametrize("share", [0, 0.2, 0.6, 1])
def test_any_action_is_repaired_into_one_that_the_network_takes_whole(scenario, share):
    random, layout = np.random.default_rng(0), Layout(5, 4, 5)
    for seed in range(5):
        ran = open_freeway(scenario, seed)
        observer, snapshot = Observer(ran, layout), ran.step({})
        for _ in range(ran.slots - 1):
            assert observer.state(snapshot).shape == (len(layout.features),)
            repair = observer.repair(snapshot, random.random(layout.actions) < share)
            snapshot = ran.step(repair.association)  # It raises for a breach of C1 to C6.
            assert {r.vehicle: r.serving for r in snapshot.vehicles} == repair.association


def test_a_breach_of_c5_to_c7_costs_the_penalty_and_a_collision_shows_in_the_state():
    scenario = Freeway(road={"length_m": 100}, vaps={"count": 1, "coverage_m": 200})
    ran = open_freeway(scenario, 0)
    observer, snapshot = Observer(ran, Layout.of_scenario(scenario)), ran.step({})
    assert observer.state(snapshot)[-1] == 0

    def repaired(bits):
        return observer.repair(snapshot, np.tile(np.array(bits, dtype=bool), 5))

    assert repaired([1, 0, 0, 0, 1]).infeasible and repaired([0, 0, 0, 0, 0]).infeasible
    fine = repaired([1, 0, 0, 0, 0])
    reward, rate = ddpg.reward_of(scenario, snapshot, *fine)
    assert not fine.infeasible and reward > 0
    assert ddpg.reward_of(scenario, snapshot, fine.association, True)[0] == reward - 1
    demanding = scenario.model_copy(update={"min_rate_bps_hz": rate + 1})
    assert ddpg.reward_of(demanding, snapshot, *fine)[0] < 0
    crowded = repaired([0, 0, 0, 0, 1])
    assert list(crowded.association.values()).count(ran.road.vaps) == 1
    assert observer.state(snapshot)[-1] == 1


def test_an_interrupted_training_ends_in_the_same_file_which_decides_as_torch(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(ddpg, "REVIEW_EPISODES", 3)
    whole, resumed, seen = tmp_path / "whole.onnx", tmp_path / "resumed.onnx", []
    history = ddpg.train(SHORT, whole, steps=80)

    def interrupt(done, total):
        if done > 50:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ddpg.train(SHORT, resumed, steps=80, progress=interrupt)
    ddpg.train(SHORT, resumed, steps=80, progress=lambda done, total: seen.append(done))
    assert seen[0] > 25 and seen[-1] == 80
    assert resumed.read_bytes() == whole.read_bytes()
    assert sorted(tmp_path.iterdir()) == [resumed, whole]
    assert pat(SHORT, whole, ddpg.SELECTION_SEEDS) == pytest.approx(history.kept_pat)


def test_the_shipped_model_beats_its_untrained_self(tmp_path):
    seed = load_model(SHIPPED["huc-ddpg"]).card.provenance["seed"]
    ddpg.train(Freeway(), tmp_path / "untrained.onnx", steps=0, seed=seed)
    trained, untrained = (
        pat(Freeway(), model, range(820, 824))
        for model in (SHIPPED["huc-ddpg"], tmp_path / "untrained.onnx")
    )
    assert trained > untrained + 0.5


def test_a_model_for_something_else_is_refused():
    with pytest.raises(InputError, match="it is for policy honor, not huc-ddpg"):
        check_policy("huc-ddpg", SHIPPED["honor"])
    model = load_model(SHIPPED["huc-ddpg"])
    with pytest.raises(InputError, match="steers 5 vehicles, and this scenario has 2"):
        Ddpg.of_model(open_freeway(Freeway(vehicles={"count": 2}), 0), model)
    renamed = model.card.model_copy(update={"features": model.card.features[::-1]})
    with pytest.raises(InputError, match="other inputs"):
        Layout.of_model(replace(model, card=renamed))
