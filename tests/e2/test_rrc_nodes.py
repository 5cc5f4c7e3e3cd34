"""`macro` through our own RRC nodes, an OAI CU and an OCUDU CU, with bytes and files between."""

import random
from dataclasses import replace

import pytest

from e2.rrc_rig import START_MS, Rig
from e2.test_fuzz import ROUNDS, mutations
from e2.test_real_ran import octets, vectors
from honor.cells import TEST_PLMN, Road, format_cell, nr_cgi
from honor.controller import campaign_controller, steer
from honor.decision import Control
from honor.e2 import e2ap, e42, rc, rrc
from honor.e2.codec import E2Error
from honor.e2.dialect import NodeInfo
from honor.e2.dialects import detect, open_dialect
from honor.e2.e2ap import messages as m
from honor.e2.rc import reports
from honor.e2.rc.reports import Trigger
from honor.events import Event, EventKind
from honor.policies import make_policy
from honor.reports import Report, ReportKind
from honor.ric.interface import E2Message
from honor.snapshot import Snapshot
from honor.sources.ocudu_log import OcuduLog
from honor_bridge.nodes.oai_cu import OaiCu
from honor_bridge.nodes.ocudu_cu import OcuduCu
from honor_bridge.nodes.rrc_network import CopyingNetwork
from honor_sim import RunSpec, open_ran
from honor_sim.rrc.nodes import CellInfo, RrcNodes
from honor_sim.rrc.settings import ReportSettings

A, B, C, D = CELLS = tuple(nr_cgi(TEST_PLMN, n) for n in (12345678, 11111111, 0x31, 0xF00000041))


def road(pcis=(0, 1, 2, 3), placed=True):
    infos = (
        CellInfo(cell, pci, site, (1000.0 * site, 0.0) if placed else None)
        for site, (cell, pci) in enumerate(zip(CELLS, pcis, strict=True))
    )
    return Road(CELLS), RrcNodes(tuple(infos), ReportSettings())


def report(vehicle, serving, *heard, **others):
    levels = {cell: -80.0 - 5 * place for place, cell in enumerate((serving, *heard))}
    return Report(vehicle, (serving,), rsrp_dbm=levels, **others)


def moment(slot, *items, offset_s=0.0):
    events = tuple(item for item in items if isinstance(item, Event))
    given = [item for item in items if isinstance(item, Report)]
    return Snapshot(
        slot, tuple(sorted(CELLS)), given, events=events, offset_s=offset_s, lists_all=False
    )


def macro(tmp_path, text="", density=0.03, duration_s=12):
    pytest.importorskip("honor_sim._cellular", reason="the simulator is not built here")
    (tmp_path / "road.yaml").write_text(f"{{kind: macro, {text}}}")
    return open_ran(RunSpec(str(tmp_path / "road.yaml"), density, 800, None, duration_s))


