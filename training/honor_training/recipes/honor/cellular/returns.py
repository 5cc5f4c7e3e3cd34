"""The Q-network's targets on cellular roads: what another choice would have cost that UE.

Where a decision is close, the UE forks. The fork takes the other choice, and the policy then steers
both through the same channel until they are on the same cell again. If they are not by `HORIZON_S`,
the network values what is left (Eq. 6). The fork takes no resources from the real UEs, so what it
would cost them is worked out.
"""

from collections.abc import Sequence

import numpy as np

from honor.policies.model_file import Radio
from honor.policies.q_network.features import CELLULAR_CANDIDATES, FEATURES
from honor.policies.q_network.scoring import HEADS, Network, Pricing, Scored, q_scores
from honor.reports import Indices
from honor_training.datasets.drives import COLUMNS, TICK_S, Drives
from honor_training.recipes.honor.cellular import connections
from honor_training.recipes.honor.cellular.conditions import SLOW_S, varied
from honor_training.recipes.honor.cellular.connections import ABSENT, CONNECTED
from honor_training.recipes.honor.cellular.replay import News, Replay, chosen
from honor_training.recipes.honor.samples import Samples

HORIZON_S = 4.0
LATER_THROUGHPUT = 0.7
"""The discount on throughput past the horizon. Handovers and failures have none."""
FORKS_PER_UE = 0.6
TEMPERATURE = 0.8
LEAST_CHANCE = 0.02
BACKSTOP_PRICE = 1.0
"""In handovers, on top of the one that it is: the network should do the work, where it can."""
QUICK_RETURN_PRICE = 0.7
"""The Controller's guard would take over from a policy that bounces."""
_HANDOVERS, _FAILURES, _THROUGHPUT = map(
    HEADS.index, ("handovers", "failures", "lost_throughput_s")
)


class _Forks:
    def __init__(self, replay: Replay, rng: np.random.Generator) -> None:
        self._replay, self._rng, self._ues = replay, rng, replay.rows.ues
        spare = len(replay.rows.ue) - self._ues
        self._ends = np.full(spare, -1)
        self._features = np.zeros((spare, CELLULAR_CANDIDATES, len(FEATURES)), dtype=np.float32)
        self._picks = np.zeros((spare, 2), dtype=np.intp)
        self._prices = np.zeros((spare, len(HEADS)), dtype=np.float32)
        self._regret = np.zeros(spare, dtype=np.float32)
        self._costs = np.full((self._ues, COLUMNS, len(HEADS)), np.nan, dtype=np.float32)
        """Each UE's latest, from the network."""
        self._backstop_price = replay.channel.each(
            lambda c: BACKSTOP_PRICE * (c.events or c.period_s <= SLOW_S)
        )
        self.samples: list[Samples] = []

    def open(self, news: News, scored: Scored, greedy: Indices) -> None:
        real = np.flatnonzero(news.rows < self._ues)
        candidates, ue = scored.candidates[real], news.rows[real]
        self._costs[ue] = np.nan
        self._costs[ue[:, None], candidates] = scored.costs[real]
        at = real[:, None], candidates
        regret = scored.scores[real, greedy[real]][:, None] - scored.scores[at]
        other = news.allowed[at] & (candidates != greedy[real, None])
        other[:, 1:] &= candidates[:, 1:] != candidates[:, :1]
        chance = (np.exp(-regret.clip(0) / TEMPERATURE) + LEAST_CHANCE) * other
        luck = self._rng.random(chance.shape) / np.maximum(chance, 1e-9)
        free = np.flatnonzero(self._ends < 0)
        # Room is kept for the close decisions to come.
        drawn = np.flatnonzero(luck.min(axis=1) < min(2 * len(free) / len(self._ends), 1))
        drawn = self._rng.permutation(drawn)[: len(free)]
        fork, row, pick = free[: len(drawn)], real[drawn], luck[drawn].argmin(axis=1)
        self._replay.copy(ue[drawn], self._ues + fork)
        self._replay.command(self._ues + fork, candidates[drawn, pick], news.tick)
        self._ends[fork] = news.tick + round(HORIZON_S / TICK_S)
        self._features[fork], self._prices[fork] = scored.features[row], scored.prices[row]
        self._picks[fork, 0] = (candidates[drawn] == greedy[row, None]).argmax(axis=1)
        self._picks[fork, 1], self._regret[fork] = pick, regret[drawn, pick]

    def close(self, tick: int) -> None:
        rows, fork = self._replay.rows, np.flatnonzero(self._ends >= 0)
        row = self._ues + fork
        ue = rows.ue[row]
        gone = rows.state[ue] == ABSENT
        settled = (rows.state[row] == CONNECTED) & (rows.state[ue] == CONNECTED)
        settled &= (rows.t310_ends[row] == rows.t310_ends[ue]) & (
            rows.in_a_row[row] == rows.in_a_row[ue]
        )
        done = settled & ((rows.serving[row] == rows.serving[ue]) | (tick >= self._ends[fork]))
        self._ends[fork[done | gone]], rows.state[row[done | gone]] = -1, ABSENT
        fork, row, ue = fork[done], row[done], ue[done]

        # Still apart, the fork stays on its cell, or joins the UE with one more handover.
        onward = self._costs[ue, rows.serving[row]] - self._costs[ue, rows.serving[ue]]
        joins = ~((onward * self._prices[fork]).sum(axis=1) < 1)
        onward[joins] = np.arange(len(HEADS)) == _HANDOVERS
        onward[rows.serving[row] == rows.serving[ue]] = 0
        onward[:, _THROUGHPUT] *= LATER_THROUGHPUT
        counts, lost_s = rows.counts[row] - rows.counts[ue], self._replay.downlink.lost_s
        moved = self._picks[fork] > 0
        onward[:, _HANDOVERS] += (
            counts[:, connections.HANDOVERS]
            + counts[:, connections.BY_RAN] * self._backstop_price[ue]
            + counts[:, connections.QUICK_RETURNS] * QUICK_RETURN_PRICE
            - moved[:, 1]
            + moved[:, 0]
        )
        onward[:, _FAILURES] += counts[:, connections.RISK]
        onward[:, _THROUGHPUT] += lost_s[row] - lost_s[ue]
        self.samples.append(
            Samples(
                np.ones(len(fork), dtype=np.intp),
                self._prices[fork],
                np.stack([np.zeros_like(onward), onward], axis=1),
                self._regret[fork, None] * np.array([0, 1], dtype=np.float32),
                self._features[fork],
                self._picks[fork],
            )
        )


def experience(
    episodes: Sequence[Drives], network: Network, radio: Radio, rng: np.random.Generator
) -> Samples:
    spare = round(FORKS_PER_UE * sum(len(episode.start) for episode in episodes)) + 8
    replay = Replay(episodes, [varied(episode, rng) for episode in episodes], rng, spare=spare)
    forks = _Forks(replay, rng)
    for tick in replay.ticks():
        if tick % 2:
            forks.close(tick)
        if news := replay.news(tick):
            scored = q_scores(network, Pricing(radio, 1), news.links)
            greedy = chosen(news, scored.scores)
            forks.open(news, scored, greedy)
            replay.command(news.rows, greedy, tick)
    return Samples.joined(forks.samples)
