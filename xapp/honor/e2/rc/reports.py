"""E2SM-RC's report styles 1 (message copy), 4 (UE information) and 5 (on demand)."""

from collections.abc import Mapping, Sequence
from enum import Enum
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from honor._core import copy_values
from honor.cells import Cell
from honor.e2.codec import E2Error, Tree, from_cgi, present, to_cgi
from honor.e2.kpm import format_of
from honor.e2.rc import SCHEMA
from honor.e2.ue import UeId

MESSAGE_COPY, UE_INFORMATION, ON_DEMAND = 1, 4, 5
RRC_MESSAGE, UE_ID, COPY_CELL = 3, 4, 6  # RAN parameters of a message copy
STATE, UE_CELL = 202, 400  # Of UE information
UE_CONTEXTS, NEIGHBOUR_TABLES = 1, 3  # Of an on demand report
CONNECTED, INACTIVE, IDLE = range(3)

Values: TypeAlias = Mapping[int, int | bytes]
"""RAN parameters by id."""

_INTEGER, _OCTETS = b"\x28\x80", b"\x2a\x00"  # An element with key flag false, of this type
# The table demands a carrier, which nothing here reads: band n78 at 3.65 GHz.
_ARFCN = {"arfcn": 643_296}
_NEIGHBOUR = {
    "tac": b"\0\0\1",
    "mode": "tdd",
    "frequency": {"arfcn": _ARFCN, "bands": [{"band": 78, "sulBands": []}]},
    "xnEstablished": "false",
    "handoverValidated": "false",
    "version": 1,
}


class Trigger(Enum):
    """Each value is the condition id under which we ask for it, and which a header echoes."""

    MEASUREMENT_REPORT = 1
    RRC_STATE = 2
    RECONFIGURATION_COMPLETE = 3
    REESTABLISHMENT_COMPLETE = 4
    F1_MESSAGE = 5
    ON_DEMAND = None

    @property
    def style(self) -> int:
        others = {Trigger.RRC_STATE: UE_INFORMATION, Trigger.ON_DEMAND: ON_DEMAND}
        return others.get(self, MESSAGE_COPY)


def _uplink(message_id: int) -> Tree:
    """Message ids count UL-DCCH's alternatives from 1."""
    return "rrc", {"message": {"class": ("nR", "uL-DCCH"), "messageID": message_id}}


_CONDITIONS = {
    Trigger.MEASUREMENT_REPORT: _uplink(1),
    Trigger.RECONFIGURATION_COMPLETE: _uplink(2),
    Trigger.REESTABLISHMENT_COMPLETE: _uplink(4),
    Trigger.F1_MESSAGE: ("interface", {"type": "f1"}),
    Trigger.RRC_STATE: ("rrcState", {"states": [{"stateChangedTo": "any"}]}),
}


class Item(NamedTuple):
    """A message copy, or what is reported of one UE."""

    ue: UeId | None
    values: Values


class CellTable(NamedTuple):
    pci: int
    neighbours: Mapping[Cell, int]
    """Each with its PCI."""


class Contexts(NamedTuple):
    """An on demand report."""

    ues: Sequence[tuple[UeId, Cell]]
    tables: Mapping[Cell, CellTable]


def encode_trigger(trigger: Trigger) -> bytes:
    """One condition alone: OAI's agent aborts on a direction, a UE filter or a logical OR."""
    body: Tree = {"onDemand": "true"}
    if trigger is not Trigger.ON_DEMAND:
        body = {"conditions": [{"conditionID": trigger.value, "type": _CONDITIONS[trigger]}]}
    return SCHEMA.encode("E2SM-RC-EventTrigger", {"formats": (f"format{trigger.style}", body)})


def decode_trigger(data: bytes) -> tuple[Trigger, int | None]:
    """With the subscriber's condition id."""
    form, body = SCHEMA.decode("E2SM-RC-EventTrigger", data)["formats"]
    if form == "format5" and len(body) == 1:
        return Trigger.ON_DEMAND, None
    for trigger, condition in _CONDITIONS.items():
        id_ = body["conditions"][0]["conditionID"] if form == f"format{trigger.style}" else 0
        if 0 < id_ < 65536 and body == {"conditions": [{"conditionID": id_, "type": condition}]}:
            return trigger, id_
    raise E2Error("this RC event trigger is not supported")


def encode_action(style: int, parameters: Sequence[int]) -> bytes:
    body = {"ranP-List": [{"ranParameter-ID": id_} for id_ in parameters]}
    tree = {"ric-Style-Type": style, "formats": ("format1", body)}
    return SCHEMA.encode("E2SM-RC-ActionDefinition", tree)


def decode_action(data: bytes) -> tuple[int, tuple[int, ...]]:
    """The report style, and the parameters to report."""
    tree = SCHEMA.decode("E2SM-RC-ActionDefinition", data)
    listed = format_of(tree, "RC action definition", "format1")["ranP-List"]
    return tree["ric-Style-Type"], tuple(item["ranParameter-ID"] for item in listed)


@lru_cache(maxsize=64)
def encode_header(condition_id: int | None) -> bytes:
    tree = {"formats": ("format1", present({"conditionID": condition_id}))}
    return SCHEMA.encode("E2SM-RC-IndicationHeader", tree)


