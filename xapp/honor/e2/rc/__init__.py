"""E2SM-RC 1.03 to 5.00: handover, and the addition and release of secondary nodes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import lru_cache
from typing import Literal, TypeAlias

from honor.cells import NCI_BITS, Cell, format_cell, nci_of, nr_cgi, plmn_of
from honor.e2.codec import E2Error, Schema, Tree, from_bits, to_bits
from honor.e2.kpm import format_of, function_name
from honor.e2.ue import UeId

SHORT_NAME = "ORAN-E2SM-RC"
OID = "1.3.6.1.4.1.53148.1.1.2.3"
SCHEMA = Schema("e2sm", "rc")
GNB_ID_BITS = 32

CellEncoding: TypeAlias = Literal["nr-cgi-9", "nr-cgi-8"]
"""Nine octets are the NR CGI in PER, as srsRAN wants it. OAI leaves out the first."""


class Service(Enum):
    """A control's style and action id."""

    HANDOVER = 3, 1  # Clause 7.6.4.1
    ADD = 5, 1  # Clause 7.6.6.1
    RELEASE = 5, 2


_STYLE_NAMES = {3: "Connected mode mobility control", 5: "Dual connectivity control"}
_REPORT_STYLES = {  # Its name, its trigger's name and its message format
    1: ("Message Copy", "Message Event", 1),
    4: ("UE Information", "UE Information Change", 2),
    5: ("On Demand Report", "On Demand", 4),
}
_ACTION_NAMES = {
    Service.HANDOVER: "Handover Control",
    Service.ADD: "DC Secondary Node Addition Control",
    Service.RELEASE: "DC Secondary Node Modification and Release Control",
}
_SECONDARY_NODE = {
    1: "Secondary Node ID",
    2: "CHOICE Secondary Node Type",
    3: "Secondary Node gNB",
    4: "PLMN Identity",
    5: "gNB ID",
}
_SESSIONS = {  # A list, its item and the item's key
    Service.ADD: {
        12: "List of PDU Sessions to be Added",
        13: "PDU Session to be Added Item",
        14: "PDU Session ID",
    },
    Service.RELEASE: {
        53: "List of PDU Session Resources to be deleted",
        54: "PDU Session Resource to be deleted Item",
        55: "PDU Session ID",
    },
}
_PARAMETERS = {  # Clauses 8.4.4.1, 8.4.6.1 and 8.4.6.2
    Service.HANDOVER: {
        1: "Target Primary Cell ID",
        2: "CHOICE Target Cell",
        3: "NR Cell",
        4: "NR CGI",
    },
    **{service: _SECONDARY_NODE | sessions for service, sessions in _SESSIONS.items()},
}
_STRUCTURES = (1, 2, 3)  # In all three services, these nest around the target.
_NR_CGI = _PLMN = 4
_GNB_ID = 5
_PDU_SESSION = 1  # A vehicle has one.
_USUAL_MEMBERS = frozenset({"amf-UE-NGAP-ID", "guami", "f1apIDs", "e1apIDs", "ran-UEID"})
_CGI_PADDING = -NCI_BITS % 8


@dataclass(frozen=True, slots=True)
class FunctionDefinition:
    actions: dict[tuple[int, int], dict[int, str]]
    """Per style and action id, the parameters' names by their ids."""
    short_name: str = SHORT_NAME
    oid: str = OID
    reports: dict[int, dict[int, str]] = field(default_factory=dict)
    """Per report style, the parameters' names by their ids."""
    counts_from_0: bool = False
    """FlexRIC's agent gives triggers and formats as C enumerators, in place of their numbers."""

    def offers(self, service: Service) -> bool:
        return service.value in self.actions


def encode_function(
    services: Sequence[Service], reports: Mapping[int, Mapping[int, str]] | None = None
) -> bytes:
    return SCHEMA.encode("E2SM-RC-RANFunctionDefinition", function_tree(services, reports or {}))


