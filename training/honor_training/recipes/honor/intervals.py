"""Student's intervals over independent stretches of traffic."""

from collections.abc import Sequence

import numpy as np

from honor.policies.matching import Floats, Indices
from honor_training import estimates
from honor_training.datasets.dataset import Stretch

MIN_UNITS = 8
"""Independent stretches of traffic per stratum, below which no interval is trusted."""


def summed(group: Indices, values: Floats, groups: int) -> Floats:
    """The rows of `values`, added up by group."""
    return np.array([np.bincount(group, column, groups) for column in values.T], dtype=float).T


def by_unit(episodes: Sequence[Stretch], stratum: str | None, figures: Floats) -> Floats:
    rows = [i for i, episode in enumerate(episodes) if stratum in (None, episode.stratum)]
    _, unit = np.unique([episodes[i].unit for i in rows], return_inverse=True)
    return summed(unit, figures[rows], unit.max() + 1) / np.bincount(unit)[:, None]


def half_width(values: Floats) -> Floats:
    """Of each column."""
    return np.apply_along_axis(estimates.half_width, 0, values)
