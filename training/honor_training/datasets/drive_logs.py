"""Reads a trace that counts no packets in pieces, and makes drives of each."""

from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any

import numpy as np

from honor.events import FAILURES, EventKind
from honor.reports import NO_CELL, NOT_HEARD, QUANTITIES, Quantity, ReportKind, Reports
from honor.snapshot import SINR_FLOOR_DB
from honor.traces import Trace
from honor.ues import UeTable
from honor_training.datasets.coverage import Coverage, cleaned
from honor_training.datasets.drives import PIECE_S, Drives, Measured, Moves, drives_of
from honor_training.datasets.episodes import stratum_and_unit

USUAL_FILTER_K = (6, 4)
"""OCUDU's. To assume a longer filter than the real one errs on the careful side."""
_QUALITIES = [QUANTITIES.index(quantity) for quantity in (Quantity.SINR, Quantity.RSRQ)]
_TRIED = EventKind.HANDOVER, EventKind.HANDOVER_FAILURE


def drives_in(
    trace: Trace,
    number: int,
    first_held: int,
    coverage: Coverage,
    held_out_share: float,
    filter_k: float | None,
) -> Iterator[tuple[bool, Drives]]:
    """Each with whether it is held out, as all are from the trace's row `first_held` on.

    A channel trace's UEs drive alone, so there each UE is a unit, and every fifth is held out.
    """
    given = trace.provenance.filter_k if filter_k is None else (filter_k, filter_k)
    for row, measured, moves, by_snr in _pieces(trace, coverage):
        channel = (measured.serving == NO_CELL).all()
        parts = [(row >= first_held, f"{number}/{row}", measured)]
        if channel:
            parts = [
                (ue * held_out_share % 1 + held_out_share > 0.999, f"{number}/UE {ue}", own)
                for ue in np.unique(measured.identity).tolist()
                for own in [measured.take(measured.identity == ue)]
            ]
        filters = given or ((0, 0) if channel or by_snr else USUAL_FILTER_K)
        for held_out, piece, own in parts:
            if drives := drives_of(own, moves, filters, *stratum_and_unit(trace, piece)):
                coverage.add_drives(drives, own, trace.road.slot_s)
                yield held_out, drives


def _pieces(trace: Trace, coverage: Coverage) -> Iterator[tuple[int, Measured, Moves, bool]]:
    """Each with the number of its first row in the trace, and whether its levels are SNRs."""
    ues, parts, moves = UeTable(trace.road.slot_s), list[Any](), list[Any]()
    first_row, start_s = 0, 0.0
    for number, snapshot in enumerate(trace.snapshots()):
        reports = snapshot.reports
        if (unserved := reports.serving[:, :1] == NO_CELL).any():  # It has no say in who a UE is.
            anywhere = replace(reports, serving=np.where(unserved, 0, reports.serving))
            snapshot = replace(snapshot, reports=anywhere)
        update = ues.update(snapshot)
        if ues.now_s - start_s >= PIECE_S and parts:
            yield first_row, *_arrays(parts, moves, coverage)
            parts, moves = [], []
        if len(update.rows):
            if not parts:
                first_row, start_s = number, ues.now_s
            identity = np.array([ue.identity for ue in update.ues])
            parts.append((ues.now_s, identity, reports.take(update.rows)))
        said = {event.vehicle for event in snapshot.events}
        for ue, event in update.events:
            if event.kind not in (EventKind.ATTACH, EventKind.RELEASE):
                # What only a report shows happened half a period earlier, on average.
                age_s = event.age_s + (event.vehicle not in said) * ue.cadence.period_s / 2
                target = event.target[0] if event.target else NO_CELL
                kinds = event.kind in _TRIED, event.kind in FAILURES
                moves.append((ues.now_s - age_s, ue.identity, target, *kinds))
    if parts:
        yield first_row, *_arrays(parts, moves, coverage)


def _arrays(parts: list[Any], moves: list[Any], coverage: Coverage) -> tuple[Measured, Moves, bool]:
    now_s, identity, some = zip(*parts, strict=True)
    reports = Reports.joined(some)
    values = np.dstack([reports.level_db, reports.values[..., _QUALITIES]]).astype(np.float32)
    values[:, 0][values[:, 0] == NOT_HEARD] = SINR_FLOOR_DB
    values[values == NOT_HEARD] = np.nan
    if (np.nan_to_num(values[..., 1]) % 0.5 == 0).all():
        values[..., 1] += 0.25  # A SINR in TS 38.133's steps reads as its step's lower edge.
    values[..., 0] = cleaned({"sinr_db": values[..., 0]}, coverage)["sinr_db"]
    measured = Measured(
        np.repeat(now_s, list(map(len, some))) - reports.age_s,
        np.concatenate(identity),
        reports.kind != ReportKind.EVENT,
        reports.serving[:, 0],
        reports.cells,
        values,
        reports.scalar("throughput_mbps"),
    )
    by_snr = not np.isnan(reports.values[..., QUANTITIES.index(Quantity.SNR)]).all()
    return measured, _moves(moves), by_snr


def _moves(rows: list[Any]) -> Moves:
    columns = zip(*rows, strict=True) if rows else [()] * len(fields(Moves))
    kinds = float, np.int64, np.int64, np.bool_, np.bool_
    return Moves(*(np.array(column, kind) for column, kind in zip(columns, kinds, strict=True)))
