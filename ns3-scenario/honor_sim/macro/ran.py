"""`macro` as a `Ran`."""

import functools
import math
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from honor.cells import Road
from honor.ran import Position, Ran
from honor.reports import NOISE_DBM, Vehicle
from honor_sim.extensions import extension
from honor_sim.macro.layout import lay_out, sites_of
from honor_sim.macro.scenario import Macro, MacroRadio
from honor_sim.macro.sites import Sites
from honor_sim.mobility import Mobility, Timetable
from honor_sim.rrc.nodes import RrcNodes
from honor_sim.rrc.ran import SLOT_MS, Downlink, RrcRan
from honor_sim.spec import RunSpec

if TYPE_CHECKING:
    from honor_sim._cellular import Coverage

_SUBCARRIER_HZ = 30e3  # As `NOISE_DBM` assumes.
_OCCUPIED = 0.95  # The rest of a carrier is guard band.


def macro_road(scenario: Macro, spec: RunSpec) -> Road:
    return Road(tuple(info.cell for info in sites_of(scenario, spec)[0].cells))


def prepare_macro(scenario: Macro, spec: RunSpec) -> Callable[[], Ran]:
    extension("_cellular", "macro")
    return functools.partial(MacroRan, scenario, spec, *lay_out(scenario, spec))


def coverage_of(radio: MacroRadio, sites: Sites, seed: int) -> "Coverage":
    from honor_sim import _cellular

    subcarriers_db = 10 * math.log10(radio.bandwidth_mhz * 1e6 * _OCCUPIED / _SUBCARRIER_HZ)
    settings = _cellular.CoverageSettings()
    settings.seed = seed
    settings.sectors = [
        _cellular.Sector(
            info.site,
            east_m,
            north_m,
            sector.height_m,
            sector.azimuth_deg,
            sector.tilt_deg,
            sector.power_dbm - subcarriers_db,
        )
        for sector, info, (east_m, north_m) in zip(
            sites.sectors, sites.cells, sites.points_m.tolist(), strict=True
        )
    ]
    settings.environment = _cellular.Environment[radio.environment]
    settings.line_of_sight = _cellular.LineOfSight[radio.line_of_sight]
    settings.shadowing = radio.shadowing
    settings.frequency_hz = radio.frequency_ghz * 1e9
    settings.ue_height_m = radio.vehicle_antenna_m
    settings.vehicle_loss_db = radio.vehicle_loss_db
    settings.noise_dbm = NOISE_DBM
    return _cellular.Coverage(settings)


class MacroRan(RrcRan):
    def __init__(self, scenario: Macro, spec: RunSpec, sites: Sites, mobility: Mobility) -> None:
        radio, traffic = scenario.radio, scenario.traffic
        bandwidth_hz = radio.bandwidth_mhz * 1e6 * _OCCUPIED
        downlink = Downlink(bandwidth_hz, traffic.rate_mbps * 1e6, traffic.background_load)
        nodes = RrcNodes(sites.cells, scenario.reports)
        super().__init__(
            scenario, spec, nodes, mobility.slots, downlink, radio.measurement_noise_db
        )
        self.mobility = mobility
        self._timetable = Timetable(mobility)
        coverage = coverage_of(radio, sites, spec.seed)
        for track in mobility.tracks:
            enters_ms, leaves_ms = track.slots.start * SLOT_MS, track.slots.stop * SLOT_MS
            self.network.add_macro_drive(
                track.vehicle, enters_ms, leaves_ms, coverage, track.waypoints
            )

    def vehicle_positions(self) -> Mapping[Vehicle, Position]:
        while self._timetable.slot < math.ceil(self.now_ms / SLOT_MS):
            self._timetable.begin_slot()
        return {v: t.position(self.now_ms / 1000) for v, t in self._timetable.on_road.items()}
