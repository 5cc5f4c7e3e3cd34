"""Serves one run, and its twin, over gRPC, so that the simulator has a process of its own."""

import logging
import secrets
import socket
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, replace

import grpc

from honor.errors import InputError
from honor.policies.huc.road import utility_of, vaps_of
from honor.policies.spec import parse
from honor.ran import Ran
from honor_sim.messages import (
    SERVICE,
    TWIN_SERVICE,
    nodes_message,
    position_messages,
    snapshot_message,
)
from honor_sim.rpc import simulator_pb2 as pb
from honor_sim.rrc.nodes import rrc_nodes
from honor_sim.rrc.settings import RrcScenario
from honor_sim.runs import MAX_SEED, check, open_ran
from honor_sim.scenario_file import load_scenario
from honor_sim.spec import RunSpec
from honor_sim.sumo import SumoMissingError

log = logging.getLogger(__name__)


class _Simulator:
    def __init__(self, spec: RunSpec, service: str) -> None:
        self._spec, self._service = spec, service
        self._ran: Ran | None = None
        self._handle = pb.Handle()

    def open(self, request: pb.OpenRequest, context: grpc.ServicerContext) -> pb.Run:
        self.end_run()
        spec = replace(self._spec, seed=(self._spec.seed + request.run) % (MAX_SEED + 1))
        try:
            if self._service == TWIN_SERVICE:
                spec = _twin_of(spec, request.a3)
            self._ran = ran = _open_or_reuse_traffic(spec, request.run)
        except InputError as error:
            context.abort(grpc.StatusCode.FAILED_PRECONDITION, str(error))
        # Random, so that a client of this service's previous process cannot step the new run.
        self._handle = pb.Handle(id=secrets.randbits(64))
        return pb.Run(
            handle=self._handle,
            seed=spec.seed,
            density=spec.density,
            slot_count=ran.slots,
            cells=ran.road.cells,
            capacity=ran.road.capacity,
            slot_s=ran.road.slot_s,
            cluster_size=ran.road.cluster_size,
            vaps=vaps_of(ran.road),
            utility=pb.Utility(**asdict(utility)) if (utility := utility_of(ran.road)) else None,
            cell_positions=position_messages(ran.cell_positions()),
            rrc_nodes=nodes_message(nodes) if (nodes := rrc_nodes(ran)) else None,
        )

    def step(self, request: pb.StepRequest, context: grpc.ServicerContext) -> pb.StepReply:
        ran = self._ran
        if ran is None or request.handle != self._handle:
            context.abort(grpc.StatusCode.NOT_FOUND, "the run has been closed or replaced")
            raise AssertionError("abort raises")
        try:
            snapshot = ran.step({s.vehicle: tuple(s.cells) for s in request.association})
        except ValueError as error:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))
        return pb.StepReply(
            snapshot=None if snapshot is None else snapshot_message(snapshot),
            anchor_wait_s=ran.anchor_wait_s,
            vehicle_positions=position_messages(ran.vehicle_positions()),
            cell_positions=position_messages(ran.cell_positions()),
        )

    def close(self, handle: pb.Handle, context: grpc.ServicerContext) -> pb.Handle:
        if handle == self._handle:
            self.end_run()
        return handle

    def end_run(self) -> None:
        ran, self._ran = self._ran, None
        if ran is not None:
            ran.close()

    def handler(self) -> grpc.GenericRpcHandler:
        calls = {
            "Open": (self.open, pb.OpenRequest.FromString),
            "Step": (self.step, pb.StepRequest.FromString),
            "Close": (self.close, pb.Handle.FromString),
        }
        handlers = {
            name: grpc.unary_unary_rpc_method_handler(
                method, parse, lambda reply: reply.SerializeToString()
            )
            for name, (method, parse) in calls.items()
        }
        return grpc.method_handlers_generic_handler(self._service, handlers)


def _twin_of(spec: RunSpec, a3: str) -> RunSpec:
    scenario = load_scenario(spec.scenario)
    if scenario.kind == "mmwave":
        raise InputError("mmwave cannot run twice in one process")
    in_ran = bool(a3) and isinstance(scenario, RrcScenario)
    return replace(spec, ran_steers=in_ran, a3=a3 if in_ran and parse(a3).settings else None)


def _open_or_reuse_traffic(spec: RunSpec, run: int) -> Ran:
    """A test bed that runs for ever goes on without SUMO, on the shipped traces in turn."""
    try:
        return open_ran(spec)
    except SumoMissingError as error:
        if not error.shipped:
            raise
        seed = error.shipped[run % len(error.shipped)]
        log.warning("No SUMO: seed %d takes the shipped traffic of seed %d", spec.seed, seed)
        return open_ran(replace(spec, traffic_seed=seed))


def _bind(server: grpc.Server, address: str) -> str:
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise InputError(f"--listen must be HOST:PORT, not {address!r}")
    try:
        # gRPC gives no cause when it cannot bind.
        family = socket.AF_INET6 if host.startswith("[") else socket.AF_INET
        socket.create_server((host.strip("[]"), int(port)), family=family).close()
        return f"{host}:{server.add_insecure_port(address)}"
    except (OSError, RuntimeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise InputError(f"--listen {address}: {cause}") from None


@contextmanager
def serve(spec: RunSpec, address: str) -> Iterator[str]:
    """Listen on `address`, and give it back with the port that 0 stood for."""
    check(spec)
    simulators = [_Simulator(spec, service) for service in (SERVICE, TWIN_SERVICE)]
    handlers = [simulator.handler() for simulator in simulators]
    # One thread, so calls never overlap.
    with ThreadPoolExecutor(max_workers=1) as worker:
        # By default gRPC would share a taken port with another service, and split the calls.
        server = grpc.server(worker, handlers, options=[("grpc.so_reuseport", 0)])
        bound = _bind(server, address)
        server.start()
        try:
            yield bound
        finally:
            server.stop(grace=None).wait()
            for simulator in simulators:
                worker.submit(simulator.end_run).result()
