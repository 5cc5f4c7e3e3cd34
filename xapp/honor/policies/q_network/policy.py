"""The policy `honor`: a shared-weight Q-network and Hungarian matching, with `a3` behind it."""

from pathlib import Path

import numpy as np
from pydantic import Field

from honor.cells import NO_LIMIT, Road
from honor.errors import InputError
from honor.policies.matching import ScoringPolicy
from honor.policies.memory import LinkMemory
from honor.policies.model_file import Model, Radio, RadioName
from honor.policies.q_network import format_1, history
from honor.policies.q_network.features import FEATURES, RSRQ_TO_SINR_DB, Links
from honor.policies.q_network.scoring import HEADS, in_question, q_scores, resting_scores, untrusted
from honor.policies.spec import PolicySettings
from honor.policy import Policy
from honor.reports import (
    NOT_HEARD,
    QUANTITIES,
    Floats,
    Indices,
    Mask,
    Quantity,
    ReportKind,
    Reports,
)
from honor.snapshot import SINR_FLOOR_DB, Snapshot

_SNR, _SINR, _RSRQ = map(QUANTITIES.index, (Quantity.SNR, Quantity.SINR, Quantity.RSRQ))


class HonorSettings(PolicySettings):
    model: Path | None = None
    care: float = Field(default=1.0, ge=0.1, le=10)
    """Scales every price but the handover's: more buys service with handovers."""
    fallback: bool = True


def check_model(model: Model) -> None:
    if model.card.format == 1:
        format_1.check_model(model)
        return
    model.expect("honor", FEATURES)
    if not model.card.radios:
        raise InputError(f"model {model.path}: its card lacks the prices and the input range")
    model.probe((2, 3, len(HEADS)), features=np.zeros((2, 3, len(FEATURES)), dtype=np.float32))


def honor(road: Road, model: Model, settings: HonorSettings) -> Policy:
    kind = format_1.HonorOfFormat1 if model.card.format == 1 else Honor
    return kind(road, model, settings.care, settings.fallback)


def radio_of(snapshot: Snapshot, road: Road) -> RadioName:
    """Only RSUs report an SNR, or have few seats and list who holds them."""
    reports = snapshot.reports
    quantity = reports.level_quantity[~np.isnan(reports.level_db[:, 0])]
    by_snr = 2 * np.count_nonzero(quantity == _SNR) > len(quantity)
    return "rsu" if by_snr or (snapshot.lists_all and road.capacity < NO_LIMIT) else "cellular"


class Honor(ScoringPolicy):
    sees_unmeasured = True  # Their cells are still busy, and interfere.

    def __init__(self, road: Road, model: Model, care: float, fallback: bool) -> None:
        super().__init__(road)
        self._model, self.model_sha256 = model, model.sha256
        self._care, self._fallback = care, fallback
        self._memory = LinkMemory(road.slot_s, history.NUMBERS)

    def inherit(self, previous: Policy) -> None:
        if isinstance(previous, Honor) and previous.road.slot_s == self.road.slot_s:
            self._memory = previous._memory

    def measured_scores(self, snapshot: Snapshot) -> Floats:
        reports, radio = snapshot.reports, self._radio(snapshot)
        state, report_gap_s, _ = self._memory.recall(snapshot)
        scores = resting_scores(reports.level_db, np.arange(reports.cells.shape[1]) == 0)
        # A vehicle between RSUs may have to make room for another, with or without news of its own.
        rows = np.flatnonzero((report_gap_s > 0) | (radio.name == "rsu"))
        if not len(rows):
            return scores
        state = state.transpose(2, 0, 1)
        links = self._links(snapshot, rows, state.take(rows, axis=1), radio)
        state[:, rows] = links.state
        if radio.name != "rsu":
            if not len(asked := in_question(links.heard)):
                return scores
            rows, links = rows[asked], links.take(asked)
        scored = q_scores(self._network, radio, links, self._care)
        scores[rows] = np.nan_to_num(scored.scores)
        if self._fallback:
            vehicle, reasons = reports.vehicle[rows], untrusted(scored, links, radio)
            self.fallbacks = {v: why for why, at in reasons.items() for v in vehicle[at].tolist()}
        return scores

    def _radio(self, snapshot: Snapshot) -> Radio:
        name = radio_of(snapshot, self.road)
        return max(self._model.card.radios, key=lambda radio: radio.name == name)

    def _links(self, snapshot: Snapshot, rows: Indices, state: Floats, radio: Radio) -> Links:
        reports, now_s = snapshot.reports, snapshot.time_s(self.road.slot_s)
        named, cell = np.unique(reports.cells[rows], return_inverse=True)
        cell, taken = cell.reshape(len(rows), -1), np.sort(reports.cells[:, 0])
        load = taken.searchsorted(named, side="right") - taken.searchsorted(named)
        if radio.name != "rsu" and (promised := snapshot.limits.promised):
            load += [promised.get(name, 0) for name in named.tolist()]  # Or they would all follow.
        others = load[cell]
        others[:, 0] -= 1
        heard, quality_is_rsrq = _heard(reports, rows)
        periods_s = snapshot.periods_s
        return Links(
            heard,
            history.advance(state, heard, now_s),
            now_s,
            cell,
            others,
            np.full(len(rows), self.road.capacity),
            np.full(len(rows), self.road.slot_s) if periods_s is None else periods_s[rows],
            quality_is_rsrq,
        )

    def _network(self, features: Floats) -> Floats:
        return self._model.run(features=features)


def _heard(reports: Reports, rows: Indices) -> tuple[history.Heard, Mask]:
    """Also whether each UE's quality comes from RSRQ."""
    level_db, values = reports.level_db[rows], reports.values[rows]
    level_db[level_db[:, 0] == NOT_HEARD, 0] = SINR_FLOOR_DB
    level_db[level_db == NOT_HEARD] = np.nan
    by_rsrq = np.isnan(values[:, 0, _SINR]) & ~np.isnan(values[:, 0, _RSRQ])
    quality_db = np.where(
        by_rsrq[:, None], values[..., _RSRQ] + RSRQ_TO_SINR_DB, values[..., _SINR]
    )
    serving, event = np.zeros_like(rows), reports.kind[rows] == ReportKind.EVENT
    quality_db = np.maximum(quality_db, SINR_FLOOR_DB)
    return history.Heard(level_db, quality_db, reports.cell_age_s[rows], serving, event), by_rsrq
