"""Subscriptions that are to go, from the request to delete them until they are really gone.

The subscription manager answers a deletion at once, but keeps its record until the node has
answered. A request with the same body in that time makes an E2 subscription that no one can ever
delete, and an xApp that deregisters in that time leaves its route behind. So a deletion counts as
done only when the manager's list no longer shows it.
"""

import logging
import math
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass

FIRST_RETRY_S = 0.25
LAST_RETRY_S = 2.0
ATTEMPTS = 300
LONGEST_DELETION_S = 10.0  # The manager tries a node twice, for 2 s each, for each E2 subscription.

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Deletion:
    node: str
    instance: int
    """0 where it is not known: the request failed, or an earlier process made it."""
    due_at: float = -math.inf
    attempts: int = 0
    accepted_at: float = math.inf


class Deletions:
    def __init__(self) -> None:
        self._open: dict[str, _Deletion] = {}

    @property
    def nodes(self) -> dict[str, str]:
        """By subscription id."""
        return {key: deletion.node for key, deletion in self._open.items()}

    @property
    def under_way(self) -> set[str]:
        """The nodes for which the manager has, or may have, accepted a deletion."""
        return {deletion.node for deletion in self._open.values() if deletion.due_at == math.inf}

    @property
    def await_list(self) -> bool:
        return any(deletion.accepted_at < math.inf for deletion in self._open.values())

    def add(self, subscription_id: str, node: str, instance: int = 0) -> None:
        self._open[subscription_id] = _Deletion(node, instance)

    def spare(self, subscription_id: str) -> None:
        """The manager has given this id to a new request of ours."""
        self._open.pop(subscription_id, None)

    def due(self, now: float) -> Iterator[str]:
        for subscription_id, deletion in self._open.items():
            if now >= deletion.due_at:
                deletion.due_at = math.inf
                yield subscription_id

    def accepted(self, subscription_id: str, now: float) -> None:
        if deletion := self._open.get(subscription_id):
            deletion.accepted_at = now

    def refused(self, subscription_id: str, now: float) -> None:
        if deletion := self._open.get(subscription_id):
            deletion.due_at = now + backoff_s(deletion.attempts, LAST_RETRY_S)
            deletion.attempts += 1
            if deletion.attempts >= ATTEMPTS:
                log.error("Gave up deleting the subscription %s", subscription_id)
                del self._open[subscription_id]

    def settle(self, unexplained: Mapping[str, Set[int]] | None, asked_at: float) -> set[str]:
        """Ends those that are over, and returns their nodes.

        `unexplained` has by node the listed instances that are neither in use nor known to be
        beyond deletion. It is `None` if the manager gave no list.
        """
        over = {}
        for subscription_id, deletion in self._open.items():
            waited_s = asked_at - deletion.accepted_at
            left = (unexplained or {}).get(deletion.node, frozenset())
            # Where one id has several instances, the newest goes last.
            stands = deletion.instance in left if deletion.instance else bool(left)
            gone = unexplained is not None and not stands
            if waited_s >= (0.0 if gone else LONGEST_DELETION_S):
                over[subscription_id] = deletion.node
        for subscription_id in over:
            del self._open[subscription_id]
        return set(over.values())


def backoff_s(failures: int, longest_s: float) -> float:
    return min(FIRST_RETRY_S * 2.0 ** min(failures, 16), longest_s)
