"""The CU-CP of OCUDU and srsRAN Project. It takes handovers over E2, and reports in its log."""

from collections.abc import Sequence

from honor.cells import TEST_PLMN, Cell
from honor.e2.codec import E2Error
from honor.e2.dialect import Directory, NodeInfo, Subscription
from honor.e2.dialects.rrc_copy import RrcDialect
from honor.e2.settings import NodeSettings
from honor.e2.ue import UeId, gnb_ue_id
from honor.reports import Vehicle

TARGET_PARAMETER_NAME = ">>>NR CGI"
"""Its function definition keeps the nesting marks of the standard's table, as no other does."""
_HEARTBEAT_MS = 1000


class Ocudu(RrcDialect):
    stack = "OCUDU or srsRAN"
    advice = (
        "under e2, set enable_cu_cp_e2, e2sm_rc_enabled and e2sm_kpm_enabled, and enable_du_e2 "
        "so that each DU tells its PCIs",
        "under cu_cp.mobility, add a report_configs entry with report_type: periodical and "
        "report_interval_ms: 120, name it in each cell's periodic_report_cfg_id, and leave "
        "trigger_handover_from_measurements false",
        "under log, set rrc_level: info, hex_max_size: 512 and ngap_level: debug",
    )
    crosses_gnbs = False

    def __init__(self, node: NodeInfo, settings: NodeSettings, directory: Directory) -> None:
        super().__init__(node, settings, directory)
        if self.plmn != TEST_PLMN:
            self.note(
                f"{self.name} is not on PLMN 001/01: OCUDU up to July 2026, and srsRAN, "
                "then fail every handover that comes over E2"
            )

    def subscriptions(
        self, road_cells: Sequence[Cell] = (), period_ms: int = 100
    ) -> tuple[Subscription, ...]:
        """None of RC, which it refuses. The OSC RIC routes a control's answer by a subscription."""
        if not self.settings.has_report_feed:
            raise E2Error(
                f"{self.name} reports no measurements over E2: "
                "set `report_file` to its CU's log, or `forwarder`"
            )
        return tuple(
            Subscription(each.function, each.trigger, each.actions, periodic=False)
            for each in self._heartbeat(_HEARTBEAT_MS)
        )

    def identify(self, amf_ue_ngap_id: int) -> tuple[Vehicle, UeId]:
        """It finds the UE by this id alone, but demands an F1AP id of any value."""
        ue = gnb_ue_id(amf_ue_ngap_id, self.plmn, f1ap_id=0)
        return self.directory.vehicles.number_in(self.name, amf_ue_ngap_id), ue
