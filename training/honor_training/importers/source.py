"""What the importer needs to know of one run's logs, whoever wrote them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from honor.cells import Cell
from honor_training.importers.rows import Layout
from honor_training.importers.tables import Table


@dataclass(frozen=True)
class Source:
    tables: Sequence[tuple[Table, Layout]]
    notes: Sequence[str]
    """What is assumed of these logs."""
    cells: Mapping[str, Cell] | None = None
    """By label, in the road's order. By default every cell that the logs name."""
    reporting: Collection[str] | None = None
    """The cells whose logs are there. By default all."""
    period_s: float | None = None
    capacity: int | None = None
    reuse_after_s: float | None = None
    derive: Callable[[dict[str, float]], None] = lambda values: None
    """Adds to a vehicle's values in one slot those that follow from them."""
