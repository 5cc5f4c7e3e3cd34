"""What every policy that serves a vehicle from one cell must do."""

from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from honor._core import assign
from honor.association import association_of, changes
from honor.cells import Road
from honor.errors import InputError
from honor.policies import make_policy
from honor.snapshot import Limits, Snapshot
from snapshots import report, snapshot

POLICIES = ["a3", "threshold", "dt", "tuned", "honor-paper", "honor"]
CELLS = tuple(range(1, 11))


@st.composite
def snapshots(draw):
    cells = sorted(draw(st.sets(st.sampled_from(CELLS), min_size=1)))
    heard = st.dictionaries(st.sampled_from(CELLS), st.floats(-40, 60))
    vehicles = sorted(draw(st.sets(st.integers(1, 12), max_size=7)))
    reports = tuple(report(v, draw(st.sampled_from(cells)), draw(heard)) for v in vehicles)
    closed = frozenset(draw(st.sets(st.sampled_from(CELLS), max_size=3)))
    draining = closed & draw(st.sets(st.sampled_from(CELLS)))
    limits = Limits(frozenset(draw(st.sets(st.integers(1, 12), max_size=2))), closed, draining)
    return Snapshot(0, tuple(cells), reports, limits)


@pytest.mark.parametrize("name", POLICIES)
@settings(max_examples=40)
@given(st.lists(snapshots(), min_size=1, max_size=4), st.integers(1, 3))
def test_every_move_is_within_the_limits(name, run, capacity):
    policy = make_policy(name, Road(CELLS, capacity))
    for slot, one in enumerate(run):
        current, intended = association_of(one), policy.decide(replace(one, slot=slot))
        load = Counter(cells[0] for cells in {**current, **intended}.values())
        heard = {r.vehicle: r.sinr_db for r in one.vehicles}
        for vehicle, (cell,) in changes(current, intended).items():
            assert vehicle not in one.limits.pinned
            assert cell in set(one.cells) - one.limits.closed
            assert cell in heard[vehicle]
            assert load[cell] <= capacity


@pytest.mark.parametrize("name", POLICIES)
def test_a_shared_rsu_is_repaired(name):
    sinr_db = {1: 30.0, 2: 5.0}
    shared = snapshot(1, report(1, 1, sinr_db), report(2, 1, sinr_db), cells=CELLS)
    assert sorted(make_policy(name, Road(CELLS, 1)).decide(shared).values()) == [(1,), (2,)]


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.integers(1, 4), st.integers(1, 2))
def test_matching_finds_the_best_feasible_assignment(seed, vehicles, capacity):
    rng = np.random.default_rng(seed)
    scores, rows = rng.normal(size=(vehicles, 4)), np.arange(vehicles)
    options = [o for o in product(range(4), repeat=vehicles) if np.bincount(o).max() <= capacity]
    best = max(options, key=lambda option: scores[rows, option].sum())
    assert tuple(assign(scores, rows, np.full(scores.shape[1], capacity))) == best


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("honour", "unknown policy 'honour'"),
        ("honor[care=0]", "care: input should be greater"),
        ("honor[care=nan]", "care"),
        ("honor[cure=1]", "cure: no such setting"),
        ("threshold[db=1]", "db: no such setting"),
        ("honor[care]", "write a name"),
        ("clairvoyant", "needs the future"),
        ("no.such:Class", "No module named 'no'"),
        ("json:JSONDecoder", "not a subclass"),
    ],
)
def test_a_wrong_spec_names_its_cause(spec, cause):
    with pytest.raises(InputError, match=cause):
        make_policy(spec, Road(CELLS))


@settings(max_examples=30)
@given(st.integers(0, 10**6), st.integers(2, 5))
def test_matching_only_the_contested_cells_equals_matching_all(seed, capacity):
    rng, cells = np.random.default_rng(seed), 12
    serving = rng.permutation(np.repeat(np.arange(cells), capacity))[: 10 * capacity]
    rows = np.arange(len(serving))
    scores = rng.normal(size=(len(rows), cells)) + rng.normal(size=cells)
    scores[(rng.random(scores.shape) < 0.6) & (np.arange(cells) != serving[:, None])] = -np.inf
    seat = linear_sum_assignment(np.repeat(scores, capacity, axis=1), maximize=True)[1]
    assert (
        assign(scores, serving, np.full(scores.shape[1], capacity)).tolist()
        == (seat // capacity).tolist()
    )
