"""The routing manager: one route table, pushed to every registered xApp (rtmgr `pkg/rpe`)."""

import asyncio
import itertools
import logging
from collections.abc import Iterator
from dataclasses import dataclass, field

from honor.errors import InputError
from honor.ric.osc.rmr import NO_SUBSCRIPTION, Message, MessageType, TcpTransport
from honor_bridge.address import Address, parse_address
from honor_bridge.ric.hosts import Hosts
from honor_bridge.tasks import Spawn, signalled

PUSH_TRIES = 4
PUSH_RETRY_S = 1.0
REFRESH_S = 65.0
MAX_XAPPS = 128
_ANSWERS = (MessageType.RIC_CONTROL_ACK, MessageType.RIC_CONTROL_FAILURE)

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Xapp:
    has_messages: bool
    policy_types: tuple[int, ...]
    serial: int
    version: int = -1
    """Of the last table that it acknowledged."""
    wake: asyncio.Event = field(default_factory=asyncio.Event)
    task: asyncio.Task[None] | None = None


class RoutingManager:
    def __init__(
        self, rmr: TcpTransport, hosts: Hosts, spawn: Spawn, *, route_port: int, seeded: bool
    ) -> None:
        """`seeded` is a compose RIC: xApps bring their own tables and need not register."""
        self._rmr = rmr
        self._hosts = hosts
        self._spawn = spawn
        self._route_port = route_port
        self._seeded = seeded
        self._xapps: dict[Address, _Xapp] = {}
        self._asked_from: dict[Address, Address] = {}
        self._subscribers: dict[int, list[Address]] = {}
        self._nodes: set[str] = set()
        self._serials = itertools.count()
        self._version = self._full_version = 0
        self._updates: list[int] = []
        """The subscriptions added since `_full_version`, one for each later version."""
        self._targets: dict[tuple[int, int], list[Address]] = {}

    def add_xapp(self, address: Address, has_messages: bool, policy_types: tuple[int, ...]) -> None:
        self.remove_xapp(address)
        self._xapps[address] = xapp = _Xapp(has_messages, policy_types, next(self._serials))
        self._changed()
        if not self._seeded:
            xapp.task = self._spawn(self._serve(address, xapp))

    def remove_xapp(self, address: Address) -> None:
        if xapp := self._xapps.pop(address, None):
            if xapp.task:
                xapp.task.cancel()
            self._changed()

    def add_subscriber(self, sub_id: int, address: Address) -> bool:
        """False for an endpoint that has not registered."""
        if not (self._seeded or address in self._xapps):
            return False
        if address not in self._subscribers.setdefault(sub_id, []):
            self._subscribers[sub_id].append(address)
            self._changed(added=sub_id)
        return True

    def remove_subscriber(self, sub_id: int, address: Address) -> None:
        """Refused for an endpoint that has deregistered, whose route comes back when it does."""
        known = self._seeded or address in self._xapps
        if known and address in self._subscribers.get(sub_id, ()):
            self._subscribers[sub_id].remove(address)
            if not self._subscribers[sub_id]:
                del self._subscribers[sub_id]
            self._changed()

    def set_node(self, name: str, connected: bool) -> None:
        (self._nodes.add if connected else self._nodes.discard)(name)
        self._changed()

    def subscribers(self, sub_id: int) -> list[Address]:
        return self._targets.get((MessageType.RIC_INDICATION, sub_id), [])

    def is_current(self, address: Address) -> bool:
        """Whether the xApp has acknowledged the table as it now stands."""
        return self._seeded or self._xapps[address].version == self._version

    def send(self, message: Message) -> bool:
        """Send by the table. False if there is no route."""
        targets = self._targets.get((message.mtype, message.sub_id)) or self._targets.get(
            (message.mtype, NO_SUBSCRIPTION), []
        )
        for target in targets:
            self.send_to(target, message)
        return bool(targets)

    def send_to(self, address: Address, message: Message) -> None:
        self._rmr.send_to(self._hosts.dial(address), message)

    def table_requested(self, message: Message) -> None:
        """The payload names the xApp's data port, and the source is its route port."""
        try:
            address = parse_address(message.payload.decode(errors="replace").split(" ")[0], "It")
            route_address = parse_address(message.source, "Its source")
        except InputError as error:
            log.warning("Skipped a request for routes. %s", error)
            return
        self._asked_from.pop(address, None)
        self._asked_from[address] = route_address
        if len(self._asked_from) > MAX_XAPPS:
            del self._asked_from[next(iter(self._asked_from))]
        if xapp := self._xapps.get(address):
            xapp.version = -1
            xapp.wake.set()

    def table_acknowledged(self, message: Message) -> None:
        serial, _, version = message.xaction.partition(b" ")
        for address, xapp in self._xapps.items():
            if serial != b"%d" % xapp.serial or not version.isdigit():
                continue
            if not message.payload.startswith(b"OK"):
                log.warning("%s refused a route table: %r", address, message.payload[:200])
            elif xapp.version < int(version) <= self._version:
                xapp.version = int(version)

    def table(self) -> str:
        us = self._rmr.source
        records = [
            "newrt|start",
            f"mse|{MessageType.A1_POLICY_QUERY}|-1|{us}",
            f"mse|{MessageType.A1_POLICY_RESP}|-1|{us}",
            *(
                f"mse|{MessageType.RIC_CONTROL_REQ},{address}|-1|%meid"
                for address, xapp in self._xapps.items()
                if xapp.has_messages
            ),
            *(_record(key, targets) for key, targets in self._targets.items()),
            "newrt|end",
            "meid_map|start",
            *(f"mme_ar|{us}|{name}" for name in sorted(self._nodes)),
            f"meid_map|end|{len(self._nodes)}",
        ]
        return "\n".join(records) + "\n"

    def _update(self, since: int) -> str:
        sub_ids = self._updates[since - self._full_version :]
        records = (_record(*route) for sub_id in sub_ids for route in self._routes_of(sub_id))
        return "\n".join(("updatert|start", *records, "updatert|end")) + "\n"

    def _routes_of(self, sub_id: int) -> Iterator[tuple[tuple[int, int], list[Address]]]:
        known = [a for a in self._subscribers[sub_id] if self._seeded or a in self._xapps]
        if known:
            for mtype in (MessageType.RIC_INDICATION, *_ANSWERS):
                yield (mtype, sub_id), known

    def _routes(self) -> Iterator[tuple[tuple[int, int], list[Address]]]:
        # Of two routes with one key the last wins, so with several xApps only the last gets the
        # answers to controls that name no subscription.
        for address, xapp in self._xapps.items():
            if xapp.has_messages:
                yield from (((mtype, NO_SUBSCRIPTION), [address]) for mtype in _ANSWERS)
            for policy_type in xapp.policy_types:
                yield (MessageType.A1_POLICY_REQ, policy_type), [address]
        for sub_id, addresses in self._subscribers.items():
            yield from self._routes_of(sub_id)
            if self._seeded:
                for mtype in (*_ANSWERS, MessageType.A1_POLICY_REQ):
                    yield (mtype, NO_SUBSCRIPTION), addresses[-1:]

    def _changed(self, added: int | None = None) -> None:
        self._version += 1
        if added is None:
            self._full_version, self._updates = self._version, []
        else:
            self._updates.append(added)
        self._targets = dict(self._routes())
        for xapp in self._xapps.values():
            xapp.wake.set()

    async def _serve(self, address: Address, xapp: _Xapp) -> None:
        """Push when the table changes or the xApp asks, again if no ack comes, and each minute."""
        tries = 0
        for call_id in itertools.cycle(range(1, 200)):
            xapp.wake.clear()
            self._push(address, xapp, call_id)
            tries += 1
            woken = await signalled(xapp.wake, PUSH_RETRY_S)
            if not woken and (xapp.version == self._version or tries >= PUSH_TRIES):
                woken = await signalled(xapp.wake, REFRESH_S)
            if woken:
                tries = 0

    def _push(self, address: Address, xapp: _Xapp, call_id: int) -> None:
        route_address = self._asked_from.get(address, address._replace(port=self._route_port))
        if not route_address.port:
            return
        partial = self._full_version <= xapp.version < self._version
        text = self._update(xapp.version) if partial else self.table()
        call = Message(
            MessageType.RMRRM_TABLE_DATA,
            text.encode(),
            xaction=b"%d %d" % (xapp.serial, self._version),
            call_id=call_id,
            is_call=True,
        )
        self.send_to(route_address, call)


def _record(key: tuple[int, int], targets: list[Address]) -> str:
    return f"mse|{key[0]}|{key[1]}|{';'.join(map(str, targets))}"
