"""What UEs measured and counted: one `Report`, and many as the sparse arrays `Reports`."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from enum import IntEnum, StrEnum
from functools import cached_property
from math import inf, isnan, nan
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from honor._core import cell_tuples, levels
from honor.cells import Cell

Vehicle: TypeAlias = int
"""A UE's id on the network: the AMF UE NGAP id. Another UE may get it later."""

Ids: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.floating]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]


class Quantity(StrEnum):
    """Each value is a field of `Report`. A level is taken from the first three, in this order."""

    SNR = "snr_db"
    RSRP = "rsrp_dbm"
    SINR = "sinr_db"
    RSRQ = "rsrq_db"


QUANTITIES = tuple(Quantity)
_LINK = np.dtype((np.void, 8 * len(QUANTITIES)))  # All of them as one item, which copies faster
NOISE_DBM = -122.0
"""RSRP less this is an SNR: the thermal noise of one 30 kHz subcarrier, and a 7 dB noise figure."""

NOT_HEARD = -inf
"""The UE looked for the cell and did not find it. NaN, by contrast, is not measured."""
NO_CELL: Cell = -1
"""Pads the rows of `Reports`."""

COUNTERS: tuple[str, ...] = (
    "tb_initial",
    "tb_total",
    "tb_qpsk",
    "tb_16qam",
    "tb_64qam",
    "packets_sent",
    "packets_delivered",
)
SCALARS = ("latency_ms", *COUNTERS, "throughput_mbps", "rate_share")


class ReportKind(IntEnum):
    COMPLETE = 0
    """Periodic, with every neighbour worth naming. One that it leaves out was not heard."""
    PARTIAL = 1
    """Periodic, with only some of the neighbours. It says nothing of the others."""
    EVENT = 2
    """A measurement event such as A3 has fired in the UE. It says nothing of other neighbours."""


@dataclass(frozen=True, slots=True)
class Report:
    """What one UE measured at one time. `None` means not reported: never zero."""

    vehicle: Vehicle
    serving: tuple[Cell, ...]
    """The primary cell, then any others in ascending order. Empty only in a channel trace."""
    snr_db: Mapping[Cell, float] = field(default_factory=dict)
    rsrp_dbm: Mapping[Cell, float] = field(default_factory=dict)
    sinr_db: Mapping[Cell, float] = field(default_factory=dict)
    rsrq_db: Mapping[Cell, float] = field(default_factory=dict)
    latency_ms: float | None = None
    """Mean PDCP-to-PDCP delay of the packets delivered in the report's period."""
    tb_initial: int | None = None
    tb_total: int | None = None
    """Transport blocks, retransmissions included."""
    tb_qpsk: int | None = None
    tb_16qam: int | None = None
    tb_64qam: int | None = None
    packets_sent: int | None = None
    packets_delivered: int | None = None
    throughput_mbps: float | None = None
    """The downlink's mean since the UE's last report that gave one, outages included."""
    rate_share: float | None = None
    """Over the same time: Shannon's rate as a share of the best cell's. Only simulators know it."""
    kind: ReportKind = ReportKind.COMPLETE
    age_s: float = 0.0
    """How long before its Snapshot's time it was measured."""


class Measurements(NamedTuple):
    """One entry for each report and cell, in any order."""

    row: Indices
    cell: Ids
    values: Floats
    """Entries by `QUANTITIES`, NaN where that one was not measured."""
    age_s: Floats


