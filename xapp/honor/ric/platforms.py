"""The RICs that HONOR runs on. Only this module names them to the layers above."""

from typing import Literal

from honor.clock import Clock
from honor.ric.flexric.ric import FlexRic
from honor.ric.flexric.settings import FlexRicSettings
from honor.ric.interface import ReportProblem, Ric
from honor.ric.osc.ric import OscRic
from honor.ric.osc.settings import OscSettings
from honor.ric.osc.settings import platform_variables as platform_variables

TIMEOUT_S = 10.0


class RicSettings(FlexRicSettings, OscSettings):
    """The choice of platform."""

    ric: Literal["osc", "flexric"] = "osc"
    """`osc` for the O-RAN Software Community's RIC, or `flexric` for FlexRIC."""


def open_ric(
    settings: RicSettings, clock: Clock, report: ReportProblem, timeout_s: float = TIMEOUT_S
) -> Ric:
    """Call it on the event loop. It contacts no one yet. `timeout_s` is for each call."""
    if settings.ric == "flexric":
        return FlexRic(settings, clock, report, timeout_s)
    return OscRic(settings, clock, report, timeout_s)
