"""Turns a decision into E2 controls, sends them, and matches the answers to them."""

import logging
from collections import deque
from collections.abc import Mapping
from functools import partial

from honor.association import association_of, feasible
from honor.cells import format_cell
from honor.controller import Control, Controller, Decision
from honor.controller.latest import MAX_AGE_S
from honor.e2 import e2ap, quick
from honor.e2.codec import E2Error
from honor.e2.e2ap.messages import ControlAcknowledge, ControlFailure, RequestId
from honor.e2.quick import UeIdOrOctets
from honor.oam.counters import Counters
from honor.ric.interface import Command, E2Message, Ric
from honor.service.e2_nodes import E2Nodes
from honor.snapshot import Vehicle

ANSWER_SLOTS = 100
_REQUESTORS = 65535

log = logging.getLogger(__name__)


class Controls:
    def __init__(
        self, ric: Ric, nodes: E2Nodes, controller: Controller, counters: Counters
    ) -> None:
        self.unanswered: dict[tuple[str, RequestId], Control] = {}
        self._ric = ric
        self._nodes = nodes
        self._controller = controller
        self._counters = counters
        self._ue_ids: deque[tuple[int, Mapping[Vehicle, UeIdOrOctets]]] = deque()
        """Those of each recent slot, the newest first."""
        self._requestor = 0

    def learn_ids(self, ue_ids: Mapping[Vehicle, UeIdOrOctets], slot: int) -> None:
        """A UE may be moved on a report of an earlier slot, for as long as that is recent."""
        kept_slots = MAX_AGE_S / self._controller.policy.road.slot_s + 1
        while self._ue_ids and not 0 <= slot - self._ue_ids[-1][0] <= kept_slots:
            self._ue_ids.pop()
        last_slot, held = self._ue_ids[0] if self._ue_ids else (None, None)
        if slot == last_slot and isinstance(held, dict):  # Stamps may stand still for ever.
            held.update(ue_ids.items())
        else:
            self._ue_ids.appendleft((slot, dict(ue_ids) if isinstance(ue_ids, dict) else ue_ids))

    def commands(self, decision: Decision) -> list[Command]:
        """Leaves out what cannot be encoded or routed, and the rest of its swap or chain."""
        if not decision.controls:
            return []
        encoded = {control.vehicle: self._encode(control) for control in decision.controls}
        moves = {c.vehicle: c.target for c in decision.controls if encoded[c.vehicle]}
        if len(moves) < len(encoded):
            road, promised = self._controller.policy.road, decision.snapshot.limits.promised
            current = association_of(decision.snapshot)
            moves = dict(feasible(current, moves, lambda c: road.seats(c) - promised.get(c, 0)))
        for control in decision.controls:
            if control.vehicle not in moves:
                reason = "it, or one that it depends on, has no route or cannot be encoded"
                self.lost(control, reason)
        return [command for vehicle in moves for command in encoded[vehicle]]

    def send(self, command: Command) -> None:
        slot = command.control.slot
        while self.unanswered:
            oldest = next(iter(self.unanswered))
            if abs(slot - self.unanswered[oldest].slot) <= ANSWER_SLOTS:
                break
            del self.unanswered[oldest]
        if command.node.answers:
            self.unanswered[command.node.name, command.request] = command.control
        self._counters.controls["sent"] += 1
        self._ric.control(command, partial(self.lost, command.control))

    def lost(self, control: Control, reason: str) -> None:
        """It never reached its node."""
        self._counters.controls["lost"] += 1
        self._controller.refused(control, sent=False)
        log.warning("No handover of %s: %s", described(control), reason)

    def answer(self, message: E2Message) -> None:
        """An acknowledgement is only counted: the next reports say whether the vehicle moved."""
        if e2ap.is_xml_reply(message.pdu):
            return
        try:
            answer = e2ap.decode(message.pdu)
            if not isinstance(answer, ControlAcknowledge | ControlFailure):
                raise E2Error("it is no answer to a control")
        except E2Error as error:
            self._counters.dropped["undecodable"] += 1
            log.warning("Skipped a message of %s: %s", message.node, error)
            return
        # There is none for a repeat, or for another xApp's answer that was routed to us.
        control = self.unanswered.pop((message.node, answer.request), None)
        if control and isinstance(answer, ControlFailure):
            self._counters.controls["failed"] += 1
            self._controller.refused(control)
            cause = f"{message.node} refused it ({answer.cause})"
            log.warning("No handover of %s: %s", described(control), cause)
        elif control:
            self._counters.controls["acked"] += 1

    def _encode(self, control: Control) -> list[Command]:
        owner = self._nodes.owners.get(control.source[0])
        held = next(filter(None, (ids.get(control.vehicle) for _, ids in self._ue_ids)), None)
        node = self._nodes.control_nodes.get(owner.name) if owner else None
        if node is None or held is None or not self._ric.reaches(node.name):
            return []
        commands = []
        try:
            ue = quick.ue_id(held)
            for step in node.controls(ue, control.source, control.target):
                self._requestor = self._requestor % _REQUESTORS + 1
                request = RequestId(self._requestor, self._ric.control_instance(node.name))
                pdu = node.control_pdu(step, request)
                commands.append(Command(control, node, ue, request, pdu))
        except E2Error as error:
            log.warning("No control for UE %d on %s: %s", control.vehicle, node.name, error)
            return []
        return commands


def described(control: Control) -> str:
    source, target = ("+".join(map(format_cell, side)) for side in (control.source, control.target))
    return f"UE {control.vehicle} from {source} to {target} in slot {control.slot}"
