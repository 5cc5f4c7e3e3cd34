"""Dialling a termination that accepts as the OSC's does: one association for each wake-up."""

import asyncio
from collections import deque

import pytest

from bridge.rig import Recorded
from honor.cells import Road, simulated_cell
from honor.e2.transport.link import join
from honor_bridge.address import Address
from honor_bridge.dialing import Dialer
from honor_bridge.nodes.network import Network
from honor_bridge.tasks import until


class Queued:
    """An association that the kernel has made, and the termination may not have accepted."""

    def __init__(self, peer):
        self.ended = asyncio.Event()
        self._peer = peer
        self._unread = []
        self.send = self._unread.append
        peer.opened(self)

    def accept(self, ric):
        if not self.ended.is_set():
            ours = Recorded()
            ours.received = self._peer.received
            self.send = join(ours, ric).send
            for pdu in self._unread:
                self.send(pdu)

    def close(self):
        self.ended.set()


class EdgeTriggered:
    def __init__(self, new_peer):
        self.queue = deque()
        self.dials = 0
        self._new_peer = new_peer
        self._wake_up = None

    async def connect(self, address, peer):
        self.dials += 1
        self.queue.append(Queued(peer))
        self._wake_up = self._wake_up or asyncio.get_running_loop().call_later(0.002, self._accept)
        return self.queue[-1]

    def _accept(self):
        self._wake_up = None
        self.queue.popleft().accept(self._new_peer())


@pytest.mark.parametrize("behind", [0, 8])
async def test_every_node_gets_in_even_where_the_queue_is_behind(bridge, monkeypatch, behind):
    for name in ("DIAL_GAP_S", "SPARE_AFTER_S", "SPARE_GAP_S"):
        monkeypatch.setattr(f"honor_bridge.dialing.{name}", 0.02)
    termination = EdgeTriggered(bridge.ric.termination.new_peer)
    termination.queue.extend(Queued(Recorded()) for _ in range(behind))
    dialer = Dialer(Address("127.0.0.1", 36422), termination.connect)
    agents = Network(Road(tuple(map(simulated_cell, range(10, 20))))).agents
    tasks = [asyncio.create_task(dialer.stay_connected(agent)) for agent in agents]
    await until(lambda: all(agent.is_set_up for agent in agents), 8)
    connected = sum(agent.is_set_up for agent in agents)
    for task in tasks:
        task.cancel()
    assert connected == 10
    assert termination.dials <= 10 + behind + 2
