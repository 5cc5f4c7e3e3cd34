"""One slot's indications, from any number of nodes and dialects, joined into a Snapshot."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from honor._core import joined_rows
from honor.cells import Cell
from honor.e2.dialect import KpmDialect, Part
from honor.e2.quick import UeIdOrOctets
from honor.reports import QUANTITIES, SCALARS, Report, Reports, Vehicle, among
from honor.snapshot import Snapshot

_Listed = tuple[Report, UeIdOrOctets]


class _Source:
    """What one cell, or one anchor, has sent."""

    __slots__ = "kinds", "parts", "ue_count", "ue_ids", "whole"

    def __init__(self) -> None:
        self.kinds: set[str] = set()
        self.parts: list[Part] = []
        """Those that hold UEs."""
        self.ue_ids: dict[Vehicle, UeIdOrOctets] = {}
        self.ue_count: int | None = None
        self.whole = False


class SlotReports:
    """Parts may come in any order, and more than once."""

    def __init__(self) -> None:
        self._sources: dict[tuple[str, Cell | None], _Source] = {}
        self._last_lacked: dict[str, Cell | None] = {}
        self.ue_ids: dict[Vehicle, UeIdOrOctets] = {}
        """To echo in a control. `snapshot` fills it, each from the cell that it shows."""

    def add(self, node: KpmDialect, part: Part) -> bool:
        """Returns whether the node is `complete`."""
        source = self._sources.get((node.name, part.cell))
        if source is None:
            source = self._sources[node.name, part.cell] = _Source()
        source.kinds.add(part.kind)
        if part.ue_count is not None:
            source.ue_count = part.ue_count
        if part.ue_ids:
            source.ue_ids.update(part.ue_ids)
            source.parts.append(part)
        source.whole = node.is_whole(source.kinds, len(source.ue_ids), source.ue_count)
        return source.whole and (len(node.cells) < 2 or self.complete(node))

    def complete(self, node: KpmDialect) -> bool:
        """A node's cells report in about one order, so look on from the one that lacked last."""
        cells = node.cells or (None,)
        first = cells.index(self._last_lacked.get(node.name, cells[0]))
        for cell in cells[first:] + cells[:first]:
            source = self._sources.get((node.name, cell))
            if source is None or not source.whole:
                self._last_lacked[node.name] = cell
                return False
        return True

    def snapshot(self, slot: int) -> Snapshot:
        """A cell whose reports are only partly here may serve more than they show: it stays out."""
        cells, whole, anchors, rows, decoded = set(), [], [], [], set[Vehicle]()
        for (_, cell), source in self._sources.items():
            if cell is None:
                anchors.append(source)
                decoded.update(source.ue_ids)
            elif source.whole:
                cells.add(cell)
                whole.append(source)
                for part in source.parts:
                    self.ue_ids.update(part.ue_ids)
                    if part.rows is None:
                        decoded.update(part.ue_ids)
                    else:
                        rows.append(part.rows)
        reports = joined_rows(rows)
        if decoded or len(reports.vehicle) > len(self.ue_ids):
            # Only the UEs that are listed twice, or that came one by one, leave their arrays.
            ids = reports.vehicle
            apart = decoded.union(ids[1:][ids[1:] == ids[:-1]].tolist())
            listed = (_listed(s, apart) for s in whole if not apart.isdisjoint(s.ue_ids))
            settled = Reports.of(self._one_each(listed, anchors))
            reports = Reports.joined([reports.take(~among(ids, apart)), settled])
            reports = reports.take(np.argsort(reports.vehicle))
        return Snapshot(slot, tuple(sorted(cells)), reports)

    def _one_each(self, cells: Iterable[Iterable[_Listed]], anchors: list[_Source]) -> list[Report]:
        vehicles: dict[Vehicle, Report] = {}
        for listed in cells:
            for vehicle, (report, ue) in _by_vehicle(listed).items():
                rival = vehicles.get(vehicle)
                if rival is None or _claim(report) > _claim(rival):
                    vehicles[vehicle], self.ue_ids[vehicle] = report, ue
        for anchor in anchors:
            for vehicle, (report, _) in _by_vehicle(_listed(anchor, set(vehicles))).items():
                vehicles[vehicle] = _joined(vehicles[vehicle], report)
        return list(vehicles.values())


def _listed(source: _Source, wanted: set[Vehicle]) -> Iterator[_Listed]:
    for part in source.parts:
        for report in part.reports_of(wanted):
            yield report, part.ue_ids[report.vehicle]


def _by_vehicle(listed: Iterable[_Listed]) -> dict[Vehicle, _Listed]:
    found: dict[Vehicle, _Listed] = {}
    for report, ue in listed:
        known = found.get(report.vehicle)
        found[report.vehicle] = _joined(known[0], report) if known else report, ue
    return found


def _joined(first: Report, second: Report) -> Report:
    gaps = {name: getattr(second, name) for name in SCALARS if getattr(first, name) is None}
    gaps |= {q.value: {**getattr(second, q), **getattr(first, q)} for q in QUANTITIES}
    return replace(first, kind=min(first.kind, second.kind), **gaps)


def _claim(report: Report) -> tuple[int, float, Cell]:
    """In mid-handover two cells list a vehicle. It is with the one that sent it more."""
    cell = report.serving[0]
    levels = report.snr_db or report.rsrp_dbm or report.sinr_db
    return report.tb_total or 0, levels.get(cell, float("-inf")), cell
