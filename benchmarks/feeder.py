"""Feeds an xApp reports that were encoded beforehand, over RMR, from the tests' scripted RIC."""

import asyncio
import ctypes
import json
import os
import sys
import tempfile
import time
from collections import Counter
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
from prometheus_client.parser import text_string_to_metric_families

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from honor.cells import format_cell
from honor.e2 import e2ap
from honor.e2.e2ap.messages import ControlAcknowledge
from honor.e2.node import Node
from honor.ric.osc.rmr import Message, MessageType, encode_frame
from scripted_ric import ScriptedRic, name_of, until

HONOR_XAPP = [sys.executable, "-m", "honor_cli", "xapp"]


class Feeder(ScriptedRic):
    def __init__(self, cells, named=False, nodes=None):
        self.names = {cell: name_of(cell) for cell in cells}
        nodes = nodes or [Node([cell], named=named) for cell in cells]
        super().__init__(dict(zip(self.names.values(), nodes, strict=True)))
        self.controls = []
        """Each with the time of its arrival."""
        self._answered = asyncio.Event()

    def settings(self, **changes):
        return super().settings(cells=[format_cell(cell) for cell in self.names], **changes)

    async def connect(self):
        cells = {name: cell for cell, name in self.names.items()}
        self.reportings, self.instances = {}, {}
        for key, (name, _, reporting) in self.subscriptions.items():
            self.reportings[cells[name]] = reporting
            self.instances[cells[name]] = int(key.removeprefix("rest-"))
        _, self.socket = await asyncio.open_connection(*self.xapp_address.split(":"))

    def frame(self, cell, pdu, mtype=MessageType.RIC_INDICATION):
        instance = self.instances[cell]
        return encode_frame(Message(mtype, pdu, self.names[cell], instance, trace_bytes=200))

    def write(self, frames):
        for frame in frames:  # One at a time, as an E2 termination does.
            self.socket.write(frame)

    async def finish_slot(self):
        """In lock step, the answer to a health check follows the slot's last control."""
        self._answered.clear()
        check = Message(MessageType.RIC_HEALTH_CHECK_REQ, source=self.rmr.source)
        self.socket.write(encode_frame(check))
        await asyncio.wait_for(self._answered.wait(), 60)

    def take_controls(self):
        """Per control: when it came, its request and what it commands."""
        taken, self.controls = self.controls, []
        requests = [(at, e2ap.decode(one.payload), self.nodes[one.meid]) for at, one in taken]
        return [(at, request, node.command(request)) for at, request, node in requests]

    def acknowledge(self, cell, request):
        pdu = e2ap.encode(ControlAcknowledge(request.request, request.function))
        self.write([self.frame(cell, pdu, MessageType.RIC_CONTROL_ACK)])

    async def metrics(self):
        port = next(iter(self.subscriptions.values()))[1]["ClientEndpoint"]["HTTPPort"]
        async with aiohttp.request("GET", f"http://127.0.0.1:{port}/metrics") as answer:
            return await answer.text()

    def _receive(self, message):
        if message.mtype == MessageType.RIC_CONTROL_REQ:
            self.controls.append((time.monotonic(), message))
        elif message.mtype == MessageType.RIC_HEALTH_CHECK_RESP:
            self._answered.set()
        else:
            super()._receive(message)
            self.received.clear()


@asynccontextmanager
async def feeding(cells, named=False, nodes=None):
    feeder = Feeder(cells, named, nodes)
    await feeder.start()
    try:
        yield feeder
    finally:
        await feeder.stop()


@asynccontextmanager
async def process(command, **variables):
    """Its last line of output, read as JSON, becomes its `result` once it has been stopped."""
    hidden = ("HONOR_", "RMR_", "DBAAS_", "XAPP_", "CONFIG_FILE")
    environment = {key: value for key, value in os.environ.items() if not key.startswith(hidden)}
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as log:
        child = await asyncio.create_subprocess_exec(
            *map(str, command), stdout=output, stderr=log, env=environment | variables
        )
        try:
            yield child
        finally:
            if child.returncode is None:
                child.terminate()
            if await child.wait():
                log.seek(0)
                print(log.read()[-4000:].decode(), file=sys.stderr)
        output.seek(0)
        child.result = json.loads(output.readlines()[-1])


@asynccontextmanager
async def our_xapp(feeder, command=HONOR_XAPP, **settings):
    with tempfile.NamedTemporaryFile("w", suffix=".json") as config:
        json.dump(feeder.settings(**settings), config)
        config.flush()
        async with process([*command, "--json", "--config", config.name]) as xapp:
            await until(lambda: xapp.returncode or len(feeder.subscribed) == len(feeder.nodes), 600)
            await feeder.connect()
            yield xapp


def counts_in(metrics):
    """By name and label values."""
    families = text_string_to_metric_families(metrics)
    return Counter({(s.name, *s.labels.values()): s.value for f in families for s in f.samples})


def memory_mib(pid="self"):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) / 256


def cpu_s(pid):
    """Of all its threads, to the nanosecond while they sleep."""
    clock = ctypes.c_int()
    ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock))
    return time.clock_gettime(clock.value)
