"""What real networks send and do, each with the right result under default settings."""

from collections import Counter
from pathlib import Path

import pytest

from honor.cells import Road
from honor.controller import Controller, Outcome, Rules
from honor.errors import InputError
from honor.events import Event, EventKind
from honor.policies import make_policy
from honor.policy import Policy
from honor.reports import NOT_HEARD, Report, ReportKind
from honor.snapshot import Snapshot
from honor_training.campaign import Campaign, InProcess, evaluate
from honor_training.evaluation.suite import CROWD
from scripted_network import CELLS, network

LEVEL_POLICIES = ["a3", "threshold", "dt", "tuned", "honor", "huc", "huc-plus", "rss"]
every_policy = pytest.mark.parametrize("policy", LEVEL_POLICIES)
CROWDS = Path(__file__).with_name("crowds")
WANTS_2 = {1: -10.0, 2: 30.0}


def controller(policy, **rules):
    return Controller(make_policy(policy, Road(CELLS)), Rules(**rules))


def targets(steering, snapshots):
    return [c.target for snapshot in snapshots for c in steering.decide(snapshot).controls]


@pytest.mark.parametrize(("crowd", "duration_s"), [("jam", 10), ("rush", 4)])
def test_a_crowd_gets_no_more_handovers_than_under_threshold(crowd, duration_s):
    mobility = CROWD if crowd == "rush" else CROWDS / f"{crowd}.xml.gz"
    files = {"scenario": CROWDS / f"{crowd}.yaml", "mobility": mobility}
    campaign = Campaign(["threshold", "honor"], [800], duration_s=duration_s, **files)
    threshold, honor = evaluate(campaign, executor=InProcess()).runs
    assert honor.metrics.handovers <= threshold.metrics.handovers
    assert honor.metrics.pdr >= threshold.metrics.pdr - 0.005
    assert honor.fallback_share == 0


@every_policy
@pytest.mark.parametrize(
    ("rules", "alarm"),
    [
        ({}, None),
        ({"capacity": 1}, "overfull cells"),
        ({"draining": frozenset({1})}, "undrained cells"),
    ],
)
def test_no_one_is_sent_to_an_unusable_cell_to_make_room_or_to_drain(policy, rules, alarm):
    shared = network(policy, dict.fromkeys((7, 8), (1, {1: 25.0, 2: -20.0})), **rules).run(3)
    assert not shared.controls
    assert list(shared.controller.alarms) == ([alarm] if alarm else [])


@every_policy
def test_a_ue_is_handed_over_although_every_cell_is_shared(policy):
    others = {10 * cell + n: (cell, {cell: 25.0}) for cell in CELLS for n in range(2)}
    assert network(policy, {7: (1, WANTS_2), **others}).run(2).serving[7] == 2


@pytest.mark.parametrize(("answer", "outcome"), [("refuse", "refused"), ("ignore", "timed_out")])
def test_a_node_that_makes_no_handover_is_asked_ever_more_rarely(answer, outcome):
    node = network("threshold", {7: (1, WANTS_2)}, answer=answer).run(60)
    gaps = [b.slot - a.slot for a, b in zip(node.controls, node.controls[1:], strict=False)]
    assert 3 < len(node.controls) <= 6 and gaps == sorted(set(gaps))
    assert node.controller.counts.outcomes == {outcome: len(node.controls)}
    assert "unmade handovers" in node.controller.alarms
    node.answer = "obey"
    assert node.run(61).serving[7] == 2
    assert not node.controller.alarms


def test_a_control_that_never_left_is_tried_again_soon():
    steering, slots = controller("threshold"), []
    for slot in range(10):
        for control in steering.decide(Snapshot(slot, CELLS, [Report(7, (1,), WANTS_2)])).controls:
            steering.refused(control, sent=False)
            slots.append(slot)
    assert slots == [0, 3, 6, 9]


def test_a_cap_goes_first_to_the_ue_that_needs_it_most():
    ues = dict.fromkeys(range(1, 9), (1, {1: 20.0, 2: 50.0})) | {99: (1, {1: -15.0, 2: 5.0})}
    capped = network("threshold", ues, answer="refuse", max_handovers_per_s=1).run(0.1)
    assert [control.vehicle for control in capped.controls] == [99]
    assert capped.controller.counts.dropped == {"cap": 8}
    assert "cap" in capped.controller.alarms["dropped moves"]


