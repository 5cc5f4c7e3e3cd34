"""Which of the RIC's nodes we steer, which we refuse and why, and the road that they make."""

import logging
from collections.abc import Set
from dataclasses import dataclass

from honor.cells import Cell, Road, format_cell
from honor.e2.codec import E2Error
from honor.e2.dialect import Dialect, NodeInfo, Subscription, anchor_of, control_node, lacking
from honor.e2.dialects import open_dialect
from honor.policy import Policy
from honor.ric.osc.rmr.frames import MAX_MEID_BYTES
from honor.ric.osc.submgr import Request
from honor.service.settings import Settings

SILENT_PERIODS = 5
SIMULATOR_SILENCE_S = 300.0  # ns-O-RAN takes many seconds of wall time for one period.

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Demands:
    """What the policy and the mode ask of every node."""

    controls: bool
    policy: str = "in use"
    needs: Set[str] = Policy.needs


class Roster:
    def __init__(self, settings: Settings) -> None:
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
        self._settings = settings
        self.dialects: dict[str, Dialect] = {}
        self._unreadable: dict[str, str] = {}
        self._seen_cells: set[Cell] = set()
        self._reviewed: object = None
        self._given_cells = settings.road_cells
        self._asked: dict[str, tuple[tuple[Cell, ...], tuple[Subscription, ...]]] = {}

    @property
    def cells(self) -> tuple[Cell, ...]:
        """The road. A cell stays on it while its node is away."""
        return self._given_cells or tuple(sorted(self._seen_cells))

    @property
    def road(self) -> Road | None:
        return self._settings.road(self.cells) if self.cells else None

    def connected(self, info: NodeInfo) -> None:
        if self.infos.get(info.name) == info:
            return
        self.disconnected(info.name)
        self.infos[info.name] = info
        try:
            if len(info.name.encode()) > MAX_MEID_BYTES:
                raise E2Error(f"its name is longer than the {MAX_MEID_BYTES} bytes that RMR holds")
            self.dialects[info.name] = open_dialect(info, self._settings.of_node(info.name))
        except E2Error as error:
            self._unreadable[info.name] = str(error)
        else:
            self._seen_cells.update(self.dialects[info.name].cells)

    def disconnected(self, name: str) -> None:
        for table in (self.infos, self.dialects, self._unreadable, self._asked):
            table.pop(name, None)
        self._reviewed = None

    def review(self, demands: Demands) -> bool:
        """Work out who is steered. Returns whether anything may have changed."""
        basis = (demands, [dialect.offers for dialect in self.dialects.values()])
        if basis == self._reviewed:
            return False
        self._reviewed = basis
        cells = self.cells
        road = set(cells)
        everyone = [dialect for _, dialect in sorted(self.dialects.items())]
        before = self.steered
        self.refused = dict(self._unreadable)
        self.steered, self.owners, self.control_nodes, self.requests = {}, {}, {}, {}
        for dialect in everyone:
            if road.intersection(dialect.cells):
                refusal = self.refusal(dialect, demands) or self._clash(dialect)
                if refusal := refusal or self._subscribe(dialect, cells):
                    self.refused[dialect.name] = refusal
                    continue
                self.owners.update((cell, dialect) for cell in dialect.cells if cell in road)
                self.control_nodes[dialect.name] = control_node(dialect, everyone)
        takers = {taker.name: taker for taker in self.control_nodes.values() if taker}
        anchors = (anchor_of(node, everyone) for node in self.owners.values())
        for anchor in dict.fromkeys(anchor for anchor in anchors if anchor):
            if refusal := self._subscribe(anchor, cells):
                self.refused[anchor.name] = refusal
        self.unaddressable = frozenset(
            cell for cell in road for taker in takers.values() if not taker.can_address(cell)
        )
        for name in self.steered.keys() - before.keys():
            own = ", ".join(map(format_cell, self.steered[name].cells)) or "none"
            log.info("Chose the node %s (cells: %s)", name, own)
            for note in self.steered[name].notes:
                log.warning("%s", note)
        return True

    def found_lacking(self, needs: Set[str]) -> set[Cell]:
        """Only its reports show what a simulator leaves out, perhaps since the last review."""
        everyone = self.dialects.values()
        return {
            c
            for c, node in self.owners.items()
            if node.simulated and lacking(node, needs, everyone)
        }

    def refusal(self, dialect: Dialect, demands: Demands) -> str | None:
        everyone = self.dialects.values()
        if names := lacking(dialect, demands.needs, everyone):
            return f"it does not report {', '.join(names)}, which the policy {demands.policy} needs"
        if demands.controls and control_node(dialect, everyone) is None:
            return "no E2SM-RC function takes handovers for it"
        if demands.controls and self._settings.cluster_size > 1 and not dialect.clusters:
            return "it offers handover only, and cluster_size is above 1"
        if demands.controls and self._settings.rc_xapp and dialect.simulated:
            return "the RC xApp does not speak its dialect: unset rc_xapp"
        return None

    def _clash(self, dialect: Dialect) -> str | None:
        for cell in dialect.cells:
            if cell in self.owners:
                return (
                    f"its cell {format_cell(cell)} is also {self.owners[cell].name}'s: "
                    "tell them apart with `nodes` or `node_settings`"
                )
        return None

    def _subscribe(self, dialect: Dialect, cells: tuple[Cell, ...]) -> str | None:
        settings = self._settings
        road, wanted = self._asked.get(dialect.name, (None, ()))
        if road != cells:  # Encoding a long road's subscriptions anew would cost a slot.
            try:
                wanted = dialect.subscriptions(cells, settings.period_ms)
            except E2Error as error:
                return str(error)
            self._asked[dialect.name] = cells, wanted
        least_s = SIMULATOR_SILENCE_S if dialect.simulated else SILENT_PERIODS * settings.period_s
        for one in wanted:
            request = Request(dialect.name, one.function, one.trigger, one.actions)
            self.requests[request] = max(settings.silence_s, least_s)
        self.steered[dialect.name] = dialect
        return None
