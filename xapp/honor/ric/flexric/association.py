"""Dials FlexRIC and sets up, which is also the only way to get its list of nodes."""

import asyncio
from collections import deque
from collections.abc import Callable

from honor.e2 import e42, rc
from honor.e2.codec import E2Error
from honor.e2.e2ap.messages import RanFunction
from honor.e2.transport import sctp, tcp
from honor.e2.transport.link import Link
from honor.rest import PlatformError
from honor.ric.flexric.settings import FlexRicSettings
from honor.ric.flexric.subscriptions import RC_FUNCTION

GAP_S = 0.002
"""Between two PDUs. FlexRIC reads one each time that it wakes, and a burst wakes it only once."""
_SETUP = e42.SetupRequest((RanFunction(RC_FUNCTION, b"\0", oid=rc.OID),))


class Association:
    _link: Link
    setup: e42.SetupResponse

    def __init__(self, version: e42.Version) -> None:
        self.is_closed = False
        self.receiver: Callable[[bytes], None] = lambda pdu: None
        """Gets what comes after the answer to the setup."""
        self._version = version
        self._answer = b""
        self._answered = asyncio.Event()
        self._unsent: deque[bytes] = deque()
        self._is_pausing = False

    async def open(self, settings: FlexRicSettings, timeout_s: float | None) -> None:
        host, _, port = settings.e42_address.rpartition(":")
        where = f"FlexRIC at {settings.e42_address}"
        connect = sctp.connect if settings.e42_transport == "sctp" else tcp.connect
        try:
            await connect((host.strip("[]"), int(port)), self)
        except OSError as error:
            cause = error.strerror or "timed out"
            raise PlatformError(f"{where} cannot be reached: {cause}") from error
        try:
            async with asyncio.timeout(timeout_s):
                await self._answered.wait()
            if not self._answer:
                raise E2Error("it closed the association")
            setup = e42.decode(self._answer, self._version)
            if not isinstance(setup, e42.SetupResponse):
                raise E2Error(f"it sent a {type(setup).__name__}")
            self.setup = setup
        except (TimeoutError, E2Error) as error:
            self.close()
            raise PlatformError(
                f"{where} did not answer the setup ({str(error) or 'timed out'}): "
                f"does it still run, and was it built for E2AP {self._version}?"
            ) from error
        except asyncio.CancelledError:
            self.close()
            raise

    def send(self, pdu: bytes) -> None:
        self._unsent.append(pdu)
        if not self._is_pausing:
            self._send_next()

    def close(self) -> None:
        self._link.close()

    def _send_next(self) -> None:
        self._is_pausing = False
        while self._unsent and not self._is_pausing:
            self._link.send(pdu := self._unsent.popleft())
            self._is_pausing = bool(pdu)
        if self._is_pausing:
            asyncio.get_running_loop().call_later(GAP_S, self._send_next)

    def opened(self, link: Link) -> None:
        self._link = link
        link.send(e42.encode(_SETUP, self._version))

    def received(self, pdu: bytes) -> None:
        if self._answered.is_set():
            self.receiver(pdu)
        else:
            self._answer = pdu
            self._answered.set()

    def closed(self) -> None:
        self.is_closed = True
        self._answered.set()
