"""Orange's ns-O-RAN-flexric: ns-O-RAN's measurements in standard KPM 3 and RC 1.03 types."""

import re
from collections.abc import Sequence

from honor.cells import TEST_PLMN, Cell, nci_of
from honor.e2 import kpm, profile, rc
from honor.e2.codec import E2Error, to_bits
from honor.e2.dialect import NodeInfo, Part, RcControl, Subscription
from honor.e2.dialects import ns3
from honor.e2.e2ap.messages import Action, Indication
from honor.e2.kpm import Record
from honor.e2.settings import NodeSettings
from honor.e2.ue import UeId, gnb_ue_id
from honor.reports import Report

_SERVING = "L3servingSINR3gpp"
_NEIGHBOURS = "L3neighSINRListOf"
_SERVING_CELL = re.compile(r"_cell_(\d{1,5})_")
_OFFERED = "DRB.RlcSduDelayDl"
_PLACEHOLDER = "DRB.RlcSduDelayDl_Fake"
_IDLE = "idle"
_KIND_SIGNS = {
    ns3.CU_CP: (_SERVING, "DRB.EstabSucc"),
    ns3.DU: ("TB.", "DRB.UEThpDl"),
}
_LTE_CELL_ID = 1
_IMSI_OCTETS = 5
_TARGET_OFFSET = ord("0")
# Reports start once the cell's mean PRB use passes this test, so it is one that always holds.
_ALWAYS = kpm.Condition("isStat", "lessthan", 1_000_000)


class Orange(ns3.Ns3Node):
    def __init__(self, node: NodeInfo, settings: NodeSettings) -> None:
        anchor = ns3.cell_id_of(node.id) == _LTE_CELL_ID
        super().__init__(node, settings, _SERVING, "dB", anchor)

    def subscriptions(
        self, road_cells: Sequence[Cell] = (), period_ms: int = 100
    ) -> tuple[Subscription, ...]:
        columns = (kpm.Column(_OFFERED),)
        asked = kpm.ActionDefinition(kpm.UE_STYLE, columns, period_ms, conditions=(_ALWAYS,))
        actions = (Action(1, kpm.encode_action(asked)),)
        return (Subscription(self._kpm_function, kpm.encode_trigger(period_ms), actions),)

    def _read(self, indication: Indication) -> Part:
        """The stamp is the wall clock's, which says nothing of the simulation's slots."""
        tables = [(r.ue, self._table(r)) for r in kpm.decode_message(indication.message)]
        tables = [(ue, table) for ue, table in tables if _PLACEHOLDER not in table]
        if not tables:
            cell = self.cells[0] if self.cells else None
            return Part(None, cell, _IDLE, ue_count=0)
        signs = _KIND_SIGNS.items()
        names = tables[0][1]
        kind = next((k for k, sign in signs if any(n.startswith(sign) for n in names)), ns3.CU_UP)
        return self._part(None, kind, [self._read_table(kind, *each) for each in tables])

    def _table(self, report: kpm.Report) -> dict[str, Sequence[Record]]:
        """Where others send one row of all measurements, this peer sends a row for each."""
        columns = report.columns or ()
        if len(columns) != len(report.rows):
            raise E2Error(f"{self.name} sent {len(report.rows)} rows for {len(columns)} names")
        return {str(column.name): row for column, row in zip(columns, report.rows, strict=True)}

    def _read_table(
        self, kind: str, ue: UeId | None, table: dict[str, Sequence[Record]]
    ) -> tuple[Report, UeId]:
        number = ue.amf_ue_ngap_id if ue else None
        if number is None:
            raise E2Error(f"a report of {self.name} names no IMSI")
        imsi = ns3.digits(number.to_bytes(_IMSI_OCTETS, "little"), "IMSI")
        codes: list[tuple[int, Record]] = []
        for name, row in table.items():
            if name.startswith(_NEIGHBOURS):
                ids = map(profile.valid_count, row[1::2])
                codes += [(i, code) for i, code in zip(ids, row[::2], strict=False) if i]
            elif name.startswith(self.names.get("snr_db", _SERVING)) and row:
                codes += [(int(cell_id), row[0]) for cell_id in _SERVING_CELL.findall(name)]
        records: dict[str | int, Record] = {name: row[0] for name, row in table.items() if row}
        # The reported id is of no use to a control, which wants the IMSI as the RAN UE id.
        control_id = gnb_ue_id(imsi, TEST_PLMN, None, imsi.to_bytes(8, "little"), (2, 1, 3))
        return self._read_ue(kind, imsi, codes, records), control_id

    def can_address(self, cell: Cell) -> bool:
        return cell == ns3.cell_of(nci_of(cell)) and _TARGET_OFFSET + nci_of(cell) < 256

    def controls(
        self, ue: UeId, source: tuple[Cell, ...], target: tuple[Cell, ...]
    ) -> tuple[RcControl, ...]:
        function, cell_id = self._handover(source, target)
        value = "valueBitS", to_bits(_TARGET_OFFSET + cell_id, 8)
        header = rc.encode_header(ue, rc.Service.HANDOVER)
        return (RcControl(function, header, rc.encode_handover(value)),)
