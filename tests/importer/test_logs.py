"""Small logs of our own, whose answers are obvious."""

import random
from dataclasses import asdict
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from honor.cells import parse_cell, simulated_cell
from honor.errors import InputError
from honor.policies import make_policy
from honor.snapshot import VehicleReport
from honor.traces import find_traces, open_trace
from honor_training.campaign.replay import replay
from honor_training.importers import import_logs, spelling

A, B, C = map(simulated_cell, range(3))
MAP = """\
columns:
  time: t
  ue: ue
  serving_cell: pci
  sinr: sinr
  neighbours: [{cell: n_pci, sinr: n_sinr}]
  latency: delay
  packets_sent: tx
units: {time: ms, latency: us}
"""
HEADER = "t,ue,pci,sinr,n_pci,n_sinr,delay,tx\n"
EXPORT = HEADER + "1000,7,9,20.5,10,3.25,1500,208\n1100,7,10,11.5,9,,,0\n1200,7,10,12.5,,,800,\n"
CU_CP = (
    "timestamp,ueImsiComplete,L3 serving Id(m_cellId),L3 serving SINR,L3 serving SINR 3gpp,"
    "L3 neigh Id 1 (cellId),L3 neigh SINR 1\n"
)


def rows(*times_ues_cells):
    return HEADER + "".join(f"{t},{ue},{cell},1.5,,,,\n" for t, ue, cell in times_ues_cells)


def test_an_export_gives_what_was_reported_and_no_more(imported):
    result, snapshots = imported(EXPORT, MAP)
    assert (result.road.cells, result.road.slot_s, result.metrics.handovers) == ((A, B), 0.1, 1)
    assert [(s.slot, s.cells, *s.vehicles) for s in snapshots] == [
        (10, (A, B), VehicleReport(7, (A,), {A: 20.5, B: 3.25}, 1.5, packets_sent=208)),
        (11, (A, B), VehicleReport(7, (B,), {B: 11.5}, None, packets_sent=0)),
        (12, (A, B), VehicleReport(7, (B,), {B: 12.5}, 0.8)),
    ]
    assert any("Never reported: tb_initial" in note for note in result.notes)


def test_parquet_with_zoned_times_and_other_columns(imported, tmp_path):
    start = datetime(1970, 1, 1, 0, 0, 1, tzinfo=UTC)
    times = [start + timedelta(milliseconds=100 * n) for n in range(3)]
    table = {
        "t": pa.array(times, pa.timestamp("ns", "Europe/Rome")),
        "ue": [7, 7, 7],
        "pci": pa.array(["9", "10", "10"]).dictionary_encode(),
        "sinr": [20.5, 11.5, 12.5],
        "n_pci": [10.0, 9.0, float("nan")],
        "n_sinr": [3.25, None, float("nan")],
        "delay": [1500, None, 800],
        "tx": [208, 0, None],
        "tags": [[1], [], [2]],
    }
    pq.write_table(pa.table(table), tmp_path / "kpm.parquet")
    dated = MAP.replace("time: ms", "time: date")
    assert imported(None, dated, tmp_path / "kpm.parquet")[1] == imported(EXPORT, MAP)[1]


def test_files_with_one_measurement_a_row_join_by_time_and_ue(imported, tmp_path):
    logs = tmp_path / "logs"
    logs.mkdir()
    (logs / "rrc.csv").write_text("t,ue,pci,west,east\n0.1,7,W,100,0\n0.2,7,E,1,10\n")
    (logs / "pdcp.csv").write_text("t,ue,name,value\n0.203,7,Delay,15\n0.203,7,Other,99\n")
    (logs / "README.txt").write_text("About these logs")
    column_map = """
        columns:
          {time: t, ue: ue, serving_cell: pci, sinr_by_cell: {W: west, E: east},
           latency: {column: value, where: {name: delay}}}
        units: {time: s, sinr: linear, latency: 0.1 ms}
        cells: {W: 02f839-000000021, E: 02f839-000000011}
    """
    west, east = parse_cell("02f839-000000021"), parse_cell("02f839-000000011")
    result, snapshots = imported(None, column_map, logs)
    assert result.road.cells == (west, east)
    assert [report for snapshot in snapshots for report in snapshot.vehicles] == [
        VehicleReport(7, (west,), {west: 20}),
        VehicleReport(7, (east,), {west: 0, east: 10}, 1.5),
    ]


def test_a_gap_stays_open_and_an_id_that_returns_later_is_another_vehicle(imported):
    export = rows((0, 7, 1), (100, 7, 1), (200, 7, 1), (900, 7, 2), (4000, 7, 1), (4100, 7, 1))
    result, snapshots = imported(export, MAP + "reuse_after_s: 2")
    assert [(s.slot, s.vehicles[0].vehicle) for s in snapshots][2:5] == [(2, 7), (9, 7), (40, 7)]
    assert [s.slot for s in snapshots if s.events] == [40]
    assert (result.vehicles, result.metrics.handovers) == (2, 1)
    assert "Gaps in the logs, left open: 2, of 36 slots in all." in result.notes


