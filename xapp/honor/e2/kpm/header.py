"""The KPM indication header: a time stamp, and four strings that peers write in their own ways.

It is read by hand. asn1tools cannot read a string that is longer than its extensible size, and pads
an empty one to the octet where asn1c does not.
"""

from contextlib import suppress
from typing import Literal, TypeAlias

from honor.e2.codec import E2Error, Tree

Version: TypeAlias = Literal[2, 3, 4]

_NTP_TO_UNIX_S = 2_208_988_800
_STRINGS = {"fileFormatversion": 4, "senderName": 16, "senderType": 4, "vendorName": 6}
"""The bits of each one's length, for the sizes 0-15, 0-400, 0-8 and 0-32."""


def ntp_stamp(time_ms: int) -> bytes:
    """Unix ms in the 64-bit format of RFC 5905 section 6."""
    return (((time_ms + _NTP_TO_UNIX_S * 1000 << 32) + 500) // 1000 % (1 << 64)).to_bytes(8)


def ntp_time_ms(stamp: bytes) -> int:
    """Unix ms from 64 bits, or from KPM 2's 32. Times before 1968 are read as after 2036."""
    ticks = int.from_bytes(stamp.ljust(8, b"\0"))
    if ticks < 1 << 63:
        ticks += 1 << 64
    return (ticks * 1000 + (1 << 31) >> 32) - _NTP_TO_UNIX_S * 1000


def encode_header(stamp: bytes) -> bytes:
    """A stamp of four octets makes a KPM 2.03 header."""
    if len(stamp) not in (4, 8):
        raise E2Error(f"a KPM time stamp has 4 or 8 octets, not {len(stamp)}")
    return b"\0" + stamp


def decode_header(data: bytes, version: Version | None = None) -> bytes:
    """The time stamp's octets. Peers disagree on their meaning."""
    if len(data) == 9 and not data[0] and version != 2:  # Nothing but a stamp
        return data[1:]
    return bytes(header_tree(data, version)["formats"][1]["colletStartTime"])


def header_tree(data: bytes, version: Version | None = None) -> Tree:
    """Without a version, the one that accounts for every octet."""
    for stamp_octets in (8, 4) if version is None else (4 if version == 2 else 8,):
        for pads_empty in (False, True):
            with suppress(IndexError, UnicodeDecodeError):
                return {"formats": ("format1", _format_1(data, stamp_octets, pads_empty))}
    hint = f" (read as KPM {version}; is the node's another?)" if version else ""
    raise E2Error(f"not a valid E2SM-KPM-IndicationHeader{hint}")


def _format_1(data: bytes, stamp_octets: int, pads_empty: bool) -> Tree:
    """Three extension bits and four presence bits lead. Raises IndexError where it does not fit."""
    tree: Tree = {"colletStartTime": data[1 : 1 + stamp_octets]}
    at = 8 * (1 + stamp_octets)

    def take(bits: int, aligned: bool = False) -> int:
        nonlocal at
        start = at + -at % 8 if aligned else at
        at = start + bits
        if at > 8 * len(data):
            raise IndexError
        return int.from_bytes(data[start // 8 : (at + 7) // 8]) >> -at % 8 & (1 << bits) - 1

    for place, (name, length_bits) in enumerate(_STRINGS.items()):
        if data[0] & 0x10 >> place:
            if take(1):  # Outside its size, so with a length determinant (X.691 11.9)
                size = take(15) if take(1, aligned=True) else take(7)
            else:
                size = take(length_bits, aligned=length_bits == 16)
            tree[name] = take(8 * size, bool(size) or pads_empty).to_bytes(size).decode("ascii")
    left, extended = len(data) - (at + 7) // 8, data[0] & 0xA0
    if data[0] & 0x40 or left < 0 or bool(left) != bool(extended):
        raise IndexError
    return tree
