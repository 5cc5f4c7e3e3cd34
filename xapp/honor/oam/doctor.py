"""Finds out why nothing happens. It only reads: it neither registers nor subscribes."""

import asyncio
from dataclasses import dataclass, field
from typing import Any, Literal

import aiohttp
from pydantic import BaseModel, TypeAdapter

from honor.cells import format_cell
from honor.errors import InputError
from honor.oam.http import STATUS_PATH
from honor.ric.osc import sdl_store
from honor.ric.osc.a1 import A1Mediator
from honor.ric.osc.appmgr import AppManager
from honor.ric.osc.e2mgr import CONNECTED, E2Manager
from honor.ric.osc.rest import PlatformError, Service
from honor.ric.osc.rmr import MessageType, RouteTable
from honor.ric.osc.submgr import SubscriptionManager
from honor.service.e2_nodes import Demands, Roster
from honor.service.edges import open_store, open_transport, seed_table
from honor.service.models.folder import Shelf
from honor.service.orders import Loaded, Orders, load
from honor.service.platform import absent_nodes
from honor.service.settings import LOOPBACK, Settings

Verdict = Literal["ok", "note", "fail"]


@dataclass(frozen=True, slots=True)
class Finding:
    verdict: Verdict
    topic: str
    text: str


@dataclass
class Diagnosis:
    findings: list[Finding] = field(default_factory=list)
    draft: dict[str, Any] = field(default_factory=dict)
    """Settings that pin down the nodes and cells that were found."""

    @property
    def healthy(self) -> bool:
        return all(finding.verdict != "fail" for finding in self.findings)


class _Status(BaseModel):
    name: str
    fresh: bool
    decide_only: bool
    slots: int
    vehicles: int
    problems: dict[str, str]
    shadow: dict[str, Any] | None


class _RunningXapp(Service):
    title = "xApp"

    async def status(self) -> _Status:
        return self._parse(TypeAdapter(_Status), await self._call("GET", STATUS_PATH))


async def diagnose(settings: Settings, timeout_s: float) -> Diagnosis:
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(timeout_s)) as session:
        doctor = _Doctor(settings, session, timeout_s)
        checks = {
            "xApp": doctor.xapp(),
            "app manager": doctor.app_manager(),
            "routes": doctor.routes(),
            "subscription manager": doctor.subscription_manager(),
            "A1 mediator": doctor.a1_mediator(),
            "RC xApp": doctor.rc_xapp(),
            "Redis": doctor.redis(),
            "E2 manager": doctor.nodes(),
        }
        results = await asyncio.gather(*checks.values(), return_exceptions=True)
    diagnosis = Diagnosis(draft=doctor.draft)
    for topic, result in zip(checks, results, strict=True):
        if isinstance(result, InputError | PlatformError | sdl_store.StoreError):
            diagnosis.findings.append(Finding("fail", topic, str(result)))
        elif isinstance(result, BaseException):
            raise result
        else:
            diagnosis.findings += [Finding(v, own or topic, text) for v, own, text in result]
    return diagnosis


_Findings = list[tuple[Verdict, str, str]]
"""Each with its verdict, its topic unless that is the check's, and its text."""


