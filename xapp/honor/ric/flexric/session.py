"""One association with FlexRIC, from its setup on: PDUs and the time in, PDUs out."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from honor.e2 import e2ap, e42
from honor.e2.codec import E2Error
from honor.e2.e2ap import messages as m
from honor.ric.flexric.node_list import FRESH_S, NodeList
from honor.ric.flexric.subscriptions import Subscriptions
from honor.ric.interface import E2Message, Listener

MAX_REQUESTS = 60_000
"""FlexRIC numbers every subscription and control in 16 bits, from 1021, and aborts at the end."""
CONTROL_WAIT_S = 1.0
"""How long a control may wait for a node list."""

log = logging.getLogger(__name__)


class _Control(NamedTuple):
    node: str
    request: m.ControlRequest
    lost: Callable[[str], None]
    given_at: float


class Session:
    def __init__(
        self,
        version: e42.Version,
        setup: e42.SetupResponse,
        send: Callable[[bytes], None],
        listener: Listener,
        patience_s: Callable[[float], float],
        now: float,
    ) -> None:
        self._version = version
        self._xapp = setup.xapp
        self._send_pdu = send
        self._listener = listener
        self._patience_s = patience_s
        self._requests = 0
        self._is_spent = False
        self._waiting: list[_Control] = []
        self._unanswered: dict[m.RequestId, tuple[str, m.ControlRequest]] = {}
        self.nodes = NodeList(patience_s(FRESH_S))
        self.nodes.take(setup, now)
        self.subscriptions = Subscriptions(self.nodes, self._send, self._new_ids, patience_s)

    @property
    def problem(self) -> str | None:
        if self._is_spent:
            return f"FlexRIC would abort soon after {MAX_REQUESTS} requests: restart it"
        return self.nodes.problem

    def request_id(self, indication: E2Message) -> m.RequestId:
        return m.RequestId(indication.subscription, self._xapp)

    def listed(self, response: e42.SetupResponse, now: float) -> None:
        for name in self.nodes.take(response, now):
            self.subscriptions.node_gone(name)
        self.poll_controls(now)

    def control(
        self, node: str, request: m.ControlRequest, lost: Callable[[str], None], now: float
    ) -> None:
        self._waiting.append(_Control(node, request, lost, now))
        self.poll_controls(now)

    def poll_controls(self, now: float) -> None:
        waiting, self._waiting = self._waiting, []
        for control in waiting:
            name, request, lost, given_at = control
            setup = self.nodes.nodes.get(name)
            if setup is None:
                lost(f"{name} is not connected to FlexRIC")
            elif all(function.id != request.function for function in setup.functions):
                lost(f"{name} has no RAN function {request.function}")
            elif now - given_at > self._patience_s(CONTROL_WAIT_S):
                lost(f"FlexRIC did not confirm in time that {name} is still connected")
            elif not self.nodes.confirm(name, now):
                self._waiting.append(control)
            elif not (ids := self._new_ids(1)):
                lost(str(self.problem))
            else:  # FlexRIC's agent aborts unless it is asked for an acknowledgement.
                self._unanswered[ids[0]] = name, request
                self._send(name, replace(request, request=ids[0], ack="ack"))

    def received(self, pdu: bytes, now: float) -> None:
        try:
            message = e42.decode(pdu, self._version)
        except E2Error as error:
            log.warning("Skipped a message of FlexRIC: %s", error)
            return
        match message:
            case m.Indication(request_id):
                if part := self.subscriptions.spoke(request_id, now):
                    as_asked = e2ap.encode(replace(message, action=part.action))
                    node = part.request.node
                    self._listener.indication(E2Message(node, request_id.requestor, as_asked))
            case m.SubscriptionResponse(request_id):
                self.subscriptions.spoke(request_id, now)
            case m.SubscriptionFailure(request_id, cause=cause):
                self.subscriptions.failed(request_id, cause)
            case m.SubscriptionDeleteResponse(request_id) | m.SubscriptionDeleteFailure(request_id):
                self.subscriptions.deleted(request_id)
            case m.ControlAcknowledge() | m.ControlFailure() if message.request in self._unanswered:
                node, asked = self._unanswered.pop(message.request)
                self.nodes.heard(node, now)
                if asked.ack != "noAck":
                    answer = e2ap.encode(replace(message, request=asked.request))
                    self._listener.answer(E2Message(node, 0, answer))

    def end(self) -> None:
        waiting, self._waiting = self._waiting, []
        for control in waiting:
            control.lost("FlexRIC closed the association")

    def _new_ids(self, count: int) -> list[m.RequestId]:
        """No answer names its node, so every request has its own requestor id. The instance id is
        our xApp id, since the RIC deletes the first subscription of *any* xApp with those ids."""
        first = self._requests + 1
        if self._requests + count > MAX_REQUESTS:
            self._is_spent = True
            return []
        self._requests += count
        return [m.RequestId(first + index, self._xapp) for index in range(count)]

    def _send(self, name: str, request: e42.NodeRequest) -> None:
        is_deletion = isinstance(request, m.SubscriptionDeleteRequest)
        node = None if is_deletion else self.nodes.nodes[name].node
        self._send_pdu(e42.encode(e42.Request(self._xapp, node, request), self._version))
