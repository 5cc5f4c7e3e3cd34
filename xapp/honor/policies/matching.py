"""Policies that score each vehicle's cells, and take the best assignment within the limits."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from honor.association import Association
from honor.cells import Cell, Road
from honor.policies.assignment import assign
from honor.policy import Policy
from honor.reports import NO_CELL, NOT_HEARD, Ids, Reports
from honor.reports import Floats as Floats
from honor.reports import Indices as Indices
from honor.reports import Mask as Mask
from honor.snapshot import SINR_FLOOR_DB, Limits, Snapshot, Vehicle

LAST_RESORT = 1e3
"""The cost of a link that is taken only to drain a cell or to repair an overfull one."""
_DRAINING_COST = 1e5


def floored(sinr_db: Floats) -> Floats:
    """Features read a cell that was not heard as the floor."""
    result: Floats = np.fmax(sinr_db, SINR_FLOOR_DB)
    return result


def lead_db(level_db: Floats, serving: Indices) -> Floats:
    level_db = floored(level_db)
    return level_db - level_db[np.arange(len(serving)), serving][:, None]


def triggered_scores(lead: Floats, fired: Mask, serving: Indices) -> Floats:
    """For a rule with a trigger: staying is worth 0, and a link that has fired its lead."""
    scores = np.where(fired, lead, lead - LAST_RESORT)
    scores[np.arange(len(serving)), serving] = 0.0
    return scores


class ScoringPolicy(Policy):
    """It scores only the cells that each vehicle measured, so a longer road costs it no more."""

    def __init__(self, road: Road) -> None:
        super().__init__(road)
        self._last: tuple[Reports, Floats] | None = None

    @abstractmethod
    def measured_scores(self, snapshot: Snapshot) -> Floats:
        """Shaped like `snapshot.reports.cells`, whose column 0 is the serving cell."""

    def decide(self, snapshot: Snapshot) -> Association:
        self.score(snapshot)
        limits = snapshot.limits
        if self.fallbacks:
            limits = replace(limits, pinned=limits.pinned.union(self.fallbacks))
        return self.match(snapshot.cells, limits)

    def score(self, snapshot: Snapshot) -> None:
        """The first half of `decide`."""
        self._last, self.fallbacks = None, {}
        if len(snapshot.reports):
            self._last = snapshot.reports, self.measured_scores(snapshot)

    def match(self, up: tuple[Cell, ...], limits: Limits) -> Association:
        """The second half: the assignment with the best sum of the last scores."""
        if self._last is None:
            return {}
        reports, scores = self._last
        if not np.isfinite(scores[:, 0]).all():
            raise ValueError("the score of a vehicle's serving cell is not a finite number")
        named, index = np.unique(reports.cells, return_inverse=True)
        index, cells = index.reshape(reports.cells.shape), named.tolist()
        seats = np.array([self.road.seats(cell) for cell in cells])
        takers = set(up) - limits.closed
        is_open = np.array([cell in takers for cell in cells])
        if limits.promised:
            load = np.bincount(index[:, 0], minlength=len(cells))
            free = seats - [limits.promised.get(cell, 0) for cell in cells]
            is_open &= load <= free
            seats = np.maximum(free, np.minimum(load, seats))  # A promise evicts no one.
        allowed = is_open[index] & _targets(reports, limits) & np.isfinite(scores)
        limited = np.where(allowed, scores.astype(np.float64), -np.inf)
        limited[:, 0] = scores[:, 0]
        if limits.draining:
            limited[np.isin(reports.cells[:, 0], list(limits.draining)), 0] -= _DRAINING_COST
        if limits.unwanted:
            in_use = zip(reports.vehicle.tolist(), reports.cells[:, 0].tolist(), strict=True)
            limited[[link in limits.unwanted for link in in_use], 0] -= _DRAINING_COST
        rows = np.arange(len(reports))
        chosen = reports.cells[rows, assign(limited, np.zeros_like(rows), seats, index)]
        return {v: (c,) for v, c in zip(reports.vehicle.tolist(), chosen.tolist(), strict=True)}

    def values(self, vehicle: Vehicle) -> Mapping[Cell, float]:
        if self._last is None:
            return {}
        reports, scores = self._last
        row = int(np.searchsorted(reports.vehicle, vehicle))
        if row == len(reports) or reports.vehicle[row] != vehicle:
            return {}
        shown = (reports.level_db[row] > NOT_HEARD) & (scores[row] > -LAST_RESORT / 2)
        return dict(
            zip(reports.cells[row, shown].tolist(), scores[row, shown].tolist(), strict=True)
        )


def _targets(reports: Reports, limits: Limits) -> Mask:
    """The links that are usable and not barred, of vehicles that may move and know their own."""
    level_db = reports.level_db
    targets: Mask = (level_db >= limits.usable_db) & ~np.isnan(level_db[:, :1])
    if limits.pinned:
        targets[[vehicle in limits.pinned for vehicle in reports.vehicle.tolist()]] = False
    if limits.barred:
        rows = {vehicle: row for row, vehicle in enumerate(reports.vehicle.tolist())}
        for vehicle, cell in limits.barred:
            if vehicle in rows:
                targets[rows[vehicle]] &= reports.cells[rows[vehicle]] != cell
    return targets


class MatchingPolicy(ScoringPolicy):
    """It scores a matrix with a column for every cell of the road, which is easiest to write."""

    def __init__(self, road: Road) -> None:
        super().__init__(road)
        self.column = {cell: index for index, cell in enumerate(road.cells)}

    @abstractmethod
    def scores(self, snapshot: Snapshot, sinr_db: Floats, serving: Indices) -> Floats:
        """Finite scores, shaped like `sinr_db`: a row per vehicle, a column per `self.column`.

        `sinr_db` holds the levels, and NaN for a cell that was not measured or not heard.
        """

    def measured_scores(self, snapshot: Snapshot) -> Floats:
        reports = snapshot.reports
        for cell in (*snapshot.cells, *reports.cells[:, 0].tolist()):
            self.column.setdefault(cell, len(self.column))
        at = np.arange(len(reports))[:, None], self._columns(reports.cells)
        # Padding, and cells that are not on the road, land in a last column that is cut off.
        sinr_db = np.full((len(reports), len(self.column) + 1), np.nan, dtype=np.float32)
        sinr_db[at] = np.where(reports.level_db > NOT_HEARD, reports.level_db, np.nan)
        sinr_db = sinr_db[:, :-1]
        scores = np.asarray(self.scores(snapshot, sinr_db, at[1][:, 0].copy()))
        if scores.shape != sinr_db.shape:
            raise ValueError(f"`scores` gave the shape {scores.shape}, not {sinr_db.shape}")
        return np.where(at[1] < 0, -np.inf, scores[at])

    def _columns(self, cells: Ids) -> Indices:
        named, index = np.unique(cells, return_inverse=True)
        columns = np.array([self.column.get(cell, NO_CELL) for cell in named.tolist()], np.intp)
        return columns[index.reshape(cells.shape)]
