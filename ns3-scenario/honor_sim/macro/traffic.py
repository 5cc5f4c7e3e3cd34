"""Traffic from SUMO on a road that is full from the start, flowing or with a jam.

SUMO drives a straight road, and `Route.place` bends it. So roads of one length share their traces.
"""

import functools
import hashlib
import math
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np

from honor.errors import InputError
from honor_sim import sumo
from honor_sim.fcd import MAX_POSITIONS, MAX_VEHICLES, read_fcd
from honor_sim.macro.route import Route
from honor_sim.macro.scenario import MacroRoad
from honor_sim.mobility import Mobility

SHIPPED = Path(__file__).with_name("traffic")

_RECIPE = "1, SUMO 1.29.0"  # Names the cache: change it with anything that changes a trace.
_LENGTH_STEP_M = 500
_SETTLING_S = 20
_SAMPLE_S = 1
_QUEUE_SPACING_M = 12.0
_HEADWAY_S = 1.5


def generated_mobility(road: MacroRoad, route: Route, density: float, seed: int) -> Mobility:
    # What drives beyond the route's end is cut off.
    length_m = math.ceil(route.length_m / _LENGTH_STEP_M) * _LENGTH_STEP_M
    drives = []
    for track in _read(trace_file(road, length_m, density, seed)).tracks:
        rows = track.waypoints[track.waypoints[:, 1] <= route.length_m]
        if len(rows):
            drives.append(np.column_stack([rows[:, 0], route.place(rows[:, 1:])]))
    mobility = Mobility.of(drives)
    if not mobility.tracks:
        raise InputError(f"no vehicle is on the road with seed {seed}: raise --density")
    return mobility


_read = functools.lru_cache(maxsize=2)(read_fcd)


def trace_file(road: MacroRoad, length_m: int, density: float, seed: int) -> Path:
    sumo.check_density(density)
    at_once = 2 * density * length_m / (min(road.lane_speeds_kmh) / 3.6)
    if road.jam:
        at_once += len(road.lane_speeds_kmh) * road.jam.length_m / _QUEUE_SPACING_M
    if (
        at_once * road.duration_s / _SAMPLE_S > MAX_POSITIONS / 2
        or at_once + 2 * density * road.duration_s > MAX_VEHICLES
    ):
        raise InputError(
            f"the trace would pass the limit of {MAX_POSITIONS:,} positions or {MAX_VEHICLES:,} "
            "vehicles: lower --density or road.duration_s, or shorten the road"
        )
    jam = road.jam and [float(value) for _, value in road.jam]
    sizes = [*map(float, (length_m, road.duration_s, *road.lane_speeds_kmh))]
    key = hashlib.sha256(f"{_RECIPE} {sizes} {jam}".encode()).hexdigest()[:16]
    generate = functools.partial(_generate, road, length_m, density, seed)
    return sumo.shipped_or_cached(SHIPPED / key, key, density, seed, generate)


def _generate(road: MacroRoad, length_m: int, density: float, seed: int) -> bytes:
    # Each direction is a chain of edges, as pairs of metres along the road and a speed limit.
    east = [(0.0, float(length_m), math.inf)]
    if jam := road.jam:
        jam_m = min(jam.length_m, length_m - 100)
        start_m = min(max(jam.at * length_m - jam_m / 2, 50), length_m - 50 - jam_m)
        cuts = pairwise((0.0, start_m, start_m + jam_m, float(length_m)))
        east = [
            (*cut, kmh) for cut, kmh in zip(cuts, (math.inf, jam.speed_kmh, math.inf), strict=True)
        ]
    ways = {"east": east, "west": [(float(length_m), 0.0, math.inf)]}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        network = sumo.convert(folder, *_network(road, ways))
        (folder / "routes.xml").write_text(_routes(road, ways, density, seed))
        end_s = _SETTLING_S + road.duration_s + _SAMPLE_S / 2
        # Vehicles that find no room where they are to start are left out, and none is teleported.
        options = (
            f"--step-length 0.25 --end {end_s} --device.fcd.begin {_SETTLING_S} --eager-insert "
            f"--device.fcd.period {_SAMPLE_S} --max-depart-delay 5 --time-to-teleport -1"
        )
        return sumo.simulate(folder, network, seed, options)


Ways = dict[str, list[tuple[float, float, float]]]


def _network(road: MacroRoad, ways: Ways) -> tuple[str, str]:
    nodes, edges = set(), []
    for way, stretches in ways.items():
        for number, (start_m, end_m, limit_kmh) in enumerate(stretches):
            nodes |= {start_m, end_m}
            lanes = "".join(
                f'<lane index="{index}" speed="{min(kmh, limit_kmh) / 3.6}"/>'
                for index, kmh in enumerate(road.lane_speeds_kmh)
            )
            edges.append(
                f'<edge id="{way}{number}" from="{start_m}" to="{end_m}" '
                f'numLanes="{len(road.lane_speeds_kmh)}">{lanes}</edge>'
            )
    return "".join(f'<node id="{x}" x="{x}" y="0"/>' for x in sorted(nodes)), "".join(edges)


def _routes(road: MacroRoad, ways: Ways, density: float, seed: int) -> str:
    rng, lanes = np.random.default_rng(seed), len(road.lane_speeds_kmh)
    top_speed = max(road.lane_speeds_kmh) / 3.6
    car = (
        f'<vType id="car" carFollowModel="IDM" maxSpeed="{1.3 * top_speed}" '
        'lcSpeedGain="0" lcKeepRight="0"/>'
    )
    vehicles: list[str] = []
    flows = []
    for way, stretches in ways.items():
        edges = [f"{way}{number}" for number in range(len(stretches))]
        # The foremost first, so that each starts at a speed that is safe behind the last.
        for number, (start_m, end_m, limit_kmh) in reversed(list(enumerate(stretches))):
            for lane, kmh in enumerate(road.lane_speeds_kmh):
                speed, place_m = kmh / 3.6, abs(end_m - start_m) - 5
                least_m = _QUEUE_SPACING_M + _HEADWAY_S * speed
                spare_m = max(speed * lanes / density - least_m, 0)
                place_m -= 0 if limit_kmh < math.inf else rng.exponential(spare_m)
                while place_m > 5:
                    vehicles.append(
                        f'<vehicle id="{len(vehicles)}" type="car" depart="0" departLane="{lane}" '
                        f'departPos="{place_m:.1f}" departSpeed="max">'
                        f'<route edges="{" ".join(edges[number:])}"/></vehicle>'
                    )
                    jammed = limit_kmh < math.inf
                    place_m -= _QUEUE_SPACING_M if jammed else least_m + rng.exponential(spare_m)
        flows.append(
            f'<flow id="{way}" type="car" begin="0" end="{_SETTLING_S + road.duration_s}" '
            f'period="exp({density})" departLane="random" departSpeed="max">'
            f'<route edges="{" ".join(edges)}"/></flow>'
        )
    return f"<routes>{car}{''.join(vehicles + flows)}</routes>"
