"""The xApp process: puts the parts together, runs them, and stops them in order."""

import asyncio
import gc
import logging
import signal
import sys
import time
from collections.abc import Awaitable, Sequence
from contextlib import AsyncExitStack, aclosing, suppress

from honor.clock import Clock
from honor.controller import Controller, Rules
from honor.e2 import f1, kpm, rc, rrc
from honor.e2.e2ap import pdu
from honor.oam.alarms import Problems
from honor.oam.counters import Counters
from honor.oam.http import served, web_app
from honor.oam.live.routes import live_routes
from honor.oam.live.watch import Watch
from honor.oam.metrics import Metrics, Status
from honor.oam.mobility_metrics import MobilityMetrics
from honor.ric.interface import E2Message, Listener, Ric
from honor.ric.platforms import open_ric
from honor.service import status
from honor.service.a1.handler import A1Handler
from honor.service.controls import Controls
from honor.service.discovery import Discovery
from honor.service.e2_nodes import E2Nodes
from honor.service.indications import Indications, open_sources
from honor.service.policy_switch import PolicySwitch
from honor.service.recording import Recording
from honor.service.settings import XappSettings
from honor.service.shedding import Shedding
from honor.service.steering import NoPolicy, Steering, Step
from honor.sources.interface import Source

RESTORE_WAIT_S = 1.0
ALARM_INTERVAL_S = 1.0

log = logging.getLogger(__name__)


