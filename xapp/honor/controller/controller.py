"""One decision, from the reports that have arrived to the controls that may be sent."""

from collections import Counter, deque
from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from honor._core import count_cells, unmeasured
from honor.association import Association, at_most, feasible
from honor.cells import Cell
from honor.controller.alarms import Alarm, Alarms, of_cells, of_decision
from honor.controller.counts import Counts
from honor.controller.grounds import EVENT_REPORT, controls_for
from honor.controller.guard import Guard
from honor.controller.latest import DELAY_S, MAX_AGE_S, LatestMeasurements
from honor.controller.pending import PendingHandovers
from honor.controller.preferences import PreferredLinks
from honor.controller.reporting_cells import ReportingCells
from honor.controller.rules import Rules
from honor.controller.vetting import Vetting
from honor.decision import Control, Decision, Outcome
from honor.events import FAILURES, Event, EventKind
from honor.policies.a3 import FallbackA3
from honor.policy import Policy
from honor.reports import Floats, ReportKind, Reports, among
from honor.snapshot import Limits, Snapshot, Vehicle, seconds
from honor.ues import UeTable, Update

CAP_WINDOW_S = 1.0
POLICY_ERROR = "policy_error"
_UNMEASURED = "most UEs have no recent RSRP, SNR or SINR of their own cell, so they stay put"


class _Taken(NamedTuple):
    """What one Snapshot has shown, and all that is known with it."""

    events: tuple[Event, ...]
    outcomes: tuple[tuple[Control, Outcome], ...]
    cells: tuple[Cell, ...]
    reports: Reports
    periods_s: Floats


