"""Finds traces and reads them in bounded memory."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from honor.cells import Road
from honor.errors import InputError
from honor.snapshot import Snapshot
from honor.traces.arrays import Arrays, to_arrays
from honor.traces.faults import fault_in
from honor.traces.format import (
    JOURNAL_SUFFIX,
    SUFFIX,
    Header,
    Provenance,
    header_of,
    in_current_format,
)
from honor.traces.journal import JournalReader
from honor.traces.rows import Row, decode

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Trace:
    """One run: a single file, or the segments of one recording. Its slots ascend."""

    name: str
    road: Road
    provenance: Provenance
    paths: tuple[Path, ...]

    def batches(self) -> Iterator[pa.RecordBatch]:
        """Whole rows in the current format's layout, about 16,000 reports at a time."""
        last = None
        for path in self.paths:
            for batch in map(in_current_format, filter(len, _batches(path))):
                if fault := fault_in(batch, last):
                    raise InputError(f"{path} is a damaged trace: {fault}")
                last = batch.slice(len(batch) - 1)
                yield batch

    def rows(self) -> Iterator[Row]:
        """Each Snapshot, with the decisions and outcomes that were recorded beside it."""
        for batch in self.batches():
            try:
                yield from decode(batch)
            except (ValueError, TypeError) as error:
                raise InputError(f"{self.paths[0]} is a damaged trace: {error}") from error

    def snapshots(self) -> Iterator[Snapshot]:
        return (row.snapshot for row in self.rows())

    def arrays(self) -> Iterator[Arrays]:
        for batch in self.batches():
            yield to_arrays(batch, self.road.cells)

    def count_slots(self) -> int:
        """Empty ones included. Of a Parquet file this reads the footer alone."""
        return sum(map(_count_slots, self.paths))


def open_trace(path: Path) -> Trace:
    """The one trace that is this file, or lies in this folder."""
    traces = find_traces([path])
    if len(traces) > 1:
        raise InputError(f"{path} holds {len(traces)} traces: name one of them")
    return traces[0]


def find_traces(paths: Iterable[Path]) -> list[Trace]:
    """Every trace in these files and under these folders, each once, in a stable order."""
    paths = list(paths)
    runs: dict[str | Path, dict[int, tuple[Path, Header]]] = {}
    for path in (file for given in paths for file in _files(Path(given))):
        if (header := _header(path)) is None:
            continue
        segments = runs.setdefault(header.recording or path.resolve(), {})
        # A segment that was fetched twice, or sealed meanwhile, counts once, at its fullest.
        known = segments.get(header.segment)
        if known is None or _count_slots(path) > _count_slots(known[0]):
            segments[header.segment] = path, header
    if not runs and paths:
        raise InputError(f"{paths[0]} holds no traces: its journal is empty or unreadable")
    traces = []
    for segments in runs.values():
        # A recording's road may grow, so its last segment has it whole.
        files, (*_, header) = zip(*(segments[number] for number in sorted(segments)), strict=True)
        name = header.recording or files[0].stem
        traces.append(Trace(name, header.road, header.provenance, files))
    return traces


def _files(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if not path.is_dir():
        return [path]
    files = sorted(
        file
        for file in path.rglob("[!.]*")
        if file.suffix in (SUFFIX, JOURNAL_SUFFIX) and file.is_file()
    )
    if not files:
        raise InputError(
            f"{path} holds no traces (*{SUFFIX}). `honor collect`, `honor import` and the xApp "
            "write them"
        )
    return files


def _current(path: Path) -> Path:
    """A live recorder may have sealed a journal since it was listed."""
    sealed = path.suffix == JOURNAL_SUFFIX and not path.exists()
    return path.with_suffix(SUFFIX) if sealed else path


@contextmanager
def _reading(path: Path) -> Iterator[Path]:
    try:
        yield _current(path)
    except (PermissionError, FileNotFoundError) as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
    except (OSError, UnicodeError, pa.ArrowException) as error:
        raise InputError(f"{path} is cut short, damaged or not a trace: {error}") from error


def _header(path: Path) -> Header | None:
    """`None` for a journal that a kill or a power cut left empty."""
    with _reading(path) as file:
        if file.suffix != JOURNAL_SUFFIX:
            return header_of(pq.read_schema(file), path)
        journal = JournalReader(file)
        if journal.damage:
            log.warning("%s is damaged: %s", path, journal.damage)
        return None if journal.schema is None else header_of(journal.schema, path)


def _count_slots(path: Path) -> int:
    with _reading(path) as file:
        if file.suffix == JOURNAL_SUFFIX:
            return JournalReader(file).slots
        return int(pq.read_metadata(file).num_rows)


def _batches(path: Path) -> Iterator[pa.RecordBatch]:
    with _reading(path) as file:
        if file.suffix == JOURNAL_SUFFIX:
            yield from JournalReader(file).batches()
            return
        with pq.ParquetFile(file, page_checksum_verification=True) as parquet:
            for group in range(parquet.num_row_groups):
                yield from parquet.read_row_group(group, use_threads=False).to_batches()
