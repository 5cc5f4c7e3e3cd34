"""Turns traffic steering preferences (O-RAN A1TD 6.3.4.2) into links that a UE is not to use.

SHALL and FORBID hold whatever the levels. PREFER and AVOID only rank the cells that are safe for a
UE, and it keeps to the best of those. With no safe cell, its policy chooses freely.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Literal

import numpy as np

from honor.cells import Cell, Road
from honor.reports import NO_CELL, Floats, Ids, Indices, Mask, Reports, among, rows_with
from honor.snapshot import Snapshot, Vehicle, seconds

Kind = Literal["SHALL", "PREFER", "AVOID", "FORBID"]

# Both are above the least level of a target. The gap and the wait keep a fading cell from
# drawing a UE in and losing it again.
SAFE_TO_JOIN_DB = 9.0
SAFE_TO_STAY_DB = 3.0
STEADY_S = 1.0
_CELL_BITS = 24


@dataclass(frozen=True, slots=True)
class Preference:
    kind: Kind
    cells: tuple[Cell, ...]
    """For PREFER and AVOID, the most preferred or avoided first."""
    vehicle: Vehicle | None = None
    """`None` is every vehicle."""
    while_on: Cell | None = None
    """It holds only for a vehicle whose primary cell this is."""


class _Wishes:
    """All the preferences that hold for one UE."""

    def __init__(self, preferences: Sequence[Preference]) -> None:
        self._forbidden = {cell for p in preferences if p.kind == "FORBID" for cell in p.cells}
        required = [set(p.cells) for p in preferences if p.kind == "SHALL"]
        self._required = set.intersection(*required) if required else None
        self._rank: dict[Cell, int] = {}
        # Of two words on one cell, that for this UE alone holds, and else AVOID.
        for one in sorted(preferences, key=lambda p: (p.vehicle is not None, p.kind == "AVOID")):
            if sign := {"PREFER": 1, "AVOID": -1}.get(one.kind):
                self._rank |= {c: sign * n for n, c in enumerate(reversed(one.cells), start=1)}

    def rule_out(self, cell: Cell, safe: Sequence[Cell]) -> bool:
        rank = self._rank.get(cell, 0)
        return not self._permit(cell) or any(
            self._rank.get(other, 0) > rank and self._permit(other) for other in safe
        )

    def _permit(self, cell: Cell) -> bool:
        return cell not in self._forbidden and (self._required is None or cell in self._required)


class _StrongLinks:
    """Since when each link has been strong enough to join."""

    def __init__(self) -> None:
        self._numbers: defaultdict[Cell, int] = defaultdict(count().__next__)
        self._keys: Ids = np.zeros(0, dtype=np.int64)
        self._since_s: Floats = np.zeros(0)

    def steady(self, known: Snapshot, strong: Mask, now_s: float) -> Mask:
        """Those of the `strong` links that have been so in every call for `STEADY_S`."""
        at = row, _ = strong.nonzero()
        cells = np.fromiter(map(self._numbers.__getitem__, known.reports.cells[at].tolist()), int)
        keys = np.array(known.identities, dtype=np.int64)[row] << _CELL_BITS | cells
        since_s = np.full(len(keys), now_s)
        if len(self._keys):
            before = self._keys[:-1].searchsorted(keys)
            since_s = np.where(self._keys[before] == keys, self._since_s[before], now_s)
        order = keys.argsort(kind="stable")
        self._keys, self._since_s = keys[order], since_s[order]
        steady = np.zeros_like(strong)
        steady[at] = seconds(now_s - since_s) >= STEADY_S
        return steady


class PreferredLinks:
    def __init__(self) -> None:
        self._preferences: tuple[Preference, ...] = ()
        self._by_vehicle: dict[Vehicle | None, list[Preference]] = {}
        self._wishes: dict[tuple[Vehicle | None, Cell], _Wishes] = {}
        self._strong: _StrongLinks | None = None

    def unwanted(
        self,
        preferences: tuple[Preference, ...],
        known: Snapshot,
        load: Mapping[Cell, int],
        road: Road,
        now_s: float,
    ) -> frozenset[tuple[Vehicle, Cell]]:
        """Of the cells that each UE is on or has measured. `known` has all the other limits."""
        if preferences != self._preferences:
            self._preferences, self._wishes, self._by_vehicle = preferences, {}, defaultdict(list)
            for one in preferences:
                self._by_vehicle[one.vehicle].append(one)
        if not preferences:
            self._strong = None
            return frozenset()
        reports, self._strong = known.reports, self._strong or _StrongLinks()
        named = among(reports.vehicle, self._by_vehicle)
        strong = reports.level_db - known.limits.usable_db >= SAFE_TO_JOIN_DB
        strong[~named & (None not in self._by_vehicle)] = False
        for serving in reports.serving.T:
            strong &= reports.cells != serving[:, None]
        steady = self._strong.steady(known, strong, now_s)
        named[_concerned(self._by_vehicle.get(None, ()), reports)] = True
        concerned = replace(known, reports=reports.take(named))
        return frozenset(self._links(concerned, steady[named], _takers(known, load, road)))

    def _links(
        self, known: Snapshot, steady: Mask, takers: set[Cell]
    ) -> Iterator[tuple[Vehicle, Cell]]:
        limits = known.limits
        steady_cells = np.where(steady, known.reports.cells, NO_CELL).tolist()
        for report, cells in zip(known.vehicles, steady_cells, strict=True):
            vehicle = report.vehicle
            safe = [c for c in cells if c in takers and (vehicle, c) not in limits.barred]
            for cell in report.serving:
                margin_db = report.sinr_db.get(cell, -np.inf) - limits.usable_db
                if margin_db >= SAFE_TO_STAY_DB and cell not in limits.draining:
                    safe.append(cell)
            here = self._wishes_of(vehicle, report.serving[0])
            for cell in {*report.serving, *report.sinr_db}:
                # Nor is it sent where the preferences for that cell's UEs would send it back.
                there = here if cell in report.serving else self._wishes_of(vehicle, cell)
                if any(wishes.rule_out(cell, safe) for wishes in {here, there}):
                    yield vehicle, cell

    def _wishes_of(self, vehicle: Vehicle, cell: Cell) -> _Wishes:
        named = vehicle if vehicle in self._by_vehicle else None
        if (named, cell) not in self._wishes:
            given = (p for key in {None, named} for p in self._by_vehicle.get(key, ()))
            self._wishes[named, cell] = _Wishes([p for p in given if p.while_on in (None, cell)])
        return self._wishes[named, cell]


def _concerned(for_all: Sequence[Preference], reports: Reports) -> Indices:
    """The rows of the UEs for which these preferences might rule out any cell."""
    required_on = [one.while_on for one in for_all if one.kind == "SHALL"]
    if None in required_on:
        return np.arange(len(reports))
    named = np.array([*required_on, *(cell for one in for_all for cell in one.cells)], np.int64)
    return rows_with(np.isin(np.hstack([reports.cells, reports.serving]), named))


def _takers(known: Snapshot, load: Mapping[Cell, int], road: Road) -> set[Cell]:
    """The open cells with a free seat. A UE must not wait for any other while its link fades."""
    limits = known.limits
    taken = {cell: load.get(cell, 0) + limits.promised.get(cell, 0) for cell in known.cells}
    return {c for c, seats in taken.items() if c not in limits.closed and seats < road.seats(c)}
