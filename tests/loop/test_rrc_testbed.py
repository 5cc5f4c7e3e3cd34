"""`honor testbed` on `macro` and `recorded`, whose nodes send RRC reports."""

import numpy as np
import pytest

from honor.metrics import Meter
from honor_sim import RunSpec, open_ran
from loop.test_testbed import result_of
from sim.drives import write_drive
from support import honor

pytest.importorskip("honor_sim._cellular", reason="the simulator is not built here")

MACRO = ("--scenario=macro", "--duration=5")
SEED = ("--density=0.03", "--seed=800")


def in_process(*options):
    return result_of("evaluate", "--seeds=800", "--workers=0", *options)["runs"]


def test_macro_over_the_wire_equals_the_run_in_process():
    wire = result_of("testbed", *MACRO, *SEED)
    assert wire["runs"] == in_process(*MACRO, "--densities=0.03", "--policies=honor")
    assert wire["wire"]["controls_acked"] == wire["wire"]["controls_sent"] > 0


def test_recorded_over_the_wire_equals_the_run_in_process(tmp_path):
    levels = np.column_stack([np.linspace(-70, -100, 40), np.linspace(-100, -70, 40)])
    road = (
        "--scenario=recorded",
        f"--channels={write_drive(tmp_path / 'd.parquet', 0.1, rsrp_dbm=levels)}",
    )
    wire = result_of("testbed", *road, "--policy=threshold", "--seed=0")
    assert wire["runs"] == in_process(*road, "--policies=threshold")
    assert wire["runs"][0]["handovers"] == wire["wire"]["controls_acked"] == 1


def test_an_xapp_that_only_decides_leaves_the_steering_to_the_rans_a3():
    wire = result_of("testbed", *MACRO, *SEED, "--set=decide_only=true")
    ran, meter = open_ran(RunSpec("macro", 0.03, 800, None, 5, ran_steers=True)), Meter()
    while snapshot := ran.step({}):
        meter.add(snapshot)
    (run,), alone = wire["runs"], meter.result()
    assert wire["wire"]["controls_sent"] == 0
    assert (run["handovers"], run["throughput_mbps"]) == (alone.handovers, alone.throughput_mbps)
    assert alone.handovers > 0


@pytest.mark.parametrize("stack", ["oai", "ocudu"])
def test_macro_is_steered_through_each_stack(tmp_path, stack):
    (tmp_path / "road.yaml").write_text(f"{{kind: macro, backstop: false, reports: {stack}}}")
    road = f"--scenario={tmp_path / 'road.yaml'}", f"--duration={12 if stack == 'oai' else 4}"
    wire = result_of("testbed", *road, *SEED, "--policy=threshold", f"--stack={stack}")
    assert wire["runs"][0]["handovers_succeeded"] > 0


def test_a_stack_needs_a_road_with_rrc():
    done = honor("testbed", "--stack=oai", "--duration=1")
    assert done.returncode == 2
    assert "--stack oai needs the scenario macro or recorded" in done.stderr
