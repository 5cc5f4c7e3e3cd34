"""Runs simulator, bridge and xApp as three processes on free loopback ports."""

import asyncio
import json
import os
import socket
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiohttp

from honor.controller import campaign_controller
from honor.metrics import RunMetrics
from honor.oam.live.routes import page_url
from honor.policies import make_policy
from honor.policies.huc.metrics import metrics_from
from honor.service.config import load_settings
from honor_bridge.processes import Child, ProcessDied, child
from honor_bridge.settings import LOCK_STEP
from honor_bridge.trial import Trial
from honor_bridge.xapp_settings import HOST, xapp_settings
from honor_sim import road_of

POLL_S = 0.1
SUBSCRIBE_TIMEOUT_S = 300
FLEXRIC_E2_PORT = 36421  # Fixed in its source, like the port for xApps
_PLATFORM_VARIABLES = ("HONOR_", "RMR_", "DBAAS_", "XAPP_DESCRIPTOR_PATH")


@dataclass(frozen=True, slots=True)
class Measured:
    metrics: RunMetrics
    """Of what the simulator gave, as `honor evaluate` has them."""
    anchor_wait_s: float
    fallback_share: float | None
    dropped_moves: int | None


@dataclass(frozen=True, slots=True)
class Result:
    run: Measured
    twin: Measured | None
    wire: dict[str, int]
    """As the xApp counted."""
    warnings: str
    """What the bridge and the xApp logged."""
    status_url: str

    async def page_is_open(self) -> bool:
        """Whether a browser still shows the live page."""
        with suppress(aiohttp.ClientError, TimeoutError):
            async with aiohttp.request("GET", self.status_url) as response:
                return bool((await response.json())["page_open"])
        return False


@asynccontextmanager
async def run_trial(
    trial: Trial,
    honor: Sequence[str],
    progress: Callable[[int, int], None],
    announce: Callable[[str], None],
) -> AsyncIterator[Result]:
    """Runs it to its end. The live page stays up until the block is left.

    `honor` is how to call the command line, and `announce` gets the page's address.
    Raises InputError or ProcessDied.
    """
    with tempfile.TemporaryDirectory(prefix="honor-testbed-") as name:
        async with AsyncExitStack() as stack:
            yield await _Testbed(trial, honor, Path(name)).run(stack, progress, announce)


