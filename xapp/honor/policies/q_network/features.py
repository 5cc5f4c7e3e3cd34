"""The inputs of `honor`'s Q-network: one row per vehicle and candidate cell, from SINR alone.

Live decisions, training and replay all come through `pair_features`. No feature depends on how
many RSUs there are or on how they are numbered.
"""

from dataclasses import dataclass

import numpy as np

from honor.policies.matching import Floats, Indices, floored
from honor.policies.q_network.crowd import Crowd
from honor.policies.tracks import Tracks
from honor.snapshot import SINR_FLOOR_DB

CONSTANTS_S = (0.25, 0.8, 2.5)
FAST, MID, SLOW = range(3)
CANDIDATES = 6
# Reports give uplink SNR. In the downlink the RSUs send 7 dB stronger, so noise counts for less.
NOISE = 0.2
_STRAIN_SINR = 20.0  # 13 dB: about where a link starts to lose packets

FEATURES = (
    "fast_db",
    "mid_db",
    "slow_db",
    "fast_interference_db",
    "mid_interference_db",
    "slow_interference_db",
    "sinr_db",
    "trend_db",
    "interference_trend_db",
    "below_peak_db",
    "below_best_db",
    "margin_db",
    "strain",
    "harm",
    "harm_trend",
    "full",
    "sharers",
    "occupant_db",
    "occupant_trend_db",
    "occupant_strain",
    "history",
    "shared_road",
)


def linear(level_db: Floats) -> Floats:
    """Power above the floor, so that the unheard cells of a long road add up to nothing."""
    power = np.exp(level_db * np.float32(np.log(10) / 10))
    above: Floats = np.maximum(power - np.float32(10 ** (SINR_FLOOR_DB / 10)), 0)
    return above


def decibels(power: Floats) -> Floats:
    return np.log(power) * np.float32(10 / np.log(10))


def candidates_of(level_db: Floats, serving: Indices) -> Indices:
    """Each vehicle's strongest cells, best first. The serving one is always among them."""
    count = min(CANDIDATES, level_db.shape[1])
    best = np.argsort(-level_db, axis=1, kind="stable")[:, :count]
    best[:, -1] = np.where((best == serving[:, None]).any(axis=1), best[:, -1], serving)
    return best


@dataclass(frozen=True, slots=True)
class Pairs:
    candidates: Indices
    """Vehicles by candidates."""
    features: Floats
    """Vehicles by candidates by `FEATURES`."""


def pair_features(tracks: Tracks, sinr_db: Floats, crowd: Crowd) -> Pairs:
    rows, serving = crowd.rows, crowd.serving
    levels_db = tracks.means_db[:, : len(CONSTANTS_S)]
    candidates = candidates_of(levels_db[:, MID], serving)
    at = rows[:, None], candidates
    level_db = levels_db[at[0], :, candidates]
    gains = linear(levels_db)
    gain, serving_gain = gains[at[0], :, candidates], gains[rows, :, serving]
    noise_now = crowd.interference(gains) + np.float32(NOISE)

    # A full cell can be had only if its vehicle moves. That is read as a swap, in which the RSU
    # left behind stays busy.
    moving = candidates != serving[:, None]
    others_on = crowd.load[at] - ~moving
    full = moving & (others_on >= crowd.capacity[:, None])
    left_busy = full | (moving & (crowd.load[rows, serving, None] > 1))
    noise = noise_now[:, None] - gain * (moving & (others_on > 0))[..., None]
    noise = np.maximum(noise, np.float32(NOISE)) + serving_gain[:, None] * left_busy[..., None]
    noise_db = decibels(noise)

    strain_now = _strain(serving_gain, noise_now)
    harm = _harm(crowd, gains[:, MID:], serving_gain[:, MID:])[at[0], :, candidates]
    own_db = levels_db[rows, :, serving]
    traits = own_db[:, MID], own_db[:, MID] - own_db[:, SLOW], strain_now[:, MID]
    occupant = [
        (crowd.per_cell(trait)[at] - trait[:, None] * ~moving) / np.maximum(others_on, 1)
        for trait in traits
    ]
    columns = (
        floored(sinr_db[at]),
        level_db[..., MID] - level_db[..., SLOW],
        noise_db[..., MID] - noise_db[..., SLOW],
        tracks.peak_db[at] - level_db[..., SLOW],
        level_db[:, :1, MID] - level_db[..., MID],
        level_db[..., MID] - noise_db[..., MID],
        _strain(gain[..., MID], noise[..., MID]),
        harm[..., 0],
        harm[..., 0] - harm[..., 1],
        full,
        others_on - full,
        *occupant,
        np.minimum(tracks.weights[:, SLOW, None] / 25, 1),
        crowd.capacity[:, None] > 1,
    )
    features = np.empty((*candidates.shape, len(FEATURES)), dtype=np.float32)
    features[..., :3], features[..., 3:6] = level_db, noise_db
    for index, values in enumerate(columns, 6):
        features[..., index] = values
    return Pairs(candidates, features)


def _strain(gain: Floats, noise: Floats) -> Floats:
    """From 0 for a clean link to 1 for a hopeless one."""
    return noise / (noise + gain / _STRAIN_SINR)


def _harm(crowd: Crowd, gains: Floats, serving_gain: Floats) -> Floats:
    """Vehicles by terms by cells: the strain on the other vehicles if that RSU alone interfered."""
    caused = _strain(serving_gain[..., None], gains + np.float32(NOISE))
    caused -= _strain(serving_gain[..., None], np.full(1, NOISE, dtype=np.float32))
    caused[crowd.rows, :, crowd.serving] = 0
    return crowd.over_others(caused)
