"""The paper's second baseline (section IV-B1), matched over the links whose trigger fired."""

import numpy as np

from honor._core import LinkMemory
from honor.cells import Road
from honor.policies.matching import ScoringPolicy, lead_db, triggered_scores
from honor.reports import Floats
from honor.snapshot import Snapshot


def time_to_trigger_ms(lead: Floats) -> Floats:
    """The paper gives no constants. These are ns-3 mmWave's: 150 to 25 ms over 3 to 20 dB."""
    return np.floor(150 - 125 * (np.clip(lead, 3, 20) - 3) / 17)


class DynamicTtt(ScoringPolicy):
    """Hand over once a neighbour has led for a time that shrinks as its lead grows."""

    from_paper = True

    def __init__(self, road: Road) -> None:
        super().__init__(road)
        self._links = LinkMemory(road.slot_s, 1)

    def measured_scores(self, snapshot: Snapshot) -> Floats:
        reports = snapshot.reports
        lead = lead_db(reports.level_db)
        state, elapsed_s, served_by = self._links.recall(snapshot)
        led_s = state[..., 0]
        led_s[served_by != reports.cells[:, 0]] = np.nan
        # The first report that shows a lead stands for the whole slot that it covers.
        led_s[...] = np.where(np.isnan(led_s), self.road.slot_s, led_s + elapsed_s[:, None])
        led_s[(lead <= 0) | np.isnan(reports.level_db[:, :1])] = np.nan
        return triggered_scores(lead, np.round(led_s * 1000) >= time_to_trigger_ms(lead))
