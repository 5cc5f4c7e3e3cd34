"""E2AP's containers: a PDU as a tree with every open type resolved by its IE id."""

from honor.e2.codec import E2Error, Schema, Tree
from honor.e2.e2ap.messages import Version

SCHEMAS = {
    1: Schema("e2ap", "e2ap-1", "e2node-1", strict=True),
    2: Schema("e2ap", "e2ap-2", strict=True),
}

IES = {
    1: ("Cause", "Cause"),
    2: ("CriticalityDiagnostics", "CriticalityDiagnostics"),
    3: ("GlobalE2node-ID", "GlobalE2node-ID"),
    4: ("GlobalRIC-ID", "GlobalRIC-ID"),
    5: ("RANfunctionID", "RANfunctionID"),
    6: ("RANfunctionID-Item", "FunctionRevision"),
    7: ("RANfunctionIEcause-Item", "FunctionCause"),
    8: ("RANfunction-Item", "Function"),
    9: ("RANfunctionsAccepted", "Functions"),
    10: ("RANfunctionsAdded", "Functions"),
    11: ("RANfunctionsDeleted", "Functions"),
    12: ("RANfunctionsModified", "Functions"),
    13: ("RANfunctionsRejected", "Functions"),
    14: ("RICaction-Admitted-Item", "ActionAdmitted"),
    15: ("RICactionID", "RICactionID"),
    16: ("RICaction-NotAdmitted-Item", "ActionCause"),
    17: ("RICactions-Admitted", "Actions"),
    18: ("RICactions-NotAdmitted", "ActionsOrNone"),
    19: ("RICaction-ToBeSetup-Item", "Action"),
    20: ("RICcallProcessID", "Octets"),
    21: ("RICcontrolAckRequest", "RICcontrolAckRequest"),
    22: ("RICcontrolHeader", "Octets"),
    23: ("RICcontrolMessage", "Octets"),
    24: ("RICcontrolStatus", "RICcontrolStatus"),
    25: ("RICindicationHeader", "Octets"),
    26: ("RICindicationMessage", "Octets"),
    27: ("RICindicationSN", "RICindicationSN"),
    28: ("RICindicationType", "RICindicationType"),
    29: ("RICrequestID", "RICrequestID"),
    30: ("RICsubscriptionDetails", "SubscriptionDetails"),
    31: ("TimeToWait", "TimeToWait"),
    32: ("RICcontrolOutcome", "Octets"),
    49: ("TransactionID", "TransactionID"),
    50: ("E2nodeComponentConfigAddition", "Components"),
    51: ("E2nodeComponentConfigAddition-Item", "Component"),
    52: ("E2nodeComponentConfigAdditionAck", "Components"),
    53: ("E2nodeComponentConfigAdditionAck-Item", "ComponentAck"),
}
"""By id: the standard's name, and the type in our modules. Any other IE stays as its octets."""
LAST_IE = {1: 32, 2: 53}
_LISTS = {"Functions", "Actions", "ActionsOrNone", "Components"}


def ie(ie_id: int, criticality: str, value: Tree) -> Tree:
    return {"id": ie_id, "criticality": criticality, "value": value}


def read(pdu: bytes, version: Version) -> tuple[str, Tree]:
    """The PDU's alternative, and its procedure with `value` as the list of IEs."""
    schema = SCHEMAS[version]
    kind, procedure = schema.decode("E2AP-PDU", pdu)
    if kind is None:
        raise E2Error("not a valid E2AP-PDU: it is no request, outcome or failure")
    fields = schema.decode("Message", procedure["value"])["protocolIEs"]
    return kind, {**procedure, "value": [open_ie(field, version) for field in fields]}


def write(kind: str, procedure: Tree, version: Version) -> bytes:
    schema = SCHEMAS[version]
    fields = [close_ie(field, version) for field in procedure["value"]]
    body = schema.encode("Message", {"protocolIEs": fields})
    return schema.encode("E2AP-PDU", (kind, {**procedure, "value": body}))


def open_ie(field: Tree, version: Version, nested: bool = False) -> Tree:
    if field["id"] not in IES or field["id"] > LAST_IE[version]:
        return field
    type_name = IES[field["id"]][1]
    value = SCHEMAS[version].decode(type_name, field["value"])
    if type_name in _LISTS or type_name == "SubscriptionDetails":
        if nested:
            raise E2Error("not a valid E2AP-PDU: a list holds a list")
        items = value["actions"] if type_name == "SubscriptionDetails" else value
        items[:] = [open_ie(item, version, nested=True) for item in items]
    return {**field, "value": value}


def close_ie(field: Tree, version: Version) -> Tree:
    type_name, value = IES[field["id"]][1], field["value"]
    if type_name in _LISTS:
        value = [close_ie(item, version) for item in value]
    elif type_name == "SubscriptionDetails":
        value = {**value, "actions": [close_ie(item, version) for item in value["actions"]]}
    return {**field, "value": SCHEMAS[version].encode(type_name, value)}
