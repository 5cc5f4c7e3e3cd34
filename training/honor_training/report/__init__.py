"""A campaign's results as files: CSV, Markdown and one self-contained HTML page."""

import logging
from importlib.util import find_spec
from pathlib import Path

from honor.files import write_whole
from honor_sim.scenario_file import KINDS
from honor_training.campaign.plan import Campaign
from honor_training.campaign.runner import Results, writing_to
from honor_training.campaign.tables import csv_text, markdown, summary_row
from honor_training.outputs import Outputs

_FILES = ("runs.csv", "summary.csv", "summary.md", "report.html")

log = logging.getLogger(__name__)


def check_results_folder(campaign: Campaign, out: Path) -> None:
    """Refuses a folder with another scenario's results, or a user's own files of the same names."""
    with writing_to(out):
        _outputs(campaign, out).check(out / name for name in _FILES)


def _outputs(campaign: Campaign, out: Path) -> Outputs:
    """Seeds, policies and densities are no part of the job, since a campaign may gain them."""
    scenario, mobility = str(campaign.scenario), campaign.mobility
    job = {
        "--scenario": scenario if scenario in KINDS else str(Path(scenario).resolve()),
        "--mobility": str(Path(mobility).resolve()) if mobility else "",
    }
    return Outputs(out / ".results.json", job)


def write_results(
    results: Results, out: Path, baseline: str | None = None, force: bool = False
) -> list[Path]:
    out = Path(out)
    if not force:
        check_results_folder(results.campaign, out)
    summaries = results.summary(baseline)
    texts = {
        "runs.csv": csv_text([run.row() for run in results.runs]),
        "summary.csv": csv_text([summary_row(summary) for summary in summaries]),
        "summary.md": markdown(summaries),
    }
    if find_spec("matplotlib"):
        from honor_training.report.honor_paper import campaign_page

        texts["report.html"] = campaign_page(results, summaries).html()
    else:
        log.warning("report.html needs matplotlib: pip install 'honor-xapp[sim]' and run again")
    with writing_to(out):
        out.mkdir(parents=True, exist_ok=True)
        for name, text in texts.items():
            write_whole(out / name, text.encode())
        _outputs(results.campaign, out).claim(out / name for name in texts)
    return [out / name for name in texts]
