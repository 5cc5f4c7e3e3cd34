"""What `honor evaluate` and `honor collect` share: their options, workers and output."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from honor.errors import InputError
from honor_cli.output import print_json, print_table, stderr, stdout

if TYPE_CHECKING:
    from honor_training.campaign import Campaign, Executor, Results

Policies = Annotated[
    str | None,
    typer.Option(
        metavar="P,P", help="Names, name[setting=value;...], or your own package.module:Class."
    ),
]
Densities = Annotated[
    str | None,
    typer.Option(
        metavar="D,D", help="Arrivals per second in each direction. [default: 0.1,0.2,0.3,0.4]"
    ),
]
Seeds = Annotated[str, typer.Option(metavar="N-N,N", help="Seeds, and ranges with both ends.")]
Workers = Annotated[
    int | None,
    typer.Option(min=0, max=4096, help="Processes; 0 runs in this one. [default: one per core]"),
]
ClusterAddress = Annotated[
    str | None, typer.Option("--cluster", metavar="ADDRESS", help="A Dask scheduler to run on.")
]


def campaign_of(
    scenario: str,
    policies: str | None,
    model: Path | None,
    densities: str | None,
    seeds: str,
    mobility: Path | None,
    duration_s: float | None,
    channels: list[Path] | None = None,
) -> "Campaign":
    from honor_sim import recorded_runs
    from honor_training.campaign import Campaign

    campaign = Campaign(
        policies=_items(policies or ""),
        seeds=parse_seeds(seeds),
        densities=None if densities is None else parse_densities(densities),
        scenario=scenario,
        model=model,
        mobility=mobility,
        duration_s=duration_s,
        channels=channels or (),
    )
    if ues := recorded_runs(campaign.run_spec()):
        stderr.print(f"One run for each of {ues} recorded UEs, which take the place of the seeds.")
    if policies is None:
        baseline = campaign.baseline()
        return replace(campaign, policies=[baseline, "huc" if baseline == "rss" else "honor"])
    return campaign


def _items(text: str) -> list[str]:
    """Split at the commas that are outside a policy's brackets."""
    return [item.strip() for item in re.findall(r"(?:\[[^\]]*\]|[^,])+", text) if item.strip()]


def parse_seeds(text: str) -> list[int]:
    from honor_sim.runs import MAX_SEED
    from honor_training.campaign.plan import MAX_RUNS

    seeds: list[int] = []
    for item in _items(text):
        match = re.fullmatch(r"(\d{1,10})(?:\s*[-\N{EN DASH}]\s*(\d{1,10}))?", item)
        if (
            not match
            or not (first := int(match[1])) <= (last := int(match[2] or first)) <= MAX_SEED
        ):
            raise InputError(
                f"--seeds: {item!r} is neither a seed from 0 to {MAX_SEED} nor a rising range "
                "such as 1000-1099"
            )
        if len(seeds) + last - first >= MAX_RUNS:
            raise InputError(f"--seeds: a campaign has at most {MAX_RUNS:,} runs")
        seeds += range(first, last + 1)
    return seeds


def parse_densities(text: str) -> list[float]:
    try:
        return [float(item) for item in _items(text)]
    except ValueError:
        raise InputError(f"--densities: {text!r} is not a list such as 0.1,0.4") from None


@contextmanager
def executor_of(workers: int | None, cluster: str | None) -> Iterator["Executor"]:
    """A run that fails ends the command with status 1 and the worker's own traceback."""
    from honor_training.campaign import Cluster, InProcess, Pool, RunFailed

    if cluster is not None and workers is not None:
        raise InputError("--workers is for this machine: with --cluster, Dask's workers run")
    try:
        if workers == 0:
            yield InProcess()
        else:
            with Pool(workers) if cluster is None else Cluster(cluster) as executor:
                yield executor
    except RunFailed as error:
        stderr.print(f"honor: {error}")
        raise typer.Exit(1) from None


def print_results(results: "Results", baseline: str | None, json: bool) -> None:
    from honor_training.campaign.tables import captioned_tables

    summaries = results.summary(baseline)
    if results.resumed:
        stderr.print(f"{results.resumed} of {len(results.runs)} runs were already done.")
    if json:
        rows = [run.row() for run in results.runs]
        summary = [asdict(entry) for entry in summaries]
        print_json({"runs": rows, "summary": summary, "resumed": results.resumed})
        return
    for caption, table in captioned_tables(summaries):
        stdout.print(f"\n{caption}")
        print_table(table.header, table.rows)
