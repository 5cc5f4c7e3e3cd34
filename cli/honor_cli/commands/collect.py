"""`honor collect`."""

from pathlib import Path
from typing import Annotated

import typer

from honor_cli import campaigns, options
from honor_cli.output import stderr


def command(
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the traces, one per run.")],
    scenario: options.Scenario = "highway",
    policies: campaigns.Policies = "threshold,dt",
    model: options.Model = None,
    densities: campaigns.Densities = None,
    seeds: campaigns.Seeds = "0-99",
    mobility: options.Mobility = None,
    channels: options.Channels = None,
    duration: options.Duration = None,
    workers: campaigns.Workers = None,
    cluster: campaigns.ClusterAddress = None,
    json: options.Json = False,
) -> None:
    """Record traces to train on, from policies over densities and seeds."""
    from honor_training.campaign import collect

    campaign = campaigns.campaign_of(
        scenario, policies, model, densities, seeds, mobility, duration, channels
    )
    with campaigns.running(workers, cluster) as (executor, advance):
        results = collect(campaign, out, executor, advance)
    stderr.print(f"{len(results.runs)} traces are in {out}")
    campaigns.print_results(results, None, json)
