from collections import Counter
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from honor.cells import Road
from honor.controller import drive
from honor.errors import InputError
from honor.policies import make_policy
from honor.reports import NOISE_DBM, Report, ReportKind
from honor.snapshot import Snapshot
from honor.traces import Provenance, write_trace
from honor_sim import RunSpec, check, open_ran, recorded_runs
from sim.drives import (
    CELLS,
    count_events,
    events_of,
    on_event,
    reports_of,
    run,
    write_channels,
    write_drive,
    write_kit_urban,
)
from support import shared

A, B, C = CELLS[:3]
CROSSING = np.column_stack([np.linspace(-70, -100, 30), np.linspace(-100, -70, 30)])


def spec_of(path, **more):
    return RunSpec("recorded", channels=(path,), **more)


def write_reports(path, reports, slot_s=0.1):
    snapshots = [Snapshot(slot, (A, B, C), [r], lists_all=False) for slot, r in reports.items()]
    write_trace(path, Road((A, B, C), slot_s=slot_s), Provenance("import"), snapshots)
    return path


@pytest.mark.slow
def test_the_urban_drives_give_the_published_a3_its_handovers_and_failures(tmp_path):
    source = shared("samples/kit-urban/test.parquet")
    spec = spec_of(write_kit_urban(source, tmp_path / "kit.parquet"))
    assert recorded_runs(spec) == 45

    def tried_and_failed(spec, *steer):
        runs = (run(replace(spec, seed=seed), *steer) for seed in range(45))
        count = sum(map(count_events, runs), Counter())
        failed = count["handover_failure"]
        return count["handover"] + failed, failed + count["link_failure"]

    rules = (f"a3[offset_db=1;hysteresis_db=1;ttt_ms={ms};filter_k=2]" for ms in (0, 40, 160))
    at_once, authors, slow = (
        tried_and_failed(replace(spec, ran_steers=True, a3=rule)) for rule in rules
    )
    # The figures are from a separate program with the timers of the data set's paper.
    assert authors[0] == pytest.approx(269, rel=0.2)
    assert slow == pytest.approx((208, 158), rel=0.2)
    assert at_once[1] < authors[1] < slow[1] / 4
    assert tried_and_failed(spec, on_event) == pytest.approx((286, 18), rel=0.2)


def test_each_seed_drives_one_ue_and_an_id_that_returns_much_later_is_another(tmp_path):
    ue, slot = np.repeat([5, 9, 5], 30), np.r_[0:30, 10:40, 500:530]
    rsrp_dbm = np.concatenate([CROSSING, CROSSING[:, ::-1], CROSSING - 5])
    spec = spec_of(write_channels(tmp_path / "t.parquet", 0.1, ue, slot, rsrp_dbm=rsrp_dbm))
    assert recorded_runs(spec) == 3
    runs = [run(replace(spec, seed=seed, ran_steers=True)) for seed in range(4)]
    assert [events_of(r)[0][1].target for r in runs] == [(A,), (B,), (A,), (A,)]
    assert [len({s.slot for s in r if not s.offset_s}) for r in runs] == [31] * 4
    assert runs[3] == runs[0] != runs[2]


def test_the_xapp_steers_a_recorded_drive(tmp_path):
    with closing(
        open_ran(spec_of(write_drive(tmp_path / "t.parquet", 0.5, rsrp_dbm=CROSSING)))
    ) as ran:
        events = events_of(drive(ran, make_policy("a3", ran.road)))
    assert [(e.target, e.by_ran) for _, e in events[1:-1]] == [((B,), False)]


def test_a_slow_trace_is_reported_at_its_own_rate(tmp_path):
    path = write_drive(tmp_path / "t.parquet", 1.28, rsrp_dbm=CROSSING[:6])
    times_ms = [ms for ms, _ in reports_of(run(spec_of(path)))]
    assert times_ms[1:] == [1280, 2560, 3840, 5120, 6400]


