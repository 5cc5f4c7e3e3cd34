"""The policy `honor`: a shared-weight Q-network and Hungarian matching, with `a3` behind it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import Field

from honor.cells import Road
from honor.errors import InputError
from honor.policies.matching import LAST_RESORT, Floats, Indices, Mask
from honor.policies.model_file import Model, Multipliers
from honor.policies.q_network.crowd import Crowd
from honor.policies.q_network.features import CONSTANTS_S, FEATURES, MID, SLOW, Pairs, pair_features
from honor.policies.spec import PolicySettings
from honor.policies.tracks import Tracks
from honor.policies.tuned import TrackingPolicy
from honor.snapshot import Snapshot

HEADS = ("handovers", "lost_slots", "latency_ms")
"""What the network predicts of a choice: each cost from then on, its harm to others included."""

PING_PONG_PRICE = 1.0
"""In handovers, on top of the one that it is."""
FAILING_DB = -3.0  # A lone link carries 5 Mb/s down to about 0 dB of reported SINR.
# The network learned from moving traffic, where a lossy link soon mends or ends. In a queue it
# does neither.
PATIENCE_S = 5.0
RESCUE_LEAD_DB = 10.0
FAMILIAR_MARGIN_DB = 6.0
FAMILIAR_SHARERS = 4
"""The most vehicles on one cell that the features of format 1 were made and tested for."""


class HonorSettings(PolicySettings):
    model: Path | None = None
    care: float = Field(default=1.0, ge=0.1, le=10)
    """Scales both multipliers: more buys delivery and latency with handovers."""
    fallback: bool = True


def prices_for(multipliers: Mapping[int, Multipliers], capacity: int, care: float = 1) -> Floats:
    """The price of each head, from the multipliers of the nearest capacity that was trained."""
    nearest = min(multipliers, key=lambda c: ((c > 1) != (capacity > 1), abs(c - capacity)))
    chosen = multipliers[nearest]
    return np.array([1, care * chosen.loss, care * chosen.latency], dtype=np.float32)


@dataclass(frozen=True)
class Scored:
    scores: Floats
    """Vehicles by cells."""
    pairs: Pairs
    costs: Floats
    """Vehicles by candidates by `HEADS`."""
    staying_q: Floats
    """Vehicles by candidates: the Q-value of being there, before the handover that it takes."""


def move_prices(candidates: Indices, serving: Indices, left: Indices) -> Floats:
    """Shaped like `candidates`: 0 to stay, 1 for a handover, and more for a ping-pong."""
    returning = candidates == left[..., None]
    prices: Floats = (candidates != serving[..., None]) * (1 + PING_PONG_PRICE * returning)
    return prices


def q_scores(
    network: Callable[[Floats], Floats],
    prices: Floats,
    tracks: Tracks,
    sinr_db: Floats,
    crowd: Crowd,
) -> Scored:
    """Q_v(S, A_v) of Eq. 4: minus the priced costs to come, and minus the price of a move now."""
    pairs = pair_features(tracks, sinr_db, crowd)
    costs = network(pairs.features)
    staying_q = -np.matmul(costs, prices[..., None])[..., 0]
    staying_q -= staying_q.max(axis=1, keepdims=True)
    scores = tracks.means_db[:, MID] - np.float32(LAST_RESORT)
    move = move_prices(pairs.candidates, crowd.serving, tracks.left)
    scores[crowd.rows[:, None], pairs.candidates] = np.maximum(staying_q, -LAST_RESORT / 4) - move
    return Scored(scores, pairs, costs, staying_q)


def untrusted(
    scored: Scored, tracks: Tracks, crowd: Crowd, familiar_db: tuple[float, float], periods: Floats
) -> dict[str, Mask]:
    """By reason, the vehicles for which the network cannot be trusted.

    `periods` is the time between each one's reports, as a multiple of that in training.
    """
    level_db = tracks.means_db[:, MID]
    best_db, serving_db = level_db.max(axis=1), level_db[crowd.rows, crowd.serving]
    free_db = np.where(crowd.load < crowd.capacity[:, None], level_db, -np.inf).max(axis=1)
    settled = tracks.weights[:, SLOW] > 4
    failing = (serving_db < FAILING_DB) | (tracks.lossy_s > PATIENCE_S)
    low_db, high_db = familiar_db[0] - FAMILIAR_MARGIN_DB, familiar_db[1] + FAMILIAR_MARGIN_DB
    sharers = crowd.load[crowd.rows[:, None], scored.pairs.candidates]
    return {
        "crowd": sharers.max(axis=1) > FAMILIAR_SHARERS,
        "unfamiliar_input": (settled & ((best_db < low_db) | (best_db > high_db)))
        | ~np.isfinite(scored.staying_q).all(axis=1),
        "failing_link": settled & failing & (free_db > serving_db + RESCUE_LEAD_DB),
        # The running means count seconds, so a period up to twice off only changes their noise.
        "report_period": (periods < 0.5) | (periods > 2),
    }


def check_model(model: Model) -> None:
    model.expect("honor", FEATURES)
    if not model.card.multipliers or model.card.familiar_db is None:
        raise InputError(f"model {model.path}: its card lacks the multipliers or the input range")
    model.probe((2, 3, len(HEADS)), features=np.zeros((2, 3, len(FEATURES)), dtype=np.float32))


class Honor(TrackingPolicy):
    sees_unmeasured = True  # Their cells are still busy, and interfere.

    def __init__(self, road: Road, model: Model, settings: HonorSettings) -> None:
        super().__init__(road, CONSTANTS_S)
        check_model(model)
        self._model, self.model_sha256 = model, model.sha256
        self._prices = prices_for(model.card.multipliers, road.capacity, settings.care)
        self._familiar_db = model.card.familiar_db if settings.fallback else None

    def scores(self, snapshot: Snapshot, sinr_db: Floats, serving: Indices) -> Floats:
        tracks = self.tracker.update(snapshot, sinr_db, serving)
        capacity = np.full_like(serving, self.road.capacity)
        crowd = Crowd.of(np.zeros_like(serving), serving, capacity, sinr_db.shape[1])
        scored = q_scores(self._network, self._prices, tracks, sinr_db, crowd)
        if self._familiar_db is None:
            return scored.scores
        period_s = self.road.slot_s if snapshot.periods_s is None else snapshot.periods_s
        periods = np.broadcast_to(period_s / self._model.card.slot_s, len(serving))
        reasons = untrusted(scored, tracks, crowd, self._familiar_db, periods)
        vehicle = snapshot.reports.vehicle
        self.fallbacks = {v: why for why, rows in reasons.items() for v in vehicle[rows].tolist()}
        return np.nan_to_num(scored.scores)

    def _network(self, features: Floats) -> Floats:
        return self._model.run(features=features)
