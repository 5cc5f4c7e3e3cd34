"""A hostile network and a policy that asks for nonsense, against the Controller's guarantees.

The network keeps its own books of what it has told the Controller, and checks each control by them.
"""

import random
from collections import Counter
from dataclasses import dataclass, field

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from honor.cells import NO_LIMIT, Road
from honor.controller import Controller, Outcome, Preference, Rules
from honor.events import Event, EventKind
from honor.policies import make_policy
from honor.policy import Policy
from honor.reports import NOT_HEARD, Report, ReportKind
from honor.snapshot import USABLE_DB, Snapshot

CELLS = tuple(range(11, 17))
SLOTS = 70


class Nonsense(Policy):
    """Asks for anything, and counts the moves that it asks for."""

    def __init__(self, road, rng):
        super().__init__(road)
        self.rng, self.asked = rng, 0

    def decide(self, snapshot):
        rng, self.asked = self.rng, 0
        if rng.random() < 0.03:
            raise RuntimeError
        if rng.random() < 0.03:
            return None
        wishes = {r.vehicle: (rng.choice(CELLS),) for r in snapshot.vehicles}
        if rng.random() < 0.2:
            junk = [(0,), (), 3, None, "11", (11, 11), (11, 12), (1.5,), [12], (float("nan"),)]
            wishes[rng.choice([*wishes, 999])] = rng.choice(junk)
        serving = {r.vehicle: r.serving for r in snapshot.vehicles}
        free = wishes.keys() - snapshot.limits.pinned
        self.asked = sum(wishes[v] not in (serving.get(v), list(serving.get(v, "?"))) for v in free)
        return wishes


@dataclass
class Car:
    cell: int
    period: int
    levels: dict
    told: dict = field(default_factory=dict)
    """By cell, the slot and value of the last measurement that reached the Controller."""
    order: tuple | None = None


class Hostile:
    def __init__(self, rng, ues):
        self.rng, self.ues = rng, ues
        self.cars = {}
        self.in_transit = []

    def snapshot(self, slot):
        rng = self.rng
        for vehicle in range(self.ues):
            if vehicle not in self.cars or rng.random() < 0.01:  # The id is handed on.
                levels = {cell: rng.uniform(-25, 35) for cell in CELLS}
                car = self.cars[vehicle] = Car(rng.choice(CELLS), rng.choice([1, 1, 3, 10]), levels)
                self._send(slot, 0, car, Event(EventKind.ATTACH, vehicle, target=(car.cell,)))
            self._live(slot, vehicle, self.cars[vehicle])
        if rng.random() < 0.05:  # Nothing at all gets through.
            return None
        due = sorted((x for x in self.in_transit if x[0] <= slot), key=lambda x: x[1])
        self.in_transit = [x for x in self.in_transit if x[0] > slot]
        reports, events = [], []
        for _, sent, car, (kind, item) in due:
            (events if kind is Event else reports).append(kind(**item, age_s=(slot - sent) / 10))
            for cell, level_db in item.get("snr_db", {}).items():
                car.told.setdefault(cell, []).append((sent, level_db))
        reports.sort(key=lambda report: report.vehicle)
        up = tuple(cell for cell in CELLS if cell != 16 or slot < 20)
        return Snapshot(slot, up, reports, events=tuple(events), lists_all=False)

    def _live(self, slot, vehicle, car):
        rng = self.rng
        car.levels = {cell: db + rng.gauss(0, 3) for cell, db in car.levels.items()}
        if car.order and car.order[0] <= slot:
            car.cell, car.order = car.order[1], None
            if rng.random() < 0.5:
                self._send(slot, 0, car, Event(EventKind.HANDOVER, vehicle, target=(car.cell,)))
        elif rng.random() < 0.005:
            self._send(slot, 0, car, Event(EventKind.LINK_FAILURE, vehicle))
            car.order = None
        if slot % car.period == 0 and rng.random() > 0.1:
            named = rng.sample(CELLS, rng.randint(1, 6)) + [car.cell] * (rng.random() > 0.1)
            heard = {c: car.levels[c] if car.levels[c] > -20 else NOT_HEARD for c in named}
            fields = {"vehicle": vehicle, "serving": (car.cell,), "snr_db": heard}
            fields["kind"] = rng.choice(list(ReportKind))
            self.in_transit.append(
                (slot + rng.choice([0, 0, 0, 1, 4, 30]), slot, car, (Report, fields))
            )

    def _send(self, slot, delay, car, event):
        fields = {"kind": event.kind, "vehicle": event.vehicle, "target": event.target}
        self.in_transit.append((slot + delay, slot, car, (Event, fields)))


