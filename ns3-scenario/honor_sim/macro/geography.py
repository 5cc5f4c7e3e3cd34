"""Latitude and longitude to metres on a flat map, and back."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from pyproj import CRS, Geod, Proj, Transformer
from pyproj.exceptions import ProjError

from honor.errors import InputError
from honor_sim.macro.scenario import MobilityFrame

Points: TypeAlias = NDArray[np.float64]
"""Rows of x and y: metres east and north, or longitude and latitude."""


class Map:
    """Metres east and north of one point. Within 200 km, distances are right to 0.02%."""

    def __init__(self, latitude: float, longitude: float) -> None:
        self._projection = Proj(proj="aeqd", lat_0=latitude, lon_0=longitude, ellps="WGS84")

    def metres(self, degrees: Points) -> Points:
        return np.column_stack(self._projection(degrees[:, 0], degrees[:, 1]))

    def degrees(self, metres: Points) -> Points:
        return np.column_stack(self._projection(metres[:, 0], metres[:, 1], inverse=True))


def frame_degrees(frame: MobilityFrame, metres: Points) -> Points:
    metres = metres - frame.offset_m
    if frame.origin:
        return Map(*frame.origin).degrees(metres)
    try:
        crs = CRS(frame.projection)
        if not crs.is_projected:
            raise ProjError("it is not in metres")
        to_earth = Transformer.from_crs(crs, crs.geodetic_crs, always_xy=True)
        return np.column_stack(to_earth.transform(metres[:, 0], metres[:, 1], errcheck=True))
    except ProjError as error:
        raise InputError(f"mobility_frame.projection does not fit the trace: {error}") from None


def distances_m(degrees: Points, to: NDArray[np.float64]) -> NDArray[np.float64]:
    """On the ellipsoid, to one point. NaN where a latitude is none."""
    others = np.broadcast_to(to, degrees.shape)
    return np.asarray(Geod(ellps="WGS84").inv(*degrees.T.copy(), *others.T.copy())[2])
