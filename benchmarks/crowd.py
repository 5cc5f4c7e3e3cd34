"""One `honor xapp` process steers a city in real time, recording and logging as by default.

Each size is UES:CELLS:SECONDS. A slot counts as missed unless it was decided on every node's
reports, for every UE, and within its 100 ms. The benchmark needs an idle machine with two cores.
"""

import argparse
import asyncio
import gc
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import asynccontextmanager
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from city import City
from city_nodes import KpmNodes, RrcNodes
from feeder import HONOR_XAPP, counts_in, cpu_s, feeding, memory_mib, our_xapp

from honor.cells import SLOT_S

WARM_UP_SLOTS = 50
SCRAPE_SLOTS = 150
"""The metrics are fetched as often as Prometheus would."""
STAGED_XAPP = ["env", "ALL_STAGES=1", sys.executable, Path(__file__).with_name("stages.py"), "xapp"]


class Drive:
    """Sends the city's reports at their times, and makes the handovers that come back."""

    def __init__(self, city, nodes, feeder):
        self.city, self.nodes, self.feeder = city, nodes, feeder
        self.late_slots = 0
        self.sent_at, self.controlled_at = {}, defaultdict(list)
        self._slot = round(time.time() / SLOT_S) + 2
        self._epoch_s = time.monotonic() - time.time()

    async def play(self, slots):
        for _ in range(slots):
            self._slot += 1
            start = self._epoch_s + self._slot * SLOT_S
            await self.before_work()
            bursts = self.nodes.slot(self.feeder, self._slot)
            self.late_slots += time.monotonic() > start + SLOT_S / 2
            for index, frames in enumerate(bursts):
                await self.sleep_until(start + index / len(bursts) * SLOT_S)
                self.sent_at.setdefault(self._slot, time.monotonic())
                self.feeder.write(frames)
            await self.sleep_until(start + 0.6 * SLOT_S)
            self.obey()

    async def before_work(self):
        pass

    async def sleep_until(self, when):
        await asyncio.sleep(when - time.monotonic())

    def obey(self):
        controls = self.feeder.take_controls()
        for at, request, command in controls:
            self.controlled_at[command.vehicle].append(at)
            source = self.city.cells[self.city.serving[command.vehicle - 1]]
            self.city.hand_over(command.vehicle, command.cells[0])
            self.feeder.acknowledge(source, request)
        return controls


@asynccontextmanager
async def steered(kind, ues, cells, policy, command=HONOR_XAPP, drive=Drive, **settings):
    """A drive that has warmed up, the xApp's process, and its memory before the first report."""
    city = City(ues, cells)
    nodes = kind(city)
    with tempfile.TemporaryDirectory() as traces:
        settings |= {"policy": policy, "lock_step": False, "record_dir": traces, "silence_s": 600}
        async with (
            feeding(city.cells, nodes=nodes.nodes) as feeder,
            our_xapp(feeder, command, **settings, **nodes.settings) as xapp,
        ):
            nodes.check(feeder)
            gc.freeze()
            idle_mib, driven = memory_mib(xapp.pid), drive(city, nodes, feeder)
            await driven.play(WARM_UP_SLOTS)
            city.handovers = city.badly_served = driven.late_slots = 0
            yield driven, xapp, idle_mib
        driven.oldest_ms = oldest_ms(Path(traces), driven) if kind is KpmNodes else np.nan


def oldest_ms(traces, drive):
    """From a slot's first report to a control on it, at worst. A UE's are matched in order."""
    decided = {}
    for path in sorted(traces.glob("*.parquet")):
        for row in pq.read_table(path, columns=["slot", "decisions", "outcomes"]).to_pylist():
            decided |= {(row["slot"], each["vehicle"]): None for each in row["decisions"]}
            for each in row["outcomes"]:
                if each["outcome"] == "refused":  # The xApp held it back.
                    decided.pop((each["slot"], each["vehicle"]), None)
    arrivals = {vehicle: iter(times) for vehicle, times in drive.controlled_at.items()}
    ages_s = (next(arrivals.get(v, iter(())), 0) - drive.sent_at[slot] for slot, v in decided)
    return max(ages_s, default=np.nan) * 1000


