"""MeasurementReports and UE ids from nrRRC_stats.log, which OAI's CU rewrites every second.

The file holds each UE's last report and no time for it, so an old report looks like a new one.
"""

import os
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from honor.cells import NCI_BITS
from honor.e2.levels import SCALES
from honor.e2.rrc import PCI_COUNT, QUANTITIES, CellResult, MeasurementReport
from honor.events import EventKind
from honor.sources.entries import Cells, Entry, Happened, Measured
from honor.sources.growing_file import open_regular

MAX_BYTES = 16 * 2**20
STALE_S = 3.0
MEAN_AGE_S = 0.5
"""Of a report when the file is written, since reports come every 1024 ms."""
_ACTIVE_FILES = 3

_UE = re.compile(r"UE \d+ CU UE ID (\d{1,9}) .*random identity (\w+)", re.ASCII)
_ACTIVITY = re.compile(r"last RRC activity: (-?\d{1,12}) ", re.ASCII)
_UE_DU = re.compile(r"associated DU: +(?:DU assoc ID (\d+)|(\(local))?", re.ASCII)
_CELL = re.compile(r"(servingCellId|neighboring cell) .*phyCellId (\d{1,4}):", re.ASCII)
_VALUE = re.compile(r"(RSRP|RSRQ|SINR) (-?\d{1,3}(?:\.\d)?) dB", re.ASCII)
_DU_COUNT = re.compile(r"^(\d{1,5}) connected DUs", re.ASCII | re.MULTILINE)
_DU = re.compile(
    r"\[\d+\] DU ID .*?(?:assoc_id (\d+)|integrated DU-CU)(?:: (\d{1,5}) cell)?", re.ASCII
)
_DU_CELL = re.compile(r"nrCellID (\d{1,11}), PCI (\d{1,4})\b", re.ASCII)
_LOCAL = "local"
_UPPER_EDGES = ("rsrp", "sinr")  # RSRQ is printed as its step's lower edge.


@dataclass(slots=True)
class UeStats:
    identity: str
    """The UE's random one, which tells that its number has gone to another."""
    idle_s: int | None = None
    du: str | None = None
    serving: CellResult | None = None
    neighbours: list[CellResult] = field(default_factory=list)
    active_files: int = 0


@dataclass(slots=True)
class Stats:
    ues: dict[int, UeStats]
    dus: dict[str, dict[int, int]]
    """By association, the PCI of each NR cell id."""


def parse(text: str) -> Stats | None:
    """`None` for half a file. The list of DUs comes last, and says how long it is."""
    if not (count := _DU_COUNT.search(text)) or not text.endswith("\n"):
        return None
    dus: dict[str, dict[int, int]] = {}
    cells: dict[int, int] = {}
    announced = 0
    for line in text[count.end() :].splitlines():
        if du := _DU.match(line[:300]):
            cells = dus.setdefault(du[1] or _LOCAL, {})
            announced = int(du[2] or 0)
        if (cell := _DU_CELL.search(line)) and int(cell[1]) < 2**NCI_BITS:
            cells[int(cell[1])] = int(cell[2])
    pcis = [pci for each in dus.values() for pci in each.values()]
    if len(dus) < int(count[1]) or len(cells) < announced or max(pcis, default=0) >= PCI_COUNT:
        return None
    return Stats(_ues(text[: count.start()]), dus)


def _ues(text: str) -> dict[int, UeStats]:
    ues: dict[int, UeStats] = {}
    ue, role, pci = UeStats(""), None, None
    for line in (line[:300].strip() for line in text.splitlines()):
        if line.startswith("UE "):
            match = _UE.match(line)
            ue, role, pci = UeStats(match[2] if match else ""), None, None
            ues |= {int(match[1]): ue} if match else {}
        elif match := _ACTIVITY.match(line):
            ue.idle_s = int(match[1])
        elif match := _UE_DU.match(line):
            ue.du = _LOCAL if match[2] else match[1]
        elif match := _CELL.match(line):
            role, pci = match[1], int(match[2])
        if "resultSSB:" in line:  # A cell without a PCI has this line alone.
            if role != "neighboring cell" and ue.serving is None:
                ue.serving = _result(pci, line)
            else:
                ue.neighbours.append(_result(pci, line))
            role = pci = None
    return ues


def _result(pci: int | None, line: str) -> CellResult:
    codes = {}
    for label, value in _VALUE.findall(line):
        name = label.lower()
        scale = SCALES[QUANTITIES[name]]
        codes[name] = scale.to_code(float(value) - scale.step_db * (name in _UPPER_EDGES))
    return CellResult(pci, **codes)


class OaiStats:
    def __init__(self, path: Path, wall: Callable[[], float] = time.time) -> None:
        self.problem: str | None = None
        self._path = path
        self._wall = wall
        self._version: tuple[int, int] | None = None
        self._whole_at = wall()
        self._last = Stats({}, {})

    def read(self) -> list[Entry]:
        try:
            with os.fdopen(open_regular(self._path), "rb") as file:
                status = os.fstat(file.fileno())
                version = status.st_mtime_ns, status.st_size
                data = b"" if version == self._version else file.read(MAX_BYTES)
                after = os.fstat(file.fileno())
        except OSError as error:
            self.problem = f"cannot read {self._path}: {error.strerror}"
            return []
        entries: list[Entry] = []
        if version == (after.st_mtime_ns, after.st_size):
            self._version = version
            if stats := parse(data.decode(errors="replace")):
                self._whole_at = status.st_mtime
                entries = list(self._news(stats, max(self._wall() - status.st_mtime, 0.0)))
        self.problem = None
        if (silent_s := self._wall() - self._whole_at) > STALE_S:
            self.problem = (
                f"{self._path} has not been written whole for {silent_s:.0f} s: is it the "
                "nrRRC_stats.log in the working directory of a CU that runs?"
            )
        return entries

    def close(self) -> None:
        """It keeps nothing open."""

    def _news(self, stats: Stats, file_age_s: float) -> Iterator[Entry]:
        last, self._last = self._last, stats
        if stats.dus != last.dus:
            yield Cells({nci: pci for cells in stats.dus.values() for nci, pci in cells.items()})
        age_s = min(file_age_s + MEAN_AGE_S, 1e10)
        for number, gone in last.ues.items():
            if number not in stats.ues or stats.ues[number].identity != gone.identity:
                yield Happened(number, EventKind.RELEASE, age_s)
        for number, ue in stats.ues.items():
            before = last.ues.get(number)
            if before is None or before.identity != ue.identity:
                continue  # Only the next file can tell whether its report is new.
            cells = stats.dus.get(ue.du or "", {})
            if ue.du != before.du and len(cells) == 1:
                yield Happened(number, EventKind.HANDOVER, age_s, next(iter(cells)))
            # The CU counts in whole seconds, so 1 may mean a moment ago.
            active = ue.idle_s is not None and ue.idle_s <= 1 and file_age_s <= STALE_S
            ue.active_files = before.active_files + 1 if active else 0
            changed = (ue.serving, ue.neighbours) != (before.serving, before.neighbours)
            if ue.serving and active and (changed or ue.active_files >= _ACTIVE_FILES):
                serving = ue.serving
                if serving.pci is None and len(cells) == 1 and changed and ue.du == before.du:
                    serving = serving._replace(pci=next(iter(cells.values())))
                if serving.pci is None or serving.pci in cells.values():  # Else from before a move
                    yield Measured(number, MeasurementReport(1, serving, (*ue.neighbours,)), age_s)
