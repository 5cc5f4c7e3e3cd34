"""Both ends of E2AP, with nodes of either version."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.rig import CELLS, NODES, Recorded, eventually, probe, running
from honor.cells import Road
from honor.e2 import e2ap
from honor.e2.e2ap import messages as m
from honor.e2.transport.link import join
from honor.ric.osc.rmr import Message
from honor_bridge.nodes.network import Network
from honor_bridge.versions import Translator
from support import shared

NS_O_RAN = "gnb_131_313_03300000"


@pytest.fixture(scope="module")
def vectors():
    listed = json.loads(shared("vectors/e2.json").read_text())["vectors"]
    return {vector["name"]: bytes.fromhex(vector["hex"]) for vector in listed}


def node_and_ric():
    (agent, *_), ric = Network(Road(CELLS)).agents, Recorded()
    join(agent, ric)
    return agent, ric


def answer_to(ric, message):
    ric.link.send(message if isinstance(message, bytes) else e2ap.encode(message))
    return e2ap.decode(ric.pdus.pop())


def test_a_node_answers_the_procedures_that_a_real_ric_starts():
    agent, ric = node_and_ric()
    request = m.RequestId(123, 5)
    assert answer_to(ric, m.SubscriptionDeleteRequest(request, 2)).cause == m.REQUEST_ID_UNKNOWN
    assert answer_to(ric, m.ResetRequest(m.UNSPECIFIED, 9)) == m.ResetResponse(9)
    update = answer_to(ric, m.ServiceQuery(((2, 1),), 4))
    assert (update.added, update.transaction) == (agent.node.functions[1:], 4)
    assert answer_to(ric, b"\xff\xff").cause == m.TRANSFER_SYNTAX_ERROR


@given(st.data())
def test_no_damaged_pdu_breaks_a_node_or_the_translator(vectors, data):
    names = sorted(name for name in vectors if name.startswith("e2ap") and "16k" not in name)
    pdu = bytearray(vectors[data.draw(st.sampled_from(names))])
    pdu[data.draw(st.integers(0, len(pdu) - 1))] = data.draw(st.integers(0, 255))

    _, ric = node_and_ric()
    ric.link.send(bytes(pdu))
    node, upgraded = Recorded(), Recorded()
    join(node, Translator(upgraded))
    node.link.send(vectors["e2ap1-setup-request"])
    node.link.send(bytes(pdu))
    upgraded.link.send(bytes(pdu))
    assert all(e2ap.decode(sent) for sent in ric.pdus + upgraded.pdus)
    assert all(e2ap.decode(sent, 1) for sent in node.pdus)


async def test_a_node_that_sets_up_again_replaces_its_dead_association(bridge, xapp):
    await xapp.register()
    await xapp.subscribe()
    earlier, reborn = bridge.network.agents[0], Network(Road(CELLS)).agents[0]
    join(reborn, bridge.ric.termination.new_peer())
    assert (earlier.is_set_up, reborn.is_set_up) == (False, True)
    assert (bridge.status()["nodes"], bridge.status()["subscriptions"]) == (3, 0)


async def test_the_stand_in_follows_a_nodes_reset_and_service_update(bridge, xapp, vectors):
    node = Recorded()
    join(node, bridge.ric.termination.new_peer())
    node.link.send(vectors["e2ap2-setup-request"])
    (name,) = bridge.ric.termination.nodes.keys() - NODES
    statuses = []
    bridge.ric.termination.watchers.append(lambda name, status, setup: statuses.append(status))
    assert answer_to(node, m.ResetRequest(m.UNSPECIFIED, 3)) == m.ResetResponse(3)
    assert statuses == ["UNDER_RESET", "CONNECTED"]

    update = m.ServiceUpdate(added=(m.RanFunction(9, b"x", oid="1.2"),), deleted=((3, 1),))
    assert answer_to(node, update).accepted == ((9, 1),)
    _, record = await xapp.call("GET", f"/v1/nodeb/{name}")
    assert [function["ranFunctionId"] for function in record["gnb"]["ranFunctions"]] == [2, 9]


@pytest.mark.parametrize(
    ("name", "direction"),
    [
        ("subscription-request", "down"),
        ("subscription-delete-request", "down"),
        ("control-request", "down"),
        ("subscription-response", "up"),
        ("indication", "up"),
        ("control-ack", "up"),
    ],
)
def test_translation_gives_the_bytes_of_another_encoder(vectors, name, direction):
    node, ric = Recorded(), Recorded()
    join(node, Translator(ric))
    node.link.send(vectors["e2ap1-setup-request"])
    if direction == "down":
        ric.link.send(vectors[f"e2ap2-{name}"])
        assert node.pdus[-1] == vectors[f"e2ap1-{name}"]
    else:
        node.link.send(vectors[f"e2ap1-{name}"])
        assert ric.pdus[-1] == vectors[f"e2ap2-{name}"]


def test_an_upgraded_setup_has_the_component_that_the_osc_e2_manager_demands(vectors):
    node, ric = Recorded(), Recorded()
    join(node, Translator(ric))
    node.link.send(vectors["nsoran-setup-request-lte"])
    assert e2ap.setup_version(ric.pdus[0]) == 2
    assert e2ap.decode(ric.pdus[0]).components


async def test_an_ns_o_ran_node_outlives_the_xapp_that_first_subscribed(bridge, xapp, vectors):
    node = Recorded()
    join(node, bridge.ric.termination.new_peer())
    node.link.send(vectors["nsoran-setup-request-nr"])
    assert e2ap.decode(node.pdus.pop(), 1).accepted == ((200, 2),)

    def answer(pdu):
        request = e2ap.decode(pdu, 1)
        assert isinstance(request, m.SubscriptionRequest)
        response = e2ap.decode(vectors["nsoran-subscription-response"], 1)
        node.link.send(e2ap.encode(replace(response, request=request.request), 1))

    node.received = answer
    report = e2ap.decode(vectors["nsoran-indication-cucp"], 1)
    await xapp.register()
    for _ in range(2):
        rest_id, instance = await xapp.subscribe(NS_O_RAN, RANFunctionID=200)
        node.link.send(vectors["nsoran-control-reply-xml"])
        node.link.send(vectors["nsoran-indication-cucp"])
        message = (await eventually(lambda: xapp.messages)).pop()
        request = m.RequestId(123, instance["E2EventInstanceId"])
        assert e2ap.decode(message.payload) == replace(report, request=request)
        await xapp.call("DELETE", f"/ric/v1/subscriptions/{rest_id}")
        await eventually(lambda: not bridge.status()["subscriptions"])
        node.link.send(vectors["nsoran-indication-cucp"])
    assert (xapp.messages, bridge.status()["dropped"]) == ([], {})

    del node.received
    upgraded = e2ap.translate(vectors["nsoran-control-request"], 1, 2)
    xapp.rmr.send(Message(12040, upgraded, NS_O_RAN))
    assert await eventually(lambda: node.pdus) == [vectors["nsoran-control-request"]]


async def test_a_link_with_faults_fits_between_nodes_and_ric(ran):
    class LosingIndications:
        def __init__(self, ric):
            self.ric, self.opened, self.closed = ric, ric.opened, ric.closed

        def received(self, pdu):
            if not isinstance(e2ap.decode(pdu), m.Indication):
                self.ric.received(pdu)

    def connect(node, ric):
        join(node, LosingIndications(ric) if node.name == NODES[1] else ric)

    async with running(lambda run: ran, connect) as bridge, probe(bridge) as xapp:
        await xapp.watch_all()
        assert [message.meid for message in await xapp.slot()] == NODES[::2]
