"""The usual Python xApp, for xapp_cost.py: RMRXapp, asn1tools, eager PyTorch, Hungarian matching.

    python usual_xapp.py RMR_PORT WEIGHTS ricxappframe|builtin RMR_SEED_FILE

It is given every advantage that costs it no code: our small ASN.1 modules, one torch thread, no
logging, and no check of what it is sent. Without librmr it runs on our own transport.
"""

import asyncio
import json
import os
import signal
import sys
from pathlib import Path

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from stages import TOTALS_S, timed

from honor.cells import simulated_cell
from honor.e2 import kpm, profile, rc
from honor.e2.codec import from_cgi
from honor.e2.e2ap import pdu
from honor.e2.node import NAMES
from honor.e2.ue import UeId
from honor.policies.paper import LINK_FIELDS, local_states
from honor.ric.osc.rmr import Message, MessageType, RmrConfig, TcpTransport
from honor_training.recipes.paper.network import PaperNetwork

RSUS = 10
CELLS = [simulated_cell(index) for index in range(RSUS)]
COLUMNS = {cell: index for index, cell in enumerate(CELLS)}
LINK = [NAMES[field] for field in LINK_FIELDS]


class Usual:
    def __init__(self, weights, send):
        torch.set_num_threads(1)
        self.network = PaperNetwork(RSUS, RSUS + len(LINK)).eval()
        self.network.load_state_dict(torch.load(weights, weights_only=True))
        self.send = send
        self.vehicles, self.heartbeats = {}, 0
        for schema in (pdu.SCHEMAS[2], kpm.SCHEMA, rc.SCHEMA):
            _ = schema.compiled

    def indication(self, node, payload):
        self.read(node, payload)
        if self.heartbeats == RSUS:
            for rsu, target in self.decide() if self.vehicles else ():
                node, ue, *_ = self.vehicles[rsu]
                self.send(node, self.encode(ue, CELLS[target]))
            self.vehicles, self.heartbeats = {}, 0

    def read(self, node, payload):
        members = {member["id"]: member["value"] for member in pdu.read(payload, 2)[1]["value"]}
        kpm.decode_header(members[25])
        form, body = kpm.message_tree(members[26])["formats"]
        if form == "format1":
            self.heartbeats += 1
            return
        for item in body["ueMeasReportList"]:
            report, sinr_db, values = item["measReport"], [np.nan] * RSUS, {}
            records = report["measData"][0]["measRecord"]
            for info, (_, value) in zip(report["measInfoList"], records, strict=True):
                label = info["labelInfoList"][0]["measLabel"]
                if "cellGlobalID" in label:
                    sinr_db[COLUMNS[from_cgi(label["cellGlobalID"][1])]] = value
                else:
                    values[info["measType"][1]] = value
            link = [values[name] for name in LINK]
            self.vehicles[int(node[-8:], 16) - 1] = node, item["ueID"], sinr_db, link

    def decide(self):
        rsus = list(self.vehicles)
        sinr_db = np.array([entry[2] for entry in self.vehicles.values()], dtype=np.float32)
        link = np.array([entry[3] for entry in self.vehicles.values()], dtype=np.float32)
        link[:, 0] /= profile.LATENCY_UNITS_PER_MS
        state, mask = torch.zeros(1, RSUS, RSUS + len(LINK)), torch.zeros(1, RSUS)
        state[0, rsus], mask[0, rsus] = torch.from_numpy(local_states(sinr_db, link)), 1
        with torch.no_grad():
            q = self.network(state, mask)[0, rsus].numpy()
        targets = linear_sum_assignment(np.where(np.isnan(sinr_db), -np.inf, q), maximize=True)[1]
        return [(rsu, target) for rsu, target in zip(rsus, targets, strict=True) if rsu != target]

    def encode(self, ue, cell):
        members = {
            29: {"ricRequestorID": 1, "ricInstanceID": 1},
            5: profile.RC_FUNCTION,
            22: rc.encode_header(UeId.of(ue), rc.Service.HANDOVER),
            23: rc.encode_message(rc.Service.HANDOVER, cell),
        }
        value = [pdu.ie(key, "reject", member) for key, member in members.items()]
        procedure = {"procedureCode": 4, "criticality": "reject", "value": value}
        return pdu.write("initiatingMessage", procedure, 2)

    read = timed("reports", read)
    decide = timed("decision", decide)
    encode = timed("controls", encode)


def on_ricxappframe(port, weights, routes):
    # librmr listens on loopback, asks no routing manager, and sends its alarms to ourselves.
    os.environ.update(
        RMR_SEED_RT=routes,
        RMR_RTG_SVC="-1",
        RMR_SRC_ID="127.0.0.1",
        RMR_BIND_IF="127.0.0.1",
        ALARM_MGR_SERVICE_NAME="127.0.0.1",
        ALARM_MGR_SERVICE_PORT=str(port),
    )
    from ricxappframe.rmr import rmr
    from ricxappframe.xapp_frame import RMRXapp

    class Unregistered(RMRXapp):
        def registerXapp(self):
            pass

    def send(node, payload):
        buffer = rmr.rmr_alloc_msg(
            xapp._mrc, len(payload), payload, True, MessageType.RIC_CONTROL_REQ, node.encode()
        )
        rmr.rmr_free_msg(rmr.rmr_send_msg(xapp._mrc, buffer))

    def receive(xapp, summary, buffer):
        usual.indication(summary[rmr.RMR_MS_MEID].decode(), summary[rmr.RMR_MS_PAYLOAD])
        xapp.rmr_free(buffer)

    usual = Usual(weights, send)
    xapp = Unregistered(receive, rmr_port=port, use_fake_sdl=True)
    xapp.run()


async def on_our_transport(port, weights, routes):
    def send(node, payload):
        transport.send(Message(MessageType.RIC_CONTROL_REQ, payload, node))

    def receive(message):
        if message.mtype == MessageType.RIC_INDICATION:
            usual.indication(message.meid, message.payload)
        else:
            transport.reply(message, MessageType.RIC_HEALTH_CHECK_RESP, b"OK\n")

    usual = Usual(weights, send)
    transport = TcpTransport(RmrConfig(port=port, seed_table=Path(routes).read_text()), receive)
    await transport.start()
    await asyncio.Event().wait()


def finish(*_):
    print(json.dumps(TOTALS_S), flush=True)
    os._exit(0)  # The framework's own stop would call the OSC app manager by its default name.


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, finish)
    port, weights, transport, routes = int(sys.argv[1]), *sys.argv[2:]
    if transport == "ricxappframe":
        on_ricxappframe(port, weights, routes)
    else:
        asyncio.run(on_our_transport(port, weights, routes))
