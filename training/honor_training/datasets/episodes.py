"""Traces as episodes in memory: split for training and for judging, and bounded in size."""

import hashlib
import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from honor.cells import NO_LIMIT, Road
from honor.errors import InputError
from honor.policies.matching import Floats
from honor.reports import ReportKind
from honor.snapshot import COUNTERS
from honor.traces import Trace, find_traces
from honor.traces.arrays import to_arrays
from honor.traces.rows import decode
from honor.ues import UeTable
from honor_training.datasets.coverage import Coverage, cleaned
from honor_training.datasets.gaps import Logged, filled

EPISODE_SLOTS = 1000
HELD_OUT_SHARE = 0.2
MEMORY_BYTES = 800 * 2**20
"""Past this, a uniform sample of the episodes is kept."""
SCALARS = ("latency_ms", *COUNTERS)


@dataclass(frozen=True, slots=True)
class Episode:
    """A stretch of one trace, one row per vehicle and slot. Empty slots are left out."""

    road: Road
    stratum: str
    """Episodes of one stratum share a scenario and density. QoS must hold in each."""
    unit: str
    """Episodes of one unit share their traffic, and count once in an interval."""
    step: NDArray[np.int32]
    """The slot's place in the episode, from 0."""
    previous: NDArray[np.int32]
    """The same vehicle's row in the slot just before, or -1."""
    serving: NDArray[np.int16]
    """Where the vehicle was reported: the handovers that happened, whatever was commanded."""
    sinr_db: Floats
    """The levels that the Controller had, from this slot's report or a recent one."""
    scalars: Floats
    reported: NDArray[np.bool_]
    """Whether a report came in this slot."""
    period_s: Floats

    def __len__(self) -> int:
        return len(self.step)

    @property
    def nbytes(self) -> int:
        arrays = self.step, self.previous, self.serving, self.sinr_db, self.scalars
        return sum(array.nbytes for array in (*arrays, self.reported, self.period_s))

    @property
    def handovers(self) -> NDArray[np.bool_]:
        moved: NDArray[np.bool_] = (self.previous >= 0) & (
            self.serving != self.serving[self.previous]
        )
        return moved

    def scalar(self, name: str) -> Floats:
        return self.scalars[:, SCALARS.index(name)]


@dataclass(frozen=True)
class Dataset:
    training: list[Episode]
    held_out: list[Episode]
    coverage: Coverage
    fingerprint: str
    """Of the content, so that it is the same wherever the files lie."""


@dataclass
class _Sample:
    """Keeps the episodes with the lowest random keys that fit in memory."""

    rng: np.random.Generator
    heap: list[tuple[float, int, bool, Episode]] = field(default_factory=list)
    nbytes: int = 0
    offered: int = 0

    def offer(self, episode: Episode, held_out: bool) -> None:
        heapq.heappush(self.heap, (self.rng.random(), self.offered, held_out, episode))
        self.offered += 1
        self.nbytes += episode.nbytes
        while self.nbytes > MEMORY_BYTES and len(self.heap) > 1:
            self.nbytes -= heapq.heappop(self.heap)[3].nbytes

    def kept(self, held_out: bool) -> list[Episode]:
        in_order = sorted(self.heap, key=lambda entry: entry[1])
        return [episode for _, _, held, episode in in_order if held == held_out]


def load(paths: Sequence[Path], held_out_share: float = HELD_OUT_SHARE) -> Dataset:
    """Hold out every fifth seed of collected runs, and the last fifth of any other trace."""
    traces = find_traces(list(paths))
    periods_s = {trace.road.slot_s for trace in traces}
    if len(periods_s) > 1:
        raise InputError(
            f"the traces mix report periods ({sorted(periods_s)} s): use one at a time"
        )
    seeds = sorted({seed for trace in traces if (seed := _seed(trace)) is not None})
    held_seeds = {
        seed
        for index, seed in enumerate(seeds)
        if int((index + 1) * held_out_share) > int(index * held_out_share)
    }
    sample, coverage, digest = _Sample(np.random.default_rng(0)), Coverage(), hashlib.sha256()
    for number, trace in enumerate(traces):
        slots = trace.count_slots()
        if (seed := _seed(trace)) is None:
            first_held = round(slots * (1 - held_out_share))
        else:
            first_held = 0 if seed in held_seeds else slots
        coverage.add_trace(trace)
        for held_out, episode in _episodes(trace, number, first_held, coverage):
            coverage.add_episode(
                episode.step, episode.previous, episode.serving, episode.reported, trace.road
            )
            for array in episode.serving, episode.sinr_db, episode.scalars:
                digest.update(array.tobytes())
            sample.offer(episode, held_out)
    coverage.kept_reports = sum(int(entry[3].reported.sum()) for entry in sample.heap)
    return Dataset(sample.kept(False), sample.kept(True), coverage, digest.hexdigest())


