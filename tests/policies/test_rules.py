import pytest

from honor.cells import Road
from honor.policies import make_policy
from honor.policies.dynamic_ttt import time_to_trigger_ms
from snapshots import report, snapshot

ROAD = Road((1, 2, 3), 1)


def targets(spec, *neighbour_db, serving_db=10.0):
    policy = make_policy(spec, ROAD)
    run = (snapshot(s, report(1, 1, {1: serving_db, 2: db})) for s, db in enumerate(neighbour_db))
    return [policy.decide(one)[1][0] for one in run]


def test_threshold_needs_a_lead_of_more_than_3_db():
    assert targets("threshold", 13.0, 13.1) == [1, 2]


def test_threshold_swaps_only_when_both_triggers_fire():
    first = report(1, 1, {1: 10.0, 2: 30.0})
    policy = make_policy("threshold", ROAD)
    assert policy.decide(snapshot(1, first, report(2, 2, {1: 14.0, 2: 10.0}))) == {1: (2,), 2: (1,)}
    assert policy.decide(snapshot(2, first, report(2, 2, {1: 12.0, 2: 10.0}))) == {1: (1,), 2: (2,)}


@pytest.mark.parametrize(("lead_db", "ms"), [(0.5, 150), (3, 150), (11.5, 87), (20, 25), (40, 25)])
def test_the_time_to_trigger_is_that_of_ns3_mmwave(lead_db, ms):
    assert time_to_trigger_ms(lead_db) == ms


def test_dt_waits_for_a_small_lead_and_not_for_a_large_one():
    assert targets("dt", 11.0, 9.0, 11.0, 11.0) == [1, 1, 1, 2]
    assert targets("dt", 25.0) == [2]


def test_tuned_sits_out_a_spike_and_follows_a_lasting_lead():
    chosen = targets("tuned", *[0.0] * 20, 25.0, *[0.0] * 5, *[25.0] * 20)
    assert set(chosen[:26]) == {1}
    assert chosen[-1] == 2


def test_tuned_keeps_a_link_above_its_floor():
    assert set(targets("tuned[floor_db=20]", *[40.0] * 20, serving_db=21.0)) == {1}


def test_tuned_acts_sooner_on_a_rising_lead():
    rising = [slot / 2 for slot in range(60)]
    first = [targets(f"tuned[trend={trend}]", *rising).index(2) for trend in (0, 1)]
    assert first[1] < first[0] - 5


@pytest.mark.parametrize(("return_db", "cell"), [(0, 1), (3, 2)])
def test_tuned_asks_more_of_the_cell_last_left(return_db, cell):
    policy = make_policy(f"tuned[hysteresis_db=3;return_db={return_db}]", ROAD)
    for slot, serving in enumerate((1, 2)):
        chosen = policy.decide(snapshot(slot, report(1, serving, {1: 15.0, 2: 10.0})))
    assert chosen == {1: (cell,)}
