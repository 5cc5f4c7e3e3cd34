"""What the commands that run campaigns share: their options, workers and output."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from honor.errors import InputError
from honor_cli.output import print_json, print_table, progress, stderr, stdout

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
        metavar="D,D",
        help="Arrivals per second in each direction. [default: 0.1,0.2,0.3,0.4; on macro 0.2]",
    ),
]
OneDensity = Annotated[
    float | None, typer.Option(help="Arrivals per second in each direction. [default: 0.2]")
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
        policies=list_items(policies or ""),
        seeds=parse_seeds(seeds),
        densities=None if densities is None else parse_numbers("--densities", densities),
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


def list_items(text: str) -> list[str]:
    """Split at the commas that are outside a policy's brackets."""
    return [item.strip() for item in re.findall(r"(?:\[[^\]]*\]|[^,])+", text) if item.strip()]


def parse_seeds(text: str) -> list[int]:
    from honor_sim.runs import MAX_SEED
    from honor_training.campaign.plan import MAX_RUNS

    seeds: list[int] = []
    for item in list_items(text):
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


def parse_numbers(option: str, text: str) -> list[float]:
    try:
        return [float(item) for item in list_items(text)]
    except ValueError:
        raise InputError(f"{option}: {text!r} is not a list of numbers such as 0.5,2") from None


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


@contextmanager
def running(
    workers: int | None, cluster: str | None, counted: str = "Runs"
) -> Iterator[tuple["Executor", Callable[[int, int], None]]]:
    """Workers and a progress bar. What a user's policy prints stays out of the JSON."""
    with (
        executor_of(workers, cluster) as executor,
        progress(counted) as advance,
        redirect_stdout(sys.stderr),
    ):
        yield executor, advance


def print_written(paths: Sequence[Path]) -> None:
    stderr.print(f"Wrote {', '.join(map(str, paths))}")


def print_results(results: "Results", baseline: str | None, json: bool) -> None:
    from honor_training.campaign.findings import findings
    from honor_training.campaign.tables import captioned_tables

    summaries = results.summary(baseline)
    if results.resumed:
        stderr.print(f"{results.resumed} of {len(results.runs)} runs were already done.")
    if json:
        print_json(
            {
                "scenario": results.scenario,
                "runs": [run.row() for run in results.runs],
                "pairs": [row for run in results.runs for row in run.pair_rows()],
                "summary": [asdict(entry) for entry in summaries],
                "resumed": results.resumed,
            }
        )
        return
    for caption, table in captioned_tables(summaries, results.campaign.unit()):
        stdout.print(f"\n{caption}")
        print_table(table.header, table.rows)
    print_sentences(findings(summaries))


def print_sentences(sentences: Sequence[str]) -> None:
    stdout.print("", *sentences, sep="\n", soft_wrap=True)
