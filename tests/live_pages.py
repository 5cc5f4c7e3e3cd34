"""The live page's three feeds, served from this process."""

from collections import defaultdict
from contextlib import asynccontextmanager, closing
from dataclasses import replace

from aiohttp import web

from honor.cells import Road
from honor.controller import Controller
from honor.oam.http import served
from honor.oam.live.playback import Playback
from honor.oam.live.routes import live_routes, page_url
from honor.oam.live.watch import Watch
from honor.policies import make_policy
from honor.snapshot import Snapshot
from honor.traces import open_trace
from honor_bridge.nodes.traffic import Traffic
from honor_bridge.twin import Twin
from honor_bridge.view import View
from honor_sim import open_ran
from scripted_ric import CELLS, A, B, car

HOST = "127.0.0.1"


def serving(routes):
    app = web.Application()
    app.add_routes(routes)
    return served(app, HOST, 0)


class Steered:
    """A Controller with the xApp's feed, and no RIC."""

    def __init__(self, policy="threshold", road=None):
        self.controller = Controller(make_policy(policy, road or Road(CELLS)))
        status = defaultdict(dict, live={"policy": policy}, shadow=None, decide_only=False)
        status |= {"forbidden_cells": [], "draining_cells": []}
        self.watch = Watch(self.controller, lambda: status, pseudonyms=False)
        self.slot = 0

    def take(self, snapshot):
        decision = self.controller.decide(snapshot)
        self.watch.show(snapshot, decision, decided=True)
        return decision

    def step(self, *cars, events=()):
        self.slot += 1
        return self.take(Snapshot(self.slot, CELLS, cars, events=events))

    def hand_over(self, count):
        """That many vehicles each come, move from A to B, and go."""
        for _ in range(count):
            vehicle = self.slot // 2 + 1
            self.step(car(vehicle, A, best=B))
            self.step(car(vehicle, B))

    @asynccontextmanager
    async def url(self):
        async with serving(live_routes(self.watch.answer)) as port:
            yield page_url(HOST, port)


@asynccontextmanager
async def played(path):
    async with Playback(open_trace(path)).served(HOST, 0) as port:
        yield page_url(HOST, port)


@asynccontextmanager
async def simulated(spec, policy, baseline, slots):
    """The test bed's page after that many slots, during which no page was open."""
    async with simulating(spec, policy, baseline, slots) as (url, view):
        await view.finish()
        yield url


@asynccontextmanager
async def simulating(spec, policy, baseline, slots):
    twin_spec = replace(spec, ran_steers=baseline == "a3")
    with (
        closing(open_ran(spec)) as ran,
        closing(View(Twin(baseline, lambda _: open_ran(twin_spec)))) as view,
    ):
        xapp, traffic, moves = Steered(policy, ran.road), Traffic(ran), {}
        while (snapshot := await traffic.step(moves)) and snapshot.slot <= slots:
            await view.show(snapshot, traffic, snapshot.slot)
            moves = xapp.take(snapshot).association
        async with (
            serving(live_routes(xapp.watch.answer)) as xapp_port,
            serving(view.routes(lambda: "running", lambda: [f"{HOST}:{xapp_port}"])) as port,
        ):
            yield page_url(HOST, port), view
