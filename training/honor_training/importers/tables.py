"""A log file as a table of texts, with columns found by name.

Every kind of file is copied once into UTF-8 lines without a header, and DuckDB reads that copy.
"""

import csv
import json
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice, product
from pathlib import Path
from typing import Any, TextIO, TypeAlias

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import webencodings

from honor.errors import InputError
from honor_training.importers.spelling import decimal_mark

_JSON_SUFFIXES = (".jsonl", ".ndjson")
SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".pq", *_JSON_SUFFIXES)
MAX_LINE_CHARS = 100_000
MAX_COLUMNS = 5000
_HEADER_LINES = 50
_SAMPLE_LINES = 300
_SEPARATORS = ",;\t|"

Note: TypeAlias = Callable[[str], None]


class NotALog(InputError):
    """The file has no header with the columns that every log has."""


def column_key(name: str) -> str:
    """Case, spaces and punctuation do not count, but a minus before a number does."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return "".join(re.findall(r"[^\W_]|(?<![^\W_])-(?=\d)", folded))


def without_remark(name: str) -> str:
    return column_key(re.split(r"[(\[]", name)[0] or name)


class Table(ABC):
    names: list[str]
    sample: list[list[str]]
    """The first rows."""
    separator = ","
    mark: str | None = "."
    """The decimal mark, where the file shows it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def find(self, name: str) -> int | None:
        """By its exact name, else loosely, else without a remark in brackets after it."""
        spellings: list[Callable[[str], str]] = [str.strip, column_key]
        if without_remark(name) == column_key(name):
            spellings.append(without_remark)
        for spell in spellings:
            wanted = spell(name)
            found = [i for i, own in enumerate(self.names) if spell(own) == wanted]
            if len(found) > 1:
                both = " and ".join(repr(self.names[i]) for i in found[:2])
                raise InputError(f"{self.path}: {name!r} could be either of the columns {both}")
            if found:
                return found[0]
        # The remark may be the map's alone.
        found = [i for i, own in enumerate(self.names) if column_key(own) == without_remark(name)]
        return found[0] if len(found) == 1 else None

    def column(self, name: str) -> int:
        index = self.find(name)
        if index is None:
            raise InputError(f"{self.path} has no column {name!r}")
        return index

    @abstractmethod
    def copy_to(self, copy: Path, note: Note) -> None: ...

    @abstractmethod
    def place(self, copy: Path, row: int) -> str:
        """Where the file has the copy's row of this index, in words."""


def open_table(
    path: Path, is_key: Callable[[str], bool], encoding: str = "utf-8", mark: str | None = None
) -> Table:
    """Reads the file's start. Its header is the first line with the most names that are keys."""
    if path.suffix.lower() in (".parquet", ".pq"):
        return _Parquet(path)
    with _text(path, encoding) as file:
        lines = list(islice(_lines(file, path), _HEADER_LINES + _SAMPLE_LINES))
    if path.suffix.lower() in _JSON_SUFFIXES or "".join(lines[:5]).lstrip().startswith("{"):
        return _JsonLines(path, encoding)
    return _Delimited(path, lines, is_key, encoding, mark)


def table_with(
    path: Path, required: Sequence[str], encoding: str = "utf-8", mark: str | None = None
) -> Table:
    wanted = set(map(without_remark, required))
    table = open_table(path, lambda name: without_remark(name) in wanted, encoding, mark)
    if any(table.find(name) is None for name in required):
        raise NotALog(
            f"{path} has no header with the columns {', '.join(required)!r}: it has "
            f"{', '.join(table.names)[:300]!r}"
        )
    return table


@contextmanager
def _text(path: Path, encoding: str) -> Iterator[TextIO]:
    try:
        with path.open("rb") as raw:
            codec = webencodings.decode(raw.read(4), encoding)[1].codec_info.name
        file = path.open(encoding=codec, errors="replace")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    with file:
        yield file


def _lines(file: TextIO, path: Path) -> Iterator[str]:
    while line := file.readline(MAX_LINE_CHARS + 1):
        if len(line) > MAX_LINE_CHARS:
            raise NotALog(f"{path} has a line of over {MAX_LINE_CHARS:,} characters")
        yield line.lstrip("\ufeff")


