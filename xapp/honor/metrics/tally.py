"""Running sums of an operator's figures, for the road and for each pair of cells."""

from collections import Counter, defaultdict
from math import floor, log2

from honor.metrics.figures import OTHER_PAIRS, CellPair, PairMetrics

_BINS_PER_OCTAVE = 32  # A percentile is then right to 2%.
_LEAST_MBPS = 2**-10
_OF_EVENTS = (
    "handovers_succeeded",
    "failures",
    "link_failures",
    "too_early",
    "too_late",
    "wrong_cell",
)


class TimeMean:
    def __init__(self) -> None:
        self.time_s = self.integral = 0.0

    def add(self, value: float, time_s: float) -> None:
        self.time_s += time_s
        self.integral += value * time_s

    def mean(self) -> float | None:
        return self.integral / self.time_s if self.time_s else None


class Tally:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.outage_s = 0.0
        self.rate_share = TimeMean()
        self.throughput_mbps = TimeMean()
        self._throughput_bins: defaultdict[int, TimeMean] = defaultdict(TimeMean)

    def add_throughput(self, mbps: float, time_s: float) -> None:
        self.throughput_mbps.add(mbps, time_s)
        octaves = log2(max(mbps, _LEAST_MBPS))
        self._throughput_bins[floor(octaves * _BINS_PER_OCTAVE)].add(mbps, time_s)

    def metrics(self, sees_failures: bool) -> PairMetrics:
        return PairMetrics(
            handovers=self.counts["handovers"],
            ping_pongs=self.counts["ping_pongs"],
            **{name: self.counts[name] for name in _OF_EVENTS if sees_failures},
            outage_s=round(self.outage_s, 4) if sees_failures else None,
            throughput_mbps=self.throughput_mbps.mean(),
            throughput_p5_mbps=self._throughput_quantile(0.05),
            rate_share=self.rate_share.mean(),
        )

    def _throughput_quantile(self, share: float) -> float | None:
        remaining_s = share * self.throughput_mbps.time_s
        for _, in_bin in sorted(self._throughput_bins.items()):
            if (remaining_s := remaining_s - in_bin.time_s) <= 0:
                return in_bin.mean()
        return None


class Tallies:
    def __init__(self, max_pairs: int) -> None:
        self.road = Tally()
        self.pairs: defaultdict[CellPair, Tally] = defaultdict(Tally)
        self._max_pairs = max_pairs

    def of(self, pair: CellPair) -> tuple[Tally, Tally]:
        """The two that anything on this pair goes into."""
        fits = pair in self.pairs or len(self.pairs) < self._max_pairs
        return self.road, self.pairs[pair if fits else OTHER_PAIRS]

    def count(self, pair: CellPair, name: str, count: int = 1) -> None:
        for tally in self.of(pair):
            tally.counts[name] += count

    def add_outage(self, pair: CellPair, outage_s: float) -> None:
        for tally in self.of(pair):
            tally.outage_s += outage_s
