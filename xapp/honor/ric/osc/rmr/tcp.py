"""RMR over asyncio's TCP, with no need for librmr."""

import asyncio
import logging
import socket
import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from honor.errors import InputError, cannot_listen
from honor.ric.osc.rmr.frames import FrameError, FrameReader, Message, encode_frame
from honor.ric.osc.rmr.routes import RouteTable
from honor.ric.osc.rmr.transport import Handler, Lost, RmrConfig
from honor.ric.osc.rmr.types import MessageType

MAX_UNSENT_BYTES = 16 << 20
"""Per peer. One that reads so little is cut off, and gets a new connection."""
MAX_CONNECTIONS = 256
MAX_WAITING = 16_384
"""Messages that wait for one connection to open."""
CONNECT_TIMEOUT_S = 10.0
TABLE_REQUEST_INTERVAL_S = 1.0
_TABLE_DATA = MessageType.RMRRM_TABLE_DATA.value
_READ_BYTES = 256 << 10
_UNACKNOWLEDGED_TIMEOUT_MS = 10_000  # A peer whose host died sends no reset.

log = logging.getLogger(__name__)


class _Connection(asyncio.BufferedProtocol):
    """Inbound or outbound alike: librmr may answer on either."""

    def __init__(self, owner: "TcpTransport", handler: Handler) -> None:
        self._owner = owner
        self._handler = handler
        self._reader = FrameReader(self.write)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self._socket = transport.get_extra_info("socket")
        self.local_ip: str = transport.get_extra_info("sockname")[0]
        self._tune("SO_KEEPALIVE", 1, socket.SOL_SOCKET)
        self._tune("TCP_USER_TIMEOUT", _UNACKNOWLEDGED_TIMEOUT_MS)
        self._owner.connections.add(self)
        if len(self._owner.connections) > MAX_CONNECTIONS:
            self._cut(f"there are more than {MAX_CONNECTIONS} connections")

    def connection_lost(self, exc: Exception | None) -> None:
        self._owner.connections.discard(self)

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._owner.inbox

    def buffer_updated(self, nbytes: int) -> None:
        # librmr leaves Nagle's algorithm on, so a delayed ack would hold its next frame for 40 ms.
        self._tune("TCP_QUICKACK", 1)
        try:
            for message in self._reader.feed(self._owner.inbox[:nbytes]):
                self._handler(message)
        except FrameError as error:
            self._owner.faults["bad_frames"] += 1
            self._cut(str(error))

    def write(self, frame: bytes) -> bool:
        if self.transport.get_write_buffer_size() > MAX_UNSENT_BYTES:
            self._cut("the peer does not read")
        if self.transport.is_closing():
            return False
        self.transport.write(frame)
        return True

    def _tune(self, option: str, value: int, level: int = socket.IPPROTO_TCP) -> None:
        try:
            self._socket.setsockopt(level, getattr(socket, option), value)
        except (AttributeError, OSError):  # Some are Linux's alone.
            return

    def _cut(self, reason: str) -> None:
        peer = self.transport.get_extra_info("peername")
        log.warning("Closing the RMR connection with %s: %s", peer, reason)
        self.transport.abort()


@dataclass(slots=True)
class _Waiting:
    message: Message
    source: str
    expires_at: float | None = None
    lost: Lost = None
    fallback: Callable[[bytes], bool] | None = None