def function_tree(services: Sequence[Service], reports: Mapping[int, Mapping[int, str]]) -> Tree:
    def action(service: Service) -> Tree:
        parameters = [{"id": id_, "name": name} for id_, name in _PARAMETERS[service].items()]
        return {"id": service.value[1], "name": _ACTION_NAMES[service], "parameters": parameters}

    styles = [
        {
            "style": style,
            "name": _STYLE_NAMES[style],
            "actions": [action(service) for service in services if service.value[0] == style],
            "headerFormat": 1,
            "messageFormat": 1,
            "outcomeFormat": 1,
        }
        for style in sorted({service.value[0] for service in services})
    ]
    name = function_name(SHORT_NAME, OID, "RAN Control")
    tree = {"ranFunction-Name": name, "control": {"styles": styles}}
    if reports:
        triggers = [{"style": s, "name": _REPORT_STYLES[s][1], "format": s} for s in reports]
        tree["eventTrigger"] = {"styles": triggers}
        tree["report"] = {"styles": [_report_style(*item) for item in reports.items()]}
    return tree


def _report_style(style: int, parameters: Mapping[int, str]) -> Tree:
    name, _, message_format = _REPORT_STYLES[style]
    return {
        "style": style,
        "name": name,
        "triggerStyle": style,
        "actionFormat": 1,
        "headerFormat": 1,
        "messageFormat": message_format,
        "parameters": [{"id": id_, "name": name} for id_, name in parameters.items()],
    }


def decode_function(data: bytes) -> FunctionDefinition:
    tree = SCHEMA.decode("E2SM-RC-RANFunctionDefinition", data)
    actions = {
        (style["style"], action["id"]): {p["id"]: p["name"] for p in action.get("parameters", ())}
        for style in tree.get("control", {}).get("styles", ())
        for action in style.get("actions", ())
    }
    name = tree["ranFunction-Name"]
    styles = tree.get("report", {}).get("styles", ())
    return FunctionDefinition(
        actions,
        name["ranFunction-ShortName"],
        name["ranFunction-E2SM-OID"],
        {s["style"]: {p["id"]: p["name"] for p in s.get("parameters", ())} for s in styles},
        any(style["actionFormat"] == 0 for style in styles),
    )


def encode_header(ue: UeId, service: Service) -> bytes:
    style, action = service.value
    if written := _with_gnb_ue_id(ue):
        return written + bytes((1, style, 0, 0, action - 1))
    header = {"ueID": ue.tree, "ric-Style-Type": style, "ric-ControlAction-ID": action}
    return SCHEMA.encode("E2SM-RC-ControlHeader", {"formats": ("format1", header)})


def _with_gnb_ue_id(ue: UeId) -> bytes | None:
    """A header up to the end of the usual UE id, in a tenth of the time that asn1tools takes."""
    if ue.form != "gNB-UEID" or not _USUAL_MEMBERS.issuperset(ue.members):
        return None
    ngap_id, f1ap, e1ap = ue.amf_ue_ngap_id, ue.f1ap_ids, ue.e1ap_ids
    if ngap_id is None or len(f1ap) > 1 or len(e1ap) > 1 or max([0, *f1ap, *e1ap]) >> 32:
        return None
    (plmn, region, amf_set, pointer), ran_ue_id = ue.guami, ue.members.get("ran-UEID", b"")

    def sized(number: int, lead: int, shift: int, octets: int) -> bytes:
        """X.691 11.5.7.4: its size stands among the bits before it."""
        size = (number.bit_length() + 7) // 8 or 1
        return (lead | size - 1 << shift).to_bytes(octets) + number.to_bytes(size)

    present = (len(f1ap) << 2 | len(e1ap) << 1 | bool(ran_ue_id)) << 12
    guami = b"\0" + plmn + (region << 16 | amf_set << 6 | pointer).to_bytes(3)
    others = [sized(id_, 0, 3, 1) for id_ in f1ap] + [sized(id_, 0, 5, 3) for id_ in e1ap]
    return b"".join([sized(ngap_id, present, 7, 3), guami, *others, ran_ue_id])


def decode_header(data: bytes) -> tuple[UeId, tuple[int, int]]:
    """The UE, and the style with the action id."""
    header = format_of(SCHEMA.decode("E2SM-RC-ControlHeader", data), "RC header", "format1")
    return UeId.of(header["ueID"]), (header["ric-Style-Type"], header["ric-ControlAction-ID"])


