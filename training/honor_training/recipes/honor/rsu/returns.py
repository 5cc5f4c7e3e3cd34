"""The Q-network's targets: what other joint actions would have cost, on the same traffic.

While the policy drives a batch, every few slots the road forks. Each fork takes another feasible
joint action and holds it, and the link model prices the whole road. What the fork is worth after
that comes from the network, by Eq. 6. The sum of Eq. 4 is fitted to the differences between forks,
so a vehicle's Q-value comes to hold what its choice does to the others, in swaps and chains too.
"""

from dataclasses import replace

import numpy as np

from honor.policies.matching import LAST_RESORT, Floats, Indices, floored
from honor.policies.model_file import Radio
from honor.policies.q_network.crowd import Crowd
from honor.policies.q_network.scoring import HEADS, Network, Scored
from honor.policies.q_network.tracks import MID
from honor_training.recipes.honor.intervals import summed
from honor_training.recipes.honor.rsu import steering
from honor_training.recipes.honor.rsu.link import LinkModel, served_inputs
from honor_training.recipes.honor.rsu.replay import Batch, Slot, estimate, matched
from honor_training.recipes.honor.samples import Samples

DISCOUNT = 0.98
FORKS = 7
HOLD_SLOTS = 8
PRICED_EVERY = 2
"""Of a fork's slots. The link model reads two reports, so none goes unread."""
TEMPERATURE = 0.7
RULE_FLOOR_DB, RULE_HYSTERESIS_DB = 26, 3
RULE_REGRET = 2.5
"""The rule's fork keeps its weight in the loss, however poorly the network rates it."""
CROWD = 2
"""Vehicles for each RSU. In a crowd one more changes little, so each is priced by its own link."""
PUSHED_SHARE = 0.3


