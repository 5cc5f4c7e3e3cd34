import random
import shutil
import subprocess
import sys
import threading
import time

import pyarrow.parquet as pq
import pytest

from honor.cells import Road, simulated_cell
from honor.snapshot import Snapshot, VehicleReport
from honor.traces import (
    Provenance,
    Recorder,
    find_traces,
    journal,
    open_trace,
    recorder,
    write_trace,
)

CELLS = tuple(map(simulated_cell, range(10)))
ROAD = Road(CELLS)
XAPP = Provenance("xapp", "honor")

# Records 1, 2, ... as told on standard input, and answers once the recorder has dealt with them.
CHILD = """
import resource, sys, time
from pathlib import Path
from honor.cells import Road
from honor.snapshot import Snapshot
from honor.traces import Provenance, Recorder, recorder
recorder.RETRY_S = 0
rec, slot = Recorder(Path(sys.argv[1]), Road((1,)), Provenance("xapp")), 0
for line in sys.stdin:
    count, limit = map(int, line.split())
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, -1))
    for _ in range(count):
        slot += 1
        rec.record(Snapshot(slot, (1,), ()))
    while rec.recorded_slots + rec.dropped_slots < slot:
        time.sleep(0.01)
    print(rec.dropped_slots, rec.error, flush=True)
rec.close()
"""


def snapshot(slot):
    draw = random.Random(slot)
    report = VehicleReport(1, CELLS[:1], {cell: draw.uniform(-20, 30) for cell in CELLS})
    return Snapshot(slot, CELLS, (report,))


def slots_of(trace):
    return [snapshot.slot for snapshot in trace.snapshots()]


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def child(tmp_path):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", CHILD, tmp_path], text=True, **pipes) as process:
        yield process
        process.kill()


def tell(child, count, limit=-1):
    print(count, limit, file=child.stdin, flush=True)
    return child.stdout.readline().strip()


def test_a_kill_keeps_what_was_flushed_and_the_next_start_seals_it(tmp_path, child):
    assert recorder.FLUSH_S <= 0.5
    assert tell(child, 30) == "0 None"
    Recorder(tmp_path, ROAD, XAPP).close()
    assert [path.suffix for path in tmp_path.iterdir()] == [".journal"], "a live one stays"
    child.kill()
    child.wait()
    assert slots_of(open_trace(tmp_path)) == list(range(1, 31))
    Recorder(tmp_path, ROAD, XAPP).close()
    (sealed,) = tmp_path.iterdir()
    assert pq.read_table(sealed)["slot"].to_pylist() == list(range(1, 31))


def test_a_full_disk_stops_recording_loudly_until_there_is_room(tmp_path, child):
    assert tell(child, 10) == "0 None"
    (written,) = tmp_path.iterdir()
    # The kernel takes the start of the next write and refuses the rest, as a full disk does.
    assert "File too large" in tell(child, 1, written.stat().st_size + 100)
    assert tell(child, 4, 0).startswith("5 cannot record")
    assert tell(child, 5) == "5 None"
    assert "Steering goes on" in child.communicate()[1]
    assert slots_of(open_trace(tmp_path)) == [*range(1, 11), *range(16, 21)]
    assert {path.suffix for path in tmp_path.iterdir()} == {".parquet"}


def test_a_journal_cut_anywhere_reads_as_whole_slots(tmp_path):
    with Recorder(tmp_path / "live", ROAD, XAPP) as live:
        for slot in range(3):
            live.record(snapshot(slot))
            until(lambda: live.recorded_slots > slot)  # noqa: B023
        (path,) = live.folder.iterdir()
        content = path.read_bytes()
        first = len(journal.JournalReader(path).schema.serialize())
    counts = set()
    for size in [*range(first, len(content), 37), len(content)]:
        (tmp_path / "cut.journal").write_bytes(content[:size])
        read = list(open_trace(tmp_path / "cut.journal").snapshots())
        assert read == [snapshot(slot) for slot in range(len(read))]
        counts.add(len(read))
    assert counts == {0, 1, 2, 3}


def test_a_stalled_disk_never_holds_up_a_slot(tmp_path, monkeypatch, caplog):
    unstalled = threading.Event()
    monkeypatch.setattr(journal.Journal, "append", lambda *_: unstalled.wait(120))
    monkeypatch.setattr(recorder, "MAX_WAITING_ROWS", 99)
    with Recorder(tmp_path, ROAD, XAPP) as stalled:
        for slot in range(80):
            stalled.record(snapshot(slot))
        assert (stalled.recorded_slots, stalled.dropped_slots) == (0, 30)
        unstalled.set()
    assert stalled.recorded_slots == 50
    assert caplog.text.count("does not keep up") == 1


def test_rotation_keeps_the_newest_under_the_limit_and_touches_no_other_file(tmp_path):
    others = tmp_path / "a-users-trace.parquet"
    write_trace(others, ROAD, Provenance("import"), [snapshot(1)])
    with Recorder(tmp_path, ROAD, XAPP, limit_bytes=200_000) as rotating:
        for slot in range(3000):
            rotating.record(snapshot(slot))
    kept, trace = find_traces([tmp_path])
    assert kept.paths == (others,)
    assert 100_000 < sum(path.stat().st_size for path in trace.paths) <= 200_000
    slots = slots_of(trace)
    assert len(trace.paths) > 2 and slots[0] > 0
    assert slots == list(range(slots[0], 3000))


def test_a_new_policy_or_a_clock_that_goes_back_starts_another_recording(tmp_path):
    with Recorder(tmp_path, ROAD, XAPP) as live:
        for slot in (5, 6, 2, 3):
            live.record(snapshot(slot))
        live.follow(ROAD, Provenance("xapp", "tuned"))
        live.record(snapshot(4))
    found = [(trace.provenance.policy, slots_of(trace)) for trace in find_traces([tmp_path])]
    assert found == [("honor", [5, 6]), ("honor", [2, 3]), ("tuned", [4])]


def test_a_road_that_gains_a_cell_keeps_its_recording(tmp_path):
    with Recorder(tmp_path, Road(CELLS[:9]), XAPP) as live:
        live.record(snapshot(1))
        live.follow(ROAD, XAPP)
        live.record(snapshot(2))
    trace = open_trace(tmp_path)
    assert (trace.road, slots_of(trace)) == (ROAD, [1, 2])


def test_a_recording_fetched_twice_is_one_trace_at_its_fullest(tmp_path):
    with Recorder(tmp_path / "later", ROAD, XAPP) as live:
        live.record(snapshot(1))
        until(lambda: live.recorded_slots)
        shutil.copytree(live.folder, tmp_path / "earlier")
        listed_while_open = open_trace(live.folder)
        live.record(snapshot(2))
    assert slots_of(open_trace(tmp_path)) == slots_of(listed_while_open) == [1, 2]
