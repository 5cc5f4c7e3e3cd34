"""Puts a run's sites and vehicles on one map, and refuses those that do not meet."""

import functools
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from honor.errors import InputError
from honor_sim.fcd import MAX_RUN_S, user_mobility
from honor_sim.macro.geography import Points, distances_m, frame_degrees
from honor_sim.macro.random_sites import random_road
from honor_sim.macro.route import Route, along_sites
from honor_sim.macro.scenario import Macro
from honor_sim.macro.site_list import read_sites
from honor_sim.macro.sites import RANGE_M, Sites
from honor_sim.macro.traffic import generated_mobility
from honor_sim.mobility import Mobility
from honor_sim.notices import warn_of_reach, warn_once
from honor_sim.spec import RunSpec

DEFAULT_SITES = Path(__file__).with_name("sites.csv")
REACH_M = 3000.0
_ROUTE_M = (100, 500_000)


def sites_of(scenario: Macro, spec: RunSpec) -> tuple[Sites, Points | None]:
    """Also the course of the road in longitude and latitude, where it is known."""
    course = None if scenario.road.route is None else np.array(scenario.road.route)[:, ::-1]
    if spec.sites or not scenario.random_sites:
        return read_sites(Path(spec.sites or DEFAULT_SITES)), course
    sectors, drawn = random_road(spec.seed, scenario.random_sites)
    labels = [f"random cell {number}" for number in range(len(sectors))]
    return Sites.of(sectors, labels), drawn if course is None else course


def lay_out(scenario: Macro, spec: RunSpec) -> tuple[Sites, Mobility]:
    sites, course = sites_of(scenario, spec)
    if spec.mobility:
        to_map = functools.partial(_to_map, scenario, sites, Path(spec.mobility))
        mobility = user_mobility(Path(spec.mobility), spec.duration_s, to_map)
    else:
        route = along_sites(sites.site_points_m()) if course is None else _route(sites, course)
        if not _ROUTE_M[0] <= route.length_m <= _ROUTE_M[1]:
            raise InputError(
                f"the road is {route.length_m:.0f} m long, and must be from {_ROUTE_M[0]} m to "
                f"{_ROUTE_M[1] // 1000} km: give another road.route, or --mobility"
            )
        duration_s = max(scenario.road.duration_s, spec.duration_s or 0)
        if duration_s > MAX_RUN_S:
            raise InputError(f"--duration: a run lasts at most {MAX_RUN_S:,} s")
        road = scenario.road.model_copy(update={"duration_s": duration_s})
        mobility = generated_mobility(road, route, spec.density, spec.sumo_seed)
        mobility = mobility.until(spec.duration_s)
    warn_of_reach(mobility, sites.points_m, REACH_M)
    return sites, mobility


def _route(sites: Sites, course: Points) -> Route:
    route = Route(sites.map.metres(course))
    along_m = np.linspace(0, route.length_m, 2000)
    _check_near(sites, sites.map.degrees(route.place(np.outer(along_m, (1, 0)))), "road.route")
    return route


def _to_map(scenario: Macro, sites: Sites, path: Path, points: Points, in_degrees: bool) -> Points:
    if in_degrees:
        degrees = points
    elif scenario.mobility_frame:
        degrees = frame_degrees(scenario.mobility_frame, points)
    else:
        warn_once(
            f"{path} is in metres, which are taken as east and north of {sites.labels[0]}. "
            "If that is wrong, set mobility_frame in the scenario file"
        )
        degrees = sites.map.degrees(points)
    _check_near(sites, degrees, str(path))
    return sites.map.metres(degrees)


def _check_near(sites: Sites, degrees: Points, road: str) -> None:
    degrees = degrees[:: max(len(degrees) // 100_000, 1)]
    tree = KDTree(sites.points_m)

    def meets(points: Points) -> bool:
        metres = sites.map.metres(points)
        return bool(np.any(tree.query(metres[np.isfinite(metres).all(axis=1)])[0] <= RANGE_M))

    if meets(degrees):
        return
    first = sites.sectors[0]
    away_km = (
        np.fmin.reduce(distances_m(degrees, np.array([first.longitude, first.latitude]))) / 1000
    )
    where = "far" if np.isnan(away_km) else f"{away_km:,.0f} km"
    cause = (
        "latitude and longitude seem to be swapped, there or in the site list"
        if meets(degrees[:, ::-1])
        else f"it starts at latitude {degrees[0, 1]:.4f}, longitude {degrees[0, 0]:.4f}"
    )
    raise InputError(
        f"{sites.labels[0]}: this cell is {where} from {road}, and none is within "
        f"{RANGE_M / 1000:g} km of it: {cause}"
    )
