"""Policies that score each vehicle's cells, and take the best assignment within the limits."""

from abc import abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import chain
from operator import gt

import numpy as np

from honor._core import LAST_RESORT as LAST_RESORT
from honor._core import count_cells, is_tempted
from honor.association import Association
from honor.cells import Cell, Road
from honor.policies.assignment import assign
from honor.policy import Policy
from honor.reports import NO_CELL, NOT_HEARD, Ids, Reports, among, cell_tuples, rows_with
from honor.reports import Floats as Floats
from honor.reports import Indices as Indices
from honor.reports import Mask as Mask
from honor.snapshot import SINR_FLOOR_DB, Limits, Snapshot, Vehicle

_DRAINING_COST = 1e5
_RULED_OUT = np.float64(-np.inf)  # It widens a policy's float32, which the costs above would blur.


def floored(sinr_db: Floats) -> Floats:
    """Features read a cell that was not heard as the floor."""
    result: Floats = np.fmax(sinr_db, SINR_FLOOR_DB)
    return result


def _own_links(serving: Indices | None) -> tuple[Indices | slice, Indices | int]:
    """Picks each row's serving cell, which is column 0 unless `serving` says otherwise."""
    return (slice(None), 0) if serving is None else (np.arange(len(serving)), serving)


def lead_db(level_db: Floats, serving: Indices | None = None) -> Floats:
    level_db = floored(level_db)
    return level_db - level_db[_own_links(serving)][:, None]


def triggered_scores(lead: Floats, fired: Mask, serving: Indices | None = None) -> Floats:
    """For a rule with a trigger: staying is worth 0, and a link that has fired its lead."""
    scores = np.where(fired, lead, lead - LAST_RESORT)
    scores[_own_links(serving)] = 0.0
    return scores


class _Primaries:
    """Each vehicle's primary cell. Between two event reports, that seldom changes."""

    def __init__(self, reports: Reports) -> None:
        self._vehicle, self._cell = reports.vehicle, reports.cells[:, :1]
        self._reports, self._key = reports, (self._vehicle.tobytes(), self._cell.tobytes())
        self._road: Road | None = None
        self._overfill = False

    def hold_for(self, reports: Reports) -> bool:
        if reports is not self._reports:
            if self._key != (reports.vehicle.tobytes(), reports.cells[:, 0].tobytes()):
                return False
            self._reports = reports
        return True

    @cached_property
    def association(self) -> dict[Vehicle, tuple[Cell, ...]]:
        return dict(zip(self._vehicle.tolist(), cell_tuples(self._cell), strict=True))

    @cached_property
    def load(self) -> dict[Cell, int]:
        return count_cells(self._cell)

    def overfill(self, road: Road) -> bool:
        if road is not self._road:
            self._road = road
            self._overfill = any(map(gt, self.load.values(), map(road.seats, self.load)))
        return self._overfill


