"""Keeps other roads' cells away from decisions and traces."""

from collections.abc import Set
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from honor._core import count_cells
from honor.cells import Cell
from honor.events import Event
from honor.reports import NO_CELL, Ids, Mask, Measurements, Reports
from honor.snapshot import Snapshot


def within(
    snapshot: Snapshot,
    road: frozenset[Cell],
    refused: Set[Cell] = frozenset(),
    neighbours: Set[Cell] = frozenset(),
) -> Snapshot:
    """The road's part of a Snapshot, and what its UEs measured of the `neighbours`.

    A `refused` cell is left out as if it had not reported.
    """
    reports = snapshot.reports
    if not refused and _all_on(snapshot, road, neighbours):
        return snapshot
    taken = road - refused
    reports = reports.take(_among(reports.serving[:, 0], taken))
    measured = reports.measurements()
    on_road = _among(measured.cell, road | neighbours)
    is_member = _among(reports.serving, road)
    serving = np.full((len(reports), is_member.sum(axis=1).max(initial=1)), NO_CELL)
    serving[np.arange(serving.shape[1]) < is_member.sum(axis=1)[:, None]] = reports.serving[
        is_member
    ]
    return replace(
        snapshot,
        cells=tuple(cell for cell in snapshot.cells if cell in taken),
        reports=Reports.from_arrays(
            reports.vehicle,
            serving,
            reports.kind,
            reports.age_s,
            reports.scalars,
            Measurements(*(column[on_road] for column in measured)),  # type: ignore[arg-type]
        ),
        events=tuple(event for event in snapshot.events if _concerns(event, taken)),
    )


def _all_on(snapshot: Snapshot, road: frozenset[Cell], neighbours: Set[Cell]) -> bool:
    reports = snapshot.reports
    if not (road.issuperset(snapshot.cells) and all(_concerns(e, road) for e in snapshot.events)):
        return False
    strays = count_cells(reports.cells).keys() - road
    return road.issuperset(count_cells(reports.serving)) and (not strays or strays <= neighbours)


def _concerns(event: Event, cells: Set[Cell]) -> bool:
    return not (named := event.source + event.target) or not cells.isdisjoint(named)


def _among(cells: Ids, chosen: frozenset[Cell]) -> Mask:
    """By Arrow's hash table: NumPy would sort, at several times the cost."""
    found = pc.is_in(pa.array(cells.ravel()), _as_array(chosen))
    among: Mask = found.to_numpy(zero_copy_only=False).reshape(cells.shape)
    return among


@lru_cache(maxsize=8)
def _as_array(cells: frozenset[Cell]) -> pa.Array:
    return pa.array(list(cells), pa.int64())
