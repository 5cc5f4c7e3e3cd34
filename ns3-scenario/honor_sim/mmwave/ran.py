"""The `mmwave` scenario as a `Ran`: Python seats the vehicles and steps ns-O-RAN slot by slot."""

import math
from collections.abc import Mapping, Sequence

from honor.association import Association
from honor.cells import SLOT_S, Cell
from honor.errors import InputError
from honor.ran import Position
from honor.reports import Report
from honor.snapshot import COUNTERS, Snapshot, Vehicle, wire_latency_ms
from honor_sim.mmwave.bindings import Reading
from honor_sim.mmwave.process import Maths, NetworkProcess, SimulatorError
from honor_sim.mmwave.terminals import ATTACH_SLOTS, route, share_terminals
from honor_sim.mmwave.tree import scenario_library
from honor_sim.mobility import Mobility, Timetable
from honor_sim.reports import heard
from honor_sim.scenario import Highway
from honor_sim.seating import Seating

MAX_RSUS = 50  # X2 joins every pair
MAX_SPAN_M = 10_000  # what one LTE anchor covers


def check_mmwave(scenario: Highway) -> None:
    positions = scenario.rsu_positions()
    if len(positions) > MAX_RSUS:
        raise InputError(
            f"the `mmwave` scenario holds at most {MAX_RSUS} RSUs, not {len(positions)}"
        )
    span_m = max(math.dist(a, b) for a in positions for b in positions)
    if span_m > MAX_SPAN_M:
        raise InputError(
            f"the RSUs span {span_m:.0f} m, and the one LTE anchor of the `mmwave` scenario "
            f"covers {MAX_SPAN_M} m"
        )
    scenario_library()


def report_of(vehicle: Vehicle, cells: Sequence[Cell], reading: Reading) -> Report | None:
    """`None` for a terminal that is on no RSU."""
    counters, snr_db = reading
    if counters["rsu"] < 0:
        return None
    serving, delivered = cells[counters["rsu"]], counters["packets_delivered"]
    return Report(
        vehicle=vehicle,
        serving=(serving,),
        snr_db=heard(dict(zip(cells, snr_db, strict=True)), serving),
        latency_ms=wire_latency_ms(counters["latency_sum_ms"] / delivered) if delivered else None,
        **{name: counters[name] for name in COUNTERS},
    )


class MmwaveRan:
    def __init__(
        self, scenario: Highway, mobility: Mobility, seed: int, maths: Maths = Maths.QUICK
    ) -> None:
        self.road = scenario.policy_road()
        self.slots = mobility.slots
        self._rsu_positions = scenario.rsu_positions()
        self._seating = Seating(self.road)
        self._timetable = Timetable(mobility)

        terminals = share_terminals(mobility.tracks)
        self._terminal = {t.vehicle: n for n, tracks in enumerate(terminals) for t in tracks}
        warm_up_slots = len(terminals) + ATTACH_SLOTS
        routes = [route(tracks, warm_up_slots) for tracks in terminals]
        self._network = NetworkProcess(scenario, routes, seed, maths)
        try:
            for slot in range(warm_up_slots):
                if slot < len(terminals):
                    self._network.call("attach", slot)
                self._network.call("run_slot")
        except BaseException:
            self.close()
            raise

    @property
    def anchor_wait_s(self) -> float:
        return self._seating.anchor_wait_s

    def step(self, association: Association) -> Snapshot | None:
        call, seating, timetable = self._network.call, self._seating, self._timetable
        if timetable.slot == self.slots:
            return None
        for vehicle, rsu in seating.move(association).items():
            call("hand_over", self._terminal[vehicle], rsu)
        leaving, entering = timetable.begin_slot()
        for track in leaving:
            seating.leave(track.vehicle)
        for track in entering:
            seating.arrive(track.vehicle)
        # A terminal without a flow idles on some RSU, where it sends no data and takes no room.
        for vehicle, rsu in seating.admit(self._snr_to_every_rsu).items():
            slots_left = timetable.on_road[vehicle].slots.stop - timetable.slot + 1
            call("hand_over", self._terminal[vehicle], rsu)
            call("start_flow", self._terminal[vehicle], slots_left * SLOT_S)
        call("run_slot")
        reports = tuple(map(self._report, sorted(seating.rsu_of)))
        return Snapshot(timetable.slot, self.road.cells, reports)

    def _snr_to_every_rsu(self, vehicle: Vehicle) -> list[float]:
        snr_db: list[float] = self._network.call("read", self._terminal[vehicle])[1]
        return snr_db

    def _report(self, vehicle: Vehicle) -> Report:
        cells, rsu = self.road.cells, self._seating.rsu_of[vehicle]
        report = report_of(vehicle, cells, self._network.call("read", self._terminal[vehicle]))
        if report is None or report.serving != (cells[rsu],):
            raise SimulatorError(
                f"ns-O-RAN did not connect vehicle {vehicle} to RSU {rsu}. "
                "Is the vehicle within reach of the LTE anchor, halfway along the RSUs?"
            )
        return report

    def cell_positions(self) -> Mapping[Cell, Position]:
        return dict(zip(self.road.cells, self._rsu_positions, strict=True))

    def vehicle_positions(self) -> Mapping[Vehicle, Position]:
        return self._timetable.positions()

    def close(self) -> None:
        self._network.close()
