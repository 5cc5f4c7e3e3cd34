"""Summaries as text. Every table that has a handover figure has the service that it cost too."""

import csv
import io
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from honor_training.campaign.summary import Summary
from honor_training.estimates import Estimate

ABSENT = "-"
_FORMULA = re.compile(r"[=@\t\r]|[-+](?![\d.]+$)")


@dataclass(frozen=True, slots=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def markdown(self) -> str:
        """The first column holds users' names for policies, which are set as code."""
        rule = ["---", *["---:"] * (len(self.header) - 1)]
        rows = ([_code(name), *(c.replace("|", r"\|") for c in rest)] for name, *rest in self.rows)
        return "".join(f"| {' | '.join(row)} |\n" for row in (self.header, rule, *rows))


def _code(text: str) -> str:
    fence = "`" * (text.count("`") + 1)
    return fence + " ".join(text.split()).replace("|", r"\|") + fence


class Column(NamedTuple):
    title: str
    figure: str
    form: str = ".1f"
    scale: float = 1
    of: str = "mean"
    """The mapping of a `Summary` that it shows."""

    def estimate(self, summary: Summary) -> Estimate | None:
        estimates: Mapping[str, Estimate] = getattr(summary, self.of)
        return estimates.get(self.figure)

    def text(self, summary: Summary) -> str:
        return estimate_text(self.estimate(summary), self.form, self.scale)


def estimate_text(value: Estimate | None, form: str, scale: float = 1) -> str:
    if value is None:
        return ABSENT
    mean = format(value.mean * scale, form)
    return mean if value.ci95 is None else f"{mean} ± {value.ci95 * scale:{form.lstrip('+')}}"


def _change(title: str, figure: str, form: str = "+.1f") -> Column:
    return Column(title, figure, form, 100, "change")


class Columns(NamedTuple):
    means: tuple[Column, ...]
    changes: tuple[Column, ...]


_RATES = (
    Column("Handovers Hz", "handover_hz", ".3f"),
    Column("Ping-pongs Hz", "ping_pong_hz", ".3f"),
    Column("Within 1 s Hz", "quick_ping_pong_hz", ".3f"),
)
PACKETS = Columns(
    (
        *_RATES,
        Column("Latency ms", "latency_ms", ".2f"),
        Column("Delivery %", "pdr", scale=100),
        Column("On anchor s", "anchor_wait_s"),
    ),
    (
        _change("Handovers %", "handover_hz"),
        _change("Ping-pongs %", "ping_pong_hz"),
        _change("Latency %", "latency_ms"),
        Column("Delivery points", "pdr", "+.2f", 100, "difference"),
    ),
)
LINKS = Columns(
    (
        *_RATES,
        Column("Failures per run", "failures"),
        Column("Throughput Mb/s", "throughput_mbps", ".2f"),
        Column("5th percentile Mb/s", "throughput_p5_mbps", ".2f"),
        Column("Rate share %", "rate_share", ".2f", 100),
    ),
    (
        _change("Handovers %", "handovers"),
        _change("Ping-pongs %", "ping_pongs"),
        Column("Failures per run", "failures", "+.1f", of="difference"),
        _change("Throughput %", "throughput_mbps", "+.2f"),
    ),
)
UTILITY = Columns(
    (
        Column("Handovers per vehicle", "handovers_per_vehicle"),
        Column("Vertical", "vertical_per_vehicle"),
        Column("PAT", "pat", ".2f"),
        Column("PAR b/s/Hz", "par", ".2f"),
        Column("Below min rate %", "rate_misses", ".2f", 100),
    ),
    (
        _change("Handovers %", "handovers_per_vehicle"),
        _change("PAT %", "pat"),
        _change("PAR %", "par"),
    ),
)
"""On HUC's roads the rate stands for latency and delivery."""
OUTCOMES = (
    Column("Handovers tried", "handovers"),
    Column("Succeeded", "handovers_succeeded"),
    Column("Ping-pongs within 1 s", "ping_pongs"),
    Column("Failures", "failures"),
    Column("Radio link failures", "link_failures"),
    Column("Too early", "too_early"),
    Column("Too late", "too_late"),
    Column("Wrong cell", "wrong_cell"),
    Column("No service s", "outage_s"),
)
OVERRULED = (
    Column("By fallback %", "fallback_share", scale=100),
    Column("Dropped moves", "dropped_moves"),
)
"""Shown wherever they are not zero."""


def columns_for(figures: Collection[str]) -> Columns:
    if "pat" in figures:
        return UTILITY
    return LINKS if "failures" in figures and "pdr" not in figures else PACKETS


def columns_of(summaries: Sequence[Summary]) -> Columns:
    return columns_for({name for summary in summaries for name in summary.mean})


def overruled(summaries: Sequence[Summary]) -> list[Column]:
    return [c for c in OVERRULED if any((e := c.estimate(s)) and e.mean for s in summaries)]


def table_of(summaries: Sequence[Summary], columns: Sequence[Column], qos: bool = False) -> Table:
    """The verdict stands beside its policy, and a density only where there is one."""
    cells: list[tuple[str, Callable[[Summary], str]]] = [("Policy", lambda s: s.policy)]
    if qos and any(s.qos for s in summaries):
        cells.append(("QoS", lambda s: s.qos or ABSENT))
    if any(s.density is not None for s in summaries):
        cells.append(("Density", lambda s: ABSENT if s.density is None else f"{s.density:g}"))
    cells += [(column.title, column.text) for column in (*columns, *overruled(summaries))]
    return Table([title for title, _ in cells], [[cell(s) for _, cell in cells] for s in summaries])


def captioned_tables(summaries: Sequence[Summary], unit: str = "seed") -> list[tuple[str, Table]]:
    """The means, what became of the handovers where they can fail, and the paired changes."""
    columns, count = columns_of(summaries), max(s.seeds for s in summaries)
    means = f"Means over {count} {unit}s, with 95% intervals" if count > 1 else f"One {unit}"
    tables = [(means, table_of(summaries, columns.means))]
    if columns is LINKS:
        tables.append(("Handovers and failures in one run", table_of(summaries, OUTCOMES)))
    if compared := [s for s in summaries if s.baseline]:
        baseline, *others = {s.baseline for s in compared}
        caption = f"Change against {'the first policy' if others else baseline}, paired by {unit}"
        tables.append((caption, table_of(compared, columns.changes, qos=True)))
    return tables


def sweep_tables(
    setting: str, points: Mapping[str, Sequence[Summary]], unit: str = "seed"
) -> list[tuple[str, Table]]:
    """`captioned_tables` of all the points together, with the setting's value in each row."""
    summaries = [
        replace(summary, policy=f"{summary.policy} at {value}", density=None)
        for value, group in points.items()
        for summary in group
    ]
    return [
        (caption, Table([f"Policy at {setting}", *table.header[1:]], table.rows))
        for caption, table in captioned_tables(summaries, unit)
    ]


def markdown(summaries: Sequence[Summary], unit: str = "seed") -> str:
    tables = captioned_tables(summaries, unit)
    return "\n".join(f"{text}:\n\n{table.markdown()}" for text, table in tables)


def summary_row(summary: Summary) -> dict[str, object]:
    """Flat, for a spreadsheet."""
    names = "scenario", "policy", "density", "seeds", "baseline"
    row: dict[str, object] = {name: getattr(summary, name) for name in names}
    row |= {"qos": summary.qos and summary.qos.value, "qos_holds": summary.qos_holds}
    kinds = {"": summary.mean, "_difference": summary.difference, "_change": summary.change}
    for suffix, estimates in kinds.items():
        for name, value in estimates.items():
            row |= {f"{name}{suffix}": value.mean, f"{name}{suffix}_ci95": value.ci95}
    return row


def csv_text(rows: Sequence[Mapping[str, object]]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(name for row in rows for name in row)))
    writer.writeheader()
    writer.writerows({name: _as_text(value) for name, value in row.items()} for row in rows)
    return text.getvalue()


def _as_text(value: object) -> object:
    """A spreadsheet would run a name that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
