"""Keeps asking the RIC which E2 nodes are connected."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable

from honor.oam.alarms import Problems
from honor.rest import PlatformError
from honor.ric.interface import CONNECTED, Ric
from honor.service.e2_nodes import E2Nodes
from honor.service.settings import XappSettings, matches

POLL_INTERVAL_S = 1.0
REREAD_INTERVAL_S = 5.0

log = logging.getLogger(__name__)


class Discovery:
    def __init__(
        self, settings: XappSettings, ric: Ric, nodes: E2Nodes, problems: Problems
    ) -> None:
        self._settings = settings
        self._ric = ric
        self._nodes = nodes
        self._problems = problems
        self._read_at: dict[str, float] = {}

    async def follow(self, after_each_look: Callable[[], Awaitable[None]]) -> None:
        while True:
            await self.look()
            await after_each_look()
            await asyncio.sleep(POLL_INTERVAL_S)

    async def look(self) -> None:
        """While the RIC cannot say, the nodes that we know are steered on."""
        try:
            states = await self._ric.nodes()
        except PlatformError as error:
            self._problems.report(self._ric.inventory, error)
            self._read_at.clear()
        else:
            self._problems.report(self._ric.inventory, None)
            await self._meet({name for name, state in states.items() if state == CONNECTED})
        errors = {name: self._ric.subscription(name).error for name in self._nodes.steered}
        self._problems.report_all("reports of", {n: error for n, error in errors.items() if error})

    async def _meet(self, connected: set[str]) -> None:
        nodes, now = self._nodes, time.monotonic()
        chosen = set(filter(self._settings.chooses, connected))
        for name in nodes.infos.keys() - chosen:
            log.warning("The node %s is no longer connected", name)
            nodes.disconnected(name)
            self._read_at.pop(name, None)
        # A node may have come back with other function ids between two of our looks.
        doubtful = {n for n in chosen if self._ric.subscription(n).error or n in nodes.refused}
        due = {n for n in doubtful if now - self._read_at.get(n, -math.inf) > REREAD_INTERVAL_S}
        names = sorted(due | (chosen - nodes.infos.keys()))
        records = await asyncio.gather(*map(self._ric.node, names), return_exceptions=True)
        unread = {}
        for name, record in zip(names, records, strict=True):
            if isinstance(record, PlatformError):
                unread[name] = str(record)
            elif isinstance(record, BaseException):
                raise record
            else:
                nodes.connected(record)
                self._read_at[name] = now
        self._problems.report_all("record of", unread)
        self._problems.report("nodes", absent_nodes(self._settings, connected))


def absent_nodes(settings: XappSettings, connected: set[str]) -> str | None:
    """Names the patterns in `nodes` that match nothing, beside the names that the RIC does hold."""
    if not connected:
        return "no E2 node is connected to the RIC"
    unmatched = [p for p in settings.nodes if not any(matches(name, p) for name in connected)]
    if not unmatched:
        return None
    names = sorted(connected)
    shown = ", ".join(names[:20]) + (f" and {len(names) - 20} more" if len(names) > 20 else "")
    return f"no connected node matches {', '.join(unmatched)}; connected are {shown}"
