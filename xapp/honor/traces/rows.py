"""Snapshots and the decisions on them, to and from a trace's rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from honor.cells import Cell
from honor.decision import Control, Decision, Grounds, Outcome
from honor.events import Event, EventKind
from honor.reports import NO_CELL, QUANTITIES, SCALARS, Ids, Indices, Measurements, Reports
from honor.snapshot import Snapshot
from honor.traces.format import REPORT, SCHEMA


@dataclass(frozen=True, slots=True)
class Row:
    """What arrived at one moment, and what the Controller that ran there made of it."""

    snapshot: Snapshot
    controls: tuple[Control, ...] = ()
    withheld: tuple[Control, ...] = ()
    """Decided in decide-only mode. One that stands for a while is recorded once."""
    outcomes: tuple[tuple[Control, Outcome], ...] = ()
    """Of earlier rows' controls. Their grounds are in those rows."""

    @staticmethod
    def of(snapshot: Snapshot, decision: Decision | None) -> "Row":
        if decision is None:
            return Row(snapshot)
        return Row(snapshot, decision.controls, decision.newly_withheld, decision.outcomes)

    @property
    def size(self) -> int:
        """For bounding memory."""
        return 1 + len(self.snapshot.reports) + len(self.snapshot.events)


def encode(rows: Sequence[Row]) -> pa.RecordBatch:
    snapshots = [row.snapshot for row in rows]
    reports = [snapshot.reports for snapshot in snapshots]
    joined = Reports.joined(reports) if len(reports) > 1 else reports[0]
    columns = [
        [snapshot.slot for snapshot in snapshots],
        [snapshot.offset_s for snapshot in snapshots],
        [snapshot.cells for snapshot in snapshots],
        [snapshot.lists_all for snapshot in snapshots],
        _lists(np.array([len(some) for some in reports]), encode_reports(joined)),
        [[_values(event) for event in snapshot.events] for snapshot in snapshots],
        [
            [_decision(c, sent=True) for c in row.controls]
            + [_decision(c, sent=False) for c in row.withheld]
            for row in rows
        ],
        [[(*_values(control)[:-1], outcome) for control, outcome in row.outcomes] for row in rows],
    ]
    return pa.record_batch(columns, schema=SCHEMA)


def encode_slots(
    slots: Ids,
    cells: tuple[Cell, ...],
    counts: Indices,
    reports: Reports,
    events: Mapping[int, Sequence[Event]],
) -> pa.RecordBatch:
    """Many slots at once, with `counts` reports each. All have the same cells and no decisions."""
    none = [()] * len(slots)
    columns = [
        slots,
        np.zeros(len(slots)),
        _lists(np.full(len(slots), len(cells)), pa.array(np.tile(cells, len(slots)), pa.int64())),
        np.ones(len(slots), dtype=np.bool_),
        _lists(counts, encode_reports(reports)),
        [list(map(_values, events.get(slot, ()))) for slot in slots.tolist()] if events else none,
        none,
        none,
    ]
    return pa.record_batch(columns, schema=SCHEMA)


def decode(batch: pa.RecordBatch) -> Iterator[Row]:
    reports = decode_reports(batch["vehicles"].flatten())
    bounds = pairwise(np.cumsum(np.append(0, batch["vehicles"].value_lengths())).tolist())
    names = "slot", "offset_s", "cells", "lists_all", "events", "decisions", "outcomes"
    columns = (batch[name].to_pylist() for name in names)
    for (start, stop), slot, offset_s, cells, lists_all, events, decisions, outcomes in zip(
        bounds, *columns, strict=True
    ):
        snapshot = Snapshot(
            slot,
            tuple(cells),
            reports.take(slice(start, stop)),
            events=tuple(map(_event, events)),
            offset_s=offset_s,
            lists_all=lists_all,
        )
        yield Row(
            snapshot,
            tuple(_control(snapshot, entry) for entry in decisions if entry["sent"]),
            tuple(_control(snapshot, entry) for entry in decisions if not entry["sent"]),
            tuple(map(_outcome, outcomes)),
        )


