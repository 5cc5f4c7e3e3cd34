"""Algorithm 2: DDPG, trained online on the freeway with Table III's settings."""

import hashlib
import json
import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from honor.association import Association, handover_count
from honor.policies.huc.metrics import meter_for, pat_of
from honor.policies.huc.utility import linear, rate_bps_hz
from honor.policies.matching import Floats
from honor.policies.model_file import ModelCard
from honor.snapshot import Snapshot
from honor_sim.freeway import Freeway, open_freeway
from honor_training.huc.actor import RECIPE, THRESHOLD, Ddpg, Layout, Observer
from honor_training.recipes.checkpoint import Checkpoint
from honor_training.recipes.export import export
from honor_training.seeds import TRAINING_SEEDS, TUNING_SEEDS

STEPS = 36_000  # About the 400 episodes after which the paper finds it converged
HIDDEN = 30
ACTOR_RATE, CRITIC_RATE = 0.001, 0.002
NOISE, NOISE_DECAY = 2.0, 0.9995
BUFFER = 10_000
GAMMA = 0.9
BATCH = 32
TAU = 0.01
PENALTY = -1.0
# The paper leaves these out.
OU_THETA = 0.15
SELECTION_SEEDS = TUNING_SEEDS[:10]
REVIEW_EPISODES = 25


def _network(inputs: int, outputs: int, *last: nn.Module) -> nn.Sequential:
    hidden = (nn.Linear(inputs, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, HIDDEN), nn.ReLU())
    return nn.Sequential(*hidden, nn.Linear(HIDDEN, outputs), *last)


class Learner(nn.Module):
    """The four networks and the replay buffer: all that a checkpoint must hold."""

    buffer: Tensor

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        states, actions = len(layout.features), layout.actions
        self.actor = _network(states, actions, nn.Tanh())
        self.critic = _network(states + actions, 1)
        self.target_actor, self.target_critic = deepcopy(self.actor), deepcopy(self.critic)
        self.best_actor = deepcopy(self.actor)
        self._widths = [states + actions, 1, states]
        self.register_buffer("buffer", torch.zeros(BUFFER, sum(self._widths)))
        self._actors, self._critics = [*self.actor.parameters()], [*self.critic.parameters()]
        self._targets = [*self.target_actor.parameters(), *self.target_critic.parameters()]
        groups = [(self._actors, ACTOR_RATE), (self._critics, CRITIC_RATE)]
        self.optimizer = torch.optim.Adam([{"params": p, "lr": r} for p, r in groups], fused=True)

    @torch.no_grad()
    def act(self, states: Floats) -> Floats:
        actions: Floats = self.actor(torch.from_numpy(states)).numpy()
        return actions

    def update(self, rows: Tensor) -> float:
        """Lines 13 to 16, on these rows of the buffer. Returns the critic's loss."""
        taken, reward, after = torch.split(self.buffer[rows], self._widths, dim=1)
        with torch.no_grad():
            planned = torch.cat([after, self.target_actor(after)], dim=1)
            target = reward + GAMMA * self.target_critic(planned)  # Eq. 29
        loss = nn.functional.mse_loss(self.critic(taken), target)  # Eq. 28
        self._descend(loss, self._critics)
        state = taken[:, : after.shape[1]]
        value = self.critic(torch.cat([state, self.actor(state)], dim=1)).mean()
        self._descend(-value, self._actors)  # Eq. 33
        with torch.no_grad():
            torch._foreach_lerp_([*self._targets], [*self._actors, *self._critics], TAU)  # Eq. 31
        return loss.item()

    def _descend(self, loss: Tensor, parameters: list[nn.Parameter]) -> None:
        for parameter, slope in zip(parameters, torch.autograd.grad(loss, parameters), strict=True):
            parameter.grad = slope
        self.optimizer.step()
        for parameter in parameters:
            parameter.grad = None


@dataclass
class History:
    steps: int = 0
    rewards: list[float] = field(default_factory=list)
    """Eq. 36, summed over each episode."""
    rates_bps_hz: list[float] = field(default_factory=list)
    losses: list[tuple[int, float]] = field(default_factory=list)
    kept_episode: int = 0
    kept_pat: float | None = None
    """Of the actor that is kept, on the selection seeds."""


