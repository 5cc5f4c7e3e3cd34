"""Every setting of the xApp, declared once."""

from collections import Counter
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from honor.cells import Cell, Road, parse_cell
from honor.e2.settings import NodeSettings
from honor.errors import InputError
from honor.policies import DEFAULT_POLICY
from honor.policies.huc.road import with_huc
from honor.policies.huc.utility import Utility
from honor.service.a1.policy_type import (
    DEFAULT_POLICY_TYPE,
    MAX_CELLS,
    Cap,
    Care,
    CellName,
    Draining,
    Forbidden,
)

LOOPBACK = "127.0.0.1"
_API_PATHS = ("/ric/v1", "/v1", "/A1-P/v2")


def _base_url(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError(f"{text!r} is not a URL: write http://HOST:PORT")
    base = text.rstrip("/")
    # The platform's own documents give some URLs with the API's path, and some without.
    return next((base.removesuffix(path) for path in _API_PATHS if base.endswith(path)), base)


def _address(text: str) -> str:
    host, _, port = text.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or not 0 < int(port) < 65536:
        raise ValueError(f"{text!r} is not an address: write HOST:PORT")
    return text


Url = Annotated[str, AfterValidator(_base_url)]
Address = Annotated[str, AfterValidator(_address)]
Port = Annotated[int, Field(ge=0, le=65535)]
Host = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.:-]+$", max_length=253)]
RmrHost = Annotated[Host, Field(max_length=57)]  # With a port, RMR's source holds 63 bytes.


