"""The optimum of problem (P) over known channels, under C1 to C6.

Vehicles meet only at the VAPs (C4). So dynamic programming finds each vehicle's best RSU clusters
between any two slots on a VAP, and a small integer program shares out the VAPs.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import coo_array

from honor.association import Association
from honor.errors import InputError
from honor.policies.huc.migration import in_order
from honor.policy import Policy
from honor.snapshot import SINR_FLOOR_DB, Snapshot
from honor_sim.freeway import FreewayRan
from honor_sim.freeway.episode import Array

Members: TypeAlias = tuple[int, ...]
"""Indices into the road's cells."""

MAX_RSUS_IN_COVERAGE = 12
MAX_SLOTS = 400


class _Stop(NamedTuple):
    """One slot on a VAP. Slot -1 is the vehicle's start, and the one after the last its end."""

    slot: int
    vap: int = -1


class _Leg(NamedTuple):
    vehicle: int
    start: _Stop
    end: _Stop
    worth: float
    """Of the slots after `start`, up to and including `end`."""


@dataclass(frozen=True)
class _Clusters:
    """Every cluster of the RSUs that cover a vehicle in one slot."""

    members: list[Members]
    sizes: Array
    table: Array
    """Clusters by the covering RSUs: 1 for a member."""


@lru_cache(maxsize=256)
def _clusters(rsus: Members, size: int) -> _Clusters:
    members = [cluster for n in range(1, size + 1) for cluster in combinations(rsus, n)]
    table = np.array([[rsu in cluster for rsu in rsus] for cluster in members], dtype=float)
    return _Clusters(members, table.sum(axis=1), table)


@lru_cache(maxsize=64)
def _handovers(before: Members, after: Members, size: int) -> Array:
    """Eq. 2 from each cluster of `before` to each of `after`."""
    old, new = _clusters(before, size), _clusters(after, size)
    counts: Array = np.maximum.outer(old.sizes, new.sizes)
    counts -= old.table @ np.equal.outer(before, after) @ new.table.T
    return counts


class _Drive:
    """One vehicle's episode."""

    def __init__(self, ran: FreewayRan, index: int) -> None:
        scenario, utility = ran.scenario, ran.scenario.utility
        self._index, self._size, rsus = index, scenario.cluster_size, scenario.rsus.count
        self._price = utility.handover_price(self._size)
        snr = 10 ** (np.maximum(ran.episode.snr_db[:-1, index], SINR_FLOOR_DB) / 10)
        self._slots = len(snr)
        self._first = int(np.nanargmax(snr[0, :rsus]))
        self._covering = [tuple(np.flatnonzero(row[:rsus] > 0).tolist()) for row in snr]
        self._clusters = [_clusters(covering, self._size) for covering in self._covering]
        self._gains = [
            utility.rate_price * np.log2(1 + clusters.table @ row[list(covering)])
            for row, covering, clusters in zip(snr, self._covering, self._clusters, strict=True)
        ]
        self._stops = {
            _Stop(slot, rsus + vap): utility.rate_price * float(np.log2(1 + snr[slot, rsus + vap]))
            for slot, vap in np.argwhere(snr[:, rsus:] > 0).tolist()
        }

    def legs(self) -> Iterator[_Leg]:
        ends = {**self._stops, _Stop(self._slots): 0.0}
        between: dict[int, dict[int, float]] = {}
        for start in [_Stop(-1), *self._stops]:
            if start.slot not in between:
                between[start.slot] = {
                    slot + 1: float(self._leaving(slot, totals).max())
                    for slot, totals in enumerate(self._forward(start.slot), start.slot + 1)
                }
            for end, gain in ends.items():
                if end.slot == start.slot + 1:
                    switches = end.slot < self._slots and end.vap != start.vap
                    yield _Leg(self._index, start, end, gain - self._price * switches)
                elif end.slot > start.slot:
                    yield _Leg(self._index, start, end, gain + between[start.slot][end.slot])

    def plan(self, leg: _Leg) -> dict[int, Members]:
        plan: dict[int, Members] = {leg.end.slot: (leg.end.vap,)} if leg.end.vap >= 0 else {}
        slots = range(leg.start.slot + 1, leg.end.slot)
        chosen = None
        for slot, totals in reversed(list(zip(slots, self._forward(leg.start.slot), strict=False))):
            if chosen is None:
                chosen = int(self._leaving(slot, totals).argmax())
            else:
                counts = _handovers(self._covering[slot], self._covering[slot + 1], self._size)
                chosen = int((totals - self._price * counts[:, chosen]).argmax())
            plan[slot] = self._clusters[slot].members[chosen]
        return plan

    def _forward(self, after: int) -> Iterator[Array]:
        """For each later slot, the most that RSUs alone give on the way to each of its clusters."""
        if after + 1 == self._slots:
            return
        counts = self._clusters[after + 1].sizes
        if after < 0:
            counts = _handovers((self._first,), self._covering[0], self._size)[0]
        totals = self._gains[after + 1] - self._price * counts
        yield totals
        steps = pairwise(self._covering[after + 1 :])
        for gains, (old, new) in zip(self._gains[after + 2 :], steps, strict=True):
            costs = _costs(old, new, self._size, self._price)
            totals = gains + (totals[:, None] - costs).max(axis=0)
            yield totals

    def _leaving(self, slot: int, totals: Array) -> Array:
        """For a VAP, every member must go. At the end of the episode none has to."""
        return totals - self._price * self._clusters[slot].sizes * (slot + 1 < self._slots)


