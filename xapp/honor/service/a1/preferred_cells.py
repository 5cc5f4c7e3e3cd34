"""Finds the UEs that A1 preferences name, and gives the Controller those preferences."""

import re
from collections.abc import Iterator, Mapping, Set

import numpy as np

from honor.cells import Cell
from honor.controller import Preference
from honor.e2 import quick
from honor.e2.quick import UeIdOrOctets
from honor.e2.ue import UeId
from honor.events import Event, EventKind
from honor.service.a1.preference_type import ByAmf, ByGnb, TrafficSteeringPreference, UeName
from honor.snapshot import Snapshot, Vehicle

_Key = bytes | tuple[tuple[bytes | int, ...], int]
"""A RAN UE id, or a GUAMI and an AMF UE NGAP id."""


class PreferredCells:
    """A policy stays with its UE until that leaves, though a handover changes its RAN UE id."""

    def __init__(self) -> None:
        self.preferences: tuple[Preference, ...] = ()
        self._policies: Mapping[str, TrafficSteeringPreference] = {}
        self._found: dict[UeName, Vehicle] = {}
        self._sought: dict[_Key, set[UeName]] = {}

    def status(self, road: Set[Cell]) -> dict[str, str]:
        """It names no UE, because anyone who may read the metrics may read it too."""

        def state(policy: TrafficSteeringPreference) -> str:
            if policy.scope.ue_id not in (None, *self._found):
                return "no such UE"
            named = (cell_id.cell for one in policy.tsp_resources for cell_id in one.cell_id_list)
            return "names no cell of this road" if road.isdisjoint(named) else "in force"

        return {name: state(policy) for name, policy in self._policies.items()}

    def follow(self, policies: Mapping[str, TrafficSteeringPreference]) -> None:
        self._policies = policies
        named = {policy.scope.ue_id for policy in policies.values()}
        self._found = {name: vehicle for name, vehicle in self._found.items() if name in named}
        self._rebuild()

    def find(self, snapshot: Snapshot, ue_ids: Mapping[Vehicle, UeIdOrOctets]) -> None:
        if not self._sought:
            return
        reports, found = snapshot.reports, {}
        for row in np.flatnonzero(np.isin(reports.vehicle, self._candidates(ue_ids))):
            vehicle, cell = int(reports.vehicle[row]), int(reports.serving[row, 0])
            keys = _keys(quick.ue_id(ue_ids[vehicle]))
            for name in (name for key in keys for name in self._sought.get(key, ())):
                if not isinstance(name, ByGnb) or name.gu_ran_ue_id.global_gnb_id.has(cell):
                    found[name] = vehicle
        if found:
            self._found |= found
            self._rebuild()

    def forget(self, events: tuple[Event, ...]) -> None:
        left = {event.vehicle for event in events if event.kind is EventKind.RELEASE}
        if not left.isdisjoint(self._found.values()):
            self._found = {name: v for name, v in self._found.items() if v not in left}
            self._rebuild()

    def _candidates(self, ue_ids: Mapping[Vehicle, UeIdOrOctets]) -> list[Vehicle]:
        """A policy may name a UE that never comes, so no id is decoded that cannot be its."""
        numbers = {key if isinstance(key, bytes) else key[1] for key in self._sought}
        in_octets = re.compile(b"|".join(re.escape(_octets(key)) for key in self._sought)).search
        return [
            vehicle
            for vehicle, ue in ue_ids.items()
            if (
                in_octets(ue)
                if isinstance(ue, bytes)
                else ue.amf_ue_ngap_id in numbers or bytes(ue.members.get("ran-UEID", 0)) in numbers
            )
        ]

    def _rebuild(self) -> None:
        preferences, self._sought = [], {}
        for _, policy in sorted(self._policies.items()):
            name, on = (
                policy.scope.ue_id,
                policy.scope.cell_id.cell if policy.scope.cell_id else None,
            )
            if name is not None and name not in self._found:
                self._sought.setdefault(_key(name), set()).add(name)
                continue
            vehicle = None if name is None else self._found[name]
            for one in policy.tsp_resources:
                cells = tuple(cell_id.cell for cell_id in one.cell_id_list)
                preferences.append(Preference(one.preference, cells, vehicle, on))
        self.preferences = tuple(preferences)


def _key(name: UeName) -> _Key:
    if isinstance(name, ByAmf):
        amf = name.gu_amf_ue_ngap_id.guami
        parts = (int(text, 16) for text in (amf.amf_region_id, amf.amf_set_id, amf.amf_pointer))
        return (amf.plmn_id.octets, *parts), name.gu_amf_ue_ngap_id.amf_ue_ngap_id
    return bytes.fromhex(name.gu_ran_ue_id.ran_ue_id if isinstance(name, ByGnb) else name)


def _octets(key: _Key) -> bytes:
    """What its UE's id holds in PER: the RAN UE id, or the NGAP id's end and the GUAMI's start."""
    return key if isinstance(key, bytes) else bytes([key[1] & 0xFF, 0]) + bytes(key[0][0])


def _keys(ue: UeId) -> Iterator[_Key]:
    if ue.amf_ue_ngap_id is not None:
        yield ue.guami, ue.amf_ue_ngap_id
    if ran_ue_id := ue.members.get("ran-UEID"):
        yield bytes(ran_ue_id)
