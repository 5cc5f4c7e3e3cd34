"""A UE's identity in the service models."""

from collections.abc import Hashable
from dataclasses import dataclass

from honor.e2.codec import E2Error, Tree, from_bits, present, to_bits

_NGAP_ID_BITS = 40
MAX_ISSUERS = 4096


@dataclass(frozen=True, slots=True)
class UeId:
    """Kept whole, as a node reported it, so that a control can echo it."""

    form: str
    members: Tree

    @classmethod
    def of(cls, tree: Tree) -> "UeId":
        form, members = tree  # Both None for a form that a later version added.
        return cls(form or "unknown", members or {})

    @property
    def amf_ue_ngap_id(self) -> int | None:
        """`None` in the forms of a DU, a CU-UP and LTE, which do not know it."""
        value: int | None = self.members.get("amf-UE-NGAP-ID")
        return None if value is None or value >> _NGAP_ID_BITS else value

    @property
    def guami(self) -> tuple[bytes, int, int, int]:
        """The PLMN, and the AMF's region, set and pointer."""
        guami = self.members["guami"]
        region, amf_set = from_bits(guami["aMFRegionID"]), from_bits(guami["aMFSetID"])
        return guami["plmn"], region, amf_set, from_bits(guami["aMFPointer"])

    @property
    def f1ap_ids(self) -> list[int]:
        return [item["gNB-CU-UE-F1AP-ID"] for item in self.members.get("f1apIDs", ())]

    @property
    def e1ap_ids(self) -> list[int]:
        return [item["gNB-CU-CP-UE-E1AP-ID"] for item in self.members.get("e1apIDs", ())]

    @property
    def tree(self) -> Tree:
        return self.form, self.members


class Vehicles:
    """Tells apart the UEs of several AMFs or CUs, each of which gives out its own ids.

    The UEs of the first keep their ids. Each further one adds another 2**40 to those of its UEs.
    """

    def __init__(self) -> None:
        self._offsets: dict[Hashable, int] = {}

    def number_of(self, ue: UeId) -> int | None:
        ngap_id = ue.amf_ue_ngap_id
        if ngap_id is None:
            return None
        return self.number_in(tuple(ue.members["guami"].values()), ngap_id)

    def number_in(self, issuer: Hashable, id_: int) -> int:
        if issuer not in self._offsets:
            if len(self._offsets) >= MAX_ISSUERS:
                raise E2Error(f"the UEs' ids come from over {MAX_ISSUERS} AMFs and CUs")
            self._offsets[issuer] = len(self._offsets) << _NGAP_ID_BITS
        return self._offsets[issuer] | id_


def gnb_ue_id(
    amf_ue_ngap_id: int,
    plmn: bytes,
    f1ap_id: int | None = None,
    ran_ue_id: bytes | None = None,
    amf: tuple[int, int, int] = (1, 1, 0),
) -> UeId:
    """The gNB form. `amf` is the region, set and pointer of the GUAMI."""
    guami = {
        "plmn": plmn,
        "aMFRegionID": to_bits(amf[0], 8),
        "aMFSetID": to_bits(amf[1], 10),
        "aMFPointer": to_bits(amf[2], 6),
    }
    members = {
        "amf-UE-NGAP-ID": amf_ue_ngap_id,
        "guami": guami,
        "f1apIDs": None if f1ap_id is None else [{"gNB-CU-UE-F1AP-ID": f1ap_id}],
        "ran-UEID": ran_ue_id,
    }
    return UeId("gNB-UEID", present(members))
