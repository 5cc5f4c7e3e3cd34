"""The hot path: messages in their usual shape, without walking the ASN.1 types.

Each function returns `None` at anything unusual or wrong, and its caller then asks asn1tools,
which alone decides what is an error. Tests hold both ways to the same result.
"""

import re
from functools import lru_cache
from math import ldexp
from typing import TypeAlias

from honor.e2 import kpm
from honor.e2.codec import E2Error
from honor.e2.e2ap.messages import (
    ControlAcknowledge,
    ControlRequest,
    Indication,
    RequestId,
    Version,
)
from honor.e2.kpm import Column, Record, Report
from honor.e2.ue import UeId

UeIdOrOctets: TypeAlias = UeId | bytes
"""A crowded road's ids stay as they came in KPM, until `ue_id` is asked for one."""

_INDICATION = b"\x00\x05\x40"  # An initiating message, procedure 5, criticality ignore
_CONTROL = b"\x00\x04\x00"
_ACK_REQUESTS: dict[tuple[str | None, int], bytes] = {
    ("noAck", 1): b"\x00",
    ("noAck", 2): b"\x00",
    ("ack", 1): b"\x20",
    ("ack", 2): b"\x40",
}
_MAX_FUNCTION = 4095
_LENGTH = rb"([\x00-\x7f]|[\x80-\xbf].)"
_SIZES = {n.to_bytes(): n for n in range(0x80)} | {
    (0x8000 | n).to_bytes(2): n for n in range(2**14)
}


def _ie(id_: int, rest: bytes) -> bytes:
    """A pattern: the id, any criticality, and what follows."""
    return rb"\x00\x%02x[\x00-\x80]" % id_ + rest


_IDS = _ie(29, rb"\x05\x00(....)") + _ie(5, rb"\x02([\x00-\x0f].)")
_INDICATION_HEAD = re.compile(
    _INDICATION + _LENGTH + rb"\x00\x00(.)" + _IDS + _ie(15, rb"\x01(.)")
    + b"(?:" + _ie(27, rb"\x02(..)") + b")?" + _ie(28, rb"\x01\x00")
    + _ie(25, 2 * _LENGTH),
    re.DOTALL,
).match  # fmt: skip
_MESSAGE_HEAD = re.compile(_ie(26, 2 * _LENGTH), re.DOTALL).match
_CALL_HEAD = re.compile(_ie(20, 2 * _LENGTH), re.DOTALL).match
_ACKNOWLEDGEMENT = re.compile(rb"\x20\x04\x00\x12\x00\x00\x02" + _IDS, re.DOTALL).fullmatch
_NO_LABEL = b"\x01\x20\x00\x00"
CELL_LABEL = b"\x01\x40\x00\x00\x10\x40\x09\x00"  # KPM 4's fourth addition, as an NR CGI
CGI_OCTETS = 8
_MAX_KNOWN_OCTETS = 800  # One list of all our measurements and ten cells, and not two


class Unusual(Exception):
    pass


def _length(data: bytes, at: int) -> tuple[int, int]:
    """A length determinant (X.691 11.9), and where its content starts."""
    first = data[at]
    if first < 0x80:
        return first, at + 1
    if first >= 0xC0:
        raise Unusual  # Fragments.
    return (first & 0x3F) << 8 | data[at + 1], at + 2


def rest(data: bytes, at: int) -> int:
    """Where the content starts of a length that runs to the end of `data`."""
    size, at = _length(data, at)
    if at + size != len(data):
        raise Unusual
    return at


