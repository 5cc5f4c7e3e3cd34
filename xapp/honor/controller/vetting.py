"""Holds whatever a policy returns to the limits."""

from collections import Counter
from collections.abc import Mapping
from itertools import compress, repeat
from math import inf, isnan, log, log2, nan
from numbers import Integral
from operator import is_not

from honor.association import Association
from honor.cells import Cell, Road, format_cell
from honor.snapshot import SINR_FLOOR_DB, Limits, Snapshot, Vehicle
from honor.ue_state import Connected

NO_MOVE = "not_a_move"


class PolicyError(Exception):
    """A policy returned something that no network could carry out."""


class Vetting:
    """For one Snapshot, whose rows are `ues`."""

    def __init__(self, snapshot: Snapshot, ues: Connected, road: Road) -> None:
        self.current, self.load = ues.association, ues.load
        self.dropped: Counter[str] = Counter()
        self.error: PolicyError | None = None
        self._reports, self._road, self._up = snapshot.reports, road, set(snapshot.cells)
        self._levels_db: dict[Vehicle, dict[Cell, float]] = {}

    def levels_db(self, vehicle: Vehicle) -> dict[Cell, float]:
        """Of the cells that it measured lately."""
        if vehicle not in self._levels_db:
            reports, row = self._reports, self._reports.vehicle.searchsorted(vehicle)
            levels = zip(reports.cells[row].tolist(), reports.level_db[row].tolist(), strict=True)
            self._levels_db[vehicle] = {cell: db for cell, db in levels if not isnan(db)}
        return self._levels_db[vehicle]

    def allowed(
        self, intended: object, limits: Limits, settled: Mapping[Vehicle, object]
    ) -> dict[Vehicle, tuple[Cell, ...]]:
        """The moves that keep to the limits. What it asks for the `settled` is passed over."""
        if not isinstance(intended, Mapping):
            self._refuse(f"`decide` returned {intended!r:.60}, not the cells for each vehicle")
            return {}
        moves = {}
        # Most vehicles stay, and our own policies give for those the very tuples that we have.
        now = map(self.current.get, intended, repeat(object()))
        for vehicle, cells in compress(intended.items(), map(is_not, intended.values(), now)):
            if vehicle in settled or (
                type(cells) is tuple and _same(cells, self.current.get(vehicle))
            ):
                continue
            target = self._as_target(vehicle, cells)
            if target is None or target == self.current[vehicle]:
                continue
            if reason := self._objection(vehicle, target, limits):
                self.dropped[reason] += 1
            else:
                moves[int(vehicle)] = target
        return moves

    def neediest_first(self, moves: Association) -> Association:
        """By how many times Shannon's rate grows, so a failing link comes before a good one."""

        def gain(vehicle: Vehicle) -> float:
            levels_db = self.levels_db(vehicle)
            before, after = (
                max(SINR_FLOOR_DB, *(levels_db.get(cell, -inf) for cell in cells))
                for cells in (self.current[vehicle], moves[vehicle])
            )
            return _log_rate(after) - _log_rate(before)

        return {vehicle: moves[vehicle] for vehicle in sorted(moves, key=lambda v: (-gain(v), v))}

    def _as_target(self, vehicle: Vehicle, cells: object) -> tuple[Cell, ...] | None:
        if not isinstance(cells, tuple | list) or not all(isinstance(c, Integral) for c in cells):
            self._refuse(f"it gave {cells!r:.60} for a vehicle, not a tuple of cells")
        elif vehicle not in self.current:
            self.dropped["unknown_ue"] += 1
        elif strangers := [cell for cell in cells if not self._exists(vehicle, cell)]:
            example = self.current[vehicle][0]
            self._refuse(
                f"it named {strangers[0]}, which is not a cell. A cell is its NR CGI as one "
                f"number, such as {example} for {format_cell(example)}, and not a column number"
            )
        elif not self._road.allows(target := tuple(map(int, cells))):
            self._refuse(f"it asked for {len(cells)} cells that cannot serve one vehicle together")
        else:
            return target[0], *sorted(target[1:])
        return None

    def _exists(self, vehicle: Vehicle, cell: Cell) -> bool:
        return (
            cell in self._up
            or cell in self.current[vehicle]
            or cell in self._road.cells
            or cell in self.levels_db(vehicle)
        )

    def _objection(self, vehicle: Vehicle, target: tuple[Cell, ...], limits: Limits) -> str | None:
        if vehicle in limits.pinned:
            return "held_ue"
        levels_db = self.levels_db(vehicle)
        joined = [cell for cell in target if cell not in self.current[vehicle]]
        if any((vehicle, cell) in limits.unwanted for cell in joined):
            return "preference"
        if any((vehicle, cell) in limits.barred for cell in joined or target[:1]):
            return "backing_off"
        for cell in joined:
            if cell in limits.closed or cell not in self._up:
                return "closed_cell"
            if cell not in levels_db:
                return "not_measured"
            if levels_db[cell] < limits.usable_db:
                return "too_weak"
        if not joined and not any(levels_db.get(cell, nan) >= limits.usable_db for cell in target):
            return "too_weak"
        return None

    def _refuse(self, cause: str) -> None:
        self.dropped[NO_MOVE] += 1
        self.error = self.error or PolicyError(cause)


def _same(cells: tuple[object, ...], current: tuple[Cell, ...] | None) -> bool:
    return all(type(cell) is int for cell in cells) and cells == current


def _log_rate(level_db: float) -> float:
    return log(log2(1 + 10 ** (min(level_db, 300) / 10)))
