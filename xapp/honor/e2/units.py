"""From a level in a node's unit to dB or dBm. What cannot be true becomes missing."""

from collections.abc import Callable

import numpy as np

from honor.e2 import profile
from honor.e2.kpm import Record
from honor.e2.levels import MAX_CODE, SCALES
from honor.reports import Floats, Quantity
from honor.snapshot import SINR_FLOOR_DB

_SCALES = {
    "ss-sinr": SCALES[Quantity.SINR],
    "ss-rsrp": SCALES[Quantity.RSRP],
    "ss-rsrq": SCALES[Quantity.RSRQ],
}


def _coded(to_db: Callable[[float], float]) -> Callable[[Record], float | None]:
    return lambda code: to_db(code) if code is not None and 0 <= code <= MAX_CODE else None


IN_DB = {
    "dB": profile.valid_level_db,
    "dBm": profile.valid_level_db,
    "ns-o-ran": _coded(lambda code: code * 63 / MAX_CODE + SINR_FLOOR_DB),
    **{unit: _coded(scale.to_db) for unit, scale in _SCALES.items()},
}


def levels_db(records: Floats, unit: str) -> Floats:
    """As `IN_DB`, for many, and with NaN for `None`."""
    if unit in ("dB", "dBm"):
        return np.where(np.abs(records) <= profile.MAX_LEVEL_DB, records, np.nan)
    if scale := _SCALES.get(unit):
        in_db = scale.first_db + (records.clip(1, scale.last) - 1) * scale.step_db
    else:
        in_db = records * 63 / MAX_CODE + SINR_FLOOR_DB
    return np.where((records >= 0) & (records <= MAX_CODE), in_db, np.nan)
