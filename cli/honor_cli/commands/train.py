"""`honor train`."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from honor.errors import InputError
from honor_cli import options
from honor_cli.output import print_json, progress, stdout
from honor_cli.verdicts import print_coverage, print_verdict


def command(
    out: Annotated[Path, typer.Option(metavar="MODEL.onnx", help="The model to write.")],
    traces: Annotated[
        list[Path] | None, typer.Argument(metavar="[DIR...]", help="Traces, or their folders.")
    ] = None,
    recipe: Annotated[str, typer.Option(help="honor, honor-paper or huc-ddpg.")] = "honor",
    steps: Annotated[
        int | None, typer.Option(min=0, help="Gradient steps. Default: the recipe's own.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Fixes the model.")] = 0,
    max_latency_ms: options.MaxLatency = None,
    min_pdr: options.MinPdr = None,
    max_failures_per_h: options.MaxFailures = None,
    care: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[ROAD=]FACTOR",
            help="Scales the model's prices of service, or only those of one road in the verdict.",
        ),
    ] = None,
    filter_k: options.FilterK = None,
    start_from: Annotated[Path | None, typer.Option(help="Go on from this model.")] = None,
    scenario: Annotated[
        str | None, typer.Option(help="For huc-ddpg: the scenario to train on. [default: freeway]")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Train a model from traces. Run it again after an interruption, and it resumes.

    Only a model judged `promote` replaces a file. The exit status is 1 for `reject`.
    """
    if recipe.lower() != "honor" and (care or (max_failures_per_h, filter_k) != (None, None)):
        raise InputError("--care, --max-failures-per-h and --filter-k are for the recipe honor")
    if recipe.lower() == "huc-ddpg":
        if traces or max_latency_ms or min_pdr or start_from:
            raise InputError(
                "huc-ddpg trains online and afresh on a scenario: it takes no traces, "
                "--max-latency-ms, --min-pdr or --start-from"
            )
        _train_online(scenario or "freeway", out, steps, seed, as_json)
        return
    if scenario:
        raise InputError(f"--scenario is for the recipe huc-ddpg: {recipe} learns from traces")
    if steps == 0:
        raise InputError(f"--steps must be at least 1 for the recipe {recipe}")
    if not traces:
        raise InputError(
            "name the traces to train on: `honor collect` and `honor import` make some"
        )
    from honor_training.evaluation.qos import QosLimits
    from honor_training.evaluation.verdict import Advice
    from honor_training.recipes.train import train

    limits = QosLimits(max_latency_ms, min_pdr, max_failures_per_h)
    with progress("training") as update:
        result = train(
            traces,
            out,
            recipe.lower(),
            steps,
            seed,
            limits,
            start_from,
            update,
            _factors(care),
            filter_k,
        )
    if as_json:
        print_json(asdict(result) | {"model": str(result.model)})
    else:
        print_coverage(result.coverage)
        for note in result.notes:
            stdout.print(f"  {note}", soft_wrap=True)
        if result.verdict:
            print_verdict(result.verdict)
        stdout.print(f"wrote {result.model}", soft_wrap=True)
    if result.verdict and result.verdict.advice is Advice.REJECT:
        raise typer.Exit(1)


def _factors(given: list[str] | None) -> dict[str, float]:
    factors: dict[str, float] = {}
    for text in given or ():
        road, _, number = text.rpartition("=")
        try:
            factor = float(number)
        except ValueError:
            factor = math.nan
        if not 0.1 <= factor <= 10 or road.strip() in factors:
            raise InputError(f"--care {text}: give one factor from 0.1 to 10 for each road")
        factors[road.strip()] = factor
    return factors


def _train_online(scenario: str, out: Path, steps: int | None, seed: int, as_json: bool) -> None:
    from honor_training.huc.ddpg import train
    from honor_training.huc.policies import load_freeway

    with progress("training") as update:
        history = train(load_freeway(scenario), out, steps, seed, update)
    episodes = len(history.rewards)
    if as_json:
        kept = {"kept_episode": history.kept_episode, "kept_pat": history.kept_pat}
        print_json({"model": str(out), "steps": history.steps, "episodes": episodes, **kept})
        return
    if history.kept_pat is not None:
        stdout.print(
            f"kept the actor of episode {history.kept_episode} of {episodes}, "
            f"with a PAT of {history.kept_pat:.2f} on the selection seeds"
        )
    stdout.print(f"wrote {out}", soft_wrap=True)
