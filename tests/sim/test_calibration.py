"""Holds `highway` to measurements of the full simulator, ns-O-RAN."""

import csv
import functools
import math
from types import SimpleNamespace

import numpy as np
import pytest

from honor.metrics import Meter
from honor.policies.threshold import Threshold
from honor_sim.highway import HighwayRan
from honor_sim.mobility import Mobility, spread
from honor_sim.scenario import Highway, Radio, Rsus, Traffic
from support import shared

pytestmark = pytest.mark.slow

AM = Radio(rlc="am")
SHARED_RSUS = Highway(capacity=4)
DOWNLINK_ADVANTAGE_DB = 7


def table(name, **where):
    with shared(f"reference/calibration/{name}.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if where.items() <= row.items()]
    assert rows
    return [
        SimpleNamespace(**{k: float(v or "nan") for k, v in row.items() if k not in where})
        for row in rows
    ]


def db(ratio):
    return 10 * np.log10(ratio)


def slot_row(snapshot, report, blocks):
    vehicle, tti, _, _, snr, sinr, _ = blocks.T
    mine = (vehicle == report.vehicle) & (snr > 0)
    lately = mine & (tti % 400 >= 360)
    if not lately.any():
        lately = mine
    if not mine.any():
        return None
    others = {other.serving[0] for other in snapshot.vehicles} - set(report.serving)
    return {
        "snr_db": db(snr[mine]).mean() - DOWNLINK_ADVANTAGE_DB,
        "sinr_db": db(sinr[mine]).mean(),
        "pdr": report.packets_delivered / report.packets_sent,
        "latency_ms": report.latency_ms or math.nan,
        "initial": report.tb_initial,
        "total": report.tb_total,
        "qam64": report.tb_64qam,
        "others_db": db(sum(10 ** (report.sinr_db.get(c, -30) / 10) for c in others) + 1e-9),
        "loss_db": db(snr[lately] / sinr[lately]).mean(),
    }


def threshold_runs(scenario, mobilities):
    """Each run's metrics, the vehicle-slots without a handover, and every block."""
    metrics, rows, blocks = [], [], []
    for seed, mobility in enumerate(mobilities):
        ran = HighwayRan(scenario, mobility, seed)
        policy, meter, association, before = Threshold(ran.road), Meter(), {}, {}
        ran.network.take_blocks()
        while snapshot := ran.step(association):
            meter.add(snapshot)
            blocks.append(np.array(ran.network.take_blocks(), dtype=float).reshape(-1, 7))
            stayed = [r for r in snapshot.vehicles if before.get(r.vehicle) == r.serving]
            rows += filter(None, (slot_row(snapshot, r, blocks[-1]) for r in stayed))
            before = {r.vehicle: r.serving for r in snapshot.vehicles}
            association = policy.decide(snapshot)
        metrics.append(meter.result())
    slots = SimpleNamespace(**{key: np.array([row[key] for row in rows]) for key in rows[0]})
    return SimpleNamespace(metrics=metrics, slots=slots, blocks=np.concatenate(blocks))


@functools.cache
def on_the_road(scenario, vehicles, runs):
    return threshold_runs(scenario, [spread(scenario.road, vehicles, 20, s) for s in range(runs)])


@functools.cache
def leaving_a_lone_rsu():
    drives = [np.array([[0, 100, 0], [1300 / speed, 1400, 0]]) for speed in (28, 40) * 3]
    return threshold_runs(
        Highway(rsus=Rsus(positions_m=[(0, 17)])), [Mobility.of([d]) for d in drives]
    )


def mean_metrics(scenario, vehicles, runs):
    metrics = []
    for seed in range(runs):
        ran = HighwayRan(scenario, spread(scenario.road, vehicles, 20, seed), seed)
        policy, meter, association = Threshold(ran.road), Meter(), {}
        while snapshot := ran.step(association):
            meter.add(snapshot)
            association = policy.decide(snapshot)
        metrics.append(meter.result())
    names = ("handover_hz", "ping_pong_hz", "latency_ms", "pdr")
    return SimpleNamespace(**{n: np.mean([getattr(m, n) for m in metrics]) for n in names})


def between(values, low, high):
    inside = (low <= values) & (values < high)
    assert inside.sum() >= 30
    return inside


def retransmitted(slots, chosen):
    return 1 - slots.initial[chosen].sum() / slots.total[chosen].sum()


def test_four_vehicles_under_one_to_one_threshold():
    mean = mean_metrics(Highway(), 4, 24)
    assert 0.75 <= mean.handover_hz <= 1.05
    assert 0.84 <= mean.pdr <= 0.91
    assert 6 <= mean.latency_ms <= 9


def test_four_vehicles_that_may_share_rsus():
    mean = mean_metrics(SHARED_RSUS, 4, 12)
    assert 0.72 <= mean.handover_hz <= 0.93
    assert 0.47 <= mean.ping_pong_hz <= 0.68
    assert mean.pdr == pytest.approx(0.956, abs=0.015)
    assert 3 <= mean.latency_ms <= 4.5


def test_acknowledged_mode_turns_losses_into_delay():
    four = mean_metrics(Highway(capacity=4, radio=AM), 4, 12)
    assert four.pdr > 0.988
    assert 25 <= four.latency_ms <= 65
    one = mean_metrics(Highway(radio=AM), 1, 12)
    assert one.pdr > 0.999
    assert one.latency_ms == pytest.approx(1.0, abs=0.2)


@pytest.mark.parametrize("antenna_m", [1.6, 1.7])
def test_reported_snr_by_distance(antenna_m):
    rows = table("snr_vs_distance", source="channel_only", antenna_m=str(antenna_m))
    scenario = Highway(radio=Radio(vehicle_antenna_m=antenna_m), traffic=Traffic(rate_mbps=0.01))
    rsus = np.array(scenario.rsu_positions())
    ran = HighwayRan(scenario, spread(scenario.road, 32, 35, 0), 0)
    snr_db, distance_m = [], []
    while ran.step({}):
        positions = ran.vehicle_positions()
        snr_db.append([list(ran.network.measure(vehicle).values()) for vehicle in positions])
        flat_m = np.linalg.norm(np.array(list(positions.values()))[:, None] - rsus, axis=2)
        distance_m.append(np.hypot(flat_m, 10 - antenna_m))
    snr_db, distance_m = np.array(snr_db), np.array(distance_m)
    ring = (distance_m // 25).astype(int)
    residual = snr_db - (np.bincount(ring.flat, snr_db.flat) / np.bincount(ring.flat))[ring]
    for row in rows:
        inside = between(distance_m[:-1], row.d_from_m, row.d_to_m)
        samples = snr_db[:-1][inside]
        assert samples.mean() == pytest.approx(row.mean_db, abs=1)
        assert samples.std() == pytest.approx(row.std_db, abs=0.5)
        assert np.percentile(samples, [5, 95]) == pytest.approx([row.p05_db, row.p95_db], abs=1.5)
        # This also fails if ns-3 renews the line of sight only every other time.
        correlation = np.corrcoef(residual[:-1][inside], residual[1:][inside])[0, 1]
        assert correlation == pytest.approx(row.autocorr_100ms, abs=0.1)


def test_one_vehicle_link_by_snr():
    slots = on_the_road(Highway(radio=AM), 1, 12).slots
    for row in table("link_vs_reported_snr", vehicles="1"):
        if row.slots > 200:
            chosen = between(slots.snr_db, row.snr_from_db, row.snr_to_db)
            assert slots.sinr_db[chosen].mean() == pytest.approx(row.data_sinr_db, abs=1)
            assert slots.initial[chosen].mean() == pytest.approx(row.initial_tb_per_slot, abs=2)
            assert retransmitted(slots, chosen) == pytest.approx(row.retx_share, rel=0.3, abs=0.01)
            share = slots.qam64[chosen].sum() / slots.total[chosen].sum()
            assert share == pytest.approx(row.qam64_share, abs=0.02)
            latency_ms = np.median(slots.latency_ms[chosen])
            assert latency_ms == pytest.approx(row.latency_p50_ms, rel=0.1)


def test_one_vehicle_delivery_by_snr():
    slots = leaving_a_lone_rsu().slots
    for row in table("delivery_um_vs_reported_snr", vehicles="1")[1:]:
        chosen = between(slots.snr_db, row.snr_from_db, row.snr_to_db)
        assert slots.pdr[chosen].mean() == pytest.approx(row.pdr, abs=0.02 + (1 - row.pdr) / 5)
        latency_ms = np.nanmean(slots.latency_ms[chosen])
        assert latency_ms == pytest.approx(row.latency_mean_ms, rel=0.35)


def test_four_vehicle_delivery_by_snr():
    slots = on_the_road(SHARED_RSUS, 4, 6).slots
    for row in table("delivery_um_vs_reported_snr", vehicles="4"):
        if row.slots > 100:
            chosen = between(slots.snr_db, row.snr_from_db, row.snr_to_db)
            assert slots.sinr_db[chosen].mean() == pytest.approx(row.data_sinr_db, abs=1)
            assert slots.pdr[chosen].mean() == pytest.approx(row.pdr, abs=0.02)
            assert np.nanmean(slots.latency_ms[chosen]) == pytest.approx(
                row.latency_mean_ms, rel=0.2
            )
            assert retransmitted(slots, chosen) == pytest.approx(row.retx_share, abs=0.03)


def test_loss_to_interference():
    slots = on_the_road(SHARED_RSUS, 4, 6).slots
    for row in table("interference")[2:]:
        chosen = between(slots.others_db, row.others_from_db, row.others_to_db)
        assert slots.loss_db[chosen].mean() == pytest.approx(row.loss_mean_db, abs=1.5)


def test_first_tries_by_the_sinr_that_they_meet():
    blocks = on_the_road(Highway(capacity=4, radio=AM), 4, 6).blocks
    _, _, mcs, transmission, _, sinr, decoded = blocks.T
    sinr_db = np.where(transmission == 1, db(sinr + 1e-12), np.nan)
    rows = table("mcs_vs_data_sinr", vehicles="4")
    for row in rows:
        chosen = between(sinr_db, row.sinr_from_db, row.sinr_to_db)
        share = chosen.sum() / between(sinr_db, -15, 36).sum()
        assert share == pytest.approx(row.blocks / sum(r.blocks for r in rows), abs=0.02)
        assert np.median(mcs[chosen]) == pytest.approx(row.mcs_p50, abs=2)
        assert 1 - decoded[chosen].mean() == pytest.approx(row.first_try_error, abs=0.12)


def test_a_handover_stops_arrivals_for_two_milliseconds():
    blocks = on_the_road(Highway(), 1, 12).blocks
    _, tti, _, _, snr, _, decoded = blocks.T
    arrivals = np.flatnonzero(decoded)
    following = np.unique(np.searchsorted(arrivals, np.flatnonzero(snr == 0)))
    gaps_ms = (tti[arrivals[following]] - tti[arrivals[following - 1]]) / 4
    assert len(gaps_ms) > 50
    assert np.median(gaps_ms) == pytest.approx(2.05, abs=0.3)
