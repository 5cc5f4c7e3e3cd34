"""E2 associations over the kernel's SCTP, in the one-to-one socket style (RFC 6458 section 4)."""

import asyncio
import logging
import socket
import struct
from collections import deque
from collections.abc import Callable

from honor.e2.transport.link import Peer
from honor.errors import InputError, cannot_listen

E2AP_PPID = 70  # IANA's payload protocol identifier "E2-CP"
MAX_PDU_BYTES = 1 << 20
"""Four times the largest buffer of any release of the OSC's E2 termination."""
MAX_UNSENT_BYTES = 16 << 20
CONNECT_TIMEOUT_S = 10.0

_IPPROTO_SCTP = 132
_SCTP_SNDRCV = 1
_SCTP_NODELAY = 3
_READ_BYTES = 1 << 16
_SEND_INFO = (  # struct sctp_sndrcvinfo: stream 0, ordered
    _IPPROTO_SCTP,
    _SCTP_SNDRCV,
    struct.pack("HHHIIIIIi", 0, 0, 0, socket.htonl(E2AP_PPID), 0, 0, 0, 0, 0),
)

log = logging.getLogger(__name__)


def _socket(family: int = socket.AF_INET) -> socket.socket:
    sock = socket.socket(family, socket.SOCK_STREAM, _IPPROTO_SCTP)
    sock.setblocking(False)
    sock.setsockopt(_IPPROTO_SCTP, _SCTP_NODELAY, 1)
    return sock


def require_sctp(option: str) -> None:
    try:
        _socket().close()
    except OSError as error:
        raise InputError(
            f"{option} needs SCTP, which this kernel does not offer ({error.strerror}). "
            "On Linux, load it on the host with `modprobe sctp`"
        ) from error


class SctpLink:
    """Takes any payload protocol identifier: ns-O-RAN sends 0, and srsRAN up to 72."""

    def __init__(self, sock: socket.socket, peer: Peer) -> None:
        self._socket = sock
        self._peer = peer
        self._loop = asyncio.get_running_loop()
        self._partial = bytearray()
        self._unsent: deque[bytes] = deque()
        self._unsent_bytes = 0
        self.ended = asyncio.Event()
        self._loop.add_reader(sock, self._read)
        peer.opened(self)

    def send(self, pdu: bytes) -> None:
        if self.ended.is_set():
            return
        self._unsent.append(pdu)
        self._unsent_bytes += len(pdu)
        if self._unsent_bytes > MAX_UNSENT_BYTES:
            self._cut("the peer does not read")
        elif len(self._unsent) == 1:
            self._write()

    def close(self) -> None:
        if self.ended.is_set():
            return
        self.ended.set()
        self._loop.remove_reader(self._socket)
        self._loop.remove_writer(self._socket)
        self._socket.close()
        self._peer.closed()

    def _cut(self, reason: object) -> None:
        log.warning("Closing an SCTP association: %s", reason)
        self.close()

    def _write(self) -> None:
        try:
            while self._unsent:  # SCTP takes a message whole or not at all.
                self._socket.sendmsg([self._unsent[0]], [_SEND_INFO])
                self._unsent_bytes -= len(self._unsent.popleft())
        except BlockingIOError:
            self._loop.add_writer(self._socket, self._write)
        except OSError as error:
            self._cut(error)
        else:
            self._loop.remove_writer(self._socket)

    def _read(self) -> None:
        try:
            data, _, flags, _ = self._socket.recvmsg(_READ_BYTES)
        except BlockingIOError:
            return
        except OSError as error:
            self._cut(error)
            return
        self._partial += data
        if not data:
            self.close()
        elif len(self._partial) > MAX_PDU_BYTES:
            self._cut(f"a PDU is longer than {MAX_PDU_BYTES} bytes")
        elif flags & socket.MSG_EOR:
            pdu = bytes(self._partial)
            self._partial.clear()
            self._peer.received(pdu)


async def connect(address: tuple[str, int], peer: Peer) -> SctpLink:
    """Raises OSError, of which TimeoutError is one."""
    loop = asyncio.get_running_loop()
    async with asyncio.timeout(CONNECT_TIMEOUT_S):
        family, *_, target = (await loop.getaddrinfo(*address, type=socket.SOCK_STREAM))[0]
        sock = _socket(family)
        try:
            await loop.sock_connect(sock, target)
        except BaseException:
            sock.close()
            raise
    return SctpLink(sock, peer)


class Listener:
    def __init__(self, host: str, port: int, what: str = "E2") -> None:
        try:
            family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
            self._socket = _socket(family)
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            self._socket.bind(address)
            self._socket.listen(socket.SOMAXCONN)
        except OSError as error:
            raise cannot_listen(f"{what} (SCTP)", host, port, error) from error
        self.port: int = self._socket.getsockname()[1]

    async def serve(self, new_peer: Callable[[], Peer]) -> None:
        links: list[SctpLink] = []
        try:
            while True:
                try:
                    sock, _ = await asyncio.get_running_loop().sock_accept(self._socket)
                except OSError as error:  # Out of descriptors, say. The others go on.
                    log.warning("Cannot accept an association: %s", error)
                    await asyncio.sleep(1)
                    continue
                links = [link for link in links if not link.ended.is_set()]
                links.append(SctpLink(sock, new_peer()))
        finally:
            self._socket.close()
            for link in links:
                link.close()