class _Forks:
    """All forks of all roads side by side: fork f of road r is road `f * roads + r`."""

    def __init__(
        self, slot: Slot, scored: Scored, cells: Indices, rng: np.random.Generator
    ) -> None:
        """`cells` counts each road's. The vehicles that are priced together are a group."""
        self.age, self._roads, self._scored = 0, len(cells), scored
        crowd, candidates = slot.crowd, scored.candidates
        scores = np.tile(scored.scores, (FORKS, 1, 1))
        # Fork 0 is greedy and fork 1 stays. Fork 2 is the rule's: vehicles that share a fading RSU
        # gain only by leaving it together. The rest push one vehicle each to a likely other cell,
        # and let the matching make room for it.
        at, moving = (crowd.rows[:, None], candidates), candidates != candidates[:, :1]
        level_db = slot.tracks.means_db[:, MID][at]
        surplus_db = np.maximum(level_db - RULE_FLOOR_DB, 0)
        scores[2][at] = level_db - 0.99 * surplus_db - RULE_HYSTERESIS_DB * moving
        scores[1, crowd.rows, crowd.serving] += LAST_RESORT / 2
        crowded = crowd.load.sum(axis=1) > CROWD * cells[crowd.road]
        starts = (np.diff(crowd.road, prepend=-1) > 0) | crowded
        self._first = first = np.flatnonzero(starts)
        self._group, self._sizes = starts.cumsum() - 1, np.diff(first, append=len(starts))
        self._start_group, groups = self._group, len(first)
        self._group_of_road = np.full(len(cells), groups)  # A last group takes the rest.
        self._group_of_road[crowd.road[~crowded]] = self._group[~crowded]
        pushed = first + rng.integers(self._sizes, size=(FORKS - 3, groups))
        appeal = scored.staying_q[pushed] / TEMPERATURE
        appeal = np.where(moving[pushed], appeal + rng.gumbel(size=appeal.shape), -np.inf)
        target = candidates[pushed, appeal.argmax(axis=2)]
        push = 20 * (~crowded[pushed] | (rng.random(pushed.shape) < PUSHED_SHARE))
        scores[3:] += 0.3 * rng.standard_normal(scores[3:].shape, dtype=np.float32)
        scores[np.arange(3, FORKS)[:, None], pushed, target] += push
        self._serving = self._matched(slot, np.tile(crowd.serving, (FORKS, 1)), scores)
        self._picks = (candidates == self._serving[..., None]).argmax(axis=2)
        q = self._by_group(scored.scores[crowd.rows, self._serving][..., None])[..., 0]
        self._regret = q[:1] - q
        self._regret[2] = np.minimum(self._regret[2], RULE_REGRET)
        self._returns = np.zeros((FORKS, groups + 1, len(HEADS)))
        self._spoiled = np.zeros(groups + 1, dtype=np.bool_)

    def advance(self, slot: Slot, link: LinkModel) -> None:
        new = slot.previous < 0
        self._group = np.where(
            new, self._group_of_road[slot.crowd.road], self._group[slot.previous]
        )
        self._spoiled[self._group[new]] = True  # A newcomer's seat may be taken in a fork.
        self._serving = np.where(new, slot.crowd.serving, self._serving[:, slot.previous])
        self.age += 1
        if self.age % PRICED_EVERY == 0:
            crowd = self._crowd(slot, self._serving)
            gains, traffic = np.tile(slot.gains, (FORKS, 1, 1)), np.tile(slot.traffic, FORKS)
            costs = link(served_inputs(crowd, gains, False, traffic))
            costs *= np.tile(slot.known, FORKS)[:, None]
            weight = PRICED_EVERY * DISCOUNT ** (self.age - 1)
            self._returns[..., 1:3] += weight * self._by_group(costs.reshape(FORKS, -1, 2))

    def close(self, slot: Slot, scored: Scored) -> Samples:
        rows, candidates = slot.crowd.rows, scored.candidates
        scores = np.full((FORKS, *scored.scores.shape), -LAST_RESORT, dtype=np.float32)
        moving = candidates != self._serving[..., None]
        scores[:, rows[:, None], candidates] = scored.staying_q - moving
        chosen = self._matched(slot, self._serving, scores)
        # A cell that is no longer a candidate counts as the weakest one.
        picks = -1 - (candidates == chosen[..., None])[..., ::-1].argmax(axis=2)
        onward = scored.costs[rows, picks]
        onward[..., 3:] = 0
        onward[..., 0] += chosen != self._serving
        self._returns += DISCOUNT**self.age * self._by_group(onward)

        kept, kept_rows = np.flatnonzero(~self._spoiled[:-1]), ~self._spoiled[self._start_group]
        return Samples(
            self._sizes[kept],
            self._scored.prices[self._first[kept]],
            self._returns[:, kept].transpose(1, 0, 2).astype(np.float32),
            self._regret[:, kept].T.astype(np.float32),
            self._scored.features[kept_rows],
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

    def _by_group(self, values: Floats) -> Floats:
        groups = len(self._first) + 1
        group = (self._group + groups * np.arange(FORKS)[:, None]).ravel()
        totals = summed(group, values.reshape(-1, values.shape[2]), FORKS * groups)
        return totals.reshape(FORKS, groups, -1)


def experience(
    batch: Batch, link: LinkModel, network: Network, radio: Radio, rng: np.random.Generator
) -> tuple[Samples, Floats]:
    """The samples, and the policy's own figures as `estimate` gives them."""
    samples: list[Samples] = []
    forks: _Forks | None = None
    policy = steering.Learned(network, radio)
    cells = np.array([len(episode.road.cells) for episode in batch.episodes])

    def steer(slot: Slot) -> Indices:
        nonlocal forks
        chosen, scored = policy.decided(slot)
        if forks:
            forks.advance(slot, link)
            if forks.age == HOLD_SLOTS or slot.rows.stop == len(batch.road):
                samples.append(forks.close(slot, scored))
                forks = None
        forks = forks or _Forks(slot, scored, cells, rng)
        return chosen

    figures = estimate(batch, link, steer)
    return Samples.joined(samples), figures
