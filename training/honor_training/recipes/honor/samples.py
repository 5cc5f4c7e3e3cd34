"""What replay gives the network to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from honor.reports import Floats, Indices


@dataclass(frozen=True)
class Samples:
    """One sample for each fork point, with a row for each UE whose choices it compares."""

    sizes: Indices
    prices: Floats
    """Samples by `HEADS`."""
    returns: Floats
    """Samples by forks by `HEADS`, without the fork's own handovers."""
    regret: Floats
    """Samples by forks: how far below the greedy action the network rated it."""
    features: Floats
    picks: Indices
    """Rows by forks: the candidate taken."""

    @staticmethod
    def joined(parts: Sequence["Samples"]) -> "Samples":
        return Samples(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))
