"""Logs without packet counts as drives: each UE's channel on a regular grid, before any filter.

A handover does not change the levels, so a drive can be driven again under any policy.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from honor.controller.latest import MAX_AGE_S
from honor.policies.a3 import A3Settings
from honor.reports import Floats, Ids, Indices, Mask
from honor.snapshot import SINR_FLOOR_DB

TICK_S = 0.02
PIECE_S = 30.0
COLUMNS = 10
"""The cells that are kept of each UE in a piece: those that come closest to being its best."""
LEVEL, SINR, RSRQ = range(3)
UNHEARD_DB = -60.0
_COARSEST_TICKS = 6
_LOAD = 0.5
"""Of the other cells, where the SINR must be worked out. The scenario `recorded` has the same."""
_FADING_DB_PER_S, _FADING_S = 6.0, 3.0
"""A cell that a report leaves out falls so fast, for so long, below the weakest that it lists."""


@dataclass(frozen=True, slots=True)
class Measured:
    """One row for each report."""

    time_s: Floats
    identity: Ids
    periodic: Mask
    serving: Ids
    """`NO_CELL` in a channel trace."""
    cells: Ids
    values: Floats
    """Reports by cells by `LEVEL`, `SINR` and `RSRQ`."""
    throughput_mbps: Floats

    def take(self, rows: Indices | Mask) -> "Measured":
        return Measured(*(getattr(self, column.name)[rows] for column in fields(self)))


@dataclass(frozen=True, slots=True)
class Moves:
    """One row for each logged handover, failure and reestablishment."""

    time_s: Floats
    identity: Ids
    target: Ids
    handover: Mask
    failure: Mask

    def take(self, rows: Mask) -> "Moves":
        return Moves(*(getattr(self, column.name)[rows] for column in fields(self)))


@dataclass(frozen=True, slots=True)
class Logging:
    """How the logged network's UEs reported."""

    period_s: float
    filter_k: tuple[float, float]
    """Of the level, and of the SINR and RSRQ."""
    has_sinr: bool
    has_rsrq: bool
    events: bool
    missing_share: float


@dataclass(frozen=True, slots=True)
class Drives:
    """The UEs of one road for up to `PIECE_S`. A UE's samples follow each other in `values`."""

    stratum: str
    unit: str
    logging: Logging
    sample_ticks: int
    start: Indices
    """Per UE, in ticks."""
    samples: Indices
    cell: Indices
    """UEs by `COLUMNS`: the cell's number in this piece."""
    values: Floats
    """Samples by `LEVEL`, `SINR` and `RSRQ` by `COLUMNS`."""
    first_column: Indices
    """Per UE, the one that served at its start, or -1 in a channel trace."""
    moves: NDArray[np.intp]
    """Rows of tick, UE and column: where the logged UEs went."""
    logged: tuple[int, int, float]
    """The handovers tried, the failures, and the mean throughput or NaN."""
    downlink: tuple[float, float]
    """A UE's demand in Mb/s, and what a cell gives in Mb/s for each bit/s/Hz of its SINR."""

    def __len__(self) -> int:
        return len(self.values)

    @property
    def nbytes(self) -> int:
        return self.values.nbytes + self.cell.nbytes

    @property
    def ue_s(self) -> float:
        return float((self.samples - 1).sum()) * self.sample_ticks * TICK_S

    @property
    def is_channel(self) -> bool:
        return bool((self.first_column < 0).all())


def efficiency(sinr_db: Floats) -> Floats:
    """TR 38.803 5.2.7's truncated Shannon bound in bit/s/Hz, without its constant factor."""
    bits: Floats = np.log2(1 + np.exp(np.minimum(sinr_db, 30) * np.float32(np.log(10) / 10)))
    return bits * (sinr_db >= -10)


def drives_of(
    measured: Measured, moves: Moves, filter_k: tuple[float, float], stratum: str, unit: str
) -> Drives | None:
    """`None` if no UE has two reports."""
    measured = measured.take(np.flatnonzero(np.isfinite(measured.values[..., LEVEL]).any(axis=1)))
    measured = measured.take(np.lexsort((measured.time_s, measured.identity)))
    logging = _logging(measured, filter_k)
    if logging is None:
        return None
    ticks = int(np.clip(round(logging.period_s / TICK_S), 1, _COARSEST_TICKS))
    zero_s, tables, schedule = measured.time_s.min(), [], []
    stays: list[tuple[int, ...]] = []
    for own in _stays(measured, max(MAX_AGE_S, 2.5 * logging.period_s)):
        count = int((own.time_s[-1] - own.time_s[0]) / (ticks * TICK_S) + 1e-6) + 1
        if count < 2:
            continue
        grid_s = own.time_s[0] + np.arange(count) * ticks * TICK_S
        cells, values = _on_grid(own, grid_s, logging)
        went = moves.take((moves.identity == own.identity[0]) & (moves.time_s > grid_s[0]))
        went = went.take(went.time_s <= grid_s[-1])
        for time_s, target in zip(went.time_s.tolist(), went.target.tolist(), strict=True):
            if target >= 0 and target in cells:
                schedule.append(
                    (round((time_s - zero_s) / TICK_S), len(stays), cells.index(target))
                )
        first = cells.index(own.serving[0]) if own.serving[0] >= 0 else -1
        start = round((grid_s[0] - zero_s) / TICK_S)
        stays.append((start, count, first, went.handover.sum(), went.failure.sum(), *cells))
        tables.append(values)
    if not stays:
        return None
    table = np.array(stays)
    known_mbps = measured.throughput_mbps[~np.isnan(measured.throughput_mbps)]
    mean_mbps = float(known_mbps.mean()) if len(known_mbps) else np.nan
    return Drives(
        stratum,
        unit,
        logging,
        ticks,
        start=table[:, 0],
        samples=table[:, 1],
        cell=np.unique(table[:, 5:], return_inverse=True)[1].reshape(-1, COLUMNS),
        values=np.concatenate(tables),
        first_column=table[:, 2],
        moves=np.array(schedule, dtype=np.intp).reshape(-1, 3),
        logged=(int(table[:, 3].sum()), int(table[:, 4].sum()), mean_mbps),
        downlink=_downlink(measured, logging.period_s),
    )


