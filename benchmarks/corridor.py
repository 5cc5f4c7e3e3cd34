"""One `honor xapp` process steers a long road in real time, recording and logging as by default.

Each size is RSUS:SECONDS, with three vehicles to four RSUs. A slot counts as missed unless it was
decided, on every node's reports, and within its 100 ms.
"""

import argparse
import asyncio
import gc
import itertools
import tempfile
import time
from bisect import bisect

import numpy as np
from feeder import counts_in, cpu_s, feeding, memory_mib, our_xapp
from long_road import LongRoad, measurements

from honor.cells import SLOT_S

WARM_UP_SLOTS = 30


async def play(road, feeder, xapp, slots, first_slot):
    """Per slot the xApp's CPU ms, and the ms from its first report to its last control."""
    clock_s, sent_at, arrivals, start = [], [], [], time.monotonic()
    for index, measured in enumerate(slots):
        frames = list(road.frames(first_slot + index, measured))
        await asyncio.sleep(start + index * SLOT_S - time.monotonic())
        sent_at.append(time.monotonic())
        clock_s.append(cpu_s(xapp.pid))
        feeder.write(frames)
        await asyncio.sleep(start + (index + 0.6) * SLOT_S - time.monotonic())
        arrivals += road.obey()
    await asyncio.sleep(start + len(slots) * SLOT_S - time.monotonic())
    last_at = {bisect(sent_at, at) - 1: at for at in arrivals if at > sent_at[0]}
    delays_ms = [(at - sent_at[index]) * 1000 for index, at in last_at.items()]
    return np.diff([*clock_s, cpu_s(xapp.pid)]) * 1000, delays_ms, time.monotonic() - start


async def measure(rsus, seconds):
    vehicles, count = rsus * 3 // 4, round(seconds / SLOT_S)
    slots = list(itertools.islice(measurements(rsus, vehicles), WARM_UP_SLOTS + count))
    with tempfile.TemporaryDirectory() as traces:
        settings = {
            "policy": "honor",
            "capacity": 1,
            "lock_step": False,
            "record_dir": traces,
            "silence_s": 600,
        }
        async with feeding(LongRoad.cells(rsus)) as feeder, our_xapp(feeder, **settings) as xapp:
            road, first_slot = LongRoad(feeder), round(time.time() / SLOT_S)
            gc.freeze()
            await play(road, feeder, xapp, slots[:WARM_UP_SLOTS], first_slot)
            before, road.handovers = counts_in(await feeder.metrics()), 0
            costs_ms, delays_ms, took_s = await play(
                road, feeder, xapp, slots[WARM_UP_SLOTS:], first_slot + WARM_UP_SLOTS
            )
            after = counts_in(await feeder.metrics())
            resident_mib = memory_mib(xapp.pid)
    in_time, partial = (
        round(after[key] - before[key])
        for key in (("honor_decision_seconds_bucket", "0.1"), ("honor_partial_slots_total",))
    )
    missed = min(count - in_time + partial, count)
    figures = (
        costs_ms.mean(),
        *np.percentile(costs_ms, [50, 99]),
        *np.percentile(delays_ms or [np.nan], [50, 99, 100]),
    )
    return costs_ms.mean(), (
        f"| {rsus} | {vehicles} | {count} | {took_s:.1f} | {missed} | {road.handovers} | "
        + " | ".join(f"{figure:.1f}" for figure in figures)
        + f" | {resident_mib:.0f} | {road.overfull} |"
    )


async def main(sizes):
    print(
        "| RSUs | Vehicles | Slots | Wall s | Missed | Handovers | CPU ms: mean | p50 | p99 "
        "| Last control, ms: p50 | p99 | max | MiB | Shared RSUs | CPU against the first |"
    )
    print("|---" * 15 + "|")
    first_ms = None
    for size in sizes:
        mean_ms, row = await measure(*map(int, size.split(":")))
        first_ms = first_ms or mean_ms
        print(f"{row} {mean_ms / first_ms:.1f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=["20:30", "200:300"], metavar="RSUS:SECONDS")
    asyncio.run(main(parser.parse_args().sizes))
