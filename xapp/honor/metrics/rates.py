"""Means over time of throughput and rate share, and throughput's quantiles, for many tallies."""

from collections import defaultdict

import numpy as np

from honor.reports import Floats, Ids, Indices

ROAD = 0
"""The tally that every report also goes into."""
_BINS_PER_OCTAVE = 32  # A percentile is then right to 2%.
_LEAST_MBPS = 2**-10
# A mean's key is its tally's number times this, plus its bin or one of the two codes below.
_CODES = 1 << 16
_THROUGHPUT, _RATE_SHARE, _FIRST_BIN = 0, 1, 2
_BATCH = 2048
"""Reports are summed once so many have come, which costs little more than summing one."""


class Rates:
    def __init__(self) -> None:
        self._waiting: list[tuple[Indices, Floats, Floats, Floats]] = []
        self._waiting_reports = 0
        self._entries: dict[int, int] = {}
        """By key, where a mean is in the two arrays."""
        self._time_s, self._integral = np.zeros(0), np.zeros(0)
        self._bins: defaultdict[int, list[int]] = defaultdict(list)
        """By tally, the keys of its bins."""

    def add(self, tally: Indices, mbps: Floats, share: Floats, time_s: Floats) -> None:
        """One entry for each report. A rate that is not finite was not reported."""
        self._waiting.append((tally, mbps, share, time_s))
        self._waiting_reports += len(tally)
        if self._waiting_reports >= _BATCH:
            self._sum_up()

    def throughput_mbps(self, tally: int) -> float | None:
        return self._mean(tally * _CODES + _THROUGHPUT)

    def rate_share(self, tally: int) -> float | None:
        return self._mean(tally * _CODES + _RATE_SHARE)

    def throughput_quantile_mbps(self, tally: int, share: float) -> float | None:
        if self.throughput_mbps(tally) is None:
            return None
        remaining_s = share * self._time_s[self._entries[tally * _CODES + _THROUGHPUT]]
        for key in sorted(self._bins[tally]):
            if (remaining_s := remaining_s - self._time_s[self._entries[key]]) <= 0:
                return self._mean(key)
        return None

    def _mean(self, key: int) -> float | None:
        self._sum_up()
        entry = self._entries.get(key)
        return None if entry is None else float(self._integral[entry] / self._time_s[entry])

    def _sum_up(self) -> None:
        if not self._waiting:
            return
        tally, mbps, share, time_s = map(np.concatenate, zip(*self._waiting, strict=True))
        self._waiting, self._waiting_reports = [], 0
        given = np.isfinite(share)
        self._add(tally[given], _RATE_SHARE, share[given], time_s[given])
        given = np.isfinite(mbps)
        tally, mbps, time_s = tally[given], mbps[given], time_s[given]
        self._add(tally, _THROUGHPUT, mbps, time_s)
        octaves = np.log2(np.maximum(mbps, _LEAST_MBPS))
        bins = np.floor(octaves * _BINS_PER_OCTAVE) - np.log2(_LEAST_MBPS) * _BINS_PER_OCTAVE
        self._add(tally, _FIRST_BIN + bins.astype(np.int64), mbps, time_s)

    def _add(self, tally: Indices, code: Ids | int, values: Floats, time_s: Floats) -> None:
        for tallies in (np.full_like(tally, ROAD), tally):
            keys, key_of = np.unique(tallies * _CODES + code, return_inverse=True)
            at = self._entries_of(keys.tolist())[key_of]
            np.add.at(self._time_s, at, time_s)
            np.add.at(self._integral, at, values * time_s)

    def _entries_of(self, keys: list[int]) -> Indices:
        entries = self._entries
        for key in set(keys).difference(entries):
            entries[key] = len(entries)
            if key % _CODES >= _FIRST_BIN:
                self._bins[key // _CODES].append(key)
        if len(self._time_s) < len(entries):
            more = np.zeros(len(entries))
            self._time_s = np.concatenate([self._time_s, more])
            self._integral = np.concatenate([self._integral, more])
        return np.fromiter(map(entries.__getitem__, keys), np.intp, len(keys))
