"""A mean over independent runs, with Student's 95% interval."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, sqrt

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit


@dataclass(frozen=True, slots=True)
class Estimate:
    mean: float
    ci95: float | None
    """Half the width of Student's 95% interval. One seed gives none."""


def half_width(values: ArrayLike) -> float:
    """Of Student's 95% interval for the mean."""
    sample = np.asarray(values, dtype=float)
    if (count := len(sample)) < 2:
        return inf
    return float(stdtrit(count - 1, 0.975) * sample.std(ddof=1) / sqrt(count))


def estimate(values: Sequence[float] | NDArray[np.floating]) -> Estimate:
    return Estimate(float(np.mean(values)), half_width(values) if len(values) > 1 else None)


def relative_change(pairs: Sequence[tuple[float, float]]) -> Estimate | None:
    """Of the first mean against the second, with the ratio estimator's linearised interval."""
    values, base = np.array(pairs).reshape(-1, 2).T
    if not base.size or base.mean() <= 0:  # A utility may be negative, and a ratio then misleads.
        return None
    ratio = values.mean() / base.mean()
    return Estimate(float(ratio - 1), estimate((values - ratio * base) / base.mean()).ci95)
