"""The loop itself: indications in, commands out. It takes the time, and touches no socket."""

import logging
import math
from dataclasses import dataclass

from honor.cells import Cell, Road, format_cell
from honor.controller import Control, Controller, Decision, Outcome, Rules, checked
from honor.controller.alarms import Alarm
from honor.e2 import e2ap
from honor.e2.codec import E2Error
from honor.e2.e2ap.messages import ControlAcknowledge, ControlFailure, Indication
from honor.e2.ue import UeId
from honor.oam.alarms import Problems
from honor.policy import Policy
from honor.ric.osc.rmr import Message
from honor.ric.osc.subscriptions import Subscriptions
from honor.service.controls import Command, Dispatcher
from honor.service.e2_nodes import Roster
from honor.service.inbox import Inbox
from honor.service.models.shadow import Shadow
from honor.service.on_road import on_road
from honor.service.settings import Settings
from honor.service.tally import Tally
from honor.snapshot import Snapshot, Vehicle
from honor.sources.kpm.periods import Joiner, Slot

BACKLOG_SLOTS = 4
_PARTS_PER_CELL = 4

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Step:
    """One slot that is over."""

    snapshot: Snapshot
    opened_at: float
    decision: Decision | None = None
    commands: tuple[Command, ...] = ()
    stale_at: float = math.inf
    """Its commands must be on their way by then."""


