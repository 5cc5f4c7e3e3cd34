"""Means over time of throughput and rate share, and throughput's quantiles, for many tallies."""

import numpy as np

from honor.reports import Floats, Indices

ROAD = 0
"""The tally that every report also goes into."""
_BINS_PER_OCTAVE = 32  # A percentile is then right to 2%.
_LEAST_OCTAVE = -10  # about 1 kb/s
_OCTAVES = 32  # up to 4 Tb/s
_BATCH = 2048
"""Reports are summed once so many have come, which costs little more than summing one."""


class _TimeMeans:
    """Any number of them, numbered from 0."""

    def __init__(self) -> None:
        self.time_s, self._integral = np.zeros(0), np.zeros(0)

    def add(self, at: Indices, values: Floats, time_s: Floats) -> None:
        if (needed := at.max(initial=-1) + 1) > len(self.time_s):
            self.time_s = np.concatenate([self.time_s, np.zeros(needed)])
            self._integral = np.concatenate([self._integral, np.zeros(needed)])
        np.add.at(self.time_s, at, time_s)
        np.add.at(self._integral, at, values * time_s)

    def mean(self, at: int) -> float | None:
        counted = at < len(self.time_s) and self.time_s[at]
        return float(self._integral[at] / self.time_s[at]) if counted else None


class Rates:
    def __init__(self) -> None:
        self._waiting: list[tuple[Indices, Floats, Floats, Floats]] = []
        self._waiting_reports = 0
        self._mbps, self._share, self._binned_mbps = _TimeMeans(), _TimeMeans(), _TimeMeans()
        self._first_bin: Indices = np.full((0, _OCTAVES), -1)
        """By tally and octave: where its bins begin in `_binned_mbps`, once it has needed them."""
        self._bins = 0

    def add(self, tally: Indices, mbps: Floats, share: Floats, time_s: Floats) -> None:
        """One entry for each report. A rate that is not finite was not reported."""
        self._waiting.append((tally, mbps, share, time_s))
        self._waiting_reports += len(tally)
        if self._waiting_reports >= _BATCH:
            self._sum_up()

    def throughput_mbps(self, tally: int) -> float | None:
        self._sum_up()
        return self._mbps.mean(tally)

    def rate_share(self, tally: int) -> float | None:
        self._sum_up()
        return self._share.mean(tally)

    def throughput_quantile_mbps(self, tally: int, share: float) -> float | None:
        if self.throughput_mbps(tally) is None:
            return None
        first = self._first_bin[tally]
        bins = (first[first >= 0, None] + np.arange(_BINS_PER_OCTAVE)).ravel()
        bins = bins[bins < len(self._binned_mbps.time_s)]
        needed_s = share * self._mbps.time_s[tally]
        remaining_s = np.subtract.accumulate(np.append(needed_s, self._binned_mbps.time_s[bins]))
        return self._binned_mbps.mean(bins[(remaining_s[1:] <= 0).argmax()])

    def _sum_up(self) -> None:
        if not self._waiting:
            return
        tally, mbps, share, time_s = map(np.concatenate, zip(*self._waiting, strict=True))
        self._waiting, self._waiting_reports = [], 0
        shared, rated = np.isfinite(share), np.isfinite(mbps)
        mbps = mbps[rated]
        octaves = np.log2(np.maximum(mbps, 2.0**_LEAST_OCTAVE))
        bins = np.floor(octaves * _BINS_PER_OCTAVE).astype(int) - _LEAST_OCTAVE * _BINS_PER_OCTAVE
        octave, within = np.divmod(bins.clip(max=_OCTAVES * _BINS_PER_OCTAVE - 1), _BINS_PER_OCTAVE)
        for at in (np.full_like(tally, ROAD), tally):
            self._share.add(at[shared], share[shared], time_s[shared])
            self._mbps.add(at[rated], mbps, time_s[rated])
            self._binned_mbps.add(self._first_bins(at[rated], octave) + within, mbps, time_s[rated])

    def _first_bins(self, tally: Indices, octave: Indices) -> Indices:
        if (needed := tally.max(initial=-1) + 1) > len(self._first_bin):
            self._first_bin = np.vstack([self._first_bin, np.full((needed, _OCTAVES), -1)])
        first_bin, at = self._first_bin.ravel(), tally * _OCTAVES + octave
        new = np.unique(at[first_bin[at] < 0])
        first_bin[new] = self._bins + _BINS_PER_OCTAVE * np.arange(len(new))
        self._bins += _BINS_PER_OCTAVE * len(new)
        return first_bin.take(at)
