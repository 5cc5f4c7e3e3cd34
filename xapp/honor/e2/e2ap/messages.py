"""The E2AP messages, as values that do not depend on the protocol's version."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Version: TypeAlias = Literal[1, 2]
"""E2AP's major version. Version 3 writes these messages as version 2 does."""


@dataclass(frozen=True, slots=True)
class Cause:
    """In the words of E2AP 2, such as `ricRequest` and `action-not-supported`."""

    group: str
    value: str

    def __str__(self) -> str:
        return f"{self.group}: {self.value}"


FUNCTION_ID_INVALID = Cause("ricRequest", "ran-function-id-invalid")
ACTION_NOT_SUPPORTED = Cause("ricRequest", "action-not-supported")
DUPLICATE_ACTION = Cause("ricRequest", "duplicate-action")
REQUEST_ID_UNKNOWN = Cause("ricRequest", "request-id-unknown")
CONTROL_MESSAGE_INVALID = Cause("ricRequest", "control-message-invalid")
CONTROL_FAILED_TO_EXECUTE = Cause("ricRequest", "control-failed-to-execute")
TRANSFER_SYNTAX_ERROR = Cause("protocol", "transfer-syntax-error")
UNSPECIFIED = Cause("misc", "unspecified")


@dataclass(frozen=True, slots=True)
class RequestId:
    requestor: int
    instance: int


@dataclass(frozen=True, slots=True)
class NodeId:
    plmn: bytes
    id: int
    bits: int = 32
    kind: Literal["gNB", "en-gNB", "ng-eNB", "eNB"] = "gNB"
    du_id: int | None = None
    cu_up_id: int | None = None


@dataclass(frozen=True, slots=True)
class RicId:
    plmn: bytes
    id: int


@dataclass(frozen=True, slots=True)
class RanFunction:
    id: int
    definition: bytes
    revision: int = 1
    oid: str | None = None


@dataclass(frozen=True, slots=True)
class ComponentId:
    interface: str
    """`ng`, `xn`, `e1`, `f1`, `w1`, `s1` or `x2`."""
    name: str | int | tuple[NodeId, ...]
    """The AMF's or MME's name, the DU's or CU-UP's id, or the neighbour's ids on Xn and X2."""


@dataclass(frozen=True, slots=True)
class Component:
    """One of a node's RAN interfaces, with the 3GPP messages that set it up."""

    id: ComponentId
    request: bytes = b""
    response: bytes = b""


@dataclass(frozen=True, slots=True)
class Action:
    id: int
    definition: bytes | None
    type: str = "report"
    subsequent: tuple[str, str] | None = None
    """The subsequent action's type and its time to wait."""


@dataclass(frozen=True, slots=True)
class SetupRequest:
    node: NodeId
    functions: tuple[RanFunction, ...]
    components: tuple[Component, ...] = ()
    transaction: int = 0


@dataclass(frozen=True, slots=True)
class SetupResponse:
    ric: RicId
    accepted: tuple[tuple[int, int], ...] = ()
    """Function ids with their revisions."""
    rejected: tuple[tuple[int, Cause], ...] = ()
    components: tuple[tuple[ComponentId, Cause | None], ...] = ()
    """Each component of the request, with the cause if it failed."""
    transaction: int = 0


@dataclass(frozen=True, slots=True)
class SetupFailure:
    cause: Cause
    time_to_wait_s: int | None = None
    transaction: int = 0


@dataclass(frozen=True, slots=True)
class SubscriptionRequest:
    request: RequestId
    function: int
    trigger: bytes
    actions: tuple[Action, ...]


@dataclass(frozen=True, slots=True)
class SubscriptionResponse:
    request: RequestId
    function: int
    admitted: tuple[int, ...]
    not_admitted: tuple[tuple[int, Cause], ...] = ()


@dataclass(frozen=True, slots=True)
class SubscriptionFailure:
    request: RequestId
    function: int
    cause: Cause
    not_admitted: tuple[tuple[int, Cause], ...] = ()
    """E2AP 1 gives a cause per action. `cause` is then the first of them."""


@dataclass(frozen=True, slots=True)
class SubscriptionDeleteRequest:
    request: RequestId
    function: int


@dataclass(frozen=True, slots=True)
class SubscriptionDeleteResponse:
    request: RequestId
    function: int


@dataclass(frozen=True, slots=True)
class SubscriptionDeleteFailure:
    request: RequestId
    function: int
    cause: Cause


@dataclass(slots=True, unsafe_hash=True)  # Frozen, it would cost more to make than to decode.
class Indication:
    request: RequestId
    function: int
    action: int
    header: bytes
    message: bytes
    sequence_number: int | None = None
    type: str = "report"
    call_process: bytes | None = None


@dataclass(frozen=True, slots=True)
class ControlRequest:
    request: RequestId
    function: int
    header: bytes
    message: bytes
    ack: str | None = "ack"
    """`ack`, `noAck`, `nAck` (E2AP 1: answer failures only), or left out."""
    call_process: bytes | None = None


@dataclass(frozen=True, slots=True)
class ControlAcknowledge:
    request: RequestId
    function: int
    call_process: bytes | None = None
    outcome: bytes | None = None


@dataclass(frozen=True, slots=True)
class ControlFailure:
    """Also what an E2AP 1 acknowledgement decodes to when its status is not success."""

    request: RequestId
    function: int
    cause: Cause
    call_process: bytes | None = None
    outcome: bytes | None = None


@dataclass(frozen=True, slots=True)
class ErrorIndication:
    cause: Cause | None = None
    request: RequestId | None = None
    function: int | None = None
    transaction: int | None = None


@dataclass(frozen=True, slots=True)
class ResetRequest:
    cause: Cause
    transaction: int = 0


@dataclass(frozen=True, slots=True)
class ResetResponse:
    transaction: int = 0


@dataclass(frozen=True, slots=True)
class ServiceQuery:
    accepted: tuple[tuple[int, int], ...] = ()
    transaction: int = 0


@dataclass(frozen=True, slots=True)
class ServiceUpdate:
    added: tuple[RanFunction, ...] = ()
    modified: tuple[RanFunction, ...] = ()
    deleted: tuple[tuple[int, int], ...] = ()
    transaction: int = 0


@dataclass(frozen=True, slots=True)
class ServiceUpdateAcknowledge:
    accepted: tuple[tuple[int, int], ...] = ()
    rejected: tuple[tuple[int, Cause], ...] = ()
    transaction: int = 0


Message: TypeAlias = (
    SetupRequest
    | SetupResponse
    | SetupFailure
    | SubscriptionRequest
    | SubscriptionResponse
    | SubscriptionFailure
    | SubscriptionDeleteRequest
    | SubscriptionDeleteResponse
    | SubscriptionDeleteFailure
    | Indication
    | ControlRequest
    | ControlAcknowledge
    | ControlFailure
    | ErrorIndication
    | ResetRequest
    | ResetResponse
    | ServiceQuery
    | ServiceUpdate
    | ServiceUpdateAcknowledge
)
