"""The nodes of `macro` and `recorded`: one to a site, which copies its UEs' RRC reports to E2."""

import math
import struct
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache

from honor.cells import Cell, Road
from honor.e2 import profile, rrc
from honor.e2.levels import SCALES
from honor.e2.node import Node, Reporting
from honor.e2.rc import reports
from honor.e2.rc.reports import CellTable, Contexts, Trigger
from honor.e2.ue import UeId, gnb_ue_id
from honor.events import FAILURES, Event, EventKind
from honor.reports import Report, Vehicle
from honor.snapshot import Snapshot
from honor.ues import UeTable, Update
from honor_bridge.nodes.agent import Agent
from honor_bridge.nodes.network import Network
from honor_bridge.nodes.rc_reporting import RcReporting
from honor_sim.rrc.nodes import CellInfo, RrcNodes

_COPY = {reports.RRC_MESSAGE: "RRC Message", reports.UE_ID: "UE ID"}
_OFFERED = {
    reports.MESSAGE_COPY: _COPY | {reports.COPY_CELL: "Cell Global ID"} | profile.RC_PARAMETERS,
    reports.UE_INFORMATION: {
        reports.STATE: "RRC State Changed To",
        reports.UE_CELL: "Cell Global ID",
        **profile.RC_PARAMETERS,
    },
}
_TABLES = {reports.ON_DEMAND: {reports.NEIGHBOUR_TABLES: "Neighbour Relation Table"}}
_MEAS_IDS = {kind: meas_id for meas_id, kind in profile.REPORT_KINDS.items()}
_ARRIVALS = {
    EventKind.HANDOVER: Trigger.RECONFIGURATION_COMPLETE,
    EventKind.REESTABLISHMENT: Trigger.REESTABLISHMENT_COMPLETE,
}
_STATES = {EventKind.ATTACH: reports.CONNECTED, EventKind.RELEASE: reports.IDLE}
_FAILURES = {
    EventKind.LINK_FAILURE: profile.LINK_FAILURE,
    EventKind.HANDOVER_FAILURE: profile.HANDOVER_FAILURE,
}


class RrcNetwork(Network):
    """What our own nodes share with those that play another stack."""

    def __init__(self, road: Road, nodes: RrcNodes) -> None:
        self.infos = {info.cell: info for info in nodes.cells}
        self.pcis = {info.cell: info.pci for info in nodes.cells}
        self.sites: defaultdict[int, list[Cell]] = defaultdict(list)
        for info in nodes.cells:
            self.sites[info.site].append(info.cell)
        self.ues = UeTable(road.slot_s)
        super().__init__(road)

    def follow(self, snapshot: Snapshot) -> Update:
        """The nodes learn of a UE's move when the xApp can, so no control of its is premature."""
        update = self.ues.update(snapshot)
        self._current = self.ues.connected().association
        return update

    def measurement_report(
        self, report: Report, neighbours: int = rrc.MAX_NEIGHBOURS
    ) -> rrc.MeasurementReport:
        """With the strongest neighbours first (TS 38.331 5.5.5.3)."""
        serving, levels = report.serving[0], report.rsrp_dbm or report.sinr_db
        others = {*report.rsrp_dbm, *report.sinr_db, *report.rsrq_db} - {serving}
        ranked = sorted(others, key=lambda cell: (-levels.get(cell, -math.inf), cell))

        def result(cell: Cell) -> rrc.CellResult:
            values = ((SCALES[q], getattr(report, q).get(cell)) for q in rrc.QUANTITIES.values())
            codes = (None if db is None else scale.to_code(db) for scale, db in values)
            return rrc.CellResult(self.pcis[cell], *codes)

        listed = tuple(map(result, ranked[:neighbours]))
        return rrc.MeasurementReport(_MEAS_IDS[report.kind], result(serving), listed)

    def heartbeats(self, time_ms: int, snapshot: Snapshot) -> None:
        if not snapshot.offset_s:
            connected = [Report(vehicle, cells) for vehicle, cells in self._current.items()]
            for agent in self.reporters:
                agent.report(time_ms, connected)

    def _open_demands(self) -> Iterator[tuple[Agent, RcReporting]]:
        """The subscriptions to a report on demand that have not had it yet."""
        for agent in self.agents:
            yield from ((agent, s) for s in agent.subscribed_to(Trigger.ON_DEMAND) if not s.sent)

    def nearest_namesakes(self, cell: Cell) -> dict[Cell, int]:
        """For each PCI that repeats, the cell with it that is nearest to this one."""
        uses, here = Counter(self.pcis.values()), self.infos[cell].position_m

        def distance_m(info: CellInfo) -> float:
            return math.dist(info.position_m, here) if info.position_m and here else math.inf

        nearest: dict[int, Cell] = {}
        for info in sorted(self.infos.values(), key=distance_m):
            if uses[info.pci] > 1 and distance_m(info) < math.inf:
                nearest.setdefault(info.pci, info.cell)
        return {other: pci for pci, other in nearest.items() if other != cell}


