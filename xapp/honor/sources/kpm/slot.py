"""One slot's indications, from any number of nodes and dialects, joined into a Snapshot."""

from dataclasses import dataclass, field, replace

from honor.cells import Cell
from honor.e2.dialect import KpmDialect, Part
from honor.e2.ue import UeId
from honor.reports import QUANTITIES, SCALARS, Report, Vehicle
from honor.snapshot import Snapshot


@dataclass(slots=True)
class _Source:
    """What one cell, or one anchor, has sent."""

    node: KpmDialect
    kinds: set[str] = field(default_factory=set)
    reports: dict[Vehicle, Report] = field(default_factory=dict)
    ue_ids: dict[Vehicle, UeId] = field(default_factory=dict)
    ue_count: int | None = None

    @property
    def whole(self) -> bool:
        return self.node.is_whole(self.kinds, len(self.reports), self.ue_count)


class SlotReports:
    """Parts may come in any order, and more than once."""

    def __init__(self) -> None:
        self._sources: dict[tuple[str, Cell | None], _Source] = {}
        self.ue_ids: dict[Vehicle, UeId] = {}
        """To echo in a control. After `snapshot`, each is from the cell that it shows."""

    def add(self, node: KpmDialect, part: Part) -> None:
        source = self._sources.get((node.name, part.cell))
        if source is None:
            source = self._sources[node.name, part.cell] = _Source(node)
        source.kinds.add(part.kind)
        if part.ue_count is not None:
            source.ue_count = part.ue_count
        for report, ue in zip(part.reports, part.ue_ids, strict=True):
            known = source.reports.get(report.vehicle)
            source.reports[report.vehicle] = _joined(known, report) if known else report
            source.ue_ids[report.vehicle] = self.ue_ids[report.vehicle] = ue

    def complete(self, node: KpmDialect) -> bool:
        sources = (self._sources.get((node.name, cell)) for cell in node.cells or (None,))
        return all(source is not None and source.whole for source in sources)

    def snapshot(self, slot: int) -> Snapshot:
        """A cell whose reports are only partly here may serve more than they show: it stays out."""
        cells = set()
        vehicles: dict[Vehicle, Report] = {}
        anchors = []
        for (_, cell), source in self._sources.items():
            if cell is None:
                anchors.append(source)
            elif source.whole:
                cells.add(cell)
                for vehicle, report in source.reports.items():
                    rival = vehicles.get(vehicle)
                    if rival is None or _claim(report) > _claim(rival):
                        vehicles[vehicle] = report
                        self.ue_ids[vehicle] = source.ue_ids[vehicle]
        for anchor in anchors:
            for vehicle in anchor.reports.keys() & vehicles.keys():
                vehicles[vehicle] = _joined(vehicles[vehicle], anchor.reports[vehicle])
        return Snapshot(slot, tuple(sorted(cells)), tuple(vehicles[v] for v in sorted(vehicles)))


def _joined(first: Report, second: Report) -> Report:
    gaps = {name: getattr(second, name) for name in SCALARS if getattr(first, name) is None}
    gaps |= {q.value: {**getattr(second, q), **getattr(first, q)} for q in QUANTITIES}
    return replace(first, kind=min(first.kind, second.kind), **gaps)


def _claim(report: Report) -> tuple[int, float, Cell]:
    """In mid-handover two cells list a vehicle. It is with the one that sent it more."""
    cell = report.serving[0]
    levels = report.snr_db or report.rsrp_dbm or report.sinr_db
    return report.tb_total or 0, levels.get(cell, float("-inf")), cell