def _logging(measured: Measured, filter_k: tuple[float, float]) -> Logging | None:
    periodic = measured.take(measured.periodic)
    gaps_s = np.diff(periodic.time_s)[np.diff(periodic.identity) == 0]
    if not len(gaps_s := gaps_s[gaps_s > 0]):
        return None
    period_s = float(np.median(gaps_s))
    missed = np.maximum((gaps_s / period_s).round() - 1, 0).sum()
    # Phones give a SINR for the serving cell alone, and that must not favour it.
    heard = ~np.isnan(periodic.values[..., LEVEL])
    has_sinr, has_rsrq = (np.isnan(periodic.values[heard][:, SINR:]).mean(axis=0) <= 0.1).tolist()
    events, missing_share = not measured.periodic.all(), float(missed / (missed + len(gaps_s)))
    return Logging(round(period_s, 3), filter_k, has_sinr, has_rsrq, events, missing_share)


def _stays(measured: Measured, longest_gap_s: float) -> Iterator[Measured]:
    breaks = (np.diff(measured.identity) != 0) | (np.diff(measured.time_s) > longest_gap_s)
    for rows in np.split(np.arange(len(measured.time_s)), np.flatnonzero(breaks) + 1):
        yield measured.take(rows)


def _on_grid(own: Measured, grid_s: Floats, logging: Logging) -> tuple[list[int], Floats]:
    """The UE's cells, padded with negative numbers, and its samples."""
    level_db = own.values[..., LEVEL]
    heard = row, _ = np.nonzero(~np.isnan(level_db))
    named, which = np.unique(own.cells[heard], return_inverse=True)
    closest_db = np.full(len(named), -np.inf)
    np.maximum.at(closest_db, which, level_db[heard] - np.nanmax(level_db, axis=1)[row])
    closest_db[np.isin(named, own.serving)] = 1
    closest_db[named == own.serving[0]] = 2
    kept = np.argsort(-closest_db, kind="stable")[:COLUMNS]
    weakest_db = np.where(own.periodic, np.nanmin(level_db, axis=1), np.inf)
    values = np.full((len(grid_s), 3, COLUMNS), UNHEARD_DB)
    for column, index in enumerate(kept.tolist()):
        mine = row[which == index], heard[1][which == index]
        listed_s, listed = own.time_s[mine[0]], own.values[mine]
        later = np.minimum(listed_s.searchsorted(own.time_s), len(listed_s) - 1)
        away_s = np.minimum(*np.abs(own.time_s - listed_s[[later, np.maximum(later - 1, 0)]]))
        guess_db = np.interp(own.time_s, listed_s, listed[:, LEVEL])
        guess_db = np.where(away_s > 0, np.minimum(guess_db, weakest_db), guess_db)
        guess_db -= _FADING_DB_PER_S * np.minimum(away_s, _FADING_S)
        values[:, LEVEL, column] = filled_db = np.interp(grid_s, own.time_s, guess_db)
        for quantity in SINR, RSRQ:
            # What lies between the level and its quality is the interference, which changes slowly.
            given = ~np.isnan(below_db := listed[:, quantity] - listed[:, LEVEL])
            if given.any():
                below_db = np.interp(grid_s, listed_s[given], below_db[given])
                values[:, quantity, column] = filled_db + below_db

    # TS 38.331 5.5.3.2 backwards: these samples, filtered again, give the logged reports.
    for quantity, k in enumerate((logging.filter_k[0], *logging.filter_k[1:] * 2)):
        weight = A3Settings(filter_k=k).filter_weight(grid_s[1] - grid_s[0])
        values[1:, quantity] += np.diff(values[:, quantity], axis=0) * (1 / weight - 1)
    if not logging.has_sinr:
        power = 10 ** (values[:, LEVEL].clip(max=150) / 10)
        others = np.maximum(power.sum(axis=1, keepdims=True) - power, 0)
        values[:, SINR] = values[:, LEVEL] - 10 * np.log10(1 + _LOAD * others)
    cells = [*named[kept].tolist(), *range(-2, len(kept) - COLUMNS - 2, -1)]
    if own.serving[0] >= 0 and own.serving[0] not in cells:  # It was never measured.
        cells[-1], values[..., -1] = int(own.serving[0]), SINR_FLOOR_DB
    return cells, values.clip(-200, 200).astype(np.float16)


def _downlink(measured: Measured, period_s: float) -> tuple[float, float]:
    """From the busiest moments of the cells. Without throughput, a UE takes all that it can."""
    sinr_db = measured.values[:, 0, SINR]
    known = (measured.throughput_mbps > 0) & (sinr_db > -6) & (measured.serving >= 0)
    if not known.any():
        return np.inf, 1.0
    own = measured.take(known)
    _, cell = np.unique(own.serving, return_inverse=True)
    moment = ((own.time_s - own.time_s.min()) / period_s + 1e-6).astype(np.intp)
    _, group = np.unique(moment * (cell.max() + 1) + cell, return_inverse=True)
    used = np.bincount(group, own.throughput_mbps / efficiency(sinr_db[known]))
    return float(own.throughput_mbps.max()), float(np.quantile(used, 0.995))
