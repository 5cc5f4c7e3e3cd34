import pytest

from honor.cells import Road
from honor.policies import make_policy
from honor.reports import Report
from honor.snapshot import Snapshot


def first_handover_ms(spec, neighbour_dbm, period_ms=40):
    """The serving cell stays at -100 dBm. `neighbour_dbm` is a function of the time in ms."""
    policy = make_policy(spec, Road((1, 2), slot_s=period_ms / 1000))
    for slot, time_ms in enumerate(range(0, 3000, period_ms)):
        report = Report(7, (1,), rsrp_dbm={1: -100.0, 2: neighbour_dbm(time_ms)})
        if policy.decide(Snapshot(slot, (1, 2), [report])) == {7: (2,)}:
            return time_ms
    return None


@pytest.mark.parametrize(("dbm", "expected_ms"), [(-97.0, None), (-96.5, 160)])
def test_it_enters_above_offset_plus_hysteresis_and_waits_out_the_time_to_trigger(dbm, expected_ms):
    assert first_handover_ms("a3", lambda _: dbm) == expected_ms


def test_a_dip_restarts_the_timer():
    assert first_handover_ms("a3[filter_k=0]", lambda ms: -110.0 if ms == 120 else -90.0) == 320


@pytest.mark.parametrize("period_ms", [10, 40, 100, 200])
def test_the_filter_keeps_its_time_constant_at_any_rate(period_ms):
    # With k = 4 the filter halves the error every 200 ms: of a step of 16 dB, 1 dB is left at 800.
    spec = "a3[offset_db=5.99;hysteresis_db=1;ttt_ms=0;filter_k=4]"
    assert first_handover_ms(spec, lambda ms: -92.0 if ms else -108.0, period_ms) == 800


def test_its_filter_outlasts_a_missed_report():
    policy = make_policy("a3[ttt_ms=0]", Road((1, 2)))
    for slot in range(5):
        policy.decide(Snapshot(slot, (1, 2), [Report(7, (1,), {1: 20.0, 2: 10.0})]))
    policy.decide(Snapshot(5, (1, 2), ()))
    assert policy.decide(Snapshot(6, (1, 2), [Report(7, (1,), {1: 20.0, 2: 30.0})])) == {7: (1,)}
    assert policy.values(7) == {1: 0.0}
