"""Standard nodes that are not ours need settings and no code."""

import math

import pytest
from pydantic import ValidationError

from e2.wire import NOW_MS, ROAD, first_ue, info, octets, part_of, reports_in
from honor import reports as core
from honor.cells import TEST_PLMN, nr_cgi
from honor.e2 import e2ap, kpm, rc
from honor.e2.codec import E2Error
from honor.e2.dialect import Directory, NodeInfo, control_node, lacking
from honor.e2.dialects import open_dialect
from honor.e2.e2ap import messages as m
from honor.e2.kpm import Column, Report
from honor.e2.settings import NodeSettings
from honor.e2.ue import UeId, gnb_ue_id
from honor.sources.kpm.slot import SlotReports

A, B = ROAD[:2]
UE = gnb_ue_id(7, TEST_PLMN, 8)
SINR, DELAY, BLOCKS = "L1M.DL-SS-SINR", "DRB.PdcpSduDelayDl", "TB.TotNbrDl"
RSRP = "L1M.DL-SS-RSRP"
HEADER = kpm.encode_header(kpm.ntp_stamp(NOW_MS))
CONTROL = m.RanFunction(3, rc.encode_function([rc.Service.HANDOVER]), oid=rc.OID)


def monitor(names=(SINR, DELAY, BLOCKS), per_node=("RRC.ConnMean",), id_=2, oid=kpm.OID):
    styles = {4: names if isinstance(names, dict) else dict.fromkeys(names)}
    styles |= {1: dict.fromkeys(per_node)} if per_node else {}
    return m.RanFunction(id_, kpm.encode_function(kpm.FunctionDefinition(styles)), oid=oid)


def vendor(*functions, road=(A, B), **settings):
    node = NodeInfo("vendor", m.NodeId(TEST_PLMN, 1), functions or (monitor(), CONTROL))
    dialect = open_dialect(node, NodeSettings(cells=[A], **{"kpm_version": 4, **settings}))
    dialect.subscriptions(road)
    return dialect


def part(dialect, *reports, action=1, header=HEADER):
    message = kpm.encode_message(reports)
    return part_of(dialect, m.Indication(m.RequestId(123, 1), 2, action, header, message))


def seen(dialect, records):
    return reports_in(part(dialect, Report(UE, [list(records.values())], tuple(records))))[0]


def ours(**values):
    return core.Report(7, (A,), **values)


def test_the_vectors_node_is_subscribed_to_read_and_steered():
    road = [nr_cgi(TEST_PLMN, 6577 + index) for index in range(10)]
    settings = NodeSettings(kpm_version=4, sinr_unit="dB")
    dialect = open_dialect(info(e2ap.decode(octets("e2ap2-setup-request"))), settings)
    assert dialect.cells == (nr_cgi(TEST_PLMN, 411 << 14 | 1),)
    (subscription,) = dialect.subscriptions(road)
    theirs = kpm.decode_action(octets("kpm4-action-4-cell-labels"))
    ours = kpm.decode_action(subscription.actions[0].definition)
    assert (ours.columns, ours.conditions) == (theirs.columns, theirs.conditions)

    named = part_of(dialect, e2ap.decode(octets("e2ap2-indication")))
    assert (named.time_ms, reports_in(named)[0].sinr_db[road[3]]) == (1767312061250, -7.42)
    bare = m.Indication(m.RequestId(1, 1), 2, 1, HEADER, octets("kpm3-message-3-no-names"))
    sinrs = [26.46, 39.25, 35.26, 33.6, 20.65, -9.4, 39.42, 38.87, 15.8]
    heard = dict(zip(road, sinrs, strict=False))
    assert reports_in(part_of(dialect, bare)) == (
        core.Report(7, dialect.cells, {}, {}, heard, {}, 7.76, 470, 472, 154, 253, 63),
    )
    assert part_of(dialect, e2ap.decode(octets("e2ap2-indication-no-sn"))).ue_count == 0

    (control,) = dialect.controls(first_ue(named), dialect.cells, (road[4],))
    assert dialect.control_pdu(control, m.RequestId(123, 1)) == octets("e2ap2-control-request")


@pytest.mark.parametrize(("kpm_id", "rc_id"), [(2, 3), (3, 2), (200, 300)])
@pytest.mark.parametrize("oid", ["1.3.6.1.4.1.53148.1.2.2.2", kpm.OID, None, "dummy"])
def test_functions_are_found_under_any_id(kpm_id, rc_id, oid):
    dialect = vendor(m.RanFunction(rc_id, CONTROL.definition), monitor(id_=kpm_id, oid=oid))
    assert (dialect.subscriptions()[0].function, dialect.rc_function) == (kpm_id, rc_id)


