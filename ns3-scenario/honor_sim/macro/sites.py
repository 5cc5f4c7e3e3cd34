"""The cells of a `macro` road: where they stand, and which share a site."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pydantic import Field
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from honor.cells import NCI_BITS, TEST_PLMN, nr_cgi
from honor.errors import InputError
from honor_sim.macro.geography import Map, Points, distances_m
from honor_sim.rrc.nodes import PCI_COUNT, CellInfo
from honor_sim.scenario import Section

MAX_CELLS = 3000
RANGE_M = 5000.0
"""A UE hears no cell from further away. TR 38.901's losses without line of sight end here."""
_SAME_SITE_M = 30.0  # The antennas of one roof.
_CELLS_PER_SITE = 15  # They are numbered in the 4 bits that a 32-bit gNB id leaves.
_STRAY_M = 100_000.0
_WIDEST_M = 500_000.0


class Sector(Section):
    """One row of a site list."""

    pci: int = Field(ge=0, lt=PCI_COUNT)
    latitude: float = Field(ge=-90, le=90)
    longitude: float = Field(ge=-180, le=180)
    azimuth_deg: float = Field(ge=0, le=360)
    """Clockwise from north."""
    height_m: float = Field(default=25, ge=3, le=300)
    tilt_deg: float = Field(default=6, ge=-10, le=30)
    """Below the horizon, mechanical and electrical together."""
    power_dbm: float = Field(default=46, ge=20, le=60)
    """Over the whole carrier, into the antenna."""
    nci: int | None = Field(default=None, ge=0, lt=2**NCI_BITS)


@dataclass(frozen=True, eq=False)
class Sites:
    """A site's sectors follow each other. Build one with `Sites.of`."""

    sectors: tuple[Sector, ...]
    labels: tuple[str, ...]
    """Where each sector was given, such as `sites.csv, row 3`."""
    cells: tuple[CellInfo, ...]
    map: Map
    """Its origin is the first sector."""

    @staticmethod
    def of(sectors: Sequence[Sector], labels: Sequence[str]) -> "Sites":
        degrees = np.array([(sector.longitude, sector.latitude) for sector in sectors])
        _check_together(degrees, labels)
        flat = Map(sectors[0].latitude, sectors[0].longitude)
        points = flat.metres(degrees).round(2) + 0.0
        tree = KDTree(points)
        _, site_of = connected_components(
            tree.sparse_distance_matrix(tree, _SAME_SITE_M, output_type="coo_matrix")
        )
        _check_pcis(sectors, labels, points)
        order = np.argsort(site_of, kind="stable").tolist()
        cells: dict[int, tuple[CellInfo, str]] = {}
        for place, i in enumerate(order):
            sector, site = sectors[i], int(site_of[i])
            number = place - int(np.count_nonzero(site_of < site)) + 1
            if number > _CELLS_PER_SITE:
                raise InputError(f"{labels[i]}: a site has at most {_CELLS_PER_SITE} cells")
            nci = (site + 1) << 4 | number if sector.nci is None else sector.nci
            if nci in cells:
                raise InputError(f"{labels[i]}: nci {nci} is also that of {cells[nci][1]}")
            position = float(points[i, 0]), float(points[i, 1])
            info = CellInfo(
                nr_cgi(TEST_PLMN, nci), sector.pci, site, position, sector.azimuth_deg % 360
            )
            cells[nci] = info, labels[i]
        infos, ordered_labels = zip(*cells.values(), strict=True)
        return Sites(tuple(sectors[i] for i in order), ordered_labels, infos, flat)

    @cached_property
    def points_m(self) -> Points:
        """One row for each cell."""
        return np.array([info.position_m for info in self.cells])

    def site_points_m(self) -> Points:
        _, first = np.unique([info.site for info in self.cells], return_index=True)
        return self.points_m[first]


def _check_together(degrees: Points, labels: Sequence[str]) -> None:
    middle = np.quantile(degrees, 0.5, axis=0, method="lower")
    centre = degrees[np.abs(degrees - middle).sum(axis=1).argmin()]
    away_m = distances_m(degrees, centre)
    swapped_m = distances_m(degrees[:, ::-1], centre)
    allowed_m = min(max(_STRAY_M, 4 * float(np.median(away_m))), _WIDEST_M)
    for row in np.flatnonzero(away_m > allowed_m).tolist():
        swapped = ": its latitude and longitude seem to be swapped" * bool(
            swapped_m[row] <= allowed_m
        )
        raise InputError(
            f"{labels[row]}: this cell is {away_m[row] / 1000:.0f} km from the others{swapped}"
        )


def _check_pcis(sectors: Sequence[Sector], labels: Sequence[str], points: Points) -> None:
    """A report names a cell by its PCI alone, so no UE may hear two that share one."""
    earlier: dict[int, list[int]] = {}
    for row, sector in enumerate(sectors):
        same = earlier.setdefault(sector.pci, [])
        apart_m = np.hypot(*(points[same] - points[row]).T)
        if same and apart_m.min() <= 2 * RANGE_M:
            other = labels[same[int(apart_m.argmin())]].rpartition(", ")[2]
            raise InputError(
                f"{labels[row]}: PCI {sector.pci} is also in {other}, {apart_m.min():.0f} m away, "
                "so a UE could hear both. List the cells of one carrier, each once"
            )
        same.append(row)
