"""Sends commands through the OSC RC xApp. The node's answer never comes back that way."""

import asyncio

from honor.e2.codec import E2Error
from honor.ric.osc.rc_xapp import RcXapp, handover_request
from honor.ric.osc.rest import PlatformError
from honor.service.controls import Command
from honor.service.steering import Steering

TIMEOUT_PERIODS = 3  # Less than the slots that a handover stays pending for.


class RcRoute:
    def __init__(self, address: str, period_s: float, steering: Steering) -> None:
        self._rc_xapp = RcXapp(address)
        self._timeout_s = TIMEOUT_PERIODS * period_s
        self._steering = steering
        self._calls: set[asyncio.Task[None]] = set()

    def send(self, command: Command) -> None:
        task = asyncio.create_task(self._send(command))
        self._calls.add(task)
        task.add_done_callback(self._calls.discard)

    async def close(self) -> None:
        await asyncio.gather(*self._calls)
        await self._rc_xapp.close()

    async def _send(self, command: Command) -> None:
        control, function = command.control, command.node.rc_function
        node = self._steering.roster.infos.get(command.node.name)
        try:
            if node is None or function is None:
                raise E2Error(f"{command.node.name} is gone")
            requestor = command.request.requestor
            request = handover_request(node, function, requestor, command.ue, control.target[0])
            await self._rc_xapp.send(request, self._timeout_s)
        except (E2Error, PlatformError) as error:
            self._steering.failed(control, str(error), "lost")
