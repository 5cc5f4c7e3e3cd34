"""What a CU's file tells. A reader gives these beside the xApp, or a forwarder from afar."""

from typing import Annotated, Literal, Protocol, TypeAlias

from pydantic import Field
from pydantic.dataclasses import dataclass

from honor.cells import NCI_BITS
from honor.e2.rrc import PCI_COUNT, MeasurementReport
from honor.events import EventKind

Stack: TypeAlias = Literal["oai", "ocudu"]
UeNumber: TypeAlias = Annotated[int, Field(ge=0, lt=2**40)]
"""What the stack's control finds a UE by: OAI's CU UE ID, or OCUDU's AMF UE NGAP id."""
Age: TypeAlias = Annotated[float, Field(ge=0, le=1e10)]
Nci: TypeAlias = Annotated[int, Field(ge=0, lt=2**NCI_BITS)]


@dataclass(frozen=True, slots=True)
class Measured:
    ue: UeNumber
    report: MeasurementReport
    age_s: Age
    type: Literal["measured"] = "measured"


@dataclass(frozen=True, slots=True)
class Happened:
    ue: UeNumber
    kind: EventKind
    age_s: Age
    target: Nci | None = None
    type: Literal["happened"] = "happened"


@dataclass(frozen=True, slots=True)
class Cells:
    """All cells of the CU."""

    pcis: dict[Nci, Annotated[int, Field(ge=0, lt=PCI_COUNT)]]
    type: Literal["cells"] = "cells"


@dataclass(frozen=True, slots=True)
class Skipped:
    """A report that cannot be used."""

    reason: Literal["undecodable", "unknown_ue", "late"]
    advice: Annotated[str, Field(max_length=1000)]
    type: Literal["skipped"] = "skipped"


Entry: TypeAlias = Measured | Happened | Cells | Skipped


class Feed(Protocol):
    @property
    def problem(self) -> str | None:
        """Why nothing can be read, as of the last `read`."""

    def read(self) -> list[Entry]:
        """What is new, the oldest first. It never waits."""

    def close(self) -> None: ...
