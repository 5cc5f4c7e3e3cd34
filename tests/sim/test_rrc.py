"""The RRC layer, on drives of two cells whose every moment can be worked out by hand."""

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from honor.errors import InputError
from honor.events import FAILURES, EventKind
from honor.policies.a3 import A3Settings
from honor.reports import NOT_HEARD, ReportKind
from honor_sim import RunSpec, check, open_ran
from honor_sim.scenario_file import load_scenario
from sim.drives import (
    CELLS,
    count_events,
    events_of,
    on_event,
    reports_of,
    run,
    time_ms,
    write_drive,
)

A, B = CELLS[:2]
UNFILTERED = "a3[offset_db=2;hysteresis_db=1;ttt_ms=160;filter_k=0]"


def steps(*parts):
    """Samples every 10 ms, from pairs of a duration in ms and each cell's value."""
    return np.concatenate([np.tile(values, (ms // 10, 1)) for ms, values in parts])


B_TAKES_THE_LEAD = steps((1000, (-80, -90)), (2000, (-80, -76)))
GOOD = steps((3000, (10, 10)))


@pytest.fixture
def spec(tmp_path):
    def make(rsrp_dbm=B_TAKES_THE_LEAD, sinr_db=GOOD, ran_steers=False, **scenario):
        sinr_db = sinr_db + np.eye(sinr_db.shape[1])[0] * 0.25  # So that it attaches to A.
        write_drive(tmp_path / "drive.parquet", rsrp_dbm=rsrp_dbm, sinr_db=sinr_db)
        defaults = {
            "kind": "recorded",
            "channels": "drive.parquet",
            "a3": UNFILTERED,
            "backstop": "none",
            "timers": {"monitor_weight": 1},
            "reports": {"filter_k": 0, "quality_filter_k": 0},
        }
        for section in ("timers", "reports"):
            scenario[section] = defaults[section] | scenario.get(section, {})
        (tmp_path / "road.yaml").write_text(yaml.dump(defaults | scenario))
        return RunSpec(str(tmp_path / "road.yaml"), ran_steers=ran_steers)

    return make


def story(snapshots):
    """Without the attach and the release."""
    return [(ms, event.kind.value) for ms, event in events_of(snapshots)[1:-1]]


def command_at(ms, cell=B):
    return lambda snapshot: {1: (cell,)} if time_ms(snapshot) == ms else {}


def test_the_ran_hands_over_after_time_to_trigger_preparation_and_interruption(spec):
    (_, attach), (ms, handover), (left_ms, release) = events_of(run(spec(ran_steers=True)))
    assert (attach.kind, attach.target) == (EventKind.ATTACH, (A,))
    assert ms == 1000 + 160 + 50 + 40
    assert (handover.source, handover.target, handover.by_ran) == ((A,), (B,), True)
    assert handover.interruption_s == 0.04
    assert (left_ms, release.kind, release.source) == (3000, EventKind.RELEASE, (B,))


@pytest.mark.parametrize(("lead_db", "ms", "moves"), [(3, 500, 0), (3.1, 160, 0), (3.1, 170, 1)])
def test_a_lead_must_pass_offset_plus_hysteresis_for_the_whole_time(spec, lead_db, ms, moves):
    rsrp_dbm = steps((1000, (-80, -90)), (ms, (-80, lead_db - 80)), (2000 - ms, (-80, -80)))
    assert count_events(run(spec(rsrp_dbm, ran_steers=True)))["handover"] == moves


def test_the_filter_halves_a_step_in_200_ms_at_k_4(spec):
    rsrp_dbm = steps((1000, (-80, -90)), (2000, (-80, -70)))
    rule = "a3[offset_db=-0.1;hysteresis_db=0;ttt_ms=0;filter_k=4]"
    assert story(run(spec(rsrp_dbm, ran_steers=True, a3=rule))) == [(1190 + 90, "handover")]


@pytest.mark.parametrize("delay_ms", [0, 10, 37, 250])
def test_an_event_report_ends_the_step_and_its_control_crosses_the_ric(spec, delay_ms):
    snapshots = run(spec(reports={"delay_ms": delay_ms}), on_event)
    [arrival] = [s for s in snapshots if ReportKind.EVENT in s.reports.kind]
    assert time_ms(arrival) == 1000 + delay_ms
    assert list(arrival.reports)[-1].age_s == delay_ms / 1000
    [(ms, handover)] = events_of(snapshots)[1:-1]
    assert 0 <= ms - (1000 + 2 * delay_ms + 50 + 40) < 10
    assert not handover.by_ran
    assert [s.slot for s in snapshots if not s.offset_s] == list(range(1, snapshots[-1].slot + 1))


def test_an_event_fires_again_only_after_its_leaving_condition(spec):
    leads_db = (-10, 4, 1, 4, -1, 4)
    rsrp_dbm = steps(*((500, (-80, lead - 80)) for lead in leads_db))
    reports = reports_of(run(spec(rsrp_dbm)))
    assert [ms for ms, report in reports if report.kind == ReportKind.EVENT] == [500, 2500]


def test_the_backstop_acts_where_the_xapp_does_not(spec):
    assert story(run(spec())) == []
    assert story(run(spec(backstop="a3[offset_db=5]"))) == []
    [(_, handover)] = events_of(run(spec(backstop=UNFILTERED)))[1:-1]
    assert handover.by_ran


def test_a_ran_that_steers_takes_no_control(spec):
    assert story(run(spec(ran_steers=True), command_at(500))) == [(1250, "handover")]


def test_t310_ends_in_a_link_failure_and_a_reestablishment(spec):
    sinr_db = steps((500, (10, 0)), (2500, (-9, 5)))
    (failed_ms, failure), (back_ms, back) = events_of(run(spec(sinr_db=sinr_db)))[1:-1]
    assert (failed_ms, failure.kind) == (500 + 100 + 1000, EventKind.LINK_FAILURE)
    assert (back_ms, back.kind) == (failed_ms + 200, EventKind.REESTABLISHMENT)
    assert (back.target, back.interruption_s) == ((B,), 0.2)


@pytest.mark.parametrize(("later_db", "failures"), [(-7, 1), (-5, 0)])
def test_only_a_link_above_qin_stops_t310(spec, later_db, failures):
    sinr_db = steps((500, (10, 0)), (500, (-9, 0)), (2000, (later_db, 0)))
    assert count_events(run(spec(sinr_db=sinr_db)))["link_failure"] == failures


def test_a_command_that_meets_t310_fails(spec):
    sinr_db = steps((500, (10, 0)), (2500, (-9, 5)))
    told = story(run(spec(sinr_db=sinr_db), command_at(700)))
    assert told == [(760, "handover_failure"), (960, "reestablishment")]
    assert story(run(spec(sinr_db=sinr_db), command_at(500))) == [(600, "handover")]


@pytest.mark.parametrize("target", [{"sinr_db": -9, "rsrp_dbm": -90}, {"rsrp_dbm": NOT_HEARD}])
def test_a_handover_to_an_unusable_cell_fails_and_the_ue_returns(spec, target):
    rsrp_dbm = steps((3000, (-80, target["rsrp_dbm"])))
    sinr_db = steps((3000, (10, target.get("sinr_db", NOT_HEARD))))
    (_, failure), (ms, back) = events_of(run(spec(rsrp_dbm, sinr_db), command_at(500)))[1:-1]
    assert (failure.kind, failure.source, failure.target) == (
        EventKind.HANDOVER_FAILURE,
        (A,),
        (B,),
    )
    assert (ms, back.target, back.interruption_s) == (800, (A,), 0.24)


def test_a_ue_without_any_cell_stays_out_and_its_release_says_for_how_long(spec):
    snapshots = run(spec(sinr_db=steps((500, (10, 0)), (2500, (-20, -20)))))
    assert story(snapshots) == [(1600, "link_failure")]
    assert events_of(snapshots)[-1][1].interruption_s == 1.4
    assert max(ms for ms, _ in reports_of(snapshots)) < 1600


def test_controls_that_come_too_late_are_ignored_and_counted(spec):
    ran = open_ran(spec(reports={"delay_ms": 50, "events": False}))
    # In a handover, moved before the xApp could know, already there, and never seen.
    controls = {200: {1: (B,)}, 300: {1: (A,)}, 400: {}, 500: {1: (B,), 7: (A,)}}
    snapshots = [ran.step(controls.get(ms, {})) for ms in range(0, 1000, 100)]
    assert [(ms, e.target) for ms, e in events_of(snapshots)] == [(0, (A,)), (340, (B,))]
    assert ran.ignored_controls == 3
    with pytest.raises(ValueError, match="one of this road's cells"):
        ran.step({1: (12345,)})


def test_reports_keep_their_period_and_name_the_strongest_neighbours(spec):
    rsrp_dbm = steps((3000, (-80.2, -95, -85.9, -170, -90)))
    sinr_db = steps((3000, (50, -3.3, 1, -80, -40)))
    reports = reports_of(run(spec(rsrp_dbm, sinr_db, reports={"neighbours": 2})))
    assert set(np.diff([ms for ms, _ in reports])) == {120}
    assert reports[0][1].rsrp_dbm == {A: -81, CELLS[2]: -86, CELLS[4]: -90}
    assert reports[0][1].sinr_db == {A: 40, CELLS[2]: 1, CELLS[4]: -23}  # As code 0 is read.
    all_heard = reports_of(run(spec(rsrp_dbm, sinr_db, reports={"neighbours": 8})))[0][1]
    assert CELLS[3] not in all_heard.rsrp_dbm


def test_throughput_and_rate_share_count_the_interruption(spec):
    sinr_db = steps((3000, (14.75, 15)))
    reports = [r for _, r in reports_of(run(spec(sinr_db=sinr_db), command_at(500)))]
    shares = sorted(r.rate_share for r in reports if r.rate_share is not None)
    assert sum(1 - share for share in shares) * 120 == pytest.approx(40, rel=0.25)
    assert reports[-1].throughput_mbps == pytest.approx(20 * 0.6 * np.log2(1 + 10**1.5))


@settings(max_examples=25, deadline=None)
@given(st.integers(0, 2**32), st.integers(0, 130))
def test_any_controls_on_any_channel_give_a_story_that_adds_up(tmp_path_factory, seed, delay_ms):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("drive")
    sinr_db = rng.normal(0, 9, (40, 3)).repeat(2, axis=0)
    write_drive(folder / "d.parquet", 0.1, rsrp_dbm=sinr_db - 100, sinr_db=sinr_db)
    text = f"{{kind: recorded, channels: d.parquet, reports: {{delay_ms: {delay_ms}}}}}"
    (folder / "road.yaml").write_text(text)
    snapshots = run(
        RunSpec(str(folder / "road.yaml")),
        lambda _: {1: (CELLS[rng.integers(3)],)} if rng.random() < 0.3 else {},
    )
    times_ms = [time_ms(snapshot) for snapshot in snapshots]
    assert times_ms == sorted(set(times_ms))
    serving, failed = (), False
    for _, item in sorted(events_of(snapshots) + reports_of(snapshots), key=lambda pair: pair[0]):
        assert item.age_s >= delay_ms / 1000
        if not isinstance(item.kind, EventKind):
            assert (item.serving, failed) == (serving, False)
            continue
        assert item.source == serving
        if item.kind is not EventKind.RELEASE:
            assert failed == (item.kind is EventKind.REESTABLISHMENT)
        failed = item.kind in FAILURES
        serving = serving if failed else item.target
    assert serving == ()


def scenario_of(tmp_path, text):
    (tmp_path / "road.yaml").write_text(f"kind: macro\n{text}")
    return load_scenario(str(tmp_path / "road.yaml"))


def test_each_stack_has_its_reports_and_its_backstop(tmp_path):
    ocudu, oai = (scenario_of(tmp_path, f"reports: {name}") for name in ("ocudu", "OAI"))
    assert ocudu == load_scenario("macro")
    assert (ocudu.reports.period_ms, ocudu.reports.neighbours) == (120, 4)
    assert ocudu.reports.events
    assert ocudu.backstop == A3Settings(offset_db=5)
    assert (oai.reports.period_ms, oai.reports.quantities) == (1024, ("rsrp_dbm",))
    assert (oai.reports.events, oai.backstop) == (None, A3Settings())
    own = scenario_of(tmp_path, "reports: {stack: oai, events: true, quantities: [SINR, rsrp]}")
    assert (own.reports.period_ms, own.reports.events) == (1024, ocudu.reports.events)
    assert own.reports.quantities == ("rsrp_dbm", "sinr_db")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("reports: srs", "'ocudu' or 'oai'"),
        ("reports: {quantities: [cqi]}", "not 'cqi'"),
        ("reports: {neighbours: 9}", "reports.neighbours"),
        ("reports:\n  events: a3[filter_k=1]", "set reports.filter_k"),
        ("backstop: threshold", "own rule is a3"),
        ("a3: a3[ofset_db=1]", "no such setting"),
        ("timers: {t310_ms: 1005}", "multiple of 10"),
        ("timers: {q_in_db: -9}", "not be below"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        scenario_of(tmp_path, text)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        (RunSpec(ran_steers=True), "no A3 of its own"),
        (RunSpec("macro", a3="a3"), "needs --ran-steers"),
        (RunSpec("macro", ran_steers=True, a3="a3[ttt_ms=-1]"), "ttt_ms"),
        (RunSpec("macro", channels=("x",)), "is for --scenario recorded"),
        (RunSpec("recorded"), "needs --channels"),
    ],
)
def test_an_option_that_the_scenario_cannot_use_is_refused(spec, cause):
    with pytest.raises(InputError, match=cause):
        check(spec)
