"""What real networks send and do, through the whole service with its default settings."""

import random
from dataclasses import replace

import pytest

from bench import Bench, burst, targets
from honor.cells import simulated_cell
from honor.e2 import e2ap
from honor.e2.e2ap.messages import CONTROL_FAILED_TO_EXECUTE, ControlFailure
from honor.e2.node import Node
from honor.policies import DEFAULT_POLICY
from honor.ric.interface import E2Message
from honor.traces import find_traces
from scripted_ric import CELL_NAMES, CELLS, A, B, C, car, name_of, running, started, until


def default_bench(**settings):
    return Bench(policy=DEFAULT_POLICY, **settings)


def stranded(vehicle, serving, best, cells=CELLS):
    """Its own cell is at -10 dB, and `best` at 30 dB."""
    levels = dict.fromkeys(cells, -15.0) | {serving: -10.0, best: 30.0}
    return replace(car(vehicle, serving), sinr_db=levels)


@pytest.mark.parametrize("period_ms", [240, 480, 1000])
@pytest.mark.parametrize(("nodes", "seed"), [(2, 0), (3, 1), (3, 2), (10, 3)])
async def test_nodes_that_report_slowly_and_out_of_phase_get_their_handovers(
    period_ms, nodes, seed
):
    chance, cells = random.Random(seed), [simulated_cell(index) for index in range(nodes)]
    bench = await default_bench().meet_ours([Node([cell]) for cell in cells])
    serving, best = dict(enumerate(cells)), dict(enumerate(cells))
    phases_ms = {cell: chance.randrange(period_ms) for cell in cells}
    rounds, dropped_at_start = 24, None
    for turn in range(rounds):
        if turn == 4:  # Each node's period is known by now.
            dropped_at_start = bench.counters.dropped.copy()
            best = dict(enumerate([*cells[1:], cells[0]]))
        for cell in sorted(cells, key=phases_ms.get):
            time_ms = turn * period_ms + phases_ms[cell]
            cars = [stranded(v, on, best[v], cells) for v, on in serving.items()]
            now = (time_ms + chance.uniform(0, 10)) / 1000
            serving |= targets(bench.deliver(now, bench.reports(cell, 0, cars, skew_ms=time_ms)))
    assert serving == best
    assert len(bench.ric.commands) == bench.status()["handovers"]["confirmed"] == nodes
    assert (bench.counters.dropped, bench.counters.dropped["clock_jump"]) == (dropped_at_start, 0)
    assert bench.counters.slots["skipped"] <= 0.05 * bench.counters.slots.total()
    assert not any(topic.startswith("reports of") for topic in bench.status()["problems"])


@pytest.mark.parametrize("labelled", [False, True])
async def test_a_new_cell_remakes_no_other_subscription_and_the_recording_goes_on(
    tmp_path, labelled
):
    """With `cells`, the road is known beforehand and its cells are asked for by label."""
    options = {"policy": DEFAULT_POLICY, "record_dir": tmp_path, "cells": CELL_NAMES * labelled}
    async with started() as ric:
        ric.connected.remove(name_of(C))
        async with running(ric, **options):
            await ric.step(car(1, A))
            before = set(ric.subscriptions)
            ric.connected.add(name_of(C))
            await until(lambda: len(ric.subscribed) == 3)
            moves = {}
            for _ in range(10):
                moves |= await ric.step(stranded(1, A, C))
            assert (moves, len(ric.requests), before < set(ric.subscriptions)) == ({1: C}, 3, True)
    (trace,) = find_traces([tmp_path])
    assert (trace.road.cells, trace.count_slots()) == (CELLS, 11)


async def test_a_node_that_must_be_asked_by_label_is_said_to_need_the_roads_cells():
    settings = {"node_settings": {"*": {"kpm_version": 4}}}
    for cells, noted in (((), True), (CELL_NAMES, False)):
        bench = await Bench(**settings, cells=cells).meet_ours()
        notes = bench.nodes.steered[name_of(A)].notes
        assert any("set `cells`" in note for note in notes) == noted


async def test_a_ue_is_handed_over_although_every_cell_is_shared():
    bench = await default_bench().meet_ours()
    parked = [car(10 + index, cell) for index, cell in enumerate(CELLS * 2)]
    bench.play((slot / 10, burst(bench, slot, stranded(1, A, B), *parked)) for slot in range(10))
    assert targets(bench.steps) == {1: B}


async def test_no_report_of_a_crowded_cell_is_dropped():
    bench = await default_bench().meet_ours()
    crowd = [car(vehicle, A) for vehicle in range(300)]
    bench.play((slot / 10, burst(bench, slot, *crowd)) for slot in range(2))
    assert [len(step.snapshot.reports) for step in bench.steps] == [300, 300]
    assert (bench.counters.dropped.total(), bench.ric.commands) == (0, [])


async def test_a_node_that_refuses_every_control_is_asked_ever_more_rarely_and_is_told_of():
    bench = await default_bench().meet_ours([Node([A]), Node([B])])
    for slot in range(600):
        reports = burst(bench, slot, stranded(1, A, B, (A, B)), cells=(A, B))
        for command in bench.deliver(slot / 10, reports)[-1].commands:
            refusal = ControlFailure(command.request, 3, CONTROL_FAILED_TO_EXECUTE)
            bench.controls.answer(E2Message(command.node.name, 1, e2ap.encode(refusal)))
    status = bench.status()
    # After 1, 2, 4, 8 and 16 s; the next would follow after the minute.
    assert status["controls"]["failed"] == status["handovers"]["refused"] == 6
    assert CELL_NAMES[0] in status["problems"]["unmade handovers"]


@pytest.mark.parametrize(("capacity", "arrivals"), [(None, {1, 2}), (1, {1})])
async def test_a_handover_that_takes_600_ms_to_show_is_sent_once_and_keeps_its_seat(
    capacity, arrivals
):
    bench = await default_bench(capacity=capacity).meet_ours()
    serving = {1: A, 2: C}
    for slot in range(30):
        for command in bench.ric.commands:
            if command.control.slot + 6 == bench.steps[-1].snapshot.slot + 1:
                serving[command.control.vehicle] = command.control.target[0]
        second = stranded(2, serving[2], B) if slot > 8 or bench.ric.commands else car(2, C)
        bench.deliver(slot / 10, burst(bench, slot, stranded(1, serving[1], B), second))
    assert sorted(command.control.vehicle for command in bench.ric.commands) == sorted(arrivals)
    assert {vehicle for vehicle, cell in serving.items() if cell == B} == arrivals
    handovers = bench.status()["handovers"]
    assert (handovers["confirmed"], handovers["timed_out"]) == (len(arrivals), 0)
