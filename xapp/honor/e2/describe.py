"""Any PDU or service model value as plain JSON, for people to read."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from honor.e2 import e2ap, e42, kpm, rc, rrc
from honor.e2.codec import E2Error, Schema, Tree, from_bits
from honor.e2.dialects import wineslab
from honor.e2.e2ap import pdu
from honor.e2.e2ap.messages import Version
from honor.e2.levels import SCALES
from honor.e2.rc import reports
from honor.e2.settings import DialectName

PDU = "E2AP-PDU"
_KPM_HEADER, _KPM_MESSAGE = "E2SM-KPM-IndicationHeader", "E2SM-KPM-IndicationMessage"
_KPM_TRIGGER, _KPM_ACTION = "E2SM-KPM-EventTriggerDefinition", "E2SM-KPM-ActionDefinition"
_KPM_FUNCTION, _RC_FUNCTION = "E2SM-KPM-RANfunction-Description", "E2SM-RC-RANFunctionDefinition"
_RC_HEADER, _RC_MESSAGE = "E2SM-RC-ControlHeader", "E2SM-RC-ControlMessage"
_RC_OUTCOME = "E2SM-RC-ControlOutcome"
_RC_TRIGGER, _RC_ACTION = "E2SM-RC-EventTrigger", "E2SM-RC-ActionDefinition"
_RC_REPORT_HEADER, _RC_REPORT = "E2SM-RC-IndicationHeader", "E2SM-RC-IndicationMessage"
_RRC = "UL-DCCH-Message"


def _readers(schema: Schema, *types: str) -> dict[str, Callable[[bytes], Tree]]:
    def reader(type_name: str) -> Callable[[bytes], Tree]:
        return lambda data: schema.decode_exactly(type_name, data)

    return {type_name: reader(type_name) for type_name in types}


def _rrc(data: bytes) -> Tree:
    """Each code stands beside its value, which is the lower edge of its step."""

    def with_values(tree: Tree) -> Tree:
        if isinstance(tree, list | tuple):
            return type(tree)(map(with_values, tree))
        if not isinstance(tree, dict):
            return tree
        members = {}
        for name, value in tree.items():
            members[name] = with_values(value)
            if quantity := rrc.QUANTITIES.get(name):
                members[quantity.value] = SCALES[quantity].to_db(value)
        return members

    return {"measurementReport": with_values(rrc.results_tree(data))}


def _rc_report(data: bytes) -> Tree:
    """A message copy's RRC message and UE id are octet strings, and are read too."""
    tree = rc.SCHEMA.decode_exactly(_RC_REPORT, data)
    form, body = tree["formats"]
    inner: dict[int, tuple[str, Callable[[bytes], Tree]]] = {
        reports.RRC_MESSAGE: (_RRC, _rrc),
        reports.UE_ID: ("UEID", lambda octets: rc.SCHEMA.decode_exactly("UEID", octets)),
    }
    for parameter in body["ranP-List"] if form == "format1" else ():
        id_ = parameter["ranParameter-ID"]
        if id_ in inner and isinstance(octets := reports.values_of([parameter]).get(id_), bytes):
            name, read = inner[id_]
            with suppress(E2Error):
                parameter[name] = read(octets)
    return tree


_STANDARD = {
    **_readers(kpm.SCHEMA, _KPM_FUNCTION, _KPM_TRIGGER, _KPM_ACTION),
    _KPM_HEADER: kpm.header_tree,
    _KPM_MESSAGE: lambda data: kpm.message_tree(data, exactly=True),
    **_readers(rc.SCHEMA, _RC_FUNCTION, _RC_HEADER, _RC_MESSAGE, _RC_OUTCOME),
    **_readers(rc.SCHEMA, _RC_TRIGGER, _RC_ACTION, _RC_REPORT_HEADER),
    _RC_REPORT: _rc_report,
    _RRC: _rrc,
}
_WINESLAB = _readers(
    wineslab.SCHEMA, _KPM_TRIGGER, _KPM_HEADER, _KPM_MESSAGE, _RC_HEADER, _RC_MESSAGE
)
TYPES = (PDU, *_STANDARD)

