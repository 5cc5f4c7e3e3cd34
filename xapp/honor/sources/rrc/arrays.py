"""The MeasurementReports of one Snapshot, from PCIs and codes to arrays of cells and decibels."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from honor.cells import Cell
from honor.e2 import rrc
from honor.e2.levels import MAX_CODE, SCALES
from honor.e2.rrc import shapes
from honor.e2.rrc.shapes import ABSENT, NO_RESULT, Held
from honor.reports import NO_CELL, QUANTITIES, SCALARS, Ids, ReportKind, Reports, Vehicle

Measured = tuple[int, Vehicle, int, ReportKind, Held, float | None, float | None]
"""Its time in ms, UE, `Neighbours.place` of its cell, kind, results, throughput and rate share."""
Resolve = Callable[[int | None], Cell | str]
"""From a neighbour's PCI to its cell, or to the reason why that is no target."""

_REASONS = ("other_gnb", "ambiguous_pci", "unknown_pci")
_UNRESOLVED, _PASSED_OVER = -len(_REASONS) - 1, -len(_REASONS) - 2
_FIGURES = [SCALARS.index("throughput_mbps"), SCALARS.index("rate_share")]
_IN_DB = {
    QUANTITIES.index(quantity): np.array(
        [*map(SCALES[quantity].to_db, range(MAX_CODE + 1)), np.nan, np.nan]
    )
    for quantity in rrc.QUANTITIES.values()
}


class Neighbours:
    """For each serving cell and PCI, the cell that is meant. Each pair is looked up once."""

    def __init__(self, dropped: Counter[str]) -> None:
        self._dropped = dropped
        self._places: dict[tuple[str, Cell, bool], int] = {}
        self._resolvers: dict[int, Resolve | None] = {}
        self._serving = np.empty(0, np.int64)
        self._cells = np.empty((0, rrc.PCI_COUNT + 2), np.int64)

    def place(self, node: str, serving: Cell, resolve: Resolve | None) -> int:
        """Forgets what was looked up there. Without `resolve`, all neighbours are passed over."""
        place = self._places.setdefault((node, serving, resolve is None), len(self._places))
        if place == len(self._cells):
            self._serving = np.resize(self._serving, 2 * place + 1)
            self._cells = np.resize(self._cells, (2 * place + 1, self._cells.shape[1]))
        self._resolvers[place], self._serving[place] = resolve, serving
        self._cells[place] = _UNRESOLVED if resolve else _PASSED_OVER
        self._cells[place, NO_RESULT] = _PASSED_OVER
        return place

    def cells(self, places: Ids, pcis: Ids) -> Ids:
        """Rows by the serving cell and its neighbours. One that is no target is negative."""
        found = np.column_stack([self._serving[places], self._cells[places[:, None], pcis]])
        if found.min() >= 0:
            return found
        for row, column in np.argwhere(found[:, 1:] == _UNRESOLVED).tolist():
            at = place, pci = int(places[row]), int(pcis[row, column])
            if self._cells[at] == _UNRESOLVED and (resolve := self._resolvers[place]):
                cell = resolve(None if pci == ABSENT else pci)
                self._cells[at] = ~_REASONS.index(cell) if isinstance(cell, str) else cell
            found[row, column + 1] = self._cells[at]
        for reason, count in zip(_REASONS, np.bincount(~found[found < 0]).tolist(), strict=False):
            if count:
                self._dropped[reason] += count
        return found


def reports_of(measured: Sequence[Measured], time_ms: int, neighbours: Neighbours) -> Reports:
    """Ascending by UE, and then the oldest first."""
    if not measured:
        return Reports.of(())
    times_ms, vehicles, places, kinds, held, *figures = zip(*measured, strict=True)
    at_ms, vehicle = np.array(times_ms), np.array(vehicles)
    order, count = np.lexsort((at_ms, vehicle)), len(measured)
    numbers = shapes.numbers(held)[order]
    named = neighbours.cells(np.array(places)[order], numbers[:, 1:, 0])
    serving = named[:, :1]
    # The serving cell first and the others ascending. Of two results for one cell the first counts.
    keys = np.where(named == serving, 0, np.where(named < 0, -1, named + 1)).view(np.uint64)
    by_cell = np.argsort(keys, axis=1, kind="stable") + np.arange(count)[:, None] * keys.shape[1]
    named, codes = named.ravel()[by_cell], numbers.reshape(-1, 4).take(by_cell, axis=0)
    kept = (named >= 0) & (codes[..., 1] & codes[..., 2] & codes[..., 3] >= 0)
    kept[:, 1:] &= (named[:, 1:] != named[:, :-1]) & (named[:, 1:] != serving)
    column = (kept & (named != serving)).cumsum(axis=1)
    shape = count, 1 + column.max()
    at = (column + np.arange(count)[:, None] * shape[1])[kept]
    age_s = np.maximum(time_ms - at_ms[order], 0) / 1000
    cells, cell_age_s = np.full(shape, NO_CELL), np.full(shape, np.nan)
    values = np.full((*shape, len(QUANTITIES)), np.nan)
    cells.ravel()[at], cell_age_s.ravel()[at] = named[kept], age_s[at // shape[1]]
    cells[:, :1] = serving
    for field, (quantity, in_db) in enumerate(_IN_DB.items(), 1):
        values.ravel()[at * len(QUANTITIES) + quantity] = in_db[codes[..., field][kept]]
    scalars = np.full((count, len(SCALARS)), np.nan)
    for index, given in zip(_FIGURES, figures, strict=True):
        if given.count(None) < count:
            scalars[:, index] = np.array(given, dtype=float)[order]
    kind = np.frombuffer(bytes(kinds), np.int8)[order]
    return Reports(vehicle[order], serving, kind, age_s, scalars, cells, values, cell_age_s)
