"""Past its limit the xApp decides for the neediest UEs, says so, and acts on nothing stale."""

import pytest

from bench import Bench, burst, targets
from honor.association import association_of
from honor.cells import format_cell
from honor.policies.threshold import Threshold
from honor.reports import Report, ReportKind
from honor.service.shedding import LEAST_UES, need_db
from honor.snapshot import Limits, Snapshot, VehicleReport
from honor.sources.interface import Arrival, Source
from scripted_ric import CELLS, A, B, C, car

UES = 200


class Costly(Threshold):
    """Each UE that it is shown costs `cost_s` on the bench's clock."""

    def decide(self, snapshot):
        self.shown.append(snapshot)
        self.bench.clock._now += self.cost_s * len(snapshot.reports)
        return super().decide(snapshot)


class Handed(Source):
    """It gives what the test hands it, and so spares the test the encoding of a crowd."""

    due_at = None

    def __init__(self):
        self.snapshots = []

    def poll(self, now):
        taken, self.snapshots = self.snapshots, []
        return [Arrival(snapshot, now, stale_at=now + 0.28) for snapshot in taken]


def crowd(slot):
    """The higher its id, the closer a UE's neighbour is to its own cell."""
    reports = [VehicleReport(ue, (A,), {A: 25.0, B: ue / 10}) for ue in range(UES)]
    return Snapshot(slot, CELLS, reports)


async def costly_bench(cost_s, **settings):
    source = Handed()
    bench = await Bench([source], cells=[*map(format_cell, CELLS)], **settings).meet_ours()
    policy = Costly(bench.controller.policy.road)
    policy.bench, policy.cost_s, policy.shown = bench, cost_s, []
    bench.steering.steer_with(policy, policy.road)

    def play(slots):
        for slot in slots:
            source.snapshots.append(crowd(slot))
            bench.clock.run_until(max(bench.clock.now(), slot / 10))
            bench.indications._poll(bench.clock.now(), bench.clock.now())

    return bench, policy, play


async def test_it_sheds_the_least_needy_says_so_and_recovers():
    bench, policy, play = await costly_bench(0.12 / UES)
    play(range(40))
    shown, status = policy.shown[-1], bench.status()
    kept = len(shown.reports)
    assert LEAST_UES < kept < 0.9 * 0.1 / policy.cost_s
    assert [*association_of(shown)] == [*range(UES - kept, UES)]
    assert shown.limits.promised == shown.limits.unseen == {A: UES - kept}
    assert bench.clock.now() < 4.1  # It has caught up.
    assert "cannot keep up" in status["problems"]["overload"]
    assert status["shed_ues"] == sum(UES - len(each.reports) for each in policy.shown)
    assert status["shedding_slots"] == sum(len(each.reports) < UES for each in policy.shown)
    assert (status["vehicles"], bench.controller.policy) == (UES, policy)
    policy.cost_s = 0
    play(range(40, 120))
    assert len(policy.shown[-1].reports) == UES
    assert "overload" not in bench.status()["problems"]


async def test_one_stall_sheds_no_one():
    bench, policy, play = await costly_bench(0.05 / UES)
    play(range(10))
    policy.cost_s *= 20
    play([10])
    policy.cost_s /= 20
    play(range(20, 40))
    assert (bench.status()["shed_ues"], bench.status()["problems"]) == (0, {})


@pytest.mark.parametrize("policy", ["honor", "a3", "tuned"])
async def test_a_shed_ue_stays_and_a_needy_one_is_moved(policy):
    bench = await Bench(policy=policy).meet_ours()
    cars = [car(ue, CELLS[ue % 3]) for ue in range(3, 9)] + [
        VehicleReport(ue, (A,), {A: -3.0 * ue, B: 30.0}, 2.0, 100, 110, 10, 30, 60, 208, 200)
        for ue in (1, 2)
    ]
    for slot in range(8):
        bench.shedding.most_ues = 1
        bench.deliver(slot / 10, burst(bench, slot, *cars))
    assert (targets(bench.steps), bench.counters.shed_ues) == ({2: B}, 7 * 8)


