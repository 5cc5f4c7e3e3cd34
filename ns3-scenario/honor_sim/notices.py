"""Tells the user of input that runs, but perhaps not as they meant."""

import functools
import logging

import numpy as np
from numpy.typing import ArrayLike

from honor_sim.mobility import Mobility


@functools.cache
def warn_once(text: str) -> None:
    """A campaign opens the same input for every run."""
    logging.getLogger("honor_sim").warning("%s", text)


def warn_of_reach(mobility: Mobility, cells_m: ArrayLike, reach_m: float) -> None:
    from scipy.spatial import KDTree

    distances_m, _ = KDTree(np.asarray(cells_m, float)).query(mobility.sampled_positions())
    if (beyond := np.mean(distances_m > reach_m)) > 0.5:
        warn_once(
            f"most vehicles are out of every cell's reach: they spend about {round(beyond, 1):.0%} "
            f"of their time more than {reach_m:.0f} m from the nearest"
        )
