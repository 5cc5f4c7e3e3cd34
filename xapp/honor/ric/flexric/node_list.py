"""Which nodes FlexRIC has now, as far as an xApp can know.

Nothing announces a node that comes or goes, and a request for one that has gone aborts the RIC.
The only list is in the answer to a setup. Each setup uses up one of the RIC's 65,536 xApp ids,
and the RIC aborts when they run out. So the list is asked for when a request needs it, and
otherwise ever more rarely.
"""

import math

from honor.e2 import e42
from honor.e2.e2ap.messages import SetupRequest
from honor.e2.names import node_name

FRESH_S = 0.5
"""A request goes only to a node that was heard or listed this lately."""
QUIET_S = 2.5
"""A node that spoke, and has been quiet this long since, may be restarting."""
FIRST_GAP_S = 1.0
LONGEST_GAP_S = 60.0
LONGEST_GAP_WITHOUT_NODES_S = 10.0
LAST_ID_FOR_LOOKING = 40_000
"""The ids above it are kept for the lists that a request waits for."""
LAST_ID = 65_000


class NodeList:
    def __init__(self, fresh_s: float = FRESH_S) -> None:
        self.nodes: dict[str, SetupRequest] = {}
        self._fresh_s = fresh_s
        self._seen_at: dict[str, float] = {}
        self._gap_s = FIRST_GAP_S
        self._listed_at = -math.inf
        self._last_id = 0
        self._needed = False

    def take(self, response: e42.SetupResponse, now: float) -> set[str]:
        """Returns the nodes that have gone, or have come back changed."""
        before, self.nodes = self.nodes, {node_name(n.node): n for n in response.nodes}
        longest_s = LONGEST_GAP_S if self.nodes else LONGEST_GAP_WITHOUT_NODES_S
        self._gap_s = min(2 * self._gap_s, longest_s) if self.nodes == before else FIRST_GAP_S
        self._seen_at = dict.fromkeys(self.nodes, now)
        self._listed_at, self._last_id, self._needed = now, response.xapp, False
        return {name for name, setup in before.items() if self.nodes.get(name) != setup}

    def heard(self, name: str, now: float) -> None:
        if name in self.nodes:
            self._seen_at[name] = now

    def confirm(self, name: str, now: float) -> bool:
        """Whether a request may go to that node now. If only a new list can tell, one is due."""
        if name not in self.nodes:
            return False
        is_fresh = now - self._seen_at[name] <= self._fresh_s
        self._needed |= not is_fresh
        return is_fresh

    def is_due(self, now: float) -> bool:
        if self._needed:
            return self._last_id < LAST_ID
        return self._last_id < LAST_ID_FOR_LOOKING and (
            now - self._listed_at >= self._gap_s
            or any(self._listed_at < at < now - QUIET_S for at in self._seen_at.values())
        )

    @property
    def problem(self) -> str | None:
        if self._last_id < LAST_ID_FOR_LOOKING:
            return None
        return "FlexRIC is running out of xApp ids, so new nodes are not looked for: restart it"
