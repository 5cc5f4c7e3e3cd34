"""The subscription manager's side towards xApps: REST and notifications (submgr `control.go`)."""

import asyncio
import logging
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import aiohttp
from aiohttp import web

from honor.e2.e2ap.messages import SetupRequest
from honor.errors import InputError
from honor_bridge.address import Address, parse_address
from honor_bridge.ric.hosts import Hosts
from honor_bridge.ric.registry import MAX_INSTANCE_ID, E2Subscription, Failed, Registry
from honor_bridge.ric.rest import read_body, refusal
from honor_bridge.ric.routing import RoutingManager
from honor_bridge.ric.subscription_body import Detail, SubscriptionBody
from honor_bridge.ric.termination import Termination
from honor_bridge.tasks import Spawn

SETUP_S = 0.25
"""A real RIC takes a while to set a subscription up. srsRAN's xApps count on that: they lose a
notification that overtakes its 201, and then ignore the reports."""
NOTIFY_TRIES = 10
NOTIFY_RETRY_S = 5.0

log = logging.getLogger(__name__)


@dataclass(eq=False, slots=True)
class _RestSubscription:
    id: str
    body: SubscriptionBody
    joined: list[tuple[E2Subscription, Address]] = field(default_factory=list)
    creating: bool = False
    notifying: int = 0
    deleting: bool = False
    """A request with the same body still finds the record, and loses it when the deletion ends."""
    tracked: bool = False
    """The deletion's transaction, which the next such request runs into, fails on, and ends."""


