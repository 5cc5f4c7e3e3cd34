"""The policies as replay drives them: the same scores, for many roads at once."""

from collections.abc import Callable, Mapping

import numpy as np

from honor.policies.matching import Floats, Indices
from honor.policies.model_file import Model, Multipliers
from honor.policies.q_network.policy import Scored, guarded, prices_for, q_scores
from honor.policies.rules import threshold_scores
from honor_training.recipes.honor.replay import Slot, Steering, matched


def threshold(slot: Slot) -> Indices:
    return matched(slot, threshold_scores(slot.sinr_db, slot.crowd.serving))


def scored(
    slot: Slot, network: Callable[[Floats], Floats], multipliers: Mapping[int, Multipliers]
) -> Scored:
    capacities, index = np.unique(slot.crowd.capacity, return_inverse=True)
    prices = np.stack([prices_for(multipliers, capacity) for capacity in capacities.tolist()])
    return q_scores(network, prices[index], slot.tracks, slot.sinr_db, slot.crowd)


def learned(
    network: Callable[[Floats], Floats],
    multipliers: Mapping[int, Multipliers],
    familiar_db: tuple[float, float] | None,
) -> Steering:
    def steer(slot: Slot) -> Indices:
        result = scored(slot, network, multipliers)
        if familiar_db:
            result = guarded(result, slot.tracks, slot.crowd, familiar_db)
        return matched(slot, result.scores)

    return steer


def of_model(model: Model, care: float = 1, fallback: bool = True) -> Steering:
    return learned(
        lambda features: model.run(features=features),
        scaled(model.card.multipliers, care),
        model.card.familiar_db if fallback else None,
    )


def scaled(multipliers: Mapping[int, Multipliers], factor: float) -> dict[int, Multipliers]:
    return {
        capacity: Multipliers(loss=prices.loss * factor, latency=prices.latency * factor)
        for capacity, prices in multipliers.items()
    }
