"""The app manager, routing manager, E2 manager and A1 mediator, held to what the OSC's do."""

import base64
import json
import socket

import pytest

from bridge.rig import NODES, POLICY_TYPE, C, control, eventually, probe, running
from honor.e2 import f1
from honor.e2.e2ap import messages as m
from honor.e2.names import node_name
from honor.ric.osc.rmr import Message, MessageType

TYPE_PATH = f"/A1-P/v2/policytypes/{POLICY_TYPE}"
POLICY_PATH = f"{TYPE_PATH}/policies/night"
SCHEMA = {"type": "object", "properties": {"cap": {"type": "integer"}}}
TYPE = {"name": "n", "description": "d", "policy_type_id": POLICY_TYPE, "create_schema": SCHEMA}


async def test_registration_brings_routes_and_deregistration_ends_it(bridge, xapp):
    assert await xapp.register(appVersion="1.2.3") == 201
    await eventually(lambda: xapp.rmr.has_routes)
    assert xapp.rmr.routes.targets(12040, meid=NODES[1]) == [bridge.ric.rmr.source]
    assert xapp.rmr.routes.targets(12040, meid="gnb_other") == []
    _, (listed,) = await xapp.call("GET", "/ric/v1/xapps")
    assert (listed["name"], listed["version"]) == ("probe", "1.2.3")
    assert listed["instances"][0]["policies"] == [POLICY_TYPE]

    names = {"appName": "probe", "appInstanceName": "probe"}
    assert (await xapp.call("POST", "/ric/v1/deregister", names))[0] == 204
    assert (await xapp.call("POST", "/ric/v1/deregister", names))[0] == 400
    assert await xapp.call("GET", "/ric/v1/xapps") == (200, [])


@pytest.mark.parametrize(
    ("changes", "status"),
    [
        ({"config": None, "configPath": "/ric/v1/config"}, 201),
        ({"config": None, "configPath": "/absent"}, 400),
        ({"config": {"messaging": {}}}, 400),
        ({"config": "{"}, 400),
        ({"rmrEndpoint": "127.0.0.1"}, 400),
        ({"httpEndpoint": None}, 422),
    ],
)
async def test_the_answer_to_a_registration(xapp, monkeypatch, changes, status):
    monkeypatch.setattr("honor_bridge.ric.apps.CONFIG_RETRY_S", 0)
    assert await xapp.register(**changes) == status


async def test_a_descriptor_without_messages_gets_no_route_for_controls(xapp):
    await xapp.register(config="{}")
    await eventually(lambda: xapp.rmr.has_routes)
    assert xapp.rmr.routes.targets(12040, meid=NODES[0]) == []


async def test_a_subscription_comes_as_an_update_and_a_lost_node_as_a_full_table(bridge, xapp):
    await xapp.register()
    address = next(iter(bridge.ric.apps.instances.values())).address
    await eventually(lambda: bridge.ric.routing.is_current(address))
    tables, load = [], xapp.rmr.routes.load
    xapp.rmr.routes.load = lambda text: tables.append(text) or load(text)

    sub_id = (await xapp.subscribe())[1]["E2EventInstanceId"]
    await eventually(lambda: bridge.ric.routing.is_current(address))
    assert tables[-1].startswith(f"updatert|start\nmse|12050|{sub_id}|{xapp.rmr.source}\n")
    bridge.ric.termination.nodes[NODES[0]].link.close()
    await eventually(lambda: tables[-1].startswith("newrt|start"))
    assert NODES[0] not in tables[-1]


async def test_of_two_xapps_the_last_gets_answers_that_name_no_subscription(bridge, xapp):
    own, *_ = await xapp.watch_all()
    await xapp.slot()
    async with probe(bridge, "later") as later:
        await later.register()
        for instance in 0, own:
            xapp.send_control(NODES[0], control(9, C, m.RequestId(1, instance)))
        xapp.finish_slot()
        assert [x.sub_id for x in await xapp.slot() if x.mtype == 12042] == [own]
        (stray,) = await eventually(lambda: later.received(12042))
        assert stray.sub_id == 0


