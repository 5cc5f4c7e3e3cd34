"""The last step of training: the least prices that meet the limits in every stratum."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product

from honor.errors import InputError
from honor.policies.model_file import Radio
from honor.policies.q_network.scoring import Network
from honor_training.datasets.dataset import Stretch
from honor_training.recipes.honor.intervals import MIN_UNITS
from honor_training.recipes.honor.multipliers import Constraints, DualAscent, least_care, scaled
from honor_training.recipes.honor.roads import Roads
from honor_training.recipes.job import Job

MOST_ROOM_FOR_PROOF = 4.0


def calibrated(
    job: Job,
    roads: Roads[Stretch],
    constraints: Constraints[Stretch],
    held_out: Sequence[Stretch],
    dual: DualAscent,
    network: Network,
) -> Radio:
    """The least prices put a model so close to a limit that few held-out logs can prove it inside.

    So they are raised until as many as there are probably will. Only their number is used: a
    verdict on logs that had chosen the prices would be too kind.
    """
    radio = dual.radio
    judged = Counter(stratum for stratum, _ in {(e.stratum, e.unit) for e in held_out})

    def worst_at(
        limits: Constraints[Stretch], point: int, units: Mapping[str, int], care: float
    ) -> float:
        figures = roads.learned(limits.episodes, network, scaled(radio, point, care))
        return limits.worst(figures, units)

    # The busiest first: a quiet road's prices hardly bear on it, while its own bear on a quiet one.
    for point, strata in reversed(list(enumerate(dual.strata))):
        limits = constraints.within(strata)
        # A failure is never cheap, however many the logged policy had.
        lowest = 1 if radio.name == "cellular" else 0
        care, met = least_care(partial(worst_at, limits, point, {}), lowest)
        if not met:
            job.note(f"no prices were found that meet the QoS limits ({'; '.join(strata)})")
        radio = scaled(radio, point, care)
        if met and any(judged[stratum] >= MIN_UNITS for stratum in strata):
            care, met = least_care(partial(worst_at, limits, point, judged), 1)
            if met and 1 < care <= MOST_ROOM_FOR_PROOF:
                job.note(f"the prices were raised {care:.2g} times, to leave room for proof")
                radio = scaled(radio, point, care)
    for (text, care), (point, strata) in product(job.care.items(), enumerate(dual.strata)):
        if any(text in stratum for stratum in strata):
            radio = scaled(radio, point, care)
    return radio


def check_care(job: Job) -> None:
    data = job.dataset
    strata = sorted({e.stratum for e in data.training} | {e.stratum for e in data.training_drives})
    for text in job.care:
        if not any(text in stratum for stratum in strata):
            raise InputError(f"--care: {text!r} is in none of these names: {'; '.join(strata)}")
