"""From a source's Snapshots to its figures."""

from collections import Counter
from dataclasses import asdict, dataclass
from math import isfinite

import numpy as np

from honor.cells import SLOT_S
from honor.events import EventKind
from honor.metrics.figures import CellPair, PairMetrics, RunMetrics
from honor.metrics.mobility import Mobility
from honor.metrics.occupancy import Occupancy
from honor.metrics.tally import Tallies
from honor.reports import Reports
from honor.snapshot import Snapshot
from honor.ues import Presence, Ue, UeTable, Update

MAX_PAIRS = 20_000


@dataclass(slots=True)
class _Followed:
    mobility: Mobility
    counted_slot: int
    """The last in which it is known to have been there."""
    rate_s: float
    """When its last report of a rate ended."""
    absent_for: int | None = None
    """Set when its cell has listed its UEs without it: the slots that its next report covers."""


class Meter:
    """Accumulates one run's figures, in memory that does not grow with its length."""

    def __init__(self, slot_s: float = SLOT_S, max_pairs: int = MAX_PAIRS) -> None:
        self._slot_s = slot_s
        self._ues = UeTable(slot_s)
        self._followed: dict[Ue, _Followed] = {}
        self._occupancy = Occupancy(slot_s)
        self._tallies = Tallies(max_pairs)
        self._sees_failures = False
        self._latency_sum_ms = 0.0
        self._vehicles = self._latency_samples = self._sent = self._delivered = 0

    def add(self, snapshot: Snapshot) -> None:
        # Reports alone show a failure as a handover, or as a UE that left.
        self._sees_failures |= bool(snapshot.events)
        update = self._ues.update(snapshot)
        self._follow_events(update)
        self._add_rates(snapshot.reports, update)
        self.add_packets(snapshot.reports)
        self._count_vehicles(snapshot, update)

    def result(self) -> RunMetrics:
        # Until its next report is due, a UE is taken to be still there.
        now_s, now = self._ues.now_s, self._occupancy.slot_at(self._ues.now_s)
        occupancy = self._occupancy.with_stays(
            Counter(
                (followed.counted_slot, now)
                for ue, followed in self._followed.items()
                if ue.presence is Presence.CONNECTED and now_s - ue.seen_s <= ue.cadence.period_s
            )
        )
        handover_hz, ping_pong_hz, quick_ping_pong_hz = occupancy.rates_hz()
        samples = self._latency_samples
        return RunMetrics(
            **asdict(self._tallies.road.metrics(self._sees_failures)),
            slots=occupancy.slots,
            vehicles=self._vehicles,
            vehicle_s=round(occupancy.vehicle_slots * self._slot_s, 4),
            handover_hz=handover_hz,
            ping_pong_hz=ping_pong_hz,
            quick_ping_pong_hz=quick_ping_pong_hz,
            latency_ms=self._latency_sum_ms / samples if samples else None,
            pdr=self._delivered / self._sent if self._sent else None,
        )

    def pairs(self) -> dict[CellPair, PairMetrics]:
        """A pair's rates are those of the UEs that came by it, until they move again."""
        tallies = self._tallies.pairs.items()
        return {pair: tally.metrics(self._sees_failures) for pair, tally in tallies}

    def _follow_events(self, update: Update) -> None:
        for ue, event in update.events:
            time_s = self._ues.now_s - event.age_s
            slot = self._occupancy.slot_at(time_s)
            if event.kind is EventKind.ATTACH:
                self._vehicles += 1
                mobility = Mobility(self._tallies, event.target[0])
                self._followed[ue] = _Followed(mobility, slot - 1, time_s)
            elif followed := self._followed.get(ue):
                self._occupancy.add_moves(slot, followed.mobility.take(event, time_s))

    def _add_rates(self, reports: Reports, update: Update) -> None:
        """Each report weighs as much as the time that it covers."""
        columns = reports.scalar("throughput_mbps"), reports.scalar("rate_share"), reports.age_s
        if np.isnan(columns[:2]).all():
            return
        rows = np.column_stack(columns)[update.rows].tolist()
        for ue, (mbps, share, age_s) in zip(update.ues, rows, strict=True):
            if not (isfinite(mbps) or isfinite(share)):
                continue
            followed, time_s = self._followed[ue], self._ues.now_s - age_s
            covered_s = time_s - followed.rate_s if time_s > followed.rate_s else self._slot_s
            followed.rate_s = time_s
            for tally in self._tallies.of(followed.mobility.arrival):
                if isfinite(mbps):
                    tally.add_throughput(mbps, covered_s)
                if isfinite(share):
                    tally.rate_share.add(share, covered_s)

    def add_packets(self, reports: Reports) -> None:
        """Part of `add`. Alone, it is for reports that repeat who is where."""
        latency_ms = reports.scalar("latency_ms")
        timed = latency_ms[~np.isnan(latency_ms)]
        self._latency_sum_ms += float(timed.sum())
        self._latency_samples += len(timed)
        sent, delivered = reports.scalar("packets_sent"), reports.scalar("packets_delivered")
        counted = ~np.isnan(sent + delivered)
        self._sent += int(sent[counted].sum())
        self._delivered += int(delivered[counted].sum())

    def _count_vehicles(self, snapshot: Snapshot, update: Update) -> None:
        """A UE is there from its first word to its last, unless its cell says otherwise."""
        said = {e.vehicle: e for e in snapshot.events if e.kind is EventKind.RELEASE}
        gone = [ue for ue, event in update.events if event.kind is EventKind.RELEASE]
        heard = {*update.ues, *(ue for ue, _ in update.events)}
        heard.difference_update(ue for ue in gone if ue.vehicle not in said)
        stays: Counter[tuple[int, int]] = Counter()
        for ue in heard.intersection(self._followed):
            followed, slot = self._followed[ue], self._occupancy.slot_at(ue.seen_s)
            after = followed.counted_slot
            if followed.absent_for is not None:
                after, followed.absent_for = max(after, slot - followed.absent_for), None
            stays[after, slot] += 1
            followed.counted_slot = max(slot, after)
        self._occupancy.add_stays(stays)
        self._occupancy.close_old_slots(self._ues.now_s)
        for ue in gone:
            self._followed.pop(ue, None)
        for event in said.values():
            if event.interruption_s:  # It left before it was back from a failure.
                pair = CellPair(event.source[0] if event.source else None, None)
                self._tallies.add_outage(pair, event.interruption_s)
        if snapshot.lists_all and len(heard) < len(self._followed):
            for ue, followed in self._followed.items():
                if ue.presence is Presence.MISSING:
                    followed.absent_for = max(round(ue.cadence.period_s / self._slot_s), 1)
