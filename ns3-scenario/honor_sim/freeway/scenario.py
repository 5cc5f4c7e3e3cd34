"""The settings of a `freeway` scenario file. The defaults are the HUC paper's Table III."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from honor.cells import simulated_cell
from honor.policies.huc.road import HucRoad
from honor.policies.huc.utility import Utility
from honor.ran import Position
from honor_sim.scenario import AnyCase, Section

MAX_LINK_SLOTS = 20_000_000
"""Slots x vehicles x cells of one episode, which is held in memory. Table III has 20,000."""


class Lanes(Section):
    """One way and two lanes: vehicles in one, VAPs in the other. x from 0, y from the middle."""

    length_m: float = Field(default=1000, ge=100, le=100_000)
    lane_width_m: float = Field(default=3.75, ge=2, le=10)


class Rsus(Section):
    """At equal intervals along both edges of the road."""

    count: int = Field(default=20, ge=1, le=1000)
    layout: Annotated[Literal["alternating", "facing"], AnyCase] = "alternating"
    power_dbm: float = Field(default=30, ge=-10, le=60)
    coverage_m: float = Field(default=200, ge=10, le=10_000)
    height_m: float = Field(default=25, ge=3, le=100)
    loss_at_1_km_db: float = Field(default=128.1, ge=60, le=200)
    loss_per_decade_db: float = Field(default=37.6, ge=10, le=60)


class Vaps(Section):
    """Vehicular access points. They start anywhere on the road."""

    count: int = Field(default=5, ge=0, le=200)
    power_dbm: float = Field(default=30, ge=-10, le=60)
    coverage_m: float = Field(default=50, ge=5, le=1000)
    frequency_ghz: float = Field(default=2, ge=2, le=6)
    """Of the WINNER+ B1 line-of-sight loss between vehicles."""
    extra_loss_db: float = Field(default=0, ge=-20, le=100)


class Vehicles(Section):
    """`count` VUEs. The VAPs have the same antennas and move by the same law (Eq. 1)."""

    count: int = Field(default=5, ge=1, le=64)
    antenna_m: float = Field(default=1.5, ge=1.1, le=2.9)
    min_speed_mps: float = Field(default=6, ge=1, le=100)
    max_speed_mps: float = Field(default=12, ge=1, le=100)
    """Each one's mean speed is uniform between the two."""
    memory: float = Field(default=0.1, ge=0, le=1)
    speed_deviation_mps: float = Field(default=0.1, ge=0, le=10)


class Radio(Section):
    bandwidth_khz: float = Field(default=180, ge=15, le=400_000)
    noise_figure_db: float = Field(default=5, ge=0, le=20)

    @property
    def noise_dbm(self) -> float:
        return -174 + 10 * math.log10(self.bandwidth_khz * 1000) + self.noise_figure_db


class Freeway(Section):
    version: int = Field(default=1, ge=1, le=1)
    kind: Annotated[Literal["freeway"], AnyCase] = "freeway"
    road: Lanes = Lanes()
    rsus: Rsus = Rsus()
    vaps: Vaps = Vaps()
    vehicles: Vehicles = Vehicles()
    radio: Radio = Radio()
    slot_ms: int = Field(default=1000, ge=10, le=5000)
    cluster_size: int = Field(default=4, ge=1, le=6)
    weight: float = Field(default=Utility().weight, ge=0, le=1)
    min_rate_bps_hz: float = Field(default=Utility().min_rate_bps_hz, ge=0.01, le=100)

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        vehicles, rsus = self.vehicles, self.rsus
        if vehicles.min_speed_mps > vehicles.max_speed_mps:
            raise ValueError("vehicles.min_speed_mps is above vehicles.max_speed_mps")
        if rsus.layout == "facing" and rsus.count % 2:
            raise ValueError("RSUs that face each other come in pairs: rsus.count must be even")
        first_m = self.rsu_positions()[0][0]
        farthest_m = math.hypot(first_m, 1.5 * self.road.lane_width_m)
        if farthest_m > rsus.coverage_m:
            raise ValueError(
                f"a vehicle would be {farthest_m:.0f} m from the nearest RSU, and out of coverage: "
                "raise rsus.count or rsus.coverage_m"
            )
        if vehicles.count + vehicles.max_speed_mps * self.slot_s >= self.road.length_m:
            raise ValueError("a vehicle would leave the road within one slot: lower slot_ms")
        if self.most_slots * vehicles.count * (rsus.count + self.vaps.count) > MAX_LINK_SLOTS:
            raise ValueError(
                f"slots x vehicles x cells would pass the limit of {MAX_LINK_SLOTS:,}: "
                "raise slot_ms, or take a shorter road or fewer vehicles"
            )
        return self

    @property
    def slot_s(self) -> float:
        return self.slot_ms / 1000

    @property
    def utility(self) -> Utility:
        return Utility(self.weight, self.min_rate_bps_hz)

    @property
    def most_slots(self) -> int:
        return math.ceil(self.road.length_m / self.vehicles.min_speed_mps / self.slot_s)

    def rsu_positions(self) -> tuple[Position, ...]:
        abreast = 2 if self.rsus.layout == "facing" else 1
        spacing_m = self.road.length_m * abreast / self.rsus.count
        return tuple(
            ((i // abreast + 0.5) * spacing_m, self.road.lane_width_m * (-1) ** i)
            for i in range(self.rsus.count)
        )

    def policy_road(self) -> HucRoad:
        """The RSUs, then the VAPs. Resource blocks are orthogonal, so an RSU has room for all."""
        cells = tuple(simulated_cell(i) for i in range(self.rsus.count + self.vaps.count))
        vaps = cells[self.rsus.count :]
        return HucRoad(
            cells, self.vehicles.count, self.slot_s, self.cluster_size, vaps, self.utility
        )
