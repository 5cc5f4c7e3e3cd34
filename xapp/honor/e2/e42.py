"""E42, which FlexRIC speaks to its xApps: E2AP, with a setup and three requests of its own.

Each request is E2AP's, under another procedure code, with the xApp's id and the node in front.
The answers and the indications are plain E2AP.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from honor.e2 import e2ap, quick
from honor.e2.codec import E2Error, Schema, Tree, boundary
from honor.e2.e2ap import ies, pdu
from honor.e2.e2ap import messages as m

Version: TypeAlias = Literal[1, 2, 3]
"""The E2AP that the RIC was compiled for. It is not negotiated, and the codes differ."""
NodeRequest: TypeAlias = m.SubscriptionRequest | m.SubscriptionDeleteRequest | m.ControlRequest

PORT = 36422
MAX_PDU_BYTES = 32 * 1024 - 1  # FlexRIC's buffer, for what it reads and what it writes

_SCHEMA = Schema("e2ap", "e2ap-2", "e42", strict=True)
_NODE, _FUNCTIONS, _NOT_ADMITTED, _COMPONENTS = 3, 10, 18, 50


class _Codes(NamedTuple):
    setup: int
    """The subscription, its deletion and the control have the next three procedure codes."""
    xapp: int
    connected_node: int


_CODES = {1: _Codes(12, 49, 50), 2: _Codes(14, 62, 63), 3: _Codes(17, 98, 99)}
_WRAPPED = (8, 9, 4)
"""The E2AP procedures that those three carry."""
_NAMES = ("E42RICsubscriptionRequest", "E42RICsubscriptionDeleteRequest", "E42RICcontrolRequest")


@dataclass(frozen=True, slots=True)
class SetupRequest:
    functions: tuple[m.RanFunction, ...]
    """The RIC demands one, and does not read it."""


@dataclass(frozen=True, slots=True)
class SetupResponse:
    xapp: int
    nodes: tuple[m.SetupRequest, ...]
    """Those connected at this moment, as they set up."""


@dataclass(frozen=True, slots=True)
class Request:
    xapp: int
    node: m.NodeId | None
    """`None` in a deletion: the RIC finds the node by the request id."""
    message: NodeRequest


Message: TypeAlias = SetupRequest | SetupResponse | Request | m.Message


def e2ap_version(version: Version) -> m.Version:
    return 1 if version == 1 else 2


def encode(message: Message, version: Version) -> bytes:
    """Plain E2AP messages too, in the form that FlexRIC takes."""
    codes, plain = _CODES[version], e2ap_version(version)
    match message:
        case SetupRequest(functions=()):
            raise E2Error("an E42 setup must name a function")
        case SetupRequest(functions):
            members = [_write(_FUNCTIONS, ies.FUNCTIONS, functions, plain)]
            return _join(e2ap.REQUEST, codes.setup, members)
        case SetupResponse(xapp, nodes):
            members = [_xapp(xapp, codes), *(_connected(node, version) for node in nodes)]
            return _join(e2ap.SUCCESS, codes.setup, members)
        case Request(xapp, node, request):
            if (node is None) != isinstance(request, m.SubscriptionDeleteRequest):
                raise E2Error("every E42 request but a deletion names its node")
            _, code, members = _split(e2ap.encode(request, plain))
            named = [_write(_NODE, ies.NODE, node, plain)] if node else []
            code = codes.setup + 1 + _WRAPPED.index(code)
            return _join(e2ap.REQUEST, code, [_xapp(xapp, codes), *named, *members])
        case m.SubscriptionResponse(not_admitted=()):
            # The list of refused actions is optional, but FlexRIC for E2AP 1 aborts without it.
            kind, code, members = _split(e2ap.encode(message, plain))
            return _join(kind, code, [*members, _write(_NOT_ADMITTED, ies.NOT_ADMITTED, (), plain)])
    return e2ap.encode(message, plain)


def decode(data: bytes, version: Version) -> Message:
    if indication := quick.indication(data):
        return indication
    codes, plain = _CODES[version], e2ap_version(version)
    kind, code, members = _split(data)
    name = message_name(kind, code, version)
    if name is None:
        return e2ap.decode(data, plain)
    with boundary(f"not a valid {name}"):
        if kind == e2ap.REQUEST and code == codes.setup:
            return SetupRequest(_read(members, _FUNCTIONS, ies.FUNCTIONS, plain))
        xapp = _SCHEMA.decode("XappID", _member(members, codes.xapp)["value"])
        if kind == e2ap.SUCCESS:
            listed = (each["value"] for each in members if each["id"] == codes.connected_node)
            return SetupResponse(xapp, tuple(_read_connected(node, plain) for node in listed))
        own = [each for each in members if each["id"] not in (codes.xapp, _NODE)]
        request = e2ap.decode(_join(kind, _WRAPPED[code - codes.setup - 1], own), plain)
        assert isinstance(request, NodeRequest)
        if isinstance(request, m.SubscriptionDeleteRequest):
            return Request(xapp, None, request)
        return Request(xapp, _read(members, _NODE, ies.NODE, plain), request)


def message_name(kind: str, procedure: int, version: Version) -> str | None:
    """`None` for what is not E42's own."""
    offset = procedure - _CODES[version].setup
    if offset == 0:
        return {e2ap.REQUEST: "E42setupRequest", e2ap.SUCCESS: "E42setupResponse"}.get(kind)
    return _NAMES[offset - 1] if kind == e2ap.REQUEST and 0 < offset <= len(_NAMES) else None


