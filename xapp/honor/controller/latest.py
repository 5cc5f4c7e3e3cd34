"""Merges each Snapshot's reports into every UE's latest measurements."""

import numpy as np

from honor.reports import SCALARS, Floats, Measurements, ReportKind, Reports, padded
from honor.ues import Ue, Update

DELAY_S = 0.25
"""A measurement is recent until its successor is half a period overdue, and this much longer."""
MAX_AGE_S = 2.0
"""However slowly reports come, a car is elsewhere by then."""


def recent_s(periods_s: Floats) -> Floats:
    """The greatest age of a measurement that is acted on."""
    return np.minimum(1.5 * periods_s + DELAY_S, MAX_AGE_S).round(4)


class LatestMeasurements:
    def __init__(self) -> None:
        self._ues: list[Ue] = []
        self._known = Reports.of(())

    def update(self, arrived: Reports, update: Update, ues: list[Ue], periods_s: Floats) -> Reports:
        """One row for each of `ues`, without the measurements that are not recent."""
        if update.rows != list(range(len(arrived))):
            arrived = arrived.take(np.array(update.rows, dtype=np.intp))
        limit_s = recent_s(periods_s)
        replaces_all = (
            update.ues == ues
            and arrived.serving_cells == [ue.serving for ue in ues]
            and not (arrived.kind != ReportKind.COMPLETE).any()
            and (arrived.age_s <= limit_s).all()
        )
        self._known = arrived if replaces_all else self._merged(arrived, update, ues, limit_s)
        self._ues = ues
        return self._known

    def _merged(self, new: Reports, update: Update, ues: list[Ue], limit_s: Floats) -> Reports:
        # What belongs to a UE that is no longer connected goes to a last row, which is cut off.
        row_of, gone, old = {ue: row for row, ue in enumerate(ues)}, len(ues), self._known
        old_row = np.array([row_of.get(ue, gone) for ue in self._ues], dtype=np.intp)
        new_row = np.array([row_of.get(ue, gone) for ue in update.ues], dtype=np.intp)
        kind, age_s = np.zeros(gone + 1, dtype=np.int8), np.zeros(gone + 1)
        scalars = np.full((gone + 1, len(SCALARS)), np.nan)
        kind[old_row], age_s[old_row] = old.kind, old.age_s + update.elapsed_s
        kind[new_row], age_s[new_row] = new.kind, new.age_s
        periodic = new.kind != ReportKind.EVENT
        scalars[old_row] = old.scalars
        scalars[new_row[periodic]] = new.scalars[periodic]

        complete = np.flatnonzero(new.kind == ReportKind.COMPLETE)
        last_complete = np.full(gone + 1, -1)
        last_complete[new_row[complete]] = complete
        held, fresh = old.measurements(), new.measurements()
        row = np.concatenate([old_row[held.row], new_row[fresh.row]])
        report = np.concatenate([np.full(len(held.row), -1), fresh.row])
        cell_age_s = np.concatenate([held.age_s + update.elapsed_s, fresh.age_s]).round(4)
        kept = (report >= last_complete[row]) & (cell_age_s <= np.append(limit_s, -np.inf)[row])
        cell = np.concatenate([held.cell, fresh.cell])
        values = np.concatenate([held.values, fresh.values])
        # The last entry for a cell wins, but never one with a poorer quantity than an earlier one.
        taken = np.flatnonzero(kept)
        taken = taken[np.argsort(-np.isnan(values[taken]).argmin(axis=1), kind="stable")]
        return Reports.from_arrays(
            np.array([ue.vehicle for ue in ues], dtype=np.int64),
            padded([ue.serving for ue in ues]),
            kind[:-1],
            age_s[:-1].round(4),
            scalars[:-1],
            Measurements(row[taken], cell[taken], values[taken], cell_age_s[taken]),
        )
