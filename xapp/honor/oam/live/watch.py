"""The xApp's own feed. It exists only while a page is open."""

import logging
import time
from collections.abc import Callable

from honor.cells import Road
from honor.oam.live.baseline import ShadowBaseline, default_baseline
from honor.oam.live.feed import Cursor, Feed, Json
from honor.oam.metrics import Status
from honor.policies import make_policy
from honor.service.models.shadow import Proposals
from honor.service.steering import Steering, Step

WATCH_S = 10.0
"""How long after a page's last request the feed goes on."""
FRAMES = 100
STATUS_S = 0.5
_SHOWN = ("live", "shadow", "decide_only", "forbidden_cells", "draining_cells", "nodes", "problems")

log = logging.getLogger(__name__)


class _Show:
    def __init__(self, road: Road) -> None:
        name = default_baseline(road)
        self.feed = Feed(road, FRAMES)
        self.baseline = ShadowBaseline(name, make_policy(name, road))
        self.proposals = Proposals()
        self.slot = -1
        self.failure: str | None = None


class Watch:
    def __init__(self, steering: Steering, status: Callable[[], Status]) -> None:
        self._steering = steering
        self._status = status
        self._show: _Show | None = None
        self._asked_at = self._status_at = -WATCH_S
        self._facts: Json = {}

    def stepped(self, step: Step) -> None:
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
            if show.feed.road != self._road() or step.snapshot.slot <= show.slot:
                show = self._show = _Show(self._road())
            show.slot = step.snapshot.slot
            self._add(show, step)
        except Exception as error:  # `values` may be a user's, and a page must not stop steering.
            show.failure = f"it stopped on {error!r}; steering goes on"
            log.exception("The live page failed in slot %d", show.slot)

    async def answer(self, cursor: Cursor) -> str:
        self._asked_at = now = time.monotonic()
        if self._show is None or self._show.feed.road != self._road():
            self._show = _Show(self._road())
        if now - self._status_at > STATUS_S:
            status, self._status_at = self._status(), now
            self._facts = {key: status[key] for key in _SHOWN}
        show = self._show
        about = self._facts | {"source": "xapp", "baseline": show.baseline.about}
        if show.failure:
            about["problems"] = self._facts["problems"] | {"live page": show.failure}
        return show.feed.answer(cursor, about)

    def _road(self) -> Road:
        controller = self._steering.controller
        return controller.policy.road if controller else Road(self._steering.roster.cells)

    def _add(self, show: _Show, step: Step) -> None:
        controller, decision, handovers = (
            self._steering.controller,
            step.decision,
            show.feed.handovers,
        )
        if controller is None:
            handovers.observe(step.snapshot)
            show.feed.add(step.snapshot)
            return
        settled = [control for control, _ in decision.outcomes] if decision else []
        handovers.observe(step.snapshot, commanded=[*settled, *controller.pending.values()])
        baseline = None
        if decision:  # A slot that the xApp had no time for costs it no second decision.
            withheld = show.proposals.fresh(decision.withheld)
            handovers.decided(decision, withheld, controller.policy, controller.pending)
            baseline = show.baseline.follow(step.snapshot, controller.rules)
        show.feed.add(step.snapshot, baseline=baseline)
