"""Keeps the wanted subscriptions standing, in the one form that FlexRIC survives.

Each action is a subscription of its own, with action id 0. A node's subscriptions are made and
deleted all together, because its agent survives only one order of deletion.
"""

import logging
import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from honor.e2 import e42, rc
from honor.e2.codec import E2Error
from honor.e2.e2ap import messages as m
from honor.ric.flexric.node_list import NodeList
from honor.ric.interface import Request, SubscriptionStatus

RC_FUNCTION = 3  # FlexRIC fixes each service model's id, and aborts on a node that has another.
MAX_BESIDE_RC = 7
"""Subscriptions of a node that has one of RC: for more, `deletion_order` does not hold."""
ANSWER_S = 5.0
LONGEST_SILENCE_S = 60.0
IDLE_S = 300.0
"""A node that only reports events, and has had none this long, may have restarted unseen."""
_ENVELOPE_BYTES = 100

T = TypeVar("T")
Send = Callable[[str, e42.NodeRequest], None]

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Part:
    """One action of a request, as a subscription."""

    request: Request
    action: int
    """The id that the request gave it."""
    id: m.RequestId
    stands: bool = False


@dataclass(slots=True)
class _Standing:
    """All that was asked of one node at one time."""

    parts: list[Part]
    silence_s: Mapping[Request, float]
    asked_at: float
    spoke_at: float
    """When the node last showed that it holds them, by any message."""
    heard_at: dict[Request, float]
    forgives: bool
    """It confirms any deletion. So does FlexRIC's own agent, the only one with RC reports."""


def deletion_order(parts: Sequence[T]) -> list[T]:
    """FlexRIC's agent keeps its subscriptions in a red-black tree, and RC's all under one key.

    It aborts unless the one to delete is the topmost of those. This order always takes the root.
    """
    return [*parts] if len(parts) < 3 else [*parts[1:], parts[0]]


def objection(request: Request, node: m.SetupRequest) -> str | None:
    """Why this request would abort the node, or make it refuse, which aborts the RIC."""
    if all(function.id != request.function for function in node.functions):
        return f"it has no RAN function {request.function}"
    if request.function == RC_FUNCTION and not _has_rc_reports(node):
        return "its RC function offers no reports"
    for action in request.actions:
        if action.type != "report":
            return f"FlexRIC takes no action of the type {action.type}"
        size = len(request.trigger) + len(action.definition or b"") + _ENVELOPE_BYTES
        if size > e42.MAX_PDU_BYTES:
            return f"a subscription of {size} bytes is more than FlexRIC reads"
    return None


def _has_rc_reports(node: m.SetupRequest) -> bool:
    definitions = (each.definition for each in node.functions if each.id == RC_FUNCTION)
    try:
        return any(rc.decode_function(definition).reports for definition in definitions)
    except E2Error:
        return False


