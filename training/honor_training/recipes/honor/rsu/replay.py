"""Drive logged traffic again under another policy, many episodes side by side.

This is the Controller's logic on arrays, for a network that makes every handover within a slot.
A vehicle keeps its cell through missed reports. tests/training/test_gaps.py holds the two equal.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from honor._core import assign
from honor.policies.matching import Floats, Indices, Mask, floored
from honor.policies.q_network.crowd import Crowd
from honor.policies.q_network.tracks import MID, Tracks
from honor.snapshot import USABLE_DB
from honor_training.datasets.episodes import Episode
from honor_training.recipes.honor.intervals import summed
from honor_training.recipes.honor.rsu.link import LinkModel, link_gains, served_inputs

BATCH_VALUES = 6_000_000
"""Reports times cells in one batch, which bounds replay's memory."""


@dataclass(frozen=True, slots=True)
class Batch:
    """Episodes interleaved slot by slot. Each episode is one road of the `Crowd`."""

    episodes: Sequence[Episode]
    offsets: Indices
    road: Indices
    previous: Indices
    logged: Indices
    sinr_db: Floats
    reported: Mask
    period_s: Floats
    order: Indices
    """Takes the episodes' rows, end to end, into this order."""

    @staticmethod
    def of(episodes: Sequence[Episode]) -> "Batch":
        sizes = [len(episode) for episode in episodes]
        step = np.concatenate([episode.step for episode in episodes])
        order = np.argsort(step, kind="stable")
        place = np.empty_like(order)
        place[order] = np.arange(len(order))
        starts = np.cumsum(sizes) - sizes
        previous = np.concatenate([episode.previous for episode in episodes])
        previous = np.where(previous < 0, -1, place[previous + np.repeat(starts, sizes)])
        sinr_db = np.full((len(step), _cells(episodes)), np.nan, dtype=np.float32)
        for start, episode in zip(starts, episodes, strict=True):
            sinr_db[place[start : start + len(episode)], : len(episode.road.cells)] = (
                episode.sinr_db
            )
        return Batch(
            episodes,
            np.concatenate([[0], np.cumsum(np.bincount(step))]),
            np.repeat(np.arange(len(episodes)), sizes)[order],
            previous[order],
            np.concatenate([episode.serving for episode in episodes]).astype(np.intp)[order],
            sinr_db,
            np.concatenate([episode.reported for episode in episodes])[order],
            np.concatenate([episode.period_s for episode in episodes])[order],
            order,
        )


def _cells(episodes: Sequence[Episode]) -> int:
    return max(len(episode.road.cells) for episode in episodes)


def batches(episodes: Sequence[Episode]) -> Iterator[Batch]:
    limit, start, reports = BATCH_VALUES // _cells(episodes), 0, 0
    for index, episode in enumerate(episodes):
        if reports and reports + len(episode) > limit:
            yield Batch.of(episodes[start:index])
            start, reports = index, 0
        reports += len(episode)
    yield Batch.of(episodes[start:])


@dataclass(frozen=True, slots=True)
class Slot:
    rows: slice
    previous: Indices
    """Into the rows of the slot before, or -1."""
    crowd: Crowd
    moved: Mask
    sinr_db: Floats
    tracks: Tracks
    gains: Floats
    """For the link model."""
    traffic: Floats
    now_s: float
    slot_s: float
    gap_s: Floats
    """Since the vehicle's report before this slot's, or 0 if it has none in this slot."""
    elapsed_s: Floats
    """The same, of the reports that have its own cell in them."""
    age_s: Floats
    period_s: Floats
    known: Mask
    """Whether the vehicle's own link was measured lately. Without that, its cost is unknown."""


Steering: TypeAlias = Callable[[Slot], Indices]
"""Where each vehicle of a slot goes next."""


def matched(slot: Slot, scores: Floats) -> Indices:
    """`MatchingPolicy`'s step, road by road. Only contested roads need the Hungarian method."""
    crowd = slot.crowd
    at = crowd.rows, crowd.serving
    allowed = np.where(
        (slot.sinr_db >= USABLE_DB) & ~np.isnan(slot.sinr_db[at])[:, None], scores, -np.inf
    )
    allowed[at] = scores[at]
    chosen: Indices = allowed.argmax(axis=1)
    wanted = Crowd.of(crowd.road, chosen, crowd.capacity, scores.shape[1]).load[crowd.rows, chosen]
    contested = np.unique(crowd.road[wanted > crowd.capacity])
    starts = np.searchsorted(crowd.road, contested).tolist()
    stops = np.searchsorted(crowd.road, contested, side="right").tolist()
    for start, stop in zip(starts, stops, strict=True):
        rows = slice(start, stop)
        seats = np.full(scores.shape[1], crowd.capacity[start])
        chosen[rows] = assign(allowed[rows], crowd.serving[rows], seats)
    return chosen


