"""An operator's figures for Prometheus: for the road, and for each pair of cells."""

from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from honor.cells import format_cell
from honor.metrics import CellPair, Meter
from honor.metrics.figures import OTHER_PAIRS
from honor.snapshot import Snapshot

MAX_PAIRS = 200
"""The first that are seen keep their labels, so that no counter ever falls."""

_COUNTER, _GAUGE = CounterMetricFamily, GaugeMetricFamily
_FIGURES: tuple[tuple[str, type[CounterMetricFamily | GaugeMetricFamily], str, str], ...] = (
    ("handovers", _COUNTER, "handovers_tried", "Whoever started them."),
    ("handovers_succeeded", _COUNTER, "handovers_succeeded", "Whoever started them."),
    ("ping_pongs", _COUNTER, "ping_pongs", "Returns within 1 s to the cell last left."),
    ("failures", _COUNTER, "failures", "Failed handovers and radio link failures."),
    ("link_failures", _COUNTER, "link_failures", "With no handover under way."),
    ("too_early", _COUNTER, "too_early", "Failures by TS 38.300's causes."),
    ("too_late", _COUNTER, "too_late", "Failures by TS 38.300's causes."),
    ("wrong_cell", _COUNTER, "wrong_cell", "Failures by TS 38.300's causes."),
    ("outage_s", _COUNTER, "outage_seconds", "UE time without service."),
    ("throughput_mbps", _GAUGE, "throughput_mbps", "A UE's mean since the start."),
    ("throughput_p5_mbps", _GAUGE, "throughput_p5_mbps", "Its 5th percentile since the start."),
    ("rate_share", _GAUGE, "rate_share", "Of the best cell's rate, since the start."),
)


class MobilityMetrics(Collector):
    """A figure that the sources cannot show has no series."""

    def __init__(self, slot_s: float, max_pairs: int = MAX_PAIRS) -> None:
        self._meter = Meter(slot_s, max_pairs)

    def add(self, snapshot: Snapshot) -> None:
        self._meter.add(snapshot)

    def collect(self) -> Iterator[Metric]:
        road = self._meter.result().row()
        pairs = [(_labels(pair), metrics.row()) for pair, metrics in self._meter.pairs().items()]
        for figure, kind, name, text in _FIGURES:
            if figure not in road:
                continue
            yield kind(f"honor_road_{name}", text, road[figure])
            family = kind(f"honor_pair_{name}", text, labels=CellPair._fields)
            for labels, row in pairs:
                if figure in row:
                    family.add_metric(labels, row[figure])
            yield family


def _labels(pair: CellPair) -> list[str]:
    absent = "other" if pair == OTHER_PAIRS else "none"
    return [absent if cell is None else format_cell(cell) for cell in pair]
