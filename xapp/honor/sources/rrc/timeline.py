"""Collects reports and events as they come, and says when they make a Snapshot.

That is at the end of each period, and at once for an event report. Real nodes stamp nothing, so the
time is that of arrival. Where every node stamps its indications, as ours do, the time is theirs.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from math import inf

from honor.cells import Cell
from honor.e2.ue import UeId
from honor.events import Event
from honor.reports import ReportKind, Vehicle
from honor.snapshot import Snapshot
from honor.sources.interface import Arrival
from honor.sources.rrc.arrays import Measured, Neighbours

SILENT_PERIODS = 3
SET_BACK_MS = 5000
"""A stamp that is older by less was only overtaken on its way."""
_EVENT = ReportKind.EVENT


@dataclass(slots=True)
class _Node:
    cells: Callable[[], Iterable[Cell]]
    stamps: bool
    stamp_ms: int | None = None
    heartbeat_ms: int | None = None


class Timeline:
    def __init__(
        self, period_ms: int, deadline_s: float, wall: Callable[[], float], neighbours: Neighbours
    ) -> None:
        self.neighbours = neighbours
        self._period_ms = period_ms
        self._deadline_s = deadline_s
        self._wall = wall
        self._nodes: dict[str, _Node] = {}
        self._stamped = True
        self._epoch_ms: int | None = None
        self._now = 0.0
        self._clock_ms = 0
        self._last_ms: int | None = None
        self._reports: list[Measured] = []
        self._events: list[tuple[int, Event]] = []
        self._ue_ids: dict[Vehicle, UeId] = {}
        self._urgent = False
        self._opened_at = inf
        self.due_at: float | None = None

    def join(self, node: str, cells: Callable[[], Iterable[Cell]], *, stamps: bool) -> None:
        self._nodes[node] = _Node(cells, stamps)
        self._stamped = all(each.stamps for each in self._nodes.values())

    def leave(self, node: str) -> None:
        self._nodes.pop(node, None)
        self._stamped = all(each.stamps for each in self._nodes.values())

    def advance(self, now: float) -> None:
        self._now = now
        if self._epoch_ms is None:
            self._epoch_ms = round((self._wall() - now) * 1000)
        self._clock_ms = self._epoch_ms + round(now * 1000)

    def time_ms(self, node: str, sent_ms: int | None, age_s: float) -> int:
        """Of a report or event that has just come. Its age counts from `sent_ms`, or from now."""
        if self._stamped:
            if sent_ms is None:
                sent_ms = self._nodes[node].stamp_ms or self._clock_ms
            self._stamp(self._nodes[node], sent_ms)
        else:
            sent_ms = self._clock_ms
        if self.due_at is None:
            left_s = (-sent_ms % self._period_ms or self._period_ms) / 1000
            self.due_at = self._now + left_s + self._deadline_s * self._stamped
        return sent_ms - round(age_s * 1000) if age_s else sent_ms

    def add_report(self, report: Measured, ue: UeId) -> None:
        self._reports.append(report)
        self._ue_ids[report[1]] = ue
        if report[3] is _EVENT:
            self._urgent = True

    def add_event(self, at_ms: int, event: Event, ue: UeId) -> None:
        self._events.append((at_ms, event))
        self._ue_ids[event.vehicle] = ue

    def heartbeat(self, node: str, sent_ms: int) -> None:
        """The node has sent all that it had at the end of a period."""
        if self._stamped:
            self._stamp(self._nodes[node], sent_ms)
            self._nodes[node].heartbeat_ms = sent_ms
            if self._last_ms is None or not 0 <= self._last_ms - sent_ms < SET_BACK_MS:
                self._opened_at = min(self._opened_at, self._now)
                self.due_at = self._opened_at + self._deadline_s

    def take(self) -> Arrival | None:
        if self.due_at is None or not self._nodes:
            self.due_at = None
            return None
        overdue, live, awaited = self._now >= self.due_at - 1e-6, self._nodes, False
        if self._stamped:
            time_ms = max(node.stamp_ms or 0 for node in self._nodes.values())
            live = self._live(time_ms)
            end_ms = time_ms - time_ms % self._period_ms
            is_new = self._last_ms is None or not 0 <= self._last_ms - end_ms < SET_BACK_MS
            awaited = any((node.heartbeat_ms or 0) < end_ms for node in live.values())
            complete = is_new and not awaited
        else:
            time_ms, complete = self._clock_ms, False
            time_ms -= 0 if self._urgent else time_ms % self._period_ms
        if not (self._urgent or complete or overdue):
            return None
        if self._last_ms is not None and 0 < self._last_ms - time_ms < SET_BACK_MS:
            time_ms = self._last_ms
        arrival = Arrival(
            self._snapshot(time_ms, live),
            min(self._opened_at, self._now),
            self._ue_ids,
            self._now + 2 * self._period_ms / 1000,
            partial=overdue and awaited,
        )
        self._reports, self._events, self._ue_ids = [], [], {}
        self._last_ms, self._urgent = time_ms, False
        self._opened_at, self.due_at = inf, None
        return arrival

    @staticmethod
    def _stamp(node: _Node, sent_ms: int) -> None:
        if node.stamp_ms is None or not 0 < node.stamp_ms - sent_ms < SET_BACK_MS:
            node.stamp_ms = sent_ms

    def _live(self, time_ms: int) -> dict[str, _Node]:
        for node in self._nodes.values():
            if node.heartbeat_ms is None:  # A new node gets the time to send its first.
                node.heartbeat_ms = time_ms - self._period_ms
        oldest_ms = time_ms - SILENT_PERIODS * self._period_ms
        return {n: node for n, node in self._nodes.items() if (node.heartbeat_ms or 0) >= oldest_ms}

    def _snapshot(self, time_ms: int, live: Mapping[str, _Node]) -> Snapshot:
        events = [
            replace(event, age_s=max(time_ms - at_ms, 0) / 1000)
            for at_ms, event in sorted(self._events, key=lambda pair: pair[0])
        ]
        slot, offset_ms = divmod(time_ms, self._period_ms)
        return Snapshot(
            slot,
            tuple(sorted({cell for node in live.values() for cell in node.cells()})),
            self.neighbours.reports_of(self._reports, time_ms),
            events=tuple(events),
            offset_s=offset_ms / 1000,
            lists_all=False,
        )
