"""The xApp's view of one E2 node. Nothing above this interface knows what the peer speaks."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from honor._core import KpmRows
from honor.cells import Cell
from honor.e2 import e2ap, f1, kpm_rows, profile
from honor.e2.codec import E2Error, boundary
from honor.e2.e2ap.messages import (
    Action,
    ControlRequest,
    Indication,
    NodeId,
    RanFunction,
    RequestId,
)
from honor.e2.kpm import Record
from honor.e2.pcis import PciTable
from honor.e2.quick import UeIdOrOctets
from honor.e2.settings import NodeSettings
from honor.e2.ue import UeId, Vehicles
from honor.e2.units import UNITS
from honor.reports import Ids, Report, Vehicle, among
from honor.snapshot import MEASUREMENTS

UE_REPORTS = "ues"
HEARTBEAT = "heartbeat"

_LATENCY_UNITS_PER_MS = {"s": 0.001, "ms": 1, "0.1ms": 10, "us": 1000}


@dataclass(frozen=True, slots=True)
class NodeInfo:
    """What the E2 manager knows of a node."""

    name: str
    id: NodeId
    functions: tuple[RanFunction, ...]
    f1_setups: tuple[bytes, ...] = ()

    @property
    def gnb(self) -> tuple[bytes, int]:
        """What a CU and its DUs have in common."""
        return self.id.plmn, self.id.id

    def served_cells(self) -> dict[Cell, int | None]:
        """Each with its PCI."""
        cells: dict[Cell, int | None] = {}
        for request in self.f1_setups:
            with suppress(E2Error):  # Several nodes put a placeholder there.
                cells |= f1.served_cells(request)
        return cells


@dataclass(frozen=True, slots=True)
class Directory:
    """What the nodes of one xApp share, so that they name UEs and cells alike."""

    vehicles: Vehicles = field(default_factory=Vehicles)
    pcis: PciTable = field(default_factory=PciTable)


@dataclass(frozen=True, slots=True)
class Subscription:
    function: int
    trigger: bytes
    actions: tuple[Action, ...]
    periodic: bool = True
    """Whether silence means that it is lost."""


@dataclass(slots=True)
class Part:
    """What one indication adds to its slot."""

    time_ms: int | None
    """Unix time, or `None` where the node's stamp cannot tell slots apart."""
    cell: Cell | None
    """`None` from an anchor, whose reports have no serving cell either."""
    kind: str
    ue_count: int | None = None
    """How many UEs the cell reports in this slot, if this part tells."""
    unread: bytes | None = None
    """The message that holds its UEs, until they are read."""
    vehicles: Ids | list[Vehicle] | None = None
    rows: KpmRows | None = None
    decoded: Sequence[tuple[Report, UeId]] = ()
    """In place of `rows`, where asn1tools has read them."""

    def listed(self, wanted: Container[Vehicle]) -> list[tuple[Report, UeIdOrOctets]]:
        if self.rows is None:
            return [(report, ue) for report, ue in self.decoded if report.vehicle in wanted]
        reports, ue_ids = kpm_rows.joined([self.rows])
        return [(r, ue_ids[r.vehicle]) for r in reports.take(among(reports.vehicle, wanted))]

    def hold(self, decoded: Sequence[tuple[Report, UeId]]) -> "Part":
        self.decoded, self.vehicles = decoded, [report.vehicle for report, _ in decoded] or None
        return self


class RcControl(NamedTuple):
    function: int
    header: bytes
    message: bytes


class Dialect(ABC):
    stack: str | None = None
    """The real RAN stack that it was recognised as."""
    advice: tuple[str, ...] = ()
    """What to set in that stack's own configuration."""
    learns_cells = False
    """Whether it is worth subscribing to before any of its cells is known."""
    rc_function: int | None
    """`None` if the node takes no handover control."""
    clusters = False
    """Whether it adds, releases and reports secondary cells."""
    answers = True
    """Whether an answer to a control comes, and means anything."""
    simulated = False
    """Whether its time may run far slower than the clock."""
    is_anchor = False
    """An LTE node that reports for the vehicles of other nodes."""
    has_anchor = False
    takes_own_controls = True

    def __init__(self, node: NodeInfo, settings: NodeSettings, names: Mapping[str, str]) -> None:
        self.name, self.settings = node.name, settings
        chosen: dict[str, str | None] = {**names}
        chosen.update(settings.names.items())
        self.names = {key: name for key, name in chosen.items() if name}
        """The node's name for each measurement."""
        for name, uses in Counter(self.names.values()).items():
            if uses > 1:
                raise E2Error(f"the `names` of {node.name} use {name} for two measurements")
        self.notes: list[str] = []
        """What the user should hear about this node. Its reports may add to it."""

    @property
    @abstractmethod
    def cells(self) -> tuple[Cell, ...]: ...

    @property
    @abstractmethod
    def offers(self) -> frozenset[str]:
        """The fields of a Report that it reports. Reports may show that there are fewer."""

    @abstractmethod
    def subscriptions(
        self, road_cells: Sequence[Cell] = (), period_ms: int = 100
    ) -> tuple[Subscription, ...]:
        """What to ask of the node."""

    @abstractmethod
    def controls(
        self, ue: UeId, source: tuple[Cell, ...], target: tuple[Cell, ...]
    ) -> tuple[RcControl, ...]:
        """What moves a vehicle, in the order to send."""

    def can_address(self, cell: Cell) -> bool:
        return True

    def control_pdu(self, control: RcControl, request: RequestId) -> bytes:
        ack = "ack" if self.answers else "noAck"
        return e2ap.encode(ControlRequest(request, *control, ack), self.settings.e2ap_version)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