def indication(data: bytes) -> Indication | None:
    """A report whose IEs stand in the standard's order."""
    match = _INDICATION_HEAD(data)
    if match is None:
        return None
    whole, count, request, function, action, number, outer, inner = match.groups()
    start, end = match.end(), len(data)
    size = _SIZES[inner]
    tail = _MESSAGE_HEAD(data, start + size)
    if tail is None or _SIZES[outer] != len(inner) + size or _SIZES[whole] != end - 3 - len(whole):
        return None
    header, (outer, inner), at, call = data[start : start + size], tail.groups(), tail.end(), None
    stop = at + _SIZES[inner]
    if stop != end:
        tail = _CALL_HEAD(data, stop)
        if (
            tail is None
            or not _SIZES[tail[1]] - len(tail[2]) == _SIZES[tail[2]] == end - tail.end()
        ):
            return None
        call = data[tail.end() :]
    if _SIZES[outer] != len(inner) + stop - at or count[0] != 6 + bool(number) + (call is not None):
        return None
    numbered = number[0] << 8 | number[1] if number else None
    ids = _request_id(request), function[0] << 8 | function[1], action[0]
    return Indication(*ids, header, data[at:stop], numbered, "report", call)


def changing_ids(data: bytes) -> list[slice]:
    """Where a PDU that `indication` reads has its request id and its sequence number."""
    match = _INDICATION_HEAD(data)
    return [slice(*match.span(group)) for group in (3, 6) if match and match[group]]


@lru_cache(maxsize=4096)
def _request_id(octets: bytes) -> RequestId:
    return RequestId(int.from_bytes(octets[:2]), int.from_bytes(octets[2:]))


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
    except (Unusual, OverflowError):
        return None


def control_pdu(message: ControlRequest, version: Version) -> bytes | None:
    ack = _ACK_REQUESTS.get((message.ack, version))
    if ack is None or message.call_process is not None:
        return None
    try:
        members = {22: _sized(message.header), 23: _sized(message.message), 21: ack}
        return _CONTROL + _fields(message.request, message.function, members)
    except (Unusual, OverflowError):
        return None


def _fields(request: RequestId, function: int, others: dict[int, bytes]) -> bytes:
    if function > _MAX_FUNCTION:
        raise Unusual
    ids = b"\0" + request.requestor.to_bytes(2) + request.instance.to_bytes(2)
    members = {29: ids, 5: function.to_bytes(2), **others}
    fields = b"".join([bytes((0, id_, 0)) + _sized(value) for id_, value in members.items()])
    return _sized(len(members).to_bytes(3) + fields)


def _sized(content: bytes) -> bytes:
    size = len(content)
    if size >= 0x4000:
        raise Unusual
    return (size.to_bytes(1) if size < 0x80 else (0x8000 | size).to_bytes(2)) + content


def kpm_message(data: bytes) -> list[Report] | None:
    """Formats 1 and 3, with one row of records, its names or its period, and gNB UE ids."""
    try:
        if data[:2] == kpm.FORMAT_3_LEAD:
            at = rest(data, 2)
            if data[at]:
                return None
            count, at = (data[at + 1] << 8 | data[at + 2]) + 1, at + 3
            reports = []
            for _ in range(count):
                end = ue_end(data, at)
                report, at = _report(data, end + 1, data[end], _ue(data[at:end]))
                reports.append(report)
        else:  # Three bits select format 1, and the report's own flags follow.
            report, at = _report(data, 1, data[0] << 3, None)
            reports = [report]
    except (Unusual, LookupError, OverflowError, E2Error):
        return None
    return reports if at == len(data) else None


def ue_end(data: bytes, at: int) -> int:
    """The end of a gNB UE id that has at most one F1AP id, one E1AP id and a RAN UE id."""
    first, second = data[at], data[at + 1]
    if first & 0xFC or second & 0x60:
        raise Unusual
    at += 2 + (second >> 2 & 7) + 1  # The AMF UE NGAP id.
    if data[at]:
        raise Unusual
    at += 7  # The GUAMI.
    if first & 2:
        if data[at] & 0xE0:
            raise Unusual
        at += 1 + (data[at] >> 3) + 1
    if first & 1:
        if data[at] or data[at + 1] or data[at + 2] & 0x9F:
            raise Unusual
        at += 3 + (data[at + 2] >> 5) + 1
    return at + 8 if second & 0x80 else at


