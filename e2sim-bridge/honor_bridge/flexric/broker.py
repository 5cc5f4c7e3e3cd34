"""FlexRIC's RIC in memory: E2AP on one side, E42 on the other (its `src/ric/`).

It aborts wherever the real one does. It also aborts for a request that would abort a node built
with FlexRIC's agent, such as OAI, since our own nodes would take that request calmly.
"""

import itertools
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from honor.e2 import e2ap, e42, kpm
from honor.e2.codec import E2Error
from honor.e2.e2ap import messages as m
from honor.e2.e2ap import pdu
from honor.e2.names import node_name
from honor.e2.transport.link import Link

FIRST_XAPP_ID, FIRST_REQUESTOR_ID, IDS = 7, 1021, 1 << 16
KPM_FUNCTION, RC_FUNCTION = 2, 3
_FUNCTIONS = {KPM_FUNCTION, RC_FUNCTION, *range(142, 147), 148}  # With FlexRIC's private models
_NOT_ADMITTED = 18


class Abort(Exception):
    """A failed assertion of FlexRIC's, or of its agent's."""


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Abort(otherwise)


class _Association:
    link: Link

    def __init__(self, broker: "Broker") -> None:
        self._broker = broker

    def opened(self, link: Link) -> None:
        self.link = link
        self._broker.associations.add(self)
        if self._broker.aborted:
            link.close()

    def received(self, data: bytes) -> None:
        self._broker.guarded(lambda: self._broker.receive(self, data))

    def closed(self) -> None:
        self._broker.associations.discard(self)
        self._broker.guarded(lambda: self._broker.left(self))


class Node(_Association):
    setup: m.SetupRequest | None = None

    def __init__(self, broker: "Broker") -> None:
        super().__init__(broker)
        self.subscriptions: list[int] = []
        """From the top of the agent's tree down, as far as that matters for deleting them."""


class Xapp(_Association):
    pass


@dataclass(slots=True)
class OpenRequest:
    xapp: Xapp
    asked: e42.NodeRequest
    """With the xApp's own request id."""
    node: m.NodeId
    stands: bool = False