def encode_reports(reports: Reports) -> pa.StructArray:
    # One word for each report and cell, with one octet for each quantity that was measured.
    measured = np.ascontiguousarray(~np.isnan(reports.values)).view(f"<u{len(QUANTITIES)}")[..., 0]
    at, members = np.flatnonzero(measured), reports.serving != NO_CELL
    sizes = np.bincount(at // measured.shape[1], minlength=len(reports))
    of_rows, quantities = np.bitwise_or.reduce(measured, axis=1), []
    for index in range(len(QUANTITIES)):
        given = of_rows >> 8 * index & 1 > 0
        values = reports.values.ravel()[at[given.repeat(sizes)] * len(QUANTITIES) + index]
        quantities.append(_lists(sizes * given, pa.array(values), pa.array(~given)))
    arrays = [
        pa.array(reports.vehicle),
        _lists(members.sum(axis=1), pa.array(reports.serving[members])),
        pa.array(reports.kind),
        pa.array(reports.age_s),
        _lists(sizes, pa.array(reports.cells.ravel()[at])),
        *quantities,
        *(
            pa.array(values, mask=np.isnan(values)).cast(REPORT.field(name).type)
            for name, values in zip(SCALARS, reports.scalars.T, strict=True)
        ),
    ]
    return pa.StructArray.from_arrays(arrays, fields=list(REPORT))


def decode_reports(flat: pa.StructArray) -> Reports:
    members, heard = flat.field("serving"), flat.field("heard")
    sizes = members.value_lengths().to_numpy()
    serving = np.full((len(flat), sizes.max(initial=1)), NO_CELL)
    serving[np.arange(serving.shape[1]) < sizes[:, None]] = members.flatten().to_numpy()
    row = np.repeat(np.arange(len(flat)), heard.value_lengths().to_numpy())
    values = np.full((len(row), len(QUANTITIES)), np.nan)
    for index, quantity in enumerate(QUANTITIES):
        lists = flat.field(quantity.value)
        values[np.asarray(pc.is_valid(lists))[row], index] = lists.flatten().to_numpy()
    age_s = flat.field("age_s").to_numpy()
    return Reports.from_arrays(
        flat.field("vehicle").to_numpy(),
        serving,
        flat.field("kind").to_numpy(),
        age_s,
        np.stack([np.asarray(flat.field(name), dtype=np.float64) for name in SCALARS], axis=1),
        Measurements(row, heard.flatten().to_numpy(), values, age_s[row]),
    )


def _lists(counts: Indices, values: pa.Array, null: pa.Array | None = None) -> pa.ListArray:
    offsets = pa.array(np.append(0, counts).cumsum(), pa.int32())
    return pa.ListArray.from_arrays(offsets, values, mask=null)


def _values(item: Event | Control) -> tuple[object, ...]:
    return tuple(getattr(item, field.name) for field in fields(item))


def _decision(control: Control, *, sent: bool) -> tuple[object, ...]:
    why = control.grounds
    made = why.reason, why.fallback, why.policy, why.model_sha256
    numbers = list(why.level_db.items()), list(why.scores.items())
    return control.vehicle, control.source, control.target, sent, *made, *numbers


def _move(entry: dict[str, Any]) -> dict[str, Any]:
    return entry | {"source": tuple(entry["source"]), "target": tuple(entry["target"])}


def _event(entry: dict[str, Any]) -> Event:
    event = _move(entry)
    return Event(EventKind(event.pop("kind")), **event)


def _control(snapshot: Snapshot, entry: dict[str, Any]) -> Control:
    made = {name: entry[name] for name in ("reason", "fallback", "policy", "model_sha256")}
    grounds = Grounds(**made, level_db=dict(entry["level_db"]), scores=dict(entry["scores"]))
    cells = tuple(entry["source"]), tuple(entry["target"])
    return Control(snapshot.slot, entry["vehicle"], *cells, snapshot.offset_s, grounds)


def _outcome(entry: dict[str, Any]) -> tuple[Control, Outcome]:
    control = _move(entry)
    outcome = Outcome(control.pop("outcome"))
    return Control(**control), outcome
