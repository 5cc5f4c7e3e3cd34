"""The exports that need no map, known by their headers: Nemo, G-NetTrack and ns-3's LTE traces."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count, takewhile
from typing import Any

from honor_training.importers.layout import Id, Layout, Source, Value, delay_in
from honor_training.importers.map_file import ColumnMap
from honor_training.importers.mapped import source_of
from honor_training.importers.tables import Table, column_key

_LTE_OR_NR = ["4G", "5G", "LTE", "LTE+", "LTE_CA", "NR"]


def known_source(table: Table, beside: Sequence[Table]) -> Source | None:
    """`beside` are the other tables of its folder."""
    return _nemo(table) or _g_nettrack(table) or _ns3_lte(table, beside)


def _finder(table: Table) -> Callable[..., str | None]:
    """Gives the first of these names that the table has."""
    names = {column_key(name): name for name in table.names}
    return lambda *wanted: next((names[k] for k in map(column_key, wanted) if k in names), None)


def _source(table: Table, settings: dict[str, Any], note: str) -> Source:
    return source_of([table], table.path, ColumnMap.model_validate(settings), [note])


def _cell(pci: str | None, carrier: str | None) -> list[str]:
    return [name for name in (pci, carrier) if name]


def _nemo(table: Table) -> Source | None:
    has = _finder(table)

    def entry(of: str, carriers: bool) -> dict[str, Any]:
        carrier = has(f"Channel number {of}") if carriers else None
        levels = {key: has(f"{key} {of}") for key in ("rsrp", "rsrq")}
        return {"cell": _cell(has(f"Physical cell identity {of}"), carrier), **levels}

    if not (has("Time") and has("Physical cell identity (LTE pcell)") and has("RSRP (LTE pcell)")):
        return None
    carriers = bool(has("Channel number (LTE pcell)"))
    serving = entry("(LTE pcell)", carriers)
    detected = (entry(f"(LTE detected) - {number}", carriers) for number in count(1))
    columns = {
        "time": _cell(has("Date"), has("Time")),
        "serving_cell": serving.pop("cell"),
        **serving,
        "sinr": has("RS SNR"),
        "neighbours": list(takewhile(lambda n: n["cell"] and n["rsrp"], detected)),
    }
    note = "Read as a Nemo export of LTE. RS SNR holds interference, so it is kept as a SINR."
    return _source(table, {"columns": columns, "units": {"time": "date"}}, note)


def _g_nettrack(table: Table) -> Source | None:
    has = _finder(table)
    radio, level = has("NetworkTech", "NetworkMode"), has("Level", "RSRP")
    if not (has("Timestamp") and has("Operatorname") and radio and level):
        return None

    def measured(column: str | None, technology: str | None = None) -> dict[str, Any] | None:
        """On 2G and 3G the same columns hold other quantities."""
        return {"column": column, "where": {technology or radio: _LTE_OR_NR}} if column else None

    # Neighbours have only their PCI, so the serving cell must then go by its own.
    numbers = [n for n in range(1, 19) if has("PSC") and has(f"NCell{n}") and has(f"NRxLev{n}")]
    carriers = has("ARFCN") and all(has(f"NARFCN{n}") for n in numbers)
    serving = _cell(has("PSC"), has("ARFCN") if carriers else None)
    if not numbers:
        serving = _cell(has("RAWCELLID"), None) or _cell(has("Node"), has("CellID")) or serving
    if not serving:
        return None
    columns = {
        "time": has("Timestamp"),
        "serving_cell": serving,
        "rsrp": measured(level),
        "rsrq": measured(has("Qual", "RSRQ")),
        "sinr": measured(has("SNR")),
        "neighbours": [
            {
                "cell": _cell(has(f"NCell{n}"), has(f"NARFCN{n}") if carriers else None),
                "rsrp": measured(has(f"NRxLev{n}"), has(f"NTech{n}")),
                "rsrq": measured(has(f"NQual{n}"), has(f"NTech{n}")),
            }
            for n in numbers
        ],
    }
    note = (
        f"Read as a G-NetTrack log, with cells named by {' and '.join(serving)}. Levels are taken "
        "on LTE and NR only. Its SNR holds interference, so it is kept as a SINR."
    )
    source = _source(table, {"columns": columns, "units": {"time": "date"}}, note)
    # Its time stamps are whole seconds, which two samples often share.
    return replace(source, coarse_times=True)


def _ns3_lte(table: Table, beside: Sequence[Table]) -> Source | None:
    has = _finder(table)
    if not all(map(has, ("time", "cellId", "IMSI", "RNTI", "rsrp", "sinr"))):
        return None
    where = {carrier: "0"} if (carrier := has("ComponentCarrierId")) else {}
    columns = {key: {"column": has(key), "where": where} for key in ("rsrp", "sinr")}
    columns["serving_cell"] = {"column": has("cellId"), "where": where}
    settings = {
        "columns": {"time": has("time"), "ue": has("IMSI"), **columns},
        "units": {"time": "s", "rsrp": "W", "sinr": "linear"},
        "period_ms": 100,
        "counts": "per_period",
    }
    source = _source(table, settings, "Read as ns-3's LTE trace of the primary carrier.")
    name = re.sub("(?i)RsrpSinr", "Pdcp", table.path.name)
    pdcp = next((t for t in beside if t.path.name == name and t is not table), None)
    if pdcp is None:
        return source
    values = [
        Value("packets_sent", pdcp.column("nTxPDUs")),
        Value("packets_delivered", pdcp.column("nRxPDUs")),
        Value("latency_ms", pdcp.column("delay"), delay_in(1000)),
    ]
    time, ue, bearer = ((pdcp.column(name),) for name in ("end", "IMSI", "LCID"))
    layout = Layout(pdcp, time, 1.0, Id(ue), values, reporter=Id(bearer))
    note = f"Packets and latency are from {name}, in the slot in which each of its epochs ends."
    return replace(source, layouts=[*source.layouts, layout], notes=[*source.notes, note])
