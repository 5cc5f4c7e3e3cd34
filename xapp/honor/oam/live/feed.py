"""What the page is told: a frame for each slot, and the latest handovers."""

import json
import secrets
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from itertools import islice
from typing import Any, NamedTuple

from honor.cells import Road, format_cell
from honor.metrics import Meter
from honor.oam.live.handovers import Handovers, rounded
from honor.policies.huc.metrics import meter_for
from honor.policies.huc.road import vaps_of
from honor.snapshot import Snapshot, Vehicle

Json = dict[str, Any]
LISTED_HANDOVERS = 50


class Cursor(NamedTuple):
    """How many frames of which feed a page has."""

    feed: str = ""
    frames: int = 0
    wants_frames: bool = True


def picture(snapshot: Snapshot, meter: Meter, name: Callable[[Vehicle], str] = str) -> Json:
    """Ids are text, since JavaScript's numbers would round the long ones."""
    vehicles = [
        {
            "id": name(report.vehicle),
            "cells": [format_cell(cell) for cell in report.serving],
            "sinr_db": rounded(report.sinr_db.get(report.serving[0]), 1),
            "latency_ms": rounded(report.latency_ms, 1),
        }
        for report in snapshot.vehicles
    ]
    figures = {name: rounded(value, 5) for name, value in asdict(meter.result()).items()}
    return {"vehicles": vehicles, "figures": figures}


def road_facts(road: Road) -> Json:
    cells = [{"id": format_cell(cell), "vap": cell in vaps_of(road)} for cell in road.cells]
    return {"cells": cells, "slot_s": road.slot_s}


class Feed:
    """Keeps the last `frames` frames and the last handovers, or with `None` all of both."""

    def __init__(
        self, road: Road, frames: int | None, name: Callable[[Vehicle], str] = str
    ) -> None:
        self._name = name
        self.road = road
        self.meter = meter_for(road)
        self.handovers = Handovers(frames and LISTED_HANDOVERS, name)
        self.first_slot: int | None = None
        self._id = secrets.token_hex(8)
        self._frames: deque[str] = deque(maxlen=frames)
        self._count = 0

    def add(self, snapshot: Snapshot, **extras: object) -> None:
        """A frame is encoded once, however many pages read it."""
        if self.first_slot is None:
            self.first_slot = snapshot.slot
        self.meter.add(snapshot)
        silent = map(format_cell, set(self.road.cells).difference(snapshot.cells))
        frame = {
            "slot": snapshot.slot,
            "silent": sorted(silent),
            **picture(snapshot, self.meter, self._name),
        }
        self._frames.append(json.dumps(frame | extras, separators=(",", ":")))
        self._count += 1

    def answer(
        self, cursor: Cursor, about: Mapping[str, object], handovers: Iterable[Json] | None = None
    ) -> str:
        had = cursor.frames if cursor.feed == self._id else 0
        skipped = min(max(had - self._count + len(self._frames), 0), len(self._frames))
        head = {
            "feed": self._id,
            "count": self._count,
            "about": {**road_facts(self.road), "first_slot": self.first_slot, **about},
            "handovers": list(self.handovers.entries if handovers is None else handovers),
        }
        frames = ",".join(islice(self._frames, skipped, None)) if cursor.wants_frames else ""
        return f'{json.dumps(head)[:-1]}, "frames": [{frames}]}}'
