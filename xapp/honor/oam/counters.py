"""What happens on the wire and to each slot. What is decided, the Controller counts itself."""

from collections import Counter
from dataclasses import dataclass, field

DROPS = ("undecodable", "not_ours", "late", "clock_jump", "overload")
SLOTS = ("decided", "skipped", "failed")
CONTROLS = ("sent", "acked", "failed", "lost")


def zeros(*keys: str) -> Counter[str]:
    """Prometheus sees a rise only in a series that it has seen before."""
    return Counter(dict.fromkeys(keys, 0))


@dataclass
class Counters:
    indications: int = 0
    dropped: Counter[str] = field(default_factory=lambda: zeros(*DROPS))
    slots: Counter[str] = field(default_factory=lambda: zeros(*SLOTS))
    partial_slots: int = 0
    """Slots that ended at their deadline, with a node missing."""
    shed_ues: int = 0
    """For each decision, the UEs that were left out of it because the xApp could not keep up."""
    shedding_slots: int = 0
    controls: Counter[str] = field(default_factory=lambda: zeros(*CONTROLS))
    heard_at: dict[str, float] = field(default_factory=dict)
    """By the wall clock, when each node's last usable report came."""
