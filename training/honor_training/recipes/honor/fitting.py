"""Gradient steps on one round's samples."""

from collections.abc import Iterable

import numpy as np
import torch

from honor_training.recipes.honor.network import HEAD_UNITS, PairNetwork
from honor_training.recipes.honor.samples import Samples

BATCH_ROWS = 320
HEAD_WEIGHT = 0.1
"""Of each head's own error, beside that of the priced sum which decides."""


def fit(
    network: PairNetwork,
    optimizer: torch.optim.Optimizer,
    samples: Samples,
    rates: Iterable[float],
    rng: np.random.Generator,
) -> list[float]:
    """One step per learning rate."""
    batches, losses = _Batches(samples), []
    for rate in rates:
        loss = batches.loss(network, rng)
        optimizer.param_groups[0]["lr"] = rate
        optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        losses.append(loss.item())
    return losses


class _Batches:
    def __init__(self, samples: Samples) -> None:
        self._samples, self._starts = samples, np.cumsum(samples.sizes) - samples.sizes
        self._count = max(round(BATCH_ROWS / samples.sizes.mean()), 1)
        self._units = np.array(HEAD_UNITS, dtype=np.float32)
        # High prices at one load must not drown the samples of another.
        service = samples.prices[:, 1:] @ self._units[1:]
        self._prices = (samples.prices / np.maximum(service / 2, 1)[:, None])[:, None]
        # An action far below the best matters little, and its return is the noisiest.
        self._weights = (0.05 + 1 / (1 + (samples.regret / 2.5) ** 4))[..., None]

    def loss(self, network: PairNetwork, rng: np.random.Generator) -> torch.Tensor:
        """Only differences between joint actions are fitted, where Eq. 5 fits their values."""
        samples, drawn = self._samples, rng.integers(len(self._starts), size=self._count)
        sizes, prices = samples.sizes[drawn], self._prices[drawn]
        sample = np.repeat(np.arange(len(drawn)), sizes)
        rows = np.arange(len(sample)) + (self._starts[drawn] - np.cumsum(sizes) + sizes)[sample]
        costs = network(torch.from_numpy(samples.features[rows]))
        picked = costs.take_along_dim(torch.from_numpy(samples.picks[rows])[..., None], dim=1)
        returns = torch.from_numpy(samples.returns[drawn])
        error = (-returns).index_add(0, torch.from_numpy(sample), picked)
        weight = torch.from_numpy(self._weights[drawn])
        error = error - (weight * error).sum(1, keepdim=True) / weight.sum(1, keepdim=True)
        priced = (error * torch.from_numpy(prices)).sum(2, keepdim=True)
        apart = ((error * torch.from_numpy((prices > 0) / self._units)) ** 2).sum(2, keepdim=True)
        return (weight * (priced**2 + HEAD_WEIGHT * apart)).mean()
