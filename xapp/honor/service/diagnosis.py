"""`honor doctor`: the RIC's own checks, the running xApp's problems, and what each node lacks."""

import asyncio
import itertools
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any

from honor.cells import Road, format_cell
from honor.clock import WallClock
from honor.e2.dialects.rrc_copy import Assistant
from honor.errors import InputError
from honor.oam.doctor import ask_xapp, run_checks
from honor.rest import PlatformError
from honor.ric.interface import CONNECTED, Finding, Ric
from honor.ric.platforms import open_ric
from honor.service.discovery import absent_nodes
from honor.service.e2_nodes import Demands, E2Nodes
from honor.service.indications import open_sources
from honor.service.models.folder import ModelFolder
from honor.service.policy_choice import Instructions, Loaded, load
from honor.service.settings import XappSettings
from honor.sources.interface import Source

READING_S = 0.5


@dataclass
class Diagnosis:
    findings: list[Finding]
    draft: dict[str, Any] = field(default_factory=dict)
    """Settings that pin down the nodes and cells that were found."""

    @property
    def healthy(self) -> bool:
        return all(finding.verdict != "fail" for finding in self.findings)


async def diagnose(settings: XappSettings, timeout_s: float) -> Diagnosis:
    """It only reads: it neither joins the RIC nor subscribes."""
    try:
        ric = open_ric(settings, WallClock(), lambda topic, problem: None, timeout_s)
    except InputError as error:
        return Diagnosis([Finding("fail", "RIC", str(error))])
    sources = open_sources(settings, lambda message: None, Counter())
    nodes = E2Nodes(settings, ric, sources)
    async with aclosing(ric):
        xapp = ask_xapp(settings.listen, settings.http_port, timeout_s)
        findings = await run_checks({"xApp": xapp, **ric.checks()})
        # Afterwards, since compiling the codecs would use up the others' time to answer.
        findings += await run_checks({ric.inventory: _check_nodes(settings, ric, nodes, sources)})
        return Diagnosis(findings, _draft(nodes))


async def _check_nodes(
    settings: XappSettings, ric: Ric, nodes: E2Nodes, sources: Sequence[Source]
) -> list[Finding]:
    states = await ric.nodes()
    connected = {name for name, state in states.items() if state == CONNECTED}
    found = [Finding("ok", "", f"{len(connected)} of {len(states)} nodes are connected")]
    if absent := absent_nodes(settings, connected):
        found.append(Finding("fail", "nodes", absent))
    for name in sorted(filter(settings.chooses, states)):
        try:
            if name in connected:
                nodes.connected(await ric.node(name))
            else:
                found.append(Finding("note", name, f"it is {states[name]}"))
        except PlatformError as error:
            found.append(Finding("fail", name, str(error)))
    nodes.review(Demands(controls=True))
    unread = await _try_files(sources)
    found += [Finding("fail", name, problem) for name, problem in unread.items()]
    try:
        loaded = await asyncio.to_thread(_load, settings, nodes.road)
        found.append(Finding("ok", "policy", str(loaded)))
        demands = loaded.demands(controls=True)
    except InputError as error:
        found.append(Finding("fail", "policy", str(error)))
        demands = Demands(controls=True)
    nodes.review(demands)
    for name, source in itertools.product(nodes.infos, sources):
        source.forget(name)
    return [*found, *_of_nodes(nodes)]


async def _try_files(sources: Sequence[Source]) -> dict[str, str]:
    """Read the CUs' files and forwarders for a moment. They may also tell the cells."""
    until = time.monotonic() + READING_S
    while (now := time.monotonic()) < until:
        for source in sources:
            source.poll(now)
        if all(source.due_at is None for source in sources):
            break
        await asyncio.sleep(READING_S / 10)
    return {name: text for source in sources for name, text in source.problems(now).items()}


def _load(settings: XappSettings, road: Road | None) -> Loaded:
    instructions = Instructions(settings)
    if settings.models_dir and settings.models_dir.is_dir():
        folder = ModelFolder(settings.models_dir)
        instructions = instructions.selected(folder, folder.selection())
    return load(instructions.choices()[0], road)


def _of_nodes(nodes: E2Nodes) -> Iterator[Finding]:
    for name in sorted(nodes.infos):
        if (dialect := nodes.dialects.get(name)) and dialect.stack:
            yield Finding("ok", name, f"it is {dialect.stack}")
            yield from (Finding("note", name, advice) for advice in dialect.advice)
        if name in nodes.refused:
            yield Finding("fail", name, nodes.refused[name])
        elif node := nodes.steered.get(name):
            cells = ", ".join(map(format_cell, node.cells))
            none = "the LTE anchor" if node.is_anchor else "its cells are not known yet"
            role = f"cells {cells}" if cells else none
            yield Finding("ok", name, f"{role}; reports {', '.join(sorted(node.offers))}")
            yield from (Finding("note", name, note) for note in node.notes)
        elif isinstance(dialect, Assistant):
            yield Finding("ok", name, "a DU or CU-UP, of which only the cells' PCIs are used")
        else:
            yield Finding("note", name, "it is left alone: none of its cells is on the road")
    announced = {cell for node in nodes.dialects.values() for cell in node.cells}
    if orphans := ", ".join(format_cell(cell) for cell in nodes.cells if cell not in announced):
        yield Finding("fail", "cells", f"no connected node has {orphans}")


def _draft(nodes: E2Nodes) -> dict[str, Any]:
    usable = sorted(nodes.dialects.keys() - nodes.refused.keys())
    cells = {cell for name in usable for cell in nodes.dialects[name].cells}
    ordered = [cell for cell in nodes.cells if cell in cells] + sorted(cells - set(nodes.cells))
    return {"nodes": usable, "cells": list(map(format_cell, ordered))} if usable else {}
