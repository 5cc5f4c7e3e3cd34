"""One slot's indications, from any number of nodes and dialects, joined into a Snapshot."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from honor._core import VehicleCount
from honor.cells import Cell
from honor.e2 import kpm_rows
from honor.e2.dialect import KpmDialect, Part
from honor.e2.quick import UeIdOrOctets
from honor.reports import QUANTITIES, SCALARS, Report, Reports, Vehicle, among
from honor.snapshot import Snapshot

_Listed = tuple[Report, UeIdOrOctets]


class _Source:
    """What one cell, or one anchor, has sent."""

    __slots__ = "kinds", "parts", "ue_count", "ues", "vehicles", "whole"

    def __init__(self) -> None:
        self.kinds: set[str] = set()
        self.parts: list[Part] = []
        """Those that hold UEs."""
        self.vehicles, self.ues = VehicleCount(), 0
        self.ue_count: int | None = None
        self.whole = False


class SlotReports:
    """Parts may come in any order, and more than once."""

    def __init__(self) -> None:
        self._sources: dict[tuple[str, Cell | None], _Source] = {}
        self._last_lacked: dict[str, Cell | None] = {}
        self.ue_ids: Mapping[Vehicle, UeIdOrOctets] = {}
        """To echo in a control. `snapshot` sets it, with each from the cell that it shows."""

    def add(self, node: KpmDialect, part: Part) -> bool:
        """Returns whether the node is `complete`."""
        source = self._sources.get((node.name, part.cell))
        if source is None:
            source = self._sources[node.name, part.cell] = _Source()
        source.kinds.add(part.kind)
        if part.ue_count is not None:
            source.ue_count = part.ue_count
        if part.vehicles is not None:
            source.ues = source.vehicles.add(part.vehicles)
            source.parts.append(part)
        source.whole = node.is_whole(source.kinds, source.ues, source.ue_count)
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
            elif source.whole:
                cells.add(cell)
                whole.append(source)
            else:
                continue
            for part in source.parts:
                if part.rows:
                    rows.append(part.rows)
                else:
                    decoded.update(report.vehicle for report, _ in part.decoded)
        reports, ue_ids = kpm_rows.joined(rows)
        ids, self.ue_ids = reports.vehicle, ue_ids
        if decoded or VehicleCount().add(ids) < len(ids):
            # Only the UEs that are listed twice, or that came one by one, leave their arrays.
            apart = decoded.union(ids[1:][ids[1:] == ids[:-1]].tolist())
            settled = _one_each(whole, anchors, apart)
            ue_ids.chosen = {vehicle: ue for vehicle, (_, ue) in settled.items()}
            others = reports.take(~among(ids, apart))
            reports = Reports.joined([others, Reports.of(each for each, _ in settled.values())])
            reports = reports.take(np.argsort(reports.vehicle))
        return Snapshot(slot, tuple(sorted(cells)), reports)


def _one_each(
    cells: list[_Source], anchors: list[_Source], wanted: set[Vehicle]
) -> dict[Vehicle, _Listed]:
    found: dict[Vehicle, _Listed] = {}
    for source in cells:
        for vehicle, listed in _by_vehicle(_listed(source, wanted)).items():
            if vehicle not in found or _claim(listed[0]) > _claim(found[vehicle][0]):
                found[vehicle] = listed
    for anchor in anchors:
        for vehicle, (report, _) in _by_vehicle(_listed(anchor, set(found))).items():
            found[vehicle] = _joined(found[vehicle][0], report), found[vehicle][1]
    return found


def _listed(source: _Source, wanted: set[Vehicle]) -> Iterator[_Listed]:
    for part in source.parts:
        if not wanted.isdisjoint(np.asarray(part.vehicles).tolist()):
            yield from part.listed(wanted)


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
