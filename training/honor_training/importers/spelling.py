"""Ids, marks for no value, and the numbers that DuckDB's own cast does not read."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal

NO_VALUE = frozenset(
    "- -- --- ? ?? na n/a n.a. #n/a #nv nan -nan null none nil \\n "  # noqa: SIM905
    "notavailable unavailable unknown undefined invalid".split()
)
# Android's CellInfo.UNAVAILABLE and UNAVAILABLE_LONG, and the least 32-bit integer
NO_VALUE_NUMBERS = (2**31 - 1, 2**63 - 1, -(2**31))
# Also -1 as a signed and an unsigned number, and the 28 bits of an LTE cell identity all set
_NO_ID = frozenset(map(str, (*NO_VALUE_NUMBERS, -1, 2**32 - 1, 2**28 - 1)))
# Excel reads `-inf` as a formula, and saves either the formula or its error.
_SPOILT_INFINITY = frozenset({"-∞", "#name?", "#nom?"})
_PLAIN = str.maketrans({"\N{MINUS SIGN}": "-"} | dict.fromkeys(" \t\0\"='\u2019", ""))
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(\d*|[1-9]\d{{0,2}}(\{other}\d{{3}})+)(\{mark}\d*)?(?<![-+])(e[-+]?\d{{1,3}})?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
SHORTENED = r"^\s*\d([.,]\d{1,5})?E\+0?(1[1-9]|2\d)\s*$"
SHORTENED_CAUSE = (
    "was cut to six digits by a spreadsheet: import the original file, or format the column as a "
    "whole number before saving"
)


def plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).translate(_PLAIN).lower()


def _readings(text: str, marks: str) -> set[Decimal]:
    """What a `plain` text means with each of these decimal marks."""
    found = set()
    for mark in marks:
        if len(text) < 60 and _NUMBER[mark].fullmatch(text):
            with suppress(ArithmeticError):
                found.add(Decimal(text.replace(",."[mark == ","], "").replace(mark, ".")))
    return found


def decimal_mark(texts: Iterable[str]) -> str | None:
    """The mark that reads more of these texts, if one does. Both read `1,234`."""
    marked = [text.strip().lower() for text in texts if "," in text or "." in text]
    points, commas = (sum(bool(_NUMBER[mark].fullmatch(t)) for t in marked) for mark in ".,")
    return None if points == commas else ".,"[commas > points]


def number(text: str, mark: str | None) -> float | None:
    """`None` for a mark for no value. Raises `ValueError` with the cause."""
    text = plain(text)
    if text in NO_VALUE or not text:
        return None
    if text in _SPOILT_INFINITY or text == "-inf":
        return float("-inf")
    readings = _readings(text, mark or ".,")
    if len(readings) > 1:
        raise ValueError("has a comma that could mark decimals or thousands: set `decimal`")
    if readings:
        return float(readings.pop())
    if _readings(text, ".,"):
        raise ValueError(f"is not a number with {mark!r} as its decimal mark")
    raise ValueError("is not a number. If it stands for no value, list it under `missing`")


def bare(text: str) -> str:
    """Without the quotes that keep an id text in a spreadsheet."""
    return unicodedata.normalize("NFKC", text).strip().removeprefix("=").strip("'\"\0")


def label(text: str, mark: str | None = None) -> str | None:
    """An id in one spelling: `00007`, `7.0`, `0x7` and `'7` are `7`. `None` for no value."""
    if re.match(SHORTENED, text):
        raise ValueError(SHORTENED_CAUSE)
    if "\ufffd" in text:
        raise ValueError("is in another encoding: save as UTF-8, or set `encoding` in the map")
    text, digits = bare(text).lower(), plain(text)
    if re.fullmatch(r"0x[0-9a-f]{1,30}", digits):
        text = str(int(digits, 16))
    elif not re.fullmatch(r"\d+e\d+", digits):  # Hexadecimal, as in 12E3
        readings = _readings(digits, mark or ".") or _readings(digits, ".,")
        if readings and (value := readings.pop()) == value.to_integral_value():
            text = str(int(value))
    return None if not digits or digits in NO_VALUE or text in _NO_ID else text


def readings(text: str) -> list[float]:
    """Of a mark for no value that the map lists, such as -999."""
    return [float(value) for value in _readings(text, ".") or _readings(text, ",")]
