"""A batch of a trace as dense NumPy arrays, for training."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from honor.cells import Cell
from honor.reports import NOT_HEARD, SCALARS
from honor.snapshot import SINR_FLOOR_DB
from honor.traces.rows import decode_reports


@dataclass(frozen=True, slots=True)
class Arrays:
    """S whole slots with R vehicle reports. A cell is its index among the road's C cells."""

    slot: NDArray[np.int64]
    """(S,)"""
    reported: NDArray[np.bool_]
    """(S, C): whether the cell reported in that slot."""
    offsets: NDArray[np.intp]
    """(S + 1,): slot `i` holds the reports from `offsets[i]` up to `offsets[i + 1]`."""
    vehicle: NDArray[np.int64]
    """(R,)"""
    serving: NDArray[np.intp]
    """(R,): the primary cell, or -1 if it is not on the road."""
    sinr_db: NDArray[np.float64]
    """(R, C): the level to steer by, NaN where the cell was not measured or not heard.
    A serving cell that was not heard reads as the floor."""
    scalars: Mapping[str, NDArray[np.float64]]
    """(R,) for each of `honor.reports.SCALARS`, NaN where it was not reported."""


def to_arrays(batch: pa.RecordBatch, cells: tuple[Cell, ...]) -> Arrays:
    road = pa.array(cells, pa.int64())

    def index(values: pa.Array) -> NDArray[np.intp]:
        return np.asarray(pc.index_in(values, road).fill_null(-1), dtype=np.intp)

    # Cells that are not on the road land in a last column, which is cut off.
    up, reports = batch["cells"], decode_reports(batch["vehicles"].flatten())
    reported = np.zeros((len(up), len(cells) + 1), dtype=np.bool_)
    reported[np.repeat(np.arange(len(up)), up.value_lengths()), index(up.flatten())] = True
    column = index(pa.array(reports.cells.ravel())).reshape(reports.cells.shape)
    level_db = np.full((len(reports), len(cells) + 1), np.nan)
    heard_db = np.where(reports.level_db > NOT_HEARD, reports.level_db, np.nan)
    heard_db[reports.level_db[:, 0] == NOT_HEARD, 0] = SINR_FLOOR_DB
    level_db[np.arange(len(reports))[:, None], column] = heard_db
    return Arrays(
        slot=batch["slot"].to_numpy(),
        reported=reported[:, :-1],
        offsets=np.cumsum(np.append(0, batch["vehicles"].value_lengths()), dtype=np.intp),
        vehicle=reports.vehicle,
        serving=column[:, 0],
        sinr_db=level_db[:, :-1],
        scalars=dict(zip(SCALARS, reports.scalars.T.astype(np.float64), strict=True)),
    )