def test_a_name_matches_in_any_encoding_and_unicode_form(imported):
    export, cells = rows((0, 7, "SÜD")), "cells: [Nord, Su\u0308d]\n"
    _, (snapshot,) = imported(export.encode("cp1252"), f"{MAP}{cells}encoding: windows-1252")
    assert snapshot.vehicles[0].serving == (B,)


def test_the_period_is_the_logs_own(imported):
    result, snapshots = imported(rows((500, "car", 1), (1502, "CAR", 2), (2499, "car", 2)), MAP)
    assert (result.road.slot_s, result.vehicles) == (1.0, 1)
    assert [snapshot.slot - snapshots[0].slot for snapshot in snapshots] == [0, 1, 2]


def test_a_vehicle_in_two_cells_makes_one_handover(imported):
    both = [(t, 7, cell) for t in (100, 200) for cell in (1, 2)]
    _, snapshots = imported(rows((0, 7, 1), *both, (300, 7, 2)), MAP)
    assert [s.vehicles[0].serving for s in snapshots] == [(A,), (B,), (B,), (B,)]


def test_cells_off_the_maps_road_and_impossible_values_are_left_out(imported):
    export = EXPORT + "1300,7,11,5.5,9,1.5,,\n1400,7,9,1e9,10,-999,-1,2.5\n"
    result, snapshots = imported(export, MAP + "cells: [10, 009]")
    assert [s.vehicles for s in snapshots[3:]] == [(), (VehicleReport(7, (B,), {}),)]
    assert "Cells that the map does not list, left out: 11." in result.notes
    assert result.values.left_out == {"impossible": 3, "unlisted_cell": 2}
    assert (result.values.read, result.values.kept, result.values.not_heard) == (14, 9, 1)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("sinr: sinr", "sinr: snr", "column 'snr', which no file has"),
        ("time: t", "time: when", "no header with the columns 'when, ue'"),
        ("latency: delay", "latncy: delay", "columns.latncy: no such setting"),
        (", latency: us", "", "units.latency is needed"),
        ("time: ms", "time: s", "check the unit of time"),
        ("time: ms", "time: date", "line 2, column 't': '1000' is not a date"),
        ("  ue: ue", "  ue: ue\n  ue: id", "line 4.*ue is given twice"),
        ("units:", "cells: [1, 2]\nunits:", "none is served by one of the map's cells"),
        ("units:", "cells: {9: north}\nunits:", "'north' is not a cell"),
        ("units:", "period_ms: 20\nunits:", "every 100 ms"),
        ("units:", "version: 2\nunits:", "version"),
    ],
)
def test_a_wrong_map_is_refused_with_its_cause(imported, old, new, cause):
    with pytest.raises(InputError, match=cause):
        imported(EXPORT, MAP.replace(old, new))


@pytest.mark.parametrize(
    ("export", "cause"),
    [
        (EXPORT.replace("11.5", "11,5"), "line 3: more values than the header's 8 columns"),
        (EXPORT.replace("11.5", "good"), "line 3, column 'sinr': 'good' is not a number"),
        (EXPORT.replace("20.5", '"20.5'), "line 2: a quotation mark is never closed"),
        (HEADER.replace(",", ";") + "0;7;9;1,234;;;;\n", "decimals or thousands"),
        (HEADER + "".join(f"0,7,9,{n},,,,\n" for n in range(9)), "times have lost digits"),
        (rows((0, 7, "Süd")).encode("cp1252"), "line 2, column 'pci'.*set `encoding`"),
        (HEADER + "x" * 200_000, "a line of over"),
    ],
)
def test_an_unclear_export_is_refused_with_its_cause(imported, export, cause):
    with pytest.raises(InputError, match=cause):
        imported(export, MAP)


@pytest.mark.parametrize(
    ("text", "mark", "value"),
    [
        ("1,234", ",", 1.234),
        ("1,234", ".", 1234),
        ("1.234", ",", 1234),
        ("1.234,5", ",", 1234.5),
        ("1,234.5", None, 1234.5),
        ("\N{MINUS SIGN}1\u00a0234,5", None, -1234.5),
        (" N/A ", ".", None),
    ],
)
def test_numbers(text, mark, value):
    assert spelling.number(text, mark) == value


def ns_o_ran_run(folder, sinr_db=9.5):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "cu-cp-cell-2.txt").write_text(CU_CP + f"137,00001,2,{sinr_db},65.0,-2,{sinr_db}\n")
    (folder / "cu-cp-cell-3.txt").write_text(CU_CP + "237,00001,3,4.5,55.0,4,1.5\n")
    return folder


