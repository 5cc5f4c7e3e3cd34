"""Plays an OCUDU CU-CP and its DUs for a simulated road: their E2 side, the log and its limits.

It follows that stack's source as we read it.
"""

import itertools
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from honor.cells import TEST_PLMN, Road, plmn_of
from honor.e2 import rc, rrc
from honor.e2.codec import Refused
from honor.e2.dialects.ocudu import TARGET_PARAMETER_NAME
from honor.e2.e2ap import messages as m
from honor.e2.node import Command, Node
from honor.events import Event, EventKind
from honor.reports import Report, Vehicle
from honor.snapshot import Snapshot
from honor_bridge.nodes.agent import Agent
from honor_bridge.nodes.rrc_network import RrcNetwork
from honor_sim.rrc.nodes import RrcNodes

GNB_ID, GNB_ID_BITS = 411, 22
NEIGHBOURS = 4
BLOCK_BYTES = 4096
"""The C library passes the log on in blocks of this size, wherever in a line they end."""
_REFUSED = m.Cause("misc", "unspecified")


class _CuCp(Node):
    def command(self, request: m.ControlRequest) -> Command:
        command = super().command(request)
        (cell,), (ue, _) = command.cells, rc.decode_header(request.header)
        if not ue.f1ap_ids:
            raise Refused(_REFUSED, "the UE id has no F1AP id")
        if request.message != rc.encode_message(rc.Service.HANDOVER, cell, "nr-cgi-9"):
            raise Refused(_REFUSED, "the NR CGI is not in nine octets")
        if plmn_of(cell) != TEST_PLMN:
            raise Refused(_REFUSED, "the PLMN is not 001/01")
        return command


class OcuduCu(RrcNetwork):
    """One CU-CP, and a DU for each site."""

    def __init__(
        self, road: Road, nodes: RrcNodes, log_file: Path, wall: Callable[[], float] = time.time
    ) -> None:
        super().__init__(road, nodes)
        self._file = log_file.open("wb", buffering=0)
        self._wall = wall
        self._unwritten = b""
        self._indexes: dict[Vehicle, int] = {}
        self._next_index = itertools.count()

    def _make_agents(self) -> list[Agent]:
        id_ = m.NodeId(plmn_of(self.road.cells[0]), GNB_ID, GNB_ID_BITS)
        cu = _CuCp(self.road.cells, (), period_ms=self.period_ms)
        tree = rc.function_tree([rc.Service.HANDOVER], {})
        tree["control"]["styles"][0]["actions"][0]["parameters"][-1]["name"] = TARGET_PARAMETER_NAME
        definition = rc.SCHEMA.encode("E2SM-RC-RANFunctionDefinition", tree)
        cu.id, cu.functions = (
            id_,
            (cu.functions[0], replace(cu.functions[1], definition=definition)),
        )
        cu.components = (m.Component(m.ComponentId("ng", "amf"), b"request", b"response"),)
        nodes: list[Node] = [cu]
        for site, cells in self.sites.items():
            du = Node(cells, (), pcis=self.pcis)
            du.id, du.functions = replace(id_, du_id=site), du.functions[:1]
            nodes.append(du)
        return [Agent(node, self.counts, self._hold) for node in nodes]

    @property
    def reporters(self) -> list[Agent]:
        return self.agents[:1]

    def awaits_controls(self, snapshot: Snapshot) -> bool:
        return not snapshot.offset_s

    def close(self) -> None:
        self._file.close()

    def report(self, time_ms: int, snapshot: Snapshot) -> None:
        update = self.follow(snapshot)
        items: list[Event | Report] = [event for _, event in update.events]
        items += snapshot.reports.take(np.array(update.rows, dtype=np.intp))
        for item in sorted(items, key=lambda item: -item.age_s):
            if isinstance(item, Event):
                self._log_event(item)
            else:
                pdu = rrc.encode(self.measurement_report(item, NEIGHBOURS))
                dump = (
                    f"\n    {at:04x}: {pdu[at : at + 16].hex(' ')}" for at in range(0, len(pdu), 16)
                )
                self._log_rrc(item.vehicle, "DCCH UL measurementReport" + "".join(dump), item.age_s)
        whole = len(self._unwritten) // BLOCK_BYTES * BLOCK_BYTES
        self._file.write(self._unwritten[:whole])
        self._unwritten = self._unwritten[whole:]
        self.heartbeats(time_ms, snapshot)

    def _log_event(self, event: Event) -> None:
        vehicle, age_s, earlier = event.vehicle, event.age_s, self._indexes.get(event.vehicle)
        ids = f"ran_ue={vehicle} amf_ue={vehicle}"
        if event.kind is EventKind.RELEASE:
            del self._indexes[vehicle]
            self._log("NGAP", "I", f"Tx PDU ue={earlier} {ids}: UEContextReleaseComplete", age_s)
            return
        if event.kind in (EventKind.LINK_FAILURE, EventKind.HANDOVER_FAILURE):
            return  # The CU learns of it only when the UE comes back.
        index = self._indexes[vehicle] = next(self._next_index)
        if event.kind is EventKind.ATTACH:
            self._log_rrc(vehicle, "CCCH UL rrcSetupRequest", age_s)
            self._log("NGAP", "I", f"Tx PDU ue={index} ran_ue={vehicle}: InitialUEMessage", age_s)
            self._log("NGAP", "I", f"Rx PDU ue={index} {ids}: InitialContextSetupRequest", age_s)
            return
        if event.kind is EventKind.REESTABLISHMENT:
            self._log_rrc(vehicle, "CCCH UL rrcReestablishmentRequest", age_s)
        else:
            self._log_rrc(vehicle, "DCCH UL rrcReconfigurationComplete", age_s)
        self._log("NGAP", "D", f"ue={index} {ids}: Updated UE index from ue_index={earlier}", age_s)

    def _log_rrc(self, vehicle: Vehicle, text: str, age_s: float) -> None:
        index = self._indexes[vehicle]
        self._log("RRC", "I", f"ue={index} c-rnti={0x4601 + index % 40000:#x}: {text}", age_s)

    def _log(self, layer: str, level: str, text: str, age_s: float) -> None:
        stamp = datetime.fromtimestamp(self._wall() - age_s, UTC).strftime("%Y-%m-%dT%H:%M:%S.%f")
        self._unwritten += f"{stamp} [{layer:<8}] [{level}] {text}\n".encode()
