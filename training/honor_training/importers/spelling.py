"""Numbers, times and identifiers as exports and spreadsheets spell them."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import UTC, datetime

_ABSENT = frozenset(
    {"", "-", "--", "na", "n/a", "#n/a", "nan", "-nan", "null", "none", "nil", "\\n"}
)
# Excel reads `-inf` as a formula, and saves either the formula or its error.
_SPOILT_INFINITY = frozenset({"=-inf", "#name?", "#nom?"})
_PLAIN = str.maketrans({"\N{MINUS SIGN}": "-"} | dict.fromkeys(" '\u2019", ""))
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{other}\d{{3}})+(\{mark}\d*)?")
    for mark, other in (".,", ",.")
}
_DECIMAL = {mark: re.compile(rf"[-+]?[\d.,]*\d\{mark}\d+([eE][-+]?\d+)?") for mark in ".,"}
_WHOLE = re.compile(r"([-+]?\d{1,30})([.,]0{1,2}|[.,]0{4,})?")
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_YEAR_FIRST = re.compile(r"(\d{4})[/.](\d\d?)[/.](\d\d?)(.*)")
_YEAR_LAST = re.compile(r"(\d\d?|[A-Z]{3,9})([-/. ])(\d\d?|[A-Z]{3,9}),?\2(\d{4}),?(.*)")
_CLOCK = re.compile(r" +(\d\d?)(:[\d:.,]+) ?([AP]M)?(.*)")
_SHORTENED = re.compile(r"\d([.,]\d{1,5})?E\+0?(1[1-9]|2\d)")


def decimal_mark(texts: Iterable[str]) -> str | None:
    """The mark that these values prove, if they prove just one. `1,234` proves nothing."""
    marks = {
        mark
        for text in texts
        if len(text) < 40
        for mark, other in (".,", ",.")
        if _DECIMAL[mark].fullmatch(text.strip())
        and text.count(mark) == 1
        and not _GROUPED[other].fullmatch(text.strip())
    }
    return marks.pop() if len(marks) == 1 else None


def number(text: str, mark: str | None) -> float | None:
    """`None` for a value that was not reported. Raises `ValueError` with the cause."""
    if mark != ",":
        try:
            value = float(text)
        except ValueError:
            pass
        else:
            return value if value == value else None
    plain = unicodedata.normalize("NFKC", text).strip().translate(_PLAIN).lower()
    if plain in _ABSENT:
        return None
    if plain in _SPOILT_INFINITY:
        return float("-inf")
    if mark is None and plain.count(",") == 1 and _GROUPED["."].fullmatch(plain):
        if "." not in plain:
            raise ValueError("has a comma that could mark decimals or thousands: set `decimal`")
    elif mark is None and "," in plain and not _GROUPED["."].fullmatch(plain):
        mark = ","
    mark = mark or "."
    other = "." if mark == "," else ","
    if _GROUPED[mark].fullmatch(plain):
        plain = plain.replace(other, "")
    try:
        if other not in plain:
            return float(plain.replace(mark, "."))
    except ValueError:
        raise ValueError("is not a number") from None
    raise ValueError(f"is not a number with {mark!r} as its decimal mark")


def refuse_shortened(text: str) -> None:
    if "E+" in text and _SHORTENED.fullmatch(text.strip()):
        raise ValueError(
            "was cut to six digits by a spreadsheet: import the original file, or format the "
            "column as a whole number before saving"
        )


def date_s(text: str, form: str | None) -> float:
    """Seconds since 1970. A time without a zone is taken as UTC."""
    text = text.strip()
    iso = "" if form else _iso(text.upper().removesuffix(" UTC"))
    try:
        moment = datetime.strptime(text, form) if form else datetime.fromisoformat(iso)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError, re.error):
        wanted = f"of the form {form}" if form else "such as 2026-01-31 08:00:00.100"
        raise ValueError(
            f"is not a date {wanted}: set units.time, or `time_format` for another spelling"
        ) from None


def _iso(text: str) -> str:
    """A date as spreadsheets save it, in ISO 8601. Any other text is returned as it is."""
    if found := _YEAR_FIRST.fullmatch(text):
        year, month, day, clock = found.groups()
    elif found := _YEAR_LAST.fullmatch(text):
        first, mark, second, year, clock = found.groups()
        day, month = _day_and_month(first, mark, second)
    else:
        return text
    if found := _CLOCK.fullmatch(clock):
        hour, rest, half, zone = found.groups()
        hours = int(hour) % 12 + 12 * (half == "PM") if half else int(hour)
        clock = f" {hours:02}{rest}{zone}"
    return f"{year}-{month:0>2}-{day:0>2}{clock}"


def _day_and_month(first: str, mark: str, second: str) -> tuple[str, str]:
    for day, name in (first, second), (second, first):
        if name[:3] in _MONTHS:
            return day, str(_MONTHS.index(name[:3]) + 1)
    # No country that writes dots puts the month first.
    if mark == "." or not (first + second).isdigit() or int(first) > 12:
        return first, second
    if int(second) > 12 or int(first) == int(second):
        return second, first
    raise ValueError(
        'could have the day or the month first: set `time_format`, such as "%d/%m/%Y %H:%M:%S.%f"'
    )


def label(text: str) -> str | None:
    """An identifier in one spelling: `00007`, `7.0` and `'7` are `7`."""
    if text.isascii() and text.isdigit():
        return text.lstrip("0") or "0"
    refuse_shortened(text)
    if "\ufffd" in text:
        raise ValueError("is in another encoding: save as UTF-8, or set `encoding` in the map")
    text = unicodedata.normalize("NFKC", text).strip().removeprefix("=").strip("'\"\0").lower()
    if whole := _WHOLE.fullmatch(text):
        return str(int(whole[1]))
    return None if text in _ABSENT else text