class Broker:
    def __init__(
        self, version: e42.Version, on_abort: Callable[[], None], caught_up: Callable[[Xapp], None]
    ) -> None:
        """`caught_up` hears of each xApp that answers lock step's empty PDU."""
        self.aborted: str | None = None
        self.associations: set[_Association] = set()
        self.nodes: dict[m.NodeId, Node] = {}
        self.requests: dict[int, OpenRequest] = {}
        """Standing subscriptions and unanswered requests, by the RIC's requestor id."""
        self.xapps: dict[int, Xapp] = {}
        self._caught_up = caught_up
        self._version = version
        self._on_abort = on_abort
        self._xapp_ids = itertools.count(FIRST_XAPP_ID)
        self._requestor_ids = itertools.count(FIRST_REQUESTOR_ID)

    def guarded(self, step: Callable[[], None]) -> None:
        if self.aborted:
            return
        try:
            step()
        except (Abort, E2Error) as error:
            self.stop(str(error))
            self._on_abort()

    def stop(self, reason: str) -> None:
        self.aborted = reason
        for association in list(self.associations):
            association.link.close()

    def receive(self, sender: _Association, data: bytes) -> None:
        _require(len(data) <= e42.MAX_PDU_BYTES, f"a PDU of {len(data)} bytes")
        if isinstance(sender, Node):
            self._from_node(sender, data)
        elif isinstance(sender, Xapp) and not data:
            self._caught_up(sender)
        elif isinstance(sender, Xapp):
            self._from_xapp(sender, e42.decode(data, self._version))

    def left(self, association: _Association) -> None:
        if isinstance(association, Node):  # Its requests stay in the table, and no xApp is told.
            if association.setup is None:
                raise Abort("an association closed without an E2 setup")
            del self.nodes[association.setup.node]

    def _from_xapp(self, xapp: Xapp, message: e42.Message) -> None:
        match message:
            case e42.SetupRequest():
                xapp_id = next(self._xapp_ids)
                _require(xapp_id < IDS, "the xApp ids have run out")
                self.xapps[xapp_id] = xapp
                setups = tuple(node.setup for node in self.nodes.values() if node.setup)
                self._send(xapp, e42.SetupResponse(xapp_id, setups))
            case e42.Request(_, _, m.SubscriptionDeleteRequest(request, function)):
                # The real one means to compare the xApp's id too, and does not.
                known = (
                    requestor
                    for requestor, each in self.requests.items()
                    if (each.asked.request, each.asked.function) == (request, function)
                    and isinstance(each.asked, m.SubscriptionRequest)
                )
                requestor = next(known, 0)
                _require(requestor, "a deletion of a subscription that the RIC does not know")
                self._delete(requestor)
            case e42.Request(xapp_id, m.NodeId() as node, asked):
                _require(xapp_id in self.xapps, f"a request of the unknown xApp {xapp_id}")
                self._forward(OpenRequest(self.xapps[xapp_id], asked, node))
            case _:
                raise Abort(f"an xApp's {type(message).__name__}")

    def _forward(self, request: OpenRequest) -> None:
        asked, node = request.asked, self._node(request.node)
        requestor = next(self._requestor_ids)
        _require(requestor < IDS, "the request ids have run out")
        assert node.setup
        offered = {function.id for function in node.setup.functions}
        _require(asked.function in offered, f"a node lacks the function {asked.function}")
        if isinstance(asked, m.ControlRequest):
            _require(asked.ack == "ack", "a control that asks for no acknowledgement")
        elif isinstance(asked, m.SubscriptionRequest):
            _require(len(asked.actions) == 1, "a subscription with several actions")
            _require(asked.actions[0].type == "report", "an action that is no report")
            if asked.function == KPM_FUNCTION:
                with suppress(E2Error):  # The RIC passes a trigger on unread.
                    _require(kpm.decode_trigger(asked.trigger) <= 10_000, "a period above 10 s")
            order = sorted([*node.subscriptions, requestor])
            top = 0 if len(order) < 3 else 1 if len(order) < 8 else 3  # The tree turns as it grows.
            node.subscriptions = order[top:] + order[:top]
        self.requests[requestor] = request
        self._send(node, replace(asked, request=m.RequestId(requestor, asked.request.instance)))

    def _delete(self, requestor: int) -> None:
        asked, node = self.requests[requestor].asked, self._node(self.requests[requestor].node)
        if requestor in node.subscriptions:
            # All of RC's share one key, under which the agent finds the topmost.
            rc = [k for k in node.subscriptions if self.requests[k].asked.function == RC_FUNCTION]
            _require(requestor not in rc[1:], "RC subscriptions deleted in the wrong order")
            node.subscriptions.remove(requestor)
        request_id = m.RequestId(requestor, asked.request.instance)
        self._send(node, m.SubscriptionDeleteRequest(request_id, asked.function))

    def _from_node(self, node: Node, data: bytes) -> None:
        version = e42.e2ap_version(self._version)
        match message := e42.decode(data, self._version):
            case m.SetupRequest():
                _require(e2ap.setup_version(data) == version, "a setup in another E2AP version")
                self._set_up(node, message)
            case m.Indication(m.RequestId(requestor)):
                if requestor in self.requests:
                    self._answer(self.requests[requestor], message)
            case m.SubscriptionResponse(m.RequestId(requestor)) if requestor in self.requests:
                _require(message.admitted == (0,), "an action id other than 0")
                _require(not message.not_admitted, "an action that was not admitted")
                ids = {member["id"] for member in pdu.read(data, version)[1]["value"]}
                _require(version > 1 or _NOT_ADMITTED in ids, "a response without IE 18")
                self.requests[requestor].stands = True
                self._answer(self.requests[requestor], message)
            case m.SubscriptionDeleteResponse() | m.ControlAcknowledge() | m.ControlFailure() if (
                message.request.requestor in self.requests
            ):
                self._answer(self.requests.pop(message.request.requestor), message)
            case _:
                raise Abort(f"a node's {type(message).__name__}")

    def _set_up(self, node: Node, setup: m.SetupRequest) -> None:
        _require(setup.node not in self.nodes, "a second setup of one node")
        _require({f.id for f in setup.functions} <= _FUNCTIONS, "an unknown RAN function id")
        is_whole = all(part.request and part.response for part in setup.components)
        _require(is_whole, "an E2 setup with an empty component")
        node.setup, self.nodes[setup.node] = setup, node
        self._send(node, e2ap.accept(setup, m.RicId(setup.node.plmn, 25)))

    def _answer(
        self,
        request: OpenRequest,
        answer: m.Indication
        | m.SubscriptionResponse
        | m.SubscriptionDeleteResponse
        | m.ControlAcknowledge
        | m.ControlFailure,
    ) -> None:
        if request.xapp in self.associations:
            self._send(request.xapp, replace(answer, request=request.asked.request))
            return
        # Only a send that fails shows that an xApp has gone. Its subscriptions are then deleted.
        left = [k for k, each in self.requests.items() if each.xapp is request.xapp and each.stands]
        for requestor in left:
            self.requests[requestor].stands = False
        for requestor in reversed(left):
            self._delete(requestor)

    def _node(self, node: m.NodeId) -> Node:
        _require(node in self.nodes, f"a request for {node_name(node)}, which is not connected")
        return self.nodes[node]

    def _send(self, to: _Association, message: e42.Message) -> None:
        data = e42.encode(message, self._version)
        name = type(message).__name__
        _require(len(data) <= e42.MAX_PDU_BYTES, f"its own {name} of {len(data)} bytes is too long")
        to.link.send(data)
