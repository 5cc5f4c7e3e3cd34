"""The code that works on arrays, and skips what has not changed, against plain code."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from honor import ues
from honor._core import LinkMemory, assign
from honor.cells import Road
from honor.controller import Controller, Rules
from honor.metrics import Meter
from honor.policies import make_policy
from honor.policies.matching import ScoringPolicy
from honor.reports import NO_CELL, Report, Reports, by_cell
from honor.snapshot import Limits, Snapshot
from honor.ues import UeTable
from plain_code import PlainLatest, PlainLinkMemory, PlainRates
from random_network import CELLS, RandomNetwork

SLOTS = 50
networks = pytest.mark.parametrize(
    ("seed", "count", "mess"),
    [(seed, (3, 12, 20)[seed % 3], (0, 0.005, 0.02, 0.06)[seed % 4]) for seed in range(12)],
)


def steered(seed, count, mess):
    network, association = RandomNetwork(seed, count, mess), {}
    controller = Controller(make_policy("a3", Road(CELLS)), Rules(steered_share=0.8))
    for _ in range(SLOTS):
        decision = controller.decide(arrived := network.step(association))
        association = decision.association
        yield arrived, decision


@networks
def test_taking_routine_reports_together_equals_taking_each(monkeypatch, seed, count, mess):
    def take_none(arrays, indices, snapshot, *times_s):
        return np.zeros(len(snapshot.reports), np.intp), [*range(len(snapshot.reports))]

    def run():
        network, table, meter = RandomNetwork(seed, count, mess), UeTable(0.1), Meter()
        for _ in range(SLOTS):
            update = table.update(arrived := network.step({}))
            meter.add(arrived)
            states = [(u.identity, u.serving, u.seen_s, u.cadence, u.presence) for u in update.ues]
            events = [(ue.identity, event) for ue, event in update.events]
            yield (
                update.rows.tolist(),
                states,
                events,
                update.ignored,
                table.connected().association,
            )
        yield meter.result()

    together = list(run())
    monkeypatch.setattr(ues, "take_routine", take_none)
    assert together == list(run())


@networks
def test_the_latest_measurements(seed, count, mess):
    table, plain = UeTable(0.1), PlainLatest()
    for arrived, decision in steered(seed, count, mess):
        update, known = table.update(arrived), decision.snapshot.reports
        connected = [table.get(vehicle) for vehicle in table.connected().association]
        expected = plain.update(arrived.reports, update, connected)
        assert list(zip(known, by_cell(known.cells, known.cell_age_s), strict=True)) == expected
        cells = Reports.of(report for report, _ in expected).cells
        assert known.cells[known.cells != NO_CELL].tolist() == cells[cells != NO_CELL].tolist()


@networks
def test_link_memory(seed, count, mess):
    memory, plain, rng = LinkMemory(0.1, 2), PlainLinkMemory(0.1), np.random.default_rng(seed)
    for _, decision in steered(seed, count, mess):
        cells = decision.snapshot.reports.cells
        numbers = rng.random(cells.shape)
        state, elapsed_s, served_by = memory.recall(decision.snapshot)
        for row, expected in enumerate(plain.exchange(decision.snapshot, numbers)):
            named = cells[row] != NO_CELL
            links = np.outer(expected[0], [1, -1])[named]
            assert np.array_equal(state[row, named], links, equal_nan=True)
            assert (elapsed_s[row], served_by[row] if served_by[row] > 0 else None) == expected[1:]
        state[..., 0], state[..., 1] = numbers, -numbers


@networks
def test_the_meters_rates(seed, count, mess):
    network, table = RandomNetwork(seed, count, mess), UeTable(0.1)
    meter, plain = Meter(), PlainRates(0.1)
    for slot in range(SLOTS):
        meter.add(arrived := network.step({}))
        plain.add(arrived.reports, table.update(arrived), table.now_s)
        if slot % 20 == 9:
            got = meter.result()
            figures = got.throughput_mbps, got.throughput_p5_mbps, got.rate_share
            # Where a bin ends at exactly 5%, rounding picks it or the next, and `sum` rounds
            # differently since Python 3.12.
            assert figures in [pytest.approx(plain.figures(0.05 + by)) for by in (-1e-12, 1e-12)]


def matched_with_all(scores, serving, seats):
    """A column for each seat, and one for each vehicle that may overflow its cell."""
    rows, cell_of_seat = np.arange(len(scores)), np.repeat(np.arange(len(seats)), seats)
    overfull = np.bincount(serving, minlength=len(seats)) > seats
    scores = np.where(overfull & (np.arange(len(seats)) != serving[:, None]), -np.inf, scores)
    overflow = np.full((len(rows), len(rows)), -np.inf)
    overflow[rows, rows] = np.where(overfull[serving], scores[rows, serving] - 1e7, -np.inf)
    seat = linear_sum_assignment(np.hstack([scores[:, cell_of_seat], overflow]), maximize=True)[1]
    return np.append(cell_of_seat, serving)[seat]


@pytest.mark.parametrize("seed", range(24))
def test_matching_hundreds_of_rivals_equals_matching_all(seed):
    rng = np.random.default_rng(seed)
    cells, capacity = (300, 40, 12)[seed % 3], (1, 8, 25)[seed % 3]
    serving = rng.permutation(np.repeat(np.arange(cells), capacity))[: rng.integers(280, 321)]
    seats = capacity - (rng.random(cells) < (0, 0.3)[seed % 2]) * min(capacity, 3)
    scores = rng.normal(size=(len(serving), cells)) + 2 * rng.normal(size=cells)
    scores[
        (rng.random(scores.shape) > 4 / cells) & (np.arange(cells) != serving[:, None])
    ] = -np.inf
    assert np.array_equal(assign(scores, serving, seats), matched_with_all(scores, serving, seats))


class Given(ScoringPolicy):
    def measured_scores(self, snapshot):
        return self.matrix[snapshot.reports.vehicle[:, None], snapshot.reports.cells]


@pytest.mark.parametrize("seed", range(60))
def test_a_policy_that_matches_only_where_it_must_equals_matching_all(seed):
    rng, cells = np.random.default_rng(seed), 8
    count, capacity = rng.integers(1, 30), int(rng.integers(2, 12))

    def some(limit, chance):
        return frozenset(np.flatnonzero(rng.random(limit) < chance).tolist())

    serving, level_db = rng.integers(cells, size=count), rng.uniform(-15, 20, (count, cells))
    reports = [
        Report(v, (c,), dict(enumerate(level_db[v]))) for v, c in enumerate(serving.tolist())
    ]
    barred = frozenset(divmod(link, cells) for link in some((count + 2) * cells, 0.1))
    limits = Limits(some(count, 0.1), some(cells, 0.1), promised=Counter(some(cells, 0.3)))
    up, draining = tuple(sorted(some(cells, 0.9))), limits.closed & some(cells, 0.5)
    unwanted = frozenset((v, serving[v]) for v in some(count, 0.1))
    limits = replace(limits, barred=barred, draining=draining, unwanted=unwanted)
    policy = Given(Road(up, capacity))
    policy.matrix = rng.normal(size=(count, cells)) + 2 * np.eye(cells)[serving]

    load, scores = np.bincount(serving, minlength=cells), policy.matrix.copy()
    free = [capacity - limits.promised[cell] for cell in range(cells)]
    for vehicle, cell in np.ndindex(count, cells):
        is_open = cell in up and cell not in limits.closed and load[cell] <= free[cell]
        may_go = vehicle not in limits.pinned and (vehicle, cell) not in barred
        if cell != serving[vehicle] and not (is_open and may_go and level_db[vehicle, cell] >= -6):
            scores[vehicle, cell] = -np.inf
        elif cell == serving[vehicle]:
            scores[vehicle, cell] -= 1e5 * ((cell in draining) + ((vehicle, cell) in unwanted))
    best = matched_with_all(scores, serving, np.maximum(free, np.minimum(load, capacity)))
    if seed % 2:  # A Snapshot that is built by hand may be in any order.
        reports = [reports[row] for row in rng.permutation(count)]
    intended = policy.decide(Snapshot(0, up, reports, limits))
    assert intended == {vehicle: (cell,) for vehicle, cell in enumerate(best.tolist())}
