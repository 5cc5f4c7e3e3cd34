"""One round of record, retrain, promote and swap, on real processes and with no restart."""

import json
import subprocess
import time
from contextlib import ExitStack, suppress

import pytest

pytest.importorskip("torch")
pytest.importorskip("honor_sim._highway", reason="the simulator is not built here")

from honor.errors import InputError
from honor.metrics import Meter
from honor.policies.model_file import SHIPPED, load_model
from honor.traces import find_traces
from honor_bridge.xapp_settings import xapp_settings
from honor_sim import RunSpec, road_of
from honor_training.recipes.train import train
from support import HONOR, honor


def eventually(condition):
    deadline = time.monotonic() + 300
    while True:
        with suppress(InputError, OSError, ValueError):  # The file is not there, or not whole, yet.
            if value := condition():
                return value
        assert time.monotonic() < deadline
        time.sleep(0.5)


def recorded(folder, policy, notes=()):
    meter = Meter()
    for trace in find_traces([folder]):
        if (trace.provenance.policy, trace.provenance.notes) == (policy, notes):
            for snapshot in trace.snapshots():
                meter.add(snapshot)
    return meter.result()


def test_a_model_trained_on_the_xapps_recording_takes_over(tmp_path):
    traces, config, model = tmp_path / "traces", tmp_path / "xapp.json", tmp_path / "new.onnx"
    with ExitStack() as stack:

        def start(*arguments):
            process = subprocess.Popen([*HONOR, *arguments], cwd=tmp_path, stdout=subprocess.PIPE)
            stack.enter_context(process)
            stack.callback(process.terminate)
            return process

        address = json.loads(start("sim", "--json", "--listen=127.0.0.1:0").stdout.readline())
        free = ["--http-port=0", "--rmr-port=0", "--route-port=0", "--ports-file=ports.json"]
        start("bridge", f"--sim={address['address']}", "--speed=4", "--at-end=repeat", *free)
        ports = eventually(lambda: json.loads((tmp_path / "ports.json").read_text()))
        settings = xapp_settings(road_of(RunSpec()), ports, lock_step=False)
        patient = {"slot_deadline_ms": 5000, "models_dir": str(tmp_path / "models")}
        config.write_text(json.dumps(settings | patient))
        xapp = start(
            "xapp", f"--config={config}", "--steer", "--policy=threshold", "--record=traces"
        )

        eventually(lambda: (run := recorded(traces, "threshold")).slots > 250 and run.handovers > 9)
        train([traces], model, steps=10, start_from=SHIPPED["honor"])
        promote = "model", "promote", model, "--config", config, "--wait", 120, "--json"
        assert "too-thin" in honor(*promote).stderr  # So short a recording can show nothing.
        done = honor(*promote, "--force")
        assert done.returncode == 0, done.stderr

        by_the_new_model = (f"model {load_model(model).sha256}",)
        eventually(lambda: recorded(traces, "honor", by_the_new_model).handovers)
        assert xapp.poll() is None
