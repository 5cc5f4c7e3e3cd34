"""Runs on a real OSC RIC, in real time. They skip unless `OSC_PLATFORM` names a file like this:

    e2term: 127.0.1.6:36422             # where the test bed's ten nodes connect, over SCTP
    rtmgr_url: http://127.0.1.2:3800    # optional, for the test of routes
    restart_a1: [systemctl, restart, a1mediator]    # optional, for the test of a lost pause
    settings: {appmgr_url: ..., e2mgr_url: ..., submgr_url: ..., a1_url: ...}
    xapps:                              # what differs between two xApps, as the RIC reaches them
      - {name: lab1, listen: ..., host: ..., rmr_host: ..., http_port: ...}
      - {name: lab2, ...}

Use a RIC that carries nothing else: the tests steer every node, and replace HONOR's A1 types.
"""

import os
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from osc_platform.real_ric import Nodes, RealRic, Xapp


@pytest.fixture(scope="session")
def ric():
    if not (path := os.environ.get("OSC_PLATFORM")):
        pytest.skip("OSC_PLATFORM does not name a real OSC RIC")
    return RealRic(**yaml.safe_load(Path(path).read_text()))


@pytest.fixture(scope="session")
def nodes(ric, tmp_path_factory):
    """One for all tests, because the E2 manager makes a node that returns wait a minute."""
    with Nodes(ric, tmp_path_factory.mktemp("nodes")) as started:
        yield started


@pytest.fixture
def start(ric, nodes, tmp_path):
    with ExitStack() as stack:
        yield lambda number=0, **settings: stack.enter_context(
            Xapp({"capacity": 1} | ric.settings | ric.xapps[number] | settings, tmp_path)
        )


@pytest.fixture
def mediator(ric):
    ric.remove_a1_types()
    ric.create_a1_types()
    yield ric
    ric.remove_a1_types()
