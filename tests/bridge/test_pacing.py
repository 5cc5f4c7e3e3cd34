"""What an xApp sees of a slot, in lock step and in real time."""

import asyncio

import pytest

from bridge.rig import NODES, A, B, C, ParkedRan, control, eventually, probe, running
from honor.e2 import e2ap, kpm, rc
from honor.e2.e2ap import messages as m
from honor.ric.osc.rmr import MessageType
from honor_bridge.nodes.traffic import Traffic
from honor_bridge.settings import AtEnd


def decoded(messages):
    return [e2ap.decode(message.payload) for message in messages]


async def test_lock_step_waits_for_every_subscription_and_each_health_reply(bridge, ran, xapp):
    await xapp.register()
    for node in NODES[:2]:
        await xapp.subscribe(node)
    await asyncio.sleep(0.2)
    assert ran.associations == []

    await xapp.subscribe(NODES[2])
    first = await xapp.slot()
    assert [(message.mtype, message.meid) for message in first] == [(12050, n) for n in NODES]
    await asyncio.sleep(0.2)
    assert len(ran.associations) == 1

    xapp.finish_slot()
    stamps = [kpm.decode_header(i.header) for i in decoded([first[0], (await xapp.slot())[0]])]
    assert kpm.ntp_time_ms(stamps[1]) - kpm.ntp_time_ms(stamps[0]) == 100


async def test_a_swap_is_held_to_the_step_and_answered_before_the_next_reports(ran, xapp):
    one, two, _ = await xapp.watch_all()
    await xapp.slot()
    xapp.send_control(NODES[0], control(1, B, m.RequestId(1, one), call_process=b"x"))
    xapp.send_control(NODES[1], control(2, A, m.RequestId(2, two)))
    xapp.finish_slot()
    messages = await xapp.slot()
    assert ran.associations == [{}, {1: (B,), 2: (A,)}]
    assert [(x.mtype, x.sub_id) for x in messages[:2]] == [(12041, one), (12041, two)]
    assert decoded(messages[:2]) == [
        m.ControlAcknowledge(m.RequestId(1, one), 3, b"x"),
        m.ControlAcknowledge(m.RequestId(2, two), 3),
    ]


async def test_bad_controls_get_failures_and_never_reach_the_simulator(bridge, ran, xapp):
    await xapp.watch_all()
    await xapp.slot()
    garbage = m.ControlRequest(m.RequestId(1, 0), 3, b"\xff", b"\xff")
    cluster = control(1, C, m.RequestId(2, 0), rc.Service.ADD)
    for request in garbage, cluster, control(1, B, m.RequestId(3, 0)):
        xapp.send_control(NODES[0], request)
    xapp.finish_slot()
    answers = decoded(await xapp.slot())[:3]
    assert [(answer.request.requestor, answer.cause) for answer in answers] == [
        (1, m.CONTROL_MESSAGE_INVALID),
        (2, m.ACTION_NOT_SUPPORTED),
        (3, m.CONTROL_FAILED_TO_EXECUTE),
    ]
    assert ran.associations == [{}, {}]
    assert bridge.status()["wire"]["controls_failed"] == 3


async def test_moves_that_the_simulator_refuses_fail_and_the_run_goes_on(ran, xapp):
    def step(association):
        if association:
            raise ValueError("the vehicle is in a handover")
        return ParkedRan.step(ran, association)

    ran.step = step
    await xapp.watch_all()
    await xapp.slot()
    xapp.send_control(NODES[0], control(1, C, m.RequestId(1, 0)))
    xapp.finish_slot()
    assert [message.mtype for message in await xapp.slot()] == [12042, 12050, 12050, 12050]


async def test_a_control_that_asks_for_no_ack_is_made_in_silence(ran, xapp):
    await xapp.watch_all()
    await xapp.slot()
    xapp.send_control(NODES[0], control(1, C, m.RequestId(1, 0), ack="noAck"))
    xapp.finish_slot()
    assert {message.mtype for message in await xapp.slot()} == {12050}
    assert ran.serving[1] == (C,)


