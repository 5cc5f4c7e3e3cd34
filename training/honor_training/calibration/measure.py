"""What is compared of one policy on one simulator, taken from its Snapshots alone."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from honor.cells import SLOT_S
from honor.metrics import Meter
from honor.snapshot import Snapshot
from honor_sim.mobility import Mobility
from honor_sim.scenario import Highway

# Beyond 1 km many SNRs are under the floor, and so in no report.
DISTANCE_EDGES_M = (0, 50, 100, 150, 200, 300, 400, 500, 700, 1000)
SNR_EDGES_DB = (0, 5, 10, 15, 20, 25, 30, 35, 40)
LATENCY_SHARES = (0.05, 0.25, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
MIN_SAMPLES = 100
_DIGITS = 5

Curve: TypeAlias = list[float | None]
"""A value per bin, or `None` where the bin has under `MIN_SAMPLES` samples."""
_Table: TypeAlias = NDArray[np.float64]


class Curves(BaseModel):
    """Over all of a policy's runs."""

    snr_mean_db: Curve
    """This and the next by distance, for every RSU that a vehicle hears."""
    snr_std_db: Curve
    retx_share: Curve
    """This and the next two by the serving SNR that ends the slot."""
    pdr: Curve
    latency_ms: Curve
    latency_quantiles_ms: Curve


class Measured(BaseModel):
    runs: dict[int, dict[str, float | None]]
    """By seed: `RunMetrics`, `retx_share` and `serving_snr_db`."""
    curves: Curves


class Measurements(BaseModel):
    """One simulator's side of a calibration, and the file `measurements.json`."""

    version: Literal[1] = 1
    density: float
    duration_s: float | None
    model_digests: dict[str, str]
    policies: dict[str, Measured]


def measure(
    scenario: Highway, runs: Iterable[tuple[int, Mobility, Iterable[Snapshot]]]
) -> Measured:
    """`runs` gives each seed with its traffic, and its Snapshots from the first slot on."""
    figures, all_links, all_slots = {}, [], []
    for seed, mobility, snapshots in runs:
        meter = Meter()
        links, slots = _samples(scenario, mobility, snapshots, meter)
        snr_db = float(slots[:, 0].mean()) if len(slots) else None
        extra = {"retx_share": _retx_share(slots), "serving_snr_db": snr_db}
        figures[seed] = {k: _rounded(v) for k, v in (meter.result().row() | extra).items()}
        all_links.append(links)
        all_slots.append(slots)
    return Measured(runs=figures, curves=_curves(np.vstack(all_links), np.vstack(all_slots)))


def _samples(
    scenario: Highway, mobility: Mobility, snapshots: Iterable[Snapshot], meter: Meter
) -> tuple[_Table, _Table]:
    """Rows of distance and SNR; rows of serving SNR, first and all blocks, packets, latency."""
    tracks = {track.vehicle: track for track in mobility.tracks}
    rsus = dict(zip(scenario.policy_road().cells, scenario.rsu_positions(), strict=True))
    height_m = scenario.rsus.height_m - scenario.radio.vehicle_antenna_m
    links: list[tuple[float, float]] = []
    slots: list[tuple[float | None, ...]] = []
    for snapshot in snapshots:
        meter.add(snapshot)
        for r in snapshot.vehicles:
            position = tracks[r.vehicle].position(snapshot.slot * SLOT_S)
            for cell, snr_db in r.sinr_db.items():
                links.append((math.hypot(math.dist(position, rsus[cell]), height_m), snr_db))
            counts = r.tb_initial, r.tb_total, r.packets_sent, r.packets_delivered
            slots.append((r.sinr_db[r.serving[0]], *counts, r.latency_ms))
    return np.array(links).reshape(-1, 2), np.array(slots, dtype=float).reshape(-1, 6)


def _curves(links: _Table, slots: _Table) -> Curves:
    timed = slots[~np.isnan(slots[:, 5])]
    quantiles: Curve = [None] * len(LATENCY_SHARES)
    if len(timed) >= MIN_SAMPLES:
        quantiles = [_rounded(q) for q in np.quantile(timed[:, 5], LATENCY_SHARES).tolist()]
    return Curves(
        snr_mean_db=_binned(links, DISTANCE_EDGES_M, lambda rows: rows[:, 1].mean()),
        snr_std_db=_binned(links, DISTANCE_EDGES_M, lambda rows: rows[:, 1].std()),
        retx_share=_binned(slots, SNR_EDGES_DB, _retx_share),
        pdr=_binned(slots, SNR_EDGES_DB, lambda rows: _ratio(rows[:, 4], rows[:, 3])),
        latency_ms=_binned(timed, SNR_EDGES_DB, lambda rows: rows[:, 5].mean()),
        latency_quantiles_ms=quantiles,
    )


def _binned(
    table: _Table, edges: Sequence[float], statistic: Callable[[_Table], float | None]
) -> Curve:
    """The table is cut by its first column."""
    bins = np.digitize(table[:, 0], edges)
    groups = (table[bins == index] for index in range(1, len(edges)))
    return [_rounded(statistic(rows)) if len(rows) >= MIN_SAMPLES else None for rows in groups]


def _retx_share(slots: _Table) -> float | None:
    return _ratio(slots[:, 2] - slots[:, 1], slots[:, 2])


def _ratio(parts: _Table, wholes: _Table) -> float | None:
    return float(parts.sum() / wholes.sum()) if wholes.sum() else None


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(float(value), _DIGITS)
