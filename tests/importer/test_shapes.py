"""Quantities, ids, totals, logs that grow, and the exports that need no map."""

import json
import random
from dataclasses import asdict

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from honor.errors import InputError
from honor.metrics import Meter
from honor.policies import make_policy
from honor.reports import NOT_HEARD
from honor.traces import find_traces, open_trace
from honor_training.campaign.replay import replay
from honor_training.importers import fields, import_logs, run, spelling

OWN = "columns: {time: t, ue: ue, serving_cell: pci, %s}\nunits: {time: ms}\n"
PACKETS = OWN % "snr: snr, packets_sent: tx, packets_delivered: rx"


def table(header, rows):
    return "".join(f"{','.join(map(str, row))}\n" for row in [[header], *rows])


def levels(result, snapshots, quantity):
    return [
        {result.names.cell(cell): db for cell, db in getattr(report, quantity).items()}
        for snapshot in snapshots
        for report in snapshot.reports
    ]


@pytest.mark.parametrize(
    ("columns", "values", "cause"),
    [
        ("rsrp: a", (12, 0), "`rsrp` is impossible, such as 12.*look like a SINR"),
        ("rsrq: a", (-95, 0), "look like RSRP"),
        ("snr: a", (900, 0), "units.snr: linear"),
        ("sinr: a, neighbours: [{cell: n, sinr: b}]", (12, -95), "neighbour's `sinr`.*like RSRP"),
    ],
)
def test_a_column_that_cannot_be_its_quantity_is_refused(imported, columns, values, cause):
    with pytest.raises(InputError, match=cause):
        imported(table("t,ue,pci,n,a,b", [(t, 1, 1, 2, *values) for t in (0, 100)]), OWN % columns)


def test_indices_are_those_of_ts_38_133_and_the_maps_marks_are_no_values(imported):
    column_map = OWN.replace("ms", "ms, rsrp: 3gpp, rsrq: 3GPP, sinr: 3gpp") + "missing: [99, off]"
    export = table(
        "t,ue,pci,a", [(0, 1, 1, 1), (100, 1, 1, 126), (200, 1, 1, 99.0), (300, 1, 1, "OFF")]
    )
    found = imported(export, column_map % "rsrp: a, rsrq: a, sinr: a")
    for quantity, least, most in (
        ("rsrp_dbm", -156, -31),
        ("rsrq_db", -43, 19.5),
        ("sinr_db", -23, 39.5),
    ):
        assert levels(*found, quantity) == [{"1": least}, {"1": most}, {}, {}]


def test_a_channel_trace_has_no_serving_cell_and_cannot_be_replayed(imported):
    column_map = "columns: {time: t, ue: ue, rsrp_by_cell: {A: a, B: b}}\nunits: {time: ms}"
    result, snapshots = imported("t,ue,a,b\n0,5,-80,-228\n10,5,-81,-100\n0,6,-70,\n", column_map)
    assert levels(result, snapshots, "rsrp_dbm") == [
        {"A": -80, "B": NOT_HEARD},
        {"A": -70},
        {"A": -81, "B": -100},
    ]
    assert (result.vehicles, result.values.not_heard, result.road.slot_s) == (2, 1, 0.01)
    trace = open_trace(result.trace)
    with pytest.raises(InputError, match="channel trace"):
        replay(trace, make_policy("a3", trace.road))


@pytest.mark.parametrize(
    "text",
    [
        "01234",
        "1234.0",
        "1234,000000",
        "+1234",
        "1.234e+03",
        "0x4D2",
        "1,234",
        '="1234"',
        " 1 234 ",
    ],
)
def test_an_id_is_the_same_however_its_number_is_spelled(text):
    assert spelling.label(text) == "1234"


def test_running_totals_are_converted_when_the_map_says_so_and_else_refused(imported):
    # Delivery is whole for one period and nothing in the next. The counters restart once.
    totals = [(0, 0), (100, 100), (200, 100), (300, 200), (400, 200), (0, 0), (100, 50)]
    export = table("t,ue,pci,snr,tx,rx", [(100 * n, 1, 1, 9, *t) for n, t in enumerate(totals)])
    with pytest.raises(InputError, match=r"running total.*`counts: totals`"):
        imported(export, PACKETS)
    result, _ = imported(export, PACKETS + "counts: totals")
    assert (result.metrics.pdr, result.values.left_out) == (0.5, {"no_earlier_total": 4})
    assert imported(export, PACKETS + "counts: per period")[0].metrics.pdr == 650 / 1100


def test_a_total_that_is_missing_once_does_not_bend_the_ratio(imported):
    totals = [(0, 0), (100, ""), (200, 100), (300, 150)]
    export = table("t,ue,pci,snr,tx,rx", [(100 * n, 1, 1, 9, *t) for n, t in enumerate(totals)])
    assert imported(export, PACKETS + "counts: totals")[0].metrics.pdr == 0.5