def matched_with_fallback(slot: Slot, scores: Floats, left: Mask, a3_scores: Floats) -> Indices:
    """The Controller's two steps: the policy moves its vehicles, then `a3` those `left` to it."""
    if not left.any():
        return matched(slot, scores)
    crowd, columns = slot.crowd, np.arange(scores.shape[1])
    staying = columns == crowd.serving[:, None]
    chosen = matched(slot, np.where(left[:, None] & ~staying, -np.inf, np.nan_to_num(scores)))
    # The first step's vehicles hold both their seats until they have moved.
    moving = np.flatnonzero(chosen != crowd.serving)
    # A promise evicts no one: a cell that it would overfill only takes no one new.
    arriving = np.zeros((crowd.road[-1] + 1, len(columns)), dtype=np.intp)
    np.add.at(arriving, (crowd.road[moving], chosen[moving]), 1)
    closed = crowd.load + arriving[crowd.road] > crowd.capacity[:, None]
    moving = moving[~closed[moving, chosen[moving]]]
    order = np.argsort(np.append(crowd.road, crowd.road[moving]), kind="stable")
    rows = np.append(crowd.rows, moving)[order]
    seat = np.append(crowd.serving, chosen[moving])[order]
    seated = Crowd.of(crowd.road[rows], seat, crowd.capacity[rows], len(columns))
    free = (left[:, None] & ~closed)[rows] | (columns == seat[:, None])
    second = replace(slot, crowd=seated, sinr_db=slot.sinr_db[rows])
    by_a3 = matched(second, np.where(free, a3_scores[rows], -np.inf))
    chosen[left] = by_a3[left[rows]]
    return chosen


def drive(batch: Batch, steering: Steering | None) -> Iterator[Slot]:
    """Each slot as `steering` would have made it, or as it was logged."""
    cells = batch.sinr_db.shape[1]
    capacity = np.array([episode.road.capacity for episode in batch.episodes])
    traffic = np.array([episode.traffic for episode in batch.episodes], dtype=np.float32)
    slot_s, tracks = batch.episodes[0].road.slot_s, Tracks.blank(0, cells)
    chosen, last = np.zeros(1, dtype=np.intp), np.zeros(1, dtype=np.intp)
    last_start, waited_s = 0, np.zeros((1, 2))
    for step, (start, stop) in enumerate(pairwise(batch.offsets.tolist())):
        rows = slice(start, stop)
        road, before, serving = batch.road[rows], batch.previous[rows], batch.logged[rows]
        sinr_db, own = batch.sinr_db[rows].copy(), np.arange(stop - start)
        new, known = before < 0, ~np.isnan(sinr_db[own, serving])
        previous = np.where(new, -1, before - last_start)
        if steering and start:
            serving = np.where(new, serving, chosen[previous])
            _admit(serving, new, road, capacity, sinr_db)
        # A report names the serving cell even where that is too weak to be named as a neighbour.
        sinr_db[own, serving] = np.where(known, floored(sinr_db[own, serving]), np.nan)
        # The time since each vehicle's last report, and since its last with its own cell in it.
        waited_s = np.where(new[:, None], 0, waited_s[previous]) + slot_s
        renewed = batch.reported[rows, None] & np.stack([np.ones_like(known), known], axis=1)
        (gap_s, elapsed_s), waited_s = (waited_s * renewed).T, waited_s * ~renewed
        tracks = tracks.rows(previous).advanced(sinr_db, serving, elapsed_s)
        before_db = np.where(new[:, None], sinr_db, batch.sinr_db[before])
        moved = ~new & (serving != last[previous])
        slot = Slot(
            rows,
            previous,
            Crowd.of(road, serving, capacity[road], cells),
            moved,
            sinr_db,
            tracks,
            link_gains(tracks, sinr_db, before_db),
            traffic[road],
            step * slot_s,
            slot_s,
            gap_s,
            elapsed_s,
            waited_s[:, 0],
            batch.period_s[rows],
            known,
        )
        if steering:
            chosen = steering(slot)
        last, last_start = serving, start
        yield slot


def _admit(serving: Indices, new: Mask, road: Indices, capacity: Indices, sinr_db: Floats) -> None:
    """Seat each newcomer on its best RSU with room, as the network does for every policy."""
    seated = ~new
    for row in np.flatnonzero(new):
        load = np.bincount(serving[seated & (road == road[row])], minlength=sinr_db.shape[1])
        if (room := load < capacity[road[row]]).any():
            serving[row] = np.where(room, floored(sinr_db[row]), -np.inf).argmax()
        seated[row] = True


FIGURES = ("handover_hz", "lost_share", "latency_ms", "unfamiliar_share")


def estimate(batch: Batch, link: LinkModel, steering: Steering | None) -> Floats:
    """Episodes by `FIGURES`: the averages of `honor.metrics`, with the link model's QoS."""
    values, counts = np.empty((len(batch.road), len(FIGURES))), np.empty(len(batch.road))
    for slot in drive(batch, steering):
        crowd = slot.crowd
        values[slot.rows, 0] = slot.moved / np.bincount(crowd.road)[crowd.road]
        values[slot.rows, 1:3] = link(served_inputs(crowd, slot.gains, slot.moved, slot.traffic))
        level_db = slot.tracks.means_db[crowd.rows, MID, crowd.serving]
        values[slot.rows, 3] = level_db < link.weakest_db
        counts[slot.rows] = slot.known & batch.reported[slot.rows]
    values[:, 1:] *= counts[:, None]  # Service counts where a report tells what it was.
    totals = summed(batch.road, values, len(batch.episodes))
    totals[:, 0] /= [(e.step[-1] + 1) * e.road.slot_s for e in batch.episodes]
    totals[:, 1:] /= np.maximum(np.bincount(batch.road, counts), 1)[:, None]
    return totals


def estimate_all(episodes: Sequence[Episode], link: LinkModel, steering: Steering | None) -> Floats:
    return np.concatenate([estimate(batch, link, steering) for batch in batches(episodes)])
