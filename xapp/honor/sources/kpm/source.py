"""E2SM-KPM as a source: the nodes' periodic reports, joined into one Snapshot for each slot."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from operator import itemgetter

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
BACKLOG_UES = 20_000
"""Nor more slots than hold this many reports, but two at least: the newest may be incomplete."""
MAX_WAITING = 50_000
"""Indications of one node, which is several slots of the largest."""
_KEY_OCTETS = 80  # A PDU's ids, sequence number and stamp. Hashing all of it would cost more.

log = logging.getLogger(__name__)

_Waiting = tuple[int, KpmDialect, E2Message]
"""With its place in the order of arrival."""
_Opened = tuple[int, KpmDialect, E2Message, Part]


class KpmSource(Source):
    def __init__(
        self,
        period_ms: int,
        deadline_s: float,
        heard: Callable[[E2Message], None],
        dropped: Counter[str],
    ) -> None:
        """`heard` gets a subscription's latest usable indication. `dropped` counts the unusable."""
        self._period_ms = period_ms
        self._joiner = Joiner(period_ms / 1000, deadline_s)
        self._heard = heard
        self._dropped = dropped
        self._reporting: set[str] = set()
        self._waiting: dict[str, dict[bytes, _Waiting]] = {}
        self._received = 0
        self._slot_ues = 0

    def subscriptions(self, node: Dialect, road_cells: Sequence[Cell]) -> Sequence[Subscription]:
        is_kpm = isinstance(node, KpmDialect)
        return node.subscriptions(road_cells, self._period_ms) if is_kpm else ()

    def add(self, node: Dialect, indication: E2Message) -> None:
        waiting, key = self._waiting.setdefault(node.name, {}), indication.pdu[:_KEY_OCTETS]
        if key in waiting and waiting[key][2].pdu != indication.pdu:
            key = indication.pdu
        if key in waiting or len(waiting) >= MAX_WAITING:
            self._dropped["overload"] += 1
        else:  # Only a node that `subscriptions` has asked sends to this source.
            waiting[key] = self._received, node, indication  # type: ignore[assignment]
            self._received += 1

    def poll(self, now: float) -> list[Arrival]:
        if self._received:
            self._read_waiting(now)
        arrivals = [
            Arrival(
                slot.reports.snapshot(slot.number),
                slot.opened_at,
                slot.reports.ue_ids,
                slot.stale_at,
                partial=bool(slot.awaited),
            )
            for slot in self._joiner.poll(now)
        ]
        if arrivals:
            self._slot_ues = len(arrivals[-1].snapshot.reports)
        return arrivals

    @property
    def due_at(self) -> float | None:
        return self._joiner.due_at

    def forget(self, node: str) -> None:
        self._joiner.forget(node)
        self._reporting.discard(node)
        self._waiting.pop(node, None)

    def _read_waiting(self, now: float) -> None:
        queues, self._waiting, self._received = self._waiting, {}, 0
        most_slots = max(min(BACKLOG_SLOTS, BACKLOG_UES // (self._slot_ues or 1)), 2)
        opened: list[_Opened] = []
        cut_short = 0
        for waiting in queues.values():
            unread = list(waiting.values())
            self._open_newest(unread, most_slots, opened)
            if unread:
                self._dropped["overload"] += len(unread)
                cut_short += 1
        # One node's flood must not let its stamps carry the road away from the others.
        gap = 2 * cut_short > len(self._reporting)
        opened.sort(key=itemgetter(0))
        usable = {}
        for _, node, indication, part in opened:
            try:
                unusable = self._joiner.add(node, node.finish(part), now, gap=gap)
            except E2Error as error:
                self._skip(indication, error)
                continue
            if unusable:
                self._dropped[unusable] += 1
            else:
                usable[indication[:2]] = indication
        for indication in usable.values():
            self._reporting.add(indication.node)
            self._heard(indication)

    def _open_newest(self, unread: list[_Waiting], most_slots: int, opened: list[_Opened]) -> None:
        """Takes from the end, so that a backlog stays undecoded however many UEs a slot has."""
        slots: set[int] = set()
        may_be_more = len(unread) > most_slots
        while unread:
            place, node, message = unread[-1]
            try:
                indication = e2ap.decode(message.pdu)
                if not isinstance(indication, Indication):
                    raise E2Error("it is no indication")
                part = node.open(indication)
            except E2Error as error:
                self._skip(message, error)
            else:
                if may_be_more:
                    slots.add(round((part.time_ms or 0) / self._period_ms))
                    if len(slots) > most_slots:
                        return
                opened.append((place, node, message, part))
            unread.pop()

    def _skip(self, message: E2Message, error: E2Error) -> None:
        self._dropped["undecodable"] += 1
        log.warning("Skipped a message of %s: %s", message.node, error)
