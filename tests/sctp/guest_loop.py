"""Tests that need a kernel with SCTP. `test_sctp.py` runs them on one."""

import asyncio
import socket
import struct
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace

import pytest

from bridge.rig import CELLS, NODES, C, ParkedRan, Recorded, eventually, probe, running
from honor.cells import Road
from honor.e2 import e2ap
from honor.e2.e2ap import messages as m
from honor.e2.node import Node
from honor.e2.transport import sctp
from honor.service.app import Xapp
from honor.service.settings import XappSettings
from honor_bridge.address import Address
from honor_bridge.xapp_settings import xapp_settings

IPPROTO_SCTP = 132


def e2_address(bridge):
    return Address("127.0.0.1", bridge.ports["e2"])


@asynccontextmanager
async def steering_xapp(ric):
    """An emulated machine misses any deadline, so health checks end the xApp's slots."""
    settings = xapp_settings(Road(CELLS), ric.ports, lock_step=True)
    xapp = Xapp(XappSettings(**settings, policy="threshold", decide_only=False))
    stop = asyncio.Event()

    async def end_slots():
        while not stop.is_set():
            await ric.ric.drain_xapps()
            await asyncio.sleep(1)

    tasks = asyncio.gather(xapp.run(stop), end_slots())
    try:
        yield xapp
    finally:
        stop.set()
        await tasks


async def test_setup_subscription_reports_and_a_handover():
    ran = ParkedRan()
    async with (
        running(None, e2_port=0) as ric,
        running(lambda run: ran, e2term=e2_address(ric), speed=0.2) as nodes,
    ):
        async with steering_xapp(ric) as xapp:
            await eventually(lambda: xapp.status()["wire"]["controls_acked"])
            assert ran.serving[1] == (C,)
            assert (nodes.status()["nodes"], ric.status()["subscriptions"]) == (3, 3)
        await eventually(lambda: nodes.status()["subscriptions"] == 0)
        assert ric.status()["dropped"].keys() <= {"no_route"}


async def test_nodes_come_back_to_a_ric_that_restarts():
    async with AsyncExitStack() as stack:
        async with running(None, e2_port=0) as ric:
            started = running(lambda run: ParkedRan(), e2term=e2_address(ric), speed=1)
            nodes = await stack.enter_async_context(started)
            await eventually(lambda: nodes.status()["nodes"] == 3)
        await eventually(lambda: nodes.status()["nodes"] == 0)
        async with running(None, e2_port=ric.ports["e2"]):
            await eventually(lambda: nodes.status()["nodes"] == 3)


async def test_the_relay_joins_an_e2ap_1_node_to_an_e2ap_2_ric(caplog):
    async with (
        running(None, e2_port=0) as ric,
        running(None, e2_port=0, e2term=e2_address(ric)) as relay,
        probe(ric) as xapp,
    ):
        node, profile = Recorded(), Node(CELLS[:1])
        link = await sctp.connect(e2_address(relay), node)
        link.send(e2ap.encode(profile.setup_request(), 1))
        await eventually(lambda: node.pdus)
        assert e2ap.decode(node.pdus.pop(), 1).accepted == ((2, 1), (3, 1))
        assert ric.ric.termination.nodes[NODES[0]].link._version == 2

        await xapp.register()
        subscribing = asyncio.create_task(xapp.subscribe())
        await eventually(lambda: node.pdus)
        answer, reporting = profile.subscribe(e2ap.decode(node.pdus[0], 1))
        link.send(e2ap.encode(answer, 1))
        await subscribing
        (report,) = reporting.indications(1000, ())
        link.send(report)
        assert (await eventually(lambda: xapp.messages))[0].payload == report

        link.send(e2ap.encode(replace(e2ap.decode(report), message=bytes(9000))))
        await eventually(lambda: len(xapp.messages) == 2)
        assert "6.0.6 to 6.0.8 lose any over 8 KiB" in caplog.text

        ric.ric.termination.nodes[NODES[0]].link.close()
        await eventually(lambda: ric.status()["nodes"] == 1)
        assert node.link
        link.close()
        await eventually(lambda: ric.status()["nodes"] == 0)


@pytest.fixture
def plain_server():
    """A socket that shares no code with ours."""
    with socket.socket(socket.AF_INET, socket.SOCK_STREAM, IPPROTO_SCTP) as server:
        server.setsockopt(IPPROTO_SCTP, 11, b"\1")  # SCTP_EVENTS: say each message's protocol.
        server.bind(("127.0.0.1", 0))
        server.listen()
        yield server


async def test_pdus_keep_their_bounds_and_carry_e2aps_protocol_id(plain_server):
    peer = Recorded()
    link = await sctp.connect(Address(*plain_server.getsockname()), peer)
    with plain_server.accept()[0] as far:
        pdus = [bytes([n]) * 50_000 for n in range(40)]  # More than the kernel's buffers hold
        for pdu in pdus:
            link.send(pdu)
        for pdu in pdus:
            data, flags = b"", 0
            while not flags & socket.MSG_EOR:
                part, ((_, _, info),), flags, _ = await asyncio.to_thread(far.recvmsg, 2**16, 256)
                data += part
            assert (data, struct.unpack_from(">I", info, 8)) == (pdu, (70,))

        sent = [b"a", b"b" * 150_000, b"c"]
        await asyncio.to_thread(lambda: [far.send(pdu) for pdu in sent])
        await eventually(lambda: peer.pdus == sent)
    await eventually(lambda: peer.link is None)


async def test_a_termination_that_never_answers_is_named(plain_server, monkeypatch, caplog):
    monkeypatch.setattr("honor_bridge.dialing.SETUP_TIMEOUT_S", 0.1)
    address = Address(*plain_server.getsockname())
    async with running(lambda run: ParkedRan(), e2term=address, speed=1):
        await eventually(lambda: f"{address} did not answer E2 setup in E2AP 2.03" in caplog.text)


async def test_a_refused_setup_is_named(plain_server, caplog):
    address = Address(*plain_server.getsockname())
    async with running(lambda run: ParkedRan(), e2term=address, speed=1):
        with (await asyncio.to_thread(plain_server.accept))[0] as far:
            far.send(e2ap.encode(m.SetupFailure(m.UNSPECIFIED, 60)))
            await eventually(lambda: "refused E2 setup (misc: unspecified)" in caplog.text)


async def test_an_xapp_subscribes_through_flexric():
    async with running(lambda run: ParkedRan(), ric="flexric", e42_sctp=True, speed=0.2) as bridge:
        # With the clock of lock step, the xApp waits for this slow machine.
        settings = xapp_settings(Road(CELLS), bridge.ports, lock_step=True)
        xapp = Xapp(XappSettings(**settings | {"e42_transport": "sctp"}, policy="threshold"))
        stop = asyncio.Event()
        task = asyncio.create_task(xapp.run(stop))
        await eventually(lambda: xapp.status()["wire"]["indications"] or task.done())
        stop.set()
        await task
        assert not any(agent.subscriptions for agent in bridge.network.agents)
        assert bridge.flexric.broker.aborted is None
