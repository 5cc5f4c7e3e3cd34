"""Reports that are late, lost, repeated or wrongly stamped, and controls that do nothing."""

import math
import random
from collections import Counter
from dataclasses import replace

import pytest

from bench import Bench, burst, entries, targets
from honor.e2.codec import E2Error
from honor.e2.node import Node
from honor.policy import Policy
from scripted_ric import CELLS, FIRST_SLOT, A, B, C, car, name_of

VEHICLES = {A: 1, B: 2, C: 3}


def marked(slot):
    """A parked vehicle on each cell, whose packet count tells the slot that it was sent for."""
    return [replace(car(v, cell), packets_sent=slot) for cell, v in VEHICLES.items()]


def origins(step):
    return {report.serving[0]: report.packets_sent for report in step.snapshot.vehicles}


def timetable(bench, slots, at=lambda cell, slot: slot / 10, skew_ms=lambda cell, slot: 0):
    return [
        (when, bench.reports(cell, slot, marked(slot), skew_ms(cell, slot)))
        for slot in range(slots)
        for cell in CELLS
        if (when := at(cell, slot)) is not None
    ]


@pytest.fixture
async def bench():
    return await Bench().meet_ours()


async def test_a_slot_ends_with_its_last_report_and_keeps_its_stamp(bench):
    bench.deliver(0, burst(bench, 0))
    assert bench.deliver(0.1, burst(bench, 1, car(1, A, best=B), cells=(C, A))) == []
    (step,) = bench.deliver(0.11, burst(bench, 1, cells=(B,)))
    assert (step.snapshot.slot, step.snapshot.cells, targets([step])) == (
        FIRST_SLOT + 1,
        CELLS,
        {1: B},
    )


async def test_a_late_node_is_awaited_until_the_deadline_and_is_no_target_after_two_misses(bench):
    bench.deliver(0, burst(bench, 0))
    bench.deliver(0.1, burst(bench, 1, car(1, A), cells=(A, C)))
    assert bench.deliver(0.179) == []
    (step,) = bench.deliver(0.181, burst(bench, 1, car(2, B, best=C), cells=(B,)))
    assert (step.snapshot.cells, targets([step]), bench.counters.dropped["late"]) == ((A, C), {}, 2)
    bench.deliver(0.2, burst(bench, 2, car(1, A, best=B), cells=(A, C)))
    (step,) = bench.deliver(0.29)
    assert (step.decision.snapshot.cells, targets([step])) == ((A, C), {})


async def test_a_silent_node_soon_delays_nobody_and_is_taken_back(bench):
    bench.play(
        timetable(bench, 30, lambda c, slot: None if c == B and 5 <= slot < 20 else slot / 10)
    )
    assert bench.counters.partial_slots == 3
    assert [origins(step) for step in bench.steps[-9:]] == [
        dict.fromkeys(CELLS, s) for s in range(21, 30)
    ]


@pytest.mark.parametrize("skew_ms", [30, -49, 50, 700, -3000, 86_400_000, -1_600_000_000_000])
async def test_a_node_on_another_clock_is_joined_with_what_arrives_with_it(bench, skew_ms):
    bench.play(timetable(bench, 20, skew_ms=lambda cell, slot: skew_ms * (cell == C)))
    assert [origins(step) for step in bench.steps[1:]] == [
        dict.fromkeys(CELLS, s) for s in range(1, 20)
    ]


@pytest.mark.parametrize("jump_ms", [-86_400_000, -1000, -300, -200, 300, 5000, 86_400_000])
@pytest.mark.parametrize("jumpers", [(A,), (C,), CELLS])
async def test_a_clock_that_jumps_costs_its_node_a_few_slots(bench, jump_ms, jumpers):
    bench.play(
        timetable(bench, 36, skew_ms=lambda c, slot: jump_ms * (c in jumpers and slot >= 10))
    )
    slots = [step.snapshot.slot for step in bench.steps]
    assert slots == sorted(set(slots))
    assert all(len(set(origins(step).values())) == 1 for step in bench.steps)
    assert [origins(step) for step in bench.steps[-15:]] == [
        dict.fromkeys(CELLS, s) for s in range(21, 36)
    ]
    if jumpers != CELLS:
        assert sum(B in step.snapshot.cells for step in bench.steps) >= 35


async def test_a_clock_that_runs_backwards_is_never_used(bench):
    bench.play(timetable(bench, 30, skew_ms=lambda c, slot: -200 * max(slot - 9, 0) * (c == C)))
    assert [origins(step) for step in bench.steps[10:]] == [{A: s, B: s} for s in range(10, 30)]


async def test_reports_that_arrive_slots_too_late_are_stale_not_another_clock(bench):
    bench.play(timetable(bench, 100, lambda c, slot: slot / 10 + 0.5 * (c == C and slot >= 10)))
    assert [origins(step) for step in bench.steps[10:100]] == [{A: s, B: s} for s in range(10, 100)]


async def test_old_reports_that_come_in_a_burst_do_not_set_the_clock_back(bench):
    bench.play(
        timetable(bench, 30, lambda c, slot: 2.05 if c == C and 10 <= slot < 16 else slot / 10)
    )
    assert all(len(set(origins(step).values())) == 1 for step in bench.steps)


