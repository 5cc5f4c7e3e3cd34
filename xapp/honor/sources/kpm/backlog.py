"""Notices when the whole road's reports were held up on their way, as behind a stalled RIC.

They then come in order and agree with each other, so only their pace shows that they are old.
"""

from collections import deque
from statistics import median_low

STALE_PERIODS = 2
"""A slot that comes, or that we come to, this much too late is recorded and not acted on."""
EVEN_SLOTS = 3
"""So many at the usual pace show that nothing more is queued: the road itself had paused."""
_PACE_SLOTS = 9


class Backlog:
    def __init__(self, period_s: float) -> None:
        self._period_s = period_s
        self._paces_s: deque[float] = deque(maxlen=_PACE_SLOTS)
        self._newest: tuple[int, float] | None = None
        self._behind_slots = self._excess_slots = 0.0
        self._even_slots = 0

    def late_slots(self, slot: int, now: float) -> float:
        """How much too late a slot comes. Call with its first report."""
        if self._newest is None:
            self._newest = slot, now
        elif slot > self._newest[0]:
            self._note(slot - self._newest[0], now - self._newest[1])
            self._newest = slot, now
        return max(self._behind_slots, self._excess_slots)

    def _note(self, slots: int, elapsed_s: float) -> None:
        self._paces_s.append(elapsed_s / slots)
        usual_s = max(median_low(self._paces_s), self._period_s)  # A simulation may be slower.
        excess_slots = self._excess_slots = elapsed_s / usual_s - slots
        self._even_slots = self._even_slots + 1 if -0.25 <= excess_slots <= STALE_PERIODS else 0
        settled = self._even_slots >= EVEN_SLOTS
        self._behind_slots = 0.0 if settled else max(self._behind_slots + excess_slots, 0.0)
