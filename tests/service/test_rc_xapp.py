"""The RC xApp's service, played here from its field numbers without our .proto."""

import asyncio

import grpc
import pytest
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet

from honor.e2.node import Node
from honor.e2.ue import gnb_ue_id
from honor.ric.osc.rc_xapp import handover_request
from honor.ric.osc.rmr import MessageType
from scripted_ric import A, B, car, info_of, name_of, running


def test_the_guami_is_written_as_the_rc_xapps_encoder_reads_it():
    node = Node([A])
    ue = gnb_ue_id(7, node.id.plmn, amf=(130, 0, 5))
    guami = handover_request(info_of("gnb", node), 3, 1, ue, B).header.ue.gnb.guami
    assert (guami.plmn_hex, guami.region_bits, guami.pointer_bits) == (
        "00f110",
        "10000010",
        "000101",
    )


def fields(data):
    return {field.field_number: field.data for field in UnknownFieldSet(Empty.FromString(data))}


@pytest.fixture
async def rc_xapp():
    async def send(request, context):
        server.requests.append(fields(request))
        return server.answer

    method = {"SendRICControlReqServiceGrpc": grpc.unary_unary_rpc_method_handler(send)}
    server = grpc.aio.server(handlers=[grpc.method_handlers_generic_handler("rc.MsgComm", method)])
    server.address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.requests, server.answer = [], b""
    await server.start()
    yield server
    await server.stop(None)


async def drive_until(ric, condition):
    async with asyncio.timeout(120):
        while not condition():
            ric.report(car(42, A, best=B))
            await asyncio.sleep(0.1)


async def test_a_handover_goes_to_the_rc_xapp_in_the_form_that_it_encodes(ric, rc_xapp):
    async with running(ric, lock_step=False, rc_xapp=rc_xapp.address):
        await drive_until(ric, lambda: rc_xapp.requests)
    request = rc_xapp.requests[0]
    header, target = fields(request[5]), fields(request[6])
    ue = fields(fields(header[3])[1])
    guami = fields(ue[2])
    assert (request[3].decode(), fields(request[4])[1]) == (name_of(A), 3)
    assert (header[1], header[2], ue[1], target[1]) == (3, 1, 42, 1)
    # What it drops in silence if empty, and how it joins the NR CGI.
    assert all((request[1], request[2], ue[3], ue[4], guami[2], guami[3], guami[4]))
    assert b"00" + guami[1] + target[2] == b"0000f1100000000210"
    assert ric.of_type(MessageType.RIC_CONTROL_REQ) == []


async def test_a_refusal_or_an_absent_rc_xapp_is_counted_and_frees_the_vehicle(ric, rc_xapp):
    rc_xapp.answer = b"\x08" + b"\xff" * 9 + b"\x01"  # rspCode -1
    async with running(ric, lock_step=False, rc_xapp=rc_xapp.address) as xapp:
        outcomes, controls = xapp.controller.counts.outcomes, xapp.counters.controls
        await drive_until(ric, lambda: len(rc_xapp.requests) >= 2 and outcomes["refused"])
        await rc_xapp.stop(None)
        lost = controls["lost"]
        await drive_until(ric, lambda: controls["lost"] > lost + 1)
