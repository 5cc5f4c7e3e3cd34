"""Makes each allowed move a control, with the grounds that are recorded for it."""

from collections import Counter
from collections.abc import Mapping
from math import isfinite

from honor.association import Association
from honor.cells import Cell
from honor.controller.vetting import Vetting
from honor.decision import Control, Grounds
from honor.policy import Policy
from honor.reports import ReportKind
from honor.snapshot import Snapshot, Vehicle

EVENT_REPORT = "event_report"


def controls_for(
    moves: Association,
    known: Snapshot,
    vetting: Vetting,
    policy: Policy,
    fallback: Policy,
    fallbacks: Mapping[Vehicle, str],
) -> tuple[Control, ...]:
    if not moves:
        return ()
    current, load, limits = vetting.current, vetting.load, known.limits
    arriving = Counter(c for v, to in moves.items() for c in to if c not in current[v])
    controls, reports = [], known.reports
    for vehicle, target in moves.items():
        decider = fallback if vehicle in fallbacks else policy
        source, scores = current[vehicle], _scores(decider, vehicle)
        cell, reason = source[0], "best_score"
        if vehicle in fallbacks:
            reason = fallbacks[vehicle]
        elif cell in limits.draining:
            reason = "draining"
        elif any((vehicle, left) in limits.unwanted for left in source):
            reason = "preference"
        elif load[cell] > policy.road.seats(cell):
            reason = "overfull_cell"
        elif arriving[cell] and scores.get(target[0], 0.0) < scores.get(cell, 0.0):
            reason = "making_room"
        elif reports.kind[reports.vehicle.searchsorted(vehicle)] == ReportKind.EVENT:
            reason = EVENT_REPORT
        grounds = Grounds(
            reason,
            vehicle in fallbacks,
            decider.spec or type(decider).__name__,
            decider.model_sha256,
            {c: db for c, db in vetting.levels_db(vehicle).items() if isfinite(db)},
            scores,
        )
        controls.append(Control(known.slot, vehicle, source, target, known.offset_s, grounds))
    return tuple(controls)


def _scores(policy: Policy, vehicle: Vehicle) -> dict[Cell, float]:
    try:
        return {int(cell): float(score) for cell, score in policy.values(vehicle).items()}
    except Exception:  # They only explain a handover, and must not stop it.
        return {}
