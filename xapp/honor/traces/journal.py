"""A recording's open segment, since Parquet is unreadable until it is closed.

It is a series of Arrow IPC messages: the schema, then blocks of rows. From format 2 on, each block
is followed by its CRC-32 in eight bytes, because Arrow has no checksum of its own.
"""

import fcntl
import logging
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from honor.files import replacing
from honor.traces import format_1
from honor.traces.faults import fault_in
from honor.traces.format import SUFFIX, Header, in_current_format, schema_with
from honor.traces.writer import GROUP_ROWS, parquet_file

DAMAGED_SUFFIX = ".damaged"
_MESSAGE_START = b"\xff\xff\xff\xff"  # Arrow's continuation indicator
_NEXT_MESSAGE = re.compile(rb"\xff{4}(?!\xff)")  # Its length follows, a multiple of 8.
_CHECKSUM_BYTES = 8  # Arrow aligns its messages to this.
_UNREADABLE = (pa.ArrowException, OSError, EOFError, ValueError)

log = logging.getLogger(__name__)


def _checksum(message: bytes | pa.Buffer) -> bytes:
    return zlib.crc32(message).to_bytes(_CHECKSUM_BYTES, "little")


class Journal:
    """Appends batches straight to the kernel, and holds a lock that says it is alive."""

    def __init__(self, path: Path, header: Header) -> None:
        self.path = path
        self.size_bytes = 0
        # Locked before it has its name, so that no other recorder takes it for abandoned.
        with replacing(path) as unnamed:
            self._file = unnamed.open("wb", buffering=0)
            try:
                fcntl.flock(self._file, fcntl.LOCK_EX)
                self._write(schema_with(header).serialize().to_pybytes())
            except OSError:
                self._file.close()
                raise

    def append(self, batch: pa.RecordBatch) -> None:
        message = batch.serialize().to_pybytes()
        self._write(message + _checksum(message))

    def _write(self, message: bytes) -> None:
        rest = memoryview(message)
        while rest:
            rest = rest[self._file.write(rest) :]
        self.size_bytes += len(message)

    def close(self) -> None:
        self._file.close()


class JournalReader:
    """Every block that can be read. A last one that was cut short is no damage: kills do that."""

    def __init__(self, path: Path) -> None:
        self._content = path.read_bytes()
        self._buffer = pa.py_buffer(self._content)
        self._blocks: list[pa.RecordBatch] = []
        self._lost_bytes = 0
        self.schema: pa.Schema | None = None
        """`None` if the journal is empty, or its header cannot be read."""
        try:
            message, position = self._message(0)
            self.schema = pa.ipc.read_schema(message)
        except _UNREADABLE:
            self._lost_bytes = 0 if self._is_cut_short(0) else len(self._content)
        else:
            self._read_blocks(position, checksums=not self.schema.equals(format_1.SCHEMA))

    @property
    def slots(self) -> int:
        return sum(map(len, self._blocks))

    @property
    def damage(self) -> str | None:
        if not self._lost_bytes:
            return None
        return f"{self._lost_bytes:,} bytes cannot be read, and {self.slots:,} slots can"

    def batches(self) -> Iterator[pa.RecordBatch]:
        """Of the size of a row group."""
        held, rows = [], 0
        for number, block in enumerate(self._blocks, 1):
            held.append(block)
            rows += len(block) + len(block["vehicles"].values)
            if rows >= GROUP_ROWS or number == len(self._blocks):
                yield from pa.Table.from_batches(held).combine_chunks().to_batches()
                held, rows = [], 0

    def _read_blocks(self, position: int, *, checksums: bool) -> None:
        read_to = position
        while position < len(self._content):
            try:
                block, end = self._block(position, checksums=checksums)
            except _UNREADABLE:
                found = _NEXT_MESSAGE.search(self._content, position + 1)
                position = found.start() if found else len(self._content)
            else:
                self._blocks.append(block)
                self._lost_bytes += position - read_to
                position = read_to = end
        if not self._is_cut_short(read_to):
            self._lost_bytes += len(self._content) - read_to

    def _message(self, position: int) -> tuple[pa.ipc.Message, int]:
        source = pa.BufferReader(self._buffer[position:])
        return pa.ipc.read_message(source), position + source.tell()

    def _block(self, position: int, *, checksums: bool) -> tuple[pa.RecordBatch, int]:
        message, end = self._message(position)
        if checksums:
            start, end = end, end + _CHECKSUM_BYTES
            if self._content[start:end] != _checksum(self._buffer[position:start]):
                raise ValueError("wrong checksum")
        block = pa.ipc.read_record_batch(message, self.schema)
        block.validate(full=True)
        if not checksums and (fault := fault_in(in_current_format(block))):
            raise ValueError(fault)
        return block, end

    def _is_cut_short(self, position: int) -> bool:
        """Whether the rest is the start of one message, which the file ends before."""
        if not _MESSAGE_START.startswith(self._content[position : position + 4]):
            return False
        try:
            return self._message(position)[1] + _CHECKSUM_BYTES > len(self._content)
        except _UNREADABLE as error:
            return len(self._content) - position < 8 or "Expected to" in str(error)


def seal(path: Path) -> None:
    """Turn a journal into a Parquet segment, unless a recorder is still writing it."""
    with suppress(BlockingIOError, FileNotFoundError), path.open("rb+") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        for leftover in path.parent.glob(f".{path.stem}{SUFFIX}.*.partial"):
            leftover.unlink()
        journal = JournalReader(path)
        if journal.slots:
            with parquet_file(path.with_suffix(SUFFIX), journal.schema) as writer:
                for batch in journal.batches():
                    writer.write_batch(batch)
        if journal.damage:
            kept = path.rename(path.with_name(path.name + DAMAGED_SUFFIX))
            log.error("%s is damaged: %s. It is kept as %s", path, journal.damage, kept.name)
        else:
            path.unlink()