def ue_id(ue: UeIdOrOctets) -> UeId:
    return ue if isinstance(ue, UeId) else _ue(ue[: ue_end(ue, 0)])


@lru_cache(maxsize=4096)
def _ue(octets: bytes) -> UeId:
    return UeId(*kpm.SCHEMA.decode("UeItem", octets)["ueID"])


def _report(data: bytes, at: int, flags: int, ue: UeId | None) -> tuple[Report, int]:
    named = flags in (0x60, 0x40)
    if not (named or flags == 0x20) or data[at : at + 3] != b"\0\0\0":
        raise Unusual
    count, at = _length(data, at + 3)
    row, at, used = _records(data, at, count)
    columns = None
    if named:
        at, used = at + (used > 0), 0
        if len(data) - at <= _MAX_KNOWN_OCTETS:
            columns, size = _last_columns(data[at:])
            at += size
        else:
            columns, at = _columns(data, at)
    if flags == 0x40:
        return Report(ue, [row], columns), at
    size = ((data[at] << 8 | data[at + 1]) >> 14 - used & 3) + 1
    at += (used + 9) // 8
    return Report(ue, [row], columns, int.from_bytes(data[at : at + size]) + 1), at + size


def _records(data: bytes, at: int, count: int) -> tuple[list[Record], int, int]:
    """Returns the records, the octet that follows them and the bits used of it."""
    row: list[Record] = []
    used = 0
    for _ in range(count):
        # Three bits choose the alternative; an integer's size takes two more.
        head = (data[at] << 8 | data[at + 1]) >> 11 - used & 31 if used else data[at] >> 3
        if head < 4:
            start = at + (used + 12 >> 3)
            at, used = start + head + 1, 0
            row.append(int.from_bytes(data[start:at]))
        elif head < 8:
            start = at + (used + 10 >> 3) + 1
            at, used = start + data[start - 1], 0
            row.append(_real(data[start:at], at - start))
        elif head < 12:
            at, used = at + (used + 3 >> 3), used + 3 & 7
            row.append(None)
        else:
            raise Unusual
    return row, at, used


@lru_cache(maxsize=8192)  # SINRs come in steps, so most have been seen before.
def _real(octets: bytes, size: int) -> float:
    """X.690 8.5.7 in base 2 with a one-octet exponent."""
    if not size:
        return 0.0
    if octets[0] & 0xBF != 0x80 or not 3 <= size <= 10:
        raise Unusual
    value = ldexp(int.from_bytes(octets[2:]), octets[1] - (octets[1] >> 7 << 8))
    return -value if octets[0] & 0x40 else value


def _columns(data: bytes, at: int) -> tuple[tuple[Column, ...], int]:
    columns, ends = columns_with_ends(data, at)
    return columns, ends[-1]


def columns_with_ends(data: bytes, at: int) -> tuple[tuple[Column, ...], list[int]]:
    count, at = (data[at] << 8 | data[at + 1]) + 1, at + 2
    columns, ends = [], []
    for _ in range(count):
        if data[at] > 0x0F:
            raise Unusual
        label = at + 2 + (data[at] << 4 | data[at + 1] >> 4) + 1
        if data.startswith(CELL_LABEL, label):
            end = label + len(CELL_LABEL) + CGI_OCTETS
        elif data.startswith(_NO_LABEL, label):
            end = label + len(_NO_LABEL)
        else:
            raise Unusual
        columns.append(_column(data[at:end]))
        ends.append(at := end)
    return tuple(columns), ends


@lru_cache(maxsize=2048)  # Vehicles on one stretch of road name the same cells.
def _last_columns(octets: bytes) -> tuple[tuple[Column, ...], int]:
    return _columns(octets, 0)


@lru_cache(maxsize=8192)
def _column(octets: bytes) -> Column:
    return kpm.read_columns([kpm.SCHEMA.decode("MeasInfo", octets)])[0]
