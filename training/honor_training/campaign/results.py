"""One run's result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from honor.cells import format_cell
from honor.metrics import CellPair, PairMetrics, RunMetrics
from honor.policies.huc.metrics import HucMetrics

BINS_PER_OCTAVE = 32
"""Latencies are kept as counts in bins 2% wide, for the box plots of the paper's figure 7."""
_LEAST_LATENCY_MS = 2**-10


@dataclass(frozen=True, slots=True)
class Run:
    policy: str
    density: float | None
    """`None` where the traffic is fixed."""
    seed: int
    """On `recorded`, the number of the drive."""
    metrics: HucMetrics | RunMetrics
    anchor_wait_s: float
    """Vehicle-seconds on the LTE anchor for want of a free RSU."""
    latency_bins: Mapping[int, int] = field(default_factory=dict, repr=False)
    """Vehicle-slots by `round(BINS_PER_OCTAVE * log2(latency_ms))`."""
    fallback_share: float | None = None
    """Of the handovers, those that the fallback or the RAN's backstop made in its place."""
    dropped_moves: int | None = None
    """Moves that the policy asked for, and that the Controller did not allow."""
    scenario: str = "highway"
    pairs: tuple[tuple[CellPair, PairMetrics], ...] = field(default=(), repr=False)

    def row(self) -> dict[str, object]:
        """As `--json` and `runs.csv` give it."""
        counts = {"fallback_share": self.fallback_share, "dropped_moves": self.dropped_moves}
        return {
            **self._names(),
            **self.metrics.row(),
            "anchor_wait_s": self.anchor_wait_s,
            **{name: value for name, value in counts.items() if value is not None},
        }

    def pair_rows(self) -> list[dict[str, object]]:
        """As `--json` and `pairs.csv` give them."""
        return [
            {
                **self._names(),
                **{end: None if c is None else format_cell(c) for end, c in pair._asdict().items()},
                **metrics.row(),
            }
            for pair, metrics in self.pairs
        ]

    def _names(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in ("scenario", "policy", "density", "seed")}


def bin_latencies(latencies_ms: Sequence[float]) -> dict[int, int]:
    octaves = np.log2(np.maximum(latencies_ms, _LEAST_LATENCY_MS))
    bins, counts = np.unique(np.rint(octaves * BINS_PER_OCTAVE).astype(int), return_counts=True)
    return dict(zip(bins.tolist(), counts.tolist(), strict=True))
