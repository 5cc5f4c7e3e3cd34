"""What the xApp asks of a near-RT RIC. Nothing above this knows how a platform carries it."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

from aiohttp import web

from honor.decision import Control
from honor.e2.dialect import Dialect, NodeInfo
from honor.e2.e2ap.messages import Action, RequestId
from honor.e2.ue import UeId

CONNECTED = "CONNECTED"

ReportProblem = Callable[[str, object | None], None]
"""Takes a topic and what is wrong with it, or `None` once it is well."""
State = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Request:
    """One E2 subscription that we want of a node."""

    node: str
    function: int
    trigger: bytes
    actions: tuple[Action, ...]

    def __post_init__(self) -> None:
        if not self.actions:
            raise ValueError(f"a subscription to {self.node} has no action")


class SubscriptionStatus(NamedTuple):
    """Of all subscriptions to one node."""

    state: str | None = None
    """The least advanced: `waiting`, `requested` or `active`."""
    error: str | None = None


class E2Message(NamedTuple):
    """An E2AP PDU from a node, not yet decoded."""

    node: str
    subscription: int
    pdu: bytes


@dataclass(frozen=True, slots=True)
class Command:
    """One control, ready to send."""

    control: Control
    node: Dialect
    ue: UeId
    request: RequestId
    pdu: bytes


@dataclass(frozen=True, slots=True)
class Finding:
    """One line of `honor doctor`. Without a topic, it has that of its check."""

    verdict: Literal["ok", "note", "fail"]
    topic: str
    text: str


class Listener(NamedTuple):
    """A RIC calls these on the event loop."""

    indication: Callable[[E2Message], None]
    answer: Callable[[E2Message], None]
    """A node's acknowledgement or failure of a control."""
    alive: Callable[[], bool]
    """The platform's health check. It comes after all that the platform sent before it."""


class PolicyId(NamedTuple):
    type: int
    instance: str


class PolicyChange(NamedTuple):
    id: PolicyId
    text: str | None
    """JSON, or `None` for a deletion."""


class A1(ABC):
    @abstractmethod
    async def serve(self, apply: Callable[[PolicyChange], Awaitable[str | None]]) -> None:
        """Pass on the existing policies and then each change. `apply` returns its refusal."""

    @abstractmethod
    def ask_again(self) -> None:
        """Have the existing policies passed on once more."""

    @abstractmethod
    async def policies(self) -> dict[PolicyId, str] | None:
        """The JSON of those that exist now, or `None` if the platform cannot say."""

    @abstractmethod
    def answer(self, change: PolicyChange, refusal: str | None) -> None:
        """Say what became of a change that only `policies` showed."""


class StoreError(Exception):
    pass


class Store(Protocol):
    """One JSON object that outlives a restart."""

    tried: asyncio.Event
    """The first attempt to read has ended, well or badly."""

    async def keep(
        self, restore: Callable[[bytes], Awaitable[None]], current: Callable[[], State]
    ) -> None:
        """Restore once, as soon as possible, and then follow every change."""


class Ric(ABC):
    """Its calls raise `PlatformError` where the platform is away, and are then tried again."""

    inventory = "RIC"
    """What the platform calls the part that lists its nodes."""
    a1: A1 | None = None
    store: Store | None = None

    @abstractmethod
    def joined(
        self, listener: Listener, http_port: int
    ) -> AbstractAsyncContextManager[Sequence[Awaitable[None]]]:
        """Gives the loops to run meanwhile. On exit, nothing of ours is left on the platform."""

    @abstractmethod
    async def nodes(self) -> Mapping[str, str]:
        """Every node that the RIC has met, with `CONNECTED` or another state."""

    @abstractmethod
    async def node(self, name: str) -> NodeInfo: ...

    @abstractmethod
    def subscribe(self, requests: Mapping[Request, float]) -> None:
        """Keep just these standing. Each is made anew after that many seconds without `heard`."""

    @abstractmethod
    def request_of(self, indication: E2Message) -> Request | None:
        """`None` unless it belongs to a subscription of ours that stands."""

    @abstractmethod
    def heard(self, indication: E2Message) -> None:
        """It was usable."""

    @abstractmethod
    def subscription(self, node: str) -> SubscriptionStatus: ...

    @abstractmethod
    def control(self, command: Command, lost: Callable[[str], None]) -> None:
        """Returns at once. `lost` gets the cause, now or later, if it does not reach its node."""

    def reaches(self, node: str) -> bool:
        """False if it is known beforehand that a control would be lost."""
        return True

    def control_instance(self, node: str) -> int:
        """The RIC instance id under which the answer to a control finds us."""
        return 0

    def cannot_serve(self, name: str) -> str | None:
        """Why this platform cannot carry that node's messages, if it cannot."""
        return None

    def cannot_control(self, node: Dialect) -> str | None:
        return None

    def http_routes(self) -> list[web.RouteDef]:
        """What the platform calls on the xApp's HTTP port."""
        return []

    def status(self) -> dict[str, Any]:
        """Its own keys in the xApp's status."""
        return {"subscription_renewals": 0}

    def checks(self) -> Mapping[str, Awaitable[list[Finding]]]:
        """For `honor doctor`, by topic. They only read, and need no `joined`."""
        return {}

    @abstractmethod
    async def aclose(self) -> None: ...
