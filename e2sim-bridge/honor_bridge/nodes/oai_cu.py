"""Plays an OpenAirInterface CU for a simulated road: its E2 reports, its file and its limits.

It follows that stack's source as we read it. Where a real one aborts, this closes its association.
"""

import itertools
import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from honor.cells import Cell, Road, nci_of
from honor.e2 import rc, rrc
from honor.e2.codec import E2Error
from honor.e2.dialects.oai import reversed_cell
from honor.e2.e2ap import messages as m
from honor.e2.node import Node
from honor.e2.rc import reports
from honor.e2.rc.reports import CellTable, Contexts, Trigger, Values
from honor.e2.ue import UeId, gnb_ue_id
from honor.events import Event, EventKind
from honor.reports import Report, ReportKind, Vehicle
from honor.snapshot import Snapshot
from honor_bridge.nodes.agent import Agent, WireCounts
from honor_bridge.nodes.rrc_network import RrcNetwork
from honor_sim.rrc.nodes import RrcNodes

GNB_ID = 0xE00
LEAST_PERIOD_MS = 1000
"""Its UEs report every 1024 ms. Of a scenario's quicker reports it passes one in this time."""
STATS_PERIOD_MS = 1000
SETUP_MS = 2000
"""A control this soon after a UE has attached blocks that UE's handovers for good."""
_OFFERED = {
    reports.MESSAGE_COPY: {reports.RRC_MESSAGE: "RRC Message", reports.UE_ID: "UE ID"},
    reports.UE_INFORMATION: {reports.STATE: "RRC State Changed To"},
    reports.ON_DEMAND: {
        reports.UE_CONTEXTS: "UE Context Information",
        reports.NEIGHBOUR_TABLES: "Neighbour Relation Table",
    },
}
_TABLE_NEIGHBOURS = 8

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Ue:
    vehicle: Vehicle
    number: int
    id: UeId
    cell: Cell
    attached_ms: int
    active_ms: int
    reported_ms: int = -LEAST_PERIOD_MS
    report: rrc.MeasurementReport | None = None
    blocked: bool = False


class _OaiAgent(Agent):
    def __init__(
        self, node: Node, counts: WireCounts, control: Callable[[m.ControlRequest], None]
    ) -> None:
        super().__init__(node, counts, lambda *_: None)
        self.aborts = 0
        self._take_control = control

    def _subscribe(self, request: m.SubscriptionRequest) -> None:
        if [action.id for action in request.actions] != [0]:
            self._abort("a subscription has other actions than one of id 0")
        else:
            super()._subscribe(request)

    def _control(self, control: m.ControlRequest) -> None:
        self._counts.controls_sent += 1
        if control.ack != "ack":
            self._abort("a control asks for no acknowledgement")
        else:
            self._take_control(control)
            self.acknowledge(control)  # Whatever comes of it.

    def _abort(self, cause: str) -> None:
        log.error("OAI would abort: %s", cause)
        self.aborts += 1
        if self._link:
            self._link.close()


