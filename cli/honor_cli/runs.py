"""Runs as the commands print them, alike for the test bed and for campaigns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from honor.metrics import RunMetrics
from honor_cli.output import print_table

if TYPE_CHECKING:
    from honor_sim import RunSpec


def run_row(
    policy: str,
    spec: "RunSpec",
    metrics: RunMetrics,
    anchor_wait_s: float,
    fallback_share: float | None = None,
    dropped_moves: int | None = None,
) -> dict[str, object]:
    """One entry of `runs` in the JSON."""
    from honor_training.campaign.results import Run
    from honor_training.campaign.scenarios import density_of

    scenario = Path(spec.scenario).name
    run = Run(policy, density_of(spec), spec.seed, metrics, anchor_wait_s, scenario=scenario)
    return replace(run, fallback_share=fallback_share, dropped_moves=dropped_moves).row()


def print_runs(rows: Sequence[Mapping[str, Any]], named_by: str = "policy") -> None:
    """Never handovers without the service that they bought."""
    from honor_training.campaign import tables

    kind = tables.columns_for({name for row in rows for name in row if row[name] is not None})
    columns = [c for c in kind.means if c.figure not in ("quick_ping_pong_hz", "anchor_wait_s")]
    if kind is not tables.UTILITY:
        columns[:0] = (tables.Column(n.capitalize(), n) for n in ("vehicles", "handovers"))
    columns += [c for c in tables.OVERRULED if any(row.get(c.figure) for row in rows)]

    def text(value: float | None, column: tables.Column) -> str:
        if value is None:
            return tables.ABSENT
        return str(value) if isinstance(value, int) else format(value * column.scale, column.form)

    print_table(
        [named_by.capitalize(), *(column.title for column in columns)],
        ([row[named_by], *(text(row.get(c.figure), c) for c in columns)] for row in rows),
    )
