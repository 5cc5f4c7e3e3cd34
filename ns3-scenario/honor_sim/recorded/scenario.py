"""The scenario file of `recorded`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from honor_sim.rrc.settings import ReportSettings, RrcScenario
from honor_sim.scenario import AnyCase

_FILTER_K = 2
"""A recording has no noise of ours to take out, so the reports are filtered lightly."""


class Recorded(RrcScenario):
    FILES = ("channels",)

    kind: Annotated[Literal["recorded"], AnyCase] = "recorded"
    channels: tuple[Path, ...] = ()
    reports: ReportSettings = Field(default={}, validate_default=True)
    bandwidth_mhz: float = Field(default=20, ge=1, le=400)
    """The UE has all of it."""
    load: float = Field(default=0.5, ge=0, le=1)
    """Of the other cells, where the SINR must be worked out from RSRP."""

    @field_validator("channels", mode="before")
    @classmethod
    def _one_or_many(cls, given: Any) -> Any:
        return [given] if isinstance(given, str | Path) else given

    @field_validator("reports", mode="before")
    @classmethod
    def _light_filter(cls, given: Any) -> Any:
        given = {"stack": given} if isinstance(given, str) else given
        light = {"filter_k": _FILTER_K, "quality_filter_k": _FILTER_K}
        return light | given if isinstance(given, dict) else given
