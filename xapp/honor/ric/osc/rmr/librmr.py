"""RMR through librmr, as ricxappframe loads it.

ricxappframe's `RMRXapp` cannot name a node, and its accessors copy byte by byte, so this uses
its bindings alone. librmr reads its settings from the environment and never closes its
sockets: a process can have one such transport.
"""

import asyncio
import ctypes
import logging
import os
import socket
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from honor.errors import InputError, cannot_listen
from honor.ric.osc.rmr.frames import MAX_FRAME_BYTES, Message
from honor.ric.osc.rmr.transport import Handler, Lost, RmrConfig

_BUFFER_BYTES = 16 << 10  # A first size, not a limit.
_RECEIVE_TIMEOUT_MS = 100
_MAX_WAITING = 16_384
_XACTION_BYTES = _MEID_BYTES = 32
_SOURCE_BYTES = 64
_RETRY_S = 1.0

log = logging.getLogger(__name__)


class _Received:
    """librmr returns a message to its sender in the buffer that it came in."""

    def __init__(self, buffer: Any, free: Callable[[Any], None]) -> None:
        self.buffer = buffer
        self.free = weakref.finalize(self, free, buffer)
        self.free.atexit = False


def _seed_in_memory(table: str) -> int:
    descriptor = os.memfd_create("routes")
    os.write(descriptor, "".join(f"{line}\n" for line in table.splitlines()).encode())
    return descriptor


