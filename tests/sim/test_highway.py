import pickle
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from honor.cells import simulated_cell
from honor.errors import InputError
from honor.policies.threshold import Threshold
from honor.snapshot import SINR_FLOOR_DB, wire_latency_ms, wire_sinr_db
from honor_sim import RunSpec, check, open_ran, road_of
from honor_sim.highway import HighwayRan
from honor_sim.mobility import Mobility, spread
from honor_sim.scenario import Carriageway, Highway, Radio, Rsus, Traffic

SHORT = RunSpec(density=0.4, duration_s=12)
A, B = simulated_cell(0), simulated_cell(1)
TWO_RSUS = Highway(rsus=Rsus(positions_m=[(0, 17), (400, 17)]))


def play(ran, steer=True):
    policy, association, snapshots = Threshold(ran.road), {}, []
    while snapshot := ran.step(association):
        snapshots.append(snapshot)
        association = policy.decide(snapshot) if steer else {}
    return snapshots


def reports(snapshots):
    return [report for snapshot in snapshots for report in snapshot.vehicles]


def parked(*stays):
    """Each stay is a start and an end in s, and an x in m."""
    return Mobility.of([np.array([[start, x, 0.0], [end, x, 0]]) for start, end, x in stays])


def serving(snapshot):
    return {report.vehicle: report.serving[0] for report in snapshot.vehicles}


def test_a_run_gives_its_slots_and_then_none():
    ran = open_ran(SHORT)
    assert [snapshot.slot for snapshot in play(ran)] == list(range(1, 121))
    assert ran.slots == 120
    assert ran.road == road_of(SHORT)
    assert ran.step({}) is None
    ran.close()
    with pytest.raises(ValueError, match="closed"):
        ran.step({})


def test_a_run_repeats_in_a_fresh_process_and_beside_another_run():
    program = (
        "import pickle, sys, honor_sim\n"
        "ran = honor_sim.open_ran(pickle.load(sys.stdin.buffer))\n"
        "pickle.dump(list(iter(lambda: ran.step({}), None)), sys.stdout.buffer)"
    )
    fresh = subprocess.run(
        [sys.executable, "-c", program], input=pickle.dumps(SHORT), capture_output=True, check=True
    )
    assert fresh.stderr == b""
    other, ran = open_ran(RunSpec(seed=1001)), open_ran(SHORT)
    for expected in pickle.loads(fresh.stdout):
        other.step({})
        other.step({})
        assert ran.step({}) == expected


def test_the_channel_depends_on_the_seed_and_not_on_the_policy():
    steered, idle = reports(play(open_ran(SHORT))), reports(play(open_ran(SHORT), steer=False))
    assert [r.serving for r in steered] != [r.serving for r in idle]
    for one, other in zip(steered, idle, strict=True):
        audible = [
            {c: db for c, db in r.sinr_db.items() if db > SINR_FLOOR_DB} for r in (one, other)
        ]
        assert audible[0] == audible[1]
    first, second = (HighwayRan(TWO_RSUS, parked((0, 1, 50)), seed).step({}) for seed in (1, 2))
    assert first.vehicles[0].sinr_db != second.vehicles[0].sinr_db


def test_a_shorter_run_is_the_start_of_a_longer_one():
    assert play(open_ran(RunSpec(density=0.4, duration_s=3))) == play(open_ran(SHORT))[:30]


def test_reports_are_in_wire_units_and_hold_ten_cells_at_most():
    scenario = Highway(rsus=Rsus(spacing_m=50))
    ran = HighwayRan(scenario, spread(scenario.road, 3, 2, 0), 0)
    for _ in range(ran.slots):
        for report in ran.step({}).vehicles:
            measured = ran.network.measure(report.vehicle)
            del measured[ran.road.cells.index(report.serving[0])]
            others = [db for cell, db in report.sinr_db.items() if cell != report.serving[0]]
            assert sorted(others) == [wire_sinr_db(db) for db in sorted(measured.values())[-9:]]
            assert list(report.sinr_db) == sorted(report.sinr_db)
            if report.latency_ms is not None:
                assert report.latency_ms == wire_latency_ms(report.latency_ms)


def test_a_vehicle_out_of_range_reports_its_rsu_at_the_floor_and_no_latency():
    scenario = Highway(rsus=Rsus(positions_m=[(0, 17), (5000, 17)]))
    ran = HighwayRan(scenario, parked((0, 2, 20)), 0)
    ran.step({})
    ran.step({1: (B,)})
    [report] = ran.step({}).vehicles
    assert report.sinr_db[B] == SINR_FLOOR_DB
    assert (report.packets_delivered, report.latency_ms) == (0, None)
    assert report.packets_sent in (208, 209)
    assert ran.step({1: (A,)}).vehicles[0].packets_delivered > 190


