"""Seeded Snapshots with every untidiness that a source may show, and much that is routine."""

import random
from dataclasses import dataclass

from honor.events import Event, EventKind
from honor.reports import NOISE_DBM, NOT_HEARD, Report, ReportKind
from honor.snapshot import Snapshot

CELLS = tuple(range(11, 19))


@dataclass
class _Car:
    serving: tuple
    period: int
    levels_db: dict
    silent_until: int = 0


class RandomNetwork:
    """`mess` is the chance of each fault for a UE and slot."""

    def __init__(self, seed, ues, mess):
        self.rng, self.mess, self.slot = random.Random(seed), mess, 0
        self.cars = {7 * n: self._new_car() for n in range(ues)}

    def step(self, association):
        rng = self.rng
        self.slot += rng.choice([2, 15, 60, 105, -5]) if self._faulty(0.3) else 1
        reports, events = [], []
        for vehicle, car in self.cars.items():
            if vehicle in association and not self._faulty(4):
                car.serving = association[vehicle]
            events += self._events(vehicle)
            reports += self._reports(vehicle)
        reports.sort(key=lambda report: (report.vehicle, -report.age_s))
        events.sort(key=lambda event: -event.age_s)
        up = tuple(cell for cell in CELLS if not self._faulty(3))
        offset_s = 0.013 if self._faulty() else 0.0
        return Snapshot(
            self.slot,
            up,
            reports,
            events=tuple(events),
            offset_s=offset_s,
            lists_all=rng.random() < 0.7,
        )

    def _faulty(self, times=1):
        return self.rng.random() < self.mess * times

    def _new_car(self):
        rng = self.rng
        levels_db = {cell: rng.uniform(-25, 35) for cell in CELLS}
        return _Car((rng.choice(CELLS),), rng.choice([1, 1, 5]) if self.mess else 1, levels_db)

    def _age_s(self):
        return self.rng.choice([0.01, 0.1, 0.25, 0.5, 3.0]) if self._faulty(2) else 0.0

    def _events(self, vehicle):
        rng, car = self.rng, self.cars[vehicle]
        if self._faulty(0.5):  # The id is handed on without a word.
            self.cars[vehicle] = self._new_car()
        if self._faulty(0.5):
            car.silent_until = self.slot + rng.choice([1, 2, 4, 30, 120])
        if self._faulty(0.5):
            car.serving = tuple(rng.sample(CELLS, rng.choice([1, 1, 1, 2])))
        while self._faulty():
            target = car.serving if rng.random() < 0.7 else (rng.choice(CELLS),)
            yield Event(rng.choice(list(EventKind)), vehicle, (), target, self._age_s())

    def _reports(self, vehicle):
        rng, car = self.rng, self.cars[vehicle]
        car.levels_db = {cell: db + rng.gauss(0, 1.5) for cell, db in car.levels_db.items()}
        due = self.slot % car.period == 0 and self.slot >= car.silent_until
        for _ in range(due + self._faulty(2)):
            cells = sorted(CELLS, key=car.levels_db.get)[-rng.choice([4, 4, 4, 1, 7]) :]
            cells += [] if self._faulty() else car.serving
            heard = {c: NOT_HEARD if self._faulty() else car.levels_db[c] for c in cells}
            measured = {"rsrp_dbm": {cell: db + NOISE_DBM for cell, db in heard.items()}}
            if self._faulty(2):
                other = {rng.choice(["snr_db", "sinr_db", "rsrq_db"]): heard}
                measured = other | rng.choice([measured, {}])
            yield Report(
                vehicle,
                () if self._faulty(0.3) else car.serving,
                **measured,
                throughput_mbps=None if self._faulty(3) else rng.uniform(0, 50),
                rate_share=None if self._faulty(3) else rng.random(),
                kind=rng.choice(list(ReportKind)) if self._faulty(8) else ReportKind.COMPLETE,
                age_s=self._age_s(),
            )