class _Doctor:
    def __init__(
        self, settings: Settings, session: aiohttp.ClientSession, timeout_s: float
    ) -> None:
        self.draft: dict[str, Any] = {}
        self._settings = settings
        self._session = session
        self._timeout_s = timeout_s

    async def xapp(self) -> _Findings:
        settings = self._settings
        host = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(settings.listen, settings.listen)
        url = f"http://{f'[{host}]' if ':' in host else host}:{settings.http_port}"
        try:
            status = await _RunningXapp(self._session, url).status()
        except PlatformError:
            return [("note", "", f"none answers at {url}: run this beside it to see its problems")]
        found: _Findings = [
            (
                "note" if topic in ("fallback", "unaddressable cells") else "fail",
                "",
                f"{topic}: {text}",
            )
            for topic, text in status.problems.items()
        ]
        if status.fresh:
            found.append(
                ("ok", "", f"{status.slots} slots, {status.vehicles} vehicles in the last")
            )
        else:
            found.append(("fail", "", "it runs, and has no fresh report"))
        if status.shadow:
            figures = (
                "{policy} in shadow agreed in {slots_agreed} of {slots} slots, and wanted "
                "{handovers} handovers where the live policy decided on {live_handovers}"
            )
            found.append(("note", "", figures.format_map(status.shadow)))
        if status.decide_only:
            found.append(("note", "", "it is in decide-only mode, and sends no handover"))
        return found

    async def app_manager(self) -> _Findings:
        settings = self._settings
        if settings.appmgr_url is None:
            return [("note", "", "appmgr_url is not set, so the xApp does not register")]
        if settings.name in await AppManager(self._session, settings.appmgr_url).registered():
            return [("ok", "", f"{settings.name} is registered")]
        return [("note", "", f"it answers, and {settings.name} is not registered")]

    async def routes(self) -> _Findings:
        settings = self._settings
        open_transport(settings, lambda message: None)  # Loads librmr if that is chosen.
        if settings.appmgr_url or settings.rmr_route_manager:
            return []
        if settings.rmr_seed_file is None:
            return [("fail", "", "no table can come: set appmgr_url, or rmr_seed_file")]
        table = RouteTable(f"{settings.rmr_host or settings.host}:{settings.rmr_port}")
        table.load(seed_table(settings))
        if settings.rc_xapp or table.has_route(MessageType.RIC_CONTROL_REQ):
            return [("ok", "", f"{settings.rmr_seed_file} is a whole table")]
        return [("fail", "", f"{settings.rmr_seed_file} has no route for controls (type 12040)")]

    async def subscription_manager(self) -> _Findings:
        await SubscriptionManager(self._session, self._settings.required("submgr_url")).probe()
        return [("ok", "", "it answers")]

    async def a1_mediator(self) -> _Findings:
        url, type_id = self._settings.a1_url, self._settings.a1_policy_type
        if url is None:
            return []
        try:
            instances = await A1Mediator(self._session, url).instances(type_id)
        except PlatformError as error:
            if error.status != 404:
                raise
            return [("note", "", f"it has no policy type {type_id}")]
        return [("ok", "", f"policies of type {type_id}: {', '.join(sorted(instances)) or 'none'}")]

    async def rc_xapp(self) -> _Findings:
        if self._settings.rc_xapp is None:
            return []
        from honor.ric.osc.rc_xapp import RcXapp

        rc_xapp = RcXapp(self._settings.rc_xapp)
        try:
            await asyncio.wait_for(rc_xapp.reached(), self._timeout_s)
        except TimeoutError:
            return [("fail", "", f"no gRPC service answers at {rc_xapp.address}")]
        finally:
            await rc_xapp.close()
        return [("ok", "", "it answers")]

    async def redis(self) -> _Findings:
        store = open_store(self._settings)
        if store is None:
            return [("note", "", "redis_host is not set, so state is kept in memory")]
        try:
            await store.read()
        finally:
            await store.close()
        return [("ok", "", "it answers")]

    async def nodes(self) -> _Findings:
        settings, roster = self._settings, Roster(self._settings)
        e2mgr = E2Manager(self._session, settings.required("e2mgr_url"))
        states = await e2mgr.states()
        connected = {name for name, state in states.items() if state == CONNECTED}
        found: _Findings = [("ok", "", f"{len(connected)} of {len(states)} nodes are connected")]
        if absent := absent_nodes(settings, connected):
            found.append(("fail", "nodes", absent))
        for name in sorted(filter(settings.chooses, states)):
            try:
                if name in connected:
                    roster.connected(await e2mgr.node(name))
                else:
                    found.append(("note", name, f"it is {states[name]}"))
            except PlatformError as error:
                found.append(("fail", name, str(error)))
        try:
            loaded = await asyncio.to_thread(self._load, roster)
            found.append(("ok", "policy", str(loaded)))
            demands = loaded.demands(controls=True)
        except InputError as error:
            found.append(("fail", "policy", str(error)))
            demands = Demands(controls=True)
        roster.review(demands)
        self.draft = _draft(roster)
        return found + _of_nodes(roster) + _of_cells(roster)

    def _load(self, roster: Roster) -> Loaded:
        orders, folder = Orders(self._settings), self._settings.models_dir
        if folder and folder.is_dir():
            shelf = Shelf(folder)
            orders = orders.selected(shelf, shelf.selection())
        return load(orders.choices()[0], roster.road)


def _of_nodes(roster: Roster) -> _Findings:
    found: _Findings = []
    for name in sorted(roster.infos):
        if name in roster.refused:
            found.append(("fail", name, roster.refused[name]))
        elif node := roster.steered.get(name):
            cells = ", ".join(map(format_cell, node.cells))
            role = f"cells {cells}" if cells else "the LTE anchor"
            found.append(("ok", name, f"{role}; reports {', '.join(sorted(node.offers))}"))
            found += [("note", name, note) for note in node.notes]
        else:
            found.append(("note", name, "it is left alone: none of its cells is on the road"))
    return found


def _of_cells(roster: Roster) -> _Findings:
    announced = {cell for node in roster.dialects.values() for cell in node.cells}
    orphans = ", ".join(format_cell(cell) for cell in roster.cells if cell not in announced)
    return [("fail", "cells", f"no connected node has {orphans}")] if orphans else []


def _draft(roster: Roster) -> dict[str, Any]:
    usable = {
        name: node for name, node in sorted(roster.dialects.items()) if name not in roster.refused
    }
    cells = {cell for node in usable.values() for cell in node.cells}
    ordered = [cell for cell in roster.cells if cell in cells] + sorted(
        cells.difference(roster.cells)
    )
    return {"nodes": list(usable), "cells": list(map(format_cell, ordered))} if usable else {}