@pytest.mark.parametrize(
    ("given", "reported"),
    [
        ({"rsrp_dbm": -90}, {"rsrp_dbm": -90}),
        ({"snr_db": 20}, {"rsrp_dbm": 20 + NOISE_DBM}),
        ({"sinr_db": 7}, {"sinr_db": 7}),
        ({"rsrp_dbm": -90, "rsrq_db": -11}, {"rsrp_dbm": -90, "rsrq_db": -11}),
    ],
)
def test_reports_hold_only_what_was_measured(tmp_path, given, reported):
    quantities = {name: [(value, value - 9)] * 9 for name, value in given.items()}
    _, report = reports_of(run(spec_of(write_drive(tmp_path / "t.parquet", 0.1, **quantities))))[0]
    names = ("snr_db", "rsrp_dbm", "sinr_db", "rsrq_db")
    assert {n: getattr(report, n)[A] for n in names if getattr(report, n)} == reported


def test_a_sinr_of_the_serving_cell_alone_is_worked_out_anew_for_all(tmp_path):
    rsrp_dbm, sinr_db = [(-80, -90)] * 9, [(30, np.nan)] * 9
    path = write_drive(tmp_path / "t.parquet", 0.1, rsrp_dbm=rsrp_dbm, sinr_db=sinr_db)
    _, report = reports_of(run(spec_of(path)))[-1]
    sinr = 10**-8 / (0.5 * 10**-9 + 10 ** (NOISE_DBM / 10))
    assert report.throughput_mbps == pytest.approx(20 * 0.6 * np.log2(1 + sinr), rel=1e-4)
    assert not report.sinr_db


def test_a_partial_report_leaves_the_other_cells_and_a_complete_one_does_not(tmp_path):
    def heard_last(kind):
        reports = {slot: Report(1, (A,), rsrp_dbm={A: -80, B: -90}, kind=kind) for slot in range(9)}
        reports[0] = Report(1, (A,), rsrp_dbm={A: -80, C: -95})
        path = write_reports(tmp_path / f"{kind}.parquet", reports)
        return set(reports_of(run(spec_of(path)))[-1][1].rsrp_dbm)

    assert heard_last(ReportKind.PARTIAL) == {A, B, C}
    assert heard_last(ReportKind.COMPLETE) == {A, B}


def test_a_cell_that_a_phone_drops_from_its_list_fades_only_after_two_samples(tmp_path):
    def drive_without(samples):
        listed, dropped = {A: -80, B: -90}, {B: -82}
        reports = {
            n: Report(1, (B,), rsrp_dbm=dropped if n in samples else listed) for n in range(9)
        }
        path = write_reports(tmp_path / f"{len(samples)}.parquet", reports, slot_s=1.28)
        (tmp_path / "road.yaml").write_text("{kind: recorded, reports: {filter_k: 0}}")
        return run(RunSpec(str(tmp_path / "road.yaml"), channels=(path,)))

    briefly = drive_without({3, 4})
    assert count_events(briefly) == {"attach": 1, "release": 1}
    assert [r.rsrp_dbm[A] for _, r in reports_of(briefly)][2:6] == [-80, -82, -82, -80]
    assert count_events(drive_without({3, 4, 5}))["reestablishment"] == 1


def test_a_gap_in_the_recording_is_no_link_failure(tmp_path):
    first, later = (Report(1, (cell,), rsrp_dbm={cell: -80}) for cell in (A, B))
    reports = dict.fromkeys(range(10), first) | dict.fromkeys(range(60, 70), later)
    events = events_of(run(spec_of(write_reports(tmp_path / "t.parquet", reports))))
    told = [(ms, event.kind.value) for ms, event in events]
    assert told == [(0, "attach"), (1000, "release"), (6000, "attach"), (7000, "release")]


def test_traces_that_cannot_be_driven_are_refused(tmp_path):
    with pytest.raises(InputError, match="no UE has an RSRP, SNR or SINR"):
        check(spec_of(write_drive(tmp_path / "q.parquet", 0.1, rsrq_db=[(-9, -12)] * 9)))
    write_drive(tmp_path / "s.parquet", 0.1, sinr_db=[(9, 2)] * 9)
    (tmp_path / "road.yaml").write_text("{kind: recorded, channels: s.parquet, reports: oai}")
    with pytest.raises(InputError, match="cannot report rsrp_dbm"):
        check(RunSpec(str(tmp_path / "road.yaml")))
