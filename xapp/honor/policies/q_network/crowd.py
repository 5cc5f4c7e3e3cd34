"""Who shares a road. An RSU that serves a vehicle interferes with all that it does not serve."""

from dataclasses import dataclass

import numpy as np

from honor.policies.matching import Floats, Indices


@dataclass(frozen=True, slots=True)
class Crowd:
    """One row per vehicle. The xApp has one road; replay has many side by side."""

    road: Indices
    """Ascending."""
    serving: Indices
    capacity: Indices
    rows: Indices
    load: Indices
    """Vehicles by cells: how many vehicles of that road the cell serves."""

    @staticmethod
    def of(road: Indices, serving: Indices, capacity: Indices, cells: int) -> "Crowd":
        counts = np.bincount(road * cells + serving, minlength=(road[-1] + 1) * cells)
        return Crowd(road, serving, capacity, np.arange(len(road)), counts.reshape(-1, cells)[road])

    def interference(self, gains: Floats) -> Floats:
        """Per vehicle, `gains` (vehicles by terms by cells) summed over the other busy RSUs."""
        busy = (self.load > 0).astype(np.float32)
        busy[self.rows, self.serving] = 0
        total: Floats = np.matmul(gains, busy[:, :, None])[:, :, 0]
        return total

    def per_cell(self, values: Floats) -> Floats:
        """Vehicles by cells: one value per vehicle, summed over those that the cell serves."""
        cells = self.load.shape[1]
        totals = np.bincount(self.road * cells + self.serving, values, (self.road[-1] + 1) * cells)
        return totals.astype(np.float32).reshape(-1, cells)[self.road]

    def over_others(self, values: Floats) -> Floats:
        """For each vehicle, the sum of the other rows of its road."""
        if self.road[0] == self.road[-1]:
            totals: Floats = values.sum(axis=0)
        else:
            first = np.diff(self.road, prepend=-1) > 0
            totals = np.add.reduceat(values, np.flatnonzero(first))[first.cumsum() - 1]
        return totals - values
