"""Steering other people's nodes, on PDUs that their own encoders wrote."""

from dataclasses import replace

import pytest

from bench import Bench, targets
from e2.wire import info, octets
from honor.e2 import e2ap, kpm
from honor.e2.dialect import NodeInfo
from honor.e2.dialects import wineslab
from honor.e2.dialects.ns3 import cell_of
from honor.e2.e2ap import messages as m
from honor.e2.node import Node
from honor.errors import InputError
from honor.policies.threshold import Threshold
from honor.ric.interface import E2Message
from honor.service.a1.policy_type import SteeringPolicy
from scripted_ric import CELLS, A, B, C, car, name_of, running, started, until

# The vectors' vehicle hears ns-3 cell 3 best, then 2, 4, 5 and so on to 10.
VEHICLE = 6
WALL_S_PER_SLOT = 5.0


class NeedsBlocks(Threshold):
    needs = frozenset({"sinr_db", "tb_total"})


@pytest.fixture
def needy(monkeypatch):
    """Makes `threshold` need transport block counts, as `honor-paper` does."""
    monkeypatch.setattr("honor.policies.threshold.Threshold", NeedsBlocks)


def node_id(cell_id):
    return m.NodeId(b"111", int.from_bytes(str(cell_id).encode().ljust(4, b"\0")) >> 4, 28)


def wineslab_node(cell_id):
    setup = e2ap.decode(octets(f"nsoran-setup-request-{'lte' if cell_id == 1 else 'nr'}"), 1)
    return info(replace(setup, node=node_id(cell_id)), f"cell{cell_id}")


def wineslab_reports(cell_id, slot, *kinds):
    template = e2ap.decode(octets("nsoran-indication-cucp"))
    form, header = wineslab.SCHEMA.decode("E2SM-KPM-IndicationHeader", template.header)
    stamp = int.from_bytes(header["collectionStartTime"]) + 100 * slot + cell_id
    header["collectionStartTime"] = stamp.to_bytes(8)
    stamped = replace(
        template, header=wineslab.SCHEMA.encode("E2SM-KPM-IndicationHeader", (form, header))
    )
    pdus = (
        e2ap.encode(replace(stamped, message=octets(f"nsoran-message-{kind}"))) for kind in kinds
    )
    return [E2Message(f"cell{cell_id}", 1, pdu) for pdu in pdus]


def play_wineslab(bench, slots, serving, idle, kinds=("cuup", "cucp", "du")):
    """Each node a second after the last, as a simulator far slower than real time sends them."""
    for slot in range(slots):
        idle_kinds = [f"{kind}-idle" for kind in kinds if kind != "cuup"]
        senders = [(1, ["lte-cuup"]), (serving, kinds), *((cell, idle_kinds) for cell in idle)]
        for turn, (cell_id, sent) in enumerate(senders):
            bench.deliver(slot * WALL_S_PER_SLOT + turn, wineslab_reports(cell_id, slot, *sent))


async def test_ns_o_ran_is_steered_through_its_anchor_with_the_anchors_latency():
    bench = await Bench().meet(map(wineslab_node, (1, 3, 5)))
    play_wineslab(bench, 3, serving=5, idle=[3])
    (step,) = (step for step in bench.steps if step.commands)
    (command,), (report,) = step.commands, step.snapshot.vehicles
    assert (report.latency_ms, report.tb_total, targets([step])) == (
        2.371,
        140,
        {VEHICLE: cell_of(3)},
    )
    control = e2ap.decode(command.pdu)
    assert (command.node.name, control.function, control.request.requestor) == ("cell1", 300, 1001)
    assert control.header == octets("nsoran-handover-header")
    assert control.message == octets("nsoran-handover-message").replace(b"1115", b"1113")

    bench.controls.answer(E2Message("cell1", 1, octets("nsoran-control-reply-xml")))
    assert bench.counters.dropped["undecodable"] == bench.counters.controls["acked"] == 0
    assert min(bench.nodes.requests.values()) > 10 * WALL_S_PER_SLOT


async def test_a_cell_that_ns_o_ran_cannot_address_is_never_chosen_and_is_told_at_start():
    bench = await Bench(draining_cells=["313131-3"]).meet(map(wineslab_node, (1, 3, 10)))
    assert "313131-00000000a" in bench.problems.as_dict()["unaddressable cells"]
    play_wineslab(bench, 3, serving=3, idle=[10])
    assert bench.steps[-1].snapshot.cells == (cell_of(3), cell_of(10))
    assert not any(step.decision.controls for step in bench.steps if step.decided)


async def test_ns_o_ran_without_its_anchor_is_refused():
    bench = await Bench().meet(map(wineslab_node, (3, 5)))
    assert bench.nodes.steered == {}
    assert "E2SM-RC" in bench.problems.as_dict()["node cell3"]


