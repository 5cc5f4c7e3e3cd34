"""Event A3 of TS 38.331: hand over when a neighbour has stayed better by an offset."""

import numpy as np
from pydantic import Field

from honor.cells import Road
from honor.policies.matching import ScoringPolicy, lead_db, own_links, triggered_scores
from honor.policies.memory import LinkMemory
from honor.policies.spec import PolicySettings
from honor.policy import Policy
from honor.reports import NOT_HEARD, Floats, Indices, Mask, ReportKind
from honor.snapshot import SINR_FLOOR_DB, Snapshot, seconds

FILTER_PERIOD_S = 0.2  # 5.5.3.2: the coefficient assumes one sample in this time
_CLOCK_STEP_S = 1e-5


class A3Settings(PolicySettings):
    """The ranges are those of ReportConfigNR and QuantityConfig."""

    offset_db: float = Field(default=2.0, ge=-15, le=15)
    hysteresis_db: float = Field(default=1.0, ge=0, le=15)
    ttt_ms: float = Field(default=160.0, ge=0, le=5120)
    filter_k: float = Field(default=4.0, ge=0, le=19)

    def filter_weight(self, elapsed_s: Floats) -> Floats:
        """5.5.3.2's a = 1 / 2^(k/4), adapted so that the filter keeps its time constant."""
        weight: Floats = 1 - (1 - 2 ** (-self.filter_k / 4)) ** (elapsed_s / FILTER_PERIOD_S)
        return weight

    def entered(self, lead: Floats) -> Mask:
        """5.5.4.4, inequality A3-1."""
        return lead > self.offset_db + self.hysteresis_db


def a3_scores(
    settings: A3Settings,
    state: Floats,
    level_db: Floats,
    elapsed_s: Floats,
    waited_s: Floats | float,
    serving: Indices | None = None,
) -> Floats:
    """Advances `state` in place: for each link its filtered level, and for how long it has led.

    Both are NaN for a link that has none. `elapsed_s` is the time between a link's last two
    measurements, and `waited_s` that since the last call.
    """
    filtered_db, led_s = state[..., 0], state[..., 1]
    filtered_db += settings.filter_weight(elapsed_s) * (level_db - filtered_db)
    np.copyto(filtered_db, level_db, where=np.isnan(filtered_db))
    lead = lead_db(filtered_db, serving)
    known = ~np.isnan(filtered_db)
    entered = settings.entered(lead) & known & known[own_links(serving)][:, None]
    led_s[...] = np.where(entered, np.fmax(led_s + waited_s, 0), np.nan)
    return triggered_scores(lead, led_s >= settings.ttt_ms / 1000 - _CLOCK_STEP_S, serving)


class A3(ScoringPolicy):
    """The rule that networks run today."""

    def __init__(self, road: Road, settings: A3Settings | None = None) -> None:
        super().__init__(road)
        self.settings = settings or A3Settings()
        self._links = LinkMemory(road.slot_s, 3)  # `a3_scores`' two, and the measurement's age
        self._scored_s: float | None = None

    def inherit(self, previous: Policy) -> None:
        if isinstance(previous, A3):
            self._links, self._scored_s = previous._links, previous._scored_s

    def measured_scores(self, snapshot: Snapshot) -> Floats:
        reports, now_s = snapshot.reports, snapshot.time_s(self.road.slot_s)
        waited_s = 0.0 if self._scored_s is None else max(seconds(now_s - self._scored_s), 0.0)
        self._scored_s = now_s
        state, report_gap_s, served_by = self._links.recall(snapshot)
        # A handover restarts every timer.
        state[..., 1][served_by != reports.cells[:, 0]] = np.nan
        level_db, age_s = reports.level_db, reports.cell_age_s
        if np.count_nonzero(unheard := level_db == NOT_HEARD):
            level_db = np.where(unheard, np.nan, level_db)
            level_db[unheard[:, 0], 0] = SINR_FLOOR_DB
        # A partial report renews only some links, and a UE that was absent has aged unseen.
        renewed_s = state[..., 2] + waited_s - age_s
        elapsed_s = np.fmax(renewed_s, report_gap_s[:, None]) * (renewed_s > _CLOCK_STEP_S)
        state[..., 2] = age_s
        scores = a3_scores(self.settings, state, level_db, elapsed_s, waited_s)
        # The UE has filtered an event report, and has waited out its own time to trigger.
        if len(rows := (reports.kind == ReportKind.EVENT.value).nonzero()[0]):
            lead = lead_db(level_db[rows])
            fired = (age_s[rows] <= reports.age_s[rows, None]) & self._fires(lead)
            fired[:, 0] = False
            scores[rows] = np.where(fired, lead, scores[rows])
        return scores

    def _fires(self, lead: Floats) -> Mask:
        return self.settings.entered(lead)


class FallbackA3(A3):
    """The Controller's. It follows every event report: the UE sends no second one as the lead
    grows, and a periodic one, filtered twice, comes too late for a link that fades fast."""

    def _fires(self, lead: Floats) -> Mask:
        return lead > 0
