"""Handovers through the OSC RC xApp, which encodes and sends the E2 control itself."""

import grpc

from honor.cells import Cell, format_cell, nci_of, plmn_of
from honor.e2.codec import E2Error
from honor.e2.dialect import NodeInfo
from honor.e2.rc import Service
from honor.e2.ue import UeId
from honor.rest import PlatformError
from honor.ric.osc.rc_xapp.handover_pb2 import Request, Response

METHOD = "/rc.MsgComm/SendRICControlReqServiceGrpc"
_NR_CELL = 1
_ACK = 2
_RECONNECT_MS = 1000


def handover_request(
    node: NodeInfo, function: int, requestor: int, ue: UeId, target: Cell
) -> Request:
    if ue.form != "gNB-UEID" or ue.amf_ue_ngap_id is None:
        raise E2Error(f"the RC xApp takes a gNB's UE id only, not {ue.form}")
    plmn, region, amf_set, pointer = ue.guami
    if plmn != plmn_of(target):
        raise E2Error(f"the RC xApp would give {format_cell(target)} the UE's PLMN, {plmn.hex()}")
    # It reads the region and the pointer as binary numbers. The set it always writes as 0.
    guami = Request.Guami(
        plmn_hex=plmn.hex(),
        region_bits=f"{region:08b}",
        set_bits=f"{amf_set:010b}",
        pointer_bits=f"{pointer:06b}",
    )
    # It answers a request with an empty id list as queued, and then drops it.
    gnb_ue = Request.GnbUe(
        amf_ue_ngap_id=ue.amf_ue_ngap_id,
        guami=guami,
        f1ap_ids=ue.f1ap_ids or [0],
        e1ap_ids=ue.e1ap_ids or [0],
    )
    style, action = Service.HANDOVER.value
    return Request(
        node_id=f"{node.id.id:0{node.id.bits}b}",
        plmn_hex=node.id.plmn.hex(),
        node_name=node.name,
        e2ap=Request.E2ap(ran_function=function, requestor=requestor),
        header=Request.Header(style=style, action=action, ue=Request.Ue(gnb=gnb_ue)),
        # It puts `00` and the PLMN before these five octets, which makes the NR CGI in PER.
        target=Request.Target(kind=_NR_CELL, cell_hex=f"{nci_of(target) << 4:010x}"),
        ack=_ACK,
    )


class RcXapp:
    def __init__(self, address: str) -> None:
        self.address = address
        options = [("grpc.max_reconnect_backoff_ms", _RECONNECT_MS), ("grpc.enable_http_proxy", 0)]
        self._channel = grpc.aio.insecure_channel(address, options)
        self._channel.get_state(try_to_connect=True)
        self._call = self._channel.unary_unary(
            METHOD, Request.SerializeToString, Response.FromString
        )

    async def reached(self) -> None:
        await self._channel.channel_ready()

    async def send(self, request: Request, timeout_s: float) -> None:
        try:
            response = await self._call(request, timeout=timeout_s)
        except grpc.aio.AioRpcError as error:
            raise PlatformError(f"the RC xApp at {self.address}: {error.code().name}") from error
        if response.code:
            raise PlatformError(f"the RC xApp refused it: {response.description[:200]}")

    async def close(self) -> None:
        await self._channel.close()