@pytest.mark.parametrize("delayed", [range(10, 19), range(10, 60, 3)])
async def test_late_reports_are_not_taken_for_a_clock_that_was_set_back(bench, delayed):
    def at(cell, slot):
        if cell == C and slot in delayed:
            return slot / 10 + 1.51
        return None if cell == C and 23 < slot < 75 else slot / 10

    bench.play(timetable(bench, 80, at))
    assert all(len(set(origins(step).values())) == 1 for step in bench.steps)


def decided(bench):
    return [step.snapshot.slot - FIRST_SLOT for step in bench.steps if step.decided]


async def test_reports_that_a_stalled_ric_lets_through_late_are_recorded_and_not_acted_on(bench):
    def at(cell, slot):  # It stalls for 2 s, and then works at thrice the reports' rate.
        return slot / 10 if slot < 10 else max(slot / 10, 3 + (slot - 10) / 30)

    bench.play(timetable(bench, 50, at))
    assert len(bench.steps) == 50
    assert max(at(A, slot) - slot / 10 for slot in decided(bench)) < 0.21
    assert decided(bench)[-10:] == list(range(40, 50))


async def test_a_road_that_only_paused_is_soon_steered_again(bench):
    bench.play(timetable(bench, 20, lambda cell, slot: slot / 10 + 5 * (slot >= 10)))
    assert decided(bench) == [*range(10), *range(13, 20)]


async def test_one_nodes_flood_with_wild_stamps_costs_the_others_nothing(bench):
    flood = [m for _ in range(50) for m in bench.reports(C, 10, marked(10), skew_ms=3_600_000)]
    bench.play([*timetable(bench, 30), (1.05, flood)])
    assert [origins(step) for step in bench.steps[1:]] == [
        dict.fromkeys(CELLS, s) for s in range(1, 30)
    ]


async def test_a_late_report_of_a_replaced_subscription_is_not_read(bench):
    old = burst(bench, 0, car(1, B, best=C), cells=(B,))
    bench.indications.receive(old[0])  # One already waits when its node drops.
    await bench.meet_ours([Node([A]), Node([C])])
    await bench.meet_ours()
    assert bench.deliver(0, old) == []
    assert +bench.counters.dropped == {"not_ours": len(old)}
    assert targets(bench.deliver(0.1, burst(bench, 1, car(1, B, best=C)))) == {1: C}


async def test_a_node_that_always_just_misses_the_deadline_joins_the_next_slot(bench):
    bench.play(timetable(bench, 40, lambda cell, slot: slot / 10 + 0.09 * (cell == C)))
    assert [origins(step) for step in bench.steps[20:39]] == [
        {A: s, B: s, C: s - 1} for s in range(20, 39)
    ]


async def test_a_slower_node_is_awaited_only_in_its_own_slots(bench):
    bench.play(
        timetable(bench, 100, lambda c, s: s / 10 if c != C else None if s % 10 else s / 10 + 0.01)
    )
    assert [slot for step in bench.steps[30:] if (slot := origins(step).get(C))] == list(
        range(30, 100, 10)
    )
    assert len(bench.steps) == 100


async def test_nodes_without_useful_stamps_are_joined_by_arrival():
    bench = await Bench(node_settings={"*": {"time_stamp": "arrival"}}).meet_ours()
    at = lambda cell, slot: None if 10 <= slot < 15 else slot / 10 + VEHICLES[cell] / 100  # noqa: E731
    bench.play(timetable(bench, 20, at, skew_ms=lambda cell, slot: -100 * slot))
    slots = [*range(1, 10), *range(15, 20)]
    assert [(s.snapshot.slot, origins(s)) for s in bench.steps[1:]] == [
        (s, dict.fromkeys(CELLS, s)) for s in slots
    ]


@pytest.mark.parametrize("speed", [0.05, 20])
async def test_a_simulation_at_another_speed_loses_no_slot(bench, speed):
    bench.play(timetable(bench, 30, lambda cell, slot: slot / 10 / speed))
    assert [s.snapshot.slot - FIRST_SLOT for s in bench.steps if s.decided] == list(range(30))


async def test_a_flood_is_dropped_undecoded_and_only_its_newest_slot_is_acted_on(bench):
    bench.deliver(0, burst(bench, 0))
    flood = [m for slot in range(1, 300) for m in burst(bench, slot, car(1, A, best=B))]
    steps = bench.deliver(0.1, flood + burst(bench, 300, car(1, A, best=C)))
    assert [(s.snapshot.slot - FIRST_SLOT, targets([s])) for s in steps if s.decided] == [
        (300, {1: C})
    ]
    assert bench.counters.dropped["overload"] > 0.9 * len(flood)


async def test_a_slot_that_we_ourselves_slept_through_is_not_acted_on(bench):
    bench.deliver(0, burst(bench, 0))
    bench.deliver(0.1, burst(bench, 1, car(1, A, best=B), cells=(A, B)))
    bench.clock.now = lambda: 3.0
    (step,) = bench.deliver(3.0)
    assert (step.decided, len(step.decision.snapshot.vehicles), targets([step])) == (False, 1, {})