_PAYLOADS = {
    "RICindicationHeader": [_KPM_HEADER, _RC_REPORT_HEADER],
    "RICindicationMessage": [_KPM_MESSAGE, _RC_REPORT],
    "RICcontrolHeader": [_RC_HEADER],
    "RICcontrolMessage": [_RC_MESSAGE],
    "RICcontrolOutcome": [_RC_OUTCOME],
    "ricEventTriggerDefinition": [_KPM_TRIGGER, _RC_TRIGGER],
    "ricActionDefinition": [_KPM_ACTION, _RC_ACTION],
    "ranFunctionDefinition": [_KPM_FUNCTION, _RC_FUNCTION],
}
"""What E2AP's opaque members hold when the function is KPM or RC."""
_SHORT_NAMES = {_KPM_FUNCTION: b"KPM", _RC_FUNCTION: b"-RC"}
_ONLY_IN_1 = {24: e2ap.SUCCESS, 18: e2ap.FAILURE}
_ACK_IN_1 = b"\x20"


def describe(
    data: bytes, type_name: str, dialect: DialectName = "standard", version: Version | None = None
) -> dict[str, Any]:
    readers = _WINESLAB if dialect == "ns-o-ran" else _STANDARD
    if type_name == PDU:
        if e2ap.is_xml_reply(data):
            return {"xml": data.decode("ascii", "replace")}
        return _describe_pdu(data, dialect, version, readers)
    if type_name not in readers:
        raise E2Error(f"{dialect} follows no known module for {type_name}")
    try:
        described: dict[str, Any] = _plain(readers[type_name](data), {})
    except RecursionError:
        raise E2Error(f"the {type_name} is nested too deeply") from None
    return described


def _version(data: bytes, dialect: DialectName) -> Version:
    """E2AP 2, unless the PDU or the dialect shows otherwise."""
    with suppress(E2Error):
        return e2ap.setup_version(data)
    schema = pdu.SCHEMAS[2]
    kind, procedure = schema.decode(PDU, data)
    members = schema.decode("Message", procedure["value"])["protocolIEs"] if kind else []
    for member in members:
        if _ONLY_IN_1.get(member["id"]) == kind:
            return 1
        if pdu.IES.get(member["id"], ("",))[0] == "RICcontrolAckRequest" and any(member["value"]):
            return 1 if member["value"] == _ACK_IN_1 else 2
    return 2 if dialect == "standard" else 1


def _describe_pdu(
    data: bytes,
    dialect: DialectName,
    version: Version | None,
    readers: dict[str, Callable[[bytes], Tree]],
) -> dict[str, Any]:
    if e42_version := e42.version_of(data):
        kind, procedure = e42.tree(data, e42_version)
        name = e42.message_name(kind, procedure["procedureCode"], e42_version)
    else:
        version = version or _version(data, dialect)
        pdu.SCHEMAS[version].decode_exactly(PDU, data)
        kind, procedure = pdu.read(data, version)
        name = e2ap.message_name(kind, procedure["procedureCode"])
    return {
        "e2apVersion": e42_version or version,
        "kind": kind,
        "procedureCode": procedure["procedureCode"],
        "criticality": procedure["criticality"],
        "message": name,
        "protocolIEs": _plain(procedure["value"], readers),
    }


def _plain(tree: Tree, readers: dict[str, Callable[[bytes], Tree]], member: str = "") -> Any:
    match tree:
        case {"id": int(ie_id), "criticality": criticality, "value": value}:
            name = tree.get("name") or pdu.IES.get(ie_id, (None,))[0]
            plain = _plain(value, readers, name or "")
            return {"id": ie_id, "name": name, "criticality": criticality, "value": plain}
        case dict():
            return {key: _plain(value, readers, key) for key, value in tree.items()}
        case list():
            return [_plain(item, readers) for item in tree]
        case (bytes() | bytearray(), int(length)):
            return {"value": from_bits(tree), "bits": length}
        case (choice, value):
            return {choice or "unknownExtension": _plain(value, readers)}
        case bytes() | bytearray():
            return _payload(bytes(tree), member, readers)
        case float() if not math.isfinite(tree):
            return str(tree)  # JSON has no such numbers.
        case int() if tree.bit_length() > 128:
            return hex(tree)  # Python refuses to print thousands of digits.
    return tree


def _payload(data: bytes, member: str, readers: dict[str, Callable[[bytes], Tree]]) -> Any:
    if member not in _PAYLOADS:
        return data.hex()
    for type_name in _PAYLOADS[member]:
        if type_name in readers and _SHORT_NAMES.get(type_name, b"") in data[:160]:
            with suppress(E2Error, RecursionError):
                return {"hex": data.hex(), type_name: _plain(readers[type_name](data), {})}
    return {"hex": data.hex()}
