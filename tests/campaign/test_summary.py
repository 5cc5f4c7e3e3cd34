import numpy as np
import pytest
from scipy import stats

from honor.metrics import RunMetrics
from honor_training.campaign import Run, markdown, summarise
from honor_training.campaign.summary import relative_change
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


@pytest.mark.parametrize(
    ("latency_ms", "pdr", "holds"),
    [
        (10.5, 0.898, True),
        (10.51, 0.9, False),
        (10.0, 0.8979, False),
        (None, 0.0, False),
        (None, 0.9, None),
        (10.0, None, None),
    ],
)
def test_qos_verdict(latency_ms, pdr, holds):
    base, ours = summarise([run("threshold", 1), run("ours", 1, 0.1, latency_ms, pdr)])
    assert (base.qos_holds, ours.qos_holds) == (None, holds)


def test_qos_is_judged_at_each_density_against_threshold_whatever_the_baseline():
    runs = [run("threshold", 1, density=d) for d in (0.1, 0.4)]
    runs += [run("tuned", 1, 0.5, pdr=0.5, density=d) for d in (0.1, 0.4)]
    runs += [run("ours", 1, 0.4, density=0.1), run("ours", 1, 0.4, pdr=0.6, density=0.4)]
    ours = [summary for summary in summarise(runs, "tuned") if summary.policy == "ours"]
    assert [summary.qos_holds for summary in ours] == [True, False]
    assert ours[0].change["handover_hz"].mean == pytest.approx(-0.2)


def test_markdown_gives_qos_beside_handovers_and_keeps_names_as_text():
    text = markdown(summarise([run("threshold", 1), run("a:B[x=<i>|]", 1, 0.25, 9.0, 0.91)]))
    assert r"| `a:B[x=<i>\|]` | 0.2 | -75.0 | - | -10.0 | +1.00 | holds |" in text
    headers = [line for line in text.splitlines() if "Handovers" in line]
    assert len(headers) == 2 and all("Latency" in h and "Delivery" in h for h in headers)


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
