"""E2AP 1 and 2: messages to PDUs and back, and from one version to the other."""

from dataclasses import fields, replace
from typing import Any, NamedTuple

from honor.e2 import quick
from honor.e2.codec import E2Error, boundary
from honor.e2.e2ap import ies, pdu
from honor.e2.e2ap import messages as m
from honor.e2.e2ap.messages import Message, Version

REQUEST, SUCCESS, FAILURE = "initiatingMessage", "successfulOutcome", "unsuccessfulOutcome"
_IGNORABLE_PROCEDURES = {2, 5, 6}
_STAND_IN_COMPONENT = m.ComponentId("ng", "unknown")
"""E2AP 2 demands a component, and E2AP 1 names none. FlexRIC aborts if its parts are empty."""


class _Field(NamedTuple):
    id: int
    name: str
    form: ies.Form = ies.PLAIN
    criticality: str = "reject"
    only_in: Version | None = None


class Layout(NamedTuple):
    name: str
    kind: str
    procedure: int
    fields: tuple[_Field, ...]


_IDS = (_Field(29, "request", ies.REQUEST), _Field(5, "function"))
_TRANSACTION = _Field(49, "transaction", only_in=2)
_CAUSE = _Field(1, "cause", ies.CAUSE, "ignore")
_CALL = _Field(20, "call_process")
_OUTCOME = _Field(32, "outcome")
_ACCEPTED = _Field(9, "accepted", ies.REVISIONS)
_REJECTED = _Field(13, "rejected", ies.FUNCTION_CAUSES)
_NOT_ADMITTED = _Field(18, "not_admitted", ies.NOT_ADMITTED)


def _layout(name: str, kind: str, procedure: int, *members: _Field) -> Layout:
    return Layout(name, kind, procedure, members)


# fmt: off
_LAYOUTS: dict[type[Message], Layout] = {
    m.SetupRequest: _layout(
        "E2setupRequest", REQUEST, 1,
        _TRANSACTION, _Field(3, "node", ies.NODE), _Field(10, "functions", ies.FUNCTIONS),
        _Field(50, "components", ies.COMPONENTS, only_in=2)),
    m.SetupResponse: _layout(
        "E2setupResponse", SUCCESS, 1,
        _TRANSACTION, _Field(4, "ric", ies.RIC), _ACCEPTED, _REJECTED,
        _Field(52, "components", ies.COMPONENT_ACKS, only_in=2)),
    m.SetupFailure: _layout(
        "E2setupFailure", FAILURE, 1,
        _TRANSACTION, _CAUSE, _Field(31, "time_to_wait_s", ies.TIME_TO_WAIT, "ignore")),
    m.ErrorIndication: _layout("ErrorIndication", REQUEST, 2, _TRANSACTION, *_IDS, _CAUSE),
    m.ResetRequest: _layout("ResetRequest", REQUEST, 3, _TRANSACTION, _CAUSE),
    m.ResetResponse: _layout("ResetResponse", SUCCESS, 3, _TRANSACTION),
    m.ControlRequest: _layout(
        "RICcontrolRequest", REQUEST, 4,
        *_IDS, _CALL, _Field(22, "header"), _Field(23, "message"),
        _Field(21, "ack", ies.ACK_REQUEST)),
    m.ControlAcknowledge: _layout(
        "RICcontrolAcknowledge", SUCCESS, 4,
        *_IDS, _CALL, _Field(24, "status", only_in=1), _OUTCOME),
    m.ControlFailure: _layout("RICcontrolFailure", FAILURE, 4, *_IDS, _CALL, _CAUSE, _OUTCOME),
    m.Indication: _layout(
        "RICindication", REQUEST, 5,
        *_IDS, _Field(15, "action"), _Field(27, "sequence_number"), _Field(28, "type"),
        _Field(25, "header"), _Field(26, "message"), _CALL),
    m.ServiceQuery: _layout("RICserviceQuery", REQUEST, 6, _TRANSACTION, _ACCEPTED),
    m.ServiceUpdate: _layout(
        "RICserviceUpdate", REQUEST, 7,
        _TRANSACTION, _Field(10, "added", ies.FUNCTIONS), _Field(12, "modified", ies.FUNCTIONS),
        _Field(11, "deleted", ies.REVISIONS)),
    m.ServiceUpdateAcknowledge: _layout(
        "RICserviceUpdateAcknowledge", SUCCESS, 7, _TRANSACTION, _ACCEPTED, _REJECTED),
    m.SubscriptionRequest: _layout(
        "RICsubscriptionRequest", REQUEST, 8, *_IDS, _Field(30, "details", ies.DETAILS)),
    m.SubscriptionResponse: _layout(
        "RICsubscriptionResponse", SUCCESS, 8,
        *_IDS, _Field(17, "admitted", ies.ADMITTED), _NOT_ADMITTED),
    m.SubscriptionFailure: _layout(
        "RICsubscriptionFailure", FAILURE, 8,
        *_IDS, _Field(1, "cause", ies.CAUSE, only_in=2), _NOT_ADMITTED._replace(only_in=1)),
    m.SubscriptionDeleteRequest: _layout("RICsubscriptionDeleteRequest", REQUEST, 9, *_IDS),
    m.SubscriptionDeleteResponse: _layout("RICsubscriptionDeleteResponse", SUCCESS, 9, *_IDS),
    m.SubscriptionDeleteFailure: _layout("RICsubscriptionDeleteFailure", FAILURE, 9, *_IDS, _CAUSE),
}
# fmt: on
_CLASSES = {(layout.kind, layout.procedure): cls for cls, layout in _LAYOUTS.items()}


