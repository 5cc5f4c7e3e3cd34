"""What wineslab's ns-O-RAN and Orange's fork of it share.

Each cell is a node, and sends up to three reports a slot, as its scenario chooses. The LTE node
anchors every vehicle and reports the latency. Nothing in the E2 setup says what will come.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from honor.cells import Cell, nci_of, nr_cgi
from honor.e2.codec import E2Error
from honor.e2.dialect import KpmDialect, NodeInfo, Part
from honor.e2.e2ap.messages import NodeId, RanFunction
from honor.e2.kpm import Record
from honor.e2.settings import NodeSettings
from honor.e2.ue import UeId
from honor.reports import Report, Vehicle

PLMN = b"111"
KPM_NAME, RC_NAME = b"ORAN-WG3-KPM", b"ORAN-WG3-RC"
CU_CP, CU_UP, DU = "cu-cp", "cu-up", "du"

NAMES = {
    "latency_ms": "DRB.PdcpSduDelayDl.UEID",
    "tb_initial": "TB.TotNbrDlInitial.UEID",
    "tb_total": "TB.TotNbrDl.1.UEID",
    "tb_qpsk": "TB.TotNbrDlInitial.Qpsk.UEID",
    "tb_16qam": "TB.TotNbrDlInitial.16Qam.UEID",
    "tb_64qam": "TB.TotNbrDlInitial.64Qam.UEID",
    "packets_sent": "Tot.PdcpSduNbrDl.UEID",
}
_ANCHOR_REPORTS = {CU_UP: ("latency_ms", "packets_sent", "packets_delivered")}
_CELL_REPORTS = {
    CU_CP: ("snr_db",),
    DU: ("tb_initial", "tb_total", "tb_qpsk", "tb_16qam", "tb_64qam"),
}
_SLOTS_TO_SHOW = 3
"""A kind of report that has not come by then is switched off in the scenario."""


def cell_of(cell_id: int) -> Cell:
    """The Cell of an ns-3 cell id, under the PLMN that the nodes send."""
    return nr_cgi(PLMN, cell_id)


def digits(octets: bytes, what: str) -> int:
    """Ids are ASCII digits, padded with zero octets."""
    text = octets.partition(b"\0")[0]
    if not (text.isdigit() and len(text) <= 10):
        raise E2Error(f"the {what} {octets[:16].hex()} is not in ns-O-RAN's ASCII digits")
    return int(text)


def cell_id_of(node: NodeId) -> int:
    return digits((node.id << 32 - node.bits).to_bytes(4), "node id")


def named(node: NodeInfo, short_name: bytes) -> RanFunction | None:
    """The definitions follow no published module, and the OIDs are dummies."""
    return next((f for f in node.functions if short_name in f.definition), None)


class Ns3Node(KpmDialect):
    answers = False
    simulated = True

    def __init__(
        self, node: NodeInfo, settings: NodeSettings, level_name: str, level_unit: str, anchor: bool
    ) -> None:
        # The simulator and its settings say SINR, of a value that has no interference in it.
        super().__init__(node, settings, {"sinr_db": level_name, **NAMES})
        if "sinr_db" in self.names:
            self.names.setdefault("snr_db", self.names.pop("sinr_db"))
        self._units["snr_db"] = settings.sinr_unit or level_unit
        monitor, control = named(node, KPM_NAME), named(node, RC_NAME)
        if monitor is None:
            raise E2Error(f"{node.name} offers no {KPM_NAME.decode()} function")
        self._kpm_function = monitor.id
        self.rc_function = control.id if control else None
        self.is_anchor = anchor if settings.anchor is None else settings.anchor
        self.has_anchor = not self.is_anchor
        cell = cell_of(cell_id_of(node.id))
        if settings.cells not in ((), (cell,)):
            raise E2Error(f"{node.name} is ns-3 cell {nci_of(cell)}, and `cells` cannot rename it")
        self.cells = () if self.is_anchor else (cell,)
        self._carried = _ANCHOR_REPORTS if self.is_anchor else _CELL_REPORTS
        self._arrived = Counter[str]()
        self._absent: set[str] = set()

    def _expected(self) -> list[str]:
        shown = max(self._arrived.values(), default=0) > _SLOTS_TO_SHOW
        return [kind for kind in self._carried if self._arrived[kind] or not shown]

    @property
    def offers(self) -> frozenset[str]:
        carried = frozenset(field for kind in self._expected() for field in self._carried[kind])
        return carried.intersection(self.names) - self._absent

    def is_whole(self, kinds: Collection[str], ues: int, ue_count: int | None) -> bool:
        needed = self._expected() if self.is_anchor else (CU_CP, *self._expected())
        return (ue_count == 0 and not ues) or all(kind in kinds for kind in needed)

    def _read_ue(
        self,
        kind: str,
        vehicle: Vehicle,
        codes: Iterable[tuple[int, Record]],
        records: Mapping[str | int, Record],
    ) -> Report:
        """`codes` pairs ns-3 cell ids with SNRs, in the node's unit."""
        values: dict[str, Record] = {}
        for field in self._carried.get(kind, ()):
            if field == "snr_db" or field not in self.names:
                continue
            if self.names[field] in records:
                values[field] = records[self.names[field]]
                self._absent.discard(field)
            else:  # The scenario's reducedPmValues does this.
                self._absent.add(field)
        if values.get("latency_ms") == 0:  # What it reports when nothing was delivered.
            del values["latency_ms"]
        snrs = {cell_of(cell_id): code for cell_id, code in codes if code is not None}
        return self._report(vehicle, self.cells, {} if self.is_anchor else {"snr_db": snrs}, values)

    def _part(self, time_ms: int | None, kind: str, ues: list[tuple[Report, UeId]]) -> Part:
        self._arrived[kind] += 1
        if kind not in self._carried:
            ues = []
        return Part(time_ms, self.cells[0] if self.cells else None, kind).hold(ues)

    def _handover(self, source: tuple[Cell, ...], target: tuple[Cell, ...]) -> tuple[int, int]:
        """The RC function, and the ns-3 id of the target cell."""
        if self.rc_function is None:
            raise E2Error(f"{self.name} offers no RC handover control")
        if len(source) > 1 or len(target) > 1:
            raise E2Error(f"{self.name} offers no RC dual connectivity control")
        if not self.can_address(target[0]):
            raise E2Error(f"{self.name} would misread the target cell {nci_of(target[0])}")
        return self.rc_function, nci_of(target[0])
