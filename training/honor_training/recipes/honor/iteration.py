"""Policy iteration for one radio: drive the logs, fit the network, and adjust the prices."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from honor.errors import InputError
from honor.policies.matching import Floats
from honor.policies.model_file import Radio
from honor.policies.q_network.features import FEATURES
from honor.policies.q_network.scoring import HEADS
from honor_training.datasets.dataset import Stretch
from honor_training.recipes.honor.fitting import fit
from honor_training.recipes.honor.multipliers import Constraints, DualAscent
from honor_training.recipes.honor.network import PairNetwork
from honor_training.recipes.honor.roads import Roads
from honor_training.recipes.honor.samples import Samples
from honor_training.recipes.job import Job

ROUND_STEPS = 400
KEPT_ROUNDS = 4
"""The samples of so many rounds are fitted together, since one round's are too noisy."""
LEARNING_RATE = 3e-3
WEIGHT_DECAY = 0.1


def iterate(
    job: Job,
    roads: Roads[Stretch],
    constraints: Constraints[Stretch],
    dual: DualAscent,
    start: PairNetwork | None,
    progress: Callable[[int], None],
) -> tuple[PairNetwork, list[tuple[int, float]]]:
    """The network, and the curve of its loss. `dual` is brought up to date."""
    network, checkpoint = start or PairNetwork(), job.checkpoint.of(roads.name)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    done, curve = 0, []
    recent: list[Samples] = []
    if state := checkpoint.restore(network, optimizer):
        done, curve = state["done"], state["curve"]
        recent = _restored(state)
        dual.radio, dual.residuals = Radio.model_validate(state["radio"]), state["residuals"]
        job.note(f"resumed at step {done}")

    while done < job.steps:
        progress(done)
        rng, untrained = np.random.default_rng([job.seed, 2, done]), not (start or done)
        policy = _strongest if untrained else network.predict
        samples, index, figures = roads.experience(constraints.episodes, policy, dual.radio, rng)
        if not len(samples.sizes) and not recent:
            raise InputError(
                "the traces hold nothing to learn from: no UE ever has two cells to choose between"
            )
        if untrained:
            network.fit_scaling(samples.features)
        else:
            dual.update(constraints.residuals(index, figures))
        recent = [*recent, samples][-KEPT_ROUNDS:]
        steps = range(done, min(done + ROUND_STEPS, job.steps))
        peak = LEARNING_RATE / 3 if start else LEARNING_RATE
        rates = (peak * (0.51 + 0.5 * math.cos(math.pi * step / job.steps)) for step in steps)
        losses = fit(network, optimizer, Samples.joined(recent), rates, rng)
        curve += [(s, float(np.mean(losses[s - done :][:100]))) for s in steps[::100]]
        done = steps.stop
        state = {"done": done, "curve": curve, "rounds": len(recent)}
        state |= {"radio": dual.radio.model_dump(), "residuals": dual.residuals}
        for number, some in enumerate(recent):
            state |= {f"{number}/{name}": values for name, values in vars(some).items()}
        checkpoint.save(network, optimizer, state)
    progress(done)
    return network, curve


def _restored(state: dict[str, Any]) -> list[Samples]:
    return [
        Samples(*(state[f"{number}/{name}"] for name in Samples.__match_args__))
        for number in range(state["rounds"])
    ]


def _strongest(features: Floats) -> Floats:
    """The first round's policy: the strongest cell, by 5 dB between RSUs and 1.5 dB elsewhere."""
    costs = np.zeros((*features.shape[:2], len(HEADS)), dtype=np.float32)
    mid_db, now_db, rsu = (features[..., FEATURES.index(n)] for n in ("mid_db", "sinr_db", "rsu"))
    costs[..., 0] = -np.where(rsu, mid_db / 5, now_db / 1.5)
    return costs
