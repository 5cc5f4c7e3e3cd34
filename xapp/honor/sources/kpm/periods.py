"""Joins the nodes' reports into slots, and says when a slot is over."""

import math
from dataclasses import dataclass, field

from honor.e2.dialect import KpmDialect, Part
from honor.sources.kpm.backlog import STALE_PERIODS, Backlog
from honor.sources.kpm.clocks import RoadClock, Unusable
from honor.sources.kpm.slot import SlotReports

MAX_OPEN_SLOTS = 64


@dataclass(slots=True)
class Slot:
    number: int
    opened_at: float
    awaited: set[str]
    due_at: float = math.inf
    stale_at: float = math.inf
    """When it is too old to act on."""
    begun: bool = False
    """Whether a report of its own time has come, and not only one deferred to it."""
    reports: SlotReports = field(default_factory=SlotReports)


class Joiner:
    """A slot is over once every awaited node is in, or at its deadline.

    A simulator's period takes any wall time, so its slot's deadline is the next slot's first
    report.
    """

    def __init__(self, period_s: float, deadline_s: float) -> None:
        self._clock = RoadClock(period_s)
        self._backlog = Backlog(period_s)
        self._period_s = period_s
        self._deadline_s = deadline_s
        self._open: dict[int, Slot] = {}

    @property
    def due_at(self) -> float | None:
        """When `poll` must next be called."""
        due_at = min((slot.due_at for slot in self._open.values()), default=math.inf)
        return None if due_at == math.inf else due_at

    def add(
        self, node: KpmDialect, part: Part, now: float, *, gap: bool = False
    ) -> Unusable | None:
        if part.time_ms is None:
            number = self._clock.place_by_arrival(
                node.name, now, part.kind if node.simulated else None
            )
        else:
            number = self._clock.place(node.name, part.time_ms, now, gap=gap)
        if isinstance(number, Unusable):
            return number
        slot = self._open.get(number)
        if slot is None:
            for earlier in self._open.values() if node.simulated else ():
                earlier.due_at = min(earlier.due_at, now)
            slot = self._open[number] = Slot(number, now, self._clock.awaited(number))
            if len(self._open) > MAX_OPEN_SLOTS:
                del self._open[min(self._open)]
        if not (slot.begun or node.simulated):
            slot.begun = not self._clock.is_deferred(node.name)
            wait_s = self._deadline_s + (0.0 if slot.begun else self._period_s)
            slot.due_at = min(slot.due_at, now + wait_s)
            # What it has waited on its way, or in our socket, is no longer there for deciding.
            left = STALE_PERIODS - (self._backlog.late_slots(number, now) if slot.begun else 0)
            slot.stale_at = slot.due_at + left * self._period_s if left >= 0 else -math.inf
        if slot.reports.add(node, part):
            slot.awaited.discard(node.name)
        else:
            slot.awaited.add(node.name)
        return None

    def poll(self, now: float) -> list[Slot]:
        """The slots that are over, oldest first. A slot's end is that of all before it."""
        over = [s.number for s in self._open.values() if not s.awaited or now >= s.due_at]
        if not over:
            return []
        last = self._clock.closed = max(over)
        return [self._open.pop(number) for number in sorted(self._open) if number <= last]

    def forget(self, node: str) -> None:
        self._clock.forget(node)
