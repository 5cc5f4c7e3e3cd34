"""The interface of every simulated or recorded radio network."""

from collections.abc import Mapping
from typing import Protocol, TypeAlias

from honor.association import Association
from honor.cells import Cell, Road
from honor.snapshot import Snapshot, Vehicle

Position: TypeAlias = tuple[float, float]
"""Metres along and across the road."""


class Ran(Protocol):
    @property
    def road(self) -> Road: ...

    @property
    def slots(self) -> int:
        """How many periods the run lasts."""

    @property
    def anchor_wait_s(self) -> float:
        """Vehicle-seconds so far on the LTE anchor for want of a free RSU."""

    def step(self, association: Association) -> Snapshot | None:
        """Take the controls, and run to the end of the slot or to the next event report.

        Returns the reports and events that have reached the xApp since the last call.
        The first call takes an empty Association. Returns `None` once the run is over.
        Raises `ValueError` for an Association that the network cannot take.
        """

    def cell_positions(self) -> Mapping[Cell, Position]: ...

    def vehicle_positions(self) -> Mapping[Vehicle, Position]:
        """At the end of the last slot. For display and in-process baselines, never the xApp."""

    def close(self) -> None: ...
