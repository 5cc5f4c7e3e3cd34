"""`honor testbed`"""

import asyncio
import signal
import sys
from collections import Counter
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from honor_cli import options
from honor_cli.output import print_json, progress, stderr, stdout
from honor_cli.runs import print_runs, run_row

if TYPE_CHECKING:
    from honor_bridge.testbed import Result
    from honor_bridge.trial import Trial

HONOR = (sys.executable, "-P", "-m", "honor_cli")  # -P: no imports from the user's folder


def _announce(url: str) -> None:
    stderr.print(f"Live page: {url}")


def command(
    scenario: options.Scenario = "highway",
    policy: options.PolicyName = "honor",
    baseline: Annotated[
        str | None, typer.Option(help="A second policy to run on the same seed, for comparison.")
    ] = None,
    model: options.Model = None,
    density: options.Density = 0.2,
    seed: options.Seed = 1000,
    mobility: options.Mobility = None,
    channels: options.Channels = None,
    duration: options.Duration = None,
    stack: options.Stack = None,
    speed: Annotated[str, typer.Option(help="A multiple of real time, or max: lock step.")] = "max",
    record: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the xApp's traces in this folder.")
    ] = None,
    live_port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, metavar="PORT", help="For the live page; 0: a free one."),
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="One setting of the xApp."),
    ] = None,
    ric: Annotated[
        Literal["osc", "flexric"],
        typer.Option(case_sensitive=False, help="The RIC that the bridge stands in for."),
    ] = "osc",
    e2ap: Annotated[
        int | None, typer.Option(min=1, max=3, help="FlexRIC's E2AP version; the stand-in's is 2.")
    ] = None,
    ric_host: Annotated[
        str | None, typer.Option(metavar="HOST", help="A real FlexRIC, in place of the stand-in.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Run simulator, bridge and xApp as separate processes, over real E2 messages."""
    from honor.oam.live.baseline import default_baseline
    from honor_bridge.processes import ProcessDied
    from honor_bridge.settings import LOCK_STEP, parse_speed
    from honor_bridge.tasks import run_until_signal
    from honor_bridge.trial import Trial
    from honor_sim import RunSpec, road_of

    spec = RunSpec(scenario, density, seed, mobility, duration, tuple(channels or ()))
    pace, given = parse_speed(speed), tuple(assignments or ())
    trials = [Trial(spec, policy, model, pace, record, assignments=given)]
    trials[0] = replace(trials[0], stack=stack, ric=ric, e2ap=e2ap, ric_host=ric_host)
    if baseline is not None:
        trials.append(replace(trials[0], policy=baseline, model=None))
    for trial in trials:
        trial.check()
    # Where someone watches, the baseline runs beside the policy. Otherwise it follows, over E2.
    watched = live_port is not None or pace != LOCK_STEP
    if watched:
        twin = baseline or default_baseline(road_of(spec))
        trials[0] = replace(trials[0], twin=twin, live_port=live_port or 0)
    try:
        ended = run_until_signal(_run(trials, as_json, watched and sys.stdout.isatty()))
    except ProcessDied as error:
        sys.exit(f"honor: {error}")
    if isinstance(ended, signal.Signals):
        raise typer.Exit(128 + ended)


async def _run(trials: list["Trial"], as_json: bool, until_interrupted: bool) -> None:
    from honor_bridge.testbed import run_trial

    rows, wire = [], Counter[str]()
    results: list[Result] = []
    async with AsyncExitStack() as pages:
        for trial in trials:
            run = results[0].twin if results else None
            if run is None:
                with progress(trial.policy) as show:
                    running = run_trial(trial, HONOR, show, _announce)
                    results.append(result := await pages.enter_async_context(running))
                if result.warnings:
                    stderr.print(result.warnings)
                wire.update(result.wire)
                run = result.run
            overruled = run.fallback_share, run.dropped_moves
            rows.append(
                run_row(trial.policy, trial.spec, run.metrics, run.anchor_wait_s, *overruled)
            )
        _print(rows, wire, as_json)
        with suppress(asyncio.CancelledError):  # The run is whole, so Ctrl-C is a normal end.
            await _keep_pages_up(results, until_interrupted)


def _print(rows: list[dict[str, object]], wire: Counter[str], as_json: bool) -> None:
    if as_json:
        print_json({"runs": rows, "wire": wire})
    else:
        print_runs(rows)
        stdout.print(
            f"\nOver E2: {wire['indications']} indications and {wire['controls_sent']} controls, "
            f"{wire['controls_acked']} acknowledged and {wire['controls_failed']} failed."
        )
    sys.stdout.flush()


async def _keep_pages_up(results: list["Result"], until_interrupted: bool) -> None:
    """A script, which opens no page and has no terminal, is not held up."""

    async def wanted() -> bool:
        return until_interrupted or any([await result.page_is_open() for result in results])

    if await wanted():
        closing = "" if until_interrupted else "close it or "
        stderr.print(f"The live page stays up until you {closing}press Ctrl-C.")
    while await wanted():
        await asyncio.sleep(0.5)
