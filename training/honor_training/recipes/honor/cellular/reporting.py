"""The UEs' reports in replay, and what the Controller knows from them."""

import numpy as np

from honor.cells import NO_LIMIT, SLOT_S
from honor.controller.latest import recent_s
from honor.policies.q_network import history
from honor.policies.q_network.features import RSRQ_TO_SINR_DB, Links
from honor.policies.q_network.scoring import in_question
from honor.reports import Indices
from honor.snapshot import SINR_FLOOR_DB
from honor_training.datasets.drives import COLUMNS, RSRQ, TICK_S
from honor_training.recipes.honor.cellular.channel import Channel
from honor_training.recipes.honor.cellular.conditions import NO_QUALITY
from honor_training.recipes.honor.cellular.connections import (
    ABSENT,
    EXECUTING,
    PREPARING,
    Connections,
)

EVENT_ENTERS_DB, EVENT_LEAVES_DB = 2, 0  # The default of docs/macro.md's `reports.events`
_WEAKEST_DB = -34  # TS 38.133 Table 10.1.6.1-1: -156 dBm
_SLOT_TICKS = round(SLOT_S / TICK_S)


class Reporting:
    COPIED = ("triggered", "latest", "news", "event", "state")

    def __init__(self, channel: Channel, rows: Connections, rng: np.random.Generator) -> None:
        self._channel, self._rows, self._rng, each = channel, rows, rng, channel.each
        self._period_s = each(lambda c: c.period_s).astype(np.float64)
        self._period = each(lambda c: max(round(c.period_s / TICK_S), 1))
        self._phase = channel.start + rng.integers(self._period)
        self._missing_share, self._events = (
            each(lambda c: c.missing_share),
            each(lambda c: c.events),
        )
        self._neighbours, self._quality = each(lambda c: c.neighbours), each(lambda c: c.quality)
        self._delay_s = each(lambda c: c.round_trip_s / 2)
        count = len(rows.ue)
        self.triggered = np.zeros((count, COLUMNS), dtype=np.bool_)
        self.latest = np.full((count, 3, COLUMNS), np.nan, dtype=np.float32)
        """Each link's level and quality, and when they were measured."""
        self.news, self.event = np.zeros((2, count), dtype=np.bool_)
        self.state = np.full((count, COLUMNS, history.NUMBERS), np.nan)

    def advance(self, tick: int) -> Indices:
        """The rows that are decided for now: at the end of a slot, or on any event report."""
        channel, rows, ue = self._channel, self._rows, self._rows.ue
        arrives = self._rng.random(rows.ues) >= self._missing_share
        periodic = ((tick - self._phase) % self._period == 0) & arrives
        self._report(np.flatnonzero(periodic[ue] & rows.served), tick, event=False)

        self.triggered[rows.connected_anew] = False
        own_db, best_db = rows.own(channel.level_db), channel.level_db.max(axis=1)[ue]
        near = np.flatnonzero((best_db > own_db + EVENT_LEAVES_DB) & self._events[ue] & rows.served)
        lead_db, before = channel.level_db[ue[near]] - own_db[near, None], self.triggered[near]
        after = lead_db > np.where(before, EVENT_LEAVES_DB, EVENT_ENTERS_DB)
        self.triggered.fill(False)
        self.triggered[near] = after
        fired = near[(after & ~before).any(axis=1) & arrives[ue[near]]]
        self._report(fired, tick, event=True)

        woken = np.full(channel.road[-1] + 1, tick % _SLOT_TICKS == 0)
        woken[channel.road[fired[fired < rows.ues]]] = True
        due = woken[channel.road[ue]]
        due[fired] = True
        decided = np.flatnonzero(due & self.news & (rows.state <= EXECUTING))
        self.news[decided] = False
        return decided

    def _report(self, at: Indices, tick: int, *, event: bool) -> None:
        """The serving cell and the strongest neighbours, in the steps of TS 38.133."""
        ue, own = self._rows.ue[at], (np.arange(len(at)), self._rows.serving[at])
        level_db = self._channel.level_db[ue]
        rank_db = np.where(self.triggered[at], level_db, -np.inf) if event else level_db.copy()
        rank_db[own] = np.inf
        last_db = np.sort(rank_db, axis=1)[own[0], -1 - self._neighbours[ue]]
        listed = rank_db >= np.maximum(last_db, _WEAKEST_DB)[:, None]
        quality, report = self._quality[ue, None], np.empty((len(at), 3, COLUMNS), np.float32)
        quality_db = np.floor(2 * self._channel.quality_db[ue]) / 2
        quality_db = np.maximum(quality_db + RSRQ_TO_SINR_DB * (quality == RSRQ), SINR_FLOOR_DB)
        report[:, 0], report[:, 2] = np.maximum(np.floor(level_db), _WEAKEST_DB), tick * TICK_S
        report[:, 1] = np.where(quality == NO_QUALITY, np.nan, quality_db)
        self.latest[at] = np.where(listed[:, None], report, self.latest[at] if event else np.nan)
        self.news[at], self.event[at] = True, event

    def links(self, at: Indices, tick: int) -> tuple[Indices, Links]:
        """These rows' history advances. Returns those in question, and what is known of them."""
        rows, cell, ue, now_s = self._rows, self._channel.cell, self._rows.ue[at], tick * TICK_S
        level_db, quality_db, time_s = self.latest[at].transpose(1, 0, 2)
        age_s = now_s - time_s + self._delay_s[ue, None]
        stale = age_s > recent_s(self._period_s[ue])[:, None]
        level_db[stale] = quality_db[stale] = np.nan
        heard = history.Heard(level_db, quality_db, age_s, rows.serving[at], self.event[at])
        history.advance(state := self.state[at], heard, now_s)
        self.state[at], asked = state, in_question(heard)
        at, ue, heard, state = at[asked], ue[asked], heard.take(asked), state[asked]

        # A handover under way counts on both its cells.
        own, ues = slice(rows.ues), np.arange(rows.ues)
        moving = (rows.state[own] == PREPARING) | (rows.state[own] == EXECUTING)
        held = np.zeros((rows.ues, COLUMNS), dtype=np.bool_)
        held[ues, rows.target[own]] = moving
        held[ues, rows.serving[own]] = rows.state[own] < ABSENT
        others = np.bincount(cell[held], minlength=cell.max() + 1)[cell[ue]] - held[ue]
        capacity, by_rsrq = np.full(len(at), NO_LIMIT), self._quality[ue] == RSRQ
        period_s = self._period_s[ue]
        return at, Links(heard, state, now_s, cell[ue], others, capacity, period_s, by_rsrq)
