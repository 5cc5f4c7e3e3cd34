"""Lets a RIC that speaks E2AP 2 work with nodes that speak E2AP 1, ns-O-RAN's among them."""

import logging
from dataclasses import replace

from honor.e2 import e2ap
from honor.e2.codec import E2Error
from honor.e2.e2ap import messages as m
from honor.e2.transport.link import Link, Peer

log = logging.getLogger(__name__)


class Translator:
    """A Peer to the node and a Link to the RIC. PDUs of an E2AP 2 node pass untouched.

    ns-O-RAN's nodes show themselves by naming RAN function 0 in a subscription response. They
    report for ever under their first subscription's id and never answer a deletion, so their
    subscriptions are kept here. Their XML answer to a control says nothing, and is dropped.
    """

    def __init__(self, ric: Peer) -> None:
        self._ric = ric
        self._version: m.Version | None = None
        self._asked: dict[m.RequestId, int] = {}
        self._kept: dict[m.RequestId, int] | None = None
        """With their functions, for a node that does not keep its own."""

    def opened(self, link: Link) -> None:
        self._node = link
        self._ric.opened(self)

    def closed(self) -> None:
        self._ric.closed()

    def close(self) -> None:
        self._node.close()

    def received(self, pdu: bytes) -> None:
        try:
            self._version = self._version or e2ap.setup_version(pdu)
            pdus = [pdu] if self._version == 2 else self._upgraded(pdu)
        except E2Error as error:
            log.warning("Skipped a node's PDU: %s", error)
            return
        for upgraded in pdus:
            self._ric.received(upgraded)

    def send(self, pdu: bytes) -> None:
        if self._version != 1:
            self._node.send(pdu)
            return
        try:
            message = e2ap.decode(pdu)
            pdu = e2ap.translate(pdu, 2, 1)
        except E2Error as error:
            log.warning("Skipped a PDU that E2AP 1 cannot carry: %s", error)
            return
        match message:
            case m.SubscriptionRequest(request, function):
                self._asked[request] = function
            case m.SubscriptionDeleteRequest(request, function) if self._kept is not None:
                self._kept.pop(request, None)
                self._ric.received(e2ap.encode(m.SubscriptionDeleteResponse(request, function)))
                return
            case m.SubscriptionDeleteRequest(request):
                self._asked.pop(request, None)
        self._node.send(pdu)

    def _upgraded(self, pdu: bytes) -> list[bytes]:
        if e2ap.is_xml_reply(pdu):
            return []
        match message := e2ap.decode(pdu, 1):
            case m.Indication() if self._kept is not None:
                return [
                    e2ap.encode(replace(message, request=request))
                    for request, function in self._kept.items()
                    if function == message.function
                ]
            case m.SubscriptionResponse(request, 0) if self._asked.get(request):
                function = self._asked.pop(request)
                self._kept = (self._kept or {}) | {request: function}
                return [e2ap.encode(replace(message, function=function))]
            case m.SubscriptionResponse(request) | m.SubscriptionFailure(request):
                self._asked.pop(request, None)
        return [e2ap.translate(pdu, 1, 2)]
