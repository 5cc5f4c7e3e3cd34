"""Tune the rule `tuned` on logs: the same replay, link model and QoS limits that `honor` gets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from honor.errors import InputError
from honor.policies.spec import PolicySpec
from honor.policies.tuned import TunedSettings
from honor_training.datasets.dataset import load, sample
from honor_training.datasets.episodes import Episode
from honor_training.evaluation.qos import QosLimits, delivery_source
from honor_training.recipes.honor.multipliers import Constraints
from honor_training.recipes.honor.rsu import steering
from honor_training.recipes.honor.rsu.link import LinkModel
from honor_training.recipes.honor.rsu.link_fit import fit_link
from honor_training.recipes.honor.rsu.replay import estimate_all

START = TunedSettings(smoothing_s=0.4, floor_db=40, trend=0, return_db=0)
TRIED = {
    "return_db": (1.5, 3.0, 6.0),
    "trend": (0.3, 0.6, 1.2),
    "smoothing_s": (0.25, 0.6, 0.9),
    "floor_db": (22.0, 26.0),
}
HYSTERESIS_RANGE_DB = (0.0, 8.0)
BISECTIONS = 5
FINALISTS = 3
SURVEY_REPORTS = 120_000
FINAL_REPORTS = 1_000_000


@dataclass(frozen=True)
class Trial:
    settings: TunedSettings
    handover_share: float
    """Of the logged policy's handover rate."""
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

    One setting at a time is varied from the best so far, and each trial gets the largest hysteresis
    that keeps QoS on a sample of the logs. The best few then get it again on all of them.
    """
    dataset = load(paths, held_out_share=0)
    dataset.coverage.require_something_to_learn()
    if not dataset.training:
        raise InputError(
            "`tuned` is tuned on logs that count packets or blocks. For these, use --policy a3"
        )
    limits.require_figures(dataset)
    link = fit_link(dataset.training, delivery_source(dataset.coverage), seed=0)
    rng = np.random.default_rng(0)
    survey, final = (
        Constraints(some, estimate_all(some, link, None), limits.between_rsus())
        for some in (sample(dataset.training, n, rng) for n in (SURVEY_REPORTS, FINAL_REPORTS))
    )
    total = 1 + sum(map(len, TRIED.values())) + FINALISTS
    trials = [_laziest(survey, link, START)]
    for name, values in TRIED.items():
        best = min(trials, key=lambda trial: trial.rank).settings
        for value in values:
            progress(len(trials), total)
            trials.append(_laziest(survey, link, best.model_copy(update={name: value})))
    finalists: list[Trial] = []
    for trial in sorted(trials, key=lambda trial: trial.rank)[:FINALISTS]:
        progress(len(trials) + len(finalists), total)
        finalists.append(_laziest(final, link, trial.settings))
    progress(total, total)
    return sorted(finalists, key=lambda trial: trial.rank)


def _laziest(constraints: Constraints[Episode], link: LinkModel, settings: TunedSettings) -> Trial:
    """Bisect the hysteresis: more of it saves handovers until QoS gives way."""
    low_db, high_db = HYSTERESIS_RANGE_DB
    trials = []
    for _ in range(BISECTIONS):
        middle_db = (low_db + high_db) / 2
        trial = _trial(constraints, link, settings.model_copy(update={"hysteresis_db": middle_db}))
        trials.append(trial)
        low_db, high_db = (middle_db, high_db) if trial.residual <= 0 else (low_db, middle_db)
    return min(trials, key=lambda trial: trial.rank)


def _trial(constraints: Constraints[Episode], link: LinkModel, settings: TunedSettings) -> Trial:
    figures = estimate_all(constraints.episodes, link, steering.tuned(settings))
    mine, logged = figures.mean(axis=0), constraints.baseline.mean(axis=0)
    return Trial(
        settings,
        handover_share=float(mine[0] / max(logged[0], 1e-9)),
        pdr_change=float(logged[1] - mine[1]),
        latency_change=float(mine[2] / logged[2] - 1),
        residual=constraints.worst(figures),
    )
