"""Training that goes on from a model, of either format."""

import numpy as np
import torch

from honor.policies.model_file import Model, Prices, RadioName
from honor.policies.q_network.features import FEATURES
from honor.policies.q_network.scoring import PRICED, Pricing
from honor_training.recipes.export import stored_weights
from honor_training.recipes.honor.network import RADIOS, PairNetwork, stacked_name


def stored_network(model: Model, radio: RadioName) -> PairNetwork | None:
    """`None` if the model was not trained for that radio."""
    network = PairNetwork()
    if model.card.format == 1:
        return _widened(network, model) if radio == "rsu" else None
    if radio not in (trained.name for trained in model.card.radios):
        return None
    names = list(network.state_dict())
    stored = stored_weights(model, map(stacked_name, names))
    index = RADIOS.index(radio)
    network.load_state_dict({n: torch.tensor(stored[stacked_name(n)][index]) for n in names})
    return network


def _widened(network: PairNetwork, model: Model) -> PairNetwork:
    """Format 1 has a narrower network, on some of the features. The rest starts without effect."""
    state = network.state_dict()
    inputs = [FEATURES.index(name) for name in model.card.features]
    for name, given in stored_weights(model, state).items():
        own, weights = state[name], torch.tensor(given)
        if name in ("mean", "scale"):
            own.zero_()[inputs] = weights
        elif weights.ndim == 1:
            own[: len(weights)] = weights
        else:
            columns = inputs if name == "extractor.weight" else slice(weights.shape[1])
            own[: len(weights)].zero_()[:, columns] = weights
    return network


def starting_prices(model: Model, radio: RadioName, default: Prices) -> Prices:
    for trained in model.card.radios:
        if trained.name == radio:
            at = np.array([default.load]), np.array([default.shared])
            values = Pricing(trained, 1).prices_at(*at)[0, 1:].tolist()
            return default.model_copy(update=dict(zip(PRICED, values, strict=True)))
    for capacity, multipliers in sorted(model.card.multipliers.items()):
        if radio == "rsu" and (capacity > 1) == default.shared:
            return default.model_copy(update=multipliers.model_dump())
    return default