def test_a_fork_without_du_files_that_negates_the_serving_cell(tmp_path):
    (result,) = import_logs(ns_o_ran_run(tmp_path / "logs"), tmp_path)
    first, second = open_trace(result.trace).snapshots()
    assert first.vehicles == (VehicleReport(1, (A,), {A: 9.5}),)
    assert (result.road.cells, second.cells) == ((A, B, C), (A, B))
    assert "No cu-cp file for cell 4: its vehicles are missing." in result.notes


def test_each_folder_is_a_run_and_new_logs_never_replace_an_older_trace(tmp_path):
    logs, out = tmp_path / "logs", tmp_path / "out"
    ns_o_ran_run(logs / "a")
    ns_o_ran_run(logs / "b")
    for _ in range(2):
        import_logs(logs, out)
        assert len(find_traces([out])) == 2
    import_logs(ns_o_ran_run(logs / "a", 1.5), out)
    assert len(find_traces([out])) == 3
    with pytest.raises(InputError, match="holds no logs"):
        import_logs(out, out)


def test_replay_refuses_a_trace_that_lacks_what_the_policy_needs(imported):
    trace = open_trace(imported(EXPORT, MAP)[0].trace)
    policy = make_policy("threshold", trace.road)
    policy.needs = frozenset({"sinr_db", "tb_total"})
    with pytest.raises(InputError, match="never reports tb_total,"):
        replay(trace, policy)


@settings(max_examples=10)
@given(
    st.lists(st.lists(st.integers(1, 3), min_size=2, max_size=2), min_size=3, max_size=8),
    st.integers(0, 99),
    st.randoms(use_true_random=False),
)
def test_order_phase_and_jitter_never_change_who_was_where(imported, serving, phase_ms, draw):
    lines = [
        (10**12 + 100 * slot + phase_ms + draw.randint(-20, 20), ue, cell)
        for slot, cells in enumerate(serving)
        for ue, cell in enumerate(cells)
    ]
    draw.shuffle(lines)
    _, snapshots = imported(rows(*lines), MAP + "period_ms: 100\ncells: [1, 2, 3]")
    expected = [[(simulated_cell(cell - 1),) for cell in cells] for cells in serving]
    assert [[report.serving for report in s.vehicles] for s in snapshots] == expected


JUNK = [
    *b', ; " - . inf nan 1e999 1e-320 -0 [ ] { } : * & ! # = _ %Q 0'.split(),
    *(b"\n", b"\r", b"\0", b"\xff\xfe", b"\xe9", "²٣".encode(), b"9" * 25, b"9" * 5000, b""),
]


def mutated(content, draw):
    for _ in range(draw.choice([0, 1, 1, 2, 4])):
        at = draw.randrange(len(content) + 1)
        content = content[:at] + draw.choice(JUNK) + content[at + draw.choice([0, 0, 1, 3, 30]) :]
    return content


def fuzz_once(folder, seed):
    draw = random.Random(seed)
    logs, column_map = ns_o_ran_run(folder / "logs"), None
    if seed % 2:
        column_map, logs = folder / "map.yaml", folder / "kpm.csv"
        text = (MAP + "cells: [9, 10]\nperiod_ms: 100\n"[: draw.choice([0, 15, 99])]).encode()
        column_map.write_bytes(mutated(text, draw) if seed % 3 == 0 else text)
        logs.write_bytes(mutated(EXPORT.encode(), draw))
    else:
        for path in logs.iterdir():
            path.write_bytes(mutated(path.read_bytes(), draw))
    try:
        (result,) = import_logs(logs, folder / "out", column_map)
    except InputError:
        return False
    trace = open_trace(result.trace)
    policy = make_policy("threshold", trace.road)
    policy.needs = frozenset()
    assert asdict(replay(trace, policy).logged) == pytest.approx(asdict(result.metrics))
    assert result.values.read == result.values.kept + result.values.left_out.total()
    for snapshot in trace.snapshots():
        for report in snapshot.vehicles:
            assert report.serving[0] in snapshot.cells
            assert all(abs(sinr_db) <= 150 for sinr_db in report.sinr_db.values())
    result.trace.unlink()
    return True


def test_damaged_logs_and_maps_import_soundly_or_are_refused(tmp_path):
    assert 10 < sum(fuzz_once(tmp_path, seed) for seed in range(60)) < 50


def test_a_spreadsheets_serial_dates(imported):
    export = rows((46053.3333333333, 7, 1), (46053.3333449074, 7, 1))
    result, (first, second) = imported(export, MAP.replace("time: ms", "time: days"))
    assert (result.road.slot_s, second.slot - first.slot) == (1.0, 1)


def test_a_column_may_have_another_decimal_mark_than_the_rest(imported):
    export = EXPORT.replace(",", ";").replace("3.25", "3,25")
    assert imported(export, MAP)[1] == imported(EXPORT, MAP)[1]
