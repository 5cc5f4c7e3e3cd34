"""Algorithm 1 against brute force, and every report-driven policy against C1 to C6."""

import math
from collections import Counter
from dataclasses import replace
from itertools import combinations, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from honor.association import at_most, feasible
from honor.controller import Controller, Rules
from honor.errors import InputError
from honor.policies import check_policy, make_policy
from honor.policies.huc.road import HucRoad
from honor.policies.huc.utility import Utility
from honor.snapshot import Limits, Snapshot, VehicleReport

RSUS, VAPS = (1, 2, 3, 4, 5, 6, 7, 8), (21, 22)
ROAD = HucRoad(RSUS + VAPS, capacity=8, slot_s=1, cluster_size=4, vaps=VAPS, utility=Utility())
POLICIES = ("huc", "huc-plus", "rss")
seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)


def slot(*vehicles, number=1, **limits):
    reports = tuple(VehicleReport(i, *vehicle) for i, vehicle in enumerate(vehicles, 1))
    return Snapshot(number, ROAD.cells, reports, Limits(usable_db=-23, **limits))


def eq_12(road, report, cluster):
    rate = math.log2(1 + sum(10 ** (report.sinr_db[cell] / 10) for cell in cluster))
    changed = max(len(report.serving), len(cluster)) - len(set(report.serving) & set(cluster))
    weight = road.utility.weight
    return weight * rate / road.utility.min_rate_bps_hz - (1 - weight) * changed / road.cluster_size


def every_cluster(road, report):
    rsus = [cell for cell in report.sinr_db if cell not in road.vaps]
    clusters = [c for n in range(1, road.cluster_size + 1) for c in combinations(rsus, n)]
    return clusters + [(cell,) for cell in report.sinr_db if cell in road.vaps]


def shares_a_vap(clusters):
    load = Counter(cell for cluster in clusters for cell in cluster)
    return any(load[vap] > 1 for vap in VAPS)


@st.composite
def cases(draw, rsus, most_vehicles, vaps=VAPS, least_heard=1):
    size = draw(st.integers(1, 4))
    utility = Utility(draw(st.sampled_from([0, 0.05, 0.5, 0.9, 1])), draw(st.integers(1, 30)))
    level_db = st.integers(-22, 110).map(float)
    free, vehicles = list(vaps), []
    for _ in range(draw(st.integers(1, most_vehicles))):
        if free and draw(st.booleans()):
            serving = (free.pop(),)
        else:
            members = draw(st.lists(st.sampled_from(rsus), min_size=1, max_size=size, unique=True))
            serving = (members[0], *sorted(members[1:]))
        heard = draw(st.dictionaries(st.sampled_from(rsus), level_db, min_size=least_heard))
        heard |= {vap: draw(level_db) for vap in vaps if draw(st.booleans())}
        vehicles.append((serving, heard))
    return replace(ROAD, cluster_size=size, utility=utility), slot(*vehicles)


@seeded
@given(cases(RSUS, most_vehicles=1, vaps=()))
def test_stage_one_finds_what_the_exhaustive_search_finds(case):
    road, snapshot = case
    (report,) = snapshot.vehicles
    best = max(eq_12(road, report, cluster) for cluster in every_cluster(road, report))
    chosen = make_policy("huc", road).decide(snapshot)[1]
    assert eq_12(road, report, chosen) == pytest.approx(best, abs=1e-12)


@seeded
@given(cases(RSUS[:3], most_vehicles=3))
def test_both_stages_find_the_best_joint_association(case):
    road, snapshot = case
    reports = snapshot.vehicles

    def total(clusters):
        return sum(eq_12(road, r, cluster) for r, cluster in zip(reports, clusters, strict=True))

    joint = product(*(every_cluster(road, report) for report in reports))
    best = max(total(clusters) for clusters in joint if not shares_a_vap(clusters))
    chosen = make_policy("huc", road).decide(snapshot).values()
    assert total(chosen) == pytest.approx(best, abs=1e-9)


some_cells = st.frozensets(st.sampled_from(ROAD.cells), max_size=3)


@pytest.mark.parametrize("name", POLICIES)
@seeded
@given(cases(RSUS, 5, least_heard=0), st.frozensets(st.integers(1, 5)), some_cells, some_cells)
def test_c1_to_c6_and_the_controllers_limits_hold(name, case, pinned, closed, draining):
    road, snapshot = case
    snapshot = replace(snapshot, limits=Limits(pinned, closed | draining, draining, usable_db=-23))
    chosen = make_policy(name, road).decide(snapshot)
    assert not shares_a_vap(chosen.values())  # C4
    for report in snapshot.vehicles:
        cluster = chosen[report.vehicle]
        assert 1 <= len(set(cluster)) == len(cluster) <= road.cluster_size  # C1, C2
        assert len(cluster) == 1 or not set(cluster) & set(VAPS)  # C3, C5, C6
        assert list(cluster[1:]) == sorted(cluster[1:])
        assert set(cluster) - set(report.serving) <= set(report.sinr_db) - closed - draining
        if report.vehicle in pinned:
            assert cluster == report.serving
        elif set(report.sinr_db) - set(VAPS) - closed - draining:
            assert set(cluster) <= set(report.sinr_db) - draining


