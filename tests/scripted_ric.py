"""A RIC and a road that do exactly what a test tells them to, faults included."""

import asyncio
import base64
import itertools
import json
import time
from contextlib import asynccontextmanager, suppress

import aiohttp
from aiohttp import web

from honor.cells import format_cell, simulated_cell
from honor.e2 import e2ap
from honor.e2.dialect import NodeInfo
from honor.e2.e2ap import messages as m
from honor.e2.node import Node
from honor.ric.osc.rmr import Message, MessageType, RmrConfig, TcpTransport
from honor.service.app import Xapp
from honor.service.settings import XappSettings
from honor.snapshot import VehicleReport

A, B, C = CELLS = tuple(simulated_cell(index) for index in range(3))
CELL_NAMES = tuple(map(format_cell, CELLS))
FIRST_SLOT = 17_000_000_000
ANY_PORTS = {"http_port": 0, "rmr_port": 0, "rmr_route_port": 0}


async def until(condition, patience_s=120):
    deadline = time.monotonic() + patience_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        await asyncio.sleep(0.005)
    return result


def car(vehicle, serving, best=None, cells=CELLS):
    """A vehicle that hears `best`, by default its own cell, 20 dB above the others."""
    sinr_db = {cell: 25.0 if cell == (best or serving) else 5.0 for cell in cells}
    return VehicleReport(vehicle, (serving,), sinr_db, 2.0, 100, 110, 10, 30, 60, 208, 200)


def name_of(cell):
    return f"gnb_001_001_{Node([cell]).id.id:08x}"


def info_of(name, node):
    setups = tuple(part.request for part in node.components if part.id.interface == "f1")
    return NodeInfo(name, node.id, node.functions, setups)


