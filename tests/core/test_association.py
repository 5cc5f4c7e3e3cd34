from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from honor.association import at_most, changes, feasible


def one_each(**cells):
    return {ord(name): (cell,) for name, cell in cells.items()}


def load(current, moves):
    return Counter(cell for cells in {**current, **moves}.values() for cell in cells)


@st.composite
def roads(draw):
    clusters = st.lists(
        st.integers(0, 5), min_size=1, max_size=draw(st.integers(1, 2)), unique=True
    )
    current = draw(st.dictionaries(st.integers(0, 7), clusters.map(tuple)))
    moves = changes(current, draw(st.dictionaries(st.integers(0, 7), clusters.map(tuple))))
    return current, moves, draw(st.integers(1, 3))


def overfills(current, moves, capacity):
    after = load(current, moves)
    return any(after[c] > capacity for v, to in moves.items() for c in set(to) - set(current[v]))


def test_a_swap_and_a_chain_pass_whole():
    current, moves = one_each(a=1, b=2, c=3, d=4), one_each(a=2, b=1, c=4, d=5)
    assert feasible(current, moves, lambda cell: 1) == moves


def test_a_chain_falls_with_its_blocked_head():
    current = one_each(a=1, b=2, c=3, d=8)
    assert feasible(current, one_each(a=2, b=3, d=9), lambda cell: 1) == one_each(d=9)


def test_a_cap_lets_no_one_onto_a_cell_that_would_stay_overfull():
    current, moves = one_each(a=2, b=1, c=1), one_each(a=1, b=3, c=4)
    assert at_most(2, current, moves, lambda cell: 1) == one_each(b=3, c=4)


def test_a_cap_never_splits_a_swap():
    current, moves = one_each(a=1, b=2, c=3), one_each(a=2, b=1, c=4)
    assert at_most(1, current, moves, lambda cell: 1) == one_each(c=4)
    assert at_most(2, current, moves, lambda cell: 1) == one_each(a=2, b=1)
    assert at_most(3, current, moves, lambda cell: 1) == moves


@given(roads())
def test_feasible_moves_overfill_nothing_and_lose_nothing_that_fits(road):
    current, moves, capacity = road
    kept = feasible(current, moves, lambda cell: capacity)
    assert kept.items() <= moves.items()
    assert not overfills(current, kept, capacity)
    assert kept == moves or overfills(current, moves, capacity)


@given(roads(), st.integers(0, 8))
def test_capped_moves_stay_feasible(road, count):
    current, moves, capacity = road
    moves = feasible(current, moves, lambda cell: capacity)
    kept = at_most(count, current, moves, lambda cell: capacity)
    assert len(kept) <= count
    assert not overfills(current, kept, capacity)
    assert kept == moves or len(moves) > count