def test_faster_samples_add_their_counts_and_average_their_levels(imported):
    export = table("t,ue,pci,snr,tx,rx", [(10 * n, 1, 1, n, 2, 1) for n in range(20)])
    _, snapshots = imported(export, PACKETS + "period_ms: 100")
    found = [(*r.snr_db.values(), r.packets_sent) for s in snapshots for r in s.reports]
    assert found == [(4.5, 20), (14.5, 20)]


@pytest.mark.parametrize("kind", ["cut", "footer", "parquet", "cut unseen"])
def test_a_log_that_has_grown_replaces_its_earlier_self_and_no_other(imported, tmp_path, kind):
    def slots_after_import(rows, snr=9.5):
        content = table("t,ue,pci,snr", [(100 * n, 1, 1, snr if n else 9.5) for n in range(rows)])
        content += {"cut": f"{100 * rows},1", "footer": "\nThe end\n"}.get(kind, "")
        content, name = content[:-1] + "0" if kind == "cut unseen" else content, "a.csv"
        if kind == "parquet":
            sink, name = pa.BufferOutputStream(), "a.parquet"
            pq.write_table(pa.csv.read_csv(pa.py_buffer(content.encode())), sink)
            content = sink.getvalue().to_pybytes()
        imported(content, OWN % "snr: snr", name=name)
        return sorted(trace.count_slots() for trace in find_traces([tmp_path / "out"]))

    assert slots_after_import(3) == [3]
    assert slots_after_import(5) == [5]
    assert slots_after_import(7, snr=1.5) == [5, 7]


def test_a_nemo_export_needs_no_map_and_keeps_reports_that_come_early(imported):
    detected = (
        f"{what} (LTE detected) - {n}"
        for what in ("Physical cell identity", "RSRP")
        for n in (1, 2)
    )
    export = (
        f"Time,{','.join(detected)},"
        "Physical cell identity (LTE pcell),RSRP (LTE pcell),RS SNR\n"
        "10:00:00.000,7, 8,-90.0, n/a,5,-80.0,\n10:00:00.000,,,,,,,12.0\n"
        "10:00:01.280,7,,-79.0,,5,-85.0,\n10:00:01.400,5,,-86.0,,7,-78.0,\n"
        "10:00:02.680,,,,,7,-77.0,\n10:00:03.960,,,,,7,-76.0,\n"
        "\nExported Measurements\nC:\\a.nmfs\n"
    )
    result, snapshots = imported(export, None)
    assert (result.road.slot_s, result.slots, result.reports, result.metrics.handovers) == (
        1.28,
        4,
        5,
        1,
    )
    assert levels(result, snapshots, "rsrp_dbm")[:3] == [
        {"5": -80, "7": -90},
        {"5": -85, "7": -79},
        {"5": -86, "7": -78},
    ]
    assert levels(result, snapshots, "sinr_db")[0] == {"5": 12}
    assert snapshots[1].reports.age_s.tolist() == [0.12, 0]


def test_each_g_nettrack_log_is_a_drive_and_its_3g_levels_are_no_rsrp(tmp_path):
    header = "Timestamp,Operatorname,NetworkTech,Level,PSC,ARFCN,NTech1,NCell1,NARFCN1,NRxLev1"
    for day in (4, 5):
        rows = [
            (f"2026.03.0{day}_09.00.00", "X", "4G", -80, 11, 1300, "4G", 11, 6200, -90),
            (f"2026.03.0{day}_09.00.01", "X", "3G", -60, 300, 10700, "", "", "", ""),
        ]
        (tmp_path / f"{day}.txt").write_text(table(header, rows).replace(",", "\t"))
    for result in (results := import_logs(tmp_path, tmp_path / "out")):
        found = levels(result, open_trace(result.trace).snapshots(), "rsrp_dbm")
        assert found == [{"11@1300": -80, "11@6200": -90}, {}]
        assert result.values.left_out == {"not_selected": 1}
    assert len(results) == 2


def test_ns3s_pdcp_trace_joins_its_phy_trace(tmp_path):
    phy = table(
        "% time,cellId,IMSI,RNTI,rsrp,sinr,ComponentCarrierId",
        [(0.2 + n / 1000, 1, 1, 1, 1e-11, 100, 0) for n in range(100)],
    )
    pdcp = table(
        "% start,end,CellId,IMSI,RNTI,LCID,nTxPDUs,nRxPDUs,delay",
        [(0, 0.25, 1, 1, 1, lcid, 10, 4, 0.003) for lcid in (3, 4)],
    )
    for name, text in (("DlRsrpSinrStats.txt", phy), ("DlPdcpStats.txt", pdcp)):
        (tmp_path / name).write_text(text.replace(",", "\t"))
    (result,) = import_logs(tmp_path, tmp_path / "out")
    ((report,),) = (snapshot.reports for snapshot in open_trace(result.trace).snapshots())
    assert (*report.rsrp_dbm.values(), *report.sinr_db.values()) == pytest.approx((-80, 20))
    assert (report.packets_sent, report.packets_delivered, report.latency_ms) == (20, 8, 3)


