"""What our nodes and the xApp agree on: measurement names, units, valid ranges and sizes."""

from honor.e2.kpm import Record
from honor.reports import ReportKind

NAMES = {
    "sinr_db": "L1M.DL-SS-SINR",
    "rsrp_dbm": "L1M.DL-SS-RSRP",
    "rsrq_db": "HONOR.DL-SS-RSRQ",
    "snr_db": "HONOR.Snr",
    "latency_ms": "DRB.PdcpSduDelayDl",
    "tb_initial": "TB.TotNbrDlInitial",
    "tb_total": "TB.TotNbrDl",
    "tb_qpsk": "TB.TotNbrDlInitial.Qpsk",
    "tb_16qam": "TB.TotNbrDlInitial.16Qam",
    "tb_64qam": "TB.TotNbrDlInitial.64Qam",
    "packets_sent": "HONOR.PdcpSduSentDl",
    "packets_delivered": "HONOR.PdcpSduDeliveredDl",
}
"""Per field of a Report. Those that start with HONOR have no name in TS 28.552 or in KPM."""
LEVELS = ("sinr_db", "rsrp_dbm", "snr_db")
"""A policy that needs `sinr_db` can steer by any of these."""
FIRST_LAYER = ".1"
"""TS 28.552 counts `TB.TotNbrDl.X` for each MU-MIMO layer X."""
SECONDARY_CELL = "HONOR.SecondaryCell"
"""1 for each cell, named by its label, that serves the UE beside the primary."""
CONNECTED_UES = "RRC.ConnMean"
REPORTED_UES = "HONOR.UeReports"
"""How many UEs the cell reports in this slot, over however many indications."""

SENT_MS, AGE_MS, THROUGHPUT, RATE_SHARE, FAILURE, OTHER_CELL, BY_RAN, INTERRUPTION_MS = range(
    60001, 60009
)
RC_PARAMETERS = {
    SENT_MS: "HONOR Time Sent",  # Unix ms
    AGE_MS: "HONOR Age",  # At that time
    THROUGHPUT: "HONOR Throughput",  # Mbit/s, as eight octets of IEEE 754, like the next
    RATE_SHARE: "HONOR Rate Share",
    FAILURE: "HONOR Failure",  # 1 a link failure, 2 a handover failure
    OTHER_CELL: "HONOR Other Cell",  # The cell that the UE came from, or failed to reach
    BY_RAN: "HONOR Started By RAN",
    INTERRUPTION_MS: "HONOR Interruption",
}
"""What our nodes add to their RC reports, because the standard has no parameter for it."""
LINK_FAILURE, HANDOVER_FAILURE = 1, 2
REPORT_KINDS = {1: ReportKind.COMPLETE, 2: ReportKind.EVENT, 3: ReportKind.PARTIAL}
"""By the measurement id in our nodes' RRC reports."""

KPM_FUNCTION, RC_FUNCTION = 2, 3
LATENCY_UNITS_PER_MS = 10

MAX_DEFINITION_BYTES = 1024  # The OSC subscription manager's buffer
MAX_INDICATION_BYTES = 8000  # OSC E2 terminations 6.0.6 to 6.0.8 read 8 KiB

MAX_LEVEL_DB = 200.0
MAX_LATENCY_MS = 3_600_000.0
MAX_COUNT = 2**32 - 1
MAX_UE_CELLS = 1008  # As many as there are PCIs. Each UE's row takes as much memory as the widest.


# Each of these fails for NaN too, so that nothing impossible reaches a decision.
def valid_latency_ms(value: Record) -> float | None:
    return float(value) if value is not None and 0 <= value <= MAX_LATENCY_MS else None


def valid_count(value: Record) -> int | None:
    return round(value) if value is not None and 0 <= value <= MAX_COUNT else None
