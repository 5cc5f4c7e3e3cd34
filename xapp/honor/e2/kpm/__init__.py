"""E2SM-KPM 2.03, 3.00 and 4.00: what a node offers, what is asked of it, and what it reports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from honor.cells import Cell
from honor.e2.codec import E2Error, Schema, Tree, boundary, from_cgi, present, to_cgi
from honor.e2.kpm.header import Version as Version
from honor.e2.kpm.header import decode_header as decode_header
from honor.e2.kpm.header import encode_header as encode_header
from honor.e2.kpm.header import header_tree as header_tree
from honor.e2.kpm.header import ntp_stamp as ntp_stamp
from honor.e2.kpm.header import ntp_time_ms as ntp_time_ms
from honor.e2.ue import UeId

Record: TypeAlias = int | float | None

SHORT_NAME = "ORAN-E2SM-KPM"
OID = "1.3.6.1.4.1.53148.1.3.2.2"
NODE_STYLE, UE_STYLE = 1, 4
SCHEMA = Schema("e2sm", "kpm")
FORMAT_3_LEAD = b"\x40\x00"

_MESSAGE_FORMATS = {1: 1, 2: 1, 3: 2, 4: 3, 5: 3}


class Column(NamedTuple):
    """What one record measures."""

    name: str | int
    """The measurement's name, or its id."""
    cell: Cell | None = None
    """KPM 4's cell label."""
    narrowed: bool = False
    """Some other label, such as a slice or a bin, makes this only a part of the measurement."""


@dataclass(frozen=True, slots=True)
class FunctionDefinition:
    styles: Mapping[int, Mapping[str, int | None]]
    """Per report style, the measurement names with their ids."""
    short_name: str = SHORT_NAME
    oid: str = OID


@dataclass(frozen=True, slots=True)
class Condition:
    type: str
    comparison: str | None
    value: bytes | int | None


@dataclass(frozen=True, slots=True)
class ActionDefinition:
    """Style 1 (the node or a cell) or style 4 (the UEs that meet the conditions)."""

    style: int
    columns: tuple[Column, ...]
    granularity_ms: int
    cell: Cell | None = None
    conditions: tuple[Condition, ...] = ()


class Report(NamedTuple):
    """The measurements of one UE, or of the node where `ue` is `None`."""

    ue: UeId | None
    rows: Sequence[Sequence[Record]]
    """One per granularity period. It is empty if the node flagged it as not reliable."""
    columns: tuple[Column, ...] | None = None
    """Left out, they are those of the action definition."""
    granularity_ms: int | None = None


def function_name(short_name: str, oid: str, description: str) -> Tree:
    return {
        "ranFunction-ShortName": short_name,
        "ranFunction-E2SM-OID": oid,
        "ranFunction-Description": description,
    }


def encode_function(function: FunctionDefinition) -> bytes:
    styles = [
        {
            "style": style,
            "name": f"style {style}",
            "actionFormat": style,
            "measurements": [present({"measName": n, "measID": i}) for n, i in names.items()],
            "headerFormat": 1,
            "messageFormat": _MESSAGE_FORMATS[style],
        }
        for style, names in function.styles.items()
    ]
    tree = {
        "ranFunction-Name": function_name(function.short_name, function.oid, "KPM Monitor"),
        "triggerStyles": [{"style": 1, "name": "Periodic Report", "format": 1}],
        "reportStyles": styles,
    }
    return SCHEMA.encode("E2SM-KPM-RANfunction-Description", tree)


def decode_function(data: bytes) -> FunctionDefinition:
    tree = SCHEMA.decode("E2SM-KPM-RANfunction-Description", data)
    styles = {
        style["style"]: {item["measName"]: item.get("measID") for item in style["measurements"]}
        for style in tree.get("reportStyles", ())
    }
    name = tree["ranFunction-Name"]
    return FunctionDefinition(styles, name["ranFunction-ShortName"], name["ranFunction-E2SM-OID"])


def encode_trigger(period_ms: int) -> bytes:
    tree = {"formats": ("format1", {"reportingPeriod": period_ms})}
    return SCHEMA.encode("E2SM-KPM-EventTriggerDefinition", tree)


def decode_trigger(data: bytes) -> int:
    """The reporting period in ms."""
    tree = SCHEMA.decode("E2SM-KPM-EventTriggerDefinition", data)
    return int(format_of(tree, "KPM event trigger", "format1")["reportingPeriod"])


def format_of(tree: Tree, what: str, *supported: str) -> Tree:
    name, body = tree["formats"]
    if name not in supported:
        raise E2Error(f"{name or 'this format'} of the {what} is not supported")
    return body


def encode_action(action: ActionDefinition) -> bytes:
    request = {
        "measInfoList": _write_columns(action.columns),
        "granulPeriod": action.granularity_ms,
    }
    if action.cell is not None:
        request["cellGlobalID"] = ("nR-CGI", to_cgi(action.cell))
    formats: Tree = ("format1", request)
    if action.style != NODE_STYLE:
        tests = [{"testCondInfo": _write_condition(condition)} for condition in action.conditions]
        formats = ("format4", {"matchingUeCondList": tests, "subscriptionInfo": request})
    tree = {"ric-Style-Type": action.style, "formats": formats}
    return SCHEMA.encode("E2SM-KPM-ActionDefinition", tree)


