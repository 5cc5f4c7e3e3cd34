"""Estimate a model's handovers and QoS from held-out logs, and say whether to promote it."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from honor.errors import InputError
from honor.policies.matching import Floats
from honor.policies.model_file import Model
from honor.policies.q_network.policy import check_model
from honor_training.datasets.episodes import Dataset, Episode
from honor_training.evaluation.qos import QosLimits, delivery_source, lost_share
from honor_training.evaluation.qos_rule import Qos
from honor_training.recipes.honor import steering
from honor_training.recipes.honor.intervals import MIN_UNITS, by_unit, half_width
from honor_training.recipes.honor.link import LinkModel
from honor_training.recipes.honor.link_fit import fit_link, sample
from honor_training.recipes.honor.multipliers import QOS
from honor_training.recipes.honor.replay import Steering, estimate_all

MAX_REPORTS = 1_500_000
MAX_UNFAMILIAR_SHARE = 0.01


class Advice(StrEnum):
    PROMOTE = "promote"
    REJECT = "reject"
    TOO_THIN = "too-thin"


@dataclass(frozen=True)
class Interval:
    mean: float
    ci95: float | None


@dataclass(frozen=True)
class Figures:
    handover_hz: Interval
    latency_ms: Interval | None
    pdr: Interval


@dataclass(frozen=True)
class Stratum:
    name: str
    units: int
    model: Figures
    logged: Figures
    threshold: Figures


@dataclass(frozen=True)
class Verdict:
    advice: Advice
    reason: str
    strata: list[Stratum]


class Judge:
    """Replays held-out logs through a link model fitted to the others.

    QoS is the logged policy's measured figure plus the modelled difference from it, so that what
    the link model gets wrong for every policy alike drops out.
    """

    def __init__(self, dataset: Dataset, limits: QosLimits, link: LinkModel | None = None) -> None:
        self._limits = limits
        self._hours = dataset.coverage.seconds / 3600
        self._timed = dataset.coverage.has("latency_ms")
        source = delivery_source(dataset.coverage)
        self._episodes = sample(dataset.held_out, MAX_REPORTS, np.random.default_rng(0))
        if not self._episodes or not dataset.training:
            self._episodes = []
            return
        self._link = link or fit_link(dataset.training, source, seed=0)
        modelled = estimate_all(self._episodes, self._link, None)
        measured = np.array([_measured(episode, source) for episode in self._episodes])
        self._correction = np.zeros_like(modelled)
        self._correction[:, QOS] = np.nan_to_num(measured - modelled[:, QOS])
        self._logged = modelled + self._correction
        self._threshold = self._replayed(steering.threshold)

    def _replayed(self, policy: Steering) -> Floats:
        return estimate_all(self._episodes, self._link, policy) + self._correction

    def _strata(self, figures: Floats) -> dict[str, Floats]:
        names = sorted({episode.stratum for episode in self._episodes})
        return {name: by_unit(self._episodes, name, figures) for name in names}

    def verdict(self, policy: Steering) -> Verdict:
        if not self._episodes:
            return Verdict(
                Advice.TOO_THIN,
                "too few traces to hold any out: record for longer, or collect five seeds",
                [],
            )
        replayed = self._replayed(policy)
        strata, broken, unsure, logged_breaks = [], [], [], False
        logs, thresholds = self._strata(self._logged), self._strata(self._threshold)
        for name, model in self._strata(replayed).items():
            logged, threshold = logs[name], thresholds[name]
            strata.append(
                Stratum(name, len(model), *map(self._figures, (model, logged, threshold)))
            )
            for figure, answer in self._limits.judge(model[:, QOS], threshold[:, QOS]).items():
                if answer is Qos.FAILS:
                    broken.append(f"{figure} breaks its limit ({name})")
                elif answer is Qos.NOT_SHOWN:
                    growth = self._limits.growth_needed(model[:, QOS], threshold[:, QOS])[figure]
                    cure = "the estimate itself is outside, so more logs are unlikely to help"
                    if growth is not None:
                        cure = f"record {self._more_logs(growth)}"
                    unsure.append(
                        f"the interval of {figure} reaches past its limit ({name}): {cure}"
                    )
            if model[:, 3].mean() > MAX_UNFAMILIAR_SHARE:
                unsure.append(f"it keeps links weaker than any in the logs ({name})")
            logged_breaks |= (
                Qos.FAILS in self._limits.judge(logged[:, QOS], threshold[:, QOS]).values()
            )
        fewest, most = _bounds(by_unit(self._episodes, None, replayed - self._logged)[:, 0])

        if (units := min(stratum.units for stratum in strata)) < MIN_UNITS:
            reason = (
                f"{units} held-out stretches of traffic, and an interval needs {MIN_UNITS}: "
                f"record {self._more_logs(MIN_UNITS / units)}"
            )
            return Verdict(Advice.TOO_THIN, reason, strata)
        if broken:
            return Verdict(Advice.REJECT, broken[0], strata)
        if fewest >= 0 and not logged_breaks:
            return Verdict(Advice.REJECT, "it saves no handovers", strata)
        if unsure:
            return Verdict(Advice.TOO_THIN, unsure[0], strata)
        if most < 0:
            return Verdict(Advice.PROMOTE, "fewer handovers, and QoS holds", strata)
        if logged_breaks:
            return Verdict(Advice.PROMOTE, "QoS holds, which it did not in the logs", strata)
        return Verdict(Advice.TOO_THIN, "the interval shows no saving of handovers", strata)

    def _more_logs(self, growth: float) -> str:
        return f"about {max(self._hours * (growth - 1), 0.1):.1f} more hours of the same traffic"

    def _figures(self, values: Floats) -> Figures:
        latency_ms = _interval(values[:, 2]) if self._timed else None
        return Figures(_interval(values[:, 0]), latency_ms, _interval(1 - values[:, 1]))


def judge(
    model: Model, dataset: Dataset, limits: QosLimits, care: float = 1, refit: bool = False
) -> Verdict:
    """`refit` is for a model that was trained on other logs, and knows their link."""
    if model.card.recipe != "honor":
        raise InputError(
            f"model {model.path}: {model.card.recipe} reads what its own choices cause, which no "
            "log tells: judge it with `honor evaluate`"
        )
    check_model(model)
    stored = None if refit else model.card.link_model
    link = LinkModel.from_card(stored) if stored else None
    return Judge(dataset, limits, link).verdict(steering.of_model(model, care))


def _measured(episode: Episode, source: str) -> tuple[float, float]:
    lost, weight = lost_share(episode, source)
    latency_ms = episode.scalar("latency_ms")
    timed = latency_ms[~np.isnan(latency_ms)]
    return (
        float(np.average(lost, weights=weight)) if weight.any() else np.nan,
        float(timed.mean()) if len(timed) else np.nan,
    )


def _bounds(values: Floats) -> tuple[Floats, Floats]:
    return values.mean(axis=0) - half_width(values), values.mean(axis=0) + half_width(values)


def _interval(values: Floats) -> Interval:
    return Interval(float(values.mean()), float(half_width(values)) if len(values) > 1 else None)
