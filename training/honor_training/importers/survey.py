"""A first pass over a run's Snapshots: what they hold, in figures and in words."""

from collections import Counter
from collections.abc import Iterable, Iterator

from honor.metrics import Meter
from honor.reports import COUNTERS
from honor.snapshot import Snapshot

SCALARS = ("latency_ms", *COUNTERS)

_FLEETING_SHARE = 0.01
_FINDINGS = {
    "silent": "SINRs of -inf, taken as not heard",
    "impossible": "Impossible values, taken as missing",
    "anonymous": "Rows without a time or a UE, left out",
    "conflicts": "Rows that contradict an earlier one of their slot and UE, and replace it",
    "two_cells": "Vehicle-slots in two cells, given to the handover's target",
    "unserved": "Vehicle-slots without a serving cell, left out",
    "off_road": "Vehicle-slots on a cell that is left out",
    "reused": "UE ids that came back after an absence, taken as new vehicles",
    "renamed": "UE ids that are not plain numbers, numbered anew",
}


class Survey:
    def __init__(self, snapshots: Iterable[Snapshot], slot_s: float, cells: int) -> None:
        meter = Meter(slot_s)
        self.slots = self.reports = self._gaps = self._skipped = self._partly_heard = 0
        self._present: Counter[str] = Counter()
        self._by_load: Counter[int] = Counter()
        last = None
        for snapshot in snapshots:
            meter.add(snapshot)
            self.slots += 1
            if last is not None and snapshot.slot > last + 1:
                self._gaps += 1
                self._skipped += snapshot.slot - last - 1
            last = snapshot.slot
            for load in Counter(report.serving for report in snapshot.vehicles).values():
                self._by_load[load] += load
            for report in snapshot.vehicles:
                self.reports += 1
                self._partly_heard += len(report.sinr_db) < cells
                self._present["sinr_db"] += bool(report.sinr_db)
                self._present.update(n for n in SCALARS if getattr(report, n) is not None)
        self.metrics = meter.result()

    def capacity(self) -> int:
        """The most vehicles on one cell, unless cells are shared only in passing."""
        return 1 if self._shared_share() <= _FLEETING_SHARE else max(self._by_load)

    def _shared_share(self) -> float:
        return 1 - self._by_load[1] / self.reports

    def notes(self, findings: Counter[str], capacity: int) -> Iterator[str]:
        for name, text in _FINDINGS.items():
            if findings[name]:
                yield f"{text}: {findings[name]}."
        if self._gaps:
            yield f"Gaps in the logs, left open: {self._gaps}, of {self._skipped} slots in all."
        if self._partly_heard:
            yield (
                f"{self._partly_heard / self.reports:.0%} of reports lack a cell's SINR, as when "
                "only the strongest neighbours are listed. It stays missing."
            )
        if max(self._by_load) > 1:
            yield (
                f"{self._shared_share():.1%} of vehicle-slots share their cell, up to "
                f"{max(self._by_load)} on one. The trace's capacity is {capacity}."
            )
        if never := [name for name in ("sinr_db", *SCALARS) if not self._present[name]]:
            yield f"Never reported: {', '.join(never)}."
