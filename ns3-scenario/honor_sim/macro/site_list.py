"""Reads and writes site lists: CSV with one row for each cell."""

import functools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
from pyarrow import csv
from pydantic import ValidationError

from honor.documents import explain, read_limited
from honor.errors import InputError
from honor_sim.macro.sites import MAX_CELLS, Sector, Sites
from honor_sim.notices import warn_once

_MAX_BYTES = 8 << 20
_REQUIRED = ("pci", "latitude", "longitude", "azimuth_deg")
# As planning tools head them, in lower case and without marks or a unit.
_HEADERS = {
    "pci": ("pci", "nrpci", "physicalcellid", "physicalcellidentity", "physcellid", "phycellid"),
    "latitude": ("latitude", "lat"),
    "longitude": ("longitude", "lon", "long", "lng"),
    "azimuth_deg": ("azimuth", "azi", "az", "bearing", "direction"),
    "height_m": ("height",),
    "tilt_deg": ("tilt", "downtilt", "totaltilt"),
    "power_dbm": ("power", "txpower", "maxpower"),
    "nci": ("nci", "nrcellid", "nrcellidentity"),
}
_UNITS = {
    "latitude": "deg|degrees?|dd|wgs84|n",
    "longitude": "deg|degrees?|dd|wgs84|e",
    "azimuth_deg": "deg|degrees?",
    "height_m": "m|meters?|metres?|agl",
    "tilt_deg": "deg|degrees?",
    "power_dbm": "dbm",
}
_PATTERNS = {
    name: re.compile(
        rf"(site|cell|sector|antenna|ant)?({'|'.join(words)})({_UNITS.get(name, '')})*"
    )
    for name, words in _HEADERS.items()
}
_RESEMBLES = re.compile("height|tilt|power")
_SEPARATORS = ",;\t|"
_MAX_TITLE_LINES = 50
_MAX_COLUMNS = 1000


def read_sites(path: Path) -> Sites:
    return _sites(read_limited(path, _MAX_BYTES), str(path))


def write_sites(path: Path, sectors: Sequence[Sector]) -> None:
    table = pa.Table.from_pylist([sector.model_dump() for sector in sectors])
    table = table.select([c for c in table.column_names if table[c].null_count < len(table)])
    with path.open("wb") as file:
        file.write(",".join(table.column_names).encode() + b"\n")
        csv.write_csv(table, file, csv.WriteOptions(include_header=False))


@functools.lru_cache(maxsize=4)
def _sites(content: bytes, name: str) -> Sites:
    # Headers and numbers are ASCII, so a wrong guess of the code page spoils only unread names.
    wide = content[:2] in (b"\xff\xfe", b"\xfe\xff")
    lines = content.decode("utf-16" if wide else "utf-8-sig", errors="replace").splitlines()
    start, separator = _find_header(lines, name)
    rows = _rows(lines[start:], separator, start + 1, name)
    header = next(rows)[1]
    columns = _columns(header, name)
    sectors, labels = [], []
    for number, row in rows:
        given = {key: row[column] for key, column in columns.items() if row[column]}
        if given and row != header:
            labels.append(f"{name}, row {number}")
            sectors.append(_sector(given, labels[-1]))
        if len(sectors) > MAX_CELLS:
            raise InputError(f"{name}: a site list has at most {MAX_CELLS:,} cells")
    if not sectors:
        raise InputError(f"{name}: there is no cell under the header")
    return Sites.of(sectors, labels)


def _meaning(title: str) -> str | None:
    word = re.sub("[^a-z0-9]", "", title.lower())
    return next((name for name, pattern in _PATTERNS.items() if pattern.fullmatch(word)), None)


def _find_header(lines: Sequence[str], name: str) -> tuple[int, str]:
    """The first line, and the separator, that give every required column."""
    fewest = list(_REQUIRED)
    for index, line in enumerate(lines[:_MAX_TITLE_LINES]):
        for separator in _SEPARATORS:
            found = set(map(_meaning, line.split(separator)[:_MAX_COLUMNS]))
            missing = [column for column in _REQUIRED if column not in found]
            if not missing:
                return index, separator
            fewest = min(fewest, missing, key=len)
    raise InputError(
        f"{name}: the header has no column for {', '.join(fewest)}. A site list is a CSV file "
        f"with {', '.join(_REQUIRED)}"
    )


