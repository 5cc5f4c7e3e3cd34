"""A network small enough to read, with handovers that take time, are refused or are ignored."""

from dataclasses import dataclass, field

from honor.cells import NO_LIMIT, Road
from honor.controller import Controller, Rules
from honor.policies import make_policy
from honor.reports import Report
from honor.snapshot import Snapshot

CELLS = (1, 2, 3)


@dataclass
class Network:
    controller: Controller
    serving: dict
    levels: dict
    """By vehicle, its SNR for each cell."""
    answer: str = "obey"
    shows_after_slots: int = 1
    slot: int = 0
    controls: list = field(default_factory=list)
    decisions: list = field(default_factory=list)
    _landing: list = field(default_factory=list)

    def run(self, seconds, events=lambda network: ()):
        for _ in range(round(seconds * 10)):
            self.slot += 1
            for control in self._landing:
                if control.slot + self.shows_after_slots == self.slot:
                    self.serving[control.vehicle] = control.target[0]
            reports = [Report(v, (c,), self.levels[v]) for v, c in sorted(self.serving.items())]
            snapshot = Snapshot(self.slot, CELLS, reports, events=tuple(events(self)))
            self.decisions.append(decision := self.controller.decide(snapshot))
            self.controls += decision.controls
            for control in decision.controls:
                if self.answer == "refuse":
                    self.controller.refused(control)
                elif self.answer == "obey":
                    self._landing.append(control)
        return self


def network(policy, ues, capacity=NO_LIMIT, answer="obey", shows_after_slots=1, **rules):
    """`ues` gives each vehicle's cell and levels. `policy` is a spec or a class."""
    road = Road(CELLS, capacity)
    made = make_policy(policy, road) if isinstance(policy, str) else policy(road)
    serving = {vehicle: cell for vehicle, (cell, _) in ues.items()}
    levels = {vehicle: heard for vehicle, (_, heard) in ues.items()}
    return Network(Controller(made, Rules(**rules)), serving, levels, answer, shows_after_slots)
