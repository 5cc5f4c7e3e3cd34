"""The hot path: messages in their usual shape, without walking the ASN.1 types.

Each function returns `None` at anything unusual or wrong, and its caller then asks asn1tools,
which alone decides what is an error. Tests hold both ways to the same result.
"""

import re
from collections.abc import Callable
from functools import lru_cache, partial
from typing import TypeAlias

from honor import _core
from honor.e2 import kpm
from honor.e2.e2ap.messages import (
    ControlAcknowledge,
    ControlRequest,
    Indication,
    RequestId,
    Version,
)
from honor.e2.ue import UeId

UeIdOrOctets: TypeAlias = UeId | bytes
"""The ids stay as they came in KPM, until `ue_id` is asked for one."""

_INDICATION = b"\x00\x05\x40"  # An initiating message, procedure 5, criticality ignore
_CONTROL = b"\x00\x04\x00"
_ACK_REQUESTS: dict[tuple[str | None, int], bytes] = {
    ("noAck", 1): b"\x00",
    ("noAck", 2): b"\x00",
    ("ack", 1): b"\x20",
    ("ack", 2): b"\x40",
}
_MAX_FUNCTION = 4095
_ACKNOWLEDGEMENT = re.compile(  # Its two IEs may have any criticality.
    rb"\x20\x04\x00\x12\x00\x00\x02"
    rb"\x00\x1d[\x00-\x80]\x05\x00(....)\x00\x05[\x00-\x80]\x02([\x00-\x0f].)",
    re.DOTALL,
).fullmatch

indication: Callable[[bytes], Indication | None] = partial(_core.indication, Indication, RequestId)
"""A report whose IEs stand in the standard's order."""


class _Unusual(Exception):
    pass


def acknowledgement(data: bytes) -> ControlAcknowledge | None:
    """One of E2AP 2 that holds nothing but its ids."""
    match = _ACKNOWLEDGEMENT(data)
    if match is None:
        return None
    request = RequestId(int.from_bytes(match[1][:2]), int.from_bytes(match[1][2:]))
    return ControlAcknowledge(request, int.from_bytes(match[2]))


def indication_pdu(message: Indication) -> bytes | None:
    """The other way: a node's report with a sequence number, below 16 K."""
    number = message.sequence_number
    if number is None or message.type != "report" or message.call_process is not None:
        return None
    try:
        members = {15: message.action.to_bytes(1), 27: number.to_bytes(2), 28: b"\0"}
        members |= {25: _sized(message.header), 26: _sized(message.message)}
        return _INDICATION + _fields(message.request, message.function, members)
    except (_Unusual, OverflowError):
        return None


def control_pdu(message: ControlRequest, version: Version) -> bytes | None:
    ack = _ACK_REQUESTS.get((message.ack, version))
    if ack is None or message.call_process is not None:
        return None
    try:
        members = {22: _sized(message.header), 23: _sized(message.message), 21: ack}
        return _CONTROL + _fields(message.request, message.function, members)
    except (_Unusual, OverflowError):
        return None


def _fields(request: RequestId, function: int, others: dict[int, bytes]) -> bytes:
    if function > _MAX_FUNCTION:
        raise _Unusual
    ids = b"\0" + request.requestor.to_bytes(2) + request.instance.to_bytes(2)
    members = {29: ids, 5: function.to_bytes(2), **others}
    fields = b"".join([bytes((0, id_, 0)) + _sized(value) for id_, value in members.items()])
    return _sized(len(members).to_bytes(3) + fields)


def _sized(content: bytes) -> bytes:
    size = len(content)
    if size >= 0x4000:
        raise _Unusual
    return (size.to_bytes(1) if size < 0x80 else (0x8000 | size).to_bytes(2)) + content


def ue_id(ue: UeIdOrOctets) -> UeId:
    return ue if isinstance(ue, UeId) else _ue(ue)


@lru_cache(maxsize=4096)
def _ue(octets: bytes) -> UeId:
    return UeId(*kpm.SCHEMA.decode("UeItem", octets)["ueID"])
