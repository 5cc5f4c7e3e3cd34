import numpy as np
import pytest
from scipy import stats

from honor_training.evaluation.qos_rule import LATENCY, Qos, judge, judge_each

PACKETS = {"pdr": [0.9, 0.8], "latency_ms": [10.0, 20.0]}
LINKS = {"failures": [3, 0], "throughput_mbps": [10.0, 20.0], "rate_share": [0.9, 0.9]}


@pytest.mark.parametrize(
    ("baseline", "changes", "answer"),
    [
        (PACKETS, {"pdr": [0.898, 0.798], "latency_ms": [10.5, 21.0]}, "holds"),
        (PACKETS, {"pdr": [0.8979, 0.7979]}, "fails"),
        (PACKETS, {"latency_ms": [10.6, 21.1]}, "fails"),
        (PACKETS, {"latency_ms": [np.nan, 20.0]}, "not shown"),
        (PACKETS, {"pdr": [0.1, 0.0], "latency_ms": [np.nan, np.nan]}, "fails"),
        (LINKS, {"throughput_mbps": [9.9, 19.8], "rate_share": [0.1, 0.1]}, "holds"),
        (LINKS, {"throughput_mbps": [9.8, 19.7]}, "fails"),
        (LINKS, {"failures": [4, 1]}, "fails"),
        (LINKS, {"failures": [0, 0]}, "not shown"),
        ({"rate_share": [0.9, 0.9]}, {"rate_share": [0.8, 0.8]}, "fails"),
        ({"handover_hz": [1, 1]}, {}, "not shown"),
    ],
)
def test_each_limit_at_its_edge(baseline, changes, answer):
    assert judge(baseline | changes, baseline) == answer


def test_a_mean_inside_the_limit_with_a_wide_interval_shows_nothing():
    base = {"pdr": [0.9] * 4, "latency_ms": [10.0] * 4}
    noisy = base | {"latency_ms": [9.0, 10.8, 9.6, 10.4]}  # -0.5 ± 12.8%
    assert judge_each(noisy, base) == {"pdr": Qos.HOLDS, "latency_ms": Qos.NOT_SHOWN}
    assert judge(noisy, base).holds is None


def test_one_unit_shows_nothing():
    assert judge({"failures": [90]}, {"failures": [0]}) is Qos.NOT_SHOWN


def test_the_answers_are_those_of_scipys_paired_t_test():
    draw, seen = np.random.default_rng(0), set()
    for _ in range(200):
        base = draw.uniform(5, 50, draw.integers(2, 30))
        ours = base * draw.normal(draw.uniform(0.95, 1.15), 0.05, len(base))
        low, high = stats.ttest_rel(1.05 * base, ours).confidence_interval()
        expected = "holds" if low >= 0 else "fails" if high < 0 else "not shown"
        assert LATENCY.judge(ours, base) == expected
        seen.add(expected)
    assert len(seen) == 3
