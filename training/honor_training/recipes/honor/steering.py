"""The policies as replay drives them: the same scores, for many roads at once."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from honor.policies.matching import Floats, Indices
from honor.policies.model_file import Model, Multipliers
from honor.policies.q_network.policy import Scored, prices_for, q_scores, untrusted
from honor.policies.threshold import threshold_scores
from honor_training.recipes.honor.replay import Slot, Steering, matched, matched_with_fallback


class Familiar(NamedTuple):
    """What training saw. Outside it, the fallback decides."""

    level_db: tuple[float, float]
    period_s: float


def threshold(slot: Slot) -> Indices:
    return matched(slot, threshold_scores(slot.sinr_db, slot.crowd.serving))


def scored(
    slot: Slot, network: Callable[[Floats], Floats], multipliers: Mapping[int, Multipliers]
) -> Scored:
    capacities, index = np.unique(slot.crowd.capacity, return_inverse=True)
    prices = np.stack([prices_for(multipliers, capacity) for capacity in capacities.tolist()])
    return q_scores(network, prices[index], slot.tracks, slot.sinr_db, slot.crowd)


def chosen(slot: Slot, result: Scored, familiar: Familiar | None) -> Indices:
    if familiar is None:
        return matched(slot, result.scores)
    reasons = untrusted(
        result, slot.tracks, slot.crowd, familiar.level_db, slot.period_s / familiar.period_s
    )
    return matched_with_fallback(slot, result.scores, np.any(list(reasons.values()), axis=0))


def learned(
    network: Callable[[Floats], Floats],
    multipliers: Mapping[int, Multipliers],
    familiar: Familiar | None,
) -> Steering:
    def steer(slot: Slot) -> Indices:
        return chosen(slot, scored(slot, network, multipliers), familiar)

    return steer


def of_model(model: Model, care: float = 1, fallback: bool = True) -> Steering:
    card = model.card
    return learned(
        lambda features: model.run(features=features),
        scaled(model.card.multipliers, care),
        Familiar(card.familiar_db, card.slot_s) if fallback and card.familiar_db else None,
    )


def scaled(multipliers: Mapping[int, Multipliers], factor: float) -> dict[int, Multipliers]:
    return {
        capacity: Multipliers(loss=prices.loss * factor, latency=prices.latency * factor)
        for capacity, prices in multipliers.items()
    }
