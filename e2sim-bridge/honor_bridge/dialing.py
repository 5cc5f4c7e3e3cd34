"""Keeps nodes connected to a real E2 termination.

The OSC's termination accepts one association each time that its listener wakes, and it wakes only
for a new one (e2 `sctpThread.cpp`, `listener`). Of nodes that dial together, some stay in its
queue, and the queue never catches up. So our nodes take turns. One that waits for an answer all
the same opens and closes spare associations, each of which moves the queue on by one.
"""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Protocol

from honor.e2.e2ap.messages import SetupFailure, SetupResponse
from honor.e2.transport import sctp
from honor.e2.transport.link import Link, Peer
from honor_bridge.address import Address
from honor_bridge.tasks import until

SETUP_TIMEOUT_S = 10.0
RETRY_S = 2.0
DIAL_GAP_S = 0.1
SPARE_AFTER_S = 1.0
SPARE_GAP_S = 0.25

log = logging.getLogger(__name__)


class Caller(Peer, Protocol):
    """Sends its setup request when a link opens."""

    @property
    def name(self) -> str: ...

    @property
    def setup(self) -> SetupResponse | SetupFailure | None: ...


class Association(Link, Protocol):
    ended: asyncio.Event


class Dialer:
    """One for all the nodes that call a termination."""

    version = "2.03"

    def __init__(
        self,
        termination: Address,
        connect: Callable[[Address, Peer], Awaitable[Association]] = sctp.connect,
    ) -> None:
        self._termination = termination
        self._connect = connect
        self._turn = asyncio.Lock()
        self._dialled_at = -math.inf

    async def stay_connected(self, node: Caller) -> None:
        said = ""
        while True:
            trouble, wait_s = await self._associate(node)
            if trouble != said:
                log.warning(
                    "%s: the E2 termination at %s %s", node.name, self._termination, trouble
                )
            said = trouble
            await asyncio.sleep(wait_s)

    async def _associate(self, node: Caller) -> tuple[str, float]:
        """One association from start to end. Returns what ended it, and how long to wait."""
        try:
            link = await self._dial(node)
        except OSError as error:
            return f"cannot be reached over SCTP ({error.strerror or 'timed out'})", RETRY_S
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(SETUP_TIMEOUT_S):
                    await self.await_answer(lambda: node.setup or link.ended.is_set())
            match node.setup:
                case SetupResponse():
                    log.info("%s is set up with the RIC at %s", node.name, self._termination)
                    await link.ended.wait()
                    return "closed the association", RETRY_S
                case SetupFailure(cause, time_to_wait_s):
                    return f"refused E2 setup ({cause})", time_to_wait_s or RETRY_S
            if link.ended.is_set():
                unanswered = f"without an answer to E2 setup in E2AP {self.version}"
                return f"closed the association {unanswered}", RETRY_S
            return (
                f"did not answer E2 setup in E2AP {self.version} within {SETUP_TIMEOUT_S:g} s: "
                "it may speak another version, or its E2 manager may be down",
                RETRY_S,
            )
        finally:
            link.close()

    async def _dial(self, peer: Peer) -> Association:
        async with self._turn:
            await asyncio.sleep(self._dialled_at + DIAL_GAP_S - time.monotonic())
            self._dialled_at = time.monotonic()
        return await self._connect(self._termination, peer)

    async def await_answer(self, answered: Callable[[], object]) -> None:
        await until(answered, SPARE_AFTER_S)
        while not answered():
            # Any node's dial moves the queue, so the spare ones do not grow with the nodes.
            if not self._turn.locked() and time.monotonic() >= self._dialled_at + SPARE_GAP_S:
                with suppress(OSError):
                    (await self._dial(_Spare())).close()
            await until(answered, SPARE_GAP_S)


class _Spare:
    """The near end of an association that carries nothing."""

    def opened(self, link: Link) -> None: ...

    def received(self, pdu: bytes) -> None: ...

    def closed(self) -> None: ...
