"""The baseline where there is only one network: a rule that decides and steers nothing."""

from dataclasses import replace

from honor.cells import NO_LIMIT, Road
from honor.controller import Controller, Decision, Rules
from honor.oam.live.listing import Json
from honor.policy import Policy
from honor.snapshot import Snapshot


def default_baseline(road: Road) -> str:
    """Each paper's own on that paper's kind of road, and elsewhere the rule that networks run."""
    if road.cluster_size > 1:
        return "rss"
    return "a3" if road.capacity == NO_LIMIT else "threshold"


class ShadowBaseline:
    """Its requests can be counted. What they would have led to cannot be known."""

    def __init__(self, name: str, policy: Policy) -> None:
        self.about = {"kind": "shadow", "policy": name}
        self._controller = Controller(policy)

    def follow(self, snapshot: Snapshot, rules: Rules, *, decide: bool = True) -> Decision:
        controller = self._controller
        controller.rules = replace(rules, decide_only=True)
        return controller.decide(snapshot) if decide else controller.observe(snapshot)

    def picture(self) -> Json:
        return {"figures": {"handovers": self._controller.counts.withheld}}
