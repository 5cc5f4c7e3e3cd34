"""The xApp against those ways of the real OSC services that once caught it out, in real time."""

import asyncio
import json
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest

from bridge.rig import CELLS, NODES, A, B, C, ParkedRan, running
from honor.cells import Road, format_cell, nci_of
from honor.e2.transport.link import join
from honor.service.app import Xapp
from honor.service.diagnosis import diagnose
from honor.service.settings import XappSettings
from honor.traces import find_traces
from honor_bridge.tasks import until
from support import ROOT, free_port

TYPES = "/A1-P/v2/policytypes"
PAUSE = f"{TYPES}/20100/policies/pause"


async def soon(condition):
    assert await until(condition, 20)


class MovingRan(ParkedRan):
    """Vehicle 1 hears the cell `best` 20 dB above the others."""

    def __init__(self):
        super().__init__()
        self.road, self.best = Road(CELLS), A

    def step(self, association):
        snapshot = super().step(association)
        first, second = snapshot.vehicles
        first = replace(first, sinr_db=dict.fromkeys(CELLS, 5.0) | {self.best: 25.0})
        return replace(snapshot, reports=(first, second))


class Stallable:
    """Stands before a node. While it is stalled, the node neither reads nor sends."""

    def __init__(self, node):
        self._node = node
        self._unread = None
        self.closed = node.closed

    def opened(self, link):
        self._link = link
        self._node.opened(self)

    def received(self, pdu):
        (self._node.received if self._unread is None else self._unread.append)(pdu)

    def send(self, pdu):
        if self._unread is None:
            self._link.send(pdu)

    def stall(self, seconds):
        self._unread = []
        asyncio.get_running_loop().call_later(seconds, self._resume)

    def _resume(self):
        unread, self._unread = self._unread, None
        for pdu in unread:
            self._node.received(pdu)


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    monkeypatch.setattr("honor_bridge.bridge.STRAGGLERS_S", 0)
    monkeypatch.setattr("honor.service.a1.handler.AUDIT_INTERVAL_S", 0.1)
    monkeypatch.setattr("honor.ric.osc.a1.QUERY_INTERVAL_S", 0.1)


@pytest.fixture
def ran():
    return MovingRan()


@pytest.fixture
def nodes():
    return []


@pytest.fixture
async def bridge(ran, nodes):
    def connect(node, ric):
        nodes.append(Stallable(node))
        join(nodes[-1], ric)

    async with running(lambda run: ran, connect, speed=1, route_port=0) as started:
        yield started


@pytest.fixture
async def rest(xapp):
    """The stand-in's REST services, with the shipped A1 types in place."""
    for path in ROOT.glob("deploy/a1-*.json"):
        body = json.loads(path.read_text())
        assert (await xapp.call("PUT", f"{TYPES}/{body['policy_type_id']}", body))[0] == 201
    return xapp.call


def settings_for(bridge, **changes):
    services = ("e2mgr_url", "submgr_url", "appmgr_url", "a1_url")
    given = dict.fromkeys(services, f"http://127.0.0.1:{bridge.ports['http']}")
    given |= {"http_port": free_port(), "rmr_port": free_port(), "rmr_route_port": 0}
    given |= {"rmr_route_manager": bridge.ric.rmr.source, "policy": "threshold"}
    return XappSettings(**given | {"decide_only": False} | changes)


@asynccontextmanager
async def steering(settings):
    xapp, stop = Xapp(settings), asyncio.Event()
    task = asyncio.create_task(xapp.run(stop))
    try:
        await soon(lambda: task.done() or (xapp.listening.is_set() and hears(xapp)))
        yield xapp
    finally:
        stop.set()
        await task


def hears(xapp):
    nodes = [node for node in xapp.status()["nodes"].values() if node["steered"]]
    return nodes and all(
        node["subscription"] == "active" and node["reporting"] and node["report_age_s"] < 0.3
        for node in nodes
    )


def at_nodes(bridge):
    return [len(agent.subscriptions) for agent in bridge.network.agents]


async def found(settings, verdict="fail"):
    findings = (await diagnose(settings, 20)).findings
    return "\n".join(f"{one.topic}: {one.text}" for one in findings if one.verdict == verdict)


async def test_a_policy_of_the_shipped_type_is_enforced(bridge, rest):
    async with steering(settings_for(bridge)) as xapp:
        assert (await rest("PUT", PAUSE, {"decide_only": True}))[0] == 202
        await soon(lambda: xapp.status()["decide_only"])
        await asyncio.sleep(0.1)  # Its answer is on the way.
        assert "A1" not in await found(xapp.settings)


async def test_the_doctor_fails_a_type_that_cannot_be_read_and_a_policy_not_enforced(bridge, rest):
    settings = settings_for(bridge)
    await rest("PUT", PAUSE, {"decide_only": True})
    assert "not enforced: pause" in await found(settings)
    _, body = await rest("GET", f"{TYPES}/20200")
    await rest("DELETE", f"{TYPES}/20200")
    assert "no policy type 20200" in await found(settings, "note")
    await rest("PUT", f"{TYPES}/20200", body | {"description": "For `honor`"})
    assert "cannot read the policy type 20200" in await found(settings)


