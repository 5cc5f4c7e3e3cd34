"""What a policy would have decided on a trace, as the xApp does in decide-only mode."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from honor.controller import Control, Controller, Rules, checked
from honor.errors import InputError
from honor.events import EventKind
from honor.metrics import RunMetrics
from honor.policies.huc.metrics import meter_for
from honor.policy import Policy
from honor.reports import NO_CELL, SCALARS, Vehicle
from honor.traces import Trace
from honor.traces.rows import decode_reports

FALLBACK_RULE = "a3"


@dataclass(frozen=True, slots=True)
class Replay:
    logged: RunMetrics
    """What really happened. No trace can tell the latency and delivery of other decisions."""
    decisions: int
    """Handovers that the policy asks for, in every slot in which it asks."""
    new_decisions: int
    """Those that it did not also ask for the time before."""
    agreed: int
    """Those that the UE's next report or event shows."""
    declined: int
    """Logged handovers that the policy did not ask for."""
    fallback_decisions: int
    """Those of `decisions` that the rule A3 made in the policy's place."""
    fallback_slots: Counter[str]
    """By reason, the slots in which that rule decided for some UE."""
    dropped_moves: Counter[str]
    """By reason, moves that the policy asked for and that the Controller did not allow."""
    held: Counter[str]
    """By reason, the times that a UE could not be moved, whatever the policy wanted."""
    ignored_reports: Counter[str]


def replay(
    trace: Trace,
    policy: Policy,
    on_decision: Callable[[Control, bool], None] = lambda control, agreed: None,
    on_slot: Callable[[], None] = lambda: None,
) -> Replay:
    """The vehicles stay where the trace has them, whatever the policy decides."""
    _check_needs(trace, policy)
    controller = Controller(policy, Rules(decide_only=True))
    meter = meter_for(trace.road)
    decisions = new = agreed = declined = by_fallback = 0
    fallback_slots: Counter[str] = Counter()
    asked: dict[Vehicle, Control] = {}
    for snapshot in trace.snapshots():
        meter.add(snapshot)
        decision = checked(controller.decide(snapshot), policy)
        for event in decision.events:
            control = asked.pop(event.vehicle, None)
            moved = event.kind is EventKind.HANDOVER
            happened = moved and control is not None and control.target == event.target
            agreed += happened
            declined += moved and not happened
            if control:
                on_decision(control, happened)
        now = {control.vehicle: control for control in decision.withheld}
        decisions += len(now)
        new += sum(v not in asked or asked[v].target != c.target for v, c in now.items())
        by_fallback += sum(control.grounds.fallback for control in now.values())
        fallback_slots.update(set(decision.fallbacks.values()))
        # A UE that has not reported again may yet show the handover.
        for vehicle in sorted(asked.keys() & {*now, *snapshot.reports.vehicle.tolist()}):
            on_decision(asked.pop(vehicle), False)
        asked |= now
        on_slot()
    for control in asked.values():
        on_decision(control, False)
    counts = controller.counts
    asking = decisions, new, agreed, declined, by_fallback, fallback_slots
    return Replay(meter.result(), *asking, counts.dropped, counts.held, counts.ignored_reports)


def _check_needs(trace: Trace, policy: Policy) -> None:
    lacking, reports, served = set(policy.needs), 0, False
    for batch in trace.batches():
        some = decode_reports(batch["vehicles"].flatten())
        reports += len(some)
        served |= bool((some.serving != NO_CELL).any())
        values = {"sinr_db": some.level_db, **dict(zip(SCALARS, some.scalars.T, strict=True))}
        lacking -= {name for name, column in values.items() if not np.isnan(column).all()}
        if served and not lacking:
            return
    if reports and not served:
        raise InputError(
            f"{trace.paths[0]} is a channel trace: it names no serving cell to hand over from. "
            "Drive a policy through it with `honor evaluate --scenario recorded --channels`"
        )
    if reports:
        names = ", ".join(sorted(lacking)).replace("sinr_db", "an RSRP, SNR or SINR")
        raise InputError(f"{trace.paths[0]} never reports {names}, which the policy needs")
