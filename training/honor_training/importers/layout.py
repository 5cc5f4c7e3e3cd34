"""What the importer needs to know of one run's logs, whoever wrote them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np

from honor.cells import Cell
from honor.reports import QUANTITIES, SCALARS, Floats
from honor_training.importers import spelling
from honor_training.importers.tables import Table

MEASUREMENTS = (
    *(quantity.value for quantity in QUANTITIES),
    *SCALARS,
    "sent_kbps",
    "delivered_kbps",
)
"""The levels, then the scalars, then two rates from which ns-O-RAN's delivery is derived."""

Where: TypeAlias = tuple[tuple[int, frozenset[str | None]], ...]
"""Columns, each with the labels that it must have. Only such rows hold the value."""


def delay_in(unit_ms: float) -> Callable[[Floats], Floats]:
    """ns-3 writes a delay of 0 when nothing arrived."""
    return lambda values: np.where(values == 0, np.nan, values / (1 / unit_ms))


@dataclass(frozen=True, slots=True)
class Id:
    """A UE's or cell's label: the columns of its parts, such as PCI and carrier, or a text."""

    parts: tuple[int, ...] | str
    where: Where = ()


@dataclass(frozen=True, slots=True)
class Value:
    measurement: str
    column: int
    convert: Callable[[Floats], Floats] = lambda values: values
    """Into HONOR's unit. It gives NaN for what means no value, and infinity for the impossible."""
    where: Where = ()
    cell: Id | None = None
    """Of a level, the cell that was measured. By default it is the serving cell."""


@dataclass(frozen=True, slots=True)
class Layout:
    """Where one table holds what."""

    table: Table
    time: tuple[int, ...]
    """One column, or the day's and the time's."""
    time_unit_s: float | None
    """`None` for dates."""
    ue: Id
    values: Sequence[Value]
    serving: Id | None = None
    reporter: Id | None = None
    """The cell or bearer that counted the scalars, where each counts its own share.

    By default it is the serving cell.
    """
    time_format: str | None = None
    missing: frozenset[str] = frozenset()
    """More marks for no value, as `spelling.plain` gives them."""
    cell_label: Callable[[str, str | None], str | None] = spelling.label


@dataclass(frozen=True)
class Source:
    place: Path
    """The file or folder, as messages and the trace's name give it."""
    layouts: Sequence[Layout]
    notes: Sequence[str] = ()
    """What is assumed of these logs."""
    cells: Mapping[str, Cell] | None = None
    """By label, in the road's order. By default every cell that the logs name."""
    reporting: Collection[str] | None = None
    """The cells whose logs are there. By default all."""
    period_s: float | None = None
    one_report_a_slot: bool = False
    """Whether a UE's samples of one period make one report, whatever their time stamps."""
    coarse_times: bool = False
    """Whether two samples of a UE may rightly have the same time stamp."""
    partial: bool = False
    """Whether a neighbour that a report leaves out may still have been heard."""
    totals: bool | None = False
    """Whether the counts are running totals. `None` if nobody has said."""
    capacity: int | None = None
    reuse_after_s: float | None = None

    @property
    def has_serving_cells(self) -> bool:
        return any(layout.serving for layout in self.layouts)
