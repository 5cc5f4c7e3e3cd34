"""A row for each UE and slot from its first report to its last, as the Controller knew it."""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from honor.controller.latest import recent_s
from honor.reports import Floats, Ids, Indices, Mask


@dataclass(frozen=True, slots=True)
class Logged:
    """One row for each report."""

    slot: Ids
    identity: Ids
    """From `honor.ues.UeTable`."""
    period_s: Floats
    complete: Mask
    serving: NDArray[np.int16]
    sinr_db: Floats
    scalars: Floats

    def take(self, rows: Indices | Mask) -> "Logged":
        return Logged(*(getattr(self, column.name)[rows] for column in fields(self)))

    @staticmethod
    def joined(parts: list["Logged"]) -> "Logged":
        return Logged(
            *(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(Logged))
        )


@dataclass(frozen=True, slots=True)
class Filled:
    rows: Logged
    """By slot. One without a report has the measurements that are still recent, and no counts."""
    previous: NDArray[np.int32]
    reported: Mask
    missed: int
    """Reports that were due and did not come."""


def filled(logged: Logged, slot_s: float) -> Filled:
    logged = logged.take(np.lexsort((logged.slot, logged.identity)))
    same_ue = np.diff(logged.identity) == 0
    gaps = np.append(np.where(same_ue, np.diff(logged.slot), 1), 1)
    # A report stands for the slots up to the next. Of several in one slot, the last does.
    source = np.repeat(np.arange(len(gaps)), gaps)
    waited = np.arange(len(source)) - (gaps.cumsum() - gaps)[source]
    slot, reported, latest = logged.slot[source] + waited, waited == 0, logged.take(source)

    own_row = np.arange(len(gaps))[:, None]
    renews = (logged.complete | np.append(True, ~same_ue))[:, None] | ~np.isnan(logged.sinr_db)
    measured_in = np.maximum.accumulate(np.where(renews, own_row, 0).astype(np.int32))[source]
    sinr_db = np.take_along_axis(logged.sinr_db, measured_in, axis=0)
    age_s = (slot[:, None] - logged.slot[measured_in]) * slot_s
    sinr_db[age_s.round(4) > recent_s(latest.period_s)[:, None]] = np.nan

    scalars, counted = np.full_like(latest.scalars, np.nan), ~np.isnan(logged.scalars).all(axis=1)
    scalars[(gaps.cumsum() - gaps)[counted]] = logged.scalars[counted]

    order = np.argsort(slot, kind="stable")
    place = np.empty(len(order), dtype=np.int32)
    place[order] = np.arange(len(order))
    previous = np.append(-1, np.where(np.diff(latest.identity) == 0, place[:-1], -1))
    rows = Logged(
        slot, latest.identity, latest.period_s, latest.complete, latest.serving, sinr_db, scalars
    )
    between = gaps[:-1][same_ue & (gaps[:-1] > 0)]
    missed = np.maximum((between / np.median(between)).round() - 1, 0).sum() if len(between) else 0
    return Filled(rows.take(order), previous[order].astype(np.int32), reported[order], int(missed))
