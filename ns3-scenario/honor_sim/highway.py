"""The `highway` scenario: ns-3's channel under our own model of the mmWave link."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

from honor.association import Association
from honor.cells import Cell
from honor.ran import Position
from honor.reports import Report
from honor.snapshot import Snapshot, Vehicle, wire_latency_ms
from honor_sim.extensions import extension
from honor_sim.mobility import Mobility, Timetable
from honor_sim.reports import heard
from honor_sim.scenario import Highway
from honor_sim.seating import Seating

if TYPE_CHECKING:
    from honor_sim._highway import Counters, Network


def _network(scenario: Highway, seed: int) -> "Network":
    compiled = extension("_highway", "highway")
    radio, traffic = scenario.radio, scenario.traffic
    settings = compiled.Settings()
    settings.seed = seed
    settings.rsus = scenario.rsu_positions()
    settings.rsu_height_m = scenario.rsus.height_m
    settings.vehicle_antenna_m = radio.vehicle_antenna_m
    settings.frequency_hz = radio.frequency_ghz * 1e9
    settings.resource_blocks = math.ceil(radio.bandwidth_mhz * 1e6 / compiled.RESOURCE_BLOCK_HZ)
    settings.rsu_power_dbm = radio.rsu_power_dbm
    settings.vehicle_power_dbm = radio.vehicle_power_dbm
    settings.noise_figure_db = radio.noise_figure_db
    settings.acknowledged = radio.rlc == "am"
    settings.buffer_bytes = radio.buffer_bytes
    settings.packet_bytes = traffic.packet_bytes
    settings.packet_interval_ns = round(traffic.packet_bytes * 8e3 / traffic.rate_mbps)
    network: Network = compiled.Network(settings)
    return network


class HighwayRan:
    def __init__(self, scenario: Highway, mobility: Mobility, seed: int) -> None:
        self.road = scenario.policy_road()
        self.slots = mobility.slots
        self._network: Network | None = _network(scenario, seed)
        self._rsu_positions = scenario.rsu_positions()
        self._seating = Seating(self.road)
        self._timetable = Timetable(mobility)

    @property
    def network(self) -> "Network":
        if self._network is None:
            raise ValueError("the run is closed")
        return self._network

    @property
    def anchor_wait_s(self) -> float:
        return self._seating.anchor_wait_s

    def step(self, association: Association) -> Snapshot | None:
        network, seating = self.network, self._seating
        if self._timetable.slot == self.slots:
            return None
        for vehicle, rsu in seating.move(association).items():
            network.serve(vehicle, rsu)
        leaving, entering = self._timetable.begin_slot()
        for track in leaving:
            seating.leave(track.vehicle)
            network.leave(track.vehicle)
        for track in entering:
            seating.arrive(track.vehicle)
            network.enter(track.vehicle, track.waypoints)
        for vehicle, rsu in seating.admit(self._snr_to_every_rsu).items():
            network.serve(vehicle, rsu)
        reports = tuple(map(self._report, network.run_slot()))
        return Snapshot(self._timetable.slot, self.road.cells, reports)

    def _snr_to_every_rsu(self, vehicle: Vehicle) -> list[float]:
        snr_db = self.network.measure(vehicle)
        return [snr_db.get(rsu, -math.inf) for rsu in range(len(self.road.cells))]

    def _report(self, counters: "Counters") -> Report:
        cells, vehicle, delivered = self.road.cells, counters.vehicle, counters.packets_delivered
        serving = cells[self._seating.rsu_of[vehicle]]
        snr_db = {cells[rsu]: db for rsu, db in self.network.measure(vehicle).items()}
        qpsk, qam16, qam64 = counters.blocks_by_modulation
        latency_ms = counters.summed_delay_ns / delivered / 1e6 if delivered else None
        return Report(
            vehicle=vehicle,
            serving=(serving,),
            snr_db=heard(snr_db, serving),
            latency_ms=None if latency_ms is None else wire_latency_ms(latency_ms),
            tb_initial=counters.initial_blocks,
            tb_total=qpsk + qam16 + qam64,
            tb_qpsk=qpsk,
            tb_16qam=qam16,
            tb_64qam=qam64,
            packets_sent=counters.packets_sent,
            packets_delivered=delivered,
        )

    def cell_positions(self) -> Mapping[Cell, Position]:
        return dict(zip(self.road.cells, self._rsu_positions, strict=True))

    def vehicle_positions(self) -> Mapping[Vehicle, Position]:
        return self._timetable.positions()

    def close(self) -> None:
        self._network = None