class CopyingNetwork(RrcNetwork):
    def _make_agents(self) -> list[Agent]:
        # FlexRIC before September 2026 aborts on a neighbour table, so offer one only at need.
        repeats = len(set(self.pcis.values())) < len(self.pcis)
        offered = _OFFERED | (_TABLES if repeats else {})
        nodes = (
            Node(cells, (), False, self.period_ms, gnb_id=n + 1, pcis=self.pcis, rc_reports=offered)
            for n, cells in self.sites.items()
        )
        agents = [Agent(node, self.counts, self._hold) for node in nodes]
        self._owners = {cell: agent for agent in agents for cell in agent.node.cells}
        return agents

    def is_served(self, agent: Agent) -> bool:
        offered = agent.node.rc_reports
        wanted = (t for t in Trigger if t.style in offered and t is not Trigger.F1_MESSAGE)
        beats = any(isinstance(each, Reporting) for each in agent.subscriptions.values())
        return beats and all(map(agent.subscribed_to, wanted))

    def report(self, time_ms: int, snapshot: Snapshot) -> None:
        self.follow(snapshot)
        self._answer_demands()
        sent_ms = time_ms + round(snapshot.offset_s * 1000)
        for event in snapshot.events:
            self._send_event(event, sent_ms)
        # Event reports go last, so that the decision which they start has all the others.
        for report in sorted(snapshot.reports, key=lambda report: report.kind):
            self._send_copy(report, sent_ms)
        self.heartbeats(time_ms, snapshot)

    def _answer_demands(self) -> None:
        for agent, demand in self._open_demands():
            cells = agent.node.cells
            tables = {c: CellTable(self.pcis[c], self.nearest_namesakes(c)) for c in cells}
            agent.indicate(demand.indication(reports.encode_contexts(Contexts((), tables))))

    def _send_copy(self, report: Report, sent_ms: int) -> None:
        agent = self._owners[report.serving[0]]
        values: dict[int, int | bytes | None] = {
            reports.RRC_MESSAGE: rrc.encode(self.measurement_report(report)),
            reports.UE_ID: _ue_id(report.vehicle, agent.node.id.plmn)[1],
            reports.COPY_CELL: reports.cell_octets(report.serving[0]),
            profile.SENT_MS: sent_ms,
            profile.AGE_MS: round(report.age_s * 1000),
            profile.THROUGHPUT: _real(report.throughput_mbps),
            profile.RATE_SHARE: _real(report.rate_share),
        }
        for each in agent.subscribed_to(Trigger.MEASUREMENT_REPORT):
            if asked := each.asked(values):
                agent.indicate(each.indication(reports.encode_copy(asked)))

    def _send_event(self, event: Event, sent_ms: int) -> None:
        """It comes from the node of the cell that the UE arrived on, or else of the one it left."""
        here, other = event.target, event.source
        if event.kind in (*FAILURES, EventKind.RELEASE):
            here, other = other, here
        agent = self._owners[here[0]]
        ue, ue_octets = _ue_id(event.vehicle, agent.node.id.plmn)
        values: dict[int, int | bytes | None] = {
            reports.UE_ID: ue_octets,
            reports.STATE: _STATES.get(event.kind),
            **dict.fromkeys((reports.COPY_CELL, reports.UE_CELL), reports.cell_octets(here[0])),
            profile.SENT_MS: sent_ms,
            profile.AGE_MS: round(event.age_s * 1000),
            profile.FAILURE: _FAILURES.get(event.kind),
            profile.OTHER_CELL: reports.cell_octets(other[0]) if other else None,
            profile.BY_RAN: 1 if event.by_ran else None,
            profile.INTERRUPTION_MS: round(event.interruption_s * 1000) or None,
        }
        for each in agent.subscribed_to(_ARRIVALS.get(event.kind, Trigger.RRC_STATE)):
            asked = each.asked(values)
            if asked and event.kind in _ARRIVALS:
                agent.indicate(each.indication(reports.encode_copy(asked)))
            elif asked.keys() & {reports.STATE, profile.FAILURE}:
                agent.indicate(each.indication(reports.encode_ue_information(ue, asked)))


@lru_cache(maxsize=8192)
def _ue_id(vehicle: Vehicle, plmn: bytes) -> tuple[UeId, bytes]:
    ue = gnb_ue_id(vehicle, plmn, vehicle % 2**32, vehicle.to_bytes(8))
    return ue, reports.encode_ue_id(ue)


def _real(value: float | None) -> bytes | None:
    return None if value is None else struct.pack(">d", value)
