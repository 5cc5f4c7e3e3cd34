"""The settings with which an xApp finds the bridge, and knows its road."""

from honor.cells import Road, format_cell
from honor.e2 import e42
from honor.policies.huc.road import utility_of, vaps_of

HOST = "127.0.0.1"


def xapp_settings(
    road: Road,
    ports: dict[str, int],
    lock_step: bool,
    e2ap: int | None = None,
    ric_host: str | None = None,
) -> dict[str, object]:
    """For an xApp on free loopback ports, beside a bridge that listens on `ports`."""
    settings: dict[str, object] = {
        "http_port": 0,
        **_ric_settings(ports, e2ap, ric_host),
        "cells": [format_cell(cell) for cell in road.cells],
        "capacity": road.capacity,
        "cluster_size": road.cluster_size,
        "period_ms": round(road.slot_s * 1000),
        "lock_step": lock_step,
        "log_level": "warning",
    }
    if vaps := vaps_of(road):
        settings["vap_cells"] = [format_cell(cell) for cell in vaps]
    if utility := utility_of(road):
        settings["rate_weight"] = utility.weight
        settings["min_rate_bps_hz"] = utility.min_rate_bps_hz
    return settings


def _ric_settings(
    ports: dict[str, int], e2ap: int | None, ric_host: str | None
) -> dict[str, object]:
    if "rmr" not in ports:
        return {
            "ric": "flexric",
            "e42_address": f"{ric_host}:{e42.PORT}" if ric_host else f"{HOST}:{ports['e42']}",
            "e42_transport": "sctp" if ric_host else "tcp",
            "e42_version": e2ap or 2,
        }
    url = f"http://{HOST}:{ports['http']}"
    return {
        "rmr_port": 0,
        "rmr_route_port": 0,
        "rmr_route_manager": f"{HOST}:{ports['rmr']}",
        "appmgr_url": url,
        "e2mgr_url": url,
        "submgr_url": url,
    }
