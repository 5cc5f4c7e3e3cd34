"""One slot's indications, from any number of nodes and dialects, joined into a Snapshot."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np

from honor.cells import Cell
from honor.e2.dialect import Block, KpmDialect, Part
from honor.e2.quick import UeIdOrOctets
from honor.reports import QUANTITIES, SCALARS, Report, Reports, Vehicle
from honor.snapshot import Snapshot
from honor.sources.kpm.few import arrays_of_few

_Listed = tuple[Report, UeIdOrOctets]


@dataclass(slots=True, eq=False)
class _Source:
    """What one cell, or one anchor, has sent."""

    node: KpmDialect
    kinds: set[str] = field(default_factory=set)
    parts: list[Part] = field(default_factory=list)
    vehicles: set[Vehicle] = field(default_factory=set)
    ue_count: int | None = None

    @property
    def whole(self) -> bool:
        return self.node.is_whole(self.kinds, len(self.vehicles), self.ue_count)


class SlotReports:
    """Parts may come in any order, and more than once."""

    def __init__(self) -> None:
        self._sources: dict[tuple[str, Cell | None], _Source] = {}
        self._has_rows = False
        self._last_lacked: dict[str, Cell | None] = {}
        self.ue_ids: dict[Vehicle, UeIdOrOctets] = {}
        """To echo in a control. After `snapshot`, each is from the cell that it shows."""

    def add(self, node: KpmDialect, part: Part) -> None:
        source = self._sources.get((node.name, part.cell))
        if source is None:
            source = self._sources[node.name, part.cell] = _Source(node)
        source.kinds.add(part.kind)
        if part.ue_count is not None:
            source.ue_count = part.ue_count
        if part.rows:
            self._has_rows, (block, start, stop) = True, part.rows
            vehicles = block.vehicles[start:stop]
            self.ue_ids.update(zip(vehicles, block.ue_octets[start:stop], strict=True))
        elif part.reports:
            vehicles = [report.vehicle for report in part.reports]
            self.ue_ids.update(zip(vehicles, part.ue_ids, strict=True))
        else:
            return
        source.vehicles.update(vehicles)
        source.parts.append(part)

    def complete(self, node: KpmDialect) -> bool:
        """A node's cells report in about one order, so look on from the one that lacked last."""
        cells = node.cells or (None,)
        if len(cells) == 1:
            source = self._sources.get((node.name, cells[0]))
            return source is not None and source.whole
        first = cells.index(self._last_lacked.get(node.name, cells[0]))
        for cell in cells[first:] + cells[:first]:
            source = self._sources.get((node.name, cell))
            if source is None or not source.whole:
                self._last_lacked[node.name] = cell
                return False
        return True

    def snapshot(self, slot: int) -> Snapshot:
        """A cell whose reports are only partly here may serve more than they show: it stays out."""
        cells, whole, anchors = set(), [], []
        for (_, cell), source in self._sources.items():
            if cell is None:
                anchors.append(source)
            elif source.whole:
                cells.add(cell)
                whole.append(source)
        if self._has_rows and any(part.rows for source in whole for part in source.parts):
            reports = self._in_arrays(whole, anchors)
        else:
            reports = arrays_of_few(self._one_each((_listed(s) for s in whole if s.parts), anchors))
        return Snapshot(slot, tuple(sorted(cells)), reports)

    def _one_each(self, cells: Iterable[Iterable[_Listed]], anchors: list[_Source]) -> list[Report]:
        vehicles: dict[Vehicle, Report] = {}
        for listed in cells:
            for vehicle, (report, ue) in _by_vehicle(listed).items():
                rival = vehicles.get(vehicle)
                if rival is None or _claim(report) > _claim(rival):
                    vehicles[vehicle], self.ue_ids[vehicle] = report, ue
        for anchor in anchors:
            for vehicle, (report, _) in _by_vehicle(_listed(anchor)).items():
                if vehicle in vehicles:
                    vehicles[vehicle] = _joined(vehicles[vehicle], report)
        return [vehicles[vehicle] for vehicle in sorted(vehicles)]

    def _in_arrays(self, whole: list[_Source], anchors: list[_Source]) -> Reports:
        """Only the few UEs that are listed twice, or that came one by one, leave their arrays."""
        firsts: dict[Block, int] = {}
        spans, plain, total = [], [anchor.vehicles for anchor in anchors], 0
        for part in chain.from_iterable(source.parts for source in whole):
            if part.rows is None:
                plain.append({report.vehicle for report in part.reports})
                continue
            block, start, stop = part.rows
            if block not in firsts:
                firsts[block], total = total, total + len(block.vehicles)
            spans.append((firsts[block] + start, stop - start))
        starts, sizes = np.array(spans).T
        rows = np.arange(sizes.sum()) + np.repeat(starts - (sizes.cumsum() - sizes), sizes)
        every = np.concatenate([block.reports.vehicle for block in firsts])
        ids = np.sort(every[rows])
        apart = set(ids[1:][ids[1:] == ids[:-1]].tolist()).union(*plain)
        blocks = [block.reports for block in firsts]
        if len(whole) + len(anchors) < len(self._sources):  # A cell that stays out may list them.
            octets = list(chain.from_iterable(block.ue_octets for block in firsts))
            shown = map(octets.__getitem__, rows.tolist())
            self.ue_ids.update(zip(every[rows].tolist(), shown, strict=True))
        if apart:
            listed = (_listed(s, apart) for s in whole if not apart.isdisjoint(s.vehicles))
            blocks.append(arrays_of_few(self._one_each(listed, anchors)))
            rows = rows[~np.isin(every[rows], list(apart))]
            rows = np.append(rows, total + np.arange(len(blocks[-1])))
        reports = Reports.joined(blocks) if len(blocks) > 1 else blocks[0]
        return reports.take(rows[np.argsort(reports.vehicle[rows])])


def _listed(source: _Source, wanted: set[Vehicle] | None = None) -> Iterator[_Listed]:
    """All that came one by one, and of those in arrays the `wanted`."""
    for part in source.parts:
        yield from zip(part.reports, part.ue_ids, strict=True)
        if part.rows:
            block, start, stop = part.rows
            rows = [r for r in range(start, stop) if wanted is None or block.vehicles[r] in wanted]
            reports = block.reports.take(np.array(rows, dtype=np.intp)) if rows else ()
            yield from zip(reports, (block.ue_octets[row] for row in rows), strict=True)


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
