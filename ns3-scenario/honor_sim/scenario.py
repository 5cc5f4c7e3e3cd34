"""The scenario file. Its defaults are the highway of the HONOR paper's section IV-A."""

from collections.abc import Sequence
from math import dist
from statistics import median
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from honor.cells import Road, simulated_cell
from honor.ran import Position

MAX_RSUS = 2000
_UM_BUFFER_BYTES = 10 * 1024  # ns-3's default
_AM_BUFFER_BYTES = 10 * 1024 * 1024  # ns-O-RAN's own scenario

Metres = Annotated[float, Field(ge=-1e7, le=1e7)]
AnyCase = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Carriageway(Section):
    """The straight two-way road on which SUMO drives: x from 0 along it, y from its centre line."""

    length_m: float = Field(default=2000, ge=100, le=500_000)
    lane_width_m: float = Field(default=4, ge=2, le=10)
    lane_speeds_kmh: tuple[Annotated[float, Field(ge=10, le=300)], ...] = Field(
        default=(100, 150, 180), min_length=1, max_length=8
    )
    """From the inner lane to the outer, in each direction."""
    arrival_window_s: float = Field(default=10, ge=1, le=86_400)
    """Vehicles enter at both ends for this long."""


class Rsus(Section):
    """In a row on alternate sides of the road, or else at `positions_m`."""

    count: int | None = Field(default=None, ge=1, le=MAX_RSUS)
    """By default as many as fit on the road."""
    spacing_m: float = Field(default=200, ge=10, le=10_000)
    offset_m: float = Field(default=17, ge=0, le=1000)
    height_m: float = Field(default=10, ge=3, le=100)
    positions_m: tuple[tuple[Metres, Metres], ...] | None = Field(
        default=None, min_length=1, max_length=MAX_RSUS
    )

    @model_validator(mode="after")
    def _one_layout(self) -> Self:
        row = ("count", "spacing_m", "offset_m")
        clash = [name for name in row if getattr(self, name) != Rsus.model_fields[name].default]
        if self.positions_m and clash:
            raise ValueError(f"positions_m places every RSU, so leave out {' and '.join(clash)}")
        if self.positions_m and _are_degrees(self.positions_m):
            raise ValueError(
                "positions_m look like longitude and latitude, and must be metres. "
                "`kind: macro` takes a site list in degrees"
            )
        return self


def _are_degrees(positions: Sequence[Position]) -> bool:
    """No row of RSUs has most of them under a metre apart, and none is placed to 0.1 mm."""
    points = sorted(set(positions))
    if any(abs(value) > 180 for point in points for value in point):
        return False
    if len(points) == 1:
        return any(value != round(value, 3) for value in points[0])
    return median(min(dist(a, b) for b in points if b != a) for a in points[:50]) < 1


class Radio(Section):
    frequency_ghz: float = Field(default=28, ge=0.5, le=100)
    bandwidth_mhz: float = Field(default=50, ge=10, le=400)
    rsu_power_dbm: float = Field(default=30, ge=-10, le=60)
    vehicle_power_dbm: float = Field(default=23, ge=-10, le=40)
    noise_figure_db: float = Field(default=5, ge=0, le=20)
    vehicle_antenna_m: float = Field(default=1.6, ge=0.5, le=2.9)
    rlc: Annotated[Literal["um", "am"], AnyCase] = "um"
    rlc_buffer_bytes: int | None = Field(default=None, ge=2048, le=100 * 1024 * 1024)

    @property
    def buffer_bytes(self) -> int:
        return self.rlc_buffer_bytes or (_UM_BUFFER_BYTES if self.rlc == "um" else _AM_BUFFER_BYTES)


class Traffic(Section):
    """The downlink UDP flow of each vehicle."""

    rate_mbps: float = Field(default=5, ge=0.01, le=200)
    packet_bytes: int = Field(default=300, ge=20, le=1400)


class Highway(Section):
    """`highway` is our fast link on ns-3's channel; `mmwave` is the same road on ns-O-RAN."""

    version: int = Field(default=1, ge=1, le=1)
    kind: Annotated[Literal["highway", "mmwave"], AnyCase] = "highway"
    road: Carriageway = Carriageway()
    rsus: Rsus = Rsus()
    radio: Radio = Radio()
    traffic: Traffic = Traffic()
    capacity: int = Field(default=1, ge=1, le=64)
    """Vehicles that one RSU may serve at once."""

    @model_validator(mode="after")
    def _rsus_fit(self) -> Self:
        if self.rsus.positions_m:
            return self
        count, spacing_m = self._rsu_count(), self.rsus.spacing_m
        if count > MAX_RSUS:
            raise ValueError(f"the road would have {count} RSUs; the limit is {MAX_RSUS}")
        if (count - 1) * spacing_m > self.road.length_m:
            raise ValueError(
                f"{count} RSUs {spacing_m:g} m apart do not fit on {self.road.length_m:g} m: "
                "change rsus.count, rsus.spacing_m or road.length_m"
            )
        return self

    def _rsu_count(self) -> int:
        return self.rsus.count or max(int(self.road.length_m / self.rsus.spacing_m), 1)

    def rsu_positions(self) -> tuple[Position, ...]:
        """RSU `i` is the cell `simulated_cell(i)`. A row is centred on the road."""
        if self.rsus.positions_m:
            return self.rsus.positions_m
        count, spacing_m = self._rsu_count(), self.rsus.spacing_m
        first_m = (self.road.length_m - (count - 1) * spacing_m) / 2
        return tuple(
            (first_m + i * spacing_m, self.rsus.offset_m * (-1) ** i) for i in range(count)
        )

    def policy_road(self) -> Road:
        cells = tuple(simulated_cell(i) for i in range(len(self.rsu_positions())))
        return Road(cells, self.capacity)
