"""Cuts traces into drives: what one UE measured of each cell, from first report to last."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from honor.cells import Cell
from honor.errors import InputError
from honor.reports import NOISE_DBM, QUANTITIES, Quantity, ReportKind
from honor.snapshot import Snapshot
from honor.traces import Trace, find_traces
from honor.ues import UeTable
from honor_sim.notices import warn_once

MAX_VALUES = 20_000_000
MAX_HOLD_MS = 2000
"""A sample stands for this long, or for `_HOLD_PERIODS`. After that the UE has left for a while."""
_HOLD_PERIODS = 2.5
_ENOUGH_SINR = 0.9
_FLOOR_DB = -23.5  # TS 38.133 Table 10.1.16.1-1: where a SINR that is out of range begins.

# The columns of a table of measurements. Those of QUANTITIES follow.
_UE, _TIME, _COMPLETE, _CELL = range(4)
_SNR, _RSRP, _SINR, _RSRQ = (
    4 + QUANTITIES.index(q) for q in (Quantity.SNR, Quantity.RSRP, Quantity.SINR, Quantity.RSRQ)
)
_QUANTITIES = slice(4, None)
Table = NDArray[np.float64]


@dataclass(frozen=True, slots=True, eq=False)
class Drive:
    table: Table
    """One row for each sample and cell, by time and cell. Time is in ms from the first."""
    period_ms: int
    """The usual time between samples."""

    def measured(self) -> tuple[Quantity, ...]:
        """What its reports can hold. RRC has no SNR, so one is reported as an RSRP."""
        known = np.isfinite(self.table)
        has_power = known[:, _RSRP] | known[:, _SNR]
        # Phones give a SINR for the serving cell alone, and that must not favour it.
        with_sinr = ~np.isnan(self.table[has_power, _SINR])
        has = {
            Quantity.RSRP: has_power.any(),
            Quantity.RSRQ: known[:, _RSRQ].any(),
            Quantity.SINR: with_sinr.sum() >= _ENOUGH_SINR * len(with_sinr),
        }
        return tuple(quantity for quantity, given in has.items() if given)

    def samples(self, load: float) -> Table:
        """Rows of time, cell, RSRP, SINR and RSRQ. `load` is for a SINR that must be derived."""
        table, measured = self.table, self.measured()
        snr_db, sinr_db = (
            table[:, _SNR],
            np.where(np.isinf(table[:, _SINR]), _FLOOR_DB, table[:, _SINR]),
        )
        if Quantity.RSRP in measured:
            rsrp_dbm = np.where(np.isnan(table[:, _RSRP]), snr_db + NOISE_DBM, table[:, _RSRP])
        else:
            rsrp_dbm = table[:, _SINR] + NOISE_DBM  # Only for A3 to compare. It is not reported.
        rsrp_dbm = np.where(np.isfinite(rsrp_dbm), rsrp_dbm, -np.inf)
        power = 10 ** (np.minimum(rsrp_dbm - NOISE_DBM, 150) / 10)
        _, sample = np.unique(table[:, _TIME], return_inverse=True)
        others = np.maximum(np.bincount(sample, power)[sample] - power, 0)
        derived_db = rsrp_dbm - NOISE_DBM - 10 * np.log10(1 + load * others)
        derived_db = np.where(np.isnan(snr_db), derived_db, snr_db)
        recorded = ~np.isnan(sinr_db) & (Quantity.SINR in measured)
        rsrq_db = np.where(np.isinf(table[:, _RSRQ]), -100, table[:, _RSRQ])
        columns = rsrp_dbm, np.where(recorded, sinr_db, derived_db).clip(-300, 150), rsrq_db
        return np.column_stack([table[:, _TIME], table[:, _CELL], *columns])

    def stretches_ms(self) -> list[tuple[int, int]]:
        """When the UE enters and leaves: once, and again around each gap in the recording."""
        times_ms = np.unique(self.table[:, _TIME]).astype(np.int64)
        hold_ms = max(MAX_HOLD_MS, _HOLD_PERIODS * self.period_ms)
        parts = np.split(times_ms, np.flatnonzero(np.diff(times_ms) > hold_ms) + 1)
        return [(int(part[0]), int(part[-1]) + self.period_ms) for part in parts]


@dataclass(frozen=True, slots=True, eq=False)
class Channels:
    cells: tuple[Cell, ...]
    """A table names a cell by its index here."""
    drives: tuple[Drive, ...]


def read_channels(paths: Sequence[Path]) -> Channels:
    files = tuple(path for trace in find_traces(paths) for path in trace.paths)
    return _read(files, tuple((s.st_size, s.st_mtime_ns) for s in map(Path.stat, files)))


@functools.lru_cache(maxsize=1)  # A campaign opens the same traces once for each UE.
def _read(files: tuple[Path, ...], versions: object) -> Channels:
    traces = find_traces(files)
    index = {
        cell: i for i, cell in enumerate(dict.fromkeys(c for t in traces for c in t.road.cells))
    }
    drives, short, values = [], 0, 0
    for trace in traces:
        parts = []
        for part in _tables(trace, index):
            parts.append(part)
            if (values := values + len(part)) > MAX_VALUES:
                raise InputError(f"--channels holds more than {MAX_VALUES:,} measurements of cells")
        if not parts:
            continue
        table = np.concatenate(parts)
        table = table[np.lexsort((table[:, _CELL], table[:, _TIME], table[:, _UE]))]
        for own in np.split(table, np.flatnonzero(np.diff(table[:, _UE])) + 1):
            if drive := _drive(own):
                drives.append(drive)
            else:
                short += 1
    if not drives:
        raise InputError(
            "--channels: no UE has an RSRP, SNR or SINR at two moments less than 10 s apart"
        )
    if short:
        warn_once(f"--channels: {short} UEs are left out, as they have fewer than two samples")
    return Channels(tuple(index), tuple(drives))


def _tables(trace: Trace, index: dict[Cell, int]) -> Iterator[Table]:
    """Adds to `index` the cells that the trace's header does not name."""
    ues, first_slot = UeTable(trace.road.slot_s), None
    for snapshot in trace.snapshots():
        first_slot = snapshot.slot if first_slot is None else first_slot
        reports = snapshot.reports
        identity = _identities(ues, snapshot)
        row, cells, values, age_s = reports.measurements()
        now_s = (snapshot.slot - first_slot) * trace.road.slot_s + snapshot.offset_s
        table = np.column_stack(
            [
                identity[row],
                np.round((now_s - age_s) * 1000),
                reports.kind[row] == ReportKind.COMPLETE,
                [index.setdefault(cell, len(index)) for cell in cells.tolist()],
                values,
            ]
        )
        if len(table := table[table[:, _UE] >= 0]):
            yield table


