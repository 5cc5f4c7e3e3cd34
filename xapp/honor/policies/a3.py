"""Event A3 of TS 38.331: hand over when a neighbour has stayed better by an offset."""

import numpy as np
from pydantic import Field

from honor.cells import Road
from honor.policies.matching import ScoringPolicy, lead_db, triggered_scores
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
    waited_s: Floats,
    serving: Indices,
) -> Floats:
    """Advances `state` in place: for each link its filtered level, and for how long it has led.

    Both are NaN for a link that has none. `elapsed_s` is the time between a link's last two
    measurements, and `waited_s` that since the last call.
    """
    filtered_db, led_s = state[..., 0], state[..., 1]
    stepped_db = filtered_db + settings.filter_weight(elapsed_s) * (level_db - filtered_db)
    filtered_db[...] = np.where(np.isnan(filtered_db), level_db, stepped_db)
    lead = lead_db(filtered_db, serving)
    known = ~np.isnan(filtered_db)
    entered = settings.entered(lead) & known & known[np.arange(len(serving)), serving, None]
    led_s[...] = np.where(entered, np.fmax(led_s + waited_s, 0), np.nan)
    return triggered_scores(lead, led_s >= settings.ttt_ms / 1000 - _CLOCK_STEP_S, serving)


class A3(ScoringPolicy):
    """The rule that networks run today. It is also the Controller's fallback."""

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
        state[served_by != reports.cells[:, 0], :, 1] = np.nan  # A handover restarts every timer.
        level_db = reports.level_db.copy()
        level_db[level_db[:, 0] == NOT_HEARD, 0] = SINR_FLOOR_DB
        level_db[level_db == NOT_HEARD] = np.nan
        # A partial report renews only some links, and a UE that was absent has aged unseen.
        renewed_s = state[..., 2] + waited_s - reports.cell_age_s
        elapsed_s = np.where(
            renewed_s > _CLOCK_STEP_S, np.fmax(renewed_s, report_gap_s[:, None]), 0
        )
        state[..., 2] = reports.cell_age_s
        serving = np.zeros(len(reports), dtype=np.intp)
        scores = a3_scores(self.settings, state, level_db, elapsed_s, np.array(waited_s), serving)
        # The UE has filtered an event report, and has waited out its own time to trigger.
        if (reported := reports.kind == ReportKind.EVENT).any():
            lead = lead_db(level_db, serving)
            newest = reports.cell_age_s <= reports.age_s[:, None]
            fired = reported[:, None] & newest & self.settings.entered(lead)
            fired[:, 0] = False
            scores[fired] = lead[fired]
        return scores
