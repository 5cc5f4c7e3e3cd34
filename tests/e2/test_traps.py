"""Where asn1tools, used plainly, gives wrong bytes or values without a word."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from e2.wire import NOW_MS, ROAD, Link, octets
from honor.cells import TEST_PLMN, nr_cgi
from honor.e2 import kpm, rc
from honor.e2.codec import E2Error, Schema, to_cgi
from honor.e2.kpm import Column, Report
from honor.e2.node import Node
from honor.e2.ue import gnb_ue_id
from honor.snapshot import VehicleReport

UE = gnb_ue_id(7, TEST_PLMN, 8, bytes(8))


def test_format_3_above_16_k_is_fragmented():
    reports = [Report(UE, [[1.5] * 20], (Column("DRB.PdcpSduDelayDl"),) * 20, 100)] * 40
    written = kpm.encode_message(reports)
    assert len(written) > 16384
    assert written[:3] == b"\x40\x00\xc1"  # X.691 11.9.3.8: one fragment of 16 K comes first.
    assert kpm.decode_message(written) == reports


def test_another_encoders_fragments_are_read():
    assert len(kpm.decode_message(octets("kpm3-message-3-over-16k"))) == 84


@pytest.mark.parametrize(
    "reports",
    [
        [Report(None, [[-1]])],
        [Report(None, [[2**32]])],
        [Report(None, [[]])],
        [],
        [Report(gnb_ue_id(7, b"\x00\xf1"), [[1]])],
        [Report(gnb_ue_id(2**40, TEST_PLMN), [[1]])],
    ],
)
def test_a_value_outside_its_constraint_is_refused(reports):
    with pytest.raises(E2Error):
        kpm.encode_message(reports)


def test_no_member_that_we_build_is_dropped_silently(monkeypatch):
    """asn1tools leaves out a misspelt optional member, and an addition that lacks one."""
    encode, checked = Schema.encode, set()

    def encode_and_compare(schema, type_name, value):
        written = encode(schema, type_name, value)
        assert schema.decode(type_name, written) == value
        checked.add(type_name)
        return written

    monkeypatch.setattr(Schema, "encode", encode_and_compare)
    for label in ({"nolabel": "true"}, {"cellGlobalID": ("nR-CGI", {"plmn": TEST_PLMN})}):
        with pytest.raises(AssertionError):
            kpm.SCHEMA.encode("Label", label)
    for clusters in (False, True):
        link = Link(Node(ROAD[:1], clusters=clusters), ROAD[:10])
        link.pdus([VehicleReport(7, ROAD[: 1 + clusters], {ROAD[1]: 1.5}, 2.5, 3)])
    for service in rc.Service:
        rc.encode_header(UE, service)
        rc.encode_message(service, ROAD[1])
    assert checked >= {"E2SM-KPM-ActionDefinition", "UeReports", "E2SM-RC-ControlMessage"}


def test_a_name_may_hold_an_underscore():
    report = Report(None, [[1]], (Column("DRB.PdcpSduVolumeDl_Filter"),))
    assert kpm.decode_message(kpm.encode_message([report])) == [report]


@given(st.floats(allow_nan=False))
def test_every_real_survives(value):
    written = kpm.encode_message([Report(None, [[value]], None, 100)])
    assert kpm.decode_message(written)[0].rows == [[value]]


@pytest.mark.parametrize(
    "real", ["038000ff", "04800000ff", "0480ff01fe", "04810000ff", "0401323535"]
)
def test_each_byte_form_of_a_real_is_the_same_value(real):
    written = bytes.fromhex(f"040000000120{real}0063")
    assert kpm.decode_message(written)[0].rows == [[255.0]]


def test_a_cell_identity_keeps_all_36_bits():
    cell = nr_cgi(TEST_PLMN, 0xF0000000F)
    assert kpm.SCHEMA.encode("NR-CGI", to_cgi(cell)).hex() == "0000f110f0000000f0"
    assert bytes.fromhex("0000f110f0000000f0") in rc.encode_message(rc.Service.HANDOVER, cell)


@pytest.mark.parametrize("extension", ["800100", "850100"], ids=["notSatisfied", "later"])
def test_a_record_of_an_extension_alternative_is_no_value(extension):
    written = bytes.fromhex(f"040000000{2}{extension}00070063")
    assert kpm.decode_message(written)[0].rows == [[None, 7]]


@pytest.mark.parametrize(("size", "version"), [(8, 2), (4, 3)])
def test_a_header_of_the_other_kpm_version_is_refused_by_name(size, version):
    stamp = kpm.ntp_stamp(NOW_MS)[:size]
    with pytest.raises(E2Error, match=f"read as KPM {version}"):
        kpm.decode_header(kpm.encode_header(stamp), version)
    assert kpm.decode_header(kpm.encode_header(stamp)) == stamp


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: kpm.encode_message([Report(None, [[1]], (Column("n" * 151),))]),
        lambda: kpm.encode_message([Report(None, [[1]], (Column("é"),))]),
        lambda: kpm.decode_message(bytes.fromhex("0400000001200280000063")),
        lambda: kpm.decode_message(bytes.fromhex("04000000012004817fff010063")),
    ],
    ids=["long name", "not ascii", "no mantissa", "overflow"],
)
def test_every_kind_of_error_arrives_as_one(attempt):
    with pytest.raises(E2Error):
        attempt()


@given(st.integers(0, 4_200_000_000_000))
def test_a_time_stamp_keeps_its_millisecond_on_both_sides_of_2036(time_ms):
    assert kpm.ntp_time_ms(kpm.ntp_stamp(time_ms)) == time_ms


def test_one_item_with_several_labels_has_a_record_for_each():
    labels = [{"measLabel": {"cellGlobalID": ("nR-CGI", to_cgi(cell))}} for cell in ROAD[:2]]
    item = {"measType": ("measName", "S"), "labelInfoList": [*labels, {"measLabel": {"qCI": 9}}]}
    assert kpm.read_columns([item]) == (
        Column("S", ROAD[0]),
        Column("S", ROAD[1]),
        Column("S", narrowed=True),
    )
