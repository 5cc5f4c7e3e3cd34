"""How far the xApp's own work has put it behind the road.

A source cannot see this. Reports that queue at their sender come in order and at an even pace, and
the socket may even run dry between them.
"""

import math


class Lag:
    def __init__(self, period_s: float) -> None:
        self._period_s = period_s
        self._lag_s = self._busy_s = 0.0
        self._time_s, self._at = math.inf, -math.inf

    def worked(self, start: float, end: float) -> None:
        self._busy_s += end - start

    def behind_s(self, time_s: float, now: float) -> float:
        """Call it with the time of the newest Snapshot that has just been read."""
        passed_s, idle_s = time_s - self._time_s, now - self._at - self._busy_s
        if passed_s < 0 or idle_s >= self._period_s:  # After such a wait, nothing is queued.
            self._lag_s = 0.0
        else:  # Lindley's recursion for the wait in a queue
            self._lag_s = max(self._lag_s + self._busy_s - passed_s, 0.0)
        self._time_s, self._at, self._busy_s = time_s, now, 0.0
        return self._lag_s
