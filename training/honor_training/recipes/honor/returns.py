"""The Q-network's targets: what other joint actions would have cost, on the same traffic.

While the policy drives a batch, every few slots the road forks. Each fork takes another feasible
joint action and holds it, and the link model prices the whole road. What the fork is worth after
that comes from the network, by Eq. 6. The sum of Eq. 4 is fitted to the differences between forks,
so a vehicle's Q-value comes to hold what its choice does to the others, in swaps and chains too.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from honor.policies.matching import LAST_RESORT, Floats, Indices, floored
from honor.policies.model_file import Multipliers
from honor.policies.q_network.crowd import Crowd
from honor.policies.q_network.features import CONSTANTS_S, MID
from honor.policies.q_network.policy import HEADS, Scored
from honor.policies.tuned import TunedSettings, tuned_scores
from honor_training.recipes.honor import steering
from honor_training.recipes.honor.link import LinkModel, served_inputs
from honor_training.recipes.honor.replay import Batch, Slot, estimate, matched, summed

DISCOUNT = 0.98
FORKS = 7
HOLD_SLOTS = 8
PRICED_EVERY = 2
"""Of a fork's slots. The link model reads two reports, so none goes unread."""
TEMPERATURE = 0.7
RULE = TunedSettings(smoothing_s=CONSTANTS_S[MID], floor_db=26, hysteresis_db=3)
RULE_REGRET = 2.5
"""The rule's fork keeps its weight in the loss, however poorly the network rates it."""


@dataclass(frozen=True)
class Samples:
    """One sample per road and fork point, with a row for each of its vehicles."""

    sizes: Indices
    capacity: Indices
    returns: Floats
    """Samples by forks by `HEADS`, without the fork's own handovers."""
    regret: Floats
    """Samples by forks: how far below the greedy action the network rated it."""
    features: Floats
    picks: Indices
    """Rows by forks: the candidate taken."""

    @staticmethod
    def joined(parts: Sequence["Samples"]) -> "Samples":
        return Samples(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))