class Controller:
    """The same object steers in the xApp, in campaigns and in replay.

    `policy` and `rules` may be replaced between Snapshots. docs/architecture.md lists what it
    guarantees, whatever the policy asks.
    """

    def __init__(self, policy: Policy, rules: Rules | None = None) -> None:
        self.policy = policy
        self.rules = rules or Rules()
        self.counts = Counts()
        self._ues = UeTable(policy.road.slot_s)
        self._latest = LatestMeasurements()
        self._cells = ReportingCells()
        self._connected = self._ues.connected()
        self._pending = PendingHandovers()
        self._preferred = PreferredLinks()
        self._guard = Guard()
        self._alarms = Alarms()
        self._fallback = FallbackA3(policy.road)
        self._fallback.spec = "a3"
        self._sent_s: deque[float] = deque()
        self._last_withheld: set[tuple[Vehicle, tuple[Cell, ...], tuple[Cell, ...]]] = set()

    @property
    def pending(self) -> Mapping[Vehicle, Control]:
        return self._pending.controls

    @property
    def alarms(self) -> Mapping[str, str]:
        """What is wrong as of the last Snapshot, by the names in `Alarm`."""
        return self._alarms.open(self._ues.now_s, self._guarded_cells())

    def refused(self, control: Control, *, sent: bool = True) -> bool:
        """Note a control failure, or a control that never left. Returns whether it was pending."""
        return self._pending.refuse(control, self._ues.now_s, sent=sent)

    def observe(self, snapshot: Snapshot) -> Decision:
        """Take in reports and events that are too old to act on."""
        events, outcomes, cells, reports, periods_s = self._take(snapshot)
        known = self._known(snapshot, cells, reports, periods_s, snapshot.limits)
        return Decision(known, outcomes=outcomes, events=events)

    def decide(self, snapshot: Snapshot) -> Decision:
        """Take in the reports and events that have arrived, and say who is to move."""
        events, outcomes, cells, reports, periods_s = self._take(snapshot)
        road, now_s, pending = self.policy.road, self._ues.now_s, self._pending.controls
        limits = self._limits(cells, reports, pending)
        known = self._preferring(self._known(snapshot, cells, reports, periods_s, limits))
        vetting = Vetting(known, self._connected, road)
        moves, fallbacks, error = self._ask(known, vetting, pending)
        moves = self._within_seats_and_cap(moves, known.limits, vetting)
        controls = controls_for(moves, known, vetting, self.policy, self._fallback, fallbacks)
        under_way = {**{v: c.target for v, c in pending.items()}, **moves} if pending else moves
        texts = of_cells(vetting, under_way, road, known.limits)
        if texts := texts | of_decision(vetting, fallbacks, error):
            self._alarms.raise_(texts, now_s)
            self.counts.fallbacks.update(fallbacks.values())
        if vetting.dropped:
            self.counts.dropped += vetting.dropped
        sent, withheld = ((), controls) if self.rules.decide_only else (self._send(controls), ())
        new = self._withhold(withheld) if withheld or self._last_withheld else ()
        return Decision(
            known, sent, withheld, new, outcomes, events, vetting.dropped, fallbacks, error
        )

    def _take(self, snapshot: Snapshot) -> _Taken:
        update = self._ues.update(snapshot)
        now_s, slot_s, arrays = self._ues.now_s, self.policy.road.slot_s, self._ues.arrays
        self._follow(update)
        if outcomes := self._pending.settled(now_s, self._cells.cadences):
            self.counts.outcomes.update(outcome.value for _, outcome in outcomes)
            self._alarms.settled(outcomes, now_s)
        if update.ignored:
            self.counts.ignored_reports.update(update.ignored)
        cells = self._cells.update(tuple(snapshot.cells), now_s, slot_s)
        ues = self._connected = self._ues.connected()
        periods_s = arrays.period_s[ues.indices]
        reports = self._latest.update(snapshot.reports, update, ues, periods_s)
        if np.count_nonzero(reports.kind):  # A UE may send event reports alone.
            overdue = arrays.overdue(ues.indices, now_s - DELAY_S)
            periods_s[overdue & (reports.kind == ReportKind.EVENT.value)] = np.inf
        if self.rules.neighbours:
            cells = tuple(sorted(self.rules.neighbours.union(cells)))
        return _Taken(tuple(e for _, e in update.events), outcomes, cells, reports, periods_s)

    def _known(
        self,
        arrived: Snapshot,
        cells: tuple[Cell, ...],
        reports: Reports,
        periods_s: Floats,
        limits: Limits,
    ) -> Snapshot:
        rest = arrived.events, arrived.offset_s, arrived.lists_all, self._connected.histories
        return Snapshot(arrived.slot, cells, reports, limits, *rest, periods_s)

    def _send(self, controls: tuple[Control, ...]) -> tuple[Control, ...]:
        now_s = self._ues.now_s
        for control in controls:
            if ue := self._ues.get(control.vehicle):
                self._pending.add(control, ue, now_s)
            self._sent_s.append(now_s)
        self.counts.decided(controls)
        return controls

    def _withhold(self, controls: tuple[Control, ...]) -> tuple[Control, ...]:
        """Returns those that were not also withheld the last time."""
        earlier = self._last_withheld
        self._last_withheld = {(c.vehicle, c.source, c.target) for c in controls}
        new = tuple(c for c in controls if (c.vehicle, c.source, c.target) not in earlier)
        self.counts.withheld += len(new)
        self.counts.decided(new)
        return new

    def _steers(self, vehicle: Vehicle, cell: Cell) -> bool:
        return not self.rules.decide_only and self.rules.covers(vehicle, cell)

    def _guarded_cells(self) -> Mapping[Cell, str]:
        # A3 knows nothing of clusters, whose members come and go by design.
        applies = self.rules.guard and self.policy.road.cluster_size == 1
        return self._guard.held(self._ues.now_s) if applies else {}

    def _follow(self, update: Update) -> None:
        """Count the time since the last Snapshot and its events, for both groups and the guard."""
        now_s, guarded, counts = self._ues.now_s, self._guarded_cells(), self.counts
        steered, unsteered = self._loads(update)
        elapsed_s = min(update.elapsed_s, max(1.0, self.policy.road.slot_s) * 2)  # Not an outage.
        counts.steered.ue_s += sum(steered.values()) * elapsed_s
        counts.control_group.ue_s += sum(unsteered.values()) * elapsed_s
        if guarded:
            steered = {cell: ues for cell, ues in steered.items() if cell not in guarded}
        self._guard.expose(steered, unsteered, elapsed_s)
        pending = self._pending.controls if update.events else {}
        for ue, event in update.events:
            control, took_s = pending.get(ue.vehicle), self._pending.age_s(ue.vehicle, now_s)
            self._pending.take(ue, event, now_s)
            if event.kind is EventKind.RELEASE:
                self._guard.forget(ue)
            elif event.kind in FAILURES:
                cell = event.source[0]
                if not self._steers(ue.vehicle, cell):
                    cell = self._guard.just_sent_from(ue, now_s - event.age_s) or cell
                steers = self._steers(ue.vehicle, cell)
                (counts.steered if steers else counts.control_group).failures += 1
                counts.ran_handovers += steers and event.by_ran  # Tried, as a control is.
                if not (steers and cell in guarded):
                    self._guard.failed(cell, now_s, steered=steers)
            elif event.kind is EventKind.HANDOVER:
                source = event.source[0]
                steers, load = self._steers(ue.vehicle, source), steered.get(source, 0)
                (counts.steered if steers else counts.control_group).handovers += 1
                counts.ran_handovers += steers and event.by_ran
                ours = control and control.target == event.target and not event.by_ran
                by_policy = bool(ours and control and not control.grounds.fallback)
                # The fallback would have followed an event report too.
                chosen = bool(by_policy and control and control.grounds.reason != EVENT_REPORT)
                self._guard.handed_over(
                    ue, event, now_s, by_policy=by_policy, chosen=chosen, took_s=took_s, load=load
                )
                if not ours and ue in update.returned:  # It may as well be a new UE with that id.
                    self._ues.restart_history(ue)

    def _loads(self, update: Update) -> tuple[Mapping[Cell, int], Mapping[Cell, int]]:
        """Where the UEs of the last Snapshot are now: the steered ones, and the others."""
        ues, rules = self._connected, self.rules
        cells = update.arrays.cell[ues.indices] if update.events else ues.cell
        if rules.decide_only or rules.covers_all:
            load = count_cells(cells[:, None]) if update.events else ues.primary_load
            return ({}, load) if rules.decide_only else (load, {})
        covered = rules.covered(ues.vehicle, cells)
        return count_cells(cells[covered, None]), count_cells(cells[~covered, None])

    def _limits(
        self, cells: tuple[Cell, ...], reports: Reports, pending: Collection[Vehicle]
    ) -> Limits:
        rules, ues, arrays = self.rules, self._connected, self._ues.arrays
        # Of several reasons to hold a UE, the last counts.
        held = dict.fromkeys(unmeasured(reports), "not_measured")
        if silent := ues.primary_load.keys() - set(cells).difference(rules.neighbours):
            held |= dict.fromkeys(ues.vehicle[among(ues.cell, silent)].tolist(), "silent_cell")
        if not rules.covers_all:
            others = ues.vehicle[~rules.covered(ues.vehicle, ues.cell)]
            held |= dict.fromkeys(others.tolist(), "control_group")
        if pending:
            held |= {v: "pending_handover" for v in pending if v in ues.association}
        if held:
            self.counts.held += (reasons := Counter(held.values()))
            if 2 * reasons["not_measured"] > len(ues):
                # A UE that has just attached has yet to report.
                new = arrays.since_s[ues.indices] > self._ues.now_s - MAX_AGE_S
                awaited = np.count_nonzero(new & (arrays.report_row[ues.indices] < 0))
                if 2 * (reasons["not_measured"] - awaited) > len(ues):
                    self._alarms.raise_({Alarm.UNMEASURED: _UNMEASURED}, self._ues.now_s)
        promised, barred = self._pending.promised(), self._pending.barred(self._ues.now_s)
        standing = rules.limits
        if not (held or promised or barred):
            return standing
        closed, draining, usable_db = standing.closed, standing.draining, standing.usable_db
        return Limits(frozenset(held), closed, draining, promised, barred, usable_db=usable_db)

    def _preferring(self, known: Snapshot) -> Snapshot:
        road, limits, ues, now_s = self.policy.road, known.limits, self._connected, self._ues.now_s
        unwanted = self._preferred.unwanted(self.rules.preferences, known, ues.load, road, now_s)
        if not unwanted:
            return known
        current = ues.association
        barred = limits.barred.union((v, cell) for v, cell in unwanted if cell not in current[v])
        return replace(known, limits=replace(limits, barred=barred, unwanted=unwanted))

    def _ask(
        self, known: Snapshot, vetting: Vetting, pending: Mapping[Vehicle, Control]
    ) -> tuple[Association, dict[Vehicle, str], Exception | None]:
        """The policy's moves, and the A3 rule's for the UEs that the policy must leave to it."""
        limits, guarded, current = known.limits, self._guarded_cells(), vetting.current
        fallbacks: dict[Vehicle, str] = {}
        if guarded:
            ues = self._connected
            left = ues.vehicle[among(ues.cell, guarded)].tolist()
            fallbacks = {vehicle: guarded[current[vehicle][0]] for vehicle in left}
        moves: dict[Vehicle, tuple[Cell, ...]] = {}
        error: Exception | None = None
        try:
            intended = self.policy.decide(self._shown(known, fallbacks))
            if doubted := self.policy.fallbacks:
                fallbacks = {v: why for v, why in doubted.items() if v in current} | fallbacks
            moves = vetting.allowed(intended, limits, {**fallbacks, **pending})
        except Exception as raised:  # A user's own policy may raise anything.
            error = raised
        if error := error or vetting.error:
            fallbacks = {v: POLICY_ERROR for v in current if v not in moves} | fallbacks
        fallbacks = fallbacks and {
            v: why
            for v, why in fallbacks.items()
            if v not in limits.pinned and len(current[v]) == 1
        }
        self._fallback.road = self.policy.road
        self._fallback.score(known)  # Always, so that its filters are settled when it is needed.
        if fallbacks:
            arriving = Counter(cell for cells in moves.values() for cell in cells)
            promised = arriving + Counter(limits.promised)
            own = replace(limits, promised=promised)
            moves |= vetting.allowed(self._fallback.moves(known.cells, own, fallbacks), own, moves)
        return moves, fallbacks, error

    def _shown(self, known: Snapshot, withheld: Collection[Vehicle]) -> Snapshot:
        """What the policy sees. The `withheld` are pinned."""
        if withheld:
            known = replace(
                known, limits=replace(known.limits, pinned=known.limits.pinned.union(withheld))
            )
        reports, limits = known.reports, known.limits
        if self.policy.sees_unmeasured or not limits.pinned:  # Any unmeasured UE is pinned.
            return known
        measured = ~np.isnan(reports.level_db[:, 0])
        if measured.all():
            return known
        seats = Counter(count_cells(reports.serving[~measured]))
        return replace(
            known,
            reports=reports.take(measured),
            limits=replace(limits, promised=seats + Counter(limits.promised), unseen=seats),
            identities=tuple(compress(self._connected.histories, measured.tolist())),
            periods_s=None if known.periods_s is None else known.periods_s[measured],
        )

    def _within_seats_and_cap(
        self, moves: Association, limits: Limits, vetting: Vetting
    ) -> Association:
        while self._sent_s and seconds(self._ues.now_s - self._sent_s[0]) >= CAP_WINDOW_S:
            self._sent_s.popleft()
        if not moves:
            return moves

        def seats(cell: Cell) -> int:
            return self.policy.road.seats(cell) - limits.promised.get(cell, 0)

        current, load, cap = vetting.current, vetting.load, self.rules.max_handovers_per_s
        kept = fitting = feasible(current, moves, seats, load)
        if cap is not None or len(fitting) < len(moves):  # Only then does their order matter.
            kept = fitting = feasible(current, vetting.neediest_first(moves), seats, load)
        if cap is not None:
            kept = at_most(cap - len(self._sent_s), current, fitting, seats)
        vetting.dropped += Counter(
            full_cell=len(moves) - len(fitting), cap=len(fitting) - len(kept)
        )
        return dict(sorted(kept.items()))
