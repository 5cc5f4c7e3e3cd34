"""Joins the nodes' reports into slots, and says when a slot is over."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from honor.e2.dialect import Dialect, Part
from honor.sources.kpm.backlog import STALE_PERIODS, Backlog
from honor.sources.kpm.clocks import RoadClock, Unusable
from honor.sources.kpm.slot import SlotReports

MAX_OPEN_SLOTS = 64


@dataclass(slots=True)
class Slot:
    number: int
    opened_at: float
    due_at: float
    awaited: set[str]
    stale_at: float
    """When it is too old to act on."""
    reports: SlotReports = field(default_factory=SlotReports)


class Joiner:
    """A slot is over once every awaited node is in, or at its deadline.

    A simulator's period takes any wall time, so its slot's deadline is the next slot's first
    report. In lock step a slot is over only when `flush` says so.
    """

    def __init__(self, period_s: float, deadline_s: float, *, lock_step: bool = False) -> None:
        self.clock = RoadClock(period_s)
        self._backlog = Backlog(period_s)
        self._period_s = period_s
        self._deadline_s = deadline_s
        self._lock_step = lock_step
        self._open: dict[int, Slot] = {}

    @property
    def due_at(self) -> float | None:
        """When `poll` must next be called."""
        due_at = min((slot.due_at for slot in self._open.values()), default=math.inf)
        return None if due_at == math.inf else due_at

    def add(self, node: Dialect, part: Part, now: float, *, gap: bool = False) -> Unusable | None:
        if part.time_ms is None:
            number = self.clock.place_by_arrival(
                node.name, now, part.kind if node.simulated else None
            )
        elif self._lock_step:
            number = round(part.time_ms / 1000 / self._period_s)
        else:
            number = self.clock.place(node.name, part.time_ms, now, gap=gap)
        if isinstance(number, Unusable):
            return number
        slot = self._open.get(number)
        if slot is None:
            timed = not (node.simulated or self._lock_step)
            due_at = now + self._deadline_s if timed else math.inf
            held_up = timed and self._backlog.holds_up(number, now)
            stale_at = -math.inf if held_up else due_at + STALE_PERIODS * self._period_s
            for earlier in self._open.values() if node.simulated else ():
                earlier.due_at = min(earlier.due_at, now)
            slot = self._open[number] = Slot(
                number, now, due_at, self.clock.awaited(number), stale_at
            )
            if len(self._open) > MAX_OPEN_SLOTS:
                del self._open[min(self._open)]
        slot.reports.add(node, part)
        if slot.reports.complete(node):
            slot.awaited.discard(node.name)
        else:
            slot.awaited.add(node.name)
        return None

    def poll(self, now: float) -> list[Slot]:
        """The slots that are over, oldest first. A slot's end is that of all before it."""
        if self._lock_step:
            return []
        over = (
            slot.number for slot in self._open.values() if not slot.awaited or now >= slot.due_at
        )
        return list(self._close(max(over, default=None)))

    def flush(self) -> list[Slot]:
        return list(self._close(max(self._open, default=None)))

    def _close(self, last: int | None) -> Iterator[Slot]:
        if last is not None:
            self.clock.closed = last
            for number in sorted(number for number in self._open if number <= last):
                yield self._open.pop(number)
