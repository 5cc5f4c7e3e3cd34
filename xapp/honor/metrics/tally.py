"""Running sums of an operator's figures, for the road and for each pair of cells."""

from collections import Counter
from dataclasses import dataclass, field

from honor.metrics.figures import OTHER_PAIRS, CellPair, PairMetrics
from honor.metrics.rates import ROAD, Rates

_OF_EVENTS = (
    "handovers_succeeded",
    "failures",
    "link_failures",
    "too_early",
    "too_late",
    "wrong_cell",
)


@dataclass(slots=True)
class Tally:
    number: int
    """Its number in `Rates`."""
    counts: Counter[str] = field(default_factory=Counter)
    outage_s: float = 0.0


class Tallies:
    def __init__(self, max_pairs: int) -> None:
        self.road = Tally(ROAD)
        self.pairs: dict[CellPair, Tally] = {}
        self.rates = Rates()
        self._max_pairs = max_pairs

    def of(self, pair: CellPair) -> tuple[Tally, Tally]:
        """The two that anything on this pair goes into."""
        if pair not in self.pairs and len(self.pairs) >= self._max_pairs:
            pair = OTHER_PAIRS
        if pair not in self.pairs:
            self.pairs[pair] = Tally(ROAD + 1 + len(self.pairs))
        return self.road, self.pairs[pair]

    def metrics(self, tally: Tally, sees_failures: bool) -> PairMetrics:
        return PairMetrics(
            handovers=tally.counts["handovers"],
            ping_pongs=tally.counts["ping_pongs"],
            **{name: tally.counts[name] for name in _OF_EVENTS if sees_failures},
            outage_s=round(tally.outage_s, 4) if sees_failures else None,
            throughput_mbps=self.rates.throughput_mbps(tally.number),
            throughput_p5_mbps=self.rates.throughput_quantile_mbps(tally.number, 0.05),
            rate_share=self.rates.rate_share(tally.number),
        )

    def count(self, pair: CellPair, name: str, count: int = 1) -> None:
        for tally in self.of(pair):
            tally.counts[name] += count

    def add_outage(self, pair: CellPair, outage_s: float) -> None:
        for tally in self.of(pair):
            tally.outage_s += outage_s
