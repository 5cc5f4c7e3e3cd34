"""From a source's Snapshots to its figures."""

from collections import Counter
from dataclasses import asdict

import numpy as np

from honor._core import stays, totals
from honor.cells import SLOT_S
from honor.events import EventKind
from honor.metrics.figures import CellPair, PairMetrics, RunMetrics
from honor.metrics.mobility import Mobility
from honor.metrics.occupancy import Occupancy
from honor.metrics.tally import Tallies
from honor.reports import Floats, Ids, Indices, Reports
from honor.snapshot import Snapshot
from honor.ue_state import Presence
from honor.ues import UeTable, Update

MAX_PAIRS = 20_000


class Meter:
    """Accumulates one run's figures, in memory that does not grow with its length."""

    def __init__(self, slot_s: float = SLOT_S, max_pairs: int = MAX_PAIRS) -> None:
        self._slot_s = slot_s
        self._ues = UeTable(slot_s)
        # These four are by `Ue.index`.
        self._mobility: dict[int, Mobility] = {}
        self._counted: Ids = np.zeros((1, 2), dtype=np.int64)
        """The last slot in which the UE is known to have been there. Then, once its cell has listed
        its UEs without it, the slots that its next report covers."""
        self._rate_s: Floats = np.zeros(1)
        """When its last report of a rate ended."""
        self._tally: Indices = np.zeros(1, dtype=np.intp)
        """That of the pair that it came by, or -1 until it reports a rate."""
        self._occupancy = Occupancy(slot_s)
        self._tallies = Tallies(max_pairs)
        self._sees_failures = False
        self._latency_sum_ms = 0.0
        self._vehicles = self._latency_samples = self._sent = self._delivered = 0

    def add(self, snapshot: Snapshot) -> None:
        # Reports alone show a failure as a handover, or as a UE that left.
        self._sees_failures |= bool(snapshot.events)
        update = self._ues.update(snapshot)
        if update.events:
            self._follow_events(update)
        if self.add_packets(snapshot.reports):
            self._add_rates(snapshot.reports, update)
        self._count_vehicles(snapshot, update)

    def result(self) -> RunMetrics:
        # Until its next report is due, a UE is taken to be still there.
        now_s, now = self._ues.now_s, self._occupancy.slot_at(self._ues.now_s)
        arrays, at = self._ues.arrays, self._ues.connected().indices
        there = at[now_s - arrays.seen_s[at] <= arrays.period_s[at]]
        counted = self._counted[there, 0].tolist()
        occupancy = self._occupancy.with_stays(Counter((slot, now) for slot in counted))
        handover_hz, ping_pong_hz, quick_ping_pong_hz = occupancy.rates_hz()
        samples = self._latency_samples
        return RunMetrics(
            **asdict(self._tallies.metrics(self._tallies.road, self._sees_failures)),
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
        tallies, sees_failures = self._tallies, self._sees_failures
        return {pair: tallies.metrics(one, sees_failures) for pair, one in tallies.pairs.items()}

    def _follow_events(self, update: Update) -> None:
        if len(self._tally) < (size := len(update.arrays)):
            self._counted = np.resize(self._counted, (size, 2))
            self._rate_s, self._tally = np.resize(self._rate_s, size), np.resize(self._tally, size)
        for ue, event in update.events:
            time_s = self._ues.now_s - event.age_s
            slot = self._occupancy.slot_at(time_s)
            if event.kind is EventKind.ATTACH:
                self._vehicles += 1
                self._mobility[ue.index] = Mobility(self._tallies, event.target[0])
                self._counted[ue.index], self._rate_s[ue.index] = (slot - 1, 0), time_s
            elif mobility := self._mobility.get(ue.index):
                self._occupancy.add_moves(slot, mobility.take(event, time_s))
            self._tally[ue.index] = -1

    def _add_rates(self, reports: Reports, update: Update) -> None:
        """Each report weighs as much as the time that it covers."""
        mbps, share = reports.scalar("throughput_mbps"), reports.scalar("rate_share")
        rated = (np.isfinite(mbps) | np.isfinite(share))[update.rows]
        at, rows = update.indices[rated], update.rows[rated]
        time_s = self._ues.now_s - reports.age_s[rows]
        tally, rate_s = self._tally, self._rate_s
        for index in at[tally[at] < 0].tolist():
            tally[index] = self._tallies.of(self._mobility[index].arrival)[1].number
        since_s = rate_s[at]
        order = at.argsort(kind="stable")
        again = (at[order[1:]] == at[order[:-1]]).nonzero()[0]  # A UE's second report, or third
        since_s[order[again + 1]], rate_s[at] = time_s[order[again]], time_s
        covered_s = np.where(time_s > since_s, time_s - since_s, self._slot_s)
        self._tallies.rates.add(tally[at], mbps[rows], share[rows], covered_s)

    def add_packets(self, reports: Reports) -> bool:
        """Part of `add`. Alone, it is for reports that repeat who is where.

        Returns whether any of them has a rate.
        """
        latency_ms, samples, sent, delivered, rated = totals(reports.scalars)
        self._latency_sum_ms += latency_ms
        self._latency_samples += samples
        self._sent += sent
        self._delivered += delivered
        return rated

    def _count_vehicles(self, snapshot: Snapshot, update: Update) -> None:
        """A UE is there from its first word to its last, unless its cell says otherwise."""
        heard, missing = update.indices, update.missing
        if update.events or snapshot.events:
            heard = self._heard(snapshot, update)
            missing = missing + [ue for ue, _ in update.events if ue.presence is Presence.MISSING]
        self._occupancy.add_stays(stays(self._counted, update.arrays.seen_s, heard, self._slot_s))
        self._occupancy.close_old_slots(self._ues.now_s)
        for ue in missing:
            self._counted[ue.index, 1] = max(round(ue.cadence.period_s / self._slot_s), 1)

    def _heard(self, snapshot: Snapshot, update: Update) -> Indices:
        """The UEs with a report or an event. One that was only given up has said nothing."""
        said = {e.vehicle: e for e in snapshot.events if e.kind is EventKind.RELEASE}
        for event in said.values():
            if event.interruption_s:  # It left before it was back from a failure.
                pair = CellPair(event.source[0] if event.source else None, None)
                self._tallies.add_outage(pair, event.interruption_s)
        heard = np.zeros(len(update.arrays), dtype=np.bool_)
        heard[update.indices] = heard[[ue.index for ue, _ in update.events]] = True
        for ue, event in update.events:
            if event.kind is EventKind.RELEASE:
                heard[ue.index] = ue.vehicle in said
                del self._mobility[ue.index]
        return heard.nonzero()[0]