class _Delimited(Table):
    def __init__(
        self,
        path: Path,
        lines: Sequence[str],
        is_key: Callable[[str], bool],
        encoding: str,
        mark: str | None,
    ) -> None:
        super().__init__(path)
        self._encoding, self._header_line, self.names, best = encoding, 0, [], (0, 0)
        for (number, line), separator in product(enumerate(lines[:_HEADER_LINES], 1), _SEPARATORS):
            if separator in line:
                names = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                rank = sum(map(is_key, names)), sum(bool(name.strip()) for name in names)
                if rank[0] > best[0] or (
                    rank > best and (not rank[0] or number == self._header_line)
                ):
                    best, self._header_line, self.separator = rank, number, separator
                    self.names = names
        if not 0 < len(self.names) <= MAX_COLUMNS:
            first = next((line.strip() for line in lines if line.strip()), None)
            found = f"it starts with {first[:300]!r}" if first else "it is empty"
            raise NotALog(f"{path} has no header of 2 to {MAX_COLUMNS:,} columns: {found}")
        self.sample = self._split(lines[self._header_line :])
        self.mark = mark or decimal_mark(text for row in self.sample for text in row)

    def _split(self, lines: Sequence[str]) -> list[list[str]]:
        return [next(self._reader([line])) for line in lines if line.strip()]

    def _reader(self, lines: Any) -> Any:
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=True)

    def copy_to(self, copy: Path, note: Note) -> None:
        last: list[str] = []
        open_quotes = False
        with _text(self.path, self._encoding) as file, copy.open("wb") as out:
            lines = _lines(file, self.path)
            list(islice(lines, self._header_line))
            while piece := file.read(MAX_LINE_CHARS):
                end = next(lines, "")
                if len(piece) - piece.rfind("\n") + len(end) > MAX_LINE_CHARS + 1:
                    raise NotALog(f"{self.path} has a line of over {MAX_LINE_CHARS:,} characters")
                piece = (piece + end).replace("\ufeff", "")
                if '"' in piece:
                    open_quotes |= any(line.count('"') % 2 for line in piece.split("\n"))
                out.write(piece.encode())
                last = [*last[-1:], piece]
            *before, line = "".join(last).removesuffix("\n").split("\n")
            whole = not last or last[-1].endswith("\n")
            if self._is_cut_short(line, before[-_SAMPLE_LINES:], whole=whole):
                note(f"The last line of {self.path.name} is cut short, and was left out.")
                out.truncate(out.tell() - len(line.encode()) - whole)
        if open_quotes:
            self._check_quotes(copy)

    def _is_cut_short(self, line: str, before: Sequence[str], *, whole: bool) -> bool:
        if not line.strip(f" {_SEPARATORS}") or (whole and not line[0].isdigit()):
            return False
        (fields,), rows = self._split([line]), self._split(before)
        if len(fields) < min([len(self.names), *map(len, rows)]):
            return True
        # Where every value before it has the same number of decimals, the last shows a cut.
        decimals = {_decimals(row[-1]) for row in rows}
        return not whole and len(decimals) == 1 and _decimals(fields[-1]) < min(decimals)

    def _records(self, copy: Path) -> Iterator[tuple[int, list[str]]]:
        with copy.open(encoding="utf-8", newline="") as file:
            reader, line = self._reader(file), self._header_line + 1
            try:
                for fields in reader:
                    if fields:
                        yield line, fields
                    line = self._header_line + reader.line_num + 1
            except csv.Error as error:
                raise InputError(f"{self.path}, line {line}: {error}") from error

    def _check_quotes(self, copy: Path) -> None:
        for line, fields in self._records(copy):
            if any(
                "\n" in t and t.count(self.separator) >= len(self.names) - 1 for t in fields
            ) or (fields[-1].endswith("\n") and len(fields) < len(self.names)):
                raise InputError(f"{self.path}, line {line}: a quotation mark is never closed")

    def place(self, copy: Path, row: int) -> str:
        return f"line {next(islice(self._records(copy), row, None), ('?',))[0]}"