@dataclass(frozen=True, eq=False)
class Reports:
    """N reports. A row is as wide as the most cells that one UE measured, whatever the road has.

    Column 0 is the primary serving cell, measured or not. The others follow in ascending order.
    """

    vehicle: Ids
    serving: Ids
    """N by the most serving cells that one UE has, padded with `NO_CELL`."""
    kind: NDArray[np.int8]
    age_s: Floats
    scalars: Floats
    """N by `SCALARS`, NaN where not reported."""
    cells: Ids
    """N by K, padded with `NO_CELL`."""
    values: Floats
    """N by K by `QUANTITIES`."""
    cell_age_s: Floats
    """N by K. In a Snapshot that the Controller made, a cell's may exceed its row's `age_s`."""

    @staticmethod
    def from_arrays(
        vehicle: Ids,
        serving: Ids,
        kind: NDArray[np.int8],
        age_s: Floats,
        scalars: Floats,
        measured: Measurements,
    ) -> "Reports":
        """Of several entries for one row and cell, the last is kept."""
        order = _by_row_and_cell(measured.row, measured.cell)
        row, cell = measured.row[order], measured.cell[order]
        last = np.ones(len(row), dtype=np.bool_)
        last[:-1] = (row[1:] != row[:-1]) | (cell[1:] != cell[:-1])
        order, row, cell = order[last], row[last], cell[last]
        neighbour = cell != serving[:, 0][row]
        counts = np.bincount(row[neighbour], minlength=len(vehicle))
        column = (neighbour.cumsum() - (counts.cumsum() - counts)[row]) * neighbour
        shape = len(vehicle), 1 + counts.max(initial=0)
        cells, cell_age_s = np.full(shape, NO_CELL), np.full(shape, nan)
        values = np.full((*shape, len(QUANTITIES)), nan)
        cells[:, 0] = serving[:, 0]
        at = row * shape[1] + column  # One flat index is faster than two.
        cells.ravel()[at], cell_age_s.ravel()[at] = cell, measured.age_s[order]
        taken = measured.values.take(order, axis=0).astype(float, copy=False)
        values.view(_LINK).ravel()[at] = taken.view(_LINK).ravel()
        return Reports(vehicle, serving, kind, age_s, scalars, cells, values, cell_age_s)

    @staticmethod
    def of(reports: Iterable[Report]) -> "Reports":
        reports = list(reports)
        rows: list[int] = []
        cells: list[Cell] = []
        blocks = []
        for row, report in enumerate(reports):
            given = report.snr_db, report.rsrp_dbm, report.sinr_db, report.rsrq_db
            named = list({**given[0], **given[1], **given[2], **given[3]})
            for index, values in enumerate(given):
                if values:
                    blocks.append((len(cells), index, [values.get(cell, nan) for cell in named]))
            rows += [row] * len(named)
            cells += named
        table = np.full((len(cells), len(QUANTITIES)), nan)
        for start, index, block in blocks:
            table[start : start + len(block), index] = block
        scalars = [[getattr(report, name) for name in SCALARS] for report in reports]
        age_s = np.array([report.age_s for report in reports], dtype=float)
        at = np.array(rows, dtype=np.intp)
        return Reports.from_arrays(
            np.array([report.vehicle for report in reports], dtype=np.int64),
            padded([report.serving for report in reports]),
            np.array([report.kind for report in reports], dtype=np.int8),
            age_s,
            np.array(scalars, dtype=float).reshape(-1, len(SCALARS)),
            Measurements(at, np.array(cells, dtype=np.int64), table, age_s[at]),
        )

    @staticmethod
    def joined(parts: Sequence["Reports"]) -> "Reports":
        """The rows of one or more, end to end."""
        starts = np.cumsum([0, *map(len, parts)]).tolist()

        def column(name: str) -> NDArray[Any]:
            arrays = [getattr(part, name) for part in parts]
            first = arrays[0]
            if len({array.shape[1:] for array in arrays}) == 1:
                return np.concatenate(arrays)
            shape = starts[-1], max(array.shape[1] for array in arrays), *first.shape[2:]
            whole = np.full(shape, NO_CELL if first.dtype.kind == "i" else nan)
            for start, array in zip(starts, arrays, strict=False):
                whole[start : start + len(array), : array.shape[1]] = array
            return whole

        return Reports(*(column(entry.name) for entry in fields(Reports)))

    def __len__(self) -> int:
        return len(self.vehicle)

    def __iter__(self) -> Iterator[Report]:
        by_quantity = [by_cell(self.cells, self.values[..., i]) for i in range(len(QUANTITIES))]
        for row, (vehicle, scalars, kind, age_s) in enumerate(
            zip(
                self.vehicle.tolist(),
                self.scalar_rows(),
                self.kind.tolist(),
                self.age_s.tolist(),
                strict=True,
            )
        ):
            measured = (rows[row] for rows in by_quantity)
            serving = self.serving_cells[row]
            yield Report(vehicle, serving, *measured, *scalars, ReportKind(kind), age_s)  # type: ignore[arg-type, call-arg]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reports) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"Reports.of({list(self)})"

    def take(self, rows: Indices | Mask | slice) -> "Reports":
        arrays = vars(self)
        if isinstance(rows, slice):
            return Reports(*[arrays[name][rows] for name in self.__match_args__])
        at = np.arange(len(self))[rows]
        taken = Reports(*[arrays[name].take(at, axis=0) for name in self.__match_args__])
        for name in arrays.keys() & {"level_quantity", "level_db"}:
            vars(taken)[name] = arrays[name].take(at, axis=0)
        return taken

    def scalar(self, name: str) -> Floats:
        return self.scalars[:, SCALARS.index(name)]

    def scalar_rows(self) -> list[list[float | None]]:
        """As `Report` holds them: counts as whole numbers, and `None` for NaN."""
        kinds = [int if name in COUNTERS else float for name in SCALARS]
        return [
            [None if isnan(value) else kind(value) for kind, value in zip(kinds, row, strict=True)]
            for row in self.scalars.tolist()
        ]

    def measurements(self) -> Measurements:
        at = _given(self.values).ravel().nonzero()[0]
        values = self.values.reshape(-1, len(QUANTITIES)).take(at, axis=0)
        row = at // self.cells.shape[1]
        return Measurements(row, self.cells.take(at), values, self.cell_age_s.take(at))

    def serving_of(self, row: int) -> tuple[Cell, ...]:
        return cell_tuples(self.serving[None, row])[0]

    @cached_property
    def serving_cells(self) -> list[tuple[Cell, ...]]:
        return cell_tuples(self.serving)

    @cached_property
    def level_quantity(self) -> Indices:
        """Per row, the index in `QUANTITIES` of its level. Cells are never compared across two.

        It is the first that lets the serving cell be compared with a neighbour, if one does.
        """
        quantity, vars(self)["level_db"] = levels(self.values)
        return quantity

    @cached_property
    def level_db(self) -> Floats:
        """N by K: what policies steer by. An SNR, an RSRP above `NOISE_DBM`, or else a SINR."""
        vars(self)["level_quantity"], level_db = levels(self.values)
        return level_db