async def measure(ues, cells, seconds, options):
    kind, slots = RrcNodes if options.rrc else KpmNodes, round(seconds / SLOT_S)
    command = STAGED_XAPP if options.stages else HONOR_XAPP
    seats = {"capacity": options.capacity} if options.capacity else {}
    async with steered(kind, ues, cells, options.policy, command, **seats) as (
        drive,
        xapp,
        idle_mib,
    ):
        scrapes, clock_s, resident_mib = [], [cpu_s(xapp.pid)], 0
        for slot in range(slots):
            if slot % SCRAPE_SLOTS == 0:
                scrapes.append(asyncio.create_task(drive.feeder.metrics()))
            await drive.play(1)
            clock_s.append(cpu_s(xapp.pid))
            resident_mib = max(resident_mib, memory_mib(xapp.pid))
        await asyncio.sleep(1)
        drive.obey()
        counts = counts_in(await drive.feeder.metrics()) - counts_in(await scrapes[0])
    dropped = sum(n for key, n in counts.items() if key[0] == "honor_dropped_messages_total")
    ended = sum(count for key, count in counts.items() if key[0] == "honor_slots_total")
    in_time = counts["honor_decision_seconds_bucket", "0.1"]
    faulty = counts["honor_partial_slots_total",] + counts["honor_shedding_slots_total",]
    costs_ms = np.diff(clock_s) * 1000
    figures = {
        "UEs": ues,
        "Cells": cells,
        "Slots": slots,
        "Missed": min(max(ended, slots) - in_time + faulty, slots),
        "Not decided": slots - min(counts["honor_slots_total", "decided"], slots),
        "Messages dropped": dropped,
        "Unrecorded": counts["honor_unrecorded_slots_total",],
        "Shed, %": 100 * counts["honor_shed_ues_total",] / ues / slots,
        "Handovers": drive.city.handovers,
        "Badly served, %": 100 * drive.city.badly_served / ues / slots,
        "CPU ms: mean": costs_ms.mean(),
        "p99": np.percentile(costs_ms, 99),
        "ms to the last control": 1000
        * counts["honor_decision_seconds_sum",]
        / max(counts["honor_decision_seconds_count",], 1),
        "Oldest acted on, ms": drive.oldest_ms,
        "Peak MiB": resident_mib,
        "Above idle": resident_mib - idle_mib,
        "Slots fed late": drive.late_slots,
    }
    stages_ms = {
        stage: round(total_s / (WARM_UP_SLOTS + slots) * 1000, 1)
        for stage, total_s in (xapp.result.items() if options.stages else ())
    }
    return figures, stages_ms


async def main(options):
    first = None
    for size in options.sizes:
        figures, stages_ms = await measure(*map(int, size.split(":")), options)
        if first is None:
            first = figures
            print("|", " | ".join([*figures, "CPU against the first", "Memory above idle"]), "|")
            print("|---" * (len(figures) + 2) + "|")
        ratios = [figures[key] / first[key] for key in ("CPU ms: mean", "Above idle")]
        shown = (f"{round(figure, 1):g}" for figure in (*figures.values(), *ratios))
        print("|", " | ".join(shown), "|", stages_ms or "", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=["500:30:30", "5000:300:300"])
    parser.add_argument("--rrc", action="store_true", help="RRC message copies in place of KPM")
    parser.add_argument("--policy", default="honor")
    parser.add_argument("--capacity", type=int, help="UEs that a cell may serve; by default any")
    parser.add_argument("--stages", action="store_true", help="also give each stage's CPU ms")
    asyncio.run(main(parser.parse_args()))
