"""The C++ half of `macro` and `recorded` (ns3-scenario/cellular). A cell is its index."""

from collections.abc import Sequence
from enum import Enum

import numpy as np
from numpy.typing import NDArray

class A3:
    def __init__(
        self, offset_db: float, hysteresis_db: float, ttt_ms: int, filter_k: float, /
    ) -> None: ...

class RrcSettings:
    seed: int
    noise_db: float
    report_period_ms: int
    neighbours: int
    rsrp_filter_k: float
    quality_filter_k: float
    report_event: A3 | None
    ric_delay_ms: int
    ran_event: A3 | None
    q_out_db: float
    q_in_db: float
    monitor_weight: float
    n310: int
    n311: int
    t310_ms: int
    preparation_ms: int
    interruption_ms: int
    reestablishment_ms: int
    bandwidth_hz: float
    demand_bps: float
    background_load: float

class Environment(Enum):
    rma = 0
    uma = 1
    umi = 2

class LineOfSight(Enum):
    mixed = 0
    never = 1
    always = 2

class Sector:
    def __init__(
        self,
        site: int,
        east_m: float,
        north_m: float,
        height_m: float,
        azimuth_deg: float,
        tilt_deg: float,
        subcarrier_dbm: float,
        /,
    ) -> None: ...

class CoverageSettings:
    seed: int
    sectors: Sequence[Sector]
    environment: Environment
    line_of_sight: LineOfSight
    shadowing: bool
    frequency_hz: float
    ue_height_m: float
    vehicle_loss_db: float
    noise_dbm: float

class Coverage:
    def __init__(self, settings: CoverageSettings, /) -> None: ...
    def rsrp_dbm(self, east_m: float, north_m: float, cells: Sequence[int], /) -> list[float]: ...

class Network:
    ignored_controls: int
    idle_ms: int

    def __init__(self, settings: RrcSettings, cells: int, /) -> None: ...
    def add_macro_drive(
        self,
        vehicle: int,
        enters_ms: int,
        leaves_ms: int,
        coverage: Coverage,
        waypoints: NDArray[np.float64],
        /,
    ) -> None: ...
    def add_recorded_drive(
        self, vehicle: int, enters_ms: int, leaves_ms: int, samples: NDArray[np.float64], /
    ) -> None:
        """Rows of time in ms, cell, RSRP, SINR and RSRQ, by time and cell."""

    def command(self, vehicle: int, target: int, /) -> None: ...
    def run(self, end_ms: int, /) -> int:
        """To `end_ms`, or until an event report reaches the xApp. Returns the time then."""

    def take_arrived(
        self,
    ) -> tuple[
        NDArray[np.float64], NDArray[np.float64], list[tuple[int, int, int, int, int, bool, int]]
    ]:
        """Reports, their cells, and events.

        A report is vehicle, time in ms, kind, serving cell, throughput and rate share. A cell is
        the report's row, the cell, RSRP, SINR and RSRQ. An event is kind, vehicle, time in ms,
        source, target, whether the RAN started it, and the interruption in ms.
        """
