"""Stands between a node that speaks E2AP 2 and a FlexRIC of any version."""

import logging
from collections.abc import Callable

from honor.e2 import e2ap, e42, quick
from honor.e2.codec import E2Error
from honor.e2.e2ap import messages as m
from honor.e2.transport.link import Link
from honor_bridge.address import Address
from honor_bridge.dialing import Caller, Dialer
from honor_bridge.tasks import until

SURVIVED = (
    m.SetupRequest,
    m.SubscriptionResponse,
    m.SubscriptionDeleteResponse,
    m.Indication,
    m.ControlAcknowledge,
    m.ControlFailure,
)
"""FlexRIC aborts on any other message of a node."""

log = logging.getLogger(__name__)


class NodeSide:
    """A Peer to the RIC and a Link to the node. It translates, and withholds what would abort."""

    def __init__(self, node: Caller, version: e42.Version) -> None:
        self._node = node
        self._version = version

    @property
    def name(self) -> str:
        return self._node.name

    @property
    def setup(self) -> m.SetupResponse | m.SetupFailure | None:
        return self._node.setup

    def opened(self, link: Link) -> None:
        self._ric = link
        self._node.opened(self)

    def received(self, pdu: bytes) -> None:
        try:
            pdu = e2ap.translate(pdu, e42.e2ap_version(self._version), 2)
        except E2Error as error:
            log.warning("%s skipped a PDU: %s", self.name, error)
        else:
            self._node.received(pdu)

    def closed(self) -> None:
        self._node.closed()

    def send(self, pdu: bytes) -> None:
        if quick.indication(pdu):
            self._ric.send(pdu)
            return
        try:
            message = e2ap.decode(pdu)
            if not isinstance(message, SURVIVED):
                raise E2Error(f"{message} would abort it")
            self._ric.send(e42.encode(message, self._version))
        except E2Error as error:
            log.warning("%s withheld a PDU from FlexRIC: %s", self.name, error)

    def close(self) -> None:
        self._ric.close()


class FlexRicDialer(Dialer):
    def __init__(self, termination: Address, version: e42.Version) -> None:
        super().__init__(termination)
        self.version = str(version)
        self._e42_version = version

    async def stay_connected(self, node: Caller) -> None:
        await super().stay_connected(NodeSide(node, self._e42_version))

    async def await_answer(self, answered: Callable[[], object]) -> None:
        """With no spare association: FlexRIC aborts when one closes that never set up."""
        await until(answered)
