"""The map that describes any other KPM export: its columns, units and cells."""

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

_Unit = BeforeValidator(
    lambda unit: re.sub("[µμ]", "u", "".join(str(unit).lower().split())).replace("0,1", "0.1")
)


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


class Measured(_Part):
    column: str
    where: dict[str, _Label] = Field({})
    """For exports with one measurement a row: the labels that mark this one's rows."""


_Named = Annotated[Measured, BeforeValidator(lambda x: {"column": x} if isinstance(x, str) else x)]


class Neighbour(_Part):
    cell: str
    sinr: _Named


class Columns(_Part):
    time: str
    ue: str
    serving_cell: str
    sinr: _Named | None = None
    neighbours: tuple[Neighbour, ...] = ()
    sinr_by_cell: dict[_Label, _Named] = Field({})
    latency: _Named | None = None
    tb_initial: _Named | None = None
    tb_total: _Named | None = None
    tb_qpsk: _Named | None = None
    tb_16qam: _Named | None = None
    tb_64qam: _Named | None = None
    packets_sent: _Named | None = None
    packets_delivered: _Named | None = None


class Units(_Part):
    time: Annotated[Literal["s", "ms", "us", "ns", "date"], _Unit]
    sinr: Annotated[Literal["db", "linear", "3gpp"], _Unit] = "db"
    latency: Annotated[Literal["s", "ms", "0.1ms", "us", "ns"], _Unit] | None = None


class ColumnMap(_Part):
    version: int = Field(1, ge=1, le=1)
    columns: Columns
    units: Units
    cells: tuple[str, ...] | dict[str, str] | None = None
    period_ms: float | None = Field(None, ge=1, le=ABSENCE_S * 1000)
    capacity: int | None = Field(None, ge=1)
    reuse_after_s: float = Field(ABSENCE_S, gt=0, le=ABSENCE_S)
    time_format: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str = "utf-8"

    @model_validator(mode="after")
    def _complete(self) -> Self:
        columns = self.columns
        if not (columns.sinr or columns.neighbours or columns.sinr_by_cell):
            raise ValueError("columns needs sinr, neighbours or sinr_by_cell")
        if columns.latency and not self.units.latency:
            raise ValueError("units.latency is needed with columns.latency")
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
        cells = dict(
            zip(
                (spelling.label(_checked_label(name)) or "" for name in self.cells),
                ids,
                strict=True,
            )
        )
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
