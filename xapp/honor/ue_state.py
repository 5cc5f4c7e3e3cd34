"""What is known of each UE. It is kept in arrays, of which a `Ue` shows one entry."""

from collections import Counter
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from math import inf
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from honor._core import OVERDUE_PERIODS, association, count_cells
from honor.cells import Cell
from honor.reports import Floats, Ids, Indices, Mask, Reports, Vehicle, padded
from honor.snapshot import seconds

T = TypeVar("T")


@dataclass(slots=True)
class Cadence:
    """How often periodic reports come. Neither a missed one nor a burst changes it."""

    period_s: float
    last_s: float = -inf
    gap_s: float = inf

    def tick(self, time_s: float, least_gap_s: float) -> None:
        gap_s = seconds(time_s - self.last_s)
        if gap_s >= least_gap_s:
            if gap_s < inf:
                self.period_s = min(gap_s, self.gap_s)
            self.last_s, self.gap_s = time_s, gap_s

    def overdue(self, time_s: float) -> bool:
        """Whether a second report has been missed, or is about to be."""
        return time_s - self.last_s > OVERDUE_PERIODS * self.period_s


class Presence(IntEnum):
    RELEASED = 0
    CONNECTED = 1
    MISSING = 2  # Its cell listed its UEs without it: it has left, or is in a handover.
    FAILED = 3  # It has lost its link, and is not yet back.


_PRESENCES = tuple(Presence)


class UeArrays:
    """By `Ue.index`. `Ue` says what each array means. Index 0 stands for any UE that is gone."""

    def __init__(self) -> None:
        self.ue: NDArray[Any] = np.full(1, None)
        self.vehicle: Ids = np.zeros(1, dtype=np.int64)
        self.history: Ids = np.zeros(1, dtype=np.int64)
        self.presence: Ids = np.zeros(1, dtype=np.int64)
        self.cell: Ids = np.zeros(1, dtype=np.int64)
        """The primary one."""
        self.in_cluster: Mask = np.zeros(1, dtype=np.bool_)
        self.since_s: Floats = np.zeros(1)
        self.seen_s: Floats = np.full(1, inf)
        self.listed_until_s: Floats = np.full(1, -inf)
        self.period_s: Floats = np.zeros(1)
        self.last_s: Floats = np.full(1, -inf)
        self.gap_s: Floats = np.full(1, inf)
        self.reports: NDArray[Any] = np.full(1, None)
        self.report_row: Indices = np.full(1, -1)
        self.own_db: Floats = np.full(1, -inf)
        """At most the level of its own cell in its last report."""
        self._names = tuple(vars(self))
        self._free: list[int] = []

    def __len__(self) -> int:
        return len(self.ue)

    def add(self, ue: "Ue") -> int:
        if not self._free:
            size = len(self)
            self._free += range(2 * size - 1, size - 1, -1)
            for name in self._names:
                array = getattr(self, name)
                setattr(self, name, np.concatenate([array, array[:1].repeat(size)]))
        index = self._free.pop()
        self.ue[index] = ue
        return index

    def remove(self, ue: "Ue") -> None:
        for name in self._names:
            array = getattr(self, name)
            array[ue.index] = array[0]
        self._free.append(ue.index)
        ue.index = 0

    def overdue(self, at: Indices, time_s: float) -> Mask:
        """`Cadence.overdue` for each."""
        return time_s - self.last_s[at] > OVERDUE_PERIODS * self.period_s[at]


class _Entry(Generic[T]):
    """An attribute of a `Ue` that is its entry in the array of that name."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, ue: "Ue", owner: type) -> T:
        return getattr(ue.arrays, self._name).item(ue.index)  # type: ignore[no-any-return]

    def __set__(self, ue: "Ue", value: T) -> None:
        getattr(ue.arrays, self._name)[ue.index] = value


class Ue:
    history = _Entry[int]()
    """What policies remember it by. It changes where there is doubt that it is the same UE."""
    since_s = _Entry[float]()
    seen_s = _Entry[float]()
    """The time of its latest report or event."""
    listed_until_s = _Entry[float]()
    """Until when the node of the cells that it `left` may still list it."""

    def __init__(
        self,
        arrays: UeArrays,
        identity: int,
        vehicle: Vehicle,
        serving: tuple[Cell, ...],
        period_s: float,
        time_s: float,
    ) -> None:
        self.arrays = arrays
        self.index = index = arrays.add(self)
        """Another UE gets it, but never in the update that releases this one."""
        self.identity = self.history = identity
        """No other UE of its table ever has this number."""
        self.vehicle = arrays.vehicle[index] = vehicle
        self.since_s = self.seen_s = time_s
        self.presence, arrays.period_s[index] = Presence.CONNECTED, period_s
        self.left: tuple[Cell, ...] = ()
        """The cells before its last handover."""
        self.failed_s = -inf
        self.move_to(serving)

    def move_to(self, cells: tuple[Cell, ...]) -> None:
        self.serving = cells
        self.arrays.cell[self.index], self.arrays.in_cluster[self.index] = cells[0], len(cells) > 1

    @property
    def presence(self) -> Presence:
        return _PRESENCES[self.arrays.presence.item(self.index)]

    @presence.setter
    def presence(self, presence: Presence) -> None:
        self.arrays.presence[self.index] = presence

    @property
    def cadence(self) -> Cadence:
        """A copy."""
        arrays, at = self.arrays, self.index
        return Cadence(arrays.period_s.item(at), arrays.last_s.item(at), arrays.gap_s.item(at))

    @cadence.setter
    def cadence(self, cadence: Cadence) -> None:
        arrays, at = self.arrays, self.index
        arrays.period_s[at], arrays.last_s[at] = cadence.period_s, cadence.last_s
        arrays.gap_s[at] = cadence.gap_s

    @property
    def last_report(self) -> tuple[Reports, int] | None:
        row = self.arrays.report_row.item(self.index)
        return None if row < 0 else (self.arrays.reports[self.index], row)

    @last_report.setter
    def last_report(self, report: tuple[Reports, int] | None) -> None:
        arrays, at = self.arrays, self.index
        arrays.reports[at], arrays.report_row[at] = report or (None, -1)
        arrays.own_db[at] = -inf


class Connected:
    """The connected UEs, ascending by id. The same object serves until one comes, goes or moves."""

    def __init__(self, arrays: UeArrays) -> None:
        indices = (arrays.presence == Presence.CONNECTED.value).nonzero()[0]
        self.indices: Indices = indices[arrays.vehicle[indices].argsort()]
        self.vehicle, self.cell = arrays.vehicle[self.indices], arrays.cell[self.indices]
        self.histories: tuple[int, ...] = tuple(arrays.history[self.indices].tolist())
        self.serving: Ids = self.cell[:, None]
        if arrays.in_cluster[self.indices].any():
            self.serving = padded([ue.serving for ue in arrays.ue[self.indices]])

    def __len__(self) -> int:
        return len(self.indices)

    @cached_property
    def association(self) -> dict[Vehicle, tuple[Cell, ...]]:
        return association(self.vehicle, self.serving, self.serving.shape[1])

    @cached_property
    def primary_load(self) -> Counter[Cell]:
        return Counter(count_cells(self.cell[:, None]))

    @cached_property
    def load(self) -> Counter[Cell]:
        """The UEs that each cell serves, as their primary cell or not."""
        if self.serving.shape[1] == 1:
            return self.primary_load
        return Counter(count_cells(self.serving))
