"""Makes up a road and its sites from a seed, so that training can meet many."""

import numpy as np

from honor_sim.macro.geography import Map, Points
from honor_sim.macro.scenario import RandomSites
from honor_sim.macro.sites import Sector

# Open sea in the North Atlantic, so that nobody takes these for real sites.
_ORIGIN = (45.0, -30.0)
_BEND_DEG = 12.0
_SECTORS = 3


def random_road(seed: int, shape: RandomSites | None = None) -> tuple[list[Sector], Points]:
    """The sectors, and the road's course as rows of longitude and latitude."""
    shape, rng = shape or RandomSites(), np.random.default_rng([seed, 38901])
    spacing_m = rng.uniform(min(shape.spacing_m), max(shape.spacing_m), shape.count + 1)
    spacing_m[[0, -1]] /= 2
    heading = np.radians(rng.normal(0, _BEND_DEG, shape.count + 1).cumsum().clip(-60, 60))
    ahead = np.column_stack([np.cos(heading), np.sin(heading)])
    course_m = np.vstack([(0, 0), (ahead * spacing_m[:, None]).cumsum(axis=0)])
    side_m = rng.uniform(min(shape.offset_m), max(shape.offset_m), shape.count)
    side_m *= rng.choice([-1, 1], shape.count)
    sites_m = course_m[1:-1] + ahead[1:, ::-1] * (-1, 1) * side_m[:, None]
    flat, sectors = Map(*_ORIGIN), []
    for site, (longitude, latitude) in enumerate(flat.degrees(sites_m).round(6).tolist()):
        first_deg, height_m = int(rng.integers(12)) * 10, int(rng.integers(20, 36))
        sectors += [
            Sector(
                pci=_SECTORS * (site + 1) + number,
                latitude=latitude,
                longitude=longitude,
                azimuth_deg=first_deg + 360 / _SECTORS * number,
                height_m=height_m,
                tilt_deg=int(rng.integers(4, 9)),
            )
            for number in range(_SECTORS)
        ]
    return sectors, flat.degrees(course_m).round(6)
