import json
import signal
import socket
import subprocess
from contextlib import closing
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from honor.errors import InputError
from honor.policies.threshold import Threshold
from honor.snapshot import COUNTERS, Snapshot, VehicleReport
from honor_sim import RunSpec, open_ran
from honor_sim.messages import snapshot_message, snapshot_of
from honor_sim.remote import RemoteRan
from honor_sim.rpc import simulator_pb2 as pb
from honor_sim.service import serve
from honor_sim.sumo import SHIPPED
from support import HONOR, free_port, honor

SPEC = RunSpec(density=0.4, duration_s=8)
ANY_PORT = "127.0.0.1:0"

cells = st.integers(0, 2**60 - 1)
numbers = st.floats(allow_nan=False)
vehicle_reports = st.builds(
    VehicleReport,
    vehicle=st.integers(0, 2**40 - 1),
    serving=st.lists(cells, min_size=1, max_size=4).map(tuple),
    sinr_db=st.dictionaries(cells, numbers, max_size=3),
    latency_ms=st.none() | numbers,
    **{name: st.none() | st.integers(0, 2**32) for name in COUNTERS},
)


@given(st.lists(vehicle_reports, max_size=2))
def test_a_snapshot_survives_the_wire_with_its_clusters_zeros_and_gaps(reports):
    snapshot = Snapshot(7, (1, 2), tuple(reports))
    wire = snapshot_message(snapshot).SerializeToString()
    assert snapshot_of(pb.Snapshot.FromString(wire)) == snapshot


def test_a_remote_run_equals_the_one_in_process():
    with serve(SPEC, ANY_PORT) as address, closing(RemoteRan(address)) as remote:
        local = open_ran(SPEC)
        assert (remote.road, remote.slots) == (local.road, local.slots)
        assert remote.cell_positions() == local.cell_positions()
        policy, association = Threshold(local.road), {}
        while snapshot := local.step(association):
            assert remote.step(association) == snapshot
            assert remote.vehicle_positions() == local.vehicle_positions()
            assert remote.anchor_wait_s == local.anchor_wait_s
            association = policy.decide(snapshot)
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
        shipped = open_ran(SPEC)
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
