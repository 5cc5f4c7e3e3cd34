"""Each UE's connection in replay, after TR 36.839 5.2, with the default timers of docs/macro.md.

There is a row for each UE, and spare rows in which training follows a UE after another choice.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from honor.policies.a3 import A3Settings
from honor.reports import Indices, Mask
from honor_training.datasets.drives import COLUMNS, TICK_S
from honor_training.recipes.honor.cellular.channel import Channel

CONNECTED, PREPARING, EXECUTING, FAILED, ABSENT = range(5)
Q_OUT_DB, Q_IN_DB = -8, -6
# In ticks. N310 is longer than its 110 ms by what whole ticks add to a report and a preparation.
N310, N311, T310 = 7, 2, 50
PREPARATION, INTERRUPTION, REESTABLISHMENT = 3, 2, 10
BACK_OFF = 50
NEVER = 2**30
HANDOVERS, FAILURES, BY_RAN, QUICK_RETURNS, RISK = range(5)
RISK_DB = 0.7
"""`RISK` counts failures, but a handover that only just made it or missed counts by its margin.
That says more than the few that fail."""


class Connections:
    COPIED = (
        *("ue", "state", "ends", "serving", "target", "in_a_row", "t310_ends", "led"),
        *("by_ran", "left", "arrived", "barred", "barred_until", "counts"),
    )

    def __init__(
        self, channel: Channel, rules: Sequence[A3Settings], first: Indices, spare: int
    ) -> None:
        self._channel, self._first = channel, first
        self.ues, rows = len(first), len(first) + spare
        self.ue = np.arange(rows) % self.ues
        self.state = np.full(rows, ABSENT)
        self.ends, self.serving, self.target, self.in_a_row = np.zeros((4, rows), dtype=np.intp)
        self.left, self.arrived, self.barred, self.barred_until = np.full((4, rows), -1)
        self.t310_ends = np.full(rows, NEVER)
        self.led = np.zeros((rows, COLUMNS), dtype=np.int16)
        self.by_ran = np.zeros(rows, dtype=np.bool_)
        self.counts = np.zeros((rows, 5))
        self._lately_db = np.zeros((N310, *channel.monitored_db.shape), dtype=np.float32)
        self.connected_anew: Indices = np.zeros(0, dtype=np.intp)
        bars = [(r.offset_db + r.hysteresis_db, round(r.ttt_ms / 1000 / TICK_S)) for r in rules]
        self._bar_db, self._ttt = np.array(bars, dtype=np.float32)[channel.road].T

    @property
    def served(self) -> Mask:
        return self.state <= PREPARING

    def own(self, values: NDArray[Any]) -> NDArray[Any]:
        """Per row, the serving cell's entry of an array of UEs by columns."""
        own: NDArray[Any] = values.ravel()[self.ue * COLUMNS + self.serving]
        return own

    def prepare(self, rows: Indices, target: Indices, tick: Indices | int, by_ran: bool) -> None:
        self.state[rows], self.ends[rows] = PREPARING, tick + PREPARATION
        self.target[rows], self.by_ran[rows] = target, by_ran

    def advance(self, tick: int, ran_steers: bool) -> None:
        channel = self._channel
        self.state[tick == channel.stop[self.ue]] = ABSENT
        self._lately_db[tick % N310] = channel.monitored_db
        self._monitor(tick)
        if ran_steers:
            self._run_a3(tick)
        due = np.flatnonzero((self.ends <= tick) & (self.state > CONNECTED) & (self.state < ABSENT))
        state = self.state[due]
        prepared, executed, failed = (due[state == s] for s in (PREPARING, EXECUTING, FAILED))
        self.state[prepared], self.ends[prepared] = EXECUTING, tick + INTERRUPTION
        late = self.t310_ends[prepared] < NEVER
        margin_db = (
            self._lately_db[:, self.ue[prepared], self.serving[prepared]].max(axis=0) - Q_OUT_DB
        )
        risk = expit(-margin_db / RISK_DB)
        self.counts[prepared, RISK] += np.where(late & (risk < 0.5), 0, risk - late)
        self._fail(prepared[late], tick)
        margin_db = channel.monitored_db[self.ue[executed], self.target[executed]] - Q_OUT_DB
        lost = margin_db < 0
        self.counts[executed, RISK] += expit(-margin_db / RISK_DB) - lost
        self._fail(executed[lost], tick)
        done = executed[~lost]
        back = (self.target[done] == self.left[done]) & (tick - self.arrived[done] < 1 / TICK_S)
        self.counts[done, HANDOVERS] += 1
        self.counts[done, BY_RAN] += self.by_ran[done]
        self.counts[done, QUICK_RETURNS] += back
        self.left[done], self.serving[done] = self.serving[done], self.target[done]

        heard_db = channel.monitored_db[self.ue[failed]]
        found = heard_db.max(axis=1) > Q_IN_DB
        self.serving[failed[found]], self.left[failed] = heard_db[found].argmax(axis=1), -1
        new = np.flatnonzero(tick == channel.start)
        best = channel.monitored_db[new].argmax(axis=1)
        self.serving[new] = np.where(self._first[new] < 0, best, self._first[new])
        self.connected_anew = rows = np.concatenate([done, failed[found], new])
        self.state[rows], self.t310_ends[rows], self.arrived[rows] = CONNECTED, NEVER, tick
        self.in_a_row[rows] = self.led[rows] = 0

    def _monitor(self, tick: int) -> None:
        """TS 38.331 5.3.10."""
        sinr_db, running = self.own(self._channel.monitored_db), self.t310_ends < NEVER
        crossed = np.where(running, sinr_db > Q_IN_DB, sinr_db < Q_OUT_DB) & self.served
        self.in_a_row = (self.in_a_row + 1) * crossed
        turned = np.flatnonzero(self.in_a_row == np.where(running, N311, N310))
        self.in_a_row[turned] = 0
        self.t310_ends[turned] = np.where(running[turned], NEVER, tick + T310)
        self._fail(np.flatnonzero((self.t310_ends <= tick) & self.served), tick)

    def _run_a3(self, tick: int) -> None:
        """TS 38.331 5.5.4.4. Only the few rows with a neighbour over the bar are looked at."""
        ran_db = self._channel.ran_db
        bar_db = self.own(ran_db) + self._bar_db[self.ue]
        over = (ran_db.max(axis=1)[self.ue] > bar_db) & (self.state == CONNECTED)
        rows = np.flatnonzero(over)
        levels_db = ran_db[self.ue[rows]]
        led = (self.led[rows] + 1) * (levels_db > bar_db[rows, None])
        led[np.arange(len(rows)), self.serving[rows]] = 0
        self.led.fill(0)
        self.led[rows] = led
        ripe = led > self._ttt[self.ue[rows], None]
        fired = ripe.any(axis=1)
        target = np.where(ripe, levels_db, -np.inf)[fired].argmax(axis=1)
        self.prepare(rows[fired], target, tick, by_ran=True)

    def _fail(self, rows: Indices, tick: int) -> None:
        if not len(rows):
            return
        tried = rows[self.state[rows] != CONNECTED]
        self.counts[tried, HANDOVERS] += 1
        self.counts[tried, BY_RAN] += self.by_ran[tried]
        self.counts[rows[:, None], [FAILURES, RISK]] += 1
        ours = tried[~self.by_ran[tried]]
        self.barred[ours], self.barred_until[ours] = self.target[ours], tick + BACK_OFF
        self.state[rows], self.ends[rows] = FAILED, tick + REESTABLISHMENT
