"""Imports one run's logs as one trace."""

import re
import sqlite3
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from honor.cells import SLOT_S, Cell, Road, format_cell, parse_cell, simulated_cell
from honor.errors import InputError
from honor.metrics import RunMetrics
from honor.traces import Provenance, write_trace
from honor.ues import ABSENCE_S
from honor_training.importers.assembly import Assembly, Joining
from honor_training.importers.rows import RowReader
from honor_training.importers.source import Source
from honor_training.importers.spool import Spool
from honor_training.importers.survey import Survey

_MAX_CONFLICT_SHARE = 0.2
_USUAL_PERIODS_MS = (10, 20, 40, 50, 80, 100, 120, 200, 240, 250, 480, 500, 640, 1000, 1024, 2000)


@dataclass(frozen=True, slots=True)
class Imported:
    trace: Path
    road: Road
    slots: int
    vehicles: int
    metrics: RunMetrics
    notes: tuple[str, ...]


def import_run(source: Source, logs: Path, trace: Path, step: Callable[[], None]) -> Imported:
    """Calls `step` after each table and once at the end."""
    try:
        with closing(Spool()) as spool:
            return _import(spool, source, logs, trace, step)
    except sqlite3.OperationalError as error:
        raise InputError(f"cannot sort {logs} in the temporary folder (TMPDIR): {error}") from error


def _import(
    spool: Spool, source: Source, logs: Path, trace: Path, step: Callable[[], None]
) -> Imported:
    notes: list[str] = []
    findings: Counter[str] = Counter()
    for table, layout in source.tables:
        spool.add(RowReader(table, layout, findings).rows(notes.append))
        step()
    period_s = _period_s(spool, source.period_s, logs, notes.append)
    cells = dict(source.cells or _found_cells({*spool.cells, *(source.reporting or ())}))
    if not source.cells and any(format_cell(cell) != label for label, cell in cells.items()):
        notes.append(f"Cells {', '.join(cells)[:200]} became the road's RSUs, in that order.")
    if unlisted := sorted(spool.cells.difference(cells)):
        notes.append(f"Cells that the map does not list, left out: {unlisted!r:.300}.")
    silent = [c for c in cells if source.reporting is not None and c not in source.reporting]
    if silent:
        notes.append(f"No cu-cp file for cell {', '.join(silent)}: its vehicles are missing.")
    reporting = tuple(sorted(cell for label, cell in cells.items() if label not in silent))
    joining = Joining(spool.clock(period_s), cells, reporting, source.reuse_after_s, source.derive)

    assembly = Assembly(spool, joining)
    survey = Survey(assembly.snapshots(), period_s, len(cells))
    findings += assembly.findings
    _refuse_useless(logs, survey, findings, spool, period_s)
    road = Road(tuple(cells.values()), source.capacity or survey.capacity(), period_s)
    said = (*notes, *survey.notes(findings, road.capacity), *source.notes)
    write_trace(trace, road, Provenance("import", notes=said), Assembly(spool, joining).snapshots())
    step()
    return Imported(trace, road, survey.slots, findings["vehicles"], survey.metrics, said)


def _period_s(
    spool: Spool, given_s: float | None, logs: Path, note: Callable[[str], None]
) -> float:
    step_s = spool.usual_step_s()
    if given_s is not None:
        if step_s is not None and step_s > 1.5 * given_s:
            raise InputError(
                f"{logs}: a UE reports every {step_s * 1000:.4g} ms, and the map's period_ms is "
                f"{given_s * 1000:g}: check it and units.time"
            )
        return given_s
    if step_s is None:
        note(f"No UE reports twice, so the period is taken as {SLOT_S * 1000:g} ms.")
        return SLOT_S
    if not 0.0095 <= step_s <= ABSENCE_S:
        raise InputError(
            f"{logs}: a UE reports every {step_s * 1000:.4g} ms, and the period must be from 10 ms "
            f"to {ABSENCE_S:g} s: check the unit of time, or give period_ms in a map"
        )
    step_ms = step_s * 1000
    usual_ms = min(_USUAL_PERIODS_MS, key=lambda period_ms: abs(period_ms - step_ms))
    period_ms = usual_ms if abs(usual_ms - step_ms) <= 0.05 * usual_ms else round(step_ms)
    note(f"Reports come every {period_ms} ms.")
    return period_ms / 1000


def _found_cells(labels: Collection[str]) -> dict[str, Cell]:
    """NR CGIs stay as they are. Other labels become the test bed's cells, in natural order."""

    def natural(label: str) -> list[tuple[int, str]]:
        parts = re.split(r"([0-9]+)", label)
        return [(len(part) if index % 2 else 0, part) for index, part in enumerate(parts)]

    ordered = sorted(labels, key=natural)
    if all(re.fullmatch(r"[0-9a-f]{6}-[0-9a-f]{9}", label) for label in labels):
        return {label: parse_cell(label) for label in sorted(labels)}
    return {label: simulated_cell(index) for index, label in enumerate(ordered)}


def _refuse_useless(
    logs: Path, survey: Survey, findings: Counter[str], spool: Spool, period_s: float
) -> None:
    if not survey.reports:
        cause = "no row has a time, a UE and a serving cell"
        if findings["off_road"]:
            named = ", ".join(sorted(spool.cells))[:200]
            cause = f"none is served by one of the map's cells; the logs name {named!r}"
        raise InputError(f"{logs} holds no vehicle: {cause}")
    if findings["conflicts"] > _MAX_CONFLICT_SHARE * max(survey.reports, 10):
        raise InputError(
            f"{logs}: {findings['conflicts']} of {spool.count} rows contradict another of their "
            f"UE in the same {period_s * 1000:g} ms. The times have lost digits, the period is "
            "shorter, or these are several runs, which need a folder each"
        )
