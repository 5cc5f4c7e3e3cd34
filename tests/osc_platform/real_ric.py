"""A real RIC's REST services, and our own programs beside it as processes."""

import json
import re
import signal
import subprocess
import time
import urllib.error
import urllib.request
from dataclasses import dataclass

from support import HONOR, ROOT, free_port, honor

NODES = 10
A1_TYPES = [json.loads(path.read_text()) for path in sorted(ROOT.glob("deploy/a1-*.json"))]


def call(method, url, body=None):
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"}, method=method)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            request, timeout=10
        ) as answer:
            return answer.status, json.loads(answer.read() or "null")
    except urllib.error.HTTPError as error:
        return error.code, None
    except OSError:
        return None, None


def within(seconds, condition):
    deadline = time.monotonic() + seconds
    while not (value := condition()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return value


@dataclass
class RealRic:
    e2term: str
    settings: dict
    xapps: list
    rtmgr_url: str | None = None
    restart_a1: list | None = None

    def subscriptions(self, xapp):
        """The ids of the E2 subscriptions that report to this xApp."""
        _, listed = call("GET", f"{self.settings['submgr_url']}/ric/v1/subscriptions")
        return {s["SubscriptionId"] for s in listed if xapp.rmr_endpoint in s["ClientEndpoint"]}

    def routed(self, xapp):
        """The ids of the subscriptions whose reports the routing manager sends to this xApp."""
        _, info = call("GET", f"{self.rtmgr_url}/ric/v1/getdebuginfo")
        route = rf"mse\|12050[^|]*\|(\d+)\|.*{re.escape(xapp.rmr_endpoint)}"
        return set(map(int, re.findall(route, "".join(info["RouteTable"]))))

    def a1(self, method, path, body=None):
        return call(method, f"{self.settings['a1_url']}/A1-P/v2/policytypes/{path}", body)

    def create_a1_types(self):
        for body in A1_TYPES:
            assert self.a1("PUT", body["policy_type_id"], body)[0] == 201

    def remove_a1_types(self):
        for type_id in (body["policy_type_id"] for body in A1_TYPES):
            for name in self.a1("GET", f"{type_id}/policies")[1] or ():
                self.a1("DELETE", f"{type_id}/policies/{name}")
            self.a1("DELETE", type_id)


def spawn(log, *arguments):
    with log.open("a") as file:
        return subprocess.Popen([*HONOR, *map(str, arguments)], stdout=file, stderr=file)


def end(process):
    process.terminate()
    try:
        return process.wait(40)
    finally:
        process.kill()


class Nodes:
    """The highway's ten RSUs, with one mobility trace after another."""

    def __init__(self, ric, folder):
        sim, self._port = f"127.0.0.1:{free_port()}", free_port()
        self.log = folder / "bridge.log"
        self._sim = spawn(folder / "sim.log", "sim", "--listen", sim, "--seed", 800)
        options = "--e2term", ric.e2term, "--http-port", self._port, "--at-end", "repeat"
        self._bridge = spawn(self.log, "bridge", "--sim", sim, *options)

    def __enter__(self):
        within(150, lambda: self.status().get("nodes") == NODES)
        return self

    def __exit__(self, *_):
        end(self._bridge)
        end(self._sim)

    def status(self):
        return call("GET", f"http://127.0.0.1:{self._port}/status")[1] or {}

    def stall(self, seconds):
        self._bridge.send_signal(signal.SIGSTOP)
        time.sleep(seconds)
        self._bridge.send_signal(signal.SIGCONT)


class Xapp:
    def __init__(self, settings, folder):
        self.settings = settings
        self.rmr_endpoint = f"{settings['rmr_host']}:{settings.get('rmr_port', 4560)}"
        self._config = folder / f"{settings['name']}.json"
        self._config.write_text(json.dumps(settings))
        self._log = self._config.with_suffix(".log")
        self.process = spawn(self._log, "xapp", "--config", self._config, "--steer")

    def __enter__(self):
        within(180, self.status)  # A busy machine takes long to start it, and that is not tested.
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        return end(self.process)

    def status(self):
        address = f"{self.settings['listen']}:{self.settings['http_port']}"
        return call("GET", f"http://{address}/ric/v1/status")[1] or {}

    def hears(self, count=NODES):
        def hearing():
            ages_s = [node["report_age_s"] for node in self.status().get("nodes", {}).values()]
            return sum(age_s is not None and age_s < 0.5 for age_s in ages_s) == count

        return within(60, hearing)

    def handed_to(self, cells):
        """Whether a UE was sent to one of these, and has then left the xApp's road."""
        targets = re.findall(r"The handover of UE .* to (\S+) .*: vanished", self._log.read_text())
        return not set(cells).isdisjoint(targets)

    def doctor(self):
        return honor("doctor", "--config", self._config)
