"""`honor suite`."""

import sys
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from honor_cli import campaigns, options
from honor_cli.output import print_json, print_table, progress, stdout

if TYPE_CHECKING:
    from honor_training.campaign.runner import Progress


def command(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="For the report and CSV. The suite resumes here.")
    ],
    channels: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="TRACES", help="Recorded channels, as one more road. May be repeated."
        ),
    ] = None,
    policies: campaigns.Policies = None,
    model: options.Model = None,
    roads: Annotated[
        str | None, typer.Option(metavar="R,R", help="Only these roads. [default: all]")
    ] = None,
    scale: Annotated[int, typer.Option(help="Run this many times the seeds, up to 25.")] = 1,
    workers: campaigns.Workers = None,
    cluster: campaigns.ClusterAddress = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Measure every policy against A3's front on a fixed suite of roads, in one report.

    Without --policies: threshold, dt, tuned and honor.
    """
    from honor_training.evaluation.suite import POLICIES, chosen_roads, run_suite, suite_roads
    from honor_training.report import leads

    chosen = suite_roads(channels or (), scale)
    if roads is not None:
        chosen = chosen_roads(chosen, campaigns.list_items(roads))
    named = POLICIES if policies is None else campaigns.list_items(policies)
    leads.suite_folder(out, force).check()
    with (
        campaigns.executor_of(workers, cluster) as executor,
        redirect_stdout(sys.stderr),  # What a user's policy prints stays out of the JSON.
        ExitStack() as bars,
    ):

        def stage(name: str) -> "Progress":
            bars.close()
            return bars.enter_context(progress(name))

        suite = run_suite(chosen, out, executor, named, model, stage)
    campaigns.print_written(leads.write_suite(suite, out, force))
    if json:
        print_json(
            {
                "leads": leads.lead_rows(suite),
                "fronts": {road.road.name: road.front for road in suite},
                "runs": [run.row() for road in suite for run in road.results.runs],
            }
        )
        return
    for caption, table in (
        *((road.road.name, leads.means_table(road)) for road in suite),
        (leads.LEADS_CAPTION, leads.leads_table(suite)),
    ):
        stdout.print(f"\n{caption}")
        print_table(table.header, table.rows)
    campaigns.print_sentences(leads.suite_findings(suite))
