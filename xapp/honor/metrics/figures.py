"""What the Meter gives. docs/campaigns.md defines each figure."""

from dataclasses import dataclass, fields
from typing import Any, NamedTuple

from honor.cells import Cell


@dataclass(frozen=True, slots=True, kw_only=True)
class PairMetrics:
    """An operator's figures. `None` is one that this source cannot show: never zero."""

    handovers: int
    """Those tried. With clusters, as the HUC paper's Eq. 2 counts them."""
    ping_pongs: int = 0
    """Handovers that returned to the cell last left within `QUICK_PING_PONG_S`."""
    handovers_succeeded: int | None = None
    failures: int | None = None
    """Failed handovers and `link_failures`."""
    link_failures: int | None = None
    """Radio link failures with no handover under way."""
    too_early: int | None = None
    too_late: int | None = None
    wrong_cell: int | None = None
    outage_s: float | None = None
    """Vehicle-seconds without service, in handovers and after failures."""
    throughput_mbps: float | None = None
    throughput_p5_mbps: float | None = None
    """Vehicles got less than this for 5% of their time."""
    rate_share: float | None = None

    def row(self) -> dict[str, Any]:
        """By name, without the figures that do not apply."""
        return {
            entry.name: value
            for entry in fields(self)
            if (value := getattr(self, entry.name)) is not None or entry.default is not None
        }


@dataclass(frozen=True, slots=True, kw_only=True)
class RunMetrics(PairMetrics):
    """The same for the whole road, and the figures of the paper's section IV-B."""

    slots: int
    """Slots with a vehicle on a cell. Empty slots stay out of every average."""
    vehicles: int
    vehicle_s: float = 0.0
    handover_hz: float
    ping_pong_hz: float
    """Returns to the cell last left, however much later, as the paper counts them."""
    quick_ping_pong_hz: float
    latency_ms: float | None
    """Mean over the vehicle-slots that delivered a packet."""
    pdr: float | None


class CellPair(NamedTuple):
    """A link that fails by itself has no target, and a UE that attaches has no source."""

    source: Cell | None
    target: Cell | None


OTHER_PAIRS = CellPair(None, None)
"""Takes the figures of the pairs beyond a Meter's limit."""
