"""All that the Controller has dropped, withheld or handed on, and how its two groups fare."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from honor.decision import Control


@dataclass(slots=True)
class Group:
    """Counted from events, for the UEs on one side of the rollout."""

    ue_s: float = 0.0
    handovers: int = 0
    failures: int = 0
    """Failed handovers and lost links."""

    def per_hour(self, count: int) -> float | None:
        """Per UE and hour."""
        return 3600 * count / self.ue_s if self.ue_s else None


@dataclass(slots=True)
class Counts:
    outcomes: Counter[str] = field(default_factory=Counter)
    """Of the controls that were given."""
    withheld: int = 0
    """Handovers that were decided in decide-only mode, each once."""
    dropped: Counter[str] = field(default_factory=Counter)
    """By reason, moves that a policy asked for and that were not allowed."""
    held: Counter[str] = field(default_factory=Counter)
    """By reason, the times that a UE could not be moved, whatever the policy wanted."""
    fallbacks: Counter[str] = field(default_factory=Counter)
    """By reason, the times that the A3 rule decided for a UE."""
    handovers: Counter[str] = field(default_factory=Counter)
    """The controls, and the newly withheld ones, by the reason in their grounds."""
    fallback_handovers: int = 0
    """Those of them that the A3 rule decided."""
    ran_handovers: int = 0
    """Those that the RAN says its own rule made for steered UEs."""
    ignored_reports: Counter[str] = field(default_factory=Counter)
    steered: Group = field(default_factory=Group)
    control_group: Group = field(default_factory=Group)
    """The UEs outside the rollout, and in decide-only mode all of them."""

    @property
    def fallback_share(self) -> float:
        """Of all handovers, those that the A3 rule made, in the xApp or in the RAN."""
        made = self.handovers.total() + self.ran_handovers
        return (self.fallback_handovers + self.ran_handovers) / made if made else 0.0

    def decided(self, controls: Iterable[Control]) -> None:
        for control in controls:
            self.handovers[control.grounds.reason] += 1
            self.fallback_handovers += control.grounds.fallback
