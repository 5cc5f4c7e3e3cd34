"""`honor testbed --ric flexric`, on the stand-in and on the real FlexRIC."""

import json
import os

import pytest

from honor.errors import InputError
from honor_bridge.trial import Trial
from honor_sim import RunSpec
from support import honor

pytest.importorskip("honor_sim._highway", reason="the simulator is not built here")

RUN = ("--policy", "threshold", "--duration", 8, "--json")


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"ric": "osc", "e2ap": 1}, "for --ric flexric"),
        ({"ric_host": "127.0.0.1", "speed": 1.0}, "give --e2ap"),
        ({"ric_host": "127.0.0.1", "e2ap": 2}, "no lock step"),
        ({"ric_host": "127.0.0.1:1"}, "takes no port"),
    ],
)
def test_the_test_bed_refuses(given, cause):
    with pytest.raises(InputError, match=cause):
        Trial(RunSpec("highway", 0.2, 1000), "threshold", **{"ric": "flexric"} | given).check()


def run_of(*options):
    done = honor("testbed", *options, *RUN)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.slow
def test_in_lock_step_the_run_equals_the_run_in_process(tmp_path):
    campaign = ("--policies=threshold", "--densities=0.2", "--seeds=1000", "--workers=0")
    local = honor("collect", *campaign, "--out=local", *RUN[2:], cwd=tmp_path)
    over_e42 = run_of("--ric", "flexric")
    assert over_e42["runs"] == json.loads(local.stdout)["runs"]
    assert over_e42["wire"]["controls_acked"] == over_e42["runs"][0]["handovers"] > 0


def test_a_run_through_the_real_flexric():
    """HONOR_TEST_FLEXRIC is its host and the E2AP version that it was built for: `127.0.0.1,2`."""
    if not (given := os.environ.get("HONOR_TEST_FLEXRIC")):
        pytest.skip("HONOR_TEST_FLEXRIC does not name a FlexRIC")
    host, version = given.split(",")
    speed = os.environ.get("HONOR_TEST_SPEED", 1)
    result = run_of("--ric", "flexric", "--ric-host", host, "--e2ap", version, "--speed", speed)
    (run,), wire = result["runs"], result["wire"]
    assert run["handovers"] == wire["controls_acked"] > 0  # The simulator counts the handovers.
    assert wire["controls_sent"] == wire["controls_acked"] + wire["controls_failed"]
