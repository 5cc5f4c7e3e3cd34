"""A bridge in this process, a network whose answers are obvious, and an xApp that tests drive."""

import asyncio
import json
from contextlib import asynccontextmanager, suppress

import aiohttp
from aiohttp import web

from honor.cells import Road, simulated_cell
from honor.e2 import e2ap, kpm, rc
from honor.e2.e2ap import messages as m
from honor.e2.transport.link import join
from honor.e2.ue import gnb_ue_id
from honor.ric.osc.rmr import Message, MessageType, RmrConfig, TcpTransport
from honor.snapshot import Snapshot, VehicleReport
from honor_bridge.bridge import Bridge
from honor_bridge.settings import LOCK_STEP, AtEnd, BridgeSettings

A, B, C = CELLS = tuple(map(simulated_cell, range(3)))
NODES = [f"gnb_001_001_0000000{n}" for n in (1, 2, 3)]
PATIENCE_S = 300
POLICY_TYPE = 20008
DESCRIPTOR = {
    "messaging": {
        "ports": [
            {"name": "http", "port": 8080},
            {"rxMessages": ["RIC_INDICATION"], "txMessages": [], "policies": [POLICY_TYPE]},
        ]
    }
}


async def eventually(condition):
    async with asyncio.timeout(PATIENCE_S):
        while not (value := condition()):
            await asyncio.sleep(0.02)
    return value


class ParkedRan:
    """Vehicle 1 starts on A and vehicle 2 on B. Vehicle 1 hears C best."""

    anchor_wait_s = 0.0

    def __init__(self, slots=10**6, cluster_size=1):
        self.road = Road(CELLS, 1, cluster_size=cluster_size)
        self.slots = slots
        self.serving = {1: (A,), 2: (B,)}
        self.associations = []

    def step(self, association):
        self.associations.append(association)
        self.serving |= association
        if len(self.associations) > self.slots:
            return None
        sinr_db = {1: {A: 5.0, B: 0.0, C: 25.0}, 2: {A: 0.0, B: 20.0, C: 0.0}}
        reports = (
            VehicleReport(v, cells, sinr_db[v], 1.0, 9, 9, 0, 0, 9, 9, 9)
            for v, cells in self.serving.items()
        )
        return Snapshot(len(self.associations), CELLS, tuple(reports))

    def close(self):
        pass


@asynccontextmanager
async def running(open_run, connect=join, **settings):
    defaults = {"speed": LOCK_STEP if open_run else 1.0, "at_end": AtEnd.WAIT}
    bridge = Bridge(BridgeSettings(**defaults | settings), open_run, connect)
    task = asyncio.create_task(bridge.run())
    try:
        await eventually(lambda: task.done() or bridge.state != "starting")
        if not task.done():
            yield bridge
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


def control(vehicle, cell, request, service=rc.Service.HANDOVER, **fields):
    header = rc.encode_header(gnb_ue_id(vehicle, b"\x00\xf1\x10"), service)
    return m.ControlRequest(request, 3, header, rc.encode_message(service, cell), **fields)


def report_action(name="RRC.ConnMean", action_id=1, style=kpm.NODE_STYLE):
    definition = kpm.encode_action(kpm.ActionDefinition(style, (kpm.Column(name),), 100))
    return {"ActionID": action_id, "ActionType": "report", "ActionDefinition": list(definition)}


class Probe:
    """An xApp with no mind of its own. It answers a health check only when told to."""

    def __init__(self, bridge, http, name, rmr_host):
        self.name = name
        self.url = f"http://127.0.0.1:{bridge.ports['http']}"
        self.http = http
        self.messages = []
        self.notifications = []
        self.notification_statuses = []
        self._checks_seen = set()
        manager = f"127.0.0.1:{bridge.ports['rmr']}"
        config = RmrConfig(host=rmr_host, route_port=0, route_manager=manager)
        self.rmr = TcpTransport(config, self.messages.append)

    async def call(self, method, path, body=None, **options):
        async with self.http.request(method, self.url + path, json=body, **options) as response:
            text = await response.text()
            return response.status, json.loads(text) if text else None

    async def register(self, **changes):
        body = {
            "appName": self.name,
            "appInstanceName": self.name,
            "httpEndpoint": f"127.0.0.1:{self.http_port}",
            "rmrEndpoint": f"127.0.0.1:{self.rmr.port}",
            "config": json.dumps(DESCRIPTOR),
        }
        return (await self.call("POST", "/ric/v1/register", body | changes))[0]

    def subscription(self, meid=NODES[0], actions=None, host="127.0.0.1", **changes):
        detail = {
            "XappEventInstanceId": 7,
            "EventTriggers": list(kpm.encode_trigger(100)),
            "ActionToBeSetupList": actions or [report_action()],
        }
        client = {"Host": host, "HTTPPort": self.http_port, "RMRPort": self.rmr.port}
        body = {"ClientEndpoint": client, "Meid": meid, "RANFunctionID": 2}
        return body | {"SubscriptionDetails": [detail]} | changes

    async def subscribe(self, *arguments, **changes):
        """The subscription's id, and the one instance of its notification."""
        before = len(self.notifications)
        body = self.subscription(*arguments, **changes)
        status, answer = await self.call("POST", "/ric/v1/subscriptions", body)
        assert status == 201, answer
        (notification, *_) = await eventually(lambda: self.notifications[before:])
        assert notification["SubscriptionId"] == answer["SubscriptionId"]
        (instance,) = notification["SubscriptionInstances"]
        return answer["SubscriptionId"], instance

    async def watch_all(self):
        assert await self.register() == 201
        return [(await self.subscribe(node))[1]["E2EventInstanceId"] for node in NODES]

    def send_control(self, meid, request):
        assert self.rmr.send(Message(MessageType.RIC_CONTROL_REQ, e2ap.encode(request), meid))

    def received(self, mtype):
        return [message for message in self.messages if message.mtype == mtype]

    async def slot(self):
        """Wait for the next slot's health check, and return it with what came before it."""

        def new_check():
            checks = self.received(MessageType.RIC_HEALTH_CHECK_REQ)
            return next((c for c in checks if c.xaction not in self._checks_seen), None)

        self._check = await eventually(new_check)
        self._checks_seen.add(self._check.xaction)
        end = self.messages.index(self._check) + 1
        before, self.messages[:end] = self.messages[:end], []
        return [message for message in before if message.meid]

    def finish_slot(self):
        self.rmr.reply(self._check, MessageType.RIC_HEALTH_CHECK_RESP, b"OK\n")

    async def notified(self, request):
        self.notifications.append(await request.json())
        statuses = self.notification_statuses
        return web.Response(status=statuses.pop(0) if statuses else 200)

    async def config(self, _):
        return web.json_response([{"metadata": {}, "config": json.dumps(DESCRIPTOR)}])


@asynccontextmanager
async def probe(bridge, name="probe", rmr_host="127.0.0.1"):
    async with aiohttp.ClientSession() as http:
        xapp = Probe(bridge, http, name, rmr_host)
        app = web.Application()
        app.router.add_post("/ric/v1/subscriptions/response", xapp.notified)
        app.router.add_get("/ric/v1/config", xapp.config)
        runner = web.AppRunner(app)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        xapp.http_port = runner.addresses[0][1]
        await xapp.rmr.start()
        try:
            yield xapp
        finally:
            await xapp.rmr.close()
            await runner.cleanup()


class Recorded:
    """A peer that keeps what it gets."""

    def __init__(self):
        self.pdus = []
        self.link = None

    def opened(self, link):
        self.link = link

    def received(self, pdu):
        self.pdus.append(pdu)

    def closed(self):
        self.link = None
