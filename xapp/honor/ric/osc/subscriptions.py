"""Keeps the wanted subscriptions standing. Takes events and the time, and returns actions.

The platform never says that a subscription is gone: not when its node drops, nor when the node
asks for its deletion. So one that gives no usable report for a while is deleted and made anew.

A request's body is the same on every attempt and after a restart, so the subscription manager gives
it the id that it had before a crash. It may keep the earlier E2 subscription under that id too.
Its list shows that, and one deletion then ends both, even without Redis.
"""

import logging
import math
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum

from honor.ric.interface import Request
from honor.ric.osc.deletions import LAST_RETRY_S, Deletions, backoff_s
from honor.ric.osc.submgr import Notification

NOTIFICATION_TIMEOUT_S = 15.0  # The manager tries a node twice, for 2 s each, and sets routes.
LAST_REFUSAL_RETRY_S = 30.0
MAX_SILENCE_S = 60.0
DELETE_SETTLE_S = 0.25  # The manager erases its record just after the entry in its list.
LIST_SOON_S = 0.1
LIST_INTERVAL_S = 30.0
_EVENT_IDS = 65535

log = logging.getLogger(__name__)


class State(StrEnum):
    WAITING = "waiting"
    REQUESTED = "requested"
    ACTIVE = "active"


@dataclass(frozen=True, slots=True)
class Create:
    event_id: int
    request: Request


@dataclass(frozen=True, slots=True)
class Delete:
    subscription_id: str


@dataclass(frozen=True, slots=True)
class ReadList:
    asked_at: float


@dataclass(slots=True)
class Entry:
    request: Request
    event_id: int
    silence_s: float
    state: State = State.WAITING
    due_at: float = -math.inf
    """When to ask, or to give up on the notification or on the next report."""
    in_flight: bool = False
    subscription_id: str | None = None
    instance: int = 0
    active_at: float = math.inf
    failures: int = 0
    """Attempts since the last usable report."""
    error: str | None = None


