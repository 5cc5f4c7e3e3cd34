"""What the page is told: a frame for each slot, and the list of handovers."""

import json
import operator
import secrets
from collections import deque
from collections.abc import Mapping
from functools import lru_cache, partial
from itertools import islice
from typing import NamedTuple

from honor.cells import Cell, Road, format_cell
from honor.decision import Decision
from honor.events import FAILURES, Event, EventKind
from honor.oam.live.handovers import UeName, formatted, rounded
from honor.oam.live.listing import Json, Listing
from honor.policies.huc.metrics import meter_for
from honor.policies.huc.road import vaps_of
from honor.snapshot import Snapshot, Vehicle

MAX_BYTES = 2**24
_CACHED = 32_768
_DRAWN = (EventKind.HANDOVER, *FAILURES)
_MOBILITY = ("handovers", "ping_pong_hz", "failures")
_FIGURES = ("slots", *_MOBILITY, "throughput_mbps", "latency_ms", "pdr", "pat", "par")


class Cursor(NamedTuple):
    """What a page has: how many frames of which feed, and which revision of which list."""

    feed: str = ""
    frames: int = 0
    listing: str = ""
    revision: int = 0
    wants_frames: bool = True


def _members(mapping: Mapping[str, object]) -> str:
    return json.dumps(mapping, separators=(",", ":"))[1:-1]


def _head(name: UeName, vehicle: Vehicle, cells: tuple[Cell, ...]) -> str:
    """Ids are text: JavaScript would round long ones."""
    return f'{{{_members({"id": name(vehicle), "cells": formatted(cells)})},"level_db":'


@lru_cache(_CACHED)
def _level(level_db: float) -> str:
    return f"{json.dumps(rounded(level_db, 1))}}}"


class Scene:
    """One network as the page draws it."""

    def __init__(self, road: Road, name: UeName = str) -> None:
        self.meter = meter_for(road)
        self._name = name
        self._head = lru_cache(_CACHED)(partial(_head, name))
        self._known = Snapshot(0, (), ())
        self._events: list[Event] = []

    def add(self, snapshot: Snapshot, decision: Decision) -> None:
        """`snapshot` may hold only some UEs. The Decision on it has them all."""
        self.meter.add(snapshot)
        self._known = decision.snapshot
        self._events += (event for event in decision.events if event.kind in _DRAWN)

    def picture(self) -> Json:
        picture: Json = json.loads(f"{{{self.members()}}}")
        return picture

    def members(self) -> str:
        """Of the picture's JSON, with the events since the last one.

        A crowd's vehicles are pieced together from cached text, with no Python step for each.
        """
        reports, result = self._known.reports, self.meter.result()
        heads = map(self._head, reports.vehicle.tolist(), reports.serving_cells)
        levels = map(_level, reports.level_db[:, 0].tolist())
        vehicles = ",".join(map(operator.add, heads, levels))
        events = [
            {
                "id": self._name(event.vehicle),
                "failure": event.kind in FAILURES,
                "source": formatted(event.source),
                "target": formatted(event.target),
            }
            for event in self._events
        ]
        self._events = []
        figures = {name: rounded(getattr(result, name, None), 5) for name in _FIGURES}
        return f'"vehicles":[{vehicles}],{_members({"events": events, "figures": figures})}'


class Feed:
    """Keeps the last `frames` frames, within `MAX_BYTES`, or with `None` all of them."""

    def __init__(self, road: Road, frames: int | None, name: UeName = str) -> None:
        self.road = road
        self._scene = Scene(road, name)
        self._id = secrets.token_hex(8)
        self._limit = frames
        self._frames: deque[str] = deque()
        self._count = self._bytes = 0
        self._first_slot: int | None = None
        self._last_slot: int | None = None

    def add(self, snapshot: Snapshot, decision: Decision, **extras: object) -> None:
        """A frame is encoded once, however many pages read it."""
        self._scene.add(snapshot, decision)
        if snapshot.slot == self._last_slot:
            return  # What comes between two slots shows in the next frame.
        if self._first_slot is None:
            self._first_slot = snapshot.slot
        self._last_slot = snapshot.slot
        silent = formatted(sorted(set(self.road.cells).difference(decision.snapshot.cells)))
        frame = _members({"slot": snapshot.slot, "silent": silent, **extras})
        self._frames.append(f"{{{frame},{self._scene.members()}}}")
        self._count += 1
        self._bytes += len(self._frames[-1])
        while self._limit and (len(self._frames) > self._limit or self._bytes > MAX_BYTES):
            self._bytes -= len(self._frames.popleft())

    def answer(self, cursor: Cursor, about: Mapping[str, object], listing: Listing) -> str:
        had = cursor.frames if cursor.feed == self._id else 0
        skipped = min(max(had - self._count + len(self._frames), 0), len(self._frames))
        vaps = vaps_of(self.road)
        facts = {
            "cells": [{"id": format_cell(cell), "vap": cell in vaps} for cell in self.road.cells],
            "slot_s": self.road.slot_s,
            "clusters": self.road.cluster_size > 1,
            "first_slot": self._first_slot,
            "figures_from": self._first_slot,
        }
        head = {"feed": self._id, "count": self._count, "about": {**facts, **about}}
        head |= listing.since(cursor.listing, cursor.revision)
        frames = ",".join(islice(self._frames, skipped, None)) if cursor.wants_frames else ""
        return f'{json.dumps(head)[:-1]}, "frames": [{frames}]}}'
