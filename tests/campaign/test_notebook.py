import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import honor
from honor.errors import InputError
from honor.policies.threshold import Threshold
from honor_training.campaign import Campaign, InProcess, evaluate
from support import ROOT
from support import honor as command

SMALL = Campaign(["threshold"], [1000], [0.4], duration_s=2)

# As in a notebook, the main module has no file, and a class uses the variables around it.
CELLS = """
from honor.policies.threshold import Threshold
from honor_training.campaign import Campaign, evaluate

class Mine(Threshold):
    def __init__(self, road, label=""):
        super().__init__(road)

    def decide(self, snapshot):
        return super().decide(snapshot) if MOVES else {}

policies = ["threshold", Mine, "__main__:Mine[label=x]"]
for MOVES in (True, False):
    results = evaluate(Campaign(policies, [1000], [0.4], duration_s=4), "out")
    print(results.resumed, *(run.metrics.handovers for run in results.runs))
"""


def test_a_class_without_a_file_runs_on_the_default_workers_and_an_edit_is_seen(tmp_path):
    done = subprocess.run([sys.executable, "-c", CELLS], capture_output=True, cwd=tmp_path)
    assert done.returncode == 0, done.stderr.decode()
    moving, staying = ([*map(int, line.split())] for line in done.stdout.splitlines())
    handovers = moving[1]
    assert handovers > 0 and moving == [0, *[handovers] * 3] and staying == [1, handovers, 0, 0]


def test_a_class_that_cannot_travel_is_refused_with_a_way_out():
    lock = threading.Lock()

    class Locking(Threshold):
        def decide(self, snapshot):
            with lock:
                return {}

    campaign = replace(SMALL, policies=[Locking])
    with pytest.raises(InputError, match="executor=InProcess"):
        evaluate(campaign)
    assert evaluate(campaign, executor=InProcess()).runs[0].metrics.handovers == 0


def test_a_scenario_as_a_dict_is_the_same_as_its_file_and_results_carry_it(tmp_path):
    (tmp_path / "road.yaml").write_text("radio: {rsu_power_dbm: 10}")
    as_dict, as_file, plain = (
        evaluate(replace(SMALL, scenario=scenario), executor=InProcess())
        for scenario in ({"radio": {"rsu_power_dbm": np.int64(10)}}, tmp_path / "road.yaml", {})
    )
    assert as_dict.runs[0].metrics == as_file.runs[0].metrics != plain.runs[0].metrics
    assert as_dict.scenario == as_file.scenario
    assert as_dict.scenario["radio"]["rsu_power_dbm"] == 10
    names = [results.runs[0].scenario for results in (as_dict, as_file, plain)]
    assert names == ["highway[radio.rsu_power_dbm=10]", "road.yaml", "highway"]
    with pytest.raises(InputError, match=r"^scenario: radio\.power: no such setting"):
        evaluate(replace(SMALL, scenario={"radio": {"power": 1}}))


def test_paths_in_a_dict_are_relative_to_the_working_folder(monkeypatch):
    monkeypatch.chdir(ROOT / "ns3-scenario/honor_sim")
    campaign = replace(SMALL, scenario={"kind": "macro", "sites": Path("macro/sites.csv")})
    assert campaign.run_spec().sites.samefile("macro/sites.csv")


def test_results_as_dataframes():
    pytest.importorskip("pandas")
    results = evaluate(
        replace(SMALL, policies=["threshold", "dt"], duration_s=5), executor=InProcess()
    )
    runs = results.to_dataframe().set_index("policy")
    assert runs.loc["dt", "pdr"] == results.runs[1].metrics.pdr
    assert results.summary_dataframe()["qos"].iloc[1] == "not shown"
    by_pair = results.pairs_dataframe().groupby("policy")["handovers"].sum()
    assert by_pair.to_dict() == runs["handovers"].to_dict()


def test_the_version_and_the_short_help():
    assert f'\nversion = "{honor.__version__}"' in (ROOT / "pyproject.toml").read_text()
    assert command("--version").stdout == f"honor {honor.__version__}\n"
    assert "--policies" in command("evaluate", "-h").stdout
