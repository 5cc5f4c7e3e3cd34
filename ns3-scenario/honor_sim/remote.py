"""A `Ran` whose simulator is `honor sim`, in another process."""

from collections.abc import Mapping
from contextlib import suppress
from typing import TypeVar

import grpc
from google.protobuf.message import Message

from honor.association import Association
from honor.cells import Cell, Road
from honor.errors import InputError
from honor.policies.huc.road import with_huc
from honor.policies.huc.utility import Utility
from honor.ran import Position
from honor.snapshot import Snapshot, Vehicle
from honor_sim.messages import SERVICE, nodes_of, positions_of, snapshot_of
from honor_sim.rpc import simulator_pb2 as pb

Reply = TypeVar("Reply", bound=Message)

_CLOSE_TIMEOUT_S = 2.0
_OPTIONS = [
    ("grpc.enable_http_proxy", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
    ("grpc.use_local_subchannel_pool", 1),  # Or a new run would inherit an old one's back-off.
    ("grpc.max_receive_message_length", 64 * 2**20),
]


class RemoteRan:
    """Waits for the service, then opens its run number `run`, which ends any earlier one.

    Calls block. They raise `ConnectionError` once the service or the run is gone.
    """

    def __init__(
        self, address: str, run: int = 0, wait_s: float = 30.0, service: str = SERVICE, a3: str = ""
    ) -> None:
        self._address, self._service = address, service
        self._channel = grpc.insecure_channel(address, options=_OPTIONS)
        try:
            self._wait(wait_s)
            opened = self._call("Open", pb.OpenRequest(run=run, a3=a3), pb.Run)
        except BaseException:
            self._channel.close()
            raise
        utility = Utility(opened.utility.weight, opened.utility.min_rate_bps_hz)
        plain = Road(tuple(opened.cells), opened.capacity, opened.slot_s, opened.cluster_size)
        self.road = with_huc(
            plain, tuple(opened.vaps), utility if opened.HasField("utility") else None
        )
        self.rrc_nodes = nodes_of(opened.rrc_nodes) if opened.HasField("rrc_nodes") else None
        self.slots = opened.slot_count
        self.seed = opened.seed
        self.density = opened.density
        self._handle = opened.handle
        self._last = pb.StepReply(cell_positions=opened.cell_positions)

    @property
    def anchor_wait_s(self) -> float:
        return self._last.anchor_wait_s

    def step(self, association: Association) -> Snapshot | None:
        serving = [pb.Serving(vehicle=v, cells=cells) for v, cells in association.items()]
        request = pb.StepRequest(handle=self._handle, association=serving)
        self._last = reply = self._call("Step", request, pb.StepReply)
        return snapshot_of(reply.snapshot) if reply.HasField("snapshot") else None

    def cell_positions(self) -> Mapping[Cell, Position]:
        return positions_of(self._last.cell_positions)

    def vehicle_positions(self) -> Mapping[Vehicle, Position]:
        return positions_of(self._last.vehicle_positions)

    def close(self) -> None:
        # gRPC raises ValueError on a channel that is already closed.
        with suppress(ConnectionError, ValueError):
            self._call("Close", self._handle, pb.Handle, timeout=_CLOSE_TIMEOUT_S)
        self._channel.close()

    def _wait(self, wait_s: float) -> None:
        # Closing no run does nothing. Only this wait has a deadline: a run may be slow to open.
        self._call("Close", pb.Handle(), pb.Handle, timeout=wait_s, wait_for_ready=True)

    def _call(self, name: str, request: Message, reply: type[Reply], **options: float) -> Reply:
        try:
            method = self._channel.unary_unary(f"/{self._service}/{name}")
            return reply.FromString(method(request.SerializeToString(), **options))
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.INVALID_ARGUMENT:
                raise ValueError(error.details()) from None
            if error.code() == grpc.StatusCode.FAILED_PRECONDITION:
                raise InputError(error.details()) from None
            raise ConnectionError(f"the simulator at {self._address}: {error.details()}") from None
