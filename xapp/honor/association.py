"""Which cells serve each vehicle, and which changes to that can be made together."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from itertools import chain
from typing import TypeAlias

from honor._core import association
from honor.cells import Cell
from honor.snapshot import Snapshot, Vehicle

Association: TypeAlias = Mapping[Vehicle, tuple[Cell, ...]]
"""Per vehicle the primary cell, then the other members ascending. One left out stays as it is."""


Seats: TypeAlias = Callable[[Cell], int]
"""How many vehicles each cell may serve."""


def association_of(snapshot: Snapshot) -> Association:
    reports = snapshot.reports
    return association(reports.vehicle, reports.serving, reports.serving.shape[1])


def changes(current: Association, intended: Association) -> Association:
    """The part of `intended` that moves a vehicle of `current`."""
    return {v: cells for v, cells in sorted(intended.items()) if current.get(v, cells) != cells}


def handover_count(before: Collection[Cell], after: Collection[Cell]) -> int:
    """The HUC paper's Eq. 2. Adding, releasing or replacing one cell each count once."""
    return max(len(before), len(after)) - sum(cell in before for cell in after)


def load_of(association: Association) -> Counter[Cell]:
    """The vehicles that each cell serves."""
    return Counter(chain.from_iterable(association.values()))


def load_after(load: Counter[Cell], current: Association, moves: Association) -> Counter[Cell]:
    """`load` is that of `current`. A cell that is left empty stays in it, with 0."""
    after = load.copy()
    for vehicle, cells in moves.items():
        for cell in current.get(vehicle, ()):
            after[cell] -= 1
        for cell in cells:
            after[cell] += 1
    return after


def feasible(
    current: Association, moves: Association, seats: Seats, load: Counter[Cell] | None = None
) -> Association:
    """The moves that can be applied together without overfilling a cell (Eq. 1c).

    Swaps and chains pass whole. Where a cell would overflow, its latest arrivals are dropped,
    and with them every move that needed the room that a dropped one would have left. `load` is that
    of `current`, where it is known already.
    """
    kept = dict(moves)
    load = load_after(load or load_of(current), current, moves)
    arriving: dict[Cell, list[Vehicle]] = {}
    for vehicle, cells in moves.items():
        for cell in set(cells).difference(current[vehicle]):
            arriving.setdefault(cell, []).append(vehicle)
    unsettled = list(arriving)
    while unsettled:
        cell = unsettled.pop()
        while load[cell] > seats(cell) and arriving.get(cell):
            if (dropped := arriving[cell].pop()) in kept:
                load.subtract(kept.pop(dropped))
                load.update(current[dropped])
                unsettled += current[dropped]
    return kept


def at_most(count: int, current: Association, moves: Association, seats: Seats) -> Association:
    """The first `count` of the feasible `moves`. Each comes with all that must make room for it."""
    load = load_of(current)
    leaving: dict[Cell, list[Vehicle]] = {}
    for vehicle, cells in moves.items():
        for cell in set(current[vehicle]).difference(cells):
            leaving.setdefault(cell, []).append(vehicle)
    kept: set[Vehicle] = set()
    for first in moves:
        if first in kept:
            continue
        group, change = [first], Counter[Cell]()
        for vehicle in group:  # It grows as it is walked.
            change.subtract(current[vehicle])
            change.update(moves[vehicle])
            for cell in set(moves[vehicle]).difference(current[vehicle]):
                if (excess := load[cell] + change[cell] - seats(cell)) > 0:
                    group += [v for v in leaving[cell] if v not in kept and v not in group][:excess]
            if len(kept) + len(group) > count:
                break
        else:
            kept.update(group)
            load.update(change)
    return {vehicle: cells for vehicle, cells in moves.items() if vehicle in kept}
