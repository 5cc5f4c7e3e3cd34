"""The rule to beat: smoothing, a floor, hysteresis and Hungarian matching."""

import numpy as np
from pydantic import Field

from honor.cells import Road
from honor.policies.matching import Floats, Indices, MatchingPolicy
from honor.policies.spec import PolicySettings
from honor.policies.tracks import Tracker
from honor.policy import Policy
from honor.snapshot import Snapshot


class TunedSettings(PolicySettings):
    """The defaults are what `honor tune` found on the highway's tuning seeds."""

    smoothing_s: float = Field(default=0.4, ge=0.01, le=60)
    """The time constant of the running mean."""
    floor_db: float = Field(default=40.0, ge=-23, le=100)
    """A link this good is good enough: anything above it counts for next to nothing."""
    hysteresis_db: float = Field(default=3.375, ge=0, le=100)


def tuned_scores(level_db: Floats, serving: Indices, settings: TunedSettings) -> Floats:
    surplus_db = np.maximum(level_db - settings.floor_db, 0)
    scores: Floats = level_db - 0.99 * surplus_db - settings.hysteresis_db
    scores[np.arange(len(serving)), serving] += settings.hysteresis_db
    return scores


class TrackingPolicy(MatchingPolicy):
    """A matching policy that smooths the reports, and hands that history to its successor."""

    def __init__(self, road: Road, constants_s: tuple[float, ...]) -> None:
        super().__init__(road)
        self.tracker = Tracker(constants_s, road.slot_s)

    def inherit(self, previous: Policy) -> None:
        if (
            isinstance(previous, TrackingPolicy)
            and previous.road.slot_s == self.road.slot_s
            and previous.tracker.constants_s == self.tracker.constants_s
        ):
            self.tracker, self.column = previous.tracker, previous.column


class Tuned(TrackingPolicy):
    def __init__(self, road: Road, settings: TunedSettings) -> None:
        super().__init__(road, (settings.smoothing_s,))
        self._settings = settings

    def scores(self, snapshot: Snapshot, sinr_db: Floats, serving: Indices) -> Floats:
        level_db = self.tracker.update(snapshot, sinr_db, serving).means_db[:, 0]
        return tuned_scores(level_db, serving, self._settings)
