"""The xApp as a citizen of the platform, over real sockets."""

import asyncio
import json
import time
from dataclasses import replace

import aiohttp
import pytest
from prometheus_client.parser import text_string_to_metric_families

from honor.cells import nr_cgi
from honor.e2 import e2ap
from honor.e2.e2ap.messages import CONTROL_FAILED_TO_EXECUTE
from honor.e2.node import Node
from honor.policy import Policy
from honor.ric.osc.rmr import Message, MessageType
from honor.traces import find_traces
from scripted_ric import CELL_NAMES, CELLS, A, B, C, car, get, name_of, running, started, until

NAMES = [name_of(cell) for cell in CELLS]


async def hand_over_in_real_time(ric, vehicle):
    """Report until the xApp moves `vehicle`, which hears B better than its own A."""
    async with asyncio.timeout(120):
        while vehicle not in ric.commanded:
            ric.report(car(vehicle, A, best=B))
            await asyncio.sleep(0.1)
    assert ric.commanded[vehicle] == B


async def test_it_registers_subscribes_steers_and_leaves_nothing_behind(ric, tmp_path):
    slots = [[car(1, A)], [car(1, A, best=B)], [car(1, B)]]
    async with running(ric, record_dir=tmp_path) as xapp:
        registration = (await until(lambda: ric.registered))["honor"]
        assert registration["rmrEndpoint"] == ric.xapp_address
        (config,) = json.loads((await get(xapp, registration["configPath"]))[1])
        assert config["config"] == registration["config"]
        assert json.loads(config["config"])["messaging"]["ports"][1]["policies"] == [20100, 20200]

        assert await ric.step(*slots[0]) == {}
        assert await ric.step(*slots[1]) == {1: B}
        ric.answer(*ric.of_type(MessageType.RIC_CONTROL_REQ))
        assert await ric.step(*slots[2]) == {}
    assert (ric.subscriptions, ric.registered) == ({}, {})
    status = xapp.status()
    wire = {"indications": 12, "controls_sent": 1, "controls_acked": 1, "controls_failed": 0}
    assert (status["wire"], status["handovers"]["confirmed"]) == (wire, 1)
    (trace,) = find_traces([tmp_path])
    assert [list(snapshot.vehicles) for snapshot in trace.snapshots()] == slots


async def test_a_control_carries_our_subscriptions_id_so_that_its_answer_finds_us(ric):
    async with running(ric) as xapp:
        await ric.step(car(1, A, best=B))
        (control,) = ric.of_type(MessageType.RIC_CONTROL_REQ)
        request = e2ap.decode(control.payload)
        (ours,) = (r.request for name, _, r in ric.subscriptions.values() if name == control.meid)
        assert (control.meid, control.sub_id) == (NAMES[0], -1)
        assert request.request.instance == ours.instance

        foreign = replace(request, request=replace(request.request, instance=999))
        ric.answer(replace(control, payload=e2ap.encode(foreign)), CONTROL_FAILED_TO_EXECUTE)
        assert await ric.step(car(1, A, best=B)) == {}  # Another xApp's failure frees nothing.
        for _ in range(2):
            ric.answer(control, CONTROL_FAILED_TO_EXECUTE)
        backing_off = [await ric.step(car(1, A, best=B)) for _ in range(10)]
        assert backing_off == [{}] * 9 + [{1: B}]
        assert xapp.status()["wire"]["controls_failed"] == 1


async def test_a_notification_that_overtakes_its_answer_counts(ric):
    ric.notify_first = True
    async with running(ric):
        assert await ric.step(car(1, A, best=B)) == {1: B}
        assert len(ric.requests) == 3


async def test_refusals_of_every_kind_are_outlasted(ric):
    ric.refusals = [503, 400, 404, "RTMGR", "E2Node", "SUBMGR"]
    async with running(ric):
        assert await ric.step(car(1, A, best=B)) == {1: B}


async def test_it_may_start_before_the_platform_and_outlive_its_restart(ric):
    await ric.stop()
    async with running(ric, subscribed=0, lock_step=False, silence_s=0.5) as xapp:
        await until(lambda: {"E2 manager", "app manager"} <= xapp.status()["problems"].keys())
        assert (await get(xapp, "/ric/v1/health/ready"))[0] == 200
        assert (await get(xapp, "/ric/v1/health/reports"))[0] == 503
        for vehicle in (1, 2):
            await ric.start()
            await hand_over_in_real_time(ric, vehicle)
            await until(lambda: ric.registered)
            await ric.stop()
        await ric.start()


async def test_a_node_that_drops_and_returns_with_no_word_is_subscribed_again(ric):
    async with running(ric, lock_step=False, silence_s=0.5) as xapp:
        await hand_over_in_real_time(ric, 1)
        ric.subscriptions = {k: v for k, v in ric.subscriptions.items() if v[0] != NAMES[0]}
        await hand_over_in_real_time(ric, 2)
        assert xapp.status()["subscription_renewals"] >= 1
    assert ric.subscriptions == {}
    assert not any("SubscriptionId" in request for request in ric.requests)


async def test_a_node_that_is_seen_to_leave_is_taken_back(ric):
    async with running(ric) as xapp:
        ric.connected.remove(NAMES[1])
        await until(lambda: ric.subscribed == [NAMES[0], NAMES[2]])
        assert await ric.step(car(1, A, best=B)) == {}
        assert xapp.status()["cells"] == list(CELL_NAMES)
        ric.connected.add(NAMES[1])
        await until(lambda: ric.subscribed == NAMES)
        assert await ric.step(car(1, A, best=B)) == {1: B}


