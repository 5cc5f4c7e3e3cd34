"""A city of any size whose reports cost the feeder little, and whose UEs obey controls.

Cells stand on a square grid whose edges join, so every UE has the same work around it. UEs drive
straight at 20 to 60 km/h. A level has a path loss, shadowing that changes on the way, and noise.
"""

from functools import cache

import numpy as np

from honor.cells import SLOT_S, simulated_cell

SPACING_M = 300
BLOCKAGE_DB, BADLY_SERVED_DB = 40, 10
SHADOWING_DB, SHADOWING_M, NOISE_DB = 4.0, 30.0, 1.0
_AROUND = np.mgrid[-1:3, -1:3].reshape(2, 1, 16)


class City:
    def __init__(self, ues, cells):
        rows = max(n for n in range(1, int(cells**0.5) + 1) if cells % n == 0)
        if rows < 4:
            raise SystemExit(f"{cells} cells make no grid of at least 4 by 4")
        self.cells = [simulated_cell(index) for index in range(cells)]
        self.vehicles = range(1, ues + 1)
        self.handovers = self.badly_served = 0
        self.blocked = np.full((ues, 1), -1)
        """The cell that a building hides from each UE."""
        self._grid = np.array([rows, cells // rows])[:, None, None]
        chance = self._chance = np.random.default_rng(0)
        self._at = chance.random((2, ues, 1)) * self._grid
        heading = chance.uniform(0, 2 * np.pi, (ues, 1))
        self._step_m = chance.uniform(20, 60, (ues, 1)) / 3.6 * SLOT_S
        self._step = np.array([np.cos(heading), np.sin(heading)]) * self._step_m / SPACING_M
        self._phase = chance.uniform(0, 2 * np.pi, (ues, 1))
        self._cell_phase = chance.uniform(0, 2 * np.pi, cells)
        self._places = {cell: index for index, cell in enumerate(self.cells)}
        around, level_db = self._drive()
        self.serving = around[np.arange(ues), level_db.argmax(axis=1)]
        """Like all cells in arrays here, by their places in `cells`."""

    def measure(self, heard):
        """One slot on: each UE's serving cell and its strongest neighbours, and their SNRs."""
        around, level_db = self._drive()
        own = around == self.serving[:, None]
        lost = ~own.any(axis=1)  # It was never steered, and is far from its cell.
        own[lost, level_db[lost].argmax(axis=1)] = True
        self.serving = around[own]
        order = np.argsort(np.where(own, -np.inf, -level_db), axis=1)[:, :heard]
        level_db = np.take_along_axis(level_db, order, 1)
        self.badly_served += np.count_nonzero(level_db[:, 1] - level_db[:, 0] > BADLY_SERVED_DB)
        return np.take_along_axis(around, order, 1), level_db

    def hand_over(self, vehicle, cell):
        self.serving[vehicle - 1] = self._places[cell]
        self.handovers += 1

    def _drive(self):
        self._at += self._step
        self._phase += self._step_m / SHADOWING_M
        sites = np.floor(self._at).astype(int) + _AROUND
        row, column = sites % self._grid
        around = row * self._grid[1] + column
        distance_m2 = ((sites - self._at) ** 2).sum(axis=0) * SPACING_M**2 + 30**2
        waves = np.sin((self._phase + self._cell_phase[around]).astype(np.float32))
        noise = self._chance.standard_normal(around.shape, np.float32)
        level_db = 95 - 17.5 * np.log10(distance_m2) + 2**0.5 * SHADOWING_DB * waves
        return around, level_db + NOISE_DB * noise - BLOCKAGE_DB * (around == self.blocked)


@cache
def sized(size):
    """A length determinant of PER, below 16 K."""
    return size.to_bytes() if size < 0x80 else (0x8000 | size).to_bytes(2)
