"""Logs that ns-O-RAN wrote, against what it says really happened."""

import csv
import json
import re
from itertools import pairwise

import numpy as np
import pytest

from honor.association import association_of, changes
from honor.cells import simulated_cell
from honor.errors import InputError
from honor.traces import open_trace
from honor_training.importers import import_logs
from support import honor, shared

HIGHWAY = shared("samples/nsoran-highway")
SHARED_CELLS = shared("samples/nsoran-handovers")


def snapshots(logs, out):
    (run,) = import_logs(logs, out)
    return list(open_trace(run.trace).snapshots())


def handovers(snapshots):
    return sorted(
        (vehicle, index, target)
        for index, (before, after) in enumerate(pairwise(map(association_of, snapshots)))
        for vehicle, (target,) in changes(before, after).items()
    )


@pytest.fixture(scope="module")
def highway(tmp_path_factory):
    return snapshots(HIGHWAY, tmp_path_factory.mktemp("out"))


def test_the_highway_has_exactly_its_48_handovers_each_in_its_slot(highway):
    with (HIGHWAY / "true_handovers.csv").open() as file:
        truth = sorted(
            (
                int(r["imsi"]),
                int(float(r["time_s"]) * 10) - 1,
                simulated_cell(int(r["to_cell"]) - 2),
            )
            for r in csv.DictReader(file)
        )
    assert len(truth) == 48
    assert handovers(highway) == truth


def test_packets_and_latency_agree_with_the_pdcp_log_that_the_importer_does_not_read(highway):
    lines = (HIGHWAY / "DlE2PdcpStatsLte.txt").read_text().splitlines()[1:]
    pairs = []
    for _, end_s, _, imsi, _, _, sent, _, received, _, delay_s, *_ in map(str.split, lines):
        (report,) = (
            r for r in highway[round(float(end_s) * 10) - 1].vehicles if r.vehicle == int(imsi)
        )
        ours = report.packets_sent, report.packets_delivered, report.latency_ms or 0
        pairs.append((ours, (int(sent), int(received), float(delay_s) * 1000)))
    ours, truth = np.array(pairs).swapaxes(0, 1)
    assert len(ours) > 590
    # The two logs' windows are a few packets apart.
    assert ours.sum(axis=0) == pytest.approx(truth.sum(axis=0), rel=0.005)
    assert np.abs(ours - truth).mean(axis=0) == pytest.approx([0, 0, 0], abs=1.5)


def test_the_ninth_neighbour_is_missing_and_not_filled_in(highway):
    assert {len(report.sinr_db) for snapshot in highway for report in snapshot.vehicles} == {9}


def test_shared_cells_import_with_ns3s_own_handovers_and_replay(tmp_path):
    done = honor("import", SHARED_CELLS, "--out", tmp_path, "--json")
    result = json.loads(done.stdout)
    assert [result[key] for key in ("slots", "vehicles", "cells")] == [78, 6, 7]
    assert re.search(
        r"-inf.*: 2\..*two cells.*: 4\..*up to 4 UEs.*no limit", " ".join(result["notes"])
    )
    started = map(str.split, (SHARED_CELLS / "UeHandoverStartStats.txt").read_text().splitlines())
    truth = [(int(row[1]), simulated_cell(int(row[4]) - 2)) for row in started]
    found = [(vehicle, to) for vehicle, _, to in handovers(open_trace(tmp_path).snapshots())]
    assert found == sorted(truth, key=lambda handover: handover[0])
    replayed = json.loads(honor("replay", tmp_path, "--policy", "dt", "--json").stdout)
    assert replayed["slots"] == 78 and replayed["agreed"] > 0


def resaved(folder, edit, encoding="utf-8", name=str):
    folder.mkdir()
    for path in HIGHWAY.glob("*-cell-*.txt"):
        (folder / name(path.name)).write_bytes(edit(path.read_text()).encode(encoding))
    return folder


def as_german_excel(text):
    header, _, body = text.partition("\n")
    body = body.replace(".000000", "").replace(",0000", ",")
    body = body.replace("-inf", "#NAME?").replace(",", ";").replace(".", ",")
    return f"sep=;\nRun 7;;\n{header.replace(',', ';')}\n{body};;;\n".replace("\n", "\r\n")


def by_vehicle(text):
    header, *rows = text.splitlines()
    return "\n".join([header, *sorted(rows, key=lambda row: row.split(",")[1])])


@pytest.mark.parametrize(
    "how",
    [
        {"edit": as_german_excel, "encoding": "utf-8-sig", "name": lambda n: n[:-3] + "csv"},
        {"edit": lambda text: text.replace(",", "\t"), "encoding": "utf-16", "name": str.upper},
        {"edit": by_vehicle},
        {"edit": lambda text: text.replace("(", " (").replace("L3 neigh", "l3_NEIGH")},
    ],
)
def test_logs_saved_again_give_the_same_trace(tmp_path, highway, how):
    assert snapshots(resaved(tmp_path / "logs", **how), tmp_path) == highway


@pytest.mark.parametrize("cut", [4, 40])
def test_a_last_line_cut_short_is_left_out_with_a_note(tmp_path, highway, cut):
    logs = resaved(tmp_path / "logs", str)
    du = max(logs.glob("du-*"), key=lambda path: path.read_text().splitlines()[-1])
    du.write_bytes(du.read_bytes()[:-cut])
    (run,) = import_logs(logs, tmp_path)
    assert f"The last line of {du.name} is cut short, and was left out." in run.notes
    *whole, last = open_trace(run.trace).snapshots()
    assert whole == highway[:-1]
    assert [report.packets_delivered for report in last.vehicles].count(None) == 1


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda t: re.sub(r"(?m)^1798\d+", "1.7987E+12", t), "line 2.*by a spreadsheet"),
        (lambda t: re.sub(r"(\d)\.(\d{6})", r"\1\2", t), "impossible.*decimal mark"),
        (lambda t: t.replace("L3 serving SINR,", "other,"), "no column 'L3 serving SINR'"),
        (lambda t: t.partition("\n")[2], "no header"),
        (lambda t: t.partition("\n")[0], "holds no vehicle"),
    ],
)
def test_spoilt_logs_are_refused_and_nothing_is_written(tmp_path, edit, cause):
    with pytest.raises(InputError, match=cause):
        import_logs(resaved(tmp_path / "logs", edit), tmp_path / "out")
    assert not (tmp_path / "out").exists()
