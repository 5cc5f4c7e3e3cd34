"""From a table's text to measurements in HONOR's units."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from honor.errors import InputError
from honor.snapshot import COUNTERS
from honor_training.importers import spelling
from honor_training.importers.tables import Note, Table

T = TypeVar("T")

MAX_SINR_DB = 150.0
_MAX_VALUE = 1e12  # Of a time in seconds, a latency, a count or a rate
_MAX_IMPOSSIBLE_SHARE = 0.5


class Row(NamedTuple):
    """What one line says of one UE. Cells and UEs still have the log's own labels."""

    time_s: float
    ue: str
    serving: str | None
    reporter: str | None
    """The cell that counted `values`, where each cell counts its own share."""
    sinr_db: dict[str, float]
    values: dict[str, float]


@dataclass(frozen=True, slots=True)
class Column:
    index: int
    convert: Callable[[float], float | None] = float
    where: Sequence[tuple[int, str | None]] = ()
    """The column holds this measurement only in rows whose other columns have these labels."""


@dataclass(frozen=True, slots=True)
class Layout:
    """Where a table holds what. A cell is a column's index, or a fixed label."""

    time: int
    time_unit_s: float | None
    """`None` for dates."""
    ue: int
    time_format: str | None = None
    serving: int | None = None
    reporter: int | str | None = None
    serving_sinr: Column | None = None
    neighbours: Sequence[tuple[int | str, Column]] = ()
    values: Mapping[str, Column] = field(default_factory=dict)
    cell_label: Callable[[str], str | None] = spelling.label


class RowReader:
    """Leaves out values that cannot be true, and counts them in `findings`."""

    def __init__(self, table: Table, layout: Layout, findings: Counter[str]) -> None:
        self._table, self._layout, self._findings = table, layout, findings
        self._read: Counter[str] = Counter()
        self._impossible: Counter[str] = Counter()
        self._line = 0
        self._fields: Sequence[str] = ()

    def rows(self, note: Note) -> Iterator[Row]:
        for self._line, self._fields in self._table.rows(note):  # noqa: B020
            if row := self._row():
                yield row
        for name, count in self._impossible.items():
            if name != "neighbour" and count > _MAX_IMPOSSIBLE_SHARE * max(self._read[name], 10):
                raise InputError(
                    f"{self._table.path}: {count} of {self._read[name]} values of {name} are "
                    "impossible: check the column, its unit and its decimal mark"
                )
        self._findings["impossible"] += self._impossible.total()

    def _row(self) -> Row | None:
        layout = self._layout
        ue = self._parsed(layout.ue, spelling.label)
        time_s = self._parsed(layout.time, self._time_s)
        if ue is None or time_s is None:
            self._findings["anonymous"] += 1
            return None
        serving = self._cell(layout.serving)
        sinr_db = {}
        for source, column in layout.neighbours:
            cell = self._cell(source)
            if cell is not None and (value := self._sinr_db(column, "neighbour")) is not None:
                sinr_db[cell] = value
        if serving is not None and layout.serving_sinr:
            value = self._sinr_db(layout.serving_sinr, "sinr_db")
            if value is not None:
                sinr_db[serving] = value
        measured = {
            name: value
            for name, column in layout.values.items()
            if (value := self._value(name, column)) is not None
        }
        return Row(time_s, ue, serving, self._cell(layout.reporter), sinr_db, measured)

    def _parsed(self, index: int, parse: Callable[[str], T]) -> T:
        try:
            return parse(self._fields[index])
        except ValueError as error:
            table = self._table
            raise InputError(
                f"{table.path}, {table.row_word} {self._line}, column "
                f"{table.names[index].strip()!r}: {self._fields[index][:60]!r} {error}"
            ) from None

    def _time_s(self, text: str) -> float | None:
        unit_s = self._layout.time_unit_s
        if unit_s is None:
            return spelling.date_s(text, self._layout.time_format) if text.strip() else None
        spelling.refuse_shortened(text)
        time = self._number(text)
        if time is not None and abs(time * unit_s) > _MAX_VALUE:
            raise ValueError("is not a time in the given unit")
        return time and time * unit_s

    def _number(self, text: str) -> float | None:
        return spelling.number(text, self._table.mark)

    def _cell(self, source: int | str | None) -> str | None:
        return self._parsed(source, self._layout.cell_label) if isinstance(source, int) else source

    def _converted(self, column: Column) -> float | None:
        if any(self._parsed(index, spelling.label) != wanted for index, wanted in column.where):
            return None
        value = self._parsed(column.index, self._number)
        return None if value is None else column.convert(value)

    def _sinr_db(self, column: Column, name: str) -> float | None:
        value = self._converted(column)
        if value == -math.inf:
            self._findings["silent"] += 1
        elif value is not None and self._possible(name, abs(value) <= MAX_SINR_DB):
            return value
        return None

    def _value(self, name: str, column: Column) -> float | None:
        value = self._converted(column)
        if value is None:
            return None
        possible = 0 <= value <= _MAX_VALUE and (name not in COUNTERS or value.is_integer())
        return value if self._possible(name, possible) else None

    def _possible(self, name: str, possible: bool) -> bool:
        self._read[name] += 1
        if not possible:
            self._impossible[name] += 1
        return possible
