"""Logs that count packets or blocks, as episodes: one row for each vehicle and slot."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from honor.cells import NO_LIMIT, Road
from honor.policies.matching import Floats
from honor.reports import ReportKind
from honor.snapshot import COUNTERS
from honor.traces import Trace
from honor.traces.arrays import to_arrays
from honor.traces.rows import decode
from honor.ues import UeTable
from honor_training.datasets.coverage import Coverage, cleaned
from honor_training.datasets.gaps import Logged, filled

EPISODE_SLOTS = 1000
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
    def content(self) -> tuple[NDArray[Any], ...]:
        return self.serving, self.sinr_db, self.scalars

    @property
    def handovers(self) -> NDArray[np.bool_]:
        moved: NDArray[np.bool_] = (self.previous >= 0) & (
            self.serving != self.serving[self.previous]
        )
        return moved

    @property
    def traffic(self) -> float:
        """The logarithm of the packets that a vehicle is sent in a slot, or 0 if unknown."""
        sent = self.scalar("packets_sent")
        return float(np.log1p(np.median(sent[sent > 0]))) if (sent > 0).any() else 0.0

    def scalar(self, name: str) -> Floats:
        return self.scalars[:, SCALARS.index(name)]


def episodes_of(
    trace: Trace, number: int, first_held: int, coverage: Coverage
) -> Iterator[tuple[bool, Episode]]:
    """Each with whether it is held out, as all are from the trace's row `first_held` on."""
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
    episode = Episode(
        trace.road,
        *stratum_and_unit(trace, piece),
        step=np.cumsum(np.diff(rows.slot, prepend=rows.slot[0]) != 0, dtype=np.int32),
        previous=whole.previous,
        serving=rows.serving,
        sinr_db=rows.sinr_db,
        scalars=rows.scalars,
        reported=whole.reported,
        period_s=rows.period_s.astype(np.float32),
    )
    coverage.add_episode(episode.step, episode.previous, rows.serving, whole.reported, trace.road)
    return episode


def seed_of(trace: Trace) -> int | None:
    return trace.provenance.seed if trace.provenance.source == "collect" else None


def stratum_and_unit(trace: Trace, piece: str) -> tuple[str, str]:
    made, capacity = trace.provenance, trace.road.capacity
    stratum = "any load" if capacity == NO_LIMIT else f"capacity {capacity}"
    if seed_of(trace) is None:
        return stratum, piece
    return (
        f"{Path(made.scenario or '').stem}, density {made.density}, {stratum}",
        f"seed {made.seed}",
    )