async def test_a_stall_of_the_nodes_leaves_one_subscription_for_each(bridge, nodes):
    async with steering(settings_for(bridge, silence_s=0.5)) as xapp:
        for node in nodes:
            node.stall(2.2)
        await asyncio.sleep(2.2)
        await soon(lambda: xapp.status()["subscription_renewals"] and hears(xapp))
        assert at_nodes(bridge) == [1, 1, 1]
    assert at_nodes(bridge) == [0, 0, 0]


@pytest.mark.parametrize(("unrouted_s", "changes"), [(65, {}), (0.5, {"a1_url": None})])
async def test_a_pause_that_the_mediator_could_not_send_holds_all_the_same(
    bridge, rest, unrouted_s, changes
):
    async with steering(settings_for(bridge, **changes)) as xapp:
        await rest("PUT", PAUSE, {"decide_only": False})
        await soon(lambda: xapp.status()["a1_policies"])
        await asyncio.sleep(0.4)  # The queries of its start are over.
        bridge.ric.a1.restart(unrouted_s)
        await rest("PUT", PAUSE, {"decide_only": True})
        await rest("PUT", f"{TYPES}/20100/policies/cap", {"max_handovers_per_s": 0})
        await soon(lambda: xapp.status()["decide_only"] and len(xapp.status()["a1_policies"]) == 2)


async def test_a_clean_stop_leaves_no_route_although_the_nodes_answer_late(bridge, nodes):
    settings = settings_for(bridge)
    async with steering(settings):
        for node in nodes:
            node.stall(0.5)
    await soon(lambda: not bridge.status()["subscriptions"])
    async with steering(settings):
        assert bridge.ric.routing.table().count("mse|12050") == len(NODES)


@asynccontextmanager
async def crashing(settings, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("honor.ric.osc.subscriber.Subscriber.unsubscribe", lambda _: asyncio.sleep(0))
        patch.setattr("honor.ric.osc.appmgr.AppManager.deregister", lambda *_: asyncio.sleep(0))
        async with steering(settings):
            yield


async def test_a_crash_without_redis_doubles_no_subscription(bridge, monkeypatch):
    settings = settings_for(bridge)
    async with crashing(settings, monkeypatch):
        before = set(bridge.ric.subscriptions.registry.subscriptions)
    async with steering(settings) as xapp:
        await soon(lambda: before.isdisjoint(bridge.ric.subscriptions.registry.subscriptions))
        await soon(lambda: hears(xapp))
        assert at_nodes(bridge) == [1, 1, 1]
        assert "surplus subscriptions" not in xapp.problems


async def test_subscriptions_that_cannot_be_deleted_are_named_and_left(bridge, monkeypatch):
    settings = settings_for(bridge)
    async with crashing(settings.model_copy(update={"period_ms": 200}), monkeypatch):
        pass
    async with steering(settings) as xapp:
        await soon(lambda: "for 3 subscriptions" in str(xapp.problems.as_dict()) and hears(xapp))
        assert "cannot delete" in await found(settings)


def part(bridge, name, own, **changes):
    names = {"cells": own, "neighbour_cells": [cell for cell in CELLS if cell not in own]}
    cells = {key: tuple(map(format_cell, value)) for key, value in names.items()}
    return settings_for(bridge, name=name, **cells, **changes)


async def test_a_ue_is_handed_to_a_cell_that_no_one_steers(bridge, ran, tmp_path):
    async with steering(part(bridge, "west", [A, B], policy="honor", record_dir=tmp_path)) as west:
        ran.best = C
        await soon(lambda: ran.serving[1] == (C,))
        await soon(lambda: west.status()["handovers"]["vanished"] == 1)
        assert (west.status()["vehicles"], west.status()["recording"]["error"]) == (1, None)
        assert at_nodes(bridge) == [1, 1, 0]
    levels = (s.vehicles[0].sinr_db for t in find_traces([tmp_path]) for s in t.snapshots())
    assert any(level.get(C) == 25.0 for level in levels)


async def test_two_releases_hand_a_ue_to_each_other_and_share_a_preference(bridge, ran, rest):
    async with (
        steering(part(bridge, "west", [A, B])) as west,
        steering(part(bridge, "east", [C], a1_policy_type=20101)) as east,
    ):
        for cell, by in ((C, west), (A, east)):
            ran.best = cell
            await soon(lambda cell=cell: ran.serving[1] == (cell,))
            await soon(lambda by=by: by.status()["controls"]["acked"] == 1)
        assert [one.status()["controls"]["sent"] for one in (west, east)] == [1, 1]

        plmn = {"mcc": "001", "mnc": "01"}
        cells = [{"plmnId": plmn, "cId": {"ncI": nci_of(cell)}} for cell in (A, B)]
        policy = {
            "scope": {"sliceId": {"sst": 1, "plmnId": plmn}},
            "tspResources": [{"cellIdList": cells, "preference": "FORBID"}],
        }
        assert (await rest("PUT", f"{TYPES}/20200/policies/night", policy))[0] == 202
        await soon(lambda: all(one.status()["a1_preferences"] for one in (west, east)))
        await soon(lambda: ran.serving[1] == (C,))
        await asyncio.sleep(0.5)
        assert east.status()["controls"]["sent"] == 1
