"""The link model: a slot's loss and latency, from the SINRs and from who was served where.

Reports give every cell's SINR whichever cell serves, so with this model a log tells what any
other association would have cost.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from honor.policies.matching import Floats, Mask, floored
from honor.policies.q_network.crowd import Crowd
from honor.policies.q_network.features import NOISE, decibels, linear
from honor.policies.q_network.tracks import MID, Tracks

INPUTS = 12
_LEVEL = 0  # Of the terms of `link_gains`


def link_gains(tracks: Tracks, sinr_db: Floats, before_db: Floats) -> Floats:
    """Vehicles by terms by cells. A slot lies between two reports, so both bear on it."""
    level = linear(tracks.means_db[:, MID])
    # Summed roots tell several weak interferers from one strong one.
    return np.stack(
        [level, linear(floored(sinr_db)), linear(floored(before_db)), np.sqrt(level)], 1
    )


def served_inputs(
    crowd: Crowd, gains: Floats, moved: Mask | bool, traffic: Floats | float
) -> Floats:
    at = crowd.rows, crowd.serving
    gain, interference = gains[crowd.rows, :, crowd.serving], crowd.interference(gains)
    # A weak link fills more symbols, and so interferes more often.
    sinr = gain[:, _LEVEL] / (interference[:, _LEVEL] + np.float32(NOISE))
    airtime = 1 / np.log2(2 + np.minimum(sinr, 300))
    others = crowd.per_cell(airtime)
    others[at] = 0
    inputs = np.empty((len(gain), INPUTS), dtype=np.float32)
    inputs[:, :3] = decibels(gain[:, :3] + np.float32(0.01))
    inputs[:, 3:7] = decibels(interference + np.float32(NOISE))
    inputs[:, 7] = decibels(np.einsum("vc,vc->v", gains[:, _LEVEL], others) + np.float32(NOISE / 5))
    inputs[:, 8] = crowd.load[at] - 1
    inputs[:, 9] = crowd.load[at] > 1
    inputs[:, 10] = moved
    inputs[:, 11] = traffic
    return inputs


@dataclass(frozen=True)
class LinkModel:
    layers: tuple[tuple[Floats, Floats], ...]
    """Weights and biases. ReLU between them; the first takes unscaled inputs."""
    weakest_db: float
    """The logs held next to no serving link with a lower smoothed SINR."""

    def __call__(self, inputs: Floats) -> Floats:
        """The expected lost share and latency in ms, on a new last axis."""
        values = inputs.reshape(-1, INPUTS)
        for weights, bias in self.layers[:-1]:
            values = values @ weights
            values += bias
            np.maximum(values, 0, out=values)
        values = np.exp(np.minimum(values @ self.layers[-1][0] + self.layers[-1][1], 7))
        values[:, 0] /= 1 + values[:, 0]
        return values.reshape(*inputs.shape[:-1], 2)

    def to_card(self) -> dict[str, Any]:
        layers = [[weights.tolist(), bias.tolist()] for weights, bias in self.layers]
        return {"layers": layers, "weakest_db": self.weakest_db}

    @staticmethod
    def from_card(stored: dict[str, Any]) -> "LinkModel":
        layers = tuple(
            (np.array(weights, dtype=np.float32), np.array(bias, dtype=np.float32))
            for weights, bias in stored["layers"]
        )
        return LinkModel(layers, stored["weakest_db"])
