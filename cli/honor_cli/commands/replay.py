"""`honor replay`."""

import csv
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import asdict
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from honor.cells import format_cell
from honor.controller import Control
from honor.errors import InputError
from honor_cli import options
from honor_cli.output import print_json, print_table, progress, stdout
from honor_cli.runs import print_runs

if TYPE_CHECKING:
    from honor.traces import Trace

_COUNTS = ("decisions", "new_decisions", "agreed", "declined")


def command(
    paths: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="Traces, or their folders.")
    ],
    policy: options.PolicyName = "honor",
    model: options.Model = None,
    decisions: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Write every decision here.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Show what a policy would have decided on recorded traces."""
    from honor.policies import check_policy, make_policy
    from honor.traces import find_traces
    from honor_training.campaign.replay import replay

    rows = []
    with redirect_stdout(sys.stderr):  # What a user's policy prints stays out of the JSON.
        check_policy(policy, model)
        traces = find_traces(paths)
        total, done = sum(trace.count_slots() for trace in traces), count(1)
        with _decision_log(decisions) as log, progress("Slots") as advance:
            for trace in traces:
                steering = make_policy(policy, trace.road, model)
                result = replay(
                    trace, steering, partial(log, trace), lambda: advance(next(done), total)
                )
                row = {"trace": trace.name, "logged_policy": trace.provenance.policy}
                rows.append({**row, **asdict(result)})
    totals = {name: sum(row[name] for row in rows) for name in _COUNTS}
    if json:
        print_json({"policy": policy, "slots": total, **totals, "traces": rows})
    else:
        _print(policy, rows)


def _print(policy: str, rows: Sequence[dict[str, Any]]) -> None:
    stdout.print("As logged")
    print_runs([{"trace": row["trace"], **row["logged"]} for row in rows], "trace")
    stdout.print(f"\nHandovers that {policy} would have asked for")
    print_table(
        ["Trace", "Asked", "Without repeats", "Also logged", "Logged, not asked"],
        ([row["trace"], *(str(row[name]) for name in _COUNTS)] for row in rows),
    )
    stdout.print(
        "\nVehicles stay where the trace has them, so these counts are no handover rate, and their "
        "latency and delivery are unknown. `honor evaluate` measures all three."
    )


@contextmanager
def _decision_log(path: Path | None) -> Iterator[Callable[["Trace", Control, bool], None]]:
    if path is None:
        yield lambda trace, control, agreed: None
        return
    if path.suffix.lower() != ".csv":  # A slip in the order of arguments must not empty a trace.
        raise InputError(f"--decisions {path}: name a .csv file")
    try:
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["trace", "slot", "vehicle", "source", "target", "logged"])

            def log(trace: "Trace", control: Control, agreed: bool) -> None:
                # A spreadsheet would run a name that starts like a formula.
                name = trace.name if trace.name[0].isalnum() else f"'{trace.name}"
                cells = (" ".join(map(format_cell, c)) for c in (control.source, control.target))
                writer.writerow([name, control.slot, control.vehicle, *cells, agreed])

            yield log
    except OSError as error:
        raise InputError(f"--decisions {path}: {error.strerror}") from error
