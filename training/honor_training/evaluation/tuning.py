"""Tune the rule `tuned` on logs: the same replay, link model and QoS limits that `honor` gets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from honor.policies.matching import Floats, Indices
from honor.policies.q_network.features import CONSTANTS_S
from honor.policies.spec import PolicySpec
from honor.policies.tuned import TunedSettings, tuned_scores
from honor_training.datasets.episodes import load
from honor_training.evaluation.qos import QosLimits, delivery_source
from honor_training.recipes.honor.link import LinkModel
from honor_training.recipes.honor.link_fit import fit_link, sample
from honor_training.recipes.honor.multipliers import Constraints
from honor_training.recipes.honor.replay import Slot, batches, estimate, matched

SMOOTHINGS_S = (0.25, 0.4, 0.6, 0.9)
FLOORS_DB = (18.0, 22.0, 26.0, 40.0)
HYSTERESIS_RANGE_DB = (0.0, 12.0)
BISECTIONS = 5
FINALISTS = 3
SURVEY_REPORTS = 120_000
FINAL_REPORTS = 1_000_000


@dataclass(frozen=True)
class Trial:
    settings: TunedSettings
    handover_share: float
    """Of `threshold`'s handover rate."""
    pdr_change: float
    latency_change: float
    residual: float
    """The worst stratum's, in tolerances: 0 equals the reference, and 1 is the limit."""

    @property
    def policy(self) -> str:
        values = self.settings.model_dump()
        return str(PolicySpec("tuned", {name: f"{value:g}" for name, value in values.items()}))

    @property
    def rank(self) -> tuple[float, float]:
        return max(self.residual, 0), self.handover_share


def tune(
    paths: Sequence[Path],
    limits: QosLimits,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> list[Trial]:
    """The finalists, best first.

    Each smoothing and floor gets the largest hysteresis that keeps QoS on a sample of the logs.
    The best few then get it again on all of them.
    """
    dataset = load(paths, held_out_share=0)
    dataset.coverage.require_something_to_learn()
    link = fit_link(dataset.training, delivery_source(dataset.coverage), seed=0)
    rng = np.random.default_rng(0)
    survey = Constraints.of(sample(dataset.training, SURVEY_REPORTS, rng), link, limits)
    final = Constraints.of(sample(dataset.training, FINAL_REPORTS, rng), link, limits)
    total = len(SMOOTHINGS_S) * len(FLOORS_DB) + FINALISTS
    trials: list[Trial] = []
    for smoothing_s, floor_db in product(SMOOTHINGS_S, FLOORS_DB):
        progress(len(trials), total)
        trials.append(
            _laziest(survey, link, TunedSettings(smoothing_s=smoothing_s, floor_db=floor_db))
        )
    finalists: list[Trial] = []
    for trial in sorted(trials, key=lambda trial: trial.rank)[:FINALISTS]:
        progress(len(trials) + len(finalists), total)
        finalists.append(_laziest(final, link, trial.settings))
    progress(total, total)
    return sorted(finalists, key=lambda trial: trial.rank)


def _laziest(constraints: Constraints, link: LinkModel, settings: TunedSettings) -> Trial:
    """Bisect the hysteresis: more of it saves handovers until QoS gives way."""
    low_db, high_db = HYSTERESIS_RANGE_DB
    trials = []
    for _ in range(BISECTIONS):
        middle_db = (low_db + high_db) / 2
        trial = _trial(constraints, link, settings.model_copy(update={"hysteresis_db": middle_db}))
        trials.append(trial)
        low_db, high_db = (middle_db, high_db) if trial.residual <= 0 else (low_db, middle_db)
    return min(trials, key=lambda trial: trial.rank)


def _trial(constraints: Constraints, link: LinkModel, settings: TunedSettings) -> Trial:
    def steer(slot: Slot) -> Indices:
        level_db = slot.tracks.means_db[:, -1]
        return matched(slot, tuned_scores(level_db, slot.crowd.serving, settings))

    constants_s = (*CONSTANTS_S, settings.smoothing_s)
    figures: Floats = np.concatenate(
        [estimate(batch, link, steer, constants_s) for batch in batches(constraints.episodes)]
    )
    mine, threshold = figures.mean(axis=0), constraints.threshold.mean(axis=0)
    return Trial(
        settings,
        handover_share=float(mine[0] / max(threshold[0], 1e-9)),
        pdr_change=float(threshold[1] - mine[1]),
        latency_change=float(mine[2] / threshold[2] - 1),
        residual=constraints.worst(figures),
    )