def message_name(kind: str, procedure: int) -> str | None:
    cls = _CLASSES.get((kind, procedure))
    return _LAYOUTS[cls].name if cls else None


def encode(message: Message, version: Version = 2) -> bytes:
    if isinstance(message, m.Indication) and (written := quick.indication_pdu(message)):
        return written
    if isinstance(message, m.ControlRequest) and (written := quick.control_pdu(message, version)):
        return written
    return encode_generally(message, version)


def encode_generally(message: Message, version: Version) -> bytes:
    layout = _LAYOUTS[type(message)]
    with boundary(f"cannot encode {layout.name}"):
        values = _values(message, version)
        members = [
            pdu.ie(field.id, field.criticality, field.form.write(values[field.name], version))
            for field in layout.fields
            if field.only_in in (None, version) and values[field.name] not in (None, ())
        ]
    criticality = "ignore" if layout.procedure in _IGNORABLE_PROCEDURES else "reject"
    procedure = {"procedureCode": layout.procedure, "criticality": criticality, "value": members}
    return pdu.write(layout.kind, procedure, version)


def _values(message: Message, version: Version) -> dict[str, Any]:
    """A message's members, and what one version's IEs need beyond them."""
    values = {field.name: getattr(message, field.name) for field in fields(message)}
    match message:
        case m.SetupRequest(functions=()) if version == 2:
            raise E2Error("an E2AP 2 setup must offer a function")
        case m.SetupRequest(components=()):
            values["components"] = (m.Component(_STAND_IN_COMPONENT, b"\0", b"\0"),)
        case m.SetupResponse(components=()):
            values["components"] = ((_STAND_IN_COMPONENT, None),)
        case m.SubscriptionRequest():
            values["details"] = message.trigger, message.actions
        case m.SubscriptionResponse(admitted=()):
            raise E2Error("a subscription response must admit an action")
        case m.SubscriptionFailure(not_admitted=()):
            values["not_admitted"] = ((0, message.cause),)
        case m.ControlAcknowledge():
            values["status"] = "success"
    return values


def decode(data: bytes, version: Version = 2) -> Message:
    return quick.indication(data) or quick.acknowledgement(data) or decode_generally(data, version)


def decode_generally(data: bytes, version: Version) -> Message:
    if is_xml_reply(data):
        raise E2Error("not a valid E2AP-PDU: it is ns-O-RAN's XML answer to a control")
    kind, procedure = pdu.read(data, version)
    cls = _CLASSES.get((kind, procedure["procedureCode"]))
    if cls is None:
        raise E2Error(f"the {kind} of E2AP procedure {procedure['procedureCode']} is not supported")
    layout = _LAYOUTS[cls]
    found = {field["id"]: field["value"] for field in procedure["value"]}
    with boundary(f"not a valid {layout.name}"):
        values = {
            field.name: field.form.read(found[field.id])
            for field in layout.fields
            if field.id in found and field.id <= pdu.LAST_IE[version]
        }
        return _build(cls, values)


def _build(cls: type[Message], values: dict[str, Any]) -> Message:
    if "details" in values:
        values["trigger"], values["actions"] = values.pop("details")
    if values.pop("status", "success") != "success":
        return m.ControlFailure(**values, cause=m.CONTROL_FAILED_TO_EXECUTE)
    if cls is m.SubscriptionFailure and "cause" not in values:
        refused = values.get("not_admitted")
        values["cause"] = refused[0][1] if refused else m.UNSPECIFIED
    elif cls is m.SetupRequest:
        values.setdefault("functions", ())
    elif cls is m.ControlRequest:
        values.setdefault("ack", None)
    return cls(**values)


def is_xml_reply(data: bytes) -> bool:
    """ns-O-RAN answers every control with the same XML text, whatever came of it."""
    return data.startswith(b"<E2AP-PDU>")


def setup_version(data: bytes) -> Version:
    """The version of an E2 Setup Request or of its answer: only E2AP 2 has a transaction id."""
    schema = pdu.SCHEMAS[2]
    _, procedure = schema.decode("E2AP-PDU", data)
    if not procedure or procedure["procedureCode"] != _LAYOUTS[m.SetupRequest].procedure:
        raise E2Error("the PDU is no E2 setup")
    members = schema.decode("Message", procedure["value"])["protocolIEs"]
    return 2 if any(member["id"] == _TRANSACTION.id for member in members) else 1


def accept(request: m.SetupRequest, ric: m.RicId) -> m.SetupResponse:
    """The answer that accepts every function and component."""
    return m.SetupResponse(
        ric,
        accepted=tuple((function.id, function.revision) for function in request.functions),
        components=tuple((component.id, None) for component in request.components),
        transaction=request.transaction,
    )


def translate(data: bytes, source: Version, target: Version) -> bytes:
    """The same message in another version. Service model octets pass unread."""
    if source == target or quick.indication(data):  # Indications are alike in both.
        return data
    message = decode(data, source)
    if isinstance(message, m.ErrorIndication) and target == 2 and message.request is None:
        message = replace(message, transaction=0)  # E2AP 2 wants one of the two ids.
    return encode(message, target)