def _seed(trace: Trace) -> int | None:
    return trace.provenance.seed if trace.provenance.source == "collect" else None


def _episodes(
    trace: Trace, number: int, first_held: int, coverage: Coverage
) -> Iterator[tuple[bool, Episode]]:
    parts: list[Logged] = []
    current = (False, 0)
    for row, logged in _reports(trace, coverage):
        held = row >= first_held
        piece = (row - held * first_held) // EPISODE_SLOTS
        edges = np.flatnonzero(np.diff(piece, prepend=-1) | np.diff(held, prepend=held[:1]))
        for start, stop in pairwise([*edges.tolist(), len(row)]):
            key = (bool(held[start]), int(piece[start]))
            if key != current and parts:
                yield current[0], _episode(trace, f"{number}/{current}", parts, coverage)
                parts = []
            current = key
            parts.append(logged.take(np.arange(start, stop)))
    if parts:
        yield current[0], _episode(trace, f"{number}/{current}", parts, coverage)


def _reports(trace: Trace, coverage: Coverage) -> Iterator[tuple[NDArray[np.intp], Logged]]:
    """Batches of the reports that the Controller would take, each with its row in the trace."""
    ues, rows = UeTable(trace.road.slot_s), 0
    for batch in trace.batches():
        arrays = to_arrays(batch, trace.road.cells)
        identity, period_s = np.full(len(arrays.vehicle), -1), np.zeros(len(arrays.vehicle))
        for first, row in zip(arrays.offsets.tolist(), decode(batch), strict=False):
            update = ues.update(row.snapshot)
            for index, ue in zip(update.rows, update.ues, strict=True):
                identity[first + index], period_s[first + index] = ue.identity, ue.cadence.period_s
        taken = (identity >= 0) & (arrays.serving >= 0)
        row_of = np.repeat(np.arange(len(batch)), np.diff(arrays.offsets))[taken]
        if taken.any():
            scalars = {name: arrays.scalars[name][taken] for name in SCALARS}
            columns = cleaned({"sinr_db": arrays.sinr_db[taken], **scalars}, coverage)
            kind = np.asarray(batch["vehicles"].flatten().field("kind"))
            logged = Logged(
                arrays.slot[row_of],
                identity[taken],
                period_s[taken],
                kind[taken] == ReportKind.COMPLETE,
                arrays.serving[taken].astype(np.int16),
                columns["sinr_db"].astype(np.float16),
                np.stack([columns[name] for name in SCALARS], axis=1).astype(np.float32),
            )
            yield rows + row_of, logged
        rows += len(batch)


def _episode(trace: Trace, piece: str, parts: list[Logged], coverage: Coverage) -> Episode:
    whole = filled(Logged.joined(parts), trace.road.slot_s)
    coverage.missed_reports += whole.missed
    rows = whole.rows
    made = trace.provenance
    stratum = "any load" if trace.road.capacity == NO_LIMIT else f"capacity {trace.road.capacity}"
    if _seed(trace) is not None:
        stratum = f"{Path(made.scenario or '').stem}, density {made.density}, {stratum}"
    return Episode(
        road=trace.road,
        stratum=stratum,
        unit=piece if _seed(trace) is None else f"seed {made.seed}",
        step=np.cumsum(np.diff(rows.slot, prepend=rows.slot[0]) != 0, dtype=np.int32),
        previous=whole.previous,
        serving=rows.serving,
        sinr_db=rows.sinr_db,
        scalars=rows.scalars,
        reported=whole.reported,
        period_s=rows.period_s.astype(np.float32),
    )
