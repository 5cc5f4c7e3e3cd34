"""The xApp's own feed. It always keeps the latest decisions, and frames while a page is open."""

import json
import logging
import secrets
import time
from collections.abc import Callable
from functools import partial
from hashlib import blake2b

from honor.cells import Road
from honor.controller import Controller, Decision
from honor.oam.live.baseline import ShadowBaseline, default_baseline
from honor.oam.live.feed import Cursor, Feed
from honor.oam.live.handovers import Handovers, UeName
from honor.oam.live.listing import Json
from honor.oam.metrics import Status
from honor.policies import make_policy
from honor.snapshot import Snapshot, Vehicle

WATCH_S = 10.0
"""How long after a page's last request the frames go on."""
FRAMES = 100
STATUS_S = 0.5
_SHOWN = ("live", "shadow", "decide_only", "forbidden_cells", "draining_cells", "nodes", "problems")

log = logging.getLogger(__name__)


def _pseudonym(key: bytes, vehicle: Vehicle) -> str:
    """The key lives and dies with the process, so no one can try ids until one fits."""
    digest = blake2b(str(vehicle).encode(), key=key, digest_size=8).digest()
    return f"~{int.from_bytes(digest) % 10**9:09d}"


class _Frames:
    def __init__(self, road: Road, ue_name: UeName) -> None:
        name = default_baseline(road)
        self.feed = Feed(road, FRAMES, ue_name)
        self.baseline = ShadowBaseline(name, make_policy(name, road))


class Watch:
    def __init__(
        self, controller: Controller, status: Callable[[], Status], *, pseudonyms: bool
    ) -> None:
        self._pseudonyms = pseudonyms
        self._ue_name = partial(_pseudonym, secrets.token_bytes(32)) if pseudonyms else str
        self._controller = controller
        self._status = status
        self._handovers = Handovers(name=self._ue_name)
        self._frames: _Frames | None = None
        self._slot = -1
        self._asked_at = self._status_at = -WATCH_S
        self._facts: Json = {}
        self._failure: str | None = None

    def show(self, snapshot: Snapshot, decision: Decision, *, decided: bool) -> None:
        """Call it once the slot's controls are on their way."""
        if time.monotonic() - self._asked_at > WATCH_S:
            self._frames = None
        try:
            if snapshot.slot < self._slot:  # A clock was set back.
                self._handovers = Handovers(name=self._ue_name)
                self._frames = self._frames and _Frames(self._frames.feed.road, self._ue_name)
            self._slot = snapshot.slot
            self._handovers.add(decision)
            if self._frames:
                frames = self._current_frames()
                # A slot that the xApp had no time for costs it no second decision.
                frames.baseline.follow(snapshot, self._controller.rules, decide=decided)
                frames.feed.add(snapshot, decision, baseline=frames.baseline.picture())
        except Exception as error:  # A page must not stop steering.
            if not self._failure:
                log.exception("The live page failed in slot %d", snapshot.slot)
            self._failure = f"it lost a slot to {error!r}; steering goes on"

    async def answer(self, cursor: Cursor) -> str:
        now = time.monotonic()
        if now - self._status_at > STATUS_S:
            status, self._status_at = self._status(), now
            self._facts = {key: status[key] for key in _SHOWN}
        listing, first_slot = self._handovers.listing, self._handovers.first_slot
        about = self._facts | {"source": "xapp", "first_slot": first_slot}
        about["pseudonyms"] = self._pseudonyms
        if self._failure:
            about["problems"] = self._facts["problems"] | {"live page": self._failure}
        if not cursor.wants_frames:
            return json.dumps({"about": about} | listing.since(cursor.listing, cursor.revision))
        self._asked_at, frames = now, self._current_frames()
        return frames.feed.answer(cursor, about | {"baseline": frames.baseline.about}, listing)

    def _current_frames(self) -> _Frames:
        road = self._controller.policy.road
        if self._frames is None or self._frames.feed.road != road:
            self._frames = _Frames(road, self._ue_name)
        return self._frames
