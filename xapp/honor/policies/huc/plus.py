"""Algorithm 1 with a look ahead: a choice is also worth the best plan that can follow it."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from pydantic import Field

from honor.association import Association
from honor.cells import Cell, Road
from honor.policies.huc.forecast import Trends
from honor.policies.huc.migration import MigrationPolicy, Offer
from honor.policies.huc.sequential import HucSettings
from honor.policies.matching import Floats
from honor.policy import Policy
from honor.snapshot import Snapshot, VehicleReport

MOST_MEMBERS = 4
_MOST_NEWCOMERS = 3
_FADING_LOSS_BITS = np.euler_gamma / np.log(2)
"""What Rayleigh fading takes from one strong link's mean rate. Equal members share it out."""


class PlusSettings(HucSettings):
    """The defaults were chosen on the freeway's tuning seeds."""

    horizon: int = Field(default=10, ge=1, le=100)
    """Slots to look ahead."""
    agility: float = Field(default=1.0, gt=0, le=1000)
    """How fast a link's trend may change, as a variance in (dB/s)^2 per second."""


class _Choices(NamedTuple):
    """The clusters of some RSUs, then some cells that serve alone."""

    table: Floats
    """Choices by cells: 1 for a member."""
    sizes: Floats
    handovers: Floats
    """Eq. 2 between any two."""


@cache
def _choices(rsus: int, alone: int, size: int) -> _Choices:
    clusters = [c for n in range(1, size + 1) for c in combinations(range(rsus), n)]
    clusters += [(rsus + index,) for index in range(alone)]
    table = np.array([[i in c for i in range(rsus + alone)] for c in clusters], dtype=float)
    sizes = table.sum(axis=1)
    return _Choices(table, sizes, np.maximum.outer(sizes, sizes) - table @ table.T)


class HucPlus(MigrationPolicy):
    def __init__(self, road: Road, settings: PlusSettings | None = None) -> None:
        super().__init__(road, min(road.cluster_size, MOST_MEMBERS))
        settings = settings or PlusSettings()
        utility = settings.utility_on(road)
        self._rate_price = utility.rate_price
        self._handover_price = utility.handover_price(road.cluster_size)
        self._ahead_s = np.arange(1, settings.horizon + 1) * road.slot_s
        self._trends = Trends(road.slot_s, settings.agility)

    def inherit(self, previous: Policy) -> None:
        if isinstance(previous, HucPlus):
            self._trends.links = previous._trends.links

    def decide(self, snapshot: Snapshot) -> Association:
        self._trends.update(snapshot)
        return super().decide(snapshot)

    def offer(self, report: VehicleReport, rsus: Sequence[Cell], alone: Sequence[Cell]) -> Offer:
        rsus = self._shortlist(report, rsus)
        cells = [*rsus, *alone]
        if not cells:
            return Offer({})
        choices = _choices(len(rsus), len(alone), self.cluster_size)
        trends = [self._trends.of(report.vehicle, cell) for cell in cells]
        level_db, slope_db_s = np.array([(t.level_db, t.slope_db_s) for t in trends]).T
        forecast_db = level_db[:, None] + slope_db_s[:, None] * self._ahead_s
        snr = 10 ** (np.array([report.sinr_db[cell] for cell in cells]) / 10)
        kept = choices.table @ np.array([cell in report.serving for cell in cells])
        worths = (
            self._rate_price * np.log2(1 + choices.table @ snr)
            - self._handover_price * (np.maximum(choices.sizes, len(report.serving)) - kept)
            + self._to_come(choices, forecast_db)
        )
        clusters = len(worths) - len(alone)
        singly = dict(zip(alone, worths[clusters:].tolist(), strict=True))
        if not clusters:
            return Offer(singly)
        best = int(worths[:clusters].argmax())
        members = [cell for cell, x in zip(cells, choices.table[best].tolist(), strict=True) if x]
        return Offer(singly, members, float(worths[best]))

    def _shortlist(self, report: VehicleReport, rsus: Sequence[Cell]) -> list[Cell]:
        """The members and the others that are strongest, now or half a horizon from now."""
        middle_s = float(self._ahead_s[-1]) / 2

        def promise_db(cell: Cell) -> float:
            trend = self._trends.of(report.vehicle, cell)
            return max(report.sinr_db[cell], trend.level_db + trend.slope_db_s * middle_s)

        ranked = sorted(rsus, key=promise_db, reverse=True)
        members = [cell for cell in ranked if cell in report.serving][:MOST_MEMBERS]
        return members + [cell for cell in ranked if cell not in report.serving][:_MOST_NEWCOMERS]

    def _to_come(self, choices: _Choices, forecast_db: Floats) -> Floats:
        """For each choice, the most that the forecast slots then give, by backward induction."""
        snr = 10 ** (np.clip(forecast_db, -200, 200) / 10)
        total = choices.table @ snr
        concentration = choices.table @ snr**2 / total**2
        rates = np.log2(1 + total * 2 ** (-_FADING_LOSS_BITS * concentration))
        costs = self._handover_price * choices.handovers
        to_come: Floats = np.zeros(len(costs))
        for gains in self._rate_price * rates.T[::-1]:
            to_come = (gains + to_come - costs).max(axis=1)
        return to_come
