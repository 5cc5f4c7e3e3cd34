"""Channel traces for `recorded`, and runs of the RRC layer."""

from collections import Counter

import numpy as np
import pyarrow.parquet as pq

from honor.cells import Road, simulated_cell
from honor.reports import NO_CELL, QUANTITIES, SCALARS, Measurements, ReportKind, Reports
from honor.snapshot import Snapshot
from honor.traces import Provenance, write_trace
from honor_sim import open_ran

CELLS = tuple(map(simulated_cell, range(5)))


def write_channels(path, step_s, ue, slot, **quantities):
    """Each quantity is an array of samples by cells. `ue` and `slot` name the samples."""
    cells = np.array(CELLS[: next(iter(quantities.values())).shape[1]])
    values = np.full((len(ue), len(cells), len(QUANTITIES)), np.nan)
    for name, given in quantities.items():
        values[..., QUANTITIES.index(name)] = given
    order = np.lexsort((ue, slot))

    def snapshot(rows):
        count = len(rows)
        measured = Measurements(
            np.arange(count).repeat(len(cells)),
            np.tile(cells, count),
            values[rows].reshape(-1, len(QUANTITIES)),
            np.zeros(count * len(cells)),
        )
        reports = Reports.from_arrays(
            ue[rows].astype(np.int64),
            np.full((count, 1), NO_CELL),
            np.zeros(count, np.int8),
            np.zeros(count),
            np.full((count, len(SCALARS)), np.nan),
            measured,
        )
        return Snapshot(int(slot[rows[0]]), CELLS[: len(cells)], reports, lists_all=False)

    groups = np.split(order, np.flatnonzero(np.diff(slot[order])) + 1)
    road = Road(CELLS[: len(cells)], slot_s=step_s)
    write_trace(path, road, Provenance("import"), map(snapshot, groups))
    return path


def write_drive(path, step_s=0.01, **quantities):
    quantities = {name: np.array(given, float) for name, given in quantities.items()}
    count = len(next(iter(quantities.values())))
    return write_channels(path, step_s, np.ones(count), np.arange(count), **quantities)


def write_kit_urban(source, path):
    table = pq.read_table(source)
    rsrp_dbm, sinr_db = (
        np.column_stack([table[f"{name}_{n}"] for n in range(1, 6)]) for name in ("rsrp", "sinr")
    )
    ue, slot = table["ue"].to_numpy(), table["time_ms"].to_numpy() // 10
    return write_channels(path, 0.01, ue, slot, rsrp_dbm=rsrp_dbm, sinr_db=sinr_db)


def run(spec, steer=lambda snapshot: {}):
    ran, association, snapshots = open_ran(spec), {}, []
    while (snapshot := ran.step(association)) is not None:
        snapshots.append(snapshot)
        association = steer(snapshot)
    return snapshots


def on_event(snapshot):
    """Steers to the strongest cell of each event report."""
    fired = snapshot.reports.take(snapshot.reports.kind == ReportKind.EVENT)
    return {r.vehicle: (max(r.rsrp_dbm, key=r.rsrp_dbm.get),) for r in fired}


def time_ms(snapshot, item=None):
    return round(1000 * (snapshot.time_s(0.1) - (item.age_s if item else 0)))


def events_of(snapshots):
    return [(time_ms(s, event), event) for s in snapshots for event in s.events]


def reports_of(snapshots):
    return [(time_ms(s, report), report) for s in snapshots for report in s.reports]


def count_events(snapshots):
    return Counter(event.kind.value for snapshot in snapshots for event in snapshot.events)
