"""The settings that the xApp has on any RIC, and the kinds of value that name its peers."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

LOOPBACK = "127.0.0.1"
DEFAULT_POLICY_TYPE = 20100
DEFAULT_PREFERENCE_TYPE = 20200


def _address(text: str) -> str:
    host, _, port = text.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or not 0 < int(port) < 65536:
        raise ValueError(f"{text!r} is not an address: write HOST:PORT")
    return text


Address = Annotated[str, AfterValidator(_address)]
Port = Annotated[int, Field(ge=0, le=65535)]
Host = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.:-]+$", max_length=253)]


class CommonSettings(BaseSettings):
    """The xApp's name, addresses and report period."""

    model_config = SettingsConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        str_strip_whitespace=True,
        use_attribute_docstrings=True,
        env_prefix="HONOR_",
        enable_decoding=False,  # Lists are written with commas as well as in JSON.
    )

    name: str = Field("honor", pattern="^[a-z0-9]([a-z0-9-]*[a-z0-9])?$", max_length=30)
    """The xApp's name on the platform, and its SDL namespace. A descriptor's `name` sets it."""
    listen: Host = LOOPBACK
    """The address on which the HTTP port and both RMR ports listen."""
    host: Host = LOOPBACK
    """The name under which the platform reaches the HTTP port."""
    http_port: Port = 8080
    """The port for health checks, notifications, the status and metrics. 0 takes a free port."""
    period_ms: int = Field(100, ge=10, le=60_000)
    """The report period that the xApp asks the nodes for. It is the length of one slot."""
    a1_policy_type: int = Field(DEFAULT_POLICY_TYPE, ge=1, le=2**31 - 1)
    """The id of HONOR's own A1 policy type. Two releases on one RIC need different ids."""
    a1_preference_type: int = Field(DEFAULT_PREFERENCE_TYPE, ge=1, le=2**31 - 1)
    """The id of O-RAN's A1 type for traffic steering preferences. Releases may share it."""

    @model_validator(mode="after")
    def _types_differ(self) -> Self:
        if self.a1_policy_type == self.a1_preference_type:
            raise ValueError("a1_policy_type and a1_preference_type need two ids")
        return self

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        """`load_settings` asks each source by itself, so that an error can name its source."""
        return (init_settings,)

    @property
    def a1_types(self) -> tuple[int, int]:
        return self.a1_policy_type, self.a1_preference_type

    @property
    def period_s(self) -> float:
        return self.period_ms / 1000
