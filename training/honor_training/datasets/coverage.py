"""What a set of traces covers, and what in it is constant, impossible or missing."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from honor.cells import Cell, Road
from honor.errors import InputError
from honor.policies.matching import Floats
from honor.snapshot import COUNTERS, MEASUREMENTS
from honor.traces import Trace
from honor_training.datasets.drives import Drives, Measured

POSSIBLE = {"sinr_db": (-200.0, 100.0), "latency_ms": (0.0, 1e5)} | dict.fromkeys(
    COUNTERS, (0.0, 1e7)
)
MIN_REPORTS = 200


@dataclass
class Column:
    present: int = 0
    """Reports that hold it."""
    impossible: int = 0
    low: float = math.inf
    high: float = -math.inf

    @property
    def varies(self) -> bool:
        return self.high > self.low


@dataclass
class Coverage:
    traces: int = 0
    slots: int = 0
    reports: int = 0
    counted_reports: int = 0
    """Those of traces that count packets or blocks."""
    kept_share: float = 1.0
    missed_reports: int = 0
    """That were due and did not come."""
    handovers: int = 0
    shared_reports: int = 0
    """Of a vehicle whose RSU served another too."""
    with_neighbour: int = 0
    seconds: float = 0.0
    channels: bool = False
    """Whether some traces name no serving cell."""
    policies: Counter[str] = field(default_factory=Counter)
    cells: set[Cell] = field(default_factory=set)
    serving_cells: set[Cell] = field(default_factory=set)
    columns: dict[str, Column] = field(default_factory=lambda: {n: Column() for n in MEASUREMENTS})

    def add_trace(self, trace: Trace) -> None:
        self.traces += 1
        self.policies[trace.provenance.policy or "unknown"] += 1
        self.cells.update(trace.road.cells)

    def add_episode(
        self,
        step: NDArray[np.int32],
        previous: NDArray[np.int32],
        serving: NDArray[np.int16],
        reported: NDArray[np.bool_],
        road: Road,
    ) -> None:
        self.slots += int(step[-1]) + 1
        self.seconds += (int(step[-1]) + 1) * road.slot_s
        self.reports += int(reported.sum())
        self.counted_reports += int(reported.sum())
        self.handovers += int(((previous >= 0) & (serving != serving[previous])).sum())
        seat = step.astype(np.intp) * len(road.cells) + serving
        self.shared_reports += int((np.bincount(seat)[seat] > 1)[reported].sum())
        self.serving_cells.update(road.cells[index] for index in np.unique(serving))

    def add_drives(self, drives: Drives, measured: Measured, slot_s: float) -> None:
        span_s = float(np.ptp(measured.time_s))
        self.slots += round(span_s / slot_s) + 1
        self.seconds += drives.ue_s if drives.is_channel else span_s
        self.reports += len(measured.time_s)
        share = drives.logging.missing_share
        self.missed_reports += round(measured.periodic.sum() * share / (1 - share))
        self.handovers += drives.logged[0]
        self.channels |= drives.is_channel
        if drives.is_channel:
            return
        self.serving_cells.update(np.unique(measured.serving).tolist())
        moment = (measured.time_s / drives.logging.period_s).astype(np.int64)
        seat = np.unique(measured.serving, return_inverse=True)[1] * (moment.max() + 1) + moment
        sharers = np.unique(seat[measured.periodic], return_counts=True)[1]
        self.shared_reports += int(sharers[sharers > 1].sum())

    @property
    def missing_share(self) -> float:
        return self.missed_reports / max(self.reports + self.missed_reports, 1)

    def has(self, name: str) -> bool:
        """Whether at least half of the reports with counts hold this measurement."""
        return self.columns[name].present * 2 >= max(self.counted_reports, 1)

    def findings(self) -> list[str]:
        found = []
        for name, column in self.columns.items():
            reports = self.reports if name == "sinr_db" else self.counted_reports
            if not reports:
                continue
            if column.impossible:
                found.append(f"{name}: {column.impossible} impossible values, read as missing")
            if not column.present:
                found.append(f"{name}: missing throughout")
            elif not column.varies:
                found.append(f"{name}: constant at {column.low:g}")
            elif column.present < 0.99 * reports:
                found.append(f"{name}: missing in {1 - column.present / reports:.0%} of reports")
        if self.missed_reports:
            found.append(f"{self.missing_share:.1%} of the reports that were due are missing")
        if not self.channels and (idle := len(self.cells - self.serving_cells)):
            found.append(f"{idle} of {len(self.cells)} cells never served a vehicle")
        if self.kept_share < 1:
            found.append(f"a sample of {self.kept_share:.0%} is used, to bound memory")
        return found

    def require_something_to_learn(self) -> None:
        if self.reports < MIN_REPORTS:
            reason = f"{self.reports} vehicle reports, and training needs {MIN_REPORTS}"
        elif not self.columns["sinr_db"].varies:
            reason = "SINR is missing or never changes"
        elif not self.with_neighbour:
            reason = "no vehicle ever heard a second cell"
        elif not (self.handovers or self.channels):
            reason = "no vehicle was ever handed over"
        else:
            return
        raise InputError(f"the traces hold nothing to learn from: {reason}")

    def summary(self) -> dict[str, Any]:
        sinr = self.columns["sinr_db"]
        return {
            "traces": self.traces,
            "slots": self.slots,
            "hours": round(self.seconds / 3600, 3),
            "reports": self.reports,
            "missing_share": round(self.missing_share, 4),
            "vehicles_per_slot": round(self.reports / max(self.slots, 1), 2),
            "cells": len(self.cells),
            "handovers": self.handovers,
            "shared_share": round(self.shared_reports / max(self.reports, 1), 4),
            "sinr_range_db": [sinr.low, sinr.high] if sinr.present else None,
            "policies": dict(self.policies),
            "findings": self.findings(),
        }


def cleaned(columns: Mapping[str, Floats], coverage: Coverage) -> dict[str, Floats]:
    """The columns with impossible values made missing, all counted into `coverage`."""
    result: dict[str, Floats] = {}
    for name, values in columns.items():
        low, high = POSSIBLE[name]
        impossible = (values < low) | (values > high)
        if name == "tb_total":
            impossible |= values < result["tb_initial"]
        result[name] = values = np.where(impossible, np.nan, values)
        present = ~np.isnan(values)
        column = coverage.columns[name]
        column.impossible += int(impossible.sum())
        column.present += int(present.reshape(len(values), -1).any(axis=1).sum())
        column.low = float(values.min(initial=column.low, where=present))
        column.high = float(values.max(initial=column.high, where=present))
    coverage.with_neighbour += int(((~np.isnan(result["sinr_db"])).sum(axis=1) > 1).sum())
    return result
