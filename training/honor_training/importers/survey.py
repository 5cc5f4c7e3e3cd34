"""What a run's reports hold, in figures and in words."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from honor.cells import NO_LIMIT
from honor.reports import COUNTERS, NO_CELL, QUANTITIES, SCALARS
from honor_training.importers.joining import Joined

_FLEETING_SHARE = 0.01
_FINDINGS = {
    "two_cells": "Reports in two cells, given to the handover's target",
    "unserved": "Periods in which a UE has rows and no serving cell, left out",
    "off_road": "Reports on a cell that is left out",
    "reused": "UE ids that came back after an absence, taken as new vehicles",
}


class Survey:
    def __init__(self) -> None:
        self.slots = self.reports = self._gaps = self._skipped = self._compared = 0
        self._present: set[str] = set()
        self._by_load: Counter[int] = Counter()
        self._together = False
        self._last: list[int] = []

    def add(self, joined: Joined) -> None:
        reports = joined.reports
        self.slots += len(joined.slots)
        self.reports += len(reports)
        steps = np.diff(np.append(self._last, joined.slots).astype(np.int64))
        self._gaps += int((steps > 1).sum())
        self._skipped += int((steps - 1).sum())
        self._last = joined.slots[-1:].tolist() or self._last
        measured = ~np.isnan(reports.values)
        self._compared += int(measured[:, 1:].any(axis=(1, 2)).sum())
        given = np.append(measured.any(axis=(0, 1)), ~np.isnan(reports.scalars).all(axis=0))
        self._present.update(np.array([*QUANTITIES, *SCALARS])[given].tolist())
        latest = (reports.age_s == 0) & (reports.serving[:, 0] != NO_CELL)
        slot, cell = joined.slot[latest], reports.serving[latest, 0]
        self._together |= bool((np.diff(slot) == 0).any())
        cells, cell_index = np.unique(cell, return_inverse=True)
        _, loads = np.unique((slot - slot[:1].sum()) * len(cells) + cell_index, return_counts=True)
        for load, times in enumerate(np.bincount(loads).tolist()):
            self._by_load += Counter({load: load * times})

    def capacity(self) -> int:
        """1 where several UEs keep to a cell each, but in passing. Else cells have no limit."""
        return 1 if self._together and self._shared_share() <= _FLEETING_SHARE else NO_LIMIT

    def _shared_share(self) -> float:
        return 1 - self._by_load[1] / self._by_load.total()

    def notes(self, findings: Counter[str], capacity: int) -> Iterator[str]:
        for name, text in _FINDINGS.items():
            if findings[name]:
                yield f"{text}: {findings[name]}."
        if self._gaps:
            yield f"Gaps in the logs, left open: {self._gaps}, of {self._skipped} slots in all."
        if not self._compared:
            yield "No report names a neighbour, so no policy can ask for a handover."
        if self._together:
            limit = "no limit on UEs" if capacity == NO_LIMIT else f"a capacity of {capacity}"
            yield (
                f"{self._shared_share():.1%} of reports share their cell, with up to "
                f"{max(self._by_load)} UEs on one. The trace's cells have {limit}."
            )
        never = [name for name in ("latency_ms", *COUNTERS) if name not in self._present]
        if self._present.isdisjoint(QUANTITIES[:3]):
            never.insert(0, "RSRP, SNR or SINR")
        if never:
            yield f"Never reported: {', '.join(never)}."