class OaiCu(RrcNetwork):
    """One CU with a DU for each cell. The DUs are no E2 nodes."""

    def __init__(self, road: Road, nodes: RrcNodes, stats_file: Path | None) -> None:
        super().__init__(road, nodes)
        self.blocked_ues = 0
        self._stats_file = stats_file
        self._contexts: dict[Vehicle, _Ue] = {}
        self._now_ms = 0
        self._moves: dict[Vehicle, tuple[Cell, ...]] = {}
        self._write_stats()

    def _make_agents(self) -> list[Agent]:
        node = Node(self.road.cells[:1], (), gnb_id=GNB_ID, rc_reports=_OFFERED)
        tree = rc.function_tree([rc.Service.HANDOVER], _OFFERED)
        for style in tree["report"]["styles"]:  # It gives C enumerators, which count from 0.
            for key in ("triggerStyle", "actionFormat", "headerFormat", "messageFormat"):
                style[key] -= 1
        definition = rc.SCHEMA.encode("E2SM-RC-RANFunctionDefinition", tree)
        node.functions = node.functions[0], replace(node.functions[1], definition=definition)
        node.components = (m.Component(m.ComponentId("ng", "amf"), b"request", b"response"),)
        self._agent = _OaiAgent(node, self.counts, self._control)
        return [self._agent]

    def is_served(self, agent: Agent) -> bool:
        wanted = [Trigger.MEASUREMENT_REPORT, Trigger.RRC_STATE]
        if self._stats_file is None:
            wanted += [Trigger.F1_MESSAGE, Trigger.ON_DEMAND]
        return all(map(agent.subscribed_to, wanted))

    def awaits_controls(self, snapshot: Snapshot) -> bool:
        return not snapshot.offset_s

    def stand_by(self) -> None:
        self._contexts.clear()
        self._write_stats()

    def take_controls(self) -> dict[Vehicle, tuple[Cell, ...]]:
        moves, self._moves = self._moves, {}
        return {vehicle: to for vehicle, to in moves.items() if vehicle in self._current}

    def report(self, time_ms: int, snapshot: Snapshot) -> None:
        self._now_ms = round(snapshot.time_s(self.road.slot_s) * 1000)
        for _, demand in self._open_demands():
            contexts = reports.encode_contexts(self._asked_contexts(demand.parameters))
            self._agent.indicate(demand.indication(contexts, numbered=False))
        for _, event in self.follow(snapshot).events:
            self._take_event(event)
        for report in snapshot.reports:
            self._take_report(report)
        if not self._now_ms % STATS_PERIOD_MS:
            self._write_stats()

    def _control(self, control: m.ControlRequest) -> None:
        """It reads the RAN UE id alone, and the NR CGI from the first eight octets."""
        try:
            ue_id, _ = rc.decode_header(control.header)
            cell = rc.decode_message(rc.Service.HANDOVER, control.message)
        except E2Error:
            return
        number = int.from_bytes(ue_id.members.get("ran-UEID", b""), "little")
        ue = next((ue for ue in self._contexts.values() if ue.number == number), None)
        in_8_octets = control.message == rc.encode_message(rc.Service.HANDOVER, cell, "nr-cgi-8")
        if ue is None or ue.blocked or not in_8_octets or cell not in self.pcis:
            return
        if self._now_ms - ue.attached_ms < SETUP_MS:
            ue.blocked, self.blocked_ues = True, self.blocked_ues + 1
        else:
            self._moves[ue.vehicle] = (cell,)

    def _take_event(self, event: Event) -> None:
        if event.kind is EventKind.ATTACH:
            taken = {ue.number for ue in self._contexts.values()}
            number = next(n for n in itertools.count(1) if n not in taken)
            plmn = self._agent.node.id.plmn
            id_ = gnb_ue_id(event.vehicle, plmn, number, number.to_bytes(8, "little"))
            now_ms = self._now_ms
            ue = _Ue(event.vehicle, number, id_, event.target[0], now_ms, now_ms)
            self._contexts[event.vehicle] = ue
            self._send_state(ue, reports.CONNECTED)
        elif event.kind is EventKind.RELEASE:
            self._send_state(self._contexts.pop(event.vehicle), reports.IDLE)
        elif event.kind in (EventKind.HANDOVER, EventKind.REESTABLISHMENT):
            ue = self._contexts[event.vehicle]
            ue.cell, ue.active_ms = event.target[0], self._now_ms
            self._send_copy(Trigger.F1_MESSAGE, {reports.UE_ID: reports.encode_ue_id(ue.id)})

    def _take_report(self, report: Report) -> None:
        ue = self._contexts.get(report.vehicle)
        if ue is None or report.kind is ReportKind.EVENT:
            return
        at_ms = self._now_ms - round(report.age_s * 1000)
        if at_ms - ue.reported_ms >= LEAST_PERIOD_MS:
            ue.report, ue.reported_ms, ue.active_ms = self.measurement_report(report), at_ms, at_ms
            copy = {reports.RRC_MESSAGE: rrc.encode(ue.report)}
            self._send_copy(Trigger.MEASUREMENT_REPORT, copy)

    def _send_state(self, ue: _Ue, state: int) -> None:
        message = reports.encode_ue_information(ue.id, {reports.STATE: state})
        for each in self._agent.subscribed_to(Trigger.RRC_STATE):
            self._agent.indicate(each.indication(message, numbered=False))

    def _send_copy(self, trigger: Trigger, values: Values) -> None:
        for each in self._agent.subscribed_to(trigger):
            if asked := each.asked(values):
                self._agent.indicate(each.indication(reports.encode_copy(asked), numbered=False))

    def _asked_contexts(self, parameters: tuple[int, ...]) -> Contexts:
        def table(cell: Cell) -> CellTable:
            others = [other for other in self.pcis if other != cell][:_TABLE_NEIGHBOURS]
            listed = self.nearest_namesakes(cell) or {other: self.pcis[other] for other in others}
            return CellTable(self.pcis[cell], {reversed_cell(c): pci for c, pci in listed.items()})

        ues = [(ue.id, reversed_cell(ue.cell)) for ue in self._contexts.values()]
        cells = self.pcis if reports.NEIGHBOUR_TABLES in parameters else ()
        tables = {reversed_cell(cell): table(cell) for cell in cells}
        return Contexts(ues if reports.UE_CONTEXTS in parameters else (), tables)

    def _write_stats(self) -> None:
        """In place, as the CU does, so that a reader can meet half of it."""
        if self._stats_file:
            with self._stats_file.open("w") as file:
                file.writelines(f"{line}\n" for line in self._stats_lines())

    def _stats_lines(self) -> Iterator[str]:
        dus = {cell: index for index, cell in enumerate(self.pcis, 1)}
        for place, ue in enumerate(sorted(self._contexts.values(), key=lambda ue: ue.number)):
            rnti = 1 + (ue.vehicle * 7919 + dus[ue.cell]) % 65000
            yield (
                f"UE {place} CU UE ID {ue.number} DU UE ID {rnti} RNTI {rnti:04x} "
                f"random identity {ue.vehicle:016x}:"
            )
            idle_s = self._now_ms // 1000 - ue.active_ms // 1000
            yield f"    last RRC activity: {idle_s} seconds ago"
            yield "    PDU session ID 1 status established"
            yield f"    associated DU:  DU assoc ID {dus[ue.cell]}"
            if ue.report:
                yield f"    servingCellId 0 MeasResultNR for phyCellId {ue.report.serving.pci}:"
                yield _result_line(ue.report.serving)
                for neighbour in ue.report.neighbours:
                    yield f"    neighboring cell for phyCellId {neighbour.pci}:"
                    yield _result_line(neighbour)
        yield f"\n{len(dus)} connected DUs "
        for cell, index in dus.items():
            yield f"[{index}] DU ID {index} (du{index}) assoc_id {index}: 1 cell"
            pci = self.pcis[cell]
            yield f"  [1] nrCellID {nci_of(cell)}, PCI {pci}, Mode TDD, SSB ARFCN 641280"
            yield "      TDD: band 78 ARFCN 640008 SCS 30 (kHz) PRB 106"


def _result_line(result: rrc.CellResult) -> str:
    _, rsrp, rsrq, sinr = result
    texts = {
        "RSRP": None if rsrp is None else f"{rsrp - 156} dBm",
        "RSRQ": None if rsrq is None else f"{(rsrq - 87) / 2:.1f} dB",
        "SINR": None if sinr is None else f"{(sinr - 46) / 2:.1f} dB",
    }
    return "      resultSSB:" + "".join(f" {k} {v or 'not provided'}" for k, v in texts.items())