async def test_the_nodes_of_a_clustered_road_take_additions_and_releases():
    ran = ParkedRan(cluster_size=2)
    async with running(lambda run: ran) as bridge, probe(bridge) as xapp:
        await xapp.watch_all()
        await xapp.slot()
        for service, serving in (rc.Service.ADD, (A, C)), (rc.Service.RELEASE, (A,)):
            xapp.send_control(NODES[0], control(1, C, m.RequestId(1, 0), service))
            xapp.finish_slot()
            assert (await xapp.slot())[0].mtype == MessageType.RIC_CONTROL_ACK
            assert ran.serving[1] == serving


async def test_the_last_slots_controls_are_answered_and_later_ones_refused():
    async with running(lambda run: ParkedRan(slots=1)) as bridge, probe(bridge) as xapp:
        await xapp.watch_all()
        await xapp.slot()
        xapp.send_control(NODES[0], control(1, C, m.RequestId(1, 0)))
        xapp.finish_slot()
        assert [message.mtype for message in await xapp.slot()] == [12041]
        xapp.finish_slot()
        await eventually(lambda: bridge.state == "finished")
        xapp.send_control(NODES[2], control(1, A, m.RequestId(2, 0)))
        await eventually(lambda: xapp.received(MessageType.RIC_CONTROL_FAILURE))


async def test_lock_step_goes_on_with_an_xapp_that_takes_over(bridge, ran, xapp):
    await xapp.watch_all()
    await xapp.slot()
    await xapp.call("POST", "/ric/v1/deregister", {"appName": "probe", "appInstanceName": "probe"})
    async with probe(bridge, "successor") as successor:
        await successor.watch_all()
        assert len(await successor.slot()) == 3
    assert len(ran.associations) == 2


async def test_real_time_needs_no_reply_and_is_never_faster_than_asked(monkeypatch):
    monkeypatch.setattr("honor_bridge.bridge.STRAGGLERS_S", 0)
    clock = asyncio.get_running_loop().time
    async with running(lambda run: ParkedRan(20), speed=4) as bridge, probe(bridge) as xapp:
        await xapp.register()
        start = clock()
        await xapp.subscribe(NODES[1])
        await eventually(lambda: bridge.state == "finished" and len(xapp.messages) == 20)
        assert clock() - start >= 20 * 0.1 / 4
        assert {(message.mtype, message.meid) for message in xapp.messages} == {(12050, NODES[1])}


async def test_repeated_traffic_keeps_slots_and_vehicles_rising():
    runs = []
    traffic = Traffic(ParkedRan(2), lambda run: runs.append(run) or ParkedRan(2))
    seen = [await traffic.step({}) for _ in range(5)]
    assert [snapshot.slot for snapshot in seen] == [1, 2, 3, 4, 5]
    assert [snapshot.vehicles[0].vehicle for snapshot in seen] == [1, 1, 3, 3, 5]
    assert (await traffic.step({5: (C,)})).vehicles[0].serving == (C,)
    assert (runs, traffic.runs_finished) == ([1, 2], 2)


class DyingRan(ParkedRan):
    def step(self, association):
        raise ConnectionError("gone")


async def test_only_endless_traffic_outlives_its_simulator(monkeypatch):
    monkeypatch.setattr("honor_bridge.nodes.traffic.RETRY_S", 0)
    with pytest.raises(ConnectionError):
        await Traffic(DyingRan()).step({})

    attempts = iter([None, DyingRan(), None, None, ParkedRan()])

    def open_run(run):
        return next(attempts) or DyingRan().step({})

    async with running(open_run, at_end=AtEnd.REPEAT) as bridge, probe(bridge) as xapp:
        await xapp.watch_all()
        assert len(await xapp.slot()) == 3
