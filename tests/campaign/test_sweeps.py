import csv
import re
from dataclasses import replace

import pytest

from honor.errors import InputError
from honor_training.campaign import Campaign, InProcess, sweep
from honor_training.campaign.sweeps import varied
from support import honor

SMALL = Campaign(["threshold", "a3"], [1000], [0.4], duration_s=3)


def test_a_scenarios_and_a_policys_setting_are_varied_in_one_report(tmp_path):
    varying = ["--vary", "radio.rsu_power_dbm=-10, 30", "--vary", "a3.offset_db=-1,15"]
    small = ["--policies=threshold,a3", "--seeds=1000", "--density=0.4", "--duration=5"]
    done = honor("sweep", *varying, *small, "--workers=0", "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    with (tmp_path / "sweeps.csv").open() as file:
        rows = {(row["value"], row["policy"]): row for row in csv.DictReader(file)}
    assert float(rows["-10", "threshold"]["pdr"]) < float(rows["30", "threshold"]["pdr"])
    eager, lazy = (float(rows[db, f"a3[offset_db={db}]"]["handovers"]) for db in ("-1", "15"))
    assert eager > lazy
    page = (tmp_path / "report.html").read_text()
    assert "With a3.offset_db = 15" in page and "cut after 5 s" in page


def test_the_other_settings_stay_as_the_user_gave_them(tmp_path):
    (tmp_path / "road.yaml").write_text("kind: macro\nreports: oai\nsites: sites.csv\n")
    campaign = replace(SMALL, scenario=tmp_path / "road.yaml")
    settings = varied(campaign, "reports.period_ms", "240").scenario
    assert (settings["reports"]["stack"], settings["reports"]["period_ms"]) == ("oai", "240")
    assert settings["sites"] == str(tmp_path / "sites.csv")
    assert varied(SMALL, "road.lane_speeds_kmh", "[50, 80]").jobs()
    assert varied(SMALL, "density", "0.1").densities == [0.1]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"radio.power": [1]}, "--vary radio.power=1: scenario: radio.power: no such setting"),
        ({"rsus.count": [5, -1]}, "--vary rsus.count=-1: "),
        ({"a3.ofset": [1]}, "it has offset_db"),
        ({"honor.care": [1]}, "honor is not one of the policies"),
        ({"density": ["many"]}, "a density is a number"),
        ({"capacity": [1, 1]}, "each only once"),
    ],
)
def test_a_wrong_point_is_refused_before_any_run(tmp_path, settings, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        sweep(SMALL, settings, tmp_path, InProcess())
    assert not list(tmp_path.iterdir())
