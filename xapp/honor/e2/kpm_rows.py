"""The UEs that the compiled KPM reader has read, with no Python object for each."""

from collections.abc import ItemsView, Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from honor._core import KpmRows, joined_rows
from honor.e2.quick import UeIdOrOctets
from honor.reports import Ids, Reports, Vehicle


class UeIds(Mapping[Vehicle, UeIdOrOctets]):
    def __init__(self, vehicles: Ids, sized: NDArray[np.int8]) -> None:
        self.chosen: dict[Vehicle, UeIdOrOctets] = {}
        """These stand in place of those of the rows, or beside them."""
        self._vehicles, self._sized = vehicles, sized

    def __getitem__(self, vehicle: Vehicle) -> UeIdOrOctets:
        if vehicle in self.chosen:
            return self.chosen[vehicle]
        row = self._vehicles.searchsorted(vehicle, "right") - 1
        if row < 0 or self._vehicles[row] != vehicle:
            raise KeyError(vehicle)
        return _octets(self._sized[row].tobytes())

    def items(self) -> ItemsView[Vehicle, UeIdOrOctets]:
        rows = self._sized.view(f"V{self._sized.shape[1]}").ravel().tolist()
        every = dict(zip(self._vehicles.tolist(), map(_octets, rows), strict=True))
        return (every | self.chosen).items()

    def __iter__(self) -> Iterator[Vehicle]:
        return (vehicle for vehicle, _ in self.items())

    def __len__(self) -> int:
        return len(self.items())


def _octets(sized: bytes) -> bytes:
    return sized[1 : 1 + sized[0]]


def joined(parts: list[KpmRows]) -> tuple[Reports, UeIds]:
    """A vehicle that is listed twice has two rows, and the UE id of the last."""
    reports, sized = joined_rows(parts)
    return reports, UeIds(reports.vehicle, sized)
