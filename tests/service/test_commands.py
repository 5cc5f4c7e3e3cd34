"""`honor xapp` and `honor doctor` as their users start them."""

import asyncio
import json
import socket
import subprocess
from contextlib import suppress

import pytest
import yaml

from honor.e2.node import Node
from honor.errors import InputError
from honor.service.app import run_until
from honor.service.diagnosis import diagnose
from honor.service.settings import XappSettings
from scripted_ric import CELL_NAMES, CELLS, A, B, C, car, name_of, running, started, until
from support import HONOR, free_port


async def launch(command, tmp_path, settings, *options):
    config = tmp_path / "honor.json"
    config.write_text(json.dumps(settings))
    arguments = [*HONOR, command, "--config", config, *options]
    return await asyncio.create_subprocess_exec(
        *arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )


async def test_sigterm_ends_it_cleanly_with_its_status_and_logs_in_the_platforms_form(
    ric, tmp_path
):
    xapp = await launch("xapp", tmp_path, ric.settings(decide_only=True), "--steer", "--json")
    try:
        await until(lambda: len(ric.subscribed) == 3 or xapp.returncode is not None)
        assert await ric.step(car(1, A, best=B)) == {1: B}
    finally:
        xapp.terminate()
        stdout, stderr = await xapp.communicate()
    assert (xapp.returncode, ric.subscriptions, ric.registered) == (0, {}, {})
    assert json.loads(stdout)["wire"]["controls_sent"] == 1
    lines = [json.loads(line) for line in stderr.splitlines()]
    assert {tuple(line) for line in lines} == {("ts", "crit", "id", "mdc", "msg")}
    assert any(f"UE 1 from {CELL_NAMES[0]} to {CELL_NAMES[1]}" in line["msg"] for line in lines)


async def test_a_taken_port_exits_with_2_and_one_line(ric, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        xapp = await launch("xapp", tmp_path, ric.settings(http_port=port, log_level="warning"))
        stderr = (await xapp.communicate())[1].decode()
    assert (xapp.returncode, stderr.count("\n")) == (2, 1)
    assert f"HTTP port {port}" in stderr


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"e2mgr_url": None}, "e2mgr_url is not set"),
        ({"policy": "clairvoyant"}, "needs the future"),
        ({"policy": "honor", "model": __file__}, "not an ONNX file"),
        ({"care": 2}, "only honor takes it"),
        ({"rmr_seed_file": __file__}, "not a whole route table"),
        ({"record_dir": f"{__file__}/traces"}, "cannot record in"),
    ],
)
async def test_settings_that_cannot_work_stop_it_before_it_touches_the_ric(ric, changes, cause):
    with pytest.raises(InputError, match=cause):
        async with running(ric, **changes):
            pass
    assert (ric.received, ric.registered) == ([], {})


async def failures(settings):
    diagnosis = await diagnose(XappSettings(**settings), 120)
    return {
        finding.topic: finding.text for finding in diagnosis.findings if finding.verdict == "fail"
    }


async def test_the_doctor_drafts_a_cell_map_that_the_xapp_takes(ric, tmp_path):
    doctor = await launch("doctor", tmp_path, ric.settings(http_port=free_port()))
    stdout = (await doctor.communicate())[0].decode()
    assert (doctor.returncode, ric.requests, ric.registered) == (0, [], {})
    draft = yaml.safe_load(stdout[stdout.index("\n#") :])
    assert draft == {"nodes": list(ric.nodes), "cells": list(CELL_NAMES)}
    async with running(ric, **draft):
        assert await ric.step(car(1, A, best=B)) == {1: B}


async def test_the_doctor_names_each_service_that_cannot_be_reached(ric):
    port = free_port()
    urls = dict.fromkeys(
        ("e2mgr_url", "submgr_url", "appmgr_url", "a1_url"), f"http://127.0.0.1:{port}"
    )
    found = await failures(
        ric.settings(**urls, redis_host="127.0.0.1", redis_port=port, http_port=port)
    )
    assert found.keys() == {
        "E2 manager",
        "subscription manager",
        "app manager",
        "A1 mediator",
        "Redis",
    }
    assert all(str(port) in text for text in found.values())


async def test_the_doctor_names_nodes_without_kpm_rc_or_a_models_input():
    nodes = {name_of(cell): Node([cell]) for cell in (A, B)} | {
        name_of(C): Node([C], ("latency_ms",))
    }
    first, second = nodes[name_of(A)], nodes[name_of(B)]
    first.functions, second.functions = first.functions[1:], second.functions[:1]
    async with started(nodes) as ric:
        found = await failures(ric.settings(http_port=free_port(), cells=CELL_NAMES))
    causes = ["no E2SM-KPM", "no E2SM-RC", "does not report L1M.DL-SS-SINR"]
    assert all(cause in found[name_of(cell)] for cell, cause in zip(CELLS, causes, strict=True))
    assert CELL_NAMES[0] in found["cells"]


async def test_the_doctor_sees_that_no_control_could_be_routed(ric, tmp_path):
    settings = ric.settings(http_port=free_port(), appmgr_url=None, rmr_route_manager=None)
    assert "no table can come" in (await failures(settings))["routes"]
    seed = tmp_path / "routes.rt"
    seed.write_text("newrt|start\nrte|12050|127.0.0.1:1\nnewrt|end\n")
    assert "12040" in (await failures(settings | {"rmr_seed_file": seed}))["routes"]


async def test_the_doctor_asks_the_running_xapp(ric):
    async with running(ric, silence_s=600) as xapp:
        settings = ric.settings(http_port=xapp.settings.http_port)
        assert "no fresh report" in (await failures(settings))["xApp"]
        await ric.step(car(1, A))
        assert "xApp" not in await failures(settings)


async def test_a_loop_that_swallows_its_cancellation_cannot_hold_up_the_stop():
    stop, ended = asyncio.Event(), []

    async def stubborn():
        with suppress(asyncio.CancelledError):
            stop.set()
            await asyncio.Future()
        try:
            await asyncio.Future()
        finally:
            ended.append(True)

    await run_until(stop, [stubborn()])
    assert ended
