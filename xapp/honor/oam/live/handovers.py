"""The list of handovers and failures. Each gives the grounds that were recorded, or none."""

import math
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from honor.cells import Cell, format_cell
from honor.decision import Control, Decision, Grounds, Outcome
from honor.events import FAILURES, Event, EventKind
from honor.oam.live.listing import LISTED, Json, Listing
from honor.snapshot import Snapshot, Vehicle

UeName = Callable[[Vehicle], str]


def rounded(value: float | None, digits: int) -> float | None:
    """JSON has no NaN or infinity, and a user's policy or trace may."""
    return round(float(value), digits) if value is not None and math.isfinite(value) else None


def formatted(cells: Iterable[Cell]) -> list[str]:
    return [format_cell(cell) for cell in cells]


class Handovers:
    """It formats nothing until a page asks, so it can follow the xApp all the time."""

    def __init__(self, limit: int | None = LISTED, name: UeName = str) -> None:
        self.listing = Listing(limit)
        self.first_slot: int | None = None
        self._name = name
        self._open: dict[Control, tuple[Control, str]] = {}
        """With its grounds, which an outcome in a trace does not repeat, and its key."""
        self._last: Snapshot | None = None

    def add(self, decision: Decision) -> None:
        known = decision.snapshot
        if self.first_slot is None:
            self.first_slot = known.slot
        now = known.slot + bool(known.offset_s)
        for control, outcome in decision.outcomes:
            if control in self._open:
                decided, key = self._open.pop(control)
                self._put(decided, outcome, now, key)
        for event in _unexplained(decision):
            grounds = Grounds(level_db=self._levels_db(event.vehicle))
            move = Control(now, event.vehicle, event.source, event.target, grounds=grounds)
            self._put(move, _outcome_of(event), now)
        for control in decision.controls:
            self._open[control] = control, self._put(control, "sent", None)
        for control in decision.newly_withheld:
            self._put(control, "withheld", None)
        self._last = known

    def _put(self, control: Control, outcome: str, settled: int | None, key: str = "") -> str:
        if not key:
            self.listing.total += 1
            key = f"{self.listing.id}-{self.listing.total}"
        self.listing.put(key, partial(self._entry, key, control, outcome, settled))
        return key

    def _levels_db(self, vehicle: Vehicle) -> dict[Cell, float]:
        """What the UE had last reported before the event."""
        if self._last is None:
            return {}
        reports = self._last.reports
        row = int(np.searchsorted(reports.vehicle, vehicle))
        if row == len(reports) or reports.vehicle[row] != vehicle:
            return {}
        levels = zip(reports.cells[row].tolist(), reports.level_db[row].tolist(), strict=True)
        return {cell: level_db for cell, level_db in levels if math.isfinite(level_db)}

    def _entry(self, key: str, control: Control, outcome: str, settled: int | None) -> Json:
        grounds = control.grounds
        return {
            "key": key,
            "slot": control.slot,
            "vehicle": self._name(control.vehicle),
            "source": formatted(control.source),
            "target": formatted(control.target),
            "outcome": outcome,
            "settled": settled,
            "reason": grounds.reason,
            "fallback": grounds.fallback,
            "policy": grounds.policy,
            "model_sha256": grounds.model_sha256,
            "level_db": {format_cell(c): rounded(db, 1) for c, db in grounds.level_db.items()},
            "values": {format_cell(c): rounded(value, 3) for c, value in grounds.scores.items()},
        }


def _unexplained(decision: Decision) -> list[Event]:
    """The handovers and failures that are not the outcome of a control."""
    if not decision.events:
        return []
    made = {(c.vehicle, c.target) for c, end in decision.outcomes if end is Outcome.CONFIRMED}
    failed = {c.vehicle for c, end in decision.outcomes if end is Outcome.FAILED}
    return [
        event
        for event in decision.events
        if (event.kind is EventKind.HANDOVER and (event.vehicle, event.target) not in made)
        or (event.kind in FAILURES and event.vehicle not in failed)
    ]


def _outcome_of(event: Event) -> str:
    if event.kind in FAILURES:
        return event.kind
    return "by_ran" if event.by_ran else "observed"
