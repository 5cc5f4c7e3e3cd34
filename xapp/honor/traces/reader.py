"""Finds traces and reads them in bounded memory."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from honor.cells import Road
from honor.errors import InputError
from honor.reports import QUANTITIES, ReportKind
from honor.snapshot import Snapshot
from honor.traces.arrays import Arrays, to_arrays
from honor.traces.format import (
    JOURNAL_SUFFIX,
    SUFFIX,
    Header,
    Provenance,
    header_of,
    in_current_format,
)
from honor.traces.journal import journal_batches, journal_schema
from honor.traces.rows import Row, decode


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
                if fault := _fault(batch, last):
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
    runs: dict[str | Path, dict[int, tuple[Path, Header]]] = {}
    for path in (file for given in paths for file in _files(Path(given))):
        header = _header(path)
        segments = runs.setdefault(header.recording or path.resolve(), {})
        # A segment that was fetched twice, or sealed meanwhile, counts once, at its fullest.
        known = segments.get(header.segment)
        if known is None or _count_slots(path) > _count_slots(known[0]):
            segments[header.segment] = path, header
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


def _header(path: Path) -> Header:
    with _reading(path) as file:
        journal = file.suffix == JOURNAL_SUFFIX
        return header_of(journal_schema(file) if journal else pq.read_schema(file), path)


def _count_slots(path: Path) -> int:
    with _reading(path) as file:
        if file.suffix == JOURNAL_SUFFIX:
            return sum(map(len, journal_batches(file)))
        return int(pq.read_metadata(file).num_rows)


def _batches(path: Path) -> Iterator[pa.RecordBatch]:
    with _reading(path) as file:
        if file.suffix == JOURNAL_SUFFIX:
            yield from journal_batches(file)
            return
        with pq.ParquetFile(file, page_checksum_verification=True) as parquet:
            for group in range(parquet.num_row_groups):
                yield from parquet.read_row_group(group, use_threads=False).to_batches()


def _fault(batch: pa.RecordBatch, last: pa.RecordBatch | None) -> str | None:
    flat = batch["vehicles"].flatten()
    cells = [batch["cells"], flat.field("serving"), flat.field("heard")]
    quantities = [flat.field(quantity.value) for quantity in QUANTITIES]
    required = [*batch.columns, *map(flat.field, ("vehicle", "kind", "age_s")), *cells]
    if any(array.null_count for array in required + [x.flatten() for x in cells + quantities]):
        return "a slot, vehicle, cell or measurement is null"
    slot, offset_s = (
        np.concatenate([rows[name] for rows in (last, batch) if rows is not None])
        for name in ("slot", "offset_s")
    )
    later = (np.diff(slot) > 0) | (np.diff(slot) == 0) & (np.diff(offset_s) >= 0) & (
        offset_s[1:] > 0
    )
    if not later.all():
        return "its slots do not ascend"
    times_s = np.append(offset_s, flat.field("age_s"))
    if not (np.isfinite(times_s) & (times_s >= 0)).all():
        return "an offset or an age is no length of time"
    if not np.isin(flat.field("kind"), list(ReportKind)).all():
        return "a report is of no known kind"
    if any((np.asarray(lists.flatten()) < 0).any() for lists in cells):
        return "a cell is negative"
    for lists in quantities:
        if pc.any(pc.not_equal(lists.value_lengths(), flat.field("heard").value_lengths())).as_py():
            return "a vehicle's heard cells and measurements differ in number"
        if (np.asarray(lists.flatten()) == np.inf).any():
            return "a measurement is infinite"
    return None
