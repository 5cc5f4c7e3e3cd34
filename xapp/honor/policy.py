"""The interface of every handover policy, ours and users'."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from types import MappingProxyType

from honor.association import Association
from honor.cells import Cell, Road
from honor.snapshot import Snapshot, Vehicle


class Policy(ABC):
    """Snapshot in, Association out. It may remember earlier Snapshots, and has no I/O or clock."""

    needs: frozenset[str] = frozenset({"sinr_db"})
    """The fields of `VehicleReport` that every steered node must report. `sinr_db` is any level."""
    sees_unmeasured = False
    """Whether it is also shown the UEs without a recent level of their own cell, which must stay.
    Otherwise their seats count among `Limits.promised`."""
    spec = ""
    """Its name and settings, as `make_policy` got them."""
    model_sha256: str | None = None
    from_paper = False
    """A paper's own policy or baseline. Campaigns run it with no guard and no usable floor."""

    fallbacks: Mapping[Vehicle, str] = MappingProxyType({})
    """The vehicles that its last decision left to the A3 rule, each with the reason."""

    def __init__(self, road: Road) -> None:
        self.road = road

    @abstractmethod
    def decide(self, snapshot: Snapshot) -> Association:
        """Where each vehicle should be from now on, within `snapshot.limits`."""

    def inherit(self, previous: "Policy") -> None:  # noqa: B027
        """Take over what the policy that this one replaces remembers, where that is of use."""

    def values(self, vehicle: Vehicle) -> Mapping[Cell, float]:
        """The scores behind the last decision. They are recorded with each handover."""
        return {}
