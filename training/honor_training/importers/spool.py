"""Rows from any number of files, in any order, put in order of time on the disk."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from honor.reports import Ids, Indices, Mask
from honor_training.importers.database import Database, quoted


class Role(IntEnum):
    """How a row gives a value. Of two levels of one cell and time, the later role is kept."""

    LISTED = 0
    """A level beside its cell's id, as in a list of neighbours."""
    FIXED = 1
    """A level in a column of its own cell."""
    SERVING = 2
    SCALAR = 3


ENTRY = np.dtype([("value", "<f8"), ("cell", "<i2"), ("what", "i1"), ("role", "i1")])
"""One value. `what` is an index in `MEASUREMENTS`. A scalar's `cell` is the one that counted it."""

_SCHEMA = pa.schema(
    {
        "time_us": pa.int64(),
        "ue": pa.int32(),
        "serving": pa.int16(),
        "paces": pa.bool_(),
        "entries": pa.binary(),
    }
)
_SAMPLE_ROWS = 20_000
_LEAST_PHASE_AGREEMENT = 0.2


class Rows(NamedTuple):
    """UEs and cells are the codes of their labels."""

    time_us: Ids
    ue: Ids
    serving: Ids
    paces: Mask
    """The rows that name a serving cell, or say that there is none. They show the period."""
    sizes: Indices
    entries: NDArray[Any]
    """Of type `ENTRY`: `sizes` of them for each row."""


@dataclass(frozen=True, slots=True)
class Clock:
    period_us: int
    start_us: int
    """When slot 0 starts."""

    def slot(self, time_us: Ids) -> Ids:
        return (time_us - self.start_us) // self.period_us


class Spool:
    def __init__(self, database: Database, rows: Iterable[Rows]) -> None:
        path = database.folder / "rows.parquet"
        self._sql, self._file = (
            database.sql,
            f"read_parquet({quoted(path)}, file_row_number = true)",
        )
        self.count, paced = 0, False
        self._widest = 1
        with pq.ParquetWriter(
            path, _SCHEMA, compression="none", use_dictionary=False, write_statistics=False
        ) as writer:
            for some in rows:
                writer.write_batch(_packed(some))
                self.count += len(some.ue)
                paced |= bool(some.paces.any())
                self._widest = max(self._widest, int(some.sizes.max(initial=0)))
        # The first reports of the first UEs show the logs' period and phase.
        reports = "WHERE paces" if paced else ""
        self._sample = self._sql.execute(
            f"SELECT ue, time_us FROM {self._file} {reports} ORDER BY ALL LIMIT {_SAMPLE_ROWS}"
        ).fetchnumpy()

    def usual_step_s(self) -> float | None:
        """The median time from one report of a UE to its next."""
        steps_us = np.diff(self._sample["time_us"])[np.diff(self._sample["ue"]) == 0]
        steps_us = np.sort(steps_us[steps_us > 0])
        return int(steps_us[(len(steps_us) - 1) // 2]) / 1e6 if len(steps_us) else None

    def clock(self, period_s: float) -> Clock:
        """Slots are centred on the reports, so that jitter never carries one into the next.

        Samples that come at any phase go to the slot at whose end they are known.
        """
        period_us = round(period_s * 1e6)
        turns = np.exp(2j * np.pi * (self._sample["time_us"] % period_us) / period_us)
        if not len(turns) or abs(turns.mean()) < _LEAST_PHASE_AGREEMENT:
            return Clock(period_us, -period_us)
        phase = round(float(np.angle(turns.mean())) / (2 * np.pi), 3)
        return Clock(period_us, round((phase - 0.5) * period_us))

    def whole_slots(self, clock: Clock, most_rows: int) -> Iterator[Rows]:
        """In order of time, and within one time in the files' order."""
        query = f"SELECT {', '.join(_SCHEMA.names)} FROM {self._file} ORDER BY 1, file_row_number"
        most_rows = max(1, min(most_rows, 400_000 // self._widest))
        held: list[pa.RecordBatch] = []
        for batch in self._sql.sql(query).to_arrow_reader(most_rows):
            slots = clock.slot(batch["time_us"].to_numpy())
            if last := int(slots.searchsorted(slots[-1])):
                yield _unpacked([*held, batch.slice(0, last)])
                held = []
            elif held and clock.slot(held[0]["time_us"].to_numpy())[0] != slots[0]:
                yield _unpacked(held)
                held = []
            held.append(batch.slice(last))
        if held:
            yield _unpacked(held)


def _packed(rows: Rows) -> pa.RecordBatch:
    """A row's entries travel through the sort as one string of bytes."""
    offsets = (np.append(0, rows.sizes).cumsum() * ENTRY.itemsize).astype(np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(rows.entries.view(np.uint8))]
    entries = pa.Array.from_buffers(pa.binary(), len(rows.ue), buffers)
    return pa.record_batch(
        [rows.time_us, rows.ue, rows.serving, rows.paces, entries], schema=_SCHEMA
    )


def _unpacked(batches: list[pa.RecordBatch]) -> Rows:
    batch = pa.concat_batches(batches)
    packed = batch["entries"]
    _, offsets, content = packed.buffers()
    ends = np.frombuffer(offsets, np.int32)[packed.offset :][: len(batch) + 1] // ENTRY.itemsize
    entries = np.frombuffer(content or b"", ENTRY, int(ends[-1]))[ends[0] :]
    time_us, ue, serving = (np.asarray(batch[name], dtype=np.int64) for name in _SCHEMA.names[:3])
    return Rows(time_us, ue, serving, np.asarray(batch["paces"]), np.diff(ends), entries)
