"""The stand-in RIC: its services on one RMR port, and what lock step asks of them."""

import asyncio
import itertools
import logging
from collections.abc import Callable

import aiohttp
from aiohttp import web

from honor.ric.osc.rmr import Message, MessageType, RmrConfig, TcpTransport
from honor_bridge.address import Address
from honor_bridge.ric.a1 import A1Mediator
from honor_bridge.ric.apps import AppManager
from honor_bridge.ric.hosts import Hosts
from honor_bridge.ric.inventory import Inventory
from honor_bridge.ric.rnib import RnibWriter
from honor_bridge.ric.routing import RoutingManager
from honor_bridge.ric.subscriptions import SubscriptionManager
from honor_bridge.ric.termination import Termination
from honor_bridge.settings import BridgeSettings
from honor_bridge.tasks import Spawn, signalled

HTTP_TIMEOUT_S = 30.0
HEALTH_REPEAT_S = 1.0
_SAY_AFTER_REPEATS = 30

log = logging.getLogger(__name__)


class StandInRic:
    def __init__(self, settings: BridgeSettings, spawn: Spawn) -> None:
        hosts = Hosts(settings.service_names)
        self._spawn = spawn
        self._http = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(HTTP_TIMEOUT_S))
        config = RmrConfig(settings.own_name, settings.host, settings.rmr_port)
        self.rmr = TcpTransport(config, self._receive)
        self.routing = RoutingManager(
            self.rmr, hosts, spawn, route_port=settings.route_port, seeded=settings.seed_routes
        )
        self.termination = Termination(self.routing)
        self.inventory = Inventory(lambda: self.rmr.source)
        self.apps = AppManager(self.routing, hosts, self._http)
        self.subscriptions = SubscriptionManager(
            self.termination, self.routing, hosts, self._http, spawn
        )
        self.a1 = A1Mediator(self.routing)
        self.termination.watchers += [self.inventory.node_changed, self.subscriptions.node_changed]
        self._rnib = RnibWriter(settings.redis, self.inventory) if settings.redis else None
        self._checks = itertools.count()
        self._unanswered: dict[bytes, Address] = {}
        self._answered = asyncio.Event()
        self._handlers: dict[int, Callable[[Message], None]] = {
            MessageType.RIC_CONTROL_REQ: self.termination.control,
            MessageType.RIC_HEALTH_CHECK_RESP: self._health_reported,
            MessageType.RMRRM_REQ_TABLE: self.routing.table_requested,
            MessageType.RMRRM_TABLE_STATE: self.routing.table_acknowledged,
            MessageType.A1_POLICY_QUERY: self.a1.queried,
            MessageType.A1_POLICY_RESP: self.a1.answered,
        }

    def routes(self) -> list[web.RouteDef]:
        services = self.apps, self.subscriptions, self.inventory, self.a1
        return [route for service in services for route in service.routes()]

    async def start(self) -> None:
        await self.rmr.start()
        if self._rnib:
            self._spawn(self._rnib.run())

    async def close(self) -> None:
        for node in list(self.termination.nodes.values()):
            node.link.close()
        if self._rnib:
            await self._rnib.close()
        await self.rmr.close()
        await self._http.close()

    def watched_nodes(self) -> set[str]:
        """The nodes whose reports reach an xApp that knows of its subscription and has routes."""
        return {
            subscription.meid
            for subscription in self.subscriptions.standing()
            if (xapps := self.routing.subscribers(subscription.instance_id))
            and all(map(self.routing.is_current, xapps))
        }

    async def drain_xapps(self) -> None:
        """Return once every subscriber has answered all that it was sent.

        RMR's health check follows the reports, and its reply follows the xApp's controls.
        """
        self._unanswered = {b"%d" % next(self._checks): xapp for xapp in self._subscribers()}
        for repeat in itertools.count():
            if not self._unanswered:
                return
            for xaction, xapp in self._unanswered.items():
                self.routing.send_to(
                    xapp, Message(MessageType.RIC_HEALTH_CHECK_REQ, xaction=xaction)
                )
                if repeat == _SAY_AFTER_REPEATS:
                    log.warning("Lock step waits for %s to answer RMR's health check", xapp)
            self._answered.clear()
            if not await signalled(self._answered, HEALTH_REPEAT_S):  # It may have left.
                present = self._subscribers()
                self._unanswered = {k: x for k, x in self._unanswered.items() if x in present}

    def _subscribers(self) -> set[Address]:
        sub_ids = self.subscriptions.registry.subscriptions
        return {xapp for sub_id in sub_ids for xapp in self.routing.subscribers(sub_id)}

    def _health_reported(self, message: Message) -> None:
        if self._unanswered.pop(message.xaction, None) and not self._unanswered:
            self._answered.set()

    def _receive(self, message: Message) -> None:
        if handler := self._handlers.get(message.mtype):
            handler(message)
        else:
            what = f"an RMR message of type {message.mtype} from {message.source!r}"
            self.termination.fault("unknown_type", what)