@every_policy
def test_a_report_without_the_serving_level_moves_no_one(policy):
    steering = controller(policy)
    levels = [{1: 25.0, 2: 10.0}] * 10 + [{2: 10.0}] * 30 + [{1: 25.0, 2: 10.0}] * 10
    run = (Snapshot(slot, CELLS, [Report(7, (1,), db)]) for slot, db in enumerate(levels))
    assert not targets(steering, run)
    assert steering.counts.held == {"not_measured": 30}
    assert "unmeasured UEs" in steering.alarms


@every_policy
def test_a_serving_cell_that_is_not_heard_is_left(policy):
    assert network(policy, {7: (1, {1: NOT_HEARD, 2: 10.0})}).run(2).serving[7] == 2


def test_a_slow_handover_is_sent_once_and_keeps_its_seat():
    ues = {7: (1, WANTS_2), 8: (3, {3: 10.0, 2: 30.0})}
    slow = network("threshold", ues, capacity=1, shows_after_slots=6).run(3)
    assert [control.vehicle for control in slow.controls] == [7]
    assert slow.controller.counts.outcomes == {"confirmed": 1}


def test_the_wait_grows_to_what_a_node_has_needed():
    slow = network("threshold", {7: (1, WANTS_2)}, shows_after_slots=28).run(4)
    slow.serving[8], slow.levels[8] = 1, WANTS_2
    assert slow.run(4).controller.counts.outcomes == {"timed_out": 1, "confirmed": 1}


@pytest.mark.parametrize("policy", ["threshold", "huc"])
def test_a_pending_handover_holds_one_seat_and_no_more(policy):
    busy = network(policy, {0: (1, WANTS_2)}, capacity=64, shows_after_slots=15).run(0.1)
    busy.serving |= dict.fromkeys(range(35, 70), 3)
    busy.serving |= dict.fromkeys(range(1, 35), 1)
    busy.levels |= dict.fromkeys(range(1, 70), WANTS_2 | {3: -10.0})
    assert len(busy.run(1).controls) == 64
    assert Counter(busy.run(1).serving.values())[2] == 64


@every_policy
@pytest.mark.parametrize("attach", [(), (Event(EventKind.ATTACH, 7, target=(1,)),)])
def test_an_id_that_is_reused_after_200_ms_starts_afresh(policy, attach):
    steering = controller(policy)
    first = [Snapshot(slot, CELLS, [Report(7, (2,), {1: 0.0, 2: 30.0})]) for slot in range(50)]
    second = [Report(7, (1,), {1: 20.0, 2: -5.0})]
    later = [Snapshot(s, CELLS, second, events=attach if s == 51 else ()) for s in range(51, 70)]
    assert not targets(steering, [*first, Snapshot(50, CELLS, ()), *later])
    assert steering.counts.steered.handovers == 0


@every_policy
@pytest.mark.parametrize("period_slots", [1, 2.4, 4.8, 10])
@pytest.mark.parametrize("kind", [ReportKind.COMPLETE, ReportKind.PARTIAL])
def test_rsrp_of_one_neighbour_at_any_period_is_enough(policy, period_slots, kind):
    report = Report(7, (1,), rsrp_dbm={1: -126.0, 2: -90.0}, kind=kind)
    due = {round(n * period_slots) for n in range(40)}
    run = (Snapshot(s, CELLS, [report] * (s in due), lists_all=False) for s in range(19))
    assert targets(controller(policy), run) == [(2,)]


def test_cells_that_report_out_of_phase_are_source_and_target_alike():
    def snapshot(slot):
        cells = {0: (1,), 5: (2,)}.get(slot % 10, ())
        return Snapshot(slot, cells, [Report(7, (1,), WANTS_2)] * (cells == (1,)))

    assert targets(controller("a3"), map(snapshot, range(0, 30, 5))) == [(2,)]