def _decimals(text: str) -> int:
    return len(text.strip().replace(",", ".").partition(".")[2])


class _Parquet(Table):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with self._reading():
            fields = pq.read_schema(path)
        self.names = [
            field.name
            for field in fields
            if not (pa.types.is_nested(field.type) or pa.types.is_binary(field.type))
        ]
        first = next(self._batches(), None)
        rows = first.slice(0, _SAMPLE_LINES).to_pylist() if first else []
        self.sample = [[text or "" for text in row.values()] for row in rows]

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, UnicodeError, pa.ArrowException) as error:
            raise InputError(f"{self.path} cannot be read as a table: {error}") from error

    def _batches(self) -> Iterator[pa.RecordBatch]:
        with self._reading(), pq.ParquetFile(self.path, buffer_size=1 << 20) as file:
            for batch in file.iter_batches(8192, columns=self.names, use_threads=False):
                yield pa.record_batch(list(map(_texts, batch.columns)), self.names)

    def copy_to(self, copy: Path, note: Note) -> None:
        with copy.open("wb") as out:
            for batch in self._batches():
                pa.csv.write_csv(batch, out, pa.csv.WriteOptions(include_header=False))

    def place(self, copy: Path, row: int) -> str:
        return f"row {row + 1}"


def _texts(column: pa.Array) -> pa.Array:
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp(column.type.unit))  # In UTC, with no zone database.
    return column.cast(pa.string())


class _JsonLines(Table):
    """`a.b` is the key `b` inside `a`. Each object of a list gives a row, with the outer keys."""

    def __init__(self, path: Path, encoding: str) -> None:
        super().__init__(path)
        self._encoding = encoding
        self._columns: dict[str, int] = {}
        self.sample = []
        for _, row in self._rows(lambda text: None):  # A key may first appear in any line.
            if len(self.sample) < _SAMPLE_LINES:
                self.sample.append(row)
        self.names = list(self._columns)

    def _rows(self, note: Note) -> Iterator[tuple[int, list[str]]]:
        with _text(self.path, self._encoding) as file:
            for number, line in enumerate(_lines(file, self.path), 1):
                try:
                    record = json.loads(line, parse_float=str) if line.strip() else {}
                    rows = _flattened(record, "")
                except (ValueError, RecursionError) as error:
                    if line.endswith("\n") or number == 1:
                        cause = f"line {number} is not one JSON object: {error}"
                        raise NotALog(f"{self.path}, {cause}") from None
                    note(f"The last line of {self.path.name} is cut short, and was left out.")
                    return
                for values in filter(None, rows):
                    at = {
                        self._columns.setdefault(k, len(self._columns)): v
                        for k, v in values.items()
                    }
                    if len(self._columns) > MAX_COLUMNS:
                        raise NotALog(f"{self.path} has over {MAX_COLUMNS:,} different keys")
                    yield number, [at.get(index, "") for index in range(max(at) + 1)]

    def copy_to(self, copy: Path, note: Note) -> None:
        with copy.open("w", encoding="utf-8", errors="replace", newline="") as out:
            csv.writer(out, lineterminator="\n").writerows(row for _, row in self._rows(note))

    def place(self, copy: Path, row: int) -> str:
        return f"line {next(islice(self._rows(lambda text: None), row, None))[0]}"


def _flattened(value: object, name: str) -> list[dict[str, str]]:
    if isinstance(value, list):
        return [row for item in value if isinstance(item, dict) for row in _flattened(item, name)]
    if not isinstance(value, dict):
        return [{name: "" if value is None else " ".join(str(value).splitlines())}]
    outer: dict[str, str] = {}
    listed: list[dict[str, str]] = []
    for key, item in value.items():
        rows = _flattened(item, f"{name}.{key}" if name else key)
        if isinstance(item, list) or len(rows) > 1:
            listed += rows
        else:
            outer |= rows[0]
    return [outer | row for row in listed] or [outer]