async def test_a_control_for_an_unknown_node_is_logged_with_the_known_ones(bridge, xapp, caplog):
    xapp.rmr.send_to(bridge.ric.rmr.source, Message(12040, b"", "gnb_typo"))
    await eventually(lambda: bridge.status()["dropped"] == {"unknown_node": 1})
    assert "'gnb_typo'; the nodes are: " + ", ".join(NODES) in caplog.text


async def test_service_names_are_handed_out_and_never_looked_up(ran, monkeypatch):
    look_up = socket.getaddrinfo

    def loopback_only(host, *arguments, **options):
        assert host == "127.0.0.1"
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    name = "service-ricxapp-probe-rmr.ricxapp"
    async with (
        running(lambda run: ran, service_names="127.0.0.1") as bridge,
        probe(bridge, rmr_host=name) as xapp,
    ):
        await xapp.register()
        assert (await xapp.call("GET", "/ric/v1/xapps"))[1][0]["instances"][0]["ip"] == name
        assert (await xapp.subscribe(host="127.0.0.1"))[1]["ErrorSource"] == "RTMGR"
        for node in NODES:
            await xapp.subscribe(node, host="service-ricxapp-probe-http.ricxapp")
        assert len(await xapp.slot()) == 3
        assert xapp.rmr.routes.targets(12040, meid=NODES[0])


async def test_with_seed_routes_an_unregistered_xapp_is_served(ran):
    async with running(lambda run: ran, seed_routes=True) as bridge, probe(bridge) as xapp:
        xapp.rmr.routes.load(
            f"newrt|start\nrte|12040|{bridge.ric.rmr.source}\nnewrt|end", seed=True
        )
        for node in NODES:
            await xapp.subscribe(node)
        await xapp.slot()
        xapp.send_control(NODES[0], control(1, C, m.RequestId(1, 0)))
        xapp.finish_slot()
        assert (await xapp.slot())[0].mtype == MessageType.RIC_CONTROL_ACK
        assert not xapp.rmr.routes.pushed


async def test_the_e2_manager_writes_nodes_as_protobuf_json(bridge, xapp):
    _, states = await xapp.call("GET", "/v1/nodeb/states")
    assert states[2] == {
        "inventoryName": NODES[2],
        "globalNbId": {"plmnId": "00F110", "nbId": "0" * 30 + "11"},
        "connectionStatus": "CONNECTED",
    }
    _, node = await xapp.call("GET", f"/v1/nodeb/{NODES[2]}")
    monitor = node["gnb"]["ranFunctions"][0]
    assert (monitor["ranFunctionId"], monitor["ranFunctionOid"]) == (2, "1.3.6.1.4.1.53148.1.3.2.2")
    assert b"ORAN-E2SM-KPM" in bytes.fromhex(monitor["ranFunctionDefinition"])
    part = base64.b64decode(node["gnb"]["nodeConfigs"][0]["e2nodeComponentRequestPart"])
    assert list(f1.served_cells(bytes.fromhex(part.decode()))) == [C]
    assert (await xapp.call("GET", "/v1/nodeb/gnb_other"))[0] == 404

    bridge.ric.termination.nodes[NODES[2]].link.close()
    _, state = await xapp.call("GET", f"/v1/nodeb/states/{NODES[2]}")
    assert state["connectionStatus"] == "DISCONNECTED"


@pytest.mark.parametrize(
    ("node", "name"),
    [
        (m.NodeId(bytes.fromhex("00f110"), 0x19B, 22, du_id=0), "gnbd_001_001_00019b_0"),
        (m.NodeId(bytes.fromhex("00f110"), 0x19B, 22, cu_up_id=26), "gnbc_001_001_00019b_1a"),
        (m.NodeId(b"111", 0x3300000, 28), "gnb_131_313_03300000"),
        (m.NodeId(bytes.fromhex("02f829"), 1, 20, "eNB"), "enB_macro_208_092_000001"),
    ],
)
def test_node_names(node, name):
    assert node_name(node) == name