class Subscriptions:
    def __init__(
        self,
        nodes: NodeList,
        send: Send,
        new_ids: Callable[[int], list[m.RequestId]],
        patience_s: Callable[[float], float],
    ) -> None:
        """`new_ids` gives that many request ids, or none if the RIC has too few left."""
        self.renewals = 0
        self._nodes = nodes
        self._send = send
        self._new_ids = new_ids
        self._patience_s = patience_s
        self._wanted: dict[str, dict[Request, float]] = {}
        self._standing: dict[str, _Standing] = {}
        self._parts: dict[m.RequestId, Part] = {}
        self._abandoned: dict[m.RequestId, Part] = {}
        self._deleting: dict[m.RequestId, str] = {}
        self._silences = Counter[str]()
        self._errors: dict[str, str] = {}

    @property
    def empty(self) -> bool:
        return not (self._standing or self._deleting)

    def want(self, requests: Mapping[Request, float]) -> None:
        self._wanted = {}
        for request, silence_s in requests.items():
            self._wanted.setdefault(request.node, {})[request] = self._patience_s(silence_s)

    def part(self, request_id: m.RequestId) -> Part | None:
        return self._parts.get(request_id)

    def status(self, node: str) -> SubscriptionStatus:
        if node not in self._wanted:
            return SubscriptionStatus()
        parts = self._standing[node].parts if node in self._standing else []
        state = "active" if all(part.stands for part in parts) else "requested"
        return SubscriptionStatus(state if parts else "waiting", self._errors.get(node))

    def poll(self, now: float) -> None:
        for name in sorted(self._wanted.keys() | self._standing.keys()):
            wanted, standing = self._wanted.get(name, {}), self._standing.get(name)
            is_silent = False
            if standing and standing.silence_s == wanted:
                is_silent = self._is_silent(name, standing, now)
                is_idle = standing.forgives and now - standing.spoke_at > self._patience_s(IDLE_S)
                if not (is_silent or is_idle):
                    continue
            elif standing and self._awaits_answer(standing, now):
                continue
            if self._nodes.confirm(name, now):
                if standing:
                    self._end(name, standing, is_silent, now)
                if wanted:
                    self._begin(name, wanted, now)

    def spoke(self, request_id: m.RequestId, now: float) -> Part | None:
        """A response or an indication came. Either may come first, as the RIC has two threads."""
        if part := self._parts.get(request_id):
            part.stands = True
            self._standing[part.request.node].spoke_at = now
            self._nodes.heard(part.request.node, now)
        elif abandoned := self._abandoned.pop(request_id, None):
            self._delete(abandoned)
        return part

    def heard(self, request_id: m.RequestId, now: float) -> None:
        if part := self._parts.get(request_id):
            name = part.request.node
            standing = self._standing[name]
            standing.heard_at[part.request] = now
            if self._silences[name] and len(standing.heard_at) == len(standing.silence_s):
                del self._silences[name]
                self._errors.pop(name, None)

    def failed(self, request_id: m.RequestId, cause: m.Cause) -> None:
        if part := self._parts.get(request_id):
            self._errors[part.request.node] = f"the node refused it ({cause})"

    def deleted(self, request_id: m.RequestId) -> None:
        self._deleting.pop(request_id, None)

    def node_gone(self, name: str) -> None:
        """The RIC keeps its subscriptions, but deleting one would abort it."""
        if standing := self._standing.pop(name, None):
            for part in standing.parts:
                del self._parts[part.id]
        self._abandoned = {k: p for k, p in self._abandoned.items() if p.request.node != name}
        self._deleting = {k: node for k, node in self._deleting.items() if node != name}
        del self._silences[name]
        self._errors.pop(name, None)

    def _awaits_answer(self, standing: _Standing, now: float) -> bool:
        is_open = not all(part.stands for part in standing.parts)
        return is_open and now - standing.asked_at < self._patience_s(ANSWER_S)

    def _is_silent(self, name: str, standing: _Standing, now: float) -> bool:
        # Another node may still hold all that we abandon, so its waits must keep growing.
        longest_s = LONGEST_SILENCE_S if standing.forgives else math.inf
        return not self._awaits_answer(standing, now) and any(
            now - standing.heard_at.get(request, standing.asked_at)
            > max(silence_s, min(silence_s * 2.0 ** min(self._silences[name], 30), longest_s))
            for request, silence_s in standing.silence_s.items()
        )

    def _begin(self, name: str, wanted: Mapping[Request, float], now: float) -> None:
        actions = self._actions(name, wanted)
        ids = self._new_ids(len(actions))
        parts = []
        for (request, action), request_id in zip(actions, ids, strict=False):
            parts.append(Part(request, action.id, request_id))
            self._parts[request_id] = parts[-1]
        # What is not asked for is never silent.
        unasked = dict.fromkeys(wanted.keys() - {part.request for part in parts}, math.inf)
        forgives = _has_rc_reports(self._nodes.nodes[name])
        self._standing[name] = _Standing(parts, wanted, now, now, unasked, forgives)
        for (request, action), part in zip(actions, parts, strict=False):
            only = (replace(action, id=0),)
            asked = m.SubscriptionRequest(part.id, request.function, request.trigger, only)
            self._send(name, asked)

    def _actions(
        self, name: str, wanted: Mapping[Request, float]
    ) -> list[tuple[Request, m.Action]]:
        actions: list[tuple[Request, m.Action]] = []
        # RC first: the agent sorts the others behind them, so its tree grows at one end.
        for request in sorted(wanted, key=lambda request: request.function != RC_FUNCTION):
            more = actions + [(request, action) for action in request.actions]
            reason = objection(request, self._nodes.nodes[name])
            if more[0][0].function == RC_FUNCTION and len(more) > MAX_BESIDE_RC:
                reason = reason or f"over {MAX_BESIDE_RC} subscriptions cannot be deleted safely"
            if reason:
                self._errors[name] = f"not asked for, as that would abort FlexRIC: {reason}"
            else:
                actions = more
        return actions

    def _end(self, name: str, standing: _Standing, is_silent: bool, now: float) -> None:
        del self._standing[name]
        if is_silent:
            self.renewals += 1
            self._silences[name] += 1
            answered = all(part.stands for part in standing.parts)
            self._errors[name] = (
                "no usable report comes"
                if answered
                else self._errors.get(name, "the node does not answer")
            )
            log.warning("Subscribing to %s anew: %s", name, self._errors[name])
        else:
            del self._silences[name]
            self._errors.pop(name, None)
        # A silent node may have restarted, and its refusal of a deletion would abort the RIC.
        has_spoken = now - standing.spoke_at <= min(standing.silence_s.values())
        for part in deletion_order(standing.parts):
            del self._parts[part.id]
            if part.stands and (has_spoken or standing.forgives):
                self._delete(part)
            elif part.request.function != RC_FUNCTION:
                self._abandoned[part.id] = part

    def _delete(self, part: Part) -> None:
        self._deleting[part.id] = part.request.node
        self._send(part.request.node, m.SubscriptionDeleteRequest(part.id, part.request.function))
