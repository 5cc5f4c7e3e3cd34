"""From an event report to its control, over RMR on loopback, while a whole city reports by RRC.

At random moments a UE loses its cell behind a building and sends an event report. The time runs
from just before the feeder writes that report until it has read the control.
"""

import argparse
import asyncio
import time
from functools import partial

import numpy as np
from city_nodes import RrcNodes
from crowd import Drive, steered
from feeder import cpu_s

from honor.cells import SLOT_S

PATIENCE_S = SLOT_S


class Eventful(Drive):
    def __init__(self, *parts):
        super().__init__(*parts)
        self.delays_ms, self.sent = [], 0
        self._chance = np.random.default_rng(2)
        self._rows = iter(np.tile(self._chance.permutation(len(self.city.vehicles)), 1000).tolist())
        self._next_at, self._gap_s = np.inf, np.inf
        self._sent_at = {}

    def begin(self, events_per_s):
        self._next_at, self._gap_s = time.monotonic(), 1 / events_per_s

    async def sleep_until(self, when):
        while self._next_at < when:
            await super().sleep_until(self._next_at)
            frame = self.nodes.event(self.feeder, row := next(self._rows))
            self._sent_at[row + 1] = time.monotonic()
            self.feeder.write([frame])
            self.sent += 1
            self._next_at += self._chance.exponential(self._gap_s)
        await super().sleep_until(when)

    async def before_work(self):
        """A control that came while the feeder encodes a slot would be timed late."""
        until = max(self._sent_at.values(), default=0) + PATIENCE_S / 5
        while self._sent_at and time.monotonic() < until:
            await asyncio.sleep(0)
            self.obey()

    def obey(self):
        for at, _, command in super().obey():
            sent_at = self._sent_at.get(command.vehicle, np.inf)
            if sent_at < at < sent_at + PATIENCE_S:
                self.delays_ms.append((at - self._sent_at.pop(command.vehicle)) * 1000)
        oldest = time.monotonic() - PATIENCE_S
        self._sent_at = {vehicle: at for vehicle, at in self._sent_at.items() if at > oldest}


async def main(options):
    nodes = partial(RrcNodes, interval_ms=options.report_ms)
    city = steered(nodes, options.ues, options.cells, options.policy, drive=Eventful)
    async with city as (drive, xapp, _):
        drive.begin(options.events_per_s)
        start_s = cpu_s(xapp.pid)
        await drive.play(slots := round(options.seconds / SLOT_S))
        cost_ms = (cpu_s(xapp.pid) - start_s) / slots * 1000
    print("| UEs | Event reports | With a control | ms: p50 | p90 | p99 | max | CPU ms a slot |")
    print("|---" * 8 + "|")
    figures = *np.percentile(drive.delays_ms, [50, 90, 99, 100]), cost_ms
    shown = " | ".join(f"{figure:.1f}" for figure in figures)
    print(f"| {options.ues} | {drive.sent} | {len(drive.delays_ms)} | {shown} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ues", type=int, default=1000)
    parser.add_argument("--cells", type=int, default=60)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--events-per-s", type=float, default=10)
    parser.add_argument("--report-ms", type=int, default=120, help="between periodic reports")
    parser.add_argument("--policy", default="honor")
    asyncio.run(main(parser.parse_args()))
