"""What a user may say about one E2 node, so that another vendor's needs no code."""

from pathlib import Path
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    field_validator,
    model_validator,
)

from honor.cells import NCI_BITS, Cell, format_cell, parse_cell
from honor.e2.rc import CellEncoding
from honor.errors import InputError

DialectName: TypeAlias = Literal["standard", "ns-o-ran", "orange", "rrc-copy", "oai", "ocudu"]
Measurement: TypeAlias = Literal[
    "sinr_db",
    "rsrp_dbm",
    "rsrq_db",
    "snr_db",
    "latency_ms",
    "tb_initial",
    "tb_total",
    "tb_qpsk",
    "tb_16qam",
    "tb_64qam",
    "packets_sent",
    "packets_delivered",
    "connected_ues",
]


def _cell(value: object) -> object:
    if isinstance(value, int) and value >> NCI_BITS:  # A Cell already, with its PLMN.
        return value
    try:
        return parse_cell(str(value))
    except InputError as error:
        raise ValueError(str(error)) from None


CellText: TypeAlias = Annotated[
    Cell,
    Field(ge=0, lt=2**60),
    BeforeValidator(_cell, json_schema_input_type=str),
    PlainSerializer(format_cell, return_type=str, when_used="json"),
]
WireName: TypeAlias = Annotated[str, Field(pattern=r"^[ -~]{1,150}$")]
_Number = BeforeValidator(lambda given: int(given) if str(given).isdecimal() else given)


class NodeSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    dialect: DialectName | None = Field(default=None, description="Left out, it is detected.")
    cells: tuple[CellText, ...] = Field(
        default=(), max_length=127, description="Left out, they are read from the node's E2 setup."
    )
    names: dict[Measurement, WireName | None] = Field(
        default={}, description="The node's own names. `null` leaves a measurement out."
    )
    latency_unit: Literal["s", "ms", "0.1ms", "us"] = "0.1ms"
    sinr_unit: Literal["dB", "ss-sinr", "ns-o-ran"] | None = Field(
        default=None,
        description="dB, TS 38.133's code, or ns-O-RAN's. Left out, it is the code under the "
        "standard's name, and dB under another.",
    )
    rsrp_unit: Literal["dBm", "ss-rsrp"] | None = Field(
        default=None, description="dBm, or TS 38.133's code. Left out, it follows the name."
    )
    rsrq_unit: Literal["dB", "ss-rsrq"] | None = Field(
        default=None, description="dB, or TS 38.133's code. Left out, it follows the name."
    )
    kpm_version: Annotated[Literal[2, 3, 4], _Number] | None = Field(
        default=None, description="Only 4 is asked for neighbour cells by their labels."
    )
    time_stamp: Literal["ntp", "arrival"] = Field(
        default="ntp",
        description="`arrival` ignores the stamp, for a node that does not write NTP time.",
    )
    target_cell: CellEncoding = Field(default="nr-cgi-9", description="For OAI, `nr-cgi-8`.")
    slice: str = Field(
        default="01",
        pattern=r"^[0-9a-fA-F]{2}([0-9a-fA-F]{6})?$",
        description="The vehicles' S-NSSAI in hex: the SST, then the SD if there is one.",
    )
    e2ap_version: Annotated[Literal[1, 2], _Number] = Field(
        default=2, description="What the RIC expects of a control."
    )
    anchor: bool | None = Field(
        default=None,
        description="Whether an ns-O-RAN node is the LTE one. Left out, it is detected.",
    )

    pcis: dict[CellText, Annotated[int, Field(ge=0, le=1007)]] = Field(
        default={}, max_length=4096, description="The PCI of each cell, whatever the node says."
    )
    neighbours: dict[CellText, tuple[CellText, ...]] = Field(
        default={},
        max_length=4096,
        description="For a serving cell, which cells its UEs mean where a PCI repeats.",
    )
    event_meas_ids: tuple[Annotated[int, Field(ge=1, le=64)], ...] = Field(
        default=(), description="RRC reports with these measurement ids are decided on at once."
    )
    report_file: Path | None = Field(
        default=None, description="OAI's nrRRC_stats.log, or the log of OCUDU's CU."
    )
    forwarder: str | None = Field(
        default=None,
        pattern=r"^([\w.-]+|\[[0-9a-fA-F:]+\]):[1-9]\d{0,4}$",
        description="In place of that file, the HOST:PORT of the `honor forward` that reads it.",
    )

    @property
    def has_report_feed(self) -> bool:
        return bool(self.report_file or self.forwarder)

    @model_validator(mode="after")
    def _one_feed(self) -> Self:
        if self.report_file and self.forwarder:
            raise ValueError("set report_file or forwarder, not both")
        if self.forwarder and int(self.forwarder.rpartition(":")[2]) > 65535:
            raise ValueError("forwarder: a port is at most 65535")
        return self

    @field_validator("cells")
    @classmethod
    def _distinct(cls, cells: tuple[Cell, ...]) -> tuple[Cell, ...]:
        for cell in cells:
            if cells.count(cell) > 1:
                raise ValueError(f"{format_cell(cell)} is listed twice")
        return cells