async def test_a_seed_file_alone_is_enough(ric, tmp_path):
    seed = tmp_path / "routes.rt"
    seed.write_text(f"newrt|start\nrte|12040|{ric.rmr.source}\nnewrt|end\n", "utf-8-sig")
    async with running(ric, appmgr_url=None, rmr_route_manager=None, rmr_seed_file=seed):
        assert await ric.step(car(1, A, best=B)) == {1: B}
        assert ric.registered == {}


async def test_without_routes_it_says_so_and_subscribes_to_nothing(ric):
    async with running(ric, subscribed=0, rmr_route_manager=None) as xapp:
        await until(lambda: "routes" in xapp.problems)
        assert ric.requests == []


@pytest.mark.parametrize("choice", [{"nodes": NAMES[:2]}, {"cells": CELL_NAMES[1::-1]}])
async def test_another_roads_nodes_are_left_alone(ric, choice):
    async with running(ric, subscribed=2, **choice):
        assert await ric.step(car(1, A, best=C), car(2, C, best=B)) == {}
        assert await ric.step(car(1, A, best=B)) == {1: B}
        assert {request["Meid"] for request in ric.requests} == set(NAMES[:2])


async def test_an_unknown_node_name_is_answered_with_the_connected_ones(ric):
    async with running(ric, subscribed=0, nodes=["gnb_typo"]) as xapp:
        await until(lambda: "nodes" in xapp.problems)
        assert all(name in xapp.status()["problems"]["nodes"] for name in ["gnb_typo", *NAMES])


async def test_one_node_may_hold_the_whole_road_under_any_ids():
    cells = [nr_cgi(bytes.fromhex("21f354"), 0xABCDE0 + index) for index in range(10)]
    async with started({"cu": Node(cells)}) as ric, running(ric, subscribed=2):
        assert await ric.step(car(7, cells[0], cells[9], cells)) == {7: cells[9]}


async def test_metrics_show_report_age_decision_time_controls_and_the_policy(ric):
    async with running(ric) as xapp:
        await ric.step(car(1, A, best=B))
        text = (await get(xapp, "/metrics"))[1]
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert samples["honor_controls_total", "sent"] == samples["honor_decision_seconds_count",] == 1
    assert samples["honor_model_info", "threshold", "live", ""] == 1
    assert all(samples["honor_report_age_seconds", name] >= 0 for name in NAMES)


async def test_bad_messages_and_bodies_are_counted_or_refused_and_steering_goes_on(ric):
    async with running(ric) as xapp:
        name, _, reporting = next(iter(ric.subscriptions.values()))
        for mtype in (12050, 12041, 20010, 4711):
            ric.send(Message(mtype, b"\x00\x05\x40junk", name, reporting.request.instance))
        ric.send(Message(12050, b"", "a stranger", 1))
        url = f"http://127.0.0.1:{xapp.settings.http_port}/ric/v1/subscriptions/response"
        for body, status in ((b"[" * 9999, 400), (b" " * 70_000, 413)):
            async with aiohttp.request("POST", url, data=body) as response:
                assert response.status == status
        assert await ric.step(car(1, A, best=B)) == {1: B}
        dropped = xapp.status()["dropped"]
        assert (dropped["undecodable"], dropped["not_ours"]) == (2, 1)


async def test_half_a_swap_is_not_sent_when_the_other_node_has_no_route(ric, tmp_path):
    (tmp_path / "routes").write_text(ric.routes.replace(f" {name_of(B)}", ""))
    options = {"rmr_route_manager": None, "rmr_seed_file": tmp_path / "routes", "capacity": 1}
    async with running(ric, **options) as xapp:
        assert await ric.step(car(1, A, best=B), car(2, B, best=A)) == {}
        assert xapp.status()["controls"]["lost"] == 2
        assert await ric.step(car(1, A, best=C), car(2, B)) == {1: C}


async def test_a_decision_that_outlasts_its_reports_is_not_sent(ric):
    class Slow(Policy):
        def decide(self, snapshot):
            time.sleep(0.3)
            return {1: (B,)}

    async with running(ric, lock_step=False, silence_s=600) as xapp:
        road = xapp.nodes.road
        xapp.steering.steer_with(Slow(road), road)
        await until(lambda: ric.report(car(1, A)) or xapp.status()["controls"]["lost"])
        assert (xapp.status()["controls"]["sent"], xapp.controller.pending) == (0, {})


async def test_cells_that_no_node_has_are_an_open_problem(ric, caplog):
    # The PLMN is typed as its digits, where the nodes have its octets.
    async with running(ric, subscribed=0, cells=["001001-000000011"]) as xapp:
        await until(lambda: "no node has 001001-000000011" in caplog.text)
        _, status = await get(xapp, "/ric/v1/status")
        assert "no node has 001001-000000011" in json.dumps(json.loads(status)["problems"])


async def test_a_wrong_a1_url_deletes_no_policy(ric):
    async with running(ric, a1_url=f"http://127.0.0.1:{ric.port}/elsewhere") as xapp:
        await ric.a1("pause", {"decide_only": True})
        await until(lambda: "404" in xapp.status()["problems"].get("A1 mediator", ""))
        await asyncio.sleep(0.2)
        assert xapp.status()["decide_only"]
