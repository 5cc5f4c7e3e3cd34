"""Our node and the xApp's side of it, with bytes between them."""

import math
import random
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from e2.wire import NOW_MS, ROAD, Link, info, part_of
from honor.cells import TEST_PLMN, nr_cgi
from honor.e2 import e2ap, f1, kpm, quick, rc
from honor.e2.codec import E2Error, Refused
from honor.e2.dialect import control_node, lacking
from honor.e2.dialects import open_dialect
from honor.e2.e2ap import messages as m
from honor.e2.node import Command, Node
from honor.e2.ue import UeId, gnb_ue_id
from honor.reports import Quantity, Report
from honor.snapshot import COUNTERS, MEASUREMENTS, VehicleReport, wire_latency_ms, wire_sinr_db

A, B, C, D = ROAD[:4]
UE = gnb_ue_id(7, TEST_PLMN)
REQUEST = m.RequestId(123, 1)


def report(vehicle=7, serving=(A,), heard=ROAD[:10], **values):
    sinr_db = {cell: 30.5 - index for index, cell in enumerate(heard)}
    return VehicleReport(vehicle, serving, sinr_db, **{"latency_ms": 3.25, "tb_total": 9, **values})


def reports(road):
    return st.builds(
        VehicleReport,
        st.integers(0, 2**40 - 1),
        st.just((A,)),
        st.dictionaries(st.sampled_from(road), st.floats(-150, 90).map(wire_sinr_db), max_size=10),
        st.none() | st.floats(0, 1e5).map(wire_latency_ms),
        *[st.none() | st.integers(0, 2**32 - 1) for _ in COUNTERS],
    )


@pytest.mark.parametrize(
    ("size", "told", "named"),
    [(10, True, False), (10, True, True), (10, False, False), (200, 1, 0)],
)
@settings(max_examples=30)
@given(st.data())
def test_reports_cross_the_wire_bit_for_bit_on_the_quick_path(size, told, named, data):
    sent = data.draw(st.lists(reports(ROAD[:size]), max_size=3, unique_by=lambda r: r.vehicle))
    link = Link(Node([A], named=named), ROAD[:size] if told else ())
    pdus = link.pdus(sent)
    assert link.slot(pdus).snapshot(5).vehicles == tuple(sorted(sent, key=lambda r: r.vehicle))
    for pdu in pdus:
        part = part_of(link.dialect, quick.indication(pdu))
        assert not part.decoded


def test_a_part_tells_its_time_and_cell():
    link = Link(Node([B]))
    parts = [part_of(link.dialect, e2ap.decode(pdu)) for pdu in link.pdus([report(serving=(B,))])]
    assert [(part.time_ms, part.cell) for part in parts] == [(NOW_MS, B)] * 2


def test_a_short_road_needs_no_names_in_reports():
    ue_report, _ = Link(Node([A]), ROAD[:10]).pdus([report()])
    assert kpm.decode_message(e2ap.decode(ue_report).message)[0].columns is None


@pytest.mark.parametrize("size", [1, 10, 22, 23, 24, 63, 200])
def test_an_action_definition_fits_the_subscription_manager(size):
    link = Link(Node([A]), ROAD[:size])
    assert max(len(action.definition) for action in link.subscriptions[0].actions) <= 1024
    far_end = report(heard=ROAD[:size][-10:])
    assert link.seen(far_end) == (far_end,)


def test_the_ten_strongest_cells_go_out_and_the_serving_one_is_among_them():
    crowded = VehicleReport(7, (A,), {cell: index / 4 for index, cell in enumerate(ROAD)})
    (seen,) = Link(Node([A]), ROAD).seen(crowded)
    assert set(seen.sinr_db) == {A, *ROAD[-9:]}


