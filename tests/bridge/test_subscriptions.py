"""The subscription manager, held to what the OSC's does."""

import asyncio
import io

import pytest

from bridge.rig import NODES, Recorded, eventually, probe, report_action
from honor.cells import simulated_cell
from honor.e2 import e2ap
from honor.e2.e2ap import messages as m
from honor.e2.node import Node
from honor.e2.transport.link import join

PATH = "/ric/v1/subscriptions"
STRANGER = "gnb_001_001_00000009"


@pytest.fixture
async def xapp(xapp):
    assert await xapp.register() == 201
    return xapp


@pytest.fixture
def stranger(bridge):
    """A node that sets up and then says only what the test has it say."""
    node = Recorded()
    join(node, bridge.ric.termination.new_peer())
    node.link.send(e2ap.encode(Node((simulated_cell(8),)).setup_request()))
    node.pdus.clear()
    return node


async def test_one_id_names_the_notification_the_e2_request_and_the_rmr_route(xapp):
    ids = await xapp.watch_all()
    messages = await xapp.slot()
    assert [message.sub_id for message in messages] == ids
    assert [e2ap.decode(x.payload).request for x in messages] == [m.RequestId(123, i) for i in ids]
    assert {message.trace_bytes for message in messages} == {200}
    assert xapp.notifications[0]["SubscriptionInstances"] == [
        {
            "XappEventInstanceId": 7,
            "E2EventInstanceId": ids[0],
            "ErrorSource": "E2Node",
            "ErrorCause": " ",
        }
    ]


@pytest.mark.parametrize(
    ("changes", "status"),
    [
        ({"Meid": "gnb_001_001_000000ff"}, 503),
        ({"SubscriptionId": "unknown"}, 404),
        ({"RANFunctionID": None, "ran_function_id": 2}, 422),  # As ricxappframe 3.2.2 sends it
        ({"RANFunctionID": None, "ranfunctionid": 2}, 201),
        ({"RANFunctionID": "2"}, 400),
        ({"RANFunctionID": 4096}, 422),
        ({"E2SubscriptionDirectives": {"RMRRoutingNeeded": True}}, 400),
        ({"E2SubscriptionDirectives": {"E2TimeoutTimerValue": 11}}, 422),
        ({"ClientEndpoint": {"HTTPPort": 1, "RMRPort": 1}}, 400),
        ({"ClientEndpoint": {"Host": "127.0.0.1|x", "HTTPPort": 1, "RMRPort": 1}}, 400),
    ],
)
async def test_the_answer_to_a_request(xapp, changes, status):
    assert (await xapp.call("POST", PATH, xapp.subscription(**changes)))[0] == status


@pytest.mark.parametrize(
    ("data", "content_type", "status"),
    [
        (b"{}", "text/plain", 415),
        (b"{", "application/json", 400),
        (b"[]", "application/json", 400),
        (b"[" * 100_000, "application/json", 400),
        (b" " * (2**20 + 1), "application/json", 413),
    ],
    ids=["type", "cut", "list", "deep", "large"],
)
async def test_a_body_that_is_no_request(xapp, data, content_type, status):
    headers = {"Content-Type": content_type}
    async with xapp.http.post(xapp.url + PATH, data=io.BytesIO(data), headers=headers) as response:
        assert response.status == status


@pytest.mark.parametrize(
    ("changes", "source"),
    [
        ({"RANFunctionID": 9}, "E2Node"),
        ({"actions": [report_action("RRU.PrbTotDl")]}, "E2Node"),
        ({"actions": [report_action() | {"ActionDefinition": [0] * 1025}]}, "ASN1"),
        ({"actions": [report_action(action_id=n) for n in range(17)]}, "ASN1"),
        ({"actions": [report_action(), {"ActionID": 2, "ActionType": "policy"}]}, "SUBMGR"),
    ],
)
async def test_a_failure_comes_in_the_notification(xapp, changes, source):
    _, instance = await xapp.subscribe(**changes)
    assert (instance["E2EventInstanceId"], instance["ErrorSource"]) == (0, source)
    assert await xapp.call("GET", PATH) == (200, [])


async def test_a_refused_action_beside_an_admitted_one(xapp):
    _, instance = await xapp.subscribe(actions=[report_action(), report_action("Other", 2)])
    assert instance["E2EventInstanceId"] > 0
    assert "partially accepted" in instance["ErrorCause"]


async def test_an_xapp_must_register_first(bridge):
    async with probe(bridge) as unknown:
        _, instance = await unknown.subscribe()
    assert (instance["E2EventInstanceId"], instance["ErrorSource"]) == (0, "RTMGR")
    assert not bridge.network.agents[0].subscriptions


