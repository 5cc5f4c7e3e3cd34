"""Who each UE is, where it is, and when it has left. Nothing else in HONOR decides that.

A UE has left when it is released, when another attaches with its id, or after `ABSENCE_S` without a
word. Many sources have no such events, and a network may hand an id on at once. So an id that
returns after a missed report is also another UE if its levels cannot be those of the one that left.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import count
from math import inf, isfinite, isnan

from honor.cells import Cell
from honor.events import FAILURES, Event, EventKind
from honor.reports import ReportKind, Reports, Vehicle
from honor.snapshot import SINR_FLOOR_DB, Snapshot, seconds

ABSENCE_S = 10.0
# Blockage often takes one cell far down or up, and hardly ever two at once by this much.
JUMP_DB = 9.0
BOTH_JUMPS_DB = 36.0
JUMP_DB_PER_S = 4.0


@dataclass(slots=True)
class Cadence:
    """How often periodic reports come. Neither a missed one nor a burst changes it."""

    period_s: float
    last_s: float = -inf
    _gap_s: float = inf

    def tick(self, time_s: float, least_gap_s: float) -> None:
        gap_s = seconds(time_s - self.last_s) if self.last_s > -inf else inf
        if gap_s >= least_gap_s:
            if gap_s < inf:
                self.period_s = min(gap_s, self._gap_s)
            self.last_s, self._gap_s = time_s, gap_s

    def overdue(self, time_s: float) -> bool:
        """Whether a second report has been missed, or is about to be."""
        return time_s - self.last_s > 1.6 * self.period_s


class Presence(Enum):
    CONNECTED = auto()
    MISSING = auto()  # Its cell listed its UEs without it: it has left, or is in a handover.
    FAILED = auto()  # It has lost its link, and is not yet back.
    RELEASED = auto()


@dataclass(slots=True, eq=False)
class Ue:
    identity: int
    """No other UE of its table ever has this number."""
    history: int
    """What policies remember it by. It changes where there is doubt that it is the same UE."""
    vehicle: Vehicle
    serving: tuple[Cell, ...]
    cadence: Cadence
    since_s: float
    seen_s: float
    """The time of its latest report or event."""
    presence: Presence = Presence.CONNECTED
    last_report: tuple[Reports, int] | None = None
    left: tuple[tuple[Cell, ...], float] = ((), -inf)
    """The cells before its last handover, and until when their node may still list it."""
    failed_s: float = -inf

    def has_missed_a_report(self, time_s: float) -> bool:
        return self.presence is Presence.MISSING or self.cadence.overdue(time_s)


@dataclass(slots=True)
class Update:
    """What one Snapshot changed."""

    elapsed_s: float
    rows: list[int] = field(default_factory=list)
    """Those of its reports that were taken."""
    ues: list[Ue] = field(default_factory=list)
    """One for each of `rows`."""
    events: list[tuple[Ue, Event]] = field(default_factory=list)
    """Each change once, with its source, whether an event said so or only the reports show it."""
    returned: list[Ue] = field(default_factory=list)
    """Those that showed up on another cell after a missed report."""
    ignored: Counter[str] = field(default_factory=Counter)
    """Reports and events that were not taken, by reason."""


class UeTable:
    def __init__(self, slot_s: float) -> None:
        self.now_s = 0.0
        """Counted from the first Snapshot. It never goes back."""
        self._slot_s = slot_s
        self._ues: dict[Vehicle, Ue] = {}
        self._identities = count()
        self._last_time_s: float | None = None

    def get(self, vehicle: Vehicle) -> Ue | None:
        return self._ues.get(vehicle)

    def connected(self) -> list[Ue]:
        """Ascending by id."""
        return [ue for _, ue in sorted(self._ues.items()) if ue.presence is Presence.CONNECTED]

    def restart_history(self, ue: Ue) -> None:
        ue.history = next(self._identities)

    def update(self, snapshot: Snapshot) -> Update:
        time_s = snapshot.time_s(self._slot_s)
        first = self._last_time_s is None
        elapsed_s = (
            self._slot_s if self._last_time_s is None else seconds(time_s - self._last_time_s)
        )
        # After a clock was set back, nothing says that the ids still mean the same UEs.
        set_back = elapsed_s < 0
        update = Update(self._slot_s if set_back else elapsed_s)
        self._last_time_s = time_s
        self.now_s = 0.0 if first else seconds(self.now_s + update.elapsed_s)
        oldest_s = inf if set_back else seconds(self.now_s - ABSENCE_S)
        for ue in [ue for ue in self._ues.values() if ue.seen_s < oldest_s]:
            self._release(ue, 0.0, update)
            del self._ues[ue.vehicle]
        for item in _in_order(snapshot):
            if isinstance(item, Event):
                self._take_event(item, update)
            else:
                self._take_report(snapshot, *item, update)
        if snapshot.lists_all and len(update.ues) < len(self._ues):
            cells, listed = set(snapshot.cells), set(snapshot.reports.vehicle.tolist())
            listed.update(event.vehicle for event in snapshot.events)
            for vehicle in self._ues.keys() - listed:
                ue = self._ues[vehicle]
                if ue.presence is Presence.CONNECTED and ue.serving[0] in cells:
                    ue.presence = Presence.MISSING
        return update

    def _take_report(
        self,
        snapshot: Snapshot,
        row: int,
        vehicle: Vehicle,
        kind: int,
        age_s: float,
        update: Update,
    ) -> None:
        reports = snapshot.reports
        serving, time_s = reports.serving_cells[row], seconds(self.now_s - age_s)
        ue = self._ues.get(vehicle)
        if not serving:
            update.ignored["no_serving_cell"] += 1
            return
        released = ue is not None and ue.presence is Presence.RELEASED
        if ue and (time_s < ue.seen_s or (released and time_s == ue.seen_s)):
            update.ignored["overtaken"] += 1
            return
        # Out of phase, the old node lists a UE once more, for the period in which it left.
        if (
            ue
            and serving == ue.left[0]
            and time_s < ue.left[1]
            and ue.serving[0] not in snapshot.cells
        ):
            update.ignored["overtaken"] += 1
            return
        if ue is None or released or self._is_another(ue, reports, row, time_s):
            ue = self._attach(Event(EventKind.ATTACH, vehicle, (), serving, age_s), update)
        elif ue.presence is Presence.FAILED or serving != ue.serving:
            failed = ue.presence is Presence.FAILED
            change = EventKind.REESTABLISHMENT if failed else EventKind.HANDOVER
            update.events.append((ue, Event(change, vehicle, ue.serving, serving, age_s)))
            ue.left = ue.serving, seconds(time_s + ue.cadence.period_s)
            if not failed and ue.has_missed_a_report(time_s):
                update.returned.append(ue)
        ue.serving, ue.presence, ue.seen_s = serving, Presence.CONNECTED, time_s
        ue.last_report = reports, row
        if kind != ReportKind.EVENT:
            ue.cadence.tick(time_s, self._slot_s / 2)
        update.rows.append(row)
        update.ues.append(ue)

    def _take_event(self, event: Event, update: Update) -> None:
        kind, time_s = event.kind, seconds(self.now_s - event.age_s)
        ue = self._ues.get(event.vehicle)
        if kind is EventKind.ATTACH:
            if event.target and (ue is None or ue.since_s < time_s):  # Else a report overtook it.
                self._attach(event, update)
            return
        if ue and time_s < ue.since_s:  # It is of the UE that had this id before.
            update.ignored["overtaken"] += 1
            return
        if ue and kind in FAILURES and time_s == ue.failed_s:
            update.ignored["repeated_event"] += 1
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
            ue.serving = ue.serving if kind in FAILURES else event.target

    def _attach(self, event: Event, update: Update) -> Ue:
        if earlier := self._ues.get(event.vehicle):
            self._release(earlier, event.age_s, update)
        time_s, cadence = seconds(self.now_s - event.age_s), Cadence(self._slot_s)
        identity = next(self._identities)
        ue = Ue(identity, identity, event.vehicle, event.target, cadence, time_s, time_s)
        self._ues[event.vehicle] = ue
        update.events.append((ue, event))
        return ue

    def _release(self, ue: Ue, age_s: float, update: Update) -> None:
        """It stays in the table for a while, so that a late report cannot bring it back."""
        if ue.presence is not Presence.RELEASED:
            ue.presence, ue.seen_s = Presence.RELEASED, max(ue.seen_s, seconds(self.now_s - age_s))
            update.events.append((ue, Event(EventKind.RELEASE, ue.vehicle, ue.serving, (), age_s)))

    def _is_another(self, ue: Ue, reports: Reports, row: int, time_s: float) -> bool:
        if not ue.has_missed_a_report(time_s) or ue.last_report is None:
            return False
        if all(map(isnan, reports.values[row, 0].tolist())):  # Far quicker than making its levels
            return False
        before, after = _heard(*ue.last_report), _heard(reports, row)
        serving = reports.serving_cells[row][0]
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


def _in_order(snapshot: Snapshot) -> Iterator[Event | tuple[int, Vehicle, int, float]]:
    """The oldest first. A report of an event's own moment shows what came of it."""
    reports = snapshot.reports
    columns = reports.vehicle.tolist(), reports.kind.tolist(), reports.age_s.tolist()
    rows = zip(range(len(reports)), *columns, strict=True)
    if not snapshot.events:
        return rows
    items: list[Event | tuple[int, Vehicle, int, float]] = [*snapshot.events, *rows]
    return iter(sorted(items, key=lambda x: -(x.age_s if isinstance(x, Event) else x[3])))


def _heard(reports: Reports, row: int) -> dict[Cell, float]:
    levels = zip(reports.cells[row].tolist(), reports.level_db[row].tolist(), strict=True)
    return {cell: level_db for cell, level_db in levels if isfinite(level_db)}
