"""The xApp process: puts the parts together, runs them, and stops them in order."""

import asyncio
import gc
import logging
import signal
import time
from collections.abc import Awaitable
from contextlib import AsyncExitStack, suppress
from functools import partial

import aiohttp
from aiohttp import web
from pydantic import BaseModel, ValidationError

from honor.documents import explain
from honor.e2 import f1, kpm, rc
from honor.e2.e2ap import pdu
from honor.oam.alarms import Problems
from honor.oam.http import web_app
from honor.oam.live.routes import live_routes
from honor.oam.live.watch import Watch
from honor.oam.metrics import Metrics, Status, loop_status
from honor.ric.osc import sdl_store
from honor.ric.osc.a1 import A1Mediator
from honor.ric.osc.rmr import MessageType
from honor.ric.osc.rmr.tcp import cannot_listen
from honor.service.a1.handler import A1Handler
from honor.service.a1.policy_type import SteeringPolicy
from honor.service.descriptor import descriptor
from honor.service.edges import open_store, open_transport
from honor.service.pilot import Pilot
from honor.service.platform import Platform
from honor.service.pump import Pump
from honor.service.recording import Recording
from honor.service.settings import Settings
from honor.service.steering import Steering, Step

HTTP_TIMEOUT_S = 10.0
RESTORE_WAIT_S = 1.0

log = logging.getLogger(__name__)


class Stored(BaseModel):
    """What Redis keeps across a restart."""

    subscriptions: dict[str, str] = {}
    a1_policies: dict[str, SteeringPolicy] = {}


async def run_until(stop: asyncio.Event, loops: list[Awaitable[object]]) -> None:
    """A loop may end early. One that raises ends them all."""
    waiting = {asyncio.ensure_future(loop) for loop in (stop.wait(), *loops)}
    try:
        while not stop.is_set():
            ended, waiting = await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
            for task in ended:
                task.result()
    finally:
        # Python 3.11's `wait_for`, which redis-py uses, can swallow a cancellation.
        while waiting:
            for task in waiting:
                task.cancel()
            _, waiting = await asyncio.wait(waiting, timeout=0.1)


