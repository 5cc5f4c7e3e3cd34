"""Logs of cellular roads, as training and the verdict drive them."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from honor.policies.a3 import A3Settings, a3_scores
from honor.policies.matching import lead_db
from honor.policies.model_file import Prices, Radio
from honor.policies.q_network.scoring import Network, Pricing, q_scores
from honor.policies.threshold import threshold_scores
from honor.reports import Floats, Indices, Mask
from honor_training.datasets.drives import COLUMNS, LEVEL, TICK_S, Drives
from honor_training.evaluation.qos import QosLimits
from honor_training.recipes.honor.cellular import conditions
from honor_training.recipes.honor.cellular.replay import News, Policy, Replay, estimate_all
from honor_training.recipes.honor.cellular.returns import experience
from honor_training.recipes.honor.roads import Roads
from honor_training.recipes.honor.samples import Samples

ROUND_UES = 2500
MOST_REPEATS = 4
"""Of one episode in a round. Each meets other conditions, which gets more out of short logs."""


class CellularRoads(Roads[Drives]):
    name = "cellular"
    survey_rows, pool_rows = 100_000, 12_000_000

    def __init__(self, limits: QosLimits) -> None:
        self.rule, self.relative_rule = limits.on_cellular(), QosLimits().on_cellular()

    def baseline(self, episodes: Sequence[Drives]) -> Floats:
        """The default `a3` stands in for the logged policy of a channel trace."""
        figures, channels = np.empty((len(episodes), 4)), np.array([e.is_channel for e in episodes])
        for rows, steering in (channels, [A3Settings()] * channels.sum()), (~channels, None):
            if rows.any():
                figures[rows] = estimate_all(list(compress(episodes, rows)), steering)
        return figures

    def correction(self, episodes: Sequence[Drives], baseline: Floats) -> tuple[Floats, Floats]:
        """Failures that replay misses are added to every policy's. Those that it invents for the
        logged policy are taken from no other's, since they may come of its handovers' timing."""
        logged, error = baseline.copy(), np.zeros_like(baseline)
        counted = np.array([e.logged for e in episodes]) / [[e.ue_s, e.ue_s, 1] for e in episodes]
        # Drive tests and some stacks show no failures, and there replay's count must serve.
        rows = np.array([not episode.is_channel for episode in episodes])
        if counted[:, 1].any() or not np.isnan(counted[:, 2]).all():
            logged[rows, :2] = counted[rows, :2]
            error[rows, 1] = max((counted - baseline[:, :3])[rows, 1].mean(), 0)
        rows = ~np.isnan(counted[:, 2])
        logged[rows, 2], error[rows, 2] = counted[rows, 2], (counted[:, 2] - baseline[:, 2])[rows]
        return logged, error

    def a3(self, episodes: Sequence[Drives], settings: Sequence[A3Settings]) -> list[Floats]:
        rules = [rule for rule in settings for _ in episodes]
        return np.split(estimate_all([*episodes] * len(settings), rules), len(settings))

    def threshold(self, episodes: Sequence[Drives]) -> Floats:
        def scores(news: News) -> tuple[Floats, bool]:
            return threshold_scores(news.links.heard.level_db, news.links.heard.serving), False

        return estimate_all(episodes, lambda replay: scores)

    def learned(
        self, episodes: Sequence[Drives], network: Network, radio: Radio, care: float = 1
    ) -> Floats:
        return estimate_all(episodes, lambda replay: learned(replay, network, radio, care))

    def survey(self, pool: Sequence[Drives]) -> tuple[Radio, dict[str, Prices]]:
        best_db = np.concatenate([e.values[::10, LEVEL].max(axis=1) for e in pool])
        low_db, high_db = np.quantile(best_db.astype(float), [0.0005, 0.9995]).tolist()
        lower_db, higher_db = conditions.LEVEL_OFFSETS_DB
        periods_s = [episode.logging.period_s for episode in pool]
        prices = Prices(shared=True, load=1)
        radio = Radio(
            name="cellular",
            prices=(prices,),
            level_db=(low_db + lower_db, high_db + higher_db),
            period_s=(
                max(min(periods_s), min(conditions.PERIODS_S)),
                max(*periods_s, *conditions.PERIODS_S),
            ),
            most_ues=max(map(_most_ues, pool)),
        )
        return radio, dict.fromkeys((episode.stratum for episode in pool), prices)

    def experience(
        self, pool: Sequence[Drives], network: Network, radio: Radio, rng: np.random.Generator
    ) -> tuple[Samples, Indices, Floats]:
        """No episode counts as driven as logged, so the prices stay as they are until the end."""
        order = np.concatenate([rng.permutation(len(pool)) for _ in range(MOST_REPEATS)])
        ues = np.cumsum([len(pool[index].start) for index in order])
        chosen = [pool[index] for index in order[: np.searchsorted(ues, ROUND_UES) + 1]]
        return experience(chosen, network, radio, rng), order[:0], np.zeros((0, 4))


def learned(replay: Replay, network: Network, radio: Radio, care: float) -> Policy:
    """With the Controller's fallback."""
    rule, rows = A3Settings(), replay.rows
    state, last = np.full((rows.ues, COLUMNS, 2), np.nan), np.zeros(rows.ues, dtype=np.intp)

    def scores(news: News) -> tuple[Floats, Mask | bool]:
        heard, at = news.links.heard, news.rows
        scored = q_scores(network, Pricing(radio, care), news.links)
        own, waited_s = state[at], (news.tick - last[at]) * TICK_S
        own[rows.arrived[at] > last[at], :, 1] = np.nan
        by_a3 = a3_scores(rule, own, heard.level_db, waited_s, waited_s, heard.serving)
        lead = lead_db(heard.level_db, heard.serving)
        by_a3 = np.where(heard.event[:, None] & (lead > 0), lead, by_a3)
        state[at], last[at] = own, news.tick
        left = scored.doubts > 0
        return np.where(left[:, None], by_a3, scored.scores), left

    return scores


def _most_ues(episode: Drives) -> int:
    if episode.is_channel:
        return 1
    early = np.flatnonzero(episode.start <= episode.start.min() + 1 / TICK_S)
    return int(np.bincount(episode.cell[early, episode.first_column[early]]).max())
