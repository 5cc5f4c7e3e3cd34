"""The xApp, the bridge and Redis as three processes in real time: `make test-faults`."""

import asyncio
import json
import os
import socket
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import aiohttp
import pytest_asyncio

import faulty_bridge
from honor.cells import Road
from honor_bridge.xapp_settings import xapp_settings
from scripted_ric import until
from support import HONOR, program
from witness import breaches

SEED = int(os.environ.get("FAULT_SEED", 1))
PIPE = asyncio.subprocess.PIPE


def lasting_ports(*names):
    """Below the kernel's ephemeral range, so that no connection takes one from a dead process."""
    ports, candidates = {}, iter(range(10_000 + os.getpid() % 1000 * 20, 32_768))
    with ExitStack() as stack:
        while len(ports) < len(names):
            probe = stack.enter_context(socket.socket())
            with suppress(OSError):
                probe.bind(("127.0.0.1", port := next(candidates)))
                ports[names[len(ports)]] = port
    return ports


class Site:
    def __init__(self, folder):
        self.ports = ports = lasting_ports("xapp", "bridge", "redis", "data", "routes", "rmr")
        self.traces = folder / "traces"
        self.processes = {}
        self.lives = []
        """The witness's events, for each start of the bridge."""
        self.logs = []
        self._readers = []
        settings = xapp_settings(
            Road(faulty_bridge.CELLS, capacity=1),
            {"http": ports["bridge"], "rmr": ports["rmr"]},
            False,
        ) | {
            "http_port": ports["xapp"],
            "rmr_port": ports["data"],
            "rmr_route_port": ports["routes"],
            "redis_host": "127.0.0.1",
            "redis_port": ports["redis"],
            "record_dir": str(self.traces),
            "policy": "threshold",  # It hands over at every chance.
            "guard": False,  # Its vehicles bounce by design.
        }
        (config := folder / "xapp.json").write_text(json.dumps(settings))
        redis = ["--bind", "127.0.0.1", "--port", ports["redis"], "--save", "", "--dir", folder]
        bridge = [ports[name] for name in ("bridge", "rmr", "routes", "redis")]
        self._commands = {
            "xapp": [*HONOR, "xapp", "--steer", "--config", config],
            "bridge": [sys.executable, faulty_bridge.__file__, SEED, *bridge],
            "redis": [program("redis-server"), *redis, "--logfile", "/dev/null"],
        }

    async def start(self, name):
        """Returns once its port is open."""
        hidden = ("HONOR_", "RMR_", "DBAAS_", "XAPP_")
        self.processes[name] = process = await asyncio.create_subprocess_exec(
            *map(str, self._commands[name]),
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            env={key: value for key, value in os.environ.items() if not key.startswith(hidden)},
        )
        self._readers.append(asyncio.create_task(self._read(process.stderr, self.logs, bytes)))
        if name == "bridge":
            self.lives.append(events := [])
            self._readers.append(
                asyncio.create_task(self._read(process.stdout, events, json.loads))
            )
        await self.until(lambda: self._listens(name))

    async def kill(self, name):
        process = self.processes.pop(name)
        process.kill()
        await process.wait()
        if name == "xapp":
            await self.slots(5)  # Its last controls are then all on record.
            self.lives[-1].append({"event": "killed", "at": self.events("control")[-1]["at"]})

    async def close(self):
        for process in self.processes.values():
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
        await asyncio.gather(*self._readers)
        print(b"".join(self.logs[-60:]).decode())

    async def until(self, condition):
        def met():
            dead = [name for name, one in self.processes.items() if one.returncode is not None]
            assert not dead, b"".join(self.logs[-40:]).decode()
            return condition()

        return await until(met)

    def events(self, kind, since=0.0):
        return [e for e in self.lives[-1] if e["at"] >= since and e["event"] == kind]

    @property
    def slot(self):
        return next((e["slot"] for e in reversed(self.lives[-1]) if e["event"] == "slot"), 0)

    async def slots(self, count):
        end = self.slot + count
        await self.until(lambda: self.slot >= end)

    async def steers(self, cell=None):
        """Waits for a control, from or to `cell`, that rests on a report that is yet to come."""
        slot, events = self.slot, self.lives[-1]
        seen = len(events)
        await self.until(
            lambda: any(
                e.get("basis", 0) > slot and cell in (None, e["source"], e["target"])
                for e in events[seen:]
            )
        )

    def order(self, faults):
        self.processes["bridge"].stdin.write(f"{faults}\n".encode())

    async def get(self, name, path):
        async with aiohttp.request("GET", f"http://127.0.0.1:{self.ports[name]}{path}") as answer:
            return await answer.json()

    async def status(self):
        return await self.get("xapp", "/ric/v1/status")

    def stopwatch(self):
        """Seconds from now, less those in which a busy machine gave our processes no CPU."""
        pids = [os.getpid(), *(process.pid for process in self.processes.values())]

        def clock():
            stats = (Path(f"/proc/{pid}/schedstat") for pid in pids)
            queued_ns = sum(int(path.read_text().split()[1]) for path in stats if path.exists())
            return time.monotonic() - queued_ns / 1e9

        start = clock()
        return lambda: clock() - start

    def _listens(self, name):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.ports[name])) == 0

    @staticmethod
    async def _read(stream, into, parse):
        async for line in stream:
            if line.endswith(b"\n"):
                into.append(parse(line))


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def processes(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("site"))
    try:
        await asyncio.gather(*map(site.start, ("redis", "bridge", "xapp")))
        yield site
    finally:
        await site.close()


@pytest_asyncio.fixture(loop_scope="module")
async def site(processes):
    """Steering before each test, and the invariant over all that has happened after it."""
    await processes.steers()
    yield processes
    processes.order("")
    assert [breach for events in processes.lives if events for breach in breaches(events)] == []
