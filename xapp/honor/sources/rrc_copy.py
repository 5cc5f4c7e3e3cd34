"""One node's E2SM-RC reports: copies of RRC messages, its UEs' events, and its tables."""

import struct
from dataclasses import replace
from functools import lru_cache

from honor._core import copy_values
from honor.cells import Cell
from honor.e2 import profile, rrc
from honor.e2.codec import E2Error
from honor.e2.dialects.rrc_copy import RrcDialect
from honor.e2.e2ap.messages import Indication
from honor.e2.pcis import Origin
from honor.e2.rc import reports
from honor.e2.rc.reports import Contexts, Trigger, Values
from honor.e2.ue import UeId
from honor.events import Event, EventKind
from honor.reports import Vehicle
from honor.sources.rrc.measurements import Measurements
from honor.sources.rrc.senders import Senders

_ARRIVALS = {
    Trigger.RECONFIGURATION_COMPLETE.value: EventKind.HANDOVER,
    Trigger.REESTABLISHMENT_COMPLETE.value: EventKind.REESTABLISHMENT,
}
_FAILURES: dict[object, EventKind] = {
    profile.LINK_FAILURE: EventKind.LINK_FAILURE,
    profile.HANDOVER_FAILURE: EventKind.HANDOVER_FAILURE,
}
_ANONYMOUS = (
    "its reports name no UE, and more than one could have sent them: "
    "set `report_file` to the CU's nrRRC_stats.log, or `forwarder`"
)
_MAX_MS = 2**53


class RrcCopies:
    def __init__(self, measurements: Measurements) -> None:
        self.names_ues = False
        """Whether a report has come with its UE's id. Those are fresher than any file."""
        self.listed = False
        """Whether the report on demand has come."""
        self._senders = Senders()
        self._out = measurements
        self._node = measurements.node

    def take(self, indication: Indication) -> None:
        """Raises E2Error."""
        if copy := copy_values(indication.message):  # Nearly every one, so with no step to spare
            octets, ue_id = copy.get(reports.RRC_MESSAGE), copy.get(reports.UE_ID)
            if isinstance(octets, bytes) and isinstance(ue_id, bytes):
                own = copy if self._node.is_ours else None
                self._measurement(_sender(self._node, ue_id), rrc.decode_packed(octets), own)
                return
        message = reports.decode_message(indication.message)
        if isinstance(message, Contexts):
            self._learn(message)
            return
        for item in message:
            values = item.values
            if not self._node.is_ours:  # Another vendor may use our parameters' ids otherwise.
                values = {id_: v for id_, v in values.items() if id_ not in profile.RC_PARAMETERS}
            if isinstance(octets := values.get(reports.RRC_MESSAGE), bytes):
                sender = (_vehicle(self._node, item.ue), item.ue) if item.ue else None
                self._measurement(sender, rrc.decode_packed(octets), values)
            elif item.ue:
                self._event(reports.decode_header(indication.header), item.ue, values)

    def _measurement(
        self, sender: tuple[Vehicle, UeId] | None, report: rrc.Packed, values: Values | None
    ) -> None:
        out = self._out
        if sender is None and self._node.settings.has_report_feed:
            return  # The file has it too, with its UE.
        if (serving := out.serving_cell(report[1])) is None:
            return
        if sender:
            self.names_ues = True
        elif not (sender := self._senders.sender(serving, report[0], out.now)):
            out.drop("anonymous", _ANONYMOUS)
            return
        if not values:
            out.measured(sender[0], sender[1], serving, report)
            return
        times = _whole(values, profile.SENT_MS), (_whole(values, profile.AGE_MS) or 0) / 1000
        figures = _real(values, profile.THROUGHPUT), _real(values, profile.RATE_SHARE)
        out.measured(*sender, serving, report, *times, *figures)

    def _event(self, condition_id: int | None, ue: UeId, values: Values) -> None:
        vehicle, state = _vehicle(self._node, ue), values.get(reports.STATE)
        here, other = _cells(values, reports.UE_CELL), _cells(values, profile.OTHER_CELL)
        if failure := _FAILURES.get(values.get(profile.FAILURE)):
            event = Event(failure, vehicle, here, other)
        elif state == reports.CONNECTED:
            self._appeared(vehicle, ue)
            event = Event(EventKind.ATTACH, vehicle, (), here)
        elif state in (reports.INACTIVE, reports.IDLE):
            self._senders.left(vehicle)
            event = Event(EventKind.RELEASE, vehicle, here)
        elif condition_id in _ARRIVALS:
            event = Event(
                _ARRIVALS[condition_id], vehicle, other, _cells(values, reports.COPY_CELL)
            )
        elif condition_id == Trigger.F1_MESSAGE.value:
            self._appeared(vehicle, ue)
            return
        else:
            raise E2Error(f"{self._node.name} sent an RC report that was not asked for")
        event = replace(
            event,
            age_s=(_whole(values, profile.AGE_MS) or 0) / 1000,
            by_ran=values.get(profile.BY_RAN) == 1,
            interruption_s=(_whole(values, profile.INTERRUPTION_MS) or 0) / 1000,
        )
        self._out.happened(event, ue, _whole(values, profile.SENT_MS))

    def _appeared(self, vehicle: Vehicle, ue: UeId) -> None:
        # Nodes that hand UEs to each other never say that one has gone, and name them anyway.
        if not (self._node.crosses_gnbs or self._node.settings.has_report_feed):
            self._senders.appeared(vehicle, ue, self._out.now)

    def _learn(self, contexts: Contexts) -> None:
        node, pcis, true = self._node, self._node.directory.pcis, self._node.true_cell
        own: dict[Cell, int] = {}
        others: dict[Cell, int] = {}
        for cell, table in contexts.tables.items():
            neighbours = {true(neighbour): pci for neighbour, pci in table.neighbours.items()}
            own[true(cell)] = table.pci
            others |= neighbours
            pcis.learn_neighbours(true(cell), neighbours, by_user=False)
        ues = {_vehicle(node, ue): (ue, true(cell)) for ue, cell in contexts.ues}
        pcis.learn(Origin.NEIGHBOUR_TABLE, node.name, None, others)
        pcis.learn(Origin.CU, node.name, node.gnb, own)
        self._senders.list_ues(ues, self._out.now)
        self.listed = True


def _vehicle(node: RrcDialect, ue: UeId) -> Vehicle:
    vehicle = node.vehicle_of(ue)
    if vehicle is None:
        raise E2Error(f"{node.name} names a UE as {ue.form}, which no control can use")
    return vehicle


@lru_cache(maxsize=32_768)
def _sender(node: RrcDialect, ue_id: bytes) -> tuple[Vehicle, UeId]:
    ue = reports.decode_ue_id(ue_id)
    return _vehicle(node, ue), ue


def _whole(values: Values, id_: int) -> int | None:
    value = values.get(id_)
    return value if isinstance(value, int) and 0 <= value < _MAX_MS else None


def _real(values: Values, id_: int) -> float | None:
    value = values.get(id_)
    if not (isinstance(value, bytes) and len(value) == 8):
        return None
    number: float = struct.unpack(">d", value)[0]
    return number if 0 <= number < 1e9 else None


def _cells(values: Values, id_: int) -> tuple[Cell, ...]:
    cell = reports.cell_of(values.get(id_))
    return () if cell is None else (cell,)
