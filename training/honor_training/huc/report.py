"""The HUC paper's figures 4 to 11, redrawn from a study."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from honor.policies.huc.metrics import pat_of
from honor.policies.model_file import load_model
from honor.policies.spec import parse
from honor_training.campaign import Estimate, Run, Summary
from honor_training.campaign.findings import findings
from honor_training.campaign.tables import captioned_tables, csv_text, estimate_text, summary_row
from honor_training.estimates import relative_change
from honor_training.huc.actor import RECIPE
from honor_training.huc.sweeps import BOUND, Study, Sweep
from honor_training.report import plots, sweep_folder
from honor_training.report.campaign_page import add_scenario
from honor_training.report.figures import MIGRATIONS, PAR, PAT, RATE_MISSES, Drawing
from honor_training.report.page import Page

_LEAD = PAT.against("no unit")
_PANELS = {
    5: (PAT, PAR, MIGRATIONS),
    6: (PAT, PAR, MIGRATIONS),
    7: (PAT, _LEAD, PAR),
    8: (PAT, _LEAD, PAR),
    9: (PAT, _LEAD, RATE_MISSES),
    10: (PAT, _LEAD, PAR),
    11: (MIGRATIONS,),
}
_PLUS = "huc-plus"
_RIVALS = ("rss", "dual", "huc")
_SMOOTHED_EPISODES = 20
_TRAINING_LINES: dict[str, dict[str, Any]] = {
    "each episode": {"color": "#b9c3cf", "linewidth": 0.7},
    f"mean of the last {_SMOOTHED_EPISODES}": {"color": "#0072b2"},
    "the model's episode": plots.LINE | {"linestyle": "--"},
}


def baseline_of(study: Study) -> str:
    return study.base.campaign.policy_specs()[0]


def gap_closed(runs: Sequence[Run]) -> tuple[str, Estimate] | None:
    """The best of the paper's rules, and how much of its gap to the bound huc-plus closes."""
    pats: dict[str, list[float]] = {}
    for run in runs:
        pats.setdefault(run.policy, []).append(pat_of(run.metrics))
    if not pats.keys() >= {_PLUS, BOUND, *_RIVALS}:
        return None
    best = max(_RIVALS, key=lambda name: sum(pats[name]))
    gained, possible = (np.subtract(pats[name], pats[best]).tolist() for name in (_PLUS, BOUND))
    change = relative_change(list(zip(gained, possible, strict=True)))
    return (best, Estimate(change.mean + 1, change.ci95)) if change else None


def gap_in_words(runs: Sequence[Run]) -> list[str]:
    if not (closed := gap_closed(runs)):
        return []
    return [
        f"huc-plus closes {estimate_text(closed[1], '.0f', 100)}% of the gap in PAT between "
        f"{closed[0]}, the best of the paper's three rules, and the bound {BOUND}."
    ]


def point_rows(study: Study) -> list[dict[str, object]]:
    return [
        point._asdict() | summary_row(summary)
        for point, results in study.points.items()
        for summary in results.summary(baseline_of(study))
    ]


def write_study(study: Study, out: Path, force: bool = False) -> list[Path]:
    folder = sweep_folder(study.campaign, out, "", force)
    return folder.write({"sweeps.csv": csv_text(point_rows(study))}, lambda: study_page(study))


def study_page(study: Study) -> Page:
    campaign, baseline, scenario = study.base.campaign, baseline_of(study), study.scenario
    policies, seeds = campaign.policy_specs(), campaign.seeds
    page = Page("HUC cluster migration on the freeway")
    summaries = study.base.summary(baseline)
    cut = campaign.duration_s and (
        f"Every episode was cut after {campaign.duration_s:g} s, so PAT and the handovers are not "
        "those of the paper's whole episodes."
    )
    page.findings([*findings(summaries), *gap_in_words(study.base.runs), *([cut] if cut else [])])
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
    for caption, table in captioned_tables(summaries):
        page.table(caption, table)
    add_scenario(page, study.base)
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
    curves = {
        "reward": ("Cumulative reward (no unit)", provenance["rewards"]),
        "mean rate": (PAR.axis, provenance["rates_bps_hz"]),
    }
    for name, (title, curve) in curves.items():
        caption = f"Figure 4. The {name} of each episode while {RECIPE} was trained."
        with page.figure(caption, f"figure 4 {name}") as figure:
            axes = figure.add_subplot(xlabel="Episode", ylabel=title)
            values = curve[:-1] or curve  # Training stops within its last episode.
            episodes = range(1, len(values) + 1)
            means = [np.mean(values[max(end - _SMOOTHED_EPISODES, 0) : end]) for end in episodes]
            each, smoothed, kept = _TRAINING_LINES.values()
            axes.plot(episodes, values, **each)
            axes.plot(episodes, means, **smoothed)
            axes.axvline(provenance["kept_episode"], **kept)
            plots.round_ticks(axes.xaxis, axes.yaxis)
            plots.Looks(()).legend(figure, (), _TRAINING_LINES)


def _sweep_figure(
    page: Page, study: Study, looks: plots.Looks, sweep: Sweep, number: int, variant: str
) -> None:
    points: dict[plots.Setting, list[Summary]] = {
        point.value: results.summary(baseline_of(study))
        for point, results in study.points.items()
        if (point.setting, point.variant) == (sweep.setting, variant)
    }
    name = f"figure {number} {variant}"
    drawing = Drawing(page, looks, points, sweep.title, "episode", name, paired_bars=True)
    for plot in _PANELS[number]:
        drawing.draw(plot, f"Figure {number}{variant and f', with {variant}'}. ")
