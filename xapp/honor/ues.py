"""Who each UE is, where it is, and when it has left. Nothing else in HONOR decides that.

A UE has left when it is released, when another attaches with its id, or after `ABSENCE_S` without a
word. Many sources have no such events, and a network may hand an id on at once. So an id that
returns after a missed report is also another UE if its levels cannot be those of the one that left.
"""

from dataclasses import dataclass, field, replace
from itertools import count
from math import inf, isfinite, isnan

import numpy as np

from honor._core import ABSENCE_S as ABSENCE_S
from honor._core import JUMP_DB, take_routine, unheard
from honor.cells import Cell
from honor.events import FAILURES, Event, EventKind
from honor.reports import Indices, ReportKind, Reports, Vehicle, among
from honor.snapshot import SINR_FLOOR_DB, Snapshot, seconds
from honor.ue_state import Connected, Presence, Ue, UeArrays

BOTH_JUMPS_DB = 36.0
JUMP_DB_PER_S = 4.0
_NONE: Indices = np.zeros(0, dtype=np.intp)


@dataclass(slots=True)
class Update:
    """What one Snapshot changed."""

    elapsed_s: float
    arrays: UeArrays
    rows: Indices
    """Those of its reports that were taken. If it has events, the oldest come first."""
    indices: Indices
    """For each of `rows`, its UE's index in `arrays`."""
    events: list[tuple[Ue, Event]] = field(default_factory=list)
    """Each change once, with its source, whether an event said so or only the reports show it."""
    returned: list[Ue] = field(default_factory=list)
    """Those that showed up on another cell after a missed report."""
    missing: list[Ue] = field(default_factory=list)
    """Those that their cell has now listed its UEs without."""
    ignored: list[str] = field(default_factory=list)
    """The reason for each report or event that was not taken."""

    @property
    def ues(self) -> list[Ue]:
        """One for each of `rows`. Read it before the next update."""
        return self.arrays.ue[self.indices].tolist()  # type: ignore[no-any-return]


