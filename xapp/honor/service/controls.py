"""Turns a slot's decisions into E2 controls, and matches the answers to them."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from honor.association import association_of, feasible
from honor.cells import Road
from honor.controller import Control
from honor.e2.codec import E2Error
from honor.e2.dialect import Dialect
from honor.e2.e2ap.messages import RequestId
from honor.e2.ue import UeId
from honor.ric.osc.subscriptions import Subscriptions
from honor.service.e2_nodes import Roster
from honor.snapshot import Snapshot, Vehicle

ANSWER_SLOTS = 100
_REQUESTORS = 65535

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Command:
    """One control, ready to send."""

    control: Control
    node: Dialect
    ue: UeId
    request: RequestId
    pdu: bytes


class Dispatcher:
    def __init__(self, roster: Roster, subscriptions: Subscriptions) -> None:
        self.unanswered: dict[tuple[str, RequestId], Control] = {}
        self.reaches: Callable[[str], bool] = lambda node: True
        """Whether a control for that node has a route."""
        self._roster = roster
        self._subscriptions = subscriptions
        self._requestor = 0

    def commands(
        self,
        controls: Sequence[Control],
        snapshot: Snapshot,
        ues: Mapping[Vehicle, UeId],
        road: Road,
    ) -> list[Command]:
        """Leaves out what cannot be encoded or routed, and the rest of its swap or chain."""
        while self.unanswered:
            oldest = next(iter(self.unanswered))
            if abs(snapshot.slot - self.unanswered[oldest].slot) <= ANSWER_SLOTS:
                break
            del self.unanswered[oldest]
        encoded = {c.vehicle: self._encode(c, ues[c.vehicle]) for c in controls}
        moves = {c.vehicle: c.target for c in controls if encoded[c.vehicle]}
        if len(moves) < len(controls):
            moves = dict(feasible(association_of(snapshot), moves, road.seats))
        commands = [command for vehicle in moves for command in encoded[vehicle]]
        self.unanswered.update(
            ((command.node.name, command.request), command.control)
            for command in commands
            if command.node.answers
        )
        return commands

    def answered(self, node: str, request: RequestId) -> Control | None:
        """`None` for a repeat, and for another xApp's answer that the platform routed to us."""
        return self.unanswered.pop((node, request), None)

    def _encode(self, control: Control, ue: UeId) -> list[Command]:
        owner = self._roster.owners.get(control.source[0])
        node = self._roster.control_nodes.get(owner.name) if owner else None
        if node is None or not self.reaches(node.name):
            return []
        commands = []
        try:
            for step in node.controls(ue, control.source, control.target):
                request = self._request(node)
                commands.append(
                    Command(control, node, ue, request, node.control_pdu(step, request))
                )
        except E2Error as error:
            log.warning("No control for UE %d on %s: %s", control.vehicle, node.name, error)
            return []
        return commands

    def _request(self, node: Dialect) -> RequestId:
        # The platform routes an answer by its instance id. With that of our subscription it
        # finds us; with any other it goes to whichever xApp registered last.
        instance = max((entry.instance for entry in self._subscriptions.of(node.name)), default=0)
        self._requestor = self._requestor % _REQUESTORS + 1
        return RequestId(self._requestor, instance)
