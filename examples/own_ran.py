"""A simulator of your own, steered by HONOR's policies. Run: python examples/own_ran.py"""

import math
import random

from honor.association import Association
from honor.cells import Cell, Road, simulated_cell
from honor.controller import drive
from honor.metrics import Meter
from honor.policies import make_policy
from honor.ran import Position
from honor.reports import Report, Vehicle
from honor.snapshot import Snapshot

CAR, SPEED_MPS = 1, 30.0
MASTS = {simulated_cell(index): (600.0 * index, 50.0) for index in range(3)}


class ThreeMasts:
    road = Road(tuple(MASTS))
    slots = 400
    anchor_wait_s = 0.0

    def __init__(self, seed: int) -> None:
        self._noise = random.Random(seed)
        self._slot, self._serving = 0, self.road.cells[:1]

    def step(self, association: Association) -> Snapshot | None:
        if self._slot == self.slots:
            return None
        self._slot, self._serving = self._slot + 1, association.get(CAR, self._serving)
        car = self.vehicle_positions()[CAR]
        rsrp_dbm = {
            cell: -10 - 35 * math.log10(math.dist(car, mast)) + self._noise.gauss(0, 3)
            for cell, mast in MASTS.items()
        }
        share = _rate(rsrp_dbm[self._serving[0]]) / _rate(max(rsrp_dbm.values()))
        report = Report(CAR, self._serving, rsrp_dbm=rsrp_dbm, rate_share=share)
        return Snapshot(self._slot, self.road.cells, [report])

    def cell_positions(self) -> dict[Cell, Position]:
        return MASTS

    def vehicle_positions(self) -> dict[Vehicle, Position]:
        return {CAR: (SPEED_MPS * self._slot * self.road.slot_s, 0.0)}

    def close(self) -> None:
        """It holds nothing but memory."""


def _rate(rsrp_dbm: float) -> float:
    return math.log2(1 + 10 ** ((rsrp_dbm + 122) / 10))


for name in ("threshold", "a3"):
    ran, meter = ThreeMasts(seed=1), Meter()
    for snapshot in drive(ran, make_policy(name, ran.road)):
        meter.add(snapshot)
    result = meter.result()
    print(f"{name}: {result.handovers} handovers, {result.rate_share:.1%} of the best cell's rate")
