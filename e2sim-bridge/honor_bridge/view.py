"""The test bed's live page. Positions go from the simulator to the browser, past the xApp."""

import asyncio
import math
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import aiohttp
from aiohttp import web
from pydantic import BaseModel, TypeAdapter

from honor.cells import Road, format_cell
from honor.controller import Controller
from honor.oam.live.feed import Cursor, Feed, Scene
from honor.oam.live.handovers import Handovers
from honor.oam.live.listing import Json, Listing
from honor.oam.live.routes import FEED_PATH, live_routes
from honor.policies.a3 import A3
from honor.ran import Position
from honor.rest import PlatformError, Service
from honor.snapshot import Snapshot
from honor_bridge.address import Address
from honor_bridge.nodes.traffic import Traffic
from honor_bridge.tasks import until
from honor_bridge.twin import Twin
from honor_sim.rrc.nodes import rrc_nodes

FRAMES = 3000
XAPP_TIMEOUT_S = 1.0
PATIENCE_S = 5.0
"""After so long without a word, a page counts as closed and an xApp as gone."""
OTHER_PAGES_S = 0.5
_XAPPS_TRIED = 3
_XAPP_FACTS = ("live", "shadow", "decide_only", "forbidden_cells", "draining_cells", "problems")


class _Changes(BaseModel):
    """What `Listing.since` gives, and from an xApp its facts."""

    listing: str = ""
    revision: int = 0
    total: int = 0
    handovers: list[Json] = []
    about: Json = {}


_CHANGES = TypeAdapter(_Changes)


class _XappFeed(Service):
    title = "xApp"

    async def read(self, had: _Changes) -> _Changes:
        query = f"frames=none&listing={had.listing}&revision={had.revision}"
        return self._parse(_CHANGES, await self._call("GET", f"{FEED_PATH}?{query}"))


class View:
    def __init__(self, twin: Twin | None, xapp: Address | None = None) -> None:
        """`xapp` is its HTTP address, for a RIC at which it does not register with us."""
        self._twin = twin
        self._given_xapp = xapp
        self._begin(Road(()))
        self._xapps: Callable[[], Sequence[str]] = list
        self._asking = asyncio.Lock()
        self._asked_at = -math.inf
        self._silent_since: float | None = None
        self._finished = self._end_told = False

    def _begin(self, road: Road) -> None:
        self._feed, self._twin_scene = Feed(road, FRAMES), Scene(road)
        self._observer, self._observed = Controller(A3(road)), Handovers()
        self._listing = Listing()
        self._from_xapp = self._from_reports = _Changes()
        self._unpaired_run: int | None = None
        self._baseline: Json | None = None
        self._azimuths: Json = {}

    @property
    def page_open(self) -> bool:
        return time.monotonic() - self._asked_at < PATIENCE_S

    def status(self) -> Json:
        paired = self._twin and self._finished and self._twin.result(self._twin_scene)
        return {"page_open": self.page_open, "baseline": paired or None}

    def routes(
        self, state: Callable[[], str], xapps: Callable[[], Sequence[str]]
    ) -> list[web.RouteDef]:
        """`xapps` gives the HTTP addresses of those that are registered, the newest last."""
        self._xapps = (lambda: [str(self._given_xapp)]) if self._given_xapp else xapps

        async def answer(cursor: Cursor) -> str:
            self._asked_at = time.monotonic()
            if not self._finished:
                await self._update_listing(XAPP_TIMEOUT_S)
            self._end_told = self._finished
            about = self._about("finished" if self._finished else state())
            return self._feed.answer(cursor, about, self._listing)

        return live_routes(answer)

    async def show(self, snapshot: Snapshot, traffic: Traffic, slot: int) -> None:
        """`slot` is the reports' time stamp, by which the xApp knows this Snapshot."""
        ran, offset = traffic.ran, traffic.vehicle_offset
        # After a run without its twin, both sides' figures start again.
        if self._feed.road != ran.road or self._unpaired_run not in (None, traffic.run):
            self._begin(ran.road)
            cells = nodes.cells if (nodes := rrc_nodes(ran)) else ()
            self._azimuths = {format_cell(info.cell): info.azimuth_deg for info in cells}
        if self._twin and not snapshot.offset_s:  # The twin's event reports come at other times.
            arguments = traffic.run, slot, offset, self._twin_scene
            self._baseline = await asyncio.to_thread(self._twin.step, *arguments)
            self._unpaired_run = None if self._baseline else traffic.run
        places = {
            "cells": _places(ran.cell_positions(), format_cell),
            "vehicles": _places(ran.vehicle_positions(), lambda vehicle: str(vehicle + offset)),
        }
        snapshot = replace(snapshot, slot=slot)
        seen = self._observer.observe(snapshot)
        self._observed.add(seen)
        self._feed.add(snapshot, seen, baseline=self._baseline, places=places)

    async def finish(self) -> None:
        """Take the xApp's last decisions while it runs, and let open pages learn of the end."""
        await self._update_listing(PATIENCE_S, last=True)
        self._finished = True
        if self.page_open:
            await until(lambda: self._end_told, PATIENCE_S)
            await asyncio.sleep(OTHER_PAGES_S)

    def close(self) -> None:
        if self._twin:
            self._twin.close()

    async def _update_listing(self, timeout_s: float, *, last: bool = False) -> None:
        """From the xApp, which has the grounds. Without one, from what the reports show."""
        async with self._asking:
            asked_at, addresses = time.monotonic(), self._xapps()
            xapp = await _ask(addresses, self._from_xapp, timeout_s)
            self._silent_since = None if xapp else self._silent_since or asked_at
            if addresses and not (xapp or last or self._xapp_is_gone()):
                return  # It may only be busy.
            had = self._from_reports
            reports = _Changes(**self._observed.listing.since(had.listing, had.revision))
            # Under pseudonyms the xApp's UEs cannot be found on the road.
            if xapp and not xapp.about.get("pseudonyms"):
                self._list(xapp, self._from_xapp)
            else:
                self._list(reports, had)
            self._from_xapp, self._from_reports = xapp or self._from_xapp, reports

    def _list(self, changes: _Changes, had: _Changes) -> None:
        self._listing.total += changes.total - (had.total if had.listing == changes.listing else 0)
        for entry in changes.handovers:
            self._listing.put(str(entry.get("key")), entry.copy)

    def _xapp_is_gone(self) -> bool:
        return self._silent_since is not None and time.monotonic() - self._silent_since > PATIENCE_S

    def _about(self, state: str) -> Json:
        twin, facts = self._twin, self._from_xapp.about
        about = {key: facts[key] for key in _XAPP_FACTS if key in facts}
        about |= {"source": "testbed", "state": state, "azimuth_deg": self._azimuths}
        about["baseline"] = twin and twin.about()
        if facts and not self._finished and self._xapp_is_gone():
            about["problems"] = {"xApp": "it no longer answers on its HTTP port"}
        return about


async def _ask(xapps: Sequence[str], had: _Changes, timeout_s: float) -> _Changes | None:
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(timeout_s)) as session:
        for address in reversed(xapps[-_XAPPS_TRIED:]):
            with suppress(PlatformError):
                answer = await _XappFeed(session, f"http://{address}").read(had)
                if answer.listing:
                    return answer
    return None


def _places(positions: Mapping[int, Position], name: Callable[[int], str]) -> Json:
    return {name(key): [round(x_m, 1), round(y_m, 1)] for key, (x_m, y_m) in positions.items()}
