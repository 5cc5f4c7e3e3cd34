"""The baseline where there is only one network: a rule that decides and steers nothing."""

from dataclasses import replace

from honor.cells import Road
from honor.controller import Controller, Rules
from honor.oam.live.feed import Json
from honor.policy import Policy
from honor.snapshot import Snapshot


def default_baseline(road: Road) -> str:
    """Each paper's own."""
    return "rss" if road.cluster_size > 1 else "threshold"


class ShadowBaseline:
    """Its requests can be counted. What they would have led to cannot be known."""

    def __init__(self, name: str, policy: Policy) -> None:
        self.about = {"kind": "shadow", "policy": name}
        self._controller = Controller(policy)

    def follow(self, snapshot: Snapshot, rules: Rules) -> Json:
        self._controller.rules = replace(rules, decide_only=True)
        self._controller.decide(snapshot)
        return {"figures": {"handovers": self._controller.counts.withheld}}
