"""The freeway against figures worked from Table III, and its metrics."""

import math
from dataclasses import replace

import numpy as np
import pytest

from honor.association import handover_count
from honor.errors import InputError
from honor.policies.huc.metrics import meter_for
from honor.policies.huc.road import HucRoad
from honor.policies.huc.utility import Utility
from honor.snapshot import Snapshot, VehicleReport, wire_sinr_db
from honor_sim import RunSpec, check, open_ran
from honor_sim.freeway import Freeway, open_freeway
from honor_sim.freeway.episode import draw, mean_snr_db, speeds_mps, winner_b1_db
from honor_sim.freeway.scenario import Vehicles
from honor_sim.remote import RemoteRan
from honor_sim.scenario_file import load_scenario
from honor_sim.service import serve


def test_mean_snr_follows_the_two_loss_models_up_to_the_coverage_limits():
    scenario = Freeway(rsus={"count": 3}, vaps={"count": 2})
    snr_db = mean_snr_db(scenario, np.array([0, 200, 200.1, 50, 50.1]))
    # Noise is -116.45 dBm. The losses: 66.85 dB under the mast, 101.93 dB, and 70.24 dB.
    assert snr_db == pytest.approx([79.60, 44.52, np.nan, 76.21, np.nan], abs=0.01, nan_ok=True)
    loss_db = winner_b1_db(np.array([1, 3, 6, 10]), frequency_ghz=2, antenna_m=1.5)
    assert loss_db == pytest.approx([43.87, 43.87, 50.71, 42.28], abs=0.01)


def test_fading_is_rayleigh_and_new_in_every_slot():
    scenario = Freeway(slot_ms=100)
    episode = draw(scenario, 1)
    distance_m = np.linalg.norm(episode.vehicles_m[:, :, None] - episode.cells_m[:, None], axis=-1)
    gain = 10 ** ((episode.snr_db - mean_snr_db(scenario, distance_m)) / 10)
    heard = gain[np.isfinite(gain)]
    assert heard.mean() == pytest.approx(1, abs=0.02)
    assert (heard < 0.1).mean() == pytest.approx(1 - math.exp(-0.1), abs=0.006)
    assert np.nanmean((gain[1:] - 1) * (gain[:-1] - 1)) == pytest.approx(0, abs=0.02)


def test_speeds_are_gauss_markov():
    vehicles = Vehicles(min_speed_mps=9, max_speed_mps=9, memory=0.7, speed_deviation_mps=0.5)
    speeds = speeds_mps(vehicles, 20_000, np.random.default_rng(0))
    assert speeds[0] == 9
    assert (speeds.mean(), speeds.std()) == pytest.approx((9, 0.5), abs=0.03)
    assert np.corrcoef(speeds[1:], speeds[:-1])[0, 1] == pytest.approx(0.7, abs=0.02)


def test_an_episode_runs_from_the_papers_start_to_the_end_of_the_road():
    episode = draw(Freeway(), 3)
    assert episode.vehicles_m[0].tolist() == [[x, -1.875] for x in range(5)]
    assert 1000 - 13 < episode.vehicles_m[-1, :, 0].max() <= 1000
    assert episode.cells_m[0, :2].tolist() == [[25, 3.75], [75, -3.75]]
    assert Freeway(rsus={"layout": "Facing"}).rsu_positions()[:2] == ((50, 3.75), (50, -3.75))


def test_a_seed_fixes_what_a_setting_leaves_alone():
    whole = draw(Freeway(), 3).snr_db
    np.testing.assert_array_equal(draw(Freeway(vaps={"count": 9}), 3).snr_db[:, :, :25], whole)
    np.testing.assert_array_equal(draw(Freeway(), 3, duration_s=10).snr_db, whole[:11])
    assert not np.array_equal(draw(Freeway(), 4).snr_db[:5], whole[:5], equal_nan=True)


