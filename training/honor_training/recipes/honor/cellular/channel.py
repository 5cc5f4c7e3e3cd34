"""What the UEs of many roads measure in each tick, whatever serves them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from honor.policies.a3 import A3Settings
from honor.reports import Floats, Indices
from honor_training.datasets.drives import COLUMNS, LEVEL, SINR, TICK_S, Drives
from honor_training.recipes.honor.cellular.conditions import Conditions

MONITOR_WEIGHT = 1 - (1 - 1 / 16) ** (TICK_S / 0.01)  # The defaults of docs/macro.md's `timers`
_SAMPLE_S = 0.04


class Channel:
    def __init__(
        self,
        episodes: Sequence[Drives],
        conditions: Sequence[Conditions],
        rules: Sequence[A3Settings],
        rng: np.random.Generator,
    ) -> None:
        """`rules` is the A3 that each road's RAN runs."""
        self._rng, self._conditions = rng, conditions
        self.road = np.repeat(np.arange(len(episodes)), [len(e.start) for e in episodes])
        self.start = np.concatenate([e.start for e in episodes])
        samples = np.concatenate([e.samples for e in episodes])
        sample_ticks = np.array([e.sample_ticks for e in episodes])[self.road]
        speed = np.array([given.speed for given in conditions])[self.road]
        self._backwards, self._sample_ticks = speed < 0, sample_ticks / abs(speed)
        self.stop = self.start + np.ceil((samples - 1) * self._sample_ticks).astype(np.intp)
        self._last = samples.cumsum() - 1
        self._first: Indices = self._last - samples + 1
        self._values = np.concatenate([e.values for e in episodes])
        self.cell = _numbered(episodes, conditions)

        def weight(filter_k: float) -> float:
            return A3Settings(filter_k=filter_k).filter_weight(TICK_S)

        weights = [
            (weight(c.filter_k), weight(c.quality_filter_k), weight(rule.filter_k), MONITOR_WEIGHT)
            for c, rule in zip(conditions, rules, strict=True)
        ]
        self._weights = np.array(weights, dtype=np.float32)[self.road].T[..., None].copy()
        self._quality = self.each(lambda c: max(c.quality, SINR))
        self._noise_db = self.each(lambda c: c.noise_db * (_SAMPLE_S / TICK_S) ** 0.5)
        self._offsets_db = self.each(lambda c: (c.level_offset_db, c.sinr_offset_db)).T[..., None]
        self._jump_chance = self.each(lambda c: TICK_S / max(c.step_s, TICK_S))
        # Drawing each error anew would cost more than all the rest.
        self._errors = rng.standard_normal(len(self.road) * COLUMNS + 2**16, dtype=np.float32)
        self._sample = np.full(len(self.road), -1)
        self._true = np.zeros((4, len(self.road), COLUMNS), dtype=np.float32)
        self._filtered = np.zeros_like(self._true)
        self.level_db, self.quality_db, self.ran_db, self.monitored_db = self._filtered
        self.sinr_db: Floats = self._true[3]

    def each(self, value: Callable[[Conditions], Any]) -> NDArray[Any]:
        """Per UE."""
        values = np.array([value(conditions) for conditions in self._conditions])
        return (values.astype(np.float32) if values.dtype.kind == "f" else values)[self.road]

    def advance(self, tick: int) -> None:
        """A sample stands for the time up to it, as the filter that made a report had it."""
        ues, starting = len(self.road), np.equal(self.start, tick)
        passed = np.ceil((tick - self.start) / self._sample_ticks).astype(np.intp)
        passed = np.minimum(passed, self._last - self._first)
        sample = np.where(self._backwards, self._last - passed, self._first + passed)
        jumps = (self._rng.random(ues) < self._jump_chance) | starting
        new = np.flatnonzero((sample != self._sample) & jumps & (tick >= self.start))
        values = self._values[sample[new]].astype(np.float32)
        self._sample[new], (level_db, sinr_db) = sample[new], self._offsets_db[:, new]
        self._true[0, new] = self._true[2, new] = values[:, LEVEL] + level_db
        self._true[1, new] = values[np.arange(len(new)), self._quality[new]] + sinr_db
        self._true[3, new] = values[:, SINR] + sinr_db
        step = self._true - self._filtered
        first = self._rng.integers(2**16)
        errors = self._errors[first : first + ues * COLUMNS].reshape(ues, COLUMNS)
        step[:3] += errors * self._noise_db[:, None]
        step *= self._weights
        self._filtered += step
        if starting.any():
            self._filtered[:, starting] = self._true[:, starting]


def _numbered(episodes: Sequence[Drives], conditions: Sequence[Conditions]) -> Indices:
    """UEs by columns. No two roads share a number, nor do UEs that drive alone."""
    parts, taken = [], 0
    for episode, given in zip(episodes, conditions, strict=True):
        own = np.arange(episode.cell.size).reshape(-1, COLUMNS) if given.alone else episode.cell
        parts.append(own + taken)
        taken += own.max() + 1
    return np.concatenate(parts)
