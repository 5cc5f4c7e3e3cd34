"""From a source's Snapshots to its figures."""

from collections import Counter
from dataclasses import asdict

import numpy as np

from honor.cells import SLOT_S
from honor.events import EventKind
from honor.metrics.figures import CellPair, PairMetrics, RunMetrics
from honor.metrics.mobility import Mobility
from honor.metrics.occupancy import Occupancy
from honor.metrics.tally import Tallies
from honor.reports import Reports
from honor.snapshot import Snapshot
from honor.ue_state import Presence
from honor.ues import UeTable, Update

MAX_PAIRS = 20_000
_FOLLOWED = np.dtype(
    [
        ("counted_slot", np.int64),  # The last in which the UE is known to have been there.
        ("rate_s", np.float64),  # When its last report of a rate ended.
        # Set when its cell has listed its UEs without it: the slots that its next report covers.
        ("absent_for", np.int64),
        ("tally", np.intp),  # That of the pair that it came by, or -1 until it reports a rate.
    ]
)


class Meter:
    """Accumulates one run's figures, in memory that does not grow with its length."""

    def __init__(self, slot_s: float = SLOT_S, max_pairs: int = MAX_PAIRS) -> None:
        self._slot_s = slot_s
        self._ues = UeTable(slot_s)
        # Both by `Ue.index`.
        self._mobility: dict[int, Mobility] = {}
        self._followed = np.zeros(0, dtype=_FOLLOWED)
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
        arrays, at = self._ues.arrays, self._ues.connected().indices
        there = at[now_s - arrays.seen_s[at] <= arrays.period_s[at]]
        counted = self._followed["counted_slot"][there].tolist()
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
        if len(self._followed) < len(update.arrays):
            self._followed = np.resize(self._followed, len(update.arrays))
        for ue, event in update.events:
            time_s = self._ues.now_s - event.age_s
            slot = self._occupancy.slot_at(time_s)
            if event.kind is EventKind.ATTACH:
                self._vehicles += 1
                self._mobility[ue.index] = Mobility(self._tallies, event.target[0])
                self._followed[ue.index] = slot - 1, time_s, 0, -1
            elif mobility := self._mobility.get(ue.index):
                self._occupancy.add_moves(slot, mobility.take(event, time_s))
                self._followed["tally"][ue.index] = -1

    def _add_rates(self, reports: Reports, update: Update) -> None:
        """Each report weighs as much as the time that it covers."""
        mbps, share = reports.scalar("throughput_mbps"), reports.scalar("rate_share")
        if not np.count_nonzero(rated := np.isfinite(mbps) | np.isfinite(share)):
            return
        rated = rated[update.rows]
        at, rows = update.indices[rated], update.rows[rated]
        time_s = self._ues.now_s - reports.age_s[rows]
        tally, rate_s = self._followed["tally"], self._followed["rate_s"]
        for index in at[tally[at] < 0].tolist():
            tally[index] = self._tallies.of(self._mobility[index].arrival)[1].number
        since_s = rate_s[at]
        order = at.argsort(kind="stable")
        again = (at[order[1:]] == at[order[:-1]]).nonzero()[0]  # A UE's second report, or third
        since_s[order[again + 1]], rate_s[at] = time_s[order[again]], time_s
        covered_s = np.where(time_s > since_s, time_s - since_s, self._slot_s)
        self._tallies.rates.add(tally[at], mbps[rows], share[rows], covered_s)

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
        arrays, followed = update.arrays, self._followed
        heard = np.zeros(len(arrays), dtype=np.bool_)
        heard[update.indices] = True
        for ue, _ in update.events:
            heard[ue.index] = True
        for ue in gone:
            heard[ue.index] = ue.vehicle in said
            del self._mobility[ue.index]
        at = heard.nonzero()[0]
        slot, after = self._occupancy.slots_at(arrays.seen_s[at]), followed["counted_slot"][at]
        if np.count_nonzero(absent_for := followed["absent_for"][at]):
            after = np.where(absent_for, np.maximum(after, slot - absent_for), after)
            followed["absent_for"][at] = 0
        followed["counted_slot"][at] = np.maximum(slot, after)
        self._occupancy.add_stays(Counter(zip(after.tolist(), slot.tolist(), strict=True)))
        self._occupancy.close_old_slots(self._ues.now_s)
        for event in said.values():
            if event.interruption_s:  # It left before it was back from a failure.
                pair = CellPair(event.source[0] if event.source else None, None)
                self._tallies.add_outage(pair, event.interruption_s)
        if snapshot.lists_all and len(at) < len(self._mobility):
            missing = arrays.presence == Presence.MISSING.value
            slots = np.rint(arrays.period_s[missing] / self._slot_s)
            followed["absent_for"][missing] = np.maximum(slots, 1)