def _identities(ues: UeTable, snapshot: Snapshot) -> NDArray[np.int64]:
    """For each report, or -1. Who served a UE is of no account here, and may not be known."""
    reports = snapshot.reports
    anywhere = replace(reports, serving=np.zeros((len(reports), 1), dtype=np.int64))
    update = ues.update(replace(snapshot, reports=anywhere))
    identity = np.full(len(reports), -1)
    identity[update.rows] = [ue.identity for ue in update.ues]
    return identity


def _drive(table: Table) -> Drive | None:
    last = np.append((np.diff(table[:, [_TIME, _CELL]], axis=0) != 0).any(axis=1), True)
    table = table[last]
    times_ms = np.unique(table[:, _TIME])
    if len(times_ms) < 2 or not np.isfinite(table[:, [_SNR, _RSRP, _SINR]]).any():
        return None
    table[:, _TIME] -= times_ms[0]
    whole = table if table[:, _COMPLETE].all() else _completed(table)
    period_ms = round(float(np.median(np.diff(times_ms))))
    return Drive(_bridged(whole, period_ms), period_ms)


def _bridged(table: Table, period_ms: int) -> Table:
    """Phones list a few cells, and often drop one for a sample or two. That is no loss of signal.

    Such a cell keeps its last values, but is no stronger than the weakest that is listed.
    """
    times_ms, sample = np.unique(table[:, _TIME], return_inverse=True)
    if len(table) == len(times_ms) * len(np.unique(table[:, _CELL])):
        return table
    level_db = table[:, _RSRP] - NOISE_DBM
    for other in (_SNR, _SINR):
        level_db = np.where(np.isnan(level_db), table[:, other], level_db)
    heard = np.isfinite(level_db)
    weakest_db = np.full(len(times_ms), np.nan)
    np.fmin.at(weakest_db, sample[heard], level_db[heard])
    parts = [table]
    for later in range(1, int(_HOLD_PERIODS) + 1):
        rows = np.flatnonzero(sample + later < len(times_ms))
        to = sample[rows] + later
        soon = times_ms[to] - table[rows, _TIME] <= _HOLD_PERIODS * period_ms
        held = table[rows]
        held[:, _TIME] = times_ms[to]
        held[:, _QUANTITIES] -= np.where(heard[rows], level_db[rows] - weakest_db[to], 0).clip(0)[
            :, None
        ]
        parts.append(held[soon & ~np.isnan(weakest_db[to])])
    table = np.concatenate(parts)
    _, first = np.unique(table[:, [_TIME, _CELL]], axis=0, return_index=True)
    return table[first]


def _completed(table: Table) -> Table:
    """A partial or event report says nothing of the other cells, so their last values stand."""
    latest: dict[float, Table] = {}
    samples = []
    for sample in np.split(table, np.flatnonzero(np.diff(table[:, _TIME])) + 1):
        now_ms, stands = sample[0, _TIME], not sample[:, _COMPLETE].any()
        latest = {c: r for c, r in latest.items() if stands and now_ms - r[_TIME] <= MAX_HOLD_MS}
        latest |= {row[_CELL]: row for row in sample}
        samples.append(np.array([latest[cell] for cell in sorted(latest)]))
        samples[-1][:, _TIME] = now_ms
    return np.concatenate(samples)
