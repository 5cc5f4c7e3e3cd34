"""Estimate a model's handovers and QoS from held-out logs, and say whether to promote it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import product
from typing import Any, Generic

import numpy as np

from honor.errors import InputError
from honor.policies.a3 import A3Settings
from honor.policies.matching import Floats
from honor.policies.model_file import Model
from honor.policies.q_network.policy import check_model
from honor.policies.spec import PolicySpec
from honor_training.datasets.dataset import Dataset, Stretch, sample
from honor_training.estimates import Estimate, estimate
from honor_training.evaluation.qos import QosLimits, delivery_source
from honor_training.evaluation.qos_rule import Qos
from honor_training.recipes.honor.cellular.roads import CellularRoads
from honor_training.recipes.honor.intervals import MIN_UNITS, by_unit, half_width
from honor_training.recipes.honor.roads import DOUBT, QOS, Roads
from honor_training.recipes.honor.rsu import steering
from honor_training.recipes.honor.rsu.link import LinkModel
from honor_training.recipes.honor.rsu.link_fit import fit_link
from honor_training.recipes.honor.rsu.replay import estimate_all
from honor_training.recipes.honor.rsu.roads import RsuRoads

A3_GRID = [
    A3Settings(offset_db=offset_db, ttt_ms=ttt_ms, filter_k=filter_k)
    for offset_db, (ttt_ms, filter_k) in product((0, 2, 4, 7), ((0, 4), (40, 2), (160, 4)))
]
DOUBTS = {
    "rsu": (0.01, "it keeps links weaker than any in the logs"),
    "cellular": (0.1, "the fallback decides in its place: train it on logs like these"),
}
"""By radio, the share of the reports at which replay can no longer tell, and why."""


class Advice(StrEnum):
    PROMOTE = "promote"
    REJECT = "reject"
    TOO_THIN = "too-thin"


@dataclass(frozen=True)
class Figures:
    handover_hz: Estimate
    latency_ms: Estimate | None = None
    pdr: Estimate | None = None
    failures_per_h: Estimate | None = None
    """Of one UE."""
    throughput_share: Estimate | None = None
    """Of the logged policy's."""


@dataclass(frozen=True)
class Stratum:
    name: str
    units: int
    model: Figures
    logged: Figures
    threshold: Figures
    best_a3: Figures
    best_a3_setting: str


@dataclass(frozen=True)
class Verdict:
    advice: Advice
    reason: str
    strata: list[Stratum]


class _Replayed(Generic[Stretch]):
    """The held-out logs of one radio. A policy's QoS is the logged policy's measured figure plus
    the difference that replay finds."""

    def __init__(
        self, roads: Roads[Stretch], training: Sequence[Stretch], held_out: Sequence[Stretch]
    ) -> None:
        self.roads: Roads[Stretch] = roads
        rng = np.random.default_rng(0)
        self.episodes: list[Stretch] = sample(held_out, roads.pool_rows, rng)
        self.logged, self.error = roads.correction(self.episodes, roads.baseline(self.episodes))
        self.threshold = roads.threshold(self.episodes) + self.error
        # Chosen on other logs, as the model was.
        surveyed = roads.a3(sample(training, roads.survey_rows, rng), A3_GRID)
        self.a3_setting = A3_GRID[self._best(np.mean(surveyed, axis=1))]
        self.a3 = roads.a3(self.episodes, [self.a3_setting])[0] + self.error

    def _best(self, means: Floats) -> int:
        """The fewest handovers among those that serve about as well as the one that serves best."""
        top = means[[means[:, 1].argmin()] * len(means), QOS]
        excess = self.roads.relative_rule.excess(means[:, QOS], top).max(axis=1)
        return int(np.where(excess <= 2, means[:, 0], np.inf).argmin())

    def of_model(self, model: Model, care: float) -> Floats:
        return self._replayed(self.roads, self.episodes, model, care) + self.error

    @staticmethod
    def _replayed(roads: Roads[Any], episodes: Sequence[Any], model: Model, care: float) -> Floats:
        if model.card.format == 1:
            if not isinstance(roads, RsuRoads):
                raise InputError(
                    f"model {model.path} is of format 1, and can be judged only on logs that count "
                    "packets or blocks: train a new one on these"
                )
            policy = steering.of_format_1(model, care)
            return estimate_all(episodes, roads.link, policy)
        radios = [radio for radio in model.card.radios if radio.name == roads.name]
        if not radios:
            counts = "count" if roads.name == "rsu" else "do not count"
            raise InputError(
                f"model {model.path} was not trained on logs that {counts} packets or blocks, and "
                "cannot be judged on them: train a new one on these"
            )
        return roads.learned(episodes, lambda x: model.run(features=x), radios[0], care)


