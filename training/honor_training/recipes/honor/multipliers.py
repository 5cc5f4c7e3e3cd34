"""Eq. 11 and 12, fed with the residuals of the policy under training instead of the logs'."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic

import numpy as np

from honor.policies.matching import Floats, Indices
from honor.policies.model_file import Prices, Radio
from honor.policies.q_network.scoring import PRICED
from honor_training.datasets.dataset import Stretch
from honor_training.evaluation.qos import QosRule
from honor_training.recipes.honor.intervals import MIN_UNITS, by_unit, half_width
from honor_training.recipes.honor.roads import QOS

BOUNDS = {"loss": (0.02, 20.0), "latency": (0.0002, 0.05)}
STEP = 0.1
"""In the multiplier's logarithm, per tolerance of residual."""
MEMORY = 0.5
SEARCH_REPLAYS = 7
CLOSE_ENOUGH = 0.25
"""In tolerances, of which a residual of 0 leaves one to spare."""
WIDEST_SEARCH = math.log(12)
POWER = 1.43
"""So many half-widths inside a limit, four in five intervals are inside: (1.96 + 0.84) / 1.96."""


@dataclass(frozen=True)
class Constraints(Generic[Stretch]):
    episodes: Sequence[Stretch]
    baseline: Floats
    """The logged policy's figures on each episode."""
    rule: QosRule

    def within(self, strata: Collection[str]) -> "Constraints[Stretch]":
        rows = [i for i, episode in enumerate(self.episodes) if episode.stratum in strata]
        return Constraints([self.episodes[i] for i in rows], self.baseline[rows], self.rule)

    def residuals(self, index: Indices, figures: Floats) -> dict[str, Floats]:
        """Per stratum the two residuals, in tolerances, of these episodes."""
        strata = np.array([episode.stratum for episode in self.episodes])
        result = {}
        for stratum in np.unique(strata[index]).tolist():
            rows = strata[index] == stratum
            # The sample gives the paired difference, and all episodes the level that it adds to.
            level = self.baseline[strata == stratum, QOS].mean(axis=0, keepdims=True)
            change = (figures[rows] - self.baseline[index[rows]])[:, QOS].mean(axis=0)
            result[stratum] = self.rule.excess(level + change, level)[0]
        return result

    def worst(self, figures: Floats, judged_units: Mapping[str, int] | None = None) -> float:
        """The highest residual. Where few logs make it unsure, its interval must fit the limit.

        With `judged_units`, so must the wider interval that a verdict on so many will have.
        """
        worst = -math.inf
        for stratum, residual in self.residuals(np.arange(len(self.episodes)), figures).items():
            own, base = (
                by_unit(self.episodes, stratum, f)[:, QOS] for f in (figures, self.baseline)
            )
            doubt = (
                half_width(self.rule.excess(own, base)) if len(own) >= MIN_UNITS else np.zeros(2)
            )
            if (units := (judged_units or {}).get(stratum, 0)) >= MIN_UNITS:
                doubt = doubt * max(POWER * math.sqrt(len(own) / units), 1)
            worst = max(worst, float(np.max(residual + np.maximum(doubt - 1, 0))))
        return worst


@dataclass
class DualAscent:
    radio: Radio
    strata: list[list[str]]
    """For each of the radio's prices, the strata that it answers to."""
    residuals: dict[str, list[float]] = field(default_factory=dict)
    """Running means by stratum. One round alone is too noisy to name the worst."""

    def update(self, residuals: Mapping[str, Floats]) -> None:
        for stratum, now in residuals.items():
            before = np.array(self.residuals.get(stratum, now.clip(-4, 4)))
            self.residuals[stratum] = (MEMORY * before + (1 - MEMORY) * now.clip(-4, 4)).tolist()
        for point, strata in enumerate(self.strata):
            if rows := [self.residuals[name] for name in strata if name in self.residuals]:
                old, growth = self.radio.prices[point], np.exp(STEP * np.max(rows, axis=0))
                grown = {
                    name: float(np.clip(getattr(old, name) * factor, *bounds))
                    for (name, bounds), factor in zip(BOUNDS.items(), growth, strict=True)
                }
                self.radio = repriced(self.radio, point, old.model_copy(update=grown))


def repriced(radio: Radio, point: int, prices: Prices) -> Radio:
    points = *radio.prices[:point], prices, *radio.prices[point + 1 :]
    return radio.model_copy(update={"prices": points})


def scaled(radio: Radio, point: int, care: float) -> Radio:
    old = radio.prices[point]
    grown = {name: getattr(old, name) * care for name in PRICED}
    return repriced(radio, point, old.model_copy(update=grown))


def least_care(worst_at: Callable[[float], float], lowest: float = 0) -> tuple[float, bool]:
    """The factor on the multipliers at which the worst residual is 0, and whether QoS holds.

    The factor is always one that was tried: a policy can change in a step between two others.
    """
    tried: dict[float, float] = {}
    log_care, bracketed = 0.0, False
    while len(tried) < SEARCH_REPLAYS and abs(log_care) < WIDEST_SEARCH:
        tried[log_care] = worst = worst_at(math.exp(log_care))
        if abs(worst) < (CLOSE_ENOUGH if bracketed else 0.05):
            return math.exp(log_care), True
        if worst <= 0 and math.exp(log_care) <= lowest:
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
    # Where 0 is out of reach, far more handovers are not worth the last little gain.
    least = min(tried.values())
    best = min(
        x for x, residual in tried.items() if residual <= (least > 0) * (least + CLOSE_ENOUGH)
    )
    return math.exp(best), tried[best] <= 1
