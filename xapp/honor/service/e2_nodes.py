"""Which of the RIC's nodes we steer, which we refuse and why, and the road that they make."""

import logging
import math
from collections.abc import Sequence, Set
from dataclasses import dataclass

from honor.cells import Cell, Road, format_cell, parse_cell
from honor.e2.codec import E2Error
from honor.e2.dialect import (
    Dialect,
    Directory,
    KpmDialect,
    NodeInfo,
    Subscription,
    anchor_of,
    control_node,
    lacking,
)
from honor.e2.dialects import open_dialect
from honor.policy import Policy
from honor.ric.interface import Request, Ric
from honor.service.settings import XappSettings
from honor.sources.interface import Source

SILENT_PERIODS = 5
SIMULATOR_SILENCE_S = 300.0  # ns-O-RAN takes many seconds of wall time for one period.

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Demands:
    """What the policy and the mode ask of every node."""

    controls: bool
    policy: str = "in use"
    needs: Set[str] = Policy.needs


class E2Nodes:
    def __init__(self, settings: XappSettings, ric: Ric, sources: Sequence[Source]) -> None:
        self.infos: dict[str, NodeInfo] = {}
        """The connected nodes that the settings choose by name."""
        self.steered: dict[str, Dialect] = {}
        self.refused: dict[str, str] = {}
        self.owners: dict[Cell, Dialect] = {}
        """The steered node of each of the road's cells."""
        self.control_nodes: dict[str, Dialect | None] = {}
        self.unaddressable: frozenset[Cell] = frozenset()
        self.requests: dict[Request, float] = {}
        """The subscriptions to keep, each with the silence that ends it."""
        self.readers: dict[tuple[str, int], Source] = {}
        """By node and RAN function, the source that subscribed."""
        self._settings = settings
        self._ric = ric
        self._sources = sources
        self.dialects: dict[str, Dialect] = {}
        self._simulated: dict[Cell, Dialect] = {}
        self._unreadable: dict[str, str] = {}
        self._directory = Directory()
        self._logged_notes: dict[str, int] = {}
        self._seen_cells: set[Cell] = set()
        self._reviewed: object = None
        self._given_cells = settings.road_cells
        self._beyond = tuple(map(parse_cell, settings.neighbour_cells))
        self._asked: dict[str, list[tuple[Source, Subscription]]] = {}

    @property
    def cells(self) -> tuple[Cell, ...]:
        """The road. A cell stays on it while its node is away."""
        for dialect in self.dialects.values():
            self._seen_cells.update(dialect.cells)
        return self._given_cells or tuple(sorted(self._seen_cells))

    @property
    def cells_on_no_node(self) -> list[Cell]:
        """Those of the setting `cells` that no node has ever had, once a node has named its own."""
        return sorted(set(self.cells) - self._seen_cells) if self._seen_cells else []

    @property
    def neighbours(self) -> frozenset[Cell]:
        """Targets that are not on the road, and so send us no reports."""
        return frozenset(self._beyond).difference(self.cells)

    @property
    def road(self) -> Road | None:
        return self._settings.road(self.cells) if self.cells else None

    def connected(self, info: NodeInfo) -> None:
        if self.infos.get(info.name) == info:
            return
        self.disconnected(info.name)
        self.infos[info.name] = info
        try:
            if objection := self._ric.cannot_serve(info.name):
                raise E2Error(objection)
            settings = self._settings.of_node(info.name)
            self.dialects[info.name] = open_dialect(info, settings, self._directory)
        except E2Error as error:
            self._unreadable[info.name] = str(error)
        else:
            self._seen_cells.update(self.dialects[info.name].cells)

    def disconnected(self, name: str) -> None:
        for table in (self.infos, self.dialects, self._unreadable, self._asked, self._logged_notes):
            table.pop(name, None)
        for source in self._sources:
            source.forget(name)
        self._reviewed = None

    def review(self, demands: Demands) -> bool:
        """Work out who is steered. Returns whether anything may have changed."""
        self._log_notes()
        basis = (demands, [(dialect.offers, dialect.cells) for dialect in self.dialects.values()])
        if basis == self._reviewed:
            return False
        self._reviewed = basis
        road = set(self.cells)
        everyone = [dialect for _, dialect in sorted(self.dialects.items())]
        before = self.steered
        self.refused = dict(self._unreadable)
        self.steered, self.owners, self.control_nodes, self.requests = {}, {}, {}, {}
        self.readers = {}
        for dialect in everyone:
            if road.intersection(dialect.cells) or (dialect.learns_cells and not dialect.cells):
                refusal = self.refusal(dialect, demands) or self._clash(dialect)
                if refusal := refusal or self._subscribe(dialect):
                    self.refused[dialect.name] = refusal
                    self._unsubscribe(dialect.name)
                    continue
                self.owners.update((cell, dialect) for cell in dialect.cells if cell in road)
                self.control_nodes[dialect.name] = control_node(dialect, everyone)
        self._simulated = {cell: node for cell, node in self.owners.items() if node.simulated}
        takers = {taker.name: taker for taker in self.control_nodes.values() if taker}
        anchors = (anchor_of(node, everyone) for node in self.owners.values())
        for anchor in dict.fromkeys(anchor for anchor in anchors if anchor):
            if refusal := self._subscribe(anchor):
                self.refused[anchor.name] = refusal
        self.unaddressable = frozenset(
            cell
            for cell in road | self.neighbours
            for taker in takers.values()
            if not taker.can_address(cell)
        )
        for name in self.steered.keys() - before.keys():
            own = ", ".join(map(format_cell, self.steered[name].cells)) or "none"
            log.info("Chose the node %s (cells: %s)", name, own)
        self._log_notes()
        return True

    def _log_notes(self) -> None:
        for name, dialect in self.steered.items():
            for note in dialect.notes[self._logged_notes.get(name, 0) :]:
                log.warning("%s", note)
            self._logged_notes[name] = len(dialect.notes)

    @property
    def longest_silence_s(self) -> float:
        """A report that is older than this is not fresh."""
        return max(map(self._silence_s, self.steered.values()), default=0.0)

    def _silence_s(self, dialect: Dialect) -> float:
        settings = self._settings
        least_s = SIMULATOR_SILENCE_S if dialect.simulated else SILENT_PERIODS * settings.period_s
        return max(settings.silence_s, least_s)

    def found_lacking(self, needs: Set[str]) -> set[Cell]:
        """Only its reports show what a simulator leaves out, perhaps since the last review."""
        everyone = self.dialects.values()
        return {c for c, node in self._simulated.items() if lacking(node, needs, everyone)}

    def refusal(self, dialect: Dialect, demands: Demands) -> str | None:
        everyone = self.dialects.values()
        if names := lacking(dialect, demands.needs, everyone):
            return f"it does not report {', '.join(names)}, which the policy {demands.policy} needs"
        if demands.controls and control_node(dialect, everyone) is None:
            return "no E2SM-RC function takes handovers for it"
        if demands.controls and self._settings.cluster_size > 1 and not dialect.clusters:
            return "it offers handover only, and cluster_size is above 1"
        return self._ric.cannot_control(dialect) if demands.controls else None

    def _clash(self, dialect: Dialect) -> str | None:
        first = next(iter(self.steered.values()), dialect)
        if isinstance(dialect, KpmDialect) != isinstance(first, KpmDialect):
            return (
                f"one of it and {first.name} reports by KPM and the other by RRC, and they keep "
                "time differently: steer them with two xApps, chosen by `nodes`"
            )
        for cell in dialect.cells:
            if cell in self.owners:
                return (
                    f"its cell {format_cell(cell)} is also {self.owners[cell].name}'s: "
                    "tell them apart with `nodes` or `node_settings`"
                )
        return None

    def _subscribe(self, dialect: Dialect) -> str | None:
        """A request names only cells that the settings fix, so a new cell changes no other's."""
        measured = self._given_cells and self._given_cells + self._beyond
        if dialect.name not in self._asked:  # Encoding a long road's anew would cost a slot.
            try:
                self._asked[dialect.name] = [
                    (source, wanted)
                    for source in self._sources
                    for wanted in source.subscriptions(dialect, measured)
                ]
            except E2Error as error:
                return str(error)
            if dialect.settings.kpm_version == 4 and not self._given_cells:
                dialect.note(f"{dialect.name} is asked for no neighbour by label: set `cells`")
        for source, one in self._asked[dialect.name]:
            self.readers[dialect.name, one.function] = source
            request = Request(dialect.name, one.function, one.trigger, one.actions)
            self.requests[request] = self._silence_s(dialect) if one.periodic else math.inf
        self.steered[dialect.name] = dialect
        return None

    def _unsubscribe(self, name: str) -> None:
        if self._asked.pop(name, None) is not None:
            for source in self._sources:
                source.forget(name)
