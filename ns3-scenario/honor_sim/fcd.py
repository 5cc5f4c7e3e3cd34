"""Reads SUMO's floating car data (`sumo --fcd-output`), plain or gzipped."""

import gzip
import math
import zlib
from array import array
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from xml.parsers import expat

import numpy as np
from numpy.typing import NDArray

from honor.cells import SLOT_S
from honor.errors import InputError
from honor.ran import Position
from honor_sim.mobility import Mobility

MAX_BYTES = 2**31
MAX_POSITIONS = 10_000_000
MAX_VEHICLES = 50_000  # ns-3 keys a path by a 32-bit pairing of its node ids.
MAX_TIME_S = 1e7
MAX_RUN_S = 100_000  # A little over a day.
MAX_COORDINATE_M = 1e8
NEAR_M = 1000.0  # TR 37.885 Table 6.2-1: line of sight ends at 1015 m.

_BRIDGED_GAP_S = 2.0
_TELEPORT_M_PER_S = 200.0
_MIN_STEP_S = 0.0005  # SUMO counts in milliseconds.
_CHUNK_BYTES = 2**20
_MAX_TAG_BYTES = 8 * _CHUNK_BYTES
_CLOCK_UNITS_S = (1, 60, 3600, 86_400)
_FASTEST_DEG_PER_S = 0.005  # 550 m/s along a meridian. In metres, nothing drives so slowly.

ToMetres = Callable[[NDArray[np.float64], bool], NDArray[np.float64]]
"""Takes rows of x and y and whether they are longitude and latitude, to the scenario's frame."""


class _Reader:
    """Collects each vehicle's rows of time, x and y from expat's events."""

    def __init__(self) -> None:
        self.rows: dict[str, array[float]] = {}
        self.times_s: list[float] = []
        self._positions = 0
        self._in_root = False

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if not self._in_root:
            if tag != "fcd-export":
                raise ValueError(f"<{tag}> is not an FCD trace: write one with sumo --fcd-output")
            self._in_root = True
        elif tag == "vehicle":
            self._vehicle(attributes)
        elif tag == "timestep":
            self._timestep(attributes.get("time", ""))

    def _timestep(self, text: str) -> None:
        try:  # --human-readable-time writes [days:]hours:minutes:seconds.
            parts = text.split(":")[::-1]
            units_s = _CLOCK_UNITS_S[: len(parts)]
            time_s = sum(float(part) * unit for part, unit in zip(parts, units_s, strict=True))
        except ValueError:
            raise ValueError(f"the time {text[:40]!r} is not a number of seconds") from None
        if not abs(time_s) <= MAX_TIME_S:
            raise ValueError(f"the time {text[:40]} is beyond the limit of {MAX_TIME_S:.0f} s")
        if self.times_s and time_s < self.times_s[-1] + _MIN_STEP_S:
            raise ValueError(f"the time {time_s:g} s does not follow {self.times_s[-1]:g} s")
        self.times_s.append(time_s)

    def _vehicle(self, attributes: dict[str, str]) -> None:
        try:
            name, x_m, y_m = attributes["id"], float(attributes["x"]), float(attributes["y"])
        except KeyError as error:
            raise ValueError(f"a vehicle has no {error}") from None
        if not abs(x_m) + abs(y_m) <= MAX_COORDINATE_M:
            raise ValueError(f"vehicle {name!r} is at x={x_m}, y={y_m}, which is no position")
        if not self.times_s:
            raise ValueError(f"vehicle {name!r} is in no timestep")
        rows = self.rows.get(name) or self.rows.setdefault(name, array("d"))
        if rows and rows[-3] == self.times_s[-1]:
            raise ValueError(f"vehicle {name!r} is twice in one timestep")
        rows.extend((self.times_s[-1], x_m, y_m))
        self._positions += 1
        if self._positions > MAX_POSITIONS:
            raise ValueError(f"the trace holds more than {MAX_POSITIONS:,} positions")


def _refuse_entity(*_: object) -> None:
    raise ValueError("an FCD trace declares no XML entities")


def _parse(path: Path) -> _Reader:
    reader = _Reader()
    parser = expat.ParserCreate()
    parser.StartElementHandler = reader.start
    parser.EntityDeclHandler = _refuse_entity
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            read_bytes = 0
            while chunk := file.read(_CHUNK_BYTES):
                read_bytes += len(chunk)
                parser.Parse(chunk)
                if read_bytes > MAX_BYTES:
                    raise ValueError(f"the trace is longer than {MAX_BYTES // 2**30} GiB")
                if read_bytes - parser.CurrentByteIndex > _MAX_TAG_BYTES:
                    raise ValueError(f"a tag is longer than {_MAX_TAG_BYTES // 2**20} MiB")
    except expat.ExpatError as error:
        raise InputError(f"{path}: not an FCD trace in XML: {error}") from None
    except (ValueError, LookupError) as error:
        raise InputError(f"{path}, line {parser.CurrentLineNumber}: {error}") from None
    except (EOFError, zlib.error):
        raise InputError(f"{path}: the gzip file is cut short or damaged") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    try:
        parser.Parse(b"", True)
    except expat.ExpatError:
        cause = f"is cut short at line {parser.ErrorLineNumber}" if read_bytes else "is empty"
        raise InputError(f"{path}: the trace {cause}") from None
    return reader


