"""Replay on reports that come when they come, and its CSV."""

import pytest

from honor.cells import Road
from honor.errors import InputError
from honor.events import Event, EventKind
from honor.policies import make_policy
from honor.reports import Report, ReportKind
from honor.snapshot import Snapshot
from honor.traces import Provenance, open_trace, write_trace
from honor_cli.commands.replay import _as_text
from honor_training.campaign.replay import replay

ROAD = Road((1, 2, 3))


def moment(slot, *reports, **more):
    return Snapshot(slot, ROAD.cells, reports, lists_all=False, **more)


def partial(vehicle, serving, rsrp_dbm, kind=ReportKind.PARTIAL):
    return Report(vehicle, (serving,), rsrp_dbm=rsrp_dbm, kind=kind)


@pytest.fixture
def trace(tmp_path):
    """UE 7 reports an event, and moves two rows later. UE 8 has no level, and loses its link."""
    event = partial(7, 1, {1: -100, 2: -80}, ReportKind.EVENT)
    run = [
        moment(0, partial(7, 1, {1: -90, 3: -110}), partial(8, 3, {})),
        moment(0, event, offset_s=0.04),
        moment(1, events=(Event(EventKind.LINK_FAILURE, 8),)),
        moment(1, events=(Event(EventKind.HANDOVER, 7, (1,), (2,)),), offset_s=0.02),
        moment(2, partial(7, 2, {2: -80}), partial(8, 1, {1: -90})),
    ]
    write_trace(tmp_path / "t.parquet", ROAD, Provenance("xapp"), run)
    return open_trace(tmp_path)


def test_an_event_report_is_decided_on_at_once_and_a_later_event_bears_it_out(trace):
    log = []
    result = replay(trace, make_policy("threshold", ROAD), lambda *entry: log.append(entry))
    assert (log[0][0].offset_s, log[0][0].target, log[-1][1]) == (0.04, (2,), True)
    assert (result.decisions, result.new_decisions) == (len(log), 1)
    assert (result.agreed, result.declined, result.held) == (1, 0, {"not_measured": 2})


def test_a_policy_that_fails_ends_the_replay(trace):
    policy = make_policy("threshold", ROAD)
    policy.decide = lambda snapshot: {7: "north"}
    with pytest.raises(InputError, match="policy threshold"):
        replay(trace, policy)


def test_names_stay_text_in_a_spreadsheet():
    for name in ("=1+1", "@a", "-x", "007", "1-2", "1E5", "3/4", "1234567890123456"):
        assert _as_text(name) == f"'{name}"
    for name in ("0", "356", "12@1300", "Car-A", "00f110-000000011", "130014-000000011"):
        assert _as_text(name) == name
