"""Rows from any number of files, in any order, put in order of time on the disk."""

import cmath
import marshal
import math
import sqlite3
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from honor.errors import InputError
from honor_training.importers.rows import Row

MAX_CELLS = 2000
_SAMPLE_ROWS = 20_000
_MAX_ID = 2**62


@dataclass(frozen=True, slots=True)
class Clock:
    period_s: float
    phase_s: float

    def slot(self, time_s: float) -> int:
        return round((time_s - self.phase_s) / self.period_s)


def numeric_id(ue: str) -> int | None:
    plain = ue.isascii() and ue.isdigit() and len(ue) < 20
    return int(ue) if plain and int(ue) < _MAX_ID else None


class Spool:
    def __init__(self) -> None:
        self._db = sqlite3.connect("")  # A temporary file that SQLite deletes, whatever happens.
        self._db.execute("create table rows (time_s real, row blob)")
        self._db.execute("create table seen (ue text primary key) without rowid")
        self.cells: set[str] = set()
        self.largest_id = 0
        self.count = 0

    def close(self) -> None:
        self._db.close()

    def add(self, rows: Iterable[Row]) -> None:
        self._db.executemany("insert into rows values (?, ?)", map(self._packed, rows))

    def _packed(self, row: Row) -> tuple[float, bytes]:
        self.count += 1
        self.largest_id = max(self.largest_id, numeric_id(row.ue) or 0)
        self.cells.update(row.sinr_db)
        if row.serving is not None:
            self.cells.add(row.serving)
        if len(self.cells) > MAX_CELLS:
            raise InputError(f"the logs name over {MAX_CELLS} cells: check the cells' columns")
        return row.time_s, marshal.dumps(tuple(row))

    def rows(self) -> Iterator[Row]:
        self._db.execute("create index if not exists by_time on rows (time_s)")
        for (packed,) in self._db.execute("select row from rows order by time_s, rowid"):
            yield Row(*marshal.loads(packed))

    def first_sight(self, ue: str) -> bool:
        return self._db.execute("insert or ignore into seen values (?)", (ue,)).rowcount == 1

    def forget_sights(self) -> None:
        self._db.execute("delete from seen")

    def usual_step_s(self) -> float | None:
        """The median time from one report of a UE to its next, over the start of the logs."""
        last_s: dict[str, float] = {}
        steps_s = []
        for row in islice((row for row in self.rows() if row.serving), _SAMPLE_ROWS):
            if (step_s := row.time_s - last_s.get(row.ue, row.time_s)) > 0:
                steps_s.append(step_s)
            last_s[row.ue] = row.time_s
        return statistics.median_low(steps_s) if steps_s else None

    def clock(self, period_s: float) -> Clock:
        """Slots are centred on the reports, so that jitter never carries one into the next."""
        turns = (row.time_s / period_s % 1 for row in islice(self.rows(), _SAMPLE_ROWS))
        mean = sum((cmath.rect(1, math.tau * turn) for turn in turns), 0j)
        return Clock(period_s, round(cmath.phase(mean) / math.tau, 3) * period_s)
