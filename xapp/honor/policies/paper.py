"""The policy `honor-paper`: the published state and joint action (sections III-A and III-B)."""

from pathlib import Path

import numpy as np

from honor.cells import Road
from honor.errors import InputError
from honor.policies.matching import LAST_RESORT, Floats, Indices, MatchingPolicy, floored
from honor.policies.model_file import Model
from honor.policies.spec import PolicySettings
from honor.snapshot import Snapshot

LINK_FIELDS = ("latency_ms", "tb_initial", "tb_total", "tb_qpsk", "tb_16qam", "tb_64qam")


class PaperSettings(PolicySettings):
    model: Path | None = None


def feature_names(rsus: int) -> tuple[str, ...]:
    link = tuple(name.replace("tb_total", "tb_retransmitted") for name in LINK_FIELDS)
    return (*(f"sinr_db_{rsu}" for rsu in range(rsus)), *link)


def local_states(sinr_db: Floats, link: Floats) -> Floats:
    """S_u of each vehicle's RSU, from `LINK_FIELDS` with NaN for what was not reported.

    The paper's state has no place for a missing value: a slot that delivered nothing has no
    latency, and reads 0 as it does in the logs of the paper's simulator.
    """
    link = np.nan_to_num(link)
    link[:, 2] = np.maximum(link[:, 2] - link[:, 1], 0)
    return np.hstack([floored(sinr_db), link]).astype(np.float32)


def check_model(model: Model) -> None:
    rsus = len(model.card.cells)
    model.expect("honor-paper", feature_names(rsus))
    state = np.zeros((1, rsus, len(model.card.features)), dtype=np.float32)
    model.probe((1, rsus, rsus), state=state, mask=np.ones((1, rsus), dtype=np.float32))


class HonorPaper(MatchingPolicy):
    needs = frozenset({"sinr_db", *LINK_FIELDS})
    from_paper = True

    def __init__(self, road: Road, model: Model) -> None:
        super().__init__(road)
        check_model(model)
        if len(model.card.cells) != len(road.cells):
            raise InputError(
                f"model {model.path}: made for {len(model.card.cells)} RSUs, "
                f"and this road has {len(road.cells)}"
            )
        self._model, self.model_sha256 = model, model.sha256

    def scores(self, snapshot: Snapshot, sinr_db: Floats, serving: Indices) -> Floats:
        rsus = len(self.road.cells)
        link = np.stack([snapshot.reports.scalar(name) for name in LINK_FIELDS], axis=1)
        states = local_states(sinr_db[:, :rsus], link.astype(np.float32))
        scores = np.full(sinr_db.shape, -LAST_RESORT, dtype=np.float32)
        waiting = np.flatnonzero(serving < rsus)
        # A branch holds one vehicle. Those that share an RSU take its branch in turn.
        state = np.zeros((1, rsus, states.shape[1]), dtype=np.float32)
        mask = np.zeros((1, rsus), dtype=np.float32)
        while len(waiting):
            branches, first = np.unique(serving[waiting], return_index=True)
            rows = waiting[first]
            state[0, branches], mask[0, branches] = states[rows], 1
            scores[rows, :rsus] = self._model.run(state=state, mask=mask)[0, branches]
            waiting = np.delete(waiting, first)
        return scores
