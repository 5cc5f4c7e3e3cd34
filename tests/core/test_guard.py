"""The Controller watches what steering leads to, beside a control group."""

import pytest

from honor.cells import Road
from honor.controller import Controller, Rules
from honor.events import Event, EventKind
from honor.policy import Policy
from honor.reports import Report, ReportKind
from honor.snapshot import Snapshot
from scripted_network import network

EVEN = {1: 20.0, 2: 20.0, 3: 20.0}
PARKED = dict.fromkeys(range(60), (1, EVEN))


class Restless(Policy):
    cycle = 2

    def decide(self, snapshot):
        return {r.vehicle: (r.serving[0] % self.cycle + 1,) for r in snapshot.vehicles}


class Circling(Restless):
    cycle = 3


class Still(Policy):
    def decide(self, snapshot):
        return {}


@pytest.mark.parametrize("policy", [Restless, Circling])
@pytest.mark.parametrize("ues", [1, 60])
def test_bouncing_cells_go_to_a3_and_are_tried_again_ever_later(policy, ues):
    road = network(policy, dict.fromkeys(range(ues), (1, EVEN))).run(3)
    assert {"bouncing", "fallback"} <= road.controller.alarms.keys()
    assert set(road.decisions[-1].fallbacks.values()) == {"bouncing"}
    seconds = sorted({control.slot // 10 for control in road.run(77).controls})
    assert [s for s in seconds if s - 1 not in seconds][:3] == pytest.approx([0, 10, 31], abs=1)
    assert len(road.controls) / ues / 80 < 0.5  # Unguarded, it is 10.


class OneRestless(Policy):
    def decide(self, snapshot):
        return {0: (snapshot.vehicles[0].serving[0] % 2 + 1,)}


@pytest.mark.parametrize("shows_after_slots", [1, 11])
def test_one_ue_that_bounces_in_a_crowd_trips_it_however_slow_its_handovers(shows_after_slots):
    crowd = {vehicle: (1 + vehicle % 2, EVEN) for vehicle in range(240)}
    road = network(OneRestless, crowd, shows_after_slots=shows_after_slots).run(9)
    assert len(road.controls) == 7
    assert "bouncing" in road.controller.alarms


def test_a3_steers_a_cell_that_the_guard_has_taken():
    road = network(Restless, {7: (1, EVEN)}).run(3)
    road.levels[7] = {1: 0.0, 2: 0.0, 3: 20.0}
    assert road.run(2).serving[7] == 3
    assert road.controls[-1].grounds.fallback


def test_without_the_guard_a_policy_may_bounce():
    assert len(network(Restless, {7: (1, EVEN)}, guard=False).run(3).controls) == 30


def failing(vehicles, every_slots):
    """One of `vehicles` in turn loses its link and is back at once."""

    def events(road):
        if road.slot % every_slots == 0:
            vehicle = vehicles[road.slot // every_slots % len(vehicles)]
            yield Event(EventKind.LINK_FAILURE, vehicle, age_s=0.05)
            yield Event(EventKind.REESTABLISHMENT, vehicle, target=(1,), age_s=0.01)

    return events


def steered(share):
    return [vehicle for vehicle in PARKED if Rules(steered_share=share).covers(vehicle, 1)]


def test_links_that_fail_more_than_the_control_groups_trip_the_guard():
    road = network(Still, PARKED, steered_share=0.5).run(12, failing(steered(0.5), 5))
    assert "failing links" in road.controller.alarms
    counts = road.controller.counts
    assert (counts.steered.failures, counts.control_group.failures) == (24, 0)
    assert (counts.steered.handovers, counts.control_group.handovers) == (0, 0)


def test_links_that_fail_alike_in_both_groups_do_not():
    road = network(Still, PARKED, steered_share=0.5).run(30, failing(list(PARKED), 2))
    assert not road.controller.counts.fallbacks
    groups = road.controller.counts.steered, road.controller.counts.control_group
    assert [g.per_hour(g.failures) for g in groups] == pytest.approx([300, 300], rel=0.1)


@pytest.mark.parametrize(("slots_between_failures_before", "trips"), [(200, True), (5, False)])
def test_without_a_control_group_the_time_before_steering_is_the_measure(
    slots_between_failures_before, trips
):
    road = network(Still, PARKED, decide_only=True)
    road.run(30, failing(list(PARKED), slots_between_failures_before))
    road.controller.rules = Rules()
    road.run(10, failing(list(PARKED), 5))
    assert bool(road.controller.counts.fallbacks["failing_links"]) == trips


def test_a_failure_just_beyond_the_rollout_is_charged_to_the_handover_that_led_there():
    def fail(road):
        if road.slot == 4:
            yield Event(EventKind.LINK_FAILURE, 7)

    road = network("threshold", {7: (1, {1: 0.0, 2: 20.0})}, steered_cells=frozenset({1}))
    counts = road.run(0.5, fail).controller.counts
    assert (counts.steered.failures, counts.control_group.failures) == (1, 0)


def test_a_rollout_steers_its_cells_and_its_share_alone():
    wants_3 = {1: 0.0, 2: 0.0, 3: 20.0}
    ues = {vehicle: (1 + vehicle // 60, wants_3) for vehicle in range(120)}
    road = network("a3", ues, steered_cells=frozenset({1}), steered_share=0.25).run(1)
    assert sorted(control.vehicle for control in road.controls) == steered(0.25)
    assert 950 < sum(Rules(steered_share=0.25).covers(v, 1) for v in range(4000)) < 1050
    assert set(steered(0.25)) < set(steered(0.5))
    road.serving[119] = 3  # The RAN's own doing
    counts = road.run(0.1).controller.counts
    assert (counts.steered.handovers, counts.control_group.handovers) == (len(steered(0.25)), 1)


def evented(slot, serving):
    """The other of two cells leads by 2 dB, which is less than `a3` waits for."""
    levels = {serving: 10.0, 3 - serving: 12.0}
    return Snapshot(slot, (1, 2), [Report(7, (serving,), levels, kind=ReportKind.EVENT)])


class Broken(Policy):
    def decide(self, snapshot):
        raise RuntimeError


@pytest.mark.parametrize(
    ("policy", "reason"), [(Restless, "event_report"), (Broken, "policy_error")]
)
def test_the_fallback_follows_every_event_report_so_that_is_no_bounce(policy, reason):
    controller, serving = Controller(policy(Road((1, 2)))), 1
    for slot in range(30):
        (control,) = controller.decide(evented(slot, serving)).controls
        serving = control.target[0]
        assert control.grounds.reason == reason
    assert "bouncing" not in controller.alarms
