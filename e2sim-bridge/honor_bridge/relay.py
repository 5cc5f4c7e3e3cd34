"""Carries a node's association on to a real E2 termination."""

import asyncio
import logging
from contextlib import suppress

from honor.e2 import e2ap
from honor.e2.codec import E2Error
from honor.e2.e2ap.messages import SetupFailure, SetupRequest, SetupResponse
from honor.e2.names import node_name
from honor.e2.transport.link import Link
from honor_bridge.dialing import Dialer
from honor_bridge.tasks import Spawn

SMALLEST_BUFFER_BYTES = 8 * 1024

log = logging.getLogger(__name__)


class Relay:
    """One for each node. It sets the node up again whenever the termination comes back.

    ns-O-RAN's nodes connect once and never again, so the node's own association is left open.
    """

    def __init__(self, dialer: Dialer, spawn: Spawn) -> None:
        self._dialer = dialer
        self._spawn = spawn
        self._task: asyncio.Task[None] | None = None
        self._upstream: _Upstream | None = None

    def opened(self, link: Link) -> None:
        self._node = link

    def received(self, pdu: bytes) -> None:
        if self._upstream:
            self._upstream.send(pdu)
            return
        with suppress(E2Error):
            if isinstance(request := e2ap.decode(pdu), SetupRequest):
                self._upstream = _Upstream(node_name(request.node), pdu, self._node)
                self._task = self._spawn(self._dialer.stay_connected(self._upstream))
                return
        log.warning("Skipped a PDU of a node that has not done E2 setup")

    def closed(self) -> None:
        if self._task:
            self._task.cancel()


class _Upstream:
    """The node as the termination sees it."""

    def __init__(self, name: str, setup_request: bytes, node: Link) -> None:
        self.name = name
        self.setup: SetupResponse | SetupFailure | None = None
        self._setup_request = setup_request
        self._node = node
        self._link: Link | None = None
        self._said_too_large = False

    def opened(self, link: Link) -> None:
        self._link = link
        self.send(self._setup_request)

    def received(self, pdu: bytes) -> None:
        with suppress(E2Error):
            if not self.setup and isinstance(got := e2ap.decode(pdu), SetupResponse | SetupFailure):
                self.setup = got
        self._node.send(pdu)

    def closed(self) -> None:
        self._link = self.setup = None

    def send(self, pdu: bytes) -> None:
        if len(pdu) > SMALLEST_BUFFER_BYTES and not self._said_too_large:
            self._said_too_large = True
            log.warning(
                "%s sent a PDU of %d bytes. The OSC's E2 terminations 6.0.6 to 6.0.8 lose any "
                "over 8 KiB, and hold back the PDU after it",
                self.name,
                len(pdu),
            )
        if self._link:
            self._link.send(pdu)
