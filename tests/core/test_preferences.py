"""SHALL, PREFER, AVOID and FORBID, and cells beyond the road's end, under every policy."""

import random

import pytest

from honor.cells import Road
from honor.controller import Controller, Outcome, Preference, Rules
from honor.policies import make_policy
from honor.reports import Report
from honor.snapshot import Snapshot
from scripted_network import network

every_policy = pytest.mark.parametrize("policy", ["a3", "threshold", "tuned", "honor", "huc"])
GOOD = {1: 30.0, 2: 20.0, 3: 10.0}


def steered(policy, levels, *preferences, **rules):
    return network(policy, {7: (1, dict(levels))}, preferences=preferences, **rules).run(3)


@every_policy
@pytest.mark.parametrize(
    ("kind", "cells", "levels", "ends_on"),
    [
        ("FORBID", (1, 2), GOOD, 3),
        ("FORBID", (2,), {1: -10.0, 2: 30.0}, 1),
        ("SHALL", (3,), GOOD | {3: -5.0}, 3),
        ("SHALL", (1,), {1: -10.0, 2: 30.0}, 1),
        ("PREFER", (3, 2), GOOD, 3),
        ("PREFER", (3, 2), GOOD | {3: -5.0}, 2),
        ("PREFER", (1,), {1: 0.0, 2: 30.0}, 1),
        ("PREFER", (1,), {1: -10.0, 2: 30.0}, 2),
        ("AVOID", (1, 2), GOOD, 3),
        ("AVOID", (1, 2), GOOD | {3: -5.0}, 2),
        ("AVOID", (2,), {1: -10.0, 2: 30.0}, 2),
    ],
)
def test_where_a_ue_ends_up_in_one_handover_at_most(policy, kind, cells, levels, ends_on):
    run = steered(policy, levels, Preference(kind, cells))
    assert [control.target for control in run.controls] == [(ends_on,)] * (ends_on != 1)
    assert not run.controller.counts.dropped


@every_policy
def test_even_shall_sends_no_one_to_an_unusable_cell_and_says_so(policy):
    run = steered(policy, GOOD | {3: -20.0}, Preference("SHALL", (3,)))
    assert not run.controls
    assert "unmet preferences" in run.controller.alarms


def test_a_preference_holds_for_its_own_ue_or_cell_and_beats_one_for_all():
    preferences = (
        Preference("AVOID", (3,)),
        Preference("PREFER", (3,), vehicle=8),
        Preference("SHALL", (1,), while_on=2),
    )
    ues = {7: (1, GOOD), 8: (1, GOOD), 9: (2, GOOD | {2: 40.0})}
    run = network("threshold", ues, preferences=preferences).run(1.5)
    moves = [(c.vehicle, c.target, c.grounds.reason) for c in run.controls]
    assert moves == [(9, (1,), "preference"), (8, (3,), "preference")]


@every_policy
@pytest.mark.parametrize("kind", ["AVOID", "FORBID"])
def test_a_ue_that_a_cells_own_preference_sent_away_does_not_come_back(policy, kind):
    run = steered(policy, {1: 40.0, 2: 4.0}, Preference(kind, (1,), while_on=1))
    assert [control.target for control in run.controls] == [(2,)]


def test_a_ue_does_not_wait_for_a_preferred_cell_that_is_full():
    ues = {7: (1, {1: 30.0, 2: 20.0, 3: 10.0}), 8: (2, {2: 30.0})}
    run = network("a3", ues, capacity=1, preferences=(Preference("PREFER", (2,)),))
    run.run(2).levels[7][1] = -10.0
    assert run.run(2).serving == {7: 3, 8: 2}


def test_a_preferred_cell_that_fades_does_not_bounce_a_ue():
    run, rng = steered("a3", {1: 25.0}, Preference("PREFER", (2,))), random.Random(1)
    for _ in range(200):
        run.levels[7][2] = rng.gauss(0, 4)
        run.run(0.1)
    assert not run.controls


@every_policy
@pytest.mark.parametrize("neighbours", [frozenset(), frozenset({9})])
def test_a_cell_that_sends_no_reports_is_a_target_only_as_a_neighbour(policy, neighbours):
    steering = Controller(make_policy(policy, Road((1, 2))), Rules(neighbours=neighbours))
    controls, outcomes = [], []
    for slot in range(60):
        reports = [] if controls else [Report(7, (1,), {1: -10.0, 2: -20.0, 9: 30.0})]
        decision = steering.decide(Snapshot(slot, (1, 2), reports))
        controls += [control.target for control in decision.controls]
        outcomes += [outcome for _, outcome in decision.outcomes]
    assert (controls, outcomes) == (([(9,)], [Outcome.VANISHED]) if neighbours else ([], []))
