"""A CSV or Parquet file as rows of text, with columns found by name."""

import csv
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TypeAlias

import pyarrow as pa
import pyarrow.parquet as pq
import webencodings

from honor.errors import InputError
from honor_training.importers.spelling import decimal_mark

MAX_LINE_CHARS = 100_000
_HEADER_LINES = 50
_SAMPLE_ROWS = 500
_SEPARATORS = ",;\t|"

Note: TypeAlias = Callable[[str], None]


class NotALog(InputError):
    """The file has no header with the columns that every log has."""


def column_key(name: str) -> str:
    """Case, spaces and punctuation do not count, but a minus before a number does."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return "".join(re.findall(r"[^\W_]|(?<![^\W_])-(?=\d)", folded))


class Table(ABC):
    path: Path
    names: Sequence[str]
    mark: str | None = "."
    """The decimal mark, where the file shows it."""
    row_word = "row"

    def __init__(self, path: Path) -> None:
        self.path = path
        self._used: set[int] = set()

    def find(self, name: str) -> int | None:
        """By its exact name, else loosely, else without a remark in brackets after it."""
        spellings: list[Callable[[str], str]] = [str.strip, column_key, _without_remark]
        for spell in spellings:
            found = [i for i, own in enumerate(self.names) if spell(own) == spell(name)]
            if len(found) > 1:
                both = " and ".join(repr(self.names[i]) for i in found[:2])
                raise InputError(f"{self.path}: {name!r} could be either of the columns {both}")
            if found:
                self._used.add(found[0])
                return found[0]
        return None

    @abstractmethod
    def rows(self, note: Note) -> Iterator[tuple[int, Sequence[str]]]:
        """Each row's number, and a text for at least the columns that were found."""


def _without_remark(name: str) -> str:
    return column_key(name.partition("(")[0] or name)


def open_table(
    path: Path, required: Sequence[str], encoding: str = "utf-8", mark: str | None = None
) -> Table:
    if path.suffix.lower() not in (".parquet", ".pq"):
        return _Text(path, required, encoding, mark)
    table = _Parquet(path)
    if lacking := [name for name in required if table.find(name) is None]:
        raise NotALog(f"{path} has no column {lacking[0]!r}: it has {_listed(table.names)}")
    return table


def _listed(names: Sequence[str]) -> str:
    return repr(", ".join(names)[:300])


class _Parquet(Table):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with self._reading():
            self.names = pq.read_schema(path).names

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, UnicodeError, pa.ArrowException) as error:
            raise InputError(f"{self.path} cannot be read as a table: {error}") from error

    def rows(self, note: Note) -> Iterator[tuple[int, Sequence[str]]]:
        return enumerate(self._rows(), 1)

    def _rows(self) -> Iterator[Sequence[str]]:
        with self._reading(), pq.ParquetFile(self.path, buffer_size=1 << 20) as file:
            used = [self.names[index] for index in self._used]
            for batch in file.iter_batches(4096, columns=used, use_threads=False):
                unused = [""] * len(batch)
                columns = (_texts(batch[n]) if n in used else unused for n in self.names)
                yield from zip(*columns, strict=True)


def _texts(column: pa.Array) -> list[str]:
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp(column.type.unit))  # In UTC, with no zone database.
    return list(column.cast(pa.string()).fill_null("").to_pylist())


class _Text(Table):
    row_word = "line"

    def __init__(self, path: Path, required: Sequence[str], encoding: str, mark: str | None):
        super().__init__(path)
        self._encoding = encoding
        self._ends_whole = True
        self._find_header(required)
        sample = [fields for _, fields in islice(self._records(), _SAMPLE_ROWS)]
        self.mark = mark or decimal_mark(text for fields in sample for text in fields)

    def _lines(self) -> Iterator[str]:
        try:
            with self.path.open("rb") as raw:
                _, encoding = webencodings.decode(raw.read(4), self._encoding)
            codec = encoding.codec_info.name
            with self.path.open(encoding=codec, errors="replace") as file:
                while line := file.readline(MAX_LINE_CHARS + 1):
                    if len(line) > MAX_LINE_CHARS:
                        raise NotALog(
                            f"{self.path} has a line of over {MAX_LINE_CHARS:,} characters"
                        )
                    self._ends_whole = line.endswith("\n")
                    yield line.lstrip("\ufeff")
        except OSError as error:
            raise InputError(f"cannot read {self.path}: {error.strerror}") from error

    def _find_header(self, required: Sequence[str]) -> None:
        wanted = set(map(_without_remark, required))
        lines = list(islice(self._lines(), _HEADER_LINES))
        for self._header_line, line in enumerate(lines, 1):
            for self._separator in _SEPARATORS:
                self.names = next(
                    csv.reader([line], delimiter=self._separator, skipinitialspace=True)
                )
                if wanted <= set(map(_without_remark, self.names)):
                    return
        first = next((line.strip() for line in lines if line.strip()), None)
        found = f"it starts with {first[:300]!r}" if first else "it is empty"
        raise NotALog(f"{self.path} has no header with the columns {_listed(required)}: {found}")

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """But for empty rows, comments, and the header again where files were joined."""
        lines = islice(self._lines(), self._header_line, None)
        reader = csv.reader(lines, delimiter=self._separator, skipinitialspace=True, strict=False)
        last_line = self._header_line
        try:
            for fields in reader:
                line, last_line = last_line + 1, self._header_line + reader.line_num
                if last_line > line and any(self._swallows_rows(text) for text in fields):
                    raise InputError(f"{self.path}, line {line}: a quotation mark is never closed")
                if fields != self.names and "".join(fields).strip() and fields[0][:1] != "#":
                    yield line, fields
        except csv.Error as error:
            raise InputError(f"{self.path}, line {last_line + 1}: {error}") from error

    def _swallows_rows(self, text: str) -> bool:
        return "\n" in text and text.count(self._separator) >= len(self.names) - 1

    def rows(self, note: Note) -> Iterator[tuple[int, Sequence[str]]]:
        """A row is held back until the next shows that it is not the last, which may be cut."""
        width = shortest = len(self.names)
        held: tuple[int, list[str]] | None = None
        decimals: set[int] = set()
        for line, fields in self._records():
            if len(fields) > width and "".join(fields[width:]).strip():
                raise InputError(
                    f"{self.path}, line {line}: {len(fields)} values under {width} column names"
                )
            if held:
                shortest = min(shortest, len(held[1]))
                decimals.add(_decimals(held[1][-1]))
                yield held[0], held[1] + [""] * (width - len(held[1]))
            held = line, fields
        if held is None:
            return
        line, fields = held
        cut = len(fields) < shortest
        if not self._ends_whole:
            # Where every value before it has the same number of decimals, the last shows a cut.
            cut = len(fields) < width or (
                len(decimals) == 1 and _decimals(fields[-1]) < min(decimals)
            )
        if cut:
            note(f"The last line of {self.path.name} is cut short, and was left out.")
        else:
            yield line, fields + [""] * (width - len(fields))


def _decimals(text: str) -> int:
    return len(text.strip().replace(",", ".").partition(".")[2])