class TcpTransport:
    def __init__(self, config: RmrConfig, handler: Handler) -> None:
        self.port = config.port
        self.route_port = config.route_port
        self.routes = RouteTable("", config.listen)
        self.faults: Counter[str] = Counter()
        self.connections: set[_Connection] = set()
        self.inbox = memoryview(bytearray(_READ_BYTES))
        """Shared: each connection has taken its bytes out before the next reads."""
        self._config = config
        self._handler = handler
        self._servers: list[asyncio.Server] = []
        self._outbound: dict[str, _Connection] = {}
        self._waiting: dict[str, list[_Waiting]] = {}
        self._unreachable: deque[str] = deque(maxlen=MAX_CONNECTIONS)
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def source(self) -> str:
        return f"{self._config.host}:{self.port}"

    @property
    def has_routes(self) -> bool:
        return self.routes.loaded

    async def start(self) -> None:
        try:
            self.port = await self._listen(self.port, "RMR")
            self.routes.source = self.source
            self.routes.load(self._config.seed_table, seed=True)
            if self.route_port is not None:
                self.route_port = await self._listen(self.route_port, "RMR route")
        except InputError:
            await self.close()
            raise
        self._keep(asyncio.create_task(self._follow_seed()))
        if self._config.route_manager:
            self._keep(asyncio.create_task(self._ask_for_table(self._config.route_manager)))

    def reaches(self, mtype: int, meid: str) -> bool:
        return self.routes.reaches(mtype, meid)

    def send(self, message: Message, *, ttl_s: float | None = None, lost: Lost = None) -> bool:
        targets = self.routes.targets(message.mtype, message.sub_id, message.meid)
        for target in targets:
            self.send_to(target, message, ttl_s=ttl_s, lost=lost)
        if lost and not targets:
            lost()
        return bool(targets)

    def send_to(
        self, address: str, message: Message, *, ttl_s: float | None = None, lost: Lost = None
    ) -> None:
        """Send past the route table, as librmr's wormholes do."""
        expires_at = None if ttl_s is None else time.monotonic() + ttl_s
        self._post(address, _Waiting(message, self.source, expires_at, lost))

    def reply(self, request: Message, mtype: int, payload: bytes) -> None:
        self._reply(request, mtype, payload, self.source)

    async def close(self) -> None:
        for server in self._servers:
            server.close()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        for connection in list(self.connections):
            connection.transport.close()
        await asyncio.sleep(0)  # Lets the sockets close.

    async def _listen(self, port: int, what: str) -> int:
        host = self._config.listen
        try:
            server = await asyncio.get_running_loop().create_server(self._connection, host, port)
        except OSError as error:
            raise cannot_listen(what, host, port, error) from error
        self._servers.append(server)
        return int(server.sockets[0].getsockname()[1])

    def _connection(self) -> _Connection:
        return _Connection(self, self._receive)

    def _receive(self, message: Message) -> None:
        if message.mtype != _TABLE_DATA or self.route_port is None:
            self._handler(message)
            return
        for ack in self.routes.load(message.payload.decode(errors="replace")):
            if ack.startswith("ERR"):
                log.warning("Refused a route table: %s", ack)
            payload = f"{ack}\n\0".encode()
            self._reply(message, MessageType.RMRRM_TABLE_STATE, payload, self._route_source)

    @property
    def _route_source(self) -> str:
        return f"{self._config.host}:{self.route_port}"

    async def _follow_seed(self) -> None:
        async for text in self._config.edited_seeds():
            if self.routes.pushed:  # The routing manager's table holds from then on.
                return
            acks = self.routes.load(text, seed=True) or ["it holds no whole table"]
            level = logging.INFO if all(ack.startswith("OK") for ack in acks) else logging.WARNING
            log.log(level, "Read the changed route file: %s", "; ".join(acks))

    async def _ask_for_table(self, manager: str) -> None:
        while not self.routes.pushed:
            payload = f"{self.source} ts={int(time.time())}\n\0".encode()
            request = Message(MessageType.RMRRM_REQ_TABLE, payload, sub_id=0)
            self._post(manager, _Waiting(request, self._route_source))
            await asyncio.sleep(TABLE_REQUEST_INTERVAL_S)

    def _reply(self, request: Message, mtype: int, payload: bytes, source: str) -> None:
        # Without the request's trace space, which may be megabytes and is answered many times.
        ids = request.meid, request.sub_id, request.xaction
        answer = Message(mtype, payload, *ids, call_id=request.call_id)
        self._post(request.source, _Waiting(answer, source, fallback=request.origin))

    def _post(self, address: str, item: _Waiting) -> None:
        connection = self._outbound.get(address)
        if len(self._waiting.get(address, ())) >= MAX_WAITING:
            self._lose(item)
        elif address in self._waiting:
            self._waiting[address].append(item)
        elif connection and connection.write(_frame(item, connection.local_ip)):
            return
        elif len(self._waiting) < MAX_CONNECTIONS:
            self._waiting[address] = [item]
            self._keep(asyncio.create_task(self._connect(address)))
        else:
            self._lose(item)

    async def _connect(self, address: str) -> None:
        host, _, port = address.rpartition(":")
        self._outbound = {a: c for a, c in self._outbound.items() if c in self.connections}
        connection = None
        try:
            async with asyncio.timeout(CONNECT_TIMEOUT_S):
                _, connection = await asyncio.get_running_loop().create_connection(
                    self._connection, host.strip("[]"), int(port)
                )
            self._outbound[address] = connection
            if address in self._unreachable:
                self._unreachable.remove(address)
        except (OSError, ValueError, OverflowError) as error:
            if address not in self._unreachable:  # Each message tries again: say it once.
                self._unreachable.append(address)
                log.warning("No RMR connection to %s: %r", address, error)
        now = time.monotonic()
        for item in self._waiting.pop(address):
            write = connection.write if connection else item.fallback
            frame = _frame(item, connection.local_ip if connection else self._config.listen)
            expired = item.expires_at is not None and now > item.expires_at
            if expired or not (write and write(frame)):
                self._lose(item)

    def _lose(self, item: _Waiting) -> None:
        self.faults["undelivered"] += 1
        if item.lost:
            item.lost()

    def _keep(self, task: asyncio.Task[None]) -> None:
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


def _frame(item: _Waiting, local_ip: str) -> bytes:
    return encode_frame(item.message, (item.source, f"{local_ip}:{item.source.rpartition(':')[2]}"))
