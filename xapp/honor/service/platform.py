"""The xApp's standing with the platform: registered, aware of the nodes, and subscribed."""

import asyncio
import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress

import aiohttp

from honor.oam.alarms import Problems
from honor.ric.osc.appmgr import AppManager
from honor.ric.osc.e2mgr import CONNECTED, E2Manager
from honor.ric.osc.rest import PlatformError
from honor.ric.osc.rmr import Transport
from honor.ric.osc.submgr import ClientEndpoint, SubscriptionManager
from honor.ric.osc.subscriptions import Create, Delete
from honor.service.descriptor import descriptor
from honor.service.pilot import Pilot
from honor.service.settings import Settings, matches
from honor.service.steering import Steering

POLL_INTERVAL_S = 1.0
REREAD_INTERVAL_S = 5.0
REGISTRATION_INTERVAL_S = 30.0
TICK_S = 0.05
STALL_S = 0.5
FAREWELL_S = 5.0

log = logging.getLogger(__name__)


class Platform:
    """Every loop here retries for ever, so any order of starting converges."""

    def __init__(
        self,
        settings: Settings,
        session: aiohttp.ClientSession,
        transport: Transport,
        steering: Steering,
        pilot: Pilot,
        problems: Problems,
    ) -> None:
        """`settings` holds the ports that were really taken."""
        self._settings = settings
        self._transport = transport
        self._steering = steering
        self._subscriptions = steering.subscriptions
        self._pilot = pilot
        self._problems = problems
        self._e2mgr = E2Manager(session, settings.required("e2mgr_url"))
        self._submgr = SubscriptionManager(session, settings.required("submgr_url"))
        self._appmgr = AppManager(session, settings.appmgr_url) if settings.appmgr_url else None
        self._client = ClientEndpoint(settings.host, settings.http_port, settings.rmr_port)
        self._registered = False
        self._polls = 0
        self._read_at: dict[str, float] = {}
        self._calls: set[asyncio.Task[None]] = set()

    async def keep_registered(self, on_registered: Callable[[], None]) -> None:
        settings, checked_at = self._settings, -math.inf
        while self._appmgr:
            due = time.monotonic() - checked_at > REGISTRATION_INTERVAL_S
            try:
                if self._registered and (due or not self._all_is_well()):
                    self._registered = settings.name in await self._appmgr.registered()
                    checked_at = time.monotonic()
                if not self._registered:
                    http = f"{settings.host}:{settings.http_port}"
                    rmr = f"{settings.rmr_host or settings.host}:{settings.rmr_port}"
                    await self._appmgr.register(descriptor(settings), http, rmr)
                    log.info("Registered as %s with %s", settings.name, self._appmgr)
                    self._registered, checked_at = True, time.monotonic()
                    self._subscriptions.hurry(checked_at)
                    on_registered()
                self._problems.report("app manager", None)
            except PlatformError as error:
                self._problems.report("app manager", error)
            await asyncio.sleep(POLL_INTERVAL_S)

    async def follow_nodes(self, on_return: Callable[[], None]) -> None:
        """While the E2 manager is away, the nodes that we know are steered on."""
        while True:
            try:
                states = await self._e2mgr.states()
            except PlatformError as error:
                self._problems.report("E2 manager", error)
            else:
                if "E2 manager" in self._problems:
                    self._read_at.clear()
                    self._subscriptions.hurry(time.monotonic())
                    on_return()
                self._problems.report("E2 manager", None)
                await self._meet({name for name, state in states.items() if state == CONNECTED})
            await self._pilot.follow_roster()
            self._report_reports()
            await asyncio.sleep(POLL_INTERVAL_S)

    async def keep_subscribed(self) -> None:
        woke_at = time.monotonic()
        while True:
            slept_at, woke_at = woke_at, time.monotonic()
            # After a stall of our own, reports wait unread: that is not the nodes' silence.
            if woke_at - slept_at < STALL_S or self._settings.lock_step:
                self._call_submgr(woke_at)
            await asyncio.sleep(TICK_S)

    async def leave(self) -> None:
        """Delete the subscriptions, then deregister."""
        self._subscriptions.want({})
        with suppress(TimeoutError):
            async with asyncio.timeout(FAREWELL_S * (60 if self._settings.lock_step else 1)):
                while not self._subscriptions.empty:
                    self._call_submgr(time.monotonic())
                    await asyncio.sleep(TICK_S / 5)
                    if "deletion" in self._problems and not self._calls:
                        break
        for call in self._calls:
            call.cancel()
        await asyncio.gather(*self._calls, return_exceptions=True)
        if left := self._subscriptions.held:
            log.warning("Could not delete the subscriptions %s", ", ".join(left))
        if self._appmgr:
            try:
                await self._appmgr.deregister(self._settings.name)
            except PlatformError as error:
                log.warning("Could not deregister: %s", error)

    def _all_is_well(self) -> bool:
        return self._transport.has_routes and not any(
            map(self._troubled, self._steering.roster.steered)
        )

    def _troubled(self, node: str) -> bool:
        return any(entry.error for entry in self._subscriptions.of(node))

    async def _meet(self, connected: set[str]) -> None:
        roster, now = self._steering.roster, time.monotonic()
        chosen = set(filter(self._settings.chooses, connected))
        for name in roster.infos.keys() - chosen:
            log.warning("The node %s is no longer connected", name)
            self._steering.forget(name)
            self._read_at.pop(name, None)
        # A node may have come back with other function ids between two of our looks.
        doubtful = {name for name in chosen if self._troubled(name) or name in roster.refused}
        due = {n for n in doubtful if now - self._read_at.get(n, -math.inf) > REREAD_INTERVAL_S}
        names = sorted(due | (chosen - roster.infos.keys()))
        records = await asyncio.gather(*map(self._e2mgr.node, names), return_exceptions=True)
        unread = {}
        for name, record in zip(names, records, strict=True):
            if isinstance(record, PlatformError):
                unread[name] = str(record)
            elif isinstance(record, BaseException):
                raise record
            else:
                roster.connected(record)
                self._read_at[name] = now
        self._problems.report_all("record of", unread)
        self._problems.report("nodes", absent_nodes(self._settings, connected))

    def _report_reports(self) -> None:
        troubles, period_ms = {}, self._settings.period_ms
        for name in self._steering.roster.steered:
            slots = self._steering.joiner.clock.slots_per_report(name)
            if slots > 1:
                troubles[name] = (
                    f"they come every {slots * period_ms} ms, and a slot is {period_ms}"
                )
            for entry in self._subscriptions.of(name):
                if entry.error:
                    troubles[name] = entry.error
        self._problems.report_all("reports of", troubles)
        waiting = (
            "no route table has come, so nothing is subscribed: set appmgr_url or rmr_seed_file"
        )
        if self._appmgr or self._settings.rmr_route_manager:
            waiting = (
                f"the routing manager has pushed no table to port {self._settings.rmr_route_port}"
            )
        overdue = not self._transport.has_routes and self._polls > 2
        self._problems.report("routes", waiting if overdue else None)
        self._polls += 1

    def _call_submgr(self, now: float) -> None:
        for action in self._subscriptions.poll(now, may_create=self._transport.has_routes):
            call = self._create(action) if isinstance(action, Create) else self._delete(action)
            task = asyncio.create_task(call)
            self._calls.add(task)
            task.add_done_callback(self._calls.discard)

    async def _create(self, action: Create) -> None:
        try:
            made = await self._submgr.subscribe(self._client, action.event_id, action.request)
        except PlatformError as error:
            hint = " (the node is not connected, or is being reset)" if error.status == 503 else ""
            self._subscriptions.rejected(action.event_id, f"{error}{hint}", time.monotonic())
        else:
            self._subscriptions.accepted(action.event_id, made, time.monotonic())

    async def _delete(self, action: Delete) -> None:
        try:
            await self._submgr.unsubscribe(action.subscription_id)
        except PlatformError as error:
            self._subscriptions.not_deleted(action.subscription_id, time.monotonic())
            # 400 only says that its creation is still under way.
            self._problems.report(
                "deletion", None if error.status == 400 else f"{self._submgr} takes none"
            )
        else:
            self._subscriptions.deleted(action.subscription_id, time.monotonic())
            self._problems.report("deletion", None)


def absent_nodes(settings: Settings, connected: set[str]) -> str | None:
    """Names the patterns in `nodes` that match nothing, beside the names that the RIC does hold."""
    if not connected:
        return "no E2 node is connected to the RIC"
    unmatched = [p for p in settings.nodes if not any(matches(name, p) for name in connected)]
    if not unmatched:
        return None
    names = sorted(connected)
    shown = ", ".join(names[:20]) + (f" and {len(names) - 20} more" if len(names) > 20 else "")
    return f"no connected node matches {', '.join(unmatched)}; connected are {shown}"
