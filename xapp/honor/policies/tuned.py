"""The rule to beat: smoothing, a trend, hysteresis, a price on returning and Hungarian matching."""

import numpy as np
from pydantic import Field

from honor._core import LinkMemory
from honor.cells import Road
from honor.policies.matching import ScoringPolicy
from honor.policies.spec import PolicySettings
from honor.policy import Policy
from honor.reports import NOT_HEARD, Floats, Indices
from honor.snapshot import SINR_FLOOR_DB, Snapshot

TREND_S = 2.5
"""The time constant of the slow mean that the trend is measured against."""
NUMBERS = 6
_MEANS, _WEIGHTS, _SERVED, _LEFT = slice(0, 2), slice(2, 4), 4, 5


class TunedSettings(PolicySettings):
    """The defaults are what `honor tune` found on the highway's logs."""

    smoothing_s: float = Field(default=0.4, ge=0.01, le=60)
    """The time constant of the running mean."""
    floor_db: float = Field(default=40.0, ge=-23, le=100)
    """A link this good is good enough: anything above it counts for next to nothing."""
    hysteresis_db: float = Field(default=5.75, ge=0, le=100)
    trend: float = Field(default=0.3, ge=0, le=10)
    """So many times the running mean's lead over the slow one is added to it."""
    return_db: float = Field(default=1.5, ge=0, le=100)
    """More hysteresis, against the cell last left."""


def tuned_scores(
    settings: TunedSettings, state: Floats, level_db: Floats, elapsed_s: Floats, serving: Indices
) -> Floats:
    """Advances `state`, which is UEs by cells by `NUMBERS` and NaN for a new link, in place.

    `elapsed_s` is the time between each UE's last two reports, or 0 where it has no new one.
    """
    is_serving = np.arange(level_db.shape[1]) == serving[:, None]
    known, before = ~np.isnan(level_db), np.nan_to_num(state)
    renewed = (known & ((elapsed_s[:, None] > 0) | np.isnan(state[..., 0])))[..., None]
    decay = np.exp(-elapsed_s[:, None, None] / (settings.smoothing_s, TREND_S))
    # The weights count the reports behind each mean, so that a young one has no bias.
    state[..., _WEIGHTS] = weights = before[..., _WEIGHTS] * decay + renewed
    step_db = np.fmax(level_db, SINR_FLOOR_DB)[..., None] - before[..., _MEANS]
    state[..., _MEANS] = means_db = before[..., _MEANS] + step_db * renewed / weights.clip(1)
    stayed = (before[..., _SERVED] * is_serving).any(axis=1, keepdims=True)
    state[..., _LEFT] = left = np.where(stayed, before[..., _LEFT], before[..., _SERVED])
    state[..., _SERVED] = is_serving
    state[~known & ~is_serving] = np.nan

    ahead_db = means_db[..., 0] + settings.trend * (means_db[..., 0] - means_db[..., 1])
    surplus_db = np.maximum(ahead_db - settings.floor_db, 0)
    price_db = ~is_serving * (settings.hysteresis_db + settings.return_db * left)
    scores: Floats = ahead_db - 0.99 * surplus_db - price_db
    return scores


class Tuned(ScoringPolicy):
    def __init__(self, road: Road, settings: TunedSettings) -> None:
        super().__init__(road)
        self._settings = settings
        self._memory = LinkMemory(road.slot_s, NUMBERS)

    def inherit(self, previous: Policy) -> None:
        if isinstance(previous, Tuned) and previous.road.slot_s == self.road.slot_s:
            self._memory = previous._memory

    def measured_scores(self, snapshot: Snapshot) -> Floats:
        state, elapsed_s, _ = self._memory.recall(snapshot)
        level_db = snapshot.reports.level_db.copy()
        level_db[level_db[:, 0] == NOT_HEARD, 0] = SINR_FLOOR_DB
        level_db[level_db == NOT_HEARD] = np.nan
        serving = np.zeros(len(level_db), dtype=np.intp)
        return tuned_scores(self._settings, state, level_db, elapsed_s, serving)
