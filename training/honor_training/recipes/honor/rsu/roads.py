"""Logs of RSUs, as training and the verdict drive them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from honor.policies.a3 import A3Settings
from honor.policies.model_file import Prices, Radio
from honor.policies.q_network import history
from honor.policies.q_network.scoring import Network, load_of
from honor.reports import Floats, Indices
from honor_training.datasets.dataset import sample
from honor_training.datasets.episodes import Episode
from honor_training.evaluation.qos import QosLimits, lost_share
from honor_training.recipes.honor.roads import QOS, Roads
from honor_training.recipes.honor.rsu import steering
from honor_training.recipes.honor.rsu.link import LinkModel
from honor_training.recipes.honor.rsu.replay import (
    BATCH_VALUES,
    Batch,
    batches,
    drive,
    estimate_all,
)
from honor_training.recipes.honor.rsu.returns import experience
from honor_training.recipes.honor.samples import Samples

ROUND_REPORTS = 200_000
SHORT_REPORT_SHARE = 0.2
LOAD_STEP = 1.6
"""Strata whose loads lie closer than this factor share their prices."""


class RsuRoads(Roads[Episode]):
    name = "rsu"
    survey_rows, pool_rows = 120_000, 2_000_000

    def __init__(self, link: LinkModel, source: str, limits: QosLimits) -> None:
        self.link, self._source = link, source
        self.rule, self.relative_rule = limits.between_rsus(), QosLimits().between_rsus()

    def baseline(self, episodes: Sequence[Episode]) -> Floats:
        return estimate_all(episodes, self.link, None)

    def correction(self, episodes: Sequence[Episode], baseline: Floats) -> tuple[Floats, Floats]:
        """What the link model gets wrong for every policy alike drops out."""
        error = np.zeros_like(baseline)
        error[:, QOS] = np.nan_to_num(list(map(self._measured, episodes)) - baseline[:, QOS])
        return baseline + error, error

    def a3(self, episodes: Sequence[Episode], settings: Sequence[A3Settings]) -> list[Floats]:
        return [estimate_all(episodes, self.link, steering.A3(each)) for each in settings]

    def threshold(self, episodes: Sequence[Episode]) -> Floats:
        return estimate_all(episodes, self.link, steering.threshold)

    def learned(
        self, episodes: Sequence[Episode], network: Network, radio: Radio, care: float = 1
    ) -> Floats:
        return estimate_all(episodes, self.link, steering.Learned(network, radio, care))

    def survey(self, pool: Sequence[Episode]) -> tuple[Radio, dict[str, Prices]]:
        strata = defaultdict(list)
        for episode in pool:
            strata[episode.stratum].append(episode)
        best_db, loads, most_ues, rng = [], [], 1, np.random.default_rng(0)
        for name, episodes in strata.items():
            seen, load = steering.History(), []
            for batch in batches(sample(episodes, self.survey_rows // 2, rng)):
                for links in map(seen.links, drive(batch, None)):
                    best_db.append(np.fmax.reduce(links.state[..., history.MID], axis=1))
                    load.append(load_of(links))
                    most_ues = max(most_ues, int(links.others.max()) + 1)
            loads.append((episodes[0].road.capacity > 1, np.concatenate(load).mean(), name))
        points: list[Prices] = []
        of_stratum = {}
        for shared, mean, name in sorted(loads):
            if not points or points[-1].shared != shared or mean > LOAD_STEP * points[-1].load:
                points.append(Prices(shared=shared, load=round(float(mean), 3)))
            of_stratum[name] = points[-1]
        low_db, high_db = np.nanquantile(np.concatenate(best_db), [0.0005, 0.9995]).tolist()
        period_s = round(float(np.median(np.concatenate([e.period_s for e in pool]))), 4)
        radio = Radio(
            name="rsu",
            prices=tuple(points),
            level_db=(low_db, high_db),
            period_s=(period_s, period_s),
            most_ues=most_ues,
        )
        return radio, of_stratum

    def experience(
        self, pool: Sequence[Episode], network: Network, radio: Radio, rng: np.random.Generator
    ) -> tuple[Samples, Indices, Floats]:
        most = min(ROUND_REPORTS, BATCH_VALUES // max(len(e.road.cells) for e in pool))
        order = rng.permutation(len(pool))
        chosen = order[: np.searchsorted(np.cumsum([len(pool[i]) for i in order]), most) + 1]
        batch = Batch.of([_thinned(pool[index], rng) for index in chosen])
        samples, figures = experience(batch, self.link, network, radio, rng)
        whole = [pool[i] is episode for i, episode in zip(chosen, batch.episodes, strict=True)]
        return samples, chosen[whole], figures[whole]

    def _measured(self, episode: Episode) -> tuple[float, float]:
        lost, weight = lost_share(episode, self._source)
        latency_ms = episode.scalar("latency_ms")
        timed = latency_ms[~np.isnan(latency_ms)]
        return (
            float(np.average(lost, weights=weight)) if weight.any() else np.nan,
            float(timed.mean()) if len(timed) else np.nan,
        )


def _thinned(episode: Episode, rng: np.random.Generator) -> Episode:
    """Now and then, the episode as a node that lists only the strongest cells reports it."""
    if rng.random() >= SHORT_REPORT_SHARE:
        return episode
    rank = np.argsort(np.argsort(-episode.sinr_db.astype(np.float32), axis=1), axis=1)
    rank[np.arange(len(episode)), episode.serving] = 0
    return replace(episode, sinr_db=np.where(rank < rng.integers(4, 9), episode.sinr_db, np.nan))