@pytest.mark.parametrize("others", [(), (m.RanFunction(3, b"\xff", oid=rc.OID),)])
def test_a_node_without_a_usable_rc_still_reports(others):
    dialect = vendor(monitor(), *others)
    assert control_node(dialect, [dialect]) is None
    assert seen(dialect, {Column(BLOCKS): 3}).tb_total == 3
    with pytest.raises(E2Error, match="vendor offers no RC handover"):
        dialect.controls(UE, (A,), (B,))


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (CONTROL, "vendor offers no E2SM-KPM"),
        (m.RanFunction(2, b"\xff", oid=kpm.OID), "vendor.*not a valid E2SM-KPM-RANfunction"),
        (
            m.RanFunction(2, kpm.encode_function(kpm.FunctionDefinition({1: {"x": None}}))),
            "lacks KPM report style 4",
        ),
        (monitor(["DRB.UEThpDl"]), "offers none of L1M.DL-SS-SINR"),
    ],
)
def test_a_node_that_cannot_report_on_vehicles_is_refused_with_the_cause(function, cause):
    with pytest.raises(E2Error, match=cause):
        vendor(function)


@pytest.mark.parametrize(
    ("unit", "value"), [("s", 0.004), ("ms", 4), ("0.1ms", 40.0), ("us", 4000)]
)
def test_names_and_units_are_settings(unit, value):
    names = {"sinr_db": "Sinr", "latency_ms": "DRB.RlcSduDelayDl", "tb_total": None}
    functions = monitor(["Sinr", "DRB.RlcSduDelayDl", BLOCKS]), CONTROL
    dialect = vendor(*functions, names=names, latency_unit=unit, sinr_unit="ss-sinr")
    assert dialect.offers == {"sinr_db", "latency_ms"}
    records = {Column("Sinr", A): 67, Column("Sinr", B): 0, Column("Sinr", ROAD[2]): 128}
    records |= {Column("DRB.RlcSduDelayDl"): value, Column(BLOCKS): 5}
    assert seen(dialect, records) == ours(sinr_db={A: 10.0, B: -23.0}, latency_ms=4.0)
    assert "sinr_db that cannot be in the unit ss-sinr" in dialect.notes[0]


def test_a_kpm_3_node_needs_the_cell_in_the_sinrs_name():
    plain = vendor(kpm_version=3)
    assert lacking(plain, {"sinr_db"}, []) == [f"{SINR} or {RSRP} or HONOR.Snr"]
    assert "{nci}" in plain.notes[0]
    functions = (monitor(["SINR.17", "SINR.33", "SINR.999"]),)
    dialect = vendor(*functions, kpm_version=3, names={"sinr_db": "SINR.{nci}"})
    asked = kpm.decode_action(dialect.subscriptions((A, B))[0].actions[0].definition)
    assert asked.columns == (Column("SINR.17"), Column("SINR.33"))
    assert reports_in(part(dialect, Report(UE, [[1.5, 2.5]])))[0].sinr_db == {A: 1.5, B: 2.5}


def test_measurements_may_be_reported_by_id():
    dialect = vendor(monitor({SINR: 11, BLOCKS: 12}), sinr_unit="dB")
    records = {Column(11, B): 2.0, Column(11): 1.0, Column(12): 3.0}
    assert seen(dialect, records) == ours(sinr_db={A: 1.0, B: 2.0}, tb_total=3)


@pytest.mark.parametrize("wrong", [math.nan, math.inf, -math.inf, -1000.0, 1e300])
def test_what_cannot_be_true_is_missing_and_not_zero(wrong):
    records = {Column(SINR, A): wrong, Column(SINR, B): 0, Column(DELAY): wrong}
    records[Column(BLOCKS)] = wrong
    assert seen(vendor(sinr_unit="dB"), records) == ours(sinr_db={B: 0.0})
    assert seen(vendor(), records) == ours(sinr_db={B: -23.0})


def test_a_stamp_that_cannot_tell_slots_apart_is_none():
    report = Report(UE, [[1]], (Column(BLOCKS),))
    assert part(vendor(), report).time_ms == NOW_MS
    assert (
        part(vendor(kpm_version=None), report, header=kpm.encode_header(bytes(4))).time_ms is None
    )
    assert part(vendor(time_stamp="arrival"), report).time_ms is None


def test_the_control_follows_the_cell_encoding_and_the_e2ap_version():
    dialect = vendor(target_cell="nr-cgi-8", e2ap_version=1)
    (control,) = dialect.controls(UE, (A,), (B,))
    assert control.message.endswith(bytes.fromhex("0800f1100000000210"))
    assert e2ap.decode(dialect.control_pdu(control, m.RequestId(1, 1)), 1).ack == "ack"


