"""The xApp with ns-O-RAN's own E2 nodes: live where there is a tree, and from their frames."""

import json
import os
import subprocess
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import pytest

from bridge.rig import Recorded, eventually
from honor.e2 import e2ap
from honor.e2.e2ap import messages as m
from honor.e2.transport.link import join
from honor.errors import InputError
from honor.traces import find_traces
from honor_sim.mmwave.e2 import check_sctp, parse_e2term
from honor_sim.mmwave.tree import VARIABLE, scenario_library
from mmwave.ric import FIRST_RSU, SECOND_RSU, ric_with_xapp
from sctp import vm
from support import ROOT, honor, program


def captured():
    lines = Path(__file__).with_name("frames.txt").read_text().splitlines()
    rows = (line.split() for line in lines if not line.startswith("#"))
    return [(node, direction, bytes.fromhex(pdu)) for node, direction, pdu in rows]


def served(recording):
    (trace,) = find_traces([recording])
    return [report for snapshot in trace.snapshots() for report in snapshot.vehicles]


def assert_handed_over(status, reports):
    assert status["handovers"]["confirmed"] == status["controls"]["sent"] >= 1
    assert not status["dropped"]["undecodable"]
    assert (reports[0].serving, reports[-1].serving) == ((FIRST_RSU,), (SECOND_RSU,))
    assert reports[0].sinr_db.keys() == {FIRST_RSU, SECOND_RSU}
    assert 200 < reports[-1].tb_initial < 215
    assert 0.7 < reports[-1].latency_ms < 3, "the anchor's report gives it in 0.1 ms"


async def sent_again(node, then):
    """The RIC's next PDU to `node` is the captured one, but for the order of its requests."""
    now = e2ap.decode((await eventually(lambda: node.pdus)).pop(0), 1)
    if not isinstance(then, m.SetupResponse):
        then = replace(then, request=replace(then.request, instance=now.request.instance))
    assert now == then
    return now


async def test_captured_frames_of_real_nodes_bring_the_same_control_again(tmp_path, monkeypatch):
    # These nodes join in memory, so let the bridge start with no SCTP port and no simulator.
    monkeypatch.setattr("honor_bridge.settings.BridgeSettings.check", lambda *_: None)
    nodes = defaultdict(Recorded)
    frames = [
        (nodes[name], direction, pdu, None if e2ap.is_xml_reply(pdu) else e2ap.decode(pdu, 1))
        for name, direction, pdu in captured()
    ]
    reporting = m.Indication | m.ControlRequest | None
    async with ric_with_xapp(tmp_path, e2_port=None) as (ric, xapp):
        asked = {}
        for node, direction, pdu, message in frames:
            if isinstance(message, m.SetupRequest):
                join(node, ric.ric.termination.new_peer())
                node.link.send(pdu)
            elif isinstance(message, m.SubscriptionResponse):
                node.link.send(e2ap.encode(replace(message, request=asked[node].request), 1))
            elif not isinstance(message, reporting):
                assert direction == "down"
                asked[node] = await sent_again(node, message)
        await eventually(
            lambda: [n["subscription"] for n in xapp.status()["nodes"].values()] == ["active"] * 3
        )

        heard = 0
        for node, _, pdu, message in frames:
            if isinstance(message, m.ControlRequest):
                await sent_again(node, message)
            elif isinstance(message, reporting):
                node.link.send(pdu)
                heard += message is not None
                await eventually(lambda n=heard: xapp.status()["wire"]["indications"] == n)
        status = xapp.status()
    assert not any(node.pdus for node in nodes.values())
    assert_handed_over(status, served(tmp_path))


@pytest.mark.timeout(3600)
def test_real_nodes_set_up_report_and_hand_over(ns_o_ran, tmp_path):
    cache = scenario_library().parents[2]
    variables = [f"{VARIABLE}={os.environ[VARIABLE]}", f"XDG_CACHE_HOME={cache}"]
    command = ["env", *variables, f"PYTHONPATH={ROOT / 'tests'}"]
    command += [sys.executable, "-m", "mmwave.live_e2", tmp_path]
    try:
        check_sctp()
    except InputError:
        for name in vm.PROGRAMS:
            program(name)
        assert vm.run_in_guest(command, [tmp_path]) == 0
    else:
        subprocess.run(command, check=True)
    result = json.loads((tmp_path / "result.json").read_text())
    assert result["simulator"]["runs"][0]["handovers"] == result["xapp"]["controls"]["sent"]
    assert_handed_over(result["xapp"], served(tmp_path / "recording"))


@pytest.mark.parametrize(
    ("text", "address"),
    [(" 127.0.0.1:36422 ", ("127.0.0.1", 36422)), ("[::1]:1", ("::1", 1))],
)
def test_the_termination_is_an_ip_address_and_a_port(text, address):
    assert parse_e2term(text) == address


@pytest.mark.parametrize("text", ["", "127.0.0.1", "localhost:1", "127.0.0.1:0", "127.0.0.1:65536"])
def test_anything_else_is_refused(text):
    with pytest.raises(InputError, match="--e2term"):
        parse_e2term(text)


def test_the_termination_has_no_default():
    environment = {name: value for name, value in os.environ.items() if name != VARIABLE}
    result = honor("mmwave", env=environment)
    assert result.returncode == 2
    assert "Missing option '--e2term'" in result.stderr
