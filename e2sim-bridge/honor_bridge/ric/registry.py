"""The subscription manager's side towards the nodes: E2 subscriptions (submgr `registry.go`)."""

import asyncio
import itertools
from collections import Counter
from dataclasses import dataclass, field

from honor.e2.codec import E2Error
from honor.e2.e2ap import messages as m
from honor_bridge.address import Address
from honor_bridge.ric.routing import RoutingManager
from honor_bridge.ric.subscription_body import Detail, Directives
from honor_bridge.ric.termination import Termination

REQUESTOR_ID = 123
MAX_INSTANCE_ID = 65534
MAX_DEFINITION_BYTES = 1024
DELETE_TIMEOUT_S = 2.0
DELETE_TRIES = 2


class Failed(Exception):
    def __init__(self, source: str, cause: str, timeout: str = "") -> None:
        self.fields = {"ErrorSource": source, "ErrorCause": cause, "TimeoutType": timeout}


@dataclass(eq=False, slots=True)
class E2Subscription:
    meid: str
    request: m.SubscriptionRequest
    users: Counter[Address] = field(default_factory=Counter)
    response: m.SubscriptionResponse | None = None
    deleting: bool = False
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def instance_id(self) -> int:
        return self.request.request.instance


class Registry:
    def __init__(self, termination: Termination, routing: RoutingManager) -> None:
        self.subscriptions: dict[int, E2Subscription] = {}
        self._termination = termination
        self._routing = routing
        self._instance_ids = itertools.cycle(range(1, MAX_INSTANCE_ID + 1))

    async def join(
        self, meid: str, function: int, detail: Detail, user: Address, directives: Directives
    ) -> E2Subscription:
        """Equal subscriptions of one report action to one node are merged. Raises `Failed`."""
        subscription = self._find_or_add(meid, function, detail.trigger(), detail.actions())
        subscription.users[user] += 1
        try:
            if directives.routed and not self._routing.add_subscriber(
                subscription.instance_id, user
            ):
                raise Failed(
                    "RTMGR", f"the routing manager knows no xApp at {user}: register first"
                )
            async with subscription.lock:
                if subscription.response is None:
                    subscription.response = await self._ask(subscription, directives)
        except Failed:
            await self.leave(subscription, user)
            raise
        return subscription

    def holds(self, subscription: E2Subscription) -> bool:
        return self.subscriptions.get(subscription.instance_id) is subscription

    async def leave(self, subscription: E2Subscription, user: Address) -> None:
        """The last user's route and place in the list stay until the node has answered."""
        if self.holds(subscription) and subscription.users.total() == 1:
            subscription.deleting = True
            if subscription.response:
                await self._delete(subscription)
        if not self.holds(subscription):
            return
        subscription.users -= Counter([user])
        if user not in subscription.users:
            self._routing.remove_subscriber(subscription.instance_id, user)
        if not subscription.users:
            del self.subscriptions[subscription.instance_id]

    def erase(self, meid: str) -> None:
        """The node has dropped or reset, and has lost its subscriptions. No xApp is told."""
        for subscription in [s for s in self.subscriptions.values() if s.meid == meid]:
            del self.subscriptions[subscription.instance_id]
            for user in subscription.users:
                self._routing.remove_subscriber(subscription.instance_id, user)

    def _find_or_add(
        self, meid: str, function: int, trigger: bytes, actions: tuple[m.Action, ...]
    ) -> E2Subscription:
        types = {action.type for action in actions}
        if len(types) != 1:
            raise Failed("SUBMGR", "E2 content validation failed: give actions of one type")
        if max(len(trigger), *(len(a.definition or b"") for a in actions)) > MAX_DEFINITION_BYTES:
            raise Failed("ASN1", f"a trigger or definition is over {MAX_DEFINITION_BYTES} bytes")
        # The real one compares every action with every other, so two never match (`IsMergeable`).
        mergeable = types == {"report"} and len(actions) == 1
        for known in self.subscriptions.values() if mergeable else ():
            same = m.SubscriptionRequest(known.request.request, function, trigger, actions)
            if known.meid == meid and known.request == same and not known.deleting:
                return known
        if len(self.subscriptions) == MAX_INSTANCE_ID:
            raise Failed("SUBMGR", "subscription not allocated: every id is taken")
        instance_id = next(i for i in self._instance_ids if i not in self.subscriptions)
        request_id = m.RequestId(REQUESTOR_ID, instance_id)
        added = E2Subscription(meid, m.SubscriptionRequest(request_id, function, trigger, actions))
        self.subscriptions[instance_id] = added
        return added

    async def _ask(
        self, subscription: E2Subscription, directives: Directives
    ) -> m.SubscriptionResponse:
        try:
            answer = await self._termination.ask(
                subscription.meid,
                subscription.request,
                directives.timeout_s,
                directives.retries + 1,
            )
        except E2Error as error:
            raise Failed("ASN1", f"E2 RICSubscriptionRequest pack failure: {error}") from error
        if not (self.holds(subscription) and subscription.meid in self._termination.nodes):
            raise Failed("E2Node", "E2 interface down")
        if isinstance(answer, m.SubscriptionResponse):
            return answer
        if isinstance(answer, m.SubscriptionFailure):
            raise Failed("E2Node", f"RICSubscriptionFailure. E2NodeCause: ({answer.cause})")
        await self._delete(subscription)  # The node may have taken it all the same.
        raise Failed("SUBMGR", "E2 RICSubscriptionResponse timeout", "E2-Timeout")

    async def _delete(self, subscription: E2Subscription) -> None:
        request = m.SubscriptionDeleteRequest(
            subscription.request.request, subscription.request.function
        )
        await self._termination.ask(subscription.meid, request, DELETE_TIMEOUT_S, DELETE_TRIES)
