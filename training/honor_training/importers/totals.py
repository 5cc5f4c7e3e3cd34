"""Counts that are running totals: turned into counts per report, or found out."""

from pathlib import Path

import numpy as np

from honor.errors import InputError
from honor.reports import COUNTERS, Floats, Ids, Mask

# A ratio is taken within each group, so its counts must cover the same time.
_GROUPS = [
    np.flatnonzero([name.startswith(prefix) for name in COUNTERS]) for prefix in ("tb_", "packets_")
]
_RISES_PER_UE = 3
_RISES_PER_FALL = 4


class Totals:
    def __init__(self, ues: int) -> None:
        self._last = np.full((ues, len(COUNTERS)), np.nan)
        self._rose = np.zeros((ues, len(COUNTERS)), dtype=np.bool_)
        self._rises, self._falls = np.zeros((2, len(COUNTERS)), dtype=np.int64)

    def steps(self, ue: Ids, counts: Floats, new: Mask) -> Floats:
        """Each count less its UE's last. The reports are in order of time, and `new` start a UE."""
        steps = np.full_like(counts, np.nan)
        by_ue = np.argsort(ue, kind="stable")
        for group in _GROUPS:
            # A report that lacks one of a group's totals is passed over for all of them.
            present = ~np.isnan(counts[:, group])
            used = present.any(axis=0) | ~np.isnan(self._last[ue][:, group]).all(axis=0)
            if not used.any():
                continue
            columns = group[used]
            whole: Mask = np.asarray(present[:, used].all(axis=1))
            rows = by_ue[(whole | new)[by_ue]]
            if not len(rows):
                continue
            at, who = np.ix_(rows, columns), ue[rows]
            now = np.where(whole[rows, None], counts[at], np.nan)
            first = np.append(True, who[1:] != who[:-1])
            before = np.roll(now, 1, axis=0)
            before[first] = self._last[np.ix_(who[first], columns)]
            before[new[rows]] = np.nan
            last = np.roll(first, -1)
            self._last[np.ix_(who[last], columns)] = now[last]
            steps[at] = now - before
        row, column = np.nonzero(steps > 0)
        self._rose[ue[row], column] = True
        self._rises += (steps > 0).sum(axis=0)
        self._falls += (steps < 0).sum(axis=0)
        for group in _GROUPS:  # A total falls when its counter is reset or wraps.
            steps[np.ix_((steps[:, group] < 0).any(axis=1), group)] = np.nan
        return steps

    def refuse_totals(self, logs: Path) -> None:
        for name, rises, falls, ues in zip(
            COUNTERS, self._rises, self._falls, self._rose.sum(axis=0), strict=True
        ):
            if rises >= max(_RISES_PER_UE * ues, _RISES_PER_FALL * falls, 1):
                raise InputError(
                    f"{logs}: {name} rises {rises} times and falls {falls} times, as a running "
                    "total does. Add `counts: totals` to the map, or else `counts: per_period`"
                )
