"""The policies as replay drives them between RSUs: the same scores, for many roads at once."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from honor.policies import tuned as tuned_rule
from honor.policies.a3 import A3Settings, a3_scores
from honor.policies.matching import Floats, Indices
from honor.policies.model_file import Model, Radio
from honor.policies.q_network import format_1, history
from honor.policies.q_network.features import Links
from honor.policies.q_network.scoring import Network, Pricing, Scored, q_scores
from honor.policies.threshold import threshold_scores
from honor_training.recipes.honor.rsu.replay import Slot, Steering, matched, matched_with_fallback


class _Memory:
    """As `LinkMemory`: some numbers for each link, which are NaN for a new vehicle."""

    def __init__(self, numbers: int) -> None:
        self._numbers = numbers
        self.state: Floats = np.zeros(0)

    def recall(self, slot: Slot) -> Floats:
        state = np.full((*slot.sinr_db.shape, self._numbers), np.nan)
        if (known := slot.previous >= 0).any():
            state[known] = self.state[slot.previous[known]]
        self.state = state
        return state

    @contextmanager
    def hiding_unmeasured(self, slot: Slot) -> Iterator[Floats]:
        """`recall`, for a policy that is not shown a vehicle without a level of its own cell."""
        state = self.recall(slot)
        hidden = state[~slot.known]
        yield state
        state[~slot.known] = hidden


class A3:
    def __init__(self, settings: A3Settings | None = None) -> None:
        self._settings, self._memory = settings or A3Settings(), _Memory(2)

    def scores(self, slot: Slot) -> Floats:
        """As the fallback, which is shown every vehicle."""
        return self._scores(self._memory.recall(slot), slot)

    def _scores(self, state: Floats, slot: Slot) -> Floats:
        waited_s = np.full(len(state), slot.slot_s)
        state[slot.moved, :, 1] = np.nan
        serving = slot.crowd.serving
        return a3_scores(self._settings, state, slot.sinr_db, slot.gap_s, waited_s, serving)

    def __call__(self, slot: Slot) -> Indices:
        with self._memory.hiding_unmeasured(slot) as state:
            return matched(slot, self._scores(state, slot))


def threshold(slot: Slot) -> Indices:
    return matched(slot, threshold_scores(slot.sinr_db, slot.crowd.serving))


def tuned(settings: tuned_rule.TunedSettings) -> Steering:
    memory = _Memory(tuned_rule.NUMBERS)

    def steer(slot: Slot) -> Indices:
        with memory.hiding_unmeasured(slot) as state:
            given = state, slot.sinr_db, slot.elapsed_s, slot.crowd.serving
            return matched(slot, tuned_rule.tuned_scores(settings, *given))

    return steer


class History:
    """What the policy `honor` makes of each slot."""

    def __init__(self) -> None:
        self._memory = _Memory(history.NUMBERS)

    def links(self, slot: Slot) -> Links:
        crowd, level_db = slot.crowd, slot.sinr_db
        columns, never = np.arange(level_db.shape[1]), np.zeros(len(level_db), dtype=np.bool_)
        age_s = np.where(np.isnan(level_db), np.nan, slot.age_s[:, None])
        heard = history.Heard(level_db, np.full_like(level_db, np.nan), age_s, crowd.serving, never)
        history.advance(state := self._memory.recall(slot), heard, slot.now_s)
        cell = crowd.road[:, None] * len(columns) + columns
        others = crowd.load - (columns == crowd.serving[:, None])
        return Links(heard, state, slot.now_s, cell, others, crowd.capacity, slot.period_s, never)


class Learned:
    def __init__(self, network: Network, radio: Radio, care: float = 1) -> None:
        self._network, self._pricing = network, Pricing(radio, care)
        self._history, self._fallback = History(), A3()

    def decided(self, slot: Slot) -> tuple[Indices, Scored]:
        scored = q_scores(self._network, self._pricing, self._history.links(slot))
        left = scored.doubts > 0
        return matched_with_fallback(slot, scored.scores, left, self._fallback.scores(slot)), scored

    def __call__(self, slot: Slot) -> Indices:
        return self.decided(slot)[0]


def of_format_1(model: Model, care: float) -> Steering:
    fallback = A3()

    def steer(slot: Slot) -> Indices:
        given = slot.tracks, slot.sinr_db, slot.crowd, slot.period_s
        scores, reasons = format_1.scores_of(model, care, *given)
        left = np.any(list(reasons.values()), axis=0)
        return matched_with_fallback(slot, scores, left, fallback.scores(slot))

    return steer
