"""CPU time of a `huc` decision at 100 RSUs, beside Algorithm 1's exhaustive search."""

import math
import time
from dataclasses import replace
from itertools import combinations

from honor.association import handover_count
from honor.policies.huc.sequential import Huc
from honor.policies.huc.utility import linear
from honor.reports import Reports
from honor_sim.freeway import Freeway, open_freeway

SLOTS = range(30, 40)  # Far enough along the road to have RSUs on both sides


class Exhaustive(Huc):
    def best_cluster(self, report, rsus):
        snr = {cell: linear(report.sinr_db[cell]) for cell in rsus}
        sizes = range(1, self.cluster_size + 1)
        worth, cluster = max(
            (self.worth(sum(map(snr.get, cells)), handover_count(report.serving, cells)), cells)
            for size in sizes
            for cells in combinations(rsus, size)
        )
        return cluster, worth


def snapshots():
    """Each slot as it was reported, and with every cell in coverage as the paper has it."""
    ran = open_freeway(Freeway(rsus={"count": 100}), seed=1000)
    policy, association = Huc(ran.road), {}
    while (snapshot := ran.step(association)).slot < SLOTS.stop:
        association = policy.decide(snapshot)
        if snapshot.slot in SLOTS:
            rows = ran.episode.snr_db[snapshot.slot - 1].tolist()
            heard = [
                {c: db for c, db in zip(ran.road.cells, row, strict=True) if not math.isnan(db)}
                for row in rows
            ]
            whole = [replace(r, sinr_db=h) for r, h in zip(snapshot.vehicles, heard, strict=True)]
            yield (
                ran.road,
                snapshot,
                replace(snapshot, reports=Reports.of(r.report() for r in whole)),
            )


def measure(policy, slots, repeats):
    start = time.process_time()
    for _ in range(repeats):
        decisions = [policy.decide(snapshot) for snapshot in slots]
    cpu_ms = 1000 * (time.process_time() - start) / repeats / len(slots)
    utility = sum(
        policy.worth(
            sum(linear(report.sinr_db[cell]) for cell in decision[report.vehicle]),
            handover_count(report.serving, decision[report.vehicle]),
        )
        for snapshot, decision in zip(slots, decisions, strict=True)
        for report in snapshot.vehicles
    )
    return cpu_ms, utility


def main():
    (road, *_), reported, covering = zip(*snapshots(), strict=True)
    for name, slots in (("every cell in coverage", covering), ("ten cells a report", reported)):
        fast_ms, fast = measure(Huc(road), slots, repeats=50)
        slow_ms, slow = measure(Exhaustive(road), slots, repeats=1)
        print(
            f"{name}: huc {fast_ms:.3f} ms a slot, exhaustive {slow_ms:.1f} ms, "
            f"{slow_ms / fast_ms:.0f} times; utility {fast:.6f} and {slow:.6f}"
        )
        if not math.isclose(fast, slow):
            raise SystemExit("the utilities differ")


if __name__ == "__main__":
    main()