class Judge:
    def __init__(self, dataset: Dataset, limits: QosLimits, link: LinkModel | None = None) -> None:
        limits.require_figures(dataset)
        self._hours = dataset.coverage.seconds / 3600
        self._timed = dataset.coverage.has("latency_ms")
        self._radios: list[_Replayed[Any]] = []
        if dataset.training and dataset.held_out:
            source = delivery_source(dataset.coverage)
            rsus = RsuRoads(link or fit_link(dataset.training, source, seed=0), source, limits)
            self._radios.append(_Replayed(rsus, dataset.training, dataset.held_out))
        if dataset.training_drives and dataset.held_out_drives:
            drives = dataset.training_drives, dataset.held_out_drives
            self._radios.append(_Replayed(CellularRoads(limits), *drives))

    def verdict(self, model: Model, care: float = 1) -> Verdict:
        if not self._radios:
            return Verdict(
                Advice.TOO_THIN,
                "too few traces to hold any out: record for at least 20 minutes, with the levels "
                "of the serving cell and its neighbours, or collect five seeds",
                [],
            )
        verdicts = [self._on(radio, radio.of_model(model, care)) for radio in self._radios]
        order = Advice.REJECT, Advice.TOO_THIN, Advice.PROMOTE
        worst = min(verdicts, key=lambda verdict: order.index(verdict.advice))
        return replace(worst, strata=[stratum for v in verdicts for stratum in v.strata])

    def _on(self, radio: _Replayed[Any], replayed: Floats) -> Verdict:
        strata, broken, unsure, logged_breaks = [], [], [], False
        episodes, rule, kind = radio.episodes, radio.roads.rule, radio.roads.name
        for name in sorted({episode.stratum for episode in episodes}):
            policies = replayed, radio.logged, radio.threshold, radio.a3
            model, logged, *_ = units = [by_unit(episodes, name, each) for each in policies]
            shown = [self._figures(kind, each, logged) for each in units]
            setting = {k: f"{v:g}" for k, v in radio.a3_setting.model_dump().items()}
            strata.append(Stratum(name, len(model), *shown, str(PolicySpec("a3", setting))))  # type: ignore[arg-type, call-arg]
            for figure, answer in rule.judge(model[:, QOS], logged[:, QOS]).items():
                if answer is Qos.FAILS:
                    broken.append(f"the limit on {figure} is broken ({name})")
                elif answer is Qos.NOT_SHOWN:
                    growth = rule.growth_needed(model[:, QOS], logged[:, QOS])[figure]
                    cure = "the estimate itself is outside, so more logs are unlikely to help"
                    if growth is not None:
                        cure = f"record {self._more_logs(growth)}"
                    unsure.append(
                        f"the interval of {figure} reaches past its limit ({name}): {cure}"
                    )
            if model[:, DOUBT].mean() > DOUBTS[kind][0]:
                unsure.append(f"{DOUBTS[kind][1]} ({name})")
            logged_breaks |= Qos.FAILS in rule.judge(logged[:, QOS], logged[:, QOS]).values()

        if (count := min(stratum.units for stratum in strata)) < MIN_UNITS:
            reason = (
                f"{count} held-out stretches of traffic, and an interval needs {MIN_UNITS}: "
                f"record {self._more_logs(MIN_UNITS / count)}"
            )
            return Verdict(Advice.TOO_THIN, reason, strata)
        # On RSUs the prize is fewer handovers. Where links can fail, so are fewer failures.
        change = by_unit(episodes, None, replayed - radio.logged)[:, : 1 if kind == "rsu" else 2]
        fewest, most = (change.mean(axis=0) + sign * half_width(change) for sign in (-1, 1))
        prize = "handovers" if kind == "rsu" else "handovers or failures"
        if broken:
            return Verdict(Advice.REJECT, broken[0], strata)
        if (fewest >= 0).all() and not logged_breaks:
            return Verdict(Advice.REJECT, f"it saves no {prize}", strata)
        if unsure:
            return Verdict(Advice.TOO_THIN, unsure[0], strata)
        if saved := [
            n for n, high in zip(("handovers", "failures"), most, strict=False) if high < 0
        ]:
            return Verdict(Advice.PROMOTE, f"fewer {' and '.join(saved)}, and QoS holds", strata)
        if logged_breaks:
            return Verdict(Advice.PROMOTE, "QoS holds, which it did not in the logs", strata)
        return Verdict(Advice.TOO_THIN, f"the interval shows no saving of {prize}", strata)

    def _more_logs(self, growth: float) -> str:
        return f"about {max(self._hours * (growth - 1), 0.1):.1f} more hours of the same traffic"

    def _figures(self, radio: str, values: Floats, logged: Floats) -> Figures:
        handover_hz = estimate(values[:, 0])
        if radio == "rsu":
            latency_ms = estimate(values[:, 2]) if self._timed else None
            return Figures(handover_hz, latency_ms, estimate(1 - values[:, 1]))
        share = 1 + (values[:, 2] - logged[:, 2]) / max(logged[:, 2].mean(), 1e-9)
        return Figures(handover_hz, None, None, estimate(3600 * values[:, 1]), estimate(share))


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
    return Judge(dataset, limits, LinkModel.from_card(stored) if stored else None).verdict(
        model, care
    )