def decode_action(data: bytes) -> ActionDefinition:
    tree = SCHEMA.decode("E2SM-KPM-ActionDefinition", data)
    body = format_of(tree, "KPM action definition", "format1", "format4")
    request = body.get("subscriptionInfo", body)
    tests = [item["testCondInfo"] for item in body.get("matchingUeCondList", ())]
    return ActionDefinition(
        tree["ric-Style-Type"],
        read_columns(request["measInfoList"]),
        request["granulPeriod"],
        _nr_cell(request),
        tuple(
            Condition(test["testType"][0], test.get("testExpr"), test.get("testValue", [None])[-1])
            for test in tests
        ),
    )


def _write_condition(condition: Condition) -> Tree:
    value = condition.value
    form = "valueOctS" if isinstance(value, bytes) else "valueInt"
    return present(
        {
            "testType": (condition.type, "true"),
            "testExpr": condition.comparison,
            "testValue": None if value is None else (form, value),
        }
    )


def _write_columns(columns: Sequence[Column]) -> Tree:
    def label(cell: Cell | None) -> Tree:
        return {"noLabel": "true"} if cell is None else {"cellGlobalID": ("nR-CGI", to_cgi(cell))}

    return [
        {
            "measType": ("measName" if isinstance(column.name, str) else "measID", column.name),
            "labelInfoList": [{"measLabel": label(column.cell)}],
        }
        for column in columns
    ]


def read_columns(items: Tree) -> tuple[Column, ...]:
    """A list item has one record for each of its labels."""
    return tuple(
        _column(item["measType"], label["measLabel"])
        for item in items
        for label in item["labelInfoList"]
    )


def _column(measurement: Tree, label: Tree) -> Column:
    cell = _nr_cell(label)
    whole = {"noLabel", "avg"} if cell is None else {"noLabel", "avg", "cellGlobalID"}
    return Column(measurement[1] or "", cell, not whole.issuperset(label))


def _nr_cell(tree: Tree) -> Cell | None:
    kind, cgi = tree.get("cellGlobalID", (None, None))
    return from_cgi(cgi) if kind == "nR-CGI" else None


def encode_message(reports: Sequence[Report]) -> bytes:
    """Format 1 for a node's one report, format 3 for reports of UEs."""
    if len(reports) == 1 and reports[0].ue is None:
        tree = {"formats": ("format1", _write_report(reports[0]))}
        return SCHEMA.encode("E2SM-KPM-IndicationMessage", tree)
    items = [{"ueID": r.ue and r.ue.tree, "measReport": _write_report(r)} for r in reports]
    # Format 3 is an extension, which asn1tools does not fragment at 16 K. An octet string it does.
    body = SCHEMA.encode("UeReports", {"ueMeasReportList": items})
    return FORMAT_3_LEAD + SCHEMA.encode("Octets", body)


def _write_report(report: Report) -> Tree:
    def record(value: Record) -> Tree:
        if value is None:
            return "noValue", None
        return "integer" if isinstance(value, int) else "real", value

    return present(
        {
            "measData": [{"measRecord": [record(value) for value in row]} for row in report.rows],
            "measInfoList": report.columns and _write_columns(report.columns),
            "granulPeriod": report.granularity_ms,
        }
    )


def message_tree(data: bytes, exactly: bool = False) -> Tree:
    decode = SCHEMA.decode_exactly if exactly else SCHEMA.decode
    if not data.startswith(FORMAT_3_LEAD):
        return decode("E2SM-KPM-IndicationMessage", data)
    return {"formats": ("format3", decode("UeReports", decode("Octets", data[2:])))}


def decode_message(data: bytes) -> list[Report]:
    tree = message_tree(data)
    body = format_of(tree, "KPM message", "format1", "format2", "format3")
    with boundary("not a valid KPM message"):
        if "ueMeasReportList" in body:
            items = body["ueMeasReportList"]
            return [_read_report(UeId.of(item["ueID"]), item["measReport"]) for item in items]
        return _read_format_2(body) if "measCondUEidList" in body else [_read_report(None, body)]


def _read_rows(body: Tree) -> list[list[Record]]:
    # noValue, notSatisfied and any later alternative all hold None.
    return [
        [] if "incompleteFlag" in row else [value for _, value in row["measRecord"]]
        for row in body["measData"]
    ]


def _read_report(ue: UeId | None, body: Tree) -> Report:
    columns = read_columns(body["measInfoList"]) if "measInfoList" in body else None
    return Report(ue, _read_rows(body), columns, body.get("granulPeriod"))


def _read_format_2(body: Tree) -> list[Report]:
    """Records run over the measurements, and within each over the UEs that it matched."""
    cells = [
        (Column(item["measType"][1] or ""), UeId.of(matched["ueID"]))
        for item in body["measCondUEidList"]
        for matched in item.get("matchingUEidList", ())
    ]
    rows = _read_rows(body)
    if cells and any(len(row) not in (0, len(cells)) for row in rows):
        raise E2Error(f"a KPM format 2 row does not hold the {len(cells)} records of its UE lists")
    places: dict[str, list[int]] = {}
    for place, (_, ue) in enumerate(cells):
        places.setdefault(repr(ue), []).append(place)
    return [
        Report(
            cells[own[0]][1],
            [[row[place] for place in own] if row else [] for row in rows],
            tuple(cells[place][0] for place in own),
            body.get("granulPeriod"),
        )
        for own in places.values()
    ]
