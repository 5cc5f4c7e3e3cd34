"""`Reports.of` in three calls to NumPy. For a few UEs, each call costs more than all their data."""

from collections.abc import Sequence
from math import nan
from operator import attrgetter

import numpy as np

from honor.reports import NO_CELL, QUANTITIES, SCALARS, Report, Reports

_LEVELS = attrgetter(*(quantity.value for quantity in QUANTITIES))
_SCALARS = attrgetter(*SCALARS)


def arrays_of_few(reports: Sequence[Report]) -> Reports:
    """Each has a serving cell, and no level that is NaN."""
    levels = list(map(_LEVELS, reports))
    heard = [{**a, **b, **c, **d} for a, b, c, d in levels]
    named = [
        [report.serving[0], *sorted(cells.keys() - report.serving[:1])]
        for report, cells in zip(reports, heard, strict=True)
    ]
    count, width = len(reports), max(map(len, named), default=1)
    members = max([len(report.serving) for report in reports], default=1)
    ids = [report.vehicle for report in reports]
    numbers = [report.age_s for report in reports]
    for report in reports:
        ids += report.serving + (NO_CELL,) * (members - len(report.serving))
        numbers += [nan if value is None else value for value in _SCALARS(report)]
    values = [nan] * (count * width * len(QUANTITIES))
    for row, cells in enumerate(named):
        cells += [NO_CELL] * (width - len(cells))
        ids += cells
        numbers += [reports[row].age_s if cell in heard[row] else nan for cell in cells]
        start, stop = (len(QUANTITIES) * width * each for each in (row, row + 1))
        for index, by_cell in enumerate(levels[row]):
            if by_cell:
                values[start + index : stop : len(QUANTITIES)] = [
                    by_cell.get(c, nan) for c in cells
                ]
    whole, real = np.array(ids, dtype=np.int64), np.array(numbers + values, dtype=np.float64)
    cells_at, ages_at = count * (1 + members), count * (1 + len(SCALARS))
    return Reports(
        whole[:count],
        whole[count:cells_at].reshape(count, members),
        np.array([report.kind for report in reports], dtype=np.int8),
        real[:count],
        real[count:ages_at].reshape(count, len(SCALARS)),
        whole[cells_at:].reshape(count, width),
        real[len(numbers) :].reshape(count, width, len(QUANTITIES)),
        real[ages_at : len(numbers)].reshape(count, width),
    )
