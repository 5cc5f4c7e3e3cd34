"""A command replaces only its own earlier output of the same job."""

from dataclasses import replace

import pytest

from honor.errors import InputError
from honor_training.campaign import Campaign, InProcess, evaluate
from honor_training.report import write_results
from support import honor


@pytest.fixture(scope="module")
def results():
    return evaluate(Campaign(["dt"], [1000], [0.2], duration_s=1), executor=InProcess())


@pytest.fixture(autouse=True)
def no_page(monkeypatch):
    monkeypatch.setattr("honor_training.report.folder.find_spec", lambda name: None)


def test_a_users_own_summary_stops_evaluate_before_its_first_run(tmp_path):
    (tmp_path / "summary.md").write_text("mine")
    done = honor("evaluate", "--policies", "dt", "--out", tmp_path)
    assert done.returncode == 2 and "summary.md exists" in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_results_replace_those_of_their_scenario_and_others_only_by_force(results, tmp_path):
    def of(**changes):
        return replace(results, campaign=replace(results.campaign, **changes))

    write_results(results, tmp_path)
    write_results(of(seeds=[1000, 1001]), tmp_path)
    with pytest.raises(InputError, match="another value of --scenario: highway"):
        write_results(of(scenario="freeway"), tmp_path)
    (tmp_path / "summary.md").write_text("with my remarks")
    with pytest.raises(InputError, match="has been changed since"):
        write_results(results, tmp_path)
    write_results(results, tmp_path, force=True)
    assert "dt" in (tmp_path / "summary.md").read_text()


def test_a_nul_in_a_path_is_exit_2_and_no_traceback(tmp_path):
    (tmp_path / "road.yaml").write_text('kind: macro\nsites: "a\\0b.csv"')
    done = honor("evaluate", "--scenario", tmp_path / "road.yaml", "--seeds", 0)
    assert done.returncode == 2 and "NUL" in done.stderr
