import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from honor.cells import Road, simulated_cell
from honor.controller import Controller, Outcome
from honor.errors import InputError
from honor.events import Event, EventKind
from honor.policies import make_policy
from honor.policies.model_file import SHIPPED, load_model
from honor.reports import NOT_HEARD, Quantity, Report, ReportKind
from honor.snapshot import COUNTERS, Limits, Snapshot, VehicleReport
from honor.traces import Provenance, TraceWriter, find_traces, open_trace, write_trace, writer

A, B, C = CELLS = tuple(map(simulated_cell, range(3)))
ROAD = Road(CELLS, 1)
MADE = Provenance("collect", "threshold", "highway", 0.2, 5, ("a note",))
FORMAT_1 = Path(__file__).with_name("format-1.parquet")
SNAPSHOTS = [
    Snapshot(7, CELLS, ()),
    Snapshot(
        8,
        CELLS,
        (
            VehicleReport(1, (A,), {A: 21.5, B: -3.0625}, 0.75, 208, 215, 0, 15, 200, 208, 207),
            VehicleReport(2**40 - 1, (C,), {C: 0.0}),
        ),
    ),
    Snapshot(
        9, (B, C), (VehicleReport(1, (B, C), {B: 4.25, C: 1.0}, None, 0, 0, 0, 0, 0, 208, 0),)
    ),
    Snapshot(12, (), ()),
]


def test_a_stored_format_1_trace_opens_whole():
    trace = open_trace(FORMAT_1)
    assert (trace.road, trace.provenance, trace.count_slots()) == (ROAD, MADE, 4)
    stored = [
        replace(each, reports=[replace(r, quantity=Quantity.SINR) for r in each.vehicles])
        for each in SNAPSHOTS
    ]
    assert list(trace.snapshots()) == stored


def test_arrays_follow_the_roads_order_and_keep_missing_apart_from_zero(tmp_path):
    write_trace(tmp_path / "t.parquet", Road((C, B)), MADE, SNAPSHOTS)
    (arrays,) = open_trace(tmp_path).arrays()
    assert arrays.slot.tolist() == [7, 8, 9, 12]
    assert arrays.offsets.tolist() == [0, 0, 2, 3, 3]
    assert arrays.serving.tolist() == [-1, 0, 1]
    assert arrays.reported.sum(axis=1).tolist() == [2, 2, 2, 0]
    np.testing.assert_equal(arrays.sinr_db, [[np.nan, -3.0625], [0, np.nan], [1, 4.25]])
    np.testing.assert_equal(arrays.scalars["packets_delivered"], [207, np.nan, 0])


cells = st.integers(0, 2**60 - 1)
floats = st.floats(allow_nan=False, allow_infinity=False)
measured = st.dictionaries(cells, floats | st.just(NOT_HEARD), max_size=3)
serving, ages = st.lists(cells, max_size=3).map(tuple), st.floats(0, 5)
reports = st.builds(
    Report,
    st.integers(0, 2**62),
    serving,
    *[measured] * 4,
    st.none() | floats,
    *[st.none() | st.integers(0, 2**40)] * len(COUNTERS),
    *[st.none() | floats] * 2,
    st.sampled_from(ReportKind),
    ages,
)
events = st.builds(
    Event, st.sampled_from(EventKind), cells, serving, serving, ages, st.booleans(), ages
)
slots = st.tuples(
    serving,
    st.lists(reports, max_size=3),
    st.just(Limits()),
    st.lists(events, max_size=2).map(tuple),
    st.floats(0, 0.09),
    st.booleans(),
)


@settings(max_examples=40)
@given(st.dictionaries(st.integers(-(2**40), 2**40), slots, max_size=6))
def test_any_snapshots_read_back_equal(tmp_path, monkeypatch, by_slot):
    monkeypatch.setattr(writer, "GROUP_ROWS", 5)
    snapshots = [Snapshot(slot, *by_slot[slot]) for slot in sorted(by_slot)]
    write_trace(tmp_path / "t.parquet", ROAD, MADE, snapshots)
    trace = open_trace(tmp_path)
    assert list(trace.snapshots()) == snapshots
    assert [list(s.reports) for s in trace.snapshots()] == [by_slot[s][1] for s in sorted(by_slot)]
    assert sum(len(a.vehicle) for a in trace.arrays()) == sum(len(s.vehicles) for s in snapshots)


def test_each_decision_is_kept_with_its_grounds_and_its_outcome(tmp_path):
    controller = Controller(make_policy("honor", ROAD))
    heard, decisions = {A: 2.0, B: 25.0}, []
    with TraceWriter(tmp_path / "t.parquet", ROAD, MADE) as out:
        for slot in range(20):
            serving = next((c.target for d in decisions for c in d.controls), (A,))
            arrived = Snapshot(slot, CELLS, [VehicleReport(7, serving, heard)])
            decisions.append(controller.decide(arrived))
            out.add(arrived, decisions[-1])
    rows = list(open_trace(tmp_path).rows())
    (control,) = (control for row in rows for control in row.controls)
    assert control.grounds == decisions[control.slot].controls[0].grounds
    assert (control.grounds.reason, control.grounds.policy) == ("best_score", "honor")
    assert control.grounds.model_sha256 == load_model(SHIPPED["honor"]).sha256
    assert control.grounds.level_db == heard
    assert control.grounds.scores[B] > control.grounds.scores[A]
    assert rows[control.slot + 1].outcomes == ((control, Outcome.CONFIRMED),)


