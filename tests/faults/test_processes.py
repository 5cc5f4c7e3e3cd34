"""Kills and faults on real processes. The `site` fixture checks the invariant after each."""

import asyncio
import json
import resource
import signal
import time
from itertools import pairwise

import pytest

from faulty_bridge import CELLS, SICK
from honor.ric.osc.sdl import sdl_key
from honor.ric.osc.sdl_store import connect
from honor.traces import find_traces
from witness import FRESH_SLOTS

pytestmark = pytest.mark.asyncio(loop_scope="module")

KILLS = 5
RESUME_S = 5.0
FAULT_SLOTS = 35


async def eventually(ask):
    async with asyncio.timeout(120):
        while not (answer := await ask()):
            await asyncio.sleep(0.05)
    return answer


async def nothing_leaks(site):
    async def one_for_each_node():
        held = await site.get("bridge", "/ric/v1/subscriptions")
        at_nodes = site.events("slot")[-1]["subscriptions"]
        return [len(one["ClientEndpoint"]) for one in held] == at_nodes == [1] * len(CELLS)

    await eventually(one_for_each_node)


async def returns(site, name):
    await site.start(name)
    elapsed_s, start = site.stopwatch(), time.monotonic()
    await site.steers()
    print(f"{name}: control after {time.monotonic() - start:.1f} s")
    assert elapsed_s() < RESUME_S


def longest_pause(site, since):
    """In slots without a control."""
    slots = [event["slot"] for event in site.events("slot", since)]
    busy = [slots[0], *(event["slot"] for event in site.events("control", since)), slots[-1]]
    return max(later - earlier for earlier, later in pairwise(busy))


async def test_a_killed_xapp_resumes_and_its_trace_lacks_a_second_at_most(site):
    for _ in range(KILLS):

        async def records():
            return (await site.status())["recording"]["slots"] > 10

        await eventually(records)
        await site.kill("xapp")
        last_decided = site.events("control")[-1]["basis"]
        # The vehicles' packet counts tell the bridge's slot.
        traces = [list(trace.snapshots()) for trace in find_traces([site.traces])]
        kept = max(r.packets_sent for trace in traces for slot in trace for r in slot.vehicles)
        assert kept >= last_decided - 10
        await returns(site, "xapp")
        await nothing_leaks(site)


async def test_control_resumes_after_the_bridge_is_killed(site):
    for outage_s in (0, 0, 0.5, 2, 6):  # Shorter and longer than every timer of the xApp
        await site.kill("bridge")
        await asyncio.sleep(outage_s)
        await returns(site, "bridge")
        await nothing_leaks(site)


async def test_steering_never_stops_for_redis(site):
    async def stored():
        client = connect("127.0.0.1", site.ports["redis"])
        state = await client.get(sdl_key("honor", "state"))
        await client.connection_pool.disconnect()
        return state and len(json.loads(state)["subscriptions"]) == len(CELLS)

    async def noticed():
        return "Redis" in (await site.status())["problems"]

    since = time.monotonic()
    for kill in range(KILLS):
        if kill == 0:  # One that hangs is worse than one that is gone.
            site.processes["redis"].send_signal(signal.SIGSTOP)
            await eventually(noticed)
        await site.kill("redis")
        await eventually(noticed)
        await site.steers()
        await site.start("redis")
        elapsed_s = site.stopwatch()
        await eventually(stored)
        assert elapsed_s() < RESUME_S
    assert longest_pause(site, since) < 20  # Waiting for the hung one would take that long.


async def test_an_xapp_that_was_frozen_skips_its_backlog(site):
    xapp, before = site.processes["xapp"], await site.status()
    xapp.send_signal(signal.SIGSTOP)
    await site.slots(3 * FRESH_SLOTS)
    xapp.send_signal(signal.SIGCONT)
    await site.steers()
    after = await site.status()
    assert after["dropped"]["overload"] > before["dropped"]["overload"]
    await nothing_leaks(site)


@pytest.mark.parametrize(
    ("faults", "shown_as"),
    [
        ("lose delay repeat reorder", "dropped.late"),
        ("lag", "dropped.late"),
        ("stall", "slots_by_outcome.skipped"),
        ("flood", "dropped.overload"),
        ("fail-controls", "handovers.refused"),
        ("ignore-controls", "handovers.timed_out"),
        ("empty-acks", "handovers.timed_out"),
        ("clock-backwards", "dropped.late"),
        ("clock-set-back", "dropped.late"),
        ("silence", "subscription_renewals"),
        ("lose delay repeat reorder fail-controls ignore-controls empty-acks", "controls.failed"),
    ],
)
async def test_a_fault_is_counted_and_does_no_harm(site, faults, shown_as):
    async def count():
        value = await site.status()
        for key in shown_as.split("."):
            value = value[key]
        return value

    async def shown():
        struck = {event["fault"] for event in site.events("fault", since)}
        return struck == set(faults.split()) and await count() > before

    before, since = await count(), time.monotonic()
    site.order(faults)
    await site.slots(FAULT_SLOTS)
    await eventually(shown)
    await site.steers()
    site.order("")
    await site.steers(SICK)
    await nothing_leaks(site)


async def test_a_full_disk_stops_recording_loudly_and_not_steering(site):
    async def problem():
        return (await site.status())["problems"].get("recording")

    resource.prlimit(site.processes["xapp"].pid, resource.RLIMIT_FSIZE, (0, 0))
    assert "cannot record" in await eventually(problem)
    await site.until(
        lambda: any(b'"ERROR"' in log and b"cannot record" in log for log in site.logs)
    )
    await site.steers()
    assert all(list(trace.snapshots()) for trace in find_traces([site.traces]))


async def test_after_all_that_a_clean_stop_leaves_no_subscription(site):
    async def none_is_held():
        return (await site.get("bridge", "/status"))["subscriptions"] == 0

    xapp = site.processes.pop("xapp")
    xapp.terminate()
    assert await xapp.wait() == 0
    await eventually(none_is_held)