class SubscriptionManager:
    def __init__(
        self,
        termination: Termination,
        routing: RoutingManager,
        hosts: Hosts,
        http: aiohttp.ClientSession,
        spawn: Spawn,
    ) -> None:
        self.registry = Registry(termination, routing)
        self._termination = termination
        self._hosts = hosts
        self._http = http
        self._spawn = spawn
        self._by_id: dict[str, _RestSubscription] = {}

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/ric/v1/subscriptions", self._subscribe),
            web.get("/ric/v1/subscriptions", self._list),
            web.delete("/ric/v1/subscriptions/{id}", self._unsubscribe),
        ]

    def standing(self) -> Iterator[E2Subscription]:
        """Those that the node has taken and the xApp has been told of."""
        for rest in self._by_id.values():
            if not (rest.notifying or rest.deleting):
                yield from (subscription for subscription, _ in rest.joined)

    def node_changed(self, name: str, status: str, _: SetupRequest) -> None:
        if status != "CONNECTED":
            self.registry.erase(name)
            self._by_id = {key: s for key, s in self._by_id.items() if s.body.meid != name}

    async def _subscribe(self, request: web.Request) -> web.Response:
        body = await read_body(request, SubscriptionBody)
        if body.meid not in self._termination.nodes:
            known = ", ".join(sorted(self._termination.nodes)) or "none"
            raise refusal(
                web.HTTPServiceUnavailable, f"no such node is connected; these are: {known}"
            )
        if not body.directives.timeout_s:
            raise refusal(web.HTTPBadRequest, "E2TimeoutTimerValue must be from 1 to 10")
        try:
            rmr_host = body.client.host.replace("http", "rmr")
            user = parse_address(f"{rmr_host}:{body.client.rmr_port}", "ClientEndpoint")
        except InputError as error:
            raise refusal(web.HTTPBadRequest, str(error)) from error
        rest = self._by_id.get(body.id) or next(
            (s for s in self._by_id.values() if s.body == body), None
        )
        if body.id and (rest is None or rest.creating or rest.deleting):
            raise refusal(web.HTTPNotFound, "no such subscription stands")
        if rest is None and len(self._by_id) >= MAX_INSTANCE_ID:
            raise refusal(web.HTTPServiceUnavailable, f"there are {MAX_INSTANCE_ID} subscriptions")
        if rest and rest.creating:  # A repeat of a request under way: its id is never notified.
            rest = _RestSubscription(uuid.uuid4().hex, body)
        else:
            rest = rest or _RestSubscription(uuid.uuid4().hex, body)
            rest.creating = True
            rest.notifying += 1
            self._by_id[rest.id] = rest
            self._spawn(self._create(rest, body, user))
        answer = {"SubscriptionId": rest.id, "SubscriptionInstances": None}
        return web.json_response(answer, status=201)

    async def _create(self, rest: _RestSubscription, body: SubscriptionBody, user: Address) -> None:
        await asyncio.sleep(SETUP_S)
        outcomes = [await self._join(rest, body, detail, user) for detail in body.details]
        rest.creating = False
        # The node may have dropped meanwhile, and may be back.
        rest.joined = [joined for joined in rest.joined if self.registry.holds(joined[0])]
        if rest.deleting:
            pass  # The deletion erases the record, and with it the way to delete what was made.
        elif rest.joined:
            self._by_id[rest.id] = rest
        else:
            self._by_id.pop(rest.id, None)
        for outcome in outcomes:
            notification = {"SubscriptionId": rest.id, "SubscriptionInstances": [outcome]}
            await self._notify(Address(body.client.host, body.client.http_port), notification)
        rest.notifying -= 1

    async def _join(
        self, rest: _RestSubscription, body: SubscriptionBody, detail: Detail, user: Address
    ) -> dict[str, object]:
        outcome = {"XappEventInstanceId": detail.xapp_event_id, "E2EventInstanceId": 0}
        try:
            if rest.tracked:
                rest.tracked = False
                raise Failed("SUBMGR", f"Tracker: the deletion of {rest.id} is ongoing")
            joined = await self.registry.join(
                body.meid, body.function, detail, user, body.directives
            )
        except Failed as failure:
            log.info("A subscription to %s failed: %s", body.meid, failure.fields["ErrorCause"])
            return {**outcome, **{key: text for key, text in failure.fields.items() if text}}
        if (joined, user) in rest.joined:
            await self.registry.leave(joined, user)  # A repeat counts once.
        else:
            rest.joined.append((joined, user))
        outcome["E2EventInstanceId"] = joined.instance_id
        if not (joined.response and joined.response.not_admitted):
            return {**outcome, "ErrorSource": "E2Node", "ErrorCause": " "}  # As the real one.
        refused = ", ".join(f"{action} ({why})" for action, why in joined.response.not_admitted)
        cause = f"RICSubscriptionResponse partially accepted: ActionNotAdmittedList: {refused}"
        return {**outcome, "ErrorSource": "E2Node", "ErrorCause": cause}

    async def _notify(self, client: Address, notification: object) -> None:
        url = f"http://{self._hosts.dial(client)}/ric/v1/subscriptions/response"
        for attempt in range(NOTIFY_TRIES if client.port else 0):
            await asyncio.sleep(NOTIFY_RETRY_S if attempt else 0)
            with suppress(aiohttp.ClientError, TimeoutError):
                async with self._http.post(url, json=notification, allow_redirects=False) as answer:
                    if answer.status == 200:
                        return
            if not attempt:
                log.warning("%s did not answer a subscription's notification with 200", url)

    async def _unsubscribe(self, request: web.Request) -> web.Response:
        rest = self._by_id.get(request.match_info["id"])
        if rest and rest.creating:
            raise refusal(web.HTTPBadRequest, "the subscription is still being made")
        if rest and not rest.deleting:
            rest.deleting = rest.tracked = True
            self._spawn(self._delete(rest))
        return web.Response(status=204)

    async def _delete(self, rest: _RestSubscription) -> None:
        for subscription, user in list(rest.joined):
            await self.registry.leave(subscription, user)
        rest.tracked = False
        self._by_id.pop(rest.id, None)

    async def _list(self, _: web.Request) -> web.Response:
        return web.json_response(
            [
                {
                    "SubscriptionId": subscription.instance_id,
                    "Meid": subscription.meid,
                    "ClientEndpoint": [str(user) for user in subscription.users],
                    "SubscriptionInstances": None,
                }
                for subscription in self.registry.subscriptions.values()
            ]
        )
