"""Lines up what a policy remembers of each UE with the rows of the next Snapshot."""

from dataclasses import dataclass

import numpy as np

from honor.reports import Floats, Ids, Indices
from honor.snapshot import Snapshot, seconds
from honor.ues import ABSENCE_S


@dataclass(frozen=True, slots=True)
class Recalled:
    rows: Indices
    """For each of the Snapshot's rows, its row in what was stored, or -1 for a new UE."""
    elapsed_s: Floats
    """Between the UE's last two reports. 0 where it has no new one, or none of its own cell."""
    absent: Indices
    """Stored rows of UEs that may yet return. Store them again, after the Snapshot's rows."""


class Memory:
    """The Controller says who is who. A UE starts afresh when its level's quantity changes."""

    def __init__(self, slot_s: float) -> None:
        self._slot_s = slot_s
        self._stored: dict[tuple[int, int], tuple[int, float]] = {}  # the row, and its time

    def recall(self, snapshot: Snapshot) -> Recalled:
        reports, now_s = snapshot.reports, snapshot.time_s(self._slot_s)
        kept = {
            key: entry
            for key, entry in self._stored.items()
            if 0 <= seconds(now_s - entry[1]) <= ABSENCE_S
        }
        identities = snapshot.identities or reports.vehicle.tolist()
        keys = zip(identities, reports.level_quantity.tolist(), strict=True)
        unmeasured = np.isnan(reports.level_db[:, 0]).tolist()
        stored, rows, elapsed_s = {}, [], []
        for row, (key, age_s) in enumerate(zip(keys, reports.age_s.tolist(), strict=True)):
            time_s = now_s - age_s
            before, last_s = kept.pop(key, (-1, time_s - self._slot_s))
            time_s = last_s if unmeasured[row] else max(time_s, last_s)
            if before >= 0 or not unmeasured[row]:
                stored[key] = row, time_s
            rows.append(before)
            elapsed_s.append(seconds(time_s - last_s))
        absent = np.array([row for row, _ in kept.values()], dtype=np.intp)
        later = enumerate(kept.items(), len(rows))
        self._stored = stored | {key: (row, last_s) for row, (key, (_, last_s)) in later}
        return Recalled(np.array(rows, dtype=np.intp), np.array(elapsed_s), absent)


class LinkMemory:
    """Remembers a few numbers for each UE and cell, while the UE goes on measuring that cell."""

    def __init__(self, slot_s: float, numbers: int) -> None:
        self._memory = Memory(slot_s)
        # A last row of nothing stands for every new UE.
        self._cells: Ids = np.full((1, 1), -2)
        self._values: Floats = np.full((1, 1, numbers), np.nan)

    def recall(self, snapshot: Snapshot) -> tuple[Floats, Floats, Ids]:
        """What was stored, shaped like the reports' cells and NaN for a new link; the time since
        each UE's last report; and the cell that served it then.

        The first is also what is stored from now on, so change it in place.
        """
        recalled, cells = self._memory.recall(snapshot), snapshot.reports.cells
        before = self._cells[recalled.rows]
        same = cells[:, :, None] == before[:, None, :]
        values = self._values[recalled.rows[:, None], same.argmax(axis=2)]
        values[~same.any(axis=2)] = np.nan

        absent, (rows, columns) = recalled.absent, cells.shape
        width = self._cells.shape[1] if len(absent) else 0
        shape = rows + len(absent) + 1, max(columns, width)
        kept_cells, kept = np.full(shape, -2), np.full((*shape, values.shape[2]), np.nan)
        kept_cells[:rows, :columns], kept[:rows, :columns] = cells, values
        if width:
            kept_cells[rows:-1, :width] = self._cells[absent]
            kept[rows:-1, :width] = self._values[absent]
        self._cells, self._values = kept_cells, kept
        return kept[:rows, :columns], recalled.elapsed_s, before[:, 0]
