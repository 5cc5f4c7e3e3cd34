import pytest

from honor.cells import Road
from honor.controller import Controller, Outcome, Rules
from honor.policies import make_policy
from honor.policy import Policy
from snapshots import report, snapshot

ROAD = Road((1, 2, 3), 1)
PREFERS_2 = {1: 5.0, 2: 25.0, 3: 15.0}


class Reckless(Policy):
    """Sends everybody to cell 2, whatever the limits."""

    def decide(self, snapshot):
        return dict.fromkeys(range(9), (2,))


def steering(**rules):
    return Controller(make_policy("threshold", ROAD), Rules(**rules))


def test_a_report_confirms_a_handover():
    controller = steering()
    (control,) = controller.decide(snapshot(1, report(7, 1, PREFERS_2))).controls
    decision = controller.decide(snapshot(2, report(7, 2, PREFERS_2)))
    assert decision.outcomes == ((control, Outcome.CONFIRMED),)
    assert not controller.pending


def test_an_ignored_control_is_repeated_only_after_its_timeout():
    controller = steering()
    decisions = [controller.decide(snapshot(s, report(7, 1, PREFERS_2))) for s in range(35)]
    assert [slot for slot, d in enumerate(decisions) if d.controls] == [0, 20]
    assert decisions[20].outcomes[0][1] == Outcome.TIMED_OUT


def test_the_target_of_a_pending_handover_is_given_to_no_other():
    controller = steering()
    controller.decide(snapshot(1, report(7, 1, PREFERS_2)))
    later = snapshot(2, report(7, 1, PREFERS_2), report(8, 3, PREFERS_2))
    assert not controller.decide(later).controls


def test_a_refusal_frees_the_vehicle():
    controller = steering()
    (control,) = controller.decide(snapshot(1, report(7, 1, PREFERS_2))).controls
    assert controller.refused(control)
    assert not controller.refused(control)
    assert controller.decide(snapshot(2, report(7, 1, PREFERS_2))).association == {7: (3,)}


def test_a_handover_that_the_ran_made_settles_ours():
    controller = steering()
    controller.decide(snapshot(1, report(7, 1, PREFERS_2)))
    assert controller.decide(snapshot(2, report(7, 3))).outcomes[0][1] == Outcome.DIVERTED


def test_decide_only_sends_nothing():
    decision = steering(decide_only=True).decide(snapshot(1, report(7, 1, PREFERS_2)))
    assert not decision.controls
    assert decision.withheld[0].target == (2,)


def test_a_forbidden_or_silent_cell_gives_way_to_the_next_best():
    vehicle = report(7, 1, PREFERS_2)
    assert steering(forbidden=frozenset({2})).decide(snapshot(1, vehicle)).association == {7: (3,)}
    assert steering().decide(snapshot(1, vehicle, cells=(1, 3))).association == {7: (3,)}


def test_a_draining_cell_gives_up_its_vehicle():
    decision = steering(draining=frozenset({2})).decide(snapshot(1, report(7, 2, PREFERS_2)))
    assert decision.association == {7: (3,)}


def test_the_cap_holds_in_every_second():
    controller, cell, slots = steering(max_handovers_per_s=3, guard=False), 1, []
    for slot in range(30):
        decision = controller.decide(snapshot(slot, report(7, cell, {cell: 0.0, 3 - cell: 20.0})))
        if decision.controls:
            cell = 3 - cell
            slots.append(slot)
    assert slots == [0, 1, 2, 10, 11, 12, 20, 21, 22]


@pytest.mark.parametrize(
    ("rules", "expected"), [(Rules(), {7: (2,)}), (Rules(forbidden=frozenset({2})), {})]
)
def test_a_users_policy_cannot_break_the_limits(rules, expected):
    controller = Controller(Reckless(ROAD), rules)
    assert (
        controller.decide(snapshot(1, report(7, 1, PREFERS_2), report(8, 3, PREFERS_2))).association
        == expected
    )
