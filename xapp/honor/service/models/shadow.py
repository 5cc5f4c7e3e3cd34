"""A candidate policy that sees every slot and steers nothing."""

from dataclasses import replace

from honor.controller import Controller, Decision, Rules
from honor.oam.counters import zeros
from honor.policy import Policy
from honor.snapshot import Snapshot


class Shadow:
    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.figures = zeros("slots", "slots_agreed", "handovers", "live_handovers")
        self._controller = Controller(policy, Rules(decide_only=True))

    def observe(self, snapshot: Snapshot) -> None:
        self._controller.observe(snapshot)

    def compare(self, snapshot: Snapshot, rules: Rules, live: Decision) -> None:
        """Raises what the candidate raised, since the A3 rule's moves are not its own."""
        self._controller.rules = replace(rules, decide_only=True)
        own = self._controller.decide(snapshot)
        if own.error:
            raise own.error
        self.figures.update(
            slots=1,
            slots_agreed=int(own.withheld == live.controls + live.withheld),
            handovers=len(own.newly_withheld),
            live_handovers=len(live.controls + live.newly_withheld),
        )
