"""What the xApp's feed and a trace's feed say."""

import json
import math

import aiohttp
import pytest

from honor.cells import Road
from honor.e2.e2ap.messages import CONTROL_FAILED_TO_EXECUTE
from honor.errors import InputError
from honor.events import Event, EventKind
from honor.oam.live import playback, watch
from honor.oam.live.feed import Cursor, Feed
from honor.oam.live.playback import Playback
from honor.policies.threshold import Threshold
from honor.ric.osc.rmr import MessageType
from honor.service.settings import XappSettings
from honor.snapshot import Snapshot, VehicleReport
from honor.traces import Provenance, open_trace, write_trace
from scripted_ric import CELL_NAMES, CELLS, A, B, C, car, get, running


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(watch, "WATCH_S", 600)


async def feed(xapp, query=""):
    status, text = await get(xapp, f"/live/feed?{query}")
    assert status == 200
    return json.loads(text, parse_constant=pytest.fail)


def outcomes(answer):
    return [(entry["vehicle"], entry["outcome"]) for entry in answer["handovers"]]


async def test_only_the_decisions_are_kept_while_nobody_watches(ric, monkeypatch):
    asked = []
    monkeypatch.setattr(Feed, "add", lambda self, snapshot, *_, **__: asked.append(snapshot.slot))
    async with running(ric) as xapp:
        assert await ric.step(car(1, A, best=B)) == {1: B}
        assert (await feed(xapp))["frames"] == []
        await ric.step(car(2, A, best=C))
        monkeypatch.setattr(watch, "WATCH_S", -1)
        assert await ric.step(car(2, C), car(3, C, best=A)) == {3: A}
        assert asked == [ric.slot - 1]
        answer = await feed(xapp)
    assert answer["frames"] == []
    assert [entry["policy"] for entry in answer["handovers"]] == ["threshold"] * 3


async def test_a_page_gets_only_the_entries_that_changed(ric):
    async with running(ric) as xapp:
        await ric.step(car(1, A, best=B), car(2, B, best=C))
        had = "listing={listing}&revision={revision}".format(**await feed(xapp))
        await ric.step(car(1, B), car(2, B, best=C))
        assert outcomes(await feed(xapp, had)) == [("1", "confirmed")]


async def test_each_handover_is_listed_once_with_what_became_of_it(ric):
    async with running(ric) as xapp:
        await feed(xapp)
        await ric.step(car(1, A, best=B))
        await ric.step(car(1, B, best=C))
        ric.answer(ric.of_type(MessageType.RIC_CONTROL_REQ)[-1], CONTROL_FAILED_TO_EXECUTE)
        await ric.step(car(1, B))
        await ric.step(car(1, A))
        answer = await feed(xapp)
    assert outcomes(answer) == [("1", "confirmed"), ("1", "refused"), ("1", "observed")]
    first, _, by_the_ran = answer["handovers"]
    assert first["values"] == {CELL_NAMES[0]: 0, CELL_NAMES[1]: 20}
    assert by_the_ran["values"] == {}
    assert answer["frames"][-1]["figures"]["handovers"] == 2


async def test_a_decision_that_is_not_sent_is_listed_once_and_not_counted(ric):
    async with running(ric, decide_only=True, capacity=1) as xapp:
        await feed(xapp)
        for _ in range(3):
            await ric.step(car(1, A, best=B))
        answer = await feed(xapp)
    assert outcomes(answer) == [("1", "withheld")]
    assert answer["frames"][-1]["figures"]["handovers"] == 0
    assert answer["frames"][-1]["baseline"] == {"figures": {"handovers": 1}}


async def test_a_page_gets_only_the_frames_that_it_lacks(ric, monkeypatch):
    monkeypatch.setattr(watch, "FRAMES", 3)
    async with running(ric) as xapp:
        name = (await feed(xapp))["feed"]
        for _ in range(5):
            await ric.step(car(1, A))
        for count, lacking in ((5, 0), (4, 1), (0, 3), (-9, 3), (10**30, 0)):
            frames = (await feed(xapp, f"feed={name}&count={count}"))["frames"]
            assert [ric.slot - frame["slot"] for frame in frames] == [*reversed(range(lacking))]
        assert len((await feed(xapp, "feed=earlier&count=5"))["frames"]) == 3
        assert (await get(xapp, "/live/feed?count=many"))[0] == 400