class ScriptedRic:
    def __init__(self, nodes=None):
        self.nodes = nodes or {name_of(cell): Node([cell]) for cell in CELLS}
        self.connected = set(self.nodes)
        self.registered = {}
        self.subscriptions = {}
        """By REST id: the node's name, the request's body, and the node's Reporting."""
        self.requests = []
        self.refusals = []
        """HTTP statuses, or error sources to notify, for the next subscription requests."""
        self.notify_first = False
        self.policies = {}
        self.received = []
        self.slot = FIRST_SLOT
        self.port = 0
        self.xapp_address = None
        self.rmr = None
        self.ids = itertools.count(1)
        self._tasks = set()

    async def start(self):
        """After `stop` it comes back on the same ports, knowing nothing."""
        self.registered, self.subscriptions = {}, {}
        app = web.Application()
        app.add_routes(
            [
                web.get("/v1/nodeb/states", self._states),
                web.get("/v1/nodeb/{name}", self._node),
                web.post("/ric/v1/register", self._register),
                web.post("/ric/v1/deregister", self._deregister),
                web.get("/ric/v1/xapps", self._xapps),
                web.post("/ric/v1/subscriptions", self._subscribe),
                web.get("/ric/v1/subscriptions", self._list),
                web.delete("/ric/v1/subscriptions/{id}", self._unsubscribe),
                web.get("/A1-P/v2/policytypes/{type}/policies", self._policies),
                web.get("/A1-P/v2/policytypes/20100/policies/{name}", self._policy),
            ]
        )
        self._runner = web.AppRunner(app, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port).start()
        self.port = self._runner.addresses[0][1]
        self.rmr = TcpTransport(RmrConfig(port=self.rmr.port if self.rmr else 0), self._receive)
        await self.rmr.start()

    async def stop(self):
        for task in self._tasks:
            task.cancel()
        await self._runner.cleanup()
        await self.rmr.close()

    def settings(self, **changes):
        url = f"http://127.0.0.1:{self.port}"
        urls = dict.fromkeys(("e2mgr_url", "submgr_url", "appmgr_url"), url)
        own = {"policy": "threshold", "decide_only": False, "lock_step": True}
        return ANY_PORTS | urls | own | {"rmr_route_manager": self.rmr.source} | changes

    @property
    def routes(self):
        here = self.rmr.source
        table = f"newrt|start\nmse|12040|-1|%meid\nrte|20011|{here}\nrte|20012|{here}\nnewrt|end\n"
        return f"{table}meid_map|start\nmme_ar|{here}|{' '.join(self.nodes)}\nmeid_map|end|1\n"

    @property
    def subscribed(self):
        return sorted(name for name, body, _ in self.subscriptions.values() if "done" in body)

    def of_type(self, mtype):
        return [message for message in self.received if message.mtype == mtype]

    def send(self, message):
        self.rmr.send_to(self.xapp_address, message)

    def report(self, *cars):
        self.slot += 1
        for name, _, reporting in self.subscriptions.values():
            for pdu in reporting.indications(self.slot * 100, cars):
                instance = reporting.request.instance
                self.send(Message(MessageType.RIC_INDICATION, pdu, name, instance, trace_bytes=200))

    async def sync(self):
        count = len(self.of_type(MessageType.RIC_HEALTH_CHECK_RESP))
        self.send(Message(MessageType.RIC_HEALTH_CHECK_REQ))
        await until(lambda: len(self.of_type(MessageType.RIC_HEALTH_CHECK_RESP)) > count)

    async def step(self, *cars):
        """One slot in lock step. Returns the commanded target of each vehicle."""
        self.received = [one for one in self.received if one.mtype != MessageType.RIC_CONTROL_REQ]
        self.report(*cars)
        await self.sync()
        return self.commanded

    @property
    def commanded(self):
        controls = self.of_type(MessageType.RIC_CONTROL_REQ)
        commands = (self.nodes[one.meid].command(e2ap.decode(one.payload)) for one in controls)
        return {command.vehicle: command.cells[0] for command in commands}

    def answer(self, control, cause=None):
        request = e2ap.decode(control.payload)
        ids = request.request, request.function
        pdu = e2ap.encode(m.ControlFailure(*ids, cause) if cause else m.ControlAcknowledge(*ids))
        mtype = MessageType.RIC_CONTROL_FAILURE if cause else MessageType.RIC_CONTROL_ACK
        self.send(Message(mtype, pdu, control.meid, request.request.instance))

    async def a1(self, name, policy, type_id=20100):
        """Create a policy, or with `None` delete it. Returns the xApp's response."""
        count = len(self.of_type(MessageType.A1_POLICY_RESP))
        self._send_policy(name, policy, type_id)
        await until(lambda: len(self.of_type(MessageType.A1_POLICY_RESP)) > count)
        return json.loads(self.of_type(MessageType.A1_POLICY_RESP)[-1].payload)

    def _send_policy(self, name, policy, type_id=20100):
        request = {
            "operation": "DELETE" if policy is None else "CREATE",
            "policy_type_id": str(type_id),
            "policy_instance_id": name,
            "payload": "" if policy is None else json.dumps(policy),
        }
        self.send(Message(MessageType.A1_POLICY_REQ, json.dumps(request).encode(), sub_id=type_id))

    def _receive(self, message):
        self.received.append(message)
        if message.mtype == MessageType.RMRRM_REQ_TABLE:
            self.xapp_address = message.payload.split()[0].decode()
            table = Message(20, self.routes.encode(), call_id=1, is_call=True)
            self.rmr.send_to(message.source, table)
        elif message.mtype == MessageType.A1_POLICY_QUERY and b"20100" in message.payload:
            self.xapp_address = message.source
            for name, policy in self.policies.items():
                self._send_policy(name, policy)

    async def _states(self, request):
        status = {True: "CONNECTED", False: "DISCONNECTED"}
        return web.json_response(
            [
                {"inventoryName": n, "connectionStatus": status[n in self.connected]}
                for n in self.nodes
            ]
        )

    async def _node(self, request):
        node = self.nodes[request.match_info["name"]]
        functions = [
            {
                "ranFunctionId": f.id,
                "ranFunctionDefinition": f.definition.hex().upper(),
                "ranFunctionOid": f.oid,
            }
            for f in node.functions
        ]
        configs = [
            {
                "e2nodeComponentInterfaceType": part.id.interface,
                "e2nodeComponentRequestPart": base64.b64encode(
                    part.request.hex().encode()
                ).decode(),
            }
            for part in node.components
        ]
        identity = {"plmnId": node.id.plmn.hex().upper(), "nbId": f"{node.id.id:0{node.id.bits}b}"}
        gnb = {"ranFunctions": functions, "nodeConfigs": configs}
        return web.json_response({"globalNbId": identity, "nodeType": "GNB", "gnb": gnb})

    async def _register(self, request):
        body = await request.json()
        self.registered[body["appName"]] = body
        return web.Response(status=201)

    async def _deregister(self, request):
        known = self.registered.pop((await request.json())["appName"], None)
        return web.Response(status=204 if known else 400)

    async def _xapps(self, request):
        return web.json_response([{"name": name} for name in self.registered])

    async def _policies(self, request):
        return web.json_response(list(self.policies) * (request.match_info["type"] == "20100"))

    async def _policy(self, request):
        return web.json_response(self.policies[request.match_info["name"]])

    async def _list(self, request):
        return web.json_response(
            [
                {
                    "SubscriptionId": reporting.request.instance,
                    "Meid": name,
                    "ClientEndpoint": ["{Host}:{RMRPort}".format(**body["ClientEndpoint"])],
                }
                for name, body, reporting in self.subscriptions.values()
                if reporting
            ]
        )

    async def _subscribe(self, request):
        body = await request.json()
        self.requests.append(body)
        refusal = self.refusals.pop(0) if self.refusals else None
        if isinstance(refusal, int) or body["Meid"] not in self.connected:
            return web.Response(status=refusal or 503)
        client, (detail,) = body["ClientEndpoint"], body["SubscriptionDetails"]
        self.xapp_address = f"{client['Host']}:{client['RMRPort']}"
        instance = next(self.ids)
        rest_id = f"rest-{instance}"
        outcome = {
            "XappEventInstanceId": detail["XappEventInstanceId"],
            "E2EventInstanceId": instance,
        }
        if refusal:
            outcome |= {"E2EventInstanceId": 0, "ErrorSource": refusal, "ErrorCause": "as told"}
        else:
            actions = detail["ActionToBeSetupList"]
            asked = m.SubscriptionRequest(
                m.RequestId(123, instance),
                body["RANFunctionID"],
                bytes(detail["EventTriggers"]),
                tuple(m.Action(a["ActionID"], bytes(a["ActionDefinition"])) for a in actions),
            )
            reporting = self.nodes[body["Meid"]].subscribe(asked)[1]
            self.subscriptions[rest_id] = body["Meid"], body, reporting
        notification = {"SubscriptionId": rest_id, "SubscriptionInstances": [outcome]}
        self._tasks.add(task := asyncio.create_task(self._notify(body, notification)))
        if self.notify_first:
            await task
        return web.json_response(
            {"SubscriptionId": rest_id, "SubscriptionInstances": None}, status=201
        )

    async def _notify(self, body, notification):
        url = "http://{Host}:{HTTPPort}/ric/v1/subscriptions/response".format(
            **body["ClientEndpoint"]
        )
        with suppress(aiohttp.ClientError):
            async with aiohttp.request("POST", url, json=notification) as response:
                if response.status == 200:
                    body["done"] = True

    async def _unsubscribe(self, request):
        self.subscriptions.pop(request.match_info["id"], None)
        return web.Response(status=204)


