"""One node's MeasurementReports and events: which cells their PCIs mean, and what is dropped."""

from collections import Counter
from functools import partial

from honor.cells import Cell, format_cell
from honor.e2.dialects.rrc_copy import RrcDialect
from honor.e2.rrc import RESULT, Packed
from honor.e2.ue import UeId
from honor.events import Event, EventKind
from honor.reports import Vehicle
from honor.sources.rrc.timeline import Timeline
from honor.ues import ABSENCE_S

SHOWN_S = 10.0
MAX_NOTED_PCIS = 20


class Measurements:
    def __init__(self, node: RrcDialect, timeline: Timeline, dropped: Counter[str]) -> None:
        self.node = node
        self.now = 0.0
        self._timeline = timeline
        self._dropped = dropped
        self._problems: dict[str, tuple[float, str]] = {}
        self._noted: set[int] = set()
        self._revision = -1
        self._serving: dict[int | None, Cell] = {}
        self._places: dict[tuple[Cell, bool], int] = {}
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

    def serving_cell(self, pci: int | None) -> Cell | None:
        """Counts the report as dropped if there is none."""
        pcis = self.node.directory.pcis
        if self._revision != pcis.revision:
            self._revision, self._serving, self._places = pcis.revision, {}, {}
        if pci in self._serving:
            return self._serving[pci]
        own = self.node.cells
        cells = set(own) if pci is None else pcis.cells_with(pci) & set(own)
        if len(cells) == 1:
            return self._serving.setdefault(pci, cells.pop())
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
        report: Packed,
        sent_ms: int | None = None,
        age_s: float = 0.0,
        throughput_mbps: float | None = None,
        rate_share: float | None = None,
    ) -> None:
        """`serving` is what `serving_cell` has just given."""
        node, timeline, (meas_id, _, results) = self.node, self._timeline, report
        settling = bool(node.settling_s) and self._is_settling(vehicle)
        if settling and len(results) > RESULT.size:
            self._dropped["new_ue"] += 1
        place = self._places.get((serving, settling))
        if place is None:
            resolve = None if settling else partial(self._neighbour, serving)
            place = timeline.neighbours.place(node.name, serving, resolve)
            self._places[serving, settling] = place
        at_ms, kind = timeline.time_ms(node.name, sent_ms, age_s), node.kind_of(meas_id)
        timeline.add_report((at_ms, vehicle, place, kind, results, throughput_mbps, rate_share), ue)

    def happened(self, event: Event, ue: UeId, sent_ms: int | None = None) -> None:
        if event.kind in (EventKind.ATTACH, EventKind.RELEASE):
            self._met.pop(event.vehicle, None)
        at_ms = self._timeline.time_ms(self.node.name, sent_ms, event.age_s)
        self._timeline.add_event(at_ms, event, ue)

    def _is_settling(self, vehicle: Vehicle) -> bool:
        first, _ = self._met.get(vehicle, (self.now, None))
        self._met[vehicle] = first, self.now
        return self.now - first < self.node.settling_s

    def _neighbour(self, serving: Cell, pci: int | None) -> Cell | str:
        node = self.node
        cells = set() if pci is None else node.directory.pcis.candidates(pci, serving)
        if len(cells) == 1:
            (cell,) = cells
            return cell if node.crosses_gnbs or cell in node.cells else "other_gnb"
        if pci is not None and pci not in self._noted and len(self._noted) < MAX_NOTED_PCIS:
            self._noted.add(pci)
            cause = (
                f"could be {_named(cells)}: list the right one in `neighbours`"
                if cells
                else "is of no known cell: add it to `pcis` if it is one of the node's"
            )
            node.note(f"UEs of {node.name} report the PCI {pci}, which is no target. It {cause}")
        return "ambiguous_pci" if cells else "unknown_pci"


def _named(cells: set[Cell]) -> str:
    return " and ".join(map(format_cell, sorted(cells)[:4]))
