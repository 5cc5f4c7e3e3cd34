"""`honor import`."""

from pathlib import Path
from typing import Annotated

import typer

from honor.cells import format_cell
from honor_cli import options
from honor_cli.output import print_json, progress, stdout
from honor_cli.runs import print_runs


def command(
    logs: Annotated[Path, typer.Argument(metavar="LOGS", help="A log, or a folder of them.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the traces, one for each run.")],
    map_file: Annotated[
        Path | None,
        typer.Option(
            "--map", metavar="MAP.yaml", help="The columns, units and cells of an export."
        ),
    ] = None,
    json: options.Json = False,
) -> None:
    """Turn KPM logs, drive tests and channel traces into traces.

    ns-O-RAN, ns-3 LTE, Nemo and G-NetTrack need no map. For any other CSV, Parquet or JSON Lines
    file, this drafts one.
    """
    from honor_training.importers import import_logs

    with progress("Files") as advance:
        runs = import_logs(logs, out, map_file, advance)
    common = [note for note in runs[0].notes if all(note in run.notes for run in runs)]
    notes = common + [f"{r.trace.name}: {n}" for r in runs for n in r.notes if n not in common]
    rows = [
        {
            "trace": str(run.trace),
            **run.metrics.row(),
            "slots": run.slots,
            "reports": run.reports,
            "vehicles": run.vehicles,
            "values": vars(run.values),
            "cell_names": {format_cell(cell): run.names.cell(cell) for cell in run.road.cells},
            "vehicle_names": run.names.vehicles,
        }
        for run in runs
    ]
    cells = len({run.names.cell(cell) for run in runs for cell in run.road.cells})
    totals = {
        name: sum(row[name] for row in rows)
        for name in ("slots", "reports", "vehicles", "handovers")
    }
    if json:
        print_json({**totals, "cells": cells, "notes": notes, "traces": rows})
        return
    stdout.print(
        f"Imported {totals['reports']} reports in {totals['slots']} slots on {cells} cells."
    )
    print_runs(rows, "trace")
    for note in notes:
        stdout.print(f"- {note}", soft_wrap=True)
