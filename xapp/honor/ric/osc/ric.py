"""The O-RAN Software Community's RIC: E2 messages over RMR, and all else over REST."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cached_property, partial
from typing import Any

import aiohttp
from aiohttp import web
from pydantic import ValidationError

from honor.clock import Clock
from honor.documents import explain
from honor.e2.dialect import Dialect, NodeInfo
from honor.rest import PlatformError
from honor.ric.interface import (
    Command,
    E2Message,
    Finding,
    Listener,
    ReportProblem,
    Request,
    Ric,
    SubscriptionStatus,
)
from honor.ric.osc.a1 import A1Mediator, RmrA1
from honor.ric.osc.appmgr import CONFIG_PATH, AppManager, config_answer
from honor.ric.osc.checks import checks
from honor.ric.osc.connections import open_redis, open_transport
from honor.ric.osc.descriptor import descriptor
from honor.ric.osc.e2mgr import E2Manager
from honor.ric.osc.rmr import Message, MessageType
from honor.ric.osc.rmr.frames import MAX_MEID_BYTES
from honor.ric.osc.sdl_store import SdlStore
from honor.ric.osc.settings import OscSettings
from honor.ric.osc.submgr import (
    NOTIFICATION_PATH,
    ClientEndpoint,
    Notification,
    SubscriptionManager,
)
from honor.ric.osc.subscriber import Subscriber
from honor.ric.osc.subscriptions import Subscriptions

POLL_INTERVAL_S = 1.0
REGISTRATION_INTERVAL_S = 30.0
POLLS_WITHOUT_ROUTES = 3
_INDICATION = MessageType.RIC_INDICATION.value  # An enum's member is slow to look up.

log = logging.getLogger(__name__)


class OscRic(Ric):
    """Every loop here retries for ever, so any order of starting converges."""

    inventory = "E2 manager"

    def __init__(
        self, settings: OscSettings, clock: Clock, report: ReportProblem, timeout_s: float
    ) -> None:
        self._settings = settings
        self._clock = clock
        self._report = report
        self._timeout_s = timeout_s
        self._subscriptions = Subscriptions(clock.patience_s)
        self._infos: dict[str, NodeInfo] = {}
        self._e2mgr_is_away = False
        self._send: Callable[[Command, Callable[[str], None]], None] = self._send_over_rmr
        self._listener: Listener | None = None
        self._transport = open_transport(settings, self._receive)
        limit_s = clock.patience_s(timeout_s)
        timeout = aiohttp.ClientTimeout(limit_s if limit_s < math.inf else None)
        session = self._session = aiohttp.ClientSession(timeout=timeout)
        mediator = A1Mediator(session, settings.a1_url) if settings.a1_url else None
        self.a1 = self._a1 = RmrA1(self._transport, settings.name, settings.a1_types, mediator)
        redis = open_redis(settings)
        self.store = self._store = (
            SdlStore(redis, settings.name, self._subscriptions, report) if redis else None
        )

    @cached_property
    def _e2mgr(self) -> E2Manager:
        return E2Manager(self._session, self._settings.required("e2mgr_url"))

    @asynccontextmanager
    async def joined(
        self, listener: Listener, http_port: int
    ) -> AsyncIterator[Sequence[Awaitable[None]]]:
        settings, transport, self._listener = self._settings, self._transport, listener
        settings.required("e2mgr_url")
        submgr = SubscriptionManager(self._session, settings.required("submgr_url"))
        async with AsyncExitStack() as stack:
            await transport.start()
            stack.push_async_callback(transport.close)
            ports = {"rmr_port": transport.port, "rmr_route_port": transport.route_port}
            log.info("Listening on %s: RMR %d, routes %d", settings.listen, *ports.values())
            settings = self._settings = settings.model_copy(update=ports | {"http_port": http_port})
            client = ClientEndpoint(settings.host, http_port, transport.port)
            subscriber = Subscriber(self._subscriptions, submgr, client, self._clock, self._report)
            appmgr = AppManager(self._session, url) if (url := settings.appmgr_url) else None
            if self._store:
                stack.push_async_callback(self._store.save)
            if appmgr:
                stack.push_async_callback(self._deregister, appmgr)
            stack.push_async_callback(subscriber.unsubscribe)
            if settings.rc_xapp:
                from honor.ric.osc.rc_xapp.route import RcRoute

                route = RcRoute(settings.rc_xapp, settings.period_s, self._infos)
                stack.push_async_callback(route.close)
                self._send = route.send
            yield [
                subscriber.keep_subscribed(lambda: transport.has_routes),
                self._a1.keep_asking(),
                self._await_routes(),
                *([self._keep_registered(appmgr)] if appmgr else []),
            ]

    async def nodes(self) -> Mapping[str, str]:
        was_away, self._e2mgr_is_away = self._e2mgr_is_away, True
        states = await self._e2mgr.states()
        self._e2mgr_is_away = False
        if was_away:
            self._platform_is_new()
        return states

    async def node(self, name: str) -> NodeInfo:
        info = self._infos[name] = await self._e2mgr.node(name)
        return info

    def subscribe(self, requests: Mapping[Request, float]) -> None:
        self._subscriptions.want(requests)

    def request_of(self, indication: E2Message) -> Request | None:
        return self._subscriptions.request_of(indication.node, indication.subscription)

    def heard(self, indication: E2Message) -> None:
        self._subscriptions.heard(indication.node, indication.subscription, time.monotonic())

    def subscription(self, node: str) -> SubscriptionStatus:
        entries = self._subscriptions.of(node)
        # The least advanced state sorts last.
        state = max((entry.state.value for entry in entries), default=None)
        return SubscriptionStatus(state, next((e.error for e in entries if e.error), None))

    def control(self, command: Command, lost: Callable[[str], None]) -> None:
        self._send(command, lost)

    def reaches(self, node: str) -> bool:
        by_grpc = self._settings.rc_xapp is not None
        return by_grpc or self._transport.reaches(MessageType.RIC_CONTROL_REQ, node)

    def control_instance(self, node: str) -> int:
        # The platform routes an answer by its instance id. With that of our subscription it
        # finds us; with any other it goes to whichever xApp registered last.
        return max((entry.instance for entry in self._subscriptions.of(node)), default=0)

    def cannot_serve(self, name: str) -> str | None:
        if len(name.encode()) > MAX_MEID_BYTES:
            return f"its name is longer than the {MAX_MEID_BYTES} bytes that RMR holds"
        return None

    def cannot_control(self, node: Dialect) -> str | None:
        if self._settings.rc_xapp and node.simulated:
            return "the RC xApp does not speak its dialect: unset rc_xapp"
        return None

    def http_routes(self) -> list[web.RouteDef]:
        async def config(request: web.Request) -> web.Response:
            return web.json_response(config_answer(descriptor(self._settings)))

        async def notification(request: web.Request) -> web.Response:
            try:
                body = Notification.model_validate_json(await request.read())
            except ValidationError as error:
                raise web.HTTPBadRequest(text=explain(error)) from None
            self._subscriptions.notified(body, time.monotonic())
            return web.json_response({})  # Anything but 200 makes the manager send it again.

        return [web.get(CONFIG_PATH, config), web.post(NOTIFICATION_PATH, notification)]

    def status(self) -> dict[str, Any]:
        return {
            "routes": self._transport.has_routes,
            "subscription_renewals": self._subscriptions.renewals,
        }

    def checks(self) -> Mapping[str, Awaitable[list[Finding]]]:
        return checks(self._settings, self._session, self._store, self._timeout_s)

    async def aclose(self) -> None:
        if self._store:
            await self._store.close()
        await self._session.close()

    def _receive(self, message: Message) -> None:
        listener = self._listener
        assert listener, "the transport starts only in `joined`"
        if message.mtype == _INDICATION:
            listener.indication(E2Message(message.meid, message.sub_id, message.payload))
            return
        match message.mtype:
            case MessageType.RIC_CONTROL_ACK | MessageType.RIC_CONTROL_FAILURE:
                listener.answer(E2Message(message.meid, message.sub_id, message.payload))
            case MessageType.A1_POLICY_REQ:
                self._a1.receive(message)
            case MessageType.RIC_HEALTH_CHECK_REQ if listener.alive():
                self._transport.reply(message, MessageType.RIC_HEALTH_CHECK_RESP, b"OK\n")

    def _send_over_rmr(self, command: Command, lost: Callable[[str], None]) -> None:
        name, ttl_s = command.node.name, self._clock.patience_s(self._settings.period_s)
        self._transport.send(
            Message(MessageType.RIC_CONTROL_REQ, command.pdu, name),
            ttl_s=ttl_s if ttl_s < math.inf else None,
            lost=partial(lost, f"RMR has no route or connection to {name}"),
        )

    def _platform_is_new(self) -> None:
        self._subscriptions.hurry(time.monotonic())
        self._a1.platform_is_new()

    async def _keep_registered(self, appmgr: AppManager) -> None:
        settings, registered, checked_at = self._settings, False, -math.inf
        while True:
            due = time.monotonic() - checked_at > REGISTRATION_INTERVAL_S
            try:
                if registered and (
                    due or not self._transport.has_routes or self._subscriptions.troubled
                ):
                    registered = settings.name in await appmgr.registered()
                    checked_at = time.monotonic()
                if not registered:
                    http = f"{settings.host}:{settings.http_port}"
                    rmr = f"{settings.rmr_host or settings.host}:{settings.rmr_port}"
                    await appmgr.register(descriptor(settings), http, rmr)
                    log.info("Registered as %s with %s", settings.name, appmgr)
                    registered, checked_at = True, time.monotonic()
                    self._platform_is_new()
                self._report("app manager", None)
            except PlatformError as error:
                self._report("app manager", error)
            await asyncio.sleep(POLL_INTERVAL_S)

    async def _deregister(self, appmgr: AppManager) -> None:
        try:
            await appmgr.deregister(self._settings.name)
        except PlatformError as error:
            log.warning("Could not deregister: %s", error)

    async def _await_routes(self) -> None:
        settings = self._settings
        waiting = (
            f"the routing manager has pushed no table to port {settings.rmr_route_port}"
            if settings.appmgr_url or settings.rmr_route_manager
            else "no route table has come, so nothing is subscribed: "
            "set appmgr_url or rmr_seed_file"
        )
        await asyncio.sleep(POLLS_WITHOUT_ROUTES * POLL_INTERVAL_S)
        while True:
            self._report("routes", None if self._transport.has_routes else waiting)
            await asyncio.sleep(POLL_INTERVAL_S)
