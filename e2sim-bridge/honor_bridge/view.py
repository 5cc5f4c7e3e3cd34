"""The test bed's live page. Positions go from the simulator to the browser, past the xApp."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import aiohttp
from aiohttp import web
from pydantic import BaseModel, TypeAdapter

from honor.cells import Road, format_cell
from honor.metrics import Meter
from honor.oam.live.feed import Cursor, Feed, Json
from honor.oam.live.routes import FEED_PATH, live_routes
from honor.policies.huc.metrics import meter_for
from honor.ran import Position
from honor.rest import PlatformError, Service
from honor.snapshot import Snapshot
from honor_bridge.nodes.traffic import Traffic
from honor_bridge.twin import Twin

FRAMES = 300
XAPP_TIMEOUT_S = 1.0
_XAPPS_TRIED = 3


class _XappAnswer(BaseModel):
    about: Json
    handovers: list[Json]


_ANSWER = TypeAdapter(_XappAnswer)


class _XappFeed(Service):
    title = "xApp"

    async def read(self) -> _XappAnswer:
        return self._parse(_ANSWER, await self._call("GET", f"{FEED_PATH}?frames=none"))


class View:
    def __init__(self, twin: Twin | None) -> None:
        self._twin = twin
        self._feed = Feed(Road(()), FRAMES)
        self._twin_meter = Meter()
        self._unpaired_run: int | None = None
        self._slot = self._explained_to = 0
        self._policy: object = None
        self._baseline: Json | None = None

    def routes(
        self, state: Callable[[], str], xapps: Callable[[], Sequence[str]]
    ) -> list[web.RouteDef]:
        """`xapps` gives the HTTP addresses of those that are registered, the newest last."""

        async def answer(cursor: Cursor) -> str:
            xapp = await _ask(xapps())
            return self._answer(cursor, state(), xapp)

        return live_routes(answer)

    async def show(self, snapshot: Snapshot, traffic: Traffic, slot: int) -> None:
        """`slot` is the reports' time stamp, by which the xApp knows this Snapshot."""
        ran, offset = traffic.ran, traffic.vehicle_offset
        # After a run without its twin, both sides' figures start again.
        if self._feed.road != ran.road or self._unpaired_run not in (None, traffic.run):
            self._feed, self._twin_meter = Feed(ran.road, FRAMES), meter_for(ran.road)
            self._unpaired_run = None
        if self._twin and not snapshot.offset_s:  # The twin's event reports come at other times.
            arguments = traffic.run, slot, offset, self._twin_meter
            self._baseline = await asyncio.to_thread(self._twin.step, *arguments)
            self._unpaired_run = None if self._baseline else traffic.run
        places = {
            "cells": _places(ran.cell_positions(), format_cell),
            "vehicles": _places(ran.vehicle_positions(), lambda vehicle: str(vehicle + offset)),
        }
        snapshot, self._slot = replace(snapshot, slot=slot), slot
        self._feed.handovers.observe(snapshot)
        self._feed.add(snapshot, baseline=self._baseline, places=places)

    def close(self) -> None:
        if self._twin:
            self._twin.close()

    def _answer(self, cursor: Cursor, state: str, xapp: _XappAnswer | None) -> str:
        twin, handovers = self._twin, list(self._feed.handovers.entries)
        about: Json = {"source": "testbed", "state": state, "baseline": None}
        if twin:
            about["baseline"] = {"kind": "paired", "policy": twin.policy, "failure": twin.failure}
        if xapp:
            own = {*about, "cells", "slot_s", "first_slot"}
            about |= {key: value for key, value in xapp.about.items() if key not in own}
            # The xApp explains from when it was first asked. Until then, what the reports showed.
            first = xapp.about.get("first_slot")
            if isinstance(first, int) and not xapp.about.get("pseudonyms"):
                handovers = [entry for entry in handovers if entry["slot"] < first] + xapp.handovers
            self._policy, self._explained_to = about.get("live"), self._slot
        elif self._policy:
            handovers = [entry for entry in handovers if entry["slot"] > self._explained_to]
            about["live"] = self._policy
            if state != "finished":
                about["problems"] = {"xApp": "it no longer answers on its HTTP port"}
        return self._feed.answer(cursor, about, handovers)


async def _ask(xapps: Sequence[str]) -> _XappAnswer | None:
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(XAPP_TIMEOUT_S)) as session:
        for address in reversed(xapps[-_XAPPS_TRIED:]):
            with suppress(PlatformError):
                return await _XappFeed(session, f"http://{address}").read()
    return None


def _places(positions: Mapping[int, Position], name: Callable[[int], str]) -> Json:
    return {name(key): [round(x_m, 1), round(y_m, 1)] for key, (x_m, y_m) in positions.items()}
