"""The first run: two roads, small enough for a minute, and one sentence on what happened."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from honor_training.campaign import Campaign, Results
from honor_training.campaign.findings import (
    findings,
    handovers_in_words,
)
from honor_training.campaign.tables import Column, columns_of, csv_text
from honor_training.evaluation.qos_rule import Qos
from honor_training.report.folder import ReportFolder
from honor_training.seeds import REPORTING_SEEDS

if TYPE_CHECKING:
    from honor_training.report.page import Page

BASELINE = "a3"
_POLICIES = (BASELINE, "threshold", "honor")
# The first of the seeds that are kept for reports, whatever they show. Their traffic ships.
CAMPAIGNS = (
    Campaign(_POLICIES, REPORTING_SEEDS[:6], densities=[0.4]),
    Campaign(_POLICIES, REPORTING_SEEDS[:4], scenario="macro", duration_s=20),
)
_SERVICE = {
    Qos.HOLDS: f"and kept {BASELINE}'s service",
    Qos.FAILS: f"and served worse than {BASELINE}",
    Qos.NOT_SHOWN: f"with too few seeds to show that it keeps {BASELINE}'s service",
}
_BRIEFLY = ("handover_hz", "latency_ms", "pdr", "failures", "throughput_mbps")


def shown(columns: Sequence[Column]) -> list[Column]:
    """Few enough for a terminal."""
    return [column for column in columns if column.figure in _BRIEFLY]


def caption(results: Results) -> str:
    campaign = results.campaign
    return (
        f"{campaign.scenario_name()} at {results.runs[0].density:g} arrivals per second, seeds "
        f"{campaign.seeds[0]} to {campaign.seeds[-1]}.\n"
        f"Means with 95% intervals, and quality of service (QoS) against {BASELINE}:"
    )


def sentence(roads: Sequence[Results]) -> str:
    text = "; ".join(map(_clause, roads))
    return f"{text[0].upper()}{text[1:]}."


def _clause(results: Results) -> str:
    paper, ours = (results.summary(baseline)[-1] for baseline in ("threshold", BASELINE))
    handovers = columns_of([ours]).changes[0]
    both = (handovers_in_words(handovers.estimate(s), s.baseline or "") for s in (paper, ours))
    service = _SERVICE[ours.qos or Qos.NOT_SHOWN]
    return f"on {ours.scenario}, {ours.policy} made {' and '.join(both)}, {service}"


def demo_folder(out: Path, force: bool = False) -> ReportFolder:
    return ReportFolder(out, {"the command": "demo"}, ["runs.csv"], force)


def write_demo(roads: Sequence[Results], folder: ReportFolder) -> list[Path]:
    rows = [run.row() for results in roads for run in results.runs]
    return folder.write({"runs.csv": csv_text(rows)}, lambda: _page(roads))


def _page(roads: Sequence[Results]) -> "Page":
    from honor_training.report import figures, plots
    from honor_training.report.campaign_page import add_scenario, add_tables
    from honor_training.report.page import Page

    page = Page("HONOR beside today's handover rules")
    page.findings([sentence(roads)])
    page.paragraph(
        "a3 is the rule that networks run today, at a common setting that nobody tuned for these "
        "roads. threshold hands over as soon as another cell is 3 dB better, and is the HONOR "
        "paper's baseline. honor is the shipped model. The suite compares it with a tuned A3."
    )
    for results in roads:
        name, summaries = results.campaign.scenario_name(), results.summary(BASELINE)
        page.heading(name)
        page.findings(findings(results.summary(baseline))[-1] for baseline in _POLICIES[:2])
        add_tables(page, results, summaries)
        drawing = figures.Drawing(page, plots.Looks(_POLICIES), {None: summaries}, "", prefix=name)
        for plot in figures.MEANS[columns_of(summaries)]:
            if plot.figure in _BRIEFLY:
                drawing.draw(plot)
        add_scenario(page, results)
    return page
