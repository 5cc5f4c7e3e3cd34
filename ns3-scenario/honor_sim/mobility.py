"""Where each vehicle is, and when."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from honor.cells import SLOT_S
from honor.snapshot import Vehicle
from honor_sim.scenario import Carriageway

_ROUNDING_SLOTS = 1e-6


@dataclass(frozen=True, slots=True, eq=False)
class Track:
    """One unbroken drive. The vehicle moves in a straight line between waypoints."""

    vehicle: Vehicle
    waypoints: NDArray[np.float64]
    """Rows of time in s, x and y in m, in order of time. The scenario gives the height."""

    @property
    def slots(self) -> range:
        """The slots that it spends wholly on the road. Slot `k` starts at `k * SLOT_S`."""
        start_s, end_s = self.waypoints[[0, -1], 0].tolist()
        return range(
            math.ceil(start_s / SLOT_S - _ROUNDING_SLOTS),
            math.floor(end_s / SLOT_S + _ROUNDING_SLOTS),
        )

    def position(self, time_s: float) -> tuple[float, float]:
        times_s, x_m, y_m = self.waypoints.T
        return float(np.interp(time_s, times_s, x_m)), float(np.interp(time_s, times_s, y_m))


@dataclass(frozen=True, slots=True, eq=False)
class Mobility:
    """Time starts at the first vehicle's entry. Vehicles are numbered from 1 as they enter."""

    tracks: tuple[Track, ...]
    slots: int

    @classmethod
    def of(cls, drives: list[NDArray[np.float64]]) -> "Mobility":
        """From each drive's waypoints. Drives too short to fill a slot are left out."""
        drives = sorted((d for d in drives if Track(0, d).slots), key=lambda d: float(d[0, 0]))
        if not drives:
            return cls((), 0)
        origin = np.array([Track(0, drives[0]).slots.start * SLOT_S, 0, 0])
        tracks = tuple(Track(n, np.round(d - origin, 6)) for n, d in enumerate(drives, 1))
        return cls(tracks, max(track.slots.stop for track in tracks))

    def until(self, duration_s: float | None) -> "Mobility":
        if duration_s is None:
            return self
        slots = min(self.slots, round(duration_s / SLOT_S))
        return Mobility(tuple(t for t in self.tracks if t.slots.start < slots), slots)

    def sampled_positions(self) -> NDArray[np.float64]:
        """Rows of x and y at even times, some thousands in all."""
        stays = [range(t.slots.start, min(t.slots.stop, self.slots)) for t in self.tracks]
        step = max(sum(map(len, stays)) // 5000, 1)
        parts = []
        for track, stay in zip(self.tracks, stays, strict=True):
            times_s, (at_s, *axes) = np.array(stay[::step]) * SLOT_S, track.waypoints.T
            parts.append(np.column_stack([np.interp(times_s, at_s, axis) for axis in axes]))
        return np.concatenate(parts)


class Timetable:
    """Follows a Mobility slot by slot."""

    def __init__(self, mobility: Mobility) -> None:
        self.slot = 0
        """The slots begun so far."""
        self.on_road: dict[Vehicle, Track] = {}
        self._entering: dict[int, list[Track]] = defaultdict(list)
        self._leaving: dict[int, list[Track]] = defaultdict(list)
        for track in mobility.tracks:
            self._entering[track.slots.start].append(track)
            self._leaving[track.slots.stop].append(track)

    def begin_slot(self) -> tuple[list[Track], list[Track]]:
        """Who leaves before this slot, and who enters."""
        leaving, entering = self._leaving.pop(self.slot, []), self._entering.pop(self.slot, [])
        for track in leaving:
            del self.on_road[track.vehicle]
        self.on_road.update((track.vehicle, track) for track in entering)
        self.slot += 1
        return leaving, entering

    def positions(self) -> dict[Vehicle, tuple[float, float]]:
        """At the end of the slot last begun."""
        return {v: track.position(self.slot * SLOT_S) for v, track in self.on_road.items()}


def spread(road: Carriageway, vehicles: int, duration_s: float, seed: int) -> Mobility:
    """Vehicles at random places in both directions, as the full simulator was measured."""
    rng = np.random.default_rng(seed)
    drives = []
    for index in range(vehicles):
        lane = rng.integers(len(road.lane_speeds_kmh))
        way_m = road.lane_speeds_kmh[lane] / 3.6 * duration_s
        direction = (-1) ** index
        x_m = (rng.uniform(0, road.length_m - way_m) + np.array([0, way_m]))[::direction]
        y_m = -direction * (lane + 0.5) * road.lane_width_m
        drives.append(np.column_stack([(0, duration_s), x_m, (y_m, y_m)]))
    return Mobility.of(drives)
