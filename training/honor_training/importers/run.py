"""Imports one run's logs as one trace."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from honor.cells import SLOT_S, Cell, Road, format_cell
from honor.errors import InputError
from honor.events import Event, EventKind
from honor.metrics import Meter, RunMetrics
from honor.reports import NO_CELL
from honor.traces import ImportedLog, Names, Provenance, TraceWriter
from honor.traces.format import SCHEMA
from honor.traces.rows import encode_slots
from honor.ues import ABSENCE_S
from honor_training.importers.account import Account
from honor_training.importers.database import Database
from honor_training.importers.earlier import EarlierTraces, describe
from honor_training.importers.joining import Codes, Joined, Joiner
from honor_training.importers.labels import MAX_CELLS, NONE, carriers, cell_ids, vehicle_ids
from honor_training.importers.layout import Source
from honor_training.importers.metering import meter_slots
from honor_training.importers.rows import RowReader
from honor_training.importers.spool import Rows, Spool
from honor_training.importers.survey import Survey

_BATCH_ROWS = 16_384
_MAX_CONTRADICTED_REPORTS = 0.2
_MAX_CONTRADICTED_VALUES = 0.4
_USUAL_PERIODS_MS = (10, 20, 40, 50, 80, 100, 120, 160, 200, 240, 250, 320, 480, 500, 640, 1000)
_USUAL_PERIODS_MS += (1024, 1280, 2000, 2560, 5000, 5120)  # type: ignore[assignment]
_OVERLAPS = {
    "grown": "It replaces {}, all of whose rows these logs hold.",
    "same": "{} holds the same rows. Delete one of the two, or training counts them twice.",
    "longer": "{} starts with the same rows. If it is this run at a later time, delete this trace.",
}


@dataclass(frozen=True, slots=True)
class Imported:
    trace: Path
    road: Road
    names: Names
    slots: int
    reports: int
    vehicles: int
    metrics: RunMetrics
    values: Account
    notes: tuple[str, ...]


class Run:
    def __init__(self, source: Source, database: Database) -> None:
        self._source, self._database = source, database
        self._account, self._survey = Account(), Survey()
        self._notes: list[str] = []
        self._reader = RowReader(database, self._account, self._notes.append)
        self._logs: dict[ImportedLog, Path] = {}

    def write(self, trace: Path, earlier: EarlierTraces, step: Callable[[], None]) -> Imported:
        """Calls `step` after each table and once at the end."""
        source, survey = self._source, self._survey
        spool = Spool(self._database, self._rows(step))
        period_s, (cells, codes, names) = self._period_s(spool), self._identities()
        reporting = tuple(sorted(set(codes.cell[codes.reporting].tolist())))
        clock = spool.clock(period_s)
        joiner, meter = Joiner(source, clock, codes, self._account), Meter(period_s)
        # The trace's header tells of all its rows, so they wait on the disk until it is known.
        waiting = self._database.folder / "trace.arrow"
        with pa.ipc.new_stream(waiting, SCHEMA) as stream:
            for rows in spool.whole_slots(clock, min(_BATCH_ROWS, 2**20 // (len(cells) + 1))):
                if len((joined := joiner.join(rows)).slots):
                    survey.add(joined)
                    events = _attachments(joined)
                    if source.has_serving_cells:
                        meter_slots(meter, joined, reporting, events, period_s)
                    stream.write_batch(
                        encode_slots(joined.slots, reporting, joined.sizes, joined.reports, events)
                    )
        self._refuse_useless(joiner, spool, period_s)
        road = Road(tuple(cells.values()), source.capacity or survey.capacity(), period_s)
        notes = (*self._account.notes(), *self._notes)
        notes += (*survey.notes(joiner.findings, road.capacity), *source.notes)
        overlaps = dict(earlier.overlapping(trace, self._logs))
        provenance = Provenance("import", notes=notes, names=names, logs=tuple(self._logs))
        with TraceWriter(trace, road, provenance) as writer, pa.OSFile(str(waiting)) as file:
            for batch in pa.ipc.open_stream(file):
                writer.add_batch(batch)
        earlier.add(trace, provenance.logs)
        for other, kind in overlaps.items():
            notes += (_OVERLAPS[kind].format(other.name),)
            if kind == "grown":
                other.unlink()
        step()
        metrics = meter.result()
        if not source.has_serving_cells:
            metrics = replace(metrics, vehicles=len(codes.vehicle))
        counts = survey.slots, survey.reports, metrics.vehicles
        return Imported(trace, road, names, *counts, metrics, self._account, notes)

    def _rows(self, step: Callable[[], None]) -> Iterator[Rows]:
        for number, layout in enumerate(self._source.layouts):
            copy = self._database.folder / f"{number}.csv"
            layout.table.copy_to(copy, self._notes.append)
            yield from self._reader.rows(layout, copy)
            if log := describe(copy, self._reader.footer_rows):
                self._logs[log] = copy
            step()

    def _period_s(self, spool: Spool) -> float:
        step_s, given_s, logs = spool.usual_step_s(), self._source.period_s, self._source.place
        if given_s is not None:
            if step_s is not None and step_s > 1.5 * given_s:
                raise InputError(
                    f"{logs}: a UE reports every {step_s * 1000:.4g} ms, and the map's period_ms "
                    f"is {given_s * 1000:g}: check it and units.time"
                )
            return given_s
        if step_s is None:
            self._notes.append(f"No UE reports twice, so the period is {SLOT_S * 1000:g} ms.")
            return SLOT_S
        if not 0.0095 <= step_s <= ABSENCE_S:
            faster = ", or give period_ms in a map to average the samples" * (step_s < 1)
            raise InputError(
                f"{logs}: a UE reports every {step_s * 1000:.4g} ms, and the period must be from "
                f"10 ms to {ABSENCE_S:g} s: check the unit of time{faster}"
            )
        step_ms = step_s * 1000
        usual_ms = min(_USUAL_PERIODS_MS, key=lambda period_ms: abs(period_ms - step_ms))
        period_ms = usual_ms if abs(usual_ms - step_ms) <= 0.05 * usual_ms else round(step_ms)
        self._notes.append(f"Reports come every {period_ms} ms.")
        return period_ms / 1000

    def _identities(self) -> tuple[dict[str, Cell], Codes, Names]:
        source, labels, note = self._source, self._reader.cells, self._notes.append
        for label in (*(source.reporting or ()), *(source.cells or ())):
            labels.code(label)
        same_cell = np.append(np.arange(2 * MAX_CELLS), NONE)
        found = dict(labels.codes)
        for pci, cells_of_pci in carriers(labels.codes).items():
            if len(cells_of_pci) == 1 and pci not in (source.cells or ()):
                same_cell[found.pop(pci)] = found[cells_of_pci[0]]
            else:
                note(f"Cell {pci} has no carrier, so it is none of {', '.join(cells_of_pci)}.")
        cells = dict(source.cells or cell_ids(found))
        if unlisted := [labels.name(label) for label in found if label not in cells]:
            note(f"Cells that the map does not list, left out: {_some(sorted(unlisted))}.")
        silent = [c for c in cells if source.reporting is not None and c not in source.reporting]
        if silent:
            note(f"No cu-cp file for cell {_some(silent)}: its vehicles are missing.")
        cell, reporting = np.full(len(same_cell), NO_CELL), np.zeros(len(same_cell), dtype=np.bool_)
        for label, id_ in cells.items():
            cell[found[label]], reporting[found[label]] = id_, label not in silent
        named = {id_: labels.name(c) for c, id_ in cells.items() if c != format_cell(id_)}
        if named:
            note(f"The road's cells are {_some(list(named.values()))}.")
        vehicles, vehicle_names = vehicle_ids(self._reader.ues)
        return cells, Codes(vehicles, same_cell, cell, reporting), Names(named, vehicle_names)

    def _refuse_useless(self, joiner: Joiner, spool: Spool, period_s: float) -> None:
        logs, reports, findings = self._source.place, self._survey.reports, joiner.findings
        if not reports:
            raise InputError(f"{logs} holds no vehicle: {self._why_empty(joiner, spool)}")
        joiner.ranges.refuse_wrong_columns(logs)
        if not self._source.coarse_times and (
            findings["contradicted"] > _MAX_CONTRADICTED_REPORTS * max(reports, 10)
            or findings["contradictions"] > _MAX_CONTRADICTED_VALUES * max(self._account.read, 10)
        ):
            raise InputError(
                f"{logs}: {findings['contradictions']} values of {reports} reports contradict "
                "another of their UE, cell and time. The times have lost digits, `ue` is missing, "
                "one PCI is on several carriers, or these are several runs that need a folder each"
            )
        if 2 * findings["two_cells"] > max(reports, 10):
            raise InputError(
                f"{logs}: {findings['two_cells']} of {reports} reports name several serving cells "
                f"within {period_s * 1000:g} ms. If a flag marks the one that serves, give "
                "serving_cell a `where`"
            )
        if self._source.totals is None:
            joiner.totals.refuse_totals(logs)

    def _why_empty(self, joiner: Joiner, spool: Spool) -> str:
        layout = next((x for x in self._source.layouts if x.serving), self._source.layouts[0])

        def empty(columns: Sequence[int] | str, what: str) -> str:
            name = columns if isinstance(columns, str) else layout.table.names[columns[0]]
            return f"no row has {what} in the column {name.strip()!r}"

        if joiner.findings["off_road"]:
            named = _some(
                [c for c in self._reader.cells.codes if c not in (self._source.cells or ())]
            )
            return f"none is served by one of the map's cells; the logs name {named}"
        if not spool.count and self._account.left_out["no_ue"]:
            return empty(layout.ue.parts, "a UE") + ". For the log of one phone, leave `ue` out"
        if not spool.count:
            return empty(layout.time, "a time")
        return (
            empty(layout.serving.parts, "a serving cell") if layout.serving else "it has no level"
        )


def _attachments(joined: Joined) -> dict[int, tuple[Event, ...]]:
    """By slot, the events that tell of UEs which have taken over another's id."""
    reports, events = joined.reports, defaultdict[int, tuple[Event, ...]](tuple)
    rows = np.flatnonzero(joined.reused & (reports.serving[:, 0] != NO_CELL))
    for row in rows[np.argsort(-reports.age_s[rows], kind="stable")]:
        vehicle, target = int(reports.vehicle[row]), (int(reports.serving[row, 0]),)
        event = Event(EventKind.ATTACH, vehicle, (), target, float(reports.age_s[row]))
        events[int(joined.slot[row])] += (event,)
    return events


def _some(names: Sequence[str], most: int = 20) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(name[:60] for name in names[:most]) + more