def test_a_crowded_cell_is_split_under_8_kib_and_whole_only_with_every_piece():
    link, sent = Link(Node([A]), ROAD), [report(vehicle) for vehicle in range(40)]
    pdus = link.pdus(sent)
    assert len(pdus) > 3
    assert max(map(len, pdus)) < 8192
    for lost in range(len(pdus)):
        slot = link.slot(pdus[:lost] + pdus[lost + 1 :])
        assert not slot.complete(link.dialect)
        assert slot.snapshot(0).cells == slot.snapshot(0).vehicles == ()
    jumbled = random.Random(1).sample(pdus * 2, 2 * len(pdus))
    assert link.slot(jumbled).complete(link.dialect)
    assert link.slot(jumbled).snapshot(0).vehicles == tuple(sent)


def test_an_idle_cell_is_alive():
    link = Link(Node([A]))
    slot = link.slot(link.pdus([report(serving=(B,))]))
    assert slot.complete(link.dialect)
    assert (slot.snapshot(0).cells, slot.snapshot(0).vehicles) == ((A,), ())


def test_a_node_of_twelve_cells_lists_them_and_says_which_serves_each_vehicle():
    cells = tuple(nr_cgi(TEST_PLMN, 0x500 + index) for index in range(12))
    link = Link(Node(cells), cells)
    assert (link.dialect.cells, link.dialect.notes) == (cells, [])
    assert [len(each.actions) for each in link.subscriptions] == [16, 8]
    sent = tuple(report(v, (cells[at],), cells[:10]) for v, at in enumerate([11, 0, 11, 4]))
    pdus = link.pdus(sent)
    assert link.slot(pdus).snapshot(0).vehicles == sent
    assert not link.slot(pdus[:-1]).complete(link.dialect)
    assert link.slot(pdus[:-1]).snapshot(0).cells == cells[:11]


def test_cells_come_from_the_settings_or_else_are_assumed_aloud():
    node = Node([A, B])
    assert Link(node, cells=["00F110-21"]).dialect.cells == (B,)
    guessed = open_dialect(replace(info(node.setup_request()), f1_setups=(b"placeholder",)))
    assert guessed.cells == (A,)
    assert "00f110-000000011 is assumed" in guessed.notes[0]


def test_f1_setups_agree_with_pycrate():
    from pycrate_asn1dir.F1AP import F1AP_PDU_Descriptions

    peer = F1AP_PDU_Descriptions.F1AP_PDU
    peer.from_aper(f1.setup_request(5, [A, B]))
    assert peer.to_aper() == f1.setup_request(5, [A, B])
    tree = peer.get_val()
    served = tree[1]["value"][1]["protocolIEs"][2]["value"][1][1]["value"][1]
    assert served["served-Cell-Information"]["nRCGI"]["nRCellIdentity"] == (0x21, 36)
    # A real DU's has the optional members too.
    served["served-Cell-Information"] |= {"fiveGS-TAC": b"\0\0\7", "configured-EPS-TAC": b"\0\7"}
    served["gNB-DU-System-Information"] = {"mIB-message": b"mib", "sIB1-message": b"sib"}
    served["served-Cell-Information"]["nRPCI"] = 1007
    assert f1.served_cells(peer.to_aper(tree)) == {A: A % 1008, B: 1007}


def test_a_node_sends_no_value_for_what_cannot_be_true():
    sinr_db = {A: math.nan, B: math.inf, C: -1e9, D: 0.0}
    sent = VehicleReport(7, (A,), sinr_db, math.nan, tb_total=-1, tb_qpsk=2**32, tb_initial=0)
    for road in ((), ROAD[:10]):
        assert Link(Node([A]), road).seen(sent) == (VehicleReport(7, (A,), {D: 0.0}, tb_initial=0),)


def test_a_sinr_only_node_is_used_where_that_is_enough_and_refused_by_name_elsewhere():
    link = Link(Node([A], measurements=["sinr_db"]), ROAD[:10])
    assert link.seen(report()) == (VehicleReport(7, (A,), report().sinr_db),)
    assert lacking(link.dialect, {"sinr_db"}, []) == []
    needs = {"sinr_db", "latency_ms", "tb_total"}
    assert lacking(link.dialect, needs, []) == ["DRB.PdcpSduDelayDl", "TB.TotNbrDl"]
    assert Link(Node([A])).dialect.offers == {"snr_db", *MEASUREMENTS} - {"sinr_db"}


