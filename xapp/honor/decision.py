"""What the Controller gives: controls with their grounds, and what became of earlier ones."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from honor.association import Association
from honor.cells import Cell
from honor.events import Event
from honor.snapshot import Snapshot, Vehicle


@dataclass(frozen=True, slots=True)
class Grounds:
    """Why a handover was decided, as it is recorded."""

    reason: str = ""
    """`best_score`, `event_report`, `making_room`, `draining`, `preference` or `overfull_cell`; or
    why the fallback decided."""
    fallback: bool = False
    policy: str = ""
    model_sha256: str | None = None
    level_db: Mapping[Cell, float] = field(default_factory=dict)
    scores: Mapping[Cell, float] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Control:
    slot: int
    vehicle: Vehicle
    source: tuple[Cell, ...]
    target: tuple[Cell, ...]
    offset_s: float = 0.0
    grounds: Grounds = field(default=Grounds(), compare=False)


class Outcome(StrEnum):
    CONFIRMED = "confirmed"  # a report or an event shows the target
    REFUSED = "refused"  # the node answered with a failure, or the control never reached it
    FAILED = "failed"  # the vehicle lost its link
    DIVERTED = "diverted"  # the RAN moved the vehicle elsewhere
    TIMED_OUT = "timed_out"  # reports still show the source
    VANISHED = "vanished"  # the vehicle has left, or is in no report


@dataclass(slots=True)  # Frozen, it would take several times as long to make.
class Decision:
    snapshot: Snapshot
    """All that was known, with the limits that held."""
    controls: tuple[Control, ...] = ()
    """To be sent. Empty in decide-only mode."""
    withheld: tuple[Control, ...] = ()
    """Decided in decide-only mode, and not to be sent."""
    newly_withheld: tuple[Control, ...] = ()
    """A handover that is not made is decided again and again. These were not the last time."""
    outcomes: tuple[tuple[Control, Outcome], ...] = ()
    """Earlier controls that were settled since the last Decision."""
    events: tuple[Event, ...] = ()
    """What happened to the UEs, whether the source said so or only the reports show it."""
    dropped: Mapping[str, int] = field(default_factory=dict)
    """By reason, the moves that were asked for and that the Controller did not allow."""
    fallbacks: Mapping[Vehicle, str] = field(default_factory=dict)
    """The vehicles that the A3 rule decided for, each with the reason."""
    error: Exception | None = None
    """The policy raised this, or asked for something that is no move."""

    @property
    def association(self) -> Association:
        return {control.vehicle: control.target for control in self.controls}
