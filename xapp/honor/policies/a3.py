"""Event A3 of TS 38.331: hand over when a neighbour has stayed better by an offset."""

from pydantic import Field

from honor import _core
from honor._core import a3_scores as a3_scores
from honor.cells import Road
from honor.policies.matching import ScoringPolicy
from honor.policies.spec import PolicySettings
from honor.policy import Policy
from honor.reports import Floats
from honor.snapshot import Snapshot, seconds


class A3Settings(PolicySettings):
    """The ranges are those of ReportConfigNR and QuantityConfig."""

    offset_db: float = Field(default=2.0, ge=-15, le=15)
    hysteresis_db: float = Field(default=1.0, ge=0, le=15)
    ttt_ms: float = Field(default=160.0, ge=0, le=5120)
    filter_k: float = Field(default=4.0, ge=0, le=19)

    def filter_weight(self, elapsed_s: float) -> float:
        """5.5.3.2's a = 1 / 2^(k/4), adapted so that the filter keeps its time constant."""
        return _core.filter_weight(self.filter_k, elapsed_s)


class A3(ScoringPolicy):
    """The rule that networks run today. `core/a3.cc` computes it."""

    _follows_every_event = False

    def __init__(self, road: Road, settings: A3Settings | None = None) -> None:
        super().__init__(road)
        self.settings = settings or A3Settings()
        self._links = _core.LinkMemory(road.slot_s, _core.A3_NUMBERS)
        self._scored_s: float | None = None

    def inherit(self, previous: Policy) -> None:
        if isinstance(previous, A3):
            self._links, self._scored_s = previous._links, previous._scored_s

    def measured_scores(self, snapshot: Snapshot) -> Floats:
        now_s = snapshot.time_s(self.road.slot_s)
        waited_s = 0.0 if self._scored_s is None else max(seconds(now_s - self._scored_s), 0.0)
        self._scored_s = now_s
        return _core.a3_of_snapshot(
            self.settings, self._links, snapshot, waited_s, self._follows_every_event
        )


class FallbackA3(A3):
    """The Controller's. It follows every event report: the UE sends no second one as the lead
    grows, and a periodic one, filtered twice, comes too late for a link that fades fast."""

    _follows_every_event = True
