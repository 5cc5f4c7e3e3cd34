"""What `honor doctor` asks the OSC's services. It neither registers nor subscribes."""

import asyncio
from collections.abc import Awaitable

import aiohttp

from honor.ric.interface import Finding, PolicyId
from honor.ric.osc.a1 import MAX_LISTED, A1Mediator
from honor.ric.osc.appmgr import AppManager
from honor.ric.osc.connections import seed_table
from honor.ric.osc.rmr import MessageType, RouteTable
from honor.ric.osc.sdl_store import SdlStore
from honor.ric.osc.settings import OscSettings
from honor.ric.osc.submgr import ClientEndpoint, SubscriptionManager

_ANSWERS = Finding("ok", "", "it answers")


def checks(
    settings: OscSettings, session: aiohttp.ClientSession, store: SdlStore | None, timeout_s: float
) -> dict[str, Awaitable[list[Finding]]]:
    return {
        "app manager": _app_manager(settings, session),
        "routes": _routes(settings),
        "subscription manager": _subscription_manager(settings, session),
        "A1 mediator": _a1_mediator(settings, session),
        "RC xApp": _rc_xapp(settings, timeout_s),
        "Redis": _redis(store),
    }


async def _app_manager(settings: OscSettings, session: aiohttp.ClientSession) -> list[Finding]:
    if settings.appmgr_url is None:
        return [Finding("note", "", "appmgr_url is not set, so the xApp does not register")]
    if settings.name in await AppManager(session, settings.appmgr_url).registered():
        return [Finding("ok", "", f"{settings.name} is registered")]
    return [Finding("note", "", f"it answers, and {settings.name} is not registered")]


async def _routes(settings: OscSettings) -> list[Finding]:
    if settings.appmgr_url or settings.rmr_route_manager:
        return []
    if settings.rmr_seed_file is None:
        return [Finding("fail", "", "no table can come: set appmgr_url, or rmr_seed_file")]
    table = RouteTable(f"{settings.rmr_host or settings.host}:{settings.rmr_port}")
    table.load(seed_table(settings))
    if settings.rc_xapp or table.has_route(MessageType.RIC_CONTROL_REQ):
        return [Finding("ok", "", f"{settings.rmr_seed_file} is a whole table")]
    return [Finding("fail", "", f"{settings.rmr_seed_file} has no route for controls (type 12040)")]


async def _subscription_manager(
    settings: OscSettings, session: aiohttp.ClientSession
) -> list[Finding]:
    submgr = SubscriptionManager(session, settings.required("submgr_url"))
    client = ClientEndpoint(settings.host, settings.http_port, settings.rmr_port)
    nodes = await submgr.instances(client)
    text = f"{len(nodes)} subscriptions on {len(set(nodes.values()))} nodes report to the xApp"
    return [Finding("ok", "", text)]


async def _a1_mediator(settings: OscSettings, session: aiohttp.ClientSession) -> list[Finding]:
    if settings.a1_url is None:
        text = "a1_url is not set, so a deletion that the mediator fails to send is never noticed"
        return [Finding("note", "", text)]
    mediator = A1Mediator(session, settings.a1_url)
    listed = await mediator.types()
    return [await _a1_type(mediator, type_id, listed) for type_id in settings.a1_types]


async def _a1_type(mediator: A1Mediator, type_id: int, listed: set[int]) -> Finding:
    if type_id not in listed:
        return Finding("note", "", f"it has no policy type {type_id}, so it takes no such policy")
    if await mediator.schema(type_id) is None:
        text = (
            f"it cannot read the policy type {type_id} that it has stored, as with HONOR 0.1.0's, "
            "and refuses every policy: delete the type and create it again"
        )
        return Finding("fail", "", text)
    names = (await mediator.instances(type_id))[:MAX_LISTED]
    if idle := [name for name in names if not await mediator.is_enforced(PolicyId(type_id, name))]:
        return Finding("fail", "", f"policies of type {type_id} not enforced: {', '.join(idle)}")
    return Finding("ok", "", f"policies of type {type_id}: {', '.join(names) or 'none'}")


async def _rc_xapp(settings: OscSettings, timeout_s: float) -> list[Finding]:
    if settings.rc_xapp is None:
        return []
    from honor.ric.osc.rc_xapp import RcXapp

    rc_xapp = RcXapp(settings.rc_xapp)
    try:
        await asyncio.wait_for(rc_xapp.reached(), timeout_s)
    except TimeoutError:
        return [Finding("fail", "", f"no gRPC service answers at {rc_xapp.address}")]
    finally:
        await rc_xapp.close()
    return [_ANSWERS]


async def _redis(store: SdlStore | None) -> list[Finding]:
    if store is None:
        return [Finding("note", "", "redis_host is not set, so state is kept in memory")]
    await store.read()
    return [_ANSWERS]
