"""The stand-in for FlexRIC: its broker on a port, and what lock step asks of it."""

import asyncio
from contextlib import AsyncExitStack

from honor.e2.names import node_name
from honor.e2.transport import sctp, tcp
from honor.e2.transport.link import Peer
from honor_bridge.flexric.broker import Broker, Node, Xapp
from honor_bridge.settings import BridgeSettings
from honor_bridge.tasks import Spawn, signalled

LOOK_AGAIN_S = 1.0


class RicAborted(Exception):
    pass


class StandInFlexRic:
    def __init__(self, settings: BridgeSettings) -> None:
        self._settings = settings
        self._aborted = asyncio.Event()
        self._behind: set[Xapp] = set()
        self._answered = asyncio.Event()
        self.broker = Broker(settings.e42_version, self._aborted.set, self._caught_up)

    async def start(self, stack: AsyncExitStack, spawn: Spawn) -> int:
        """Returns the port for xApps."""
        host, port = self._settings.host, self._settings.e42_port
        stack.callback(self.broker.stop, "the bridge has ended")
        spawn(self._end_on_abort())
        if self._settings.e42_sctp:
            listener = sctp.Listener(host, port, "E42")
            spawn(listener.serve(lambda: Xapp(self.broker)))
            return listener.port
        server = await tcp.listen("E42", host, port, lambda: Xapp(self.broker))
        stack.callback(server.close)
        return int(server.sockets[0].getsockname()[1])

    def new_peer(self) -> Peer:
        return Node(self.broker)

    def status(self) -> dict[str, int]:
        return {
            "nodes": len(self.broker.nodes),
            "xapps": len(self._subscribers()),
            "subscriptions": sum(each.stands for each in self.broker.requests.values()),
        }

    def watched_nodes(self) -> set[str]:
        return {node_name(each.node) for each in self.broker.requests.values() if each.stands}

    async def drain_xapps(self) -> None:
        """Return once every subscriber has answered all that it was sent.

        E42 has no health check, so an empty PDU follows the reports, and comes back after the
        xApp's controls.
        """
        self._behind = self._subscribers()
        for xapp in list(self._behind):
            xapp.link.send(b"")
        while self._behind:
            if not await signalled(self._answered, LOOK_AGAIN_S):
                self._behind &= self._subscribers()

    def _subscribers(self) -> set[Xapp]:
        subscribers = {each.xapp for each in self.broker.requests.values() if each.stands}
        return {xapp for xapp in subscribers if xapp in self.broker.associations}

    def _caught_up(self, xapp: Xapp) -> None:
        self._behind.discard(xapp)
        self._answered.set()

    async def _end_on_abort(self) -> None:
        await self._aborted.wait()
        raise RicAborted(f"FlexRIC or its agent would abort on {self.broker.aborted}")
