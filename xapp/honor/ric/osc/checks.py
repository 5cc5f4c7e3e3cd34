"""What `honor doctor` asks the OSC's services. It neither registers nor subscribes."""

import asyncio
from collections.abc import Awaitable

import aiohttp

from honor.rest import PlatformError
from honor.ric.interface import Finding
from honor.ric.osc.a1 import A1Mediator
from honor.ric.osc.appmgr import AppManager
from honor.ric.osc.connections import seed_table
from honor.ric.osc.rmr import MessageType, RouteTable
from honor.ric.osc.sdl_store import SdlStore
from honor.ric.osc.settings import OscSettings
from honor.ric.osc.submgr import SubscriptionManager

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
    await SubscriptionManager(session, settings.required("submgr_url")).probe()
    return [_ANSWERS]


async def _a1_mediator(settings: OscSettings, session: aiohttp.ClientSession) -> list[Finding]:
    url, type_id = settings.a1_url, settings.a1_policy_type
    if url is None:
        return []
    try:
        instances = await A1Mediator(session, url).instances(type_id)
    except PlatformError as error:
        if error.status != 404:
            raise
        return [Finding("note", "", f"it has no policy type {type_id}")]
    names = ", ".join(sorted(instances)) or "none"
    return [Finding("ok", "", f"policies of type {type_id}: {names}")]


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
