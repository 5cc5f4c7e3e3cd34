"""`honor replay`."""

import csv
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import fields
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from honor.decision import Control
from honor.errors import InputError
from honor.files import replacing
from honor_cli import options
from honor_cli.output import print_json, print_table, progress, stdout
from honor_cli.runs import print_runs

if TYPE_CHECKING:
    from honor.traces import Trace

_COUNTS = {
    "decisions": "Asked",
    "new_decisions": "Without repeats",
    "agreed": "Also logged",
    "declined": "Logged, not asked",
    "fallback_decisions": "By the fallback",
}
_REASONS = {
    "fallback_slots": "Of {slots} slots, those in which the fallback {rule} decided for {policy}",
    "dropped_moves": "Moves that the Controller did not allow",
    "held": "Times that a UE could not be moved",
    "ignored_reports": "Reports that were ignored",
}
_CSV_HEADER = (
    "trace",
    "slot",
    "vehicle",
    "source",
    "target",
    "logged",
    "time_s",
    "decided_by",
    "reason",
)


def command(
    paths: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="Traces, or their folders.")
    ],
    policy: options.PolicyName = "honor",
    model: options.Model = None,
    decisions: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Write every decision here.")
    ] = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Show what a policy would have decided on recorded traces."""
    from honor.policies import check_policy, make_policy
    from honor.traces import find_traces
    from honor_training.campaign.replay import FALLBACK_RULE, replay

    job = {
        "--policy": policy,
        "--model": str(model.resolve()) if model else "",
        "the traces": ", ".join(sorted(str(path.resolve()) for path in paths)),
    }
    rows = []
    with redirect_stdout(sys.stderr):  # What a user's policy prints stays out of the JSON.
        check_policy(policy, model)
        traces = find_traces(paths)
        total, done = sum(trace.count_slots() for trace in traces), count(1)
        with _decision_log(decisions, job, force) as log, progress("Slots") as advance:
            for trace in traces:
                steering = make_policy(policy, trace.road, model)
                result = replay(
                    trace, steering, partial(log, trace), lambda: advance(next(done), total)
                )
                row = {"trace": trace.name, "logged_policy": trace.provenance.policy}
                counts = {field.name: getattr(result, field.name) for field in fields(result)}
                rows.append({**row, **counts, "logged": result.logged.row()})
    totals: dict[str, Any] = {name: sum(row[name] for row in rows) for name in _COUNTS}
    totals |= {name: sum((row[name] for row in rows), Counter()) for name in _REASONS}
    totals["fallback"] = FALLBACK_RULE if totals["fallback_slots"] else None
    if json:
        print_json({"policy": policy, "slots": total, **totals, "traces": rows})
    else:
        _print(policy, rows, totals, total)


def _print(policy: str, rows: Sequence[dict[str, Any]], totals: dict[str, Any], slots: int) -> None:
    stdout.print("As logged")
    print_runs([{"trace": row["trace"], **row["logged"]} for row in rows], "trace")
    stdout.print(f"\nHandovers that {policy} would have asked for")
    print_table(
        ["Trace", *_COUNTS.values()],
        ([row["trace"], *(str(row[name]) for name in _COUNTS)] for row in rows),
    )
    stdout.print()
    for name, text in _REASONS.items():
        if reasons := ", ".join(f"{why} {times}" for why, times in totals[name].most_common()):
            title = text.format(rule=totals["fallback"], policy=policy, slots=slots)
            stdout.print(f"{title}: {reasons}.", soft_wrap=True)
    stdout.print(
        "Vehicles stay where the trace has them, so these counts are no handover rate, and their "
        "latency and delivery are unknown. `honor evaluate` measures all three."
    )


@contextmanager
def _decision_log(
    path: Path | None, job: dict[str, str], force: bool
) -> Iterator[Callable[["Trace", Control, bool], None]]:
    from honor_training.outputs import Outputs

    if path is None:
        yield lambda trace, control, agreed: None
        return
    if path.suffix.lower() != ".csv":  # A slip in the order of arguments must not empty a trace.
        raise InputError(f"--decisions {path}: name a .csv file")
    outputs = Outputs(path.with_name(f".{path.name}.json"), job)
    try:
        if not force:
            outputs.check([path])
        with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(_CSV_HEADER)
            yield lambda trace, control, agreed: writer.writerow(_csv_row(trace, control, agreed))
        outputs.claim([path])
    except OSError as error:
        raise InputError(f"--decisions {path}: {error.strerror}") from error


def _csv_row(trace: "Trace", control: Control, agreed: bool) -> list[object]:
    names, grounds = trace.provenance.names, control.grounds
    source, target = (
        _as_text(" ".join(map(names.cell, cells))) for cells in (control.source, control.target)
    )
    vehicle = _as_text(names.vehicle(control.vehicle))
    time_s = f"{control.slot * trace.road.slot_s + control.offset_s:.3f}"
    why = _as_text(grounds.policy), grounds.reason
    return [_as_text(trace.name), control.slot, vehicle, source, target, agreed, time_s, *why]


def _as_text(name: str) -> str:
    """A spreadsheet would run a formula, and turn `007`, `1-2` or `1E5` into a number or a date."""
    number = re.fullmatch(r"0|[1-9]\d{0,14}|\d{6}-\d{9}", name)  # It keeps these, and an NR CGI.
    altered = not name[:1].isalnum() or (re.fullmatch(r"[\d.,/:%eE+-]{2,}", name) and not number)
    return f"'{name}" if altered else name
