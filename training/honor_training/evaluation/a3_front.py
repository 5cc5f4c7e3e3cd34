"""A3's front on a road, the best setting on it, and a policy's lead over it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import sqrt

from honor.errors import InputError
from honor.policies.a3 import A3Settings
from honor.policies.spec import PolicySpec, parse
from honor_training.campaign.runner import Results
from honor_training.campaign.summary import Summary
from honor_training.estimates import Estimate
from honor_training.evaluation.qos_rule import FAILURES, Qos, limits_for

# TS 38.331 6.3.2: MeasTriggerQuantityOffset, Hysteresis, TimeToTrigger and FilterCoefficient.
OFFSETS_DB = tuple(steps / 2 for steps in range(-30, 31))
HYSTERESES_DB = tuple(steps / 2 for steps in range(31))
TTTS_MS = (
    0,
    40,
    64,
    80,
    100,
    128,
    160,
    256,
    320,
    480,
    512,
    640,
    1024,
    1280,
    2560,
    5120,
)
FILTER_COEFFICIENTS = (*range(10), 11, 13, 15, 17, 19)

AS_WELL = 0.002
"""The share of throughput or delivery within which one policy serves as well as another."""
_SERVICE_FIGURES = ("pdr", "throughput_mbps", "rate_share")


@dataclass(frozen=True)
class Grid:
    """Only the sum of offset and hysteresis starts a handover, so one hysteresis is enough."""

    offsets_db: Sequence[float] = (0, 1, 2, 3, 5, 8)
    ttts_ms: Sequence[float] = (0, 40, 160, 320, 640)
    filters_k: Sequence[float] = (0, 2, 4, 8)
    hysteresis_db: float = 1

    def __post_init__(self) -> None:
        for option, values, allowed, words in (
            ("--offsets-db", self.offsets_db, OFFSETS_DB, "steps of 0.5 from -15 to 15"),
            ("--hysteresis-db", [self.hysteresis_db], HYSTERESES_DB, "steps of 0.5 from 0 to 15"),
            ("--ttts-ms", self.ttts_ms, TTTS_MS, ""),
            ("--filters-k", self.filters_k, FILTER_COEFFICIENTS, ""),
        ):
            if not values:
                raise InputError(f"{option} is empty")
            if wrong := [value for value in values if value not in allowed]:
                listed = words or ", ".join(map(str, allowed))
                raise InputError(f"{option}: TS 38.331 has no {wrong[0]:g}. It allows {listed}")

    def policies(self) -> list[str]:
        points = product(self.offsets_db, [self.hysteresis_db], self.ttts_ms, self.filters_k)
        named = (dict(zip(A3Settings.model_fields, p, strict=True)) for p in dict.fromkeys(points))
        return [str(PolicySpec("a3", {k: f"{v:g}" for k, v in each.items()})) for each in named]


def rrc_values(policy: str) -> dict[str, int | str]:
    """A grid's setting as it stands in ReportConfigNR's eventA3, and in QuantityConfig."""
    settings = parse(policy).validated(A3Settings)
    return {
        "a3-Offset": round(2 * settings.offset_db),
        "hysteresis": round(2 * settings.hysteresis_db),
        "timeToTrigger": f"ms{settings.ttt_ms:g}",
        "filterCoefficientRSRP": f"fc{settings.filter_k:g}",
    }


def short_name(policy: str) -> str:
    """`2+1 dB, 160 ms, k4`. Plain `a3` is the scenario's own, and stays as it is."""
    if not parse(policy).settings:
        return policy
    a3 = parse(policy).validated(A3Settings)
    return f"{a3.offset_db:g}+{a3.hysteresis_db:g} dB, {a3.ttt_ms:g} ms, k{a3.filter_k:g}"


def _handovers(summary: Summary) -> float:
    return summary.mean["handovers"].mean


def _failures(summary: Summary) -> float:
    return summary.mean["failures"].mean if "failures" in summary.mean else 0.0


def _service(summary: Summary) -> float:
    return next((summary.mean[name].mean for name in _SERVICE_FIGURES if name in summary.mean), 0.0)


def serves_as_well(one: Summary, other: Summary) -> bool:
    return _failures(one) <= _failures(other) and _service(one) >= (1 - AS_WELL) * _service(other)


def serving_best(settings: Sequence[Summary]) -> Summary:
    return min(settings, key=lambda s: (_failures(s), -_service(s), _handovers(s)))


def front(settings: Sequence[Summary]) -> list[Summary]:
    """Those that no other equals or beats on handovers, failures and service, the fewest first."""
    kept: list[Summary] = []
    for one in sorted(settings, key=lambda s: (_handovers(s), _failures(s), -_service(s))):
        if not any(_failures(k) <= _failures(one) and _service(k) >= _service(one) for k in kept):
            kept.append(one)
    return kept


def best_setting(settings: Sequence[Summary]) -> Summary:
    """The fewest handovers among those whose means keep the QoS of the one that serves best.

    Failures are rare, so the lowest total is partly luck. Twice Poisson's deviation is let pass.
    """
    top = serving_best(settings)
    luck = 2 * sqrt(_failures(top) * top.seeds) / top.seeds
    limits = [replace(li, absolute=luck) if li is FAILURES else li for li in limits_for(top.mean)]

    def keeps_qos(one: Summary) -> bool:
        return all(
            limit.figure in one.mean
            and limit.margins([one.mean[limit.figure].mean], [top.mean[limit.figure].mean]) >= 0
            for limit in limits
            if limit.figure in top.mean
        )

    return min(filter(keeps_qos, settings), key=lambda s: (_handovers(s), _failures(s)))


@dataclass(frozen=True)
class Lead:
    against_default: Summary
    """The policy against the default `a3`, where its QoS is judged."""
    against_rival: Summary
    """The policy against the A3 setting that it has to beat."""
    rival_serves_as_well: bool
    """If no setting does, the rival is the one that serves best."""

    @property
    def saved(self) -> Estimate | None:
        """The share of the rival's handovers that the policy saves."""
        change = self.against_rival.change.get("handovers")
        return change and Estimate(-change.mean, change.ci95)

    @property
    def counts(self) -> bool:
        return self.against_default.qos is Qos.HOLDS

    @property
    def is_shown(self) -> bool:
        """It counts, and its whole interval is above zero."""
        return self.counts and bool((saved := self.saved) and saved.mean > (saved.ci95 or 0))


def lead(results: Results, policy: str, settings: Sequence[str]) -> Lead:
    """`results` holds the policy, the default `a3` and these settings of A3, at one density."""
    summaries = _by_policy(results, "a3")
    rivals = [summaries[setting] for setting in settings]
    as_good = [rival for rival in rivals if serves_as_well(rival, summaries[policy])]
    rival = min(as_good, key=_handovers) if as_good else serving_best(rivals)
    return Lead(summaries[policy], _by_policy(results, rival.policy)[policy], bool(as_good))


def _by_policy(results: Results, baseline: str) -> Mapping[str, Summary]:
    return {summary.policy: summary for summary in results.summary(baseline)}
