"""Running means of every RSU's SINR for each vehicle: for the link model, and for format 1."""

from dataclasses import dataclass, fields, replace

import numpy as np

from honor._core import Memory
from honor.policies.matching import Floats, Indices, floored
from honor.policies.q_network.history import LOSSY_DB
from honor.snapshot import SINR_FLOOR_DB, Snapshot

CONSTANTS_S = np.array([0.25, 0.8, 2.5])
FAST, MID, SLOW = range(3)


@dataclass(frozen=True, slots=True)
class Tracks:
    """One row per vehicle. Replay puts the vehicles of many roads in one array."""

    means_db: Floats
    """Vehicles by time constants by cells."""
    weights: Floats
    """Vehicles by time constants: the reports behind each mean, so a young one has no bias."""
    peak_db: Floats
    """Vehicles by cells: the highest that the slowest mean has been. A cell that lies well
    below its peak is behind the vehicle, whatever the cells' numbering."""
    serving: Indices
    left: Indices
    """The cell that served before this one, or -1. Going back to it is a ping-pong."""
    lossy_s: Floats
    """For how long the serving cell's slowest mean has been below `LOSSY_DB`."""

    @staticmethod
    def blank(vehicles: int, cells: int) -> "Tracks":
        constants = len(CONSTANTS_S)
        return Tracks(
            np.full((vehicles, constants, cells), SINR_FLOOR_DB, dtype=np.float32),
            np.zeros((vehicles, constants), dtype=np.float32),
            np.full((vehicles, cells), SINR_FLOOR_DB, dtype=np.float32),
            np.full(vehicles, -1),
            np.full(vehicles, -1),
            np.zeros(vehicles),
        )

    def rows(self, index: Indices) -> "Tracks":
        """These rows, with a blank one where the index is -1."""
        if not len(self.weights):
            return Tracks.blank(len(index), self.means_db.shape[2])
        known = index >= 0
        return Tracks(
            self.means_db[index],
            self.weights[index] * known[:, None],
            np.where(known[:, None], self.peak_db[index], np.float32(SINR_FLOOR_DB)),
            np.where(known, self.serving[index], -1),
            np.where(known, self.left[index], -1),
            self.lossy_s[index] * known,
        )

    def followed_by(self, other: "Tracks") -> "Tracks":
        pairs = ((getattr(self, f.name), getattr(other, f.name)) for f in fields(self))
        return Tracks(*map(np.concatenate, pairs))

    def advanced(self, sinr_db: Floats, serving: Indices, elapsed_s: Floats) -> "Tracks":
        """After one more report per vehicle, `elapsed_s` after its last. 0 s is no report."""
        decay = np.exp(-elapsed_s[:, None] / CONSTANTS_S).astype(np.float32)
        reported = elapsed_s[:, None] > 0
        weights = self.weights * decay + reported
        share = (reported / np.maximum(weights, 1))[:, :, None]
        means_db = self.means_db * (1 - share) + floored(sinr_db)[:, None, :] * share
        # The peak waits for a few reports: the first alone is too noisy to count.
        peak_db = np.where(
            weights[:, -1:] < 4, means_db[:, -1], np.maximum(self.peak_db, means_db[:, -1])
        )
        left = np.where(serving == self.serving, self.left, self.serving)
        lossy = means_db[np.arange(len(serving)), -1, serving] < LOSSY_DB
        return Tracks(means_db, weights, peak_db, serving, left, (self.lossy_s + elapsed_s) * lossy)


class Tracker:
    """Keeps `Tracks` for live Snapshots, through missed reports."""

    def __init__(self, slot_s: float) -> None:
        self._memory = Memory(slot_s)
        self._tracks = Tracks.blank(0, 0)

    def update(self, snapshot: Snapshot, sinr_db: Floats, serving: Indices) -> Tracks:
        rows, elapsed_s, absent = self._memory.recall(snapshot)
        stored = self._widened(sinr_db.shape[1])
        tracks = stored.rows(rows).advanced(sinr_db, serving, elapsed_s)
        self._tracks = tracks.followed_by(stored.rows(absent)) if len(absent) else tracks
        return tracks

    def _widened(self, cells: int) -> Tracks:
        old = self._tracks
        known = old.peak_db.shape[1]
        if known == cells:
            return old
        wide = Tracks.blank(len(old.weights), cells)
        wide.means_db[:, :, :known] = old.means_db
        wide.peak_db[:, :known] = old.peak_db
        return replace(old, means_db=wide.means_db, peak_db=wide.peak_db)