class Steering:
    def __init__(self, settings: Settings, problems: Problems) -> None:
        self.roster = Roster(settings)
        self.subscriptions = Subscriptions(timers=not settings.lock_step)
        self.joiner = Joiner(settings.period_s, settings.deadline_s, lock_step=settings.lock_step)
        self.dispatcher = Dispatcher(self.roster, self.subscriptions)
        self.inbox = Inbox(self._room)
        self.tally = Tally()
        self.rules = Rules(decide_only=True)
        self.controller: Controller | None = None
        self.heard_at: dict[str, float] = {}
        """When each node's last usable report came."""
        self._settings = settings
        self._problems = problems
        self._road: frozenset[Cell] = frozenset()
        self._shadow: Shadow | None = None
        self._ue_ids: dict[Vehicle, UeId] = {}

    def steer_with(self, policy: Policy | None, road: Road | None) -> None:
        """Pending handovers and the cap's window carry over to the new policy."""
        self._road = frozenset(road.cells if road else ())
        if policy is None:
            self.controller = None
        elif self.controller is None:
            self.controller = Controller(policy, self.rules)
        elif policy is not self.controller.policy:
            policy.inherit(self.controller.policy)
            self.controller.policy = policy

    def shadow_with(self, policy: Policy | None) -> None:
        if policy is not (self._shadow and self._shadow.policy):
            self._shadow = Shadow(policy, self.tally) if policy else None

    def rule(self, rules: Rules) -> None:
        if rules.decide_only != self.rules.decide_only:
            log.info("Handovers are now %s", "decided only" if rules.decide_only else "sent")
        self.rules = rules
        if self.controller:
            self.controller.rules = rules

    def forget(self, node: str) -> None:
        self.roster.disconnected(node)
        self.joiner.clock.forget(node)
        self.heard_at.pop(node, None)

    def indication(self, message: Message) -> None:
        self.tally.indications += 1
        if self.subscriptions.owns(message.meid, message.sub_id):
            self.inbox.add(message)
        else:
            self.tally.dropped["not_ours"] += 1

    def answer(self, message: Message) -> None:
        """An acknowledgement is only counted: the next reports say whether the vehicle moved."""
        if e2ap.is_xml_reply(message.payload):
            return
        try:
            answer = e2ap.decode(message.payload)
            if not isinstance(answer, ControlAcknowledge | ControlFailure):
                raise E2Error("it is no answer to a control")
        except E2Error as error:
            self._undecodable(message, error)
            return
        control = self.dispatcher.answered(message.meid, answer.request)
        if control and isinstance(answer, ControlFailure):
            self.failed(control, f"{message.meid} refused it ({answer.cause})")
        elif control:
            self.tally.controls["acked"] += 1

    def failed(self, control: Control, reason: str, outcome: str = "failed") -> None:
        self.tally.controls[outcome] += 1
        if self.controller:
            self.controller.refused(control, sent=outcome == "failed")
        log.warning("No handover of %s: %s", _described(control), reason)

    def poll(self, now: float, *, flush: bool = False) -> list[Step]:
        """Read what has come, and decide on the newest slot that is over."""
        messages, overflow = self.inbox.take()
        self.tally.dropped["overload"] += overflow.total()
        # One node's flood must not let its stamps carry the road away from the others.
        gap = 2 * len(overflow) > len(self.heard_at)
        for message in messages:
            self._read(message, now, gap=gap)
        slots = self.joiner.flush() if flush else self.joiner.poll(now)
        return [self._step(slot, now, newest=slot is slots[-1]) for slot in slots]

    def sent(self, step: Step) -> None:
        """What can wait until a slot's controls are on their way."""
        if step.decision is None or self.controller is None:
            return
        for control, outcome in step.decision.outcomes:
            self.tally.handovers[outcome] += 1
            if outcome in (Outcome.TIMED_OUT, Outcome.DIVERTED):
                log.warning("The handover of %s was not made: %s", _described(control), outcome)
            elif log.isEnabledFor(logging.INFO):
                log.info("The handover of %s: %s", _described(control), outcome)
        withheld = step.decision.newly_withheld
        self.tally.handovers["withheld"] += len(withheld)
        if log.isEnabledFor(logging.INFO):
            for control in withheld:
                log.info("Would hand over %s", _described(control))
            for control in step.decision.controls:
                log.info("Handing over %s", _described(control))
        self.tally.fallbacks.update(step.decision.fallbacks.values())
        alarms = self.controller.alarms
        for alarm in Alarm:
            self._problems.report(alarm, alarms.get(alarm))
        if self._shadow:
            try:
                self._shadow.compare(step.snapshot, self.rules, step.decision)
            except Exception as error:  # A candidate must never stop the policy that steers.
                self._problems.report("shadow model", f"it failed, and was stopped: {error!r}")
                self._shadow = None

    def _room(self, name: str) -> int | None:
        node = self.roster.steered.get(name)
        cells = max(len(node.cells) if node else 0, 1)
        parts = cells * (_PARTS_PER_CELL + self._settings.capacity // 8)
        return None if self._settings.lock_step else BACKLOG_SLOTS * parts

    def _read(self, message: Message, now: float, *, gap: bool) -> None:
        node = self.roster.steered.get(message.meid)
        if node is None or not self.subscriptions.owns(node.name, message.sub_id):
            self.tally.dropped["not_ours"] += 1
            return
        try:
            indication = e2ap.decode(message.payload)
            if not isinstance(indication, Indication):
                raise E2Error("it is no indication")
            part = node.read(indication)
        except E2Error as error:
            self._undecodable(message, error)
            return
        if unusable := self.joiner.add(node, part, now, gap=gap):
            self.tally.dropped[unusable] += 1
        else:
            self.heard_at[node.name] = now
            self.subscriptions.heard(node.name, message.sub_id, now)

    def _undecodable(self, message: Message, error: E2Error) -> None:
        self.tally.dropped["undecodable"] += 1
        log.warning("Skipped a message of %s: %s", message.meid, error)

    def _step(self, slot: Slot, now: float, *, newest: bool) -> Step:
        settings = self._settings
        needs = self.controller.policy.needs if self.controller else frozenset()
        snapshot = on_road(
            slot.reports.snapshot(slot.number), self._road, self.roster.found_lacking(needs)
        )
        self.tally.partial_slots += bool(slot.awaited)
        self.tally.vehicles = len(snapshot.vehicles)
        current = settings.lock_step or (newest and now <= slot.stale_at)
        if not (self.controller and current and snapshot.cells):
            self.tally.slots["skipped"] += 1
            return Step(snapshot, slot.opened_at)
        decision = self.controller.decide(snapshot)
        if settings.lock_step:
            checked(decision, self.controller.policy)
        if decision.error:
            log.error("The policy failed in slot %d", slot.number, exc_info=decision.error)
        self.tally.slots["failed" if decision.error else "decided"] += 1
        known = decision.snapshot.reports.vehicle.tolist()
        ues = self._ue_ids = {v: slot.reports.ue_ids.get(v) or self._ue_ids[v] for v in known}
        road = self.controller.policy.road
        commands = self.dispatcher.commands(decision.controls, decision.snapshot, ues, road)
        commanded = {command.control for command in commands}
        for control in decision.controls:
            if control not in commanded:
                reason = "it, or one that it depends on, has no route or cannot be encoded"
                self.failed(control, reason, "lost")
        return Step(snapshot, slot.opened_at, decision, tuple(commands), slot.stale_at)


def _described(control: Control) -> str:
    source, target = ("+".join(map(format_cell, side)) for side in (control.source, control.target))
    return f"UE {control.vehicle} from {source} to {target} in slot {control.slot}"
