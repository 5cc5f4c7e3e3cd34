"""Joins nodes and RIC as the settings say, and paces the simulator."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import asdict
from functools import partial
from typing import Any

from aiohttp import web

from honor.e2.transport import sctp
from honor.e2.transport.link import Peer, join
from honor.errors import cannot_listen
from honor.metrics import Meter
from honor.policies.huc.metrics import meter_for
from honor_bridge.dialing import Dialer
from honor_bridge.flexric.node_side import FlexRicDialer, NodeSide
from honor_bridge.flexric.stand_in import StandInFlexRic
from honor_bridge.nodes.agent import WireCounts
from honor_bridge.nodes.network import Network
from honor_bridge.nodes.stacks import open_network
from honor_bridge.nodes.traffic import OpenRun, Traffic, open_run_patiently
from honor_bridge.relay import Relay
from honor_bridge.ric.platform import StandInRic
from honor_bridge.ric.rest import MAX_BODY_BYTES
from honor_bridge.settings import LOCK_STEP, AtEnd, BridgeSettings
from honor_bridge.tasks import Spawn, until
from honor_bridge.versions import Translator
from honor_bridge.view import View

STRAGGLERS_S = 3.0
"""Off lock step, how long after the first subscription the run starts without the others."""

log = logging.getLogger(__name__)


class Bridge:
    def __init__(
        self,
        settings: BridgeSettings,
        open_run: OpenRun | None,
        connect: Callable[[Peer, Peer], object] = join,
        view: View | None = None,
    ) -> None:
        """`connect` joins one of our nodes to the stand-in. A test may put faults between."""
        settings.check(open_run is not None)
        if settings.e2term or settings.e2_port is not None:
            sctp.require_sctp("--e2term" if settings.e2term else "--e2-port")
        if settings.e42_sctp:
            sctp.require_sctp("--e42-sctp")
        self.settings = settings
        self.state = "starting"
        self.ports: dict[str, int] = {}
        self.ric: StandInRic | None = None
        self.flexric: StandInFlexRic | None = None
        self.network: Network | None = None
        self.traffic: Traffic | None = None
        self._open_run = open_run
        self._connect = connect
        self._dialer = _dialer(settings)
        self._view = view
        self._meter = Meter()
        self._slot = 0

    async def run(self, listening: Callable[[], object] = lambda: None) -> None:
        """Serve until the traffic ends, if the settings say so, or until cancelled."""
        async with AsyncExitStack() as stack:
            try:
                async with asyncio.TaskGroup() as group:
                    await self._listen(stack, group.create_task)
                    listening()
                    if self._open_run:
                        await self._drive(self._open_run, stack, group.create_task)
                    else:
                        self.state = "running"
                    if self.state == "finished" and self.settings.at_end == AtEnd.EXIT:
                        raise _Finished
                    await asyncio.Event().wait()
            except ExceptionGroup as errors:
                if not isinstance(errors.exceptions[0], _Finished):
                    raise errors.exceptions[0] from errors.exceptions[0].__cause__

    def status(self) -> dict[str, Any]:
        ric, traffic = self.ric, self.traffic
        agents = self.network.agents if self.network else []
        return {
            "state": self.state,
            "slot": self._slot,
            "slots": traffic.ran.slots if traffic else None,
            "runs_finished": traffic.runs_finished if traffic else 0,
            "nodes": len(ric.termination.nodes) if ric else sum(a.is_set_up for a in agents),
            "xapps": len(ric.apps.instances) if ric else None,
            "subscriptions": (
                len(ric.subscriptions.registry.subscriptions)
                if ric
                else sum(len(agent.subscriptions) for agent in agents)
            ),
            "wire": asdict(self.network.counts if self.network else WireCounts()),
            "dropped": dict(ric.termination.faults + ric.rmr.faults) if ric else {},
            "run": asdict(self._meter.result()),
            "anchor_wait_s": traffic.anchor_wait_s if traffic else 0.0,
            **(self.flexric.status() if self.flexric else {}),
            **(self._view.status() if self._view else {}),
        }

    async def _listen(self, stack: AsyncExitStack, spawn: Spawn) -> None:
        settings = self.settings
        app = web.Application(client_max_size=MAX_BODY_BYTES)
        app.router.add_get("/status", self._serve_status)
        app.router.add_get("/ric/v1/health/{kind:alive|ready}", self._serve_health)
        new_peer: Callable[[], Peer]
        if self._dialer:
            new_peer = partial(_relay, self._dialer, spawn)
        elif settings.ric == "flexric":
            self.flexric = StandInFlexRic(settings)
            self.ports["e42"] = await self.flexric.start(stack, spawn)
            new_peer = self.flexric.new_peer
        else:
            self.ric = StandInRic(settings, spawn)
            stack.push_async_callback(self.ric.close)
            await self.ric.start()
            self.ports["rmr"] = self.ric.rmr.port
            app.add_routes(self.ric.routes())
            new_peer = self.ric.termination.new_peer
        if self._view:
            stack.callback(self._view.close)
            app.add_routes(self._view.routes(lambda: self.state, self._xapp_addresses))
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        for port in settings.http_ports:
            try:
                await web.TCPSite(runner, settings.host, port).start()
            except OSError as error:
                raise cannot_listen("HTTP", settings.host, port, error) from error
        self.ports["http"] = runner.addresses[0][1]
        if settings.e2_port is not None:
            listener = sctp.Listener(settings.host, settings.e2_port)
            self.ports["e2"] = listener.port
            spawn(listener.serve(new_peer))
        ports = ", ".join(f"{name.upper()} {port}" for name, port in self.ports.items())
        log.info("Listening on %s: %s", settings.host, ports)

    def _xapp_addresses(self) -> list[str]:
        return self.ric.apps.http_addresses() if self.ric else []

    async def _serve_status(self, _: web.Request) -> web.Response:
        return web.json_response(self.status())

    async def _serve_health(self, request: web.Request) -> web.Response:
        waiting = request.match_info["kind"] == "ready" and self.state == "starting"
        return web.Response(status=503, text="no simulator yet\n") if waiting else web.Response()

    async def _drive(self, open_run: OpenRun, stack: AsyncExitStack, spawn: Spawn) -> None:
        ran = await open_run_patiently(open_run, 0)
        repeat = self.settings.at_end == AtEnd.REPEAT
        self.traffic = traffic = Traffic(ran, open_run if repeat else None)
        stack.callback(lambda: traffic.ran.close())
        self.network = network = open_network(ran, self.settings)
        stack.callback(network.close)
        self._meter = meter_for(ran.road)
        for agent in network.agents:
            if self.ric:
                self._connect(agent, self.ric.termination.new_peer())
            elif self.flexric:
                self._connect(NodeSide(agent, self.settings.e42_version), self.flexric.new_peer())
            elif self._dialer:
                spawn(self._dialer.stay_connected(agent))
        self.state = "waiting"
        spawn(self._stand_by(network))
        log.info("%d nodes wait for subscriptions", len(network.agents))
        await until(lambda: self._watched(network))
        patience_s = None if self.settings.speed == LOCK_STEP else STRAGGLERS_S
        await until(lambda: self._all_served(network), patience_s)
        await until(lambda: self._all_known(network), STRAGGLERS_S)
        if self.flexric and self.settings.speed == LOCK_STEP:
            await self.flexric.drain_xapps()  # A node's other actions may still be on their way.
        self.state = "running"
        await self._run_slots(network, traffic)
        if self._view:
            await self._view.finish()
        self.state = "finished"
        log.info("The traffic has ended after %d slots", self._slot)

    async def _stand_by(self, network: Network) -> None:
        while True:
            await asyncio.sleep(1)
            if self.state != "running":
                network.stand_by()

    def _watched(self, network: Network) -> int:
        if stand_in := self.ric or self.flexric:
            return len(stand_in.watched_nodes().intersection(a.name for a in network.agents))
        return sum(bool(agent.subscriptions) for agent in network.agents)

    def _all_served(self, network: Network) -> bool:
        agents = network.reporters
        return self._watched(network) >= len(agents) and all(map(network.is_served, agents))

    def _all_known(self, network: Network) -> bool:
        """Whether the xApps can take the reports of every subscription that the nodes have."""
        if not self.ric:
            return True
        routing, standing = self.ric.routing, list(self.ric.subscriptions.standing())
        xapps = (xapp for each in standing for xapp in routing.subscribers(each.instance_id))
        taken = sum(len(agent.subscriptions) for agent in network.agents)
        return len(standing) >= taken and all(map(routing.is_current, xapps))

    async def _run_slots(self, network: Network, traffic: Traffic) -> None:
        slot_s = network.road.slot_s
        lock_step = (self.ric or self.flexric) if self.settings.speed == LOCK_STEP else None
        start_ms = round(time.time() * 1000 / network.period_ms) * network.period_ms
        due, last_s = time.monotonic(), 0.0
        while True:
            if lock_step:
                await until(lambda: self._all_served(network))
            try:
                snapshot = await traffic.step(network.take_controls())
                network.answer()
            except ValueError as error:  # A simulator may have rules of its own.
                network.answer(not_made=str(error))
                snapshot = await traffic.step({})
            if snapshot:
                self._slot = snapshot.slot
                self._meter.add(snapshot)
                network.report(start_ms + snapshot.slot * network.period_ms, snapshot)
                if self._view:
                    stamp = start_ms // network.period_ms + snapshot.slot
                    await self._view.show(snapshot, traffic, stamp)
            else:
                network.end()
            if not lock_step:
                # The next step may end early, at an event report, so this one's length stands in.
                time_s = snapshot.time_s(slot_s) if snapshot else last_s + slot_s
                step_s, last_s = min(time_s - last_s, slot_s) / self.settings.speed, time_s
                # A simulator that falls behind must still leave the xApp time to answer.
                due = max(due + step_s, time.monotonic() + step_s / 2)
                await asyncio.sleep(due - time.monotonic())
            elif not snapshot or network.awaits_controls(snapshot):
                await lock_step.drain_xapps()
            if not snapshot:
                return


class _Finished(Exception):
    """Ends the task group."""


def _dialer(settings: BridgeSettings) -> Dialer | None:
    if settings.e2term and settings.ric == "flexric":
        return FlexRicDialer(settings.e2term, settings.e42_version)
    return Dialer(settings.e2term) if settings.e2term else None


def _relay(dialer: Dialer, spawn: Spawn) -> Peer:
    return Translator(Relay(dialer, spawn))
