"""`honor import`."""

from pathlib import Path
from typing import Annotated

import typer

from honor_cli import options
from honor_cli.output import print_json, progress, stdout
from honor_cli.runs import print_runs


def command(
    logs: Annotated[
        Path, typer.Argument(metavar="LOG_DIR", help="A folder of logs; with --map also one file.")
    ],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="For the traces, one per folder of logs.")
    ],
    map_file: Annotated[
        Path | None,
        typer.Option(
            "--map", metavar="MAP.yaml", help="The columns, units and cells of an export."
        ),
    ] = None,
    json: options.Json = False,
) -> None:
    """Turn ns-O-RAN's KPM logs, or any CSV or Parquet export, into traces."""
    from honor_training.importers import import_logs

    with progress("Files") as advance:
        runs = import_logs(logs, out, map_file, advance)
    notes = [f"{run.trace.name}: {n}" if len(runs) > 1 else n for run in runs for n in run.notes]
    rows = [
        {
            "trace": str(run.trace),
            **run.metrics.row(),
            "slots": run.slots,
            "vehicles": run.vehicles,
        }
        for run in runs
    ]
    cells = len({cell for run in runs for cell in run.road.cells})
    totals = {name: sum(row[name] for row in rows) for name in ("slots", "vehicles", "handovers")}
    if json:
        print_json({**totals, "cells": cells, "notes": notes, "traces": rows})
        return
    stdout.print(f"Imported {totals['slots']} slots on {cells} cells.")
    print_runs(rows, "trace")
    for note in notes:
        stdout.print(f"- {note}", soft_wrap=True)
