"""The MeasurementReports of one Snapshot, from PCIs and codes to arrays of cells and decibels."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from honor._core import UNRESOLVED, rrc_reports
from honor.cells import Cell
from honor.e2 import rrc
from honor.e2.levels import MAX_CODE, SCALES
from honor.reports import Ids, ReportKind, Reports, Vehicle

Measured = tuple[int, Vehicle, int, ReportKind, bytes, float | None, float | None]
"""Its time in ms, UE, `Neighbours.place` of its cell, kind, results, throughput and rate share."""
Resolve = Callable[[int | None], Cell | str]
"""From a neighbour's PCI to its cell, or to the reason why that is no target."""

_REASONS = ("other_gnb", "ambiguous_pci", "unknown_pci")
_PASSED_OVER = UNRESOLVED - 1
_IN_DB = np.array([[*map(SCALES[q].to_db, range(MAX_CODE + 1))] for q in rrc.QUANTITIES.values()])


class Neighbours:
    """For each serving cell and PCI, the cell that is meant. Each pair is looked up once."""

    def __init__(self, dropped: Counter[str]) -> None:
        self.serving: Ids = np.empty(0, np.int64)
        """By place."""
        self.cells: Ids = np.empty((0, rrc.PCI_COUNT + 1), np.int64)
        """By place and PCI, with a last column for none. One that is no target is negative."""
        self._dropped = dropped
        self._places: dict[tuple[str, Cell, bool], int] = {}
        self._resolvers: dict[int, Resolve] = {}

    def place(self, node: str, serving: Cell, resolve: Resolve | None) -> int:
        """Forgets what was looked up there. Without `resolve`, all neighbours are passed over."""
        place = self._places.setdefault((node, serving, resolve is None), len(self._places))
        if place == len(self.cells):
            self.serving = np.resize(self.serving, 2 * place + 1)
            self.cells = np.resize(self.cells, (2 * place + 1, self.cells.shape[1]))
        self.serving[place], self.cells[place] = serving, UNRESOLVED if resolve else _PASSED_OVER
        if resolve:
            self._resolvers[place] = resolve
        return place

    def resolve(self, place: int, pci: int | None) -> int:
        """An entry of `cells`."""
        cell = self._resolvers[place](pci)
        return ~_REASONS.index(cell) if isinstance(cell, str) else cell

    def reports_of(self, measured: list[Measured], time_ms: int) -> Reports:
        """Ascending by UE, and then the oldest first."""
        reports, dropped = rrc_reports(measured, time_ms, self, _IN_DB)
        if any(dropped):  # `+=` would delete the reasons that stand at 0, and so their metrics.
            self._dropped.update({why: n for why, n in zip(_REASONS, dropped, strict=True) if n})
        return reports
