"""The xApp and the doctor meet an OAI CU, and an OCUDU CU-CP with its DUs."""

import math

from bench import Bench, MemoryRic
from e2.test_rrc_nodes import CELLS, A, B, moment, report, road
from honor.cells import format_cell, simulated_cell
from honor.e2 import e2ap
from honor.e2.e2ap.messages import Indication, RequestId
from honor.e2.node import Node
from honor.e2.rc import reports
from honor.ric.interface import E2Message
from honor.service import diagnosis
from honor.service.settings import XappSettings
from honor_bridge.nodes.oai_cu import OaiCu
from honor_bridge.nodes.ocudu_cu import OcuduCu
from scripted_ric import info_of
from support import free_port


def infos(network):
    return [info_of(agent.name, agent.node) for agent in network.agents]


async def doctor(monkeypatch, network, **node_settings):
    ric = MemoryRic()
    ric.infos = {info.name: info for info in infos(network)}
    monkeypatch.setattr(diagnosis, "open_ric", lambda *_: ric)
    settings = XappSettings(policy="a3", http_port=free_port(), node_settings={"*": node_settings})
    found = await diagnosis.diagnose(settings, 5)
    network.close()
    return found, "\n".join(f"{each.verdict}: {each.text}" for each in found.findings)


async def test_the_doctor_knows_oai_and_finds_its_cells_in_the_file(monkeypatch, tmp_path):
    file = tmp_path / "nrRRC_stats.log"
    _, text = await doctor(monkeypatch, OaiCu(*road(), None))
    assert all(words in text for words in ("it is OAI", "Periodical.enable", "set `report_file`"))
    found, text = await doctor(monkeypatch, OaiCu(*road(), None), report_file=file)
    assert f"fail: cannot read {file}" in text
    monkeypatch.setattr("honor.sources.oai_stats.STALE_S", 600)
    found, text = await doctor(monkeypatch, OaiCu(*road(), file), report_file=file)
    assert (found.healthy, found.draft["cells"]) == (True, [*map(format_cell, sorted(CELLS))])


async def test_the_doctor_knows_ocudu_and_takes_its_cells_from_its_dus(monkeypatch, tmp_path):
    file = tmp_path / "cu.log"
    found, text = await doctor(monkeypatch, OcuduCu(*road(), file))
    assert not found.healthy
    assert all(words in text for words in ("it is OCUDU", "ngap_level: debug", "its CU's log"))
    found, text = await doctor(monkeypatch, OcuduCu(*road(), file), report_file=file)
    assert (found.healthy, found.draft["cells"]) == (True, [*map(format_cell, sorted(CELLS))])
    assert len(found.draft["nodes"]) == 5


async def test_a_road_that_only_the_file_tells_is_steered(tmp_path):
    file = tmp_path / "nrRRC_stats.log"
    network, bench = OaiCu(*road(), file), Bench(node_settings={"*": {"report_file": file}})
    await bench.meet(infos(network))
    bench.deliver(0)
    await bench.meet(infos(network))
    assert bench.nodes.cells == tuple(sorted(CELLS))
    assert set(bench.nodes.requests.values()) == {math.inf}  # Silence is no fault of a CU.
    for second in range(1, 8):
        better = report(9, A)
        better.rsrp_dbm[B] = -60.0 + second
        network.report(0, moment(10 * second, better))
        bench.deliver(second)
    bench.deliver(8)
    first = next(control for step in bench.steps for control in step.decision.controls)
    assert (first.vehicle, first.target) == (1, (B,))
    assert bench.status()["fresh"]


async def test_a_report_on_demand_may_overtake_its_subscription():
    network = OaiCu(*road(), None)
    bench = await Bench().meet(infos(network))
    message = reports.encode_contexts(network._asked_contexts((1, 3)))
    pdu = e2ap.encode(Indication(RequestId(1, 99), 3, 0, reports.encode_header(None), message))
    for _ in range(2):
        bench.deliver(0, [E2Message(network.agents[0].name, 99, pdu)])
    assert (len(bench.nodes.cells), bench.counters.dropped["not_ours"]) == (4, 1)


async def test_kpm_nodes_and_rrc_nodes_are_not_mixed():
    others = infos(OaiCu(*road(), None))
    bench = await Bench().meet([info_of("a", Node([simulated_cell(0)])), *others])
    assert list(bench.nodes.steered) == ["a"]
    assert "two xApps" in bench.nodes.refused[others[0].name]
