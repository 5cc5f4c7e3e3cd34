"""The recipe `honor`: for each radio in the logs, policy iteration and then the least prices."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch

from honor.errors import InputError
from honor.policies.model_file import FORMAT, ModelCard, Radio
from honor.policies.q_network.features import CANDIDATES, FEATURES
from honor.policies.q_network.policy import check_model
from honor_training.datasets.dataset import Stretch, sample
from honor_training.evaluation.qos import delivery_source
from honor_training.recipes.export import export
from honor_training.recipes.honor.calibration import calibrated, check_care
from honor_training.recipes.honor.cellular.roads import CellularRoads
from honor_training.recipes.honor.iteration import iterate
from honor_training.recipes.honor.multipliers import Constraints, DualAscent, repriced
from honor_training.recipes.honor.network import RADIOS, EveryRadio, PairNetwork
from honor_training.recipes.honor.roads import Roads
from honor_training.recipes.honor.rsu.link_fit import fit_link
from honor_training.recipes.honor.rsu.roads import RsuRoads
from honor_training.recipes.honor.warm_start import starting_prices, stored_network
from honor_training.recipes.job import Job

STEPS = 12_000


class _Trained(NamedTuple):
    network: PairNetwork
    radio: Radio
    curve: Sequence[tuple[int, float]] = ()


def train(job: Job) -> None:
    data, first = job.dataset, job.start_from
    if first:
        check_model(first)
    check_care(job)
    if data.mistaken and data.training and data.training_drives:
        raise InputError(
            "some traces count packets and some do not, but the xApp could not tell those roads "
            "apart by their reports: train a model for each kind"
        )
    link_model, provenance = first.card.link_model if first else None, job.provenance
    logs: list[tuple[Roads[Any], Sequence[Any], Sequence[Any]]] = []
    if data.training:
        source = delivery_source(data.coverage)
        link = fit_link(data.training, source, job.seed)
        link_model, provenance = link.to_card(), provenance | {"delivery": source}
        logs.append((RsuRoads(link, source, job.limits), data.training, data.held_out))
    if data.training_drives:
        logs.append((CellularRoads(job.limits), data.training_drives, data.held_out_drives))

    def progress(number: int, done: int) -> None:
        job.progress(number * job.steps + done, len(logs) * job.steps)

    parts = [_trained(job, *each, partial(progress, n)) for n, each in enumerate(logs)]
    curve = [(n * job.steps + s, loss) for n, part in enumerate(parts) for s, loss in part.curve]
    for radio in first.card.radios if first else ():
        untouched = radio.name not in (part.radio.name for part in parts)
        if untouched and data.mistaken:
            job.note(
                f"the weights for {radio.name} roads are left out, or they would steer this one"
            )
        elif first and untouched and (network := stored_network(first, radio.name)):
            parts.append(_Trained(network, radio))
            provenance = provenance | {f"{radio.name}_from": first.card.provenance}
    parts.sort(key=lambda part: RADIOS.index(part.radio.name))
    card = ModelCard(
        format=FORMAT,
        recipe="honor",
        features=FEATURES,
        slot_s=parts[0].radio.period_s[0],
        radios=tuple(part.radio for part in parts),
        link_model=link_model if parts[0].radio.name == "rsu" else None,
        provenance=provenance,
        loss_curve=tuple(curve),
    )
    example = {"features": torch.zeros(2, CANDIDATES, len(FEATURES))}
    graph = EveryRadio({part.radio.name: part.network for part in parts})
    export(graph, example, card, job.out, free_axes=2)


def _trained(
    job: Job,
    roads: Roads[Stretch],
    episodes: Sequence[Stretch],
    held_out: Sequence[Stretch],
    progress: Callable[[int], None],
) -> _Trained:
    pool = sample(episodes, roads.pool_rows, np.random.default_rng(job.seed))
    radio, of_stratum = roads.survey(pool)
    strata = [[name for name, own in of_stratum.items() if own == point] for point in radio.prices]
    torch.manual_seed(job.seed)
    start = None
    if first := job.start_from:
        start = stored_network(first, roads.name)
        if start is None:
            job.note(f"{first.path} knows no {roads.name} roads, so those are learned afresh")
        for point, prices in enumerate(radio.prices):
            radio = repriced(radio, point, starting_prices(first, roads.name, prices))
    constraints, dual = (
        Constraints(pool, roads.baseline(pool), roads.rule),
        DualAscent(radio, strata),
    )
    if start is None:
        torch.manual_seed(job.seed)  # The same weights, whatever other radios the model keeps
    network, curve = iterate(job, roads, constraints, dual, start, progress)
    radio = calibrated(job, roads, constraints, held_out, dual, network.predict)
    return _Trained(network, radio, curve)
