"""Policy iteration on replayed logs, with multipliers that answer to the policy's own QoS."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch

from honor.policies.matching import Floats
from honor.policies.model_file import ModelCard, Multipliers
from honor.policies.q_network.features import CANDIDATES, FEATURES, MID
from honor.policies.q_network.policy import HEADS, check_model
from honor_training.datasets.episodes import Episode
from honor_training.evaluation.qos import delivery_source
from honor_training.recipes.export import export, load_weights
from honor_training.recipes.honor import steering
from honor_training.recipes.honor.fitting import fit
from honor_training.recipes.honor.intervals import MIN_UNITS
from honor_training.recipes.honor.link import LinkModel
from honor_training.recipes.honor.link_fit import fit_link, sample
from honor_training.recipes.honor.multipliers import INITIAL, Constraints, DualAscent, least_care
from honor_training.recipes.honor.network import PairNetwork
from honor_training.recipes.honor.replay import BATCH_VALUES, Batch, batches, drive, estimate_all
from honor_training.recipes.honor.returns import experience
from honor_training.recipes.job import Job

STEPS = 12_000
ROUND_STEPS = 600
ROUND_REPORTS = 250_000
POOL_REPORTS = 2_000_000
"""Each round replays a sample of this pool, on which `threshold` is replayed once."""
LEARNING_RATE = 3e-3
SHORT_REPORT_SHARE = 0.2
MOST_ROOM_FOR_PROOF = 4.0


def train(job: Job) -> None:
    episodes, rng = job.dataset.training, np.random.default_rng(job.seed)
    source = delivery_source(job.dataset.coverage)
    link = fit_link(episodes, source, job.seed)
    pool = sample(episodes, POOL_REPORTS, rng)
    constraints = Constraints.of(pool, link, job.limits)
    familiar = _familiar(sample(pool, ROUND_REPORTS, rng))

    torch.manual_seed(job.seed)
    network = PairNetwork()
    dual = DualAscent({episode.road.capacity: INITIAL for episode in pool})
    if job.start_from:
        check_model(job.start_from)
        load_weights(network, job.start_from)
        dual.multipliers |= job.start_from.card.multipliers
    optimizer = torch.optim.Adam(network.parameters(), fused=True)
    done, curve = 0, []
    if state := job.checkpoint.restore(network, optimizer):
        done, curve, dual = state["done"], state["curve"], DualAscent.from_state(state["dual"])
        job.note(f"resumed at step {done}")

    while done < job.steps:
        job.progress(done, job.steps)
        rng = np.random.default_rng([job.seed, 2, done])
        fresh = not done and not job.start_from
        chosen = _round_sample(pool, rng)
        batch = Batch.of([_thinned(pool[index], rng) for index in chosen])
        policy = _strongest if fresh else network.predict
        samples, figures = experience(batch, link, policy, dual.multipliers, familiar, rng)
        if fresh:
            network.fit_scaling(samples.features)
        else:
            whole = [pool[i] is episode for i, episode in zip(chosen, batch.episodes, strict=True)]
            dual.update(constraints, chosen[whole], figures[whole])
        steps = range(done, min(done + ROUND_STEPS, job.steps))
        peak = LEARNING_RATE / 3 if job.start_from else LEARNING_RATE
        rates = (peak * (0.51 + 0.5 * math.cos(math.pi * step / job.steps)) for step in steps)
        losses = fit(network, optimizer, samples, dual.multipliers, rates, rng)
        curve += [(s, float(np.mean(losses[s - done :][:100]))) for s in steps[::100]]
        done = steps.stop
        job.checkpoint.save(
            network, optimizer, {"done": done, "curve": curve, "dual": dual.state()}
        )
    job.progress(done, job.steps)

    multipliers = _calibrated(job, constraints, link, network.predict, dual.multipliers, familiar)
    card = ModelCard(
        recipe="honor",
        features=FEATURES,
        slot_s=familiar.period_s,
        multipliers=multipliers,
        familiar_db=familiar.level_db,
        link_model=link.to_card(),
        provenance=job.provenance | {"delivery": source},
        loss_curve=tuple(curve),
    )
    example = {"features": torch.zeros(2, CANDIDATES, len(FEATURES))}
    export(network, example, card, job.out, free_axes=2)


def _round_sample(pool: Sequence[Episode], rng: np.random.Generator) -> np.typing.NDArray[np.intp]:
    cells = max(len(episode.road.cells) for episode in pool)
    order = rng.permutation(len(pool))
    reports = np.cumsum([len(pool[index]) for index in order])
    return order[: np.searchsorted(reports, min(ROUND_REPORTS, BATCH_VALUES // cells)) + 1]


def _thinned(episode: Episode, rng: np.random.Generator) -> Episode:
    """Now and then, the episode as a node that lists only the strongest cells reports it."""
    if rng.random() >= SHORT_REPORT_SHARE:
        return episode
    rank = np.argsort(np.argsort(-episode.sinr_db.astype(np.float32), axis=1), axis=1)
    rank[np.arange(len(episode)), episode.serving] = 0
    return replace(episode, sinr_db=np.where(rank < rng.integers(4, 9), episode.sinr_db, np.nan))


def _strongest(features: Floats) -> Floats:
    """The first round's policy: the strongest cell, with 5 dB of hysteresis."""
    costs = np.zeros((*features.shape[:2], len(HEADS)), dtype=np.float32)
    costs[..., 0] = -features[..., FEATURES.index("mid_db")] / 5
    return costs


def _familiar(episodes: Sequence[Episode]) -> steering.Familiar:
    best_db = [
        slot.tracks.means_db[:, MID].max(axis=1)
        for batch in batches(episodes)
        for slot in drive(batch, None)
    ]
    low, high = np.quantile(np.concatenate(best_db), [0.0005, 0.9995])
    period_s = np.median(np.concatenate([episode.period_s for episode in episodes]))
    return steering.Familiar((float(low), float(high)), round(float(period_s), 4))


def _calibrated(
    job: Job,
    constraints: Constraints,
    link: LinkModel,
    network: Callable[[Floats], Floats],
    multipliers: Mapping[int, Multipliers],
    familiar: steering.Familiar,
) -> dict[int, Multipliers]:
    """Scale each capacity's multipliers to the least that meets the limits in every stratum.

    That puts the model so close to a limit that few held-out logs can prove it inside. So raise
    them until as many as there are probably will. Only their number is used: a verdict on logs
    that had chosen the multipliers would be too kind.
    """
    result, policy = dict(multipliers), partial(steering.learned, network, familiar=familiar)
    judged = Counter(stratum for stratum, _ in {(e.stratum, e.unit) for e in job.dataset.held_out})

    def worst_at(
        limits: Constraints, own: Mapping[int, Multipliers], units: Mapping[str, int], care: float
    ) -> float:
        figures = estimate_all(limits.episodes, link, policy(steering.scaled(own, care)))
        return limits.worst(figures, units)

    for capacity in sorted({episode.road.capacity for episode in constraints.episodes}):
        limits, own = constraints.at(capacity), {capacity: multipliers[capacity]}
        care, met = least_care(partial(worst_at, limits, own, {}))
        own = steering.scaled(own, care)
        if not met:
            job.note(f"no multipliers were found that meet the QoS limits at capacity {capacity}")
        elif any(judged[episode.stratum] >= MIN_UNITS for episode in limits.episodes):
            care, met = least_care(partial(worst_at, limits, own, judged))
            if met and 1 < care <= MOST_ROOM_FOR_PROOF:
                job.note(f"the multipliers were raised {care:.2g} times, to leave room for proof")
                own = steering.scaled(own, care)
        result |= own
    return result
