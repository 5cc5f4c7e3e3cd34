import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from honor.errors import InputError
from honor_training.campaign import Campaign, Cluster, InProcess, Pool, RunFailed, cluster, evaluate
from honor_training.campaign.job import run_job
from support import HONOR, free_port, missing

pytestmark = pytest.mark.slow

SMALL = Campaign(["threshold"], seeds=range(1000, 1006), densities=[0.4], duration_s=2)
OPTIONS = ["--seeds", "1000-1005", "--densities", "0.4", "--duration", "2", "--json"]


@contextmanager
def started(*command, **options):
    with subprocess.Popen(list(map(str, command)), text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def evaluating(policy, *more, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return started(*HONOR, "evaluate", "--policies", policy, *OPTIONS, *more, **pipes, **options)


def assert_as_in_process(command, policy, campaign=SMALL):
    output, errors = command.communicate()
    assert command.returncode == 0, errors
    expected = [
        run.row() | {"policy": policy} for run in evaluate(campaign, None, InProcess()).runs
    ]
    assert json.loads(output)["runs"] == expected
    return errors


def test_a_killed_worker_costs_only_its_run(hanging):
    policy, hung_process = hanging
    with evaluating(policy, "--workers", 2) as command:
        os.kill(hung_process(command), signal.SIGKILL)
        assert "running it again" in assert_as_in_process(command, policy)


@pytest.mark.parametrize("stop", ["ctrl-c", "kill"])
def test_no_worker_outlives_the_command(hanging, stop):
    policy, hung_process = hanging
    with evaluating(policy, "--workers", 1, start_new_session=True) as command:
        status = Path(f"/proc/{hung_process(command)}/status")
        os.killpg(command.pid, signal.SIGINT) if stop == "ctrl-c" else command.kill()
        # The pipes close only once the worker, which shares them, is gone too.
        assert "Traceback" not in command.communicate(timeout=120)[1]
    assert command.returncode != 0
    assert not status.exists() or "sleeping" not in status.read_text()


def test_a_policy_that_raises_or_crashes_ends_the_campaign_and_is_named():
    with Pool(1) as pool:
        with pytest.raises(RunFailed, match=r"(?s)Raises at density 0.4 on seed 1000.*user's bug"):
            evaluate(replace(SMALL, policies=["campaign_policies:Raises"]), executor=pool)
        with pytest.raises(RunFailed, match=r"Crashes .* died with status -9, 3 times"):
            evaluate(replace(SMALL, policies=["campaign_policies:Crashes"]), executor=pool)


def test_a_dask_cluster_that_loses_one_of_two_workers_gives_identical_results(tmp_path, hanging):
    try:
        from distributed import Client
    except ImportError:
        missing("Dask is not installed")
    policy, hung_process = hanging
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    dask = [sys.executable, "-m", "dask"]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    scenario = tmp_path / "road.yaml"
    scenario.write_text("radio: {rsu_power_dbm: 20}")
    with ExitStack() as stack:
        stack.enter_context(started(*dask, "scheduler", *local, "--port", port))
        worker = [*dask, "worker", address, *local, "--no-nanny", "--nthreads", 2]
        workers = [stack.enter_context(started(*worker, cwd=tmp_path)) for _ in range(2)]
        with Client(address, timeout=300, set_as_default=False) as client:
            client.wait_for_workers(2, 300)
        command = stack.enter_context(
            evaluating(policy, "--cluster", address, "--scenario", scenario)
        )
        hung = hung_process(command)
        # From here on the workers are as on machines that do not have the file.
        (tmp_path / "elsewhere").mkdir()
        moved = scenario.rename(tmp_path / "elsewhere" / scenario.name)
        (victim,) = [process for process in workers if process.pid == hung]
        victim.kill()
        assert_as_in_process(command, policy, replace(SMALL, scenario=moved))


def test_a_remote_worker_of_another_build_refuses():
    job = replace(SMALL.jobs()[0], remote=True, build="another")
    with pytest.raises(InputError, match="another build"):
        run_job(job)


def test_a_cluster_that_is_not_there(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_S", 0.3)
    with pytest.raises(InputError, match=r"--cluster .*no Dask scheduler"):
        Cluster(f"tcp://127.0.0.1:{free_port()}")
