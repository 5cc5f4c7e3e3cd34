"""RMR's route tables, read as librmr reads them (`rt_generic_static.c`)."""

import ipaddress
import re
import socket
from collections import deque
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TypeVar

from honor.ric.osc.rmr.frames import NO_SUBSCRIPTION

BY_MEID = "%meid"
DEFAULT_PORT = 4560
_NO_ID = "<id-missing>"
MAX_ENTRIES = 200_000
"""Routes in a table, and nodes in the meid map. A RIC has at most 65,535 subscriptions."""
_COMMENT = re.compile(r"(^|\s)#.*")

K = TypeVar("K")
V = TypeVar("V")
_Key = tuple[int, int]
_Groups = list[deque[str]]
"""Every group gets a copy of the message; the members of a group take turns."""


@dataclass(slots=True)
class _Section:
    """A table or meid map between its start and end records. An empty value deletes."""

    kind: str
    table_id: str
    records: int = 0
    routes: dict[_Key, _Groups | None] = field(default_factory=dict)
    owners: dict[str, str | None] = field(default_factory=dict)


def _address(text: str) -> str:
    return text if ":" in text or text == BY_MEID else f"{text}:{DEFAULT_PORT}"


@lru_cache(maxsize=4096)
def _listens_at(listen: str, host: str) -> bool:
    """Whether `host` is an IP address at which a listener on `listen` is reached."""
    try:
        ours, theirs = ipaddress.ip_address(listen), ipaddress.ip_address(host.strip("[]"))
        if not ours.is_unspecified:
            return ours == theirs
        with socket.socket(socket.AF_INET6 if theirs.version == 6 else socket.AF_INET) as probe:
            probe.bind((str(theirs), 0))  # Only an address of this host can be bound.
    except (ValueError, OSError):
        return False
    return not theirs.is_loopback  # librmr leaves that interface out.


def _size(table: dict[K, V], changes: dict[K, V | None]) -> int:
    return len(table) + sum(bool(value) - (key in table) for key, value in changes.items())


def _apply(table: dict[K, V], changes: dict[K, V | None]) -> None:
    """In place, so that an update costs its own size and not the table's."""
    for key, value in changes.items():
        if value:
            table[key] = value
        else:
            table.pop(key, None)


class RouteTable:
    def __init__(self, source: str, listen: str = "") -> None:
        """A record may name us by `source`, or by an IP address that `listen` covers."""
        self.source = source
        self._listen = listen
        self.loaded = False
        """A whole table has come, from a file or the routing manager."""
        self.pushed = False
        self._routes: dict[_Key, _Groups] = {}
        self._owners: dict[str, str] = {}
        self._section: _Section | None = None

    def has_route(self, mtype: int) -> bool:
        return (mtype, NO_SUBSCRIPTION) in self._routes

    def reaches(self, mtype: int, meid: str) -> bool:
        groups = self._routes.get((mtype, NO_SUBSCRIPTION), ())
        return any(group[0] != BY_MEID or meid in self._owners for group in groups)

    def targets(self, mtype: int, sub_id: int = NO_SUBSCRIPTION, meid: str = "") -> list[str]:
        """Where one message goes. Empty if there is no route, or the meid has no owner."""
        groups = self._routes.get((mtype, sub_id)) or self._routes.get((mtype, NO_SUBSCRIPTION))
        targets = []
        for group in groups or ():
            target = self._owners.get(meid) if group[0] == BY_MEID else group[0]
            group.rotate(-1)
            if target:
                targets.append(target)
        return targets

    def load(self, text: str, *, seed: bool = False) -> list[str]:
        """Take records, and return the acknowledgement of each section that they end.

        A section may span several calls. One that is refused changes nothing.
        """
        acks = []
        for line in text.replace("\0", "\n").splitlines():
            kind, *fields = (part.strip() for part in _COMMENT.sub("", line).split("|"))
            if kind in ("newrt", "updatert", "meid_map") and fields:
                if ack := self._delimit(kind, fields, seed):
                    acks.append(ack)
            elif self._section:
                try:
                    self._record(self._section, kind, fields)
                except ValueError:
                    continue  # Not counted, so a table that states its count is refused.
                if max(len(self._section.routes), len(self._section.owners)) > MAX_ENTRIES:
                    acks.append(f"ERR {self._section.table_id} too many records")
                    self._section = None
        return acks

    def _delimit(self, kind: str, fields: list[str], seed: bool) -> str | None:
        argument = fields[1] if len(fields) > 1 else ""
        if kind == "updatert" and not self.pushed:
            return None
        section, self._section = self._section, None
        if fields[0] != "end":
            self._section = _Section(kind, argument or _NO_ID)
            return f"ERR {section.table_id} table not complete" if section else None
        if section is None or section.kind != kind:
            return None
        if argument and argument != str(section.records):
            return (
                f"ERR {section.table_id} wrong number of records: "
                f"received {section.records}, expected {argument}"
            )
        routes = {} if kind == "newrt" else self._routes
        if max(_size(routes, section.routes), _size(self._owners, section.owners)) > MAX_ENTRIES:
            return f"ERR {section.table_id} too many records"
        if kind == "newrt":
            self.loaded = True
            self.pushed |= not seed
        self._routes = routes
        _apply(routes, section.routes)
        _apply(self._owners, section.owners)
        return f"OK {section.table_id} "

    def _record(self, section: _Section, kind: str, fields: list[str]) -> None:
        match kind, fields:
            case "rte", [mtype, targets]:
                self._route(section, mtype, NO_SUBSCRIPTION, targets)
            case ("rte", [mtype, targets, sub_id]) | ("mse", [mtype, sub_id, targets]):
                self._route(section, mtype, int(sub_id), targets)
            case "del", [mtype, sub_id, *_]:
                self._route(section, mtype, int(sub_id), "")
            case "mme_ar", [owner, meids] if owner != BY_MEID:
                section.owners.update(dict.fromkeys(meids.split(), _address(owner)))
            case "mme_del", [meids]:
                section.owners.update(dict.fromkeys(meids.split()))
            case _:
                return
        section.records += 1

    def _route(self, section: _Section, mtype_and_sender: str, sub_id: int, targets: str) -> None:
        mtype, *senders = (part.strip() for part in mtype_and_sender.split(","))
        key = int(mtype), sub_id
        if senders and not any(map(self._is_us, senders)):
            return
        groups = (map(_address, group.replace(",", " ").split()) for group in targets.split(";"))
        others = (deque(one for one in group if not self._is_us(one)) for group in groups)
        section.routes[key] = [group for group in others if group]

    def _is_us(self, address: str) -> bool:
        host, _, port = address.rpartition(":")
        return address == self.source or (
            self.source.endswith(f":{port}") and _listens_at(self._listen, host)
        )
