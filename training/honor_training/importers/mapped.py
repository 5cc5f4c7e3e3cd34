"""Any export, read through its map."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from honor.errors import InputError
from honor.reports import COUNTERS, QUANTITIES, Floats
from honor_training.importers import spelling
from honor_training.importers.layout import Id, Layout, Source, Value, Where
from honor_training.importers.map_file import ColumnMap, Labelled, Measured
from honor_training.importers.quantities import UNITS, map_key
from honor_training.importers.tables import NotALog, Table, table_with

_PER_SECOND = {"days": 1 / 86_400, "s": 1, "ms": 1e3, "0.1ms": 1e4, "us": 1e6, "ns": 1e9}
_PER_MBPS = {"bps": 1e6, "kbps": 1e3, "mbps": 1}


def mapped_sources(files: Sequence[Path], place: Path, column_map: ColumnMap) -> list[Source]:
    """The files join by time and UE, and each may hold any of the mapped columns.

    With no UE column, files that each have the serving cell are as many phones or drives.
    """
    columns = column_map.columns
    keys = (*columns.time, *(columns.ue.column if columns.ue else ()))
    tables, refusals = [], []
    for path in files:
        try:
            tables.append(table_with(path, keys, column_map.encoding, column_map.decimal))
        except NotALog as error:
            if path.suffix.lower() != ".txt" and path.stat().st_size:
                raise
            refusals.append(error)
    if not tables:
        raise refusals[0]
    notes = [f"Skipped: {error}" for error in refusals]
    name = columns.serving_cell.column[0] if columns.serving_cell else columns.levels()[0].column
    if not columns.ue and all(table.find(name) is not None for table in tables):
        return [source_of([table], table.path, column_map, notes) for table in tables]
    return [source_of(tables, place, column_map, notes)]


def source_of(
    tables: Sequence[Table], place: Path, column_map: ColumnMap, notes: Sequence[str]
) -> Source:
    finders = [_Finder(table, column_map) for table in tables]
    layouts = [
        finder.layout(place.stem if place.is_file() else place.resolve().name) for finder in finders
    ]
    if nowhere := sorted(set.intersection(*(finder.lacking for finder in finders))):
        raise InputError(
            f"the map names the column {nowhere[0]!r}, which no file has: {tables[0].path} "
            f"has {', '.join(tables[0].names)[:500]!r}"
        )
    lacking = [
        f"{table.path.name} has no column {', '.join(sorted(finder.lacking))}."
        for table, finder in zip(tables, finders, strict=True)
        if finder.lacking
    ]
    neighbours = any(value.cell for layout in layouts for value in layout.values)
    return Source(
        place,
        layouts,
        [*notes, *lacking],
        cells=column_map.road_cells(),
        period_s=column_map.period_ms and column_map.period_ms / 1000,
        one_report_a_slot=column_map.period_ms is not None,
        partial=column_map.reports == "partial" or not neighbours,
        totals=column_map.counts and column_map.counts == "totals",
        capacity=column_map.capacity,
        reuse_after_s=column_map.reuse_after_s,
    )


class _Finder:
    """Finds the map's columns in one table, and keeps the names of those that it lacks."""

    def __init__(self, table: Table, column_map: ColumnMap) -> None:
        self._table, self._map = table, column_map
        self.lacking: set[str] = set()

    def layout(self, phone: str) -> Layout:
        columns, units = self._map.columns, self._map.units
        serving = self._id(columns.serving())
        return Layout(
            self._table,
            tuple(map(self._table.column, columns.time)),
            None if units.time == "date" else 1 / _PER_SECOND[units.time],
            self._id(columns.ue) or Id(phone),
            [value for value in self._values() if value],
            serving=serving,
            time_format=self._map.time_format,
            missing=frozenset(map(spelling.plain, self._map.missing)),
        )

    def _values(self) -> Iterator[Value | None]:
        columns, units = self._map.columns, self._map.units
        for quantity in QUANTITIES:
            key = map_key(quantity)
            convert = UNITS[quantity][getattr(units, key)]
            yield self._value(quantity, getattr(columns, key), convert)
            for neighbour in columns.neighbours:
                cell, given = self._id(neighbour.cell), getattr(neighbour, key)
                yield self._value(quantity, given, convert, cell) if cell else None
            for name, given in getattr(columns, f"{key}_by_cell").items():
                yield self._value(quantity, given, convert, Id(name))
        per_ms, per_mbps = (
            _PER_SECOND[units.latency or "ms"] / 1000,
            _PER_MBPS[units.throughput or "mbps"],
        )
        yield self._value("latency_ms", columns.latency, lambda values: values / per_ms)
        yield self._value("throughput_mbps", columns.throughput, lambda values: values / per_mbps)
        for name in COUNTERS:
            yield self._value(name, getattr(columns, name), lambda values: values)

    def _indices(self, names: Sequence[str]) -> tuple[int, ...] | None:
        found = [self._table.find(name) for name in names]
        self.lacking.update(name for name, index in zip(names, found, strict=True) if index is None)
        return None if None in found else tuple(index for index in found if index is not None)

    def _where(self, given: Measured | Labelled) -> Where | None:
        indices = self._indices(list(given.where))
        labels = [frozenset(map(spelling.label, texts)) for texts in given.where.values()]
        return None if indices is None else tuple(zip(indices, labels, strict=True))

    def _id(self, given: Labelled | None) -> Id | None:
        if given is None:
            return None
        parts, where = self._indices(given.column), self._where(given)
        return None if parts is None or where is None else Id(parts, where)

    def _value(
        self,
        name: str,
        given: Measured | None,
        convert: Callable[[Floats], Floats],
        cell: Id | None = None,
    ) -> Value | None:
        if given is None:
            return None
        index, where = self._indices([given.column]), self._where(given)
        if index is None or where is None:
            return None
        return Value(str(name), index[0], convert, where + (cell.where if cell else ()), cell)
