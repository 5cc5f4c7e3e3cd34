"""The E42 codec, against what the real FlexRIC wrote and accepted."""

import json
import random
from contextlib import suppress

import pytest

from honor.cells import simulated_cell
from honor.e2 import e2ap, e42
from honor.e2.codec import E2Error
from honor.e2.describe import describe
from honor.e2.e2ap import ies, pdu
from honor.e2.e2ap import messages as m
from honor.e2.node import Node
from support import shared

SETUP = Node([simulated_cell(0)]).setup_request()
IDS = m.RequestId(5, 7)
REQUESTS = [
    e42.SetupRequest(SETUP.functions[:1]),
    e42.Request(7, SETUP.node, m.SubscriptionRequest(IDS, 2, b"\0c", (m.Action(0, b"\1"),))),
    e42.Request(7, None, m.SubscriptionDeleteRequest(IDS, 2)),
    e42.Request(65535, SETUP.node, m.ControlRequest(IDS, 3, b"\1", b"\2")),
]


def captured():
    listed = json.loads(shared("vectors/real-ran.json").read_text())["vectors"]
    found = [vector for vector in listed if vector["protocol"] == "E42"]
    assert len(found) >= 23
    return [(v["name"], bytes.fromhex(v["hex"]), int(v["version"][0]), v["expect"]) for v in found]


def facts_of(message, version):
    facts = {}
    if isinstance(message, e42.Request | e42.SetupResponse):
        facts["xapp_id"] = message.xapp
    if isinstance(message, e42.Request):
        if message.node:
            node = pdu.ie(3, "reject", ies.NODE.write(message.node, version))
            facts["node_id_hex"] = pdu.close_ie(node, version)["value"].hex()
        message = message.message
    facts["message"] = type(message).__name__
    if request := getattr(message, "request", None):
        facts |= {"requestor_id": request.requestor, "instance_id": request.instance}
        facts["ran_function_id"] = message.function
    match message:
        case m.SubscriptionRequest(trigger=trigger, actions=(action,)):
            facts |= {"trigger_hex": trigger.hex(), "action_hex": action.definition.hex()}
            facts["action_ids"] = [action.id]
        case m.SubscriptionResponse():
            facts["admitted"] = list(message.admitted)
        case m.Indication():
            facts |= {"action_id": message.action, "sequence_number": message.sequence_number}
        case m.ControlRequest():
            facts["ack"] = message.ack
    if isinstance(message, m.Indication | m.ControlRequest):
        facts |= {"header_hex": message.header.hex(), "message_hex": message.message.hex()}
    return facts


def test_captured_pdus_decode_to_their_values():
    for name, data, version, expect in captured():
        facts = facts_of(e42.decode(data, version), version)
        described = describe(data, "E2AP-PDU")
        facts |= {"kind": described["kind"], "procedure_code": described["procedureCode"]}
        facts["ie_ids"] = [member["id"] for member in described["protocolIEs"]]
        compared = facts.keys() & expect.keys()
        assert {key: facts[key] for key in compared} == {key: expect[key] for key in compared}, name
        assert {key for key in expect if key.endswith(("_hex", "_id"))} - compared <= {"ran_ue_id"}


def test_what_we_encode_is_what_was_captured():
    for name, data, version, _ in captured():
        message = e42.decode(data, version)
        written = e42.encode(message, version)
        if isinstance(message, e42.SetupResponse):  # FlexRIC marks each function `reject`.
            written = written.replace(b"\0\x08\x40", b"\0\x08\0")
        assert written.hex() == data.hex(), name


def test_the_captured_node_lists():
    lists = {v: e42.decode(data, v) for name, data, v, _ in captured() if "setup-response" in name}
    (oai,) = lists[2].nodes
    assert [function.id for function in oai.functions] == [2, 3]
    assert oai.components[0].request == b"NGAP Request Message sent"
    assert [node.node.id.to_bytes(4)[:1] for node in lists[1].nodes] == [b"3", b"2"]


@pytest.mark.parametrize(
    ("version", "codes", "xapp_ie"),
    [(1, [12, 13, 14, 15], 49), (2, [14, 15, 16, 17], 62), (3, [17, 18, 19, 20], 98)],
)
def test_each_version_has_its_own_codes_and_shows_in_its_pdus(version, codes, xapp_ie):
    pdus = [e42.encode(request, version) for request in REQUESTS]
    assert [e42.decode(data, version) for data in pdus] == REQUESTS
    described = [describe(data, "E2AP-PDU") for data in pdus]
    assert [(d["procedureCode"], d["e2apVersion"]) for d in described] == [
        (code, version) for code in codes
    ]
    first = {"id": xapp_ie, "name": "XAPP-ID", "criticality": "reject", "value": 7}
    assert described[1]["protocolIEs"][0] == first


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("count", [0, 1, 30])  # 30 nodes are past PER's fragment of 16 KiB.
def test_node_lists(version, count):
    nodes = tuple(Node([simulated_cell(index)]).setup_request() for index in range(count))
    listed = e42.decode(e42.encode(e42.SetupResponse(9, nodes), version), version)
    assert [(n.node, n.functions) for n in listed.nodes] == [(n.node, n.functions) for n in nodes]


def test_plain_e2ap_is_not_taken_for_e42():
    for version in (1, 2):
        assert e42.version_of(e2ap.encode(SETUP, version)) is None


def test_our_nodes_leave_out_nothing_that_flexric_aborts_without():
    for setup in (SETUP, m.SetupRequest(SETUP.node, SETUP.functions)):
        parts = e2ap.decode(e2ap.encode(setup)).components
        assert parts and all(part.request and part.response for part in parts)
    response = e42.encode(m.SubscriptionResponse(IDS, 2, (0,)), 1)
    assert [member["id"] for member in pdu.read(response, 1)[1]["value"]] == [29, 5, 17, 18]


@pytest.mark.parametrize("version", [1, 2, 3])
def test_damaged_pdus_give_a_message_or_an_error(version):
    rng, decoded = random.Random(version), 0
    for message in [*REQUESTS, e42.SetupResponse(7, (SETUP,))]:
        for _ in range(120):
            damaged = bytearray(e42.encode(message, version))
            at = rng.randrange(min(len(damaged), 120))
            match rng.randrange(4):
                case 0:
                    del damaged[at:]
                case 1:
                    damaged[at : at + rng.randrange(3)] = rng.randbytes(rng.randrange(3))
                case _:
                    damaged[at] ^= 1 << rng.randrange(8)
            with suppress(E2Error):
                decoded += isinstance(e42.decode(bytes(damaged), version), e42.Message)
            with suppress(E2Error):
                json.dumps(describe(bytes(damaged), "E2AP-PDU"))
    assert 0 < decoded < 600
