"""Standard nodes that are not ours need settings and no code."""

import math

import pytest
from pydantic import ValidationError

from e2.wire import NOW_MS, ROAD, info, octets
from honor.cells import TEST_PLMN, nr_cgi
from honor.e2 import e2ap, kpm, rc
from honor.e2.codec import E2Error
from honor.e2.dialect import NodeInfo, control_node, lacking
from honor.e2.dialects import open_dialect
from honor.e2.e2ap import messages as m
from honor.e2.kpm import Column, Report
from honor.e2.settings import NodeSettings
from honor.e2.ue import UeId, gnb_ue_id
from honor.snapshot import VehicleReport
from honor.sources.kpm.slot import SlotReports

A, B = ROAD[:2]
UE = gnb_ue_id(7, TEST_PLMN, 8)
SINR, DELAY, BLOCKS = "L1M.DL-SS-SINR", "DRB.PdcpSduDelayDl", "TB.TotNbrDl"
HEADER = kpm.encode_header(kpm.ntp_stamp(NOW_MS))
CONTROL = m.RanFunction(3, rc.encode_function([rc.Service.HANDOVER]), oid=rc.OID)


def monitor(names=(SINR, DELAY, BLOCKS), per_node=("RRC.ConnMean",), id_=2, oid=kpm.OID):
    styles = {4: names if isinstance(names, dict) else dict.fromkeys(names)}
    styles |= {1: dict.fromkeys(per_node)} if per_node else {}
    return m.RanFunction(id_, kpm.encode_function(kpm.FunctionDefinition(styles)), oid=oid)


def vendor(*functions, road=(A, B), **settings):
    node = NodeInfo("vendor", m.NodeId(TEST_PLMN, 1), functions or (monitor(), CONTROL))
    dialect = open_dialect(node, NodeSettings(cells=[A], **settings))
    dialect.subscriptions(road)
    return dialect


def part(dialect, *reports, action=1, header=HEADER):
    message = kpm.encode_message(reports)
    return dialect.read(m.Indication(m.RequestId(123, 1), 2, action, header, message))


def seen(dialect, records):
    return part(dialect, Report(UE, [list(records.values())], tuple(records))).reports[0]


def test_the_vectors_node_is_subscribed_to_read_and_steered():
    road = [nr_cgi(TEST_PLMN, 6577 + index) for index in range(10)]
    dialect = open_dialect(info(e2ap.decode(octets("e2ap2-setup-request"))), NodeSettings())
    assert dialect.cells == (nr_cgi(TEST_PLMN, 411 << 14 | 1),)
    (subscription,) = dialect.subscriptions(road)
    theirs = kpm.decode_action(octets("kpm4-action-4-cell-labels"))
    ours = kpm.decode_action(subscription.actions[0].definition)
    assert (ours.columns, ours.conditions) == (theirs.columns, theirs.conditions)

    named = dialect.read(e2ap.decode(octets("e2ap2-indication")))
    assert (named.time_ms, named.reports[0].sinr_db[road[3]]) == (1767312061250, -7.42)
    bare = m.Indication(m.RequestId(1, 1), 2, 1, HEADER, octets("kpm3-message-3-no-names"))
    sinrs = [26.46, 39.25, 35.26, 33.6, 20.65, -9.4, 39.42, 38.87, 15.8]
    assert dialect.read(bare).reports == (
        VehicleReport(
            7, dialect.cells, dict(zip(road, sinrs, strict=False)), 7.76, 470, 472, 154, 253, 63
        ),
    )
    assert dialect.read(e2ap.decode(octets("e2ap2-indication-no-sn"))).ue_count == 0

    (control,) = dialect.controls(named.ue_ids[0], dialect.cells, (road[4],))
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
    assert seen(dialect, records) == VehicleReport(7, (A,), {A: 10.0, B: -23.0}, 4.0)


def test_a_kpm_3_node_needs_the_cell_in_the_sinrs_name():
    plain = vendor(kpm_version=3)
    assert lacking(plain, {"sinr_db"}, []) == [SINR]
    assert "{nci}" in plain.notes[0]
    functions = (monitor(["SINR.17", "SINR.33", "SINR.999"]),)
    dialect = vendor(*functions, kpm_version=3, names={"sinr_db": "SINR.{nci}"})
    asked = kpm.decode_action(dialect.subscriptions((A, B))[0].actions[0].definition)
    assert asked.columns == (Column("SINR.17"), Column("SINR.33"))
    assert part(dialect, Report(UE, [[1.5, 2.5]])).reports[0].sinr_db == {A: 1.5, B: 2.5}


def test_measurements_may_be_reported_by_id():
    dialect = vendor(monitor({SINR: 11, BLOCKS: 12}))
    assert seen(dialect, {Column(11, B): 2.0, Column(11): 1.0, Column(12): 3.0}) == VehicleReport(
        7, (A,), {A: 1.0, B: 2.0}, tb_total=3
    )


@pytest.mark.parametrize("wrong", [math.nan, math.inf, -math.inf, -1000.0, 1e300])
def test_what_cannot_be_true_is_missing_and_not_zero(wrong):
    records = {Column(SINR, A): wrong, Column(SINR, B): 0, Column(DELAY): wrong}
    assert seen(vendor(), records | {Column(BLOCKS): wrong}) == VehicleReport(7, (A,), {B: 0.0})


def test_a_stamp_that_cannot_tell_slots_apart_is_none():
    report = Report(UE, [[1]], (Column(BLOCKS),))
    assert part(vendor(), report).time_ms == NOW_MS
    assert part(vendor(), report, header=kpm.encode_header(bytes(4))).time_ms is None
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
