"""`honor bridge` as a process."""

import json
import socket
import subprocess

import aiohttp
import pytest

from bridge.rig import ParkedRan, eventually, running
from honor.errors import InputError
from honor_bridge.address import Address, parse_address
from honor_bridge.bridge import Bridge
from honor_bridge.settings import LOCK_STEP, BridgeSettings, parse_speed
from support import HONOR, free_port, honor

LOOPBACK = Address("127.0.0.1", 1)


@pytest.mark.parametrize(
    ("text", "speed"), [("max", LOCK_STEP), (" MAX", LOCK_STEP), ("2.5", 2.5), ("10x", 10)]
)
def test_speeds_as_typed(text, speed):
    assert parse_speed(text) == speed


@pytest.mark.parametrize("text", ["", "0", "-1", "nan", "inf", "1,5"])
def test_a_bad_speed(text):
    with pytest.raises(InputError, match="--speed"):
        parse_speed(text)


def test_addresses_as_typed():
    assert parse_address(" Sim-1.local:50061 ", "--sim") == ("Sim-1.local", 50061)
    assert str(parse_address("[::1]:7", "--sim")) == "[::1]:7"
    for text in "sim", "sim:", ":1", "sim:0", "sim:65536", "http://sim:1", "a b:1":
        with pytest.raises(InputError, match="--sim must be HOST:PORT"):
            parse_address(text, "--sim")


@pytest.mark.parametrize(
    ("settings", "has_simulator", "cause"),
    [
        ({}, False, "no nodes"),
        ({"speed": LOCK_STEP, "e2term": LOOPBACK}, True, "lock step"),
        ({"redis": LOOPBACK, "e2term": LOOPBACK}, True, "--redis"),
        ({"host": "0.0.0.0"}, True, "--advertise"),
        ({"advertise": "x" * 60}, True, "longer than RMR allows"),
    ],
)
def test_settings_that_cannot_work(settings, has_simulator, cause):
    with pytest.raises(InputError, match=cause):
        BridgeSettings(**settings).check(has_simulator)


def test_a_kernel_without_sctp_is_named(monkeypatch):
    monkeypatch.setattr("honor.e2.transport.sctp._IPPROTO_SCTP", 253)  # No kernel has this one.
    with pytest.raises(InputError, match=r"--e2-port needs SCTP.*modprobe sctp"):
        Bridge(BridgeSettings(e2_port=0), None)


@pytest.mark.parametrize(("option", "name"), [("--http-port", "HTTP"), ("--rmr-port", "RMR")])
def test_a_taken_port_is_named(option, name):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        ports = {"--http-port": 0, "--rmr-port": 0, option: port}
        done = honor("bridge", f"--sim=127.0.0.1:{port}", *(f"{k}={v}" for k, v in ports.items()))
    assert done.returncode == 2
    assert f"the {name} port {port} of 127.0.0.1: Address already in use" in done.stderr
    assert "Traceback" not in done.stderr


async def statuses(port, *paths):
    async with aiohttp.ClientSession(f"http://127.0.0.1:{port}") as http:
        return [(await http.get(path)).status for path in paths]


async def test_it_waits_for_its_simulator_and_stops_on_sigterm(tmp_path):
    ports_file = tmp_path / "ports"
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        options = [
            f"--sim=127.0.0.1:{not_listening.getsockname()[1]}",
            f"--ports-file={ports_file}",
        ]
        command = [*HONOR, "bridge", "--json", "--http-port=0", "--rmr-port=0", *options]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            try:
                ports = json.loads(
                    await eventually(lambda: ports_file.exists() and ports_file.read_text())
                )
                health = "/ric/v1/health/alive", "/ric/v1/health/ready"
                assert await statuses(ports["http"], *health) == [200, 503]
            finally:
                process.terminate()
            assert json.load(process.stdout)["state"] == "starting"
    assert process.returncode == 0


async def test_every_http_port_serves_every_service():
    second = free_port()
    async with running(lambda run: ParkedRan(), http_ports=(0, second)):
        paths = "/ric/v1/health/ready", "/ric/v1/xapps", "/v1/nodeb/states", "/A1-P/v2/policytypes"
        assert await statuses(second, *paths) == [200] * 4
