"""Merges each Snapshot's reports into every UE's latest measurements."""

import numpy as np

from honor import _core
from honor._core import DELAY_S as DELAY_S
from honor._core import MAX_AGE_S as MAX_AGE_S
from honor.reports import Floats, Indices, Reports
from honor.snapshot import seconds
from honor.ue_state import Connected
from honor.ues import Update


def recent_s(periods_s: Floats) -> Floats:
    """The greatest age of a measurement that is acted on."""
    return seconds(np.minimum(1.5 * periods_s + DELAY_S, MAX_AGE_S))


class LatestMeasurements:
    """It must be given every update of its table."""

    def __init__(self) -> None:
        self._indices: Indices = np.zeros(0, dtype=np.intp)
        self._known = Reports.of(())

    def update(
        self, arrived: Reports, update: Update, ues: Connected, periods_s: Floats
    ) -> Reports:
        """One row for each of `ues`, without the measurements that are not recent."""
        self._known = _core.merged(self._known, self._indices, arrived, update, ues, periods_s)
        self._indices = ues.indices
        return self._known
