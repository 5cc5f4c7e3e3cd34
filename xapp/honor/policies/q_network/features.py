"""The inputs of `honor`'s Q-network: one row per UE and candidate cell.

Live decisions, training and replay all come through `pair_features`. No feature depends on how
many cells there are or on how they are numbered, and none costs more on a longer road.
"""

from dataclasses import dataclass

import numpy as np

from honor.policies.q_network import history as h
from honor.policies.q_network.history import Heard
from honor.reports import Floats, Indices, Mask
from honor.snapshot import SINR_FLOOR_DB

CANDIDATES = 6
CELLULAR_CANDIDATES = 4
"""There, no UE must go far to make room for another."""
# Reports give uplink SNR. In the downlink the RSUs send 7 dB stronger, so noise counts for less.
NOISE = 0.2
RSRQ_TO_SINR_DB = 10.8  # TS 38.215 5.1.3: RSRQ's denominator spans a block's 12 subcarriers.
SLOWEST_S = 2.0
"""Slower reports, and event reports alone, read as this period."""
_STRAIN_SINR = 20.0  # 13 dB: about where a link starts to lose packets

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
    return noise / (noise + gain / _STRAIN_SINR)


@dataclass(frozen=True, slots=True)
class Links:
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

    def take(self, rows: Indices) -> "Links":
        per_ue = (getattr(self, name)[rows] for name in self.__match_args__[3:])
        return Links(self.heard.take(rows), self.state.take(rows, axis=1), self.now_s, *per_ue)

    def of_candidates(self, candidates: Indices) -> Floats:
        """`state`, with only these columns of each UE."""
        links = candidates + self.cell.shape[1] * np.arange(len(candidates))[:, None]
        state: Floats = self.state.reshape(len(self.state), -1).take(links, axis=1)
        return state


@dataclass(frozen=True, slots=True)
class Pairs:
    candidates: Indices
    """UEs by candidates: the columns, the serving one first. It also fills the unused places."""
    features: Floats
    """UEs by candidates by `FEATURES`."""
    state: Floats
    """Of the candidates."""


def pair_features(links: Links, *, rsus: bool) -> Pairs:
    """With `rsus`, `links` must hold all the vehicles of a road, since they interfere."""
    heard, rows = links.heard, np.arange(len(links.cell))
    level_db = np.fmax(heard.level_db, SINR_FLOOR_DB).astype(np.float32)
    # Fast fading hides an RSU's rank in any one report. An RRC report is filtered already.
    rank = np.where(np.isnan(heard.level_db), -np.inf, links.state[h.MID] if rsus else level_db)
    rank[rows, heard.serving] = np.inf
    candidates = np.argsort(-rank, axis=1, kind="stable")[
        :, : CANDIDATES if rsus else CELLULAR_CANDIDATES
    ]
    candidates = np.where(rank[rows[:, None], candidates] > -np.inf, candidates, candidates[:, :1])
    at = rows[:, None], candidates
    state = links.of_candidates(candidates)
    means = np.fmax(state[: h.MEANS], SINR_FLOOR_DB).astype(np.float32)
    now_db, (quick_db, fast_db, mid_db, slow_db) = level_db[at], means[:4]
    span_s, load = np.fmax(state[h.SPAN, :, :1], 0), np.log1p(links.others[at], dtype=np.float32)
    columns = (
        now_db,
        fast_db,
        mid_db,
        slow_db,
        now_db - quick_db,
        now_db - fast_db,
        mid_db - slow_db,
        np.fmax(state[h.PEAK] - slow_db, 0),
        mid_db.max(axis=1, keepdims=True) - mid_db,
        np.log(np.maximum(means[h.JITTER], 0) + 0.2),
        np.log(np.maximum(means[h.SPREAD, :, :2], 0).mean(axis=1, keepdims=True) + 0.1) / 2,
        -np.expm1(-span_s / h.CONSTANTS_S[h.SLOW]),
        np.fmax(heard.age_s[at], 0),
        np.log(np.minimum(links.period_s, SLOWEST_S))[:, None],
        load,
    )
    if rsus:
        particular, first = _of_rsus(links, candidates), len(_OF_EVERY_LINK)
    else:
        particular = _of_cellular(links, level_db, candidates, state, load)
        first = len(_OF_EVERY_LINK + _OF_RSUS)
    features = np.zeros((len(FEATURES), *candidates.shape), dtype=np.float32)
    for index, values in (*enumerate(columns), *enumerate(particular, first)):
        features[index] = values
    return Pairs(candidates, features.transpose(1, 2, 0).copy(), state)


