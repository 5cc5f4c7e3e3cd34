"""The paired baseline: a second run of the same seed, which another policy steers in process."""

import logging
from functools import partial

from honor.association import Association
from honor.controller import Controller, campaign_controller, checked
from honor.metrics import Meter
from honor.oam.live.feed import Json, picture
from honor.ran import Ran
from honor_bridge.address import Address
from honor_bridge.nodes.traffic import OpenRun, renumbered
from honor_sim.messages import TWIN_SERVICE
from honor_sim.remote import RemoteRan

log = logging.getLogger(__name__)


def remote_twins(simulator: Address) -> OpenRun:
    return lambda run: RemoteRan(str(simulator), run, wait_s=5.0, service=TWIN_SERVICE)


class Twin:
    def __init__(self, policy: str, open_run: OpenRun) -> None:
        from honor.policies import check_policy, make_policy  # A second of imports: not for all.

        check_policy(policy)
        self.policy = policy
        self._make_policy = partial(make_policy, policy)
        self.failure: str | None = None
        """Why there is no twin until the next run."""
        self._open_run = open_run
        self._run: int | None = None
        self._open: tuple[Ran, Controller] | None = None
        self._moves: Association = {}

    def step(self, run: int, slot: int, vehicle_offset: int, meter: Meter) -> Json | None:
        """One slot of that run, numbered as the real one's. It blocks."""
        try:
            if run != self._run:
                self._begin(run)
            if self._open is None:
                return None
            ran, controller = self._open
            while True:
                snapshot = ran.step(self._moves)
                if snapshot is None:
                    raise ValueError("its run ended early")
                self._moves = checked(controller.decide(snapshot), controller.policy).association
                if not snapshot.offset_s:
                    break
                meter.add(renumbered(snapshot, slot - 1, vehicle_offset))  # At an event report
        except Exception as error:  # The policy may be a user's. The real run must go on.
            self.failure = str(error) or repr(error)
            log.warning("No baseline in this run: %s", self.failure)
            self.close()
            return None
        snapshot = renumbered(snapshot, slot, vehicle_offset)
        meter.add(snapshot)
        return picture(snapshot, meter)

    def close(self) -> None:
        opened, self._open = self._open, None
        if opened:
            opened[0].close()

    def _begin(self, run: int) -> None:
        self.close()
        self._run, self._moves, self.failure = run, {}, None
        ran = self._open_run(run)
        try:
            self._open = ran, campaign_controller(self._make_policy(ran.road))
        except BaseException:
            ran.close()
            raise
