"""The test bed's baseline is the run that its policy would have had alone."""

import json
from dataclasses import asdict, replace

import pytest

from honor.policies.huc.metrics import meter_for

pytest.importorskip("honor_sim._highway", reason="the simulator is not built here")

from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

from honor.controller import Controller, drive
from honor.oam.live.feed import Scene
from honor.policies import make_policy
from honor_bridge.address import parse_address
from honor_bridge.nodes.traffic import Traffic, remote_runs
from honor_bridge.twin import Twin, remote_twins
from honor_bridge.view import View
from honor_sim import RunSpec, open_ran
from honor_sim.service import serve

SPEC = RunSpec(density=0.4, duration_s=12)
SLOTS = 120


def alone(policy, names):
    ran = open_ran(SPEC)
    meter = meter_for(ran.road)
    for snapshot in drive(ran, make_policy(policy, ran.road)):
        meter.add(snapshot)
    ran.close()
    return pytest.approx({name: getattr(meter.result(), name, None) for name in names}, abs=1e-5)


async def watched(slots, twins=remote_twins):
    """The feed after `tuned` has steered that many slots of one run after another."""
    with serve(SPEC, "127.0.0.1:0") as address:
        simulator = parse_address(address, "--sim")
        runs = remote_runs(simulator)
        traffic, view = (
            Traffic(runs(0), runs),
            View(Twin("threshold", twins(simulator, "threshold"))),
        )
        controller, moves = Controller(make_policy("tuned", traffic.ran.road)), {}
        for _ in range(slots):
            snapshot = await traffic.step(moves)
            await view.show(snapshot, traffic, snapshot.slot)
            moves = controller.decide(snapshot).association
        view.close()
        traffic.ran.close()
    app = web.Application()
    app.add_routes(view.routes(lambda: "running", list))
    async with TestClient(TestServer(app)) as client:
        return json.loads(await (await client.get("/live/feed")).text())


async def test_neither_run_disturbs_the_other_and_both_go_on_to_the_next_seed():
    frames = (await watched(SLOTS + 5))["frames"]
    last = frames[SLOTS - 1]
    assert last["figures"] == alone("tuned", last["figures"])
    assert last["baseline"]["figures"] == alone("threshold", last["figures"])
    assert last["figures"]["handovers"] < last["baseline"]["figures"]["handovers"]

    ours, theirs = ({v["id"] for v in s["vehicles"]} for s in (frames[-1], frames[-1]["baseline"]))
    assert ours == theirs == set(frames[-1]["places"]["vehicles"])
    assert ours and ours.isdisjoint(last["places"]["vehicles"])


def test_on_macro_the_twin_of_a3_is_the_rans_own_as_in_a_campaign():
    pytest.importorskip("honor_sim._cellular", reason="the simulator is not built here")
    spec, policy = RunSpec("macro", duration_s=8), "a3[offset_db=0;ttt_ms=40]"
    ran = open_ran(replace(spec, ran_steers=True, a3=policy))
    meter, scene = meter_for(ran.road), Scene(ran.road)
    while snapshot := ran.step({}):
        meter.add(snapshot)
    with serve(spec, "127.0.0.1:0") as address:
        twin = Twin(policy, remote_twins(parse_address(address, "--sim"), policy))
        assert all(twin.step(0, slot + 1, 0, scene) for slot in range(ran.slots))
        result = twin.result(scene)
        twin.close()
    assert result["run"] == asdict(meter.result())
    assert result["run"]["handovers"] > 0


async def test_a_lost_twin_is_named_and_the_comparison_starts_anew_with_the_next_run():
    def twins(simulator, policy):
        def open_run(run):
            if run == 0:
                raise ConnectionError("no twin today")
            return remote_twins(simulator, policy)(run)

        return open_run

    lost = await watched(2, twins)
    assert lost["about"]["baseline"]["failure"] == "no twin today"
    assert [frame["baseline"] for frame in lost["frames"]] == [None, None]

    last = (await watched(SLOTS + 5, twins))["frames"][-1]
    assert last["figures"]["slots"] == last["baseline"]["figures"]["slots"] == 5
