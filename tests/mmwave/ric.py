"""The stand-in RIC with the xApp on it, and a record of what passes between it and its nodes."""

import asyncio
from contextlib import asynccontextmanager

from bridge.rig import running
from honor.cells import Road
from honor.e2.dialects.ns3 import cell_of
from honor.service.app import Xapp
from honor.service.settings import XappSettings
from honor_bridge.xapp_settings import xapp_settings

FIRST_RSU, SECOND_RSU = CELLS = cell_of(2), cell_of(3)


@asynccontextmanager
async def ric_with_xapp(record_dir, e2_port):
    async with running(None, e2_port=e2_port) as ric:
        settings = xapp_settings(Road(CELLS), ric.ports, lock_step=False)
        xapp = Xapp(
            XappSettings(**settings, policy="threshold", decide_only=False, record_dir=record_dir)
        )
        stop = asyncio.Event()
        task = asyncio.create_task(xapp.run(stop))
        try:
            yield ric, xapp
        finally:
            stop.set()
            await task


class Tap:
    """Stands between one node and the RIC, and adds each PDU to `frames`."""

    def __init__(self, ric, node, frames):
        self._ric, self._node, self._frames = ric, node, frames

    def opened(self, link):
        self._link = link
        self._ric.opened(self)

    def received(self, pdu):
        self._frames.append((self._node, "up", pdu))
        self._ric.received(pdu)

    def send(self, pdu):
        self._frames.append((self._node, "down", pdu))
        self._link.send(pdu)

    def closed(self):
        self._ric.closed()

    def close(self):
        self._link.close()
