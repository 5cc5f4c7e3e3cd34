"""Each UE's throughput in replay: a cell's UEs share it equally, as far as they need it."""

from collections.abc import Sequence

import numpy as np

from honor_training.datasets.drives import TICK_S, Drives, efficiency
from honor_training.recipes.honor.cellular.channel import Channel
from honor_training.recipes.honor.cellular.connections import ABSENT, Connections

_FLOOR = 0.05
"""Of a modest share, so that the logarithm of no service is finite."""


class Downlink:
    COPIED = ("megabits", "lost_s")

    def __init__(self, episodes: Sequence[Drives], channel: Channel, rows: Connections) -> None:
        self._channel, self._rows = channel, rows
        demand_mbps, self._cell_mbps = np.array([e.downlink for e in episodes])[channel.road].T
        self._demand_mbps = np.where(channel.each(lambda c: c.alone), np.inf, demand_mbps)
        self.megabits, self.lost_s = np.zeros((2, len(rows.ue)))
        """`lost_s` sums what a row takes from the logarithm of its own and others' throughput."""

    def advance(self) -> None:
        rows, ue, own = self._rows, self._rows.ue, slice(self._rows.ues)
        cell, demand_mbps, cell_mbps = (
            rows.own(self._channel.cell),
            self._demand_mbps[ue],
            self._cell_mbps[ue],
        )
        peak_mbps = cell_mbps * efficiency(rows.own(self._channel.sinr_db)) * rows.served
        need = np.minimum(demand_mbps, peak_mbps) / np.maximum(peak_mbps, 1e-9)
        counted, present, cells = cell == cell[ue], rows.state[own] < ABSENT, cell.max() + 1
        sharers = np.bincount(cell[own], present, cells)[cell]
        others = np.maximum(sharers - counted, 0)
        wanted = np.bincount(cell[own], need[own], cells)[cell] - counted * need[ue]
        share = np.minimum(need, np.maximum(1 / (others + 1), 1 - wanted))
        # A UE in a handover still counts as taking its share, or interrupting it would pay.
        taken = np.where(peak_mbps > 0, share, 1 / (others + 1))
        harm = np.minimum(others * np.clip(wanted + taken - 1, 0, taken), 1)
        floor_mbps = _FLOOR * np.minimum(demand_mbps, cell_mbps / np.maximum(sharers[ue], 1))
        self.megabits += share * peak_mbps * TICK_S
        self.lost_s += (
            (harm - np.log(share * peak_mbps + floor_mbps)) * (rows.state < ABSENT) * TICK_S
        )
