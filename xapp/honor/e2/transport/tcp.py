"""Associations for the test bed, whose kernel may lack SCTP: TCP, with each PDU's length in front.

Unlike SCTP, it can carry an empty PDU. Lock step uses one to ask whether the xApp has caught up.
"""

import asyncio
import logging
from collections.abc import Callable
from typing import cast

from honor.e2.transport.link import Peer
from honor.e2.transport.sctp import CONNECT_TIMEOUT_S, MAX_PDU_BYTES, MAX_UNSENT_BYTES
from honor.errors import cannot_listen

_LENGTH_BYTES = 4

log = logging.getLogger(__name__)


class TcpLink(asyncio.Protocol):
    def __init__(self, peer: Peer) -> None:
        self._peer = peer
        self._partial = bytearray()

    def send(self, pdu: bytes) -> None:
        if self._transport.is_closing():
            return
        self._transport.write(len(pdu).to_bytes(_LENGTH_BYTES) + pdu)
        if self._transport.get_write_buffer_size() > MAX_UNSENT_BYTES:
            self._cut("the peer does not read")

    def close(self) -> None:
        self._transport.close()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._peer.opened(self)

    def connection_lost(self, error: Exception | None) -> None:
        self._peer.closed()

    def data_received(self, data: bytes) -> None:
        self._partial += data
        while len(self._partial) >= _LENGTH_BYTES and not self._transport.is_closing():
            end = _LENGTH_BYTES + int.from_bytes(self._partial[:_LENGTH_BYTES])
            if end > _LENGTH_BYTES + MAX_PDU_BYTES:
                self._cut(f"a PDU is longer than {MAX_PDU_BYTES} bytes")
            elif len(self._partial) < end:
                return
            else:
                pdu = bytes(self._partial[_LENGTH_BYTES:end])
                del self._partial[:end]
                self._peer.received(pdu)

    def _cut(self, reason: str) -> None:
        log.warning("Closing a TCP association: %s", reason)
        self._transport.abort()


async def connect(address: tuple[str, int], peer: Peer) -> TcpLink:
    """Raises OSError, of which TimeoutError is one."""
    async with asyncio.timeout(CONNECT_TIMEOUT_S):
        loop = asyncio.get_running_loop()
        return (await loop.create_connection(lambda: TcpLink(peer), *address))[1]


async def listen(what: str, host: str, port: int, new_peer: Callable[[], Peer]) -> asyncio.Server:
    try:
        loop = asyncio.get_running_loop()
        return await loop.create_server(lambda: TcpLink(new_peer()), host, port)
    except OSError as error:
        raise cannot_listen(what, host, port, error) from error
