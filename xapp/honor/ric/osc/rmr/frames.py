"""RMR's frames on TCP: header version 3, as librmr 4 writes it (`rmr_agnostic.h`)."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from honor._core import MAX_FRAME_BYTES as MAX_FRAME_BYTES
from honor._core import FrameCutter

NO_SUBSCRIPTION = -1
MAX_MEID_BYTES = 31
MAX_SOURCE_BYTES = 63

_VERSION = 3
_CALL_FLAG = 0x04
_MARK = b"$"
_PREFIX = struct.Struct("<I4sc41x")  # The length in host order, again in network order, the mark.
_HEADER = struct.Struct(">iiI32s32x64s32s20x4sIIIIi64s")
_FIXED_BYTES = _PREFIX.size + _HEADER.size
_DATA_1_BYTES = 4


class FrameError(ValueError):
    """The stream is not RMR, and nothing after this point in it can be trusted."""


@dataclass(slots=True)  # Frozen, it would cost more to make than to decode.
class Message:
    mtype: int
    payload: bytes = b""
    meid: str = ""
    """The managed entity: an E2 node's name."""
    sub_id: int = NO_SUBSCRIPTION
    xaction: bytes = b""
    source: str = ""
    """`host:port` of the sender's listener. A transport fills it in."""
    source_ip: str = ""
    call_id: int = 0
    is_call: bool = False
    """The sender waits for a reply with the same `call_id` and `xaction`."""
    trace_bytes: int = 0
    """Room for trace data before the payload. The E2 termination leaves 200."""
    origin: Any = field(default=None, compare=False, repr=False)
    """What the transport that received it needs for a reply."""


def _padded(text: str, limit: int, what: str) -> bytes:
    encoded = text.encode()
    if len(encoded) > limit:
        raise FrameError(f"the {what} {text!r} is longer than RMR's {limit} bytes")
    return encoded


def encode_frame(message: Message, sender: tuple[str, str] | None = None) -> bytes:
    """`sender` stands in for the message's `source` and `source_ip`."""
    source, source_ip = sender or (message.source, message.source_ip)
    length = _FIXED_BYTES + message.trace_bytes + _DATA_1_BYTES + len(message.payload)
    header = _HEADER.pack(
        message.mtype,
        len(message.payload),
        _VERSION,
        message.xaction,
        _padded(source, MAX_SOURCE_BYTES, "source"),
        _padded(message.meid, MAX_MEID_BYTES + 1, "node name"),
        (_CALL_FLAG * message.is_call).to_bytes(4, "little"),
        _HEADER.size,
        message.trace_bytes,
        _DATA_1_BYTES,
        0,
        message.sub_id,
        _padded(source_ip, MAX_SOURCE_BYTES, "source address"),
    )
    prefix = _PREFIX.pack(length, length.to_bytes(4), _MARK)
    data_1 = message.call_id.to_bytes(_DATA_1_BYTES, "little")
    return b"".join((prefix, header, bytes(message.trace_bytes), data_1, message.payload))


class FrameReader:
    """Cuts one connection's bytes into messages, however TCP split or joined them."""

    def __init__(self, origin: object = None) -> None:
        self._cutter, self._origin = FrameCutter(), origin

    def feed(self, data: bytes | memoryview) -> Iterator[Message]:
        messages, fault = self._cutter.feed(Message, self._origin, data)
        yield from messages
        if fault:
            raise FrameError(fault)
