from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from honor.metrics import RunMetrics
from honor_training.campaign import Run, markdown, summarise
from honor_training.campaign.findings import findings
from honor_training.campaign.tables import csv_text
from honor_training.estimates import relative_change
from honor_training.report.plots import box_statistics, undominated


def run(policy, seed, handover_hz=1.0, latency_ms=10.0, pdr=0.9, density=0.2):
    rates = {"handover_hz": handover_hz, "ping_pong_hz": 0, "quick_ping_pong_hz": 0}
    metrics = RunMetrics(slots=10, vehicles=1, handovers=1, latency_ms=latency_ms, pdr=pdr, **rates)
    return Run(policy, density, seed, metrics, 0)


def test_intervals_are_students_and_paired_by_seed_not_by_order():
    base, ours = np.random.default_rng(0).uniform(0, 1, (2, 12))
    runs = [run("threshold", s, base[s]) for s in range(12)]
    runs += [run("ours", s, ours[s]) for s in reversed(range(12))]
    _, summary = summarise(runs)
    for estimate, expected in [
        (summary.mean["handover_hz"], stats.ttest_1samp(ours, 0)),
        (summary.difference["handover_hz"], stats.ttest_rel(ours, base)),
    ]:
        bounds = (estimate.mean - estimate.ci95, estimate.mean + estimate.ci95)
        assert bounds == pytest.approx(tuple(expected.confidence_interval()))
    assert summary.change["handover_hz"].mean == pytest.approx(ours.mean() / base.mean() - 1)


def test_the_interval_of_a_change_covers_the_truth_95_times_in_100():
    draw = np.random.default_rng(1)
    covered = 0
    for _ in range(1000):
        traffic = draw.gamma(4, size=100)
        ours, base = draw.poisson(5 * traffic), draw.poisson(20 * traffic)
        change = relative_change(list(zip(ours, base, strict=True)))
        covered += abs(change.mean + 0.75) <= change.ci95
    assert 930 <= covered <= 970


def seeds(policy, *figures, **named):
    return [run(policy, seed, *figures, **named) for seed in (1, 2)]


@pytest.mark.parametrize(
    ("latency_ms", "pdr", "qos", "holds"),
    [
        (10.5, 0.898, "holds", True),
        (10.51, 0.9, "fails", False),
        (10.0, 0.8979, "fails", False),
        (None, 0.0, "fails", False),
        (None, 0.9, "not shown", None),
        (10.0, None, "not shown", None),
    ],
)
def test_qos_verdict(latency_ms, pdr, qos, holds):
    base, ours = summarise([*seeds("threshold"), *seeds("ours", 0.1, latency_ms, pdr)])
    assert (base.qos, base.qos_holds, ours.qos, ours.qos_holds) == (None, None, qos, holds)


def test_qos_is_judged_at_each_density_against_the_baseline_that_is_named():
    runs = [*seeds("threshold"), *seeds("tuned", 0.5, pdr=0.5), *seeds("ours", 0.4, pdr=0.6)]
    runs += [*seeds("tuned", density=0.4), *seeds("ours", pdr=0.6, density=0.4)]
    ours = [summary for summary in summarise(runs, "tuned") if summary.policy == "ours"]
    assert [summary.qos for summary in ours] == ["holds", "fails"]
    assert ours[0].change["handover_hz"].mean == pytest.approx(-0.2)


def test_runs_of_two_scenarios_are_never_pooled():
    elsewhere = [replace(one, scenario="other") for one in seeds("threshold", 3.0)]
    means = [s.mean["handover_hz"].mean for s in summarise([*seeds("threshold"), *elsewhere])]
    assert means == [1, 3]


def test_markdown_gives_qos_beside_the_policy_and_keeps_names_as_text():
    text = markdown(summarise([run("threshold", 1), run("a:B[x=<i>|]", 1, 0.25, 9.0, 0.91)]))
    assert r"| `a:B[x=<i>\|]` | not shown | 0.2 | -75.0 | - | -10.0 | +1.00 |" in text
    headers = [line for line in text.splitlines() if "Handovers" in line]
    assert len(headers) == 2 and all("Latency" in h and "Delivery" in h for h in headers)


def test_what_was_overruled_shows_in_every_table_unless_it_is_zero():
    def shown(**counts):
        summaries = summarise([*seeds("threshold"), *(replace(r, **counts) for r in seeds("ours"))])
        text = markdown(summaries)
        return text.count("By fallback"), text.count("Dropped"), "25% of" in findings(summaries)[0]

    assert shown(fallback_share=0.0, dropped_moves=0) == (0, 0, False)
    assert shown(fallback_share=0.25, dropped_moves=0) == (2, 0, True)
    assert shown(fallback_share=0.0, dropped_moves=3) == (0, 2, False)


@pytest.mark.parametrize(
    ("ours", "words"),
    [
        (seeds("ours", 0.2), "made 80 ± 0% fewer handovers than threshold, and QoS holds for"),
        (
            seeds("ours", 2, pdr=0.8),
            "more handovers than threshold, and QoS fails on delivery (-10",
        ),
        ([run("ours", 1, 0.5, 9), run("ours", 2, 1.3, 11)], "neither clearly more nor fewer"),
        ([run("ours", 1, 0.5, 9), run("ours", 2, 1.3, 11)], "not shown for latency (+0.0 ± 127"),
        ([run("ours", 1, 0.5)], "one run cannot show"),
    ],
)
def test_the_finding_says_no_more_than_the_intervals(ours, words):
    (sentence,) = findings(summarise([*seeds("threshold"), *ours]))
    assert sentence.startswith("On highway at density 0.2, ours") and words in sentence


def test_a_name_stays_text_in_a_spreadsheet():
    assert csv_text([{"scenario": "=1+1.yaml", "change": -1}]).endswith("'=1+1.yaml,-1\r\n")


def test_box_statistics_of_counts():
    box = box_statistics(dict.fromkeys(range(1, 1001), 3))
    assert [box[name] for name in ("whislo", "q1", "med", "q3", "whishi")] == [
        50,
        250,
        500,
        750,
        950,
    ]
    assert (box["fliers"], box["mean"]) == ([990, 999], 500.5)


def test_the_front_leaves_out_what_is_beaten_on_both_counts():
    assert undominated([(3, 9), (1, 5), (2, 4), (1, 2), (4, 9)]) == [(1, 5), (3, 9)]
