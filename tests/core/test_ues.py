import pytest

from honor.events import Event, EventKind
from honor.reports import Report
from honor.snapshot import Snapshot
from honor.ues import UeTable

NEAR_1, BETWEEN, NEAR_3 = {1: 25.0, 2: 5.0}, {1: 12.0, 2: 18.0}, {3: 25.0, 4: -10.0}


def changes(*snapshots):
    table = UeTable(0.1)
    return [event.kind for one in snapshots for _, event in table.update(one).events]


def at(slot, *reports, events=()):
    return Snapshot(slot, (1, 2, 3), [Report(7, (c,), db) for c, db in reports], events=events)


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        (at(3, (1, NEAR_1)), []),
        (at(3, (2, BETWEEN)), ["handover"]),
        (at(3, (1, {1: -5.0, 2: 5.0})), []),  # A lorry is in the way.
        (at(3, (3, NEAR_3)), ["release", "attach"]),
        (at(200, (1, NEAR_1)), ["release", "attach"]),
        (at(0, (1, NEAR_1)), ["release", "attach"]),  # The clock was set back.
        (
            at(3, (1, NEAR_1), events=(Event(EventKind.ATTACH, 7, target=(1,)),)),
            ["release", "attach"],
        ),
    ],
)
def test_who_an_id_is_after_a_missed_report(later, expected):
    assert changes(at(1, (1, NEAR_1)), at(2), later) == ["attach", *expected]


def test_a_handover_counts_once_whichever_shows_it_first():
    done = (Event(EventKind.HANDOVER, 7, (1,), (2,), age_s=0.1),)
    first = at(1, (1, BETWEEN))
    assert changes(first, at(2, (2, BETWEEN)), at(3, events=done)) == ["attach", "handover"]
    assert changes(first, at(3, (2, BETWEEN), events=done)) == ["attach", "handover"]


def test_coming_back_after_a_failure_is_no_handover():
    lost = at(2, events=(Event(EventKind.LINK_FAILURE, 7),))
    expected = ["attach", "link_failure", "reestablishment"]
    assert changes(at(1, (1, NEAR_1)), lost, at(9, (3, NEAR_3))) == expected