class ScoringPolicy(Policy):
    """It scores only the cells that each vehicle measured, so a longer road costs it no more."""

    def __init__(self, road: Road) -> None:
        super().__init__(road)
        self._last: tuple[Reports, Floats] | None = None
        self._primaries = _Primaries(Reports.of(()))

    @abstractmethod
    def measured_scores(self, snapshot: Snapshot) -> Floats:
        """Shaped like `snapshot.reports.cells`, whose column 0 is the serving cell."""

    def decide(self, snapshot: Snapshot) -> Association:
        self.score(snapshot)
        limits = snapshot.limits
        if self.fallbacks:
            limits = replace(limits, pinned=limits.pinned.union(self.fallbacks))
        return self._primaries_of(snapshot.reports).association | self.moves(snapshot.cells, limits)

    def score(self, snapshot: Snapshot) -> None:
        """The first half of `decide`."""
        self._last, self.fallbacks = None, {}
        if len(snapshot.reports):
            self._last = snapshot.reports, self.measured_scores(snapshot)

    def moves(self, up: tuple[Cell, ...], limits: Limits) -> dict[Vehicle, tuple[Cell, ...]]:
        """The second half: who moves in the assignment with the best sum of the last scores."""
        if self._last is None:
            return {}
        reports, scores = self._last
        primaries = self._primaries_of(reports)
        load, overfull = primaries.load, primaries.overfill(self.road)
        if not (is_tempted(scores) or overfull or limits.draining or limits.unwanted):
            return {}
        scores = _within(limits, reports, scores)
        wishing = rows_with(scores > scores[:, :1])
        if not (overfull or len(wishing)):
            return {}

        named = sorted({NO_CELL, *up, *load})
        takers, promised = set(up) - limits.closed, limits.promised
        seats, served = np.array([(self.road.seats(c), load.get(c, 0)) for c in named]).T
        free = seats - [promised.get(cell, 0) for cell in named]
        is_open = np.array([cell in takers for cell in named]) & (served <= free)
        seats = np.maximum(free, np.minimum(served, seats))  # A promise evicts no one.

        def links(rows: Indices) -> tuple[Floats, Indices]:
            """Their scores, and their cells as indices of `named`."""
            cells, ids = reports.cells[rows], np.array(named)
            index = ids[:-1].searchsorted(cells)
            allowed = is_open[index] & (ids[index] == cells)
            allowed[:, 0] = True
            return np.where(allowed, scores[rows], -np.inf), index

        # The vehicles that would rather stay count only if some cell cannot seat all who want it.
        rows = wishing
        wished, index = links(rows)
        column = wished.argmax(axis=1)
        arriving = np.bincount(index[np.arange(len(rows)), column], minlength=len(named))
        if (served + arriving - np.bincount(index[:, 0], minlength=len(named)) > seats).any():
            rows = np.arange(len(reports))
            wished, index = links(rows)
            column = assign(wished, np.zeros_like(rows), seats, index)
        rows, column = rows[column > 0], column[column > 0]
        targets = zip(reports.cells[rows, column].tolist())
        return dict(zip(reports.vehicle[rows].tolist(), targets, strict=True))

    def values(self, vehicle: Vehicle) -> Mapping[Cell, float]:
        if self._last is None:
            return {}
        reports, scores = self._last
        row = int(reports.vehicle.searchsorted(vehicle))
        if row == len(reports) or reports.vehicle[row] != vehicle:
            return {}
        links = (array[row].tolist() for array in (reports.cells, reports.level_db, scores))
        return {
            cell: score
            for cell, level_db, score in zip(*links, strict=True)
            if level_db > NOT_HEARD and score > -LAST_RESORT / 2
        }

    def _primaries_of(self, reports: Reports) -> _Primaries:
        if not self._primaries.hold_for(reports):
            self._primaries = _Primaries(reports)
        return self._primaries


def _within(limits: Limits, reports: Reports, scores: Floats) -> Floats:
    """-inf for a link that is too weak or barred, or whose vehicle must stay or lacks its own."""
    level_db, vehicles = reports.level_db, reports.vehicle
    allowed = (level_db >= limits.usable_db) & np.isfinite(scores)
    allowed[np.isnan(level_db[:, 0])] = False
    if limits.pinned:
        allowed[among(vehicles, limits.pinned)] = False
    if limits.barred:
        allowed &= ~_named(reports, limits.barred)
    allowed[:, 0] = True
    limited = np.where(allowed, scores, _RULED_OUT)
    if limits.draining:
        limited[among(reports.cells[:, 0], limits.draining), 0] -= _DRAINING_COST
    if limits.unwanted:
        limited[_named(reports, limits.unwanted)[:, 0], 0] -= _DRAINING_COST
    return limited


def _named(reports: Reports, links: Collection[tuple[Vehicle, Cell]]) -> Mask:
    """Shaped like the reports' cells: which of them are among `links`."""
    vehicle, cell = np.fromiter(chain.from_iterable(links), np.int64).reshape(-1, 2).T
    row = reports.vehicle[:-1].searchsorted(vehicle)
    same = (reports.cells[row] == cell[:, None]) & (reports.vehicle[row] == vehicle)[:, None]
    link, column = same.nonzero()
    named = np.zeros(reports.cells.shape, dtype=np.bool_)
    named[row[link], column] = True
    return named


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