def test_a_long_trace_is_read_in_batches_without_its_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "GROUP_ROWS", 30)
    limited = replace(SNAPSHOTS[1], limits=Limits(pinned=frozenset({1})))
    write_trace(tmp_path / "t.parquet", ROAD, MADE, (replace(limited, slot=n) for n in range(25)))
    trace = open_trace(tmp_path)
    assert [len(batch) for batch in trace.batches()] == [10, 10, 5]
    assert next(trace.snapshots()).limits == Limits()


def test_a_failed_write_keeps_the_file_that_was_there(tmp_path):
    path = tmp_path / "t.parquet"
    write_trace(path, ROAD, MADE, SNAPSHOTS)
    with pytest.raises(ValueError, match="does not follow"), TraceWriter(path, ROAD, MADE) as out:
        out.add(SNAPSHOTS[1])
        out.add(SNAPSHOTS[0])
    assert list(tmp_path.iterdir()) == [path]
    assert list(open_trace(path).snapshots()) == SNAPSHOTS
    with pytest.raises(InputError, match="cannot write"):
        write_trace(path / "below.parquet", ROAD, MADE, SNAPSHOTS)


def test_traces_are_found_under_folders_once_each(tmp_path):
    for name in ("b.parquet", "deep/er/a.parquet", ".hidden.parquet"):
        write_trace(tmp_path / name, ROAD, MADE, SNAPSHOTS)
    (tmp_path / "notes.txt").write_text("not a trace")
    assert [trace.name for trace in find_traces([tmp_path, tmp_path / "deep"])] == ["b", "a"]
    with pytest.raises(InputError, match="holds 2 traces"):
        open_trace(tmp_path)


def test_no_traces(tmp_path):
    with pytest.raises(InputError, match="holds no traces"):
        find_traces([tmp_path])
    with pytest.raises(InputError, match="does not exist"):
        find_traces([tmp_path / "typo"])


def with_infinite_sinr(table):
    rows = table.to_pylist()
    next(row for row in rows if row["vehicles"])["vehicles"][0]["sinr_db"][0] = float("inf")
    return pa.Table.from_pylist(rows, table.schema)


def with_header(table, **changes):
    header = json.loads(table.schema.metadata[b"honor.trace"]) | changes
    return table.replace_schema_metadata({"honor.trace": json.dumps(header)})


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda t: pa.table({"x": [1]}), "not a HONOR trace"),
        (lambda t: with_header(t, format=3, road="new"), "format 3.*upgrade"),
        (lambda t: with_header(t, road=7), "damaged trace header"),
        (lambda t: with_header(t, road={"cells": [1], "slot_s": 0}), "damaged trace header"),
        (lambda t: with_header(t, road={"cells": [2**70]}), "damaged trace header"),
        (lambda t: t.replace_schema_metadata({"honor.trace": "[" * 10**5}), "damaged trace header"),
        (with_infinite_sinr, "a measurement is infinite"),
        (lambda t: t.drop_columns("cells"), "does not have the columns"),
        (lambda t: t.take([1, 0]), "do not ascend"),
        (lambda t: t.take(pa.array([0, None])), "is null"),
    ],
)
def test_foreign_newer_and_edited_files_are_refused(tmp_path, spoil, cause):
    pq.write_table(spoil(pq.read_table(FORMAT_1)), tmp_path / "t.parquet")
    with pytest.raises(InputError, match=f"t.parquet.*{cause}"):
        list(open_trace(tmp_path).snapshots())


@pytest.mark.parametrize("kept", [0, 3, 500, -1])
def test_a_cut_file_is_refused(tmp_path, kept):
    (tmp_path / "t.parquet").write_bytes(FORMAT_1.read_bytes()[:kept])
    with pytest.raises(InputError, match=r"t\.parquet is cut short"):
        open_trace(tmp_path)


def test_a_flipped_bit_in_the_data_never_reads_as_other_values(tmp_path):
    content = FORMAT_1.read_bytes()
    column = pq.read_metadata(FORMAT_1).row_group(0).column(5)
    assert "sinr_db" in column.path_in_schema
    end = column.data_page_offset
    for position in range(end - 30, end):
        spoilt = bytearray(content)
        spoilt[position] ^= 4
        (tmp_path / "t.parquet").write_bytes(spoilt)
        with pytest.raises(InputError, match="damaged"):
            list(open_trace(tmp_path).snapshots())
