"""What the Controller has to warn of."""

from collections import Counter
from collections.abc import Iterable, Mapping
from enum import StrEnum

from honor.association import Association, load_after
from honor.cells import Cell, Road, format_cell
from honor.controller.pending import LAST_BACK_OFF_S
from honor.controller.vetting import NO_MOVE, Vetting
from honor.decision import Control, Outcome
from honor.snapshot import Limits, Vehicle

SHOWN_S = 5.0
"""How long an alarm outlasts its cause, so that one of a single slot can be seen."""
UNMADE_IN_A_ROW = 3
_CELLS_NAMED = 5


class Alarm(StrEnum):
    POLICY = "decision"
    DROPPED_MOVES = "dropped moves"
    UNMADE_HANDOVERS = "unmade handovers"
    BOUNCING = "bouncing"
    FAILING_LINKS = "failing links"
    FALLBACK = "fallback"
    UNMEASURED = "unmeasured UEs"
    OVERFULL_CELLS = "overfull cells"
    UNDRAINED_CELLS = "undrained cells"
    UNMET_PREFERENCES = "unmet preferences"


class Alarms:
    def __init__(self) -> None:
        self._raised: dict[Alarm, tuple[str, float]] = {}
        self._unmade: Counter[Cell] = Counter()
        self._unmade_s: dict[Cell, float] = {}

    def raise_(self, texts: Mapping[Alarm, str], now_s: float) -> None:
        self._raised |= {alarm: (text, now_s + SHOWN_S) for alarm, text in texts.items()}

    def settled(self, outcomes: Iterable[tuple[Control, Outcome]], now_s: float) -> None:
        for control, outcome in outcomes:
            source = control.source[0]
            if outcome is Outcome.CONFIRMED:
                del self._unmade[source]
            elif outcome in (Outcome.REFUSED, Outcome.TIMED_OUT, Outcome.FAILED):
                self._unmade[source] += 1
                self._unmade_s[source] = now_s

    def open(self, now_s: float, guarded: Mapping[Cell, str]) -> dict[str, str]:
        if not (self._raised or self._unmade or guarded):
            return {}
        self._raised = {alarm: shown for alarm, shown in self._raised.items() if now_s < shown[1]}
        alarms = {alarm: text for alarm, (text, _) in self._raised.items()}
        if refusing := [
            cell
            for cell, count in self._unmade.items()
            if count >= UNMADE_IN_A_ROW and now_s - self._unmade_s[cell] < 2 * LAST_BACK_OFF_S
        ]:
            alarms[Alarm.UNMADE_HANDOVERS] = (
                f"handovers from {named(refusing)} keep being refused, failing or never showing, "
                "so each is tried ever more rarely"
            )
        for alarm, cause in (
            (Alarm.BOUNCING, "the policy sent UEs back and forth"),
            (Alarm.FAILING_LINKS, "steered UEs lost their links more often than unsteered ones"),
        ):
            if cells := [cell for cell, reason in guarded.items() if reason == alarm.name.lower()]:
                alarms[alarm] = f"{cause} on {named(cells)}, so the rule `a3` steers there for now"
        return {alarm.value: text for alarm, text in sorted(alarms.items())}


def of_decision(
    vetting: Vetting, fallbacks: Mapping[Vehicle, str], error: Exception | None
) -> dict[Alarm, str]:
    texts = {}
    if error:
        cause = str(error) if error is vetting.error else f"it raised {type(error).__name__}"
        texts[Alarm.POLICY] = f"the policy failed, so the rule `a3` decides: {cause}"
    if vetting.dropped and (reasons := sorted(vetting.dropped.keys() - {NO_MOVE})):
        texts[Alarm.DROPPED_MOVES] = f"some moves are not allowed: {', '.join(reasons)}"
    if fallbacks:
        why = ", ".join(sorted(set(fallbacks.values())))
        texts[Alarm.FALLBACK] = f"the rule `a3` decides for some vehicles: {why}"
    return texts


def of_cells(vetting: Vetting, moves: Association, road: Road, limits: Limits) -> dict[Alarm, str]:
    """What will be wrong once all `moves` have been carried out."""
    texts, current = {}, vetting.current
    load = load_after(vetting.load, current, moves) if moves else vetting.load
    if overfull := [cell for cell, ues in load.items() if ues > road.seats(cell)]:
        texts[Alarm.OVERFULL_CELLS] = (
            f"{named(overfull)} serve more UEs than `capacity`, so they take no new one: "
            "raise `capacity` or leave it unset"
        )
    if undrained := [cell for cell in limits.draining if load[cell]]:
        texts[Alarm.UNDRAINED_CELLS] = f"UEs stay on {named(undrained)}, with no way out for now"
    if unmet := {cell for v, cell in limits.unwanted if cell in moves.get(v, current[v])}:
        texts[Alarm.UNMET_PREFERENCES] = (
            f"UEs stay on {named(unmet)} against a preference, with no way out for now"
        )
    return texts


def named(cells: Iterable[Cell]) -> str:
    ordered = sorted(cells)
    more = f" and {len(ordered) - _CELLS_NAMED} more" if len(ordered) > _CELLS_NAMED else ""
    return ", ".join(map(format_cell, ordered[:_CELLS_NAMED])) + more
