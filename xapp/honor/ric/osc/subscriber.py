"""Makes the calls to the subscription manager that `Subscriptions` asks for."""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from honor.clock import Clock
from honor.rest import PlatformError
from honor.ric.interface import ReportProblem
from honor.ric.osc.submgr import ClientEndpoint, SubscriptionManager
from honor.ric.osc.subscriptions import Create, Delete, ReadList, Subscriptions

TICK_S = 0.05
IDLE_S = 1.0
STALL_S = 0.5
FAREWELL_S = 10.0
LONGEST_FAREWELL_S = 300.0

log = logging.getLogger(__name__)


class Subscriber:
    def __init__(
        self,
        subscriptions: Subscriptions,
        submgr: SubscriptionManager,
        client: ClientEndpoint,
        clock: Clock,
        report: ReportProblem,
    ) -> None:
        self._subscriptions = subscriptions
        self._submgr = submgr
        self._client = client
        self._clock = clock
        self._report = report
        self._calls: set[asyncio.Task[None]] = set()
        self._takes_deletions = True

    async def keep_subscribed(self, may_create: Callable[[], bool]) -> None:
        woke_at, news = time.monotonic(), asyncio.Event()
        self._subscriptions.wake = news.set
        while True:
            slept_at, woke_at = woke_at, time.monotonic()
            # After a stall of our own, reports wait unread: that is not the nodes' silence.
            if woke_at - slept_at < self._clock.patience_s(STALL_S):
                self._call(woke_at, may_create=may_create())
                if self._subscriptions.idle_until > woke_at + IDLE_S:
                    news.clear()
                    with suppress(TimeoutError):
                        async with asyncio.timeout(IDLE_S):
                            await news.wait()
                    continue
            await asyncio.sleep(TICK_S)

    async def unsubscribe(self) -> None:
        """Returns once the manager has also removed their routes, so that we may deregister."""
        self._subscriptions.want({})
        with suppress(TimeoutError):
            async with asyncio.timeout(min(self._clock.patience_s(FAREWELL_S), LONGEST_FAREWELL_S)):
                while not self._subscriptions.empty:
                    self._call(time.monotonic(), may_create=False)
                    await asyncio.sleep(TICK_S / 5)
                    if not (self._takes_deletions or self._calls):
                        break
        for call in self._calls:
            call.cancel()
        await asyncio.gather(*self._calls, return_exceptions=True)
        if left := self._subscriptions.held:
            log.warning("The subscriptions %s may not have been deleted", ", ".join(left))

    def _call(self, now: float, *, may_create: bool) -> None:
        for action in self._subscriptions.poll(now, may_create=may_create):
            match action:
                case Create():
                    call = self._create(action)
                case Delete():
                    call = self._delete(action)
                case ReadList():
                    call = self._read_list(action)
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
            self._takes_deletions = error.status == 400
        else:
            self._subscriptions.deleted(action.subscription_id, time.monotonic())
            self._takes_deletions = True
        self._report("deletion", None if self._takes_deletions else f"{self._submgr} takes none")

    async def _read_list(self, action: ReadList) -> None:
        try:
            listed = await self._submgr.instances(self._client)
        except PlatformError as error:
            log.debug("No list of subscriptions: %s", error)
            listed = None
        self._subscriptions.listed(listed, action.asked_at, time.monotonic())
        self._report("surplus subscriptions", surplus_text(self._subscriptions.orphans))


def surplus_text(nodes: Mapping[int, str]) -> str | None:
    if not nodes:
        return None
    return (
        f"{', '.join(sorted(set(nodes.values())))} send reports for {len(nodes)} subscriptions "
        "that the xApp does not use and cannot delete. They end when those nodes reconnect"
    )
