"""The xApp's descriptor, from which the platform makes its routes."""

from typing import Any

from honor import __version__
from honor.ric.osc.rmr import MessageType
from honor.ric.osc.settings import OscSettings

RECEIVED = (
    MessageType.RIC_INDICATION,
    MessageType.RIC_CONTROL_ACK,
    MessageType.RIC_CONTROL_FAILURE,
    MessageType.A1_POLICY_REQ,
    MessageType.RIC_HEALTH_CHECK_REQ,
)
SENT = (
    MessageType.RIC_CONTROL_REQ,
    MessageType.A1_POLICY_RESP,
    MessageType.A1_POLICY_QUERY,
    MessageType.RIC_HEALTH_CHECK_RESP,
)


def descriptor(settings: OscSettings) -> dict[str, Any]:
    container = {"container": settings.name}
    data = {
        "rxMessages": [mtype.name for mtype in RECEIVED],
        "txMessages": [mtype.name for mtype in SENT],
        "policies": list(settings.a1_types),
    }
    ports = [
        {"name": "http", **container, "port": settings.http_port},
        {"name": "rmr-data", **container, "port": settings.rmr_port, **data},
        {"name": "rmr-route", **container, "port": settings.rmr_route_port},
    ]
    return {
        "name": settings.name,
        "version": __version__,
        "messaging": {"ports": ports},
        "controls": settings.model_dump(mode="json", exclude_defaults=True),
    }
