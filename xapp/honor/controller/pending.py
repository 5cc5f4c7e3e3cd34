"""Handovers that are under way: how long to wait for each, and when to try a failed one again."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import MappingProxyType

from honor.cells import Cell
from honor.decision import Control, Outcome
from honor.events import FAILURES, Event, EventKind
from honor.snapshot import Vehicle, seconds
from honor.ue_state import Cadence, Presence, Ue
from honor.ues import ABSENCE_S

LEAST_WAIT_S = 2.0
"""Preparation and T304 together are seldom set above this."""
WAIT_REPORTS = 3
FIRST_BACK_OFF_S = 1.0
LAST_BACK_OFF_S = 60.0
UNSENT_BACK_OFF_S = 0.25
_NONE: Mapping[Vehicle, Control] = MappingProxyType({})


@dataclass(frozen=True, slots=True)
class _Sent:
    control: Control
    ue: Ue
    time_s: float


@dataclass(slots=True)
class _BackOff:
    until_s: float = 0.0
    failures: int = 0


class PendingHandovers:
    """An acknowledgement proves nothing: only a report or an event shows where the vehicle is."""

    def __init__(self) -> None:
        self._sent: dict[Vehicle, _Sent] = {}
        self._timed_out: dict[Ue, _Sent] = {}
        self._back_offs: dict[Ue, dict[Cell, _BackOff]] = {}
        self._shown_after_s: dict[Cell, float] = {}
        """By source: how long its slower handovers have lately taken to show."""
        self._settled: list[tuple[Control, Outcome]] = []

    @property
    def controls(self) -> Mapping[Vehicle, Control]:
        if not self._sent:
            return _NONE
        return MappingProxyType({vehicle: sent.control for vehicle, sent in self._sent.items()})

    def add(self, control: Control, ue: Ue, now_s: float) -> None:
        self._sent[control.vehicle] = _Sent(control, ue, now_s)

    def age_s(self, vehicle: Vehicle, now_s: float) -> float:
        return now_s - self._sent[vehicle].time_s if vehicle in self._sent else 0.0

    def promised(self) -> Mapping[Cell, int]:
        """Each may yet happen, so it holds one seat on every cell that it joins."""
        if not self._sent:
            return {}
        return Counter(cell for sent in self._sent.values() for cell in _joined(sent.control))

    def barred(self, now_s: float) -> frozenset[tuple[Vehicle, Cell]]:
        if not self._back_offs:
            return frozenset()
        return frozenset(
            (ue.vehicle, cell)
            for ue, cells in self._back_offs.items()
            for cell, back_off in cells.items()
            if now_s < back_off.until_s
        )

    def refuse(self, control: Control, now_s: float, *, sent: bool) -> bool:
        pending = self._sent.get(control.vehicle)
        if pending is None or pending.control != control:
            return False
        self._settle(pending, Outcome.REFUSED, now_s, blamed=sent)
        return True

    def take(self, ue: Ue, event: Event, now_s: float) -> None:
        time_s = now_s - event.age_s
        if event.kind is EventKind.HANDOVER:
            late = self._timed_out.pop(ue, None)
            if late and late.control.target == event.target and not event.by_ran:
                self._shown(late, time_s)
        elif event.kind is EventKind.RELEASE:
            self._back_offs.pop(ue, None)
            self._timed_out.pop(ue, None)
        sent = self._sent.get(ue.vehicle)
        if sent is None or sent.ue is not ue:
            return
        unmoved = ue.presence is Presence.CONNECTED and ue.serving == sent.control.source
        if unmoved and seconds(time_s - sent.time_s) < 0:  # It was over before the control.
            return
        if event.kind is EventKind.RELEASE:
            self._settle(sent, Outcome.VANISHED, now_s)
        elif event.kind in FAILURES or event.kind is EventKind.REESTABLISHMENT:
            self._settle(sent, Outcome.FAILED, now_s)
        elif event.target == sent.control.target and not event.by_ran:
            self._shown(sent, time_s)
            self._settle(sent, Outcome.CONFIRMED, now_s)
        else:
            self._settle(sent, Outcome.DIVERTED, now_s)

    def settled(
        self, now_s: float, cells: Mapping[Cell, Cadence]
    ) -> tuple[tuple[Control, Outcome], ...]:
        """Gives up on those whose time is over. Returns all that ended since the last call."""
        for sent in list(self._sent.values()):
            ue, wait_s = sent.ue, self._wait_s(sent, cells)
            if ue.presence is not Presence.CONNECTED:
                if seconds(now_s - sent.time_s) >= wait_s:
                    self._settle(sent, Outcome.VANISHED, now_s)
            elif seconds(ue.seen_s - sent.time_s) >= wait_s:
                self._timed_out[ue] = sent
                self._settle(sent, Outcome.TIMED_OUT, now_s)
        settled, self._settled = tuple(self._settled), []
        return settled

    def _wait_s(self, sent: _Sent, cells: Mapping[Cell, Cadence]) -> float:
        usual_s = self._shown_after_s.get(sent.control.source[0], 0.0)
        period_s = max(
            c.period_s for c in (sent.ue.cadence, cells.get(sent.control.target[0])) if c
        )
        return max(LEAST_WAIT_S, WAIT_REPORTS * period_s, 2 * usual_s)

    def _shown(self, sent: _Sent, time_s: float) -> None:
        source, took_s = sent.control.source[0], time_s - sent.time_s
        if took_s <= ABSENCE_S:  # Any later, it was the RAN's own doing.
            self._shown_after_s[source] = max(took_s, 0.9 * self._shown_after_s.get(source, 0.0))

    def _settle(self, sent: _Sent, outcome: Outcome, now_s: float, *, blamed: bool = True) -> None:
        del self._sent[sent.control.vehicle]
        self._settled.append((sent.control, outcome))
        if outcome is Outcome.CONFIRMED:
            for cell in sent.control.target:
                self._back_offs.get(sent.ue, {}).pop(cell, None)
        elif outcome is not Outcome.DIVERTED and sent.ue.presence is not Presence.RELEASED:
            for cell in _at_stake(sent.control):
                back_off = self._back_offs.setdefault(sent.ue, {}).setdefault(cell, _BackOff())
                delay_s = min(FIRST_BACK_OFF_S * 2 ** min(back_off.failures, 16), LAST_BACK_OFF_S)
                back_off.until_s = seconds(now_s + (delay_s if blamed else UNSENT_BACK_OFF_S))
                back_off.failures += blamed


def _joined(control: Control) -> Iterator[Cell]:
    return (cell for cell in control.target if cell not in control.source)


def _at_stake(control: Control) -> list[Cell]:
    """A control that only releases cells, or only picks another primary, names that primary."""
    return list(_joined(control)) or [control.target[0]]
