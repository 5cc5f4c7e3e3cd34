"""The time that the xApp's deadlines run on: the wall's, or a test bed's in lock step."""

import asyncio
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable

Cancel = Callable[[], object]


class Clock(ABC):
    @abstractmethod
    def now(self) -> float: ...

    @abstractmethod
    def call_at(self, when: float, callback: Callable[[], None]) -> Cancel: ...

    @abstractmethod
    def patience_s(self, usual_s: float) -> float:
        """The wall time to allow a peer that has `usual_s` on a real network."""

    @abstractmethod
    def tick(self) -> None:
        """The RIC has handed over all that it has, and waits for an answer."""


class WallClock(Clock):
    def now(self) -> float:
        return time.monotonic()

    def call_at(self, when: float, callback: Callable[[], None]) -> Cancel:
        loop, delay_s = asyncio.get_running_loop(), when - self.now()
        handle = loop.call_later(delay_s, callback) if delay_s > 0 else loop.call_soon(callback)
        return handle.cancel

    def patience_s(self, usual_s: float) -> float:
        return usual_s

    def tick(self) -> None:
        pass


class LockStepClock(Clock):
    """Stands still but for one period at each tick, so no peer is ever late."""

    def __init__(self, period_s: float) -> None:
        self._period_s = period_s
        self._now = 0.0
        self._calls: dict[object, tuple[float, Callable[[], None]]] = {}

    def now(self) -> float:
        return self._now

    def call_at(self, when: float, callback: Callable[[], None]) -> Cancel:
        key = object()
        self._calls[key] = when, callback
        return lambda: self._calls.pop(key, None)

    def patience_s(self, usual_s: float) -> float:
        return math.inf

    def tick(self) -> None:
        self.run_until(self._now + self._period_s)

    def run_until(self, end: float) -> None:
        """Make the calls that are due by `end`, each at its own time."""
        while self._calls:
            key = min(self._calls, key=lambda key: self._calls[key][0])
            if self._calls[key][0] > end:
                break
            when, callback = self._calls.pop(key)
            self._now = max(self._now, when)
            callback()
        self._now = end
