import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from honor.cells import Road
from honor.controller import Controller
from honor.events import Event, EventKind
from honor.metrics import CellPair, Meter
from honor.policies.threshold import Threshold
from honor.reports import Report, ReportKind
from honor.snapshot import Snapshot

CELLS = (1, 2, 3)


def at(time_s, *items, lists_all=False):
    slot, offset_ms = divmod(round(time_s * 1000), 100)
    reports = [item for item in items if isinstance(item, Report)]
    events = tuple(item for item in items if isinstance(item, Event))
    return Snapshot(
        slot, CELLS, reports, events=events, offset_s=offset_ms / 1000, lists_all=lists_all
    )


def on(cell, ue=1, **fields):
    return Report(ue, (cell,), rsrp_dbm={cell: -90.0}, **fields)


def event(kind, source=None, target=None, interruption_s=0.0):
    cells = [(cell,) if cell else () for cell in (source, target)]
    return Event(EventKind(kind), 1, *cells, interruption_s=interruption_s)


def metered(snapshots, **options):
    meter = Meter(**options)
    for snapshot in snapshots:
        meter.add(snapshot)
    return meter


START = at(0, event("attach", target=1))
MOVED = at(5, event("handover", 1, 2, 0.04))


@pytest.mark.parametrize(
    ("story", "back_on", "interruption_s", "blamed"),
    [
        ([at(5.5, event("link_failure", 1))], 2, 0.2, {"too_late": (1, 2)}),
        ([at(5.5, event("link_failure", 1))], 1, 0.2, {}),
        ([MOVED, at(5.5, event("link_failure", 2))], 1, 0.2, {"too_early": (1, 2)}),
        ([MOVED, at(5.5, event("link_failure", 2))], 3, 0.2, {"wrong_cell": (1, 2)}),
        ([MOVED, at(5.5, event("link_failure", 2))], 2, 0.2, {}),
        ([MOVED, at(6.1, event("link_failure", 2))], 1, 0.2, {"too_late": (2, 1)}),
        ([at(5.5, event("handover_failure", 1, 2))], 1, 0.24, {"too_early": (1, 2)}),
        ([at(5.5, event("handover_failure", 1, 2))], 1, 0.0, {"too_early": (1, 2)}),
        ([at(5.5, event("handover_failure", 1, 2))], 3, 0.24, {"wrong_cell": (1, 2)}),
        # The command never reached the UE, for which this is a link failure on its source.
        ([at(5.5, event("handover_failure", 1, 2))], 2, 0.2, {"too_late": (1, 2)}),
    ],
)
def test_failures_have_the_causes_of_ts_38_300(story, back_on, interruption_s, blamed):
    back = event("reestablishment", target=back_on, interruption_s=interruption_s)
    meter = metered([START, *story, at(story[-1].time_s(0.1) + 0.2, back)])
    result = meter.result()
    causes = ("too_early", "too_late", "wrong_cell")
    assert {c: p for p, m in meter.pairs().items() for c in causes if getattr(m, c)} == blamed
    assert [getattr(result, cause) for cause in causes] == [cause in blamed for cause in causes]
    assert (result.failures, result.handovers_succeeded) == (1, MOVED in story)
    assert result.handovers == result.handovers_succeeded + 1 - result.link_failures
    assert result.outage_s == pytest.approx((interruption_s or 0.2) + 0.04 * (MOVED in story))


def test_a_return_that_only_a_report_shows_ends_the_outage_and_is_no_ping_pong():
    story = [START, MOVED, at(5.1, event("link_failure", 2)), at(5.6, on(1))]
    late = at(5.7, Event(EventKind.REESTABLISHMENT, 1, (2,), (1,), 0.15, interruption_s=0.45))
    result = metered([*story, late]).result()
    assert (result.handovers, result.ping_pongs, result.too_early) == (1, 0, 1)
    assert result.outage_s == pytest.approx(0.54)


@pytest.mark.parametrize("kind", ["release", "reestablishment"])
def test_an_outage_longer_than_a_ue_is_remembered_still_counts(kind):
    end = at(31, event(kind, 1, 2, interruption_s=30))
    assert metered([START, at(1, event("link_failure", 1)), at(20), end]).result().outage_s == 30


