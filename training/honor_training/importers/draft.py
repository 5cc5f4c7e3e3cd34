"""Drafts a map from a table's header, for its user to check."""

import re
from collections import defaultdict
from typing import Any

import numpy as np
import yaml

from honor.reports import QUANTITIES
from honor_training.importers import spelling
from honor_training.importers.quantities import map_key
from honor_training.importers.tables import Table, column_key, without_remark

_CELL = r"(phys(ical)?cell(id(entity)?)?|pci|psc|cell(id(entity)?)?|n?r?cgi|eci|nci)"
_NEIGHBOUR = r"(n|nb|nbr|ncell|neigh|neighbou?r)"
_OWN = r"(serving|srv|pcell|connected)?"
_PATTERNS = {
    "time": r"(abs|unix|epoch)?(t|ts|time|timestamp|datetime)(utc|s|ms|us|ns)?",
    "ue": r"(ue|ueid|imsi|imei|supi|vehicle|vehicleid|phone|device|deviceid|ueimsicomplete)",
    "cell": rf"{_OWN}{_CELL}|serving",
    "carrier": r"(e|nr)?arfcn|carrier",
    "flag": r"(is)?(registered|connected|serving)",
    "rsrp": rf"{_OWN}(ss)?rsrp(dbm)?",
    "rsrq": rf"{_OWN}(ss)?rsrq(db)?",
    "sinr": rf"{_OWN}((ss|rs)?sinr|rssnr)(db)?",
    "snr": rf"{_OWN}snr(db)?",
    "latency": r"(pdcp)?(latency|delay)(s|ms|us|ns)?",
    "packets_sent": r"(packets?sent|sent|tx(packets)?)",
    "packets_delivered": r"(packets?(delivered|received)|delivered|received|rx(packets)?)",
}
_LEVELS = tuple(map(map_key, QUANTITIES))
_TRUE = ("true", "1", "yes")


def meaning(name: str) -> str | None:
    """What a column of this name most likely holds."""
    keys = column_key(name), without_remark(name), column_key(name.rpartition(".")[2])
    found = (what for what, p in _PATTERNS.items() if any(re.fullmatch(p, key) for key in keys))
    return next(found, None)


def draft_map(table: Table) -> str:
    texts = {
        name: [row[i] for row in table.sample if i < len(row) and row[i].strip()]
        for i, name in enumerate(table.names)
    }
    named: dict[str, list[str]] = defaultdict(list)
    for name in filter(texts.get, table.names):
        what = meaning(name)
        if what == "cell" and {spelling.plain(t) for t in texts[name]} <= {"true", "false"}:
            what = "flag"
        named[what or ""].append(name)

    def first(what: str, beside: str = "") -> str | None:
        """In JSON, of the same object as `beside` if there is one."""
        outer = beside.rpartition(".")[0]
        return min(named[what], key=lambda n: n.rpartition(".")[0] != outer, default=None)

    flag, time = first("flag"), first("time")
    cell = first("cell", flag or "")
    cells = [name for name in (cell, first("carrier", cell or "")) if name and cell]
    levels = {key: first(key, cell or "") for key in _LEVELS if first(key)}
    columns: dict[str, Any] = {"time": time or "?", "ue": first("ue")}
    numbered = _numbered(named[""], carriers=len(cells) > 1)
    if flag and cell:  # One row for each cell
        serves = next((t for t in texts[flag] if spelling.plain(t) in _TRUE), "true")
        columns["serving_cell"] = {"column": _one_or_all(cells), "where": {flag: serves}}
        columns["neighbours"] = [{"cell": _one_or_all(cells), **levels}]
    else:
        columns |= {"serving_cell": _one_or_all(cells), **(levels if cell else {}), **numbered}
    if not (levels or numbered):
        columns["rsrp"] = "?"
    columns |= {key: first(key) for key in ("latency", "packets_sent", "packets_delivered")}
    units = {"time": _time_unit(time or "", texts.get(time or "", []), table.mark)}
    if latency := first("latency"):
        units["latency"] = _unit_in(latency) or "?"
    settings = {"columns": {key: given for key, given in columns.items() if given}, "units": units}
    unused = ", ".join(repr(name) for name in named[""] if name not in repr(numbered))
    return (
        "# A draft. Check each line and unit, and replace each `?`. See docs/traces.md.\n"
        + yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)
        + (f"# Other columns: {unused:.2000}\n" if unused else "")
    )


def _one_or_all(names: list[str]) -> str | list[str]:
    return names[0] if len(names) == 1 else list(names)


def _numbered(names: list[str], *, carriers: bool) -> dict[str, Any]:
    """`n1_pci` beside `n1_rsrp` is a listed neighbour. `rsrp_1` alone is the level of cell 1."""
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for name in names:
        if found := re.fullmatch(r"(\D*)(\d+)(\D*)", without_remark(name)):
            rest = found[1] + found[3]
            if (
                what := meaning(rest)
                or meaning(re.sub(f"^{_NEIGHBOUR}(?=.)", "", rest))
                or meaning(re.sub(r"neighbou?r|neigh|nbr|ncell|^cell", "", rest))
            ):
                groups[found[2]].setdefault(what, name)
    columns: dict[str, Any] = {}
    for number, group in groups.items():
        levels = {key: group[key] for key in _LEVELS if key in group}
        if "cell" in group:
            parts = [
                group["cell"],
                *([group["carrier"]] if carriers and "carrier" in group else []),
            ]
            entry = {"cell": _one_or_all(parts), **(levels or {"rsrp": "?"})}
            columns.setdefault("neighbours", []).append(entry)
        else:
            for key, name in levels.items():
                columns.setdefault(f"{key}_by_cell", {})[int(number)] = name
    return columns


def _unit_in(name: str) -> str | None:
    found = re.search(r"[\W_](s|ms|us|ns)\W*$", name.lower())
    return found[1] if found else None


def _time_unit(name: str, texts: list[str], mark: str | None) -> str:
    """By the name, or else the unit in which the times are of this century. Else it is open."""
    try:
        values = np.array([spelling.number(text, mark or ".") for text in texts[:5]], dtype=float)
    except ValueError:
        return "date"
    for unit, per_s in (("s", 1), ("ms", 1e3), ("us", 1e6), ("ns", 1e9)):
        if len(values) and 9e8 < values[0] / per_s < 4e9:
            return _unit_in(name) or unit
    return _unit_in(name) or "?"
