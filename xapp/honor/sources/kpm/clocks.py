"""Puts each node's time stamps on the road's one count of slots.

RAN time and wall time are kept apart. Stamps say which reports belong together. Arrival times
only say whether a stamp is believable, so any epoch and any speed of simulation work.

| A node's stamps                          | Its reports                                          |
|------------------------------------------|------------------------------------------------------|
| agree with the road's                    | go to the slot of the stamp, rounded to the period   |
| are far off from the first report on     | go to the slot that the others fill at that moment   |
| jump forward                             | are dropped until three in a row bear the jump out   |
| jump back                                | likewise, but ten: late reports look just the same   |
| just miss the deadline, ten times over   | go to the following slot from then on                |
| run on evenly, but arrive slots too late | are stale; only after 30 s is that taken as an offset |
| cannot number slots                      | are grouped by when they arrive                      |
"""

import logging
from dataclasses import dataclass, field
from enum import StrEnum

JUMP_REPORTS = 3
SET_BACK_REPORTS = 10
PHASE_PERIODS = 10
LAG_S = 30.0
AWAITED_MISSES = 3

log = logging.getLogger(__name__)


class Unusable(StrEnum):
    LATE = "late"
    CLOCK_JUMP = "clock_jump"


@dataclass(slots=True)
class _Doubt:
    since: float
    stamp_ms: float
    reports: int = 1


@dataclass(slots=True)
class _Clock:
    """One node's latest stamp, and the slot that it stands for."""

    stamp_ms: float
    slot: int
    steps: tuple[int, int] = (1, 1)
    """Slots between its last three reports."""
    doubt: _Doubt | None = None
    late_since: float | None = None
    at: float = 0.0
    kinds: set[str | None] = field(default_factory=set)
    """Without stamps: when its latest slot began, and what it has sent for it."""

    def advance(self, stamp_ms: float, slot: int) -> None:
        if slot > self.slot:
            self.steps = (self.steps[1], slot - self.slot)
            self.stamp_ms, self.slot = stamp_ms, slot


class RoadClock:
    def __init__(self, period_s: float) -> None:
        self.closed = -1
        """The last slot that takes no more reports."""
        self._period_s = period_s
        self._newest = -1
        self._newest_at = 0.0
        self._pace_s = period_s
        """The wall time that the last slot took: more than the period in a slow simulation."""
        self._clocks: dict[str, _Clock] = {}

    def forget(self, node: str) -> None:
        self._clocks.pop(node, None)

    def slots_per_report(self, node: str) -> int:
        return min(self._clocks[node].steps) if node in self._clocks else 1

    def awaited(self, slot: int) -> set[str]:
        """The nodes whose turn it is in `slot`. One that has gone quiet delays nobody."""
        awaited = set()
        for node, clock in self._clocks.items():
            step = min(clock.steps)
            quiet = self.closed - clock.slot >= AWAITED_MISSES * step
            if not quiet and slot >= clock.slot and (slot - clock.slot) % step == 0:
                awaited.add(node)
        return awaited

    def place(self, node: str, stamp_ms: float, now: float, *, gap: bool = False) -> int | Unusable:
        """The slot of a report. `gap` says that we ourselves dropped the reports before it."""
        clock = self._clocks.get(node)
        horizon = self._newest + max(1, self._periods_since_newest(now))
        if clock is None:
            slot = round(stamp_ms / 1000 / self._period_s)
            if self._newest >= 0 and not self.closed <= slot <= horizon:
                return self._align(node, stamp_ms, now, "differs from the road's")
            self._clocks[node] = _Clock(stamp_ms, slot)
            return self._take(slot, now)
        slot = clock.slot + round((stamp_ms - clock.stamp_ms) / 1000 / self._period_s)
        if slot > self.closed and (slot <= horizon or gap):
            clock.advance(stamp_ms, slot)
            clock.doubt = clock.late_since = None
            return self._take(slot, now)
        if slot > horizon or slot < clock.slot or (clock.doubt and slot < self.closed):
            if self._borne_out(clock, stamp_ms, now, back=slot <= horizon):
                return self._align(node, stamp_ms, now, "jumped")
            return Unusable.CLOCK_JUMP if slot > horizon else Unusable.LATE
        if slot == clock.slot:
            return Unusable.LATE
        clock.advance(stamp_ms, slot)
        clock.late_since = now if clock.late_since is None else clock.late_since
        if slot == self.closed and now - clock.late_since >= PHASE_PERIODS * self._period_s:
            log.warning("%s keeps missing the deadline: its reports now go to the next slot", node)
            clock.slot, clock.late_since = slot + 1, None
            return self._take(clock.slot, now)
        if now - clock.late_since >= LAG_S:
            return self._align(node, stamp_ms, now, f"has lagged for {LAG_S:g} s")
        return Unusable.LATE

    def place_by_arrival(self, node: str, now: float, kind: str | None = None) -> int | Unusable:
        """For a node without a useful stamp.

        One period's reports come in a burst. A simulator may stall in mid-burst, so it names the
        `kind` of each: one that its open slot still lacks belongs there, however late.
        """
        clock = self._clocks.get(node)
        lacked = kind and clock and kind not in clock.kinds and clock.slot > self.closed
        if clock and (lacked or now - clock.at < self._period_s / 2):
            clock.kinds.add(kind)
            return self._take(clock.slot, now)
        slot = self._newest
        passed = now - self._newest_at >= self._period_s and self._newest <= self.closed
        if slot < 0 or passed or (clock and clock.slot == slot):
            slot += 1 if kind or slot < 0 else max(1, self._periods_since_newest(now))
        clock = self._clocks.setdefault(node, _Clock(0.0, slot))
        clock.advance(0.0, slot)
        clock.at, clock.kinds = now, {kind}
        return self._take(slot, now)

    def _periods_since_newest(self, now: float) -> int:
        return round((now - self._newest_at) / self._period_s)

    def _take(self, slot: int, now: float) -> int | Unusable:
        if slot == self._newest + 1:
            self._pace_s = now - self._newest_at
        if slot > self._newest:
            self._newest, self._newest_at = slot, now
        return slot if slot > self.closed else Unusable.LATE

    def _borne_out(self, clock: _Clock, stamp_ms: float, now: float, *, back: bool) -> bool:
        doubt = clock.doubt
        if doubt is None or stamp_ms < doubt.stamp_ms:
            clock.doubt = _Doubt(now, stamp_ms)
            return False
        periods = round((stamp_ms - doubt.stamp_ms) / 1000 / self._period_s)
        if back and periods > min(clock.steps):  # Strays, which bear nothing out.
            clock.doubt = None
            return False
        doubt.reports += periods > 0
        doubt.stamp_ms = stamp_ms
        # Old reports that were held up come in one burst. A clock that was set goes on ticking.
        needed = SET_BACK_REPORTS if back else JUMP_REPORTS
        return doubt.reports >= needed and now - doubt.since >= (needed - 1.5) * self._period_s

    def _align(self, node: str, stamp_ms: float, now: float, cause: str) -> int | Unusable:
        slot = self._newest
        if slot <= self.closed:
            slot += round((now - self._newest_at) / max(self._pace_s, self._period_s))
        log.warning("The clock of %s %s: its reports are aligned by their arrival", node, cause)
        self._clocks[node] = _Clock(stamp_ms, slot)
        return self._take(slot, now)
