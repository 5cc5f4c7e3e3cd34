"""Any number of UEs that cross a square grid of cells and obey controls. It costs little to run."""

from math import isqrt

import numpy as np

from honor.cells import SLOT_S, Road, simulated_cell
from honor.reports import QUANTITIES, SCALARS, Measurements, ReportKind, Reports
from honor.snapshot import Snapshot

SPACING_M = 300
SPEED_MS = 20
SHADOWING_DB, NOISE_DB = 4, 2
HEARD = 8
STAY_S = 100
"""How long a UE stays on average. A new one then takes its place."""
_AROUND = np.array([(x, y) for x in range(-2, 3) for y in range(-2, 3)])


class GridCity:
    """The grid's edges are joined, so that every cell has the same neighbourhood at any size."""

    def __init__(self, ues, cells, capacity, kind=ReportKind.COMPLETE):
        rows = max(n for n in range(1, isqrt(cells) + 1) if cells % n == 0)
        self.road = Road(tuple(map(simulated_cell, range(cells))), capacity)
        self._shape, self._kind = np.array([rows, cells // rows]), kind
        self._chance = chance = np.random.default_rng(0)
        self._vehicle = np.arange(ues)
        self._serving = np.full(ues, -1)
        self._at = chance.random((ues, 2)) * self._shape
        heading = chance.uniform(0, 2 * np.pi, ues)
        self._step = np.c_[np.cos(heading), np.sin(heading)] * SPEED_MS * SLOT_S / SPACING_M
        self._shadowing_db = chance.normal(0, SHADOWING_DB, (ues, 31))
        self._slot = 0

    def step(self, association):
        """Makes the handovers, and returns the next slot's reports."""
        chance, ues, cells = self._chance, len(self._vehicle), np.array(self.road.cells)
        for vehicle, (cell,) in association.items():
            self._serving[self._vehicle == vehicle] = self.road.cells.index(cell)
        self._slot += 1
        self._at += self._step
        leaving = chance.random(ues) < SLOT_S / STAY_S
        self._vehicle[leaving] += ues
        self._serving[leaving] = -1

        site = np.floor(self._at)[:, None].astype(int) + _AROUND
        distance_m = SPACING_M * np.linalg.norm(site + 0.5 - self._at[:, None], axis=2)
        near = (site % self._shape) @ [self._shape[1], 1]
        rows = np.arange(ues)[:, None]
        snr_db = 105 - 37.6 * np.log10(distance_m + 30) + self._shadowing_db[rows, near % 31]
        snr_db += chance.normal(0, NOISE_DB, snr_db.shape)
        best = near[rows[:, 0], snr_db.argmax(axis=1)]
        self._serving = np.where(self._serving < 0, best, self._serving)
        named = np.argsort(-snr_db - 1e3 * (near == self._serving[:, None]), axis=1)[:, :HEARD]

        order = np.argsort(self._vehicle)
        values = np.full((ues * HEARD, len(QUANTITIES)), np.nan)
        values[:, 0] = np.round(snr_db[rows, named][order].ravel() * 16) / 16
        scalars = np.full((ues, len(SCALARS)), np.nan)
        scalars[:, SCALARS.index("throughput_mbps")] = np.log2(1 + 10 ** (values[::HEARD, 0] / 10))
        heard = cells[near[rows, named][order].ravel()]
        reports = Reports.from_arrays(
            self._vehicle[order],
            cells[self._serving[order], None],
            np.full(ues, self._kind, dtype=np.int8),
            np.zeros(ues),
            scalars,
            Measurements(np.repeat(np.arange(ues), HEARD), heard, values, np.zeros(len(heard))),
        )
        return Snapshot(self._slot, self.road.cells, reports)
