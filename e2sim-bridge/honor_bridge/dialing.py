"""Keeps a node connected to a real E2 termination."""

import asyncio
import logging
from typing import Protocol

from honor.e2.e2ap.messages import SetupFailure, SetupResponse
from honor_bridge import sctp
from honor_bridge.address import Address
from honor_bridge.link import Peer
from honor_bridge.tasks import until

SETUP_TIMEOUT_S = 10.0
RETRY_S = 2.0

log = logging.getLogger(__name__)


class Caller(Peer, Protocol):
    """Sends its setup request when a link opens."""

    name: str
    setup: SetupResponse | SetupFailure | None


async def stay_connected(node: Caller, termination: Address) -> None:
    said = ""
    while True:
        trouble, wait_s = await _associate(node, termination)
        if trouble != said:
            log.warning("%s: the E2 termination at %s %s", node.name, termination, trouble)
        said = trouble
        await asyncio.sleep(wait_s)


async def _associate(node: Caller, termination: Address) -> tuple[str, float]:
    """One association from start to end. Returns what ended it, and how long to wait."""
    try:
        link = await sctp.connect(termination, node)
    except OSError as error:
        return f"cannot be reached over SCTP ({error.strerror or 'timed out'})", RETRY_S
    try:
        await until(lambda: node.setup or link.ended.is_set(), SETUP_TIMEOUT_S)
        match node.setup:
            case SetupResponse():
                log.info("%s is set up with the RIC at %s", node.name, termination)
                await link.ended.wait()
                return "closed the association", RETRY_S
            case SetupFailure(cause, time_to_wait_s):
                return f"refused E2 setup ({cause})", time_to_wait_s or RETRY_S
        if link.ended.is_set():
            return "closed the association without an answer to E2 setup in E2AP 2.03", RETRY_S
        return (
            f"did not answer E2 setup in E2AP 2.03 within {SETUP_TIMEOUT_S:g} s: "
            "it may speak E2AP 1, or its E2 manager may be down",
            RETRY_S,
        )
    finally:
        link.close()
