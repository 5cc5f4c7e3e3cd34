"""The profile from a node's side: what it offers, its reports, and the controls that it takes."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, TypeAlias

from honor.cells import Cell, plmn_of
from honor.e2 import e2ap, f1, kpm, profile, rc
from honor.e2.codec import E2Error, Refused
from honor.e2.e2ap import messages as m
from honor.e2.kpm import Column, Record
from honor.e2.levels import SCALES
from honor.e2.ue import gnb_ue_id
from honor.e2.units import UNITS
from honor.reports import QUANTITIES, Quantity, Report, Vehicle
from honor.snapshot import MAX_REPORTED_CELLS, MEASUREMENTS, VehicleReport

Kind: TypeAlias = Literal["handover", "add", "release"]

_KINDS: dict[rc.Service, Kind] = {
    rc.Service.HANDOVER: "handover",
    rc.Service.ADD: "add",
    rc.Service.RELEASE: "release",
}
_ENVELOPE_BYTES = 64
NAMES = profile.NAMES | {"tb_total": profile.NAMES["tb_total"] + profile.FIRST_LAYER}
"""What our nodes call each field of a Report."""
_PER_CELL = (*(NAMES[quantity] for quantity in QUANTITIES), profile.SECONDARY_CELL)
_FIELDS: dict[str | int, str] = {name: field for field, name in NAMES.items()}


@dataclass(frozen=True, slots=True)
class Command:
    vehicle: Vehicle
    kind: Kind
    cells: tuple[Cell, ...]

    def applied_to(self, serving: tuple[Cell, ...]) -> tuple[Cell, ...]:
        """A handover replaces the primary cell and keeps the other members."""
        primary, members = serving[0], set(serving[1:])
        if self.kind == "handover":
            primary = self.cells[0]
        elif self.kind == "add":
            members.update(self.cells)
        else:
            members.difference_update(self.cells)
        return primary, *sorted(members - {primary})


class Node:
    """A gNB with KPM and RC. `named` puts the measurement list into every report.

    As in a policy's needs, `sinr_db` among the `measurements` is the level: here `quantities`.
    """

    def __init__(
        self,
        cells: Sequence[Cell],
        measurements: Collection[str] = MEASUREMENTS,
        clusters: bool = False,
        period_ms: int = 100,
        named: bool = False,
        quantities: Sequence[Quantity] = (Quantity.SNR,),
        *,
        gnb_id: int | None = None,
        pcis: Mapping[Cell, int] | None = None,
        rc_reports: Mapping[int, Mapping[int, str]] | None = None,
    ) -> None:
        self.cells, self.period_ms, self.named = tuple(cells), period_ms, named
        self.id = m.NodeId(plmn_of(cells[0]), gnb_id or rc.gnb_id_of(cells[0]), rc.GNB_ID_BITS)
        self.quantities = tuple(quantities) if "sinr_db" in measurements else ()
        scalars = [field for field in MEASUREMENTS if field in measurements and field != "sinr_db"]
        per_ue = [NAMES[field] for field in (*self.quantities, *scalars)]
        self._styles: dict[int, dict[str, int | None]] = {
            kpm.NODE_STYLE: dict.fromkeys([profile.CONNECTED_UES, profile.REPORTED_UES]),
            kpm.UE_STYLE: dict.fromkeys(per_ue + [profile.SECONDARY_CELL] * clusters),
        }
        if not per_ue:
            self._styles = {kpm.NODE_STYLE: {profile.CONNECTED_UES: None}}
        self.rc_reports = rc_reports or {}
        services = list(rc.Service) if clusters else [rc.Service.HANDOVER]
        self._services = {service.value: service for service in services}
        monitor = kpm.encode_function(kpm.FunctionDefinition(self._styles))
        self.functions: tuple[m.RanFunction, ...] = (
            m.RanFunction(profile.KPM_FUNCTION, monitor, oid=kpm.OID),
            m.RanFunction(
                profile.RC_FUNCTION, rc.encode_function(services, rc_reports), oid=rc.OID
            ),
        )
        # F1 alone: there is no core network, and FlexRIC aborts on a component with an empty part.
        self.components: tuple[m.Component, ...] = (
            m.Component(
                m.ComponentId("f1", 0), f1.setup_request(0, self.cells, pcis), f1.setup_response()
            ),
        )

    def setup_request(self, transaction: int = 0) -> m.SetupRequest:
        return m.SetupRequest(self.id, self.functions, self.components, transaction)

    def subscribe(
        self, request: m.SubscriptionRequest
    ) -> tuple[m.SubscriptionResponse | m.SubscriptionFailure, "Reporting | None"]:
        def failure(cause: m.Cause) -> tuple[m.SubscriptionFailure, None]:
            refused = tuple((action.id, cause) for action in request.actions)
            return m.SubscriptionFailure(request.request, request.function, cause, refused), None

        if request.function != profile.KPM_FUNCTION:
            known = request.function == profile.RC_FUNCTION
            return failure(m.ACTION_NOT_SUPPORTED if known else m.FUNCTION_ID_INVALID)
        if len({action.id for action in request.actions}) < len(request.actions):
            return failure(m.DUPLICATE_ACTION)
        try:
            period_ms = kpm.decode_trigger(request.trigger)
        except E2Error:
            return failure(m.TRANSFER_SYNTAX_ERROR)
        admitted = {a.id: asked for a in request.actions if (asked := self._admit(a))}
        if period_ms % self.period_ms or not admitted:
            return failure(m.ACTION_NOT_SUPPORTED)
        others = [(a.id, m.ACTION_NOT_SUPPORTED) for a in request.actions if a.id not in admitted]
        answer = m.SubscriptionResponse(request.request, request.function, (*admitted,), (*others,))
        return answer, Reporting(self, request.request, period_ms, admitted)

    def _admit(self, action: m.Action) -> kpm.ActionDefinition | None:
        try:
            asked = kpm.decode_action(action.definition or b"")
        except E2Error:
            return None
        offered = self._styles.get(asked.style, {})
        possible = (
            action.type == "report"
            and len(action.definition or b"") <= 2 * profile.MAX_DEFINITION_BYTES
            and len(set(asked.columns)) == len(asked.columns)
            and asked.cell in (None, *self.cells)
            and all(column.name in offered and not column.narrowed for column in asked.columns)
            and all(column.cell is None or column.name in _PER_CELL for column in asked.columns)
        )
        return asked if possible else None

    def command(self, request: m.ControlRequest) -> Command:
        if request.function != profile.RC_FUNCTION:
            raise Refused(m.FUNCTION_ID_INVALID, f"function {request.function} takes no control")
        try:
            ue, (style, action) = rc.decode_header(request.header)
            service = self._services.get((style, action))
            cell = rc.decode_message(service, request.message) if service else None
        except E2Error as error:
            raise Refused(m.CONTROL_MESSAGE_INVALID, str(error)) from error
        if service is None or cell is None:
            raise Refused(m.ACTION_NOT_SUPPORTED, f"no action {action} in RC style {style}")
        if ue.amf_ue_ngap_id is None:
            raise Refused(m.CONTROL_MESSAGE_INVALID, f"a {ue.form} has no AMF UE NGAP id")
        return Command(ue.amf_ue_ngap_id, _KINDS[service], (cell,))


class Reporting:
    """One admitted subscription."""

    def __init__(
        self,
        node: Node,
        request: m.RequestId,
        period_ms: int,
        actions: dict[int, kpm.ActionDefinition],
    ) -> None:
        self.request, self.period_ms = request, period_ms
        self._node = node
        # Heartbeats go last: one that arrives then closes its cell's slot.
        self._actions = sorted(actions.items(), key=lambda item: item[1].style == kpm.NODE_STYLE)
        self._sent = 0

    def indications(self, time_ms: int, reports: Iterable[Report | VehicleReport]) -> list[bytes]:
        slot_ms = self._node.period_ms
        if round(time_ms / slot_ms) % (self.period_ms // slot_ms):
            return []
        own = [
            report if isinstance(report, Report) else report.report()
            for report in reports
            if report.serving[0] in self._node.cells
        ]
        header = kpm.encode_header(kpm.ntp_stamp(time_ms))
        pdus = []
        for action_id, asked in self._actions:
            served = [report for report in own if asked.cell in (None, report.serving[0])]
            if asked.style == kpm.NODE_STYLE:
                messages = [_heartbeat(asked.columns, len(served), slot_ms)]
            else:
                messages = list(_fitted([self._report(asked.columns, r) for r in served]))
            for message in messages:
                number, self._sent = self._sent, (self._sent + 1) % 65536
                function = profile.KPM_FUNCTION
                indication = m.Indication(
                    self.request, function, action_id, header, message, number
                )
                pdus.append(e2ap.encode(indication))
        return pdus

    def _report(self, asked: tuple[Column, ...], report: Report) -> kpm.Report:
        per_cell: dict[str | int, dict[Cell, Record]] = {
            **{NAMES[each]: _strongest(report, each) for each in self._node.quantities},
            profile.SECONDARY_CELL: dict.fromkeys(report.serving[1:], 1),
        }
        records: list[tuple[Column, Record]] = []
        for column in asked:
            values = per_cell.get(column.name)
            if values is None:
                records.append((column, _record(report, _FIELDS[column.name])))
            elif column.cell is not None:
                records.append((column, values.get(column.cell)))
            else:  # Asked for no cell in particular, so the report says which ones it holds.
                labelled = [(Column(column.name, cell), value) for cell, value in values.items()]
                records += labelled or [(column, None)]
        columns = tuple(column for column, _ in records)
        # Only a subscriber that uses cell labels is sure to cope without the list.
        known = columns == asked and any(column.cell is not None for column in asked)
        vehicle = report.vehicle
        ue = gnb_ue_id(vehicle, self._node.id.plmn, vehicle % 2**32, vehicle.to_bytes(8))
        row = [value for _, value in records]
        listed = None if known and not self._node.named else columns
        return kpm.Report(ue, [row], listed, self._node.period_ms)


def _strongest(report: Report, quantity: Quantity) -> dict[Cell, Record]:
    """An SNR goes out in dB, and the others as the codes that their names stand for."""
    heard = {
        cell: valid
        for cell, value in getattr(report, quantity).items()
        if (valid := UNITS["dB"].in_db(value)) is not None
    }
    ranked = sorted(heard, key=lambda cell: (cell not in report.serving, -heard[cell], cell))
    scale = SCALES.get(quantity)
    return {
        cell: float(scale.to_code(heard[cell])) if scale else heard[cell]
        for cell in sorted(ranked[:MAX_REPORTED_CELLS])
    }


def _record(report: Report, field: str) -> Record:
    if field != "latency_ms":
        return profile.valid_count(getattr(report, field))
    latency_ms = profile.valid_latency_ms(report.latency_ms)
    return None if latency_ms is None else latency_ms * profile.LATENCY_UNITS_PER_MS


@lru_cache(maxsize=256)
def _heartbeat(columns: tuple[Column, ...], ues: int, granularity_ms: int) -> bytes:
    return kpm.encode_message([kpm.Report(None, [[ues] * len(columns)], columns, granularity_ms)])


def _fitted(reports: list[kpm.Report]) -> Iterator[bytes]:
    """Format 3 messages that an E2 termination can take. It cannot hold an empty list."""
    if not reports:
        return
    message = kpm.encode_message(reports)
    shares = -(-len(message) // (profile.MAX_INDICATION_BYTES - _ENVELOPE_BYTES))
    if shares == 1 or len(reports) == 1:
        yield message
        return
    size = max(len(reports) // shares, 1)
    for start in range(0, len(reports), size):
        yield from _fitted(reports[start : start + size])
