"""The RRC layer as a `Ran`. Its state lives in C++; this turns controls in and Snapshots out."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from honor.association import Association
from honor.cells import SLOT_S, Cell, Road
from honor.e2.levels import SCALES
from honor.events import Event, EventKind
from honor.policies.a3 import A3Settings
from honor.ran import Position
from honor.reports import QUANTITIES, SCALARS, Floats, Measurements, Quantity, Reports, Vehicle
from honor.snapshot import Snapshot
from honor_sim.rrc.nodes import RrcNodes
from honor_sim.rrc.settings import RrcScenario, a3_settings
from honor_sim.spec import RunSpec

if TYPE_CHECKING:
    from honor_sim._cellular import A3, RrcSettings

SLOT_MS = round(SLOT_S * 1000)
_EVENT_KINDS = tuple(EventKind)
_COLUMNS = {Quantity.RSRP: 2, Quantity.SINR: 3, Quantity.RSRQ: 4}  # In the C++'s rows of cells.


@dataclass(frozen=True, slots=True)
class Downlink:
    bandwidth_hz: float
    demand_bps: float
    """Of each UE."""
    background_load: float
    """The share of each cell's resources that other users take."""


def ran_rule(scenario: RrcScenario, spec: RunSpec) -> A3Settings | None:
    """The A3 that the RAN itself runs."""
    if not spec.ran_steers:
        return scenario.backstop
    return scenario.a3 if spec.a3 is None else a3_settings(spec.a3)


def _a3(rule: A3Settings | None) -> "A3 | None":
    from honor_sim._cellular import A3

    return (
        A3(rule.offset_db, rule.hysteresis_db, round(rule.ttt_ms), rule.filter_k) if rule else None
    )


def _settings(
    scenario: RrcScenario, spec: RunSpec, link: Downlink, noise_db: float
) -> "RrcSettings":
    from honor_sim._cellular import RrcSettings

    settings, reports = RrcSettings(), scenario.reports
    settings.seed, settings.noise_db = spec.seed, noise_db
    settings.report_period_ms = reports.period_ms
    settings.neighbours = reports.neighbours
    settings.rsrp_filter_k = reports.filter_k
    settings.quality_filter_k = reports.quality_filter_k
    settings.report_event = _a3(reports.events)
    settings.ric_delay_ms = reports.delay_ms
    settings.ran_event = _a3(ran_rule(scenario, spec))
    for name, value in scenario.timers:
        setattr(settings, name, value)
    settings.bandwidth_hz = link.bandwidth_hz
    settings.demand_bps = link.demand_bps
    settings.background_load = link.background_load
    return settings


class RrcRan:
    """A scenario adds its UEs' drives to `network`."""

    def __init__(
        self,
        scenario: RrcScenario,
        spec: RunSpec,
        nodes: RrcNodes,
        slots: int,
        downlink: Downlink,
        noise_db: float,
    ) -> None:
        from honor_sim._cellular import Network

        self.rrc_nodes, self.slots = nodes, slots
        self.road = Road(tuple(info.cell for info in nodes.cells))
        self.now_ms = 0
        self._takes_controls = not spec.ran_steers
        self._refused_controls = 0
        self._cells = np.array(self.road.cells, dtype=np.int64)
        self._ascending = tuple(sorted(self.road.cells))
        self._index = {cell: index for index, cell in enumerate(self.road.cells)}
        settings = _settings(scenario, spec, downlink, noise_db)
        self.network: Network = Network(settings, len(self._cells))

    @property
    def anchor_wait_s(self) -> float:
        """There is no anchor. This is the time before new UEs first found a usable cell."""
        return self.network.idle_ms / 1000

    @property
    def ignored_controls(self) -> int:
        """Those that came too late, and all that were sent while the RAN steers."""
        return self.network.ignored_controls + self._refused_controls

    def step(self, association: Association) -> Snapshot | None:
        for vehicle, cells in association.items():
            if len(cells) != 1 or cells[0] not in self._index:
                raise ValueError(f"vehicle {vehicle} needs exactly one of this road's cells")
        if self.now_ms >= self.slots * SLOT_MS:
            return None
        if self._takes_controls:
            for vehicle, (cell,) in association.items():
                self.network.command(vehicle, self._index[cell])
        else:
            self._refused_controls += len(association)
        self.now_ms = self.network.run((self.now_ms // SLOT_MS + 1) * SLOT_MS)
        reports, cells_heard, events = self.network.take_arrived()
        slot, offset_ms = divmod(self.now_ms, SLOT_MS)
        return Snapshot(
            slot,
            self._ascending,
            self._reports(reports, cells_heard),
            events=tuple(self._event(*event) for event in events),
            offset_s=offset_ms / 1000,
            lists_all=False,
        )

    def _reports(self, reports: Floats, cells: Floats) -> Reports:
        vehicle, time_ms, kind, serving = reports[:, :4].astype(np.int64).T
        age_s = (self.now_ms - time_ms) / 1000
        scalars = np.full((len(reports), len(SCALARS)), np.nan)
        scalars[:, SCALARS.index("throughput_mbps")] = reports[:, 4]
        scalars[:, SCALARS.index("rate_share")] = reports[:, 5]
        values = np.full((len(cells), len(QUANTITIES)), np.nan)
        for quantity in self.rrc_nodes.reports.quantities:
            values[:, QUANTITIES.index(quantity)] = np.maximum(  # Code 0 reads as code 1.
                cells[:, _COLUMNS[quantity]], SCALES[quantity].first_db
            )
        row, cell = cells[:, :2].astype(np.intp).T
        measured = Measurements(row, self._cells[cell], values, age_s[row])
        served_by = self._cells[serving, None]
        return Reports.from_arrays(
            vehicle, served_by, kind.astype(np.int8), age_s, scalars, measured
        )

    def _event(
        self,
        kind: int,
        vehicle: Vehicle,
        time_ms: int,
        source: int,
        target: int,
        by_ran: bool,
        interruption_ms: int,
    ) -> Event:
        left, reached = ((self.road.cells[i],) if i >= 0 else () for i in (source, target))
        age_s = (self.now_ms - time_ms) / 1000
        return Event(
            _EVENT_KINDS[kind], vehicle, left, reached, age_s, by_ran, interruption_ms / 1000
        )

    def cell_positions(self) -> Mapping[Cell, Position]:
        return {info.cell: info.position_m for info in self.rrc_nodes.cells if info.position_m}

    def vehicle_positions(self) -> Mapping[Vehicle, Position]:
        return {}

    def close(self) -> None:
        """It holds nothing but memory."""
