"""Drive logged channels again under another policy, many roads side by side.

This is the UEs' RRC layer and the Controller's logic on arrays, in ticks of 20 ms.
tests/training/test_cellular.py holds it to the simulator `macro` under the real Controller.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from honor.policies.a3 import A3Settings
from honor.policies.q_network.features import Links
from honor.reports import Floats, Indices, Mask
from honor.snapshot import USABLE_DB
from honor_training.datasets.drives import TICK_S, Drives
from honor_training.recipes.honor.cellular import connections
from honor_training.recipes.honor.cellular.channel import Channel
from honor_training.recipes.honor.cellular.conditions import Conditions, as_logged
from honor_training.recipes.honor.cellular.connections import CONNECTED, Connections
from honor_training.recipes.honor.cellular.downlink import Downlink
from honor_training.recipes.honor.cellular.reporting import Reporting

BATCH_UES = 4000


@dataclass(frozen=True, slots=True)
class News:
    """The rows that have reported since their last decision."""

    tick: int
    rows: Indices
    links: Links
    allowed: Mask
    """Rows by columns: the serving cell, and the targets that the Controller would allow."""


Policy: TypeAlias = Callable[[News], tuple[Floats, Mask | bool]]
"""Each link's score, and the rows that a fallback decided for."""
Steering: TypeAlias = Callable[["Replay"], Policy] | Sequence[A3Settings] | None
"""A policy through the RIC, with the backstop; each episode's A3 in the RAN; or as logged."""


class Replay:
    def __init__(
        self,
        episodes: Sequence[Drives],
        conditions: Sequence[Conditions],
        rng: np.random.Generator,
        rules: Sequence[A3Settings] | None = None,
        spare: int = 0,
    ) -> None:
        self.episodes, rules = episodes, rules or [given.backstop for given in conditions]
        self.channel = channel = Channel(episodes, conditions, rules, rng)
        first = np.concatenate([episode.first_column for episode in episodes])
        self.rows = Connections(channel, rules, first, spare)
        self.downlink = Downlink(episodes, channel, self.rows)
        self._reporting = Reporting(channel, self.rows, rng)
        self._round_trip = channel.each(lambda c: round(c.round_trip_s / TICK_S))

    def ticks(self, *, ran_steers: bool = True) -> Iterator[int]:
        for tick in range(self.channel.stop.max() + 1):
            self.channel.advance(tick)
            self.rows.advance(tick, ran_steers)
            yield tick
            self.downlink.advance()

    def news(self, tick: int) -> News | None:
        rows = self.rows
        if not len(at := self._reporting.advance(tick)):
            return None
        at, links = self._reporting.links(at, tick)
        if not len(at):
            return None
        own = np.arange(len(at)), rows.serving[at]
        free = (rows.state[at] == CONNECTED) & ~np.isnan(links.heard.level_db[own])
        allowed = (links.heard.level_db >= USABLE_DB) & free[:, None]
        allowed[own[0], rows.barred[at]] &= rows.barred_until[at] <= tick
        allowed[own] = True
        return News(tick, at, links, allowed)

    def command(self, at: Indices, column: Indices, tick: int) -> None:
        moving = column != self.rows.serving[at]
        arrival = tick + self._round_trip[self.rows.ue[at[moving]]]
        self.rows.prepare(at[moving], column[moving], arrival, by_ran=False)

    def copy(self, source: Indices, target: Indices) -> None:
        for part in self.rows, self.downlink, self._reporting:
            for name in part.COPIED:
                getattr(part, name)[target] = getattr(part, name)[source]

    def figures(self) -> Floats:
        """Episodes by handovers and failures per UE and second, and the mean throughput."""
        own, road = slice(self.rows.ues), self.channel.road
        counts = self.rows.counts[own, [connections.HANDOVERS, connections.FAILURES]].T
        totals = [np.bincount(road, each) for each in (*counts, self.downlink.megabits[own])]
        return np.array(totals).T / [[episode.ue_s] for episode in self.episodes]


def chosen(news: News, scores: Floats) -> Indices:
    best: Indices = np.where(news.allowed, scores, -np.inf).argmax(axis=1)
    return best


def estimate_all(episodes: Sequence[Drives], steering: Steering) -> Floats:
    """With the reports as they were logged."""
    batch = np.cumsum([len(episode.start) for episode in episodes]) // BATCH_UES
    edges = pairwise([0, *(np.flatnonzero(np.diff(batch)) + 1).tolist(), len(episodes)])
    return np.concatenate(
        [
            estimate(
                episodes[start:stop],
                list(map(as_logged, episodes[start:stop])),
                steering[start:stop] if isinstance(steering, Sequence) else steering,
            )
            for start, stop in edges
        ]
    )


def estimate(
    episodes: Sequence[Drives], conditions: Sequence[Conditions], steering: Steering
) -> Floats:
    """`Replay.figures`, and the share of the decisions that a fallback made."""
    rules = steering if isinstance(steering, Sequence) else None
    replay = Replay(episodes, conditions, np.random.default_rng(0), rules)
    decided, fell_back = np.zeros((2, replay.rows.ues))
    if steering is None:
        _follow_the_log(replay)
    else:
        policy = steering(replay) if callable(steering) else None
        for tick in replay.ticks():
            if policy and (news := replay.news(tick)):
                scores, left = policy(news)
                decided[news.rows] += 1
                fell_back[news.rows] += left
                replay.command(news.rows, chosen(news, scores), tick)
    total, by_fallback = (np.bincount(replay.channel.road, n) for n in (decided, fell_back))
    return np.column_stack([replay.figures(), by_fallback / np.maximum(total, 1)])


def _follow_the_log(replay: Replay) -> None:
    """Each handover is begun so that it ends when the logged one did."""
    rows, lead = replay.rows, connections.PREPARATION + connections.INTERRUPTION
    schedule, ues = defaultdict(list), 0
    for episode in replay.episodes:
        for tick, ue, column in episode.moves.tolist():
            schedule[max(tick - lead, 0)].append((ues + ue, column))
        ues += len(episode.start)
    wanted = np.full(ues, -1)
    for tick in replay.ticks(ran_steers=False):
        for ue, column in schedule.get(tick, ()):
            wanted[ue] = column
        ready = np.flatnonzero((wanted >= 0) & (rows.state == CONNECTED))
        moving = ready[wanted[ready] != rows.serving[ready]]
        rows.prepare(moving, wanted[moving], tick, by_ran=True)
        wanted[ready] = -1