def test_each_quantity_crosses_under_its_own_name():
    def names(node):
        return set(kpm.decode_function(node.functions[0].definition).styles[4])

    assert "HONOR.Snr" in names(Node([A]))
    assert not any(name.startswith("L1M") for name in names(Node([A])))
    link = Link(Node([A], quantities=tuple(Quantity)), ROAD[:2])
    sent = Report(7, (A,), {A: 51.0625}, {A: -95.0, B: -31.0}, {A: -2.0, B: 40.0}, {B: -10.5})
    assert list(link.slot(link.pdus([sent])).snapshot(0).reports) == [sent]
    (row,) = kpm.decode_message(e2ap.decode(link.pdus([sent])[0]).message)[0].rows
    assert row[:8] == [51.0625, None, 62, 126, 43, 127, None, 66]


def test_a_longer_period_skips_slots():
    link = Link(Node([A]), period_ms=300)
    assert [len(link.pdus([], slot * 100)) for slot in range(7)] == [1, 0, 0, 1, 0, 0, 1]


def test_a_handover_echoes_the_reported_ue():
    link = Link(Node([A]))
    slot = link.slot(link.pdus([report(2**40 - 1)]))
    slot.snapshot(0)
    ue = quick.ue_id(slot.ue_ids[2**40 - 1])
    assert control_node(link.dialect, []) is link.dialect
    assert link.commands(ue, (A,), (B,)) == [Command(2**40 - 1, "handover", (B,))]
    assert rc.decode_header(link.dialect.controls(ue, (A,), (B,))[0].header) == (ue, (3, 1))


clusters = st.lists(st.sampled_from(ROAD[:6]), min_size=1, max_size=4, unique=True).map(
    lambda cells: (cells[0], *sorted(cells[1:]))
)


@settings(max_examples=60)
@given(clusters, clusters)
def test_controls_turn_any_cluster_into_any_other_which_reports_then_show(source, target):
    link, serving = Link(Node([target[0]], clusters=True), ROAD[:10]), source
    for command in link.commands(UE, source, target):
        assert command.applied_to(serving) != serving
        serving = command.applied_to(serving)
        assert len(serving) <= max(len(source), len(target))
    assert serving == target
    assert link.seen(report(serving=target)) == (report(serving=target),)


def ids_in(tree):
    if isinstance(tree, dict):
        own = [tree["ranParameter-ID"]] if "ranParameter-ID" in tree else []
        return own + ids_in(list(tree.values()))
    return [i for item in tree for i in ids_in(item)] if isinstance(tree, list | tuple) else []


def test_dual_connectivity_uses_the_styles_and_parameters_of_the_standard():
    dialect = Link(Node([A], clusters=True)).dialect
    written = [
        (rc.decode_header(header)[1], ids_in(rc.SCHEMA.decode("E2SM-RC-ControlMessage", message)))
        for _, header, message in dialect.controls(UE, (A, B), (C, D))
    ]
    assert written == [
        ((5, 2), [1, 2, 3, 4, 5, 53, 54, 55]),
        ((3, 1), [1, 2, 3, 4]),
        ((5, 1), [1, 2, 3, 4, 5, 12, 13, 14]),
    ]
    with pytest.raises(E2Error, match="no gNB's cell 1"):
        dialect.controls(UE, (A,), (A, B + 1))


def test_a_node_without_clusters_is_sent_none():
    dialect = Link(Node([A])).dialect
    assert not dialect.clusters
    with pytest.raises(E2Error, match="dual connectivity"):
        dialect.controls(UE, (A,), (A, B))


