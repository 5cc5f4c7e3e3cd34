"""Fit the link model to what the logs say happened."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from honor.policies.matching import Floats
from honor_training.datasets.dataset import sample
from honor_training.datasets.episodes import Episode
from honor_training.evaluation.qos import lost_share
from honor_training.recipes.honor.rsu.link import INPUTS, LinkModel, served_inputs
from honor_training.recipes.honor.rsu.replay import batches, drive

WIDTH = 24
MAX_REPORTS = 2_000_000
MAX_STEPS = 6000
BATCH = 1024
LOWEST_LOGIT = -9.0


def observations(episodes: Sequence[Episode], source: str) -> tuple[Floats, Floats]:
    """Per report the link model's inputs, and (lost share, its weight, latency in ms)."""
    inputs: list[Floats] = []
    outcomes = []
    for batch in batches(episodes):
        inputs += [served_inputs(s.crowd, s.gains, s.moved, s.traffic) for s in drive(batch, None)]
        measured = [
            np.stack([*lost_share(episode, source), episode.scalar("latency_ms")], axis=1)
            for episode in batch.episodes
        ]
        outcomes.append(np.concatenate(measured, dtype=np.float32)[batch.order])
    return np.concatenate(inputs), np.concatenate(outcomes)


def fit_link(episodes: Sequence[Episode], source: str, seed: int) -> LinkModel:
    rng = np.random.default_rng([seed, 1])
    inputs, outcomes = observations(sample(episodes, MAX_REPORTS, rng), source)
    mean, scale = inputs.mean(axis=0, dtype=np.float64), inputs.std(axis=0, dtype=np.float64)
    # An input that never varied taught nothing, and must not move the prediction later.
    gain = np.where(scale > 1e-3, 1 / np.maximum(scale, 0.3), 0)
    x = torch.tensor((inputs - mean.astype(np.float32)) * gain.astype(np.float32))
    lost, weight, latency_ms = torch.tensor(outcomes).T
    weight = weight / weight.mean().clamp(min=1e-9)
    timed = ~latency_ms.isnan()
    typical_ms = float(latency_ms[timed].mean().clamp(min=1e-3)) if timed.any() else 1.0
    latency = latency_ms.nan_to_num() / typical_ms

    torch.manual_seed(seed)
    linears = nn.Linear(INPUTS, WIDTH), nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, 2)
    network = nn.Sequential(linears[0], nn.ReLU(), linears[1], nn.ReLU(), linears[2])
    steps = min(MAX_STEPS, 200 + len(x) // 100)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.01, fused=True)
    for step in range(steps):
        optimizer.param_groups[0]["lr"] = 0.01 * (1 - step / steps)
        rows = torch.from_numpy(rng.integers(len(x), size=BATCH))
        logit, log_latency = network(x[rows]).T
        # Logistic and Poisson losses: both are least at the mean, however skewed the values.
        loss = weight[rows] * (nn.functional.softplus(logit) - lost[rows] * logit)
        loss = loss + 0.1 * timed[rows] * (log_latency.exp() - latency[rows] * log_latency)
        # Clean links drain queues, so their mean loss is below 0 and would pull for ever.
        loss = loss + 0.1 * (LOWEST_LOGIT - logit).relu() ** 2
        optimizer.zero_grad()
        loss.mean().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()

    layers = [(layer.weight.detach().numpy().T, layer.bias.detach().numpy()) for layer in linears]
    layers[0] = layers[0][0] * gain[:, None], layers[0][1] - (mean * gain) @ layers[0][0]
    layers[-1] = layers[-1][0], layers[-1][1] + (0, np.log(typical_ms))
    if not timed.any():
        layers[-1][0][:, 1] = layers[-1][1][1] = 0
    return LinkModel(
        tuple((np.ascontiguousarray(w, np.float32), b.astype(np.float32)) for w, b in layers),
        weakest_db=float(np.quantile(inputs[:, 0], 0.001)),
    )
