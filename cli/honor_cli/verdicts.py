"""How `honor train` and `honor judge` print what the logs cover and what they say of a model."""

from typing import TYPE_CHECKING, Any

from honor_cli.output import print_table, stdout

if TYPE_CHECKING:
    from honor_training.evaluation.verdict import Interval, Verdict


def print_coverage(coverage: dict[str, Any]) -> None:
    stdout.print(
        "{traces} traces, {slots} slots ({hours} h), {cells} cells, {vehicles_per_slot} vehicles a "
        "slot, {handovers} handovers, {shared_share:.0%} of reports on a shared RSU".format_map(
            coverage
        ),
        soft_wrap=True,
    )
    for finding in coverage["findings"]:
        stdout.print(f"  {finding}", soft_wrap=True)


def print_verdict(verdict: "Verdict") -> None:
    rows = [
        (
            f"{stratum.name}: {policy}",
            _text(figures.handover_hz, 1, 3),
            _text(figures.latency_ms, 1, 2),
            _text(figures.pdr, 100, 2),
        )
        for stratum in verdict.strata
        for policy, figures in (
            ("logged", stratum.logged),
            ("threshold", stratum.threshold),
            ("model", stratum.model),
        )
    ]
    if rows:
        print_table(("held-out logs", "handovers/s", "latency ms", "delivery %"), rows)
    stdout.print(f"verdict: {verdict.advice}: {verdict.reason}", soft_wrap=True)


def _text(interval: "Interval | None", scale: float, digits: int) -> str:
    if interval is None:
        return "-"
    width = "" if interval.ci95 is None else f" ± {interval.ci95 * scale:.{digits}f}"
    return f"{interval.mean * scale:.{digits}f}{width}"