HEADER = rc.encode_header(UE, rc.Service.HANDOVER)
MESSAGE = rc.encode_message(rc.Service.HANDOVER, B)
DU_HEADER = rc.encode_header(UeId("gNB-DU-UEID", {"gNB-CU-UE-F1AP-ID": 1}), rc.Service.HANDOVER)


@pytest.mark.parametrize(
    ("function", "header", "message", "cause"),
    [
        (2, HEADER, MESSAGE, m.FUNCTION_ID_INVALID),
        (3, HEADER[:5], MESSAGE, m.CONTROL_MESSAGE_INVALID),
        (3, HEADER, MESSAGE[:-1], m.CONTROL_MESSAGE_INVALID),
        (3, HEADER, bytes(3), m.CONTROL_MESSAGE_INVALID),
        (3, HEADER, rc.encode_handover(("valueInt", 2)), m.CONTROL_MESSAGE_INVALID),
        (3, DU_HEADER, MESSAGE, m.CONTROL_MESSAGE_INVALID),
        (3, rc.encode_header(UE, rc.Service.ADD), MESSAGE, m.ACTION_NOT_SUPPORTED),
    ],
    ids=["to kpm", "cut header", "cut message", "no target", "no cgi", "du id", "not offered"],
)
def test_a_control_that_cannot_be_read_is_refused_with_its_cause(function, header, message, cause):
    with pytest.raises(Refused) as refusal:
        Node([A]).command(m.ControlRequest(REQUEST, function, header, message))
    assert refusal.value.cause == cause


def action(id_=1, name="RRC.ConnMean", style=1, cell=None, label=None, times=1):
    test = (kpm.Condition("sNSSAI", "equal", b"\1"),)
    asked = kpm.ActionDefinition(style, (kpm.Column(name, label),) * times, 100, cell, test)
    return m.Action(id_, kpm.encode_action(asked))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"function": 9}, m.FUNCTION_ID_INVALID),
        ({"function": 3}, m.ACTION_NOT_SUPPORTED),
        ({"trigger": b""}, m.TRANSFER_SYNTAX_ERROR),
        ({"trigger": kpm.encode_trigger(50)}, m.ACTION_NOT_SUPPORTED),
        ({"actions": (action(), action())}, m.DUPLICATE_ACTION),
        ({"actions": (action(name="DRB.UEThpDl"),)}, m.ACTION_NOT_SUPPORTED),
        ({"actions": (action(cell=B),)}, m.ACTION_NOT_SUPPORTED),
        ({"actions": (action(label=B),)}, m.ACTION_NOT_SUPPORTED),
        ({"actions": (action(times=2),)}, m.ACTION_NOT_SUPPORTED),
        ({"actions": (m.Action(1, None),)}, m.ACTION_NOT_SUPPORTED),
        ({"actions": (replace(action(), type="insert"),)}, m.ACTION_NOT_SUPPORTED),
    ],
)
def test_a_subscription_that_cannot_be_served_fails_with_its_cause(change, cause):
    request = m.SubscriptionRequest(REQUEST, 2, kpm.encode_trigger(100), (action(),))
    answer, reporting = Node([A]).subscribe(replace(request, **change))
    assert (answer.cause, reporting) == (cause, None)


def test_another_xapps_subscription_is_admitted_in_part_and_its_reports_carry_names():
    actions = action(1, "TB.TotNbrDl.1", style=4), action(2, "DRB.UEThpDl", style=4)
    request = m.SubscriptionRequest(REQUEST, 2, kpm.encode_trigger(100), actions)
    answer, reporting = Node([A]).subscribe(request)
    assert (answer.admitted, answer.not_admitted) == ((1,), ((2, m.ACTION_NOT_SUPPORTED),))
    (pdu,) = reporting.indications(NOW_MS, [report()])
    (sent,) = kpm.decode_message(e2ap.decode(pdu).message)
    assert (sent.columns, sent.rows) == ((kpm.Column("TB.TotNbrDl.1"),), [[9]])
