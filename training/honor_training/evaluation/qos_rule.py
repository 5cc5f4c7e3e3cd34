"""The one rule that says whether a policy keeps the service that its baseline gives.

It takes each figure as two arrays, the policy's and the baseline's, with one entry for each
independent unit that both ran on: a seed, a drive or a stretch of logs.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray

from honor_training.estimates import half_width

_ROUNDING = 1e-12


class Qos(StrEnum):
    HOLDS = "holds"
    FAILS = "fails"
    NOT_SHOWN = "not shown"

    @property
    def holds(self) -> bool | None:
        """As the JSON key `qos_holds` gives it."""
        return None if self is Qos.NOT_SHOWN else self is Qos.HOLDS


@dataclass(frozen=True, slots=True)
class Limit:
    """A figure may be worse than the baseline's by `absolute`, plus `relative` of the latter."""

    figure: str
    more_is_better: bool
    absolute: float = 0.0
    relative: float = 0.0

    def margins(self, policy: ArrayLike, baseline: ArrayLike) -> NDArray[np.float64]:
        """How far inside the limit each unit is. A unit with NaN on either side is left out."""
        ours, base = np.asarray(policy, dtype=float), np.asarray(baseline, dtype=float)
        gain = ours - base if self.more_is_better else base - ours
        margins: NDArray[np.float64] = gain + self.absolute + self.relative * base
        return margins[~np.isnan(margins)]

    def judge(self, policy: ArrayLike, baseline: ArrayLike) -> Qos:
        return by_interval(self.margins(policy, baseline))


def by_interval(margins: NDArray[np.floating]) -> Qos:
    """By the 95% interval of the mean margin: all inside the limit, all outside, or neither."""
    if len(margins) < 2:
        return Qos.NOT_SHOWN
    mean, width = margins.mean() + _ROUNDING, half_width(margins)
    if mean - width >= 0:
        return Qos.HOLDS
    return Qos.FAILS if mean + width < 0 else Qos.NOT_SHOWN


DELIVERY = Limit("pdr", more_is_better=True, absolute=0.002)
LATENCY = Limit("latency_ms", more_is_better=False, relative=0.05)
FAILURES = Limit("failures", more_is_better=False)
THROUGHPUT = Limit("throughput_mbps", more_is_better=True, relative=0.01)
RATE_SHARE = Limit("rate_share", more_is_better=True, relative=0.01)
"""Stands for `THROUGHPUT` where only levels are known."""


def limits_for(figures: Collection[str]) -> list[Limit]:
    """Delivery and latency where packets are counted; failures and the rate where links fail."""
    limits = []
    if DELIVERY.figure in figures or LATENCY.figure in figures:
        limits += [DELIVERY, LATENCY]
    if FAILURES.figure in figures:
        limits.append(FAILURES)
    limits += [limit for limit in (THROUGHPUT, RATE_SHARE) if limit.figure in figures][:1]
    return limits


def judge_each(
    policy: Mapping[str, ArrayLike], baseline: Mapping[str, ArrayLike]
) -> dict[str, Qos]:
    """By figure, the answer for each limit that applies. A missing figure shows nothing."""
    return {
        limit.figure: limit.judge(policy[limit.figure], baseline[limit.figure])
        if limit.figure in policy and limit.figure in baseline
        else Qos.NOT_SHOWN
        for limit in limits_for({*policy, *baseline})
    }


def overall(answers: Iterable[Qos]) -> Qos:
    """It fails if any limit fails, and holds only if there are limits and all of them hold."""
    given = set(answers)
    if Qos.FAILS in given:
        return Qos.FAILS
    return Qos.HOLDS if given == {Qos.HOLDS} else Qos.NOT_SHOWN


def judge(policy: Mapping[str, ArrayLike], baseline: Mapping[str, ArrayLike]) -> Qos:
    return overall(judge_each(policy, baseline).values())
