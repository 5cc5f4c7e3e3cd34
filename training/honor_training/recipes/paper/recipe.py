"""Algorithm 1, with Table I's values."""

import copy
import math
from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment

from honor.cells import format_cell
from honor.errors import InputError
from honor.policies.matching import Floats, Indices
from honor.policies.model_file import ModelCard, Multipliers
from honor.policies.paper import LINK_FIELDS, check_model, feature_names
from honor_training.evaluation.qos import delivery_source
from honor_training.recipes.export import export, load_weights
from honor_training.recipes.job import Job
from honor_training.recipes.paper.network import PaperNetwork
from honor_training.recipes.paper.permanent import MAX_RSUS, joint_logsumexp
from honor_training.recipes.paper.transitions import Transitions, transitions

STEPS = 20_000
BATCH = 128
DISCOUNT = 0.99  # gamma
SOFT_UPDATE = 0.005  # xi
CQL_WEIGHT = 1.0  # alpha
FIRST_HANDOVER_SHARE = 0.5  # rho_0
HANDOVER_WEIGHT = 1.0  # delta
LEARNING_RATE = 5e-5
DUAL_STEP = 0.001  # eta_lambda and eta_mu
MAX_LATENCY_MS = 10.0
MIN_PDR = 0.99
CHECKPOINT_STEPS = 500


def handover_share(step: int, steps: int, dataset_share: float) -> float:
    """Rho(i), annealed by a cosine from rho_0 to the dataset's own share (section III-C2)."""
    fade = (1 + math.cos(math.pi * step / max(steps - 1, 1))) / 2
    return dataset_share + (FIRST_HANDOVER_SHARE - dataset_share) * fade


def best_actions(q: Floats, mask: Floats) -> Indices:
    """Eq. 6's arg max over the feasible joint actions. An idle RSU's row of Q is all 0."""
    return np.stack(
        [linear_sum_assignment(sample, maximize=True)[1] for sample in q * mask[..., None]]
    )


def joint_q(q: torch.Tensor, mask: torch.Tensor, action: Indices) -> torch.Tensor:
    """Eq. 4."""
    return (q.take_along_dim(torch.from_numpy(action)[..., None], dim=2)[..., 0] * mask).sum(dim=1)


@dataclass
class Dual:
    """Lambda and mu, with the limits that they price."""

    max_latency_ms: float
    min_pdr: float
    latency: float = 0.0
    loss: float = 0.0

    def reward(self, outcome: Floats) -> Floats:
        """Eq. 3."""
        late_ms = np.maximum(outcome[:, 1] - self.max_latency_ms, 0)
        lost = np.maximum(self.min_pdr - outcome[:, 2], 0)
        reward: Floats = -(outcome[:, 0] + self.latency * late_ms + self.loss * lost)
        return reward

    def update(self, outcome: Floats) -> None:
        """Eq. 11 and 12. They average the logs, so they never see the policy."""
        _, latency_ms, pdr = outcome.mean(axis=0).tolist()
        self.latency = max(self.latency + DUAL_STEP * (latency_ms - self.max_latency_ms), 0)
        self.loss = max(self.loss + DUAL_STEP * (self.min_pdr - pdr), 0)


def weighted_loss(
    online: torch.nn.Module, target: torch.nn.Module, data: Transitions, slots: Indices, dual: Dual
) -> torch.Tensor:
    """Eq. 10. The logged action's Q stands inside Eq. 9's weighted sum."""
    state, mask = map(torch.from_numpy, data.state(slots))
    next_state, next_mask = map(torch.from_numpy, data.state(slots + 1))
    with torch.no_grad():
        greedy = best_actions(online(next_state, next_mask).numpy(), next_mask.numpy())
        onward = joint_q(target(next_state, next_mask), next_mask, greedy)
        reward = torch.from_numpy(dual.reward(data.outcome[slots]))
        y = reward + DISCOUNT * torch.from_numpy(~data.terminal[slots]) * onward  # Eq. 6
    q = online(state, mask)
    logged = joint_q(q, mask, data.action[slots])
    weight = 1 + HANDOVER_WEIGHT * torch.from_numpy(data.outcome[slots, 0] > 0)
    terms = (logged - y) ** 2 + CQL_WEIGHT * (joint_logsumexp(q, mask) - logged)
    loss: torch.Tensor = (weight * terms).sum() / weight.sum()
    return loss