async def run_until(stop: asyncio.Event, loops: Sequence[Awaitable[object]]) -> None:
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
    """Make it on the event loop that is to run it. The settings choose the parts not given."""

    def __init__(
        self,
        settings: XappSettings,
        clock: Clock | None = None,
        ric: Ric | None = None,
        sources: Sequence[Source] | None = None,
    ) -> None:
        self.settings = settings
        self.listening = asyncio.Event()
        """Once set, `settings` holds the HTTP port that was really taken."""
        problems = self.problems = Problems()
        counters = self.counters = Counters()
        recording = self.recording = Recording(settings)
        clock = clock or settings.clock()
        ric = self._ric = ric or open_ric(settings, clock, problems.report)
        sources = sources or open_sources(settings, self._heard, counters.dropped)
        nodes = self.nodes = E2Nodes(settings, ric, sources)
        controller = Controller(NoPolicy(settings.road(())), Rules(decide_only=True))
        self.controller = controller
        controls = self.controls = Controls(ric, nodes, controller, counters)
        shedding = self.shedding = Shedding(settings.period_s, counters)
        steering = self.steering = Steering(
            controller,
            nodes,
            controls,
            clock,
            counters,
            problems,
            shedding,
            self._stepped,
            stop_on_error=settings.on_policy_error == "stop",
        )
        self.indications = Indications(
            ric, nodes, sources, clock, settings.period_s, counters, steering.take
        )
        self.switch = PolicySwitch(settings, ric, nodes, steering, recording, problems)
        self.discovery = Discovery(settings, ric, nodes, problems)
        self.a1 = A1Handler(settings, self.switch, problems)
        self.metrics = Metrics(self.status)
        self._mobility = MobilityMetrics(controller.policy.road.slot_s)
        self.metrics.registry.register(self._mobility)
        self.watch = Watch(controller, self.status, pseudonyms=settings.shows_pseudonyms)
        self._started_at = time.monotonic()

    def status(self) -> Status:
        self._report_problems()
        return {
            "name": self.settings.name,
            **status.of_policies(self.switch.live, self.switch.shadow, self.steering.shadow),
            **status.of_rules(self.controller.rules),
            **status.of_nodes(self.nodes, self._ric, self.counters, self._started_at),
            "vehicles": self.steering.vehicles,
            **status.of_counters(self.counters),
            **status.of_counts(self.controller.counts),
            **self._ric.status(),
            "a1_policies": self.a1.state()["a1_policies"],
            "a1_preferences": self.steering.preferred.status(
                {*self.nodes.cells, *self.nodes.neighbours}
            ),
            "recording": self.recording.status,
            "problems": self.problems.as_dict(),
        }

    async def run(self, stop: asyncio.Event) -> None:
        ric, indications = self._ric, self.indications
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(aclosing(ric))
            stack.push_async_callback(asyncio.to_thread, self.recording.close)
            await self.switch.start()
            for schema in (pdu.SCHEMAS[2], f1.SCHEMA, kpm.SCHEMA, rc.SCHEMA, rrc.SCHEMA):
                _ = schema.compiled  # Now, so that it holds up no subscription or handover.
            port = await self._serve_http(stack)
            listener = Listener(indications.receive, self.controls.answer, indications.catch_up)
            loops = [*await stack.enter_async_context(ric.joined(listener, port))]
            stack.callback(indications.stop)
            log.info("Listening on %s: HTTP %d", self.settings.listen, port)
            if self.controller.rules.decide_only:
                log.info("Decide-only mode: set decide_only to false, or pass --steer, to steer")
            self.listening.set()
            loops += indications.crashed, self.switch.watch_models()
            loops += self._follow_nodes(), self._keep_reporting_problems()
            if ric.store:
                loops.append(ric.store.keep(self.a1.restore, self.a1.state))
            if a1 := ric.a1:
                loops += a1.serve(self.a1.change), self.a1.audit(a1)
            await run_until(stop, loops)

    async def _serve_http(self, stack: AsyncExitStack) -> int:
        settings, app = self.settings, web_app(self.status, self.metrics.registry)
        app.add_routes(self._ric.http_routes())
        if settings.live_page:
            app.add_routes(live_routes(self.watch.answer))
        port = await stack.enter_async_context(served(app, settings.listen, settings.http_port))
        self.settings = settings.model_copy(update={"http_port": port})
        return port

    async def _follow_nodes(self) -> None:
        if store := self._ric.store:  # Stored limits should hold from the first slot, if they can.
            with suppress(TimeoutError):
                async with asyncio.timeout(RESTORE_WAIT_S):
                    await store.tried.wait()
        await self.discovery.follow(self._nodes_changed)

    async def _nodes_changed(self) -> None:
        await self.switch.follow_nodes()
        await self.switch.follow_nodes()  # A CU's file that the first opened may name more cells.
        self.indications.poll_soon()  # A source that reads a file says only then when it is due.

    async def _keep_reporting_problems(self) -> None:
        while True:
            await asyncio.sleep(ALARM_INTERVAL_S)
            self._report_problems()

    def _report_problems(self) -> None:
        self.problems.report("recording", self.recording.error)
        self.problems.report_all("measurements of", self.indications.problems())
        self.steering.report_alarms()

    def _heard(self, what: E2Message | str) -> None:
        """An indication, or the name of a node whose file could be read."""
        if isinstance(what, str):
            self.counters.heard_at[what] = time.monotonic()
        else:
            self.counters.heard_at[what.node] = time.monotonic()
            self._ric.heard(what)

    def _stepped(self, step: Step) -> None:
        if step.decided:
            self.metrics.decision_s.observe(step.took_s)
        self._mobility.add(step.snapshot)
        self.recording.record(step.snapshot, step.decision)
        in_time = step.decided and not self.shedding.most_ues
        self.watch.show(step.snapshot, step.decision, decided=in_time)


async def serve(settings: XappSettings) -> Status:
    """Run until SIGTERM or SIGINT, and return the last status."""
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    xapp = Xapp(settings)
    gc.freeze()  # A full collection that walked every imported module would cost most of a slot.
    gc.set_threshold(50_000)  # Nor is a slot's own garbage worth a walk: it holds no cycles.
    sys.setswitchinterval(0.0005)  # The recorder's thread may keep an event report waiting so long.
    # Once glibc has freed a block this large it keeps smaller ones, so that a crowd's arrays are
    # not mapped anew in every slot (mallopt(3), M_MMAP_THRESHOLD).
    bytes(31 << 20)
    await xapp.run(stop)
    log.info("Stopped")
    return xapp.status()
