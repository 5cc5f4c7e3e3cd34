"""Which cells still report, and how often."""

from dataclasses import astuple

from honor.cells import Cell
from honor.ue_state import Cadence


class ReportingCells:
    """Cells that have reported alike share one `Cadence`, so a long road costs no more."""

    def __init__(self) -> None:
        self.cadences: dict[Cell, Cadence] = {}
        self._listed: tuple[Cell, ...] = ()
        self._groups: list[tuple[bool, Cadence]] = []
        """Each with whether its cells are among those last listed."""
        self._overdue: list[bool] | None = None
        self._up: tuple[Cell, ...] = ()

    def update(self, listed: tuple[Cell, ...], now_s: float, slot_s: float) -> tuple[Cell, ...]:
        """Takes a Snapshot's cells. Returns those whose reports are not overdue, ascending."""
        if listed != self._listed:
            self._regroup(listed, slot_s)
        overdue = []
        for is_listed, cadence in self._groups:
            if is_listed:
                cadence.tick(now_s, slot_s / 2)
            overdue.append(cadence.overdue(now_s))
        if overdue != self._overdue:
            up = (cell for cell, cadence in self.cadences.items() if not cadence.overdue(now_s))
            self._overdue, self._up = overdue, tuple(sorted(up))
        return self._up

    def _regroup(self, listed: tuple[Cell, ...], slot_s: float) -> None:
        new, named = Cadence(slot_s), set(listed)
        states = {id(each): astuple(each) for _, each in (*self._groups, (True, new))}
        groups: dict[tuple[bool, tuple[float, ...]], Cadence] = {}
        for cell in named.union(self.cadences):
            key = cell in named, states[id(self.cadences.get(cell, new))]
            if key not in groups:
                groups[key] = Cadence(*key[1])
            self.cadences[cell] = groups[key]
        self._groups = [(is_listed, cadence) for (is_listed, _), cadence in groups.items()]
        self._listed, self._overdue = listed, None
