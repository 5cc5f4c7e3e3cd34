"""The HUC paper's figures 4 to 11, redrawn from a study."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from honor.policies.huc.metrics import pat_of
from honor.policies.model_file import load_model
from honor.policies.spec import parse
from honor_training.campaign import Estimate, Run, Summary
from honor_training.campaign.runner import writing_to
from honor_training.campaign.summary import relative_change
from honor_training.campaign.tables import captioned_tables, csv_text, summary_row
from honor_training.huc.actor import RECIPE
from honor_training.huc.sweeps import BOUND, Study, Sweep
from honor_training.report import plots
from honor_training.report.page import Page

_LEAD = "lead"
_AXES = {
    "pat": "PAT",
    _LEAD: "PAT less that of {baseline}",
    "par": "PAR (b/s/Hz)",
    "handovers_per_vehicle": "Handovers per vehicle",
    "rate_misses": "Slots below the minimum rate (%)",
}
_PANELS = {
    5: ("pat", "par", "handovers_per_vehicle"),
    6: ("pat", "par", "handovers_per_vehicle"),
    7: ("pat", _LEAD, "par"),
    8: ("pat", _LEAD, "par"),
    9: ("pat", _LEAD, "rate_misses"),
    10: ("pat", _LEAD, "par"),
    11: ("handovers_per_vehicle",),
}
_RIVALS = ("rss", "dual", "huc")
_SMOOTHED_EPISODES = 20


def baseline_of(study: Study) -> str:
    return study.base.campaign.policy_specs()[0]


def gap_closed(runs: Sequence[Run], policy: str = "huc-plus") -> tuple[str, Estimate] | None:
    """The best of the paper's rules, and how much of its gap to the bound `policy` closes."""
    pats: dict[str, list[float]] = {}
    for run in runs:
        pats.setdefault(run.policy, []).append(pat_of(run.metrics))
    if not pats.keys() >= {policy, BOUND, *_RIVALS}:
        return None
    best = max(_RIVALS, key=lambda name: sum(pats[name]))
    gained, possible = (np.subtract(pats[name], pats[best]).tolist() for name in (policy, BOUND))
    change = relative_change(list(zip(gained, possible, strict=True)))
    return (best, Estimate(change.mean + 1, change.ci95)) if change else None


def point_rows(study: Study) -> list[dict[str, object]]:
    return [
        point._asdict() | summary_row(summary)
        for point, results in study.points.items()
        for summary in results.summary(baseline_of(study))
    ]


def write_study(study: Study, out: Path) -> list[Path]:
    texts = {"report.html": study_page(study).html(), "sweeps.csv": csv_text(point_rows(study))}
    with writing_to(out):
        for name, text in texts.items():
            (out / name).write_text(text, encoding="utf-8", newline="")
    return [out / name for name in texts]


def study_page(study: Study) -> Page:
    campaign, baseline, scenario = study.base.campaign, baseline_of(study), study.scenario
    policies, seeds = campaign.policy_specs(), campaign.seeds
    page = Page("HUC cluster migration on the freeway")
    page.paragraph(
        f"{scenario.vehicles.count} vehicles, {scenario.rsus.count} RSUs and "
        f"{scenario.vaps.count} VAPs on {scenario.road.length_m:g} m, in slots of "
        f"{scenario.slot_ms} ms. Each point is the mean of {len(seeds)} episodes, on seeds from "
        f"{min(seeds)} to {max(seeds)}. PAT is a vehicle's utility summed over an episode, and PAR "
        "its mean rate. Figures have the numbers that they have in the paper."
    )
    page.paragraph(
        "Episodes differ in length, which moves every policy's figures alike. So a bar in a plot "
        f"is the 95% interval of the difference from {baseline} on the same seeds."
    )
    for note in study.notes:
        page.paragraph(note)
    page.heading("At the scenario's own settings")
    for caption, table in captioned_tables(study.base.summary(baseline)):
        page.table(caption, table)
    if closed := gap_closed(study.base.runs):
        page.paragraph(
            f"huc-plus closes {closed[1].mean:.0%} of the gap in PAT between {closed[0]}, the best "
            f"of the paper's three rules, and the bound {BOUND}."
        )
    learner = next((policy for policy in policies if parse(policy).name == RECIPE), None)
    if learner and (model := campaign.model_of(learner)):
        _convergence(page, model, study.retrained)
    looks = plots.Looks(policies)
    for sweep in study.sweeps:
        page.heading(sweep.title.partition(" (")[0])
        for number in sweep.figures:
            for variant, _ in sweep.variants:
                _sweep_figure(page, study, looks, sweep, number, variant)
    return page


def _convergence(page: Page, model: Path, retrained: bool) -> None:
    provenance = load_model(model).card.provenance
    page.heading("Training")
    page.paragraph(
        f"{RECIPE} was trained anew for each point. This is its training at the scenario itself."
        if retrained
        else f"{RECIPE} runs one model at every point. The paper trains one for each, as "
        "--retrain does."
    )
    if not provenance.get("rewards"):
        page.paragraph("The model is untrained, so there is no figure 4.")
        return
    caption = (
        f"Figure 4. Each training episode, and the mean of the last {_SMOOTHED_EPISODES}. "
        f"The model holds the actor of episode {provenance['kept_episode']} (dashed)."
    )
    curves = {"Cumulative reward": provenance["rewards"], _AXES["par"]: provenance["rates_bps_hz"]}
    with page.figure(caption, wide=True) as figure:
        for axes, (title, curve) in zip(figure.subplots(1, 2), curves.items(), strict=True):
            values = curve[:-1] or curve  # Training stops within its last episode.
            episodes = range(1, len(values) + 1)
            means = [np.mean(values[max(end - _SMOOTHED_EPISODES, 0) : end]) for end in episodes]
            axes.plot(episodes, values, color="#b9c3cf", linewidth=0.7)
            axes.plot(episodes, means, color="#0072b2")
            axes.axvline(provenance["kept_episode"], color="#4a5565", linestyle="--", linewidth=0.8)
            axes.set(xlabel="Episode", ylabel=title)


def _sweep_figure(
    page: Page, study: Study, looks: plots.Looks, sweep: Sweep, number: int, variant: str
) -> None:
    baseline, panels = baseline_of(study), _PANELS[number]
    summaries = {
        point.value: results.summary(baseline)
        for point, results in study.points.items()
        if (point.setting, point.variant) == (sweep.setting, variant)
    }
    caption = f"Figure {number}. {sweep.title}{variant and f', with {variant}'}."
    with page.figure(caption, wide=len(panels) > 1) as figure:
        for axes, name in zip(
            figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True
        ):
            _panel(axes, looks, summaries, name)
            axes.set(xlabel=sweep.title, ylabel=_AXES[name].format(baseline=baseline))
        looks.legend(figure, looks.colour)


def _panel(axes: Axes, looks: plots.Looks, points: dict[float, list[Summary]], name: str) -> None:
    series: dict[str, dict[float, Estimate]] = {}
    for value, summaries in points.items():
        for summary in summaries:
            lead = summary.difference.get("pat" if name == _LEAD else name, Estimate(0.0, None))
            shown = lead if name == _LEAD else Estimate(summary.mean[name].mean, lead.ci95)
            series.setdefault(summary.policy, {})[value] = shown
    plots.sweep(axes, looks, series, 100 if name == "rate_misses" else 1)