def reward_of(
    scenario: Freeway, snapshot: Snapshot, association: Association, infeasible: bool
) -> tuple[float, float]:
    """Eq. 36, and the mean rate."""
    utility, reports = scenario.utility, snapshot.vehicles
    clusters = [association.get(report.vehicle, report.serving) for report in reports]
    pairs = list(zip(reports, clusters, strict=True))
    rates = [rate_bps_hz(linear(r.sinr_db[c]) for c in to if c in r.sinr_db) for r, to in pairs]
    handovers = sum(handover_count(report.serving, to) for report, to in pairs)
    cost = utility.handover_price(scenario.cluster_size) * handovers
    penalty = PENALTY if infeasible or min(rates) < utility.min_rate_bps_hz else 0.0
    count = len(reports)
    return (utility.rate_price * sum(rates) - cost) / count + penalty, sum(rates) / count


def _episode(learner: Learner, scenario: Freeway, seed: int, last: int, history: History) -> None:
    """Lines 5 to 17. The road's end is a limit of time, not a state, so values run on past it."""
    random = np.random.default_rng([seed, len(history.rewards)])
    ran = open_freeway(scenario, TRAINING_SEEDS[random.integers(len(TRAINING_SEEDS))])
    layout = Layout.of_scenario(scenario)
    observer = Observer(ran, layout)
    snapshot = ran.step({})
    assert snapshot
    state, noise = observer.state(snapshot), random.normal(size=layout.actions)
    figures = []
    for _ in range(min(ran.slots - 1, last - history.steps)):
        # Ornstein-Uhlenbeck, held at unit variance (Eq. 34)
        noise *= 1 - OU_THETA
        noise += math.sqrt(1 - (1 - OU_THETA) ** 2) * random.normal(size=layout.actions)
        action = learner.act(state) + NOISE * NOISE_DECAY**history.steps * noise > THRESHOLD
        repair = observer.repair(snapshot, action)
        reward, rate = reward_of(scenario, snapshot, *repair)
        snapshot = ran.step(repair.association)
        assert snapshot
        before, state = state, observer.state(snapshot)
        row = np.concatenate([before, action, [reward], state])
        learner.buffer[history.steps % BUFFER] = torch.from_numpy(row)
        history.steps += 1
        rows = random.integers(min(history.steps, BUFFER), size=BATCH)
        figures.append((reward, rate, learner.update(torch.from_numpy(rows))))
    reward, rate, loss = np.mean(figures, axis=0).tolist()
    history.rewards.append(round(reward * len(figures), 3))
    history.rates_bps_hz.append(round(rate, 3))
    history.losses.append((history.steps, float(f"{loss:.4g}")))


def _mean_pat(learner: Learner, scenario: Freeway) -> float:
    total = 0.0
    for seed in SELECTION_SEEDS:
        ran = open_freeway(scenario, seed)
        policy, meter = Ddpg(ran, Layout.of_scenario(scenario), learner.act), meter_for(ran.road)
        association: Association = {}
        while snapshot := ran.step(association):
            meter.add(snapshot)
            association = policy.decide(snapshot)
        total += pat_of(meter.result())
    return total / len(SELECTION_SEEDS)


def train(
    scenario: Freeway,
    out: Path,
    steps: int | None = None,
    seed: int = 0,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> History:
    """One gradient step per slot. The same options give the same file, interrupted or not.

    DDPG does not improve steadily, so the file holds the actor that did best on the selection
    seeds, of those after every `REVIEW_EPISODES` episodes and the last.
    """
    from honor_training.recipes.train import writable

    steps = STEPS if steps is None else steps
    provenance = {"steps": steps, "seed": seed, "scenario": scenario.model_dump()}
    key = hashlib.sha256(json.dumps([RECIPE, provenance]).encode()).hexdigest()
    checkpoint, layout = Checkpoint(writable(out), key), Layout.of_scenario(scenario)
    torch.set_num_threads(1)
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        learner = Learner(layout)
    history = History(**(checkpoint.restore(learner, learner.optimizer) or {}))
    while history.steps < steps:
        _episode(learner, scenario, seed, steps, history)
        if len(history.rewards) % REVIEW_EPISODES == 0 or history.steps == steps:
            pat = _mean_pat(learner, scenario)
            if history.kept_pat is None or pat > history.kept_pat:
                history.kept_episode, history.kept_pat = len(history.rewards), pat
                learner.best_actor.load_state_dict(learner.actor.state_dict())
            checkpoint.save(learner, learner.optimizer, asdict(history))
        progress(history.steps, steps)
    card = ModelCard(
        recipe="huc-ddpg",
        features=layout.features,
        slot_s=scenario.slot_s,
        provenance=provenance | {k: v for k, v in asdict(history).items() if k != "losses"},
        loss_curve=tuple(history.losses),
    )
    export(learner.best_actor, {"state": torch.zeros(1, len(layout.features))}, card, out)
    checkpoint.path.unlink(missing_ok=True)
    return history
