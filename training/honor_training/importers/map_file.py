"""The map that describes any other export: its columns, units and cells."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

import webencodings
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from honor.cells import Cell, parse_cell, simulated_cell
from honor.documents import explain, read_yaml
from honor.errors import InputError
from honor.ues import ABSENCE_S
from honor_training.importers import spelling
from honor_training.importers.labels import MAX_CELLS, fixed_label

_Unit = BeforeValidator(
    lambda unit: re.sub("[µμ]", "u", "".join(str(unit).lower().split())).replace("0,1", "0.1")
)
_Word = BeforeValidator(lambda word: re.sub(r"[-\s]", "_", str(word).lower()))


def _checked_label(text: str) -> str:
    if spelling.label(text) is None:
        raise ValueError(f"{text!r} reads as a missing value, and so cannot be a label")
    return text


_Label = Annotated[str, AfterValidator(_checked_label)]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _loose_keys(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        keys = [re.sub(r"[-\s]", "_", key.lower()).replace("bors", "bours") for key in given]
        if len(set(keys)) < len(keys):
            raise ValueError("a setting is given twice")
        return {key: v for key, v in zip(keys, given.values(), strict=True) if v not in ("", None)}


def _as_list(given: object) -> object:
    return [given] if isinstance(given, str) else given


def _as_column(given: object) -> object:
    if given == "?":
        raise ValueError("replace the draft's `?` with the name of a column")
    return given if isinstance(given, dict) else {"column": given}


_Names = Annotated[tuple[str, ...], BeforeValidator(_as_list), Field(min_length=1, max_length=3)]
_Where = dict[str, Annotated[tuple[_Label, ...], BeforeValidator(_as_list)]]


class Measured(_Part):
    column: str
    where: _Where = Field({})
    """For exports with one measurement or cell a row: the labels that mark this one's rows."""


class Labelled(_Part):
    column: _Names
    """Several, where it takes them all to name a cell, as PCI and carrier do."""
    where: _Where = Field({})


_Named = Annotated[Measured, BeforeValidator(_as_column)]
_Id = Annotated[Labelled, BeforeValidator(_as_column)]
_ByCell = Annotated[dict[_Label, _Named], Field({})]


class _Levels(_Part):
    rsrp: _Named | None = None
    rsrq: _Named | None = None
    sinr: _Named | None = None
    snr: _Named | None = None

    def own_levels(self) -> list[Measured]:
        return [level for level in (self.rsrp, self.rsrq, self.sinr, self.snr) if level]


class Neighbour(_Levels):
    cell: _Id

    @model_validator(mode="after")
    def _has_a_level(self) -> Self:
        if not self.own_levels():
            raise ValueError("a neighbour needs rsrp, rsrq, sinr or snr")
        return self


class Columns(_Levels):
    time: _Names
    ue: _Id | None = None
    serving_cell: _Id | None = None
    neighbours: tuple[Neighbour, ...] = ()
    rsrp_by_cell: _ByCell
    rsrq_by_cell: _ByCell
    sinr_by_cell: _ByCell
    snr_by_cell: _ByCell
    latency: _Named | None = None
    throughput: _Named | None = None
    tb_initial: _Named | None = None
    tb_total: _Named | None = None
    tb_qpsk: _Named | None = None
    tb_16qam: _Named | None = None
    tb_64qam: _Named | None = None
    packets_sent: _Named | None = None
    packets_delivered: _Named | None = None

    def levels(self) -> list[Measured]:
        by_cell = self.rsrp_by_cell, self.rsrq_by_cell, self.sinr_by_cell, self.snr_by_cell
        listed = [level for part in (self, *self.neighbours) for level in part.own_levels()]
        return listed + [level for columns in by_cell for level in columns.values()]

    def serving(self) -> Labelled | None:
        """A column that also names neighbours names the serving cell only beside its own level."""
        cell = self.serving_cell
        if not cell or cell.where or all(n.cell.column != cell.column for n in self.neighbours):
            return cell
        where = next((level.where for level in self.own_levels()), {})
        return cell.model_copy(update={"where": where})


_Ratio = Annotated[Literal["db", "linear", "3gpp"], _Unit]


class Units(_Part):
    time: Annotated[Literal["days", "s", "ms", "us", "ns", "date"], _Unit]
    rsrp: Annotated[Literal["dbm", "mw", "w", "3gpp"], _Unit] = "dbm"
    rsrq: _Ratio = "db"
    sinr: _Ratio = "db"
    snr: _Ratio = "db"
    latency: Annotated[Literal["s", "ms", "0.1ms", "us", "ns"], _Unit] | None = None
    throughput: Annotated[Literal["bps", "kbps", "mbps"], _Unit] | None = None


class ColumnMap(_Part):
    version: int = Field(1, ge=1, le=1)
    columns: Columns
    units: Units
    cells: tuple[str, ...] | dict[str, str] | None = Field(None, max_length=MAX_CELLS)
    period_ms: float | None = Field(None, ge=1, le=ABSENCE_S * 1000)
    capacity: int | None = Field(None, ge=1)
    reuse_after_s: float = Field(ABSENCE_S, gt=0, le=ABSENCE_S)
    counts: Annotated[Literal["per_period", "totals"], _Word] | None = None
    reports: Annotated[Literal["complete", "partial"], _Word] = "complete"
    missing: Annotated[tuple[str, ...], BeforeValidator(_as_list)] = ()
    time_format: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str = "utf-8"

    @model_validator(mode="after")
    def _complete(self) -> Self:
        columns = self.columns
        if not columns.levels():
            raise ValueError(
                "columns needs a level: rsrp, rsrq, sinr, snr, neighbours or *_by_cell"
            )
        if columns.own_levels() and not columns.serving_cell:
            raise ValueError("columns.serving_cell is needed with the serving cell's level")
        for name in ("latency", "throughput"):
            if getattr(columns, name) and not getattr(self.units, name):
                raise ValueError(f"units.{name} is needed with columns.{name}")
        if len(columns.time) > 1 and self.units.time != "date":
            raise ValueError("a time in two columns needs `date` as units.time")
        if self.time_format and self.units.time != "date":
            raise ValueError("time_format needs `date` as units.time")
        if not webencodings.lookup(self.encoding):
            raise ValueError(f"encoding: {self.encoding!r} is unknown; try windows-1252")
        self.road_cells()
        return self

    def road_cells(self) -> dict[str, Cell] | None:
        if not self.cells:
            return None
        if isinstance(self.cells, dict):
            try:
                ids = list(map(parse_cell, self.cells.values()))
            except InputError as error:
                raise ValueError(f"cells: {error}") from None
        else:
            ids = list(map(simulated_cell, range(len(self.cells))))
        cells = dict(zip(map(fixed_label, map(_checked_label, self.cells)), ids, strict=True))
        if len(set(cells.values())) < len(ids):
            raise ValueError("cells: a cell is given twice")
        return cells


def load_map(path: Path) -> ColumnMap:
    settings = read_yaml(path)
    if not isinstance(settings, dict):
        raise InputError(f"--map {path}: not a map: it needs `columns` and `units`")
    try:
        return ColumnMap.model_validate(settings)
    except ValidationError as error:
        raise InputError(f"--map {path}: {explain(error)}") from None
