"""Finds KPM and RC among a node's RAN functions. Each node picks its own function ids."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TypeAlias

from honor.e2 import kpm, rc
from honor.e2.codec import E2Error
from honor.e2.dialect import NodeInfo
from honor.e2.e2ap.messages import RanFunction

Styles: TypeAlias = Mapping[int, Mapping[str, int | None]]


def functions(node: NodeInfo, short_name: str, model: str) -> list[RanFunction]:
    """The OID ends in the service model's number."""
    oid = re.compile(rf"1\.3\.6\.1\.4\.1\.53148\.1\.\d+\.2\.{model}")
    by_oid = [f for f in node.functions if oid.fullmatch((f.oid or "").strip("\0 "))]
    named = (f for f in node.functions if short_name.encode() in f.definition[:200])
    return by_oid + [f for f in named if f not in by_oid]


def monitor_functions(node: NodeInfo) -> Iterator[tuple[int, Styles]]:
    """Those that can be read. A node may list KPM 1 before KPM 3."""
    for function in functions(node, kpm.SHORT_NAME, "2"):
        with suppress(E2Error):
            yield function.id, kpm.decode_function(function.definition).styles


def control_function(node: NodeInfo) -> tuple[int, rc.FunctionDefinition] | None:
    """Raises E2Error if it has one that cannot be read."""
    for function in functions(node, rc.SHORT_NAME, "3"):
        return function.id, rc.decode_function(function.definition)
    return None
