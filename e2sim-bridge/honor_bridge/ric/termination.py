"""The E2 termination: E2AP on one side, RMR on the other (e2 `sctpThread.cpp`)."""

import asyncio
import itertools
import logging
from collections import Counter
from collections.abc import Callable
from typing import TypeAlias

from honor.cells import TEST_PLMN
from honor.e2 import e2ap
from honor.e2.codec import E2Error
from honor.e2.e2ap import messages as m
from honor.e2.names import node_name
from honor.e2.transport.link import Link, Peer
from honor.ric.osc.rmr import Message, MessageType
from honor.ric.osc.rmr.frames import MAX_MEID_BYTES
from honor_bridge.ric.routing import RoutingManager
from honor_bridge.versions import Translator

RIC_ID = m.RicId(TEST_PLMN, 1)
TRACE_BYTES = 200
_TO_XAPPS = {
    m.Indication: MessageType.RIC_INDICATION,
    m.ControlAcknowledge: MessageType.RIC_CONTROL_ACK,
    m.ControlFailure: MessageType.RIC_CONTROL_FAILURE,
}

Answer: TypeAlias = (
    m.SubscriptionResponse
    | m.SubscriptionFailure
    | m.SubscriptionDeleteResponse
    | m.SubscriptionDeleteFailure
)
Watcher: TypeAlias = Callable[[str, str, m.SetupRequest], None]
"""Told a node's name, its new status in the E2 manager's words, and what it set up with."""

log = logging.getLogger(__name__)


class Termination:
    def __init__(self, routing: RoutingManager) -> None:
        self.nodes: dict[str, _Association] = {}
        self.watchers: list[Watcher] = []
        self.faults: Counter[str] = Counter()
        self._routing = routing
        self._transactions = itertools.count(1)
        self._waiting: dict[tuple[str, m.RequestId], asyncio.Future[Answer]] = {}

    def new_peer(self) -> Peer:
        """The RIC's end of a new association. xApps see E2AP 2 whatever the node speaks."""
        return Translator(_Association(self))

    def control(self, message: Message) -> None:
        """Passed on unread. As on the real RIC, the sender is not told of an unknown node."""
        if node := self.nodes.get(message.meid):
            node.link.send(message.payload)
        else:
            known = ", ".join(sorted(self.nodes)) or "none"
            self.fault("unknown_node", f"a control for {message.meid!r}; the nodes are: {known}")

    async def ask(
        self,
        name: str,
        request: m.SubscriptionRequest | m.SubscriptionDeleteRequest,
        timeout_s: float,
        tries: int,
    ) -> Answer | None:
        """The node's answer, or `None` if it gives none."""
        pdu = e2ap.encode(request)
        key = name, request.request
        self._waiting[key] = answer = asyncio.get_running_loop().create_future()
        try:
            for _ in range(tries):
                if not answer.done() and name in self.nodes:
                    self.nodes[name].link.send(pdu)
                if not answer.done() and name in self.nodes:
                    await asyncio.wait([answer], timeout=timeout_s)
            return answer.result() if answer.done() else None
        finally:
            if self._waiting.get(key) is answer:
                del self._waiting[key]

    def fault(self, kind: str, what: str) -> None:
        self.faults[kind] += 1
        if self.faults[kind].bit_count() == 1:  # Ever more rarely, so that a flood fills no log.
            log.warning("Dropped %s (%d so far)", what, self.faults[kind])

    def announce(self, name: str, status: str, setup: m.SetupRequest) -> None:
        log.info("%s is %s", name, status)
        self._routing.set_node(name, status != "DISCONNECTED")
        for watcher in self.watchers:
            watcher(name, status, setup)

    def answered(self, name: str, answer: Answer) -> None:
        waiting = self._waiting.get((name, answer.request))
        if waiting and not waiting.done():
            waiting.set_result(answer)

    def forward(self, name: str, mtype: MessageType, request: m.RequestId, pdu: bytes) -> None:
        xaction = b"%d" % next(self._transactions)
        message = Message(mtype, pdu, name, request.instance, xaction, trace_bytes=TRACE_BYTES)
        if not self._routing.send(message):
            self.fault("no_route", f"a {mtype.name} of {name}: no xApp has a route for it")


class _Association:
    def __init__(self, termination: Termination) -> None:
        self._termination = termination
        self._name = ""
        self._setup: m.SetupRequest | None = None

    def opened(self, link: Link) -> None:
        self.link = link

    def closed(self) -> None:
        setup, self._setup = self._setup, None
        if setup:
            del self._termination.nodes[self._name]
            self._termination.announce(self._name, "DISCONNECTED", setup)

    def received(self, pdu: bytes) -> None:
        termination, name = self._termination, self._name
        try:
            message = e2ap.decode(pdu)
        except E2Error as error:
            termination.fault("undecodable", f"a PDU of {name or 'a new node'}: {error}")
            return
        match message:
            case m.SetupRequest():
                self._set_up(message)
            case _ if self._setup is None:
                termination.fault("not_set_up", "a PDU of a node that has not done E2 setup")
            case m.Indication() | m.ControlAcknowledge() | m.ControlFailure():
                termination.forward(name, _TO_XAPPS[type(message)], message.request, pdu)
            case (
                m.SubscriptionResponse()
                | m.SubscriptionFailure()
                | m.SubscriptionDeleteResponse()
                | m.SubscriptionDeleteFailure()
            ):
                termination.answered(name, message)
            case m.ResetRequest() if self._setup:
                termination.announce(name, "UNDER_RESET", self._setup)
                self.link.send(e2ap.encode(m.ResetResponse(message.transaction)))
                termination.announce(name, "CONNECTED", self._setup)
            case m.ServiceUpdate() if self._setup:
                self._update(self._setup, message)
            case m.ErrorIndication():
                log.warning("%s reported an error: %s", name, message.cause)

    def _set_up(self, request: m.SetupRequest) -> None:
        name = node_name(request.node)
        if len(name) > MAX_MEID_BYTES:
            log.warning("Refused %s: RMR cannot carry so long a name", name)
            self.link.send(e2ap.encode(m.SetupFailure(m.UNSPECIFIED, None, request.transaction)))
            return
        self.closed()
        if earlier := self._termination.nodes.get(name):  # It restarted, and we were not told.
            earlier.link.close()
        self._name, self._setup = name, request
        self._termination.nodes[name] = self
        self.link.send(e2ap.encode(e2ap.accept(request, RIC_ID)))
        self._termination.announce(name, "CONNECTED", request)

    def _update(self, setup: m.SetupRequest, update: m.ServiceUpdate) -> None:
        new = (*update.added, *update.modified)
        functions = {f.id: f for f in (*setup.functions, *new) if f.id not in dict(update.deleted)}
        self._setup = m.SetupRequest(setup.node, tuple(functions.values()), setup.components)
        accepted = tuple((function.id, function.revision) for function in new)
        self.link.send(e2ap.encode(m.ServiceUpdateAcknowledge(accepted, (), update.transaction)))
        self._termination.announce(self._name, "CONNECTED", self._setup)