@lru_cache(maxsize=64)
def decode_header(data: bytes) -> int | None:
    tree = SCHEMA.decode("E2SM-RC-IndicationHeader", data)
    condition_id: int | None = format_of(tree, "RC header", "format1").get("conditionID")
    return condition_id


def encode_ue_id(ue: UeId) -> bytes:
    return SCHEMA.encode("UEID", ue.tree)


@lru_cache(maxsize=4096)  # Every report of a UE holds the same octets.
def decode_ue_id(data: bytes) -> UeId:
    return UeId.of(SCHEMA.decode("UEID", data))


def encode_copy(values: Values) -> bytes:
    """Format 1. A UE id is the parameter `UE_ID`."""
    elements = []
    for id_, value in values.items():  # By hand, as `copy_values` reads it.
        if isinstance(value, int):
            size = (max(value, ~value).bit_length() + 8) // 8
            kind, content = _INTEGER, value.to_bytes(size, signed=True)
        else:
            kind, content = _OCTETS, value
        if len(content) >= 128 or not 0 < id_ <= 65536:
            break
        head = (id_ - 1).to_bytes(2) if id_ <= 256 else b"\x10" + (id_ - 1).to_bytes(2)
        elements.append(head + kind + len(content).to_bytes(1) + content)
    if values and len(elements) == len(values):
        return (len(values) - 1).to_bytes(3) + b"".join(elements)
    return _encode("format1", {"ranP-List": _parameters(values)})


def encode_ue_information(ue: UeId, values: Values) -> bytes:
    return _encode("format2", {"ues": [{"ueID": ue.tree, "ranP-List": _parameters(values)}]})


def encode_contexts(contexts: Contexts) -> bytes:
    def cell_item(cell: Cell, table: CellTable) -> Tree:
        listed = [
            ("nR", {"cell": to_cgi(neighbour), "pci": pci, **_NEIGHBOUR})
            for neighbour, pci in table.neighbours.items()
        ]
        whole = {"pci": ("nR", table.pci), "arfcn": ("nR", {"arfcn": 0}), "neighbours": listed}
        return present({"cell": ("nR-CGI", to_cgi(cell)), "table": whole if listed else None})

    ues = [{"ueID": ue.tree, "cell": ("nR-CGI", to_cgi(cell))} for ue, cell in contexts.ues]
    cells = [cell_item(*item) for item in contexts.tables.items()]
    return _encode("format4", {"ues": ues, "cells": cells})


def _encode(form: str, body: Tree) -> bytes:
    return SCHEMA.encode("E2SM-RC-IndicationMessage", {"formats": (form, body)})


def _parameters(values: Values) -> Tree:
    def element(value: int | bytes) -> Tree:
        return {"value": ("valueInt" if isinstance(value, int) else "valueOctS", value)}

    return [
        {"ranParameter-ID": id_, "valueType": ("elementFalse", element(value))}
        for id_, value in values.items()
    ]


def decode_message(data: bytes) -> list[Item] | Contexts:
    values = copy_values(data)
    if values is None:
        tree = SCHEMA.decode("E2SM-RC-IndicationMessage", data)
        body = format_of(tree, "RC message", "format1", "format2", "format4")
        if "cells" in body:
            return _read_contexts(body)
        if "ues" in body:
            return [Item(UeId.of(ue["ueID"]), values_of(ue["ranP-List"])) for ue in body["ues"]]
        values = values_of(body["ranP-List"])
    ue_id = values.get(UE_ID)
    return [Item(decode_ue_id(ue_id) if isinstance(ue_id, bytes) else None, values)]


def values_of(parameters: Tree) -> dict[int, int | bytes]:
    """The integers and octet strings among them."""
    values = {}
    for parameter in parameters:
        form, body = parameter["valueType"]
        kind, value = body.get("value", (None, None)) if str(form)[:7] == "element" else (None, 0)
        if kind in ("valueInt", "valueOctS"):
            values[parameter["ranParameter-ID"]] = value if kind == "valueInt" else bytes(value)
    return values


def _read_contexts(body: Tree) -> Contexts:
    def is_nr(choice: Tree) -> bool:
        return choice[0] in ("nR", "nR-CGI")

    tables = {
        from_cgi(item["cell"][1]): CellTable(
            item["table"]["pci"][1],
            {from_cgi(n["cell"]): n["pci"] for _, n in filter(is_nr, item["table"]["neighbours"])},
        )
        for item in body["cells"]
        if is_nr(item["cell"]) and "table" in item and is_nr(item["table"]["pci"])
    }
    ues = [
        (UeId.of(ue["ueID"]), from_cgi(ue["cell"][1])) for ue in body["ues"] if is_nr(ue["cell"])
    ]
    return Contexts(ues, tables)


def cell_octets(cell: Cell) -> bytes:
    """A cell global id as a RAN parameter: the CGI in aligned PER."""
    return (cell << 4).to_bytes(9)


def cell_of(value: int | bytes | None) -> Cell | None:
    is_nr_cgi = isinstance(value, bytes) and len(value) in (8, 9) and not any(value[:-8])
    return int.from_bytes(value) >> 4 if isinstance(value, bytes) and is_nr_cgi else None