class Settings(BaseModel):
    """The settings of the HONOR xApp."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        str_strip_whitespace=True,
        use_attribute_docstrings=True,
    )

    name: str = Field("honor", pattern="^[a-z0-9]([a-z0-9-]*[a-z0-9])?$", max_length=30)
    """The xApp's name on the platform, and its SDL namespace."""
    listen: Host = LOOPBACK
    """The address that all three ports listen on."""
    host: Host = LOOPBACK
    """The name under which the platform reaches the HTTP port."""
    rmr_host: RmrHost | None = None
    """The name under which the platform reaches the RMR ports, if it is not `host`."""
    http_port: Port = 8080
    """Health, notifications, status and metrics. 0 takes a free port."""
    rmr_port: Port = 4560
    """RMR data. 0 takes a free port."""
    rmr_route_port: Port = 4561
    """Where the routing manager pushes tables. 0 takes a free port."""
    rmr_seed_file: Path | None = None
    """A first route table, for a RIC without a routing manager."""
    rmr_route_manager: Address | None = None
    """A routing manager to ask for a table until one comes."""
    rmr_transport: Literal["builtin", "librmr"] = "builtin"
    """`librmr` needs that library and the extra `osc`."""

    e2mgr_url: Url | None = None
    """The E2 manager. Required."""
    submgr_url: Url | None = None
    """The subscription manager. Required."""
    appmgr_url: Url | None = None
    """The app manager. Without it the xApp does not register."""
    a1_url: Url | None = None
    """The A1 mediator, to learn of policies that were deleted while the xApp was down."""
    a1_policy_type: int = Field(DEFAULT_POLICY_TYPE, ge=1, le=2**31 - 1)
    """The A1 policy type's id. Two releases on one RIC need two ids."""
    rc_xapp: Address | None = None
    """The OSC RC xApp's gRPC service, to send handovers through it."""
    redis_host: Host | None = None
    """The platform's database. Without it, state is kept in memory."""
    redis_port: Port = 6379
    """Its port."""
    redis_sentinel_port: Port | None = None
    """Finds the master through Sentinel on this port of `redis_host`."""
    redis_master: str = "dbaasmaster"
    """The master's name in Sentinel."""

    policy: str = DEFAULT_POLICY
    """A policy's name, or your own as `package.module:Class`."""
    model: Path | None = None
    """An ONNX model in place of the shipped one."""
    models_dir: Path | None = None
    """Where `honor model` keeps shadowed and promoted models."""
    care: Care = None
    decide_only: bool = True
    """Decide and log, but send no control."""
    max_handovers_per_s: Cap = None
    forbidden_cells: Forbidden = ()
    draining_cells: Draining = ()

    nodes: tuple[str, ...] = Field(("*",), min_length=1)
    """The E2 nodes to steer, as names or patterns with `*` and `?`."""
    cells: tuple[CellName, ...] = Field((), max_length=MAX_CELLS)
    """The road's cells, in the order of the model's RSUs. By default all that the nodes have."""
    node_settings: dict[str, NodeSettings] = {}
    """Dialect, cells, names and units by node name or pattern. The first match applies."""
    capacity: int = Field(1, ge=1, le=1024)
    """Vehicles that one cell may be given."""
    cluster_size: int = Field(1, ge=1, le=10)
    """Cells that may serve one vehicle at once."""
    vap_cells: tuple[CellName, ...] = Field((), max_length=MAX_CELLS)
    """The cells that are vehicles' access points. Each serves one vehicle, and alone."""
    rate_weight: float | None = Field(None, ge=0, le=1)
    """For `huc` and `huc-plus`: the data rate's share of the utility. The rest is handovers'."""
    min_rate_bps_hz: float | None = Field(None, ge=0.01, le=100)
    """For `huc` and `huc-plus`: the rate that each vehicle should have."""
    period_ms: int = Field(100, ge=10, le=60_000)
    """The report period to ask for, which is one slot."""
    slot_deadline_ms: float | None = Field(None, gt=0, le=60_000)
    """How long a slot waits for its last node. By default 80% of the period."""
    silence_s: float = Field(2.0, gt=0)
    """Subscribe anew after this long, and at least five periods, without a usable report."""
    lock_step: bool = False
    """For the test bed: no deadline, and RMR's health check ends each slot."""

    record_dir: Path | None = None
    """Record traces here."""
    record_limit_gb: float = Field(4.0, gt=0, le=1e6)
    """The oldest recordings give way above this many GiB."""
    live_page: bool = True
    """Serve the live page, which shows UE ids, at /live/."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """`info` logs every handover."""

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if twice := [cell for cell, count in Counter(self.cells).items() if count > 1]:
            raise ValueError(f"cells: {twice[0]} is listed twice")
        for key in ("forbidden_cells", "draining_cells", "vap_cells"):
            if strangers := self.off_the_road(getattr(self, key)):
                raise ValueError(f"{key}: {', '.join(strangers)} is not in `cells`")
        if self.lock_step and self.rc_xapp:
            raise ValueError("lock_step needs direct controls, and rc_xapp is set")
        if self.rc_xapp and self.cluster_size > 1:
            raise ValueError("rc_xapp offers handover only, and cluster_size is above 1")
        if self.rmr_host is None and len(self.host) > 57:
            raise ValueError("host: RMR takes at most 57 characters: set rmr_host")
        return self

    def off_the_road(self, cells: tuple[str, ...]) -> list[str]:
        return sorted(set(cells).difference(self.cells)) if self.cells else []

    def required(self, key: Literal["e2mgr_url", "submgr_url"]) -> str:
        url: str | None = getattr(self, key)
        if url is None:
            raise InputError(
                f"{key} is not set: give it in the config file, as HONOR_{key.upper()}, "
                f"or as --set {key}=http://HOST:PORT"
            )
        return url

    @property
    def period_s(self) -> float:
        return self.period_ms / 1000

    @property
    def deadline_s(self) -> float:
        return (self.slot_deadline_ms or 0.8 * self.period_ms) / 1000

    @property
    def road_cells(self) -> tuple[Cell, ...]:
        return tuple(map(parse_cell, self.cells))

    def road(self, cells: tuple[Cell, ...]) -> Road:
        access_points = set(map(parse_cell, self.vap_cells))
        vaps = tuple(cell for cell in cells if cell in access_points)
        terms = {"weight": self.rate_weight, "min_rate_bps_hz": self.min_rate_bps_hz}
        given = {name: value for name, value in terms.items() if value is not None}
        utility = replace(Utility.default(self.cluster_size), **given) if given else None
        return with_huc(Road(cells, self.capacity, self.period_s, self.cluster_size), vaps, utility)

    def chooses(self, node: str) -> bool:
        return any(matches(node, pattern) for pattern in self.nodes)

    def of_node(self, node: str) -> NodeSettings:
        found = (value for key, value in self.node_settings.items() if matches(node, key))
        return next(found, NodeSettings.model_validate({}))


def matches(node: str, pattern: str) -> bool:
    return fnmatchcase(node.lower(), pattern.lower())
