import json
from dataclasses import replace

import numpy as np
import pytest

from honor.errors import InputError
from honor.metrics import RunMetrics
from honor_training.campaign import Campaign, InProcess, Results, Run, evaluate
from honor_training.evaluation import a3_front
from honor_training.evaluation.a3_front import Grid, best_setting, front, lead, rrc_values
from honor_training.evaluation.a3_tuning import tune_a3
from honor_training.evaluation.suite import chosen_roads, run_suite, suite_roads
from honor_training.report.leads import write_suite
from sim.drives import write_drive
from support import honor


def results_of(**policies):
    """Each is handovers, failures and throughput, alike on four seeds."""
    rates = {"slots": 1, "vehicles": 1, "ping_pong_hz": 0, "quick_ping_pong_hz": 0}
    runs = [
        Run(name, None, seed, replace(base, handovers=h, failures=f, throughput_mbps=mbps), 0)
        for base in [RunMetrics(handovers=0, handover_hz=0, latency_ms=None, pdr=None, **rates)]
        for name, (h, f, mbps) in policies.items()
        for seed in range(4)
    ]
    return Results(Campaign([], []), runs, 0, {}, "a3", {})


SETTINGS = {"quick": (400, 4, 100), "fair": (200, 5, 99.9), "lazy": (100, 50, 97)}


def test_the_front_and_its_best_setting():
    summaries = results_of(**SETTINGS, beaten=(250, 9, 99), twin=(100, 50, 97)).summary()
    assert [summary.policy for summary in front(summaries)] == ["lazy", "fair", "quick"]
    assert best_setting(summaries).policy == "fair"  # 20 failures against 16 may be luck.
    assert (
        best_setting(results_of(**SETTINGS | {"fair": (200, 7, 100)}).summary()).policy == "quick"
    )


@pytest.mark.parametrize(
    ("ours", "rival", "saved", "as_well", "counts"),
    [
        ((150, 5, 100), "fair", 0.25, True, True),
        ((150, 5, 100.15), "quick", 0.625, True, True),
        ((150, 4, 99), "quick", 0.625, True, True),
        ((500, 1, 100), "quick", -0.25, False, True),
        ((50, 60, 90), "lazy", 0.5, True, False),
    ],
)
def test_a_lead_is_against_the_laziest_a3_that_serves_as_well(ours, rival, saved, as_well, counts):
    found = lead(results_of(a3=(160, 30, 98), ours=ours, **SETTINGS), "ours", list(SETTINGS))
    assert (found.against_rival.baseline, found.rival_serves_as_well) == (rival, as_well)
    assert (found.saved.mean, found.counts) == (pytest.approx(saved), counts)


def test_the_allowed_values_are_those_of_pycrates_rrc():
    rrc = pytest.importorskip("pycrate_asn1dir.RRCNR").NR_RRC_Definitions
    assert [f"ms{ms}" for ms in a3_front.TTTS_MS] == list(rrc.TimeToTrigger._cont)
    named = [name for name in rrc.FilterCoefficient._cont if name.startswith("fc")]
    assert [f"fc{k}" for k in a3_front.FILTER_COEFFICIENTS] == named
    for values, kind in (
        (a3_front.HYSTERESES_DB, rrc.Hysteresis),
        (a3_front.OFFSETS_DB, rrc.MeasTriggerQuantityOffset._cont["rsrp"]),
    ):
        assert (2 * values[0], 2 * values[-1]) == (kind._const_val.lb, kind._const_val.ub)
    (policy,) = Grid([-1.5], [40], [11], 0.5).policies()
    assert list(rrc_values(policy).values()) == [-3, 1, "ms40", "fc11"]


@pytest.fixture(scope="module")
def corners(tmp_path_factory):
    """Drives round street corners, where the cell dies soon after its neighbour has passed it."""
    folder = tmp_path_factory.mktemp("corners")
    for number in range(6):
        lead_db = np.clip((np.arange(400) - 100 - 10 * number) * 0.25, -20, 20)
        levels = np.column_stack([-lead_db, lead_db]) / 2
        write_drive(folder / f"{number}.parquet", rsrp_dbm=levels - 90, sinr_db=2 * levels)
    return folder


def test_tune_finds_from_logs_that_a_late_handover_fails(corners):
    grid = ("--offsets-db=1", "--ttts-ms=0,640", "--filters-k=0", "--workers=0")
    done = honor("tune", "--policy", "a3", corners, *grid, "--json")
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert result["rrc"]["timeToTrigger"] == "ms0" and result["rrc"]["a3-Offset"] == 2
    assert [(row["failures"], row["too_late"]) for row in result["grid"]] == [(0, 0), (1, 1)]


def test_a3_runs_in_the_ran_by_the_scenarios_setting_and_is_the_baseline(corners):
    def failures(scenario):
        campaign = Campaign(["a3", "xapp-a3"], [0], scenario=scenario, channels=[corners])
        results = evaluate(campaign, executor=InProcess())
        in_ran, in_xapp = results.summary()
        assert in_xapp.baseline == "a3" and in_ran.density is None
        assert "fallback_share" in in_xapp.mean.keys() - in_ran.mean.keys()
        return in_ran.mean["failures"].mean

    rules = ("a3[ttt_ms=0;filter_k=0]", "a3[ttt_ms=640]")
    assert [failures({"kind": "recorded", "a3": rule}) for rule in rules] == [0, 1]


def test_built_in_scenarios_of_one_kind_never_share_a_kept_run():
    jobs = [Campaign(["a3"], [1000], scenario=name).jobs()[0] for name in ("macro", "macro-oai")]
    assert jobs[0].inputs_digest() != jobs[1].inputs_digest()


@pytest.mark.parametrize(
    ("road", "grid", "cause"),
    [
        ({}, {"ttts_ms": [200]}, "TS 38.331 has no 200"),
        ({}, {"filters_k": [10]}, "has no 10"),
        ({}, {"offsets_db": [0.3]}, "steps of 0.5"),
        ({}, {"offsets_db": []}, "is empty"),
        ({"seeds": [1000]}, {}, "kept for reported figures"),
        ({"scenario": "freeway"}, {}, "A3 cannot steer"),
    ],
)
def test_a_wrong_tuning_is_refused(road, grid, cause):
    with pytest.raises(InputError, match=cause):
        tune_a3(replace(Campaign([], [800]), **road), Grid(**grid))


def test_the_suite_resumes_and_reports_each_policy_against_the_front(corners, tmp_path):
    roads = suite_roads([corners])
    assert all(min(r.tuning_seeds) == 800 and min(r.campaign.seeds) == 1000 for r in roads[:-1])
    assert roads[2].campaign.mobility.is_file()
    roads = chosen_roads(roads, [roads[-1].name])
    grid = Grid([1], [0, 640], [0])
    first, again = (
        run_suite(roads, tmp_path, InProcess(), ["threshold"], grid=grid)[0] for _ in range(2)
    )
    assert again.results.resumed == len(again.results.runs) > first.results.resumed
    assert again.leads == first.leads and first.front == grid.policies()[:1]
    write_suite([again], tmp_path)
    for name in ("report.html", "summary.md"):
        text = (tmp_path / name).read_text()
        assert "threshold has a lead that counts on 0 of 1 roads" in text
        assert "1+1 dB, 0 ms, k0" in text