class _Testbed:
    def __init__(self, trial: Trial, honor: Sequence[str], folder: Path) -> None:
        self._trial = trial
        self._honor = honor
        self._folder = folder
        self._children: list[Child] = []
        self._report_file = folder / "cu.log" if trial.stack else None
        # An xApp does not register at FlexRIC, so the live page must be told where it is.
        self._xapp_port = _xapp_port(trial) if trial.ric == "flexric" else 0

    async def run(
        self,
        stack: AsyncExitStack,
        progress: Callable[[int, int], None],
        announce: Callable[[str], None],
    ) -> Result:
        ports_file = self._folder / "ports.json"
        simulator = await self._start(stack, "simulator", self._simulator_options())
        address = (await self._read(simulator.output))["address"]
        bridge = await self._start(stack, "bridge", self._bridge_options(address, ports_file))
        ports = await self._read(ports_file)
        announce(page_url(HOST, ports["http"]))
        status_url = f"http://{HOST}:{ports['http']}/status"
        # The xApp stops first, while there is still a RIC to take back its subscriptions.
        async with AsyncExitStack() as steering:
            xapp = await self._start(steering, "xApp", self._xapp_options(ports))
            status = await self._follow(status_url, progress)
        if xapp.process.returncode:
            raise xapp.failure()
        counted = json.loads(xapp.output.read_text())
        overruled = counted["fallback_share"], sum(counted["dropped_moves"].values())
        twin = status["baseline"]
        return Result(
            Measured(metrics_from(status["run"]), status["anchor_wait_s"], *overruled),
            twin and Measured(metrics_from(twin.pop("run")), **twin),
            counted["wire"],
            "\n".join(filter(None, (bridge.last_words(), xapp.last_words()))),
            status_url,
        )

    async def _start(self, stack: AsyncExitStack, name: str, options: list[str]) -> Child:
        # A deployment's settings in the user's shell must not steer this xApp to a real RIC.
        hidden = _PLATFORM_VARIABLES if name == "xApp" else ()
        environment = {k: v for k, v in os.environ.items() if not k.startswith(hidden)}
        started = child(name, [*self._honor, *options], self._folder, environment)
        self._children.append(await stack.enter_async_context(started))
        return self._children[-1]

    async def _pause(self) -> None:
        await asyncio.sleep(POLL_S)
        for running in self._children:
            if running.process.returncode is not None:
                raise running.failure()

    async def _read(self, path: Path) -> Any:
        while True:
            await self._pause()
            with suppress(FileNotFoundError, json.JSONDecodeError):
                return json.loads(path.read_text())

    async def _follow(self, url: str, progress: Callable[[int, int], None]) -> Any:
        subscribed_by = time.monotonic() + SUBSCRIBE_TIMEOUT_S
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(5)) as http:
            while True:
                await self._pause()
                with suppress(aiohttp.ClientError, TimeoutError):
                    async with http.get(url) as response:
                        status = await response.json()
                    if status["slots"]:
                        progress(status["slot"], status["slots"])
                    if status["state"] == "finished":
                        return status
                    if status["state"] == "waiting" and time.monotonic() > subscribed_by:
                        words = self._children[-1].last_words()
                        raise ProcessDied(f"the xApp did not subscribe to every node:\n{words}")

    def _simulator_options(self) -> list[str]:
        spec = self._trial.spec
        return _arguments(
            "sim",
            "--json",
            *(f"--channels={path}" for path in spec.channels),
            *["--ran-steers"] * self._trial.ran_steers,
            listen=f"{HOST}:0",
            scenario=spec.scenario,
            density=spec.density,
            seed=spec.seed,
            mobility=spec.mobility,
            duration=spec.duration_s,
        )

    def _bridge_options(self, simulator: str, ports_file: Path) -> list[str]:
        real = self._trial.ric_host
        return _arguments(
            "bridge",
            "--quiet",
            sim=simulator,
            speed="max" if self._trial.speed == LOCK_STEP else self._trial.speed,
            at_end="wait",
            stack=self._trial.stack,
            report_file=self._report_file,
            host=HOST,
            baseline=self._trial.twin,
            http_port=self._trial.live_port,
            rmr_port=0,
            route_port=0,
            ric=self._trial.ric,
            e2ap=self._trial.e2ap,
            e42_port=0,
            e2term=real and f"{real}:{FLEXRIC_E2_PORT}",
            xapp_http=f"{HOST}:{self._xapp_port}" if self._xapp_port else None,
            ports_file=ports_file,
        )

    def _xapp_options(self, ports: dict[str, int]) -> list[str]:
        trial, config = self._trial, self._folder / "xapp.json"
        road = road_of(trial.spec)
        rules = campaign_controller(make_policy(trial.policy, road, trial.model)).rules
        lock_step = trial.speed == LOCK_STEP
        settings = xapp_settings(road, ports, lock_step, trial.e2ap, trial.ric_host)
        settings |= {"decide_only": False, "on_policy_error": "stop"}
        settings |= {"guard": rules.guard, "usable_db": rules.usable_db}
        settings["http_port"] = self._xapp_port
        if self._report_file:
            settings["node_settings"] = {"*": {"report_file": str(self._report_file)}}
        config.write_text(json.dumps(settings))
        return _arguments(
            "xapp",
            "--json",
            *(f"--set={assignment}" for assignment in trial.assignments),
            config=config,
            policy=trial.policy,
            model=trial.model,
            record=trial.record,
        )


def _xapp_port(trial: Trial) -> int:
    given = load_settings(None, {}, trial.assignments)
    if "http_port" in given.model_fields_set:
        return given.http_port
    with socket.create_server((HOST, 0)) as free:
        return int(free.getsockname()[1])


def _arguments(*words: str, **options: object) -> list[str]:
    given = {name.replace("_", "-"): value for name, value in options.items() if value is not None}
    return [*words, *(f"--{name}={value}" for name, value in given.items())]
