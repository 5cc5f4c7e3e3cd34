"""Variations of the compose file that are not started here: their parts must agree."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml

from honor.ric.osc.rmr import MessageType, RouteTable
from honor.service.config import load_settings
from honor_sim import RunSpec, road_of
from support import ROOT, program

OVERLAY = ROOT / "deploy/osc"


def render(sandbox, *options):
    compose = [program("docker-compose"), "--file", ROOT / "docker-compose.yml", *options]
    return json.loads(sandbox.run(*compose, "config", "--format=json").stdout)["services"]


@pytest.fixture(scope="module")
def services(sandbox):
    return render(sandbox, "--file", OVERLAY / "compose.yml")


def test_the_freeway_variables_describe_the_simulators_freeway(sandbox):
    services = render(sandbox, "--env-file", ROOT / "deploy/freeway.env")
    assert "--scenario=freeway" in services["sim"]["command"]
    environment = {key: value for key, value in services["xapp"]["environment"].items() if value}
    road = replace(road_of(RunSpec("freeway")), utility=None)
    assert load_settings(None, environment).road(road.cells) == road


def test_every_mounted_file_exists_and_every_port_is_on_loopback(services):
    mounts = [each for service in services.values() for each in service.get("volumes", [])]
    files = {Path(each["source"]) for each in mounts if each["type"] == "bind"}
    assert files == {path for path in OVERLAY.iterdir() if path.is_file()} - {
        OVERLAY / "compose.yml"
    }
    ports = [each for service in services.values() for each in service.get("ports", [])]
    assert {each["host_ip"] for each in ports} == {"127.0.0.1"}


def test_the_xapp_turns_to_the_platform_and_does_not_register(services):
    environment = services["xapp"]["environment"]
    urls = {key: urlsplit(url).hostname for key, url in environment.items() if "_URL" in key}
    assert urls == {f"HONOR_{name.upper()}_URL": name for name in ("e2mgr", "submgr", "a1")}


def test_routes_lead_to_ports_that_the_services_listen_on(services):
    e2term = dict(
        line.split("=")
        for line in (OVERLAY / "e2term.conf").read_text().splitlines()
        if "=" in line
    )
    e2mgr, submgr = (
        yaml.safe_load((OVERLAY / f"{name}.yaml").read_text()) for name in ("e2mgr", "submgr")
    )
    listeners = {
        f"e2term:{e2term['nano']}",
        f"e2mgr:{e2mgr['rmr']['port']}",
        submgr["rmr"]["protPort"].replace("tcp", "submgr"),
        "a1:4562",
        "xapp:4560",
    }
    text = (OVERLAY / "routes.rt").read_text()
    assert {line.split("|")[2] for line in text.splitlines() if line[:4] == "rte|"} == listeners
    assert {target.split(":")[0] for target in listeners} <= services.keys()
    assert f"--e2term=e2term:{e2term['sctp-port']}" in services["bridge"]["command"]

    table = RouteTable("submgr:4560")
    table.load(text)
    assert list(table.targets(MessageType.RIC_CONTROL_REQ, -1, "gnb")) == ["e2term:38000"]
    assert list(table.targets(MessageType.RIC_INDICATION, 7, "gnb")) == ["xapp:4560"]


def test_route_requests_get_the_statuses_of_the_routing_managers_api(sandbox):
    def status(method, handle):
        url = f"http://127.0.0.1:3800/ric/v1/handles/{handle}"
        options = ["--retry", "120", "--retry-delay", "1", "--retry-connrefused", "--noproxy", "*"]
        options += ["--output", "/dev/null", "--write-out", "%{http_code}", "--json", "{}"]
        return sandbox.run("curl", *options, "--request", method, url).stdout

    with sandbox.daemon("rtmgr", sys.executable, OVERLAY / "accept_routes.py", "127.0.0.1", 3800):
        assert status("POST", "e2t") == "201"
        assert status("PUT", "xapp-subscription-handle/7") == "201"
        assert status("DELETE", "xapp-subscription-handle") == "200"