@lru_cache(maxsize=64)
def _costs(before: Members, after: Members, size: int, price: float) -> Array:
    return price * _handovers(before, after, size)


def _share_vaps(legs: list[_Leg], last_slot: int) -> list[_Leg]:
    """One path of legs for each vehicle, with no two on one VAP in one slot."""
    rows: dict[object, int] = {}
    limits: list[tuple[int, int]] = []
    entries: list[tuple[int, int, int]] = []

    def enter(key: object, low: int, high: int, column: int, value: int) -> None:
        if key not in rows:
            rows[key] = len(rows)
            limits.append((low, high))
        entries.append((rows[key], column, value))

    for column, leg in enumerate(legs):
        surplus = int(leg.start.slot < 0)
        enter((leg.vehicle, leg.start), surplus, surplus, column, 1)
        if leg.end.slot <= last_slot:
            enter((leg.vehicle, leg.end), 0, 0, column, -1)
            enter(leg.end, 0, 1, column, 1)
    row, columns, values = np.array(entries).T
    low, high = np.array(limits).T
    result = milp(
        -np.array([leg.worth for leg in legs]),
        constraints=LinearConstraint(coo_array((values, (row, columns))).tocsr(), low, high),
        integrality=np.ones(len(legs), dtype=int),
        bounds=Bounds(0, 1),
        options={"mip_rel_gap": 0, "presolve": False},
    )
    if result.x is None:
        raise RuntimeError(f"the VAPs could not be shared out: {result.message}")
    return [leg for leg, taken in zip(legs, result.x, strict=True) if taken > 0.5]


class Clairvoyant(Policy):
    from_paper = True

    def __init__(self, ran: FreewayRan) -> None:
        super().__init__(ran.road)
        snr_db = ran.episode.snr_db[:-1]
        covering = np.isfinite(snr_db[:, :, : ran.scenario.rsus.count]).sum(axis=2).max()
        if covering > MAX_RSUS_IN_COVERAGE or len(snr_db) > MAX_SLOTS:
            raise InputError(
                f"policy clairvoyant searches up to {MAX_RSUS_IN_COVERAGE} RSUs in coverage and "
                f"{MAX_SLOTS} slots, and this run has {covering} and {len(snr_db)}"
            )
        drives = [_Drive(ran, index) for index in range(snr_db.shape[1])]
        legs = _share_vaps([leg for drive in drives for leg in drive.legs()], len(snr_db) - 1)
        self.pat = sum(leg.worth for leg in legs) / len(drives)
        self._plans: list[dict[int, Members]] = [{} for _ in drives]
        for leg in legs:
            self._plans[leg.vehicle] |= drives[leg.vehicle].plan(leg)

    def decide(self, snapshot: Snapshot) -> Association:
        cells = self.road.cells
        return {
            report.vehicle: in_order([cells[index] for index in members], report)
            for report, plan in zip(snapshot.vehicles, self._plans, strict=True)
            if (members := plan.get(snapshot.slot - 1))
        }
