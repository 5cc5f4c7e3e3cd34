"""The QoS that a policy must keep (Eq. 1d and 1e), and where delivery figures come from."""

from dataclasses import dataclass, replace

import numpy as np

from honor.errors import InputError
from honor.policies.matching import Floats
from honor_training.datasets.coverage import Coverage
from honor_training.datasets.episodes import Episode
from honor_training.evaluation.qos_rule import DELIVERY, LATENCY, Limit, Qos, half_width

PDR_TOLERANCE = DELIVERY.absolute
LATENCY_TOLERANCE = LATENCY.relative
COUNTED = "packet-counts"
PROXY = "retransmission-share"
# The lost share by the share of blocks that were retransmissions, measured on `highway` under
# `threshold`. HARQ absorbs errors up to about 0.4; past that the RLC queue overflows.
_PROXY_CURVE = (
    (0.30, 0.38, 0.43, 0.48, 0.53, 0.62, 0.68, 0.75),
    (0.00, 0.01, 0.04, 0.16, 0.30, 0.47, 0.92, 1.00),
)


@dataclass(frozen=True)
class QosLimits:
    """A limit that is left out is relative: what `threshold` gives on the same traffic."""

    max_latency_ms: float | None = None
    min_pdr: float | None = None

    def excess(self, qos: Floats, threshold: Floats) -> Floats:
        """How far (lost share, latency) lie above their reference, in tolerances.

        The reference is `threshold`'s figure, and 1 is then the limit. An absolute limit stands
        at 1 as well, so in either case training aims one tolerance inside it.
        """
        limit = np.array(threshold, dtype=np.float64) * (1, 1 + LATENCY_TOLERANCE)
        limit[..., 0] += PDR_TOLERANCE
        if self.min_pdr is not None:
            limit[..., 0] = 1 - self.min_pdr
        if self.max_latency_ms is not None:
            limit[..., 1] = self.max_latency_ms
        mean_limit_ms = max(float(limit[..., 1].mean()), 1e-9)
        latency_tolerance_ms = mean_limit_ms * LATENCY_TOLERANCE / (1 + LATENCY_TOLERANCE)
        result: Floats = 1 + (qos - limit) / (PDR_TOLERANCE, latency_tolerance_ms)
        return result

    def judge(self, qos: Floats, threshold: Floats) -> dict[str, Qos]:
        """From the (lost share, latency) of each independent stretch of traffic."""
        return {
            name: limit.judge(*pair) for name, (limit, pair) in self._paired(qos, threshold).items()
        }

    def growth_needed(self, qos: Floats, threshold: Floats) -> dict[str, float | None]:
        """How many times the stretches would bring each interval inside, if any number would."""
        margins = {
            n: limit.margins(*pair) for n, (limit, pair) in self._paired(qos, threshold).items()
        }
        return {
            name: float(half_width(margin) / margin.mean()) ** 2 if margin.mean() > 0 else None
            for name, margin in margins.items()
        }

    def _paired(
        self, qos: Floats, threshold: Floats
    ) -> dict[str, tuple[Limit, tuple[Floats, Floats]]]:
        """An absolute limit is a baseline that gives just that figure, with no tolerance."""
        pdr, latency_ms = 1 - qos[:, 0], qos[:, 1]
        delivery, latency = (
            (DELIVERY, (pdr, 1 - threshold[:, 0])),
            (LATENCY, (latency_ms, threshold[:, 1])),
        )
        if self.min_pdr is not None:
            delivery = replace(DELIVERY, absolute=0), (pdr, np.full_like(pdr, self.min_pdr))
        if self.max_latency_ms is not None:
            latency = (
                replace(LATENCY, relative=0),
                (latency_ms, np.full_like(pdr, self.max_latency_ms)),
            )
        return {"delivery": delivery, "latency": latency}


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
