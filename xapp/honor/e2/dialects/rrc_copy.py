"""Nodes whose UEs' measurements come as RRC MeasurementReports, and not by KPM.

`RrcCopy` is the standard's way: RC message copies with the UE id beside them, as our nodes send.
"""

from collections.abc import Sequence

from honor.cells import Cell
from honor.e2 import kpm, profile, rc
from honor.e2.codec import E2Error
from honor.e2.dialect import Dialect, Directory, NodeInfo, RcControl, Subscription
from honor.e2.e2ap.messages import Action
from honor.e2.functions import control_function, monitor_functions
from honor.e2.rc import CellEncoding, reports
from honor.e2.rc.reports import Trigger
from honor.e2.settings import NodeSettings
from honor.e2.ue import UeId
from honor.reports import ReportKind, Vehicle

# OAI's agent and FlexRIC take one action to a subscription, and only under this id.
_ACTION_ID = 0


class RrcDialect(Dialect):
    """What OAI, OCUDU and our own nodes share. Cells may be learnt long after the E2 setup."""

    learns_cells = True
    target_cell: CellEncoding = "nr-cgi-9"
    crosses_gnbs = True
    """Whether its control can name a cell of another gNB."""
    asks_on_demand = False
    settling_s = 0.0
    """How long a new UE must be left alone."""

    def __init__(self, node: NodeInfo, settings: NodeSettings, directory: Directory) -> None:
        super().__init__(node, settings, {})
        self.gnb, self.plmn, self.directory = node.gnb, node.id.plmn, directory
        control = control_function(node)
        if control is None:
            raise E2Error(f"{node.name} offers no E2SM-RC function")
        self.report_function, self._offered = control
        self.rc_function = control[0] if self._offered.offers(rc.Service.HANDOVER) else None
        self.heartbeat_function = next(
            (
                id_
                for id_, styles in monitor_functions(node)
                if profile.CONNECTED_UES in styles.get(kpm.NODE_STYLE, ())
            ),
            None,
        )
        copied = self._offered.reports.get(reports.MESSAGE_COPY, {})
        self.is_ours = copied.get(profile.SENT_MS) == profile.RC_PARAMETERS[profile.SENT_MS]
        self.stamps = self.is_ours and settings.time_stamp != "arrival"
        """Whether its indications tell the time, so that a test bed may run at any speed."""
        if "target_cell" in settings.model_fields_set:
            self.target_cell = settings.target_cell

    @property
    def cells(self) -> tuple[Cell, ...]:
        return self.settings.cells or self.directory.pcis.cells_of(self.gnb)

    @property
    def offers(self) -> frozenset[str]:
        return frozenset({"rsrp_dbm", "rsrq_db", "sinr_db"})

    def kind_of(self, meas_id: int) -> ReportKind:
        """Another CU may have several measurement ids to a UE, each with some of the neighbours."""
        if self.is_ours:
            return profile.REPORT_KINDS.get(meas_id, ReportKind.PARTIAL)
        return ReportKind.EVENT if meas_id in self.settings.event_meas_ids else ReportKind.PARTIAL

    def vehicle_of(self, ue: UeId) -> Vehicle | None:
        return self.directory.vehicles.number_of(ue)

    def true_cell(self, reported: Cell) -> Cell:
        """Of a CGI in a report on demand."""
        return reported

    def controls(
        self, ue: UeId, source: tuple[Cell, ...], target: tuple[Cell, ...]
    ) -> tuple[RcControl, ...]:
        if self.rc_function is None:
            raise E2Error(f"{self.name} offers no RC handover control")
        if len(source) > 1 or len(target) > 1:
            raise E2Error(f"{self.name} offers no RC dual connectivity control")
        header = rc.encode_header(ue, rc.Service.HANDOVER)
        message = rc.encode_message(rc.Service.HANDOVER, target[0], self.target_cell)
        return (RcControl(self.rc_function, header, message),)

    def _report(self, trigger: Trigger, *parameters: int) -> tuple[Subscription, ...]:
        """With those of the parameters that the node offers. Without the first, it is no use."""
        offered = self._offered.reports.get(trigger.style, {})
        if parameters[0] not in offered:
            return ()
        self.asks_on_demand |= trigger is Trigger.ON_DEMAND
        definition = reports.encode_action(trigger.style, [p for p in parameters if p in offered])
        octets, actions = reports.encode_trigger(trigger), (Action(_ACTION_ID, definition),)
        return (Subscription(self.report_function, octets, actions, periodic=False),)

    def _heartbeat(self, period_ms: int) -> tuple[Subscription, ...]:
        if self.heartbeat_function is None:
            return ()
        columns = (kpm.Column(profile.CONNECTED_UES),)
        definition = kpm.encode_action(kpm.ActionDefinition(kpm.NODE_STYLE, columns, period_ms))
        trigger, actions = kpm.encode_trigger(period_ms), (Action(_ACTION_ID, definition),)
        return (Subscription(self.heartbeat_function, trigger, actions),)


class RrcCopy(RrcDialect):
    def subscriptions(
        self, road_cells: Sequence[Cell] = (), period_ms: int = 100
    ) -> tuple[Subscription, ...]:
        own = tuple(profile.RC_PARAMETERS) if self.is_ours else ()
        copies = self._report(Trigger.MEASUREMENT_REPORT, reports.RRC_MESSAGE, reports.UE_ID, *own)
        if not copies:
            raise E2Error(f"{self.name} offers no copies of RRC messages in RC report style 1")
        arrival = reports.COPY_CELL, reports.UE_ID, *own
        return (
            *self._report(Trigger.ON_DEMAND, reports.NEIGHBOUR_TABLES),
            *self._report(Trigger.RRC_STATE, reports.STATE, reports.UE_CELL, *own),
            *self._report(Trigger.RECONFIGURATION_COMPLETE, *arrival),
            *self._report(Trigger.REESTABLISHMENT_COMPLETE, *arrival),
            *copies,
            *(self._heartbeat(period_ms) if self.stamps else ()),
        )


class Assistant(Dialect):
    """A DU or a CU-UP. It knows no UE's neighbours, but a DU's setup has its cells' PCIs."""

    cells = ()
    rc_function = None
    offers = frozenset[str]()

    def subscriptions(
        self, road_cells: Sequence[Cell] = (), period_ms: int = 100
    ) -> tuple[Subscription, ...]:
        return ()

    def controls(
        self, ue: UeId, source: tuple[Cell, ...], target: tuple[Cell, ...]
    ) -> tuple[RcControl, ...]:
        raise E2Error(f"{self.name} is no CU, and takes no handover")
