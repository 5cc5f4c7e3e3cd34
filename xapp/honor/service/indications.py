"""Hands each indication to the source that asked for it, and polls the sources in time."""

import asyncio
import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from honor.clock import Cancel, Clock
from honor.oam.counters import Counters
from honor.ric.interface import E2Message, Ric
from honor.service.e2_nodes import E2Nodes
from honor.service.lag import Lag
from honor.service.settings import XappSettings
from honor.sources.interface import Arrival, Source
from honor.sources.kpm.backlog import STALE_PERIODS
from honor.sources.kpm.source import KpmSource
from honor.sources.rrc.source import RrcSource


def open_sources(
    settings: XappSettings, heard: Callable[[E2Message | str], None], dropped: Counter[str]
) -> list[Source]:
    parts = settings.period_ms, settings.deadline_s, heard, dropped
    return [KpmSource(*parts), RrcSource(*parts)]


class Indications:
    def __init__(
        self,
        ric: Ric,
        nodes: E2Nodes,
        sources: Sequence[Source],
        clock: Clock,
        period_s: float,
        counters: Counters,
        take: Callable[[list[Arrival], float], None],
    ) -> None:
        self.crashed: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._ric = ric
        self._nodes = nodes
        self._sources = sources
        self._clock = clock
        self._period_s = period_s
        self._counters = counters
        self._take = take
        self._cancel_soon: Cancel | None = None
        self._cancel_deadline: Cancel | None = None
        self._behind_since: float | None = None
        self._lag = Lag(period_s)
        self._stopped = False

    def receive(self, indication: E2Message) -> None:
        if self._stopped:
            return
        self._counters.indications += 1
        node, request = self._nodes.steered.get(indication.node), self._ric.request_of(indication)
        if request:
            source = self._nodes.readers.get((request.node, request.function))
        else:
            source = next((s for s in self._sources if s.awaits_answer(indication.node)), None)
        if node and source:
            source.add(node, indication)
            self.poll_soon()
        else:
            self._counters.dropped["not_ours"] += 1

    def poll_soon(self) -> None:
        if self._cancel_soon is None:
            self._poll_when_dry(self._clock.now(), None)

    def problems(self) -> dict[str, str]:
        now = self._clock.now()
        return {node: text for each in self._sources for node, text in each.problems(now).items()}

    def catch_up(self) -> bool:
        """The RIC waits for us. Returns whether we still steer."""
        self._clock.tick()
        return not self._stopped

    def stop(self) -> None:
        self._stopped = True
        for cancel in filter(None, (self._cancel_soon, self._cancel_deadline)):
            cancel()

    def _poll_when_dry(self, since: float, seen: int | None) -> None:
        """Read on while the socket has more, so that a backlog is seen whole and skipped."""
        received, now = self._counters.indications, self._clock.now()
        if received != seen and now - since < self._period_s / 2:
            again = partial(self._poll_when_dry, since, received)
            self._cancel_soon = self._clock.call_at(now, again)
            return
        self._cancel_soon = None
        self._behind_since = None if received == seen else min(self._behind_since or since, since)
        self._poll(since, now)

    def _poll(self, since: float, now: float) -> None:
        try:
            arrivals = [arrival for source in self._sources for arrival in source.poll(now)]
            self._lag.worked(since, now)
            if arrivals:
                self._limit_age(arrivals[-1], now)
            self._take(arrivals, since)
            self._lag.worked(now, self._clock.now())
        except Exception as error:  # The event loop would log it and run on without steering.
            self.stop()
            self.crashed.set_exception(error)
            return
        if self._cancel_deadline:
            self._cancel_deadline()
        if due := [at for source in self._sources if (at := source.due_at) is not None]:
            self._cancel_deadline = self._clock.call_at(min(due), self.poll_soon)

    def _limit_age(self, newest: Arrival, now: float) -> None:
        """What has waited for us is older than its source can know."""
        patience_s = STALE_PERIODS * self._period_s
        if lag_s := self._lag.behind_s(newest.snapshot.time_s(self._period_s), now):
            newest.stale_at = min(newest.stale_at, now - lag_s + patience_s)
        if now - (self._behind_since or now) > patience_s:  # The socket has not run dry since.
            newest.stale_at = -math.inf
