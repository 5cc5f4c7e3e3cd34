"""Policies on the channels of a real drive test, beside the network's own logged choices.

python benchmarks/drive_tests.py TRACES [POLICY...]

The policies steer in the scenario `recorded`. For them and for the log alike, the serving RSRP is
taken from the periodic reports. One of a cell that the drive test did not hear is left out.
"""

import sys
from contextlib import closing
from pathlib import Path

import numpy as np

from honor.controller import campaign_controller, steer
from honor.metrics import Meter
from honor.policies import make_policy
from honor.reports import QUANTITIES, Quantity, ReportKind
from honor.snapshot import Snapshot
from honor.traces import find_traces
from honor_sim import RunSpec, open_ran
from honor_sim.recorded.channels import read_channels

RSRP = QUANTITIES.index(Quantity.RSRP)
UNLISTED_DBM = -150


def row(name: str, runs: list[list[Snapshot]], slot_s: float, step_db: float) -> None:
    """An RRC report rounds down, so half of `step_db` is added back."""
    handovers, failures, levels = 0, 0, []
    for run in runs:
        meter = Meter(slot_s)
        for snapshot in run:
            meter.add(snapshot)
            reports = snapshot.reports
            levels.append(reports.values[reports.kind != ReportKind.EVENT, 0, RSRP])
        handovers += meter.result().handovers
        failures += meter.result().failures or 0
    rsrp_dbm = np.concatenate(levels)
    listed_dbm = rsrp_dbm[rsrp_dbm > UNLISTED_DBM] + step_db / 2
    low_dbm = np.quantile(listed_dbm, 0.05)
    print(f"| {name} | {handovers} | {failures} | {listed_dbm.mean():.1f} | {low_dbm:.1f} |")


def steered(policy: str, spec: RunSpec) -> list[Snapshot]:
    with closing(open_ran(spec)) as ran:
        if spec.ran_steers:
            return list(iter(lambda: ran.step({}), None))
        return [one for one, _ in steer(ran, campaign_controller(make_policy(policy, ran.road)))]


def main(path: Path, policies: list[str]) -> None:
    traces, drives = find_traces([path]), len(read_channels([path]).drives)
    print("| Policy | Handovers | Failures | Mean RSRP dBm | 5th percentile |")
    row("The network", [list(trace.snapshots()) for trace in traces], traces[0].road.slot_s, 0)
    for policy in policies:
        a3 = policy if policy.startswith("a3") else None
        specs = (
            RunSpec("recorded", seed=seed, channels=(path,), ran_steers=bool(a3), a3=a3)
            for seed in range(drives)
        )
        row(policy, [steered(policy, spec) for spec in specs], 0.1, 1)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["a3", "honor"])
