"""Turns traffic steering preferences (O-RAN A1TD 6.3.4.2) into links that a UE is not to use.

SHALL and FORBID hold whatever the levels. PREFER and AVOID only rank the cells that are safe for a
UE, and it keeps to the best of those. With no safe cell, its policy chooses freely.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from honor.cells import Cell, Road
from honor.snapshot import Limits, Snapshot, Vehicle, seconds

Kind = Literal["SHALL", "PREFER", "AVOID", "FORBID"]

# Both are above the least level of a target. The gap and the wait keep a fading cell from
# drawing a UE in and losing it again.
SAFE_TO_JOIN_DB = 9.0
SAFE_TO_STAY_DB = 3.0
STEADY_S = 1.0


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


class PreferredLinks:
    def __init__(self) -> None:
        self._preferences: tuple[Preference, ...] = ()
        self._by_vehicle: dict[Vehicle | None, list[Preference]] = {}
        self._wishes: dict[tuple[Vehicle | None, Cell], _Wishes] = {}
        self._strong_since_s: dict[tuple[int, Cell], float] = {}

    def unwanted(
        self, preferences: tuple[Preference, ...], known: Snapshot, road: Road, now_s: float
    ) -> frozenset[tuple[Vehicle, Cell]]:
        """Of the cells that each UE is on or has measured. `known` has all the other limits."""
        if preferences != self._preferences:
            self._preferences, self._wishes, self._by_vehicle = preferences, {}, defaultdict(list)
            for one in preferences:
                self._by_vehicle[one.vehicle].append(one)
        earlier, self._strong_since_s = self._strong_since_s, {}
        return frozenset(self._links(known, road, now_s, earlier) if preferences else ())

    def _links(
        self, known: Snapshot, road: Road, now_s: float, earlier: dict[tuple[int, Cell], float]
    ) -> Iterator[tuple[Vehicle, Cell]]:
        limits = known.limits
        takers = _takers(known, limits, road)
        for identity, report in zip(known.identities or (), known.vehicles, strict=True):
            vehicle, safe = report.vehicle, []
            if vehicle not in self._by_vehicle and None not in self._by_vehicle:
                continue
            for cell, level_db in report.sinr_db.items():
                margin_db = level_db - limits.usable_db
                if cell in report.serving:
                    if margin_db >= SAFE_TO_STAY_DB and cell not in limits.draining:
                        safe.append(cell)
                elif margin_db >= SAFE_TO_JOIN_DB:
                    since_s = earlier.get((identity, cell), now_s)
                    self._strong_since_s[identity, cell] = since_s
                    may_join = cell in takers and (vehicle, cell) not in limits.barred
                    if may_join and seconds(now_s - since_s) >= STEADY_S:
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


def _takers(known: Snapshot, limits: Limits, road: Road) -> set[Cell]:
    """The open cells with a free seat. A UE must not wait for any other while its link fades."""
    load = Counter(cell for cells in known.reports.serving_cells for cell in cells)
    load.update(limits.promised)
    return {c for c in known.cells if c not in limits.closed and load[c] < road.seats(c)}
