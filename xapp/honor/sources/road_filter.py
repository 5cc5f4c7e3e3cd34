"""Keeps other roads' cells away from decisions and traces."""

from collections.abc import Set
from dataclasses import replace

import numpy as np

from honor.cells import Cell
from honor.reports import NO_CELL, Measurements, Reports, padded
from honor.snapshot import Snapshot


def within(
    snapshot: Snapshot,
    road: Set[Cell],
    refused: Set[Cell] = frozenset(),
    neighbours: Set[Cell] = frozenset(),
) -> Snapshot:
    """The road's part of a Snapshot, and what its UEs measured of the `neighbours`.

    A `refused` cell is left out as if it had not reported.
    """
    reports = snapshot.reports
    named = {*snapshot.cells, *reports.cells.ravel().tolist(), *reports.serving.ravel().tolist()}
    named.discard(NO_CELL)
    if named <= road and not refused and not snapshot.events:
        return snapshot
    taken = road - refused
    reports = reports.take(np.isin(reports.serving[:, 0], list(taken)))
    measured = reports.measurements()
    on_road = np.isin(measured.cell, [*road, *neighbours])
    return replace(
        snapshot,
        cells=tuple(cell for cell in snapshot.cells if cell in taken),
        reports=Reports.from_arrays(
            reports.vehicle,
            padded([tuple(c for c in cells if c in road) for cells in reports.serving_cells]),
            reports.kind,
            reports.age_s,
            reports.scalars,
            Measurements(*(column[on_road] for column in measured)),  # type: ignore[arg-type]
        ),
        events=tuple(
            event
            for event in snapshot.events
            if not (cells := event.source + event.target) or not taken.isdisjoint(cells)
        ),
    )
