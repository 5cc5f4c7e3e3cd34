"""Means over seeds, paired comparisons, and the verdict on QoS."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from honor_training.campaign.results import Run
from honor_training.estimates import Estimate, estimate, relative_change
from honor_training.evaluation.qos_rule import Qos, judge_each, overall

_NO_FIGURES = frozenset({"density", "seed", "slots", "vehicles"})


@dataclass(frozen=True, slots=True)
class Summary:
    """One policy at one density. A figure that no run has is left out of the mappings."""

    scenario: str
    policy: str
    density: float | None
    seeds: int
    mean: Mapping[str, Estimate]
    baseline: str | None
    difference: Mapping[str, Estimate]
    """This policy less the baseline, seed by seed."""
    change: Mapping[str, Estimate]
    """The ratio of the two means less one: -0.8 is 80% fewer."""
    qos: Qos | None
    """Against the baseline. `None` without one, and on a road with no figure to judge."""
    qos_by_figure: Mapping[str, Qos]
    qos_holds: bool | None
    """`qos` again, with `None` also for "not shown"."""


_Figures = dict[str, dict[int, float]]
"""Per figure, its value by seed."""


def summarise(runs: Iterable[Run], baseline: str = "threshold") -> list[Summary]:
    """By scenario and density, then by policy in the order of first appearance."""
    roads: dict[tuple[str, float | None], dict[str, _Figures]] = {}
    for run in runs:
        figures = roads.setdefault((run.scenario, run.density), {}).setdefault(run.policy, {})
        for name, value in run.row().items():
            if name not in _NO_FIGURES and isinstance(value, int | float):
                figures.setdefault(name, {})[run.seed] = value
    return [
        _summary(policy, *road, policies, baseline)
        for road, policies in sorted(roads.items(), key=lambda e: (e[0][0], e[0][1] or 0))
        for policy in policies
    ]


def _summary(
    policy: str,
    scenario: str,
    density: float | None,
    policies: Mapping[str, _Figures],
    baseline: str,
) -> Summary:
    figures, base = policies[policy], policies.get(baseline) if policy != baseline else None
    paired = _paired(figures, base or {})
    ours, theirs = ({name: [pair[i] for pair in p] for name, p in paired.items()} for i in (0, 1))
    answers = judge_each(ours, theirs)
    qos = overall(answers.values()) if answers else None
    return Summary(
        scenario,
        policy,
        density,
        seeds=len(figures["handover_hz"]),
        mean={name: estimate(list(by_seed.values())) for name, by_seed in figures.items()},
        baseline=baseline if base else None,
        difference={name: estimate([a - b for a, b in p]) for name, p in paired.items()},
        change={name: c for name, p in paired.items() if (c := relative_change(p))},
        qos=qos,
        qos_by_figure=answers,
        qos_holds=qos.holds if qos else None,
    )


def _paired(figures: _Figures, base: _Figures) -> dict[str, list[tuple[float, float]]]:
    paired = {
        name: [(value, base[name][seed]) for seed, value in by_seed.items() if seed in base[name]]
        for name, by_seed in figures.items()
        if name in base
    }
    return {name: pairs for name, pairs in paired.items() if pairs}
