"""FlexRIC behind the `Ric` interface: the sockets, the timers and the reconnecting."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any, NamedTuple, cast

from honor.clock import Clock
from honor.e2 import e2ap, e42
from honor.e2.dialect import NodeInfo
from honor.e2.e2ap import messages as m
from honor.e2.names import node_name
from honor.e2.transport.sctp import require_sctp
from honor.errors import InputError
from honor.rest import PlatformError
from honor.ric.flexric.association import Association
from honor.ric.flexric.session import Session
from honor.ric.flexric.settings import FlexRicSettings
from honor.ric.interface import (
    CONNECTED,
    Command,
    E2Message,
    Finding,
    Listener,
    ReportProblem,
    Request,
    Ric,
    SubscriptionStatus,
)

TICK_S = 0.05
STALL_S = 0.5
RETRY_S = 1.0
FAREWELL_S = 5.0
LONGEST_FAREWELL_S = 300.0
MAX_PERIOD_MS = 10_000  # FlexRIC's agent aborts on a longer one.

log = logging.getLogger(__name__)


class _Connection(NamedTuple):
    association: Association
    session: Session


class FlexRic(Ric):
    inventory = "FlexRIC"

    def __init__(
        self, settings: FlexRicSettings, clock: Clock, report: ReportProblem, timeout_s: float
    ) -> None:
        if settings.e42_version is None:
            raise InputError(
                "e42_version is not set: give the E2AP version that FlexRIC was built for, "
                "which is 2 unless its E2AP_VERSION was changed. A wrong one aborts FlexRIC"
            )
        if settings.period_ms > MAX_PERIOD_MS:
            raise InputError(f"period_ms: FlexRIC's agent aborts above {MAX_PERIOD_MS}")
        if settings.e42_transport == "sctp":
            require_sctp("FlexRIC")
        self._settings = settings
        self._version = cast(e42.Version, settings.e42_version)
        self._clock = clock
        self._report = report
        limit_s = clock.patience_s(timeout_s)
        self._timeout_s = limit_s if limit_s < math.inf else None
        self._listener: Listener | None = None
        self._connection: _Connection | None = None
        self._wanted: Mapping[Request, float] = {}
        self._setups: Mapping[str, m.SetupRequest] = {}
        self._met: set[str] = set()
        self._away = ""
        self._tried = asyncio.Event()
        self._wake = asyncio.Event()
        self._earlier_renewals = 0

    @property
    def _session(self) -> Session | None:
        connection = self._connection
        return connection.session if connection and not connection.association.is_closed else None

    @asynccontextmanager
    async def joined(
        self, listener: Listener, http_port: int
    ) -> AsyncIterator[Sequence[Awaitable[None]]]:
        self._listener = listener
        try:
            yield [self._stay_connected(listener)]
        finally:
            await self._leave()

    async def nodes(self) -> Mapping[str, str]:
        if self._listener is None:
            self._setups = {node_name(setup.node): setup for setup in (await self._list()).nodes}
        else:
            await self._tried.wait()
            if (session := self._session) is None:
                raise PlatformError(self._away or "FlexRIC closed the association")
            self._setups = session.nodes.nodes
        self._met.update(self._setups)
        return {name: CONNECTED if name in self._setups else "DISCONNECTED" for name in self._met}

    async def node(self, name: str) -> NodeInfo:
        setup = self._setups[name]
        f1_setups = tuple(part.request for part in setup.components if part.id.interface == "f1")
        return NodeInfo(name, setup.node, setup.functions, f1_setups)

    def subscribe(self, requests: Mapping[Request, float]) -> None:
        self._wanted = dict(requests)
        if session := self._session:
            session.subscriptions.want(requests)

    def request_of(self, indication: E2Message) -> Request | None:
        session = self._session
        part = session.subscriptions.part(session.request_id(indication)) if session else None
        return part.request if part else None

    def heard(self, indication: E2Message) -> None:
        if session := self._session:
            session.subscriptions.heard(session.request_id(indication), time.monotonic())

    def subscription(self, node: str) -> SubscriptionStatus:
        if session := self._session:
            return session.subscriptions.status(node)
        is_wanted = any(request.node == node for request in self._wanted)
        return SubscriptionStatus("waiting" if is_wanted else None)

    def control(self, command: Command, lost: Callable[[str], None]) -> None:
        if (session := self._session) is None:
            lost("there is no association with FlexRIC")
            return
        request = e2ap.decode(command.pdu, command.node.settings.e2ap_version)
        assert isinstance(request, m.ControlRequest)
        session.control(command.node.name, request, lost, time.monotonic())
        self._wake.set()  # It may be waiting for a node list.

    def reaches(self, node: str) -> bool:
        session = self._session
        return session is not None and node in session.nodes.nodes

    def status(self) -> dict[str, Any]:
        current = self._connection.session.subscriptions.renewals if self._connection else 0
        return {"subscription_renewals": self._earlier_renewals + current}

    def checks(self) -> Mapping[str, Awaitable[list[Finding]]]:
        return {"A1": self._note_no_a1()}

    async def aclose(self) -> None:
        self._disconnect()

    async def _note_no_a1(self) -> list[Finding]:
        return [Finding("note", "", "FlexRIC has no A1 and no database: the settings alone hold")]

    async def _stay_connected(self, listener: Listener) -> None:
        while True:
            try:
                session = await self._connect(listener)
                self._away = ""
                self._tried.set()
                await self._tend(session, until=lambda: False)
                raise PlatformError("FlexRIC closed the association: it may have aborted")
            except PlatformError as error:
                self._away = str(error)
            self._disconnect()
            self._tried.set()
            await asyncio.sleep(RETRY_S)

    async def _connect(self, listener: Listener) -> Session:
        association = Association(self._version)
        await association.open(self._settings, self._timeout_s)
        setup, send = association.setup, association.send
        patience_s = self._clock.patience_s
        session = Session(self._version, setup, send, listener, patience_s, time.monotonic())
        session.subscriptions.want(self._wanted)
        association.receiver = partial(_receive, session, listener, send)
        self._connection = _Connection(association, session)
        log.info("Set up with FlexRIC at %s as xApp %d", self._settings.e42_address, setup.xapp)
        return session

    async def _list(self) -> e42.SetupResponse:
        """On an association of its own. The RIC cleans up after only one xApp id of each."""
        association = Association(self._version)
        await association.open(self._settings, self._timeout_s)
        association.close()
        return association.setup

    async def _tend(self, session: Session, until: Callable[[], bool]) -> None:
        while session is self._session and not until():
            if session.nodes.is_due(time.monotonic()):
                session.listed(await self._list(), time.monotonic())
            self._report("FlexRIC's limits", session.problem)
            slept_at = time.monotonic()
            with suppress(TimeoutError):
                async with asyncio.timeout(TICK_S):
                    await self._wake.wait()
            self._wake.clear()
            now = time.monotonic()
            session.poll_controls(now)
            # After a stall of our own, reports wait unread: that is not the nodes' silence.
            if now - slept_at < self._clock.patience_s(STALL_S):
                session.subscriptions.poll(now)

    async def _leave(self) -> None:
        """What we leave standing, the RIC deletes in an order that can abort a node."""
        if session := self._session:
            self.subscribe({})
            limit_s = min(self._clock.patience_s(FAREWELL_S), LONGEST_FAREWELL_S)
            with suppress(TimeoutError, PlatformError):
                async with asyncio.timeout(limit_s):
                    await self._tend(session, until=lambda: session.subscriptions.empty)
            if not session.subscriptions.empty:
                log.warning("FlexRIC did not confirm the deletion of every subscription")
        self._disconnect()

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            self._earlier_renewals += connection.session.subscriptions.renewals
            connection.association.close()
            connection.session.end()


def _receive(
    session: Session, listener: Listener, send: Callable[[bytes], None], pdu: bytes
) -> None:
    if pdu:
        session.received(pdu, time.monotonic())
    elif listener.alive():  # The test bed's question, which SCTP cannot carry.
        send(b"")
