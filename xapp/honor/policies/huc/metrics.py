"""The HUC paper's figures, beside those that every road has."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from honor.association import handover_count
from honor.cells import Road
from honor.metrics import Meter, RunMetrics
from honor.policies.huc.road import utility_of, vaps_of
from honor.policies.huc.utility import Utility, linear, rate_bps_hz
from honor.snapshot import SINR_FLOOR_DB, Snapshot, Vehicle, VehicleReport


@dataclass(frozen=True, slots=True, kw_only=True)
class HucMetrics(RunMetrics):
    pat: float
    """Eq. 12's utility, summed over the slots, per vehicle."""
    par: float
    """Eq. 3's rate in b/s/Hz, as a mean over vehicles and slots."""
    rate_misses: float
    """The fraction of vehicle-slots below the minimum rate (C7)."""
    handovers_per_vehicle: float
    vertical_per_vehicle: float
    """Those of them that were between RSUs and a VAP."""


class HucMeter(Meter):
    """A cluster migrates at the start of a slot, on the channel that was just reported (section
    III-D). So a slot's rate takes its SNRs from one report and its cells from the next."""

    def __init__(self, road: Road, utility: Utility) -> None:
        super().__init__(road.slot_s)
        self._vaps, self._utility = vaps_of(road), utility
        self._handover_price = utility.handover_price(road.cluster_size)
        self._last: Mapping[Vehicle, VehicleReport] = {}
        self._last_at = 0
        self._rate_sum = 0.0
        self._samples = self._misses = self._vertical = 0

    def add(self, snapshot: Snapshot) -> None:
        super().add(snapshot)
        for report in snapshot.vehicles if snapshot.slot == self._last_at + 1 else ():
            if before := self._last.get(report.vehicle):
                heard = {c: db for c, db in before.sinr_db.items() if db > SINR_FLOOR_DB}
                rate = rate_bps_hz(linear(heard[c]) for c in report.serving if c in heard)
                self._rate_sum += rate
                self._samples += 1
                self._misses += rate < self._utility.min_rate_bps_hz
                if (before.serving[0] in self._vaps) != (report.serving[0] in self._vaps):
                    self._vertical += handover_count(before.serving, report.serving)
        self._last, self._last_at = {r.vehicle: r for r in snapshot.vehicles}, snapshot.slot

    def result(self) -> RunMetrics:
        metrics = super().result()
        if not self._samples:
            return metrics
        cost = self._handover_price * metrics.handovers
        return HucMetrics(
            **asdict(metrics),
            pat=(self._utility.rate_price * self._rate_sum - cost) / metrics.vehicles,
            par=self._rate_sum / self._samples,
            rate_misses=self._misses / self._samples,
            handovers_per_vehicle=metrics.handovers / metrics.vehicles,
            vertical_per_vehicle=self._vertical / metrics.vehicles,
        )


def meter_for(road: Road) -> Meter:
    """It also measures PAT and PAR, where the road has a utility."""
    utility = utility_of(road)
    return HucMeter(road, utility) if utility else Meter(road.slot_s)


def pat_of(metrics: RunMetrics) -> float:
    """A run too short for a rate has gained nothing."""
    return metrics.pat if isinstance(metrics, HucMetrics) else 0.0


def metrics_from(stored: Mapping[str, Any]) -> RunMetrics:
    """The reverse of `dataclasses.asdict`."""
    return HucMetrics(**stored) if "pat" in stored else RunMetrics(**stored)
