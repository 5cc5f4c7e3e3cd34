"""The source for nodes whose measurements are RRC reports: by E2, from a file or forwarded."""

import logging
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from honor.cells import Cell, nr_cgi
from honor.e2 import e2ap, kpm, rrc
from honor.e2.codec import E2Error, boundary
from honor.e2.dialect import Dialect, Subscription
from honor.e2.dialects.oai import Oai
from honor.e2.dialects.ocudu import Ocudu
from honor.e2.dialects.rrc_copy import RrcDialect
from honor.e2.e2ap.messages import Indication
from honor.e2.pcis import Origin
from honor.events import Event
from honor.ric.interface import E2Message
from honor.sources.entries import Cells, Entry, Feed, Happened, Measured, Skipped, Stack
from honor.sources.forwarder import POLL_S, Forwarded, open_file
from honor.sources.interface import Arrival, Source
from honor.sources.rrc.arrays import Neighbours
from honor.sources.rrc.measurements import Measurements
from honor.sources.rrc.timeline import Timeline
from honor.sources.rrc_copy import RrcCopies

MAX_WAITING = 20_000
"""Indications that wait to be read. Beyond that the oldest go."""

log = logging.getLogger(__name__)


def open_feed(node: RrcDialect) -> Feed | None:
    if not isinstance(node, Oai | Ocudu):
        return None
    stack: Stack = "oai" if isinstance(node, Oai) else "ocudu"
    if node.settings.forwarder:
        return Forwarded(stack, node.settings.forwarder)
    path = node.settings.report_file
    return open_file(stack, path.expanduser()) if path else None


@dataclass(frozen=True, slots=True)
class _Reader:
    measurements: Measurements
    copies: RrcCopies
    feed: Feed | None


class RrcSource(Source):
    def __init__(
        self,
        period_ms: int,
        deadline_s: float,
        heard: Callable[[E2Message | str], None],
        dropped: Counter[str],
        wall: Callable[[], float] = time.time,
        feed_of: Callable[[RrcDialect], Feed | None] = open_feed,
    ) -> None:
        """`heard` gets each usable indication, and the name of a node whose file can be read."""
        self._period_ms = period_ms
        self._timeline = Timeline(period_ms, deadline_s, wall, Neighbours(dropped))
        self._heard = heard
        self._dropped = dropped
        self._feed_of = feed_of
        self._readers: dict[str, _Reader] = {}
        self._timed: dict[str, _Reader] = {}
        """Those that have work to do even while no indication comes."""
        self._waiting: deque[E2Message] = deque(maxlen=MAX_WAITING)
        self._polled_at = 0.0

    def subscriptions(self, node: Dialect, road_cells: Sequence[Cell]) -> Sequence[Subscription]:
        if not isinstance(node, RrcDialect):
            return ()
        wanted = node.subscriptions(road_cells, self._period_ms)
        self.forget(node.name)
        measurements = Measurements(node, self._timeline, self._dropped)
        feed = self._feed_of(node)
        reader = self._readers[node.name] = _Reader(measurements, RrcCopies(measurements), feed)
        if feed or node.settling_s:
            self._timed[node.name] = reader
        self._timeline.join(node.name, lambda: node.cells, stamps=node.stamps)
        for entry in feed.read() if feed else ():  # So that its cells are known before its UEs.
            self._take(reader, entry)
        return wanted

    def awaits_answer(self, node: str) -> bool:
        reader = self._readers.get(node)
        return bool(reader and reader.measurements.node.asks_on_demand and not reader.copies.listed)

    def add(self, node: Dialect, indication: E2Message) -> None:
        if len(self._waiting) == MAX_WAITING:
            self._dropped["overload"] += 1
        self._waiting.append(indication)

    def poll(self, now: float) -> list[Arrival]:
        self._polled_at = now
        self._timeline.advance(now)
        for reader in self._timed.values():
            reader.measurements.advance(now)
        while self._waiting:
            message = self._waiting.popleft()
            if sender := self._readers.get(message.node):
                sender.measurements.now = now
                self._read(sender, message)
        for name, reader in self._timed.items():
            if reader.feed:
                for entry in reader.feed.read():
                    self._take(reader, entry)
                if not reader.feed.problem:
                    self._heard(name)
        arrival = self._timeline.take()
        return [arrival] if arrival else []

    @property
    def due_at(self) -> float | None:
        if any(reader.feed for reader in self._timed.values()):
            return min(self._polled_at + POLL_S, self._timeline.due_at or float("inf"))
        return self._timeline.due_at

    def forget(self, node: str) -> None:
        reader = self._readers.pop(node, None)
        self._timed.pop(node, None)
        if reader and reader.feed:
            reader.feed.close()
        self._timeline.leave(node)

    def problems(self, now: float) -> dict[str, str]:
        found = {}
        for name, reader in self._readers.items():
            reader.measurements.advance(now)
            texts = [reader.feed.problem if reader.feed else None, *reader.measurements.problems]
            found[name] = "; ".join(filter(None, texts))
        return {name: text for name, text in found.items() if text}

    def _read(self, reader: _Reader, message: E2Message) -> None:
        try:
            self._decode(reader, message.pdu)
        except E2Error as error:
            self._dropped["undecodable"] += 1
            log.warning("Skipped a message of %s: %s", message.node, error)
        else:
            self._heard(message)

    def _decode(self, reader: _Reader, pdu: bytes) -> None:
        node = reader.measurements.node
        with boundary("not a valid report"):
            indication = e2ap.decode(pdu)
            if not isinstance(indication, Indication):
                raise E2Error("it is no indication")
            if indication.function == node.report_function:
                reader.copies.take(indication)
            elif node.stamps:
                time_ms = kpm.ntp_time_ms(kpm.decode_header(indication.header))
                self._timeline.heartbeat(node.name, time_ms)

    def _take(self, reader: _Reader, entry: Entry) -> None:
        out, node = reader.measurements, reader.measurements.node
        match entry:
            case Skipped(reason, advice):
                out.drop(reason, advice)
            case Cells(pcis):
                cells = {nr_cgi(node.plmn, nci): pci for nci, pci in pcis.items()}
                node.directory.pcis.learn(Origin.CU, node.name, node.gnb, cells)
            case Happened(number, kind, age_s, nci) if isinstance(node, Oai | Ocudu):
                vehicle, ue = node.identify(number)
                target = () if nci is None else (nr_cgi(node.plmn, nci),)
                out.happened(Event(kind, vehicle, (), target, age_s), ue)
            case Measured(number, report, age_s) if isinstance(node, Oai | Ocudu):
                cell = None if reader.copies.names_ues else out.serving_cell(report.serving.pci)
                if cell is not None:
                    out.measured(*node.identify(number), cell, rrc.packed(report), age_s=age_s)