async def test_bad_values_or_a_fault_in_the_feed_stop_no_steering(ric, monkeypatch):
    async with running(ric) as xapp:
        await feed(xapp)
        monkeypatch.setattr(Threshold, "values", lambda self, vehicle: {A: math.nan})
        await ric.step(car(1, A, best=B))
        assert (await feed(xapp))["handovers"][0]["values"] == {CELL_NAMES[0]: None}
        monkeypatch.setattr(Threshold, "values", lambda self, vehicle: 1 / 0)
        assert await ric.step(car(1, B, best=C)) == {1: C}
        assert (await feed(xapp))["handovers"][1]["values"] == {}
        monkeypatch.setattr(Feed, "add", lambda *_, **__: 1 / 0)
        assert await ric.step(car(1, C, best=A)) == {1: A}
        assert "ZeroDivisionError" in (await feed(xapp))["about"]["problems"]["live page"]


async def test_the_page_is_read_only_and_can_be_switched_off(ric):
    async with running(ric) as xapp:
        url = f"http://127.0.0.1:{xapp.settings.http_port}/live/feed"
        for method in ("POST", "PUT", "DELETE"):
            async with aiohttp.request(method, url) as response:
                assert response.status == 405
        assert (await get(xapp, "/live/..%2Froutes.py"))[0] == 404
    async with running(ric, live_page=False) as xapp:
        assert [(await get(xapp, path))[0] for path in ("/live/", "/live/feed")] == [404, 404]


def trace_of(tmp_path, policy=None):
    reports = [VehicleReport(2**62 + 1, (cell,), {A: 1.0, B: 9.0}) for cell in (A, B)]
    slots = [Snapshot(100 + n, CELLS, (reports[n % 2],)) for n in range(10)]
    write_trace(tmp_path / "t.parquet", Road(CELLS), Provenance("import", policy), slots)
    return open_trace(tmp_path / "t.parquet")


async def test_a_long_trace_is_played_in_stretches_that_join(tmp_path, monkeypatch):
    monkeypatch.setattr(playback, "MAX_SLOTS", 4)
    trace, start_s, frames = trace_of(tmp_path), 0.0, []
    while start_s is not None:
        stretch = Playback(trace, start_s)
        frames += json.loads(await stretch.answer(Cursor()))["frames"]
        start_s = stretch.next_start_s
    assert [frame["slot"] for frame in frames] == [*range(100, 110)]
    assert frames[0]["vehicles"][0]["id"] == str(2**62 + 1)


async def test_a_frame_has_every_ue_and_what_came_between_slots(tmp_path):
    lost = (Event(EventKind.LINK_FAILURE, 3),)
    rows = [
        Snapshot(1, CELLS, (car(1, A), car(2, B), car(3, C)), lists_all=False),
        Snapshot(1, CELLS, (), events=lost, offset_s=0.04, lists_all=False),
        Snapshot(2, CELLS, (car(2, B),), lists_all=False),
    ]
    write_trace(tmp_path / "t.parquet", Road(CELLS), Provenance("xapp"), rows)
    answer = json.loads(await Playback(open_trace(tmp_path)).answer(Cursor()))
    _, frame = answer["frames"]
    assert [vehicle["id"] for vehicle in frame["vehicles"]] == ["1", "2"]
    assert [(event["id"], event["failure"]) for event in frame["events"]] == [("3", True)]
    assert outcomes(answer) == [("3", "link_failure")]


async def test_a_trace_cannot_choose_code_to_run(tmp_path):
    answer = json.loads(await Playback(trace_of(tmp_path, "absent:Policy")).answer(Cursor()))
    assert answer["about"]["has_decisions"] is False
    assert len(answer["handovers"]) == 9


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"start_s": 5.0}, "ends at 0.9 s"),
        ({"baseline": "nonsense"}, "unknown policy"),
    ],
)
def test_a_playback_that_cannot_be_is_refused(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        Playback(trace_of(tmp_path), **options)


async def test_pseudonyms_stand_for_ue_ids_and_differ_from_one_process_to_the_next(ric):
    shown = []
    for _ in range(2):
        async with running(ric, live_pseudonyms=True) as xapp:
            await feed(xapp)
            await ric.step(car(987654321012, A, best=B))
            await ric.step(car(987654321012, B))
            answer = await feed(xapp)
        assert "987654321012" not in json.dumps(answer)
        names = {ue["id"] for frame in answer["frames"] for ue in frame["vehicles"]}
        assert names == {answer["handovers"][0]["vehicle"]}
        shown += names
    assert shown[0] != shown[1]


@pytest.mark.parametrize(
    ("listen", "hidden"),
    [("127.0.0.1", False), ("::1", False), ("localhost", False), ("0.0.0.0", True), ("pod", True)],
)
def test_ue_ids_are_shown_only_on_loopback_unless_that_is_set(listen, hidden):
    assert XappSettings(listen=listen).shows_pseudonyms == hidden
    assert not XappSettings(listen=listen, live_pseudonyms=False).shows_pseudonyms
