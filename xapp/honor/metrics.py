"""The figures of the paper's section IV-B, computed from Snapshots and nowhere else."""

from dataclasses import dataclass

import numpy as np

from honor.association import handover_count
from honor.cells import SLOT_S, Cell
from honor.events import Event, EventKind
from honor.snapshot import Snapshot, seconds
from honor.ues import Ue, UeTable

QUICK_PING_PONG_S = 1.0


@dataclass(frozen=True, slots=True)
class RunMetrics:
    slots: int
    """Slots with a vehicle on an RSU. Empty slots stay out of every average."""
    vehicles: int
    handovers: int
    """With clusters, as the HUC paper's Eq. 2 counts them."""
    handover_hz: float
    ping_pong_hz: float
    quick_ping_pong_hz: float
    """Ping-pongs that returned within `QUICK_PING_PONG_S`."""
    latency_ms: float | None
    """Mean over the vehicle-slots that delivered a packet."""
    pdr: float | None


class Meter:
    """Accumulates one run's metrics in constant memory, from a source's Snapshots."""

    def __init__(self, slot_s: float = SLOT_S) -> None:
        self._slot_s = slot_s
        self._ues = UeTable(slot_s)
        self._left: dict[Ue, tuple[frozenset[Cell], float]] = {}
        self._last_slot: int | None = None
        self._slots = self._vehicles = self._handovers = 0
        self._handover_sum = self._ping_pong_sum = self._quick_sum = 0.0
        self._latency_sum_ms = 0.0
        self._latency_samples = self._sent = self._delivered = 0

    def add(self, snapshot: Snapshot) -> None:
        events = self._ues.update(snapshot).events
        vehicles = len(self._ues.connected())
        if vehicles and snapshot.slot != self._last_slot:
            self._slots, self._last_slot = self._slots + 1, snapshot.slot
        for ue, event in events:
            if event.kind is EventKind.ATTACH:
                self._vehicles += 1
            elif event.kind is EventKind.HANDOVER:
                self._count_handover(ue, event, 1 / max(vehicles, 1))
            elif event.kind is EventKind.RELEASE:
                self._left.pop(ue, None)
        reports = snapshot.reports
        latency_ms = reports.scalar("latency_ms")
        timed = latency_ms[~np.isnan(latency_ms)]
        self._latency_sum_ms += float(timed.sum())
        self._latency_samples += len(timed)
        sent, delivered = reports.scalar("packets_sent"), reports.scalar("packets_delivered")
        counted = ~np.isnan(sent + delivered)
        self._sent += int(sent[counted].sum())
        self._delivered += int(delivered[counted].sum())

    def _count_handover(self, ue: Ue, event: Event, share: float) -> None:
        if not (count := handover_count(event.source, event.target)):
            return
        self._handovers += count
        self._handover_sum += share * count
        time_s = self._ues.now_s - event.age_s
        left_cells, left_s = self._left.get(ue, (frozenset[Cell](), 0.0))
        if left_cells.intersection(event.target):
            self._ping_pong_sum += share
            if seconds(time_s - left_s) <= QUICK_PING_PONG_S:
                self._quick_sum += share
        self._left[ue] = frozenset(event.source).difference(event.target), time_s

    def result(self) -> RunMetrics:
        duration_s = max(self._slots, 1) * self._slot_s
        samples = self._latency_samples
        return RunMetrics(
            slots=self._slots,
            vehicles=self._vehicles,
            handovers=self._handovers,
            handover_hz=self._handover_sum / duration_s,
            ping_pong_hz=self._ping_pong_sum / duration_s,
            quick_ping_pong_hz=self._quick_sum / duration_s,
            latency_ms=self._latency_sum_ms / samples if samples else None,
            pdr=self._delivered / self._sent if self._sent else None,
        )
