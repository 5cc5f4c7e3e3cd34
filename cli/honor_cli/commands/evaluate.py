"""`honor evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from honor.errors import InputError
from honor_cli import campaigns, options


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
        typer.Option(
            help="The policy to compare with, and to judge QoS against. "
            "[default: a3 on macro and recorded, threshold on highway, rss on freeway]"
        ),
    ] = None,
    workers: campaigns.Workers = None,
    cluster: campaigns.ClusterAddress = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Compare policies over densities and seeds, on all cores or a cluster.

    Without --policies: the baseline and honor, or huc on the freeway.
    """
    from honor.policies.spec import parse
    from honor_training.campaign import evaluate
    from honor_training.report import results_folder, write_results

    campaign = campaigns.campaign_of(
        scenario, policies, model, densities, seeds, mobility, duration, channels
    )
    against = baseline and str(parse(baseline))
    if against and against not in campaign.policy_specs():
        raise InputError(f"--baseline {baseline} is not one of --policies")
    if out:
        results_folder(campaign, out, force).check()
    with campaigns.running(workers, cluster) as (executor, advance):
        results = evaluate(campaign, out, executor, advance)
    if out:
        written = write_results(results, out, against, force)
        campaigns.print_written(written)
    campaigns.print_results(results, against, json)
