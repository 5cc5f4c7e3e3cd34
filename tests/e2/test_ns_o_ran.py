"""The two ns-O-RAN dialects, on PDUs that their own encoders wrote."""

from dataclasses import replace

import pytest

from e2.wire import first_ue, info, octets, part_of, reports_in
from honor.e2 import e2ap, kpm
from honor.e2.codec import E2Error
from honor.e2.dialect import NodeInfo, control_node, lacking
from honor.e2.dialects import detect, open_dialect, wineslab
from honor.e2.dialects.ns3 import cell_of
from honor.e2.e2ap import messages as m
from honor.e2.settings import NodeSettings
from honor.snapshot import MEASUREMENTS, VehicleReport
from honor.sources.kpm.slot import SlotReports

CODES = {3: 95, 2: 83, 4: 71, 5: 60, 6: 48, 7: 37, 8: 25, 9: 14, 10: 2}
SINR_DB = {cell_of(cell): code * 63 / 127 - 23 for cell, code in CODES.items()}
BLOCKS = {"tb_initial": 131, "tb_total": 140, "tb_qpsk": 10, "tb_16qam": 30, "tb_64qam": 100}
IDLE_DU = "nsoran-message-du-idle"
NEEDS = set(MEASUREMENTS) - {"packets_delivered"}


def node_id(cell_id):
    return m.NodeId(b"111", int.from_bytes(str(cell_id).encode().ljust(4, b"\0")) >> 4, 28)


def wineslab_node(cell_id):
    """As the xApp sees it behind the relay to E2AP 2."""
    older = octets("nsoran-setup-request-lte" if cell_id == 1 else "nsoran-setup-request-nr")
    setup = replace(e2ap.decode(e2ap.translate(older, 1, 2)), node=node_id(cell_id))
    return open_dialect(info(setup, f"cell{cell_id}"))


def orange_node(cell_id, **settings):
    styles = {4: {"DRB.RlcSduDelayDl": None}}
    monitor = kpm.encode_function(kpm.FunctionDefinition(styles, "ORAN-WG3-KPM", "OID12"))
    functions = m.RanFunction(2, monitor), m.RanFunction(3, b"((ORAN-WG3-RC\x02\x80OID123")
    node = NodeInfo(f"cell{cell_id}", node_id(cell_id), functions)
    assert detect(node) == "orange"
    return open_dialect(node, NodeSettings(**settings))


def read(node, name):
    return part_of(node, e2ap.decode(octets(f"nsoran-indication-{name}")))


def read_orange(node, message):
    data = octets(f"orange-message-{message}") if isinstance(message, str) else message
    return part_of(node, m.Indication(m.RequestId(1, 1), 2, 1, octets("kpm3-header"), data))


def edited(name, edit):
    indication = e2ap.decode(octets(f"nsoran-indication-{name}"))
    tree = wineslab.SCHEMA.decode("E2SM-KPM-IndicationMessage", indication.message)
    edit(tree[1]["ues"][0]["measurements"])
    return replace(indication, message=wineslab.SCHEMA.encode("E2SM-KPM-IndicationMessage", tree))


def test_three_reports_and_the_anchors_join_into_one_vehicle():
    lte, cell, slot = wineslab_node(1), wineslab_node(3), SlotReports()
    assert (lte.is_anchor, lte.cells, cell.cells) == (True, (), (cell_of(3),))
    for name in ("cuup", "cucp", "du"):
        assert not slot.complete(cell)
        assert read(cell, name).time_ms == 1700007654400
        slot.add(cell, read(cell, name))
    assert (slot.complete(cell), slot.complete(lte)) == (True, False)
    assert slot.snapshot(0).vehicles == (VehicleReport(6, cell.cells, SINR_DB, **BLOCKS),)
    slot.add(lte, read(lte, "lte-cuup"))
    assert slot.complete(lte)
    assert slot.snapshot(0).cells == cell.cells
    assert slot.snapshot(0).vehicles == (
        VehicleReport(6, cell.cells, SINR_DB, 2.371, **BLOCKS, packets_sent=101),
    )


def test_a_vehicle_on_the_anchor_alone_is_in_no_snapshot():
    lte, cell, slot = wineslab_node(1), wineslab_node(3), SlotReports()
    slot.add(lte, read(lte, "lte-cuup"))
    slot.add(cell, read(cell, "cucp-idle"))
    idle = replace(e2ap.decode(octets("nsoran-indication-du")), message=octets(IDLE_DU))
    slot.add(cell, part_of(cell, idle))
    assert (slot.snapshot(0).cells, slot.snapshot(0).vehicles) == (cell.cells, ())


@pytest.mark.parametrize("order", [1, -1])
def test_a_vehicle_that_two_cells_list_is_with_the_one_that_sent_it_more(order):
    old, new, slot = wineslab_node(2), wineslab_node(3), SlotReports()
    little = edited("du", lambda items: items[0].update(pmVal=("valueInt", 3)))
    parts = [(old, part_of(old, little)), (new, read(new, "du"))]
    for node, part in [*parts, (old, read(old, "cucp")), (new, read(new, "cucp"))][::order]:
        slot.add(node, part)
    assert [(r.serving, r.tb_total) for r in slot.snapshot(0).vehicles] == [(new.cells, 140)]


def test_a_latency_of_zero_means_that_nothing_was_delivered():
    nothing = edited("lte-cuup", lambda items: items[-1].update(pmVal=("valueReal", 0.0)))
    (report,) = reports_in(part_of(wineslab_node(1), nothing))
    assert (report.latency_ms, report.packets_sent) == (None, 101)