async def test_a_report_that_the_scenario_switched_off_refuses_the_node_by_name(needy):
    bench = await Bench().meet(map(wineslab_node, (1, 3, 5)))
    play_wineslab(bench, 8, serving=5, idle=[3], kinds=["cucp"])
    assert not any(step.snapshot.vehicles for step in bench.steps)
    await bench.switch.follow_nodes()
    assert "TB.TotNbrDl.1.UEID" in bench.problems.as_dict()["node cell5"]


async def test_orange_is_steered_through_the_serving_cell_one_slot_for_each_burst():
    monitor = kpm.encode_function(
        kpm.FunctionDefinition({4: {"DRB.RlcSduDelayDl": None}}, "ORAN-WG3-KPM", "OID12")
    )
    functions = m.RanFunction(2, monitor), m.RanFunction(3, b"((ORAN-WG3-RC\x02\x80OID123")
    bench = await Bench().meet(NodeInfo(f"cell{n}", node_id(n), functions) for n in (1, 3, 5))
    assert {request.node for request in bench.nodes.requests} == {
        "cell1",
        "cell3",
        "cell5",
    }
    for slot in range(4):
        parts = [(5, "cucp", 0.0), (3, "idle", 1.0), (3, "idle", 1.001), (5, "du", 2.0)]
        for cell_id, kind, after_s in parts:
            message = octets(f"orange-message-{kind}")
            pdu = e2ap.encode(m.Indication(m.RequestId(1, 1), 2, 1, octets("kpm3-header"), message))
            bench.deliver(slot * WALL_S_PER_SLOT + after_s, [E2Message(f"cell{cell_id}", 1, pdu)])
    assert [step.snapshot.slot for step in bench.steps] == [0, 1, 2, 3]
    (command,) = (command for step in bench.steps for command in step.commands)
    assert (command.node.name, command.control.target) == ("cell5", (cell_of(3),))
    assert e2ap.decode(command.pdu).header == octets("orange-handover-header")


@pytest.mark.parametrize("policy", ["threshold", "dt", "tuned", "honor"])
async def test_nodes_that_report_sinr_alone_are_steered(policy):
    bench = await Bench(policy=policy).meet_ours([Node([cell], ("sinr_db",)) for cell in CELLS])
    cars = [replace(car(1, A), sinr_db={A: -4.0, B: 25.0, C: -10.0})]
    for slot in range(20):
        bench.deliver(
            slot / 10, [sent for cell in CELLS for sent in bench.reports(cell, slot, cars)]
        )
    (report,) = bench.steps[-1].snapshot.vehicles
    assert (targets(bench.steps), report.latency_ms, report.tb_total) == ({1: B}, None, None)


async def test_a_node_that_lacks_a_needed_measurement_is_refused_by_name(needy):
    bench = await Bench().meet_ours([Node([A]), Node([B], ("sinr_db",)), Node([C])])
    assert "does not report TB.TotNbrDl," in bench.problems.as_dict()[f"node {name_of(B)}"]
    assert bench.reportings.keys() == {name_of(A), name_of(C)}


async def test_a_policy_that_the_steered_nodes_cannot_feed_is_refused(needy):
    bench = await Bench(policy="dt").meet_ours([Node([cell], ("sinr_db",)) for cell in CELLS])
    instances = {"p": SteeringPolicy(policy="threshold")}
    with pytest.raises(InputError, match=r"TB\.TotNbrDl"):
        await bench.switch.change(lambda before: replace(before, instances=instances))
    assert (bench.switch.live.choice.spec, len(bench.nodes.steered)) == ("dt", 3)


@pytest.mark.parametrize(("kpm_id", "rc_id"), [(200, 300), (3, 2), (0, 4095)])
async def test_functions_are_found_under_any_ids(kpm_id, rc_id):
    node = Node([A])
    functions = tuple(
        replace(f, id=i) for f, i in zip(node.functions, (kpm_id, rc_id), strict=True)
    )
    nodes = (await Bench().meet([NodeInfo("gnb", node.id, functions)])).nodes
    assert [request.function for request in nodes.requests] == [kpm_id]
    assert nodes.control_nodes["gnb"].rc_function == rc_id


async def test_nodes_without_kpm_or_with_anothers_cell_are_refused():
    node = Node([A])
    names = {"a": node.functions, "b": node.functions, "c": ()}
    bench = await Bench().meet(
        NodeInfo(name, node.id, functions) for name, functions in names.items()
    )
    refused = bench.nodes.refused
    assert list(bench.nodes.steered) == ["a"]
    assert ("also a's" in refused["b"], "KPM" in refused["c"]) == (True, True)


async def test_a_node_whose_name_is_too_long_for_rmr_is_refused():
    async with started({"d" * 32: Node([A])}) as ric, running(ric, subscribed=0) as xapp:
        assert "31" in (await until(lambda: xapp.nodes.refused))["d" * 32]
