"""The policy `honor` with a model of format 1, which has its own features: from SINR alone."""

import numpy as np

from honor._core import (
    FAILING_DB,
    FAMILIAR_FACTOR,
    FAMILIAR_MARGIN_DB,
    PATIENCE_S,
    PING_PONG_PRICE,
    RESCUE_LEAD_DB,
)
from honor.cells import Road
from honor.errors import InputError
from honor.policies.matching import LAST_RESORT, Floats, Indices, Mask, MatchingPolicy, floored
from honor.policies.model_file import Model
from honor.policies.q_network.crowd import Crowd
from honor.policies.q_network.features import CANDIDATES, NOISE, decibels, linear, strain
from honor.policies.q_network.tracks import MID, SLOW, Tracker, Tracks
from honor.policy import Policy
from honor.snapshot import Snapshot

HEADS = 3
FAMILIAR_SHARERS = 4
"""The most vehicles on one cell that these features were made and tested for."""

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


def candidates_of(level_db: Floats, serving: Indices) -> Indices:
    """Each vehicle's strongest cells, best first. The serving one is always among them."""
    count = min(CANDIDATES, level_db.shape[1])
    best = np.argsort(-level_db, axis=1, kind="stable")[:, :count]
    best[:, -1] = np.where((best == serving[:, None]).any(axis=1), best[:, -1], serving)
    return best


def pair_features(tracks: Tracks, sinr_db: Floats, crowd: Crowd) -> tuple[Indices, Floats]:
    """Vehicles by candidates, and the same by `FEATURES`."""
    rows, serving = crowd.rows, crowd.serving
    levels_db = tracks.means_db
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

    strain_now = strain(serving_gain, noise_now)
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
        strain(gain[..., MID], noise[..., MID]),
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
    return candidates, features


def _harm(crowd: Crowd, gains: Floats, serving_gain: Floats) -> Floats:
    """Vehicles by terms by cells: the strain on the other vehicles if that RSU alone interfered."""
    caused = strain(serving_gain[..., None], gains + np.float32(NOISE))
    caused -= strain(serving_gain[..., None], np.full(1, NOISE, dtype=np.float32))
    caused[crowd.rows, :, crowd.serving] = 0
    return crowd.over_others(caused)


def scores_of(
    model: Model, care: float, tracks: Tracks, sinr_db: Floats, crowd: Crowd, period_s: Floats
) -> tuple[Floats, dict[str, Mask]]:
    """Vehicles by cells, and by reason the vehicles for which the network cannot be trusted."""
    card, rows, level_db = model.card, crowd.rows, tracks.means_db[:, MID]
    capacities, index = np.unique(crowd.capacity, return_inverse=True)
    prices = np.stack([_prices(model, capacity, care) for capacity in capacities.tolist()])[index]
    candidates, features = pair_features(tracks, sinr_db, crowd)
    staying_q = -np.matmul(model.run(features=features), prices[..., None])[..., 0]
    staying_q -= staying_q.max(axis=1, keepdims=True)
    returning = candidates == tracks.left[:, None]
    move = (candidates != crowd.serving[:, None]) * (1 + PING_PONG_PRICE * returning)
    scores = level_db - np.float32(LAST_RESORT)
    scores[rows[:, None], candidates] = np.maximum(staying_q, -LAST_RESORT / 4) - move

    best_db, serving_db = level_db.max(axis=1), level_db[rows, crowd.serving]
    free_db = np.where(crowd.load < crowd.capacity[:, None], level_db, -np.inf).max(axis=1)
    settled, periods = tracks.weights[:, SLOW] > 4, period_s / card.slot_s
    failing = (serving_db < FAILING_DB) | (tracks.lossy_s > PATIENCE_S)
    low_db, high_db = np.add(card.familiar_db or (), (-FAMILIAR_MARGIN_DB, FAMILIAR_MARGIN_DB))
    return np.nan_to_num(scores), {
        "crowd": crowd.load[rows[:, None], candidates].max(axis=1) > FAMILIAR_SHARERS,
        "unfamiliar_input": (settled & ((best_db < low_db) | (best_db > high_db)))
        | ~np.isfinite(staying_q).all(axis=1),
        "failing_link": settled & failing & (free_db > serving_db + RESCUE_LEAD_DB),
        "report_period": (periods < 1 / FAMILIAR_FACTOR) | (periods > FAMILIAR_FACTOR),
    }


def _prices(model: Model, capacity: int, care: float) -> Floats:
    """Of each head, from the multipliers of the nearest capacity that was trained."""
    trained = model.card.multipliers
    chosen = trained[min(trained, key=lambda c: ((c > 1) != (capacity > 1), abs(c - capacity)))]
    return np.array([1, care * chosen.loss, care * chosen.latency], dtype=np.float32)


def check_model(model: Model) -> None:
    model.expect("honor", FEATURES)
    if not model.card.multipliers or model.card.familiar_db is None:
        raise InputError(f"model {model.path}: its card lacks the multipliers or the input range")
    model.probe((2, 3, HEADS), features=np.zeros((2, 3, len(FEATURES)), dtype=np.float32))


class HonorOfFormat1(MatchingPolicy):
    sees_unmeasured = True  # Their cells are still busy, and interfere.

    def __init__(self, road: Road, model: Model, care: float, fallback: bool) -> None:
        super().__init__(road)
        self._model, self.model_sha256 = model, model.sha256
        self._care, self._fallback = care, fallback
        self._tracker = Tracker(road.slot_s)

    def inherit(self, previous: Policy) -> None:
        if isinstance(previous, HonorOfFormat1) and previous.road.slot_s == self.road.slot_s:
            self._tracker, self.column = previous._tracker, previous.column

    def scores(self, snapshot: Snapshot, sinr_db: Floats, serving: Indices) -> Floats:
        tracks = self._tracker.update(snapshot, sinr_db, serving)
        capacity = np.full_like(serving, self.road.capacity)
        crowd = Crowd.of(np.zeros_like(serving), serving, capacity, sinr_db.shape[1])
        given_s = self.road.slot_s if snapshot.periods_s is None else snapshot.periods_s
        period_s = np.broadcast_to(given_s, len(serving))
        scores, reasons = scores_of(self._model, self._care, tracks, sinr_db, crowd, period_s)
        if self._fallback:
            vehicle = snapshot.reports.vehicle
            self.fallbacks = {v: why for why, at in reasons.items() for v in vehicle[at].tolist()}
        return scores
