"""The real bridge as a process, with faults between its nodes and its RIC, and a witness.

    python faulty_bridge.py SEED HTTP_PORT RMR_PORT ROUTE_PORT REDIS_PORT

A line on standard input names the faults in force from the next slot on. Standard output tells
what truly happened, one JSON object a line. Each UE id carries the slot of its report, and a
control echoes that id, so the witness knows which report every control rests on.
"""

import asyncio
import json
import random
import sys
import time
from collections import deque
from dataclasses import replace

from honor.cells import Road, simulated_cell
from honor.e2 import e2ap, kpm, node, rc
from honor.e2.e2ap import messages as m
from honor.e2.transport.link import join
from honor.e2.ue import gnb_ue_id
from honor.snapshot import Snapshot, VehicleReport
from honor_bridge.address import Address
from honor_bridge.bridge import Bridge
from honor_bridge.nodes.network import Network
from honor_bridge.settings import BridgeSettings

CELLS = tuple(map(simulated_cell, range(6)))
VEHICLES = (1, 2, 3, 4)
SICK = CELLS[0]
"""The node that the faults of one node hit."""
LATE_S = 1.5
STALL_SLOTS = 16
FLOOD_COPIES = 150


def tell(event, **fields):
    print(json.dumps({"event": event, "at": time.monotonic(), **fields}), flush=True)


class RestlessRan:
    """Every fourth slot each vehicle hears another cell best, so swaps and chains never cease."""

    slots = 10**6
    anchor_wait_s = 0.0
    road = Road(CELLS, capacity=len(VEHICLES))  # The bridge must not shield the xApp's mistakes.

    def __init__(self, seed):
        self.slot = 0
        self.serving = {vehicle: (cell,) for vehicle, cell in zip(VEHICLES, CELLS, strict=False)}
        self._chance = random.Random(seed)

    def step(self, association):
        if self.slot % 4 == 0:
            self._best = {vehicle: self._chance.choice(CELLS) for vehicle in VEHICLES}
        self.slot += 1
        self.serving = self.serving | association
        return Snapshot(self.slot, CELLS, tuple(map(self._report, VEHICLES)))

    def _report(self, vehicle):
        sinr_db = dict.fromkeys(CELLS, 5.0) | {self._best[vehicle]: 25.0}
        return VehicleReport(vehicle, self.serving[vehicle], sinr_db, packets_sent=self.slot)

    def cell_positions(self):
        return {}

    vehicle_positions = cell_positions

    def close(self):
        pass


class Weather:
    """The faults in force, and the slot that the nodes last reported."""

    def __init__(self, seed):
        self.ran = RestlessRan(seed)
        self.chance = random.Random(seed)
        self.faults, self.ordered = set(), set()
        self.slot = self.since = 0
        self.wires = []
        self.stalled = deque()

    def strikes(self, fault, share=1.0):
        struck = fault in self.faults and self.chance.random() < share
        if struck:
            tell("fault", fault=fault)
        return struck

    def next_slot(self):
        self.slot = self.ran.slot
        if self.faults != self.ordered:
            self.faults, self.since = self.ordered, self.slot
        serving = {vehicle: cells[0] for vehicle, cells in self.ran.serving.items()}
        subscriptions = [len(wire.agent.subscriptions) for wire in self.wires]
        tell("slot", slot=self.slot, serving=serving, subscriptions=subscriptions)
        if self.slot - self.since < STALL_SLOTS and self.strikes("stall"):
            self.stalled.append([])
        elif self.stalled:  # It catches up at three times the reports' rate.
            self.stalled.append([])
            for _ in range(min(3, len(self.stalled) - 1)):
                for deliver in self.stalled.popleft():
                    deliver()
            if len(self.stalled) == 1:
                self.stalled.clear()


class Wire:
    """Stands for the node towards the RIC, and for the link towards the node."""

    def __init__(self, weather, agent, ric):
        self.agent = agent
        self._weather = weather
        self._cell = agent.node.cells[0]
        weather.wires.append(self)
        join(self, ric)

    def opened(self, link):
        self._link = link
        self.agent.opened(self)

    def closed(self):
        self.agent.closed()

    def received(self, pdu):
        request, weather = e2ap.decode(pdu), self._weather
        if isinstance(request, m.ControlRequest):
            command = self.agent.node.command(request)
            tell(
                "control",
                slot=weather.slot,
                basis=int.from_bytes(rc.decode_header(request.header)[0].members["ran-UEID"]),
                vehicle=command.vehicle,
                source=self._cell,
                target=command.cells[0],
                id=request.request.requestor,
            )
            if weather.strikes("fail-controls", 0.3):
                return self.agent.refuse(request, m.CONTROL_FAILED_TO_EXECUTE, "as told")
            if weather.strikes("ignore-controls", 0.3):
                return None
            if weather.strikes("empty-acks", 0.5):
                return self.agent.acknowledge(request)
        return self.agent.received(pdu)

    def send(self, pdu):
        message, weather = e2ap.decode(pdu), self._weather
        if isinstance(message, m.Indication):
            if self._cell == SICK and weather.strikes("silence"):
                return
            pdu = e2ap.encode(self._restamped(message))
        elif not isinstance(message, m.ControlAcknowledge | m.ControlFailure):
            self._link.send(pdu)
            return
        slot = weather.slot

        def deliver():
            if isinstance(message, m.ControlFailure):
                tell("refusal", id=message.request.requestor)
            elif isinstance(message, m.Indication) and message.action == 2:
                tell("heartbeat", slot=slot, cell=self._cell)
            self._link.send(pdu)

        later = asyncio.get_running_loop().call_later
        if weather.stalled:
            weather.stalled[-1].append(deliver)
        elif weather.strikes("delay", 0.1) or (self._cell == SICK and weather.strikes("lag")):
            later(LATE_S, deliver)
        elif weather.strikes("reorder", 0.3):
            later(weather.chance.uniform(0, 0.12), deliver)
        elif not weather.strikes("lose", 0.1):
            deliver()
        if weather.strikes("repeat", 0.2):
            later(weather.chance.choice([0, 0.05, LATE_S]), deliver)
        if self._cell == SICK and weather.strikes("flood"):
            for _ in range(FLOOD_COPIES):
                self._link.send(pdu)

    def _restamped(self, indication):
        weather, time_ms = self._weather, kpm.ntp_time_ms(kpm.decode_header(indication.header))
        if self._cell == SICK and weather.strikes("clock-backwards"):
            time_ms -= 200 * (weather.slot - weather.since)
        if self._cell == SICK and weather.strikes("clock-set-back"):
            time_ms -= 3_600_000
        return replace(indication, header=kpm.encode_header(kpm.ntp_stamp(time_ms)))


async def main(seed, http_port, rmr_port, route_port, redis_port):
    weather = Weather(seed)
    node.gnb_ue_id = lambda *ids: gnb_ue_id(*ids[:3], weather.ran.slot.to_bytes(8))
    report = Network.report
    Network.report = lambda *arguments: (weather.next_slot(), report(*arguments))
    settings = BridgeSettings(
        http_ports=(http_port,),
        rmr_port=rmr_port,
        route_port=route_port,
        redis=Address("127.0.0.1", redis_port),
    )
    bridge = Bridge(settings, lambda run: weather.ran, lambda *ends: Wire(weather, *ends))
    orders = asyncio.StreamReader()
    await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(orders), sys.stdin
    )
    async with asyncio.TaskGroup() as group:
        running = group.create_task(bridge.run())
        async for line in orders:
            weather.ordered = set(line.decode().split())
        running.cancel()


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
