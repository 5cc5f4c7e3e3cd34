"""OpenAirInterface's CU or whole gNB. Its copies of MeasurementReports name no UE."""

from collections.abc import Sequence

from honor.cells import Cell, nci_of, nr_cgi, plmn_of
from honor.e2.dialect import Directory, NodeInfo, Subscription
from honor.e2.dialects.rrc_copy import RrcDialect
from honor.e2.rc import reports
from honor.e2.rc.reports import Trigger
from honor.e2.settings import NodeSettings
from honor.e2.ue import UeId, gnb_ue_id
from honor.reports import Vehicle


def reversed_cell(cell: Cell) -> Cell:
    """FlexRIC's agent writes an NR cell id's low four octets backwards, and its top bits last."""
    nci = nci_of(cell)
    return nr_cgi(
        plmn_of(cell), int.from_bytes((nci % 2**32).to_bytes(4), "little") << 4 | nci >> 32
    )


class Oai(RrcDialect):
    stack = "OAI"
    advice = (
        "in the CU's file, set nr_measurement_configuration.Periodical.enable = 1, and "
        "maxNrofRS_IndexesToReport to the number of neighbours to report (up to 8)",
        "an A3 entry there makes OAI hand over by itself: leave it out, or keep it as a safety net "
        "with a large offset. Neighbours on another frequency need one",
    )
    target_cell = "nr-cgi-8"
    crosses_gnbs = False  # An N2 handover would give the UE another CU's number.
    settling_s = 3.0  # A control during a UE's first RRC transactions blocks its later handovers.

    def __init__(self, node: NodeInfo, settings: NodeSettings, directory: Directory) -> None:
        super().__init__(node, settings, directory)
        if self.rc_function is None:
            self.note(f"{self.name} is an OAI from before its handover control: update it")
        if not settings.has_report_feed:
            self.note(
                f"{self.name} names no UE in its reports, so only a UE that is alone in its cell "
                "is steered: set `report_file` to the CU's nrRRC_stats.log, or `forwarder`"
            )

    def subscriptions(
        self, road_cells: Sequence[Cell] = (), period_ms: int = 100
    ) -> tuple[Subscription, ...]:
        wanted = (
            *self._report(Trigger.RRC_STATE, reports.STATE),
            *self._report(Trigger.MEASUREMENT_REPORT, reports.RRC_MESSAGE),
        )
        if self.settings.has_report_feed:  # The list of UEs can abort the CU, so spare it that.
            return wanted
        # An older FlexRIC aborts on a neighbour table, so `pcis` spares it that.
        tables = () if self.settings.pcis else (reports.NEIGHBOUR_TABLES,)
        return (
            *wanted,
            *self._report(Trigger.F1_MESSAGE, reports.UE_ID),
            *self._report(Trigger.ON_DEMAND, reports.UE_CONTEXTS, *tables),
        )

    def true_cell(self, reported: Cell) -> Cell:
        """One that we know as it stands comes from an agent that was mended."""
        if self.directory.pcis.pci_of(reported) is not None or reported in self.cells:
            return reported
        nci = nci_of(reported)
        low = int.from_bytes((nci >> 4).to_bytes(4), "little")
        return nr_cgi(plmn_of(reported), nci % 16 << 32 | low)

    def vehicle_of(self, ue: UeId) -> Vehicle | None:
        """By the RAN UE id: the statistics file has no other, and a control needs no other."""
        octets = ue.members.get("ran-UEID")
        number = None if octets is None else int.from_bytes(octets, "little")
        return None if number is None or number >> 32 else self.identify(number)[0]

    def identify(self, cu_ue_id: int) -> tuple[Vehicle, UeId]:
        ue = gnb_ue_id(0, self.plmn, cu_ue_id % 2**32, cu_ue_id.to_bytes(8, "little"))
        return self.directory.vehicles.number_in(self.name, cu_ue_id), ue
