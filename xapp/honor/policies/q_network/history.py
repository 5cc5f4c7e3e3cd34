"""What is remembered of each link: running means of its level, and how steady that has been.

The state is an array of `NUMBERS` by UEs by cells, with NaN for a link that has no history. It
counts seconds and not reports, so it means the same however often they come.
"""

from dataclasses import dataclass

import numpy as np

from honor.reports import Floats, Indices, Mask

CONSTANTS_S = np.array([0.1, 0.25, 0.8, 2.5, 10], dtype=np.float32)
QUICK, FAST, MID, SLOW = range(4)
QUICK_QUALITY, FAST_QUALITY, JITTER, SPREAD = range(4, 8)
MEANS = 8
_RATES = -1 / CONSTANTS_S[:, None, None]
_CONSTANT_OF_MEAN = [0, 1, 2, 3, 0, 1, 2, 4]
PEAK, SPAN, MEASURED, SERVED, LEFT, LOSSY, EVENTS = range(MEANS, MEANS + 7)
NUMBERS = MEANS + 7

LOSSY_DB = 6.0  # Below this, even a lone link of an RSU loses 3% of its packets.
SETTLED_S = 0.45
"""A link's first reports are too noisy to count for its peak."""
_FIRST_S = 0.1


@dataclass(frozen=True, slots=True)
class Heard:
    """The latest measurements of some UEs, whose columns may stand in any order."""

    level_db: Floats
    """UEs by cells, NaN where there is no recent one."""
    quality_db: Floats
    """A SINR, or an RSRQ made into one. NaN where neither is reported."""
    age_s: Floats
    """UEs by cells."""
    serving: Indices
    """The column."""
    event: Mask
    """Whether the latest report was an event report."""

    def take(self, rows: Indices) -> "Heard":
        return Heard(*(getattr(self, name)[rows] for name in self.__match_args__))


def advance(state: Floats, heard: Heard, now_s: float) -> Floats:
    """The state after these measurements. One that it has already taken changes nothing."""
    level_db = heard.level_db.astype(np.float32)
    known, is_serving = ~np.isnan(level_db), np.arange(state.shape[2]) == heard.serving[:, None]
    new, time_s = np.isnan(state[MEASURED]), now_s - heard.age_s
    elapsed_s = np.where(new, _FIRST_S, (time_s - state[MEASURED]).round(4)).astype(np.float32)
    renewed = known & (elapsed_s > 0)
    elapsed_s = np.where(renewed, elapsed_s, 0)
    span_s = np.fmax(state[SPAN], 0, dtype=np.float32) + elapsed_s

    # Dividing by the weight of the whole span leaves a young mean without bias.
    share = np.expm1(elapsed_s * _RATES) / np.expm1((span_s + 1e-9) * _RATES)
    means = state[:MEANS].astype(np.float32)
    values = np.empty_like(means)
    values[:QUICK_QUALITY], values[QUICK_QUALITY:JITTER] = level_db, heard.quality_db
    values[JITTER] = np.abs(level_db - np.where(new, level_db, means[QUICK]))
    values[SPREAD] = values[JITTER] ** 2
    np.copyto(means, values, where=np.isnan(means))
    np.copyto(values, means, where=np.isnan(values))
    means += share[_CONSTANT_OF_MEAN] * (values - means)

    after = np.empty_like(state)
    after[:MEANS], after[SPAN], slow_db = means, span_s, means[SLOW]
    after[PEAK] = np.where(span_s < SETTLED_S, slow_db, np.fmax(state[PEAK], slow_db))
    after[MEASURED] = np.where(renewed, time_s, state[MEASURED])
    served = ~np.isnan(state[SERVED])
    after[SERVED] = np.where(is_serving, np.fmin(state[SERVED], now_s), np.nan)
    after[LEFT] = np.where(served[is_serving][:, None], state[LEFT] == 1, served)
    after[LOSSY] = (np.fmax(state[LOSSY], 0) + elapsed_s) * (is_serving & (slow_db < LOSSY_DB))
    after[EVENTS] = ((state[EVENTS] == 1).any(axis=1) | heard.event)[:, None]
    after += np.where(known | is_serving, np.float32(0), np.float32(np.nan))
    return after
