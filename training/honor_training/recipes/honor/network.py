"""The Q-network of `honor`: Fig. 2's local and global features, with the weights shared."""

import torch
from torch import nn

from honor.policies.matching import Floats
from honor.policies.q_network.features import FEATURES
from honor.policies.q_network.policy import HEADS

WIDTH = 40
HEAD_UNITS = (1.0, 2.0, 100.0)
"""Roughly what one handover is worth in each head's unit."""


class PairNetwork(nn.Module):
    """From vehicles by candidates by `FEATURES`, to vehicles by candidates by `HEADS`."""

    mean: torch.Tensor
    scale: torch.Tensor
    units: torch.Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(len(FEATURES)))
        self.register_buffer("scale", torch.ones(len(FEATURES)))
        self.register_buffer("units", torch.tensor(HEAD_UNITS))
        self.extractor = nn.Linear(len(FEATURES), WIDTH)
        self.local = nn.Linear(WIDTH, WIDTH)
        self.aggregator = nn.Linear(WIDTH, WIDTH, bias=False)
        self.fusion = nn.Linear(WIDTH, WIDTH)
        self.estimator = nn.Linear(WIDTH, len(HEADS))

    def fit_scaling(self, features: Floats) -> None:
        flat = torch.from_numpy(features).reshape(-1, len(FEATURES))
        spread = flat.std(dim=0)
        self.mean = flat.mean(dim=0)
        # A feature that never varied taught nothing, and must not move a decision later.
        self.scale = torch.where(spread > 1e-4, 1 / spread.clamp(min=0.1), 0)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        local = self.extractor((features - self.mean) * self.scale).relu()
        # A maximum over the candidates knows neither their number nor their order.
        context = self.aggregator(local.amax(dim=1, keepdim=True))
        fused = self.fusion((self.local(local) + context).relu()).relu()
        costs: torch.Tensor = self.estimator(fused) * self.units
        return costs

    def predict(self, features: Floats) -> Floats:
        with torch.inference_mode():
            return self.forward(torch.from_numpy(features)).numpy()
