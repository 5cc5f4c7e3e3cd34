"""An E2 association: whole E2AP PDUs between two peers, in memory or over SCTP.

Whatever stands between a node and a RIC (a translator, a relay, a link that loses PDUs on purpose)
is a Peer to one side and a Link to the other.
"""

from typing import Protocol


class Link(Protocol):
    def send(self, pdu: bytes) -> None:
        """Never blocks. A closed link drops the PDU."""

    def close(self) -> None:
        """Both peers are told, once."""


class Peer(Protocol):
    def opened(self, link: Link) -> None: ...

    def received(self, pdu: bytes) -> None: ...

    def closed(self) -> None: ...


class _MemoryLink:
    def __init__(self, to: Peer, open_peers: list[Peer]) -> None:
        self._to = to
        self._open_peers = open_peers

    def send(self, pdu: bytes) -> None:
        if self._open_peers:
            self._to.received(pdu)

    def close(self) -> None:
        peers, self._open_peers[:] = list(self._open_peers), []
        for peer in peers:
            peer.closed()


def join(node: Peer, ric: Peer) -> Link:
    """Connect two peers in memory, and return the node's end.

    A PDU has been handled by the time that `send` returns. Lock step rests on that.
    """
    open_peers = [node, ric]
    uplink = _MemoryLink(ric, open_peers)
    ric.opened(_MemoryLink(node, open_peers))
    node.opened(uplink)
    return uplink