def test_the_slice_is_a_setting():
    asked = kpm.decode_action(vendor(slice="02abCDef").subscriptions()[0].actions[0].definition)
    assert asked.conditions[0].value.hex() == "02abcdef"


@pytest.mark.parametrize(
    ("connected", "with_ues", "whole"), [(0, False, True), (0.4, False, False), (5, True, True)]
)
def test_the_mean_of_connected_ues_only_tells_an_idle_cell(connected, with_ues, whole):
    dialect, slot = vendor(), SlotReports()
    slot.add(dialect, part(dialect, Report(None, [[connected]]), action=2))
    if with_ues:
        slot.add(dialect, part(dialect, Report(UE, [[1]], (Column(BLOCKS),))))
    assert slot.complete(dialect) == whole


def test_a_cell_with_a_phone_and_no_vehicle_is_a_target_and_is_not_waited_for():
    dialect, heartbeat = vendor(), Report(None, [[1]])

    def is_whole(*parts):
        slot = SlotReports()
        for each in parts:
            slot.add(dialect, each)
        assert slot.snapshot(0).cells == ((A,) if slot.complete(dialect) else ())
        return slot.complete(dialect)

    assert [is_whole(part(dialect, heartbeat, action=2)) for _ in range(4)] == [0, 0, 1, 1]
    part(dialect, Report(UE, [[1]], (Column(BLOCKS),)))
    assert not is_whole(part(dialect, heartbeat, action=2))


def test_the_standards_names_hold_codes_and_a_vendors_hold_decibels():
    dialect = vendor(monitor([SINR, RSRP, "Rsrq"]), names={"rsrq_db": "Rsrq"})
    records = {Column(SINR, A): 43.0, Column(SINR, B): 77.0, Column(RSRP, A): 62.5}
    assert seen(dialect, records | {Column("Rsrq", B): -11.0}) == ours(
        sinr_db={A: -2.0, B: 15.0}, rsrp_dbm={A: -94.5}, rsrq_db={B: -11.0}
    )
    settings = {"names": {"rsrq_db": "Rsrq"}, "rsrp_unit": "dBm", "rsrq_unit": "ss-rsrq"}
    dialect = vendor(monitor([RSRP, "Rsrq"]), **settings)
    assert lacking(dialect, {"sinr_db"}, []) == []
    assert seen(dialect, {Column(RSRP, A): -80.0, Column("Rsrq", A): 65}) == ours(
        rsrp_dbm={A: -80.0}, rsrq_db={A: -11.0}
    )


def test_a_node_of_unknown_version_gets_no_cell_label_and_the_user_is_told():
    dialect = vendor(kpm_version=None)
    asked = kpm.decode_action(dialect.subscriptions((A, B))[0].actions[0].definition)
    assert asked.columns == (Column(SINR), Column(DELAY), Column(BLOCKS))
    assert "kpm_version: 4" in dialect.notes[0]
    assert reports_in(part(dialect, Report(UE, [[77, 1, 1]])))[0].sinr_db == {A: 15.0}
    with pytest.raises(E2Error, match="twice for one cell"):
        part(vendor(), Report(UE, [[77, 77]], (Column(SINR), Column(SINR))))


@pytest.mark.parametrize(
    ("flags", "expected"),
    [((False, True), ours(sinr_db={A: 15.0})), ((True, True), ours(kind=core.ReportKind.PARTIAL))],
)
def test_a_row_that_is_flagged_incomplete_is_not_used(flags, expected):
    tree = kpm.message_tree(kpm.encode_message([Report(UE, [[77], [0]], (Column(SINR),))]))
    rows = tree["formats"][1]["ueMeasReportList"][0]["measReport"]["measData"]
    for row, flagged in zip(rows, flags, strict=True):
        row |= {"incompleteFlag": "true"} if flagged else {}
    message = kpm.SCHEMA.encode("E2SM-KPM-IndicationMessage", tree)
    indication = m.Indication(m.RequestId(123, 1), 2, 1, HEADER, message)
    assert reports_in(part_of(vendor(), indication)) == (expected,)