@pytest.mark.parametrize(("opens_in_slot", "moves"), [(4, True), (5, False)])
def test_an_old_measurement_moves_no_one(opens_in_slot, moves):
    steering = controller("threshold", forbidden=frozenset({2}))
    own = [Report(7, (1,), {1: -10.0}, kind=ReportKind.PARTIAL)]
    steering.decide(Snapshot(0, CELLS, [Report(7, (1,), WANTS_2)]))
    targets(steering, (Snapshot(slot, CELLS, own) for slot in range(1, opens_in_slot)))
    steering.rules = Rules()
    assert bool(steering.decide(Snapshot(opens_in_slot, CELLS, own)).controls) == moves


def test_an_event_report_is_decided_at_once_beside_what_was_known():
    steering = controller("a3")
    steering.decide(Snapshot(0, CELLS, [Report(7, (1,), {1: 9.0, 2: 0.0, 3: 5.0})]))
    event = Report(7, (1,), {1: 4.0, 2: 8.0}, kind=ReportKind.EVENT)
    decision = steering.decide(Snapshot(0, CELLS, [event], offset_s=0.03, lists_all=False))
    assert decision.snapshot.vehicles[0].sinr_db == {1: 4.0, 2: 8.0, 3: 5.0}
    assert decision.snapshot.reports.cell_age_s.tolist() == [[0, 0, 0.03]]
    assert [(c.target, c.offset_s) for c in decision.controls] == [((2,), 0.03)]


def test_cells_are_never_compared_across_quantities():
    mixed = [Report(7, (1,), sinr_db={1: 10.0}, rsrp_dbm={2: -70.0})]
    assert not targets(controller("threshold"), [Snapshot(0, CELLS, mixed)])


@pytest.mark.parametrize(
    ("event", "outcome"),
    [
        (Event(EventKind.HANDOVER, 7, target=(2,)), Outcome.CONFIRMED),
        (Event(EventKind.HANDOVER, 7, target=(2,), by_ran=True), Outcome.DIVERTED),
        (Event(EventKind.HANDOVER_FAILURE, 7, target=(2,)), Outcome.FAILED),
        (Event(EventKind.RELEASE, 7), Outcome.VANISHED),
    ],
)
def test_an_event_settles_a_handover_and_a_late_report_does_not_undo_it(event, outcome):
    steering = controller("threshold")
    (control,) = steering.decide(Snapshot(0, CELLS, [Report(7, (1,), WANTS_2)])).controls
    decision = steering.decide(Snapshot(1, CELLS, (), events=(event,), lists_all=False))
    assert decision.outcomes == ((control, outcome),)
    late = steering.decide(Snapshot(2, CELLS, [Report(7, (1,), WANTS_2, age_s=0.15)]))
    assert not (late.controls or late.events)
    assert steering.counts.ignored_reports == {"overtaken": 1}


def test_handovers_that_keep_failing_raise_the_alarm():
    def fail(road):
        for control in road.controller.pending.values():
            yield Event(
                EventKind.HANDOVER_FAILURE, control.vehicle, target=control.target, age_s=0.05
            )

    node = network("threshold", {7: (1, WANTS_2)}, answer="ignore").run(10, fail)
    assert node.controller.counts.outcomes == {"failed": 4}
    assert "unmade handovers" in node.controller.alarms


def test_a_ue_that_vanishes_in_each_handover_backs_off_too():
    steering, sent = controller("threshold"), []
    for slot in range(300):
        away = bool(sent) and slot - sent[-1] < 25
        reports = [] if away else [Report(7, (1,), WANTS_2)]
        sent += [slot] * len(steering.decide(Snapshot(slot, CELLS, reports)).controls)
    assert sent == [0, 30, 70, 130, 230]


def test_the_wait_follows_a_target_that_reports_slowly():
    steering = controller("threshold")
    for slot in range(90):
        cells, there = (1, 2) if slot % 30 == 0 else (1,), slot == 60
        steering.decide(Snapshot(slot, cells, [Report(7, (1,), WANTS_2)] * there))
    assert list(steering.pending) == [7]


