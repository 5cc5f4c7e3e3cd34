"""The hot path: indications in their usual shape, without walking the ASN.1 types.

Each function returns `None` at anything unusual or wrong, and its caller then asks asn1tools,
which alone decides what is an error. Tests hold both ways to the same result.
"""

from functools import lru_cache
from math import ldexp

from honor.e2 import kpm
from honor.e2.codec import E2Error
from honor.e2.e2ap.messages import Indication, RequestId
from honor.e2.kpm import Column, Record, Report
from honor.e2.ue import UeId

_INDICATION = b"\x00\x05\x40"  # An initiating message, procedure 5, criticality ignore
_MAX_FUNCTION = 4095
_NO_LABEL = b"\x01\x20\x00\x00"
_CELL_LABEL = b"\x01\x40\x00\x00\x10\x40\x09\x00"  # KPM 4's fourth addition, as an NR CGI
_CGI_OCTETS = 8
_MAX_KNOWN_OCTETS = 800  # One list of all our measurements and ten cells, and not two


class _Unusual(Exception):
    pass


def _length(data: bytes, at: int) -> tuple[int, int]:
    """A length determinant (X.691 11.9), and where its content starts."""
    first = data[at]
    if first < 0x80:
        return first, at + 1
    if first >= 0xC0:
        raise _Unusual  # Fragments.
    return (first & 0x3F) << 8 | data[at + 1], at + 2


def _rest(data: bytes, at: int) -> int:
    """Where the content starts of a length that runs to the end of `data`."""
    size, at = _length(data, at)
    if at + size != len(data):
        raise _Unusual
    return at


def indication(data: bytes) -> Indication | None:
    if data[:3] != _INDICATION:
        return None
    try:
        at = _rest(data, 3)
        if data[at] or data[at + 1]:
            return None
        count, at = data[at + 2], at + 3
        found = {}
        for _ in range(count):
            if data[at] or data[at + 2] > 0x80:
                return None
            size, start = _length(data, at + 3)
            found[data[at + 1]] = data[start : start + size]
            at = start + size
        request, function, action = found.pop(29), found.pop(5), found.pop(15)
        header, message = found.pop(25), found.pop(26)
        number, call = found.pop(27, None), found.pop(20, None)
        if (
            at != len(data)
            or count != 6 + (number is not None) + (call is not None)
            or found != {28: b"\x00"}
            or (len(request), request[0], len(function), len(action)) != (5, 0, 2, 1)
            or int.from_bytes(function) > _MAX_FUNCTION
            or (number is not None and len(number) != 2)
        ):
            return None
        return Indication(
            RequestId(request[1] << 8 | request[2], request[3] << 8 | request[4]),
            function[0] << 8 | function[1],
            action[0],
            header[_rest(header, 0) :],
            message[_rest(message, 0) :],
            None if number is None else number[0] << 8 | number[1],
            "report",
            None if call is None else call[_rest(call, 0) :],
        )
    except (_Unusual, LookupError):
        return None


def indication_pdu(message: Indication) -> bytes | None:
    """The other way: a node's report with a sequence number, below 16 K."""
    number, request = message.sequence_number, message.request
    if number is None or message.type != "report" or message.call_process is not None:
        return None
    try:
        members = {
            29: b"\0" + request.requestor.to_bytes(2) + request.instance.to_bytes(2),
            5: message.function.to_bytes(2),
            15: message.action.to_bytes(1),
            27: number.to_bytes(2),
            28: b"\0",
            25: _sized(message.header),
            26: _sized(message.message),
        }
        fields = b"".join(bytes((0, id_, 0)) + _sized(value) for id_, value in members.items())
        body = _sized(len(members).to_bytes(3) + fields)
    except (_Unusual, OverflowError):
        return None
    return _INDICATION + body if message.function <= _MAX_FUNCTION else None


def _sized(content: bytes) -> bytes:
    size = len(content)
    if size >= 0x4000:
        raise _Unusual
    return (size.to_bytes(1) if size < 0x80 else (0x8000 | size).to_bytes(2)) + content


def kpm_message(data: bytes) -> list[Report] | None:
    """Formats 1 and 3, with one row of records, a granularity period and gNB UE ids."""
    try:
        if data[:2] == kpm.FORMAT_3_LEAD:
            at = _rest(data, 2)
            if data[at]:
                return None
            count, at = (data[at + 1] << 8 | data[at + 2]) + 1, at + 3
            reports = []
            for _ in range(count):
                end = _ue_end(data, at)
                report, at = _report(data, end + 1, data[end], _ue(data[at:end]))
                reports.append(report)
        else:  # Three bits select format 1, and the report's own flags follow.
            report, at = _report(data, 1, data[0] << 3, None)
            reports = [report]
    except (_Unusual, LookupError, OverflowError, E2Error):
        return None
    return reports if at == len(data) else None


def _ue_end(data: bytes, at: int) -> int:
    """The end of a gNB UE id that has at most one F1AP id and a RAN UE id."""
    first, second = data[at], data[at + 1]
    if first & 0xFD or second & 0x60:
        raise _Unusual
    at += 2 + (second >> 2 & 7) + 1  # The AMF UE NGAP id.
    if data[at]:
        raise _Unusual
    at += 7  # The GUAMI.
    if first:
        if data[at] & 0xE0:
            raise _Unusual
        at += 1 + (data[at] >> 3) + 1
    return at + 8 if second & 0x80 else at


@lru_cache(maxsize=4096)
def _ue(octets: bytes) -> UeId:
    return UeId(*kpm.SCHEMA.decode("UeItem", octets)["ueID"])


def _report(data: bytes, at: int, flags: int, ue: UeId | None) -> tuple[Report, int]:
    named = flags == 0x60
    if not (named or flags == 0x20) or data[at : at + 3] != b"\0\0\0":
        raise _Unusual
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
            raise _Unusual
    return row, at, used


@lru_cache(maxsize=8192)  # SINRs come in steps, so most have been seen before.
def _real(octets: bytes, size: int) -> float:
    """X.690 8.5.7 in base 2 with a one-octet exponent."""
    if not size:
        return 0.0
    if octets[0] & 0xBF != 0x80 or not 3 <= size <= 10:
        raise _Unusual
    value = ldexp(int.from_bytes(octets[2:]), octets[1] - (octets[1] >> 7 << 8))
    return -value if octets[0] & 0x40 else value


def _columns(data: bytes, at: int) -> tuple[tuple[Column, ...], int]:
    count, at = (data[at] << 8 | data[at + 1]) + 1, at + 2
    columns = []
    for _ in range(count):
        if data[at] > 0x0F:
            raise _Unusual
        label = at + 2 + (data[at] << 4 | data[at + 1] >> 4) + 1
        if data.startswith(_CELL_LABEL, label):
            end = label + len(_CELL_LABEL) + _CGI_OCTETS
        elif data.startswith(_NO_LABEL, label):
            end = label + len(_NO_LABEL)
        else:
            raise _Unusual
        columns.append(_column(data[at:end]))
        at = end
    return tuple(columns), at


@lru_cache(maxsize=2048)  # Vehicles on one stretch of road name the same cells.
def _last_columns(octets: bytes) -> tuple[tuple[Column, ...], int]:
    return _columns(octets, 0)


@lru_cache(maxsize=8192)
def _column(octets: bytes) -> Column:
    return kpm.read_columns([kpm.SCHEMA.decode("MeasInfo", octets)])[0]
