"""Merges each Snapshot's reports into every UE's latest measurements."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from honor.reports import (
    NO_CELL,
    Floats,
    Indices,
    Measurements,
    Report,
    ReportKind,
    Reports,
    rows_with,
)
from honor.snapshot import seconds
from honor.ue_state import Connected
from honor.ues import Update

DELAY_S = 0.25
"""A measurement is recent until its successor is half a period overdue, and this much longer."""
MAX_AGE_S = 2.0
"""However slowly reports come, a car is elsewhere by then."""


def recent_s(periods_s: Floats) -> Floats:
    """The greatest age of a measurement that is acted on."""
    return seconds(np.minimum(1.5 * periods_s + DELAY_S, MAX_AGE_S))


class LatestMeasurements:
    """It must be given every update of its table."""

    def __init__(self) -> None:
        self._ues: Connected | None = None
        self._known = Reports.of(())

    def update(
        self, arrived: Reports, update: Update, ues: Connected, periods_s: Floats
    ) -> Reports:
        """One row for each of `ues`, without the measurements that are not recent."""
        if update.rows.tobytes() != np.arange(len(arrived)).tobytes():
            arrived = arrived.take(update.rows)
        replaces_all = (
            update.indices.tobytes() == ues.indices.tobytes()
            and (not update.events or np.array_equal(arrived.serving, ues.serving))
            and not np.count_nonzero(arrived.kind)  # All are complete.
            and (
                not np.count_nonzero(arrived.age_s) or (arrived.age_s <= recent_s(periods_s)).all()
            )
        )
        if not replaces_all:
            arrived = self._merged(arrived, update, ues, recent_s(periods_s))
        self._known, self._ues = arrived, ues
        return arrived

    def _merged(self, new: Reports, update: Update, ues: Connected, limit_s: Floats) -> Reports:
        row_of = np.full(len(update.arrays), -1)
        row_of[ues.indices] = np.arange(len(ues))
        row = row_of[update.indices]
        if (row < 0).any():  # It has reported, and has then left or lost its link.
            new, row = new.take(row >= 0), row[row >= 0]
        known = self._aged(ues, row_of, update.elapsed_s)
        known.kind[row], known.age_s[row] = new.kind, seconds(new.age_s)
        periodic = new.kind != ReportKind.EVENT.value
        known.scalars[row[periodic]] = new.scalars[periodic]

        # Most rows stay as they are, or give way to one complete report. The rest are merged.
        new = _linked(new, new.cells, new.values, seconds(new.cell_age_s))
        whole = (new.kind == ReportKind.COMPLETE.value) & (np.bincount(row)[row] == 1)
        whole &= new.cells[:, 0] == ues.cell[row]
        whole[rows_with(new.cell_age_s > limit_s[row, None])] = False
        mixed = known.cells[:, 0] != ues.cell
        mixed[rows_with(known.cell_age_s > limit_s[:, None])] = True
        mixed[row] = ~whole
        if whole.any():
            known = _with_links(known, row[whole], new if whole.all() else new.take(whole))
        if len(rows := mixed.nonzero()[0]):
            parts, part_of = new.take(~whole), rows.searchsorted(row[~whole])
            known = _with_links(
                known, rows, _mixed(known.take(rows), parts, part_of, limit_s[rows])
            )
        return _trimmed(known)

    def _aged(self, ues: Connected, row_of: Indices, elapsed_s: float) -> Reports:
        """A copy of what was known of `ues`."""
        old, before = self._known, np.full(len(ues) + 1, -1)
        if self._ues is not None:  # Those that have gone land in the last entry.
            before[row_of[self._ues.indices]] = np.arange(len(old))
        before = before[:-1]
        if not len(old):
            old = Reports.of([Report(0, ())])
        kind, age_s, scalars, cells, values, cell_age_s = (
            array.take(before, axis=0) for array in (old.kind, old.age_s, old.scalars, *_links(old))
        )
        age_s, cell_age_s = seconds(age_s + elapsed_s), seconds(cell_age_s + elapsed_s)
        if len(new := (before < 0).nonzero()[0]):
            kind[new], age_s[new], cells[new] = 0, 0.0, NO_CELL
            scalars[new] = values[new] = cell_age_s[new] = np.nan
        return Reports(ues.vehicle, ues.serving, kind, age_s, scalars, cells, values, cell_age_s)


def _mixed(old: Reports, new: Reports, new_row: Indices, limit_s: Floats) -> Reports:
    """`old`, with what `new` measured. `new_row` says which row each of its reports belongs to."""
    complete = (new.kind == ReportKind.COMPLETE.value).nonzero()[0]
    last_complete = np.full(len(old), -1)
    last_complete[new_row[complete]] = complete
    held, fresh = old.measurements(), new.measurements()
    row = np.concatenate([held.row, new_row[fresh.row]])
    report = np.concatenate([np.full(len(held.row), -1), fresh.row])
    cell, values, age_s = map(np.concatenate, zip(held[1:], fresh[1:], strict=True))
    taken = ((report >= last_complete[row]) & (age_s <= limit_s[row])).nonzero()[0]
    # The last entry for a cell wins, but never one with a poorer quantity than an earlier one.
    missing = np.isnan(values).view(np.int8).T
    poorness = missing[0] * (1 + missing[1] * (1 + missing[2]))
    taken = taken[(-poorness[taken]).argsort(kind="stable")]
    measured = Measurements(row[taken], cell[taken], values.take(taken, axis=0), age_s[taken])
    return Reports.from_arrays(old.vehicle, old.serving, old.kind, old.age_s, old.scalars, measured)


def _with_links(known: Reports, rows: Indices, new: Reports) -> Reports:
    """`known`, in which these rows have the cells of `new`. It is changed in place if they fit."""
    width, links = new.cells.shape[1], []
    blanks = NO_CELL, np.nan, np.nan
    for array, part, blank in zip(_links(known), _links(new), blanks, strict=True):
        if (more := width - array.shape[1]) > 0:
            array = np.hstack([array, np.full((len(array), more, *array.shape[2:]), blank)])
        elif more < 0:
            array[rows, width:] = blank
        array[rows, :width] = part
        links.append(array)
    return _linked(known, *links)


def _trimmed(known: Reports) -> Reports:
    """Without the last columns, if no UE fills them any more."""
    width = known.cells.shape[1]
    while width > 1 and known.cells[:, width - 1].max(initial=NO_CELL) == NO_CELL:
        width -= 1
    if width == known.cells.shape[1]:
        return known
    return _linked(known, *(array[:, :width].copy() for array in _links(known)))


def _links(reports: Reports) -> tuple[NDArray[Any], ...]:
    return reports.cells, reports.values, reports.cell_age_s


def _linked(rows: Reports, *links: NDArray[Any]) -> Reports:
    return Reports(rows.vehicle, rows.serving, rows.kind, rows.age_s, rows.scalars, *links)
