"""The HUC paper's trade-off between data rate and handovers."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

_PAPERS_CLUSTER_SIZE = 4


def linear(sinr_db: float) -> float:
    return math.pow(10, sinr_db / 10)


def rate_bps_hz(snrs: Iterable[float]) -> float:
    """Eq. 3: the members transmit jointly, so their linear SNRs add."""
    return math.log2(1 + sum(snrs))


@dataclass(frozen=True, slots=True)
class Utility:
    """Eq. 12: `rate_price * rate - handover_price * handovers`. The defaults are Table III's."""

    weight: float = 0.5
    """Kappa: the share of the data rate. The rest is the handovers'."""
    min_rate_bps_hz: float = 15.0
    """What C7 asks of every slot, and the unit in which rate counts."""

    @classmethod
    def default(cls, cluster_size: int) -> Self:
        """A handover then costs what it does in Table III: 3.75 b/s/Hz for one slot, or 11 dB.

        Table III's own 15 b/s/Hz would make that 45 dB with clusters of one.
        """
        return cls(min_rate_bps_hz=cls().min_rate_bps_hz * cluster_size / _PAPERS_CLUSTER_SIZE)

    @property
    def rate_price(self) -> float:
        return self.weight / self.min_rate_bps_hz

    def handover_price(self, cluster_size: int) -> float:
        return (1 - self.weight) / cluster_size
