"""A candidate policy that sees every slot and steers nothing."""

from dataclasses import replace

from honor.controller import Control, Controller, Decision, Rules
from honor.policy import Policy
from honor.service.tally import Tally
from honor.snapshot import Snapshot


class Proposals:
    """A handover that is not made is decided again in every slot. This tells it once."""

    def __init__(self) -> None:
        self._last: set[Control] = set()

    def fresh(self, controls: tuple[Control, ...]) -> list[Control]:
        earlier, self._last = self._last, {replace(control, slot=0) for control in controls}
        return [control for control in controls if replace(control, slot=0) not in earlier]


class Shadow:
    def __init__(self, policy: Policy, tally: Tally) -> None:
        self.policy = policy
        self._controller = Controller(policy)
        self._tally = tally
        self._proposals, self._live_proposals = Proposals(), Proposals()
        tally.reset_shadow()

    def compare(self, snapshot: Snapshot, rules: Rules, live: Decision) -> None:
        self._controller.rules = replace(rules, decide_only=True)
        wanted = self._controller.decide(snapshot).withheld
        made = live.controls + live.withheld
        self._tally.shadow.update(
            slots=1,
            slots_agreed=int(wanted == made),
            handovers=len(self._proposals.fresh(wanted)),
            live_handovers=len(self._live_proposals.fresh(made)),
        )