def test_a_negative_utility_beats_a_pairing_that_cannot_be():
    # Both have lost their RSU, so whatever they take costs more than it gives. With Eq. 18's
    # zeros each would rather have the other's cluster, or a VAP that it does not hear.
    road = replace(ROAD, utility=Utility(weight=0.01))
    snapshot = slot(((1,), {2: 10.0}), ((1,), {3: 10.0}))
    assert eq_12(road, snapshot.vehicles[0], (2,)) < 0
    assert make_policy("huc", road).decide(snapshot) == {1: (2,), 2: (3,)}


@pytest.mark.parametrize("name", POLICIES)
def test_a_vap_goes_to_the_vehicle_that_gains_most(name):
    snapshot = slot(((1,), {1: 70.0, 21: 100.0}), ((1,), {1: 50.0, 21: 95.0}))
    assert make_policy(name, ROAD).decide(snapshot) == {1: (1,), 2: (21,)}


def test_a_member_is_added_beside_the_primary_and_a_newcomer_replaces_it():
    policy = make_policy("huc", ROAD)
    assert policy.decide(slot(((2,), {1: 75.0, 2: 60.0}))) == {1: (2, 1)}
    assert policy.decide(slot(((2, 3), {3: 80.0, 4: 60.0}))) == {1: (4, 3)}


@pytest.mark.parametrize("name", POLICIES)
def test_with_handover_only_the_rsus_are_matched_one_to_one(name):
    snapshot = slot(((1,), {1: 0.0, 2: 40.0, 3: 35.0}), ((4,), {4: 0.0, 2: 38.0}))
    assert make_policy(name, HucRoad(RSUS, 1)).decide(snapshot) == {1: (3,), 2: (2,)}


def test_a_handover_costs_11_db_on_a_road_without_a_utility_as_in_table_iii():
    for road in (HucRoad(RSUS), replace(ROAD, cluster_size=4)):
        policy = make_policy("huc", road)
        assert policy.decide(slot(((1,), {1: 40.0, 21: 51.0})))[1] == (1,)
        assert policy.decide(slot(((1,), {1: 40.0, 21: 51.5})))[1] == (21,)
    eager = make_policy("huc[weight=0.9]", ROAD)
    assert eager.decide(slot(((1,), {1: 40.0, 21: 42.0})))[1] == (21,)


def test_clusters_keep_within_the_capacity_of_an_rsu():
    snapshot = slot(((1,), {1: 0.0, 3: 60.0}), ((2,), {2: 0.0, 3: 60.0, 4: 50.0}))
    assert make_policy("huc", replace(ROAD, capacity=1)).decide(snapshot) == {1: (1, 3), 2: (2, 4)}


def test_huc_plus_gives_up_four_rsus_for_a_lasting_vap_where_huc_does_not():
    snapshot = slot(((1, 2, 3, 4), {1: 70.0, 2: 70.0, 3: 60.0, 4: 60.0, 21: 90.0}))
    assert make_policy("huc", ROAD).decide(snapshot)[1] == (1, 2, 3, 4)
    assert make_policy("huc-plus", ROAD).decide(snapshot)[1] == (21,)


def test_huc_plus_rides_out_a_fade_and_hands_that_knowledge_on():
    seasoned = make_policy("huc-plus", ROAD)
    for number in range(1, 10):
        seasoned.decide(slot(((21,), {1: 72.0, 21: 85.0}), number=number))
    fade = slot(((21,), {1: 72.0, 21: 57.0}), number=10)
    heir, fresh = make_policy("huc-plus", ROAD), make_policy("huc-plus", ROAD)
    heir.inherit(seasoned)
    assert (heir.decide(fade)[1], fresh.decide(fade)[1]) == ((21,), (1,))


def test_the_controller_keeps_a_second_vehicle_off_a_vap():
    current, moves = {1: (21,), 2: (1,)}, {2: (21,), 1: (1,)}
    assert feasible(current, {2: (21,)}, ROAD.seats) == {}
    assert feasible(current, moves, ROAD.seats) == moves
    assert at_most(1, current, moves, ROAD.seats) == {1: (1,)}
    greedy = Controller(make_policy("threshold", ROAD), Rules())
    both = slot(((1,), {1: 0.0, 21: 50.0}), ((1,), {1: 0.0, 21: 50.0}))
    assert greedy.decide(both).association == {1: (21,)}


@pytest.mark.parametrize("name", ["dual", "huc-ddpg"])
def test_the_xapp_refuses_what_needs_positions(name):
    with pytest.raises(InputError, match="needs positions"):
        check_policy(name)
