"""The QoS that a policy must keep (Eq. 1d and 1e), and where delivery figures come from."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from honor.errors import InputError
from honor.policies.matching import Floats
from honor_training.datasets.coverage import Coverage
from honor_training.datasets.dataset import Dataset
from honor_training.datasets.episodes import Episode
from honor_training.estimates import half_width
from honor_training.evaluation.qos_rule import (
    DELIVERY,
    FAILURES,
    LATENCY,
    THROUGHPUT,
    Limit,
    Qos,
    by_interval,
)

COUNTED = "packet-counts"
PROXY = "retransmission-share"
# The lost share by the share of blocks that were retransmissions, measured on `highway` under
# `threshold`. HARQ absorbs errors up to about 0.4; past that the RLC queue overflows.
_PROXY_CURVE = (
    (0.30, 0.38, 0.43, 0.48, 0.53, 0.62, 0.68, 0.75),
    (0.00, 0.01, 0.04, 0.16, 0.30, 0.47, 0.92, 1.00),
)
# The limit on failures has no tolerance of its own.
_FEW_FAILURES_HZ, _FAILURES_MARGIN = 0.2 / 3600, 0.2


@dataclass(frozen=True)
class QosLimits:
    """A limit that is left out is relative: what the logged policy gives on the same traffic."""

    max_latency_ms: float | None = None
    min_pdr: float | None = None
    max_failures_per_h: float | None = None
    """Of one UE."""

    def require_figures(self, dataset: Dataset) -> None:
        """A limit on something that the traces do not hold would be passed over."""
        if self.max_latency_ms is not None and not dataset.coverage.has("latency_ms"):
            raise InputError("--max-latency-ms: the traces hold no latency")
        if self.min_pdr is not None and not (dataset.training or dataset.held_out):
            raise InputError("--min-pdr: the traces count neither packets nor blocks")
        drives = dataset.training_drives or dataset.held_out_drives
        if self.max_failures_per_h is not None and not drives:
            raise InputError("--max-failures-per-h: traces that count packets show no failures")

    def between_rsus(self) -> "QosRule":
        """On the lost share and the latency."""
        most_lost = None if self.min_pdr is None else 1 - self.min_pdr
        lost = replace(DELIVERY, more_is_better=False)
        return QosRule(
            _Bound("delivery", lost, most_lost, DELIVERY.absolute, 0),
            _Bound("latency", LATENCY, self.max_latency_ms, 0, LATENCY.relative),
        )

    def on_cellular(self) -> "QosRule":
        """On the failures per UE and second, and the throughput."""
        most_hz = None if self.max_failures_per_h is None else self.max_failures_per_h / 3600
        return QosRule(
            _Bound("failures", FAILURES, most_hz, _FEW_FAILURES_HZ, _FAILURES_MARGIN),
            _Bound("throughput", THROUGHPUT, None, 0, THROUGHPUT.relative),
        )


class _Bound(NamedTuple):
    name: str
    limit: Limit
    fixed: float | None
    absolute: float
    relative: float
    """With `absolute`, the tolerance: how far inside the limit training aims."""

    def margins(self, policy: Floats, baseline: Floats) -> Floats:
        """A fixed limit is a baseline that gives just that figure, with no tolerance."""
        if self.fixed is None:
            return self.limit.margins(policy, baseline)
        return self.fixed - policy

    def tolerance(self, baseline: Floats) -> float:
        level = float(baseline.mean()) if self.fixed is None else self.fixed
        return max(self.absolute + self.relative * level, 1e-9)


class QosRule:
    """Each method takes arrays of independent stretches of traffic by the rule's two figures."""

    def __init__(self, *bounds: _Bound) -> None:
        self._bounds = bounds

    def excess(self, qos: Floats, baseline: Floats) -> Floats:
        """In tolerances: 1 is the limit, and training aims at 0."""
        columns = [
            1 - bound.margins(ours, base) / bound.tolerance(base)
            for bound, ours, base in zip(self._bounds, qos.T, baseline.T, strict=True)
        ]
        return np.stack(columns, axis=1)

    def judge(self, qos: Floats, baseline: Floats) -> dict[str, Qos]:
        return {name: by_interval(m) for name, m in self._margins(qos, baseline).items()}

    def growth_needed(self, qos: Floats, baseline: Floats) -> dict[str, float | None]:
        """How many times the stretches would bring each interval inside, if any number would."""
        return {
            name: float(half_width(margin) / margin.mean()) ** 2 if margin.mean() > 0 else None
            for name, margin in self._margins(qos, baseline).items()
        }

    def _margins(self, qos: Floats, baseline: Floats) -> dict[str, Floats]:
        paired = zip(self._bounds, qos.T, baseline.T, strict=True)
        return {bound.name: bound.margins(ours, base) for bound, ours, base in paired}


def delivery_source(coverage: Coverage) -> str:
    if coverage.has("packets_sent") and coverage.has("packets_delivered"):
        return COUNTED
    if coverage.has("tb_initial") and coverage.has("tb_total"):
        return PROXY
    raise InputError(
        "the traces hold nothing to learn delivery from: they need packets_sent and "
        "packets_delivered, or tb_initial and tb_total"
    )


def lost_share(episode: Episode, source: str) -> tuple[Floats, Floats]:
    """Per report the share of its packets that was lost, and the weight of that figure.

    A slot that drains a queue delivers more than was sent. Its share is then negative, which
    keeps the mean right.
    """
    if source == COUNTED:
        sent = episode.scalar("packets_sent")
        share = 1 - episode.scalar("packets_delivered") / np.maximum(sent, 1)
    else:
        total = episode.scalar("tb_total")
        share = np.interp(1 - episode.scalar("tb_initial") / np.maximum(total, 1), *_PROXY_CURVE)
        sent = np.minimum(total, 1)
    known = ~np.isnan(share)
    return np.where(known, share, 0), np.where(known, sent, 0)