class Xapp:
    """Make it on the event loop that is to run it."""

    def __init__(self, settings: Settings) -> None:
        settings.required("e2mgr_url")
        settings.required("submgr_url")
        self.settings = settings
        self.problems = Problems()
        self.steering = Steering(settings, self.problems)
        self.recording = Recording(settings)
        self.pilot = Pilot(settings, self.steering, self.recording, self.problems)
        self.a1 = A1Handler(settings, self.pilot, self.problems)
        self.metrics = Metrics(self.status)
        self.watch = Watch(self.steering, self.status)
        self.listening = asyncio.Event()
        """Once set, `settings` holds the ports that were really taken."""
        self._pump = Pump(settings, self.steering, self.a1.receive, self._stepped)
        self._transport = self._pump.transport = open_transport(settings, self._pump.receive)
        self._started_at = time.monotonic()

    def status(self) -> Status:
        self.problems.report("recording", self.recording.error)
        status = loop_status(self.steering, self.pilot, self._started_at, time.monotonic())
        ages_s = [node["report_age_s"] for node in status["nodes"].values() if node["reporting"]]
        limit_s = max(self.steering.roster.requests.values(), default=0.0)
        return status | {
            "name": self.settings.name,
            "fresh": any(age_s < limit_s for age_s in ages_s),
            "routes": self._transport.has_routes,
            "a1_policies": self.a1.stored,
            "recording": self.recording.status,
            "problems": self.problems.as_dict(),
        }

    async def run(self, stop: asyncio.Event) -> None:
        async with AsyncExitStack() as stack:
            stack.push_async_callback(asyncio.to_thread, self.recording.close)
            await self.pilot.start()
            for schema in (pdu.SCHEMAS[2], f1.SCHEMA, kpm.SCHEMA, rc.SCHEMA):
                _ = schema.compiled  # Now, so that it holds up no subscription or handover.
            await self._listen(stack)
            timeout = aiohttp.ClientTimeout(None if self.settings.lock_step else HTTP_TIMEOUT_S)
            session = await stack.enter_async_context(aiohttp.ClientSession(timeout=timeout))
            platform = Platform(
                self.settings, session, self._transport, self.steering, self.pilot, self.problems
            )
            if store := open_store(self.settings):
                stack.push_async_callback(self._save_and_close, store)
            stack.push_async_callback(platform.leave)
            if self.settings.rc_xapp:
                from honor.service.rc_route import RcRoute

                route = RcRoute(self.settings.rc_xapp, self.settings.period_s, self.steering)
                stack.push_async_callback(route.close)
                self._pump.send = route.send
            else:
                reaches = partial(self._transport.reaches, MessageType.RIC_CONTROL_REQ)
                self.steering.dispatcher.reaches = reaches
            stack.callback(self._pump.stop)
            loops: list[Awaitable[object]] = [
                self._pump.crashed,
                self.pilot.watch_shelf(),
                self.a1.serve(self._transport),
                self.a1.query(self._transport),
                platform.keep_registered(self.a1.ask_again),
                platform.keep_subscribed(),
                self._follow_nodes(platform, store),
            ]
            if store:
                loops.append(store.keep(self._restore, self._stored, self._report_redis))
            if self.settings.a1_url:
                loops.append(self.a1.audit(A1Mediator(session, self.settings.a1_url)))
            await run_until(stop, loops)

    async def _listen(self, stack: AsyncExitStack) -> None:
        settings, subscriptions = self.settings, self.steering.subscriptions
        app = web_app(
            self.status,
            lambda: descriptor(self.settings),
            lambda notification: subscriptions.notified(notification, time.monotonic()),
            self.metrics.registry,
        )
        if settings.live_page:
            app.add_routes(live_routes(self.watch.answer))
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=1.0)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        try:
            await web.TCPSite(runner, settings.listen, settings.http_port).start()
        except OSError as error:
            raise cannot_listen("HTTP", settings.listen, settings.http_port, error) from None
        await self._transport.start()
        stack.push_async_callback(self._transport.close)
        ports = {
            "http_port": runner.addresses[0][1],
            "rmr_port": self._transport.port,
            "rmr_route_port": self._transport.route_port,
        }
        self.settings = settings.model_copy(update=ports)
        log.info("Listening on %s: HTTP %d, RMR %d, routes %d", settings.listen, *ports.values())
        if self.steering.rules.decide_only:
            log.info("Decide-only mode: set decide_only to false, or pass --steer, to hand over")
        self.listening.set()

    async def _follow_nodes(self, platform: Platform, store: sdl_store.Store | None) -> None:
        if store:  # Stored limits should hold from the first slot, but Redis may be down.
            with suppress(TimeoutError):
                async with asyncio.timeout(RESTORE_WAIT_S):
                    await store.tried.wait()
        await platform.follow_nodes(self.a1.ask_again)

    def _stepped(self, step: Step) -> None:
        if step.decision:
            self.metrics.decision_s.observe(time.monotonic() - step.opened_at)
        self.recording.record(step.snapshot, step.decision)
        self.watch.stepped(step)

    def _stored(self) -> sdl_store.State:
        return {"subscriptions": self.steering.subscriptions.held, "a1_policies": self.a1.stored}

    async def _restore(self, text: bytes) -> None:
        try:
            stored = Stored.model_validate_json(text)
        except ValidationError as error:
            raise sdl_store.StoreError(f"the stored state is damaged: {explain(error)}") from None
        self.steering.subscriptions.inherit(stored.subscriptions)
        await self.a1.restore(stored.a1_policies)

    def _report_redis(self, error: sdl_store.StoreError | None) -> None:
        self.problems.report("Redis", error)

    async def _save_and_close(self, store: sdl_store.Store) -> None:
        with suppress(sdl_store.StoreError):
            await store.write(self._stored())
        await store.close()


async def serve(settings: Settings) -> Status:
    """Run until SIGTERM or SIGINT, and return the last status."""
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    xapp = Xapp(settings)
    gc.freeze()  # A full collection that walked every imported module would cost most of a slot.
    await xapp.run(stop)
    log.info("Stopped")
    return xapp.status()
