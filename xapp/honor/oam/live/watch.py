"""The xApp's own feed. It exists only while a page is open."""

import logging
import secrets
import time
from collections.abc import Callable
from functools import partial
from hashlib import blake2b

from honor.cells import Road
from honor.controller import Controller, Decision
from honor.oam.live.baseline import ShadowBaseline, default_baseline
from honor.oam.live.feed import Cursor, Feed, Json
from honor.oam.metrics import Status
from honor.policies import make_policy
from honor.snapshot import Snapshot, Vehicle

WATCH_S = 10.0
"""How long after a page's last request the feed goes on."""
FRAMES = 100
STATUS_S = 0.5
_SHOWN = ("live", "shadow", "decide_only", "forbidden_cells", "draining_cells", "nodes", "problems")

log = logging.getLogger(__name__)


def _pseudonym(key: bytes, vehicle: Vehicle) -> str:
    """The key lives and dies with the process, so no one can try ids until one fits."""
    digest = blake2b(str(vehicle).encode(), key=key, digest_size=8).digest()
    return f"~{int.from_bytes(digest) % 10**9:09d}"


class _Show:
    def __init__(self, road: Road, ue_name: Callable[[Vehicle], str]) -> None:
        name = default_baseline(road)
        self.feed = Feed(road, FRAMES, ue_name)
        self.baseline = ShadowBaseline(name, make_policy(name, road))
        self.slot = -1
        self.failure: str | None = None


class Watch:
    def __init__(
        self, controller: Controller, status: Callable[[], Status], *, pseudonyms: bool
    ) -> None:
        self._pseudonyms = pseudonyms
        self._ue_name = partial(_pseudonym, secrets.token_bytes(32)) if pseudonyms else str
        self._controller = controller
        self._status = status
        self._show: _Show | None = None
        self._asked_at = self._status_at = -WATCH_S
        self._facts: Json = {}

    def show(self, snapshot: Snapshot, decision: Decision, *, decided: bool) -> None:
        """Call it once the slot's controls are on their way."""
        show = self._show
        if show is None:
            return
        if time.monotonic() - self._asked_at > WATCH_S:
            self._show = None
            return
        if show.failure:
            return
        try:
            if show.feed.road != self._road() or snapshot.slot < show.slot:
                show = self._show = _Show(self._road(), self._ue_name)
            show.slot = snapshot.slot
            self._add(show, snapshot, decision, decided)
        except Exception as error:  # A page must not stop steering.
            show.failure = f"it stopped on {error!r}; steering goes on"
            log.exception("The live page failed in slot %d", show.slot)

    async def answer(self, cursor: Cursor) -> str:
        self._asked_at = now = time.monotonic()
        if self._show is None or self._show.feed.road != self._road():
            self._show = _Show(self._road(), self._ue_name)
        if now - self._status_at > STATUS_S:
            status, self._status_at = self._status(), now
            self._facts = {key: status[key] for key in _SHOWN}
        show = self._show
        about = self._facts | {"source": "xapp", "baseline": show.baseline.about}
        about["pseudonyms"] = self._pseudonyms
        if show.failure:
            about["problems"] = self._facts["problems"] | {"live page": show.failure}
        return show.feed.answer(cursor, about)

    def _road(self) -> Road:
        return self._controller.policy.road

    def _add(self, show: _Show, snapshot: Snapshot, decision: Decision, decided: bool) -> None:
        settled = [control for control, _ in decision.outcomes]
        handovers, controller = show.feed.handovers, self._controller
        handovers.observe(snapshot, commanded=[*settled, *controller.pending.values()])
        handovers.decided(decision)
        # A slot that the xApp had no time for costs it no second decision.
        baseline = show.baseline.follow(snapshot, controller.rules) if decided else None
        show.feed.add(snapshot, baseline=baseline)
