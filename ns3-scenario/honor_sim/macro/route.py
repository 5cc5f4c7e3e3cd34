"""The course of the road on the map."""

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree, shortest_path
from scipy.spatial.distance import pdist, squareform

from honor_sim.macro.geography import Points

_BEYOND_M = 300.0
_BESIDE_M = 50.0
_TURN_M = 30.0


class Route:
    def __init__(self, course_m: Points) -> None:
        steps_m = np.hypot(*np.diff(course_m, axis=0).T)
        self.course_m = course_m[np.append(True, steps_m > 0)]
        self._along_m = np.append(0, steps_m[steps_m > 0].cumsum())
        self.length_m = float(self._along_m[-1])

    def place(self, straight_m: Points) -> Points:
        """From metres along the road, and to the left of its centre line."""
        along_m, left_m = straight_m.T
        ahead = self._at(along_m + _TURN_M) - self._at(along_m - _TURN_M)
        ahead /= np.maximum(np.hypot(*ahead.T), 1e-9)[:, None]
        placed: Points = self._at(along_m) + ahead[:, ::-1] * (-1, 1) * left_m[:, None]
        return placed

    def _at(self, along_m: Points) -> Points:
        return np.column_stack([np.interp(along_m, self._along_m, x) for x in self.course_m.T])


def along_sites(sites_m: Points) -> Route:
    """Past the longest chain of neighbouring sites, whatever their order in the list.

    It joins the points halfway between them, so it passes a site as a road does, and not under it.
    """
    if len(sites_m) == 1:
        return Route(sites_m + np.array([(-_BEYOND_M, _BESIDE_M), (_BEYOND_M, _BESIDE_M)]))
    sites_m = sites_m[np.lexsort(sites_m.T[::-1])]
    tree = minimum_spanning_tree(squareform(pdist(sites_m)))
    end = int(shortest_path(tree, directed=False, indices=0).argmax())
    far_m, towards_end = shortest_path(tree, directed=False, indices=end, return_predecessors=True)
    chain = [int(far_m.argmax())]
    while chain[-1] != end:
        chain.append(int(towards_end[chain[-1]]))
    points = sites_m[chain]
    outward = points[[0, -1]] - points[[1, -2]]
    start, stop = points[[0, -1]] + outward / np.hypot(*outward.T)[:, None] * _BEYOND_M
    centre = Route(np.vstack([start, (points[1:] + points[:-1]) / 2, stop]))
    beside = np.column_stack([centre._along_m, np.full(len(centre.course_m), _BESIDE_M)])
    return Route(centre.place(beside))
