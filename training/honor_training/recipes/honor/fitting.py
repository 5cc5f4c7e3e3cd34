"""Gradient steps on one round's samples."""

from collections.abc import Iterable, Mapping

import numpy as np
import torch

from honor.policies.model_file import Multipliers
from honor.policies.q_network.policy import HEADS, prices_for
from honor_training.recipes.honor.network import HEAD_UNITS, PairNetwork
from honor_training.recipes.honor.returns import Samples

BATCH = 64
HEAD_WEIGHT = 0.1
"""Of each head's own error, beside that of the priced sum which decides."""


def fit(
    network: PairNetwork,
    optimizer: torch.optim.Optimizer,
    samples: Samples,
    multipliers: Mapping[int, Multipliers],
    rates: Iterable[float],
    rng: np.random.Generator,
) -> list[float]:
    """One step per learning rate. Only differences between joint actions are fitted (Eq. 5)."""
    prices = np.empty((len(samples.sizes), 1, len(HEADS)), dtype=np.float32)
    for capacity in np.unique(samples.capacity).tolist():
        prices[samples.capacity == capacity] = prices_for(multipliers, capacity)
    # High multipliers at one capacity must not drown the samples of another.
    prices /= np.maximum(prices[..., 1:] @ np.array(HEAD_UNITS[1:]) / 2, 1)[..., None]
    # An action far below the best matters little, and its return is the noisiest.
    weights = (0.05 + 1 / (1 + (samples.regret / 2.5) ** 4))[..., None]
    starts, units = np.cumsum(samples.sizes) - samples.sizes, torch.tensor(HEAD_UNITS)
    losses = []
    for rate in rates:
        drawn = rng.integers(len(starts), size=BATCH)
        sizes = samples.sizes[drawn]
        sample = np.repeat(np.arange(BATCH), sizes)
        rows = np.arange(len(sample)) + (starts[drawn] - np.cumsum(sizes) + sizes)[sample]
        costs = network(torch.from_numpy(samples.features[rows]))
        picked = costs.take_along_dim(torch.from_numpy(samples.picks[rows])[..., None], dim=1)
        returns = torch.from_numpy(samples.returns[drawn])
        error = (-returns).index_add(0, torch.from_numpy(sample), picked)
        weight = torch.from_numpy(weights[drawn])
        error = error - (weight * error).sum(1, keepdim=True) / weight.sum(1, keepdim=True)
        priced = (error * torch.from_numpy(prices[drawn])).sum(2, keepdim=True)
        apart = ((error / units) ** 2).sum(2, keepdim=True)
        loss = (weight * (priced**2 + HEAD_WEIGHT * apart)).mean()
        optimizer.param_groups[0]["lr"] = rate
        optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        losses.append(loss.item())
    return losses
