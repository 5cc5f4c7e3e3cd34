"""Every setting of the xApp. Those that say where its RIC is are declared with that RIC."""

from collections import Counter
from dataclasses import replace
from fnmatch import fnmatchcase
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from honor.cells import NO_LIMIT, Cell, Road, parse_cell
from honor.clock import Clock, LockStepClock, WallClock
from honor.e2.settings import NodeSettings
from honor.policies import DEFAULT_POLICY
from honor.policies.huc.road import with_huc
from honor.policies.huc.utility import Utility
from honor.ric.platforms import RicSettings
from honor.service.a1.policy_type import (
    MAX_CELLS,
    Cap,
    Care,
    CellName,
    Draining,
    Forbidden,
    Share,
    SteeredCells,
    UsableDb,
)
from honor.snapshot import USABLE_DB


class XappSettings(RicSettings):
    """The settings of the HONOR xApp."""

    policy: str = DEFAULT_POLICY
    """What decides the handovers. Give a policy's name with any options, as in
    `tuned[hysteresis_db=4]`, or your own class as `package.module:Class`."""
    model: Path | None = None
    """An ONNX model for that policy. By default it uses the shipped one."""
    models_dir: Path | None = None
    """The folder in which `honor model` keeps shadowed and promoted models."""
    care: Care = None
    decide_only: bool = True
    """Decide and log the handovers, but send no control."""
    max_handovers_per_s: Cap = None
    forbidden_cells: Forbidden = ()
    draining_cells: Draining = ()
    a1_5qis: tuple[Annotated[int, Field(ge=1, le=256)], ...] = ()
    """The service classes (5QIs) that every steered UE has. A traffic steering preference for any
    other is refused."""
    steered_cells: SteeredCells = None
    steered_share: Share = 1.0
    """The share of the UEs on those cells to steer, from 0 to 1. The rest stay with the RAN's own
    rule, as a control group."""
    usable_db: UsableDb = USABLE_DB
    """A UE is sent only to a cell whose level is at least this."""
    guard: bool = True
    """Hand cells to the A3 rule for a while if their UEs bounce or their links fail."""
    on_policy_error: Literal["fall-back", "stop"] = "fall-back"
    """What happens if the policy fails. With `fall-back`, the A3 rule decides in its place. With
    `stop`, the xApp ends, as it does in the test bed."""

    nodes: tuple[str, ...] = Field(("*",), min_length=1)
    """The E2 nodes to steer, as names or as patterns with `*` and `?`. All others are left
    alone."""
    cells: tuple[CellName, ...] = Field((), max_length=MAX_CELLS)
    """The road's cells, in the order of the model's RSUs. A node with none of them is left alone.
    By default the road has all cells of the nodes and grows as they connect, and the nodes are
    asked to name the cells in each report."""
    neighbour_cells: tuple[CellName, ...] = Field((), max_length=MAX_CELLS)
    """Cells beyond the road that UEs may be handed to, but that this xApp does not steer."""
    node_settings: dict[str, NodeSettings] = Field({})
    """A node's dialect, cells, measurement names and units, under its name or a pattern. The first
    entry that matches applies."""
    capacity: int | None = Field(None, ge=1, le=NO_LIMIT)
    """The most vehicles that one cell may be given. By default there is no limit."""
    cluster_size: int = Field(1, ge=1, le=10)
    """The most cells that may serve one vehicle at once."""
    vap_cells: tuple[CellName, ...] = Field((), max_length=MAX_CELLS)
    """The cells that are access points on vehicles. Each serves only one vehicle, which then uses
    no other cell."""
    rate_weight: float | None = Field(None, ge=0, le=1)
    """For `huc` and `huc-plus`: the weight of the data rate in the utility, by default 0.5. The
    rest of the weight goes to handovers."""
    min_rate_bps_hz: float | None = Field(None, ge=0.01, le=100)
    """For `huc` and `huc-plus`: the data rate that each vehicle should have. By default it is 3.75
    times `cluster_size`."""
    slot_deadline_ms: float | None = Field(None, gt=0, le=60_000)
    """How long a slot waits for the last node's report. By default it is 80% of the period."""
    silence_s: float = Field(2.0, gt=0)
    """Subscribe anew if a node sends no usable report for this long. The xApp waits at least five
    periods, and at least 300 s for ns-O-RAN."""
    lock_step: bool = False
    """For the test bed only. Time stands still while the xApp decides, so nothing is ever late, and
    the RIC's health check ends each slot."""

    record_dir: Path | None = None
    """The folder to record traces in. By default nothing is recorded."""
    record_limit_gb: float = Field(4.0, gt=0, le=1e6)
    """The oldest recordings are deleted when all together exceed this many GiB."""
    live_page: bool = True
    """Serve the live page at /live/."""
    live_pseudonyms: bool | None = None
    """Whether that page shows pseudonyms in place of UE ids. By default it does, unless `listen` is
    a loopback address."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """`debug`, `info`, `warning` or `error`. `info` logs every handover and its outcome."""

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if twice := [cell for cell, count in Counter(self.cells).items() if count > 1]:
            raise ValueError(f"cells: {twice[0]} is listed twice")
        for key in ("forbidden_cells", "draining_cells", "steered_cells", "vap_cells"):
            beyond = self.neighbour_cells if key == "forbidden_cells" else ()
            if strangers := [
                c for c in self.off_the_road(getattr(self, key) or ()) if c not in beyond
            ]:
                raise ValueError(f"{key}: {', '.join(strangers)} is not in `cells`")
        if both := sorted(set(self.cells).intersection(self.neighbour_cells)):
            raise ValueError(f"neighbour_cells: {both[0]} is also in `cells`")
        if self.neighbour_cells and self.cluster_size > 1:
            raise ValueError("neighbour_cells take handovers only, and cluster_size is above 1")
        if self.lock_step and self.rc_xapp:
            raise ValueError("lock_step needs direct controls, and rc_xapp is set")
        if self.rc_xapp and self.cluster_size > 1:
            raise ValueError("rc_xapp offers handover only, and cluster_size is above 1")
        return self

    def off_the_road(self, cells: tuple[str, ...]) -> list[str]:
        return sorted(set(cells).difference(self.cells)) if self.cells else []

    @property
    def slices(self) -> set[str]:
        """Those whose UEs the nodes are asked to report."""
        return {one.slice for one in self.node_settings.values()} or {self.of_node("").slice}

    @property
    def shows_pseudonyms(self) -> bool:
        if self.live_pseudonyms is not None:
            return self.live_pseudonyms
        try:
            return not ip_address(self.listen).is_loopback
        except ValueError:
            return self.listen != "localhost"

    def clock(self) -> Clock:
        return LockStepClock(self.period_s) if self.lock_step else WallClock()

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
        road = Road(cells, self.capacity or NO_LIMIT, self.period_s, self.cluster_size)
        return with_huc(road, vaps, utility)

    def chooses(self, node: str) -> bool:
        return any(matches(node, pattern) for pattern in self.nodes)

    def of_node(self, node: str) -> NodeSettings:
        found = (value for key, value in self.node_settings.items() if matches(node, key))
        return next(found, NodeSettings.model_validate({}))


def matches(node: str, pattern: str) -> bool:
    return fnmatchcase(node.lower(), pattern.lower())
