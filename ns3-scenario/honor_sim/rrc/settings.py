"""The part of a scenario file that `macro` and `recorded` share."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from honor.errors import InputError
from honor.policies.a3 import A3Settings
from honor.policies.spec import parse
from honor.reports import Quantity
from honor_sim.scenario import AnyCase, Section

_OFF = ("false", "no", "off", "none")
_ON = ("true", "yes", "on")
_EARLY_EVENT = A3Settings(offset_db=1, hysteresis_db=1, ttt_ms=0)
_BACKSTOP = A3Settings(offset_db=5)
_QUANTITIES = {"rsrp": Quantity.RSRP, "rsrq": Quantity.RSRQ, "sinr": Quantity.SINR}
_STACKS: dict[str, dict[str, object]] = {
    "ocudu": {},
    # An A3 report makes OAI hand over by itself, so none is left for the xApp.
    "oai": {
        "period_ms": 1024,
        "neighbours": 8,
        "quantities": ["rsrp"],
        "events": None,
        "filter_k": 4,
    },
}


def a3_settings(text: str) -> A3Settings:
    """From the policy's spelling, such as `a3[offset_db=5]`."""
    spec = parse(text)
    if spec.name != "a3":
        raise InputError(f"the RAN's own rule is a3, as in a3[offset_db=5], not {text!r:.60}")
    return spec.validated(A3Settings)


def _rule(value: object) -> object:
    if value is False or (isinstance(value, str) and value.strip().lower() in _OFF):
        return None
    try:
        return a3_settings(value) if isinstance(value, str) else value
    except InputError as error:
        raise ValueError(str(error)) from None


def _word(value: object) -> str:
    return str(value).strip().lower()


class ReportSettings(Section):
    """What the UEs are told to report. The defaults are OCUDU's quickest reports."""

    stack: Annotated[Literal["ocudu", "oai"], AnyCase] = "ocudu"
    """Whose defaults the other settings take."""
    period_ms: int = Field(default=120, ge=40, le=5120)
    neighbours: int = Field(default=4, ge=1, le=8)
    quantities: tuple[Quantity, ...] = Field(default=tuple(_QUANTITIES.values()), min_length=1)
    events: A3Settings | None = _EARLY_EVENT
    """Sends one report at once. It reads the reports' filter, and has none of its own."""
    delay_ms: int = Field(default=10, ge=0, le=5000)
    """Across the RIC, in each direction."""
    filter_k: float = Field(default=6, ge=0, le=19)
    """For RSRP."""
    quality_filter_k: float = Field(default=4, ge=0, le=19)
    """For RSRQ and SINR."""

    @model_validator(mode="before")
    @classmethod
    def _stack_defaults(cls, given: Any) -> Any:
        given = {"stack": given} if isinstance(given, str) else given
        if not isinstance(given, dict):
            return given
        return _STACKS.get(_word(given.get("stack")), {}) | given

    @field_validator("quantities", mode="before")
    @classmethod
    def _by_name(cls, given: Any) -> Any:
        names = given.replace(",", " ").split() if isinstance(given, str) else given
        if not isinstance(names, list | tuple):
            return given
        chosen = {_word(name).partition("_")[0] for name in names}
        if unknown := chosen - _QUANTITIES.keys():
            raise ValueError(f"a UE reports rsrp, rsrq and sinr, not {min(unknown)!r:.60}")
        if chosen == {"rsrq"}:
            raise ValueError("no policy steers by rsrq alone: add rsrp or sinr")
        return [quantity for name, quantity in _QUANTITIES.items() if name in chosen]

    @field_validator("events", mode="before")
    @classmethod
    def _event(cls, given: Any) -> Any:
        return _EARLY_EVENT if _word(given) in _ON else _rule(given)

    @field_validator("events")
    @classmethod
    def _one_filter(cls, event: A3Settings | None) -> A3Settings | None:
        if event and "filter_k" in event.model_fields_set:
            raise ValueError("events read the reports' filter: set reports.filter_k")
        return event


class Timers(Section):
    """Radio link monitoring (TS 38.331 5.3.10) and a handover's phases (TR 36.839 5.2)."""

    q_out_db: float = Field(default=-8, ge=-23, le=20)
    q_in_db: float = Field(default=-6, ge=-23, le=20)
    monitor_weight: float = Field(default=1 / 16, gt=0, le=1)
    """Of each 10 ms in the smoothed SINR that is held against those two."""
    n310: int = Field(default=11, ge=1, le=100)
    n311: int = Field(default=3, ge=1, le=100)
    t310_ms: int = Field(default=1000, ge=0, le=6000, multiple_of=10)
    preparation_ms: int = Field(default=50, ge=0, le=2000, multiple_of=10)
    interruption_ms: int = Field(default=40, ge=0, le=2000, multiple_of=10)
    reestablishment_ms: int = Field(default=200, ge=0, le=30_000, multiple_of=10)

    @model_validator(mode="after")
    def _in_above_out(self) -> Self:
        if self.q_in_db < self.q_out_db:
            raise ValueError("q_in_db must not be below q_out_db")
        return self


class RrcScenario(Section):
    FILES: ClassVar[tuple[str, ...]]
    """The settings that name files. Each is also a field of `RunSpec`, which goes first."""

    version: int = Field(default=1, ge=1, le=1)
    reports: ReportSettings = ReportSettings()
    timers: Timers = Timers()
    a3: Annotated[A3Settings, BeforeValidator(_rule)] = A3Settings()
    """The rule that the network runs today. It steers when the xApp does not."""
    backstop: Annotated[A3Settings | None, BeforeValidator(_rule)] = _BACKSTOP
    """The RAN's rule while the xApp steers."""

    @model_validator(mode="before")
    @classmethod
    def _backstop_for_oai(cls, given: Any) -> Any:
        """Reports a second apart leave the quick work to the RAN."""
        reports = given.get("reports") if isinstance(given, dict) else None
        if isinstance(reports, ReportSettings):
            reports = reports.stack
        stack = reports.get("stack") if isinstance(reports, dict) else reports
        return {"backstop": A3Settings()} | given if _word(stack) == "oai" else given

    def beside(self, folder: Path) -> Self:
        """With its paths taken from `folder`, where the scenario file lies."""
        moved: dict[str, object] = {}
        for name in self.FILES:
            if isinstance(value := getattr(self, name), tuple):
                moved[name] = tuple(folder / path.expanduser() for path in value)
            elif value is not None:
                moved[name] = folder / value.expanduser()
        return self.model_copy(update=moved)