def test_reports_hold_the_members_and_at_most_ten_cells_in_wire_units():
    ran = open_freeway(Freeway(rsus={"count": 100}), 0, duration_s=5)
    ran.step({})
    far = ran.road.cells[15]
    for report in ran.step({1: (far,)}).vehicles:
        assert len(report.sinr_db) == 10 and report.serving[0] in report.sinr_db
        assert (far in report.sinr_db) == (report.vehicle == 1)
        assert all(db == wire_sinr_db(db) for db in report.sinr_db.values())


def test_the_network_releases_members_beyond_coverage():
    ran = open_freeway(Freeway(), 0)
    strongest = ran.step({}).vehicles[1].serving
    near, far = ran.road.cells[1], ran.road.cells[19]
    reports = ran.step({1: (far, near), 2: (far,)}).vehicles
    assert (reports[0].serving, reports[1].serving) == ((near,), strongest)


def test_a_step_refuses_what_breaks_c1_to_c6_and_changes_nothing():
    ran, twin = open_freeway(Freeway(), 0), open_freeway(Freeway(), 0)
    ran.step({}), twin.step({})
    rsus, vaps = ran.road.cells, ran.road.vaps
    clusters = [(), rsus[:5], (rsus[0], rsus[0]), vaps[:2], (rsus[0], vaps[0]), (7,)]
    for wrong in [*({1: c} for c in clusters), {1: vaps[:1], 2: vaps[:1]}, {9: rsus[:1]}]:
        with pytest.raises(ValueError):
            ran.step(wrong)
    assert ran.step({}) == twin.step({})


def test_the_service_carries_the_vaps_and_the_utility():
    spec = RunSpec("freeway", duration_s=3)
    with serve(spec, "127.0.0.1:0") as address:
        remote, local = RemoteRan(address), open_ran(spec)
        assert remote.road == local.road and remote.step({}) == local.step({})
        remote.close()


@pytest.mark.parametrize(
    ("before", "after", "count"),
    [("a", "a", 0), ("a", "b", 1), ("a", "ab", 1), ("abc", "ab", 1), ("abc", "cde", 2)],
)
def test_eq_2(before, after, count):
    assert handover_count(before, after) == count


def test_a_slots_rate_is_its_reported_channel_with_the_cluster_chosen_on_it():
    road = HucRoad((1, 2, 9), 5, 1.0, 4, (9,), Utility(0.5, 10))
    half, strong = 10 * math.log10(1023 / 2), 10 * math.log10(2**20 - 1)
    reports = [
        ((1,), {1: half + 1e-9, 2: half}),  # 10 b/s/Hz from both, for 1 handover
        ((1, 2), {1: 0.0, 9: strong}),  # 20 from the VAP, for 2
        ((9,), {9: 0.0}),  # 1, which misses C7
        ((9,), {9: 99.0}),
    ]
    meters = meter_for(road), meter_for(replace(road, utility=None))
    for number, report in enumerate(reports, 1):
        for meter in meters:
            meter.add(Snapshot(number, road.cells, (VehicleReport(1, *report),)))
    result = meters[0].result()
    assert (result.handovers, result.vertical_per_vehicle) == (3, 2)
    assert result.pat == pytest.approx(0.5 * 31 / 10 - 0.5 * 3 / 4)
    assert (result.par, result.rate_misses) == pytest.approx((31 / 3, 1 / 3))
    assert not hasattr(meters[1].result(), "pat")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("rsus: {count: 2}", "out of coverage"),
        ("rsus: {count: 5, layout: facing}", "must be even"),
        ("vehicles: {min_speed_mps: 20}", "above vehicles.max_speed_mps"),
        ("slot_ms: 10\nrsus: {count: 1000}", "limit of 20,000,000"),
        ("capacity: 2", "capacity: no such setting"),
    ],
)
def test_a_wrong_scenario_file_names_the_cause(tmp_path, text, cause):
    (tmp_path / "road.yaml").write_text(f"kind: freeway\n{text}")
    with pytest.raises(InputError, match=cause):
        load_scenario(str(tmp_path / "road.yaml"))


@pytest.mark.parametrize("option", [{"density": 0.4}, {"mobility": "trace.xml"}])
def test_the_highways_traffic_options_are_refused(option):
    with pytest.raises(InputError, match=next(iter(option))):
        check(RunSpec("freeway", **option))
