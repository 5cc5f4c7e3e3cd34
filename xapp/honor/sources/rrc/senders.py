"""Who sent a report that names no UE. The answer is one UE that is certain, or none."""

from math import inf

from honor.cells import Cell
from honor.e2.ue import UeId
from honor.reports import Vehicle

HANDOVER_S = 2.0
"""For this long after its context was set up in another cell, a UE may be in either."""
# OAI's UEs report every 1024 ms. Of two in a cell, one follows the other within half of that.
PERIOD_S = 1.1
LEAST_GAP_S = 0.6
DOUBT_S = 3.0


class Senders:
    """Follows where the CU's UEs may be, from its list of them and the changes since."""

    def __init__(self) -> None:
        self._ids: dict[Vehicle, UeId] = {}
        self._cells: dict[Vehicle, Cell | None] = {}
        """`None` where the UE could be in any cell."""
        self._moving_until: dict[Vehicle, float] = {}
        self._heard_at: dict[tuple[Cell, int], float] = {}
        self._doubted_until: dict[Cell, float] = {}
        self._trusted_from = inf

    def list_ues(self, ues: dict[Vehicle, tuple[UeId, Cell]], now: float) -> None:
        """What was said of a UE before this list came may be newer than the list."""
        for vehicle, (ue, cell) in ues.items():
            self._ids[vehicle] = ue
            self._cells.setdefault(vehicle, cell)
        self._trusted_from = min(self._trusted_from, now + PERIOD_S)

    def appeared(self, vehicle: Vehicle, ue: UeId, now: float) -> None:
        """It has connected, or a handover has begun. Neither message says to which cell."""
        self._ids[vehicle], self._cells[vehicle] = ue, None
        self._moving_until[vehicle] = now + HANDOVER_S

    def left(self, vehicle: Vehicle) -> None:
        for table in (self._ids, self._cells, self._moving_until):
            table.pop(vehicle, None)

    def sender(self, cell: Cell, meas_id: int, now: float) -> tuple[Vehicle, UeId] | None:
        if now - self._heard_at.get((cell, meas_id), -inf) < LEAST_GAP_S:
            self._doubted_until[cell] = now + DOUBT_S  # There is a UE that we were not told of.
        self._heard_at[cell, meas_id] = now
        possible = [vehicle for vehicle, at in self._cells.items() if at in (cell, None)]
        if not possible:  # Someone has moved unannounced, and it could be anyone.
            self._cells = dict.fromkeys(self._cells)
        if len(possible) != 1 or now < max(self._trusted_from, self._doubted_until.get(cell, 0)):
            return None
        (vehicle,) = possible
        if now >= self._moving_until.get(vehicle, -inf):
            self._cells[vehicle] = cell
        return vehicle, self._ids[vehicle]
