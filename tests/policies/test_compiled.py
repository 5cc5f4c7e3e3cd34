"""The compiled policies give the scores of plain NumPy, on networks with every untidiness."""

from dataclasses import replace

import numpy as np
import pytest

import plain_features as plain
from honor import _core
from honor.cells import NO_LIMIT, Road
from honor.controller import Controller
from honor.policies import make_policy
from honor.policies.a3 import A3, A3Settings, FallbackA3
from honor.policies.matching import LAST_RESORT, ScoringPolicy, lead_db, triggered_scores
from honor.policies.model_file import SHIPPED, load_model
from honor.policies.q_network.features import FEATURES, RSRQ_TO_SINR_DB, Links
from honor.policies.q_network.history import NUMBERS, Heard
from honor.policies.q_network.policy import radio_of
from honor.policies.q_network.scoring import DOUBTS
from honor.reports import NOT_HEARD, Report, ReportKind, Reports
from honor.snapshot import SINR_FLOOR_DB, Snapshot, seconds
from random_network import CELLS, RandomNetwork

MODEL = load_model(SHIPPED["honor"])


def known_snapshots(seed, road):
    network, association = (
        RandomNetwork(seed, (3, 12, 20)[seed % 3], (0, 0.01, 0.05)[seed // 3]),
        {},
    )
    controller = Controller(make_policy("a3", road))
    for _ in range(80):
        decision = controller.decide(network.step(association))
        association = decision.association
        if len(decision.snapshot.reports):
            yield decision.snapshot


def heard_db(reports):
    level_db = np.where(reports.level_db == NOT_HEARD, np.nan, reports.level_db)
    level_db[reports.level_db[:, 0] == NOT_HEARD, 0] = SINR_FLOOR_DB
    return level_db


class PlainA3(ScoringPolicy):
    def __init__(self, road, settings, event_db):
        super().__init__(road)
        self.settings, self.event_db, self.scored_s = settings, event_db, None
        self.memory = _core.LinkMemory(road.slot_s, 3)

    def measured_scores(self, snapshot):
        reports, now_s, settings = snapshot.reports, snapshot.time_s(0.1), self.settings
        waited_s = 0 if self.scored_s is None else max(seconds(now_s - self.scored_s), 0)
        state, gap_s, served_by = self.memory.recall(snapshot)
        (filtered_db, led_s, age_s), level_db = state.transpose(2, 0, 1), heard_db(reports)
        led_s[served_by != reports.cells[:, 0]] = np.nan
        renewed_s = age_s + waited_s - reports.cell_age_s
        elapsed_s = np.fmax(renewed_s, gap_s[:, None]) * (renewed_s > 1e-5)
        age_s[...], self.scored_s = reports.cell_age_s, now_s
        weight = 1 - (1 - 2 ** (-settings.filter_k / 4)) ** (elapsed_s / 0.2)
        filtered_db += weight * (level_db - filtered_db)
        np.copyto(filtered_db, level_db, where=np.isnan(filtered_db))
        lead, known = lead_db(filtered_db), ~np.isnan(filtered_db + filtered_db[:, :1])
        entered = known & (lead > settings.offset_db + settings.hysteresis_db)
        led_s[...] = np.where(entered, np.fmax(led_s + waited_s, 0), np.nan)
        scores = triggered_scores(lead, led_s >= settings.ttt_ms / 1000 - 1e-5)
        fired = (age_s <= reports.age_s[:, None]) & (lead_db(level_db) > self.event_db)
        fired[:, 0] = fired[reports.kind != ReportKind.EVENT] = False
        return np.where(fired, lead_db(level_db), scores)


@pytest.mark.parametrize("seed", range(9))
def test_a3(seed):
    road, other = Road(CELLS), A3Settings(offset_db=-2, ttt_ms=0, filter_k=seed)
    pairs = [
        (A3(road, other), PlainA3(road, other, -1)),
        (FallbackA3(road), PlainA3(road, A3Settings(), 0)),
    ]
    for snapshot in known_snapshots(seed, road):
        for compiled, expected in pairs:
            scores = compiled.measured_scores(snapshot), expected.measured_scores(snapshot)
            np.testing.assert_allclose(*scores, atol=1e-9)


def test_a3_in_training_gives_the_policys_scores_wherever_the_serving_cell_stands():
    rng, settings = np.random.default_rng(0), A3Settings()
    policy, state, serving = A3(Road(CELLS)), np.full((6, 8, 2), np.nan), rng.integers(8, size=6)
    level_db, period_s = rng.uniform(0, 20, (6, 8)), np.full(6, 0.1)
    for slot in range(20):
        level_db += rng.normal(0, 2, level_db.shape)
        heard = [dict(zip(CELLS, row, strict=True)) for row in level_db]
        shown = Snapshot(slot, CELLS, [Report(v, (CELLS[serving[v]],), heard[v]) for v in range(6)])
        scores = _core.a3_scores(settings, state, level_db, period_s, period_s, serving)
        in_order = np.take_along_axis(scores, shown.reports.cells - CELLS[0], axis=1)
        np.testing.assert_allclose(in_order, policy.measured_scores(shown), atol=1e-9)
    assert (scores > 0).any()


class PlainHonor(ScoringPolicy):
    def __init__(self, road):
        super().__init__(road)
        self.memory = _core.LinkMemory(road.slot_s, NUMBERS)

    def measured_scores(self, snapshot):
        reports, now_s = snapshot.reports, snapshot.time_s(0.1)
        (radio,) = (r for r in MODEL.card.radios if r.name == radio_of(snapshot, self.road))
        rsus, level_db = radio.name == "rsu", heard_db(reports)
        state, gap_s, _ = self.memory.recall(snapshot)
        state, asked = state.transpose(2, 0, 1), (gap_s > 0) | rsus
        sinr_db, rsrq_db = reports.values[..., 2], reports.values[..., 3]
        by_rsrq = np.isnan(sinr_db[:, 0]) & ~np.isnan(rsrq_db[:, 0])
        quality_db = np.where(by_rsrq[:, None], rsrq_db + RSRQ_TO_SINR_DB, sinr_db).clip(-23)
        own, event = np.zeros(len(reports), int), reports.kind == ReportKind.EVENT
        heard = Heard(level_db, quality_db, reports.cell_age_s, own, event)
        state[:, asked] = plain.advance(state, heard, now_s)[:, asked]

        others = (reports.cells[..., None] == reports.cells[:, 0]).sum(axis=2)
        others[:, 0] -= 1
        for cell, seats in (snapshot.limits.unseen if rsus else snapshot.limits.promised).items():
            others += seats * (reports.cells == cell)
        capacity, period_s = np.full(len(reports), self.road.capacity), snapshot.periods_s
        links = Links(heard, state, now_s, reports.cells + 1, others, capacity, period_s, by_rsrq)
        asked &= rsus | ((level_db > level_db[:, :1] - 9).sum(axis=1) > 1)
        candidates, features = plain.pair_features(links, rsus=rsus)
        self.features, at = features[asked], (np.arange(len(reports))[:, None], candidates)

        known = ~np.isnan(level_db)
        load = ((others * known).sum(axis=1) + 1) / known.sum(axis=1).clip(1)
        points = [p for p in radio.prices if p.shared == (capacity[0] > 1)] or radio.prices
        table = np.log([(p.load, 1, p.loss, p.latency, p.failure, p.throughput) for p in points]).T
        prices = np.exp([np.interp(np.log(load), table[0], column) for column in table[1:]]).T
        prices[:, slice(3, 5) if rsus else slice(1, 3)] = 0
        q = -(MODEL.run(features=features.copy()) * prices[:, None]).sum(axis=2)
        move = 1 + ((state[plain.LEFT][at] == 1) if rsus else 0.2)
        resting = np.fmax(level_db, SINR_FLOOR_DB) - LAST_RESORT
        resting[:, 0], scores = 0, resting.copy()
        scores[at] = (q - q.max(axis=1, keepdims=True)).clip(-250) - move * (candidates > 0)
        for reason, rows in zip(DOUBTS[1:], doubts(links, at, radio), strict=True):
            self.fallbacks |= dict.fromkeys(reports.vehicle[rows & asked].tolist(), reason)
        return np.where(asked[:, None], scores, resting)


def doubts(links, at, radio):
    level_db, others = np.fmax(links.state[plain.MID][at], SINR_FLOOR_DB), links.others[at]
    best_db, own_db, own = level_db.max(axis=1), level_db[:, 0], links.state[..., 0]
    free_db = np.where(others < links.capacity[:, None], level_db, -np.inf).max(axis=1)
    settled, failing = own[plain.SPAN] > plain.SETTLED_S, (own_db < -3) | (own[plain.LOSSY] > 5)
    (low_db, high_db), (least_s, most_s) = radio.level_db, radio.period_s
    return (
        others.max(axis=1) >= max(2 * radio.most_ues, 4),
        settled & ((best_db < low_db - 6) | (best_db > high_db + 6)),
        settled & failing & (free_db > own_db + 10),
        (links.period_s * 2 < least_s) | (links.period_s.clip(max=2) > 2 * most_s),
    )


@pytest.mark.parametrize("capacity", [1, 4, NO_LIMIT])
@pytest.mark.parametrize("seed", range(9))
def test_honor(seed, capacity, monkeypatch):
    road, compared = Road(CELLS, capacity), 0
    compiled, expected = make_policy("honor", road), PlainHonor(road)
    network, shown = compiled._network, []
    monkeypatch.setattr(compiled, "_network", lambda given: shown.append(given) or network(given))
    for snapshot in known_snapshots(seed, road):
        if snapshot.slot % 5 == 0:
            limits = replace(snapshot.limits, unseen={CELLS[snapshot.slot % len(CELLS)]: 1})
            snapshot = replace(snapshot, limits=limits)
        assert compiled.decide(snapshot) == expected.decide(snapshot)
        assert compiled.fallbacks == expected.fallbacks
        np.testing.assert_allclose(compiled._last[1], expected._last[1], rtol=1e-4, atol=1e-3)
        assert len(shown) == bool(len(expected.features))
        if shown:
            np.testing.assert_allclose(shown.pop(), expected.features, rtol=1e-4, atol=1e-3)
            compared += expected.features.size / len(FEATURES)
    assert compared > 100


@pytest.mark.parametrize("short_by", [0, 1])
def test_a_cell_with_twice_the_ues_that_training_saw_is_a_crowd(short_by):
    (radio,) = (radio for radio in MODEL.card.radios if radio.name == "rsu")
    ues = range(2 * radio.most_ues + 1 - short_by)
    policy = make_policy("honor", Road(CELLS))
    policy.decide(Snapshot(0, CELLS, [Report(v, (11,), {11: 25.0, 12: 15.0}) for v in ues]))
    assert policy.fallbacks == ({} if short_by else dict.fromkeys(ues, "crowd"))


def test_a_network_that_gives_no_numbers_is_not_trusted(monkeypatch):
    policy = make_policy("honor", Road(CELLS, 1))
    monkeypatch.setattr(policy, "_network", lambda given: np.full((*given.shape[:2], 5), np.nan))
    intended = policy.decide(Snapshot(0, CELLS, [Report(1, (11,), {11: 10.0, 12: 15.0})]))
    assert (intended, policy.fallbacks) == ({1: (11,)}, {1: "unfamiliar_input"})


def test_arrays_that_do_not_fit_each_other_are_refused():
    snapshot = next(known_snapshots(1, Road(CELLS)))
    fields = [getattr(snapshot.reports, name) for name in Reports.__match_args__]
    for place in range(len(fields)):
        cut = Reports(*(array[: -1 if n == place else None] for n, array in enumerate(fields)))
        with pytest.raises(ValueError, match="does not fit"):
            _core.heard_of(cut)
