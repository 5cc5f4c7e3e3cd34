"""Campaigns and the Gymnasium environment on `macro` and `recorded`."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from honor.errors import InputError
from honor.traces import find_traces
from honor_sim.macro.layout import DEFAULT_SITES
from honor_training.campaign import Campaign, InProcess, collect, evaluate
from honor_training.campaign.environment import HandoverEnv
from honor_training.campaign.job import run_job
from sim.drives import write_channels

CROSSING = np.column_stack([np.linspace(-70, -100, 60), np.linspace(-100, -70, 60)])


@pytest.fixture
def channels(tmp_path):
    """Of three UEs, the first and the last cross from one cell to the other."""
    rsrp_dbm = np.concatenate([CROSSING, CROSSING[:1].repeat(60, axis=0), CROSSING[::-1]])
    ue, slot = np.repeat([1, 2, 3], 60), np.tile(np.arange(60), 3)
    return [write_channels(tmp_path / "drives.parquet", 0.1, ue, slot, rsrp_dbm=rsrp_dbm)]


def test_recorded_has_one_run_for_each_ue(channels):
    campaign = Campaign(["a3"], range(1000, 1100), scenario="recorded", channels=channels)
    runs = evaluate(campaign, None, InProcess()).runs
    assert [(run.seed, run.metrics.handovers) for run in runs] == [(0, 1), (1, 0), (2, 1)]
    with pytest.raises(InputError, match="fixes the traffic"):
        replace(campaign, densities=[0.1, 0.2]).jobs()


def test_a_job_carries_the_files_that_its_scenario_names(tmp_path, channels):
    folder = tmp_path / "road"
    folder.mkdir()
    sites = shutil.copy(DEFAULT_SITES, folder / "sites.csv")
    shutil.copy(channels[0], folder)
    (folder / "macro.yaml").write_text("{kind: macro, sites: sites.csv}")
    (folder / "recorded.yaml").write_text("{kind: recorded, channels: drives.parquet}")

    def first_job(name):
        return Campaign(["a3"], [1000], scenario=folder / name, duration_s=1).jobs()[0]

    jobs = [first_job("macro.yaml"), first_job("recorded.yaml")]
    at_home = [run_job(job).run.row() for job in jobs]
    sites.write_text(sites.read_text().replace(",46\n", ",43\n"))
    assert first_job("macro.yaml").inputs_digest() != jobs[0].inputs_digest()
    shutil.rmtree(folder)
    assert [run_job(job).run.row() for job in jobs] == at_home


def test_what_macro_collects_drives_again_as_recorded(tmp_path):
    collect(Campaign(["a3"], [1000], scenario="macro", duration_s=1), tmp_path, InProcess())
    [trace] = find_traces([tmp_path])
    ues = {vehicle for s in trace.snapshots() for vehicle in s.reports.vehicle.tolist()}
    jobs = Campaign(["a3"], [0], scenario="recorded", channels=[tmp_path]).jobs()
    assert 50 < len(ues) - 5 <= len(jobs) <= len(ues)
    assert run_job(jobs[0]).run.metrics.vehicles == 1


def test_an_agent_steers_a_recorded_drive_and_gains_by_it(channels):
    def episode(act):
        with HandoverEnv("recorded", seeds=[0], channels=channels) as env:
            (seen, _), total, over = env.reset(), 0.0, False
            while not over:
                seen, reward, over, _, info = env.step(act(seen))
                total += reward
        return total, info["metrics"].handovers

    greedy = episode(lambda seen: seen["sinr_db"].argmax(axis=1) + 1)
    idle = episode(lambda _: np.zeros(1, np.int64))  # The backstop acts, and late.
    assert greedy[1] == idle[1] == 1
    assert idle[0] < greedy[0] < -1


def test_the_environment_shows_every_ue_of_macro_that_has_a_row():
    with HandoverEnv("macro", seeds=[1000], duration_s=1, rows=20) as env:
        check_env(env, skip_render_check=True)
        env.reset()
        cut = False
        while not cut:
            seen, _, _, cut, info = env.step(np.zeros(20, np.int64))
    assert info["snapshot"].slot == 10
    assert info["without_row"] == len(info["snapshot"].vehicles) - 20 > 0
    assert (seen["sinr_db"][np.arange(20), seen["serving"] - 1] > 0).sum() >= 19
