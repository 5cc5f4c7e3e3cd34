"""Algorithm 1 as `honor train` runs it, beside a plain PyTorch loop with the same loss.

python benchmarks/paper_training.py TRACES [STEPS]

The plain loop has one `nn.Sequential` per RSU, Adam at its defaults, and the exact CQL term as a
recursion over subsets that autograd differentiates. Both start from the same weights and draw the
same batches, so their losses must agree.
"""

import sys
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from torch import nn

from honor_training.datasets.dataset import load
from honor_training.evaluation.qos import COUNTED
from honor_training.recipes.paper import recipe
from honor_training.recipes.paper.network import PaperNetwork
from honor_training.recipes.paper.transitions import transitions


def branch(stack: nn.Sequential, rsu: int) -> nn.Sequential:
    layers = []
    for batched in stack[0], stack[2]:
        layer = nn.Linear(*batched.weight.shape[1:])
        layer.load_state_dict({"weight": batched.weight[rsu].T, "bias": batched.bias[rsu, 0]})
        layers.append(layer)
    return nn.Sequential(layers[0], nn.ReLU(), layers[1])


class PerBranch(nn.Module):
    def __init__(self, ours: PaperNetwork, rsus: int) -> None:
        super().__init__()
        self.mean, self.scale, self.aggregator = ours.mean, ours.scale, ours.aggregator
        self.extractors = nn.ModuleList(branch(ours.extractor, rsu) for rsu in range(rsus))
        self.estimators = nn.ModuleList(branch(ours.estimator, rsu) for rsu in range(rsus))

    def forward(self, state: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        state = (state - self.mean) * self.scale
        local = [f(state[:, u]).relu() * mask[:, u, None] for u, f in enumerate(self.extractors)]
        shared = self.aggregator(torch.cat(local, dim=1))
        q = [f(torch.cat([local[u], shared], dim=1)) for u, f in enumerate(self.estimators)]
        return torch.stack(q, dim=1) * mask[..., None]


def plain_logsumexp(q: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    samples, rsus, _ = q.shape
    peak = q.detach().amax(dim=2)
    weight = (q - peak[..., None]).exp()
    by_subset = torch.zeros(samples, 2**rsus)
    by_subset[:, 0] = 1
    for rsu in range(rsus):
        grown = torch.zeros_like(by_subset)
        for target in range(rsus):
            shape = samples, -1, 2, 2**target
            free = by_subset.view(shape)[:, :, 0]
            grown.view(shape)[:, :, 1] += free * weight[:, rsu, target, None, None]
        by_subset = torch.where(mask[:, rsu, None] > 0, grown, by_subset)
    return by_subset.sum(dim=1).log() + (peak * mask).sum(dim=1)


def timed(learner: recipe.Learner, steps: int) -> tuple[float, list[float]]:
    rng, start = np.random.default_rng(0), time.process_time()
    losses = [learner.step(step, steps, rng) for step in range(steps)]
    return (time.process_time() - start) / steps, losses


def main(traces: Path, steps: int) -> None:
    torch.set_num_threads(1)
    data = transitions(load([traces]).training, COUNTED)
    rsus, states = data.report.shape[1], torch.from_numpy(data.states)

    def network() -> PaperNetwork:
        torch.manual_seed(0)
        made = PaperNetwork(rsus, states.shape[1])
        made.mean, made.scale = states.mean(dim=0), 1 / states.std(dim=0)
        return made

    def learner(online: nn.Module) -> recipe.Learner:
        return recipe.Learner(online, data, recipe.Dual(recipe.MAX_LATENCY_MS, recipe.MIN_PDR))

    ours_s, ours = timed(learner(network()), steps)
    plain_learner = learner(PerBranch(network(), rsus))
    plain_learner.optimizer = torch.optim.Adam(
        plain_learner.online.parameters(), recipe.LEARNING_RATE
    )
    with patch.object(recipe, "joint_logsumexp", plain_logsumexp):
        plain_s, plain = timed(plain_learner, steps)
    np.testing.assert_allclose(ours[:50], plain[:50], rtol=1e-3)
    for name, seconds in ("ours", ours_s), ("plain", plain_s):
        print(
            f"{name:6}{seconds * 1000:6.1f} CPU ms a step, {seconds * recipe.STEPS:5.0f} s in all"
        )
    print(f"ratio {plain_s / ours_s:.1f}, over {steps} steps each")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else recipe.STEPS)
