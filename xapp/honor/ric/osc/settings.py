"""Where the OSC platform's services are, and the variables in which it says so itself."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from honor.errors import InputError
from honor.ric.settings import Address, CommonSettings, Host, Port

_API_PATHS = ("/ric/v1", "/v1", "/A1-P/v2")
_VARIABLES = {
    "RMR_SRC_ID": "rmr_host",
    "RMR_BIND_IF": "listen",
    "RMR_SEED_RT": "rmr_seed_file",
    "RMR_CTL_PORT": "rmr_route_port",
    "DBAAS_SERVICE_HOST": "redis_host",
    "DBAAS_SERVICE_PORT": "redis_port",
    "DBAAS_SERVICE_SENTINEL_PORT": "redis_sentinel_port",
    "DBAAS_MASTER_NAME": "redis_master",
}


def _base_url(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError(f"{text!r} is not a URL: write http://HOST:PORT")
    base = text.rstrip("/")
    # The platform's own documents give some URLs with the API's path, and some without.
    return next((base.removesuffix(path) for path in _API_PATHS if base.endswith(path)), base)


Url = Annotated[str, AfterValidator(_base_url)]
RmrHost = Annotated[Host, Field(max_length=57)]  # With a port, RMR's source holds 63 bytes.


class OscSettings(CommonSettings):
    """The OSC's RIC."""

    rmr_host: RmrHost | None = None
    """The name under which the platform reaches the RMR ports. By default it is `host`."""
    rmr_port: Port = 4560
    """The port for RMR messages. 0 takes a free port."""
    rmr_route_port: Port = 4561
    """The port to which the routing manager sends route tables. 0 takes a free port."""
    rmr_seed_file: Path | None = None
    """A file with a route table, which is read again each minute until a routing manager sends one.
    With this file and no `appmgr_url`, the xApp runs on a RIC that has neither a routing manager
    nor an app manager."""
    rmr_route_manager: Address | None = None
    """The `HOST:PORT` of a routing manager, which the xApp asks for a table until one comes."""
    rmr_transport: Literal["builtin", "librmr"] = "builtin"
    """`builtin` is HONOR's own RMR. `librmr` uses the OSC's library, and needs the extra `osc`."""

    e2mgr_url: Url | None = None
    """The URL of the E2 manager. It is required on this RIC."""
    submgr_url: Url | None = None
    """The URL of the subscription manager. It is required on this RIC."""
    appmgr_url: Url | None = None
    """The URL of the app manager. Without it the xApp does not register."""
    a1_url: Url | None = None
    """The URL of the A1 mediator. With it, the xApp catches up on changes and deletions that the
    mediator failed to send."""
    rc_xapp: Address | None = None
    """The `HOST:PORT` of the OSC RC xApp's gRPC service, to send handovers through that xApp."""
    redis_host: Host | None = None
    """The host of the platform's database. Without it, the xApp keeps its state in memory."""
    redis_port: Port = 6379
    """The port of that database."""
    redis_sentinel_port: Port | None = None
    """If this is set, the xApp asks Redis Sentinel on this port of `redis_host` for the master."""
    redis_master: str = "dbaasmaster"
    """The master's name in Sentinel."""

    @model_validator(mode="after")
    def _host_fits_rmr(self) -> Self:
        if self.rmr_host is None and len(self.host) > 57:
            raise ValueError("host: RMR takes at most 57 characters: set rmr_host")
        return self

    def required(self, key: Literal["e2mgr_url", "submgr_url"]) -> str:
        url: str | None = getattr(self, key)
        if url is None:
            raise InputError(
                f"{key} is not set: give it in the config file, as HONOR_{key.upper()}, "
                f"or as --set {key}=http://HOST:PORT"
            )
        return url


def platform_variables(given: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """By the name of each variable that is set, the setting that it gives."""
    # The platform's database variables are lists where it is sharded.
    sources = {
        name: {key: given[name].partition(",")[0]}
        for name, key in _VARIABLES.items()
        if name in given
    }
    if given.get("RMR_SRC_ID", "").count(":") == 1:  # librmr ignores a port here.
        sources["RMR_SRC_ID"] = {"rmr_host": given["RMR_SRC_ID"].partition(":")[0]}
    service = given.get("RMR_RTG_SVC", "-1").removeprefix("tcp:")
    if not service.startswith("-"):
        key = "rmr_route_manager" if ":" in service else "rmr_route_port"
        sources["RMR_RTG_SVC"] = {key: service}
    return sources