def test_a_last_listing_by_the_old_node_is_no_handover_back():
    steering, heard = controller("threshold"), {1: 10.0, 2: 11.0}
    listed = [(0, 1), (10, 1), (20, 1), (25, 2), (30, 1), (35, 2)]
    targets(steering, (Snapshot(slot, (c,), [Report(7, (c,), heard)]) for slot, c in listed))
    assert steering.counts.steered.handovers == 1
    assert steering.counts.ignored_reports == {"overtaken": 1}


@pytest.mark.parametrize("policy", ["tuned", "honor", "a3"])
def test_an_id_that_returns_on_another_cell_unasked_brings_no_history(policy):
    old, new = (
        Report(7, (2,), {1: -5.0, 2: 20.0, 3: 2.0}),
        Report(7, (1,), {1: 20.0, 2: -5.0, 3: 3.0}),
    )
    run = (Snapshot(s, CELLS, [old] * (s < 50) + [new] * (s > 50)) for s in range(70))
    assert not targets(controller(policy), run)


def test_honor_steers_by_event_reports_alone():
    event = Report(7, (1,), rsrp_dbm={1: -126.0, 2: -120.0}, kind=ReportKind.EVENT)
    (control,) = controller("honor").decide(Snapshot(0, CELLS, [event], lists_all=False)).controls
    assert (control.target, control.grounds.reason) == ((2,), "event_report")


def test_a_report_of_another_quantity_erases_no_level():
    rsrp = Report(7, (1,), rsrp_dbm={1: -118.0, 2: -95.0}, kind=ReportKind.PARTIAL, age_s=0.01)
    rsrq = Report(7, (1,), rsrq_db={2: -11.0}, kind=ReportKind.PARTIAL)
    assert targets(controller("threshold"), [Snapshot(0, CELLS, [rsrp, rsrq])]) == [(2,)]


def test_a_failure_from_before_a_control_counts_once_and_leaves_it_pending():
    steering, stays = controller("threshold"), [Report(7, (1,), {1: 20.0})]
    targets(steering, (Snapshot(slot, CELLS, stays) for slot in range(10)))
    assert targets(steering, [Snapshot(10, CELLS, [Report(7, (1,), WANTS_2)])])
    late = (Event(EventKind.LINK_FAILURE, 7, age_s=0.8),) * 3
    assert not steering.decide(Snapshot(11, CELLS, stays, events=late)).outcomes
    assert steering.counts.steered.failures == 1
    assert steering.counts.ignored_reports == {"repeated_event": 2}


class Columns(Policy):
    def decide(self, snapshot):
        return {report.vehicle: (0,) for report in snapshot.vehicles}


class Raises(Policy):
    def decide(self, snapshot):
        raise KeyError


class Trusting(Policy):
    """It takes the level of each UE's own cell for granted, and sends everyone to cell 2."""

    def decide(self, snapshot):
        self.seen = [r.sinr_db[r.serving[0]] for r in snapshot.vehicles], snapshot.limits.promised
        return {report.vehicle: (2,) for report in snapshot.vehicles}


def test_a_users_policy_is_spared_the_ues_without_a_level_and_their_seats_are_kept():
    road = network(Trusting, {7: (1, WANTS_2), 8: (2, {})}, capacity=1).run(0.1)
    assert road.controller.policy.seen == ([-10.0], {2: 1})
    assert (road.controls, road.decisions[0].dropped) == ([], {"full_cell": 1})


def test_a_campaign_refuses_a_policy_that_returns_column_numbers():
    campaign = Campaign([Columns], [1000], densities=[0.2], duration_s=5)
    with pytest.raises(
        InputError, match=r"Columns: it named 0, which is not a cell.*column number"
    ):
        evaluate(campaign, executor=InProcess())


@pytest.mark.parametrize(("policy", "cause"), [(Columns, "not a cell"), (Raises, "KeyError")])
def test_on_a_live_network_a3_stands_in_for_a_broken_policy(policy, cause):
    live = network(policy, {7: (1, WANTS_2)}).run(1)
    (control,) = live.controls
    assert (control.grounds.policy, control.grounds.reason) == ("a3", "policy_error")
    assert cause in live.controller.alarms["decision"]
    assert live.controller.counts.fallback_share == 1