@asynccontextmanager
async def started(nodes=None):
    ric = ScriptedRic(nodes)
    await ric.start()
    try:
        yield ric
    finally:
        await ric.stop()


@asynccontextmanager
async def running(ric, subscribed=None, **changes):
    """An xApp in this process, once it has subscribed to that many nodes (by default all)."""
    xapp, stop = Xapp(XappSettings(**ric.settings(**changes))), asyncio.Event()
    earlier = set(ric.subscriptions)
    wanted = len(ric.connected) if subscribed is None else subscribed

    def ready():
        new = [body for key, (_, body, _) in ric.subscriptions.items() if key not in earlier]
        return xapp.listening.is_set() and sum("done" in body for body in new) >= wanted

    task = asyncio.create_task(xapp.run(stop))
    try:
        await until(lambda: task.done() or ready())
        if task.done():
            task.result()
        yield xapp
    finally:
        stop.set()
        await task


async def get(xapp, path):
    async with aiohttp.request(
        "GET", f"http://127.0.0.1:{xapp.settings.http_port}{path}"
    ) as response:
        return response.status, await response.text()


@asynccontextmanager
async def redis_server(program, port, *first):
    options = ("--bind", "127.0.0.1", "--port", str(port), "--save", "", "--logfile", "/dev/null")
    server = await asyncio.create_subprocess_exec(program, *first, *options)
    try:
        while server.returncode is None:
            with suppress(OSError):
                (await asyncio.open_connection("127.0.0.1", port))[1].close()
                break
            await asyncio.sleep(0.01)
        yield server
    finally:
        server.kill()
        await server.wait()
