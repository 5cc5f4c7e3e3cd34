"""Policies that score each vehicle's cells, and take the best assignment within the limits."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import scipy.optimize  # noqa: F401  Or the first contested slot would wait for the core to import it.

from honor._core import LAST_RESORT as LAST_RESORT
from honor._core import association, best_moves
from honor.association import Association
from honor.cells import NO_LIMIT, Cell, Road
from honor.policy import Policy
from honor.reports import NO_CELL, NOT_HEARD, Ids, Reports
from honor.reports import Floats as Floats
from honor.reports import Indices as Indices
from honor.reports import Mask as Mask
from honor.snapshot import SINR_FLOOR_DB, Limits, Snapshot, Vehicle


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


class _Seats(dict[Cell, int]):
    """`Road.seats`, asked once for each cell."""

    def __init__(self, road: Road) -> None:
        self.road = road

    def __missing__(self, cell: Cell) -> int:
        return self.setdefault(cell, int(min(self.road.seats(cell), NO_LIMIT)))


class ScoringPolicy(Policy):
    """It scores only the cells that each vehicle measured, so a longer road costs it no more."""

    def __init__(self, road: Road) -> None:
        super().__init__(road)
        self._last: tuple[Reports, Floats] | None = None
        self._seats = _Seats(road)

    @abstractmethod
    def measured_scores(self, snapshot: Snapshot) -> Floats:
        """Shaped like `snapshot.reports.cells`, whose column 0 is the serving cell."""

    def decide(self, snapshot: Snapshot) -> Association:
        self.score(snapshot)
        limits = snapshot.limits
        if self.fallbacks:
            limits = replace(limits, pinned=limits.pinned.union(self.fallbacks))
        intended = association(snapshot.reports.vehicle, snapshot.reports.serving, 1)
        intended.update(self.moves(snapshot.cells, limits))
        return intended

    def score(self, snapshot: Snapshot) -> None:
        """The first half of `decide`."""
        self._last, self.fallbacks = None, {}
        if len(snapshot.reports):
            self._last = snapshot.reports, self.measured_scores(snapshot)

    def moves(
        self, up: tuple[Cell, ...], limits: Limits, movable: Iterable[Vehicle] | None = None
    ) -> dict[Vehicle, tuple[Cell, ...]]:
        """The second half: who moves in the assignment with the best sum of the last scores."""
        if self._last is None:
            return {}
        if self._seats.road is not self.road:
            self._seats = _Seats(self.road)
        return best_moves(*self._last, limits, movable, up, self._seats)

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
