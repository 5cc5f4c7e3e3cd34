"""The scenario file of `macro`."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from honor_sim.rrc.settings import RrcScenario
from honor_sim.scenario import AnyCase, Metres, Section

Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-180, le=180)]
Spacing = Annotated[float, Field(ge=100, le=5000)]
Offset = Annotated[float, Field(ge=10, le=2000)]


def _switched(given: Any) -> Any:
    """`true` stands for a section with its defaults."""
    word = str(given).strip().lower()
    return (
        {} if word in ("true", "yes", "on") else None if word in ("false", "no", "off") else given
    )


class RandomSites(Section):
    """Three-sector sites along a winding road. Each range is drawn from uniformly."""

    count: int = Field(default=12, ge=2, le=100)
    spacing_m: tuple[Spacing, Spacing] = (450, 900)
    offset_m: tuple[Offset, Offset] = (40, 200)
    """From the road, on either side."""


class Jam(Section):
    """A slow stretch in one direction, packed with vehicles when the run starts."""

    at: float = Field(default=0.5, ge=0, le=1)
    """Its middle, as a share of the road's length."""
    length_m: float = Field(default=1000, ge=50, le=20_000)
    speed_kmh: float = Field(default=10, ge=1, le=60)


class MacroRoad(Section):
    """The two-way road on which SUMO drives."""

    route: tuple[tuple[Latitude, Longitude], ...] | None = Field(default=None, min_length=2)
    """Its course. By default it runs along the sites."""
    lane_speeds_kmh: tuple[Annotated[float, Field(ge=10, le=300)], ...] = Field(
        default=(90, 120), min_length=1, max_length=8
    )
    duration_s: float = Field(default=60, ge=1, le=86_400)
    """The road is full from the start, and vehicles keep coming."""
    jam: Jam | None = None

    _switch = field_validator("jam", mode="before")(_switched)


class MobilityFrame(Section):
    """Where a mobility trace in metres lies on the earth."""

    origin: tuple[Latitude, Longitude] | None = None
    """x and y are east and north of this point."""
    projection: str | None = None
    offset_m: tuple[Metres, Metres] = (0, 0)
    """With `projection`, as `projParameter` and `netOffset` stand in SUMO's network file."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.origin is None) == (self.projection is None):
            raise ValueError("give either origin or projection")
        return self


class MacroRadio(Section):
    environment: Annotated[Literal["rma", "uma", "umi"], AnyCase] = "uma"
    line_of_sight: Annotated[Literal["never", "mixed", "always"], AnyCase] = "never"
    shadowing: bool = True
    frequency_ghz: float = Field(default=3.5, ge=0.5, le=7.125)
    bandwidth_mhz: float = Field(default=40, ge=5, le=100)
    vehicle_antenna_m: float = Field(default=1.5, ge=1.5, le=10)
    vehicle_loss_db: float = Field(default=0, ge=0, le=30)
    """0 for an antenna on the roof. TR 38.901 7.4.3.2 gives 9 for a phone inside."""
    measurement_noise_db: float = Field(default=2, ge=0, le=10)
    """The standard deviation of each sample's error, fast fading included."""


class MacroTraffic(Section):
    rate_mbps: float = Field(default=5, ge=0.001, le=10_000)
    """What each vehicle asks of the downlink."""
    background_load: float = Field(default=0.3, ge=0, le=1)
    """The share of each cell's resources that users off the road take."""


class Macro(RrcScenario):
    FILES = ("sites", "mobility")

    kind: Annotated[Literal["macro"], AnyCase] = "macro"
    sites: Path | None = None
    """By default the shipped road's."""
    random_sites: RandomSites | None = None
    """In place of `sites`: each seed draws its own."""
    mobility: Path | None = None
    mobility_frame: MobilityFrame | None = None
    road: MacroRoad = MacroRoad()
    radio: MacroRadio = MacroRadio()
    traffic: MacroTraffic = MacroTraffic()

    _switch = field_validator("random_sites", mode="before")(_switched)

    @model_validator(mode="after")
    def _one_list(self) -> Self:
        if self.sites and self.random_sites:
            raise ValueError("give either sites or random_sites")
        return self
