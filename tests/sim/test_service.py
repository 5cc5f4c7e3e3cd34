import json
import signal
import socket
import subprocess
from contextlib import closing
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from honor.controller import Controller
from honor.errors import InputError
from honor.events import Event, EventKind
from honor.policies.threshold import Threshold
from honor.reports import COUNTERS, NOT_HEARD, QUANTITIES, SCALARS, Report, ReportKind
from honor.snapshot import Snapshot
from honor_sim import RunSpec, open_ran
from honor_sim.messages import snapshot_message, snapshot_of
from honor_sim.remote import RemoteRan
from honor_sim.rpc import simulator_pb2 as pb
from honor_sim.rrc.nodes import rrc_nodes
from honor_sim.service import serve
from honor_sim.sumo import SHIPPED
from sim.drives import write_drive
from support import HONOR, free_port, honor

SPEC = RunSpec(density=0.4, duration_s=8)
ANY_PORT = "127.0.0.1:0"

cells = st.integers(0, 2**60 - 1)
numbers = st.floats(allow_nan=False)
clusters = st.lists(cells, max_size=4, unique=True).map(tuple)
levels = st.dictionaries(cells, numbers | st.just(NOT_HEARD), max_size=3)
reports = st.builds(
    Report,
    vehicle=st.integers(0, 2**40 - 1),
    serving=clusters,
    kind=st.sampled_from(ReportKind),
    age_s=numbers,
    **dict.fromkeys(QUANTITIES, levels),
    **{
        name: st.none() | (st.integers(0, 2**32) if name in COUNTERS else numbers)
        for name in SCALARS
    },
)
events = st.builds(
    Event, st.sampled_from(EventKind), cells, clusters, clusters, numbers, st.booleans(), numbers
)


@given(st.lists(reports, max_size=2), st.lists(events, max_size=2), numbers, st.booleans())
def test_every_field_of_a_snapshot_survives_the_wire(reports, events, offset_s, lists_all):
    snapshot = Snapshot(
        7, (1, 2), reports, events=tuple(events), offset_s=offset_s, lists_all=lists_all
    )
    wire = snapshot_message(snapshot).SerializeToString()
    assert snapshot_of(pb.Snapshot.FromString(wire)) == snapshot


@pytest.mark.parametrize("scenario", ["highway", "macro", "macro-oai", "recorded"])
def test_a_remote_run_equals_the_one_in_process(scenario, tmp_path):
    spec = SPEC if scenario == "highway" else RunSpec(scenario, duration_s=1.5)
    if scenario == "recorded":
        rsrp_dbm = [(-80, -90 + 2 * slot) for slot in range(15)]
        spec = replace(
            spec, channels=(write_drive(tmp_path / "t.parquet", 0.1, rsrp_dbm=rsrp_dbm),)
        )
    with serve(spec, ANY_PORT) as address, closing(RemoteRan(address)) as remote:
        local = open_ran(spec)
        assert (remote.road, remote.slots) == (local.road, local.slots)
        assert remote.cell_positions() == local.cell_positions()
        assert rrc_nodes(remote) == rrc_nodes(local)
        assert (rrc_nodes(remote) is None) == (scenario == "highway")
        controller, association = Controller(Threshold(local.road)), {}
        while snapshot := local.step(association):
            assert remote.step(association) == snapshot
            assert remote.vehicle_positions() == local.vehicle_positions()
            assert remote.anchor_wait_s == local.anchor_wait_s
            association = controller.decide(snapshot).association
        assert remote.step({}) is None


def test_a_remote_freeway_keeps_its_road_and_its_moving_cells():
    spec = RunSpec("freeway", duration_s=5)
    with serve(spec, ANY_PORT) as address, closing(RemoteRan(address)) as remote:
        local = open_ran(spec)
        assert remote.road == local.road
        assert remote.road.vaps
        assert remote.road.utility
        for _ in range(local.slots):
            assert remote.step({}) == local.step({})
            assert remote.cell_positions() == local.cell_positions()


def test_a_refused_association_leaves_the_run_usable():
    with serve(SPEC, ANY_PORT) as address, closing(RemoteRan(address)) as remote:
        with pytest.raises(ValueError, match="vehicle 99"):
            remote.step({99: remote.road.cells[:1]})
        assert remote.step({}).slot == 1


def test_the_next_run_takes_the_next_seed_and_ends_the_last():
    with serve(RunSpec(), ANY_PORT) as address:
        first, second = RemoteRan(address), RemoteRan(address, run=1)
        with pytest.raises(ConnectionError, match="replaced"):
            first.step({})
        first.close()
        assert second.seed == 1001
        assert second.step({}) == open_ran(RunSpec(seed=1001)).step({})
    with pytest.raises(ConnectionError, match=address):
        second.step({})
    second.close()


def test_without_sumo_later_runs_reuse_shipped_traffic(without_sumo, caplog):
    with serve(SPEC, ANY_PORT) as address, closing(RemoteRan(address, run=54_321)) as remote:
        shipped = open_ran(replace(SPEC, seed=int(caplog.messages[0].split()[-1])))
        assert remote.step({}) != shipped.step({})
        assert remote.vehicle_positions() == shipped.vehicle_positions()
    assert "No SUMO" in caplog.text


def test_a_trace_that_vanishes_is_bad_input(tmp_path):
    path = tmp_path / "fcd.xml.gz"
    path.write_bytes(next(SHIPPED.iterdir()).read_bytes())
    with serve(replace(SPEC, mobility=path), ANY_PORT) as address:
        path.unlink()
        with pytest.raises(InputError, match="No such file"):
            RemoteRan(address)


def test_no_service_is_a_connection_error():
    with pytest.raises(ConnectionError, match="the simulator at"):
        RemoteRan(f"127.0.0.1:{free_port()}", wait_s=0.2)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_the_command_serves_until_it_is_stopped(stop):
    command = [*HONOR, "sim", "--listen", ANY_PORT, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            with closing(RemoteRan(json.loads(process.stdout.readline())["address"])) as remote:
                assert remote.step({}).vehicles
                process.send_signal(stop)
                assert process.communicate(timeout=120) == (b"", b"")
        finally:
            process.kill()
    assert process.returncode == 0


def test_a_taken_port_exits_with_2():
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        result = honor("sim", "--listen", address, timeout=120)
    assert result.returncode == 2
    assert result.stderr == f"honor: --listen {address}: Address already in use\n"


@pytest.mark.parametrize("address", ["50061", "127.0.0.1:", "127.0.0.1:70000"])
def test_a_wrong_address_is_named(address):
    with pytest.raises(InputError, match="HOST:PORT"), serve(SPEC, address):
        pass
