"""The simulator's runs as one stream of Snapshots, whose slots and vehicle ids only rise."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

from honor.association import Association
from honor.errors import InputError
from honor.ran import Ran
from honor.snapshot import Snapshot
from honor_bridge.address import Address
from honor_sim.remote import RemoteRan

OpenRun: TypeAlias = Callable[[int], Ran]
"""Opens the simulator's run of that number, from 0. Raises ConnectionError if it is not there."""

RETRY_S = 0.5

log = logging.getLogger(__name__)


def remote_runs(simulator: Address) -> OpenRun:
    # A short wait, since a signal cannot end the thread that waits.
    return lambda run: RemoteRan(str(simulator), run, wait_s=1.0)


async def open_run_patiently(open_run: OpenRun, run: int) -> Ran:
    """The simulator may start after the bridge, or be restarted under it."""
    attempts = 0
    while True:
        try:
            return await asyncio.to_thread(open_run, run)
        except ConnectionError as error:
            if attempts % 20 == 0:
                log.warning("Waiting for the simulator: %s", error)
        attempts += 1
        await asyncio.sleep(RETRY_S)


class Traffic:
    def __init__(self, ran: Ran, next_runs: OpenRun | None = None) -> None:
        """With `next_runs`, the traffic never ends."""
        self.ran = ran
        self.runs_finished = 0
        self._next_runs = next_runs
        self._runs_opened = 1
        self._slot_offset = self._last_slot = 0
        self._vehicle_offset = self._last_vehicle = 0
        self._earlier_wait_s = 0.0

    @property
    def run(self) -> int:
        return self._runs_opened - 1

    @property
    def vehicle_offset(self) -> int:
        """What is added to the ids of this run's vehicles."""
        return self._vehicle_offset

    @property
    def anchor_wait_s(self) -> float:
        return self._earlier_wait_s + self.ran.anchor_wait_s

    async def step(self, moves: Association) -> Snapshot | None:
        while True:
            own_moves = {vehicle - self._vehicle_offset: cells for vehicle, cells in moves.items()}
            try:
                snapshot = await asyncio.to_thread(self.ran.step, own_moves)
            except ConnectionError as error:
                if not self._next_runs:
                    raise
                log.warning("Lost the simulator: %s", error)
            else:
                if snapshot:
                    return self._renumbered(snapshot)
                self.runs_finished += 1
            if not self._next_runs:
                return None
            await self._open_next(self._next_runs)
            moves = {}

    async def _open_next(self, open_run: OpenRun) -> None:
        road, wait_s = self.ran.road, self.anchor_wait_s
        await asyncio.to_thread(self.ran.close)
        self.ran = await open_run_patiently(open_run, self._runs_opened)
        if self.ran.road != road:
            raise InputError("the simulator came back with another road: restart the bridge")
        self._runs_opened += 1
        self._earlier_wait_s = wait_s
        self._slot_offset, self._vehicle_offset = self._last_slot, self._last_vehicle

    def _renumbered(self, snapshot: Snapshot) -> Snapshot:
        if self._runs_opened > 1:
            snapshot = renumbered(snapshot, snapshot.slot + self._slot_offset, self._vehicle_offset)
        self._last_slot = snapshot.slot
        self._last_vehicle = int(snapshot.reports.vehicle.max(initial=self._last_vehicle))
        return snapshot


def renumbered(snapshot: Snapshot, slot: int, vehicle_offset: int) -> Snapshot:
    """A later run's Snapshot, numbered so that it follows the earlier runs."""
    reports = replace(snapshot.reports, vehicle=snapshot.reports.vehicle + vehicle_offset)
    events = tuple(replace(e, vehicle=e.vehicle + vehicle_offset) for e in snapshot.events)
    return replace(snapshot, slot=slot, reports=reports, events=events)
