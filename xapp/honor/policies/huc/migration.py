"""Algorithm 1's frame: each vehicle's best RSU cluster (Stage I), then a matching (Stage II)."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Collection, Mapping, Sequence, Set
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.optimize import linear_sum_assignment

from honor.association import Association
from honor.cells import Cell, Road
from honor.policies.huc.road import vaps_of
from honor.policy import Policy
from honor.snapshot import SINR_FLOOR_DB, Limits, Snapshot, Vehicle, VehicleReport

Cluster: TypeAlias = tuple[Cell, ...]

_STRANDED = -1e5
"""The worth of staying on cells that are lost or draining: below that of any real choice."""
_UNSEATED = -1e8
"""The worth of staying on a cell without a seat there, which only an overfull cell forces."""


class Offer(NamedTuple):
    """What one vehicle brings to Stage II."""

    alone: Mapping[Cell, float]
    """The worth of each cell that would serve it alone."""
    cluster: Collection[Cell] = ()
    """Its best RSUs, if any."""
    worth: float = 0.0


def in_order(members: Collection[Cell], report: VehicleReport) -> Cluster:
    """The primary stays if it can. Else a newcomer takes its place, which is one control."""
    primary = report.serving[0]
    if primary not in members:
        ranks = {c: (c not in report.serving, report.sinr_db.get(c, -np.inf)) for c in members}
        primary = max(sorted(members), key=ranks.__getitem__)
    return primary, *sorted(cell for cell in members if cell != primary)


def _may_serve(report: VehicleReport, cell: Cell, limits: Limits, is_open: Set[Cell]) -> bool:
    """A member that is reported at the floor has gone out of coverage."""
    level_db = report.sinr_db[cell]
    if cell in report.serving:
        to_leave = cell in limits.draining or (report.vehicle, cell) in limits.unwanted
        return not to_leave and level_db > SINR_FLOOR_DB
    barred = (report.vehicle, cell) in limits.barred
    return cell in is_open and level_db >= limits.usable_db and not barred


class MigrationPolicy(Policy):
    """With clusters of one, the RSUs too are matched in Stage II, up to their capacity."""

    from_paper = True

    def __init__(self, road: Road, cluster_size: int | None = None) -> None:
        super().__init__(road)
        self.cluster_size = cluster_size or road.cluster_size
        self._vaps = frozenset(vaps_of(road))
        self._offers: dict[Vehicle, Offer] = {}

    @abstractmethod
    def offer(self, report: VehicleReport, rsus: Sequence[Cell], alone: Sequence[Cell]) -> Offer:
        """Value each of `alone`, and find the best cluster of `rsus`. All of them were heard."""

    def decide(self, snapshot: Snapshot) -> Association:
        limits, reports = snapshot.limits, snapshot.vehicles
        is_open = set(snapshot.cells) - limits.closed
        load = Counter(cell for report in reports for cell in report.serving)
        load.update(limits.promised)
        is_open -= {cell for cell in limits.promised if load[cell] > self.road.seats(cell)}
        self._offers = {}
        for report in reports:
            rsus, alone = [], []
            for cell in sorted(report.sinr_db) if report.vehicle not in limits.pinned else ():
                member = cell in report.serving
                if not _may_serve(report, cell, limits, is_open):
                    continue
                if self._is_matched(cell):
                    alone.append(cell)
                elif member or load[cell] < self.road.capacity:
                    rsus.append(cell)
            self._offers[report.vehicle] = offer = self.offer(report, rsus, alone)
            # The paper's RSUs have room for all. Where they do not, the first to ask gets it.
            load.update(cell for cell in offer.cluster if cell not in report.serving)
        return self._match(reports)

    def values(self, vehicle: Vehicle) -> Mapping[Cell, float]:
        offer = self._offers.get(vehicle, Offer({}))
        return {**dict.fromkeys(offer.cluster, offer.worth), **offer.alone}

    def _is_matched(self, cell: Cell) -> bool:
        return self.cluster_size == 1 or cell in self._vaps

    def _match(self, reports: Sequence[VehicleReport]) -> Association:
        """Eq. 18 and 19, but a pair that cannot be weighs -inf: a 0 would beat a negative utility.

        The columns are the seats of the matched cells, then each vehicle's own cluster.
        """
        offers = [self._offers[report.vehicle] for report in reports]
        rows = [dict(offer.alone) for offer in offers]
        own = [offer.worth if offer.cluster else _STRANDED for offer in offers]
        for index, report in enumerate(reports):
            if self._is_matched(report.serving[0]) and not offers[index].cluster:
                rows[index].setdefault(report.serving[0], _STRANDED)
                own[index] = _UNSEATED
        seats: list[Cell] = []
        columns: dict[Cell, slice] = {}
        for cell, takers in Counter(cell for row in rows for cell in row).items():
            count = min(self.road.seats(cell), takers)
            columns[cell] = slice(len(seats), len(seats) + count)
            seats += [cell] * count
        weights = np.full((len(reports), len(seats) + len(reports)), -np.inf)
        for index, row in enumerate(rows):
            weights[index, len(seats) + index] = own[index]
            for cell, worth in row.items():
                weights[index, columns[cell]] = worth
        chosen = linear_sum_assignment(weights, maximize=True)[1].tolist()
        association = {}
        for report, offer, seat, row in zip(reports, offers, chosen, rows, strict=True):
            if seat < len(seats) and row[seats[seat]] > _STRANDED:
                association[report.vehicle] = in_order([seats[seat]], report)
            elif seat >= len(seats) and offer.cluster:
                association[report.vehicle] = in_order(offer.cluster, report)
            else:
                association[report.vehicle] = report.serving
        return association
