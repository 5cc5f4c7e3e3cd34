"""One slot's controls, checked together."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from honor.cells import Road, simulated_cell
from honor.e2.node import Command
from honor.policies.huc.road import HucRoad
from honor_bridge.nodes.controls import Order, settle

A, B, C, D = CELLS = tuple(map(simulated_cell, range(4)))
ELSEWHERE = simulated_cell(99)
ROAD = Road(CELLS, capacity=1)
CLUSTERED = Road(CELLS, capacity=1, cluster_size=2)
CURRENT = {1: (A,), 2: (B,), 3: (C,)}


def order(node, vehicle, cell, kind="handover"):
    return Order((node,), Command(vehicle, kind, (cell,)))


def outcome(road, current, *orders):
    moves, refusals = settle(road, current, orders)
    return moves, [refusal and refusal.reason for refusal in refusals]


def test_a_swap_and_a_chain_pass_whole():
    assert outcome(ROAD, CURRENT, order(A, 1, B), order(B, 2, A)) == (
        {1: (B,), 2: (A,)},
        [None] * 2,
    )
    chain = order(A, 1, B), order(B, 2, C), order(C, 3, D)
    assert outcome(ROAD, CURRENT, *chain) == ({1: (B,), 2: (C,), 3: (D,)}, [None] * 3)


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (order(A, 9, D), "does not serve this UE"),
        (order(B, 1, D), "does not serve this UE"),
        (order(A, 1, ELSEWHERE), "there is no cell 00f110-000000641"),
        (order(A, 1, A), "already serves the UE"),
        (order(A, 1, B), "the RSU is full"),
    ],
)
def test_a_bad_control_is_refused_and_spares_the_others(bad, reason):
    moves, (first, second) = outcome(ROAD, CURRENT, bad, order(C, 3, D))
    assert reason in first
    assert (moves, second) == ({3: (D,)}, None)


def test_a_move_that_needs_a_refused_one_is_refused():
    moves, reasons = outcome(ROAD, CURRENT, order(A, 1, B), order(B, 2, C), order(C, 3, ELSEWHERE))
    assert moves == {}
    assert reasons[:2] == ["the RSU is full"] * 2


def test_the_first_to_ask_gets_the_rsu():
    assert outcome(ROAD, CURRENT, order(B, 2, D), order(A, 1, D)) == (
        {2: (D,)},
        [None, "the RSU is full"],
    )


def test_a_second_handover_in_one_slot_is_refused():
    assert outcome(ROAD, {1: (A,)}, order(A, 1, B), order(A, 1, C)) == (
        {1: (B,)},
        [None, "the UE is already in a handover"],
    )


def test_a_cluster_is_judged_by_where_its_controls_end():
    change = order(A, 1, D, "add"), order(A, 1, B, "release"), order(A, 1, C)
    taker = order(C, 2, B)
    assert outcome(CLUSTERED, {1: (A, B), 2: (C,)}, *change, taker) == (
        {1: (C, D), 2: (B,)},
        [None] * 4,
    )


@pytest.mark.parametrize(
    ("last", "reason"),
    [
        (order(A, 1, C, "add"), "the RSU is full"),
        (order(A, 1, D, "add"), "already serves"),
        (order(A, 1, A, "release"), "not a secondary cell"),
    ],
)
def test_a_clusters_controls_fall_together(last, reason):
    road = Road(CELLS, capacity=1, cluster_size=3)
    orders = order(A, 1, B, "release"), order(A, 1, D, "add"), last
    moves, reasons = outcome(road, {1: (A, B), 2: (C,)}, *orders)
    assert moves == {}
    assert all(reason in text for text in reasons)


def test_a_cluster_cannot_outgrow_its_size():
    _, (reason,) = outcome(CLUSTERED, {1: (A, B)}, order(A, 1, C, "add"))
    assert "3 cells" in reason


def test_a_vap_serves_one_vehicle_and_serves_it_alone():
    road = HucRoad(CELLS, capacity=2, cluster_size=2, vaps=(D,))
    orders = order(A, 1, D, "add"), order(B, 2, D), order(C, 3, D)
    assert outcome(road, CURRENT, *orders) == (
        {2: (D,)},
        ["a VAP serves a UE alone", None, "the RSU is full"],
    )


cells = st.sampled_from([*CELLS, ELSEWHERE])
kinds = st.sampled_from(["handover", "add", "release"])


@given(
    st.integers(1, 2),
    st.integers(1, 3),
    st.lists(st.builds(order, cells, st.integers(1, 4), cells, kinds), max_size=12),
)
def test_exactly_the_acknowledged_controls_are_made(capacity, cluster_size, orders):
    moves, refusals = settle(Road(CELLS, capacity, cluster_size=cluster_size), CURRENT, orders)
    expected = dict(CURRENT)
    for (_, command), refusal in zip(orders, refusals, strict=True):
        if refusal is None:
            expected[command.vehicle] = command.applied_to(expected[command.vehicle])
    assert CURRENT | moves == expected
    load = Counter(cell for cells in expected.values() for cell in cells)
    assert set(load) <= set(CELLS)
    assert max(load.values()) <= capacity
    assert max(map(len, expected.values())) <= cluster_size
