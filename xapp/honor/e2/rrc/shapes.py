"""MeasurementReports that are checked as they come, and read later, many at once.

Reports that differ only in their numbers have one shape, which says at which bit each number is.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from honor.e2 import rrc
from honor.e2.levels import MAX_CODE
from honor.e2.rrc import CellResult, MeasurementReport, quick
from honor.reports import Ids

ABSENT, NO_RESULT = -1, -2
_BITS = np.array([10, 7, 7, 7])  # Of a PCI and of the three codes
_MAX_OCTETS = 512
_SHAPES_OF_A_SIZE = 8


@dataclass(frozen=True, slots=True, eq=False)
class _Shape:
    fixed: int
    """The bits that are no number, and next their values."""
    pattern: int
    pci_leads: int
    serving_pci_shift: int | None
    places: Ids
    """Cells by the fields of `CellResult`: each one's first bit, or `ABSENT`."""


class Held(NamedTuple):
    """What must be known of a report at once, and the rest in whichever form it has."""

    meas_id: int
    serving_pci: int | None
    cells: int
    shape: _Shape | None
    results: bytes | tuple[CellResult, ...]

    @staticmethod
    def of(report: MeasurementReport) -> "Held":
        results = report.serving, *report.neighbours
        return Held(report.meas_id, report.serving.pci, len(results), None, results)


class _Places(quick.Bits):
    """Gives each number's place in place of its value."""

    free = 0

    def number(self, count: int) -> int:
        place = self.size - self.left
        self.take(count)
        self.free |= (1 << count) - 1 << self.left
        return place


_shapes: dict[int, list[_Shape]] = {}


def hold(data: bytes) -> Held:
    """Raises E2Error where `rrc.decode` does."""
    bits = int.from_bytes(data)
    shape: _Shape | None
    for shape in _shapes.get(len(data), ()):
        if bits & shape.fixed == shape.pattern:
            break
    else:
        shape = _learn(data, bits)
    ones = bits & bits << 1 & bits << 2  # A PCI of 1008 or more starts with six ones.
    if shape is None or ones & ones << 3 & shape.pci_leads:
        return Held.of(rrc.decode(data))
    shift = shape.serving_pci_shift
    pci = None if shift is None else bits >> shift & 1023
    return Held((data[1] & 63) + 1, pci, len(shape.places), shape, data)


def _learn(data: bytes, bits: int) -> _Shape | None:
    places = _Places(data)
    if len(data) > _MAX_OCTETS or not (read := quick.read_from(places)):
        return None
    cells, size = read[1], places.size
    fixed = (1 << size) - (1 << places.left) & ~places.free
    shape = _Shape(
        fixed,
        bits & fixed,
        sum(1 << size - 1 - pci for pci, *_ in cells if pci is not None),
        None if cells[0][0] is None else size - cells[0][0] - 10,
        np.array([[ABSENT if place is None else place for place in cell] for cell in cells]),
    )
    _shapes[len(data)] = [shape, *_shapes.get(len(data), ())][:_SHAPES_OF_A_SIZE]
    return shape


def numbers(reports: Sequence[Held]) -> Ids:
    """Reports by cells by the fields of `CellResult`. `NO_RESULT` follows a report's last cell."""
    rows_of = defaultdict[_Shape | None, list[int]](list)
    _, _, cells, shapes, results = zip(*reports, strict=True)
    for row, shape in enumerate(shapes):
        rows_of[shape].append(row)
    table = np.full((len(reports), max(cells), len(_BITS)), NO_RESULT)
    for shape, rows in rows_of.items():
        if shape is None:
            for row in rows:
                table[row, : cells[row]] = [*map(_possible, results[row])]
            continue
        joined = b"".join(map(results.__getitem__, rows))
        strides = len(joined) // len(rows), 1
        words = np.ndarray((len(rows), strides[0]), ">u4", joined + bytes(3), 0, strides)
        found = words[:, shape.places >> 3] >> 32 - _BITS - (shape.places & 7) & (1 << _BITS) - 1
        table[rows, : len(shape.places)] = found | shape.places >> 63  # `ABSENT` is all ones.
    return table


def _possible(result: CellResult) -> list[int]:
    """A file may hold any number."""
    ends = rrc.PCI_COUNT, *[MAX_CODE + 1] * 3
    pairs = zip(result, ends, strict=True)
    return [n if n is not None and 0 <= n < end else ABSENT for n, end in pairs]
