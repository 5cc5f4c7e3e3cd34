"""Student's intervals over independent stretches of traffic."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from honor.policies.matching import Floats
from honor_training.datasets.episodes import Episode
from honor_training.recipes.honor.replay import summed

CONFIDENCE = 0.95
MIN_UNITS = 8
"""Independent stretches of traffic per stratum, below which no interval is trusted."""


def by_unit(episodes: Sequence[Episode], stratum: str | None, figures: Floats) -> Floats:
    rows = [i for i, episode in enumerate(episodes) if stratum in (None, episode.stratum)]
    _, unit = np.unique([episodes[i].unit for i in rows], return_inverse=True)
    return summed(unit, figures[rows], unit.max() + 1) / np.bincount(unit)[:, None]


def half_width(values: Floats) -> Floats:
    if len(values) < 2:
        return np.full(values.shape[1:], np.inf)
    quantile = stats.t.ppf((1 + CONFIDENCE) / 2, len(values) - 1)
    width: Floats = quantile * values.std(axis=0, ddof=1) / np.sqrt(len(values))
    return width
