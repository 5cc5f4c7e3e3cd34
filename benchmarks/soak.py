"""Memory and tables of a whole xApp over a long run in lock step, with vehicles coming and going.

The xApp runs in this process, so that its tables can be counted. It records, within 8 MiB.
"""

import argparse
import asyncio
import gc
import sys
import tempfile

from feeder import feeding, memory_mib
from long_road import LongRoad, measurements

# isort: split
from bench import entries
from scripted_ric import FIRST_SLOT, running

RSUS, VEHICLES = 10, 6
EXIT_SHARE = 0.02
CHECKS = 10


async def main(slots):
    print(
        "| Slots | Vehicles so far | Handovers | Resident MiB | Python's blocks | Table entries |"
    )
    print("|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as traces:
        settings = {
            "policy": "honor",
            "capacity": 1,
            "record_dir": traces,
            "record_limit_gb": 8 / 1024,
        }
        async with feeding(LongRoad.cells(RSUS)) as feeder, running(feeder, **settings) as xapp:
            await feeder.connect()
            road = LongRoad(feeder)
            for slot, measured in zip(
                range(1, slots + 1), measurements(RSUS, VEHICLES, EXIT_SHARE), strict=False
            ):
                feeder.write([b"".join(road.frames(FIRST_SLOT + slot, measured))])
                await feeder.finish_slot()
                road.obey()
                if slot % (slots // CHECKS) == 0:
                    while xapp.recording.status["slots"] < slot:
                        await asyncio.sleep(0.1)
                    gc.collect()
                    counts = f"{slot} | {max(road.serving)} | {road.handovers}"
                    sizes = f"{memory_mib():.0f} | {sys.getallocatedblocks()} | {entries(xapp)}"
                    print(f"| {counts} | {sizes} |", flush=True)
            assert xapp.status()["slots_by_outcome"]["decided"] == slots


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slots", type=int, default=100_000)
    asyncio.run(main(parser.parse_args().slots))
