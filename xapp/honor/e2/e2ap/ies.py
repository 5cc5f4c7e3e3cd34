"""Each E2AP information element, from its value in `messages` to its tree and back."""

from collections.abc import Callable
from typing import Any, NamedTuple

from honor.e2.codec import E2Error, Tree, from_bits, present, to_bits
from honor.e2.e2ap.messages import (
    UNSPECIFIED,
    Action,
    Cause,
    Component,
    ComponentId,
    NodeId,
    RanFunction,
    RequestId,
    RicId,
    Version,
)
from honor.e2.e2ap.pdu import ie

NO_OID = "unknown"
"""E2AP 2 demands an OID, which an E2AP 1.00 function does not have."""
_ONLY_IN_2 = {"control-timer-expired", "control-failed-to-execute", "system-not-ready"}
_ENB_FORMS = {20: "macro", 28: "home", 18: "shortMacro", 21: "longMacro"}


class Form(NamedTuple):
    write: Callable[[Any, Version], Tree]
    read: Callable[[Tree], Any]


def items(item_id: int, criticality: str, form: Form) -> Form:
    """A list whose items are wrapped like IEs."""
    return Form(
        lambda values, version: [ie(item_id, criticality, form.write(v, version)) for v in values],
        lambda fields: tuple(form.read(field["value"]) for field in fields),
    )


def _write_cause(cause: Cause, version: Version) -> Tree:
    if version == 1 and cause.group == "e2Node":
        return UNSPECIFIED.group, UNSPECIFIED.value
    return cause.group, "unspecified" if version == 1 and cause.value in _ONLY_IN_2 else cause.value


def _read_cause(tree: Tree) -> Cause:
    group, value = tree  # None where a later version extended the list.
    if group is None or (value is None and group in ("ricService", "e2Node")):
        return UNSPECIFIED
    return Cause(group, value or "unspecified")


def _with_cause(key: str) -> Form:
    return Form(
        lambda pair, version: {key: pair[0], "cause": _write_cause(pair[1], version)},
        lambda tree: (tree[key], _read_cause(tree["cause"])),
    )


def _write_identity(node: NodeId) -> Tree:
    form = _ENB_FORMS[node.bits] if node.kind.endswith("eNB") else "gnb"
    return {"plmn": node.plmn, "id": (form, to_bits(node.id, node.bits))}


def _read_identity(kind: Any, tree: Tree, **parts: int | None) -> NodeId:
    bits = tree["id"][1]
    return NodeId(tree["plmn"], from_bits(bits), bits[1], kind, **parts)


def _write_node(node: NodeId, _: Version) -> Tree:
    parts = {"node": _write_identity(node), "cu-UP-ID": node.cu_up_id, "du-ID": node.du_id}
    return node.kind, present(parts)


def read_node(tree: Tree) -> NodeId:
    kind, body = tree
    return _read_identity(
        kind, body["node"], du_id=body.get("du-ID"), cu_up_id=body.get("cu-UP-ID")
    )


def _write_function(function: RanFunction, version: Version) -> Tree:
    return present(
        {
            "ranFunctionID": function.id,
            "ranFunctionDefinition": function.definition,
            "ranFunctionRevision": function.revision,
            "ranFunctionOID": function.oid or (NO_OID if version == 2 else None),
        }
    )


def _read_function(tree: Tree) -> RanFunction:
    oid = tree.get("ranFunctionOID")
    return RanFunction(
        tree["ranFunctionID"],
        tree["ranFunctionDefinition"],
        tree["ranFunctionRevision"],
        None if oid == NO_OID else oid,
    )


def _write_action(action: Action, version: Version) -> Tree:
    tree = {"ricActionID": action.id, "ricActionType": action.type}
    if action.subsequent:
        kind, wait = action.subsequent
        wait = "w1ms" if version == 2 and wait == "zero" else wait
        tree["ricSubsequentAction"] = {"type": kind, "timeToWait": wait}
    return present({**tree, "ricActionDefinition": action.definition})


def _read_action(tree: Tree) -> Action:
    then = tree.get("ricSubsequentAction")
    return Action(
        tree["ricActionID"],
        tree.get("ricActionDefinition"),
        tree["ricActionType"],
        then and (then["type"], then["timeToWait"]),
    )


