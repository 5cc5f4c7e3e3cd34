"""Follows a log as `tail -F` does, across rotation and truncation."""

import os
import stat
from contextlib import suppress
from pathlib import Path

MAX_HISTORY_BYTES = 64 * 2**20
MAX_READ_BYTES = 2**20
"""At one call, so that a long log cannot hold up a decision."""
MAX_LINE_BYTES = 2**16
_SEAM_BYTES = 64


def open_regular(path: Path) -> int:
    """Opening a pipe would otherwise wait for its writer."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(0, "it is no regular file")
    return descriptor


class GrowingFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.in_history = True
        """Whether the last lines were in the file already when it was first opened."""
        self._descriptor: int | None = None
        self._history_bytes: int | None = None
        self._at = 0
        self._seam = b""
        """The last octets that were read. If they change, the file was written anew."""
        self._unended = b""

    def lines(self) -> list[str]:
        """The new lines that are whole. Raises OSError while there is no file to read."""
        if self._descriptor is None:
            self._descriptor = open_regular(self.path)
            size = os.fstat(self._descriptor).st_size
            self._history_bytes = size if self._history_bytes is None else 0
            self._start(max(self._history_bytes - MAX_HISTORY_BYTES, 0))
        descriptor = self._descriptor
        if os.pread(descriptor, len(self._seam), self._at - len(self._seam)) != self._seam:
            self._history_bytes = 0
            self._start(0)
        if not self._at:
            with suppress(OSError):  # A writer that keeps its offset leaves a hole after a cut.
                self._at = os.lseek(descriptor, 0, os.SEEK_DATA)
        self.in_history = self._at < (self._history_bytes or 0)
        data = os.pread(descriptor, MAX_READ_BYTES, self._at)
        if not data and self._has_successor(descriptor):
            self.close()
            return self.lines()
        self._at += len(data)
        self._seam = (self._seam + data[-_SEAM_BYTES:])[-_SEAM_BYTES:]
        whole, newline, unended = (self._unended + data.replace(b"\0", b"")).rpartition(b"\n")
        self._unended = unended[:MAX_LINE_BYTES]
        return whole.decode(errors="replace").splitlines() if newline else []

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def _has_successor(self, descriptor: int) -> bool:
        """A writer that was not told of the move writes on in the old file, and not in the new."""
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return False
        return status.st_size > 0 and not os.path.samestat(status, os.fstat(descriptor))

    def _start(self, at: int) -> None:
        self._at, self._seam, self._unended = at, b"", b""
