"""Time and memory of `honor import` as the logs grow tenfold, beside another build's.

Run: python benchmarks/import_logs.py [--against OTHER/bin/honor] [--reports 400000]

It fails unless memory stays flat and, with --against, the import is five times as fast.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from datetime import datetime, timedelta
from itertools import product
from pathlib import Path
from typing import NamedTuple

LEAST_SPEED_UP = 5
MOST_MEMORY_GROWTH = 1.5
CELLS = range(2, 12)
VEHICLES = 4
HEADERS = {
    "cu-cp": "L3 serving Id(m_cellId),L3 serving SINR,"
    + ",".join(f"L3 neigh Id {n} (cellId),L3 neigh SINR {n}" for n in range(1, 9)),
    "du": "TB.TotNbrDl.1.UEID,TB.TotNbrDlInitial.UEID,TB.TotNbrDlInitial.Qpsk.UEID,"
    "TB.TotNbrDlInitial.16Qam.UEID,TB.TotNbrDlInitial.64Qam.UEID,DRB.UEThpDlPdcpBased.UEID",
    "cu-up": "Tot.PdcpSduNbrDl.UEID,DRB.PdcpSduBitRateDl.UEID,DRB.PdcpSduDelayDl.UEID",
}


def write_ns_o_ran(folder: Path, reports: int) -> list[object]:
    """In ns-O-RAN's layout. Vehicles change RSU every 4 s, and give way to new ones every 40 s."""
    draw = random.Random(0)
    with ExitStack() as stack:
        names = [("cu-up", 1), *((kind, cell) for kind in ("cu-cp", "du") for cell in CELLS)]
        files = {
            (kind, cell): stack.enter_context((folder / f"{kind}-cell-{cell}.txt").open("w"))
            for kind, cell in names
        }
        for (kind, _), file in files.items():
            file.write(f"timestamp,ueImsiComplete,{HEADERS[kind]}\n")
        for slot in range(reports // VEHICLES):
            for lane in range(VEHICLES):
                key = f"{1_800_000_000_037 + 100 * slot},{slot // 400 * VEHICLES + lane + 1:05d}"
                heard = [CELLS[(slot // 40 + 2 * lane + n) % len(CELLS)] for n in range(9)]
                sinrs = ",".join(f"{cell},{draw.uniform(-20, 30):.6f}" for cell in heard)
                files["cu-cp", heard[0]].write(f"{key},{sinrs}\n")
                files["du", heard[0]].write(f"{key},230,208,0,30,200,5400.000000\n")
                files["cu-up", 1].write(f"{key},208,5490.000000,{draw.uniform(7, 90):.6f}\n")
    return [folder]


def write_export(folder: Path, reports: int) -> list[object]:
    """One CSV with dates, sorted by UE. In every slot one of its 40 UEs changes cell."""
    draw, ues = random.Random(0), 40
    neighbours = ", ".join(f"{{cell: pci{n}, sinr: sinr{n}}}" for n in range(1, 9))
    (folder / "map.yaml").write_text(
        "columns: {time: time, ue: ue, serving_cell: pci0, sinr: sinr0, latency: delay, "
        f"neighbours: [{neighbours}]}}\nunits: {{time: date, latency: ms}}"
    )
    with (folder / "export.csv").open("w") as file:
        file.write(f"time,ue,{','.join(f'pci{n},sinr{n}' for n in range(9))},delay\n")
        for ue, slot in product(range(ues), range(reports // ues)):
            moment = datetime(2026, 1, 31) + timedelta(milliseconds=100 * slot)
            heard = (CELLS[((slot + ue) // 40 + ue + n) % len(CELLS)] for n in range(9))
            sinrs = ",".join(f"{cell},{draw.uniform(-20, 30):.1f}" for cell in heard)
            file.write(f"{moment:%Y-%m-%d %H:%M:%S.%f},car-{ue},{sinrs},{draw.uniform(1, 9):.2f}\n")
    return [folder / "export.csv", "--map", folder / "map.yaml"]


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float
    found: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.wall_s:6.1f} s, {self.cpu_s:6.1f} CPU s, peak {self.peak_mb:.0f} MB"


def measure(honor: list[str], arguments: list[object]) -> Cost:
    """Of the whole command, its start included."""
    with tempfile.TemporaryDirectory() as out:
        start_s = time.monotonic()
        command = [*honor, "import", *map(str, arguments), "--out", out, "--json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
            assert child.stdout
            result = json.load(child.stdout)
            usage = os.wait4(child.pid, 0)[2]
        found = tuple(result[key] for key in ("slots", "vehicles", "handovers"))
        cpu_s = usage.ru_utime + usage.ru_stime
        return Cost(time.monotonic() - start_s, cpu_s, usage.ru_maxrss / 1024, found)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", help="another build's `honor` command")
    parser.add_argument("--reports", type=int, default=400_000)
    options, passed = parser.parse_args(), True
    for write in (write_ns_o_ran, write_export):
        costs = []
        for reports in (options.reports // 10, options.reports):
            with tempfile.TemporaryDirectory() as folder:
                arguments = write(Path(folder), reports)
                costs.append(ours := measure([sys.executable, "-m", "honor_cli"], arguments))
                print(f"{write.__name__[6:]:>8}, {reports:>9,} reports: {ours}", flush=True)
                if options.against and reports == options.reports:
                    other = measure([options.against], arguments)
                    assert other.found == ours.found, (other.found, ours.found)
                    ratios = other.wall_s / ours.wall_s, other.cpu_s / ours.cpu_s
                    print(f"{'the other build':>27}: {other}")
                    print(
                        "{:>27}: {:.1f} times, and {:.1f} in CPU time".format("speed-up", *ratios)
                    )
                    passed &= min(ratios) >= LEAST_SPEED_UP
        passed &= costs[1].peak_mb <= MOST_MEMORY_GROWTH * costs[0].peak_mb
    return passed


if __name__ == "__main__":
    sys.exit(not main())
