"""Sends commands through the OSC RC xApp. The node's answer never comes back that way."""

import asyncio
from collections.abc import Callable, Mapping

from honor.e2.codec import E2Error
from honor.e2.dialect import NodeInfo
from honor.rest import PlatformError
from honor.ric.interface import Command
from honor.ric.osc.rc_xapp import RcXapp, handover_request

TIMEOUT_PERIODS = 3  # No longer than a handover stays pending for.


class RcRoute:
    def __init__(self, address: str, period_s: float, nodes: Mapping[str, NodeInfo]) -> None:
        self._rc_xapp = RcXapp(address)
        self._timeout_s = TIMEOUT_PERIODS * period_s
        self._nodes = nodes
        self._calls: set[asyncio.Task[None]] = set()

    def send(self, command: Command, lost: Callable[[str], None]) -> None:
        task = asyncio.create_task(self._send(command, lost))
        self._calls.add(task)
        task.add_done_callback(self._calls.discard)

    async def close(self) -> None:
        await asyncio.gather(*self._calls)
        await self._rc_xapp.close()

    async def _send(self, command: Command, lost: Callable[[str], None]) -> None:
        node, function = self._nodes[command.node.name], command.node.rc_function
        try:
            if function is None:
                raise E2Error(f"{node.name} offers no RC handover control")
            requestor, target = command.request.requestor, command.control.target[0]
            request = handover_request(node, function, requestor, command.ue, target)
            await self._rc_xapp.send(request, self._timeout_s)
        except (E2Error, PlatformError) as error:
            lost(str(error))
