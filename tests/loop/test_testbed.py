"""`honor testbed` as a user runs it: three real processes, and ns-3 among them."""

import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from honor.traces import find_traces
from support import HONOR, honor

pytest.importorskip("honor_sim._highway", reason="the simulator is not built here")

RUN = ("--duration", 25)


def result_of(*arguments, **options):
    done = honor(*arguments, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def eventually(condition):
    deadline = time.monotonic() + 300
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def test_the_run_over_the_wire_equals_the_run_in_process(tmp_path):
    # A deployment's variables in the user's shell must not reach the test bed's xApp.
    environment = {**os.environ, "HONOR_MAX_HANDOVERS_PER_S": "0", "RMR_SEED_RT": "/absent"}
    wire = result_of(
        "testbed", "--baseline=threshold", "--record=wire", *RUN, cwd=tmp_path, env=environment
    )
    campaign = ("--policies=honor,threshold", "--densities=0.2", "--seeds=1000", "--workers=0")
    local = result_of("collect", *campaign, "--out=local", *RUN, cwd=tmp_path)

    assert wire["runs"] == local["runs"]
    handovers = [run["handovers"] for run in wire["runs"]]
    assert 0 < handovers[0] < handovers[1]
    counts = wire["wire"]
    assert counts["controls_acked"] == counts["controls_sent"] >= sum(handovers)
    assert counts["controls_failed"] == 0

    def reports(folder):
        return {
            trace.provenance.policy: [snapshot.vehicles for snapshot in trace.snapshots()]
            for trace in find_traces([tmp_path / folder])
        }

    assert reports("wire") == reports("local")
    heartbeats = 2 * 250 * 10
    assert counts["indications"] == heartbeats + sum(
        len(slot) for trace in reports("local").values() for slot in trace
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--policy=nonsense"], "unknown policy 'nonsense'"),
        (["--baseline=clairvoyant"], "honor evaluate"),
        (["--speed=fast"], "--speed"),
        (["--model=junk"], "junk"),
        (["--scenario=junk"], "junk"),
        (["--mobility=junk"], "junk"),
        (["--record=junk/traces"], "junk"),
        (["--set=gaurd=no"], "did you mean guard"),
        (["--set=policy=dt"], "--policy"),
    ],
)
def test_bad_input_is_named(tmp_path, arguments, cause):
    (tmp_path / "junk").write_text("<fcd-export><timestep")
    done = honor("testbed", *arguments, "--json", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


def test_a_setting_reaches_the_xapp_and_what_it_drops_is_shown():
    options = "--policy=threshold", "--set=max_handovers_per_s=0", "--duration=10"
    result = result_of("testbed", *options)
    (run,) = result["runs"]
    assert (result["wire"]["controls_sent"], run["dropped_moves"] > 0) == (0, True)


@pytest.mark.parametrize("speed", ["max", "5"])
def test_a_policy_that_returns_no_move_ends_the_run_as_it_ends_a_campaign(tmp_path, speed):
    (tmp_path / "own.py").write_text(
        "from honor.policy import Policy\n"
        "class Columns(Policy):\n"
        "    def decide(self, snapshot):\n"
        "        return {report.vehicle: (1,) for report in snapshot.vehicles}\n"
    )
    path = os.pathsep.join(filter(None, (str(tmp_path), os.environ.get("PYTHONPATH"))))
    options = "--policy=own:Columns", f"--speed={speed}", *RUN
    done = honor("testbed", *options, env={**os.environ, "PYTHONPATH": path})
    assert (done.returncode, "not a column number" in done.stderr) == (2, True)


def children_of(parent):
    """By command: `sim`, `bridge` and `xapp`."""
    pids = Path(f"/proc/{parent}/task/{parent}/children").read_text().split()
    words = {int(pid): Path(f"/proc/{pid}/cmdline").read_text().split("\0") for pid in pids}
    return {line[line.index("honor_cli") + 1]: pid for pid, line in words.items()}


def is_running(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


def recorded_slots(folder):
    journals = folder.glob("*.journal")
    return any(path.stat().st_size > 8000 for path in journals)


@contextmanager
def running_testbed(folder):
    command = [*HONOR, "testbed", "--policy=threshold", "--speed=2", f"--record={folder}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0) as testbed:
        try:
            eventually(lambda: testbed.poll() is not None or recorded_slots(folder))
            assert testbed.poll() is None, testbed.stderr.read()
            children = children_of(testbed.pid)
            assert children.keys() == {"sim", "bridge", "xapp"}
            yield testbed, children
            eventually(lambda: not any(map(is_running, children.values())))
        finally:
            testbed.kill()
    (trace,) = find_traces([folder])
    assert any(snapshot.vehicles for snapshot in trace.snapshots())


def test_ctrl_c_leaves_no_process_and_a_readable_trace(tmp_path):
    with running_testbed(tmp_path) as (testbed, children):
        os.killpg(testbed.pid, signal.SIGINT)
        os.killpg(testbed.pid, signal.SIGINT)  # An impatient user
        assert "Traceback" not in testbed.communicate()[1]
        assert testbed.returncode == 130
        assert not any(map(is_running, children.values()))
    assert not list(tmp_path.glob("*.journal"))


@pytest.mark.parametrize(
    ("command", "name"), [("sim", "simulator"), ("bridge", "bridge"), ("xapp", "xApp")]
)
def test_the_death_of_one_process_ends_them_all(tmp_path, command, name):
    with running_testbed(tmp_path) as (testbed, children):
        os.kill(children[command], signal.SIGKILL)
        assert f"honor: the {name} was killed by SIGKILL" in testbed.communicate()[1]
        assert testbed.returncode == 1


def test_killing_the_testbed_itself_ends_them_all(tmp_path):
    with running_testbed(tmp_path) as (testbed, _):
        testbed.kill()
