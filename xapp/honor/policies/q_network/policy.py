"""The policy `honor`: a shared-weight Q-network and Hungarian matching, with `a3` behind it."""

from pathlib import Path

import numpy as np
from pydantic import Field

from honor import _core
from honor.cells import NO_LIMIT, Road
from honor.errors import InputError
from honor.policies.matching import ScoringPolicy
from honor.policies.model_file import Model, RadioName
from honor.policies.q_network import format_1, history
from honor.policies.q_network.features import FEATURES, Links
from honor.policies.q_network.scoring import (
    DOUBTS,
    HEADS,
    Pricing,
    in_question,
    q_scores,
)
from honor.policies.spec import PolicySettings
from honor.policy import Policy
from honor.reports import Floats
from honor.snapshot import Snapshot

_BATCH_UES = 256
"""The network's layers for so many stay in the processor's cache."""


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
    seated = snapshot.lists_all and road.capacity < NO_LIMIT
    return "rsu" if seated or _core.by_snr(snapshot.reports) else "cellular"


class Honor(ScoringPolicy):
    sees_unmeasured = True  # Their cells are still busy, and interfere.

    def __init__(self, road: Road, model: Model, care: float, fallback: bool) -> None:
        super().__init__(road)
        self._model, self.model_sha256, self._fallback = model, model.sha256, fallback
        self._first_pricing = Pricing(model.card.radios[0], care)
        self._pricings = {radio.name: Pricing(radio, care) for radio in model.card.radios[::-1]}
        self._memory = _core.LinkMemory(road.slot_s, history.NUMBERS)

    def inherit(self, previous: Policy) -> None:
        if isinstance(previous, Honor) and previous.road.slot_s == self.road.slot_s:
            self._memory = previous._memory

    def measured_scores(self, snapshot: Snapshot) -> Floats:
        pricing = self._pricings.get(radio_of(snapshot, self.road), self._first_pricing)
        state, report_gap_s, _ = self._memory.recall(snapshot)
        links = self._links(snapshot, state, rsus=pricing.rsus)
        # A vehicle between RSUs may have to make room for another, with or without news of its own.
        rows = None if pricing.rsus else report_gap_s.nonzero()[0]
        history.advance(state, links.heard, links.now_s, rows)
        asked = None if rows is None else in_question(links.heard, rows)
        scored = q_scores(self._network, pricing, links, asked)
        if self._fallback and len(doubted := scored.doubts.nonzero()[0]):
            reasons = map(DOUBTS.__getitem__, scored.doubts[doubted].tolist())
            vehicles = snapshot.reports.vehicle[doubted].tolist()
            self.fallbacks = dict(zip(vehicles, reasons, strict=True))
        return scored.scores

    def _links(self, snapshot: Snapshot, state: Floats, *, rsus: bool) -> Links:
        reports, limits, road = snapshot.reports, snapshot.limits, self.road
        heard, quality_is_rsrq = _core.heard_of(reports)
        periods_s = snapshot.periods_s
        return Links(
            history.Heard(*heard),
            state,
            snapshot.time_s(road.slot_s),
            # On a cellular road a handover under way counts too, or all would follow it.
            *_core.sharing(reports.cells, limits.unseen if rsus else limits.promised),
            np.array([min(road.capacity, NO_LIMIT)]).repeat(len(state)),
            np.full(len(state), road.slot_s) if periods_s is None else periods_s,
            quality_is_rsrq,
        )

    def _network(self, features: Floats) -> Floats:
        if len(features) <= _BATCH_UES:
            return self._model.run(features=features)
        batches = np.array_split(features, -(-len(features) // _BATCH_UES))
        return np.concatenate([self._model.run(features=batch) for batch in batches])
