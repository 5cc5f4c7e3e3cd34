"""How the cost of `honor replay` grows with the UEs and cells: python benchmarks/replay_growth.py

For each capacity, a policy steers a small city and one that is ten times as large. Each trace is
then replayed in a process of its own. Starting Python, imports and loading the policy are left out,
since they would flatter the ratios. Exits with 1 if a ratio is above 12.
"""

import argparse
import re
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from city import City

from honor.cells import NO_LIMIT, Road
from honor.controller import Controller
from honor.policies import make_policy
from honor.reports import QUANTITIES, SCALARS, Measurements, Reports
from honor.snapshot import MAX_REPORTED_CELLS, Snapshot
from honor.traces import Provenance, open_trace, write_trace
from honor_training.campaign.replay import replay

SIZES = (500, 30), (5000, 300)  # UEs and cells: 16.7 to a cell
CAPACITIES = {"none": NO_LIMIT, "25": 25, "18": 18}
MOST_RATIO = 12
WARM_UP = "warm-up.parquet"


def steered(city, controller, slots):
    ues, cells = len(city.vehicles), np.array(city.cells)
    for slot in range(slots):
        heard, snr_db = city.measure(MAX_REPORTED_CELLS)
        values = np.full((heard.size, len(QUANTITIES)), np.nan)
        values[:, 0] = np.rint(snr_db.ravel() * 16) / 16
        scalars = np.full((ues, len(SCALARS)), np.nan)
        scalars[:, SCALARS.index("throughput_mbps")] = np.log2(1 + 10 ** (snr_db[:, 0] / 10))
        row = np.arange(ues).repeat(MAX_REPORTED_CELLS)
        measured = Measurements(row, cells[heard.ravel()], values, np.zeros(heard.size))
        who = np.array(city.vehicles), cells[city.serving, None]
        reports = Reports.from_arrays(
            *who, np.zeros(ues, np.int8), np.zeros(ues), scalars, measured
        )
        yield (snapshot := Snapshot(slot, tuple(city.cells), reports))
        for control in controller.decide(snapshot).controls:
            city.hand_over(control.vehicle, control.target[0])


def peak_mib():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def replayed(path, policy):
    """CPU milliseconds for a slot, and the MiB by which the peak memory grew."""
    warm_up, trace = open_trace(path.with_name(WARM_UP)), open_trace(path)
    replay(warm_up, make_policy(policy, warm_up.road))
    steering = make_policy(policy, trace.road)
    before_mib, before_s = peak_mib(), time.process_time()
    replay(trace, steering)
    return 1000 * (time.process_time() - before_s) / trace.count_slots(), peak_mib() - before_mib


def record(path, size, capacity, policy, slots):
    city = City(*size)
    road = Road(tuple(city.cells), capacity)
    snapshots = steered(city, Controller(make_policy(policy, road)), slots)
    write_trace(path, road, Provenance("collect"), snapshots)


def costs(capacity, options, folder):
    paths = [folder / f"{ues}.parquet" for ues, _ in SIZES]
    record(folder / WARM_UP, (16, 16), 1, options.policy, 3)
    for size, path in zip(SIZES, paths, strict=True):
        record(path, size, capacity, options.policy, options.slots)
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        runs = list(pool.map(replayed, paths * options.runs, [options.policy] * 2 * options.runs))
    return np.reshape(runs, (options.runs, 2, 2)).min(axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--policy", default="honor")
    parser.add_argument("--slots", type=int, default=50)
    parser.add_argument("--runs", type=int, default=2, help="The least cost of so many counts.")
    options, worst = parser.parse_args(), 0
    print("Capacity  CPU ms a slot: small  large  ratio  MiB: small  large  ratio")
    with tempfile.TemporaryDirectory() as folder:
        for name, capacity in CAPACITIES.items():
            small, large = costs(capacity, options, Path(folder))
            ratio = large / small
            print(
                f"{name:>8}  {small[0]:20.1f}  {large[0]:5.1f}  {ratio[0]:5.1f}"
                f"  {small[1]:10.0f}  {large[1]:5.0f}  {ratio[1]:5.1f}"
            )
            worst = max(worst, *ratio)
    return int(worst > MOST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