async def next_policy(xapp):
    (message,) = await eventually(lambda: xapp.received(MessageType.A1_POLICY_REQ))
    xapp.messages.remove(message)
    assert message.sub_id == POLICY_TYPE
    return json.loads(message.payload)


async def status_after(xapp, **changes):
    """The policy's status once the mediator has read this response. A query shows when."""
    response = {"policy_type_id": POLICY_TYPE, "policy_instance_id": "night", "handler_id": "h"}
    xapp.rmr.send(Message(MessageType.A1_POLICY_RESP, json.dumps(response | changes).encode()))
    xapp.rmr.send(Message(MessageType.A1_POLICY_QUERY, b'{"policy_type_id": %d}' % POLICY_TYPE))
    assert (await next_policy(xapp))["operation"] == "CREATE"
    return (await xapp.call("GET", f"{POLICY_PATH}/status"))[1]["enforceStatus"]


async def test_a_policy_from_creation_to_deletion(xapp):
    await xapp.register()
    await eventually(lambda: xapp.rmr.has_routes)
    assert (await xapp.call("PUT", TYPE_PATH, TYPE))[0] == 201
    assert (await xapp.call("PUT", POLICY_PATH, {"cap": 3}))[0] == 202
    assert await next_policy(xapp) == {
        "operation": "CREATE",
        "policy_type_id": str(POLICY_TYPE),
        "policy_instance_id": "night",
        "payload": '{"cap": 3}',
    }
    assert await status_after(xapp, status="OK", policy_type_id=str(POLICY_TYPE)) == "NOT_ENFORCED"
    assert await status_after(xapp, status="OK") == "ENFORCED"
    assert await status_after(xapp, status="ERROR") == "NOT_ENFORCED"

    await xapp.call("PUT", POLICY_PATH, {"cap": 4})
    assert (await next_policy(xapp))["operation"] == "UPDATE"
    assert await xapp.call("GET", POLICY_PATH) == (200, {"cap": 4})
    assert await xapp.call("GET", f"{TYPE_PATH}/policies") == (200, ["night"])
    assert (await xapp.call("DELETE", TYPE_PATH))[0] == 400
    assert (await xapp.call("DELETE", POLICY_PATH))[0] == 202
    deletion = await next_policy(xapp)
    assert (deletion["operation"], deletion["payload"]) == ("DELETE", "")
    assert (await xapp.call("DELETE", TYPE_PATH))[0] == 204
    assert await xapp.call("GET", "/A1-P/v2/policytypes") == (200, [])


async def test_what_the_mediator_refuses(xapp):
    assert (await xapp.call("PUT", POLICY_PATH, {}))[0] == 503
    assert (await xapp.call("PUT", TYPE_PATH, TYPE | {"policy_type_id": 1}))[0] == 400
    assert (await xapp.call("PUT", TYPE_PATH, TYPE | {"name": None}))[0] == 422
    assert (await xapp.call("PUT", "/A1-P/v2/policytypes/0", TYPE))[0] == 422
    assert [(await xapp.call("PUT", TYPE_PATH, TYPE))[0] for _ in range(2)] == [201, 400]
    status, answer = await xapp.call("PUT", POLICY_PATH, {"cap": "many"})
    assert (status, answer["message"]) == (400, "$.cap: 'many' is not of type 'integer'")
    assert (await xapp.call("GET", POLICY_PATH))[0] == 404


async def test_a_schemas_reference_is_never_fetched(xapp):
    served = f"http://127.0.0.1:{xapp.http_port}/ric/v1/config"
    await xapp.call("PUT", TYPE_PATH, TYPE | {"create_schema": {"$ref": served}})
    status, answer = await xapp.call("PUT", POLICY_PATH, {})
    assert (status, "schema is broken" in answer["message"]) == (400, True)


async def test_a_dead_xapp_is_logged_once_and_not_for_each_report(ran, caplog):
    async with running(lambda run: ran, speed=20) as bridge:
        async with probe(bridge) as xapp:
            await xapp.watch_all()
        await eventually(lambda: bridge.status()["dropped"].get("undelivered", 0) > 30)
    assert caplog.text.count(f"No RMR connection to {xapp.rmr.source}:") == 1