def _rows(
    lines: Sequence[str], separator: str, first: int, name: str
) -> Iterator[tuple[int, list[str]]]:
    """Each row's number and texts. A short row is filled with empty texts."""
    if (width := max(line.count(separator) for line in lines) + 1) > _MAX_COLUMNS:
        raise InputError(f"{name}: a site list has at most {_MAX_COLUMNS:,} columns")
    uneven = []

    def note(row: csv.InvalidRow) -> str:
        uneven.append(row)
        return "skip"

    def parse(text: str) -> list[list[str]]:
        try:
            table = csv.read_csv(
                pa.BufferReader(f"{text}\n".encode()),
                csv.ReadOptions(use_threads=False, autogenerate_column_names=True),
                csv.ParseOptions(
                    delimiter=separator, ignore_empty_lines=False, invalid_row_handler=note
                ),
                csv.ConvertOptions(column_types={f"f{i}": pa.string() for i in range(width)}),
            )
        except pa.ArrowInvalid as error:
            raise InputError(f"{name}: not a CSV file: {error}") from None
        return [[text.strip() for text in row.values()] for row in table.to_pylist()]

    if len(lines) > 3 * MAX_CELLS:
        raise InputError(f"{name}: a site list has at most {MAX_CELLS:,} cells")
    rows = parse("\n".join(lines))
    for row in uneven[:]:
        texts = parse(row.text)[0] + [""] * row.expected_columns
        if any(texts[row.expected_columns :]):
            raise InputError(
                f"{name}, row {first + row.number - 1}: it has {row.actual_columns} values under "
                f"{row.expected_columns} headers. With decimal commas, separate by semicolons"
            )
        rows.insert(row.number - 1, texts[: row.expected_columns])
    return enumerate(rows, start=first)


def _columns(header: Sequence[str], name: str) -> dict[str, int]:
    columns: dict[str, int] = {}
    for index, title in enumerate(header):
        if (meaning := _meaning(title)) is None:
            if _RESEMBLES.search(title.lower()):
                warn_once(
                    f"{name}: the column {title!r:.60} is not read. The optional columns are "
                    "height_m, tilt_deg, power_dbm and nci"
                )
        elif columns.setdefault(meaning, index) != index:
            raise InputError(
                f"{name}: both {header[columns[meaning]]!r} and {title!r} could be {meaning}: "
                "rename the other one"
            )
    return columns


def _number(column: str, text: str, label: str) -> str | int:
    """As pydantic reads it. What is no number is left for pydantic to refuse."""
    if column not in ("pci", "nci"):
        text = re.sub(rf"(?i)\s*(\N{{DEGREE SIGN}}|{_UNITS[column]})$", "", text)
        return text.replace(",", ".").replace("\N{MINUS SIGN}", "-")
    if re.fullmatch("(?i)0x[0-9a-f]+", text):
        return int(text, 16)
    if re.fullmatch(r"(?i)\d{1,3}[.,]000|[\d.,]+e\+?\d+", text):  # Ambiguous, or rounded.
        raise InputError(f"{label}: write {column} in plain digits, not as {text!r:.60}")
    grouped = re.fullmatch(r"\d{1,3}([.,'\s]\d{3})+", text)
    return re.sub(r"\D", "", text) if grouped else text.replace(",", ".")


def _sector(given: dict[str, str], label: str) -> Sector:
    numbers = {column: _number(column, text, label) for column, text in given.items()}
    try:
        return Sector.model_validate(numbers)
    except ValidationError as error:
        beyond_a_pole = any(
            fault["loc"] == ("latitude",) and fault["type"].endswith("than_equal")
            for fault in error.errors()
        )
        hint = ". Are latitude and longitude swapped?" * beyond_a_pole
        raise InputError(f"{label}: {explain(error)}{hint}") from None
