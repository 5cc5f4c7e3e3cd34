"""Finds the traces that a log gave before it grew, so that its rows never count twice."""

import hashlib
import mmap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from honor.errors import InputError
from honor.traces import ImportedLog, open_trace

TRACE_ENDING = ".trace.parquet"


def describe(copy: Path, footer_rows: int) -> ImportedLog | None:
    """Of a table's copy, less its footer. `None` if it has no rows."""
    if not copy.stat().st_size:
        return None
    with copy.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content:
        # A last line without its end may yet grow, and still look whole.
        end, footer_rows = len(content), max(footer_rows, content[-1:] != b"\n")
        while end > 0 and (footer_rows or content[max(end - 2, 0) : end] == b"\n\n"):
            start = content.rfind(b"\n", 0, end - 1) + 1
            footer_rows -= end - start > 1
            end = start
        first_row = next((line.strip() for line in file if line.strip()), b"")
    return ImportedLog(hashlib.sha256(first_row).hexdigest(), end, _sha256(copy, end))


def _sha256(path: Path, size_bytes: int) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while piece := file.read(min(1 << 20, size_bytes - file.tell())):
            digest.update(piece)
    return digest.hexdigest()


class EarlierTraces:
    """The imported traces of one folder, by the first rows of their logs."""

    def __init__(self, folder: Path) -> None:
        self._logs: dict[Path, Sequence[ImportedLog]] = {}
        self._by_first_row: dict[str, set[Path]] = defaultdict(set)
        for path in folder.glob(f"*{TRACE_ENDING}"):
            with suppress(InputError):  # What cannot be read is never deleted.
                self.add(path, open_trace(path).provenance.logs)

    def add(self, trace: Path, logs: Sequence[ImportedLog]) -> None:
        self._logs[trace] = logs
        for log in logs:
            self._by_first_row[log.first_row_sha256].add(trace)

    def overlapping(self, trace: Path, logs: dict[ImportedLog, Path]) -> Iterator[tuple[Path, str]]:
        """Those that share rows with the copies `logs`: as `grown`, `same` or `longer` logs."""
        first_rows = {log.first_row_sha256 for log in logs}
        candidates = set().union(*(self._by_first_row[row] for row in first_rows)) - {trace}
        for other in sorted(filter(Path.exists, candidates)):
            earlier = self._logs[other]
            if set(earlier) == set(logs):
                # Under the same name it is this log saved again, and under another it is a copy.
                same_name = other.name.rpartition("-")[0] == trace.name.rpartition("-")[0]
                yield other, "grown" if same_name else "same"
            elif all(any(_continues(old, new, logs[new]) for new in logs) for old in earlier):
                yield other, "grown"
            elif first_rows <= {log.first_row_sha256 for log in earlier} and sum(
                log.size_bytes for log in earlier
            ) > sum(log.size_bytes for log in logs):
                yield other, "longer"


def _continues(old: ImportedLog, new: ImportedLog, copy: Path) -> bool:
    return (
        old.first_row_sha256 == new.first_row_sha256
        and old.size_bytes <= new.size_bytes
        and old.sha256 == _sha256(copy, old.size_bytes)
    )
