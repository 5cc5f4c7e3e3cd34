"""The RAN's own A3 at several settings: python benchmarks/a3_runs.py [TRACES]

Counts the events of `macro` on five training seeds, or of `recorded` on each UE of TRACES.
"""

import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from honor.events import EventKind
from honor_sim import RunSpec, open_ran, recorded_runs

SEEDS = 5
# Offset in dB, with no hysteresis; time to trigger in ms; filter coefficient.
MACRO_RULES = ((3, 160, 4), (3, 40, 2), (2, 0, 4), (6, 160, 4))
RECORDED_RULES = ((0, 0, 2), (2, 40, 2), (3, 0, 2), (2, 160, 2), (3, 320, 2))


def figures(spec: RunSpec) -> str:
    count, megabits, span_s = Counter[EventKind](), 0.0, 0.0
    for seed in range(recorded_runs(spec) or SEEDS):
        ran, reported_s = open_ran(replace(spec, seed=seed)), dict[int, float]()
        while (snapshot := ran.step({})) is not None:
            count.update(event.kind for event in snapshot.events)
            reports = snapshot.reports.take(~np.isnan(snapshot.reports.scalar("throughput_mbps")))
            times_s = snapshot.time_s(ran.road.slot_s) - reports.age_s
            rows = reports.vehicle, times_s, reports.scalar("throughput_mbps")
            for vehicle, time_s, mbps in zip(*(row.tolist() for row in rows), strict=True):
                # The report after a failure stands for the whole outage.
                since_s = time_s - reported_s.get(vehicle, time_s)
                megabits, span_s = megabits + mbps * since_s, span_s + since_s
                reported_s[vehicle] = time_s
    tried = count[EventKind.HANDOVER] + count[EventKind.HANDOVER_FAILURE]
    failures = count[EventKind.HANDOVER_FAILURE] + count[EventKind.LINK_FAILURE]
    return f"{tried:5}  {failures:8}  {megabits / span_s:9.2f}"


def main(channels: tuple[Path, ...]) -> None:
    spec = RunSpec("recorded" if channels else "macro", channels=channels, ran_steers=True)
    print("dB   ms  k  Tried  Failures  Mean Mb/s")
    for offset_db, ttt_ms, k in RECORDED_RULES if channels else MACRO_RULES:
        rule = f"a3[offset_db={offset_db};hysteresis_db=0;ttt_ms={ttt_ms};filter_k={k}]"
        print(f"{offset_db:2}  {ttt_ms:3}  {k}  {figures(replace(spec, a3=rule))}", flush=True)


if __name__ == "__main__":
    main(tuple(map(Path, sys.argv[1:])))