class Learner:
    """Lines 5 to 10 of Algorithm 1."""

    def __init__(self, online: torch.nn.Module, data: Transitions, dual: Dual) -> None:
        self.online, self.target = online, copy.deepcopy(online).requires_grad_(False)
        self.networks = torch.nn.ModuleList([self.online, self.target])
        self.optimizer = torch.optim.Adam(online.parameters(), LEARNING_RATE, fused=True)
        self.data, self.dual = data, dual
        self._weights = list(self.target.parameters()), list(self.online.parameters())
        moved = data.outcome[data.usable, 0] > 0
        self._handovers, self._others = data.usable[moved], data.usable[~moved]
        if not len(self._handovers) or not len(self._others):
            raise InputError(
                f"the traces hold nothing for honor-paper to learn from: {len(data.usable)} of "
                f"{data.slots} slots are one-to-one, {len(self._handovers)} with a handover"
            )

    def draw(self, step: int, steps: int, rng: np.random.Generator) -> Indices:
        share = handover_share(step, steps, len(self._handovers) / len(self.data.usable))
        count = rng.binomial(BATCH, share)
        return np.concatenate(
            [rng.choice(self._handovers, count), rng.choice(self._others, BATCH - count)]
        )

    def step(self, step: int, steps: int, rng: np.random.Generator) -> float:
        slots = self.draw(step, steps, rng)
        loss = weighted_loss(self.online, self.target, self.data, slots, self.dual)
        self.optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        self.optimizer.step()
        with torch.no_grad():
            for follower, leader in zip(*self._weights, strict=True):
                follower.lerp_(leader, SOFT_UPDATE)
        self.dual.update(self.data.outcome[rng.choice(self.data.usable, BATCH)])
        return loss.item()


def train(job: Job) -> None:
    road, coverage = job.dataset.training[0].road, job.dataset.coverage
    rsus, names = len(road.cells), feature_names(len(road.cells))
    if rsus > MAX_RSUS:
        raise InputError(f"honor-paper's exact CQL term takes {MAX_RSUS} RSUs at most, not {rsus}")
    if lacking := [name for name in LINK_FIELDS if not coverage.has(name)]:
        raise InputError(f"honor-paper's state needs {', '.join(lacking)}, which the traces lack")
    source = delivery_source(coverage)
    data = transitions(job.dataset.training, source)
    job.note(f"{len(data.usable)} of {data.slots} training slots fit the paper's one-to-one model")

    torch.manual_seed(job.seed)
    network = PaperNetwork(rsus, len(names))
    states = torch.from_numpy(data.states[:-1])
    network.mean, network.scale = states.mean(dim=0), 1 / states.std(dim=0).clamp(min=1)
    if job.start_from:
        check_model(job.start_from)
        load_weights(network, job.start_from)
    limits = job.limits
    dual = Dual(limits.max_latency_ms or MAX_LATENCY_MS, limits.min_pdr or MIN_PDR)
    learner = Learner(network, data, dual)
    done, curve = 0, []
    if state := job.checkpoint.restore(learner.networks, learner.optimizer):
        done, curve, (dual.latency, dual.loss) = state["done"], state["curve"], state["dual"]
        job.note(f"resumed at step {done}")

    for start in range(done, job.steps, CHECKPOINT_STEPS):
        rng = np.random.default_rng([job.seed, start])
        steps = range(start, min(start + CHECKPOINT_STEPS, job.steps))
        losses = []
        for step in steps:
            losses.append(learner.step(step, job.steps, rng))
            job.progress(step + 1, job.steps)
        curve += [(step, float(np.mean(losses[step - start :][:100]))) for step in steps[::100]]
        state = {"done": steps.stop, "curve": curve, "dual": [dual.latency, dual.loss]}
        job.checkpoint.save(learner.networks, learner.optimizer, state)

    card = ModelCard(
        recipe="honor-paper",
        features=names,
        slot_s=road.slot_s,
        cells=tuple(map(format_cell, road.cells)),
        multipliers={1: Multipliers(loss=dual.loss, latency=dual.latency)},
        provenance=job.provenance | {"delivery": source},
        loss_curve=tuple(curve),
    )
    example = {"state": torch.zeros(2, rsus, len(names)), "mask": torch.ones(2, rsus)}
    export(network, example, card, job.out)
