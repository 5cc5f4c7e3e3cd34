"""What a policy would have decided on a trace, as the xApp does in decide-only mode."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from honor.association import Association, association_of, changes
from honor.controller import Control, Controller, Rules
from honor.errors import InputError
from honor.metrics import RunMetrics
from honor.policies.huc.metrics import meter_for
from honor.policy import Policy
from honor.traces import Trace


@dataclass(frozen=True, slots=True)
class Replay:
    logged: RunMetrics
    """What really happened. No trace can tell the latency and delivery of other decisions."""
    decisions: int
    """Handovers that the policy asks for, in every slot in which it asks."""
    new_decisions: int
    """Those that it did not also ask for in the slot before."""
    agreed: int
    """Those that the next report shows."""
    declined: int
    """Logged handovers that the policy did not ask for."""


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
    decisions = new = agreed = declined = 0
    asked: dict[int, Control] = {}
    before: Association = {}
    for snapshot in trace.snapshots():
        meter.add(snapshot)
        now = association_of(snapshot)
        wanted = {vehicle: control.target for vehicle, control in asked.items()}
        declined += sum(wanted.get(vehicle) != to for vehicle, to in changes(before, now).items())
        for control in asked.values():
            happened = now.get(control.vehicle) == control.target
            agreed += happened
            on_decision(control, happened)
        asked = {control.vehicle: control for control in controller.decide(snapshot).withheld}
        decisions += len(asked)
        new += sum(wanted.get(vehicle) != control.target for vehicle, control in asked.items())
        before = now
        on_slot()
    for control in asked.values():
        on_decision(control, False)
    return Replay(meter.result(), decisions, new, agreed, declined)


def _check_needs(trace: Trace, policy: Policy) -> None:
    lacking, reports = set(policy.needs), 0
    for batch in trace.arrays():
        reports += len(batch.vehicle)
        values = {"sinr_db": batch.sinr_db, **batch.scalars}
        lacking -= {name for name, column in values.items() if not np.isnan(column).all()}
        if not lacking:
            return
    if reports:
        raise InputError(
            f"{trace.paths[0]} never reports {', '.join(sorted(lacking))}, which the policy needs"
        )
