"""From the network's costs to each link's score, and when those are not to be trusted."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from honor._core import Pricing as Pricing
from honor._core import in_question as in_question
from honor._core import load_of as load_of
from honor._core import pair_features
from honor.policies.q_network.features import Links
from honor.reports import Floats, Indices

HEADS = ("handovers", "lost_slots", "latency_ms", "failures", "lost_throughput_s")
"""What the network predicts of a choice: each cost from then on, its harm to others included."""
PRICED = ("loss", "latency", "failure", "throughput")
"""The fields of `Prices`, for the heads after the first."""
DOUBTS = ("", "crowd", "unfamiliar_input", "failing_link", "report_period")
"""Why the network cannot be trusted for a UE."""

Network: TypeAlias = Callable[[Floats], Floats]
"""UEs by candidates by `FEATURES` in, and by `HEADS` out."""


class Scored(NamedTuple):
    candidates: Indices
    """UEs by candidates: the columns, the serving one first. It also fills the unused places."""
    features: Floats
    """UEs by candidates by `FEATURES`."""
    costs: Floats
    """UEs by candidates by `HEADS`."""
    scores: Floats
    """Shaped like the links."""
    prices: Floats
    """UEs by `HEADS`."""
    staying_q: Floats
    """UEs by candidates: the Q-value of being there, before the handover that it takes."""
    doubts: NDArray[np.int8]
    """For each UE an index of `DOUBTS`, which is 0 where the network can be trusted."""


def q_scores(
    network: Network, pricing: Pricing, links: Links, rows: Indices | None = None
) -> Scored:
    """Q_v(S, A_v) of Eq. 4. Between RSUs, `links` must hold a road's vehicles, which interfere.

    The network is asked only about the UEs in `rows`. The others stay unless they must leave, and
    have a row in `scores` and `doubts` alone.
    """
    candidates, features = pair_features(links, pricing.rsus, rows)
    costs = network(features) if len(features) else features[..., : len(HEADS)]
    return Scored(candidates, features, costs, *pricing.score(links, rows, candidates, costs))
