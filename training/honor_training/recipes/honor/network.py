"""The Q-network of `honor`: Fig. 2's local and global features, with the weights shared."""

from collections.abc import Mapping
from typing import get_args

import torch
from torch import nn
from torch.nn.functional import linear

from honor.policies.matching import Floats
from honor.policies.model_file import RadioName
from honor.policies.q_network.features import FEATURES
from honor.policies.q_network.scoring import HEADS

WIDTH = 64
HEAD_UNITS = (1.0, 2.0, 100.0, 0.2, 1.0)
"""Roughly what one handover is worth in each head's unit."""
RADIOS: tuple[RadioName, ...] = get_args(RadioName)


def _costs(weights: Mapping[str, torch.Tensor], features: torch.Tensor) -> torch.Tensor:
    """From UEs by candidates by `FEATURES`, to UEs by candidates by `HEADS`."""

    def layer(name: str, values: torch.Tensor) -> torch.Tensor:
        return linear(values, weights[f"{name}.weight"], weights.get(f"{name}.bias"))

    local = layer("extractor", (features - weights["mean"]) * weights["scale"]).relu()
    # A maximum over the candidates knows neither their number nor their order.
    context = layer("aggregator", local.amax(dim=1, keepdim=True))
    fused = layer("fusion", (layer("local", local) + context).relu()).relu()
    return layer("estimator", fused) * weights["units"]


class PairNetwork(nn.Module):
    """The weights for one radio."""

    mean: torch.Tensor
    scale: torch.Tensor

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
        return _costs(self.state_dict(keep_vars=True), features)

    def predict(self, features: Floats) -> Floats:
        with torch.inference_mode():
            return self.forward(torch.from_numpy(features)).numpy()


class EveryRadio(nn.Module):
    """The graph of a model file. The feature `rsu` picks the weights.

    One set for both radios made 5% more handovers on macro cells. With a set each, training on the
    logs of one also leaves the other as it was.
    """

    def __init__(self, networks: Mapping[RadioName, PairNetwork]) -> None:
        super().__init__()
        sets = [networks.get(name, next(iter(networks.values()))).state_dict() for name in RADIOS]
        self._names = list(sets[0])
        for name in self._names:
            self.register_buffer(stacked_name(name), torch.stack([each[name] for each in sets]))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        radio = (1 - features[0, 0, FEATURES.index("rsu")]).long()
        weights = {name: self.get_buffer(stacked_name(name))[radio] for name in self._names}
        return _costs(weights, features)


def stacked_name(name: str) -> str:
    return name.replace(".", "_")
