"""The paper's first baseline (section IV-B1), matched over the links whose trigger fired."""

from honor.policies.matching import ScoringPolicy, lead_db, triggered_scores
from honor.reports import Floats, Indices
from honor.snapshot import Snapshot

THRESHOLD_DB = 3.0


def threshold_scores(level_db: Floats, serving: Indices | None = None) -> Floats:
    lead = lead_db(level_db, serving)
    return triggered_scores(lead, lead > THRESHOLD_DB, serving)


class Threshold(ScoringPolicy):
    """Hand over as soon as a neighbour leads the serving RSU by more than 3 dB."""

    from_paper = True

    def measured_scores(self, snapshot: Snapshot) -> Floats:
        return threshold_scores(snapshot.reports.level_db)
