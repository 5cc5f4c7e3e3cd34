"""A campaign's results as files: CSV, Markdown, figures and one self-contained HTML page."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from honor_sim.scenario_file import BUILT_IN
from honor_training.campaign.findings import findings
from honor_training.campaign.plan import Campaign
from honor_training.campaign.runner import Results
from honor_training.campaign.sweeps import Swept
from honor_training.campaign.tables import csv_text, markdown, summary_row
from honor_training.report.folder import ReportFolder

if TYPE_CHECKING:
    from honor_training.report.page import Page

_FILES = ("runs.csv", "pairs.csv", "summary.csv", "summary.md")
_MARKUP, _ESCAPED = re.compile(r"[\\`*_\[\]<>&]"), r"\\\g<0>"


def road_of_job(campaign: Campaign) -> dict[str, str]:
    """Seeds, policies and densities are no part of a job, since a campaign may gain them."""
    scenario, mobility = campaign.scenario, campaign.mobility
    has_file = not isinstance(scenario, Mapping) and scenario not in BUILT_IN
    return {
        "--scenario": str(Path(str(scenario)).resolve()) if has_file else campaign.scenario_name(),
        "--mobility": str(Path(mobility).resolve()) if mobility else "",
        "--channels": ", ".join(str(Path(path).resolve()) for path in campaign.channels),
    }


def results_folder(campaign: Campaign, out: Path, force: bool = False) -> ReportFolder:
    return ReportFolder(Path(out), road_of_job(campaign), _FILES, force)


def write_results(
    results: Results, out: Path, baseline: str | None = None, force: bool = False
) -> list[Path]:
    summaries = results.summary(baseline)
    found = markdown_list(findings(summaries))
    texts = {
        "runs.csv": csv_text([run.row() for run in results.runs]),
        "pairs.csv": csv_text([row for run in results.runs for row in run.pair_rows()]),
        "summary.csv": csv_text([summary_row(summary) for summary in summaries]),
        "summary.md": f"{found}\n{markdown(summaries, results.campaign.unit())}",
    }

    def page() -> "Page":
        from honor_training.report.campaign_page import campaign_page

        return campaign_page(results, summaries)

    return results_folder(results.campaign, out, force).write(texts, page)


def sweep_folder(campaign: Campaign, out: Path, varied: str, force: bool = False) -> ReportFolder:
    job = {"--vary": varied} | road_of_job(campaign)
    return ReportFolder(Path(out), job, ["sweeps.csv"], force)


def write_sweep(swept: Swept, out: Path, force: bool = False) -> list[Path]:
    def page() -> "Page":
        from honor_training.report.sweep_page import sweep_page

        return sweep_page(swept)

    folder = sweep_folder(swept.campaign, out, ", ".join(swept.points), force)
    return folder.write({"sweeps.csv": csv_text(swept.rows())}, page)


def markdown_list(sentences: Iterable[str]) -> str:
    """A user's name for a policy stays text in it."""
    lines = (" ".join(sentence.split()) for sentence in sentences)
    return "".join(f"- {_MARKUP.sub(_ESCAPED, line)}\n" for line in lines)
