"""A table of the pairs of cells between which links fail most."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean

from honor.cells import format_cell
from honor.metrics import CellPair, PairMetrics
from honor_training.campaign.results import Run
from honor_training.campaign.tables import ABSENT, OUTCOMES, Table
from honor_training.report.page import Page

PAIRS_SHOWN = 15


def add_pairs(page: Page, runs: Sequence[Run]) -> None:
    page.paragraph(
        "Counts are totals over all runs. A link that fails with no handover under way counts for "
        "its cell alone, and its cause for the pair whose setting would cure it. Throughput is "
        "that of the vehicles that came by the pair, as a mean over runs. pairs.csv has every pair."
    )
    groups: dict[tuple[str, float | None], dict[CellPair, list[PairMetrics]]] = {}
    for run in runs:
        pairs = groups.setdefault((run.policy, run.density), defaultdict(list))
        for pair, metrics in run.pairs:
            if pair.source is not None:
                pairs[pair].append(metrics)
    for (policy, density), pairs in groups.items():
        with page.folded(policy if density is None else f"{policy} at density {density:g}"):
            shown = min(len(pairs), PAIRS_SHOWN)
            page.table(f"The {shown} of {len(pairs)} with the most failures", _table(pairs))


def _table(pairs: dict[CellPair, list[PairMetrics]]) -> Table:
    totals = {pair: _totals(runs) for pair, runs in pairs.items()}

    def trouble(pair: CellPair) -> tuple[int, int]:
        total = totals[pair]
        causes = total["too_early"] + total["too_late"] + total["wrong_cell"]
        return max(total["failures"], causes), total["handovers"]

    rows = [
        [
            " → ".join(format_cell(cell) for cell in pair if cell is not None),
            *(f"{round(totals[pair][column.figure], 1):.10g}" for column in OUTCOMES),
            _mean([metrics.throughput_mbps for metrics in pairs[pair]]),
            _mean([metrics.throughput_p5_mbps for metrics in pairs[pair]]),
        ]
        for pair in sorted(pairs, key=trouble, reverse=True)[:PAIRS_SHOWN]
    ]
    titles = (column.title for column in OUTCOMES)
    return Table(["Cells", *titles, "Throughput Mb/s", "5th percentile Mb/s"], rows)


def _totals(runs: Sequence[PairMetrics]) -> Counter[str]:
    totals: Counter[str] = Counter()
    for metrics in runs:
        totals.update(metrics.row())
    return totals


def _mean(values: Sequence[float | None]) -> str:
    known = [value for value in values if value is not None]
    return f"{fmean(known):.2f}" if known else ABSENT