def _of_cellular(
    links: Links, level_db: Floats, candidates: Indices, state: Floats, load: Floats
) -> tuple[Floats | Mask, ...]:
    """Every cell interferes all the time, and what counts is whether the link is about to fail."""
    heard, at = links.heard, (np.arange(len(load))[:, None], candidates)
    gains, now_db = linear(level_db), level_db[at]
    rest = np.maximum(gains.sum(axis=1, keepdims=True) - gains[at], 0)
    dominance_db = (now_db - decibels(rest + 1)).clip(-15, 15)
    quality_db = heard.quality_db[at]
    has_quality = ~np.isnan(quality_db)
    quality = [
        np.where(has_quality, values, 0)
        for values in (
            quality_db.clip(-15, 15),
            (quality_db - state[h.QUICK_QUALITY]).clip(-6, 6),
            (quality_db - state[h.FAST_QUALITY]).clip(-10, 10),
        )
    ]
    trend_db = now_db - np.fmax(state[h.FAST], SINR_FLOOR_DB)
    return (
        candidates == candidates[:, :1],
        state[h.LEFT] == 1,
        np.log(np.minimum((links.now_s - state[h.SERVED, :, :1]).round(4), 10) + 0.3),
        (now_db - now_db[:, :1]).clip(-10, 10),
        (trend_db - trend_db[:, :1]).clip(-10, 10),
        np.minimum(now_db.max(axis=1, keepdims=True) - now_db, 8),
        dominance_db,
        *quality,
        dominance_db[:, :1],
        *(values[:, :1] for values in quality),
        load - load[:, :1],
        heard.event[:, None],
        state[h.EVENTS, :, :1] == 1,
        has_quality,
        links.quality_is_rsrq[:, None],
    )


def _of_rsus(links: Links, candidates: Indices) -> tuple[Floats | Mask | Indices, ...]:
    """An RSU has one beam, and interferes only while it serves a vehicle."""
    rows, serving, cell = np.arange(len(candidates)), links.heard.serving, links.cell
    at, own, cells = (rows[:, None], candidates), (rows, serving), cell.max() + 1
    means_db = np.fmax(links.state[h.FAST : h.SLOW + 1], SINR_FLOOR_DB, dtype=np.float32)
    gains = linear(means_db)
    gain, own_gain = gains[:, at[0], candidates], gains[:, rows, serving, None]
    busy = links.others > 0
    busy[own] = False
    noise_now = (gains * busy).sum(axis=2, keepdims=True) + np.float32(NOISE)

    # A full cell can be had only if its vehicle moves. That is read as a swap, in which the RSU
    # left behind stays busy.
    moving, others = candidates != serving[:, None], links.others[at]
    full = moving & (others >= links.capacity[:, None])
    left_busy = full | (moving & (others[:, :1] > 0))
    noise = np.maximum(noise_now - gain * busy[at], np.float32(NOISE)) + own_gain * left_busy
    noise_db = decibels(noise)

    # The strain on the other vehicles if that RSU alone interfered
    caused = strain(own_gain[1:], gains[1:] + np.float32(NOISE))
    caused -= strain(own_gain[1:], np.full(1, NOISE, dtype=np.float32))
    caused[:, rows, serving] = 0
    harm, slow_harm = (
        np.minimum(np.bincount(cell.ravel(), part.ravel(), cells)[cell[at]] - part[at], 4)
        for part in caused
    )
    own_db = means_db[:, rows, serving]
    traits = own_db[1], own_db[1] - own_db[2], strain(own_gain[1], noise_now[1])[:, 0]
    occupant = [
        (np.bincount(cell[own], trait, cells)[cell[at]] - trait[:, None] * ~moving)
        / np.maximum(others, 1)
        for trait in traits
    ]
    return (
        np.ones(1),
        *noise_db,
        noise_db[1] - noise_db[2],
        means_db[1][at] - noise_db[1],
        strain(gain[1], noise[1]),
        harm,
        harm - slow_harm,
        full,
        np.minimum(others - full, 4),
        *occupant,
        links.capacity[:, None] > 1,
    )
