"""From a source's Snapshot, through the Controller, to the controls that are sent."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from honor.association import Association
from honor.cells import Cell, Road
from honor.clock import Clock
from honor.controller import Controller, Decision, Outcome, Rules, checked
from honor.controller.alarms import SHOWN_S, Alarm
from honor.oam.alarms import Problems
from honor.oam.counters import Counters
from honor.policy import Policy
from honor.ric.interface import Command
from honor.service.a1.preferred_cells import PreferredCells
from honor.service.controls import Controls, described
from honor.service.e2_nodes import E2Nodes
from honor.service.models.shadow import Shadow
from honor.service.shedding import Shedding
from honor.snapshot import Snapshot
from honor.sources.interface import Arrival
from honor.sources.road_filter import within

OVERLOAD = "overload"
_TOPICS = (*(alarm.value for alarm in Alarm), OVERLOAD)

log = logging.getLogger(__name__)


class NoPolicy(Policy):
    """Holds the Controller's place while there is no road, or no policy that fits it."""

    needs = frozenset[str]()

    def decide(self, snapshot: Snapshot) -> Association:
        return {}


@dataclass(slots=True)
class Step:
    """One Snapshot that has been dealt with."""

    snapshot: Snapshot
    decision: Decision
    decided: bool
    """Otherwise it was only observed: it was too old to act on, or there is no policy."""
    commands: Sequence[Command]
    took_s: float
    """From its first indication to its last control."""


class Steering:
    def __init__(
        self,
        controller: Controller,
        nodes: E2Nodes,
        controls: Controls,
        clock: Clock,
        counters: Counters,
        problems: Problems,
        shedding: Shedding,
        on_step: Callable[[Step], None],
        *,
        stop_on_error: bool,
    ) -> None:
        self.shadow: Shadow | None = None
        self.vehicles = 0
        self.preferred = PreferredCells()
        self._controller = controller
        self._nodes = nodes
        self._controls = controls
        self._clock = clock
        self._counters = counters
        self._problems = problems
        self._shedding = shedding
        self._on_step = on_step
        self._stop_on_error = stop_on_error
        self._road: frozenset[Cell] = frozenset()
        self._stepped_at = -math.inf
        self._alarmed = False

    def steer_with(self, policy: Policy | None, road: Road | None) -> None:
        """The Controller stays, and with it the UEs, pending handovers, back-offs and counts."""
        previous = self._controller.policy
        self._road = frozenset(road.cells if road else ())
        if policy and policy is not previous:
            policy.inherit(previous)
        self._controller.policy = policy or NoPolicy(road or previous.road)

    def shadow_with(self, policy: Policy | None) -> None:
        if policy is not (self.shadow and self.shadow.policy):
            self.shadow = Shadow(policy) if policy else None

    def rule(self, rules: Rules) -> None:
        if rules.decide_only != self._controller.rules.decide_only:
            log.info("Handovers are now %s", "decided only" if rules.decide_only else "sent")
        self._controller.rules = rules

    def take(self, arrivals: Sequence[Arrival], busy_since: float) -> None:
        """Only the newest is acted on."""
        for arrival in arrivals:
            fresh = arrival is arrivals[-1] and self._clock.now() <= arrival.stale_at
            step = self._step(arrival, fresh=fresh)
            # All that follows can wait until the controls are on their way.
            self._on_step(step)
            _log(step.decision)
            self._run_shadow(step)
        if arrivals:
            self._stepped_at = self._clock.now()
            self.report_alarms()
        self._shedding.worked(busy_since, self._clock.now(), self.vehicles)

    def report_alarms(self) -> None:
        """The Controller's time is that of the reports, so without them nothing would end."""
        now = self._clock.now()
        quiet_s = now - self._stepped_at
        silent = quiet_s > SHOWN_S and quiet_s > self._nodes.longest_silence_s
        alarms = {} if silent else dict(self._controller.alarms)
        self.vehicles = 0 if silent else self.vehicles
        if overload := self._shedding.alarm(now):
            alarms[OVERLOAD] = overload
        for topic in _TOPICS if alarms or self._alarmed else ():
            self._problems.report(topic, alarms.get(topic))
        self._alarmed = bool(alarms)

    def _step(self, arrival: Arrival, *, fresh: bool) -> Step:
        waited_s, began_at = self._clock.now() - arrival.opened_at, time.monotonic()
        controller, policy = self._controller, self._controller.policy
        lacking = self._nodes.found_lacking(policy.needs)
        snapshot = within(arrival.snapshot, self._road, lacking, controller.rules.neighbours)
        self.preferred.find(snapshot, arrival.ue_ids)
        if controller.rules.preferences is not self.preferred.preferences:
            controller.rules = replace(controller.rules, preferences=self.preferred.preferences)
        has_news = bool(snapshot.cells or len(snapshot.reports) or snapshot.events)
        decided = fresh and has_news and not isinstance(policy, NoPolicy)
        decision = self._decide(snapshot) if decided else controller.observe(snapshot)
        if self._stop_on_error:
            checked(decision, policy)
        self._controls.learn_ids(arrival.ue_ids, snapshot.slot)
        self.preferred.forget(decision.events)
        commands = self._controls.commands(decision)
        in_time = self._clock.now() <= arrival.stale_at  # Asked once, so that a swap stays whole.
        for command in commands:
            if in_time:
                self._controls.send(command)
            else:
                reason = "deciding took so long that its reports are stale"
                self._controls.lost(command.control, reason)
        outcome = "failed" if decision.error else "decided" if decided else "skipped"
        self._counters.slots[outcome] += 1
        self._counters.partial_slots += arrival.partial
        self.vehicles = len(decision.snapshot.reports)
        took_s = waited_s + time.monotonic() - began_at
        return Step(snapshot, decision, decided, commands if in_time else (), took_s)

    def _decide(self, snapshot: Snapshot) -> Decision:
        controller, policy = self._controller, self._controller.policy
        controller.policy = self._shedding.around(policy)
        try:
            return controller.decide(snapshot)
        finally:
            controller.policy = policy

    def _run_shadow(self, step: Step) -> None:
        try:
            if self.shadow and step.decided and not self._shedding.most_ues:
                self.shadow.compare(step.snapshot, self._controller.rules, step.decision)
            elif self.shadow:
                self.shadow.observe(step.snapshot)
        except Exception as error:  # A candidate must never stop the policy that steers.
            self._problems.report("shadow model", f"it failed, and was stopped: {error!r}")
            self.shadow = None


def _log(decision: Decision) -> None:
    if decision.error:
        log.error("The policy failed in slot %d", decision.snapshot.slot, exc_info=decision.error)
    verbose = log.isEnabledFor(logging.INFO)
    for control, outcome in decision.outcomes:
        if outcome in (Outcome.TIMED_OUT, Outcome.DIVERTED, Outcome.FAILED):
            log.warning("The handover of %s was not made: %s", described(control), outcome)
        elif verbose:
            log.info("The handover of %s: %s", described(control), outcome)
    if verbose:
        for control in decision.newly_withheld:
            log.info("Would hand over %s", described(control))
        for control in decision.controls:
            log.info("Handing over %s", described(control))
