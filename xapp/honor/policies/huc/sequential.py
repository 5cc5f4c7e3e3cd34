"""The paper's Algorithm 1, and its RSS benchmark."""

import math
from collections.abc import Sequence
from itertools import accumulate

from pydantic import Field

from honor.association import handover_count
from honor.cells import Cell, Road
from honor.policies.huc.migration import MigrationPolicy, Offer
from honor.policies.huc.road import utility_of
from honor.policies.huc.utility import Utility, linear
from honor.policies.spec import PolicySettings
from honor.snapshot import VehicleReport

_TIE_DB = 1 / 1024  # Below the reports' resolution


class HucSettings(PolicySettings):
    """Each stands above the road's own."""

    weight: float | None = Field(default=None, ge=0, le=1)
    min_rate_bps_hz: float | None = Field(default=None, ge=0.01, le=100)

    def utility_on(self, road: Road) -> Utility:
        own = utility_of(road) or Utility.default(road.cluster_size)
        weight = own.weight if self.weight is None else self.weight
        return Utility(weight, self.min_rate_bps_hz or own.min_rate_bps_hz)


class Huc(MigrationPolicy):
    """The best association for this slot alone, by Eq. 12."""

    def __init__(self, road: Road, settings: HucSettings | None = None) -> None:
        super().__init__(road)
        utility = (settings or HucSettings()).utility_on(road)
        self.rate_price = utility.rate_price
        self.handover_price = utility.handover_price(road.cluster_size)

    def worth(self, snr: float, handovers: int) -> float:
        return self.rate_price * math.log2(1 + snr) - self.handover_price * handovers

    def offer(self, report: VehicleReport, rsus: Sequence[Cell], alone: Sequence[Cell]) -> Offer:
        sinr_db, serving = report.sinr_db, report.serving
        worths = {c: self.worth(linear(sinr_db[c]), handover_count(serving, (c,))) for c in alone}
        return Offer(worths, *self.best_cluster(report, rsus))

    def best_cluster(
        self, report: VehicleReport, rsus: Sequence[Cell]
    ) -> tuple[Sequence[Cell], float]:
        """Stage I without the search. Eq. 2 depends only on how many members stay and how many
        join, and for given numbers Eq. 3 is highest with the strongest of each."""
        sinr_db, serving, size = report.sinr_db, report.serving, self.cluster_size
        ranked = sorted(rsus, key=sinr_db.__getitem__, reverse=True)
        members = [cell for cell in ranked if cell in serving][:size]
        others = [cell for cell in ranked if cell not in serving][:size]
        kept_snrs, joined_snrs = (
            list(accumulate((linear(sinr_db[cell]) for cell in cells), initial=0.0))
            for cells in (members, others)
        )
        best, best_worth = (0, 0), -math.inf
        for joined, joined_snr in enumerate(joined_snrs):
            for kept in range(0 if joined else 1, min(len(members), size - joined) + 1):
                handovers = max(len(serving), kept + joined) - kept
                worth = self.worth(kept_snrs[kept] + joined_snr, handovers)
                if worth > best_worth:
                    best, best_worth = (kept, joined), worth
        return members[: best[0]] + others[: best[1]], best_worth


class Rss(MigrationPolicy):
    """Each vehicle takes the strongest RSU or VAP. Of rivals for one, whoever gains most."""

    def __init__(self, road: Road) -> None:
        super().__init__(road, cluster_size=1)

    def offer(self, report: VehicleReport, rsus: Sequence[Cell], alone: Sequence[Cell]) -> Offer:
        return Offer({c: report.sinr_db[c] + _TIE_DB * (c == report.serving[0]) for c in alone})
