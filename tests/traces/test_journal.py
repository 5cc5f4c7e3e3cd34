"""Journals that a kill, a power cut or a bad disk has left behind."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from honor.cells import Road
from honor.errors import InputError
from honor.snapshot import Snapshot, VehicleReport
from honor.traces import Provenance, Recorder, Row, find_traces, open_trace, write_trace
from honor.traces.format import Header
from honor.traces.journal import Journal, JournalReader
from honor.traces.rows import encode
from support import ROOT

ROAD, XAPP = Road((1, 2)), Provenance("xapp")
NAME = "recording-20260101T000000.000000Z-abcd-000000.journal"
SNAPSHOTS = [Snapshot(n, (1, 2), [VehicleReport(1, (1,), {1: n / 7, 2: 3})]) for n in range(3000)]


@pytest.fixture
def path(tmp_path):
    journal = Journal(tmp_path / NAME, Header(ROAD, XAPP, "recording"))
    for start in range(0, len(SNAPSHOTS), 30):
        journal.append(encode([Row(snapshot) for snapshot in SNAPSHOTS[start : start + 30]]))
    journal.close()
    return journal.path


def overwritten(content, at, junk):
    return content[:at] + junk + content[at + len(junk) :]


def test_one_damaged_block_costs_that_block_and_the_file_is_kept(path, caplog):
    damaged = overwritten(path.read_bytes(), path.stat().st_size // 20, b"\x55" * 8)
    path.write_bytes(damaged)
    assert open_trace(path.parent).count_slots() == 2970
    assert "is damaged" in caplog.text
    caplog.clear()
    Recorder(path.parent, ROAD, XAPP).close()
    kept = list(open_trace(path.parent).snapshots())
    assert len(kept) == 2970 and all(one == SNAPSHOTS[one.slot] for one in kept)
    assert path.with_suffix(".journal.damaged").read_bytes() == damaged
    assert "2,970 slots can. It is kept as" in caplog.text


def test_damage_anywhere_never_changes_a_value_or_passes_in_silence(path):
    content, draw = path.read_bytes(), random.Random(0)
    whole = JournalReader(path)
    (rows,), first = whole.batches(), len(whole.schema.serialize())
    for _ in range(40):
        junk = draw.choice([draw.randbytes(3), bytes(4096), b"\xff" * 64])
        path.write_bytes(overwritten(content, draw.randrange(first, len(content) - 9000), junk))
        journal = JournalReader(path)
        (kept,) = journal.batches()
        assert 2940 <= len(kept) < 3000 and journal.damage
        assert kept.equals(rows.take(kept["slot"]))


def test_a_journal_of_format_1_is_read_past_its_damage(tmp_path):
    rows = pq.read_table(ROOT / "tests/traces/format-1.parquet").slice(0, 3)
    blocks = [rows.slice(n, 1).to_batches()[0].serialize().to_pybytes() for n in range(3)]
    blocks[1] = overwritten(blocks[1], 8, bytes(64))
    (tmp_path / NAME).write_bytes(b"".join([rows.schema.serialize(), *blocks]))
    Recorder(tmp_path, ROAD, XAPP).close()
    slots = [snapshot.slot for snapshot in open_trace(tmp_path).snapshots()]
    assert pa.chunked_array([slots]) == rows["slot"].take([0, 2])


@pytest.mark.parametrize("size", [0, 3, 100])
def test_an_empty_journal_is_skipped_and_then_tidied_away(path, size, caplog):
    path.write_bytes(path.read_bytes()[:size])
    with pytest.raises(InputError, match="holds no traces"):
        find_traces([path.parent])
    write_trace(other := path.with_name("other.parquet"), ROAD, XAPP, SNAPSHOTS[:2])
    assert open_trace(path.parent).paths == (other,)
    Recorder(path.parent, ROAD, XAPP).close()
    assert list(path.parent.iterdir()) == [other] and not caplog.text
