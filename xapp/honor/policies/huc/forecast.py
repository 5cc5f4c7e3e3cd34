"""The level and trend of each link, followed through fading by a Kalman filter."""

import math
from dataclasses import dataclass

from honor.cells import Cell
from honor.policies.huc.utility import linear
from honor.snapshot import SINR_FLOOR_DB, Snapshot, Vehicle
from honor.ues import ABSENCE_S

_DB_PER_NEPER = 10 / math.log(10)
_FADING_DB2 = _DB_PER_NEPER**2
"""What one Rayleigh-faded report leaves unknown of its mean: the inverse Fisher information."""
_FIRST_TREND_DB2_S2 = 1.0


@dataclass(slots=True)
class Trend:
    slot: int
    level_db: float
    """The mean SNR, without fading."""
    slope_db_s: float = 0.0
    level_variance: float = 2 * _FADING_DB2
    covariance: float = 0.0
    slope_variance: float = _FIRST_TREND_DB2_S2

    def update(self, sinr_db: float, elapsed_s: float, agility: float) -> None:
        drift = agility * elapsed_s
        level_db = self.level_db + self.slope_db_s * elapsed_s
        level_variance = self.level_variance + elapsed_s * (
            2 * self.covariance + elapsed_s * (self.slope_variance + drift / 3)
        )
        covariance = self.covariance + elapsed_s * (self.slope_variance + drift / 2)
        surprise_db = sinr_db - level_db
        if surprise_db < 0:  # A deep fade says little: take the score of the exponential law.
            surprise_db = _DB_PER_NEPER * (linear(surprise_db) - 1)
        total = level_variance + _FADING_DB2
        self.level_db = level_db + level_variance / total * surprise_db
        self.slope_db_s += covariance / total * surprise_db
        self.level_variance = level_variance * _FADING_DB2 / total
        self.covariance = covariance * _FADING_DB2 / total
        self.slope_variance += drift - covariance**2 / total


class Trends:
    def __init__(self, slot_s: float, agility: float) -> None:
        self.links: dict[tuple[int, Cell], Trend] = {}
        self._identity: dict[Vehicle, int] = {}
        self._slot_s, self._agility = slot_s, agility

    def of(self, vehicle: Vehicle, cell: Cell) -> Trend:
        return self.links[self._identity[vehicle], cell]

    def update(self, snapshot: Snapshot) -> None:
        slot, most_slots = snapshot.slot, max(ABSENCE_S / self._slot_s, 1)
        self.links = {k: t for k, t in self.links.items() if 0 <= slot - t.slot <= most_slots}
        self._identity = dict(
            zip(
                vehicles := snapshot.reports.vehicle.tolist(),
                snapshot.identities or vehicles,
                strict=True,
            )
        )
        for report in snapshot.vehicles:
            ue = self._identity[report.vehicle]
            for cell, sinr_db in report.sinr_db.items():
                trend = self.links.get((ue, cell))
                if trend is None:
                    self.links[ue, cell] = Trend(slot, sinr_db)
                elif trend.slot < slot and sinr_db > SINR_FLOOR_DB and report.age_s < self._slot_s:
                    trend.update(sinr_db, (slot - trend.slot) * self._slot_s, self._agility)
                    trend.slot = slot
