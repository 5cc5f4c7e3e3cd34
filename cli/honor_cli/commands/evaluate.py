"""`honor evaluate`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from honor.errors import InputError
from honor_cli import campaigns, options
from honor_cli.output import progress, stderr


def command(
    scenario: options.Scenario = "highway",
    policies: campaigns.Policies = None,
    model: options.Model = None,
    densities: campaigns.Densities = None,
    seeds: campaigns.Seeds = "1000-1099",
    mobility: options.Mobility = None,
    channels: options.Channels = None,
    duration: options.Duration = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="For CSV and the HTML report. A campaign resumes here."),
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(help="The policy to compare with. [default: threshold; rss on freeway]"),
    ] = None,
    workers: campaigns.Workers = None,
    cluster: campaigns.ClusterAddress = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Compare policies over densities and seeds, on all cores or a cluster.

    Without --policies: threshold and honor, or rss and huc on the freeway.
    """
    from honor.policies.spec import parse
    from honor_training.campaign import evaluate
    from honor_training.report import check_results_folder, write_results

    campaign = campaigns.campaign_of(
        scenario, policies, model, densities, seeds, mobility, duration, channels
    )
    against = baseline and str(parse(baseline))
    if against and against not in campaign.policy_specs():
        raise InputError(f"--baseline {baseline} is not one of --policies")
    if out and not force:
        check_results_folder(campaign, out)
    with (
        campaigns.executor_of(workers, cluster) as executor,
        progress("Runs") as advance,
        redirect_stdout(sys.stderr),  # What a user's policy prints stays out of the JSON.
    ):
        results = evaluate(campaign, out, executor, advance)
    if out:
        written = write_results(results, out, against, force)
        stderr.print(f"Wrote {', '.join(map(str, written))}")
    campaigns.print_results(results, against, json)
