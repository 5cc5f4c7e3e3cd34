"""Watches what steering leads to, and hands a cell to the A3 rule for a while if it does harm."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from math import exp

from scipy.special import betainc

from honor.cells import Cell
from honor.events import Event
from honor.metrics import QUICK_PING_PONG_S
from honor.snapshot import seconds
from honor.ue_state import Ue

BOUNCING = "bouncing"
FAILING_LINKS = "failing_links"

BOUNCE_REPORTS = 2.5
"""A bounce returns to a cell within a second, or within this many reports if they are slower."""
BOUNCE_WINDOW_S = 5.0
LEAST_BOUNCES = 4
"""In the window. A cell with more UEs than this needs one bounce for each."""
BOUNCES_IN_A_ROW = 6
"""Of one UE, however many others sit still."""
LEAST_FAILURES = 3
CHANCE = 0.001
"""Links fail more if so many failures would be this unlikely at the rate of unsteered UEs."""
FAILURE_MEMORY_S = 600.0
FIRST_HOLD_S = 10.0
LAST_HOLD_S = 600.0


@dataclass(slots=True)
class _Exposure:
    ue_s: float = 0.0
    failures: float = 0.0

    def add(self, ue_s: float, kept: float) -> None:
        self.ue_s, self.failures = self.ue_s * kept + ue_s, self.failures * kept


@dataclass(slots=True)
class _Moves:
    """One UE's latest handovers."""

    left: deque[tuple[Cell, float]] = field(default_factory=lambda: deque(maxlen=4))
    by_policy: bool = False
    bounces: int = 0


@dataclass(slots=True)
class _Hold:
    reason: str
    until_s: float
    length_s: float


class Guard:
    def __init__(self) -> None:
        self._holds: dict[Cell, _Hold] = {}
        self._moves: dict[Ue, _Moves] = {}
        self._bounces: defaultdict[Cell, deque[float]] = defaultdict(deque)
        self._steered: defaultdict[Cell, _Exposure] = defaultdict(_Exposure)
        self._unsteered: defaultdict[Cell, _Exposure] = defaultdict(_Exposure)

    def held(self, now_s: float) -> dict[Cell, str]:
        """The cells that the A3 rule has, each with the reason."""
        if not self._holds:
            return {}
        return {cell: hold.reason for cell, hold in self._holds.items() if now_s < hold.until_s}

    def expose(
        self, steered: Mapping[Cell, int], unsteered: Mapping[Cell, int], elapsed_s: float
    ) -> None:
        """The UEs on each cell. A record fades only as it is added to, so that of the time before
        steering lasts as long as there is no control group to renew it."""
        kept = exp(-elapsed_s / FAILURE_MEMORY_S)
        for records, load in ((self._steered, steered), (self._unsteered, unsteered)):
            for cell, ues in load.items():
                records[cell].add(ues * elapsed_s, kept)

    def handed_over(
        self,
        ue: Ue,
        event: Event,
        now_s: float,
        *,
        by_policy: bool,
        chosen: bool,
        took_s: float,
        load: int,
    ) -> None:
        """`took_s` is the time since its control. `load` counts the source's steered UEs.

        Only a handover that the policy has `chosen` unprompted can be a bounce.
        """
        source, target, time_s = event.source[0], event.target[0], now_s - event.age_s
        moves, within_s = self._moves.setdefault(ue, _Moves()), _soon_s(ue)
        # What counts is how soon the return was decided, however slowly it then showed.
        since_s = (seconds(now_s - took_s - at_s) for cell, at_s in moves.left if cell == target)
        bounced = chosen and any(span_s < within_s for span_s in since_s)
        moves.left.append((source, time_s))
        moves.by_policy, moves.bounces = by_policy, moves.bounces + 1 if bounced else 0
        for cell in (source, target) if bounced else ():
            bounces = self._bounces[cell]
            bounces.append(now_s)
            while now_s - bounces[0] > BOUNCE_WINDOW_S * within_s / QUICK_PING_PONG_S:
                bounces.popleft()
            if len(bounces) >= max(LEAST_BOUNCES, load) or moves.bounces >= BOUNCES_IN_A_ROW:
                self._hold(cell, BOUNCING, now_s)

    def just_sent_from(self, ue: Ue, time_s: float) -> Cell | None:
        """The cell that the policy has just taken this UE from, which answers for a failure now."""
        moves = self._moves.get(ue)
        if moves and moves.by_policy and time_s - moves.left[-1][1] <= _soon_s(ue):
            return moves.left[-1][0]
        return None

    def failed(self, cell: Cell, now_s: float, *, steered: bool) -> None:
        (self._steered if steered else self._unsteered)[cell].failures += 1
        if not steered:
            return
        # One cell's record may be too thin to show what the whole road's does.
        if _fails_more(self._steered[cell], self._unsteered[cell]):
            self._hold(cell, FAILING_LINKS, now_s)
        elif _fails_more(
            _total(iter(self._steered.values())), _total(iter(self._unsteered.values()))
        ):
            for failing in [c for c, record in self._steered.items() if record.failures >= 0.5]:
                self._hold(failing, FAILING_LINKS, now_s)

    def forget(self, ue: Ue) -> None:
        self._moves.pop(ue, None)

    def _hold(self, cell: Cell, reason: str, now_s: float) -> None:
        last = self._holds.get(cell)
        if last and now_s < last.until_s:
            return
        again = last and now_s - last.until_s < LAST_HOLD_S
        length_s = min(2 * last.length_s, LAST_HOLD_S) if last and again else FIRST_HOLD_S
        self._holds[cell] = _Hold(reason, seconds(now_s + length_s), length_s)
        # The next try is judged on its own record.
        self._bounces.pop(cell, None)
        self._steered.pop(cell, None)


def _soon_s(ue: Ue) -> float:
    return max(QUICK_PING_PONG_S, BOUNCE_REPORTS * ue.cadence.period_s)


def _total(records: Iterator[_Exposure]) -> _Exposure:
    total = _Exposure()
    for record in records:
        total.ue_s += record.ue_s
        total.failures += record.failures
    return total


def _fails_more(steered: _Exposure, unsteered: _Exposure) -> bool:
    """At equal rates, each failure is a steered UE's with the chance of their share of the time."""
    if steered.failures < LEAST_FAILURES - 0.5 or not (steered.ue_s and unsteered.ue_s):
        return False
    share = steered.ue_s / (steered.ue_s + unsteered.ue_s)
    return bool(betainc(steered.failures, unsteered.failures + 1, share) < CHANCE)
