"""The paper's dual connection benchmark. It knows where everything is."""

import math
from collections.abc import Sequence

from honor.association import Association
from honor.cells import Cell, Road
from honor.policies.huc.migration import in_order
from honor.policies.huc.road import vaps_of
from honor.policies.spec import PolicySettings
from honor.policy import Policy
from honor.ran import Ran
from honor.snapshot import Snapshot, VehicleReport


class DualSettings(PolicySettings):
    skip: bool = False
    """Section VII to the letter: when the two nearest change, keep only the one in common."""


def within_reach(wanted: Sequence[Cell], report: VehicleReport, road: Road) -> list[Cell]:
    """An RSU that the report left out is no target yet. A member stands in for it, or else the
    strongest RSU. Empty only if the report holds no RSU."""
    heard = report.sinr_db
    reached = [cell for cell in wanted if cell in heard]
    if reached and len(reached) == len(wanted):
        return reached
    spare = [cell for cell in heard if cell not in wanted and cell not in vaps_of(road)]
    spare.sort(key=heard.__getitem__, reverse=True)
    members = [cell for cell in spare if cell in report.serving]
    return (reached + members)[: len(wanted)] or spare[:1]


class Dual(Policy):
    """The two nearest RSUs, or the nearest where clusters hold one."""

    from_paper = True

    def __init__(self, ran: Ran, settings: DualSettings) -> None:
        super().__init__(ran.road)
        self._ran, self._skip = ran, settings.skip
        self._rsus = {c: at for c, at in ran.cell_positions().items() if c not in vaps_of(ran.road)}

    def decide(self, snapshot: Snapshot) -> Association:
        size, places = min(self.road.cluster_size, 2), self._ran.vehicle_positions()
        association = {}
        for report in snapshot.vehicles:
            here = places[report.vehicle]
            nearest = sorted(self._rsus, key=lambda cell: math.dist(here, self._rsus[cell]))[:size]
            common = [cell for cell in nearest if cell in report.serving]
            wanted = common if self._skip and common else nearest
            if members := within_reach(wanted, report, self.road):
                association[report.vehicle] = in_order(members, report)
        return association