def first_cell(plmn: bytes, gnb_id: int, bits: int) -> Cell:
    """Cell 1 of a gNB. Its id is the NCI's leading bits (TS 38.413 9.3.1.7)."""
    return nr_cgi(plmn, gnb_id << NCI_BITS - bits | 1)


def gnb_id_of(cell: Cell) -> int:
    return nci_of(cell) >> NCI_BITS - GNB_ID_BITS


@lru_cache(maxsize=4096)
def encode_message(service: Service, cell: Cell, encoding: CellEncoding = "nr-cgi-9") -> bytes:
    if service is Service.HANDOVER:
        octets = (cell << _CGI_PADDING).to_bytes(9 if encoding == "nr-cgi-9" else 8)
        return encode_handover(("valueOctS", octets))
    # Dual connectivity names a node and leaves the choice of the cell to it.
    if cell != first_cell(plmn_of(cell), gnb_id_of(cell), GNB_ID_BITS):
        raise E2Error(f"{format_cell(cell)} cannot be a secondary cell: it is no gNB's cell 1")
    node = _target(
        _parameter(_PLMN, "elementFalse", ("valueOctS", plmn_of(cell))),
        _parameter(_GNB_ID, "elementFalse", ("valueBitS", to_bits(gnb_id_of(cell), GNB_ID_BITS))),
    )
    sessions, item, key = _SESSIONS[service]
    session = _structure(item, _parameter(key, "elementTrue", ("valueInt", _PDU_SESSION)))
    return _encode(node, _parameter(sessions, "list", {"items": [{"parameters": [session]}]}))


def encode_handover(target: Tree) -> bytes:
    """A handover with any RAN parameter value in the NR CGI's place."""
    return _encode(_target(_parameter(_NR_CGI, "elementFalse", target)))


def _parameter(id_: int, form: str, value: Tree) -> Tree:
    return {"ranParameter-ID": id_, "valueType": (form, {"value": value})}


def _structure(id_: int, *members: Tree) -> Tree:
    return _parameter(id_, "structure", {"parameters": list(members)})


def _target(*members: Tree) -> Tree:
    outer, middle, inner = _STRUCTURES
    return _structure(outer, _structure(middle, _structure(inner, *members)))


def _encode(*parameters: Tree) -> bytes:
    tree = {"formats": ("format1", {"ranP-List": list(parameters)})}
    return SCHEMA.encode("E2SM-RC-ControlMessage", tree)


def decode_message(service: Service, data: bytes) -> Cell:
    """The cell that a control is about."""
    body = format_of(SCHEMA.decode("E2SM-RC-ControlMessage", data), "RC message", "format1")
    members = body["ranP-List"]
    if service is Service.RELEASE:  # Without this list, the action only modifies the node.
        _member(members, next(iter(_SESSIONS[service])), "list")
    for id_ in _STRUCTURES:
        members = _member(members, id_, "structure").get("parameters", ())
    match service, _member(members, _NR_CGI, "element"):
        case Service.HANDOVER, ("valueOctS", cgi) if len(cgi) in (8, 9) and not any(cgi[:-8]):
            return int.from_bytes(cgi) >> _CGI_PADDING
        case Service.HANDOVER, _:
            raise E2Error("the target is no NR CGI of 8 or 9 octets")
        case _, ("valueOctS", plmn) if len(plmn) == 3:
            form, bits = _member(members, _GNB_ID, "element")
            if form == "valueBitS" and 22 <= bits[1] <= GNB_ID_BITS:
                return first_cell(plmn, from_bits(bits), bits[1])
    raise E2Error("the secondary node is no PLMN with a gNB id")


def _member(parameters: Tree, id_: int, kind: str) -> Tree:
    for parameter in parameters:
        form, body = parameter["valueType"]
        if parameter["ranParameter-ID"] == id_ and str(form).startswith(kind) and "value" in body:
            return body["value"]
    raise E2Error(f"the control lacks the {kind} with RAN parameter id {id_}")
