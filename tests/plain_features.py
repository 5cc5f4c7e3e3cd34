"""What the compiled history and features of `honor` must compute, in NumPy.

Here a state is numbers by UEs by cells.
"""

import numpy as np

from honor.policies.q_network.features import (
    CANDIDATES,
    CELLULAR_CANDIDATES,
    FEATURES,
    NOISE,
    decibels,
    linear,
    strain,
)
from honor.snapshot import SINR_FLOOR_DB

CONSTANTS_S = np.array([0.1, 0.25, 0.8, 2.5, 10], dtype=np.float32)
QUICK, FAST, MID, SLOW = range(4)
QUICK_QUALITY, FAST_QUALITY, JITTER, SPREAD = range(4, 8)
MEANS = 8
_RATES = -1 / CONSTANTS_S[:, None, None]
_CONSTANT_OF_MEAN = [0, 1, 2, 3, 0, 1, 2, 4]
PEAK, SPAN, MEASURED, SERVED, LEFT, LOSSY, EVENTS = range(MEANS, MEANS + 7)
LOSSY_DB, SETTLED_S, SLOWEST_S, _FIRST_S = 6.0, 0.45, 2.0, 0.1


def advance(state, heard, now_s):
    """The state after these measurements. One that it has already taken changes nothing."""
    level_db = heard.level_db.astype(np.float32)
    known, is_serving = ~np.isnan(level_db), np.arange(state.shape[2]) == heard.serving[:, None]
    new, time_s = np.isnan(state[MEASURED]), now_s - heard.age_s
    elapsed_s = np.where(new, _FIRST_S, (time_s - state[MEASURED]).round(4)).astype(np.float32)
    renewed = known & (elapsed_s > 0)
    elapsed_s = np.where(renewed, elapsed_s, 0)
    span_s = np.fmax(state[SPAN], 0, dtype=np.float32) + elapsed_s

    # Dividing by the weight of the whole span leaves a young mean without bias.
    share = np.expm1(elapsed_s * _RATES) / np.expm1((span_s + 1e-9) * _RATES)
    means = state[:MEANS].astype(np.float32)
    values = np.empty_like(means)
    values[:QUICK_QUALITY], values[QUICK_QUALITY:JITTER] = level_db, heard.quality_db
    values[JITTER] = np.abs(level_db - np.where(new, level_db, means[QUICK]))
    values[SPREAD] = values[JITTER] ** 2
    np.copyto(means, values, where=np.isnan(means))
    np.copyto(values, means, where=np.isnan(values))
    means += share[_CONSTANT_OF_MEAN] * (values - means)

    after = np.empty_like(state)
    after[:MEANS], after[SPAN], slow_db = means, span_s, means[SLOW]
    after[PEAK] = np.where(span_s < SETTLED_S, slow_db, np.fmax(state[PEAK], slow_db))
    after[MEASURED] = np.where(renewed, time_s, state[MEASURED])
    served = ~np.isnan(state[SERVED])
    after[SERVED] = np.where(is_serving, np.fmin(state[SERVED], now_s), np.nan)
    after[LEFT] = np.where(served[is_serving][:, None], state[LEFT] == 1, served)
    after[LOSSY] = (np.fmax(state[LOSSY], 0) + elapsed_s) * (is_serving & (slow_db < LOSSY_DB))
    after[EVENTS] = ((state[EVENTS] == 1).any(axis=1) | heard.event)[:, None]
    after += np.where(known | is_serving, np.float32(0), np.float32(np.nan))
    return after


def pair_features(links, *, rsus):
    """With `rsus`, `links` must hold all the vehicles of a road, since they interfere."""
    heard, rows = links.heard, np.arange(len(links.cell))
    level_db = np.fmax(heard.level_db, SINR_FLOOR_DB).astype(np.float32)
    # Fast fading hides an RSU's rank in any one report. An RRC report is filtered already.
    rank = np.where(np.isnan(heard.level_db), -np.inf, links.state[MID] if rsus else level_db)
    rank[rows, heard.serving] = np.inf
    candidates = np.argsort(-rank, axis=1, kind="stable")[
        :, : CANDIDATES if rsus else CELLULAR_CANDIDATES
    ]
    candidates = np.where(rank[rows[:, None], candidates] > -np.inf, candidates, candidates[:, :1])
    at = rows[:, None], candidates
    state = links.state[:, rows[:, None], candidates]
    means = np.fmax(state[:MEANS], SINR_FLOOR_DB).astype(np.float32)
    now_db, (quick_db, fast_db, mid_db, slow_db) = level_db[at], means[:4]
    span_s, load = np.fmax(state[SPAN, :, :1], 0), np.log1p(links.others[at], dtype=np.float32)
    columns = (
        now_db,
        fast_db,
        mid_db,
        slow_db,
        now_db - quick_db,
        now_db - fast_db,
        mid_db - slow_db,
        np.fmax(state[PEAK] - slow_db, 0),
        mid_db.max(axis=1, keepdims=True) - mid_db,
        np.log(np.maximum(means[JITTER], 0) + 0.2),
        np.log(np.maximum(means[SPREAD, :, :2], 0).mean(axis=1, keepdims=True) + 0.1) / 2,
        -np.expm1(-span_s / CONSTANTS_S[SLOW]),
        np.fmax(heard.age_s[at], 0),
        np.log(np.minimum(links.period_s, SLOWEST_S))[:, None],
        load,
    )
    if rsus:
        particular, first = _of_rsus(links, candidates), FEATURES.index("rsu")
    else:
        particular = _of_cellular(links, level_db, candidates, state, load)
        first = FEATURES.index("serving")
    features = np.zeros((len(FEATURES), *candidates.shape), dtype=np.float32)
    for index, values in (*enumerate(columns), *enumerate(particular, first)):
        features[index] = values
    return candidates, features.transpose(1, 2, 0)


def _of_cellular(links, level_db, candidates, state, load):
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
            (quality_db - state[QUICK_QUALITY]).clip(-6, 6),
            (quality_db - state[FAST_QUALITY]).clip(-10, 10),
        )
    ]
    trend_db = now_db - np.fmax(state[FAST], SINR_FLOOR_DB)
    return (
        candidates == candidates[:, :1],
        state[LEFT] == 1,
        np.log(np.minimum((links.now_s - state[SERVED, :, :1]).round(4), 10) + 0.3),
        (now_db - now_db[:, :1]).clip(-10, 10),
        (trend_db - trend_db[:, :1]).clip(-10, 10),
        np.minimum(now_db.max(axis=1, keepdims=True) - now_db, 8),
        dominance_db,
        *quality,
        dominance_db[:, :1],
        *(values[:, :1] for values in quality),
        load - load[:, :1],
        heard.event[:, None],
        state[EVENTS, :, :1] == 1,
        has_quality,
        links.quality_is_rsrq[:, None],
    )


def _of_rsus(links, candidates):
    """An RSU has one beam, and interferes only while it serves a vehicle."""
    rows, serving, cell = np.arange(len(candidates)), links.heard.serving, links.cell
    at, own, cells = (rows[:, None], candidates), (rows, serving), cell.max() + 1
    means_db = np.fmax(links.state[FAST : SLOW + 1], SINR_FLOOR_DB, dtype=np.float32)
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