preferences = st.builds(
    Preference,
    st.sampled_from(["SHALL", "PREFER", "AVOID", "FORBID"]),
    st.lists(st.sampled_from(CELLS), min_size=1, max_size=4).map(tuple),
    st.sampled_from([None, 0]),
    st.sampled_from([None, None, 11]),
)


@pytest.mark.parametrize("name", ["nonsense", "a3", "threshold", "tuned", "honor", "huc"])
@settings(max_examples=15)
@given(
    seed=st.integers(0, 2**32),
    ues=st.sampled_from([1, 4, 10, 40]),
    capacity=st.sampled_from([1, 2, 8, NO_LIMIT]),
    rules=st.builds(
        Rules,
        max_handovers_per_s=st.none() | st.integers(0, 6),
        forbidden=st.frozensets(st.sampled_from(CELLS), max_size=1),
        draining=st.frozensets(st.sampled_from(CELLS), max_size=1),
        preferences=st.lists(preferences, max_size=3).map(tuple),
        neighbours=st.sampled_from([frozenset(), frozenset({16})]),
        steered_share=st.sampled_from([1.0, 1.0, 0.5]),
    ),
)
def test_no_guarantee_breaks(name, seed, ues, capacity, rules):
    rng, road = random.Random(seed), Road(CELLS, capacity)
    policy = Nonsense(road, rng) if name == "nonsense" else make_policy(name, road)
    controller, network = Controller(policy, rules), Hostile(rng, ues)
    pending, unmade, sent, settled, dropped = {}, {}, [], Counter(), Counter()
    for slot in range(SLOTS):
        if (snapshot := network.snapshot(slot)) is None:
            continue
        decision = controller.decide(snapshot)
        assert name == "nonsense" or decision.error is None
        for control, outcome in decision.outcomes:
            car, earlier = pending.pop(control.vehicle)
            assert earlier == control
            settled[outcome] += 1
            if outcome is Outcome.TIMED_OUT:  # 5: not before the slowest of its reports is in
                assert slot - control.slot >= 20
                unmade[id(car), control.target] = slot
        for event in decision.events:
            if event.kind is EventKind.ATTACH:
                unmade = {
                    k: v for k, v in unmade.items() if k[0] != id(network.cars[event.vehicle])
                }
        known = {report.vehicle: report.serving[0] for report in decision.snapshot.vehicles}
        after = Counter((known | {c.vehicle: c.target[0] for c in decision.controls}).values())
        after.update(control.target[0] for _, control in pending.values())
        for control in decision.controls:
            car, (source,), (target,) = (
                network.cars[control.vehicle],
                control.source,
                control.target,
            )
            lately = [db for at, db in car.told.get(target, []) if slot - at <= 20]
            assert control.grounds.level_db[target] in lately  # 1: of this UE, not the id's last
            assert control.grounds.level_db[target] >= USABLE_DB  # 1
            assert target not in rules.forbidden | rules.draining
            assert 16 not in {source, *{target} - rules.neighbours} or slot < 23  # Gone silent.
            assert source not in rules.neighbours
            for one in rules.preferences:
                if one.vehicle in (None, control.vehicle) and one.while_on in (None, source):
                    assert one.kind != ("FORBID" if target in one.cells else "SHALL")
            assert any(slot - at <= 20 for at, _ in car.told[source])  # 2
            assert after[target] <= capacity  # 3
            assert slot - unmade.get((id(car), control.target), -99) >= 10  # 4
            assert control.vehicle not in pending  # 5
            assert rules.covers(control.vehicle, source)
            assert control.grounds.reason and control.grounds.policy  # 8
            assert control.grounds.fallback == (control.vehicle in decision.fallbacks)
        for control in decision.controls:
            car = network.cars[control.vehicle]
            pending[control.vehicle] = car, control
            sent.append(slot)
            if (fate := rng.random()) < 0.25:
                assert controller.refused(control)
                unmade[id(car), control.target] = slot
            elif fate < 0.85:
                car.order = slot + rng.choice([1, 1, 6]), control.target[0]
        if rules.max_handovers_per_s is not None:
            assert sum(slot - at < 10 for at in sent) <= rules.max_handovers_per_s  # 4
        dropped.update(decision.dropped)
        if name == "nonsense":  # 7: every wish is sent, counted as dropped, or left to the fallback
            own = [c for c in decision.controls if not c.grounds.fallback]
            assert len(own) + sum(decision.dropped.values()) >= policy.asked
        assert not decision.dropped or {"dropped moves", "decision"} & controller.alarms.keys()
        assert not decision.fallbacks or "fallback" in controller.alarms
    assert (controller.counts.outcomes, controller.counts.dropped) == (settled, dropped)  # 7
    assert settled.total() + len(pending) == len(sent)  # 8
