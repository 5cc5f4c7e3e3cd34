"""O-RAN's A1 policy type ORAN_TrafficSteeringPreference (A1TD 6.3.4.2 and 7.2.3).

Version 2.0.0 names a UE by its RAN UE id alone, and 5.0.0 by one of several global ids. Both are
taken, with the ids that E2 reports carry for a UE on NR.
"""

from collections.abc import Set
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from honor.cells import NCI_BITS, Cell, nr_cgi
from honor.controller.preferences import Kind
from honor.errors import InputError
from honor.ric.settings import DEFAULT_PREFERENCE_TYPE
from honor.service.a1.policy_type import MAX_CELLS
from honor.service.schema import json_schema

MAX_STATEMENTS = 64
_NO_SD = "ffffff"  # TS 23.003 28.4.2

RanUeId = Annotated[str, Field(pattern="^[A-Fa-f0-9]{16}$")]


class _Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", frozen=True, strict=True)


class PlmnId(_Part):
    mcc: str = Field(pattern="^[0-9]{3}$")
    mnc: str = Field(pattern="^[0-9]{2,3}$")

    @property
    def octets(self) -> bytes:
        """TS 38.413 9.3.3.5: two digits to an octet, the first in its low half."""
        digits = self.mcc + self.mnc.rjust(3, "f")
        return bytes.fromhex("".join(digits[at + 1] + digits[at] for at in (0, 2, 4)))


class NrCellIdentity(_Part):
    nci: int = Field(alias="ncI", ge=0, le=2**NCI_BITS - 1)


class CellId(_Part):
    plmn_id: PlmnId
    c_id: NrCellIdentity

    @property
    def cell(self) -> Cell:
        return nr_cgi(self.plmn_id.octets, self.c_id.nci)


class SliceId(_Part):
    sst: int = Field(ge=0, le=255)
    sd: str = Field(_NO_SD, pattern="^[A-Fa-f0-9]{6}$")
    plmn_id: PlmnId


class QosId(_Part):
    five_qi: int = Field(alias="5qI", ge=1, le=256)


class Guami(_Part):
    plmn_id: PlmnId
    amf_region_id: str = Field(pattern="^[A-Fa-f0-9]{2}$")
    amf_set_id: str = Field(pattern="^[0-3][A-Fa-f0-9]{2}$")
    amf_pointer: str = Field(pattern="^[0-3][A-Fa-f0-9]$")


class GuAmfUeNgapId(_Part):
    guami: Guami = Field(alias="guAmI")
    amf_ue_ngap_id: int = Field(ge=0, le=2**40 - 1)


class GnbId(_Part):
    gnb_id_length: int = Field(ge=22, le=32)
    gnb_id_value: int = Field(ge=0, le=2**32 - 1)


class GlobalGnbId(_Part):
    plmn_id: PlmnId
    gnb_id: GnbId

    def has(self, cell: Cell) -> bool:
        """TS 38.300 8.2: an NCI starts with the id of its gNB."""
        own_bits = NCI_BITS - self.gnb_id.gnb_id_length
        first = nr_cgi(self.plmn_id.octets, self.gnb_id.gnb_id_value << own_bits)
        return first >> own_bits == cell >> own_bits


class GuRanUeId(_Part):
    global_gnb_id: GlobalGnbId
    ran_ue_id: RanUeId


class ByAmf(_Part):
    gu_amf_ue_ngap_id: GuAmfUeNgapId


class ByGnb(_Part):
    gu_ran_ue_id: GuRanUeId


UeName = RanUeId | ByAmf | ByGnb


class Scope(_Part):
    model_config = ConfigDict(
        json_schema_extra={"anyOf": [{"required": ["ueId"]}, {"required": ["sliceId"]}]}
    )

    ue_id: UeName | None = None
    slice_id: SliceId | None = None
    qos_id: QosId | None = None
    cell_id: CellId | None = None

    @model_validator(mode="after")
    def _names_someone(self) -> Self:
        if self.ue_id is None and self.slice_id is None:
            raise ValueError("give ueId for one UE, or sliceId for all")
        return self


class TspResource(_Part):
    cell_id_list: tuple[CellId, ...] = Field(min_length=1, max_length=MAX_CELLS)
    preference: Kind
    primary: bool | None = None


class TrafficSteeringPreference(_Part):
    """The cells that one UE, or all of a slice, shall use, prefer, avoid or not use."""

    scope: Scope
    tsp_resources: tuple[TspResource, ...] = Field(min_length=1, max_length=MAX_STATEMENTS)

    def check(self, slices: Set[str], five_qis: Set[int]) -> None:
        """A handover moves a whole UE, so refuse a scope that might take in only some of them."""
        if one := self.scope.slice_id:
            named = f"{one.sst:02x}{one.sd.lower()}".removesuffix(_NO_SD)
            if {text.lower().removesuffix(_NO_SD) for text in slices} != {named}:
                raise InputError(
                    f"scope.sliceId is the slice {named}, and the steered UEs are those of "
                    f"{' and '.join(sorted(slices))}: see `slice` in node_settings"
                )
        if self.scope.qos_id and self.scope.qos_id.five_qi not in five_qis:
            raise InputError(
                "scope.qosId: the reports do not say which UEs have a flow of 5QI "
                f"{self.scope.qos_id.five_qi}. If all do, add it to the setting a1_5qis"
            )
        if any(resource.primary is False for resource in self.tsp_resources):
            raise InputError("primary: false is about secondary cells, which are not chosen here")


def preference_type(type_id: int = DEFAULT_PREFERENCE_TYPE) -> dict[str, Any]:
    """The body that creates the type. The OSC's mediator knows a type only by a number."""
    return {
        "name": "ORAN_TrafficSteeringPreference",
        "description": "O-RAN's traffic steering preference, as the HONOR handover xApp takes it",
        "policy_type_id": type_id,
        "create_schema": json_schema(TrafficSteeringPreference),
    }
