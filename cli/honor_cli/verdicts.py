"""How `honor train` and `honor judge` print what the logs cover and what they say of a model."""

from typing import TYPE_CHECKING, Any

from honor_cli.output import print_table, stdout

if TYPE_CHECKING:
    from honor_training.estimates import Estimate
    from honor_training.evaluation.verdict import Verdict

_HANDOVERS = {"handover_hz": ("handovers/s", 1, 3)}
_COLUMNS = (
    _HANDOVERS | {"latency_ms": ("latency ms", 1, 2), "pdr": ("delivery %", 100, 2)},
    _HANDOVERS
    | {"failures_per_h": ("failures/h", 1, 1), "throughput_share": ("throughput %", 100, 1)},
)
"""For each radio: a figure's title, scale and decimals."""


def print_coverage(coverage: dict[str, Any]) -> None:
    stdout.print(
        "{traces} traces, {slots} slots ({hours} h), {cells} cells, {vehicles_per_slot} vehicles a "
        "slot, {handovers} handovers, {shared_share:.0%} of reports on a shared cell".format_map(
            coverage
        ),
        soft_wrap=True,
    )
    for finding in coverage["findings"]:
        stdout.print(f"  {finding}", soft_wrap=True)


def print_verdict(verdict: "Verdict") -> None:
    for columns in _COLUMNS:
        rows = [
            (
                f"{stratum.name}: {policy}",
                *(_text(getattr(figures, name), *column[1:]) for name, column in columns.items()),
            )
            for stratum in verdict.strata
            if getattr(stratum.model, list(columns)[-1])
            for policy, figures in (
                ("logged", stratum.logged),
                ("threshold", stratum.threshold),
                ("best A3", stratum.best_a3),
                ("model", stratum.model),
            )
        ]
        if rows:
            print_table(("held-out logs", *(title for title, _, _ in columns.values())), rows)
    for setting in dict.fromkeys(stratum.best_a3_setting for stratum in verdict.strata):
        stdout.print(f"best A3: {setting}", soft_wrap=True, markup=False)
    stdout.print(f"verdict: {verdict.advice}: {verdict.reason}", soft_wrap=True)


def _text(interval: "Estimate | None", scale: float, digits: int) -> str:
    if interval is None:
        return "-"
    width = "" if interval.ci95 is None else f" ± {interval.ci95 * scale:.{digits}f}"
    return f"{interval.mean * scale:.{digits}f}{width}"
