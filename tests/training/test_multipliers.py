import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("torch")

from honor.cells import Road
from honor_training.datasets.episodes import Episode
from honor_training.evaluation.qos import QosLimits
from honor_training.recipes.honor.multipliers import CLOSE_ENOUGH, Constraints, least_care


@given(st.floats(0.4, 4), st.floats(1, 6))
def test_the_search_finds_where_a_smooth_residual_is_0(root, slope):
    care, met = least_care(lambda care: slope * math.log(root / care))
    assert met
    assert abs(slope * math.log(root / care)) < CLOSE_ENOUGH


@given(st.floats(0.4, 4), st.floats(0.5, 3), st.floats(0.5, 9))
def test_the_search_never_ends_on_the_wrong_side_of_a_step(step, above, below):
    care, met = least_care(lambda care: above if care < step else -below)
    assert met
    assert care >= step


def test_prices_that_may_only_rise_stay_where_they_meet_the_limits():
    assert least_care(lambda care: -3 - care, lowest=1) == (1, True)


def test_limits_out_of_reach_are_reported():
    assert least_care(lambda care: 2 + 1 / care)[1] is False


def test_an_unsure_estimate_is_held_further_inside_the_limit():
    def worst(seeds, spread_ms, judged=None):
        episodes = [Episode(Road((1,)), "road", str(seed), *[np.zeros(0)] * 7) for seed in seeds]
        threshold = np.tile([1, 0.1, 10.0, 0], (len(seeds), 1))
        figures = threshold - [0, 0.01, 0, 0]
        figures[:, 2] += np.resize([spread_ms, -spread_ms], len(seeds))
        return Constraints(episodes, threshold, QosLimits().between_rsus()).worst(figures, judged)

    assert worst(range(10), 0.1) == worst(range(1000), 3) == pytest.approx(0)
    # The half-width is 2.262 ms, and a tolerance 0.5 ms.
    assert worst(range(10), 3) == pytest.approx(2.262 / 0.5 - 1, abs=0.01)
    # A verdict on ten stretches has ten times the half-width of this estimate, 0.186 ms.
    assert worst(range(1000), 3, {"road": 10}) == pytest.approx(1.43 * 1.86 / 0.5 - 1, abs=0.02)
