"""Eq. 11 and 12, fed with the residuals of the policy under training instead of the logs'."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from honor.policies.matching import Floats, Indices
from honor.policies.model_file import Multipliers
from honor_training.datasets.episodes import Episode
from honor_training.evaluation.qos import QosLimits
from honor_training.recipes.honor import steering
from honor_training.recipes.honor.intervals import MIN_UNITS, by_unit, half_width
from honor_training.recipes.honor.link import LinkModel
from honor_training.recipes.honor.replay import estimate_all

INITIAL = Multipliers(loss=0.5, latency=0.005)
LOWEST = np.array([0.02, 0.0002])
HIGHEST = np.array([20.0, 0.2])
STEP = 0.1
"""In the multiplier's logarithm, per tolerance of residual."""
MEMORY = 0.5
SEARCH_REPLAYS = 7
CLOSE_ENOUGH = 0.25
"""In tolerances, of which a residual of 0 leaves one to spare."""
WIDEST_SEARCH = math.log(12)
POWER = 1.43
"""So many half-widths inside a limit, four in five intervals are inside: (1.96 + 0.84) / 1.96."""
QOS = slice(1, 3)


@dataclass(frozen=True)
class Constraints:
    episodes: Sequence[Episode]
    threshold: Floats
    """`threshold`'s figures on each episode."""
    limits: QosLimits

    @staticmethod
    def of(episodes: Sequence[Episode], link: LinkModel, limits: QosLimits) -> "Constraints":
        return Constraints(episodes, estimate_all(episodes, link, steering.threshold), limits)

    def at(self, capacity: int) -> "Constraints":
        rows = [i for i, episode in enumerate(self.episodes) if episode.road.capacity == capacity]
        return Constraints([self.episodes[i] for i in rows], self.threshold[rows], self.limits)

    def residuals(self, index: Indices, figures: Floats) -> dict[str, Floats]:
        """Per stratum the loss and latency residuals, in tolerances, of these episodes."""
        strata = np.array([episode.stratum for episode in self.episodes])
        result = {}
        for stratum in np.unique(strata[index]).tolist():
            rows = strata[index] == stratum
            # The sample gives the paired difference, and all episodes the level that it adds to.
            level = self.threshold[strata == stratum, QOS].mean(axis=0)
            change = (figures[rows] - self.threshold[index[rows]])[:, QOS].mean(axis=0)
            result[stratum] = self.limits.excess(level + change, level)
        return result

    def worst(self, figures: Floats, judged_units: Mapping[str, int] | None = None) -> float:
        """The highest residual. Where few logs make it unsure, its interval must fit the limit.

        With `judged_units`, so must the wider interval that a verdict on so many will have.
        """
        worst = -math.inf
        for stratum, residual in self.residuals(np.arange(len(self.episodes)), figures).items():
            own, rule = (
                by_unit(self.episodes, stratum, f)[:, QOS] for f in (figures, self.threshold)
            )
            doubt = (
                half_width(self.limits.excess(own, rule)) if len(own) >= MIN_UNITS else np.zeros(2)
            )
            if (units := (judged_units or {}).get(stratum, 0)) >= MIN_UNITS:
                doubt = doubt * max(POWER * math.sqrt(len(own) / units), 1)
            worst = max(worst, float(np.max(residual + np.maximum(doubt - 1, 0))))
        return worst


@dataclass
class DualAscent:
    multipliers: dict[int, Multipliers]
    residuals: dict[str, list[float]] = field(default_factory=dict)
    """Running means by stratum. One round alone is too noisy to name the worst."""

    def update(self, constraints: Constraints, index: Indices, figures: Floats) -> None:
        for stratum, now in constraints.residuals(index, figures).items():
            before = np.array(self.residuals.get(stratum, np.clip(now, -4, 4)))
            self.residuals[stratum] = (
                MEMORY * before + (1 - MEMORY) * np.clip(now, -4, 4)
            ).tolist()
        capacity_of = {episode.stratum: episode.road.capacity for episode in constraints.episodes}
        for capacity, old in self.multipliers.items():
            if rows := [r for s, r in self.residuals.items() if capacity_of[s] == capacity]:
                grown = np.exp(STEP * np.max(rows, axis=0)) * (old.loss, old.latency)
                loss, latency = np.clip(grown, LOWEST, HIGHEST).tolist()
                self.multipliers[capacity] = Multipliers(loss=loss, latency=latency)

    def state(self) -> dict[str, Any]:
        multipliers = {capacity: m.model_dump() for capacity, m in self.multipliers.items()}
        return {"multipliers": multipliers, "residuals": self.residuals}

    @staticmethod
    def from_state(state: dict[str, Any]) -> "DualAscent":
        multipliers = {int(c): Multipliers(**m) for c, m in state["multipliers"].items()}
        return DualAscent(multipliers, state["residuals"])


def least_care(worst_at: Callable[[float], float]) -> tuple[float, bool]:
    """The factor on the multipliers at which the worst residual is 0, and whether QoS holds.

    The factor is always one that was tried: a policy can change in a step between two others.
    """
    tried: dict[float, float] = {}
    log_care, bracketed = 0.0, False
    while len(tried) < SEARCH_REPLAYS and abs(log_care) < WIDEST_SEARCH:
        tried[log_care] = worst = worst_at(math.exp(log_care))
        if abs(worst) < (CLOSE_ENOUGH if bracketed else 0.05):
            return math.exp(log_care), True
        meeting = min((x for x, residual in tried.items() if residual <= 0), default=None)
        failing = max((x for x, residual in tried.items() if residual > 0), default=None)
        if meeting is None or failing is None:
            log_care += math.copysign(min(0.15 + 0.5 * abs(worst), 0.8), worst)
        else:
            share = tried[failing] / (tried[failing] - tried[meeting])
            log_care, bracketed = failing + share * (meeting - failing), True
            if log_care in tried:
                break
    best = min(tried, key=lambda x: (max(tried[x], 0), x))
    return math.exp(best), tried[best] <= 1
