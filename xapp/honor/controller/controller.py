"""One decision, from the reports that have arrived to the controls that may be sent."""

from collections import Counter, deque
from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import chain, compress

import numpy as np

from honor.association import Association, at_most, feasible
from honor.cells import Cell
from honor.controller.alarms import Alarm, Alarms, of_cells, of_decision
from honor.controller.counts import Counts
from honor.controller.grounds import controls_for
from honor.controller.guard import Guard
from honor.controller.latest import DELAY_S, MAX_AGE_S, LatestMeasurements
from honor.controller.pending import PendingHandovers
from honor.controller.preferences import PreferredLinks
from honor.controller.rules import Rules
from honor.controller.vetting import Vetting
from honor.decision import Control, Decision
from honor.events import FAILURES, EventKind
from honor.policies.a3 import A3
from honor.policy import Policy
from honor.reports import ReportKind
from honor.snapshot import Limits, Snapshot, Vehicle, seconds
from honor.ues import Cadence, Ue, UeTable, Update

CAP_WINDOW_S = 1.0
POLICY_ERROR = "policy_error"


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
        self._cells: dict[Cell, Cadence] = {}
        self._connected: list[Ue] = []
        self._pending = PendingHandovers()
        self._preferred = PreferredLinks()
        self._guard = Guard()
        self._alarms = Alarms()
        self._fallback = A3(policy.road)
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
        update = self._ues.update(snapshot)
        now_s, slot_s = self._ues.now_s, self.policy.road.slot_s
        self._follow(update)
        outcomes = self._pending.settled(now_s, self._cells)
        self.counts.outcomes.update(outcome.value for _, outcome in outcomes)
        self.counts.ignored_reports += update.ignored
        self._alarms.settled(outcomes, now_s)
        for cell in snapshot.cells:
            if cell not in self._cells:
                self._cells[cell] = Cadence(slot_s)
            self._cells[cell].tick(now_s, slot_s / 2)
        ues = self._connected = self._ues.connected()
        periods_s = np.array([ue.cadence.period_s for ue in ues])
        reporting = (cell for cell, seen in self._cells.items() if not seen.overdue(now_s))
        reports = self._latest.update(snapshot.reports, update, ues, periods_s)
        for row in np.flatnonzero(reports.kind == ReportKind.EVENT).tolist():
            if ues[row].cadence.overdue(now_s - DELAY_S):  # It sends event reports alone.
                periods_s[row] = np.inf
        known = replace(
            snapshot,
            cells=tuple(sorted(self.rules.neighbours.union(reporting))),
            reports=reports,
            identities=[ue.history for ue in ues],
            periods_s=periods_s,
        )
        return Decision(known, outcomes=outcomes, events=tuple(e for _, e in update.events))

    def decide(self, snapshot: Snapshot) -> Decision:
        """Take in the reports and events that have arrived, and say who is to move."""
        observed = self.observe(snapshot)
        known = self._preferring(replace(observed.snapshot, limits=self._limits(observed.snapshot)))
        vetting = Vetting(known, self.policy.road)
        moves, fallbacks, error = self._ask(known, vetting)
        moves = self._within_seats_and_cap(moves, known.limits, vetting)
        controls = controls_for(moves, known, vetting, self.policy, self._fallback, fallbacks)
        under_way = {vehicle: control.target for vehicle, control in self.pending.items()}
        after = {**vetting.current, **under_way, **moves}
        self._alarms.raise_(of_decision(vetting, fallbacks, error), self._ues.now_s)
        self._alarms.raise_(of_cells(after, self.policy.road, known.limits), self._ues.now_s)
        decision = replace(
            observed, snapshot=known, dropped=vetting.dropped, fallbacks=fallbacks, error=error
        )
        self.counts.dropped += vetting.dropped
        self.counts.fallbacks.update(fallbacks.values())
        return (
            self._withhold(decision, controls)
            if self.rules.decide_only
            else self._send(decision, controls)
        )

    def _send(self, decision: Decision, controls: tuple[Control, ...]) -> Decision:
        now_s, self._last_withheld = self._ues.now_s, set()
        for control in controls:
            if ue := self._ues.get(control.vehicle):
                self._pending.add(control, ue, now_s)
            self._sent_s.append(now_s)
        self.counts.decided(controls)
        return replace(decision, controls=controls)

    def _withhold(self, decision: Decision, controls: tuple[Control, ...]) -> Decision:
        earlier = self._last_withheld
        self._last_withheld = {(c.vehicle, c.source, c.target) for c in controls}
        new = tuple(c for c in controls if (c.vehicle, c.source, c.target) not in earlier)
        self.counts.withheld += len(new)
        self.counts.decided(new)
        return replace(decision, withheld=controls, newly_withheld=new)

    def _steers(self, vehicle: Vehicle, cell: Cell) -> bool:
        return not self.rules.decide_only and self.rules.covers(vehicle, cell)

    def _guarded_cells(self) -> Mapping[Cell, str]:
        # A3 knows nothing of clusters, whose members come and go by design.
        applies = self.rules.guard and self.policy.road.cluster_size == 1
        return self._guard.held(self._ues.now_s) if applies else {}

    def _follow(self, update: Update) -> None:
        """Count the time since the last Snapshot and its events, for both groups and the guard."""
        now_s, guarded, counts = self._ues.now_s, self._guarded_cells(), self.counts
        loads = steered, unsteered = Counter[Cell](), Counter[Cell]()
        for ue in self._connected:
            loads[not self._steers(ue.vehicle, ue.serving[0])][ue.serving[0]] += 1
        elapsed_s = min(update.elapsed_s, max(1.0, self.policy.road.slot_s) * 2)  # Not an outage.
        counts.steered.ue_s += steered.total() * elapsed_s
        counts.control_group.ue_s += unsteered.total() * elapsed_s
        for cell in guarded:
            del steered[cell]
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
                steers, load = self._steers(ue.vehicle, event.source[0]), steered[event.source[0]]
                (counts.steered if steers else counts.control_group).handovers += 1
                counts.ran_handovers += steers and event.by_ran
                ours = control and control.target == event.target and not event.by_ran
                by_policy = bool(ours and control and not control.grounds.fallback)
                self._guard.handed_over(
                    ue, event, now_s, by_policy=by_policy, took_s=took_s, load=load
                )
                if not ours and ue in update.returned:  # It may as well be a new UE with that id.
                    self._ues.restart_history(ue)

    def _limits(self, known: Snapshot) -> Limits:
        rules, pending = self.rules, self._pending.controls
        up = set(known.cells) - rules.neighbours
        unmeasured = np.isnan(known.reports.level_db[:, 0]).tolist()
        held = {}
        for ue, blind in zip(self._connected, unmeasured, strict=True):
            if ue.vehicle in pending:
                held[ue.vehicle] = "pending_handover"
            elif not rules.covers(ue.vehicle, ue.serving[0]):
                held[ue.vehicle] = "control_group"
            elif ue.serving[0] not in up:
                held[ue.vehicle] = "silent_cell"
            elif blind:
                held[ue.vehicle] = "not_measured"
        reasons = Counter(held.values())
        self.counts.held += reasons
        since_s = self._ues.now_s - MAX_AGE_S  # A UE that has just attached has yet to report.
        awaited = sum(not ue.last_report and ue.since_s > since_s for ue in self._connected)
        if 2 * (reasons["not_measured"] - awaited) > len(unmeasured):
            text = "most UEs have no recent RSRP, SNR or SINR of their own cell, so they stay put"
            self._alarms.raise_({Alarm.UNMEASURED: text}, self._ues.now_s)
        return Limits(
            pinned=frozenset(held),
            closed=rules.forbidden | rules.draining,
            draining=rules.draining,
            promised=self._pending.promised(),
            barred=self._pending.barred(self._ues.now_s),
            usable_db=rules.usable_db,
        )

    def _preferring(self, known: Snapshot) -> Snapshot:
        road, limits = self.policy.road, known.limits
        unwanted = self._preferred.unwanted(self.rules.preferences, known, road, self._ues.now_s)
        if not unwanted:
            return known
        in_use = {(ue.vehicle, cell) for ue in self._connected for cell in ue.serving}
        barred = limits.barred | (unwanted - in_use)
        return replace(known, limits=replace(limits, barred=barred, unwanted=unwanted))

    def _ask(
        self, known: Snapshot, vetting: Vetting
    ) -> tuple[Association, dict[Vehicle, str], Exception | None]:
        """The policy's moves, and the A3 rule's for the UEs that the policy must leave to it."""
        limits, guarded, current = known.limits, self._guarded_cells(), vetting.current
        fallbacks = (
            {v: guarded[c[0]] for v, c in current.items() if c[0] in guarded} if guarded else {}
        )
        moves: dict[Vehicle, tuple[Cell, ...]] = {}
        error: Exception | None = None
        try:
            intended = self.policy.decide(self._shown(known, fallbacks))
            fallbacks = {
                v: why for v, why in self.policy.fallbacks.items() if v in current
            } | fallbacks
            moves = vetting.allowed(intended, limits, {**fallbacks, **self._pending.controls})
        except Exception as raised:  # A user's own policy may raise anything.
            error = raised
        if error := error or vetting.error:
            fallbacks = {v: POLICY_ERROR for v in current if v not in moves} | fallbacks
        fallbacks = {
            v: why
            for v, why in fallbacks.items()
            if v not in limits.pinned and len(current[v]) == 1
        }
        self._fallback.road = self.policy.road
        self._fallback.score(known)  # Always, so that its filters are settled when it is needed.
        if fallbacks:
            arriving = Counter(cell for cells in moves.values() for cell in cells)
            promised = arriving + Counter(limits.promised)
            own = replace(
                limits, pinned=frozenset(current.keys() - fallbacks.keys()), promised=promised
            )
            moves |= vetting.allowed(self._fallback.match(known.cells, own), own, moves)
        return moves, fallbacks, error

    def _shown(self, known: Snapshot, withheld: Collection[Vehicle]) -> Snapshot:
        """What the policy sees. The `withheld` are pinned."""
        if withheld:
            known = replace(
                known, limits=replace(known.limits, pinned=known.limits.pinned.union(withheld))
            )
        reports, limits = known.reports, known.limits
        measured = ~np.isnan(reports.level_db[:, 0])
        if self.policy.sees_unmeasured or measured.all():
            return known
        seats = Counter(chain(*compress(reports.serving_cells, ~measured)))
        return replace(
            known,
            reports=reports.take(measured),
            limits=replace(limits, promised=seats + Counter(limits.promised)),
            identities=[ue.history for ue in compress(self._connected, measured)],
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

        fitting = feasible(vetting.current, vetting.neediest_first(moves), seats)
        kept, cap = fitting, self.rules.max_handovers_per_s
        if cap is not None:
            kept = at_most(cap - len(self._sent_s), vetting.current, fitting, seats)
        vetting.dropped += Counter(
            full_cell=len(moves) - len(fitting), cap=len(fitting) - len(kept)
        )
        return dict(sorted(kept.items()))
