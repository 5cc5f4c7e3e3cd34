"""Hungarian matching of vehicles to the cells' seats (Eq. 1b and 1c, section III-B3)."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from honor.policies.augmenting import augmented
from honor.reports import Floats, Indices, Mask

_OVERFULL_COST = 1e7
_FEW_VEHICLES = 16
"""So few are matched in one go, which is quicker than finding out who contests what."""
_MOST_RIVALS = 128
"""The Hungarian method needs a matrix of vehicles by seats, which is too slow for any more."""


def assign(
    scores: Floats, serving: Indices, seats: int | Indices, cells: Indices | None = None
) -> Indices:
    """The column of each vehicle that maximises the summed score.

    `scores` is vehicles by columns, with -inf for a pair that is ruled out. `serving` is the column
    that stays, which must be allowed. `cells` says which cell each entry is, as an index into
    `seats`; left out, each column is one. An overfull cell is repaired as far as there is room.

    Everyone takes their best cell, and only the rivals for a cell that overflows are matched. Their
    second choices may overflow another, which then joins in. The result is that of matching all.
    """
    rows = np.arange(len(scores))
    if cells is None:
        cells = np.broadcast_to(np.arange(scores.shape[1]), scores.shape)
    if isinstance(seats, int):
        seats = np.full(cells.max() + 1, seats)
    overfull = np.bincount(cells[rows, serving], minlength=len(seats)) > seats
    if overfull.any():
        # A cell keeps an overflow only if nobody moves onto it, so it takes no one new.
        staying = np.arange(scores.shape[1]) == serving[:, None]
        scores = np.where(overfull[cells] & ~staying, -np.inf, scores)
    best: Indices = scores.argmax(axis=1)
    chosen, contested = best, np.zeros(len(seats), dtype=np.bool_)
    while True:
        overflowing = np.bincount(cells[rows, chosen], minlength=len(seats)) > seats
        if not (overflowing & ~contested).any():
            return chosen
        contested |= overflowing | (len(rows) <= _FEW_VEHICLES)
        rivals = np.flatnonzero(contested[cells[rows, best]])
        if len(rivals) > _MOST_RIVALS:
            return _augmented(scores, serving, cells, seats, overfull)
        chosen = best.copy()
        chosen[rivals] = _matched(
            scores[rivals], serving[rivals], cells[rivals], seats * contested, contested, overfull
        )


def _augmented(
    scores: Floats, serving: Indices, cells: Indices, seats: Indices, overfull: Mask
) -> Indices:
    """To overflow is to take a seat in one more cell, which has room for all."""
    own = np.arange(len(scores)), serving
    overflow = np.where(overfull[cells[own]], scores[own] - np.float64(_OVERFULL_COST), -np.inf)
    chosen = augmented(
        np.column_stack([scores, overflow]),
        np.column_stack([cells, np.full(len(scores), len(seats))]),
        np.append(seats, len(scores)),
    )
    return np.where(chosen == scores.shape[1], serving, chosen)


def _matched(
    scores: Floats,
    serving: Indices,
    cells: Indices,
    seats: Indices,
    contested: Mask,
    overfull: Mask,
) -> Indices:
    """Each takes a contested seat, or a way out of its own: its best other cell, or to overflow."""
    rows = np.arange(len(scores))
    wanted = contested[cells] & (scores > -np.inf)
    others = np.where(wanted, -np.inf, scores.astype(np.float64))
    stranded = overfull[cells[rows, serving]] & wanted[rows, serving]
    at = rows[stranded], serving[stranded]
    others[at] = scores[at].astype(np.float64) - _OVERFULL_COST
    way_out: Indices = others.argmax(axis=1)

    row, column = np.nonzero(wanted)
    named, cell = np.unique(cells[row, column], return_inverse=True)
    cell_of_seat = np.repeat(np.arange(len(named)), np.minimum(seats[named], np.bincount(cell)))
    by_cell, column_of = (
        np.full((len(rows), len(named)), -np.inf),
        np.zeros((len(rows), len(named)), np.intp),
    )
    by_cell[row, cell], column_of[row, cell] = scores[row, column], column
    own = np.full((len(rows), len(rows)), -np.inf)
    own[rows, rows] = others[rows, way_out]
    seat = linear_sum_assignment(np.hstack([by_cell[:, cell_of_seat], own]), maximize=True)[1]
    seated = seat < len(cell_of_seat)
    way_out[seated] = column_of[rows[seated], cell_of_seat[seat[seated]]]
    return way_out