async def test_directives_without_routing_give_no_route(bridge, xapp):
    _, instance = await xapp.subscribe(E2SubscriptionDirectives={"E2TimeoutTimerValue": 2})
    assert instance["E2EventInstanceId"] > 0
    assert "mse|12050" not in bridge.ric.routing.table()


async def test_a_repeat_keeps_its_ids_and_one_deletion_ends_it(bridge, xapp):
    first = await xapp.subscribe()
    assert await xapp.subscribe() == first
    assert await xapp.subscribe(SubscriptionId=first[0]) == first
    for _ in range(2):
        assert (await xapp.call("DELETE", f"{PATH}/{first[0]}"))[0] == 204
    await eventually(lambda: not bridge.network.agents[0].subscriptions)
    assert "mse|12050" not in bridge.ric.routing.table()


async def test_equal_subscriptions_of_two_xapps_are_one_at_the_node(bridge, xapp):
    async with probe(bridge, "other") as other:
        await other.register()
        rest_id, instance = await other.subscribe()
        assert (await xapp.watch_all())[0] == instance["E2EventInstanceId"]
        assert (await other.slot())[0].payload == (await xapp.slot())[0].payload
        await other.call("DELETE", f"{PATH}/{rest_id}")
    xapp.finish_slot()
    assert [message.meid for message in await xapp.slot()] == NODES


async def test_a_notification_is_repeated_until_it_gets_exactly_200(xapp, monkeypatch):
    monkeypatch.setattr("honor_bridge.ric.subscriptions.NOTIFY_RETRY_S", 0)
    xapp.notification_statuses += [201, 204]
    await xapp.subscribe()
    await eventually(lambda: len(xapp.notifications) == 3)


async def test_a_notification_leaves_the_xapp_time_to_read_the_201(xapp, monkeypatch):
    monkeypatch.undo()
    clock = asyncio.get_running_loop().time
    start = clock()
    await xapp.subscribe()
    assert clock() - start >= 0.2


async def test_while_a_request_is_under_way(xapp, stranger):
    body = xapp.subscription(STRANGER, E2SubscriptionDirectives={"E2TimeoutTimerValue": 10})
    _, first = await xapp.call("POST", PATH, body)
    status, repeat = await xapp.call("POST", PATH, body)
    assert status == 201
    assert repeat["SubscriptionId"] != first["SubscriptionId"]
    assert (await xapp.call("DELETE", f"{PATH}/{first['SubscriptionId']}"))[0] == 400

    request = e2ap.decode((await eventually(lambda: stranger.pdus))[0])
    stranger.link.send(e2ap.encode(m.SubscriptionResponse(request.request, 2, (1,))))
    (notification,) = await eventually(lambda: xapp.notifications)
    assert notification["SubscriptionId"] == first["SubscriptionId"]


async def test_a_silent_node_is_asked_again_then_told_to_delete(xapp, stranger, monkeypatch):
    monkeypatch.setattr("honor_bridge.ric.registry.DELETE_TIMEOUT_S", 0)
    directives = {"E2TimeoutTimerValue": 1, "E2RetryCount": 1}
    _, instance = await xapp.subscribe(STRANGER, E2SubscriptionDirectives=directives)
    assert (instance["E2EventInstanceId"], instance["TimeoutType"]) == (0, "E2-Timeout")
    kinds = [type(e2ap.decode(pdu)) for pdu in stranger.pdus]
    assert kinds == [m.SubscriptionRequest] * 2 + [m.SubscriptionDeleteRequest] * 2


async def test_a_subscription_made_across_a_nodes_return_can_be_deleted(bridge, xapp, monkeypatch):
    monkeypatch.undo()
    _, answer = await xapp.call("POST", PATH, xapp.subscription())
    bridge.ric.termination.nodes[NODES[0]].link.close()
    join(bridge.network.agents[0], bridge.ric.termination.new_peer())
    await eventually(lambda: xapp.notifications)
    await xapp.call("DELETE", f"{PATH}/{answer['SubscriptionId']}")
    await eventually(lambda: not bridge.status()["subscriptions"])


async def test_a_node_that_drops_loses_its_subscriptions_and_no_one_is_told(bridge, xapp):
    rest_id, _ = await xapp.subscribe()
    bridge.ric.termination.nodes[NODES[0]].link.close()
    assert await xapp.call("GET", PATH) == (200, [])
    assert (await xapp.call("POST", PATH, xapp.subscription()))[0] == 503

    join(bridge.network.agents[0], bridge.ric.termination.new_peer())
    assert (await xapp.call("POST", PATH, xapp.subscription(SubscriptionId=rest_id)))[0] == 404
    assert len(xapp.notifications) == 1
    assert (await xapp.subscribe())[1]["E2EventInstanceId"] > 0
