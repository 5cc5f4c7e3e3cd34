"""E2SM-KPM as a source: the nodes' periodic reports, joined into one Snapshot for each slot."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from honor.cells import Cell
from honor.e2 import e2ap
from honor.e2.codec import E2Error
from honor.e2.dialect import Dialect, KpmDialect, Part, Subscription
from honor.e2.e2ap.messages import Indication
from honor.ric.interface import E2Message
from honor.sources.interface import Arrival, Source
from honor.sources.kpm.periods import Joiner

BACKLOG_SLOTS = 4
"""Of a node's waiting indications, those of this many slots are read and the older are dropped."""
MAX_WAITING = 50_000
"""Indications of one node, which is several slots of the largest."""

log = logging.getLogger(__name__)


class _Waiting(NamedTuple):
    number: int
    node: KpmDialect
    indication: E2Message


class KpmSource(Source):
    def __init__(
        self,
        period_ms: int,
        deadline_s: float,
        heard: Callable[[E2Message], None],
        dropped: Counter[str],
    ) -> None:
        """`heard` gets each usable indication, and `dropped` counts the others by reason."""
        self._period_ms = period_ms
        self._joiner = Joiner(period_ms / 1000, deadline_s)
        self._heard = heard
        self._dropped = dropped
        self._received = 0
        self._reporting: set[str] = set()
        self._waiting: dict[str, dict[bytes, _Waiting]] = {}

    def subscriptions(self, node: Dialect, road_cells: Sequence[Cell]) -> Sequence[Subscription]:
        is_kpm = isinstance(node, KpmDialect)
        return node.subscriptions(road_cells, self._period_ms) if is_kpm else ()

    def add(self, node: Dialect, indication: E2Message) -> None:
        waiting = self._waiting.setdefault(node.name, {})
        if indication.pdu in waiting or len(waiting) >= MAX_WAITING:
            self._dropped["overload"] += 1
        elif isinstance(node, KpmDialect):
            waiting[indication.pdu] = _Waiting(self._received, node, indication)
            self._received += 1

    def poll(self, now: float) -> list[Arrival]:
        queues, self._waiting = self._waiting, {}
        parts: list[tuple[_Waiting, Part]] = []
        cut_short: list[str] = []
        for name, waiting in queues.items():
            unread = list(waiting.values())
            parts += self._newest_slots(unread)
            self._dropped["overload"] += len(unread)
            cut_short += [name] if unread else []
        # One node's flood must not let its stamps carry the road away from the others.
        gap = 2 * len(cut_short) > len(self._reporting)
        for (_, node, indication), part in sorted(parts, key=lambda pair: pair[0].number):
            if unusable := self._joiner.add(node, part, now, gap=gap):
                self._dropped[unusable] += 1
            else:
                self._reporting.add(node.name)
                self._heard(indication)
        return [
            Arrival(
                slot.reports.snapshot(slot.number),
                slot.opened_at,
                slot.reports.ue_ids,
                slot.stale_at,
                partial=bool(slot.awaited),
            )
            for slot in self._joiner.poll(now)
        ]

    @property
    def due_at(self) -> float | None:
        return self._joiner.due_at

    def forget(self, node: str) -> None:
        self._joiner.forget(node)
        self._reporting.discard(node)
        self._waiting.pop(node, None)

    def _newest_slots(self, unread: list[_Waiting]) -> Iterator[tuple[_Waiting, Part]]:
        """Takes from the end, so that a backlog stays undecoded however many UEs a slot has."""
        slots: set[int] = set()
        while unread:
            _, node, message = unread[-1]
            try:
                indication = e2ap.decode(message.pdu)
                if not isinstance(indication, Indication):
                    raise E2Error("it is no indication")
                part = node.read(indication)
            except E2Error as error:
                unread.pop()
                self._dropped["undecodable"] += 1
                log.warning("Skipped a message of %s: %s", message.node, error)
                continue
            slots.add(round((part.time_ms or 0) / self._period_ms))
            if len(slots) > BACKLOG_SLOTS:
                return
            yield unread.pop(), part
