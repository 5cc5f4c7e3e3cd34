"""From the network's costs to each link's score, and when those are not to be trusted."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from honor.policies.matching import LAST_RESORT
from honor.policies.model_file import Radio
from honor.policies.q_network import history
from honor.policies.q_network.features import SLOWEST_S, Links, Pairs, pair_features
from honor.reports import Floats, Indices, Mask
from honor.snapshot import SINR_FLOOR_DB

HEADS = ("handovers", "lost_slots", "latency_ms", "failures", "lost_throughput_s")
"""What the network predicts of a choice: each cost from then on, its harm to others included."""
PRICED = ("loss", "latency", "failure", "throughput")
"""The fields of `Prices`, for the heads after the first."""

PING_PONG_PRICE = 1.0
"""In handovers, on top of the one that it is. Only between RSUs: elsewhere it may save the link."""
HASTE_PRICE = 0.2
"""The same on a cellular road, for any handover. To wait for the next report mostly costs next to
nothing there, so that the least error of the network would start one early."""
FAILING_DB = -3.0  # A lone link carries 5 Mb/s down to about 0 dB of reported SINR.
PATIENCE_S = 5.0
"""A moving vehicle's lossy link soon mends or ends. One in a queue may do neither."""
RESCUE_LEAD_DB = 10.0
FAMILIAR_MARGIN_DB = 6.0
FAMILIAR_FACTOR = 2
"""On the report periods and the UEs on a cell that training saw."""
FEW_UES = 4
CLEAR_LEAD_DB = 9.0

Network: TypeAlias = Callable[[Floats], Floats]
"""UEs by candidates by `FEATURES` in, and by `HEADS` out."""


def load_of(links: Links) -> Floats:
    """Per UE, the mean number of UEs on the cells that it hears."""
    heard = ~np.isnan(links.heard.level_db)
    load: Floats = ((links.others * heard).sum(axis=1) + 1) / np.maximum(heard.sum(axis=1), 1)
    return load


def prices_at(radio: Radio, load: Floats, shared: Mask, care: float = 1) -> Floats:
    """UEs by `HEADS`. Between the loads that were trained, the logarithms are interpolated."""
    prices = np.ones((len(load), len(HEADS)), dtype=np.float32)
    for sharing, rows in ((False, ~shared), (True, shared)):
        if not rows.any():
            continue
        points = [p for p in radio.prices if p.shared == sharing] or radio.prices
        table = np.log([(p.load, p.loss, p.latency, p.failure, p.throughput) for p in points])
        place = np.interp(np.log(load[rows]), table[:, 0], np.arange(len(table)))[:, None]
        weights = np.maximum(1 - np.abs(place - np.arange(len(table))), 0)
        prices[rows, 1:] = care * np.exp(weights @ table[:, 1:])
    return prices


@dataclass(frozen=True, slots=True)
class Scored:
    scores: Floats
    """Shaped like the links."""
    pairs: Pairs
    costs: Floats
    """UEs by candidates by `HEADS`."""
    prices: Floats
    staying_q: Floats
    """UEs by candidates: the Q-value of being there, before the handover that it takes."""


def resting_scores(level_db: Floats, is_serving: Mask) -> Floats:
    """The UE stays, unless its cell must be emptied."""
    return np.where(is_serving, 0, np.fmax(level_db, SINR_FLOOR_DB) - np.float32(LAST_RESORT))


def in_question(heard: history.Heard) -> Indices:
    """On a cellular road, the UEs that the network is asked about: not those far inside a cell."""
    own_db = heard.level_db[np.arange(len(heard.serving)), heard.serving, None]
    return np.flatnonzero((heard.level_db > own_db - CLEAR_LEAD_DB).sum(axis=1) > 1)


def q_scores(network: Network, radio: Radio, links: Links, care: float = 1) -> Scored:
    """Q_v(S, A_v) of Eq. 4: minus the priced costs to come, and minus the price of a move now."""
    rsus = radio.name == "rsu"
    pairs = pair_features(links, rsus=rsus)
    costs = network(pairs.features)
    prices = prices_at(radio, load_of(links), links.capacity > 1, care)
    prices[:, slice(3, 5) if rsus else slice(1, 3)] = 0  # The other radio's heads
    staying_q = -np.matmul(costs, prices[..., None])[..., 0]
    staying_q -= staying_q.max(axis=1, keepdims=True)
    moving = pairs.candidates != pairs.candidates[:, :1]
    move = moving * (
        1 + (PING_PONG_PRICE * (pairs.state[history.LEFT] == 1) if rsus else HASTE_PRICE)
    )
    scores = resting_scores(links.heard.level_db, np.zeros(1, dtype=np.bool_))
    at = np.arange(len(scores))[:, None], pairs.candidates
    scores[at] = np.maximum(staying_q, -LAST_RESORT / 4) - move
    return Scored(scores, pairs, costs, prices, staying_q)


def untrusted(scored: Scored, links: Links, radio: Radio) -> dict[str, Mask]:
    """By reason, the UEs for which the network cannot be trusted."""
    at = np.arange(len(links.cell))[:, None], scored.pairs.candidates
    state, others = scored.pairs.state, links.others[at]
    level_db = np.fmax(state[history.MID], SINR_FLOOR_DB)
    best_db, own_db = level_db.max(axis=1), level_db[:, 0]
    free_db = np.where(others < links.capacity[:, None], level_db, -np.inf).max(axis=1)
    settled = state[history.SPAN, :, 0] > history.SETTLED_S
    failing = (own_db < FAILING_DB) | (state[history.LOSSY, :, 0] > PATIENCE_S)
    (low_db, high_db), (least_s, most_s) = radio.level_db, radio.period_s
    strange = (best_db < low_db - FAMILIAR_MARGIN_DB) | (best_db > high_db + FAMILIAR_MARGIN_DB)
    return {
        "crowd": others.max(axis=1) >= max(FAMILIAR_FACTOR * radio.most_ues, FEW_UES),
        "unfamiliar_input": (settled & strange) | ~np.isfinite(scored.staying_q).all(axis=1),
        "failing_link": settled & failing & (free_db > own_db + RESCUE_LEAD_DB),
        "report_period": (links.period_s * FAMILIAR_FACTOR < least_s)
        | (np.minimum(links.period_s, SLOWEST_S) > FAMILIAR_FACTOR * most_s),
    }