def test_the_control_goes_to_the_anchor_under_its_requestor_id():
    lte, cell = wineslab_node(1), wineslab_node(3)
    assert control_node(cell, [cell]) is None
    assert control_node(cell, [cell, lte]) is lte
    (control,) = lte.controls(first_ue(read(cell, "cucp")), cell.cells, (cell_of(5),))
    written = lte.control_pdu(control, m.RequestId(77, 1))
    assert written == e2ap.translate(written, 2, 1) == octets("nsoran-control-request")
    assert not lte.answers


def test_a_cell_of_two_digits_is_never_addressed_and_the_user_is_told():
    lte, far = wineslab_node(1), wineslab_node(10)
    assert [cell for cell in range(2, 12) if not lte.can_address(cell_of(cell))] == [10, 11]
    assert "cell10 is never a target" in far.notes[0]
    assert wineslab_node(9).notes == []
    with pytest.raises(E2Error, match="misread the target cell 10"):
        lte.controls(first_ue(read(far, "cucp")), (cell_of(3),), far.cells)


def test_latency_needs_the_anchor_and_nobody_counts_delivered_packets():
    lte, cell = wineslab_node(1), wineslab_node(3)
    assert lacking(cell, NEEDS, [cell, lte]) == lacking(lte, NEEDS, [cell, lte]) == []
    assert lacking(cell, NEEDS, [cell]) == ["DRB.PdcpSduDelayDl.UEID", "Tot.PdcpSduNbrDl.UEID"]
    assert lacking(cell, {"packets_delivered"}, [cell, lte]) == ["packets_delivered"]


def test_a_scenario_with_reduced_measurements_is_found_out():
    cell = wineslab_node(3)
    (report,) = reports_in(part_of(cell, edited("du", lambda items: items.__delitem__(slice(-1)))))
    assert report.tb_total is None
    assert lacking(cell, {"sinr_db", "tb_total"}, []) == ["TB.TotNbrDl.1.UEID"]


@pytest.mark.parametrize(
    ("sent", "missing", "whole"),
    [("cucp", "TB.TotNbrDl.1.UEID", True), ("du", "HO.SrcCellQual.RS-SINR.UEID", False)],
)
def test_a_report_that_the_scenario_switched_off_is_not_waited_for(sent, missing, whole):
    cell = wineslab_node(3)
    for _ in range(4):
        slot = SlotReports()
        slot.add(cell, read(cell, sent))
    assert slot.complete(cell) == whole
    assert lacking(cell, {"sinr_db", "tb_total"}, []) == [missing]


def test_ns_o_ran_is_asked_for_one_action_of_its_kpm_function():
    (subscription,) = wineslab_node(3).subscriptions()
    assert (subscription.function, len(subscription.actions)) == (200, 1)


def test_orange_reports_join_and_the_control_goes_to_the_serving_cell():
    lte, cell, slot = orange_node(1), orange_node(3), SlotReports()
    for name in ("cucp", "du"):
        assert not slot.complete(cell)
        assert read_orange(cell, name).time_ms is None
        slot.add(cell, read_orange(cell, name))
    ue = kpm.decode_message(octets("orange-message-du"))[0].ue
    names = kpm.Column("Tot.PdcpSduNbrDl.UEID"), kpm.Column("DRB.PdcpSduDelayDl.UEID")
    slot.add(lte, read_orange(lte, kpm.encode_message([kpm.Report(ue, [[101.0], [25.0]], names)])))
    heard = {cell_of(cell_id): whole_db for cell_id, whole_db in list(CODES.items())[:7]}
    assert slot.snapshot(0).vehicles == (
        VehicleReport(6, cell.cells, heard, 2.5, **BLOCKS, packets_sent=101),
    )
    assert control_node(cell, [lte, cell]) is cell
    (control,) = cell.controls(slot.ue_ids[6], cell.cells, (cell_of(5),))
    theirs = e2ap.decode(octets("orange-control-request"), 1)
    written = cell.control_pdu(control, theirs.request)
    assert e2ap.decode(written, 1) == e2ap.decode(written, 2) == replace(theirs, ack="noAck")
    assert cell.can_address(cell_of(11))


def test_orange_sends_whole_decibels_and_both_simulators_send_snrs():
    ue = kpm.decode_message(octets("orange-message-cucp"))[0].ue
    names = "L3servingSINR3gpp_cell_3_UEID_00006", "L3neighSINRListOf_UEID_00006_of_Cell_3"
    sent = kpm.Report(ue, [[20.0], [-7.0, 2]], tuple(map(kpm.Column, names)))
    (report,) = reports_in(read_orange(orange_node(3), kpm.encode_message([sent])))
    assert (report.snr_db, report.sinr_db) == ({cell_of(3): 20.0, cell_of(2): -7.0}, {})
    assert reports_in(read(wineslab_node(3), "cucp"))[0].snr_db == SINR_DB


def test_oranges_placeholder_is_an_idle_cell_and_no_vehicle():
    cell, slot = orange_node(3), SlotReports()
    slot.add(cell, read_orange(cell, "idle"))
    assert slot.complete(cell)
    assert (slot.snapshot(0).cells, slot.snapshot(0).vehicles) == (cell.cells, ())


def test_orange_is_asked_with_a_test_that_always_holds():
    (subscription,) = orange_node(3).subscriptions()
    (test,) = kpm.decode_action(subscription.actions[0].definition).conditions
    assert test.comparison == "lessthan"
    assert test.value > 273


def test_the_anchor_can_be_set_and_a_cell_cannot_be_renamed():
    assert orange_node(7, anchor=True).is_anchor
    assert orange_node(1, anchor=False).cells == (cell_of(1),)
    with pytest.raises(E2Error, match="cannot rename"):
        orange_node(3, cells=["00f110-1"])
