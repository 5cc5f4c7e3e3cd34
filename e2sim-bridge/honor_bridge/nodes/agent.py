"""An E2 node's side of E2AP. PDUs and reports come in, PDUs go out; it has no clock."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from honor.e2 import e2ap, profile
from honor.e2.codec import E2Error, Refused
from honor.e2.e2ap import messages as m
from honor.e2.names import node_name
from honor.e2.node import Command, Node, Reporting
from honor.e2.rc.reports import Trigger
from honor.e2.transport.link import Link
from honor.reports import Report
from honor_bridge.nodes import rc_reporting
from honor_bridge.nodes.rc_reporting import RcReporting

MAX_SUBSCRIPTIONS = 64
_TOO_MANY = m.Cause("ricRequest", "function-resource-limit")

log = logging.getLogger(__name__)


@dataclass(slots=True)
class WireCounts:
    indications: int = 0
    controls_sent: int = 0
    """By the RIC, and so received by the nodes."""
    controls_acked: int = 0
    controls_failed: int = 0


class Agent:
    def __init__(
        self,
        node: Node,
        counts: WireCounts,
        hold: Callable[["Agent", m.ControlRequest, Command], None],
    ) -> None:
        self.node = node
        self.name = node_name(node.id)
        self.setup: m.SetupResponse | m.SetupFailure | None = None
        """The RIC's answer on this association."""
        self.subscriptions: dict[m.RequestId, Reporting | RcReporting] = {}
        self._counts = counts
        self._hold = hold
        self._link: Link | None = None

    @property
    def is_set_up(self) -> bool:
        return isinstance(self.setup, m.SetupResponse)

    def opened(self, link: Link) -> None:
        self._link = link
        self._send(self.node.setup_request())

    def closed(self) -> None:
        self._link = self.setup = None
        self.subscriptions.clear()

    def received(self, pdu: bytes) -> None:
        try:
            message = e2ap.decode(pdu)
        except E2Error as error:
            log.warning("%s skipped a PDU: %s", self.name, error)
            self._send(m.ErrorIndication(m.TRANSFER_SYNTAX_ERROR))
            return
        match message:
            case m.ControlRequest():
                self._control(message)
            case m.SetupResponse() | m.SetupFailure():
                self.setup = message
            case m.SubscriptionRequest():
                self._subscribe(message)
            case m.SubscriptionDeleteRequest(request, function):
                if self.subscriptions.pop(request, None):
                    self._send(m.SubscriptionDeleteResponse(request, function))
                else:
                    self._send(m.SubscriptionDeleteFailure(request, function, m.REQUEST_ID_UNKNOWN))
            case m.ResetRequest():
                self.subscriptions.clear()
                self._send(m.ResetResponse(message.transaction))
            case m.ServiceQuery():
                known = dict(message.accepted)
                added = tuple(f for f in self.node.functions if f.id not in known)
                self._send(m.ServiceUpdate(added, transaction=message.transaction))
            case m.ErrorIndication():
                log.warning("The RIC reported an error to %s: %s", self.name, message.cause)

    def report(self, time_ms: int, reports: Sequence[Report]) -> None:
        for reporting in list(self.subscriptions.values()):
            if isinstance(reporting, Reporting):
                for pdu in reporting.indications(time_ms, reports):
                    self.indicate(pdu)

    def subscribed_to(self, trigger: Trigger) -> list[RcReporting]:
        standing = self.subscriptions.values()
        return [s for s in standing if isinstance(s, RcReporting) and s.trigger is trigger]

    def indicate(self, pdu: bytes) -> None:
        if self._link:
            self._counts.indications += 1
            self._link.send(pdu)

    def acknowledge(self, control: m.ControlRequest) -> None:
        if control.ack in ("ack", None):
            self._counts.controls_acked += 1
            self._send(
                m.ControlAcknowledge(control.request, control.function, control.call_process)
            )

    def refuse(self, control: m.ControlRequest, cause: m.Cause, reason: str) -> None:
        log.info("%s refused a control: %s", self.name, reason)
        self._counts.controls_failed += 1
        self._send(m.ControlFailure(control.request, control.function, cause, control.call_process))

    def _control(self, control: m.ControlRequest) -> None:
        self._counts.controls_sent += 1
        try:
            command = self.node.command(control)
        except Refused as error:
            self.refuse(control, error.cause, str(error))
        else:
            self._hold(self, control, command)

    def _subscribe(self, request: m.SubscriptionRequest) -> None:
        if len(self.subscriptions.keys() - {request.request}) >= MAX_SUBSCRIPTIONS:
            self._send(m.SubscriptionFailure(request.request, request.function, _TOO_MANY))
            return
        reporting: Reporting | RcReporting | None
        if request.function == profile.RC_FUNCTION and self.node.rc_reports:
            answer, reporting = rc_reporting.subscribe(request, self.node.rc_reports)
        else:
            answer, reporting = self.node.subscribe(request)
        if reporting:
            self.subscriptions[request.request] = reporting
        self._send(answer)

    def _send(self, message: m.Message) -> None:
        if self._link:
            self._link.send(e2ap.encode(message))
