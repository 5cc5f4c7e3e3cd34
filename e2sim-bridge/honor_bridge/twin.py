"""The paired baseline: a second run of the same seed, which another policy steers without E2."""

import logging
from dataclasses import asdict

from honor.association import Association
from honor.controller import Controller, campaign_controller, checked
from honor.oam.live.feed import Scene
from honor.oam.live.listing import Json
from honor.policies import check_policy, make_policy
from honor.policies.spec import parse
from honor.ran import Ran
from honor_bridge.address import Address
from honor_bridge.nodes.traffic import OpenRun, renumbered
from honor_sim.messages import TWIN_SERVICE
from honor_sim.remote import RemoteRan
from honor_sim.rrc.nodes import rrc_nodes

log = logging.getLogger(__name__)


def remote_twins(simulator: Address, policy: str) -> OpenRun:
    """As in a campaign, `a3` runs inside a RAN that has an A3 of its own."""
    a3 = policy if _is_a3(policy) else ""
    return lambda run: RemoteRan(str(simulator), run, wait_s=5.0, service=TWIN_SERVICE, a3=a3)


def _is_a3(policy: str) -> bool:
    return parse(policy).name == "a3"


class Twin:
    def __init__(self, policy: str, open_run: OpenRun) -> None:
        check_policy(policy)
        self._policy = policy
        self._open_run = open_run
        self._failure: str | None = None
        """Why there is no twin until the next run."""
        self._in_ran = False
        self._run: int | None = None
        self._open: tuple[Ran, Controller] | None = None
        self._moves: Association = {}

    def about(self) -> Json:
        how = {"kind": "paired", "in_ran": self._in_ran}
        return how | {"policy": self._policy, "failure": self._failure}

    def step(self, run: int, slot: int, vehicle_offset: int, scene: Scene) -> Json | None:
        """One slot of that run, numbered as the real one's. It blocks."""
        try:
            if run != self._run:
                self._begin(run)
            if self._open is None:
                return None
            ran, controller = self._open
            take = controller.observe if self._in_ran else controller.decide
            while snapshot := ran.step(self._moves):
                early = bool(snapshot.offset_s)  # At an event report, before the slot has ended
                snapshot = renumbered(snapshot, slot - early, vehicle_offset)
                decision = checked(take(snapshot), controller.policy)
                self._moves = {v - vehicle_offset: to for v, to in decision.association.items()}
                scene.add(snapshot, decision)
                if not early:
                    return scene.picture()
            raise ValueError("its run ended early")
        except Exception as error:  # The policy may be a user's. The real run must go on.
            self._failure = str(error) or repr(error)
            log.warning("No baseline in this run: %s", self._failure)
            self.close()
            return None

    def result(self, scene: Scene) -> Json | None:
        """What a campaign reports of a run, unless this one failed."""
        if self._open is None:
            return None
        ran, counts = self._open[0], self._open[1].counts
        return {
            "run": asdict(scene.meter.result()),
            "anchor_wait_s": ran.anchor_wait_s,
            "fallback_share": None if self._in_ran else counts.fallback_share,
            "dropped_moves": None if self._in_ran else counts.dropped.total(),
        }

    def close(self) -> None:
        opened, self._open = self._open, None
        if opened:
            opened[0].close()

    def _begin(self, run: int) -> None:
        self.close()
        self._run, self._moves, self._failure = run, {}, None
        ran = self._open_run(run)
        try:
            self._in_ran = _is_a3(self._policy) and rrc_nodes(ran) is not None
            self._open = ran, campaign_controller(make_policy(self._policy, ran.road))
        except BaseException:
            ran.close()
            raise
