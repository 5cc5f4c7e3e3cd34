"""One node's MeasurementReports and events, from PCIs and codes to cells and decibels."""

from collections import Counter
from typing import Any

from honor.cells import Cell, format_cell
from honor.e2.dialects.rrc_copy import RrcDialect
from honor.e2.levels import MAX_CODE, SCALES
from honor.e2.rrc import QUANTITIES, CellResult, MeasurementReport
from honor.e2.ue import UeId
from honor.events import Event, EventKind
from honor.reports import Report, Vehicle
from honor.sources.rrc.timeline import Timeline
from honor.ues import ABSENCE_S

SHOWN_S = 10.0
MAX_NOTED_PCIS = 20
_IN_DB = [
    (quantity.value, {code: SCALES[quantity].to_db(code) for code in range(MAX_CODE + 1)})
    for quantity in QUANTITIES.values()
]


class Measurements:
    def __init__(self, node: RrcDialect, timeline: Timeline, dropped: Counter[str]) -> None:
        self.node = node
        self.now = 0.0
        self._timeline = timeline
        self._dropped = dropped
        self._problems: dict[str, tuple[float, str]] = {}
        self._noted: set[int] = set()
        self._met: dict[Vehicle, tuple[float, float]] = {}
        """When each UE was first and last heard, where new UEs are left alone."""

    def advance(self, now: float) -> None:
        if int(now) != int(self.now):
            self._met = {v: met for v, met in self._met.items() if now - met[1] < ABSENCE_S}
        self.now = now

    @property
    def problems(self) -> list[str]:
        return [text for at, text in self._problems.values() if self.now - at < SHOWN_S]

    def drop(self, reason: str, problem: str) -> None:
        self._dropped[reason] += 1
        self._problems[reason] = self.now, problem

    def serving_cell(self, report: MeasurementReport) -> Cell | None:
        """Counts the report as dropped if there is none."""
        pci, own = report.serving.pci, self.node.cells
        cells = set(own) if pci is None else self.node.directory.pcis.cells_with(pci) & set(own)
        if len(cells) == 1:
            return cells.pop()
        if pci is None:
            problem = "its UEs report no serving PCI, and it has not just one cell"
        elif cells:
            problem = f"its cells {_named(cells)} share the PCI {pci}"
        else:
            problem = f"none of its cells is known to have the PCI {pci}: set `pcis`"
        self.drop("unknown_serving_cell", problem)
        return None

    def measured(
        self,
        vehicle: Vehicle,
        ue: UeId,
        serving: Cell,
        report: MeasurementReport,
        sent_ms: int | None = None,
        **others: Any,
    ) -> None:
        """`others` are further fields of the Report, such as its age."""
        results = {serving: report.serving}
        if not self._is_settling(vehicle):
            for result in report.neighbours:
                if (cell := self._neighbour(result, serving)) is not None:
                    results.setdefault(cell, result)
        elif report.neighbours:
            self._dropped["new_ue"] += 1
        for place, (name, in_db) in enumerate(_IN_DB, 1):
            others[name] = {c: in_db[r[place]] for c, r in results.items() if r[place] in in_db}  # type: ignore[index]
        kind = self.node.kind_of(report.meas_id)
        made = Report(vehicle, (serving,), kind=kind, **others)
        self._timeline.add(self.node.name, made, ue, sent_ms)

    def happened(self, event: Event, ue: UeId, sent_ms: int | None = None) -> None:
        if event.kind in (EventKind.ATTACH, EventKind.RELEASE):
            self._met.pop(event.vehicle, None)
        self._timeline.add(self.node.name, event, ue, sent_ms)

    def _is_settling(self, vehicle: Vehicle) -> bool:
        if not self.node.settling_s:
            return False
        first, _ = self._met.get(vehicle, (self.now, None))
        self._met[vehicle] = first, self.now
        return self.now - first < self.node.settling_s

    def _neighbour(self, result: CellResult, serving: Cell) -> Cell | None:
        node, pci = self.node, result.pci
        cells = set() if pci is None else node.directory.pcis.candidates(pci, serving)
        if len(cells) == 1:
            (cell,) = cells
            if node.crosses_gnbs or cell in node.cells:
                return cell
            self._dropped["other_gnb"] += 1
            return None
        self._dropped["ambiguous_pci" if cells else "unknown_pci"] += 1
        if pci is not None and pci not in self._noted and len(self._noted) < MAX_NOTED_PCIS:
            self._noted.add(pci)
            cause = (
                f"could be {_named(cells)}: list the right one in `neighbours`"
                if cells
                else "is of no known cell: add it to `pcis` if it is one of the node's"
            )
            node.note(f"UEs of {node.name} report the PCI {pci}, which is no target. It {cause}")
        return None


def _named(cells: set[Cell]) -> str:
    return " and ".join(map(format_cell, sorted(cells)[:4]))
