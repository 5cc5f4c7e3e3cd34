"""The paper's first baseline (section IV-B1), matched over the links whose trigger fired."""

import numpy as np

from honor.policies.matching import ScoringPolicy, lead_db, triggered_scores
from honor.reports import Floats, Indices
from honor.snapshot import Snapshot

THRESHOLD_DB = 3.0


def threshold_scores(level_db: Floats, serving: Indices) -> Floats:
    lead = lead_db(level_db, serving)
    return triggered_scores(lead, lead > THRESHOLD_DB, serving)


class Threshold(ScoringPolicy):
    """Hand over as soon as a neighbour leads the serving RSU by more than 3 dB."""

    from_paper = True

    def measured_scores(self, snapshot: Snapshot) -> Floats:
        reports = snapshot.reports
        return threshold_scores(reports.level_db, np.zeros(len(reports), dtype=np.intp))