def android(second, serving):
    cells = [
        {"pci": str(pci), "earfcn": 1300, "rsrp": -80 - pci, "rssnr": 2**31 - 1} for pci in (1, 2)
    ]
    cells[serving - 1]["registered"] = True
    return json.dumps({"time": 1_800_000_000_000 + 1000 * second, "cells": cells}) + "\n"


@pytest.mark.parametrize(
    ("name", "export", "first"),
    [
        ("a.jsonl", android(0, 1) + android(1, 2) + '{"time', {"1@1300": -81, "2@1300": -82}),
        (
            "a.csv",
            "A drive\nTime (ms);UE;PCI;RSRP;N1 PCI;N1 RSRP\n0;a;1;-81;2;-82,5\n100;a;2;-80;;\n",
            {"1": -81, "2": -82.5},
        ),
    ],
)
def test_a_drafted_map_imports_its_file_and_never_replaces_an_edited_one(
    imported, tmp_path, name, export, first
):
    with pytest.raises(InputError, match=r"--map .*a\.map\.yaml"):
        imported(export, None, name=name)
    draft = tmp_path / "out/a.map.yaml"
    result, snapshots = imported(export, draft.read_text(), name=name)
    assert (levels(result, snapshots, "rsrp_dbm")[0], result.metrics.handovers) == (first, 1)
    draft.write_text("edited")
    with pytest.raises(InputError, match="Save this draft"):
        imported(export, None, name=name)
    assert draft.read_text() == "edited"


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(fields, "BATCH_ROWS", 7)
    monkeypatch.setattr(run, "_BATCH_ROWS", 5)


REPORT = st.tuples(
    st.integers(1, 4),
    st.dictionaries(st.integers(1, 4), st.integers(-1400, -400).map(lambda n: n / 10), min_size=1),
    st.none() | st.integers(0, 500),
)


@settings(max_examples=25)
@given(
    st.lists(
        st.dictionaries(st.sampled_from(["Car-A", "b", "007"]), REPORT, min_size=1),
        min_size=2,
        max_size=9,
    ),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("|", ",")]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["", "?", "N/A", "2147483647"]),
    st.randoms(use_true_random=False),
)
def test_the_trace_holds_the_values_that_were_written(
    imported, small_batches, slots, marks, encoding, absent, draw
):
    separator, mark = marks
    lines = [
        [
            100 * slot,
            ue,
            draw.choice(["%d", "%03d", "%.1f"]) % serving,
            cell,
            dbm,
            absent if sent is None else sent,
        ]
        for slot, reports in enumerate(slots)
        for ue, (serving, heard, sent) in reports.items()
        for cell, dbm in heard.items()
    ]
    draw.shuffle(lines)
    export = "A title\n" + table("t,ue,pci,n,dbm,tx", lines).replace(",", separator).replace(
        ".", mark
    )
    column_map = (
        OWN % "neighbours: [{cell: n, rsrp: dbm}], packets_sent: tx" + "counts: per_period\n"
    )
    export = export.replace("\n", draw.choice(["\n", "\r\n"]))
    result, snapshots = imported(export.encode(encoding), column_map)
    names = result.names
    found = sorted(
        (
            names.vehicle(r.vehicle),
            s.slot,
            -r.age_s,
            int(names.cell(*r.serving)),
            {int(names.cell(c)): db for c, db in r.rsrp_dbm.items()},
            r.packets_sent,
        )
        for s in snapshots
        for r in s.reports
    )
    written = sorted(
        (ue, slot, *report) for slot, reports in enumerate(slots) for ue, report in reports.items()
    )
    assert [(row[0], *row[3:]) for row in found] == [(row[0], *row[2:]) for row in written]


@settings(max_examples=20)
@given(st.integers(0, 9999).map(random.Random), st.sampled_from([100, 1000]))
def test_the_imports_figures_are_those_of_a_meter_that_sees_every_slot(imported, draw, period_ms):
    rows = []
    for ue in range(3):
        time_ms, cell = draw.randrange(50) * period_ms, 1
        for _ in range(draw.randrange(100, 300)):
            time_ms += period_ms * draw.choices([1, 0.3, 2, 8, 120], [300, 1, 2, 1, 1])[0]
            cell = draw.choices([cell, draw.randint(1, 3)], [20, 1])[0]
            rows.append(
                (
                    time_ms,
                    ue,
                    cell,
                    draw.randint(-20, 60),
                    cell % 3 + 1,
                    draw.randint(-20, 60),
                    draw.randrange(99),
                    5,
                )
            )
    column_map = PACKETS.replace("snr: snr", "snr: a, neighbours: [{cell: n, snr: b}]")
    result, snapshots = imported(table("t,ue,pci,a,n,b,tx,rx", rows), column_map)
    meter = Meter(result.road.slot_s)
    for snapshot in snapshots:
        meter.add(snapshot)
    assert asdict(result.metrics) == pytest.approx(asdict(meter.result()))