class Subscriptions:
    def __init__(self, patience_s: Callable[[float], float] = float) -> None:
        """`patience_s` is the clock's: it says how long each timeout really is."""
        self.renewals = 0
        self.orphans: dict[int, str] = {}
        """The node of each E2 subscription that reports to us, and that we cannot delete."""
        self.wake: Callable[[], object] = lambda: None
        """Called where news may end the time that `idle_until` has given."""
        self._timeout_s = patience_s(NOTIFICATION_TIMEOUT_S)
        self._patience_s = patience_s
        self._entries: dict[int, Entry] = {}
        self._by_node: dict[str, list[Entry]] = {}
        self._unwanted: dict[int, str] = {}
        """Nodes by event id, of requests still in flight that are no longer wanted."""
        self._deletions = Deletions()
        self._suspects: set[int] = set()
        """Listed instances that are not ours, for which their node's were made anew."""
        self._last_listed: set[int] = set()
        self._listed_at = -math.inf
        """`inf` while the list is being read."""
        self._list_is_old = False

    def of(self, node: str) -> list[Entry]:
        return self._by_node.get(node, [])

    @property
    def held(self) -> dict[str, str]:
        """The node of every subscription id that the manager may still hold for us."""
        entries = self._entries.values()
        own = {e.subscription_id: e.request.node for e in entries if e.subscription_id}
        return self._deletions.nodes | own

    @property
    def instances(self) -> set[int]:
        return {entry.instance for entry in self._entries.values() if entry.instance}

    @property
    def empty(self) -> bool:
        return not (self._entries or self._unwanted or self._deletions.nodes)

    @property
    def troubled(self) -> bool:
        return any(entry.error for entry in self._entries.values())

    @property
    def idle_until(self) -> float:
        """Before this time `poll` has nothing to do but its routine reading of the list."""
        entries = self._entries.values()
        if (
            self._list_is_old
            or self._deletions.nodes
            or any(e.state is not State.ACTIVE for e in entries)
        ):
            return -math.inf
        return min((entry.due_at for entry in entries), default=math.inf)

    def want(self, requests: Mapping[Request, float]) -> None:
        """Set what should stand, each with the silence after which it counts as lost."""
        for entry in [e for e in self._entries.values() if e.request not in requests]:
            self._release(entry)
            del self._entries[entry.event_id]
            if entry.in_flight:
                self._unwanted[entry.event_id] = entry.request.node
        known = {entry.request for entry in self._entries.values()}
        for request in (request for request in requests if request not in known):
            event_id = zlib.crc32(request.node.encode()) % _EVENT_IDS + 1
            while event_id in self._entries or event_id in self._unwanted:
                event_id = event_id % _EVENT_IDS + 1
            silence_s = self._patience_s(requests[request])
            self._entries[event_id] = Entry(request, event_id, silence_s)
        self._by_node = {}
        for entry in self._entries.values():
            self._by_node.setdefault(entry.request.node, []).append(entry)
        self.wake()

    def inherit(self, held: Mapping[str, str]) -> None:
        """Delete what an earlier process left behind."""
        for subscription_id in held.keys() - self.held.keys():
            self._deletions.add(subscription_id, held[subscription_id])
            self.wake()

    def hurry(self, now: float) -> None:
        """The platform is back after an outage, so earlier failures say nothing about it."""
        for entry in self._entries.values():
            entry.failures = 0
            patience_s = 0.0 if entry.state is State.WAITING else entry.silence_s
            entry.due_at = min(entry.due_at, now + patience_s)
        self.wake()

    def poll(self, now: float, *, may_create: bool = True) -> Iterator[Create | Delete | ReadList]:
        for entry in self._entries.values():
            if entry.state is not State.WAITING and now >= entry.due_at and not entry.in_flight:
                silent = entry.state is State.ACTIVE
                self.renewals += silent
                self._fail(
                    entry, "no usable report comes" if silent else "no notification came", now
                )
        yield from map(Delete, self._deletions.due(now))
        urgent = self._list_is_old or self._deletions.await_list
        if (urgent or self.instances) and now >= self._listed_at + (
            LIST_SOON_S if urgent else LIST_INTERVAL_S
        ):
            self._listed_at, self._list_is_old = math.inf, False
            yield ReadList(now)
        deleting = self._deletions.under_way
        for entry in self._entries.values():
            ready = entry.state is State.WAITING and now >= entry.due_at and not entry.in_flight
            if ready and may_create and entry.request.node not in deleting:
                entry.state, entry.in_flight = State.REQUESTED, True
                entry.due_at = now + self._timeout_s
                yield Create(entry.event_id, entry.request)

    def accepted(self, event_id: int, subscription_id: str, now: float) -> None:
        if node := self._unwanted.pop(event_id, None):
            self.inherit({subscription_id: node})
            return
        entry = self._entries[event_id]
        entry.in_flight = False
        if entry.state is State.WAITING:  # The notification of its failure came first.
            self.inherit({subscription_id: entry.request.node})
            return
        if entry.subscription_id not in (None, subscription_id):  # That was an old attempt's.
            self._release(entry)
            entry.state, entry.due_at = State.REQUESTED, now + self._timeout_s
        entry.subscription_id = subscription_id
        self._deletions.spare(subscription_id)
        self._list_is_old |= entry.state is State.ACTIVE

    def rejected(self, event_id: int, reason: str, now: float) -> None:
        if self._unwanted.pop(event_id, None) is None:
            entry = self._entries[event_id]
            entry.in_flight = False
            if entry.state is State.REQUESTED:
                self._fail(entry, reason, now)

    def notified(self, notification: Notification, now: float) -> None:
        """It may overtake the answer to its request, and may come more than once."""
        for result in notification.subscription_instances or ():
            entry = self._entries.get(result.xapp_event_instance_id)
            if entry is None or entry.state is State.WAITING:
                continue
            if not entry.in_flight and entry.subscription_id != notification.subscription_id:
                continue
            if entry.subscription_id != notification.subscription_id:
                self._release(entry)
                entry.subscription_id = notification.subscription_id
            cause = f"{result.error_source or 'the platform'}: {result.error_cause}"
            if not result.e2_event_instance_id:
                by_node = result.error_source == "E2Node"
                longest_s = LAST_REFUSAL_RETRY_S if by_node else LAST_RETRY_S
                self._fail(entry, f"refused by {cause}", now, longest_s)
            elif entry.instance != result.e2_event_instance_id:
                entry.state, entry.instance = State.ACTIVE, result.e2_event_instance_id
                entry.active_at, self._list_is_old = now, True
                # Some nodes say nothing while they have no UE. Ask those ever more rarely.
                patience_s = min(entry.silence_s * 2 ** min(entry.failures + 1, 16), MAX_SILENCE_S)
                entry.due_at = now + max(patience_s, entry.silence_s)
                self.wake()
                log.info("Subscribed to %s", entry.request.node)
                if result.error_cause and result.error_cause.strip():
                    log.warning("%s refused some actions (%s)", entry.request.node, cause)

    def deleted(self, subscription_id: str, now: float) -> None:
        self._deletions.accepted(subscription_id, now)

    def not_deleted(self, subscription_id: str, now: float) -> None:
        self._deletions.refused(subscription_id, now)

    def listed(self, nodes: Mapping[int, str] | None, asked_at: float, now: float) -> None:
        """The node of each instance that the manager lists for us, or `None` if it gave no list."""
        self._listed_at = now
        unexplained: dict[str, set[int]] | None = None
        if nodes is not None:
            gone = self._last_listed - nodes.keys()
            for entry in self._entries.values():
                if entry.instance in gone:  # Event reports are rare, so silence does not show it.
                    self._fail(entry, "the manager no longer lists it", now)
            self._last_listed = self.instances & nodes.keys()
            self._suspects &= nodes.keys()
            self.orphans = {i: node for i, node in self.orphans.items() if nodes.get(i) == node}
            unexplained = {}
            for instance in nodes.keys() - self.instances - self.orphans.keys():
                unexplained.setdefault(nodes[instance], set()).add(instance)
            deleting = set(self._deletions.nodes.values())
            for node in unexplained.keys() - deleting:
                self._clear(node, unexplained[node], asked_at, now)
        for node in self._deletions.settle(unexplained, asked_at):
            for entry in self.of(node):
                if entry.state is State.WAITING:
                    entry.due_at = max(entry.due_at, now + DELETE_SETTLE_S)

    def _clear(self, node: str, surplus: set[int], asked_at: float, now: float) -> None:
        """The list names no REST id. So delete the node's ids once, and see what is left."""
        entries = self.of(node)
        if not entries or any(e.in_flight or e.active_at > asked_at for e in entries):
            return  # One of them may be that request's.
        if surplus <= self._suspects:
            self.orphans |= dict.fromkeys(surplus, node)
            return
        self._suspects |= surplus
        for entry in entries:
            self._fail(entry, "an earlier process has left another", now)

    def request_of(self, node: str, instance: int) -> Request | None:
        """Another subscription's records stand in another order, and must not be read as ours."""
        for entry in self._by_node.get(node, ()):  # For each report, so no generator.
            if entry.instance == instance:
                return entry.request if entry.state is State.ACTIVE else None
        return None

    def heard(self, node: str, instance: int, now: float) -> None:
        """A usable report came."""
        for entry in self._by_node.get(node, ()):
            if entry.instance == instance:
                entry.due_at, entry.failures, entry.error = now + entry.silence_s, 0, None

    def _fail(self, entry: Entry, reason: str, now: float, longest_s: float = LAST_RETRY_S) -> None:
        self._release(entry)
        delay_s = backoff_s(entry.failures, longest_s)
        entry.state, entry.due_at = State.WAITING, now + delay_s
        entry.failures += 1
        log.log(
            logging.DEBUG if reason == entry.error else logging.WARNING,
            "Subscription to %s: %s. Attempt %d follows in %.2g s",
            *(entry.request.node, reason, entry.failures + 1, delay_s),
        )
        entry.error = reason
        self.wake()

    def _release(self, entry: Entry) -> None:
        if entry.subscription_id:
            self._deletions.add(entry.subscription_id, entry.request.node, entry.instance)
        entry.subscription_id, entry.instance, entry.active_at = None, 0, math.inf
