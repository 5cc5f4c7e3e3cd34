"""Writes one trace file, which appears whole or not at all."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import pyarrow as pa
import pyarrow.parquet as pq

from honor.cells import Road
from honor.decision import Decision
from honor.errors import InputError
from honor.files import replacing
from honor.snapshot import Snapshot
from honor.traces.format import Header, Provenance, follows, schema_with
from honor.traces.rows import Row, encode

GROUP_ROWS = 16_384
"""Slots plus vehicle reports in a row group. It bounds a writer's and a reader's memory."""


@contextmanager
def parquet_file(path: Path, schema: pa.Schema) -> Iterator[pq.ParquetWriter]:
    """A writer whose file takes the name `path` once it is complete and on the disk."""
    with (
        replacing(path) as draft,
        draft.open("wb") as file,
        pq.ParquetWriter(
            file, schema, compression="zstd", write_page_checksum=True, write_statistics=["slot"]
        ) as writer,
    ):
        yield writer


class TraceWriter:
    """A context manager. If its block raises, no file is left."""

    def __init__(self, path: Path, road: Road, provenance: Provenance) -> None:
        self.path = path
        self._schema = schema_with(Header(road, provenance))
        self._held: list[Row] = []
        self._held_rows = 0
        self._last: tuple[int, float] | None = None

    def __enter__(self) -> Self:
        self._file = self._open()
        self._file.__enter__()
        return self

    def __exit__(self, *raised: object) -> None:
        self._file.__exit__(*raised)  # type: ignore[arg-type]

    @contextmanager
    def _open(self) -> Iterator[None]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with parquet_file(self.path, self._schema) as self._writer:
                yield
                self._flush()
        except OSError as error:
            raise InputError(f"cannot write {self.path}: {error.strerror or error}") from error

    def add(self, snapshot: Snapshot, decision: Decision | None = None) -> None:
        time = snapshot.slot, snapshot.offset_s
        if self._last is not None and not follows(self._last, time):
            raise ValueError(f"slot {snapshot.slot} does not follow slot {self._last[0]}")
        self._last = time
        self._held.append(row := Row.of(snapshot, decision))
        self._held_rows += row.size
        if self._held_rows >= GROUP_ROWS:
            self._flush()

    def add_batch(self, batch: pa.RecordBatch) -> None:
        """Rows that are encoded already, and that follow those before them."""
        self._flush()
        self._writer.write_batch(batch)
        self._last = batch["slot"][-1].as_py(), batch["offset_s"][-1].as_py()

    def _flush(self) -> None:
        if self._held:
            self._writer.write_batch(encode(self._held))
        self._held, self._held_rows = [], 0


def write_trace(
    path: Path, road: Road, provenance: Provenance, snapshots: Iterable[Snapshot]
) -> None:
    with TraceWriter(path, road, provenance) as writer:
        for snapshot in snapshots:
            writer.add(snapshot)
