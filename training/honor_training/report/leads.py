"""The suite's leads as words, a table and rows, and all of its files."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from honor_training.campaign.findings import fallback_in_words, handovers_in_words, qos_in_words
from honor_training.campaign.tables import (
    ABSENT,
    OVERRULED,
    Table,
    columns_of,
    csv_text,
    estimate_text,
    summary_row,
    table_of,
)
from honor_training.evaluation.a3_front import Lead, short_name
from honor_training.evaluation.suite import RoadResults
from honor_training.report import markdown_list
from honor_training.report.folder import ReportFolder

if TYPE_CHECKING:
    from honor_training.report.page import Page

LEADS_CAPTION = "Each policy's lead over A3's front, with 95% intervals"


def lead_in_words(lead: Lead) -> str:
    ours, change = lead.against_default, lead.against_rival.change.get("handovers")
    rival = "the laziest A3 that serves as well"
    if not lead.rival_serves_as_well:
        rival = "the A3 that serves best"
    counts = "" if lead.counts else ", so no lead counts"
    return (
        f"On {ours.scenario}, {ours.policy} made {handovers_in_words(change, rival)}"
        f"{fallback_in_words(ours)}. Against the default a3, {qos_in_words(ours)}{counts}."
    )


def suite_findings(suite: Sequence[RoadResults]) -> list[str]:
    """Each policy's score, and then the last policy road by road."""
    policies, sentences = list(suite[0].leads), []
    for policy in policies:
        leads = {road.road.name: road.leads[policy] for road in suite}
        ahead = [name for name, lead in leads.items() if lead.is_shown]
        failing = [name for name, lead in leads.items() if lead.against_default.qos_holds is False]
        sentences.append(
            f"{policy} has a lead that counts on {_some(ahead, len(leads))}, "
            f"and its QoS fails on {_some(failing, len(leads))}."
        )
    return sentences + [lead_in_words(road.leads[policies[-1]]) for road in suite]


def _some(names: Sequence[str], total: int) -> str:
    return f"{len(names)} of {total} roads" + (f" ({', '.join(names)})" if names else "")


def leads_table(suite: Sequence[RoadResults]) -> Table:
    rows = [
        [
            f"{policy} on {road.road.name}",
            lead.against_default.qos or ABSENT,
            estimate_text(lead.saved, "+.0f", 100),
            "yes" if lead.counts else "no",
            short_name(lead.against_rival.baseline or ""),
            "yes" if lead.rival_serves_as_well else "no",
            *(column.text(lead.against_default) for column in OVERRULED),
        ]
        for road in suite
        for policy, lead in road.leads.items()
    ]
    titles = "QoS against a3", "Lead %", "It counts", "Rival A3", "Rival serves as well"
    return Table(["Policy", *titles, *(column.title for column in OVERRULED)], rows)


def means_table(road: RoadResults, with_front: bool = False) -> Table:
    """The default `a3`, the policies and their rivals."""
    rivals = {lead.against_rival.baseline for lead in road.leads.values()}
    summaries = [
        s
        for s in road.results.summary("a3")
        if with_front or s.policy not in road.front or s.policy in {*rivals, *road.leads}
    ]
    return table_of(summaries, columns_of(summaries).means)


def lead_rows(suite: Sequence[RoadResults]) -> list[dict[str, object]]:
    return [
        {
            "scenario": road.road.name,
            "policy": policy,
            "lead": lead.saved and lead.saved.mean,
            "lead_ci95": lead.saved and lead.saved.ci95,
            "lead_counts": lead.counts,
            "rival": lead.against_rival.baseline,
            "rival_serves_as_well": lead.rival_serves_as_well,
        }
        | summary_row(lead.against_default)
        for road in suite
        for policy, lead in road.leads.items()
    ]


def suite_folder(out: Path, force: bool = False) -> ReportFolder:
    job = {"the command": "suite"}  # A suite may gain roads, and keeps the runs of all.
    return ReportFolder(out, job, ["leads.csv", "runs.csv", "pairs.csv", "summary.md"], force)


def write_suite(suite: Sequence[RoadResults], out: Path, force: bool = False) -> list[Path]:
    runs = [run for road in suite for run in road.results.runs]
    parts = [markdown_list(suite_findings(suite)), f"{LEADS_CAPTION}:\n"]
    parts.append(leads_table(suite).markdown())
    for road in suite:
        parts += [
            markdown_list([f"{road.road.name}: {road.road.about}"]),
            means_table(road).markdown(),
        ]
    texts = {
        "leads.csv": csv_text(lead_rows(suite)),
        "runs.csv": csv_text([run.row() for run in runs]),
        "pairs.csv": csv_text([row for run in runs for row in run.pair_rows()]),
        "summary.md": "\n".join(parts),
    }

    def page() -> "Page":
        from honor_training.report.suite_page import suite_page

        return suite_page(suite)

    return suite_folder(out, force).write(texts, page)
