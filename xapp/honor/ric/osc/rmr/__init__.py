"""RMR, the RIC's message router: frames, route tables and transports."""

from honor.ric.osc.rmr.frames import NO_SUBSCRIPTION, FrameError, FrameReader, Message, encode_frame
from honor.ric.osc.rmr.routes import RouteTable
from honor.ric.osc.rmr.tcp import TcpTransport
from honor.ric.osc.rmr.transport import RmrConfig, Transport
from honor.ric.osc.rmr.types import MessageType

__all__ = [
    "NO_SUBSCRIPTION",
    "FrameError",
    "FrameReader",
    "Message",
    "MessageType",
    "RmrConfig",
    "RouteTable",
    "TcpTransport",
    "Transport",
    "encode_frame",
]
