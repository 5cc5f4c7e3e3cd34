"""What an E2 node must know to send a run's reports as RRC messages, and a map to draw it."""

from dataclasses import dataclass

from honor.cells import Cell
from honor.ran import Position, Ran
from honor_sim.rrc.settings import ReportSettings

PCI_COUNT = 1008  # TS 38.211 7.4.2.1


@dataclass(frozen=True, slots=True)
class CellInfo:
    cell: Cell
    pci: int
    """Two cells may share one only where no UE hears both."""
    site: int
    """From 0. The cells of a site belong to one node."""
    position_m: Position | None = None
    """East and north, in the frame of the vehicles' positions. A recording has none."""
    azimuth_deg: float | None = None
    """Clockwise from north."""


@dataclass(frozen=True, slots=True)
class RrcNodes:
    cells: tuple[CellInfo, ...]
    """In the order of `Road.cells`."""
    reports: ReportSettings


def rrc_nodes(ran: Ran) -> RrcNodes | None:
    """`None` for a network that reports by KPM, such as `highway`."""
    return getattr(ran, "rrc_nodes", None)