class UeTable:
    def __init__(self, slot_s: float) -> None:
        self.now_s = 0.0
        """Counted from the first Snapshot. It never goes back."""
        self.arrays = UeArrays()
        self._slot_s = slot_s
        self._index: dict[Vehicle, int] = {}
        self._gone: list[Ue] = []
        self._connected: Connected | None = None
        self._identities = count()
        self._last_time_s: float | None = None
        self._least_seen_s = inf
        """No UE was last seen before this."""

    def get(self, vehicle: Vehicle) -> Ue | None:
        return self.arrays.ue[self._index.get(vehicle, 0)]  # type: ignore[no-any-return]

    def connected(self) -> Connected:
        if self._connected is None:
            self._connected = Connected(self.arrays)
        return self._connected

    def restart_history(self, ue: Ue) -> None:
        ue.history, self._connected = next(self._identities), None

    def update(self, snapshot: Snapshot) -> Update:
        time_s = snapshot.time_s(self._slot_s)
        first = self._last_time_s is None
        elapsed_s = (
            self._slot_s if self._last_time_s is None else seconds(time_s - self._last_time_s)
        )
        # After a clock was set back, nothing says that the ids still mean the same UEs.
        set_back = elapsed_s < 0
        update = Update(self._slot_s if set_back else elapsed_s, self.arrays, _NONE, _NONE)
        self._last_time_s = time_s
        self.now_s = 0.0 if first else seconds(self.now_s + update.elapsed_s)
        self._give_up(inf if set_back else seconds(self.now_s - ABSENCE_S), update)
        self._take(snapshot, update)
        if snapshot.lists_all and len(update.rows) < len(self._index):
            self._mark_missing(snapshot, update)
        if update.events:
            self._connected = None
        return update

    def _give_up(self, oldest_s: float, update: Update) -> None:
        arrays = self.arrays
        while self._gone:
            arrays.remove(self._gone.pop())
        if self._least_seen_s < oldest_s:
            silent = arrays.seen_s < oldest_s
            self._least_seen_s = float(np.nanmin(arrays.seen_s[~silent]))
            self._gone = sorted(arrays.ue[silent], key=lambda ue: ue.identity)
            for ue in self._gone:
                self._release(ue, 0.0, update)
                del self._index[ue.vehicle]

    def _take(self, snapshot: Snapshot, update: Update) -> None:
        """The oldest first. A report of an event's own moment shows what came of it."""
        reports, events = snapshot.reports, snapshot.events
        indices, rows = take_routine(
            self.arrays, self._index, snapshot, self.now_s, self._slot_s / 2
        )
        if not (rows or events):
            update.rows, update.indices = np.arange(len(indices)), indices
            return
        items: list[Event | int] = [*events, *rows]
        if events:
            items.sort(key=lambda x: -(x.age_s if isinstance(x, Event) else reports.age_s.item(x)))
        for item in items:
            if isinstance(item, Event):
                self._take_event(item, update)
            else:
                indices[item] = self._take_report(snapshot, item, update)
        taken = indices.nonzero()[0]
        update.rows = taken[(-reports.age_s[taken]).argsort(kind="stable")] if events else taken
        update.indices = indices[update.rows]

    def _take_report(self, snapshot: Snapshot, row: int, update: Update) -> int:
        """Returns its UE's index, or 0 if it is ignored."""
        reports = snapshot.reports
        vehicle, age_s = reports.vehicle.item(row), reports.age_s.item(row)
        serving, time_s = reports.serving_of(row), seconds(self.now_s - age_s)
        if not serving:
            update.ignored.append("no_serving_cell")
            return 0
        ue = self.get(vehicle)
        presence = ue.presence if ue else Presence.RELEASED
        released = presence is Presence.RELEASED
        if ue and (time_s <= ue.seen_s if released else time_s < ue.seen_s):
            update.ignored.append("overtaken")
            return 0
        # Out of phase, the old node lists a UE once more, for the period in which it left.
        if (
            ue
            and serving == ue.left
            and time_s < ue.listed_until_s
            and ue.serving[0] not in snapshot.cells
        ):
            update.ignored.append("overtaken")
            return 0
        cadence = ue.cadence if ue else None
        missed = presence is Presence.MISSING or (cadence and cadence.overdue(time_s))
        if not (ue and cadence) or released or (missed and _is_another(ue, reports, row, time_s)):
            ue = self._attach(Event(EventKind.ATTACH, vehicle, (), serving, age_s), update)
            cadence = ue.cadence
        elif (failed := presence is Presence.FAILED) or serving != ue.serving:
            change = EventKind.REESTABLISHMENT if failed else EventKind.HANDOVER
            update.events.append((ue, Event(change, vehicle, ue.serving, serving, age_s)))
            ue.left, ue.listed_until_s = ue.serving, seconds(time_s + cadence.period_s)
            ue.move_to(serving)
            if missed and not failed:
                update.returned.append(ue)
        if presence is not Presence.CONNECTED:
            ue.presence, self._connected = Presence.CONNECTED, None
        ue.seen_s, ue.last_report = time_s, (reports, row)
        if reports.kind.item(row) != ReportKind.EVENT:
            cadence.tick(time_s, self._slot_s / 2)
            ue.cadence = cadence
        return ue.index

    def _mark_missing(self, snapshot: Snapshot, update: Update) -> None:
        arrays = self.arrays
        if not (silent := unheard(arrays, update.indices)):
            return
        at = np.array(silent)
        at = at[among(arrays.cell[at], set(snapshot.cells))]
        ignored = np.delete(snapshot.reports.vehicle, update.rows).tolist()
        listed = {*ignored, *(event.vehicle for event in snapshot.events)}
        for ue in arrays.ue[at]:
            if ue.vehicle not in listed:
                ue.presence, self._connected = Presence.MISSING, None
                update.missing.append(ue)
                if last := ue.last_report:  # A copy, which does not keep every UE's in memory.
                    ue.last_report = last[0].take(np.array([last[1]])), 0

    def _take_event(self, event: Event, update: Update) -> None:
        kind, time_s = event.kind, seconds(self.now_s - event.age_s)
        ue = self.get(event.vehicle)
        if kind is EventKind.ATTACH:
            if event.target and (ue is None or ue.since_s < time_s):  # Else a report overtook it.
                self._attach(event, update)
            return
        if ue and time_s < ue.since_s:  # It is of the UE that had this id before.
            update.ignored.append("overtaken")
            return
        if ue and kind in FAILURES and time_s == ue.failed_s:
            update.ignored.append("repeated_event")
            return
        if ue is None or ue.presence is Presence.RELEASED:
            if kind is EventKind.RELEASE or not (start := event.source or event.target):
                return
            ue = self._attach(
                Event(EventKind.ATTACH, event.vehicle, (), start, event.age_s), update
            )
        if kind is EventKind.RELEASE:
            self._release(ue, event.age_s, update)
            return
        if kind not in FAILURES and not event.target:
            return
        if kind is EventKind.HANDOVER and (event.target == ue.serving or time_s < ue.seen_s):
            return  # A report has shown it already.
        update.events.append((ue, replace(event, source=event.source or ue.serving)))
        if kind in FAILURES:
            ue.failed_s = time_s
        if time_s >= ue.seen_s:
            ue.seen_s, ue.last_report = time_s, None
            ue.presence = Presence.FAILED if kind in FAILURES else Presence.CONNECTED
            ue.move_to(ue.serving if kind in FAILURES else event.target)

    def _attach(self, event: Event, update: Update) -> Ue:
        if earlier := self.get(event.vehicle):
            self._release(earlier, event.age_s, update)
            self._gone.append(earlier)
        time_s, identity = seconds(self.now_s - event.age_s), next(self._identities)
        ue = Ue(self.arrays, identity, event.vehicle, event.target, self._slot_s, time_s)
        self._index[event.vehicle], self._least_seen_s = ue.index, min(self._least_seen_s, time_s)
        update.events.append((ue, event))
        return ue

    def _release(self, ue: Ue, age_s: float, update: Update) -> None:
        """It stays in the table for a while, so that a late report cannot bring it back."""
        if ue.presence is not Presence.RELEASED:
            ue.presence, ue.seen_s = Presence.RELEASED, max(ue.seen_s, seconds(self.now_s - age_s))
            ue.last_report = None
            update.events.append((ue, Event(EventKind.RELEASE, ue.vehicle, ue.serving, (), age_s)))


