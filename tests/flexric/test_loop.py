"""The whole xApp on the stand-in FlexRIC, over real sockets."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from bridge.rig import CELLS, NODES, C, ParkedRan, Recorded, eventually, running
from honor.cells import Road
from honor.e2.transport import tcp
from honor.errors import InputError
from honor.service.app import Xapp
from honor.service.diagnosis import diagnose
from honor.service.settings import XappSettings
from honor_bridge.flexric.stand_in import RicAborted
from honor_bridge.xapp_settings import xapp_settings
from support import free_port


def settings_for(port, version=2, lock_step=False, **changes):
    given = xapp_settings(Road(CELLS), {"e42": port}, lock_step, version)
    return XappSettings(**given | {"policy": "threshold", "decide_only": False} | changes)


@asynccontextmanager
async def steering(settings):
    xapp, stop = Xapp(settings), asyncio.Event()
    task = asyncio.create_task(xapp.run(stop))
    try:
        yield xapp
    finally:
        stop.set()
        await task


@pytest.mark.parametrize("version", [1, 2, 3])
async def test_a_handover_and_then_nothing_is_left(version):
    ran = ParkedRan()
    async with running(lambda run: ran, ric="flexric", e2ap=version) as bridge:
        async with steering(settings_for(bridge.ports["e42"], version, lock_step=True)) as xapp:
            await eventually(lambda: xapp.status()["wire"]["controls_acked"])
            assert ran.serving[1] == (C,)
            assert (bridge.status()["xapps"], bridge.status()["subscriptions"]) == (1, 6)
        assert not any(agent.subscriptions for agent in bridge.network.agents)
        assert bridge.flexric.broker.aborted is None


async def test_the_xapp_waits_for_flexric_and_outlives_it():
    port = free_port()
    async with steering(settings_for(port, lock_step=True)) as xapp:
        await eventually(
            lambda: "cannot be reached" in xapp.status()["problems"].get("FlexRIC", "")
        )
        async with running(lambda run: ParkedRan(), ric="flexric", e42_port=port):
            await eventually(lambda: xapp.status()["wire"]["controls_acked"])
        await eventually(lambda: "FlexRIC" in xapp.status()["problems"])
        before = xapp.status()["wire"]["indications"]
        async with running(lambda run: ParkedRan(), ric="flexric", e42_port=port):
            await eventually(lambda: xapp.status()["wire"]["indications"] > before)
            await eventually(lambda: "FlexRIC" not in xapp.status()["problems"])


async def test_our_nodes_withhold_a_refusal_that_would_abort_flexric(caplog):
    async with (
        running(lambda run: ParkedRan(), ric="flexric", speed=1.0) as bridge,
        steering(settings_for(bridge.ports["e42"], period_ms=150)),
    ):
        await eventually(lambda: "withheld" in caplog.text)
        assert bridge.flexric.broker.aborted is None
        bridge.flexric.broker.stop("so that the xApp does not wait for its answers")


async def test_doctor_lists_the_nodes_and_subscribes_to_none():
    async with running(lambda run: ParkedRan(), ric="flexric") as bridge:
        diagnosis = await diagnose(settings_for(bridge.ports["e42"], http_port=free_port()), 60)
        assert diagnosis.healthy
        assert all(name in str(diagnosis.findings) for name in NODES)
        assert not bridge.flexric.broker.requests


async def test_a_wrong_version_aborts_the_stand_in_and_doctor_names_the_cause():
    with pytest.raises(RicAborted):
        async with running(lambda run: ParkedRan(), ric="flexric", e2ap=1) as bridge:
            diagnosis = await diagnose(settings_for(bridge.ports["e42"], http_port=free_port()), 60)
            await asyncio.sleep(0.1)
    assert not diagnosis.healthy and "built for E2AP 2?" in str(diagnosis.findings)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"e42_version": None}, "e42_version is not set"), ({"period_ms": 20_000}, "period_ms")],
)
async def test_settings_that_could_abort_flexric_are_refused(changes, cause):
    with pytest.raises(InputError, match=cause):
        Xapp(settings_for(free_port(), **changes))


async def test_tcp_carries_whole_pdus_and_cuts_a_peer_that_claims_too_much():
    served = Recorded()
    async with await tcp.listen("E42", "127.0.0.1", 0, lambda: served) as server:
        reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
        for piece in (b"\0\0", b"\0\3ab", b"c\0\0\0\0\0\0\0\1d", b"GET / HTTP/1.1"):
            writer.write(piece)
            await asyncio.sleep(0.01)
        assert await reader.read() == b""
        writer.close()
    assert served.pdus == [b"abc", b"", b"d"]
