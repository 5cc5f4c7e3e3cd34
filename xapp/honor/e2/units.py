"""From a level in a node's unit to dB or dBm. What cannot be true becomes missing."""

from typing import NamedTuple

from honor.e2.kpm import Record
from honor.e2.levels import MAX_CODE, SCALES, Scale
from honor.e2.profile import MAX_LEVEL_DB
from honor.reports import Quantity
from honor.snapshot import SINR_FLOOR_DB


class Unit(NamedTuple):
    least: float
    most: float
    """The records that can be true, and next those that the others read as."""
    lowest: float
    highest: float
    origin: float = 0
    origin_db: float = 0
    step_db: float = 1
    records_per_step: float = 1

    def in_db(self, record: Record) -> float | None:
        if record is None or not self.least <= record <= self.most:
            return None
        steps = float(min(max(record, self.lowest), self.highest) - self.origin)
        return self.origin_db + steps * self.step_db / self.records_per_step


def _coded(scale: Scale) -> Unit:
    return Unit(0, MAX_CODE, 1, scale.last, 1, scale.first_db, scale.step_db)


_DECIBELS = Unit(-MAX_LEVEL_DB, MAX_LEVEL_DB, -MAX_LEVEL_DB, MAX_LEVEL_DB)
UNITS = {
    "dB": _DECIBELS,
    "dBm": _DECIBELS,
    "ns-o-ran": Unit(0, MAX_CODE, 0, MAX_CODE, 0, SINR_FLOOR_DB, 63, MAX_CODE),
    "ss-sinr": _coded(SCALES[Quantity.SINR]),
    "ss-rsrp": _coded(SCALES[Quantity.RSRP]),
    "ss-rsrq": _coded(SCALES[Quantity.RSRQ]),
}