def _is_another(ue: Ue, reports: Reports, row: int, time_s: float) -> bool:
    """For a report that follows a missed one."""
    last_report = ue.last_report
    if last_report is None or all(map(isnan, reports.values[row, 0].tolist())):
        return False
    before, after = _heard(*last_report), _heard(reports, row)
    serving = reports.serving.item(row, 0)
    if not before or serving not in after:
        return False
    best, drift_db = max(before, key=before.__getitem__), JUMP_DB_PER_S * (time_s - ue.seen_s)
    strong = (c for c in before.keys() & after.keys() if min(before[c], after[c]) > 0)
    if any(abs(after[cell] - before[cell]) <= JUMP_DB for cell in strong):
        return False
    # A short report may leave out any cell that is weaker than those it names.
    fall_db = before[best] - after.get(best, min(after.values()))
    rise_db = after[serving] - before.get(serving, SINR_FLOOR_DB)
    jumps_db = fall_db - drift_db, rise_db - drift_db
    return min(jumps_db) > JUMP_DB and sum(jumps_db) > BOTH_JUMPS_DB


def _heard(reports: Reports, row: int) -> dict[Cell, float]:
    levels = zip(reports.cells[row].tolist(), reports.level_db[row].tolist(), strict=True)
    return {cell: level_db for cell, level_db in levels if isfinite(level_db)}
