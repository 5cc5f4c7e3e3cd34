"""Lines up what a policy remembers of each UE with the rows of the next Snapshot."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import nan

import numpy as np

from honor.reports import QUANTITIES, Floats, Ids, Indices, Mask, rows_with
from honor.snapshot import Snapshot, seconds
from honor.ues import ABSENCE_S

_NO_LINK = -2
_FEW_UES = 8
"""Looking up the links of so few is quicker than finding out whose have changed."""
_HALF_STEP_S = 5e-5  # of `seconds`


@dataclass(frozen=True, slots=True)
class Recalled:
    rows: Indices
    """For each of the Snapshot's rows, its row in what was stored, or -1 for a new UE."""
    elapsed_s: Floats
    """Between the UE's last two reports. 0 where it has no new one, or none of its own cell."""
    absent: Indices
    """Stored rows of UEs that may yet return. Store them again, after the Snapshot's rows."""
    unchanged: bool
    """Whether all that was stored is still in its place."""


class Memory:
    """The Controller says who is who. A UE starts afresh when its level's quantity changes."""

    def __init__(self, slot_s: float) -> None:
        self._slot_s = slot_s
        self._identities: Sequence[int] | None = None
        self._ids: Ids = np.zeros(0, dtype=np.int64)
        # By stored row: whose it is, and the time of its last report, or NaN if it is void.
        self._keys: Ids = np.zeros(0, dtype=np.int64)
        self._time_s: Floats = np.zeros(0)

    def recall(self, snapshot: Snapshot) -> Recalled:
        reports, now_s = snapshot.reports, snapshot.time_s(self._slot_s)
        if not snapshot.identities:
            self._ids = reports.vehicle * len(QUANTITIES)
        elif snapshot.identities is not self._identities or isinstance(self._identities, list):
            self._ids = np.fromiter(snapshot.identities, np.int64) * len(QUANTITIES)
        self._identities = snapshot.identities
        keys, count = self._ids + reports.level_quantity, len(reports)
        time_s, unmeasured = now_s - reports.age_s, np.isnan(reports.level_db[:, 0])
        valid = abs(self._time_s - (now_s - ABSENCE_S / 2)) < ABSENCE_S / 2 + _HALF_STEP_S
        same = keys.tobytes() == self._keys[:count].tobytes()
        if unchanged := same and np.count_nonzero(valid) == len(valid):
            rows, absent = np.arange(count), np.arange(count, len(valid))
            last_s = self._time_s[:count]
        else:
            rows, absent = self._found(keys, valid)
            last_s = np.where(rows < 0, time_s - self._slot_s, np.append(self._time_s, 0)[rows])
            self._keys = np.concatenate([keys, self._keys[absent]])
            self._time_s = np.concatenate([last_s, self._time_s[absent]])
        time_s = np.where(unmeasured, last_s, np.maximum(time_s, last_s))
        elapsed_s = seconds(time_s - last_s)
        self._time_s[:count] = (
            time_s if unchanged else np.where(unmeasured & (rows < 0), nan, time_s)
        )
        return Recalled(rows, elapsed_s, absent, unchanged)

    def _found(self, keys: Ids, valid: Mask) -> tuple[Indices, Indices]:
        """The valid stored row with each key, or -1, and the valid rows that are left."""
        stored = valid.nonzero()[0]
        if not len(stored):
            return np.full(len(keys), -1), stored
        stored = stored[self._keys[stored].argsort(kind="stable")]
        rows = stored.take(self._keys[stored].searchsorted(keys), mode="clip")
        found = self._keys[rows] == keys
        valid[rows[found]] = False
        return np.where(found, rows, -1), valid.nonzero()[0]


class LinkMemory:
    """Remembers a few numbers for each UE and cell, while the UE goes on measuring that cell."""

    def __init__(self, slot_s: float, numbers: int) -> None:
        self._memory = Memory(slot_s)
        # A last row, with one link of nothing, stands for every new UE.
        self._cells: Ids = np.full((1, 1), _NO_LINK)
        self._starts: Indices = np.zeros(1, dtype=np.intp)
        """Where each row's links begin in `_values`."""
        self._values: Floats = np.full((numbers, 1), nan)
        """Each number's values lie together, because policies work on one number at a time."""
        self._shape = 0, 1

    def recall(self, snapshot: Snapshot) -> tuple[Floats, Floats, Ids]:
        """What was stored, shaped like the reports' cells and NaN for a new link; the time since
        each UE's last report; and the cell that served it then.

        The first is also what is stored from now on, so change it in place. The next call may too.
        """
        recalled, cells = self._memory.recall(snapshot), snapshot.reports.cells
        count, width = cells.shape
        served_by = self._cells[:, 0][recalled.rows]
        if not recalled.unchanged or cells.shape != self._shape:
            self._rebuild(cells, recalled)
        elif len(rows := rows_with(cells != self._cells[:count, :width])):
            links = self._links(cells[rows], rows)
            self._values[:, rows[:, None] * width + np.arange(width)] = self._values[:, links]
            self._cells[rows, :width] = cells[rows]
        values = self._values[:, : cells.size].reshape(len(self._values), count, width)
        return values.transpose(1, 2, 0), recalled.elapsed_s, served_by

    def _rebuild(self, cells: Ids, recalled: Recalled) -> None:
        (count, width), absent = cells.shape, recalled.absent
        if count <= _FEW_UES or width > self._cells.shape[1]:
            links = self._links(cells, recalled.rows)
        else:
            links = self._starts[recalled.rows, None] + np.arange(width)
            rows = rows_with(cells != self._cells[:, :width].take(recalled.rows, axis=0))
            links[rows] = self._links(cells[rows], recalled.rows[rows])
        # The UEs that may yet return follow, each with as many links as it had.
        away = self._cells[absent]
        linked = away != _NO_LINK
        sizes = np.add.reduce(linked, axis=1)
        links_away = (self._starts[absent, None] + np.arange(away.shape[1]))[linked]
        self._values = self._values.take(np.concatenate([links.ravel(), links_away, [-1]]), axis=1)
        starts = np.arange(0, cells.size + 1, width), cells.size + sizes.cumsum()
        self._starts, self._shape = np.concatenate(starts), (count, width)
        widest = max(sizes.tolist(), default=0)
        self._cells = np.full((len(self._starts), max(width, widest)), _NO_LINK)
        self._cells[:count, :width], self._cells[count:-1, :widest] = cells, away[:, :widest]

    def _links(self, cells: Ids, stored_rows: Indices) -> Indices:
        """Where in `_values` each link is, or -1. The UEs are the last axis, which is quickest."""
        before = self._cells.take(stored_rows, axis=0).T.copy()
        # Padding, like any cell that is named twice, gets the first that matches.
        rank = np.arange(len(before), 0, -1, dtype=np.min_scalar_type(len(before)))
        found = ((before[:, None] == cells.T.copy()) * rank[:, None, None]).max(axis=0).T
        return np.where(found, (self._starts[stored_rows] + len(before))[:, None] - found, -1)
