"""What an operator may change while the Controller runs."""

from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import blake2b

import numpy as np

from honor.cells import Cell
from honor.controller.preferences import Preference
from honor.reports import Ids, Mask, among
from honor.snapshot import USABLE_DB, Limits, Vehicle


@dataclass(frozen=True, slots=True)
class Rules:
    decide_only: bool = False
    max_handovers_per_s: int | None = None
    """Over the whole road, in any window of one second."""
    forbidden: frozenset[Cell] = frozenset()
    """Cells that take no new vehicle."""
    draining: frozenset[Cell] = frozenset()
    """Cells that take no new vehicle and give up those that they have."""
    preferences: tuple[Preference, ...] = ()
    """Cells that one vehicle, or all, shall use, prefer, avoid or not use."""
    neighbours: frozenset[Cell] = frozenset()
    """Cells beyond the road's end. They take vehicles although they send us no reports."""
    steered_cells: frozenset[Cell] | None = None
    """Only the vehicles on these cells are steered. `None` is every cell."""
    steered_share: float = 1.0
    """Of the vehicles on those cells. The rest stay with the RAN, as a control group."""
    usable_db: float = USABLE_DB
    """The least level of a target."""
    guard: bool = True
    """Whether cells go to the A3 rule when their vehicles bounce or their links fail."""

    limits: Limits = field(init=False, compare=False, repr=False)
    """Those that follow from these rules alone."""

    def __post_init__(self) -> None:
        closed = self.forbidden | self.draining
        limits = Limits(closed=closed, draining=self.draining, usable_db=self.usable_db)
        object.__setattr__(self, "limits", limits)

    def covers(self, vehicle: Vehicle, cell: Cell) -> bool:
        """Whether the rollout takes in this vehicle while it is on this cell."""
        if self.steered_cells is not None and cell not in self.steered_cells:
            return False
        return self.steered_share >= 1 or _lot(vehicle) < self.steered_share

    @property
    def covers_all(self) -> bool:
        return self.steered_cells is None and self.steered_share >= 1

    def covered(self, vehicles: Ids, cells: Ids) -> Mask:
        """`covers` for each."""
        covered = np.ones(len(vehicles), dtype=np.bool_)
        if self.steered_cells is not None:
            covered &= among(cells, self.steered_cells)
        if self.steered_share < 1:
            covered &= np.fromiter(map(_lot, vehicles.tolist()), float) < self.steered_share
        return covered


@lru_cache(maxsize=1 << 16)
def _lot(vehicle: Vehicle) -> float:
    """From 0 to 1, by the id alone: a restart keeps the groups, and a larger share only adds."""
    return int.from_bytes(blake2b(str(vehicle).encode(), digest_size=6).digest()) / 2**48
