"""The inputs of `honor`'s Q-network: one row per UE and candidate cell.

Live decisions, training and replay all come through `core/features.cc`, which computes them.
"""

from typing import NamedTuple

import numpy as np

from honor._core import CANDIDATES as CANDIDATES
from honor._core import CELLULAR_CANDIDATES as CELLULAR_CANDIDATES
from honor._core import NOISE as NOISE
from honor._core import RSRQ_TO_SINR_DB as RSRQ_TO_SINR_DB
from honor._core import STRAIN_SINR
from honor.policies.q_network.history import Heard
from honor.reports import Floats, Indices, Mask
from honor.snapshot import SINR_FLOOR_DB

_OF_EVERY_LINK = (
    "sinr_db",
    "fast_db",
    "mid_db",
    "slow_db",
    "quick_trend_db",
    "fast_trend_db",
    "trend_db",
    "below_peak_db",
    "below_best_db",
    "jitter_db",
    "spread_db",
    "history",
    "age_s",
    "period",
    "load",
)
_OF_RSUS = (
    "rsu",
    "fast_interference_db",
    "mid_interference_db",
    "slow_interference_db",
    "interference_trend_db",
    "margin_db",
    "strain",
    "harm",
    "harm_trend",
    "full",
    "sharers",
    "occupant_db",
    "occupant_trend_db",
    "occupant_strain",
    "shared_road",
)
_OF_CELLULAR = (
    "serving",
    "left",
    "dwell",
    "lead_db",
    "lead_trend_db",
    "behind_db",
    "dominance_db",
    "quality_db",
    "quick_quality_trend_db",
    "fast_quality_trend_db",
    "own_dominance_db",
    "own_quality_db",
    "own_quick_quality_trend_db",
    "own_fast_quality_trend_db",
    "load_change",
    "event",
    "sends_events",
    "has_quality",
    "quality_is_rsrq",
)
FEATURES = _OF_EVERY_LINK + _OF_RSUS + _OF_CELLULAR


def linear(level_db: Floats) -> Floats:
    """Power above the floor, so that unheard cells add up to nothing."""
    power = np.exp(level_db * np.float32(np.log(10) / 10))
    above: Floats = np.fmax(power - np.float32(10 ** (SINR_FLOOR_DB / 10)), 0)
    return above


def decibels(power: Floats) -> Floats:
    return np.log(power) * np.float32(10 / np.log(10))


def strain(gain: Floats, noise: Floats) -> Floats:
    """From 0 for a clean link to 1 for a hopeless one."""
    return noise / (noise + gain / STRAIN_SINR)


class Links(NamedTuple):
    """All that the network's inputs are made of, for some UEs."""

    heard: Heard
    state: Floats
    """From `history.advance`."""
    now_s: float
    cell: Indices
    """UEs by columns: a number for each cell, the same for all UEs."""
    others: Indices
    """UEs by columns: the other UEs on that cell."""
    capacity: Indices
    period_s: Floats
    quality_is_rsrq: Mask
