"""Opens the RMR transport and the database that the settings choose."""

from functools import partial

from redis.asyncio import Redis

from honor.documents import read_limited
from honor.errors import InputError
from honor.ric.osc import sdl_store
from honor.ric.osc.rmr import RmrConfig, RouteTable, TcpTransport, Transport
from honor.ric.osc.rmr.transport import Handler
from honor.ric.osc.settings import OscSettings


def seed_table(settings: OscSettings) -> str:
    if settings.rmr_seed_file is None:
        return ""
    text = read_limited(settings.rmr_seed_file).decode("utf-8-sig", errors="replace")
    table = RouteTable("")
    faults = [ack.split(" ", 2)[2] for ack in table.load(text) if ack.startswith("ERR")]
    if faults or not table.loaded:
        cause = faults[0] if faults else "it needs the lines `newrt|start` and `newrt|end`"
        raise InputError(f"{settings.rmr_seed_file}: not a whole route table: {cause}")
    return text


def open_transport(settings: OscSettings, handler: Handler) -> Transport:
    config = RmrConfig(
        settings.rmr_host or settings.host,
        settings.listen,
        settings.rmr_port,
        settings.rmr_route_port,
        seed_table(settings),
        settings.rmr_route_manager,
        partial(seed_table, settings) if settings.rmr_seed_file else None,
    )
    if settings.rmr_transport == "builtin":
        return TcpTransport(config, handler)
    from honor.ric.osc.rmr.librmr import LibrmrTransport

    return LibrmrTransport(config, handler)


def open_redis(settings: OscSettings) -> Redis | None:
    if settings.redis_host is None:
        return None
    return sdl_store.connect(
        settings.redis_host,
        settings.redis_port,
        settings.redis_sentinel_port,
        settings.redis_master,
    )
