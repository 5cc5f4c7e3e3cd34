import base64
import csv
import json
import re
import subprocess
import sys

import pytest

from honor.errors import InputError
from honor_cli.campaigns import campaign_of, parse_seeds
from honor_training.campaign import Campaign, InProcess, evaluate
from honor_training.report import write_results
from honor_training.report.page import Page
from support import ROOT, honor

SMALL = ["--seeds", "1000-1001", "--densities", "0.2,0.4", "--duration", 3]
FIELDS = (
    "scenario policy density seed slots vehicles handovers handover_hz ping_pong_hz latency_ms pdr"
)


def test_evaluate_prints_only_json_and_writes_csv_and_the_report(tmp_path):
    policies = "threshold,honor,campaign_policies:Stay"
    done = honor("evaluate", "--policies", policies, *SMALL, "--out", tmp_path, "--json")
    assert done.returncode == 0, done.stderr
    runs = json.loads(done.stdout)["runs"]
    assert len(runs) == 12 and not {"pat", "failures", "throughput_mbps"} & set(runs[0])
    assert {*FIELDS.split(), "anchor_wait_s", "quick_ping_pong_hz"} <= set(runs[0])
    with (tmp_path / "runs.csv").open(newline="") as file:
        assert [float(row["pdr"]) for row in csv.DictReader(file)] == [run["pdr"] for run in runs]
    page = (tmp_path / "report.html").read_text()
    assert sorted(re.findall(r"<figcaption>Figure (\d)", page)) == list("45678")
    assert "front of handovers" in page and "Against threshold" in page
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)', page))


def test_collect_then_replay(tmp_path):
    done = honor("collect", "--policies", "threshold", *SMALL, "--out", tmp_path, "--workers", 0)
    assert done.returncode == 0, done.stderr
    assert "Delivery %" in done.stdout
    log = tmp_path / "decisions.csv"
    done = honor("replay", tmp_path, "--policy", "threshold", "--decisions", log, "--json")
    result = json.loads(done.stdout)
    assert result["agreed"] == sum(t["logged"]["handovers"] for t in result["traces"]) > 0
    assert len(log.read_text().splitlines()) == 1 + result["decisions"]


def test_a_report_needs_no_baseline_model_or_second_seed(tmp_path):
    results = evaluate(Campaign(["dt"], [1000], [0.2], duration_s=1), executor=InProcess())
    write_results(results, tmp_path)
    assert "no policy here has a model" in (tmp_path / "report.html").read_text()


def test_on_the_freeway_the_rate_stands_beside_handovers(tmp_path):
    campaign = campaign_of("freeway", None, None, None, "0-1", None, 2)
    results = evaluate(campaign, executor=InProcess())
    assert [run.policy for run in results.runs if run.row()["par"]] == ["rss", "rss", "huc", "huc"]
    write_results(results, tmp_path)
    for name in ("summary.md", "report.html"):
        text = (tmp_path / name).read_text()
        assert "Change against rss" in text and "PAR %" in text
        assert "QoS" not in text and "density" not in text.lower().partition("every setting")[0]


def test_a_users_text_stays_text_on_a_page():
    name = '"><script>$\\frac$'
    page = Page(name)
    with page.figure(name) as figure:
        figure.suptitle(name)
    html = page.html()
    assert "<script" not in html
    assert b"<script" not in base64.b64decode(re.search(r'base64,([^"]*)', html)[1])


def test_lists_as_users_type_them():
    campaign = campaign_of(
        "highway", "dt, a:B[x=1,2;y=3],", None, ".1, 0.4", "3, 7 - 9", None, None
    )
    assert campaign.policies == ["dt", "a:B[x=1,2;y=3]"]
    assert (campaign.densities, campaign.seeds) == ([0.1, 0.4], [3, 7, 8, 9])


@pytest.mark.parametrize("text", ["9-3", "-1", "1.5", "1-2-3", "0-2000000000", "9" * 10])
def test_wrong_seeds(text):
    with pytest.raises(InputError, match="--seeds"):
        parse_seeds(text)


def test_an_out_that_is_a_file_exits_with_2(tmp_path):
    (tmp_path / "file").touch()
    done = honor("evaluate", "--policies", "dt", *SMALL, "--out", tmp_path / "file")
    assert (done.returncode, done.stdout) == (2, "")
    assert "--out" in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("script", "shown"),
    [
        ("own_policy.py", r"Sticky` \| [a-z ]+ \| 0.2 \| -\d\d"),
        ("gym_agent.py", r"return -\d.*handovers=\d"),
    ],
)
def test_the_examples_run(tmp_path, script, shown):
    command = [sys.executable, ROOT / "examples" / script]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert re.search(shown, done.stdout), done.stderr
