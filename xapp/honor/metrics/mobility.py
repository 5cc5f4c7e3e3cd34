"""Follows one UE's events: its handovers and ping-pongs, and why its links failed."""

from math import inf
from typing import NamedTuple

from honor.association import handover_count
from honor.cells import Cell
from honor.events import Event, EventKind
from honor.metrics.figures import CellPair
from honor.metrics.tally import Tallies
from honor.snapshot import seconds

QUICK_PING_PONG_S = 1.0  # TR 36.839 5.2.2: the minimum time of stay
RECENT_HANDOVER_S = 1.0  # TS 38.300 15.5.2.2.2 leaves "shortly after" to the operator.


class Moves(NamedTuple):
    """What one event adds to the paper's three rates."""

    handovers: int = 0
    ping_pongs: int = 0
    quick_ping_pongs: int = 0


class Mobility:
    def __init__(self, tallies: Tallies, cell: Cell) -> None:
        self.arrival = CellPair(None, cell)
        """How the UE came to its cell."""
        self._tallies = tallies
        self._left: frozenset[Cell] = frozenset()
        self._handed_over_s = -inf
        self._failure: tuple[CellPair, float] | None = None
        self._has_failed = False

    def take(self, event: Event, time_s: float) -> Moves:
        pair = CellPair(*(cells[0] if cells else None for cells in (event.source, event.target)))
        match event.kind:
            case EventKind.HANDOVER:
                return self._handed_over(event, pair, time_s)
            case EventKind.HANDOVER_FAILURE | EventKind.LINK_FAILURE if not self._failure:
                return self._failed(pair, event.kind is EventKind.HANDOVER_FAILURE, time_s)
            case EventKind.REESTABLISHMENT:
                self._reestablished(event, pair, time_s)
        return Moves()

    def _handed_over(self, event: Event, pair: CellPair, time_s: float) -> Moves:
        if not (count := handover_count(event.source, event.target)):
            return Moves()
        returned = not self._left.isdisjoint(event.target)
        quick = returned and seconds(time_s - self._handed_over_s) <= QUICK_PING_PONG_S
        self._tallies.count(pair, "handovers", count)
        self._tallies.count(pair, "handovers_succeeded", count)
        self._tallies.count(pair, "ping_pongs", quick)
        self._tallies.add_outage(pair, event.interruption_s)
        self._left = frozenset(event.source).difference(event.target)
        self.arrival, self._handed_over_s, self._failure = pair, time_s, None
        return Moves(count, returned, quick)

    def _failed(self, pair: CellPair, in_handover: bool, time_s: float) -> Moves:
        pair = pair if in_handover else CellPair(pair.source, None)
        self._tallies.count(pair, "failures")
        self._tallies.count(pair, "handovers" if in_handover else "link_failures")
        self._failure, self._has_failed = (pair, time_s), True
        return Moves(handovers=in_handover)

    def _reestablished(self, event: Event, pair: CellPair, time_s: float) -> None:
        if self._failure:
            failed, failed_s = self._failure
            down_s = seconds(time_s - failed_s)
            self._tallies.add_outage(failed, event.interruption_s or down_s)
            # An outage that began with the failure shows that the UE never left its source.
            executed = failed.target is not None and seconds(event.interruption_s) != down_s
            recent = seconds(failed_s - self._handed_over_s) <= RECENT_HANDOVER_S
            handover = failed if executed else self.arrival if recent else None
            if cause := failure_cause(failed.source, handover, pair.target):
                blamed = handover or CellPair(failed.source, pair.target)
                self._tallies.count(blamed, cause)
        elif not self._has_failed:  # It was silent for so long that it had been given up.
            self._tallies.add_outage(CellPair(pair.source, None), event.interruption_s)
        self.arrival, self._failure = CellPair(None, pair.target), None
        self._left, self._handed_over_s = frozenset(), -inf


def failure_cause(failed_on: Cell | None, handover: CellPair | None, back_on: Cell | None) -> str:
    """TS 38.300 15.5.2.2.2. `handover` is the one that failed, or that succeeded shortly before.

    The clause names no cause where the UE comes back on the cell that it was on, or was sent to.
    """
    if handover is None:
        return "too_late" if back_on != failed_on else ""
    if back_on == handover.source:
        return "too_early"
    return "wrong_cell" if back_on != handover.target else ""
