"""The thin layer between RMR and the steering loop: when to poll it, and where its commands go."""

import asyncio
import time
from collections.abc import Callable
from functools import partial

from honor.ric.osc.rmr import Message, MessageType, Transport
from honor.service.controls import Command
from honor.service.settings import Settings
from honor.service.steering import Steering, Step


class Pump:
    transport: Transport

    def __init__(
        self,
        settings: Settings,
        steering: Steering,
        on_a1: Callable[[Message], None],
        on_step: Callable[[Step], None],
    ) -> None:
        self.send: Callable[[Command], None] = self._send_over_rmr
        self.crashed: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._settings = settings
        self._steering = steering
        self._on_a1 = on_a1
        self._on_step = on_step
        self._soon: asyncio.Handle | None = None
        self._deadline: asyncio.Handle | None = None
        self._stopped = False

    def receive(self, message: Message) -> None:
        if self._stopped:
            return
        match message.mtype:
            case MessageType.RIC_INDICATION:
                self._steering.indication(message)
                self._poll_soon()
            case MessageType.RIC_CONTROL_ACK | MessageType.RIC_CONTROL_FAILURE:
                self._steering.answer(message)
            case MessageType.A1_POLICY_REQ:
                self._on_a1(message)
            case MessageType.RIC_HEALTH_CHECK_REQ:
                if self._settings.lock_step:
                    self._poll(time.monotonic(), flush=True)
                if not self._stopped:
                    self.transport.reply(message, MessageType.RIC_HEALTH_CHECK_RESP, b"OK\n")

    def stop(self) -> None:
        self._stopped = True
        for handle in (self._soon, self._deadline):
            if handle:
                handle.cancel()

    def _poll_soon(self) -> None:
        if self._soon is None:
            self._poll_when_dry(time.monotonic(), None)

    def _poll_when_dry(self, since: float, seen: int | None) -> None:
        """Read on while the socket has more, so that a backlog is seen whole and skipped."""
        received = self._steering.inbox.received
        if received != seen and time.monotonic() - since < self._settings.period_s / 2:
            self._soon = asyncio.get_running_loop().call_soon(self._poll_when_dry, since, received)
        else:
            self._soon = None
            self._poll(time.monotonic())

    def _poll(self, now: float, *, flush: bool = False) -> None:
        try:
            for step in self._steering.poll(now, flush=flush):
                self._send_all(step)
                self._on_step(step)
                self._steering.sent(step)
        except Exception as error:  # The event loop would log it and run on without steering.
            self.stop()
            self.crashed.set_exception(error)
            return
        if self._deadline:
            self._deadline.cancel()
        if (due_at := self._steering.joiner.due_at) is not None:
            delay_s = due_at - time.monotonic()
            self._deadline = asyncio.get_running_loop().call_later(delay_s, self._poll_soon)

    def _send_all(self, step: Step) -> None:
        in_time = time.monotonic() <= step.stale_at  # Asked once, so that a swap stays whole.
        for command in step.commands:
            if in_time:
                self._steering.tally.controls["sent"] += 1
                self.send(command)
            else:
                reason = "deciding took so long that its reports are stale"
                self._steering.failed(command.control, reason, "lost")

    def _send_over_rmr(self, command: Command) -> None:
        message = Message(MessageType.RIC_CONTROL_REQ, command.pdu, command.node.name)
        ttl_s = None if self._settings.lock_step else self._settings.period_s
        reason = f"RMR has no route or connection to {command.node.name}"
        lost = partial(self._steering.failed, command.control, reason, "lost")
        self.transport.send(message, ttl_s=ttl_s, lost=lost)
