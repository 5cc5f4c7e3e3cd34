"""The tuples (S, A, R, S', d) of section III-A, from episodes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from honor.errors import InputError
from honor.policies.matching import Floats, Indices, Mask
from honor.policies.paper import LINK_FIELDS, local_states
from honor_training.datasets.episodes import Episode
from honor_training.evaluation.qos import lost_share


@dataclass(frozen=True)
class Transitions:
    states: Floats
    """S_u of every report, and a last row of zeros for an idle RSU."""
    report: Indices
    """Slots by RSUs: the row of `states`, or -1."""
    action: Indices
    """Slots by RSUs: the RSU that served this one's vehicle in the next slot."""
    outcome: Floats
    """Per slot, of the next: the per-vehicle means of H, L in ms and P."""
    terminal: Mask
    usable: Indices
    """The slots that begin a transition: they have a next, and neither lacks a report or
    shares an RSU."""
    slots: int

    def state(self, slots: Indices) -> tuple[Floats, Floats]:
        report = self.report[slots]
        return self.states[report], (report >= 0).astype(np.float32)


def transitions(episodes: Sequence[Episode], source: str) -> Transitions:
    rsus = len(episodes[0].road.cells)
    if any(episode.road.cells != episodes[0].road.cells for episode in episodes):
        raise InputError("honor-paper has a branch per RSU: all its traces must be of one road")
    parts = [_of_episode(episode, rsus, source) for episode in episodes]
    first_rows = np.cumsum([0, *map(len, episodes)])
    reports = [
        np.where(p[1] < 0, -1, p[1] + row) for p, row in zip(parts, first_rows, strict=False)
    ]
    states = [part[0] for part in parts]
    usable = np.concatenate([part[5] for part in parts])
    return Transitions(
        np.concatenate([*states, np.zeros_like(states[0][:1])]),
        np.concatenate(reports),
        np.concatenate([part[2] for part in parts]),
        np.concatenate([part[3] for part in parts]),
        np.concatenate([part[4] for part in parts]),
        np.flatnonzero(usable),
        len(usable),
    )


def _of_episode(
    episode: Episode, rsus: int, source: str
) -> tuple[Floats, Indices, Indices, Floats, Mask, Mask]:
    step, serving, previous = episode.step, episode.serving, episode.previous
    slots = int(step[-1]) + 1
    link = np.stack([episode.scalar(name) for name in LINK_FIELDS], axis=1)
    report = np.full((slots, rsus), -1, dtype=np.int32)
    report[step, serving] = np.arange(len(step))
    action = np.tile(np.arange(rsus, dtype=np.int16), (slots, 1))
    stayed = previous >= 0
    action[step[stayed] - 1, serving[previous[stayed]]] = serving[stayed]

    def mean(values: Floats | Mask, known: Mask) -> Floats:
        total = np.bincount(step, np.where(known, values, 0))
        means: Floats = total / np.bincount(step, known).clip(min=1)
        return means

    lost, weight = lost_share(episode, source)
    latency_ms = episode.scalar("latency_ms")
    per_slot = np.stack(
        [
            mean(episode.handovers, np.ones(len(step), dtype=np.bool_)),
            mean(latency_ms, ~np.isnan(latency_ms)),
            1 - mean(np.clip(lost, 0, 1), weight > 0),
        ],
        axis=1,
    )
    vehicles, carried = np.bincount(step), np.roll(np.bincount(step, stayed), -1)
    terminal = (carried != vehicles) | (carried != np.roll(vehicles, -1))
    terminal[-2:] = True
    exclusive = (report >= 0).sum(axis=1) == vehicles
    # A vehicle that left is logged as staying, which collides with one that took its RSU.
    targets = np.sort(np.where(report >= 0, action, -1 - np.arange(rsus)), axis=1)
    one_to_one = (np.diff(targets, axis=1) != 0).all(axis=1)
    whole = exclusive & (np.bincount(step, episode.reported) == vehicles)
    usable = (carried > 0) & whole & np.roll(whole, -1) & one_to_one
    states = local_states(episode.sinr_db.astype(np.float32), link)
    outcome = np.roll(per_slot, -1, axis=0).astype(np.float32)
    return states, report.astype(np.intp), action.astype(np.intp), outcome, terminal, usable
