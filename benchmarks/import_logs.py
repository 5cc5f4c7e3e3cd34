"""Time and memory of `honor import` as the logs grow tenfold, twice.

Run: python benchmarks/import_logs.py [SLOTS]
"""

import multiprocessing
import random
import resource
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from honor_training.importers import import_logs

CELLS = range(2, 12)
VEHICLES = 4
HEADERS = {
    "cu-cp": "L3 serving Id(m_cellId),L3 serving SINR,"
    + ",".join(f"L3 neigh Id {n} (cellId),L3 neigh SINR {n}" for n in range(1, 9)),
    "du": "TB.TotNbrDl.1.UEID,TB.TotNbrDlInitial.UEID,TB.TotNbrDlInitial.Qpsk.UEID,"
    "TB.TotNbrDlInitial.16Qam.UEID,TB.TotNbrDlInitial.64Qam.UEID,DRB.UEThpDlPdcpBased.UEID",
    "cu-up": "Tot.PdcpSduNbrDl.UEID,DRB.PdcpSduBitRateDl.UEID,DRB.PdcpSduDelayDl.UEID",
}


def write_logs(folder: Path, slots: int) -> None:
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
        for slot in range(slots):
            for lane in range(VEHICLES):
                key = f"{1_800_000_000_037 + 100 * slot},{slot // 400 * VEHICLES + lane + 1:05d}"
                heard = [CELLS[(slot // 40 + 2 * lane + n) % len(CELLS)] for n in range(9)]
                sinrs = ",".join(f"{cell},{draw.uniform(-20, 30):.6f}" for cell in heard)
                files["cu-cp", heard[0]].write(f"{key},{sinrs}\n")
                files["du", heard[0]].write(f"{key},230,208,0,30,200,5400.000000\n")
                files["cu-up", 1].write(f"{key},208,5490.000000,{draw.uniform(7, 90):.6f}\n")


def measure(slots: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as name:
        write_logs(Path(name), slots)
        start_s = time.process_time()
        (run,) = import_logs(Path(name), Path(name))
        cpu_s = time.process_time() - start_s
    assert run.slots == slots
    return cpu_s, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


if __name__ == "__main__":
    least = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    sizes = [least, 10 * least, 100 * least]
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        results = pool.map(measure, sizes, chunksize=1)
    for slots, (cpu_s, peak_mb) in zip(sizes, results, strict=True):
        ratio = cpu_s / results[0][0]
        print(f"{slots:>9,} slots: {cpu_s:6.1f} CPU s ({ratio:5.1f}x), peak {peak_mb:.0f} MB")