def test_a_backstop_handover_that_fails_still_counts_against_the_policy():
    controller = Controller(Threshold(Road(CELLS)))
    for snapshot in (START, at(1, Event(EventKind.HANDOVER_FAILURE, 1, (1,), (2,), by_ran=True))):
        controller.decide(snapshot)
    assert controller.counts.fallback_share == 1


def test_a_source_without_events_shows_no_failures_rather_than_none_at_all():
    assert "failures" not in metered([at(0, on(1)), at(1, on(2))]).result().row()
    assert metered([START]).result().row()["failures"] == 0


def test_throughput_is_weighted_by_the_time_that_each_report_covers():
    snapshots = [START]
    snapshots += [at(n / 10, on(1, throughput_mbps=10.0, rate_share=1.0)) for n in range(1, 91)]
    snapshots += [
        at(9, event("handover", 1, 2)),
        at(10, on(2, throughput_mbps=1.0, rate_share=0.5)),
    ]
    meter = metered(snapshots)
    result = meter.result()
    assert (result.throughput_mbps, result.rate_share) == pytest.approx((9.1, 0.95))
    assert result.throughput_p5_mbps == meter.pairs()[1, 2].throughput_mbps == pytest.approx(1)


def test_the_fifth_percentile_is_numpys_within_a_bin():
    rates = np.random.default_rng(0).lognormal(1, 1, 1000)
    reports = (at(n / 10, on(1, throughput_mbps=r)) for n, r in enumerate(rates))
    p5 = metered(reports).result().throughput_p5_mbps
    assert p5 == pytest.approx(np.quantile(rates, 0.05), rel=0.03)


@pytest.mark.parametrize("period_s", [0.1, 0.12, 1.024, 5.0])
@pytest.mark.parametrize("empty_slots", [False, True])
def test_the_rate_does_not_depend_on_how_often_ues_report(period_s, empty_slots):
    """Four UEs, out of step, hand over every 20 s. Two leave halfway without a word."""
    times = {
        round(time_s, 3): on(1 + int((time_s + 10) / 20) % 3, ue)
        for ue in range(4)
        for time_s in np.arange(ue * period_s / 4, 100 if ue < 2 else 200, period_s)
    }
    ticks = {n / 10 for n in range(2000)} if empty_slots else set()
    snapshots = (at(t, times[t]) if t in times else at(t) for t in sorted(ticks | set(times)))
    result = metered(snapshots).result()
    assert (result.vehicles, result.handovers) == (4, 30)
    assert result.handover_hz == pytest.approx(0.05, rel=0.01)
    assert result.vehicle_s == pytest.approx(600, abs=4 * period_s)


def test_a_handover_just_before_the_end_is_shared_with_the_ues_that_are_yet_to_report():
    reports = [at(second, *(on(1, ue) for ue in range(10))) for second in range(10)]
    result = metered([*reports, at(9.9, event("handover", 1, 2))]).result()
    assert result.handover_hz == pytest.approx(1 / result.vehicle_s) == pytest.approx(1 / 100)


def test_event_reports_between_slots_add_no_time():
    plain = [at(n / 10, on(1 + n // 10), lists_all=True) for n in range(20)]
    between = [at(n / 10 + 0.03, on(1 + n // 10, kind=ReportKind.EVENT)) for n in range(19)]
    mixed = sorted(plain + between, key=lambda snapshot: snapshot.time_s(0.1))
    assert metered(mixed).result() == metered(plain).result()


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.tuples(st.integers(0, 120), st.sampled_from(EventKind), st.permutations(CELLS))),
    st.integers(1, 12),
)
def test_the_pairs_add_up_to_the_road_whatever_happens(steps, max_pairs):
    times_s = np.cumsum([gap for gap, _, _ in steps]) / 10
    meter = metered(
        (at(t, event(k, c[0], c[1], 0.1)) for t, (_, k, c) in zip(times_s, steps, strict=True)),
        max_pairs=max_pairs,
    )
    result, pairs = meter.result(), meter.pairs()
    assert len(pairs.keys() - {CellPair(None, None)}) <= max_pairs
    for name in ("handovers", "failures", "too_early", "too_late", "wrong_cell", "outage_s"):
        total = sum(getattr(metrics, name) for metrics in pairs.values())
        assert total == pytest.approx(getattr(result, name) or 0)
    if steps:
        assert result.too_early + result.too_late + result.wrong_cell <= result.failures
