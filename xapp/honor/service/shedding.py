"""Keeps an xApp that is past its limit in time, by deciding only for the UEs that need it most."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from itertools import compress

import numpy as np

from honor._core import count_cells
from honor.association import Association
from honor.cells import Cell
from honor.controller.alarms import SHOWN_S
from honor.oam.counters import Counters
from honor.policy import Policy
from honor.reports import Floats, ReportKind, among
from honor.snapshot import Snapshot, Vehicle

BUSY, EASY = 0.9, 0.75
"""Shares of the time. Above the first, fewer UEs are decided for, and below the second, more."""
WINDOW_PERIODS = 3
FALL, RISE = 0.6, 1.15
LEAST_UES, LEAST_SHARE = 64, 0.1
"""To shed more would save next to nothing, because every report is still read."""


class Shedding:
    def __init__(self, period_s: float, counters: Counters) -> None:
        self.most_ues: int | None = None
        """`None` while the xApp keeps up."""
        self._window_s = WINDOW_PERIODS * period_s
        self._counters = counters
        self._since: float | None = None
        self._busy_s = 0.0
        self._was_busy = False
        self._shed_at = -math.inf

    def worked(self, start: float, end: float, ues: int) -> None:
        """One stretch of reading and deciding, with `ues` on the road."""
        self._since = start if self._since is None else self._since
        self._busy_s += end - start
        if end - self._since < self._window_s:
            return
        share, least = self._busy_s / (end - self._since), max(LEAST_UES, round(LEAST_SHARE * ues))
        most = self.most_ues or ues
        if share > BUSY and self._was_busy:  # One stall is no overload.
            most = round(most * FALL)
        elif share < EASY:
            most = math.ceil(most * RISE)
        self.most_ues = max(most, least) if max(most, least) < ues else None
        self._since, self._busy_s, self._was_busy = end, 0.0, share > BUSY
        if self.most_ues:
            self._shed_at = end

    def alarm(self, now: float) -> str | None:
        if now - self._shed_at > SHOWN_S:
            return None
        return (
            "the xApp cannot keep up, so the UEs that need a handover least are left to the RAN: "
            "give it a faster core, a longer `period_ms` or fewer nodes"
        )

    def around(self, policy: Policy) -> Policy:
        most = self.most_ues
        return policy if most is None else _ForTheNeediest(policy, most, self._counters)


class _ForTheNeediest(Policy):
    """The others stay where they are, and keep their seats."""

    def __init__(self, policy: Policy, most_ues: int, counters: Counters) -> None:
        super().__init__(policy.road)
        self.spec, self.model_sha256 = policy.spec, policy.model_sha256
        self.sees_unmeasured = policy.sees_unmeasured
        self._policy, self._most_ues, self._counters = policy, most_ues, counters

    def decide(self, snapshot: Snapshot) -> Association:
        association = self._policy.decide(self._neediest(snapshot))
        self.fallbacks = self._policy.fallbacks
        return association

    def values(self, vehicle: Vehicle) -> Mapping[Cell, float]:
        return self._policy.values(vehicle)

    def _neediest(self, snapshot: Snapshot) -> Snapshot:
        reports, limits = snapshot.reports, snapshot.limits
        if len(reports) <= self._most_ues:
            return snapshot
        self._counters.shed_ues += len(reports) - self._most_ues
        self._counters.shedding_slots += 1
        kept = np.zeros(len(reports), dtype=np.bool_)
        kept[np.argpartition(-need_db(snapshot), self._most_ues)[: self._most_ues]] = True
        seats = Counter(count_cells(reports.serving[~kept]))
        identities, periods_s = snapshot.identities, snapshot.periods_s
        return replace(
            snapshot,
            reports=reports.take(kept),
            limits=replace(
                limits,
                promised=seats + Counter(limits.promised),
                unseen=seats + Counter(limits.unseen),
            ),
            identities=identities and tuple(compress(identities, kept.tolist())),
            periods_s=None if periods_s is None else periods_s[kept],
        )


def need_db(snapshot: Snapshot) -> Floats:
    """How far each UE's best neighbour lies above its own cell.

    One that must leave its cell, or that has just sent an event report, comes before all others.
    One whose own cell is not measured cannot move, and comes last.
    """
    reports, limits = snapshot.reports, snapshot.limits
    level_db = reports.level_db.T.copy()
    best_db = np.fmax.reduce(level_db[1:], initial=-np.inf)
    lead_db = np.subtract(best_db, level_db[0], where=best_db > -np.inf, out=best_db)
    urgent = reports.kind == ReportKind.EVENT
    if limits.draining:
        urgent |= among(reports.serving[:, 0], limits.draining)
    if limits.unwanted:
        urgent |= among(reports.vehicle, {v for v, _ in limits.unwanted - limits.barred})
    return np.where(np.isnan(level_db[0]), -np.inf, np.where(urgent, np.inf, lead_db))
