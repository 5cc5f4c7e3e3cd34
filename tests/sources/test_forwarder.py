"""`honor forward` beside a CU, and the xApp's end of it, over loopback."""

import asyncio
import json
import time
from contextlib import asynccontextmanager, closing

import pytest

from honor.sources import forwarder
from honor.sources.entries import Cells, Measured
from honor.sources.forwarder import Batch, Forwarded
from scripted_ric import until
from sources.test_cu_files import HEARD, stats
from support import HONOR, honor


async def gathered(feed, kind):
    entries = []
    await until(lambda: entries.extend(feed.read()) or any(isinstance(e, kind) for e in entries))
    return next(entry for entry in entries if isinstance(entry, kind))


async def test_a_files_reports_reach_an_xapp_that_connects_later(tmp_path):
    file = tmp_path / "nrRRC_stats.log"
    file.write_text(stats(-70))
    command = *HONOR, "forward", str(file), "--stack=OAI", "--port=0", "--json"
    process = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
    try:
        address = json.loads(await process.stdout.readline())
        assert address["host"] == "127.0.0.1"
        with closing(Forwarded("oai", "{host}:{port}".format_map(address))) as feed:
            assert await gathered(feed, Cells) == Cells({12345678: 0, 11111111: 1})
            file.write_text(stats())
            measured = await gathered(feed, Measured)
            assert (measured.ue, measured.report) == (3, HEARD)
            file.unlink()
            await until(lambda: "No such file" in (feed.problem or ""))
    finally:
        process.terminate()
        assert await process.wait() == 0


def test_a_file_in_no_folder_is_refused(tmp_path):
    done = honor("forward", tmp_path / "absent" / "cu.log", "--stack=ocudu")
    assert (done.returncode, "its folder must exist" in done.stderr) == (2, True)


@asynccontextmanager
async def sending(*connections):
    """A peer that sends one of these to each connection in turn, and hangs up."""
    waiting = list(connections)

    def serve(_, writer):
        writer.write(waiting.pop(0) if waiting else b"")
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        with closing(Forwarded("oai", f"127.0.0.1:{server.sockets[0].getsockname()[1]}")) as feed:
            feed.read()
            yield feed


def batch(*entries, stack="oai", sent_s=0.0):
    made = Batch(stack=stack, sent_s=sent_s, problem=None, entries=entries)
    return made.model_dump_json().encode() + b"\n"


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        (b"HTTP/1.1 400 Bad Request\r\n", "no `honor forward` of this version"),
        (batch().replace(b'"version":1', b'"version":2'), "no `honor forward` of this version"),
        (batch(Measured(1, HEARD, 0)).replace(b'"ue":1', b'"ue":-1'), "no `honor forward`"),
        (batch(stack="ocudu"), "it reads ocudu, and the node is oai"),
        (batch()[:-9], "closed the connection"),
    ],
)
async def test_a_wrong_peer_is_named_and_dialled_again(monkeypatch, sent, cause):
    monkeypatch.setattr(forwarder, "RETRY_S", 0.3)
    async with sending(sent, batch(Cells({1: 2}))) as feed:
        while "not answered yet" in feed.problem:
            await asyncio.sleep(0)
        assert cause in feed.problem
        assert await gathered(feed, Cells) == Cells({1: 2})


async def test_a_batch_that_was_held_up_is_that_much_older():
    async with sending(batch(sent_s=100) + batch(Measured(1, HEARD, 0.5), sent_s=97)) as feed:
        began = time.monotonic()
        age_s = (await gathered(feed, Measured)).age_s
        assert 3.49 < age_s < 3.51 + time.monotonic() - began
