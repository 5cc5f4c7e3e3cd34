"""The xApp's recorder: never in a slot's way, safe against a kill, and bounded on the disk."""

import logging
import os
import re
import secrets
import sys
import threading
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import Self

import pyarrow as pa

from honor.cells import Road
from honor.decision import Decision
from honor.errors import InputError
from honor.snapshot import Snapshot
from honor.traces.format import JOURNAL_SUFFIX, SUFFIX, Header, Provenance, follows
from honor.traces.journal import Journal, seal
from honor.traces.rows import Row, encode

DEFAULT_LIMIT_BYTES = 4 << 30
"""Over a week of the paper's road with all ten RSUs busy: see docs/traces.md."""
FLUSH_S = 0.25
RETRY_S = 30.0
MAX_JOURNAL_BYTES = 16 << 20
MAX_WAITING_ROWS = 200_000
"""Slots plus vehicle reports that may wait for a stalled disk. Later ones are dropped."""
_PIECE_ROWS = 1000

# Only files named so are ever sealed or deleted. The names sort by age.
_SEGMENT = re.compile(r"recording-\d{8}T\d{6}\.\d{6}Z-[0-9a-f]{4}-\d{6,}")

log = logging.getLogger(__name__)


def _new_recording(road: Road, provenance: Provenance) -> Header:
    name = f"recording-{datetime.now(UTC):%Y%m%dT%H%M%S.%f}Z-{secrets.token_hex(2)}"
    return Header(road, provenance, name)


def _give_way() -> None:
    """Sealing a crowd's journal takes longer than a slot, and must not take the core from one."""
    if sys.platform == "linux":  # Elsewhere it would hold for the whole process.
        with suppress(OSError):
            os.nice(5)


class Recorder:
    """`record` and `follow` are for one thread, and return at once. Other threads do the I/O."""

    def __init__(
        self,
        folder: Path,
        road: Road,
        provenance: Provenance,
        limit_bytes: int = DEFAULT_LIMIT_BYTES,
    ) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot record in {folder}: {error.strerror}") from error
        self.folder = folder
        self.error: str | None = None
        """Why recording has stopped, or `None` while it works."""
        self.recorded_slots = 0
        self._limit_bytes = limit_bytes
        self._journal_bytes = min(MAX_JOURNAL_BYTES, limit_bytes // 8)
        self._header = _new_recording(road, provenance)
        self._last: tuple[int, float] | None = None
        self._waiting: deque[tuple[Header, Row]] = deque()
        # Each count has one thread that writes it, so none needs a lock.
        self._rows_in = self._rows_out = self._unqueued_slots = self._unwritten_slots = 0
        self._overflowing = False
        self._journal: Journal | None = None
        self._journal_of: Header | None = None
        self._segments = 0
        self._retry_at = 0.0
        self._closing = threading.Event()
        self._tidier = ThreadPoolExecutor(1, "trace-tidier", _give_way)
        self._tidier.submit(self._tidy)
        self._thread = threading.Thread(target=self._run, name="trace-recorder", daemon=True)
        self._thread.start()

    @property
    def dropped_slots(self) -> int:
        return self._unqueued_slots + self._unwritten_slots

    def record(self, snapshot: Snapshot, decision: Decision | None = None) -> None:
        moment = snapshot.slot, snapshot.offset_s
        if self._last is not None and not follows(self._last, moment):
            self._header = _new_recording(self._header.road, self._header.provenance)
        self._last = moment
        was_overflowing = self._overflowing
        self._overflowing = self._rows_in - self._rows_out > MAX_WAITING_ROWS
        if self._overflowing:
            self._unqueued_slots += 1
            if not was_overflowing:
                log.error("the disk of %s does not keep up: slots go unrecorded", self.folder)
            return
        row = Row.of(snapshot, decision)
        self._rows_in += row.size
        self._waiting.append((self._header, row))

    def follow(self, road: Road, provenance: Provenance) -> None:
        """A road that has only gained cells keeps its recording. Any other change starts one."""
        old = self._header
        grown = (
            set(old.road.cells) <= set(road.cells)
            and replace(road, cells=old.road.cells) == old.road
        )
        if grown and provenance == old.provenance:
            self._header = replace(old, road=road)
        else:
            self._header, self._last = _new_recording(road, provenance), None

    def close(self) -> None:
        """Write what waits and seal it. This blocks."""
        self._closing.set()
        self._thread.join()
        self._tidier.shutdown()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()

    def _run(self) -> None:
        while not self._closing.wait(FLUSH_S):
            self._drain()
        self._drain()
        self._end_segment()

    def _drain(self) -> None:
        while self._waiting:
            # A backlog goes out in small pieces, so that a segment stays near its size.
            taken: list[tuple[Header, Row]] = []
            size = 0
            while self._waiting and len(taken) < 64 and size < _PIECE_ROWS:
                taken.append(self._waiting.popleft())
                size += taken[-1][1].size
            for header, entries in groupby(taken, key=lambda entry: entry[0]):
                rows = [row for _, row in entries]
                if self._write(header, rows):
                    self.recorded_slots += len(rows)
                else:
                    self._unwritten_slots += len(rows)
                self._rows_out += sum(row.size for row in rows)

    def _write(self, header: Header, rows: list[Row]) -> bool:
        if time.monotonic() < self._retry_at:
            return False
        try:
            self._journal_for(header).append(encode(rows))
        except (OSError, OverflowError, pa.ArrowException) as error:
            self.error = f"cannot record in {self.folder}: {error}"
            log.error("%s. Steering goes on; next try in %.0f s", self.error, RETRY_S)
            self._retry_at = time.monotonic() + RETRY_S
            self._end_segment()
            return False
        if self.error:
            self.error = None
            log.warning("recording in %s again", self.folder)
        return True

    def _journal_for(self, header: Header) -> Journal:
        if self._journal and (
            header != self._journal_of or self._journal.size_bytes >= self._journal_bytes
        ):
            self._end_segment()
        if self._journal is None:
            if not self._journal_of or header.recording != self._journal_of.recording:
                self._segments = 0
            self._journal_of = header
            path = self.folder / f"{header.recording}-{self._segments:06d}{JOURNAL_SUFFIX}"
            self._journal = Journal(path, replace(header, segment=self._segments))
            self._segments += 1
        return self._journal

    def _end_segment(self) -> None:
        if self._journal:
            self._journal.close()
            self._journal = None
            with suppress(RuntimeError):  # The interpreter is exiting; the next start seals it.
                self._tidier.submit(self._tidy)

    def _tidy(self) -> None:
        """Seal finished and abandoned journals, then delete the oldest segments over the limit."""
        for path in self._own(JOURNAL_SUFFIX):
            try:
                seal(path)
            except (OSError, pa.ArrowException) as error:
                log.error("%s stays a journal: %s", path, error)
        # The next journal grows to its full size, and is sealed, before this runs again.
        room_bytes = self._limit_bytes - 2 * self._journal_bytes
        for path in reversed(self._own(SUFFIX)):
            with suppress(FileNotFoundError):
                room_bytes -= path.stat().st_size
                if room_bytes < 0:
                    path.unlink()
                    log.info("deleted %s to stay under the size limit", path)

    def _own(self, suffix: str) -> list[Path]:
        return sorted(p for p in self.folder.glob(f"*{suffix}") if _SEGMENT.fullmatch(p.stem))
