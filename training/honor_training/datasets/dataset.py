"""Traces in memory: split for training and for judging, and bounded in size."""

import hashlib
import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import numpy as np

from honor.errors import InputError
from honor.policies.q_network.policy import radio_of
from honor.traces import Trace, find_traces
from honor_training.datasets.coverage import Coverage
from honor_training.datasets.drive_logs import drives_in
from honor_training.datasets.drives import Drives
from honor_training.datasets.episodes import Episode, episodes_of, seed_of

HELD_OUT_SHARE = 0.2
MEMORY_BYTES = 800 * 2**20
"""Past this, a uniform sample of the episodes is kept."""

Stretch = TypeVar("Stretch", Episode, Drives)


@dataclass(frozen=True)
class Dataset:
    training: list[Episode]
    held_out: list[Episode]
    training_drives: list[Drives]
    """Of the traces that count neither packets nor blocks."""
    held_out_drives: list[Drives]
    coverage: Coverage
    fingerprint: str
    """Of the content, so that it is the same wherever the files lie."""
    mistaken: bool = False
    """Whether the policy would take some trace's road for the other radio than it trains."""


@dataclass
class _Sample:
    """Keeps the episodes with the lowest random keys that fit in memory."""

    rng: np.random.Generator
    heap: list[tuple[float, int, bool, Episode | Drives]] = field(default_factory=list)
    nbytes: int = 0
    offered: int = 0
    offered_bytes: int = 0

    def offer(self, episode: Episode | Drives, held_out: bool) -> None:
        heapq.heappush(self.heap, (self.rng.random(), self.offered, held_out, episode))
        self.offered += 1
        self.offered_bytes += episode.nbytes
        self.nbytes += episode.nbytes
        while self.nbytes > MEMORY_BYTES and len(self.heap) > 1:
            self.nbytes -= heapq.heappop(self.heap)[3].nbytes

    def kept(self, kind: type[Stretch]) -> tuple[list[Stretch], list[Stretch]]:
        parts: tuple[list[Stretch], list[Stretch]] = [], []
        for _, _, held_out, episode in sorted(self.heap, key=lambda entry: entry[1]):
            if isinstance(episode, kind):
                parts[held_out].append(episode)
        return parts


def load(
    paths: Sequence[Path], held_out_share: float = HELD_OUT_SHARE, filter_k: float | None = None
) -> Dataset:
    """Hold out every fifth seed of collected runs, and the last fifth of any other trace.

    `filter_k` is that of the UEs, in place of what the traces say or suggest.
    """
    traces = find_traces(list(paths))
    counted = list(map(_counts_delivery, traces))
    periods_s = {t.road.slot_s for t, counts in zip(traces, counted, strict=True) if counts}
    if len(periods_s) > 1:
        raise InputError(
            f"the traces mix report periods ({sorted(periods_s)} s): use one at a time"
        )
    seeds = sorted({seed for trace in traces if (seed := seed_of(trace)) is not None})
    held_seeds = {
        seed
        for index, seed in enumerate(seeds)
        if int((index + 1) * held_out_share) > int(index * held_out_share)
    }
    sample, coverage, digest = _Sample(np.random.default_rng(0)), Coverage(), hashlib.sha256()
    mistaken = any(map(_mistaken, traces, counted))
    for number, trace in enumerate(traces):
        slots = trace.count_slots()
        if (seed := seed_of(trace)) is None:
            first_held = round(slots * (1 - held_out_share))
        else:
            first_held = 0 if seed in held_seeds else slots
        coverage.add_trace(trace)
        found: Iterator[tuple[bool, Episode | Drives]] = (
            episodes_of(trace, number, first_held, coverage)
            if counted[number]
            else drives_in(trace, number, first_held, coverage, held_out_share, filter_k)
        )
        for held_out, e in found:
            for array in (e.values, e.moves) if isinstance(e, Drives) else e.content:
                digest.update(array.tobytes())
            sample.offer(e, held_out)
    coverage.kept_share = sample.nbytes / sample.offered_bytes if sample.offered else 1.0
    return Dataset(
        *sample.kept(Episode), *sample.kept(Drives), coverage, digest.hexdigest(), mistaken
    )


def sample(episodes: Sequence[Stretch], rows: int, rng: np.random.Generator) -> list[Stretch]:
    """Episodes at random, about `rows` reports or samples in all."""
    order = rng.permutation(len(episodes))
    count = np.searchsorted(np.cumsum([len(episodes[index]) for index in order]), rows) + 1
    return [episodes[index] for index in sorted(order[:count])]


def _mistaken(trace: Trace, counted: bool) -> bool:
    for snapshot in trace.snapshots():
        if not np.isnan(snapshot.reports.level_db[:, 0]).all():
            return (radio_of(snapshot, trace.road) == "rsu") != counted
    return False


def _counts_delivery(trace: Trace) -> bool:
    for batch in trace.batches():
        reports = batch["vehicles"].flatten()
        for pair in ("packets_sent", "packets_delivered"), ("tb_initial", "tb_total"):
            if all(reports.field(name).null_count < len(reports) for name in pair):
                return True
    return False
