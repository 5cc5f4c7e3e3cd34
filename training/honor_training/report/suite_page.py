"""The page of the suite: every policy against A3's front, road by road."""

from collections.abc import Sequence

from honor_training.campaign.tables import LINKS, OUTCOMES, columns_of, table_of
from honor_training.evaluation.suite import RoadResults
from honor_training.report import figures, plots
from honor_training.report.campaign_page import add_scenario
from honor_training.report.leads import LEADS_CAPTION, leads_table, means_table, suite_findings
from honor_training.report.method import qos_rule_in_words, runs_in_words
from honor_training.report.page import Page
from honor_training.report.pairs import add_pairs

_METHOD = (
    "A3's front is the settings that no other in a grid beats on tuning seeds. A policy's rival is "
    "the setting with the fewest handovers among those that serve as well as it does: no more "
    "failures, and throughput or delivery within 0.2%. If none does, the rival is the one that "
    "serves best. The lead is the share of the rival's handovers that the policy saves. It counts "
    "only where QoS holds against the default a3. Handovers by the fallback rule or by the RAN's "
    "backstop count as the policy's. A rival is written as offset + hysteresis, time to trigger "
    "and filter coefficient."
)


def suite_page(suite: Sequence[RoadResults]) -> Page:
    page = Page("Handover policies against A3's front")
    page.findings(suite_findings(suite))
    page.table(LEADS_CAPTION, leads_table(suite))
    page.paragraph(_METHOD)
    looks = plots.Looks(["a3", *suite[0].leads])
    for road in suite:
        _road(page, looks, road)
    return page


def _road(page: Page, looks: plots.Looks, road: RoadResults) -> None:
    results, name, unit = road.results, road.road.name, road.results.campaign.unit()
    summaries = results.summary("a3")
    columns, seeds = columns_of(summaries), road.road.tuning_seeds
    named = [summary for summary in summaries if summary.policy in looks.colour]
    chosen = f"on {len(seeds)} tuning seeds" if len(seeds) > 1 else "on one tuning seed"
    if unit == "drive":
        chosen = "on these same drives, which favours A3"
    page.heading(name)
    page.paragraph(
        f"{road.road.about} {runs_in_words(results)} A3's front was chosen {chosen}. "
        f"{qos_rule_in_words(summaries)}"
    )
    page.table("Change against the default a3", table_of(named[1:], columns.changes, qos=True))
    page.table(f"Means over {unit}s, with the rivals", means_table(road))
    drawing = figures.Drawing(page, looks, {None: named}, "", unit, name)
    front = [summary for summary in summaries if summary.policy in road.front]
    for service in (figures.SERVICE[columns], figures.THROUGHPUT, figures.LATENCY):
        drawing.front(named, service, a3_front=front)
    with page.folded("The whole front"):
        page.table(f"Means over {unit}s", means_table(road, with_front=True))
    if columns is LINKS:
        page.table("Handovers and failures in one run", table_of(named, OUTCOMES))
        with page.folded("Pairs of cells"):
            add_pairs(page, [run for run in results.runs if run.policy in looks.colour])
    add_scenario(page, results)
