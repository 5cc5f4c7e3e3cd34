"""A source of reports and events: indications or lines in, Snapshots out."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from honor.cells import Cell
from honor.e2.dialect import Dialect, Subscription
from honor.e2.quick import UeIdOrOctets
from honor.ric.interface import E2Message
from honor.snapshot import Snapshot, Vehicle


@dataclass(slots=True)
class Arrival:
    """A period that is over, or an event that could not wait for that. Times are the clock's."""

    snapshot: Snapshot
    opened_at: float
    """When its first report came."""
    ue_ids: Mapping[Vehicle, UeIdOrOctets] = field(default_factory=dict)
    """As the nodes gave them, to echo in a control."""
    stale_at: float = math.inf
    """After this it is too old to act on."""
    partial: bool = False
    """It ended at its deadline, with a node missing."""


class Source(ABC):
    """It is handed the time, and touches no socket."""

    def subscriptions(self, node: Dialect, road_cells: Sequence[Cell]) -> Sequence[Subscription]:
        """What it wants of a steered node. `road_cells` is empty unless the road is fixed.

        Raises `E2Error` for a node that cannot give it.
        """
        return ()

    def add(self, node: Dialect, indication: E2Message) -> None:  # noqa: B027
        """One of those subscriptions' indications. `poll` follows once no more are waiting."""

    @abstractmethod
    def poll(self, now: float) -> list[Arrival]:
        """Read what has come, and give what is complete, the oldest first."""

    @property
    @abstractmethod
    def due_at(self) -> float | None:
        """When to poll even if no indication comes: at a deadline, or to read a file's lines."""

    def awaits_answer(self, node: str) -> bool:
        """Whether a report on demand is due from it. That can overtake its subscription's id."""
        return False

    def problems(self, now: float) -> Mapping[str, str]:
        """By node, why its measurements cannot be had or used."""
        return {}

    def forget(self, node: str) -> None:  # noqa: B027
        """That node has disconnected."""