def test_the_surplus_waits_on_the_anchor_for_a_free_rsu():
    ran = HighwayRan(TWO_RSUS, parked((0, 1, 10), (0.2, 2, 20), (0.5, 2, 30)), 0)
    snapshots = play(ran, steer=False)
    assert serving(snapshots[0]) == {1: A}
    assert serving(snapshots[9]) == {1: A, 2: B}
    assert serving(snapshots[10]) == {2: B, 3: A}
    assert snapshots[10].vehicles[1].packets_sent in (208, 209)
    assert ran.anchor_wait_s == pytest.approx(0.5)


def test_a_swap_passes_and_half_of_one_changes_nothing():
    ran, twin = (HighwayRan(TWO_RSUS, parked((0, 1, 10), (0, 1, 390)), 0) for _ in range(2))
    assert ran.step({}) == twin.step({})
    for wrong in ({1: (B,)}, {3: (A,)}, {1: (7,)}, {1: ()}, {1: (A, B)}):
        with pytest.raises(ValueError, match=r"RSU|cells"):
            ran.step(wrong)
    assert ran.step({}) == twin.step({})
    assert serving(ran.step({1: (B,), 2: (A,)})) == {1: B, 2: A}


def test_vehicles_on_one_rsu_share_its_symbols_equally():
    scenario = Highway(
        rsus=Rsus(count=1),
        capacity=2,
        traffic=Traffic(rate_mbps=200, packet_bytes=1400),
        radio=Radio(rsu_power_dbm=50),
    )
    alone = reports(play(HighwayRan(scenario, parked((0, 1, 1010)), 0)))
    both = reports(play(HighwayRan(scenario, parked((0, 1, 1010), (0, 1, 990)), 0)))
    capacity = sum(report.packets_delivered for report in alone)
    for vehicle in (1, 2):
        delivered = sum(report.packets_delivered for report in both if report.vehicle == vehicle)
        assert delivered == pytest.approx(capacity / 2, rel=0.2)


def test_an_idle_rsu_does_not_interfere_and_a_busy_one_does():
    def retransmissions(*stays):
        mine = reports(play(HighwayRan(TWO_RSUS, parked(*stays), 0), False))
        return sum(r.tb_total - r.tb_initial for r in mine if r.vehicle == 1)

    assert retransmissions((0, 3, 60), (0, 3, 300)) > 3 * retransmissions((0, 3, 60))


def test_positions_follow_the_trace():
    ran = HighwayRan(TWO_RSUS, Mobility.of([np.array([[0.0, 0, 2], [1, 40, 2]])]), 0)
    ran.step({})
    assert ran.vehicle_positions() == {1: pytest.approx((4, 2))}
    assert ran.cell_positions() == {A: (0, 17), B: (400, 17)}


@settings(max_examples=40)
@given(
    radio=st.builds(
        Radio,
        frequency_ghz=st.sampled_from([0.5, 28, 100]),
        bandwidth_mhz=st.sampled_from([10, 50, 400]),
        rsu_power_dbm=st.floats(-10, 60),
        vehicle_antenna_m=st.floats(0.5, 2.9),
        rlc=st.sampled_from(["um", "am"]),
        rlc_buffer_bytes=st.sampled_from([None, 2048]),
    ),
    traffic=st.builds(Traffic, rate_mbps=st.floats(0.01, 50), packet_bytes=st.integers(20, 1400)),
    capacity=st.integers(1, 20),
    vehicles=st.integers(1, 20),
    seed=st.integers(0, 2**31 - 1),
)
def test_no_setting_or_move_delivers_more_than_was_sent(radio, traffic, capacity, vehicles, seed):
    scenario = Highway(
        road=Carriageway(length_m=600), radio=radio, traffic=traffic, capacity=capacity
    )
    ran = HighwayRan(scenario, spread(scenario.road, vehicles, 1, seed), seed)
    rng, association, owed = np.random.default_rng(seed), {}, Counter()
    while snapshot := ran.step(association):
        assert len(snapshot.vehicles) == min(vehicles, 3 * capacity)
        for report in snapshot.vehicles:
            owed[report.vehicle] += report.packets_sent - report.packets_delivered
            assert owed[report.vehicle] >= 0
            assert report.tb_initial <= report.tb_total
            assert (report.latency_ms is None) == (report.packets_delivered == 0)
            assert report.latency_ms is None or 0.6 < report.latency_ms <= 100 * snapshot.slot + 1
        seats = rng.permutation(ran.road.cells * capacity).tolist()
        association = {r.vehicle: (c,) for r, c in zip(snapshot.vehicles, seats, strict=False)}


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        (RunSpec(density=0), "--density"),
        (RunSpec(density=float("nan")), "--density"),
        (RunSpec(duration_s=0), "--duration"),
        (RunSpec(duration_s=float("nan")), "--duration"),
        (RunSpec(seed=-1), "--seed"),
        (RunSpec(scenario="motorway"), "neither a file nor one of highway"),
    ],
)
def test_a_wrong_option_is_named(spec, cause):
    with pytest.raises(InputError, match=cause):
        check(spec)
