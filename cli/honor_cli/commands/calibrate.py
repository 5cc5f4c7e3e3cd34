"""`honor calibrate`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from honor.errors import InputError
from honor_cli import campaigns, options
from honor_cli.output import print_json, print_table, stdout

_SET_BY_STORED = ("scenario", "policies", "model", "density", "seeds", "mobility", "duration")


def command(
    context: typer.Context,
    scenario: options.Scenario = "highway",
    policies: campaigns.Policies = "threshold,honor",
    model: options.Model = None,
    density: options.Density = 0.2,
    seeds: campaigns.Seeds = "1000-1004",
    mobility: options.Mobility = None,
    duration: options.Duration = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="For the traces and the plots. A calibration resumes here."
        ),
    ] = None,
    stored: Annotated[
        bool, typer.Option("--stored", help="Take the shipped runs of mmwave: needs no ns-O-RAN.")
    ] = False,
    workers: campaigns.Workers = None,
    cluster: campaigns.ClusterAddress = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Run highway and mmwave on the same traces, and show them side by side."""
    from honor_training.calibration import (
        against_stored,
        calibrate,
        calibration_outputs,
        check_replaceable,
        write_calibration,
    )

    if stored:
        for name in _SET_BY_STORED:
            source = context.get_parameter_source(name)
            if source and source.name != "DEFAULT":
                raise InputError(f"--stored repeats the shipped runs, so leave out --{name}")
    elif out is None:
        raise InputError("give --out DIR to keep the runs of mmwave, or --stored to use ours")
    campaign = campaigns.campaign_of(
        scenario, policies, model, str(density), seeds, mobility, duration
    )
    outputs = out and calibration_outputs(None if stored else campaign, out)
    if outputs and not force:
        check_replaceable(outputs)
    with campaigns.running(workers, cluster) as (executor, advance):
        if out and not stored:
            calibration = calibrate(campaign, out, executor, advance)
        else:
            calibration = against_stored(executor, advance)
    if outputs:
        campaigns.print_written(write_calibration(calibration, outputs))
    if json:
        figures = [asdict(f) | {"agrees": f.agrees} for f in calibration.figures()]
        print_json({"agrees": calibration.agrees, "figures": figures, "notes": calibration.notes()})
        return
    table = calibration.table()
    stdout.print(calibration.caption())
    print_table(table.header, table.rows)
    for line in (calibration.verdict(), *calibration.notes()):
        stdout.print(line)
