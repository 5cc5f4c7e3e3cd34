import json
from pathlib import Path

import pytest

from honor.snapshot import Snapshot, VehicleReport
from honor_sim.scenario import Highway
from honor_training.calibration import (
    Calibration,
    against_stored,
    calibration_outputs,
    check_replaceable,
    write_calibration,
)
from honor_training.calibration.measure import Curves, Measured, Measurements, measure
from honor_training.campaign import Campaign, InProcess
from support import honor

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def calibration():
    return against_stored(InProcess())


def test_highway_predicts_each_policys_handovers_and_delivery(calibration):
    judged = [figure for figure in calibration.figures() if figure.allowed]
    assert {"threshold", "honor"} <= {figure.policy for figure in judged}
    assert [figure for figure in judged if not figure.agrees] == []


def test_highway_predicts_snr_retransmissions_and_latency(calibration):
    for figure in calibration.figures():
        allowed = {
            "serving_snr_db": 1,
            "retx_share": 0.04,
            "latency_ms": 0.15 * figure.mmwave.mean,
        }
        if figure.name in allowed:
            assert abs(figure.error.mean) <= allowed[figure.name], figure


@pytest.mark.parametrize(
    ("curve", "allowed"),
    [("snr_mean_db", 1), ("snr_std_db", 1), ("retx_share", 0.06), ("pdr", 0.05)],
)
def test_highway_follows_the_stored_curves(calibration, curve, allowed):
    full, fast = (
        getattr(side.policies["threshold"].curves, curve)
        for side in (calibration.mmwave, calibration.highway)
    )
    errors = [abs(a - b) for a, b in zip(full, fast, strict=True) if None not in (a, b)]
    assert len(errors) >= 5
    assert max(errors) <= allowed


def test_the_report_has_a_plot_for_each_figure_and_curve(calibration, tmp_path):
    pytest.importorskip("matplotlib")
    write_calibration(calibration, calibration_outputs(None, tmp_path))
    assert (tmp_path / "calibration.html").read_text().count("<figure") == 12
    written = Measurements.model_validate_json((tmp_path / "measurements.json").read_text())
    assert written == calibration.mmwave


def side(handover_hz, pdr, digest="a"):
    figures = dict.fromkeys(("serving_snr_db", "retx_share", "latency_ms", "ping_pong_hz"))
    measured = Measured(
        runs={1: figures | {"handover_hz": handover_hz, "pdr": pdr}},
        curves=Curves(**{name: [] for name in Curves.model_fields}),
    )
    return Measurements(
        density=0.2, duration_s=None, model_digests={"honor": digest}, policies={"honor": measured}
    )


@pytest.mark.parametrize(
    ("handover_hz", "pdr", "agrees"),
    [(0.59, 0.914, True), (0.61, 0.9, False), (0.39, 0.9, False), (0.5, 0.884, False)],
)
def test_the_verdict_needs_handovers_within_a_fifth_and_delivery_within_1_5_points(
    handover_hz, pdr, agrees
):
    calibration = Calibration(side(0.5, 0.9), side(handover_hz, pdr))
    assert calibration.agrees is agrees
    assert ("does not predict" in calibration.verdict()) is not agrees


def test_the_measurements_of_release_0_1_0_open_whole():
    text = Path(__file__).with_name("measurements-format-1.json").read_text()
    assert Measurements.model_validate_json(text).model_dump(mode="json") == json.loads(text)


def test_a_model_that_changed_since_the_stored_runs_is_pointed_out():
    assert Calibration(side(1, 1), side(1, 1)).notes() == []
    assert "another model" in Calibration(side(1, 1), side(1, 1, digest="b")).notes()[0]


def test_the_stored_runs_do_not_replace_a_users_own_measurements(tmp_path, monkeypatch):
    monkeypatch.setattr("honor_training.calibration.runner.find_spec", lambda name: None)
    own = calibration_outputs(Campaign(["honor"], [1]), tmp_path)
    write_calibration(Calibration(side(1, 1), side(1, 1)), own)
    check_replaceable(own)
    result = honor("calibrate", "--stored", "--out", tmp_path)
    assert (result.returncode, "another value of --stored" in result.stderr) == (2, True)
    assert Measurements.model_validate_json((tmp_path / "measurements.json").read_text()) == side(
        1, 1
    )


def test_samples_fall_in_the_bins_of_their_distance_and_snr(drives):
    scenario = Highway(rsus={"positions_m": [(0, 2), (250, 2)]})
    near, far = cells = scenario.policy_road().cells
    report = VehicleReport(1, (near,), {near: 22.0, far: 7.0}, 2.0, 30, 40, 0, 0, 40, 10, 9)
    snapshots = [Snapshot(slot, cells, (report,)) for slot in range(1, 101)]
    measured = measure(scenario, [(5, drives((0, 10, 20, 0)), snapshots)])
    assert measured.curves.snr_mean_db == [22, None, None, None, 7, None, None, None, None]
    assert measured.curves.pdr == [None, None, None, None, 0.9, None, None, None]
    assert (measured.runs[5]["retx_share"], measured.runs[5]["serving_snr_db"]) == (0.25, 22)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "give --out DIR"),
        (["--stored", "--seeds", "3"], "leave out --seeds"),
        (["--scenario", "freeway", "--out", "unused"], "can be calibrated"),
    ],
)
def test_bad_options_are_named(arguments, cause, tmp_path):
    result = honor("calibrate", *arguments, cwd=tmp_path)
    assert (result.returncode, cause in result.stderr) == (2, True), result.stderr


def test_the_command_runs_both_simulators_on_a_users_road(ns_o_ran, tmp_path):
    (road := tmp_path / "road.yaml").write_text("rsus: {count: 2, spacing_m: 1900}\n")
    options = ["--policies", "threshold", "--seeds", "1000", "--duration", 1, "--workers", 0]
    result = honor("calibrate", "--scenario", road, *options, "--out", tmp_path / "out", "--json")
    assert result.returncode == 0, result.stderr
    figures = {figure["name"]: figure for figure in json.loads(result.stdout)["figures"]}
    assert figures["pdr"]["mmwave"]["mean"] > 0.98
    assert figures["pdr"]["agrees"]
    assert len(list((tmp_path / "out").glob("*/*.parquet"))) == 2