@pytest.mark.parametrize("stamp", [kpm.ntp_stamp(NOW_MS), b"1234"])
@pytest.mark.parametrize(
    ("flags", "strings", "expected"),
    [
        (0x04, b"\x80\x09gNB-CU-CP", {"senderType": "gNB-CU-CP"}),
        (0x06, b"\x00\x30OAI", {"senderType": "", "vendorName": "OAI"}),
        (0x06, b"\x00\x06OAI", {"senderType": "", "vendorName": "OAI"}),
        (0x18, b"\x00\x00\x02du", {"fileFormatversion": "", "senderName": "du"}),
    ],
    ids=["too long", "empty", "empty and padded", "empty first"],
)
def test_any_header_strings_leave_the_stamp_readable(stamp, flags, strings, expected):
    header = bytes([flags]) + stamp + strings
    assert kpm.header_tree(header)["formats"][1] == {"colletStartTime": stamp, **expected}


def test_a_cell_in_a_name_may_have_eleven_digits():
    far = nr_cgi(TEST_PLMN, 2**36 - 1)
    functions = (monitor([f"SINR.{2**36 - 1}", f"SINR.{2**36}"]),)
    dialect = vendor(*functions, road=(), names={"sinr_db": "SINR.{nci}"})
    assert reports_in(part(dialect, Report(UE, [[1.5]])))[0].sinr_db == {far: 1.5}


def test_kpm_1_may_stand_before_kpm_3():
    older = m.RanFunction(1, b"\x20ORAN-E2SM-KPM\xff", oid="1.3.6.1.4.1.53148.1.1.2.2")
    assert vendor(older, monitor()).subscriptions()[0].function == 2


def test_transport_blocks_are_summed_over_their_layers():
    layers = {Column(f"{BLOCKS}.1"): 5, Column(f"{BLOCKS}.2"): 7}
    assert seen(vendor(monitor([name for name, *_ in layers])), layers).tb_total == 12


def test_two_amfs_may_give_out_the_same_id():
    directory, node = Directory(), NodeInfo("n", m.NodeId(TEST_PLMN, 1), (monitor(),))
    one, other = (open_dialect(node, directory=directory) for _ in range(2))
    twin = gnb_ue_id(7, TEST_PLMN, amf=(1, 1, 1))
    numbers = [
        reports_in(part(dialect, Report(ue, [[1]], (Column(BLOCKS),))))[0].vehicle
        for dialect, ue in ((one, UE), (other, twin), (other, UE), (one, twin))
    ]
    assert numbers == [7, 2**40 + 7, 7, 2**40 + 7]


def test_a_node_without_a_heartbeat_is_noted():
    dialect = vendor(monitor(per_node=()))
    assert len(dialect.subscriptions()[0].actions) == 1
    assert "RRC.ConnMean" in dialect.notes[0]


@pytest.mark.parametrize(
    ("report", "action", "cause"),
    [
        (Report(UeId("gNB-DU-UEID", {"gNB-CU-UE-F1AP-ID": 0}), [[1]]), 1, "AMF UE NGAP id"),
        (Report(UE, [[1, 2]]), 1, "2 records for 4 measurements"),
        (Report(UE, [[1, 2, 3, 4]]), 3, "action 3 .* not asked for"),
    ],
)
def test_a_report_that_cannot_be_placed_is_an_error(report, action, cause):
    with pytest.raises(E2Error, match=cause):
        part(vendor(), report, action=action)


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"cells": ["7"]}, "is not a cell"),
        ({"cells": [7]}, "is not a cell"),
        ({"cells": ["00f110-11", "00F110-011"]}, "twice"),
        ({"names": {"sinr": "x"}}, "sinr_db"),
        ({"names": {"tb_total": "TB.TotNbrDlInitial"}}, "TB.TotNbrDlInitial for two"),
        ({"latency_unit": "min"}, "0.1ms"),
        ({"pcis": {"00f110-11": 1008}}, "1007"),
        ({"forwarder": "cu"}, "forwarder"),
        ({"forwarder": "cu:70000"}, "65535"),
        ({"forwarder": "cu:1", "report_file": "log"}, "not both"),
        ({"dialekt": "orange"}, "dialekt"),
    ],
)
def test_wrong_settings_name_the_cause(wrong, cause):
    with pytest.raises((ValidationError, E2Error), match=cause):
        open_dialect(NodeInfo("n", m.NodeId(TEST_PLMN, 1), (monitor(),)), NodeSettings(**wrong))


def test_settings_are_saved_as_they_are_typed():
    typed = NodeSettings(cells=["00f110-000000011"])
    assert typed.model_dump(mode="json")["cells"] == ["00f110-000000011"]
    assert NodeSettings(**typed.model_dump()) == typed
    typed = NodeSettings(pcis={"00F110-11": "5"}, neighbours={"00f110-11": ["00f110-21"]})
    assert typed.model_dump(mode="json")["pcis"] == {"00f110-000000011": 5}
    assert NodeSettings(**typed.model_dump(mode="json")).neighbours == {A: (B,)}
