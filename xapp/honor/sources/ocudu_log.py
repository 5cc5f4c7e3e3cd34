"""MeasurementReports and UE ids from the log of an OCUDU or srsRAN CU.

RRC lines name a UE by an index, `ue=`, that changes at every handover. NGAP lines join that index
to `amf_ue=`, the id that a control needs. A report follows its line in hex, or in JSON at `debug`.
"""

import json
import re
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from honor.e2 import rrc
from honor.e2.codec import E2Error, boundary
from honor.e2.rrc import MeasurementReport
from honor.events import EventKind
from honor.sources.entries import Entry, Happened, Measured, Skipped
from honor.sources.growing_file import GrowingFile

LATE_S = 2.0
MAX_UES = 65_536
MAX_RECORD_LINES = 10_000

_HEAD = re.compile(
    r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}) "
    r"\[(RRC|NGAP|CU-UEMNG) *\] \[\w\] (?:\[[ \d.]+\] )?(.*)",
    re.ASCII,
)
_RRC_UE = re.compile(r"ue=(\d{1,10}) c-rnti=(\w{1,10}): (.*)", re.ASCII)
_NGAP_UE = re.compile(
    r"(?:[RT]x PDU )?(?:ue=(\d{1,10}) ?)?(?:ran_ue=\d+ ?)?(?:amf_ue=(\d{1,13}))?: (.*)", re.ASCII
)
_CELL_OF_UE = re.compile(r"ue=(\d{1,10})\b.* pci=(\d{1,4})\b", re.ASCII)
_HEX = re.compile(r" {4}([0-9a-f]{4}): ((?:[0-9a-f]{2} ?){1,16})")
_JSON = "Containerized measurementReport: "
_RELEASES = ("UEContextReleaseComplete", "Removing NGAP UE context")
_NO_CONTENT = Skipped("undecodable", "its log has reports cut short: set log.hex_max_size: 512")
_NO_ID = Skipped(
    "unknown_ue",
    "its log has reports of UEs whose amf_ue it has not given: set log.ngap_level: debug. "
    "A UE that attached before the log began is known only after it attaches anew",
)


@dataclass(slots=True)
class _Context:
    """One UE index. It lasts as long as the UE stays in one cell."""

    amf_id: int | None = None
    rnti: str | None = None
    pci: int | None = None
    reestablishing: bool = False
    read_from_hex: bool = False
    """So the JSON that follows at `debug` is the same report."""


@dataclass(slots=True)
class _Record:
    context: _Context
    age_s: float
    json_lines: list[str] | None
    json_follows: bool
    octets: bytearray = field(default_factory=bytearray)


