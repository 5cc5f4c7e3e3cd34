"""The hot path of RC: whole PDUs with a message copy, known by the octets that do not change."""

from dataclasses import dataclass

from honor.e2 import quick
from honor.e2.rc.reports import RRC_MESSAGE, UE_ID, copy_places

_MAX_OCTETS = 1024
_SHAPES_OF_A_SIZE = 8


@dataclass(frozen=True, slots=True)
class Copy:
    """Where the parameters are, in every PDU of one shape."""

    fixed: int
    """The bits that are no id, sequence number or parameter, and next their values."""
    pattern: int
    function: int
    rrc_message: slice
    ue_id: slice
    others: tuple[tuple[int, slice, bool], ...]
    """Each with its id, and whether it is an integer."""

    def values(self, pdu: bytes) -> dict[int, int | bytes]:
        return {
            id_: int.from_bytes(pdu[place], signed=True) if is_integer else pdu[place]
            for id_, place, is_integer in self.others
        }


_shapes: dict[int, list[Copy]] = {}


def known_shape(pdu: bytes) -> Copy | None:
    if shapes := _shapes.get(len(pdu)):
        bits = int.from_bytes(pdu)
        for shape in shapes:
            if bits & shape.fixed == shape.pattern:
                return shape
    return None


def learn_shape(pdu: bytes) -> None:
    """If it is a copy of an RRC message with its UE's id."""
    indication = quick.indication(pdu)
    if len(pdu) > _MAX_OCTETS or indication is None or indication.call_process is not None:
        return
    places = copy_places(pdu, len(pdu) - len(indication.message)) or {}
    if any(id_ not in places or places[id_][1] for id_ in (RRC_MESSAGE, UE_ID)):
        return
    mask = bytearray(b"\xff" * len(pdu))
    for place in (*quick.changing_ids(pdu), *(place for place, _ in places.values())):
        mask[place] = bytes(len(mask[place]))
    fixed, message, ue_id = int.from_bytes(mask), places.pop(RRC_MESSAGE)[0], places.pop(UE_ID)[0]
    others = tuple((id_, *rest) for id_, rest in places.items())
    shape = Copy(fixed, int.from_bytes(pdu) & fixed, indication.function, message, ue_id, others)
    _shapes[len(pdu)] = [shape, *_shapes.get(len(pdu), ())][:_SHAPES_OF_A_SIZE]
