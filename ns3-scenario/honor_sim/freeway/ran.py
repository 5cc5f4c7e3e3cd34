"""The freeway as a `Ran`. A Snapshot shows a slot's new channel and the last slot's clusters."""

import math
from collections import Counter
from collections.abc import Mapping

from honor.association import Association
from honor.cells import Cell, format_cell
from honor.ran import Position
from honor.reports import Report
from honor.snapshot import MAX_REPORTED_CELLS, SINR_FLOOR_DB, Snapshot, Vehicle
from honor_sim.freeway.episode import Episode
from honor_sim.freeway.scenario import Freeway


class FreewayRan:
    anchor_wait_s = 0.0

    def __init__(self, scenario: Freeway, episode: Episode) -> None:
        self.scenario, self.episode = scenario, episode
        self.road = scenario.policy_road()
        self.slots = len(episode.snr_db)
        self._slot = 0
        self._serving: dict[Vehicle, tuple[Cell, ...]] = {}
        self._covering: dict[Vehicle, dict[Cell, float]] = {}

    def step(self, association: Association) -> Snapshot | None:
        serving = self._moved(association)
        if self._slot == self.slots:
            return None
        covering = {
            index + 1: {
                cell: max(snr_db, SINR_FLOOR_DB)
                for cell, snr_db in zip(self.road.cells, row, strict=True)
                if not math.isnan(snr_db)
            }
            for index, row in enumerate(self.episode.snr_db[self._slot].tolist())
        }
        self._serving = {
            vehicle: self._in_coverage(serving.get(vehicle, ()), cells)
            for vehicle, cells in (self._covering or covering).items()
        }
        self._covering = covering
        self._slot += 1
        reports = (_report(v, cluster, covering[v]) for v, cluster in self._serving.items())
        return Snapshot(self._slot, self.road.cells, tuple(reports))

    def _moved(self, association: Association) -> Association:
        for vehicle, cluster in association.items():
            if vehicle not in self._serving:
                raise ValueError(f"vehicle {vehicle} is not on the road")
            if not (set(cluster).issubset(self.road.cells) and self.road.allows(cluster)):
                raise ValueError(
                    f"vehicle {vehicle}: a cluster is one of the road's VAPs, or 1 to "
                    f"{self.road.cluster_size} of its RSUs, not {list(map(format_cell, cluster))}"
                )
        serving = self._serving | {v: (c[0], *sorted(c[1:])) for v, c in association.items()}
        for cell, load in Counter(cluster[0] for cluster in serving.values()).items():
            if load > 1 and cell in self.road.vaps:
                raise ValueError(f"the VAP {format_cell(cell)} would serve {load} vehicles")
        return serving

    def _in_coverage(
        self, cluster: tuple[Cell, ...], covering: Mapping[Cell, float]
    ) -> tuple[Cell, ...]:
        """The network releases members beyond coverage, and admits to the strongest RSU."""
        if kept := tuple(cell for cell in cluster if cell in covering):
            return kept
        rsus = (cell for cell in covering if cell not in self.road.vaps)
        return (max(rsus, key=covering.__getitem__),)

    def cell_positions(self) -> Mapping[Cell, Position]:
        places = self.episode.cells_m[max(self._slot - 1, 0)].tolist()
        return dict(zip(self.road.cells, map(tuple, places), strict=True))

    def vehicle_positions(self) -> Mapping[Vehicle, Position]:
        places = self.episode.vehicles_m[self._slot - 1].tolist() if self._slot else []
        return dict(enumerate(map(tuple, places), start=1))

    def close(self) -> None:
        """It holds nothing but memory."""


def _report(vehicle: Vehicle, cluster: tuple[Cell, ...], covering: Mapping[Cell, float]) -> Report:
    """The members, at the floor if out of coverage, and the strongest others, as a node cuts it."""
    covering = dict.fromkeys(cluster, SINR_FLOOR_DB) | dict(covering)
    if len(covering) > MAX_REPORTED_CELLS:
        ranked = sorted(covering, key=lambda cell: (cell not in cluster, -covering[cell]))
        covering = {cell: covering[cell] for cell in sorted(ranked[:MAX_REPORTED_CELLS])}
    return Report(vehicle, cluster, snr_db=covering)
