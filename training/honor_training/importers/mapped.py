"""Any CSV or Parquet export, read through its map."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

from honor.errors import InputError
from honor.snapshot import COUNTERS
from honor_training.importers import spelling
from honor_training.importers.map_file import ColumnMap, Measured
from honor_training.importers.rows import Column, Layout
from honor_training.importers.source import Source
from honor_training.importers.tables import NotALog, Table, open_table

SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".pq")
_PER_SECOND = {"s": 1, "ms": 1e3, "0.1ms": 1e4, "us": 1e6, "ns": 1e9}


def _from_linear(ratio: float) -> float:
    if ratio > 0:
        return 10 * math.log10(ratio)
    return -math.inf if ratio == 0 else math.nan


def _from_3gpp(index: float) -> float:
    """TS 38.133 Table 10.1.16.1-1: the lower edge of the half decibel that the index stands for."""
    return index / 2 - 23.5 if 0 <= index <= 127 else math.nan


_SINR_DB: dict[str, Callable[[float], float]] = {
    "db": float,
    "linear": _from_linear,
    "3gpp": _from_3gpp,
}


def mapped_source(files: Sequence[Path], column_map: ColumnMap) -> Source:
    """The files join by time and UE. Each may hold any of the mapped columns."""
    keys = (column_map.columns.time, column_map.columns.ue)
    finders, refusals = [], []
    for path in files:
        try:
            table = open_table(path, keys, column_map.encoding, column_map.decimal)
            finders.append(_Finder(table, column_map))
        except NotALog as error:
            if path.suffix.lower() != ".txt" and path.stat().st_size:
                raise
            refusals.append(error)
    if not finders:
        raise refusals[0]
    tables = [(finder.table, finder.layout()) for finder in finders]
    if nowhere := sorted(set.intersection(*(finder.lacking for finder in finders))):
        raise InputError(
            f"the map names the column {nowhere[0]!r}, which no file has: {finders[0].table.path} "
            f"has {', '.join(finders[0].table.names)[:500]!r}"
        )
    notes = [f"Skipped: {error}" for error in refusals]
    notes += [
        f"{finder.table.path.name} has no column {', '.join(sorted(finder.lacking))}."
        for finder in finders
        if finder.lacking
    ]
    return Source(
        tables,
        notes,
        cells=column_map.road_cells(),
        period_s=column_map.period_ms and column_map.period_ms / 1000,
        capacity=column_map.capacity,
        reuse_after_s=column_map.reuse_after_s,
    )


class _Finder:
    """Finds the map's columns in one table, and keeps the names of those that it lacks."""

    def __init__(self, table: Table, column_map: ColumnMap) -> None:
        self.table, self._map = table, column_map
        self.lacking: set[str] = set()

    def layout(self) -> Layout:
        columns, units = self._map.columns, self._map.units
        time, ue = self._index(columns.time), self._index(columns.ue)
        if time is None or ue is None:
            raise NotALog(f"{self.table.path} has no column {self.lacking.pop()!r}")
        to_db = _SINR_DB[units.sinr]
        neighbours: list[tuple[int | str | None, Column | None]] = [
            *((self._index(n.cell), self._column(n.sinr, to_db)) for n in columns.neighbours),
            *((spelling.label(c), self._column(m, to_db)) for c, m in columns.sinr_by_cell.items()),
        ]
        per_ms = _PER_SECOND[units.latency or "ms"] / 1000
        measured = {name: self._column(getattr(columns, name), float) for name in COUNTERS}
        measured["latency_ms"] = self._column(columns.latency, lambda value: value / per_ms)
        serving = self._index(columns.serving_cell)
        serving_sinr = self._column(columns.sinr, to_db)
        if serving_sinr and serving is None:
            raise InputError(
                f"{self.table.path} has the serving cell's SINR, and no {columns.serving_cell!r}"
            )
        return Layout(
            time,
            None if units.time == "date" else 1 / _PER_SECOND[units.time],
            ue,
            self._map.time_format,
            serving=serving,
            reporter=serving,
            serving_sinr=serving_sinr,
            neighbours=[(cell, sinr) for cell, sinr in neighbours if cell is not None and sinr],
            values={name: column for name, column in measured.items() if column},
        )

    def _index(self, name: str) -> int | None:
        index = self.table.find(name)
        if index is None:
            self.lacking.add(name)
        return index

    def _column(self, given: Measured | None, convert: Callable[[float], float]) -> Column | None:
        if given is None:
            return None
        index = self._index(given.column)
        where = [(self._index(name), spelling.label(text)) for name, text in given.where.items()]
        found = [(column, label) for column, label in where if column is not None]
        return None if index is None or found != where else Column(index, convert, found)