class LibrmrTransport:
    def __init__(self, config: RmrConfig, handler: Handler) -> None:
        try:
            from ricxappframe.rmr import rmr
        except ImportError as error:
            raise InputError(
                "rmr_transport librmr needs ricxappframe: pip install 'honor-xapp[osc]'"
            ) from error
        except OSError as error:
            raise InputError(
                f"rmr_transport librmr needs that library installed: {error}"
            ) from error
        self.port = config.port
        self.route_port = config.route_port
        self._rmr = rmr
        self._config = config
        self._handler = handler
        self._context: int | None = None
        self._received: deque[Message] = deque(maxlen=_MAX_WAITING)
        self._announced = False
        self._closing = threading.Event()
        self._following: asyncio.Task[None] | None = None
        # librmr connects inside a send, and blocks while it does. One thread keeps the order.
        self._sender = ThreadPoolExecutor(1, "rmr-send")
        self._receiver = threading.Thread(target=self._receive, name="rmr-receive", daemon=True)

    @property
    def has_routes(self) -> bool:
        return self._context is not None and bool(self._rmr.rmr_ready(self._context))

    async def start(self) -> None:
        self._loop = asyncio.get_running_loop()
        # librmr only logs a route port that is taken, and cannot be asked for a free one.
        with self._bound(self.port, "RMR") as data:
            self.port = data.getsockname()[1]
            if self.route_port is not None:
                with self._bound(self.route_port, "RMR route") as route:
                    self.route_port = route.getsockname()[1]
        self._set_environment()
        self._context = self._rmr.rmr_init(b"%d" % self.port, _BUFFER_BYTES, self._rmr.RMRFL_NONE)
        # Nagle's algorithm would hold a slot's second control for 40 ms.
        self._rmr.rmr_c_lib.rmr_set_low_latency(ctypes.c_void_p(self._context))
        self._receiver.start()

    def reaches(self, mtype: int, meid: str) -> bool:
        return True  # librmr tells only when it sends.

    def send(self, message: Message, *, ttl_s: float | None = None, lost: Lost = None) -> bool:
        expires_at = None if ttl_s is None else time.monotonic() + ttl_s
        if routed := self.has_routes:
            self._sender.submit(self._send, message, expires_at, lost)
        elif lost:
            lost()
        return routed

    def reply(self, request: Message, mtype: int, payload: bytes) -> None:
        self._sender.submit(self._reply, request.origin, mtype, payload)

    async def close(self) -> None:
        self._closing.set()
        if self._following:
            self._following.cancel()
        await asyncio.to_thread(self._receiver.join)
        self._sender.shutdown(wait=False, cancel_futures=True)
        self._rmr.rmr_close(self._context)

    def _bound(self, port: int, what: str) -> socket.socket:
        host = self._config.listen
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            return socket.create_server((host, port), family=family)
        except OSError as error:
            raise cannot_listen(what, host, port, error) from error

    def _set_environment(self) -> None:
        config = self._config
        # RMR_RTG_SVC is always set: RMR_CTL_PORT alone makes librmr call a host `routemgr`.
        os.environ.update(
            RMR_SRC_ID=config.host,
            RMR_BIND_IF=f"[{config.listen}]" if ":" in config.listen else config.listen,
            RMR_CTL_PORT=str(self.route_port or ""),
            RMR_RTG_SVC=config.route_manager or str(self.route_port or -1),
            RMR_RTREQ_FREQ="1",
        )
        os.environ.setdefault("RMR_LOG_VLEVEL", "3")  # Warnings. Its lines are never JSON.
        if "ALARM_MGR_SERVICE_NAME" not in os.environ:
            # When it drops messages, librmr would look up the OSC alarm manager's name.
            os.environ.update(
                ALARM_MGR_SERVICE_NAME="127.0.0.1", ALARM_MGR_SERVICE_PORT=str(self.port)
            )
        os.environ.pop("RMR_SEED_RT", None)
        if config.seed_table:  # In memory, because a pod's file system may be read-only.
            seed = _seed_in_memory(config.seed_table)
            os.environ["RMR_SEED_RT"] = f"/proc/self/fd/{seed}"
            self._following = asyncio.create_task(self._follow_seed(seed))

    async def _follow_seed(self, seed: int) -> None:
        """librmr reads its copy again each minute, if it takes no table from a manager."""
        async for text in self._config.edited_seeds():
            edited = _seed_in_memory(text)
            os.dup2(edited, seed)
            os.close(edited)

    def _receive(self) -> None:
        rmr = self._rmr
        while not self._closing.is_set():
            buffer = rmr.rmr_torcv_msg(self._context, None, _RECEIVE_TIMEOUT_MS)
            if not buffer:
                continue
            origin, fields = _Received(buffer, rmr.rmr_free_msg), buffer.contents
            if fields.state != rmr.RMR_OK or not 0 <= fields.len <= MAX_FRAME_BYTES:
                continue
            message = Message(
                fields.mtype,
                ctypes.string_at(fields.payload, fields.len),
                self._text(rmr.rmr_c_lib.rmr_get_meid, buffer, _MEID_BYTES),
                fields.sub_id,
                ctypes.string_at(fields.xaction, _XACTION_BYTES).rstrip(b"\0"),
                self._text(rmr.rmr_c_lib.rmr_get_src, buffer, _SOURCE_BYTES),
                origin=origin,
            )
            self._received.append(message)
            if not self._announced:
                self._announced = True
                self._loop.call_soon_threadsafe(self._deliver)

    @staticmethod
    def _text(read: Callable[[Any, Any], object], buffer: Any, size: int) -> str:
        text = ctypes.create_string_buffer(size + 1)
        read(buffer, text)
        return text.value.decode(errors="replace")

    def _deliver(self) -> None:
        self._announced = False
        for _ in range(len(self._received)):
            self._handler(self._received.popleft())

    def _send(self, message: Message, expires_at: float | None, lost: Lost) -> None:
        rmr, sent = self._rmr, False
        if expires_at is None or time.monotonic() < expires_at:
            buffer = rmr.rmr_alloc_msg(self._context, max(len(message.payload), 1))
            buffer.contents.sub_id = message.sub_id
            ctypes.memmove(
                buffer.contents.xaction,
                message.xaction.ljust(_XACTION_BYTES, b"\0"),
                _XACTION_BYTES,
            )
            if message.meid:
                rmr.rmr_set_meid(buffer, message.meid.encode())
            sent = self._transmit(rmr.rmr_send_msg, buffer, message.mtype, message.payload)
        if not sent and lost and not self._closing.is_set():
            self._loop.call_soon_threadsafe(lost)

    def _reply(self, origin: _Received, mtype: int, payload: bytes) -> None:
        if origin.free.detach():  # The buffer is ours from here on, and serves one reply.
            buffer = self._rmr.rmr_realloc_payload(origin.buffer, max(len(payload), 1), True)
            if not self._transmit(self._rmr.rmr_rts_msg, buffer, mtype, payload):
                log.warning("librmr could not return a message of type %d", mtype)

    def _transmit(self, how: Callable[..., Any], buffer: Any, mtype: int, payload: bytes) -> bool:
        rmr, transmit = self._rmr, partial(how, self._context)
        ctypes.memmove(buffer.contents.payload, payload, len(payload))
        buffer.contents.len, buffer.contents.mtype = len(payload), mtype
        give_up_at = time.monotonic() + _RETRY_S
        buffer = transmit(buffer)
        while (
            buffer and buffer.contents.state == rmr.RMR_ERR_RETRY and time.monotonic() < give_up_at
        ):
            time.sleep(0.001)  # The socket is full.
            buffer = transmit(buffer)
        sent = bool(buffer) and buffer.contents.state == rmr.RMR_OK
        if buffer:
            rmr.rmr_free_msg(buffer)
        return sent
