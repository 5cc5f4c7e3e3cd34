"""Joins each slot's rows into a Snapshot, with one serving cell for each vehicle."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby

from honor.cells import Cell
from honor.snapshot import COUNTERS, Snapshot, Vehicle, VehicleReport
from honor.ues import ABSENCE_S
from honor_training.importers.rows import Row
from honor_training.importers.spool import Clock, Spool, numeric_id


@dataclass(frozen=True, slots=True)
class Joining:
    clock: Clock
    cells: Mapping[str, Cell]
    """By the log's label, in the road's order."""
    reporting: tuple[Cell, ...]
    reuse_after_s: float | None
    """A UE id that returns after longer is another vehicle. `None` if ids are never reused."""
    derive: Callable[[dict[str, float]], None]


@dataclass(slots=True)
class _Sighting:
    """All that one slot says of one UE."""

    serving: set[str] = field(default_factory=set)
    sinr_db: dict[str, float] = field(default_factory=dict)
    shares: dict[str | None, dict[str, float]] = field(default_factory=dict)


@dataclass(slots=True)
class _Track:
    vehicle: Vehicle
    slot: int
    cell: str | None = None
    candidates: frozenset[str] = frozenset()


class Assembly:
    """One pass over the logs. It counts what it meets in `findings`."""

    def __init__(self, spool: Spool, joining: Joining) -> None:
        self._spool, self._joining = spool, joining
        self.findings: Counter[str] = Counter()
        self._tracks: dict[str, _Track] = {}
        self._reporting = frozenset(joining.reporting)
        self._last_id = spool.largest_id
        self._memory_slots = (joining.reuse_after_s or ABSENCE_S) / joining.clock.period_s + 1e-6

    def snapshots(self) -> Iterator[Snapshot]:
        self._spool.forget_sights()
        slot_of = self._joining.clock.slot
        for slot, rows in groupby(self._spool.rows(), lambda row: slot_of(row.time_s)):
            oldest = slot - max(self._memory_slots, 1)
            self._tracks = {ue: track for ue, track in self._tracks.items() if track.slot >= oldest}
            sightings: dict[str, _Sighting] = {}
            for row in rows:
                self._merge(sightings.setdefault(row.ue, _Sighting()), row)
            reports = filter(
                None, (self._report(slot, *seen) for seen in sorted(sightings.items()))
            )
            vehicles = tuple(sorted(reports, key=lambda report: report.vehicle))
            yield Snapshot(slot, self._joining.reporting, vehicles)

    def _merge(self, sighting: _Sighting, row: Row) -> None:
        share = sighting.shares.setdefault(row.reporter, {})
        # Two cells that both hold a vehicle may differ on its SINRs, and neither is wrong.
        other_cell = row.serving and sighting.serving - {row.serving}
        if _differ(share, row.values) or (
            not other_cell and _differ(sighting.sinr_db, row.sinr_db)
        ):
            self.findings["conflicts"] += 1
        share.update(row.values)
        sighting.sinr_db.update(row.sinr_db)
        if row.serving is not None:
            sighting.serving.add(row.serving)

    def _report(self, slot: int, ue: str, sighting: _Sighting) -> VehicleReport | None:
        cells = self._joining.cells
        candidates = frozenset(c for c in sighting.serving if cells.get(c) in self._reporting)
        if not candidates:
            self.findings["off_road" if sighting.serving else "unserved"] += 1
            return None
        self.findings["two_cells"] += len(candidates) > 1
        track = self._tracks.get(ue) or self._arrive(slot, ue)
        if track.cell is None or candidates != track.candidates:
            # While the source still holds a vehicle, the other cell is the handover's target.
            targets = sorted(candidates - {track.cell} or candidates)
            track.cell = max(targets, key=lambda cell: sighting.sinr_db.get(cell, -math.inf))
        track.slot, track.candidates = slot, candidates
        values = _total(sighting.shares, track.cell)
        self._joining.derive(values)
        return VehicleReport(
            track.vehicle,
            (cells[track.cell],),
            dict(sorted((cells[c], sinr) for c, sinr in sighting.sinr_db.items() if c in cells)),
            values.get("latency_ms"),
            *(round(values[name]) if name in values else None for name in COUNTERS),  # type: ignore[arg-type]
        )

    def _arrive(self, slot: int, ue: str) -> _Track:
        first = self._spool.first_sight(ue)
        reused = not first and self._joining.reuse_after_s is not None
        self.findings["reused"] += reused
        self.findings["vehicles"] += first or reused
        vehicle = None if reused else numeric_id(ue)
        if vehicle is None:
            self.findings["renamed"] += first
            self._last_id = vehicle = self._last_id + 1
        self._tracks[ue] = track = _Track(vehicle, slot)
        return track


def _differ(known: Mapping[str, float], new: Mapping[str, float]) -> bool:
    return bool(known) and any(known.get(name, value) != value for name, value in new.items())


def _total(shares: Mapping[str | None, Mapping[str, float]], serving: str) -> dict[str, float]:
    """Counts add up over the cells that served the vehicle. A latency is the serving cell's."""
    total: dict[str, float] = {}
    for reporter, share in shares.items():
        for name, value in share.items():
            if name != "latency_ms":
                total[name] = total.get(name, 0) + value
            elif reporter == serving or name not in total:
                total[name] = value
    return total
