import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from honor.policies import make_policy
from honor.snapshot import Snapshot, VehicleReport
from honor_training.campaign import Campaign, InProcess, evaluate
from honor_training.campaign.environment import HandoverEnv, default_reward


@pytest.fixture
def env():
    with HandoverEnv(density=0.4, seeds=[1000, 1001], duration_s=6) as env:
        yield env


def test_gymnasiums_own_checker_passes(env):
    check_env(env, skip_render_check=True)


def test_gymnasium_may_pass_no_render_mode():
    gymnasium.make(
        "honor_training.campaign.environment:honor/Handover-v0", render_mode=None, duration_s=1
    ).close()


def test_an_agent_that_copies_a_policy_gets_that_policys_metrics(env):
    policy, cells = make_policy("threshold", env.road), env.road.cells
    observation, info = env.reset(options={"run_seed": 1001})
    terminated = truncated = False
    while not (terminated or truncated):
        snapshot, action = info["snapshot"], np.zeros(len(cells), np.int64)
        wanted = policy.decide(snapshot)
        for report in snapshot.vehicles:
            row = observation["serving"] == cells.index(report.serving[0]) + 1
            action[row] = cells.index(wanted[report.vehicle][0]) + 1
        observation, _, terminated, truncated, info = env.step(action)
    assert (terminated, truncated) == (False, True)
    (run,) = evaluate(Campaign(["threshold"], [1001], [0.4], duration_s=6), None, InProcess()).runs
    assert info["metrics"] == run.metrics and run.metrics.handovers > 0
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(action)


def test_no_action_puts_two_vehicles_on_one_rsu(env):
    env.reset(seed=0)
    for _ in range(55):
        serving = env.step(np.full(10, 3))[0]["serving"]
        assert np.count_nonzero(serving == 3) <= 1
    assert np.count_nonzero(serving) > 1


def test_the_reward_prices_handovers_loss_and_latency():
    before = Snapshot(1, (1, 2), (VehicleReport(1, (1,), {}),))
    moved = VehicleReport(1, (2,), {}, 10.0, packets_sent=200, packets_delivered=150)
    after = Snapshot(2, (1, 2), (moved, VehicleReport(2, (1,), {})))
    assert default_reward(before, after) == pytest.approx(-1 - 0.5 - 0.04)
