"""Fig. 2 and Table I: one extractor and one estimator per RSU, and a shared aggregator."""

import torch
from torch import nn

LOCAL, AGGREGATED, GLOBAL, ESTIMATOR = 32, 256, 128, 64


class Branches(nn.Module):
    """One independent linear layer per RSU, run as one batched product."""

    def __init__(self, rsus: int, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = inputs**-0.5  # as nn.Linear
        self.weight = nn.Parameter(torch.empty(rsus, inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(rsus, 1, outputs).uniform_(-bound, bound))

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return torch.baddbmm(self.bias, values, self.weight)


class PaperNetwork(nn.Module):
    """From state (samples, RSUs, features) and mask, to Q_u(S, n) as (samples, RSUs, targets)."""

    mean: torch.Tensor
    scale: torch.Tensor

    def __init__(self, rsus: int, features: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("scale", torch.ones(features))
        relu = nn.ReLU(inplace=True)
        self.extractor = nn.Sequential(
            Branches(rsus, features, LOCAL), relu, Branches(rsus, LOCAL, LOCAL)
        )
        self.aggregator = nn.Sequential(
            nn.Linear(rsus * LOCAL, AGGREGATED), relu, nn.Linear(AGGREGATED, GLOBAL), relu
        )
        self.estimator = nn.Sequential(
            Branches(rsus, LOCAL + GLOBAL, ESTIMATOR), relu, Branches(rsus, ESTIMATOR, rsus)
        )

    def forward(self, state: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        gate = mask.transpose(0, 1).unsqueeze(2)
        local = self.extractor(((state - self.mean) * self.scale).transpose(0, 1)).relu() * gate
        shared = self.aggregator(local.transpose(0, 1).flatten(1))
        fused = torch.cat([local, shared.expand(local.shape[0], -1, -1)], dim=2)
        q: torch.Tensor = (self.estimator(fused) * gate).transpose(0, 1)
        return q
