"""`honor testbed`"""

import signal
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from honor_cli import options
from honor_cli.output import print_json, progress, stderr, stdout
from honor_cli.runs import print_runs, run_row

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
        int,
        typer.Option(min=0, max=65535, metavar="PORT", help="For the live page; 0: a free one."),
    ] = 0,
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
    from honor_bridge.testbed import Trial, run_trial
    from honor_sim import RunSpec, road_of

    spec = RunSpec(scenario, density, seed, mobility, duration, tuple(channels or ()))
    pace, given = parse_speed(speed), tuple(assignments or ())
    trials = [Trial(spec, policy, model, pace, record, live_port=live_port, assignments=given)]
    trials[0] = replace(trials[0], stack=stack, ric=ric, e2ap=e2ap, ric_host=ric_host)
    if baseline is not None:
        trials.append(replace(trials[0], policy=baseline, model=None))
    for trial in trials:
        trial.check()
    # Unasked, a twin runs only where there is time to spare and to watch.
    if baseline is not None or trials[0].speed != LOCK_STEP:
        trials[0] = replace(trials[0], twin=baseline or default_baseline(road_of(spec)))

    rows, wire = [], Counter[str]()
    for trial in trials:
        try:
            with progress(trial.policy) as show:
                result = run_until_signal(run_trial(trial, HONOR, show, _announce))
        except ProcessDied as error:
            sys.exit(f"honor: {error}")
        if isinstance(result, signal.Signals):
            raise typer.Exit(128 + result)
        if result.warnings:
            stderr.print(result.warnings)
        overruled = result.fallback_share, result.dropped_moves
        rows.append(run_row(trial.policy, spec, result.metrics, result.anchor_wait_s, *overruled))
        wire.update(result.wire)

    if as_json:
        print_json({"runs": rows, "wire": wire})
        return
    print_runs(rows)
    stdout.print(
        f"\nOver E2: {wire['indications']} indications and {wire['controls_sent']} controls, "
        f"{wire['controls_acked']} acknowledged and {wire['controls_failed']} failed."
    )