class OcuduLog:
    def __init__(self, path: Path, wall: Callable[[], float] = time.time) -> None:
        self.problem: str | None = None
        self._file = GrowingFile(path)
        self._wall = wall
        self._read_at = 0.0
        self._contexts: dict[int, _Context] = {}
        self._indexes: dict[int, int] = {}
        self._record: _Record | None = None
        self._resuming = deque[str](maxlen=16)
        """A UE that resumes keeps its index, under the RNTI that it asked with."""

    def read(self) -> list[Entry]:
        try:
            lines = self._file.lines()
        except OSError as error:
            self.problem = f"cannot read {self._file.path}: {error.strerror}"
            return []
        self.problem, before, self._read_at = None, self._read_at, self._wall()
        if self._record:
            self._record.age_s += max(self._read_at - before, 0)
        return [entry for line in lines for entry in self._take(line)]

    def close(self) -> None:
        self._file.close()

    def _take(self, line: str) -> Iterator[Entry]:
        if record := self._record:
            if line.startswith((" ", "]")):
                yield from self._continue(record, line)
                return
            self._record = None
            if not record.json_follows:
                yield _NO_CONTENT
        if not (head := _HEAD.match(line)):
            return
        try:
            written = datetime.fromisoformat(head[1]).replace(tzinfo=UTC).timestamp()
        except ValueError:
            return
        age_s = min(max(self._read_at - written, 0.0), 1e10)
        if head[2] == "NGAP":
            yield from self._ngap(head[3], age_s)
        elif head[2] == "RRC":
            yield from self._rrc(head[3], age_s)
        elif cell := _CELL_OF_UE.match(head[3]):
            self._context(int(cell[1])).pci = int(cell[2])

    def _context(self, index: int) -> _Context:
        if index not in self._contexts and len(self._contexts) >= MAX_UES:
            self._forget(next(iter(self._contexts)))
        return self._contexts.setdefault(index, _Context())

    def _forget(self, index: int) -> None:
        context = self._contexts.pop(index, None)
        if context and context.amf_id is not None:
            self._indexes.pop(context.amf_id, None)

    def _ngap(self, text: str, age_s: float) -> Iterator[Entry]:
        if not (match := _NGAP_UE.match(text)) or match[2] is None or int(match[2]) >> 40:
            return
        amf_id, is_news = int(match[2]), not self._file.in_history
        if match[3].startswith(_RELEASES):
            if amf_id in self._indexes:
                self._forget(self._indexes[amf_id])
                yield from [Happened(amf_id, EventKind.RELEASE, age_s)] * is_news
        elif match[1] is not None and self._indexes.get(amf_id) != (index := int(match[1])):
            self._forget(self._indexes.get(amf_id, -1))
            context = self._context(index)
            self._indexes.pop(context.amf_id if context.amf_id is not None else -1, None)
            context.amf_id, self._indexes[amf_id] = amf_id, index
            if context.reestablishing and match[3].startswith("Updated UE index") and is_news:
                yield Happened(amf_id, EventKind.LINK_FAILURE, age_s)

    def _rrc(self, text: str, age_s: float) -> Iterator[Entry]:
        if not (match := _RRC_UE.match(text)):
            return
        index, rnti, text = int(match[1]), match[2], match[3]
        known = self._context(index)
        if "CCCH UL rrcResumeRequest" in text:
            self._resuming.append(rnti)
        if known.rnti not in (None, rnti):
            known.pci = None
            if rnti not in self._resuming:  # The index was given out anew, in lines that we missed.
                self._forget(index)
        context = self._context(index)
        context.rnti = rnti
        if "CCCH UL rrcSetupRequest" in text and context.amf_id is not None:
            self._indexes.pop(context.amf_id)
            context.amf_id = None
        context.reestablishing |= "CCCH UL rrcReestablishmentRequest" in text
        if text.startswith(_JSON) and not context.read_from_hex:
            self._record = _Record(context, age_s, [text.removeprefix(_JSON)], json_follows=False)
        elif "DCCH UL measurementReport" in text:
            context.read_from_hex = False
            self._record = _Record(context, age_s, None, json_follows=text.startswith("Rx "))
        if self._record and age_s > LATE_S:
            context.read_from_hex, self._record = True, None
            if not self._file.in_history:
                yield _late(age_s)

    def _continue(self, record: _Record, line: str) -> Iterator[Entry]:
        report = None
        if record.json_lines is not None:
            record.json_lines.append(line)
            if line.startswith("]") or len(record.json_lines) > MAX_RECORD_LINES:
                self._record = None
                try:
                    report = _from_json("".join(record.json_lines))
                except E2Error as error:
                    yield Skipped("undecodable", f"its log has {error}")
        elif (dump := _HEX.fullmatch(line.rstrip())) and int(dump[1], 16) == len(record.octets):
            record.octets += bytes.fromhex(dump[2])
            with suppress(E2Error):  # Nothing gives its length, so it is whole once it decodes.
                report = rrc.decode(bytes(record.octets))
                record.context.read_from_hex, self._record = True, None
        if report:
            yield _measured(record, report)


def _measured(record: _Record, report: MeasurementReport) -> Entry:
    context = record.context
    if context.amf_id is None:
        return _NO_ID
    if record.age_s > LATE_S:
        return _late(record.age_s)
    context.pci = context.pci if report.serving.pci is None else report.serving.pci
    serving = report.serving._replace(pci=context.pci)
    return Measured(context.amf_id, report._replace(serving=serving), record.age_s)


def _late(age_s: float) -> Skipped:
    advice = "the CU writes its log in blocks, so send it to stdout and run the CU under stdbuf -oL"
    return Skipped("late", f"its log has reports that are {age_s:.0f} s old: {advice}")


def _from_json(text: str) -> MeasurementReport:
    def cell(given: Any) -> Any:
        results = given["measResult"]["cellResults"]
        names = {"ssb": "resultsSSB-Cell", "csi-RS": "resultsCSI-RS-Cell"}
        found = {ours: results[theirs] for ours, theirs in names.items() if theirs in results}
        return given | {"measResult": {"cellResults": found}}

    def serving(given: Any) -> Any:
        names = {"cell": "measResultServingCell", "bestNeighbour": "measResultBestNeighCell"}
        cells = {ours: cell(given[theirs]) for ours, theirs in names.items() if theirs in given}
        return given | cells

    with boundary("a report in JSON that cannot be read"):
        message = json.loads(text)[0]["UL-DCCH-Message"]["message"]["c1"]["measurementReport"]
        results = message["criticalExtensions"]["measurementReport"]["measResults"]
        neighbours = results.get("measResultNeighCells", {}).get("measResultListNR", ())
        report = rrc.from_results(
            {
                "measId": results["measId"],
                "serving": [*map(serving, results["measResultServingMOList"])],
                "neighbours": ("nr", [*map(cell, neighbours)]),
            }
        )
        numbers = [n for each in (report.serving, *report.neighbours) for n in each]
        if not all(type(n) is int for n in (report.meas_id, *numbers) if n is not None):
            raise ValueError("a code is no whole number")
    return report
