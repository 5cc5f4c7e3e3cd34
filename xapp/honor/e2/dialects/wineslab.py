"""wineslab's ns-O-RAN: a private KPM and RC, and every handover through the LTE node."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from honor.cells import Cell, nci_of
from honor.e2 import rc
from honor.e2.codec import E2Error, Schema, Tree
from honor.e2.dialect import NodeInfo, Part, RcControl, Subscription
from honor.e2.dialects import ns3
from honor.e2.e2ap.messages import Action, Indication, RequestId
from honor.e2.kpm import Record
from honor.e2.settings import NodeSettings
from honor.e2.ue import UeId
from honor.reports import Report

SCHEMA = Schema("e2node-1", "ns-o-ran")
OID = b"OID123"
TRAFFIC_STEERING_REQUESTOR = 1001
"""The node takes a control for a handover only from this requestor id."""

_SERVING, _NEIGHBOURS = "HO.SrcCellQual.RS-SINR.UEID", "HO.TrgtCellQual.RS-SINR.UEID"
_KINDS = {"oCU-CP": ns3.CU_CP, "oCU-UP": ns3.CU_UP, "oDU": ns3.DU}
_TARGET_PARAMETER = 4
_LAST_CELL_ID = 9  # It reads the target's last character alone.


class Wineslab(ns3.Ns3Node):
    takes_own_controls = False

    def __init__(self, node: NodeInfo, settings: NodeSettings) -> None:
        anchor = ns3.named(node, ns3.RC_NAME) is not None  # Only the LTE node has RC.
        super().__init__(node, settings, _SERVING, "ns-o-ran", anchor)
        self.notes += [
            f"{self.name} is never a target: ns-O-RAN reads one digit of its cell id {nci_of(cell)}"
            for cell in self.cells
            if not self.can_address(cell)
        ]

    def subscriptions(
        self, road_cells: Sequence[Cell] = (), period_ms: int = 100
    ) -> tuple[Subscription, ...]:
        # Any subscription starts the reports; the scenario sets their period and content.
        trigger = SCHEMA.encode("E2SM-KPM-EventTriggerDefinition", ("format1", {}))
        return (Subscription(self._kpm_function, trigger, (Action(1, trigger),)),)

    def _read(self, indication: Indication) -> Part:
        header = _format_1("E2SM-KPM-IndicationHeader", indication.header)
        message = _format_1("E2SM-KPM-IndicationMessage", indication.message)
        container = message["pm-Containers"][0].get("performanceContainer")
        if container is None:
            raise E2Error(f"a report of {self.name} has no CU or DU container")
        kind = _KINDS[container[0]]
        ues = [self._read_item(kind, item) for item in message.get("ues", ())]
        return self._part(int.from_bytes(header["collectionStartTime"]), kind, ues)

    def _read_item(self, kind: str, item: Tree) -> tuple[Report, UeId]:
        records: dict[str | int, Record] = {}
        codes: list[tuple[int, Record]] = []
        for measurement in item.get("measurements", ()):
            name, (form, value) = measurement["pmType"][1], measurement["pmVal"]
            if form != "valueRRC":
                records[name] = value
            elif name in (self.names.get("snr_db"), _NEIGHBOURS):
                codes += sinr_codes(value)
        report = self._read_ue(kind, ns3.digits(item["ueId"], "IMSI"), codes, records)
        return report, UeId("imsi", {"digits": item["ueId"]})

    def can_address(self, cell: Cell) -> bool:
        return cell == ns3.cell_of(nci_of(cell)) and nci_of(cell) <= _LAST_CELL_ID

    def controls(
        self, ue: UeId, source: tuple[Cell, ...], target: tuple[Cell, ...]
    ) -> tuple[RcControl, ...]:
        function, cell_id = self._handover(source, target)
        style, action = rc.Service.HANDOVER.value
        header = {
            "ueId": ue.members["digits"],
            "ric-Style-Type": style,
            "ric-ControlAction-ID": action,
        }
        element = {"keyFlag": False, "value": ("valueOctS", ns3.PLMN + b"%d" % cell_id)}
        parameter = {"ranParameter-ID": _TARGET_PARAMETER, "valueType": ("element", element)}
        return (
            RcControl(
                function,
                SCHEMA.encode("E2SM-RC-ControlHeader", ("format1", header)),
                SCHEMA.encode("E2SM-RC-ControlMessage", ("format1", {"ranP-List": [parameter]})),
            ),
        )

    def control_pdu(self, control: RcControl, request: RequestId) -> bytes:
        return super().control_pdu(control, replace(request, requestor=TRAFFIC_STEERING_REQUESTOR))


def _format_1(type_name: str, data: bytes) -> Tree:
    name, body = SCHEMA.decode(type_name, data)
    if name is None:
        raise E2Error(f"this format of ns-O-RAN's {type_name} is not supported")
    return body


def sinr_codes(report: Tree) -> Iterator[tuple[int, Record]]:
    """The physical cell ids in these RRC results are ns-3's cell ids."""
    form, serving = report.get("serving", (None, None))
    results = [item["cell"] for item in serving] if form == "nr" else []
    form, neighbours = report.get("neighbours", (None, None))
    for result in results + (neighbours if form == "nr" else []):
        if "physCellId" in result:
            measured = result["measResult"]["cellResults"]
            yield result["physCellId"], measured.get("ssb", {}).get("sinr")