class _Forks:
    """All forks of all roads side by side: fork f of road r is road `f * roads + r`."""

    def __init__(self, slot: Slot, scored: Scored, roads: int, rng: np.random.Generator) -> None:
        self.age, self._roads, self._start, self._scored = 0, roads, slot, scored
        crowd, candidates = slot.crowd, scored.pairs.candidates
        scores = np.tile(scored.scores, (FORKS, 1, 1))
        # Fork 0 is greedy and fork 1 stays. Fork 2 is the rule's: vehicles that share a fading RSU
        # gain only by leaving it together. The rest push one vehicle each to a likely other cell,
        # and let the matching make room for it.
        by_rule = tuned_scores(slot.tracks.means_db[:, MID], crowd.serving, RULE)
        at = crowd.rows[:, None], candidates
        scores[2][at] = by_rule[at]
        scores[1, crowd.rows, crowd.serving] += LAST_RESORT / 2
        first = np.flatnonzero(np.diff(crowd.road, prepend=-1))
        self._present, self._sizes = crowd.road[first], np.diff(first, append=len(crowd.road))
        pushed = first + rng.integers(self._sizes, size=(FORKS - 3, len(first)))
        appeal = scored.staying_q[pushed] / TEMPERATURE
        appeal = appeal + rng.gumbel(size=appeal.shape)
        appeal[candidates[pushed] == crowd.serving[pushed, None]] = -np.inf
        target = candidates[pushed, appeal.argmax(axis=2)]
        scores[3:] += 0.3 * rng.standard_normal(scores[3:].shape, dtype=np.float32)
        scores[np.arange(3, FORKS)[:, None], pushed, target] += 20
        self._serving = self._matched(slot, np.tile(crowd.serving, (FORKS, 1)), scores)
        self._picks = (candidates == self._serving[..., None]).argmax(axis=2)
        q = self._by_road(slot, scored.scores[crowd.rows, self._serving][..., None])[..., 0]
        self._regret = q[:1] - q
        self._regret[2] = np.minimum(self._regret[2], RULE_REGRET)
        self._returns = np.zeros((FORKS, roads, len(HEADS)))
        self._spoiled = np.zeros(roads, dtype=np.bool_)

    def advance(self, slot: Slot, link: LinkModel) -> None:
        new = slot.previous < 0
        self._spoiled[slot.crowd.road[new]] = True  # A newcomer's seat may be taken in a fork.
        self._serving = np.where(new, slot.crowd.serving, self._serving[:, slot.previous])
        self.age += 1
        if self.age % PRICED_EVERY == 0:
            crowd = self._crowd(slot, self._serving)
            costs = link(served_inputs(crowd, np.tile(slot.gains, (FORKS, 1, 1)), False))
            costs *= np.tile(slot.known, FORKS)[:, None]
            weight = PRICED_EVERY * DISCOUNT ** (self.age - 1)
            self._returns[..., 1:] += weight * self._by_road(slot, costs.reshape(FORKS, -1, 2))

    def close(self, slot: Slot, scored: Scored) -> Samples:
        rows, candidates = slot.crowd.rows, scored.pairs.candidates
        scores = np.full((FORKS, *scored.scores.shape), -LAST_RESORT, dtype=np.float32)
        moving = candidates != self._serving[..., None]
        scores[:, rows[:, None], candidates] = scored.staying_q - moving
        chosen = self._matched(slot, self._serving, scores)
        # A cell that is no longer a candidate counts as the weakest one.
        picks = -1 - (candidates == chosen[..., None])[..., ::-1].argmax(axis=2)
        onward = scored.costs[rows, picks]
        onward[..., 0] += chosen != self._serving
        self._returns += DISCOUNT**self.age * self._by_road(slot, onward)

        start = self._start.crowd
        kept, kept_rows = ~self._spoiled[self._present], ~self._spoiled[start.road]
        roads = self._present[kept]
        return Samples(
            self._sizes[kept],
            start.capacity[np.searchsorted(start.road, roads)],
            self._returns[:, roads].transpose(1, 0, 2).astype(np.float32),
            self._regret[:, roads].T.astype(np.float32),
            self._scored.pairs.features[kept_rows],
            self._picks.T[kept_rows],
        )

    def _road(self, slot: Slot) -> Indices:
        return (slot.crowd.road + self._roads * np.arange(FORKS)[:, None]).ravel()

    def _crowd(self, slot: Slot, serving: Indices) -> Crowd:
        capacity = np.tile(slot.crowd.capacity, FORKS)
        return Crowd.of(self._road(slot), serving.ravel(), capacity, slot.sinr_db.shape[1])

    def _matched(self, slot: Slot, serving: Indices, scores: Floats) -> Indices:
        sinr_db = np.tile(slot.sinr_db, (FORKS, 1))
        at = np.arange(len(sinr_db)), serving.ravel()
        sinr_db[at] = np.where(np.tile(slot.known, FORKS), floored(sinr_db[at]), np.nan)
        forked = replace(slot, crowd=self._crowd(slot, serving), sinr_db=sinr_db)
        return matched(forked, scores.reshape(sinr_db.shape)).reshape(FORKS, -1)

    def _by_road(self, slot: Slot, values: Floats) -> Floats:
        totals = summed(self._road(slot), values.reshape(-1, values.shape[2]), FORKS * self._roads)
        return totals.reshape(FORKS, self._roads, -1)


def experience(
    batch: Batch,
    link: LinkModel,
    network: Callable[[Floats], Floats],
    multipliers: Mapping[int, Multipliers],
    familiar: steering.Familiar,
    rng: np.random.Generator,
) -> tuple[Samples, Floats]:
    """The samples, and the policy's own figures as `estimate` gives them."""
    samples: list[Samples] = []
    forks: _Forks | None = None

    def steer(slot: Slot) -> Indices:
        nonlocal forks
        scored = steering.scored(slot, network, multipliers)
        if forks:
            forks.advance(slot, link)
            if forks.age == HOLD_SLOTS or slot.rows.stop == len(batch.road):
                samples.append(forks.close(slot, scored))
                forks = None
        forks = forks or _Forks(slot, scored, len(batch.episodes), rng)
        return steering.chosen(slot, scored, familiar)

    figures = estimate(batch, link, steer)
    return Samples.joined(samples), figures
