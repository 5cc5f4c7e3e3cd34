"""Small logs in the shapes of real drive tests, each with its right result."""

import csv
import json
import shutil
from pathlib import Path

import pytest

from honor.errors import InputError
from honor.policies import make_policy
from honor.traces import open_trace
from honor_training.campaign.replay import replay
from support import honor

CASES = Path(__file__).with_name("cases")


@pytest.fixture
def case(imported):
    def run(folder, log, column_map="map.yaml", edits=()):
        text = column_map and (CASES / folder / column_map).read_text()
        for old, new in edits:
            text = text.replace(old, new)
        return imported(None, text, CASES / folder / log)

    return run


def asked(result, policy="threshold"):
    trace, moves = open_trace(result.trace), []
    names = trace.provenance.names
    replay(trace, make_policy(policy, trace.road), lambda control, _: moves.append(control))
    return [(names.cell(*control.source), names.cell(*control.target)) for control in moves]


@pytest.mark.parametrize(
    ("log", "column_map", "slots"),
    [
        ("drive.csv", "map-two-columns.yaml", 4),
        ("drive.csv", "map.yaml", 4),
        ("footer.csv", "map.yaml", 3),
    ],
)
def test_clock_time_and_footer(case, log, column_map, slots):
    result, snapshots = case("clock-time-and-footer", log, column_map)
    assert (result.vehicles, result.metrics.handovers) == (1, 1)
    assert [s.slot - snapshots[0].slot for s in snapshots] == list(range(slots))
    assert any("2 lines of footer.csv are a footer" in n for n in result.notes) == (slots == 3)


def test_decisions_keep_the_logs_names_and_replace_no_other_file(case, tmp_path):
    result, _ = case("decisions-lose-the-names", "drive.csv")
    assert any(note.endswith("318, 319 and 40 more.") for note in result.notes)
    out = tmp_path / "d.csv"
    command = "replay", result.trace, "--decisions", out, "--policy"
    out.write_text("mine")
    refused = honor(*command, "threshold")
    assert (refused.returncode, out.read_text()) == (2, "mine") and "--force" in refused.stderr
    assert honor(*command, "threshold", "--force").returncode == 0
    (row,) = csv.DictReader(out.read_text().splitlines())
    assert [row[key] for key in ("vehicle", "source", "target")] == ["Car-A", "356", "357"]
    assert honor(*command, "threshold").returncode == 0
    assert "another value of --policy: threshold" in honor(*command, "a3").stderr


@pytest.mark.parametrize("log", ["question", "words", "question-cell", "intmax-cell", "minus-one"])
def test_marks_for_no_value(case, log):
    result, snapshots = case("marks-for-no-value", f"{log}.csv")
    assert (list(result.names.cells.values()), result.metrics.handovers) == (["11", "12"], 0)
    assert {db for s in snapshots for r in s.reports for db in r.sinr_db.values()} <= {3, 4, 12, 13}


def by_carrier(*prefixes):
    return [(f"cell: {p}pci", f"cell: [{p}pci, {p}arfcn]") for p in prefixes]


@pytest.mark.parametrize(
    ("shape", "edits"), [("wide", by_carrier("", "n1_", "n2_")), ("long", by_carrier(""))]
)
def test_one_pci_on_two_carriers(case, shape, edits):
    result, _ = case("one-pci-on-two-carriers", f"{shape}.csv", f"{shape}.yaml", edits)
    assert list(result.names.cells.values()) == ["11@1300", "12@1300", "12@6200"]
    assert asked(result) == [("11@1300", "12@1300")] * 3
    result, _ = case("one-pci-on-two-carriers", f"{shape}.csv", f"{shape}.yaml")
    assert asked(result) == [("11", "12")] * 3
    assert result.values.left_out == {"same_cell_twice": 3}


def test_one_phone_with_no_ue_column(case):
    result, _ = case("one-phone-no-ue-column", "phone.txt")
    assert (result.vehicles, result.slots, result.metrics.handovers) == (1, 3, 1)
    assert result.names.vehicles == {1: "phone"}
    with pytest.raises(InputError, match="no row has a UE in the column 'IMEI'"):
        case("one-phone-no-ue-column", "phone.txt", "map-imei.yaml")


def test_replay_says_when_the_fallback_decided(case, tmp_path):
    result, _ = case("replay-hides-fallback", "drive.csv")
    # The first release's model, whose network is only run at its own period
    model = shutil.copy(CASES.parents[1] / "policies/stored/format-1.onnx", tmp_path)
    said = json.loads(honor("replay", result.trace, "--model", model, "--json").stdout)
    assert (said["fallback"], said["fallback_slots"]) == ("a3", {"report_period": 6})
    assert said["decisions"] == said["fallback_decisions"] == len(asked(result, "a3")) > 0
    text = honor("replay", result.trace, "--model", model).stdout
    assert "the fallback a3 decided for honor: report_period 6." in text


def test_rsrp_is_refused_as_sinr_and_steers_as_itself(case):
    with pytest.raises(InputError, match="look like RSRP in dBm, so name them `rsrp`"):
        case("rsrp-as-sinr", "drive.csv")
    result, _ = case("rsrp-as-sinr", "drive.csv", edits=[("sinr:", "rsrp:")])
    assert asked(result) == [("11", "12")] * 3


def test_samples_faster_than_the_period(case):
    folder, log = "samples-faster-than-the-period", "DlRsrpSinrStats.txt"
    with pytest.raises(InputError, match="give period_ms in a map"):
        case(folder, log)
    for column_map in ("map-100ms.yaml", None):
        _, (snapshot,) = case(folder, log, column_map)
        (report,) = snapshot.reports
        assert list(report.sinr_db.values()) == pytest.approx([29.265], abs=1e-3)
    assert list(report.rsrp_dbm.values()) == pytest.approx([-76.99], abs=1e-2)


@pytest.mark.parametrize("column_map", ["map-where.yaml", "map.yaml"])
def test_rows_with_a_serving_flag(case, column_map):
    result, snapshots = case("serving-flag-rows", "cells.csv", column_map)
    assert {result.names.cell(*r.serving) for s in snapshots for r in s.reports} == {"11"}
    assert (result.reports, result.values.kept, result.metrics.handovers) == (5, 8, 0)
