"""The paper's rates: events per vehicle and second, as a mean over the slots with a vehicle.

A UE that reports seldom is known to have been there only when it reports again. So a slot stays
open until any UE that it could still gain would have been given up.
"""

from collections import Counter
from collections.abc import Mapping
from copy import copy
from math import ceil

from honor.metrics.mobility import Moves
from honor.ues import ABSENCE_S


class Occupancy:
    def __init__(self, slot_s: float) -> None:
        self.vehicle_slots = 0
        self._slot_s = slot_s
        self._open_slots = ceil(ABSENCE_S / slot_s) + 1
        self._vehicles: Counter[int] = Counter()
        self._moves: list[tuple[int, Moves]] = []
        self._closed_slots = 0
        self._closed_shares = (0.0, 0.0, 0.0)

    @property
    def slots(self) -> int:
        return self._closed_slots + len(self._vehicles)

    def slot_at(self, time_s: float) -> int:
        """The one that ends at this time, or next."""
        return ceil(time_s / self._slot_s - 1e-3)

    def add_stays(self, stays: Mapping[tuple[int, int], int]) -> None:
        """How many vehicles were there after one slot, and up to another."""
        for (after, last), vehicles in stays.items():
            for slot in range(max(after, last - self._open_slots) + 1, last + 1):
                self._vehicles[slot] += vehicles
                self.vehicle_slots += vehicles

    def with_stays(self, stays: Mapping[tuple[int, int], int]) -> "Occupancy":
        """A view that also has these stays, which are not yet certain."""
        view = copy(self)
        view._vehicles = self._vehicles.copy()
        view.add_stays(stays)
        return view

    def add_moves(self, slot: int, moves: Moves) -> None:
        if moves.handovers:
            self._moves.append((slot, moves))

    def close_old_slots(self, now_s: float) -> None:
        if len(self._vehicles) > 2 * self._open_slots:
            oldest = self.slot_at(now_s) - self._open_slots
            self._closed_shares = self._shares([m for m in self._moves if m[0] < oldest])
            self._moves = [m for m in self._moves if m[0] >= oldest]
            for slot in [slot for slot in self._vehicles if slot < oldest]:
                del self._vehicles[slot]
                self._closed_slots += 1

    def rates_hz(self) -> list[float]:
        """In the order of `Moves`."""
        return [share / (max(self.slots, 1) * self._slot_s) for share in self._shares(self._moves)]

    def _shares(self, moves: list[tuple[int, Moves]]) -> tuple[float, float, float]:
        handovers, ping_pongs, quick = self._closed_shares
        for slot, counts in moves:
            share = 1 / max(self._vehicles[slot], 1)
            handovers += share * counts.handovers
            ping_pongs += share * counts.ping_pongs
            quick += share * counts.quick_ping_pongs
        return handovers, ping_pongs, quick
