"""Puts each node's time stamps on the road's one count of slots.

RAN time and wall time are kept apart. Stamps say which reports belong together. Arrival times
only say whether a stamp is believable, so any epoch and any speed of simulation work.

| A node's stamps                          | Its reports                                          |
|------------------------------------------|------------------------------------------------------|
| agree with the road's                    | go to the slot of the stamp, rounded to the period   |
| are several slots apart, in any phase    | likewise, or to the next if theirs has just ended    |
| are far off from the first report on     | go to the slot that the others fill at that moment   |
| jump forward                             | are dropped until three in a row bear the jump out   |
| jump back                                | likewise, but ten: late reports look just the same   |
| just miss the deadline, ten times over   | go to the following slot from then on                |
| run on evenly, but arrive slots too late | are stale; only after 30 s is that taken as an offset |
| cannot number slots                      | are grouped by when they arrive                      |
"""

import logging
import math
from dataclasses import dataclass, field
from enum import StrEnum

JUMP_REPORTS = 3
SET_BACK_REPORTS = 10
PHASE_PERIODS = 10
LAG_S = 30.0
AWAITED_MISSES = 3
SLOW_SLOTS = 1.1
"""Reports that are further apart than this keep no step with the slots."""
STRAY_SLOTS = 0.75
"""How far from its slot a stamp may be. Above a half, so that jitter does not flip it."""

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

    period_ms: float
    stamp_ms: float
    slot: int
    at: float
    """When the first report with that stamp came."""
    remainder: float = 0.0
    """In slots: how far the stamp lies past its slot."""
    steps: tuple[float, float] = (1.0, 1.0)
    """Slots between its last three reports."""
    deferred_to: int | None = None
    """The slot that took that stamp's reports, if their own had ended."""
    doubt: _Doubt | None = None
    late_since: float | None = None
    kinds: set[str | None] = field(default_factory=set)
    """Without stamps: what it has sent for its latest slot."""

    @property
    def is_steady(self) -> bool:
        return self.doubt is None and self.late_since is None and self.deferred_to is None

    def slots_to(self, stamp_ms: float) -> float:
        return (stamp_ms - self.stamp_ms) / self.period_ms

    def slot_after(self, slots: float) -> int:
        """Remainders add up, or a period that is no whole number of slots would drift."""
        exact, whole = self.remainder + slots, round(slots)
        return self.slot + (whole if abs(exact - whole) <= STRAY_SLOTS else round(exact))

    def advance(self, stamp_ms: float, slot: int, now: float) -> None:
        if slot > self.slot:
            slots = self.slots_to(stamp_ms)
            self.remainder += slots - (slot - self.slot)
            self.steps = (self.steps[1], slots)
            self.stamp_ms, self.slot, self.at, self.deferred_to = stamp_ms, slot, now, None


class RoadClock:
    def __init__(self, period_s: float) -> None:
        self.closed = -1
        """The last slot that takes no more reports."""
        self._period_s = period_s
        self._period_ms = round(period_s * 1000, 3)
        self._newest = -1
        self._newest_at = 0.0
        self._pace_s = period_s
        """The wall time that the last slot took: more than the period in a slow simulation."""
        self._clocks: dict[str, _Clock] = {}

    def forget(self, node: str) -> None:
        self._clocks.pop(node, None)

    def is_deferred(self, node: str) -> bool:
        """Whether its latest reports went to a slot whose own time is yet to come."""
        return self._clocks[node].deferred_to is not None

    def awaited(self, slot: int) -> set[str]:
        """The nodes whose turn it is in `slot`. One that has gone quiet delays nobody."""
        awaited = set()
        for node, clock in self._clocks.items():
            if slot - 1 == clock.slot == self.closed and clock.steps == (1.0, 1.0):
                awaited.add(node)  # As below, but quick for the many that report in every slot.
                continue
            step = max(min(clock.steps), 1.0)
            quiet = self.closed - clock.slot >= AWAITED_MISSES * round(step)
            turn = round((slot - clock.slot - clock.remainder) / step)
            turns = (clock.slot_after(n * step) for n in range(max(turn - 1, 0), turn + 2))
            if not quiet and slot in turns:
                awaited.add(node)
        return awaited

    def place(self, node: str, stamp_ms: float, now: float, *, gap: bool = False) -> int | Unusable:
        """The slot of a report. `gap` says that we ourselves dropped the reports before it."""
        clock = self._clocks.get(node)
        if clock is None:
            return self._place_first(node, stamp_ms, now)
        if stamp_ms == clock.stamp_ms and clock.slot > self.closed and clock.is_steady:
            return clock.slot  # Another report of the same period
        slots = clock.slots_to(stamp_ms)
        slot = clock.slot_after(slots)
        if slot == clock.slot and clock.deferred_to is not None:
            return self._take(clock.deferred_to, now)
        horizon = self._newest + max(1, self._periods_since_newest(now))
        # A slow node's slot is off by its rounding and the others'. Its own pace vouches for it.
        vouched = slots > SLOW_SLOTS and abs(slots - (now - clock.at) / self._period_s) <= 0.5
        # The next slot takes its reports only if it will send none of its own for that one.
        free = clock.slot_after(slots + min(slots, clock.steps[1])) > self.closed + 1
        just_ended = vouched and free and max(self.closed - 2, clock.slot) < slot <= self.closed
        if just_ended or (slot > self.closed and (slot <= horizon + vouched or gap)):
            clock.advance(stamp_ms, slot, now)
            clock.doubt = clock.late_since = None
            clock.deferred_to = self.closed + 1 if just_ended else None
            return self._take(max(slot, self.closed + 1), now)
        if slot > horizon or slot < clock.slot or (clock.doubt and slot < self.closed):
            if self._borne_out(clock, stamp_ms, now, back=slot <= horizon):
                return self._align(node, stamp_ms, now, "jumped")
            return Unusable.CLOCK_JUMP if slot > horizon else Unusable.LATE
        if slot == clock.slot:
            return Unusable.LATE
        clock.advance(stamp_ms, slot, now)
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
        clock = self._clocks.setdefault(node, _Clock(self._period_ms, 0.0, slot, now))
        clock.advance(clock.stamp_ms + (slot - clock.slot) * self._period_ms, slot, now)
        clock.at, clock.kinds = now, {kind}
        return self._take(slot, now)

    def _place_first(self, node: str, stamp_ms: float, now: float) -> int | Unusable:
        exact = stamp_ms / self._period_ms
        slot, passed = round(exact), (now - self._newest_at) / self._period_s
        if self._newest >= 0 and not self.closed <= slot <= self._newest + 1 + math.floor(passed):
            return self._align(node, stamp_ms, now, "differs from the road's")
        self._clocks[node] = _Clock(self._period_ms, stamp_ms, slot, now, exact - slot)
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
        if back and periods > math.ceil(min(clock.steps) - 0.1):  # Strays, which bear nothing out.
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
        self._clocks[node] = _Clock(self._period_ms, stamp_ms, slot, now)
        return self._take(slot, now)