async def test_an_acknowledged_control_that_does_nothing_is_given_up_and_tried_again(bench):
    steps = [bench.deliver(s / 10, burst(bench, s, car(1, A, best=B)))[0] for s in range(31)]
    assert [index for index, step in enumerate(steps) if step.commands] == [0, 30]
    assert bench.controller.counts.outcomes["timed_out"] == 1


async def test_a_handover_that_the_ran_made_itself_is_followed(bench):
    bench.deliver(0, burst(bench, 0, car(1, A, best=B)))
    assert targets(bench.deliver(0.1, burst(bench, 1, car(1, C)))) == {}
    assert bench.controller.counts.outcomes["diverted"] == 1


@pytest.mark.parametrize(("capacity", "moves"), [(1, 1), (2, 0)])
async def test_several_vehicles_on_a_cell_are_spread_only_as_far_as_its_capacity_asks(
    capacity, moves
):
    bench = await Bench(capacity=capacity).meet_ours()
    assert len(targets(bench.deliver(0, burst(bench, 0, car(1, A), car(2, A))))) == moves


async def test_half_a_swap_is_never_sent():
    bench = await Bench(capacity=1).meet_ours()

    def cannot(*arguments):
        raise E2Error("no")

    bench.nodes.steered[name_of(B)].controls = cannot
    assert targets(bench.deliver(0, burst(bench, 0, car(1, A, best=B), car(2, B, best=A)))) == {}
    assert bench.controller.pending == {}


async def test_impossible_measurements_reach_no_decision(bench, monkeypatch):
    monkeypatch.setattr("honor.e2.node._strongest", lambda report, _: report.snr_db)
    wild = replace(car(1, A), sinr_db={A: 10.0, B: 1835.0, C: math.inf})
    (step,) = bench.deliver(0, burst(bench, 0, wild))
    assert (step.snapshot.vehicles[0].sinr_db, targets([step])) == ({A: 10.0}, {})


async def test_a_policy_that_raises_costs_its_slot_and_is_shown(bench):
    class Faulty(Policy):
        def decide(self, snapshot):
            return {1: (B,)} if snapshot.slot > FIRST_SLOT else 1 / 0

    road = bench.nodes.road
    bench.steering.steer_with(Faulty(road), road)
    assert targets(bench.deliver(0, burst(bench, 0, car(1, A)))) == {}
    assert "ZeroDivisionError" in bench.problems.as_dict()["decision"]
    assert targets(bench.deliver(0.1, burst(bench, 1, car(1, A)))) == {1: B}
    bench.play((slot / 10, burst(bench, slot, car(1, B))) for slot in range(2, 52))
    assert "decision" not in bench.problems


@pytest.mark.parametrize("seed", range(3))
async def test_under_any_mix_of_faults_controls_are_fresh_fit_and_one_to_a_vehicle(seed):
    bench = await Bench(capacity=1, guard=False).meet_ours()
    chance, serving, queue, sent = random.Random(seed), {1: A, 2: B}, [], {}
    for slot in range(600):
        cars = [
            replace(car(v, cell, chance.choice(CELLS)), packets_sent=slot)
            for v, cell in serving.items()
        ]
        for message in burst(bench, slot, *cars):
            for _ in range(chance.choices([0, 1, 2], [1, 17, 2])[0]):
                delay_s = chance.uniform(0, 0.01 if chance.random() < 0.9 else 0.6)
                queue.append((slot / 10 + delay_s, message))
        due = sorted(
            (item for item in queue if item[0] < slot / 10 + 0.1), key=lambda item: item[0]
        )
        queue = [item for item in queue if item[0] >= slot / 10 + 0.1]
        for now, message in due:
            for step in bench.deliver(now, [message]):
                moves = targets([step])
                shown = {report.vehicle: report for report in step.decision.snapshot.vehicles}
                load = Counter(({v: r.serving[0] for v, r in shown.items()} | moves).values())
                for vehicle, target in moves.items():
                    assert shown[vehicle].packets_sent >= slot - 2
                    assert (target in step.decision.snapshot.cells, load[target]) == (True, 1)
                    settled = any(c.vehicle == vehicle for c, _ in step.decision.outcomes)
                    assert vehicle not in sent or settled
                    if chance.random() < 0.8:
                        serving[vehicle] = target
                sent = dict(bench.controller.pending)
    assert bench.controller.counts.outcomes["confirmed"] > 30


async def test_tables_stay_flat_while_vehicles_come_and_go_and_no_control_is_answered():
    bench = await Bench(policy="tuned").meet_ours([Node([cell]) for cell in (A, B)])

    def drive(slots):
        for slot in slots:
            cars = car(slot // 4, A, best=B, cells=(A, B))
            bench.deliver(slot / 10, burst(bench, slot, cars, cells=(A, B)))
        return entries([bench.controller, bench.controls, bench.nodes])

    early, late = drive(range(200)), drive(range(200, 600))
    assert len(bench.controls.unanswered) > 10
    assert late <= early
