"""The list of handovers, each with the reports and the values that it was decided on."""

import math
from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any

from honor.cells import Cell, format_cell
from honor.controller import Control, Decision, Outcome
from honor.policy import Policy
from honor.snapshot import Snapshot, Vehicle, VehicleReport

Entry = dict[str, Any]


def rounded(value: float | None, digits: int) -> float | None:
    """JSON has no NaN or infinity, and a user's policy or trace may."""
    return round(float(value), digits) if value is not None and math.isfinite(value) else None


class Handovers:
    def __init__(self, limit: int | None) -> None:
        self.entries: deque[Entry] = deque(maxlen=limit)
        self._open: dict[Control, Entry] = {}
        self._last_slot = 0
        self._last: dict[Vehicle, VehicleReport] = {}

    def observe(
        self, snapshot: Snapshot, policy: Policy | None = None, commanded: Iterable[Control] = ()
    ) -> None:
        """List the changes of cell that no control explains.

        `policy` gives their values, so it must not have decided on `snapshot` yet.
        """
        explained = {(c.vehicle, c.target) for c in (*commanded, *self._open)}
        for report in snapshot.vehicles:
            before = self._last.get(report.vehicle, report)
            moved = before.serving != report.serving
            if moved and (report.vehicle, report.serving) not in explained:
                entry = self._add(self._last_slot, before, report.serving, policy, "observed")
                entry["settled"] = snapshot.slot
        self._last = {report.vehicle: report for report in snapshot.vehicles}
        self._last_slot = snapshot.slot

    def decided(
        self,
        decision: Decision,
        withheld: Iterable[Control],
        policy: Policy,
        pending: Mapping[Vehicle, Control],
    ) -> None:
        """List the decision on the Snapshot last observed, and settle earlier ones."""
        outcomes = dict(decision.outcomes)
        for control in [c for c in self._open if pending.get(c.vehicle) != c]:
            # A refusal comes between slots, so no decision carries it.
            outcome = outcomes.get(control, Outcome.REFUSED)
            self._open.pop(control).update(outcome=str(outcome), settled=self._last_slot)
        for control in decision.controls:
            report = self._last[control.vehicle]
            self._open[control] = self._add(control.slot, report, control.target, policy, "sent")
        for control in withheld:
            self._add(control.slot, self._last[control.vehicle], control.target, policy, "withheld")

    def _add(
        self,
        slot: int,
        report: VehicleReport,
        target: tuple[Cell, ...],
        policy: Policy | None,
        outcome: str,
    ) -> Entry:
        values = policy.values(report.vehicle) if policy else {}
        entry = {
            "slot": slot,
            "vehicle": str(report.vehicle),
            "source": [format_cell(cell) for cell in report.serving],
            "target": [format_cell(cell) for cell in target],
            "outcome": outcome,
            "settled": None,
            "fallback": policy.fallbacks.get(report.vehicle) if policy else None,
            "sinr_db": {format_cell(cell): rounded(db, 1) for cell, db in report.sinr_db.items()},
            "values": {format_cell(cell): rounded(value, 3) for cell, value in values.items()},
        }
        self.entries.append(entry)
        return entry