def _given(values: Floats) -> NDArray[np.uint32]:
    """For each link, one word with a byte for each quantity, which is 1 if that has a value.

    NumPy is slow along an axis as short as that of the quantities.
    """
    return np.equal(values, values, order="C").view(np.uint32)[..., 0]


def _by_row_and_cell(row: Indices, cell: Ids) -> Indices:
    """A stable order. One key sorts several times faster than two, and one PLMN's cells fit."""
    if len(row):
        least = int(cell.min())
        span = int(cell.max()) - least + 1
        if span * (int(row.max()) + 1) < 2**63:
            return (row.astype(np.int64) * span + (cell - least)).argsort(kind="stable")
    return np.lexsort((cell, row))


def rows_with(links: Mask) -> Indices:
    """The rows in which anything is set. `any` is slow along an axis as short as a UE's cells."""
    at = links.ravel().nonzero()[0]
    return np.bincount(at // links.shape[1]).nonzero()[0] if len(at) else at


def among(ids: Ids, chosen: Container[Any]) -> Mask:
    """As `np.isin` for a row of ids, but in linear time, and quick when they are few."""
    return np.fromiter(map(chosen.__contains__, ids.tolist()), np.bool_, len(ids))


def padded(rows: list[tuple[Cell, ...]]) -> Ids:
    width = max(1, max(map(len, rows), default=0))
    full = [row + (NO_CELL,) * (width - len(row)) for row in rows]
    return np.array(full, dtype=np.int64).reshape(-1, width)


def by_cell(cells: Ids, values: Floats) -> list[dict[Cell, float]]:
    """Each row's values that are not NaN, in ascending order of cell."""
    return [
        dict(sorted(pair for pair in zip(named, row, strict=True) if not isnan(pair[1])))
        for named, row in zip(cells.tolist(), values.tolist(), strict=True)
    ]
