"""A road with the HUC paper's access points on vehicles, and its utility."""

from dataclasses import dataclass

from honor.cells import Cell, Road
from honor.policies.huc.utility import Utility


@dataclass(frozen=True, slots=True)
class HucRoad(Road):
    vaps: tuple[Cell, ...] = ()
    """Those of `cells` that are vehicles' access points. Each serves one vehicle, and alone."""
    utility: Utility | None = None
    """Where the road is judged by Eq. 12."""

    def seats(self, cell: Cell) -> int:
        """C4."""
        return 1 if cell in self.vaps else self.capacity

    def allows(self, cells: tuple[Cell, ...]) -> bool:
        """C2, C3, C5 and C6."""
        alone = len(cells) == 1 or not any(cell in self.vaps for cell in cells)
        return alone and Road.allows(self, cells)


def with_huc(road: Road, vaps: tuple[Cell, ...], utility: Utility | None) -> Road:
    """A road that has neither stays a plain one."""
    plain = road.cells, road.capacity, road.slot_s, road.cluster_size
    return HucRoad(*plain, vaps, utility) if vaps or utility else Road(*plain)


def vaps_of(road: Road) -> tuple[Cell, ...]:
    return road.vaps if isinstance(road, HucRoad) else ()


def utility_of(road: Road) -> Utility | None:
    return road.utility if isinstance(road, HucRoad) else None
