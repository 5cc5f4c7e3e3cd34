"""The list of handovers, each with the reports and the values that it was decided on."""

import math
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

from honor.cells import format_cell
from honor.controller import Control, Decision
from honor.decision import Grounds
from honor.policy import Policy
from honor.snapshot import Snapshot, Vehicle, VehicleReport

Entry = dict[str, Any]


def rounded(value: float | None, digits: int) -> float | None:
    """JSON has no NaN or infinity, and a user's policy or trace may."""
    return round(float(value), digits) if value is not None and math.isfinite(value) else None


class Handovers:
    def __init__(self, limit: int | None, name: Callable[[Vehicle], str] = str) -> None:
        self._name = name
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
                grounds = Grounds(
                    policy.fallbacks.get(report.vehicle, "") if policy else "",
                    bool(policy and report.vehicle in policy.fallbacks),
                    level_db=before.sinr_db,
                    scores=policy.values(report.vehicle) if policy else {},
                )
                move = report.vehicle, before.serving, report.serving
                entry = self._add(Control(self._last_slot, *move, grounds=grounds), "observed")
                entry["settled"] = snapshot.slot
        self._last = {report.vehicle: report for report in snapshot.vehicles}
        self._last_slot = snapshot.slot

    def decided(self, decision: Decision) -> None:
        """List the decision on the Snapshot last observed, and settle earlier ones."""
        for control, outcome in decision.outcomes:
            if entry := self._open.pop(control, None):
                entry.update(outcome=str(outcome), settled=self._last_slot)
        for control in decision.controls:
            self._open[control] = self._add(control, "sent")
        for control in decision.newly_withheld:
            self._add(control, "withheld")

    def _add(self, control: Control, outcome: str) -> Entry:
        grounds = control.grounds
        entry = {
            "slot": control.slot,
            "vehicle": self._name(control.vehicle),
            "source": [format_cell(cell) for cell in control.source],
            "target": [format_cell(cell) for cell in control.target],
            "outcome": outcome,
            "settled": None,
            "fallback": grounds.reason if grounds.fallback else None,
            "sinr_db": {format_cell(c): rounded(db, 1) for c, db in grounds.level_db.items()},
            "values": {format_cell(c): rounded(value, 3) for c, value in grounds.scores.items()},
        }
        self.entries.append(entry)
        return entry