def test_who_must_leave_or_has_raised_an_event_comes_first():
    calm = {A: 30.0, B: 0.0, C: 10.0}
    reports = [
        Report(1, (A,), calm),
        Report(2, (A,), {A: 3.0, B: 8.0}),
        Report(3, (A,), {A: -20.0}),
        Report(4, (A,), calm, kind=ReportKind.EVENT),
        Report(5, (C,), {C: 30.0, A: 0.0}),
        Report(6, (A,), calm),
        Report(7, (A,), {B: 30.0}),
    ]
    unwanted = frozenset({(6, A), (1, B)})
    limits = Limits(draining=frozenset({C}), unwanted=unwanted, barred=frozenset({(1, B)}))
    inf = float("inf")
    needs_db = need_db(Snapshot(0, CELLS, reports, limits)).tolist()
    assert needs_db == [-20, 5, -inf, inf, inf, inf, -inf]


async def test_nothing_is_acted_on_from_a_socket_that_never_runs_dry():
    bench, _, _ = await costly_bench(0)
    (source,) = bench.indications._sources

    def read_on():
        """Each turn of the loop brings more messages, and takes a millisecond."""
        bench.clock._now += 0.001
        source.snapshots = [crowd(len(bench.steps))]
        bench.indications.poll_soon()
        bench.counters.indications += 1
        if len(bench.steps) < 8:
            bench.clock.call_at(bench.clock.now(), read_on)

    read_on()
    bench.clock.run_until(1)
    decided = [step.decided for step in bench.steps]
    assert (decided[:3], decided[6:8]) == ([True] * 3, [False] * 2)  # Each takes 50 ms.
    source.snapshots = [crowd(9)]
    assert [step.decided for step in bench.deliver(2)] == [True]


@pytest.mark.parametrize(("late_s", "moved"), [(0, {1: B}), (0.15, {})])
async def test_the_time_that_a_slot_has_waited_counts_towards_its_age(late_s, moved):
    bench = await Bench().meet_ours()
    policy = Costly(bench.controller.policy.road)
    policy.bench, policy.cost_s, policy.shown = bench, 0, []
    bench.steering.steer_with(policy, policy.road)
    for slot in range(5):
        bench.deliver(slot / 10, burst(bench, slot, car(1, A)))
    policy.cost_s = 0.2
    assert targets(bench.deliver(0.5 + late_s, burst(bench, 5, car(1, A, best=B)))) == moved


async def test_a_crowds_slot_is_decided_as_soon_as_it_is_whole():
    bench = await Bench().meet_ours()
    cars = [VehicleReport(ue, (A,), {A: 20.0}) for ue in range(1, UES)] + [car(UES, C, best=B)]
    assert targets(bench.deliver(0, burst(bench, 0, *cars))) == {UES: B}
    first, *rest = burst(bench, 1, *cars)
    assert bench.deliver(0.1, [first]) == bench.deliver(0.111) == []
    (step,) = bench.deliver(0.112, rest)
    assert (len(step.snapshot.reports), step.took_s >= 0.012) == (UES, True)


@pytest.mark.parametrize(("gap_s", "stale"), [(0, True), (0.15, False)])
async def test_slots_that_queued_at_their_sender_while_we_were_busy_are_stale(gap_s, stale):
    """They come one by one, as from a slow simulation. Only in that do we wait between them."""
    bench = await Bench().meet_ours()
    policy = Costly(bench.controller.policy.road)
    policy.bench, policy.cost_s, policy.shown = bench, 0.45, []
    bench.steering.steer_with(policy, policy.road)
    bench.deliver(0, burst(bench, 0, car(1, A)))
    policy.cost_s = 0
    steps = bench.deliver(0.45 + gap_s, burst(bench, 1, car(1, A, best=B)))
    assert targets(steps) == ({} if stale else {1: B})
    for slot in range(2, 9):
        steps = bench.deliver(max(0.45 + gap_s, slot / 10), burst(bench, slot, car(1, A)))
    assert steps[0].decided


async def test_ue_ids_take_no_more_room_while_the_stamps_stand_still():
    controls = (await Bench().meet_ours()).steering._controls
    for number in range(100):
        controls.learn_ids({number % 2: b"%d" % number}, 5)
    controls.learn_ids({}, 25)
    assert [*controls._ue_ids] == [(25, {}), (5, {0: b"98", 1: b"99"})]
    controls.learn_ids({}, 27)
    assert [slot for slot, _ in controls._ue_ids] == [27, 25]