def test_every_snapshot_of_macro_crosses_the_wire_unchanged(tmp_path):
    ran, kinds, between_slots = macro(tmp_path), set(), 0
    rig = Rig(lambda _: CopyingNetwork(ran.road, ran.rrc_nodes))
    assert {len(node.cells) for node in rig.dialects.values()} == {3}
    for snapshot, _ in steer(ran, campaign_controller(make_policy("threshold", ran.road))):
        assert rig.carry(snapshot) == replace(snapshot, slot=START_MS // 100 + snapshot.slot)
        kinds |= {event.kind for event in snapshot.events}
        between_slots += bool(snapshot.offset_s)
    assert kinds >= set(EventKind) - {EventKind.LINK_FAILURE, EventKind.RELEASE}
    assert between_slots > 10
    assert not rig.dropped


@pytest.mark.parametrize("kind", EventKind)
def test_each_event_crosses_with_its_cells(kind):
    source = () if kind is EventKind.ATTACH else (A,)
    target = () if kind in (EventKind.LINK_FAILURE, EventKind.RELEASE) else (B,)
    event = Event(kind, 7, source, target, 0.03, True, 0.25)
    assert Rig(lambda _: CopyingNetwork(*road())).carry(moment(1, event)).events == (event,)


def test_an_event_report_makes_a_snapshot_at_once_and_a_periodic_one_waits():
    rig = Rig(lambda _: CopyingNetwork(*road()))
    assert rig.carry(moment(0, report(1, A, B), offset_s=0.02)) is None
    arrived = rig.carry(moment(0, report(2, A, B, kind=ReportKind.EVENT), offset_s=0.05))
    assert (arrived.offset_s, [r.age_s for r in arrived.reports]) == (0.05, [0.03, 0.0])


def test_another_vendors_copies_count_from_their_arrival_and_a_setting_names_its_events():
    def vendor(_):
        network = CopyingNetwork(*road())
        for node in (agent.node for agent in network.agents):
            offered = {1: {3: "RRC Message", 4: "UE ID", 60001: "Something else"}}
            definition = rc.encode_function([rc.Service.HANDOVER], offered)
            node.functions = (replace(node.functions[1], definition=definition),)
        network.is_served = lambda agent: len(agent.subscriptions) == 1
        return network

    rig = Rig(vendor, event_meas_ids=[2])
    assert rig.carry(moment(0, report(1, A, B, age_s=0.01), offset_s=0.03)) is None
    (arrival,) = rig.source.poll(rig.source.due_at)
    assert arrival.snapshot.offset_s == 0
    assert list(arrival.snapshot.reports) == [report(1, A, B, kind=ReportKind.PARTIAL, age_s=0.07)]
    urgent = rig.carry(moment(1, report(1, A, B, kind=ReportKind.EVENT), offset_s=0.04))
    assert (urgent.offset_s, urgent.cells) == (0.04, tuple(sorted(CELLS)))


def test_a_silent_node_holds_up_a_period_until_its_deadline_and_is_then_no_target():
    rig = Rig(lambda _: CopyingNetwork(*road()))
    rig.carry(moment(1))
    rig.network.agents[1].closed()
    for slot in (2, 3, 4):
        assert rig.carry(moment(slot)) is None
        (late,) = rig.source.poll(rig.source.due_at)
        assert late.partial
    assert B not in rig.carry(moment(5)).cells


def test_a_ue_that_has_yet_to_send_its_first_report_raises_no_alarm():
    controller = campaign_controller(make_policy("a3", Road(CELLS)))
    controller.decide(moment(1, Event(EventKind.ATTACH, 1, (), (A,))))
    assert not controller.alarms
    controller.decide(moment(31))
    assert "unmeasured UEs" in controller.alarms


def heard_by_a(rig):
    return set(next(iter(rig.carry(moment(1, report(1, A, B, C))).reports)).rsrp_dbm)


def test_a_repeated_pci_is_settled_by_the_nodes_table_or_a_setting_or_is_no_target():
    assert heard_by_a(Rig(lambda _: CopyingNetwork(*road((0, 1, 2, 1))))) == {A, B, C}
    unplaced = road((0, 1, 2, 1), placed=False)
    rig = Rig(lambda _: CopyingNetwork(*unplaced))
    assert (heard_by_a(rig), rig.dropped) == ({A, C}, {"ambiguous_pci": 1})
    assert "PCI 1, which is no target" in next(iter(rig.dialects.values())).notes[0]
    rig = Rig(lambda _: CopyingNetwork(*unplaced), neighbours={format_cell(A): [format_cell(B)]})
    assert heard_by_a(rig) == {A, B, C}


def oai(stats_file=None, **settings):
    return Rig(lambda _: OaiCu(*road(), stats_file), report_file=stats_file, **settings)


def play(rig, seconds, reports_of, events=()):
    """Each UE reports once a second, in a slot of its own. Returns what the xApp made of it."""
    arrived = []
    for slot in range(round(rig.now * 10) + 1, round((rig.now + seconds) * 10) + 1):
        due = [each for each in reports_of if each.vehicle % 10 == slot % 10]
        snapshot, events = rig.carry(moment(slot, *events, *due)), ()
        arrived += snapshot.reports if snapshot else ()
    return {(each.vehicle, each.serving[0]) for each in arrived}


def test_oai_is_recognised_and_its_reversed_cell_ids_are_put_right():
    rig = oai()
    play(rig, 0.1, [])
    (node,) = rig.dialects.values()
    assert (node.stack, node.cells) == ("OAI", tuple(sorted(CELLS)))
    assert rig.network.agents[0].aborts == 0


def test_an_anonymous_copy_is_used_only_where_one_ue_alone_can_have_sent_it():
    rig, first, second = oai(), report(1, A, B), report(2, B, A)
    assert play(rig, 5, [first]) == {(1, A)}
    # The new UE could be on A until it has shown itself on B.
    assert play(rig, 5, [first, second]) == {(1, A), (2, B)}
    moved = Event(EventKind.HANDOVER, 2, (B,), (A,))
    assert play(rig, 5, [first, report(2, A, B)], [moved]) == set()
    assert "set `report_file`" in rig.source.problems(rig.now)[rig.network.agents[0].name]
    play(rig, 4, [first], [Event(EventKind.RELEASE, 2)])
    assert play(rig, 2, [first]) == {(1, A)}


def test_a_ue_that_the_cu_never_announced_shows_in_the_rate_of_copies():
    rig, first = oai(), report(1, A, B)
    play(rig, 5, [first])
    rig.network._send_state = lambda *_: None
    play(rig, 1, [first, report(6, A, B)])
    assert play(rig, 5, [first, report(6, A, B)]) == set()


@pytest.mark.parametrize("seed", range(5))
def test_no_anonymous_copy_is_ever_given_to_the_wrong_ue(seed):
    rig, rng, serving, given = oai(), random.Random(seed), {}, 0
    for _ in range(40):
        vehicle, cell, events = rng.randint(1, 3), rng.choice(CELLS), []
        if vehicle in serving and rng.random() < 0.3:
            events = [Event(EventKind.RELEASE, vehicle, (serving.pop(vehicle),))]
        elif serving.get(vehicle) != cell and rng.random() < 0.5:
            kind = EventKind.HANDOVER if vehicle in serving else EventKind.ATTACH
            events, serving[vehicle] = [Event(kind, vehicle, (), (cell,))], cell
        seen = play(rig, 3, [report(v, at) for v, at in serving.items()], events)
        numbers = {(ue.number, ue.cell) for ue in rig.network._contexts.values()}
        assert seen <= numbers
        given += len(seen)
    assert given > 5


def test_oais_copy_with_a_ue_id_is_taken_and_then_outranks_the_file(tmp_path):
    rig, crowd = oai(tmp_path / "nrRRC_stats.log"), [report(1, A, B), report(2, A, B)]
    assert play(rig, 5.5, crowd) == {(1, A), (2, A)}
    (agent,), ue = rig.network.agents, rig.network._contexts[2]
    copy = {3: rrc.encode(ue.report), 4: reports.encode_ue_id(ue.id)}
    (subscription,) = agent.subscribed_to(Trigger.MEASUREMENT_REPORT)
    agent.indicate(subscription.indication(reports.encode_copy(copy)))
    assert play(rig, 3, crowd) == {(2, A)}


def test_oais_control_has_the_ran_ue_id_and_eight_octets(tmp_path):
    for settings, moves in (({}, {5: (B,)}), ({"target_cell": "nr-cgi-9"}, {})):
        rig = oai(tmp_path / "nrRRC_stats.log", **settings)
        assert play(rig, 5, [report(5, A, B)]) == {(1, A)}
        rig.send(Control(0, 1, (A,), (B,)))
        assert (rig.network.take_controls(), rig.network.counts.controls_acked) == (moves, 1)


def test_the_played_oai_aborts_where_the_real_one_would():
    rig = oai()
    (link,) = rig.links.values()
    (asked, *_) = next(iter(rig.dialects.values())).subscriptions()
    actions = (replace(asked.actions[0], id=1),)
    link.agent.received(
        e2ap.encode(m.SubscriptionRequest(m.RequestId(9, 9), 3, asked.trigger, actions))
    )
    assert link.closed


def test_macro_is_steered_through_an_oai_cu_and_its_file(tmp_path):
    ran = macro(tmp_path, "reports: oai, backstop: false", duration_s=20)
    file = tmp_path / "nrRRC_stats.log"
    rig = Rig(lambda _: OaiCu(ran.road, ran.rrc_nodes, file), report_file=file)
    metrics, controller = rig.steer(ran, make_policy("threshold", ran.road))
    assert controller.counts.outcomes["confirmed"] >= 0.8 * metrics.handovers_succeeded > 5
    assert (rig.network.blocked_ues, rig.network.agents[0].aborts) == (0, 0)
    assert rig.dropped.keys() == {"new_ue"}


def ocudu(tmp_path, cells, nodes):
    file, rigs = tmp_path / "cu.log", []

    def network(rig):
        rigs.append(rig)
        return OcuduCu(cells, nodes, file, rig.wall)

    return Rig(network, lambda _: OcuduLog(file, rigs[0].wall), report_file=file)


def test_macro_is_steered_through_an_ocudu_cu_and_its_log(tmp_path):
    ran = macro(tmp_path, "backstop: false")
    rig = ocudu(tmp_path, ran.road, ran.rrc_nodes)
    metrics, controller = rig.steer(ran, make_policy("threshold", ran.road))
    rig.network.close()
    rig.source.forget(rig.network.agents[0].name)
    assert [node.stack for node in rig.dialects.values() if node.cells] == ["OCUDU or srsRAN"]
    assert controller.counts.outcomes["confirmed"] >= 0.8 * metrics.handovers_succeeded > 5
    assert not rig.dropped
    # It refuses every RC subscription, and that would end FlexRIC.
    assert {pdu.function for pdu in map(e2ap.decode, rig.pdus)} == {2}


def test_ocudu_without_its_log_is_refused_with_what_to_set(tmp_path):
    with pytest.raises(E2Error, match="set `report_file` to its CU's log"):
        Rig(lambda _: OcuduCu(*road(), tmp_path / "cu.log"))


def test_flexrics_own_definition_is_taken_for_oai_and_its_handover_is_the_one_it_took():
    (listed,) = e42.decode(octets("flexric2-setup-response"), 2).nodes
    info = NodeInfo("cu", listed.node, listed.functions)
    assert detect(info) == "oai"
    node = open_dialect(info)
    assert "update it" in node.notes[0]
    for name in ("on-demand", "on-demand-after-handover"):
        data = e2ap.decode(octets(f"flexric2-indication-{name}")).message
        expect = vectors()[f"flexric2-indication-{name}"]["expect"]
        ues = reports.decode_message(data).ues
        assert [node.true_cell(cell) for _, cell in ues] == [
            nr_cgi(TEST_PLMN, n) for n in expect["true_nci"]
        ]
        assert [node.vehicle_of(ue) for ue, _ in ues] == expect["ran_ue_ids"]
    expect, node.rc_function = vectors()["flexric2-control-handover"]["expect"], 3
    ue, _ = rc.decode_header(bytes.fromhex(expect["header_hex"]))
    (control,) = node.controls(ue, (A,), (nr_cgi(TEST_PLMN, expect["target_nci"]),))
    assert (control.header.hex(), control.message.hex()) == (
        expect["header_hex"],
        expect["message_hex"],
    )
    assert ue.members["ran-UEID"] == node.identify(expect["ran_ue_id"])[1].members["ran-UEID"]


@pytest.mark.parametrize("make", [lambda: Rig(lambda _: CopyingNetwork(*road((0, 1, 2, 1)))), oai])
def test_damaged_indications_are_counted_and_break_nothing(make):
    rig = make()
    events = [Event(kind, 1, (A,), (B,)) for kind in EventKind]
    rig.carry(moment(1, report(2, A, B, throughput_mbps=1.5), *events))
    name, controller = (
        rig.network.agents[0].name,
        campaign_controller(make_policy("a3", Road(CELLS))),
    )
    for pdu in list(rig.pdus):
        for damaged in mutations(pdu, ROUNDS // 10):
            rig.source.add(None, E2Message(name, 0, damaged))
            rig.now += 0.05
            for arrival in rig.source.poll(rig.now):
                assert controller.decide(arrival.snapshot).error is None
    assert rig.dropped["undecodable"] > 10


def test_our_nodes_refuse_an_rc_report_that_they_do_not_offer():
    rig = Rig(lambda _: CopyingNetwork(*road()))
    link = next(iter(rig.links.values()))
    action = m.Action(0, reports.encode_action(5, [1]))
    trigger = reports.encode_trigger(Trigger.ON_DEMAND)
    link.agent.received(
        e2ap.encode(m.SubscriptionRequest(m.RequestId(9, 9), 3, trigger, (action,)))
    )
    assert link.answers[-1].cause == m.ACTION_NOT_SUPPORTED
