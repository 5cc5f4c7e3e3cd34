"""Carries what a CU's file tells to an xApp on another machine, as lines of JSON over TCP.

The forwarder listens beside the CU, and the xApp dials it. Nothing travels the other way.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from honor.errors import cannot_listen
from honor.sources.entries import Cells, Entry, Feed, Happened, Measured, Stack
from honor.sources.oai_stats import OaiStats
from honor.sources.ocudu_log import OcuduLog

POLL_S = 0.02
KEEPALIVE_S = 0.5
SILENCE_S = 3.0
RETRY_S = 1.0
MAX_XAPPS = 16
MAX_LINE_BYTES = 16 * 2**20
MAX_WAITING_BATCHES = 500
_CLOCK_DRIFT = 1e-3
"""Far more than two machines' clocks drift apart, in seconds per second."""

log = logging.getLogger(__name__)


class Batch(BaseModel):
    version: Literal[1] = 1
    stack: Stack
    sent_s: float = Field(allow_inf_nan=False)
    """On the forwarder's own steady clock."""
    problem: str | None = Field(max_length=5000)
    entries: list[Annotated[Entry, Field(discriminator="type")]]


def open_file(stack: Stack, path: Path) -> Feed:
    return OaiStats(path) if stack == "oai" else OcuduLog(path)


async def forward(
    stack: Stack, feed: Feed, host: str, port: int, listening: Callable[[int], object]
) -> None:
    """Runs until it is cancelled. `listening` gets the port."""
    xapps: set[asyncio.StreamWriter] = set()
    cells: list[Entry] = []

    def line(entries: list[Entry]) -> bytes:
        batch = Batch(stack=stack, sent_s=time.monotonic(), problem=feed.problem, entries=entries)
        return batch.model_dump_json().encode() + b"\n"

    def connected(_: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(xapps) >= MAX_XAPPS:
            writer.close()
            return
        log.info("An xApp has connected from %s", writer.get_extra_info("peername")[0])
        xapps.add(writer)
        writer.write(line(cells))

    try:
        server = await asyncio.start_server(connected, host, port)
    except OSError as error:
        raise cannot_listen("the xApp", host, port, error) from error
    listening(server.sockets[0].getsockname()[1])
    sent_at, problem = -inf, None
    try:
        while True:
            entries = feed.read()
            cells = [*cells, *(entry for entry in entries if isinstance(entry, Cells))][-1:]
            if feed.problem and not problem:
                log.warning("%s", feed.problem)
            problem = feed.problem
            if entries or time.monotonic() - sent_at > KEEPALIVE_S:
                data, sent_at = line(entries), time.monotonic()
                for xapp in list(xapps):
                    if xapp.is_closing() or xapp.transport.get_write_buffer_size() > MAX_LINE_BYTES:
                        xapps.discard(xapp)
                        xapp.transport.abort()
                    else:
                        xapp.write(data)
            await asyncio.sleep(POLL_S)
    finally:
        server.close()
        for xapp in xapps:
            xapp.transport.abort()


class Forwarded:
    """The xApp's end. It dials at the first `read`, on the running event loop, and keeps trying."""

    def __init__(self, stack: Stack, address: str) -> None:
        self.problem: str | None = f"the forwarder at {address} has not answered yet"
        self._stack = stack
        self._address = address
        self._waiting: list[tuple[float, list[Entry]]] = []
        self._task: asyncio.Task[None] | None = None

    def read(self) -> list[Entry]:
        self._task = self._task or asyncio.create_task(self._stay_connected())
        waiting, self._waiting, now = self._waiting, [], time.monotonic()
        return [_older(entry, now - sent_at) for sent_at, entries in waiting for entry in entries]

    def close(self) -> None:
        if self._task:
            self._task.cancel()

    async def _stay_connected(self) -> None:
        while True:
            try:
                await self._receive()
            except ValidationError:
                cause = "it is no `honor forward` of this version"
            except TimeoutError:
                cause = f"it said nothing for {SILENCE_S:.0f} s"
            except (OSError, ValueError) as error:
                cause = str(error)
            self.problem = f"the forwarder at {self._address}: {cause}"
            await asyncio.sleep(RETRY_S)

    async def _receive(self) -> None:
        host, _, port = self._address.rpartition(":")
        async with asyncio.timeout(SILENCE_S):
            reader, writer = await asyncio.open_connection(
                host.strip("[]"), int(port), limit=MAX_LINE_BYTES
            )
        # The quickest batch shows how the two clocks differ, and so how long each other one took.
        difference_s, heard_at = inf, time.monotonic()
        try:
            while True:
                async with asyncio.timeout(SILENCE_S):
                    data = await reader.readline()
                if not data.endswith(b"\n"):
                    raise ConnectionError("it has closed the connection")
                batch, now = Batch.model_validate_json(data), time.monotonic()
                if batch.stack != self._stack:
                    raise ValueError(f"it reads {batch.stack}, and the node is {self._stack}")
                difference_s += (now - heard_at) * _CLOCK_DRIFT
                difference_s, heard_at = min(difference_s, now - batch.sent_s), now
                self.problem = batch.problem
                self._waiting.append((batch.sent_s + difference_s, batch.entries))
                del self._waiting[:-MAX_WAITING_BATCHES]
        finally:
            with suppress(OSError):
                writer.close()


def _older(entry: Entry, by_s: float) -> Entry:
    if isinstance(entry, Measured | Happened):
        return replace(entry, age_s=min(entry.age_s + max(by_s, 0.0), 1e10))
    return entry