class KpmDialect(Dialect):
    """A node whose measurements come in periodic KPM reports."""

    cells: tuple[Cell, ...] = ()

    def __init__(self, node: NodeInfo, settings: NodeSettings, names: Mapping[str, str]) -> None:
        super().__init__(node, settings, names)
        self._units: dict[str, str] = {}
        """Per quantity, where it is not dB or dBm."""
        self._latency_units_per_ms = _LATENCY_UNITS_PER_MS[settings.latency_unit]
        if settings.has_report_feed:
            self.note(f"{self.name} reports by KPM, so `report_file` and `forwarder` are not used")

    def open(self, indication: Indication) -> Part:
        """It may leave the UEs `unread`, in case the indication proves too old to read."""
        with boundary("not a valid report"):
            return self._read(indication)

    def finish(self, part: Part) -> Part:
        """Reads what `open` has left."""
        return part

    def note_impossible(self, field: str) -> None:
        unit = self._units.get(field, "dB")
        self.note(f"{self.name} sent values of {field} that cannot be in the unit {unit}")

    @abstractmethod
    def _read(self, indication: Indication) -> Part: ...

    @abstractmethod
    def is_whole(self, kinds: Collection[str], ues: int, ue_count: int | None) -> bool:
        """Whether a cell's slot is complete with these kinds of part, which held `ues` UEs."""

    def _report(
        self,
        vehicle: Vehicle,
        serving: tuple[Cell, ...],
        levels: Mapping[str, Mapping[Cell, Record]],
        values: dict[str, Record],
    ) -> Report:
        """From the node's units to ours. What cannot be true becomes missing."""
        latency = values.pop("latency_ms", None)
        latency_ms = None if latency is None else latency / self._latency_units_per_ms
        given: dict[str, Any] = {key: profile.valid_count(value) for key, value in values.items()}
        for key, records in levels.items():
            in_db = UNITS[self._units.get(key, "dB")].in_db
            given[key] = {c: db for c, r in records.items() if (db := in_db(r)) is not None}
            if len(given[key]) < len(records):
                self.note_impossible(key)
        named = set(serving[:1]).union(*map(given.__getitem__, levels))
        if max(len(named), len(serving)) > profile.MAX_UE_CELLS:
            raise E2Error(f"{self.name} names over {profile.MAX_UE_CELLS} cells for one UE")
        return Report(vehicle, serving, latency_ms=profile.valid_latency_ms(latency_ms), **given)


def anchor_of(node: Dialect, nodes: Iterable[Dialect]) -> Dialect | None:
    """The LTE node whose reports complete those of `node`, and which needs a subscription too."""
    if not node.has_anchor:
        return None
    return next((other for other in nodes if other.is_anchor and type(other) is type(node)), None)


def control_node(node: Dialect, nodes: Iterable[Dialect]) -> Dialect | None:
    """The node that takes the controls for the vehicles of `node`, if there is one."""
    taker = node if node.takes_own_controls else anchor_of(node, nodes)
    return taker if taker and taker.rc_function is not None else None


def lacking(node: Dialect, needs: Collection[str], nodes: Iterable[Dialect]) -> list[str]:
    """What a policy needs that neither the node nor its anchor reports, by the node's names."""
    if node.is_anchor:
        return []
    anchor = anchor_of(node, nodes)
    offered = node.offers | (anchor.offers if anchor else frozenset())
    missing = []
    for need in MEASUREMENTS:
        fields = profile.LEVELS if need == "sinr_db" else (need,)
        if need in needs and offered.isdisjoint(fields):
            missing.append(" or ".join(node.names[f] for f in fields if f in node.names) or need)
    return missing
