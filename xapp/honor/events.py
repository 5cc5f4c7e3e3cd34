"""What happened to a UE's connection."""

from dataclasses import dataclass
from enum import StrEnum

from honor.cells import Cell
from honor.reports import Vehicle


class EventKind(StrEnum):
    ATTACH = "attach"
    """A new UE has this id, on `target`."""
    HANDOVER = "handover"
    """It has arrived on `target` from `source`."""
    HANDOVER_FAILURE = "handover_failure"
    """It lost its link in a handover from `source` to `target`."""
    LINK_FAILURE = "link_failure"
    """It lost its link on `source`, with no handover under way."""
    REESTABLISHMENT = "reestablishment"
    """After a failure it is back, on `target`. That is no handover."""
    RELEASE = "release"
    """It has left `source`, and the network."""


FAILURES = (EventKind.HANDOVER_FAILURE, EventKind.LINK_FAILURE)


@dataclass(frozen=True, slots=True)
class Event:
    kind: EventKind
    vehicle: Vehicle
    source: tuple[Cell, ...] = ()
    """Left out, it is where the UE was last seen."""
    target: tuple[Cell, ...] = ()
    age_s: float = 0.0
    """How long before its Snapshot's time it happened."""
    by_ran: bool = False
    """The RAN says that its own rule, and no control, started this handover."""
    interruption_s: float = 0.0
    """The time without service that ended with this event, where it is known."""
