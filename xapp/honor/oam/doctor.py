"""Finds out why nothing happens: runs checks side by side, and asks the running xApp."""

import asyncio
from collections.abc import Awaitable, Iterator, Mapping
from typing import Any

import aiohttp
from pydantic import BaseModel, TypeAdapter

from honor.controller.alarms import Alarm
from honor.errors import InputError
from honor.oam.http import STATUS_PATH
from honor.rest import PlatformError, Service
from honor.ric.interface import Finding, StoreError
from honor.ric.settings import LOOPBACK

_NO_FAULTS = (Alarm.FALLBACK, Alarm.DROPPED_MOVES, "unaddressable cells")
"""These problems also show limits at work, such as a cap or a link that the A3 rule saves."""


class _Group(BaseModel):
    ue_s: float
    handovers_per_ue_hour: float | None
    failures_per_ue_hour: float | None


class _Status(BaseModel):
    name: str
    fresh: bool
    decide_only: bool
    slots: int
    vehicles: int
    problems: dict[str, str]
    shadow: dict[str, Any] | None
    groups: dict[str, _Group] = {}


class _RunningXapp(Service):
    title = "xApp"

    async def status(self) -> _Status:
        return self._parse(TypeAdapter(_Status), await self._call("GET", STATUS_PATH))


async def run_checks(checks: Mapping[str, Awaitable[list[Finding]]]) -> list[Finding]:
    results = await asyncio.gather(*checks.values(), return_exceptions=True)
    findings = []
    for topic, result in zip(checks, results, strict=True):
        if isinstance(result, InputError | PlatformError | StoreError):
            findings.append(Finding("fail", topic, str(result)))
        elif isinstance(result, BaseException):
            raise result
        else:
            findings += [Finding(one.verdict, one.topic or topic, one.text) for one in result]
    return findings


async def ask_xapp(listen: str, port: int, timeout_s: float) -> list[Finding]:
    host = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(listen, listen)
    url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(timeout_s)) as session:
        try:
            return list(_of_status(await _RunningXapp(session, url).status()))
        except PlatformError:
            text = f"none answers at {url}: run this beside it to see its problems"
            return [Finding("note", "", text)]


def _of_status(status: _Status) -> Iterator[Finding]:
    for topic, text in status.problems.items():
        yield Finding("note" if topic in _NO_FAULTS else "fail", "", f"{topic}: {text}")
    if status.fresh:
        yield Finding("ok", "", f"{status.slots} slots, {status.vehicles} vehicles in the last")
    else:
        yield Finding("fail", "", "it runs, and has no fresh report")
    if all(group.ue_s for group in status.groups.values()):
        for name, group in status.groups.items():
            text = (
                f"the {name} group had {group.handovers_per_ue_hour:.1f} handovers and "
                f"{group.failures_per_ue_hour:.2f} failures per UE-hour, "
                f"over {group.ue_s / 3600:.2f} UE-hours"
            )
            yield Finding("note", "", text)
    if status.shadow:
        figures = (
            "{policy} in shadow agreed in {slots_agreed} of {slots} slots, and wanted "
            "{handovers} handovers where the live policy decided on {live_handovers}"
        )
        yield Finding("note", "", figures.format_map(status.shadow))
    if status.decide_only:
        yield Finding("note", "", "it is in decide-only mode, and sends no handover")
