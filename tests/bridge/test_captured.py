"""The stand-in, put through exchanges that were captured on the real OSC services."""

import asyncio
import json

import pytest

from bridge.rig import NODES, A, Recorded, eventually, probe
from honor.e2 import e2ap
from honor.e2.e2ap import messages as m
from honor.e2.node import Node
from honor.e2.transport.link import join
from honor.ric.osc.rmr import Message, MessageType
from support import shared

PATH = "/ric/v1/subscriptions"
SUBSCRIBE, SUBSCRIBED, DELETE, DELETED = 12010, 12011, 12020, 12021


def captured(group):
    return json.loads(shared("vectors/osc-exchanges.json").read_text())[group]["exchanges"]


@pytest.fixture
async def xapp(bridge):
    async with probe(bridge) as xapp:
        ports = [{"rxMessages": ["A1_POLICY_REQ"], "policies": [20100]}]
        await xapp.register(config=json.dumps({"messaging": {"ports": ports}}))
        await eventually(lambda: xapp.rmr.has_routes)
        yield xapp


class SubscriptionReplay:
    """Plays the xApp and the first node. Where the real ids were equal, ours must be."""

    def __init__(self, bridge, xapp):
        self.xapp, self.node, self.ids, self.asked = xapp, Recorded(), {0: 0}, {}
        join(self.node, bridge.ric.termination.new_peer())
        self.node.link.send(e2ap.encode(Node((A,)).setup_request()))
        self.node.pdus.clear()

    def same(self, theirs, ours):
        assert self.ids.setdefault(theirs, ours) == ours
        assert len(set(self.ids.values())) == len(self.ids)

    async def play(self, exchanges):
        for one in exchanges:
            async with asyncio.timeout(10):
                await (self.rest(one) if "request" in one else self.e2(one))

    async def e2(self, one):
        if one["mtype"] in (SUBSCRIBE, DELETE):
            request = e2ap.decode((await eventually(lambda: self.node.pdus)).pop(0))
            real = e2ap.decode(bytes.fromhex(one["payload_hex"]))
            assert type(request) is type(real)
            assert getattr(request, "actions", None) == getattr(real, "actions", None)
            self.same(one["sub_id"], request.request.instance)
            self.asked[one["mtype"]] = request.request
        elif one["mtype"] == SUBSCRIBED:
            self.answer(m.SubscriptionResponse(self.asked[SUBSCRIBE], 2, (1, 2)))
        elif one["mtype"] == DELETED:
            self.answer(m.SubscriptionDeleteResponse(self.asked[DELETE], 2))

    def answer(self, message):
        self.node.link.send(e2ap.encode(message))

    async def rest(self, one):
        method, path = one["request"].split()
        body = json.loads(one["body"] or "null")
        if one["to"] == "honor":
            ours = (await eventually(lambda: self.xapp.notifications)).pop(0)
            self.same(body["SubscriptionId"], ours["SubscriptionId"])
            (real,), (got,) = body["SubscriptionInstances"], ours["SubscriptionInstances"]
            self.same(real.pop("E2EventInstanceId"), got.pop("E2EventInstanceId"))
            assert got.pop("ErrorCause")[:8] == real.pop("ErrorCause")[:8]
            assert got == real
        elif (method, path) == ("POST", PATH):
            body["ClientEndpoint"] = self.xapp.subscription()["ClientEndpoint"]
            status, answer = await self.xapp.call(method, path, body)
            assert status == one["status"]
            self.same(json.loads(one["response"])["SubscriptionId"], answer["SubscriptionId"])
        elif method == "DELETE":
            ours = f"{PATH}/{self.ids[path.rpartition('/')[2]]}"
            assert (await self.xapp.call(method, ours))[0] == one["status"]
        elif path == PATH:
            real = [s for s in json.loads(one["response"]) if s["Meid"] == NODES[0]]
            assert await self.listed() == [self.ids[s["SubscriptionId"]] for s in real]

    async def listed(self):
        return [s["SubscriptionId"] for s in (await self.xapp.call("GET", PATH))[1]]


async def test_a_request_repeated_during_its_deletion_can_never_be_deleted(bridge, xapp):
    replay, exchanges = SubscriptionReplay(bridge, xapp), captured("fault_2_orphans")
    await replay.play(exchanges)
    await replay.play([next(one for one in exchanges if "DELETE" in one.get("request", ""))])
    assert (len(await replay.listed()), replay.node.pdus) == (1, [])


async def test_a_repeated_request_with_two_actions_subscribes_twice_under_one_id(bridge, xapp):
    replay = SubscriptionReplay(bridge, xapp)
    await replay.play(captured("fault_6_crash_without_redis"))
    assert len(await replay.listed()) == 2


async def test_a_route_outlives_a_deletion_that_ends_after_deregistration(bridge, xapp):
    exchanges = captured("fault_5_route_leak")
    assert (exchanges[-1]["to"], exchanges[-1]["status"]) == ("rtmgr", 204)  # It refused.
    replay, subscription = SubscriptionReplay(bridge, xapp), captured("fault_2_orphans")
    await replay.play(subscription[:6])  # Up to the node's request to delete.
    await xapp.call("POST", "/ric/v1/deregister", {"appName": "probe", "appInstanceName": "probe"})
    await replay.play([{"mtype": DELETED}])
    await eventually(lambda: not bridge.status()["subscriptions"])
    assert "mse|12050" not in bridge.ric.routing.table()
    await xapp.register()
    assert "mse|12050" in bridge.ric.routing.table()


def with_parsed_payload(request):
    fields = json.loads(request)
    return fields | {"payload": json.loads(fields["payload"] or "null")}


async def play_a1(xapp, exchanges):
    for one in exchanges:
        if "request" in one:
            status, answer = await xapp.call(
                *one["request"].split(), json.loads(one["body"] or "null")
            )
            assert status == one["status"], one["request"]
            if status == 200:
                real = json.loads(one["response"])
                assert sorted(answer) == sorted(real) if type(real) is list else answer == real
        elif one["mtype"] == MessageType.A1_POLICY_REQ:
            ours = (await eventually(lambda: xapp.messages)).pop(0)
            assert with_parsed_payload(ours.payload) == with_parsed_payload(one["payload_text"])
        else:
            xapp.rmr.send(Message(one["mtype"], one["payload_text"].encode()))
            await asyncio.sleep(0.05)


async def test_a_type_with_a_backtick_takes_no_policy_and_one_without_does(xapp):
    await play_a1(xapp, captured("fault_1_backtick") + captured("a1_working"))


async def test_a_restarted_mediator_loses_a_change_and_keeps_the_old_status(bridge, xapp):
    exchanges = captured("fault_4_lost_policy")
    await play_a1(xapp, [captured("a1_working")[2], *exchanges[:3]])
    bridge.ric.a1.restart()
    await play_a1(xapp, exchanges[3:])
    status = await xapp.call("GET", "/A1-P/v2/policytypes/20100/policies/mode/status")
    assert (status[1], xapp.messages) == ({"enforceStatus": "ENFORCED"}, [])