def version_of(data: bytes) -> Version | None:
    """The version that an E42 PDU shows by its code and first IE. `None` for plain E2AP."""
    kind, code, members = _split(data)
    versions: tuple[Version, ...] = (1, 2, 3)
    for version in versions:
        codes = _CODES[version]
        first = _FUNCTIONS if (kind, code) == (e2ap.REQUEST, codes.setup) else codes.xapp
        is_own = message_name(kind, code, version) and members and members[0]["id"] == first
        # E2AP 2 gave E42's old IE 49 to the transaction id, which is an octet, and not two.
        if is_own and len(members[0]["value"]) > 1:
            return version
    return None


def tree(data: bytes, version: Version) -> tuple[str, Tree]:
    """Like `pdu.read`. E42's own IEs carry their `name`, as their ids mean others in E2AP."""
    codes, plain = _CODES[version], e2ap_version(version)

    def opened(member: Tree) -> Tree:
        if member["id"] == codes.xapp:
            return {**member, "name": "XAPP-ID", "value": _SCHEMA.decode("XappID", member["value"])}
        if member["id"] == codes.connected_node:
            inner = _SCHEMA.decode("ConnectedNode", member["value"])["protocolIEs"]
            value = [pdu.open_ie(each, plain) for each in inner]
            return {**member, "name": "E2nodesConnected", "value": value}
        return pdu.open_ie(member, plain)

    kind, procedure = _SCHEMA.decode_exactly("E2AP-PDU", data)
    return kind, {**procedure, "value": [opened(member) for member in _split(data)[2]]}


def _split(data: bytes) -> tuple[str, int, list[Tree]]:
    kind, procedure = _SCHEMA.decode("E2AP-PDU", data)
    if kind is None:
        raise E2Error("not a valid E2AP-PDU: it is no request, outcome or failure")
    members = _SCHEMA.decode("Message", procedure["value"])["protocolIEs"]
    return kind, procedure["procedureCode"], members


def _join(kind: str, code: int, members: list[Tree]) -> bytes:
    body = _SCHEMA.encode("Message", {"protocolIEs": members})
    procedure = {"procedureCode": code, "criticality": "reject", "value": body}
    return _SCHEMA.encode("E2AP-PDU", (kind, procedure))


def _xapp(xapp: int, codes: _Codes) -> Tree:
    return pdu.ie(codes.xapp, "reject", _SCHEMA.encode("XappID", xapp))


def _connected(node: m.SetupRequest, version: Version) -> Tree:
    plain = e2ap_version(version)
    members = [_write(_NODE, ies.NODE, node.node, plain)]
    if plain == 2:
        members.append(_write(_COMPONENTS, ies.COMPONENTS, node.components, plain))
    members.append(_write(_FUNCTIONS, ies.FUNCTIONS, node.functions, plain))
    value = _SCHEMA.encode("ConnectedNode", {"protocolIEs": members})
    return pdu.ie(_CODES[version].connected_node, "reject", value)


def _read_connected(data: bytes, version: m.Version) -> m.SetupRequest:
    members = _SCHEMA.decode("ConnectedNode", data)["protocolIEs"]
    has_components = version == 2 and any(each["id"] == _COMPONENTS for each in members)
    return m.SetupRequest(
        _read(members, _NODE, ies.NODE, version),
        _read(members, _FUNCTIONS, ies.FUNCTIONS, version),
        _read(members, _COMPONENTS, ies.COMPONENTS, version) if has_components else (),
    )


def _write(ie_id: int, form: ies.Form, value: object, version: m.Version) -> Tree:
    with boundary(f"cannot encode {pdu.IES[ie_id][0]}"):
        return pdu.close_ie(pdu.ie(ie_id, "reject", form.write(value, version)), version)


def _read(members: list[Tree], ie_id: int, form: ies.Form, version: m.Version) -> Tree:
    return form.read(pdu.open_ie(_member(members, ie_id), version)["value"])


def _member(members: list[Tree], ie_id: int) -> Tree:
    for member in members:
        if member["id"] == ie_id:
            return member
    raise E2Error(f"not a valid E42 message: it lacks IE {ie_id}")