def _drives(rows: NDArray[np.float64], gap_s: float) -> Iterator[NDArray[np.float64]]:
    """A vehicle that is long absent or is teleported comes back as another vehicle."""
    step_s, dx_m, dy_m = np.diff(rows, axis=0).T
    broken = (step_s > gap_s) | (np.hypot(dx_m, dy_m) > _TELEPORT_M_PER_S * np.maximum(step_s, 1))
    yield from np.split(rows, np.flatnonzero(broken) + 1)


def _in_degrees(vehicles: Sequence[NDArray[np.float64]]) -> bool:
    """Not every trace says so, but the speeds show it."""
    points = np.concatenate(vehicles)[:, 1:]
    if np.abs(points).max() > 180:
        return False
    speeds = [
        np.hypot(*np.diff(rows[:, 1:], axis=0).T).sum() / np.ptp(rows[:, 0])
        for rows in vehicles
        if np.ptp(rows[:, 1:], axis=0).any()
    ]
    if speeds:
        return bool(np.median(speeds) < _FASTEST_DEG_PER_S)
    return bool((points != points.round(3)).any())  # SUMO writes metres with two decimals.


def read_fcd(path: Path, to_metres: ToMetres | None = None) -> Mobility:
    reader = _parse(path)
    vehicles = [np.frombuffer(rows).reshape(-1, 3) for rows in reader.rows.values()]
    in_degrees = bool(vehicles) and _in_degrees(vehicles)
    if vehicles and to_metres:
        table = np.concatenate(vehicles)
        table[:, 1:] = to_metres(table[:, 1:], in_degrees)
        if not np.isfinite(table).all():
            raise InputError(f"{path}: some x and y are no longitude and latitude")
        vehicles = np.split(table, np.cumsum([len(rows) for rows in vehicles[:-1]], dtype=int))
    elif in_degrees:
        raise InputError(
            f"{path}: x and y are longitude and latitude, which only the scenario `macro` can "
            "place; write the trace in metres, without --fcd-output.geo"
        )
    steps_s = np.diff(reader.times_s)
    gap_s = max(_BRIDGED_GAP_S, 1.5 * float(np.median(steps_s)) if steps_s.size else 0)
    drives = [drive for rows in vehicles for drive in _drives(rows, gap_s)]
    if len(drives) > MAX_VEHICLES:
        raise InputError(f"{path}: the trace holds more than {MAX_VEHICLES:,} vehicles")
    return Mobility.of(drives)


def user_mobility(
    path: Path, duration_s: float | None, to_metres: ToMetres | None = None
) -> Mobility:
    mobility = read_fcd(path, to_metres).until(duration_s)
    if not mobility.tracks:
        raise InputError(f"{path}: no vehicle is on the road for a whole slot of {SLOT_S} s")
    if (span_s := mobility.slots * SLOT_S) > MAX_RUN_S:
        raise InputError(
            f"{path}: the trace spans {span_s:,.0f} s, and a run lasts at most {MAX_RUN_S:,} s. "
            "If its times are in seconds, take its start with --duration"
        )
    return mobility


def check_near(path: Path, mobility: Mobility, rsus: Sequence[Position]) -> None:
    """A user's trace must share its x and y with the scenario's RSUs."""
    from scipy.spatial import KDTree

    end_s = mobility.slots * SLOT_S
    points = np.concatenate([t.waypoints[t.waypoints[:, 0] <= end_s, 1:] for t in mobility.tracks])
    nearest_m = math.floor(np.min(KDTree(np.array(rsus)).query(points)[0]))
    if nearest_m > NEAR_M:
        raise InputError(
            f"{path}: no vehicle comes within {NEAR_M:.0f} m of an RSU (the nearest is "
            f"{nearest_m} m away). The trace covers {_extent(points)}, and the RSUs "
            f"{_extent(np.array(rsus))}. Place them with rsus.positions_m in a scenario file"
        )


def _extent(points: NDArray[np.float64]) -> str:
    (left, bottom), (right, top) = points.min(axis=0), points.max(axis=0)
    return f"x {left:.0f} to {right:.0f}, y {bottom:.0f} to {top:.0f}"