def _write_component_id(component: ComponentId) -> Tree:
    name = component.name
    body: Tree
    if not isinstance(name, tuple):
        body = {"name": name}
    elif component.interface == "xn":
        body = {"name": (name[0].kind, _write_identity(name[0]))}
    else:
        body = {node.kind: _write_identity(node) for node in name}
    return {"interface": component.interface, "componentID": (component.interface, body)}


def _read_component_id(tree: Tree) -> ComponentId:
    interface, body = tree["componentID"]
    if interface == "xn":
        return ComponentId(interface, (_read_identity(*body["name"]),))
    if interface == "x2":
        return ComponentId(interface, tuple(_read_identity(*node) for node in body.items()))
    return ComponentId(interface, body["name"])


def _write_component(component: Component, _: Version) -> Tree:
    parts = {"requestPart": component.request, "responsePart": component.response}
    return {**_write_component_id(component.id), "configuration": parts}


def _read_component(tree: Tree) -> Component:
    parts = tree["configuration"]
    return Component(_read_component_id(tree), parts["requestPart"], parts["responsePart"])


def _write_component_ack(pair: tuple[ComponentId, Cause | None], version: Version) -> Tree:
    component, cause = pair
    ack = {"outcome": "failure", "cause": _write_cause(cause, version)} if cause else None
    return {**_write_component_id(component), "ack": ack or {"outcome": "success"}}


def _read_component_ack(tree: Tree) -> tuple[ComponentId, Cause | None]:
    ack = tree["ack"]
    failed = ack["outcome"] != "success"
    return _read_component_id(tree), _read_cause(ack.get("cause", (None, None))) if failed else None


def _write_ack_request(ack: str, version: Version) -> Tree:
    # E2AP 2 cannot ask for failures alone; asking for both loses nothing.
    return "ack" if version == 2 and ack == "nAck" else ack


def _known(value: Tree) -> Tree:
    if value is None:
        raise E2Error("an IE holds a value of a later E2AP version")
    return value


PLAIN = Form(lambda value, _: value, _known)
CAUSE = Form(_write_cause, _read_cause)
NODE = Form(_write_node, read_node)
ACK_REQUEST = Form(_write_ack_request, _known)
TIME_TO_WAIT = Form(lambda seconds, _: f"v{seconds}s", lambda name: name and int(name[1:-1]))
REQUEST = Form(
    lambda request, _: {"ricRequestorID": request.requestor, "ricInstanceID": request.instance},
    lambda tree: RequestId(tree["ricRequestorID"], tree["ricInstanceID"]),
)
RIC = Form(
    lambda ric, _: {"plmn": ric.plmn, "ric-ID": to_bits(ric.id, 20)},
    lambda tree: RicId(tree["plmn"], from_bits(tree["ric-ID"])),
)
_REVISION = Form(
    lambda pair, _: {"ranFunctionID": pair[0], "ranFunctionRevision": pair[1]},
    lambda tree: (tree["ranFunctionID"], tree["ranFunctionRevision"]),
)
_ACTION_ID = Form(lambda action, _: {"ricActionID": action}, lambda tree: tree["ricActionID"])
REVISIONS = items(6, "ignore", _REVISION)
FUNCTION_CAUSES = items(7, "ignore", _with_cause("ranFunctionID"))
FUNCTIONS = items(8, "ignore", Form(_write_function, _read_function))
ADMITTED = items(14, "ignore", _ACTION_ID)
NOT_ADMITTED = items(16, "ignore", _with_cause("ricActionID"))
ACTIONS = items(19, "ignore", Form(_write_action, _read_action))
COMPONENTS = items(51, "reject", Form(_write_component, _read_component))
COMPONENT_ACKS = items(53, "reject", Form(_write_component_ack, _read_component_ack))
DETAILS = Form(
    lambda pair, version: {
        "ricEventTriggerDefinition": pair[0],
        "actions": ACTIONS.write(pair[1], version),
    },
    lambda tree: (tree["ricEventTriggerDefinition"], ACTIONS.read(tree["actions"])),
)
