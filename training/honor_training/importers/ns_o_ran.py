"""ns-O-RAN's KPM log files. Columns are found by name, since forks add, drop and respace them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from honor.errors import InputError
from honor_training.importers import spelling
from honor_training.importers.layout import Id, Layout, Source, Value, delay_in
from honor_training.importers.tables import Table, table_with

FILE_NAME = re.compile(r"(cu-cp|cu-up|du)-cell-(\d{1,9})(\.txt|\.csv|\.tsv)+", re.IGNORECASE)

_TIME, _UE = "timestamp", "ueImsiComplete"
_SERVING = "L3 serving Id"
_LATENCY = "DRB.PdcpSduDelayDl.UEID"
_DU_COLUMNS = {
    "tb_total": "TB.TotNbrDl.1.UEID",
    "tb_initial": "TB.TotNbrDlInitial.UEID",
    "tb_qpsk": "TB.TotNbrDlInitial.Qpsk.UEID",
    "tb_16qam": "TB.TotNbrDlInitial.16Qam.UEID",
    "tb_64qam": "TB.TotNbrDlInitial.64Qam.UEID",
    "delivered_kbps": "DRB.UEThpDlPdcpBased.UEID",
}
_CU_UP_COLUMNS = {
    "packets_sent": "Tot.PdcpSduNbrDl.UEID",
    "sent_kbps": "DRB.PdcpSduBitRateDl.UEID",
}


def ns_o_ran_source(files: Sequence[Path]) -> Source:
    """`files` are one folder's, named as `FILE_NAME` has it."""
    layouts: list[Layout] = []
    cells: dict[str, set[str]] = {"cu-cp": set(), "cu-up": set(), "du": set()}
    notes = [
        "Latency is the LTE anchor's PDCP delay in units of 0.1 ms; 0 means that nothing arrived.",
        "Packets delivered are not logged: they are packets sent times the received over the sent "
        "bit rate. With RLC AM that counts duplicates.",
    ]
    for path in files:
        kind, _, cell = path.name.lower().partition(".")[0].partition("-cell-")
        cell = str(int(cell))
        if path.stat().st_size == 0:
            notes.append(f"{path.name} is empty.")
            continue
        table = table_with(path, (_TIME, _UE))
        if layout := _cu_cp(table) if kind == "cu-cp" else _counters(table, kind, cell):
            layouts.append(layout)
            cells[kind].add(cell)
    if not cells["cu-cp"]:
        raise InputError(
            f"{files[0].parent} has no cu-cp-cell-N.txt with the column {_SERVING!r}, so no SINR "
            "and no serving cell: run ns-O-RAN with EnableCuCpReport on its mmWave cells"
        )
    if lacking := sorted(cells["cu-cp"] - cells["du"], key=int):
        notes.append(f"No du file for cell {', '.join(lacking)}: its block counts are missing.")
    return Source(files[0].parent, layouts, notes, reporting=cells["cu-cp"], one_report_a_slot=True)


def _cell_label(text: str, mark: str | None) -> str | None:
    """Orange's fork lists the serving cell among the neighbours, with its id negated."""
    label = spelling.label(text, mark)
    if label is not None and not re.fullmatch(r"-?[0-9]+", label):
        raise ValueError("is not a cell id")
    return label and label.removeprefix("-")


def _layout(table: Table, values: Sequence[Value]) -> Layout:
    return Layout(table, (table.column(_TIME),), 1e-3, Id((table.column(_UE),)), values)


def _cu_cp(table: Table) -> Layout | None:
    if table.find("sameCellSinr") is not None:  # The LTE anchor's
        return None
    serving = Id((table.column(_SERVING),))
    values = [Value("sinr_db", table.column("L3 serving SINR"))]
    while (cell := table.find(f"L3 neigh Id {len(values)}")) is not None:
        values.append(
            Value("sinr_db", table.column(f"L3 neigh SINR {len(values)}"), cell=Id((cell,)))
        )
    return replace(_layout(table, values), serving=serving, cell_label=_cell_label)


def _counters(table: Table, kind: str, cell: str) -> Layout:
    names = _DU_COLUMNS if kind == "du" else _CU_UP_COLUMNS
    found = {name: table.find(column) for name, column in names.items()}
    values = [Value(name, index) for name, index in found.items() if index is not None]
    if kind == "cu-up" and (index := table.find(_LATENCY)) is not None:
        values.append(Value("latency_ms", index, delay_in(0.1)))
    return replace(_layout(table, values), reporter=Id(cell))
