"""A crowd, whose reports stay in arrays, is steered as if asn1tools had read them."""

import json
import random
from types import SimpleNamespace

import pytest

from bench import Bench, burst, targets
from honor.cells import simulated_cell
from honor.e2.dialects import standard
from honor.e2.ue import UeId
from honor.reports import Report
from honor.service.a1.preference_type import TrafficSteeringPreference
from honor.snapshot import Snapshot
from honor.sources.road_filter import within
from scripted_ric import CELLS, A, B, C, car
from service.test_preferences import RAN_UE_ID, by_amf, by_gnb, policy


async def test_its_controls_are_the_same_octets(monkeypatch):
    async def controls():
        rng, bench = random.Random(0), await Bench().meet_ours()
        for slot in range(3):
            cars = [car(ue * 1000, CELLS[ue % 3], best=rng.choice(CELLS)) for ue in range(40)]
            bench.deliver(slot / 10, burst(bench, slot, *cars))
        held = {type(ue) for ue in bench.controls._ue_ids[0][1].values()}
        return [command.pdu for command in bench.ric.commands], held

    together, held = await controls()
    assert (len(together) > 30, held) == (True, {bytes})
    unable = SimpleNamespace(read=lambda cell, message: None)
    monkeypatch.setattr(standard, "KpmReader", lambda *terms: unable)
    assert await controls() == (together, {UeId})


@pytest.mark.parametrize(
    ("ue", "moved"), [(RAN_UE_ID, {26: C}), (by_amf(), {26: C}), (by_gnb(2), {})]
)
async def test_a_preference_finds_its_ue(ue, moved):
    bench = await Bench().meet_ours()
    body = TrafficSteeringPreference.model_validate_json(
        json.dumps(policy({"ueId": ue}, "SHALL", C))
    )
    bench.steering.preferred.follow({"one": body})
    cars = [car(ue, A) for ue in (*range(1, 40), 26 + 256)]
    assert targets(bench.deliver(0, burst(bench, 0, *cars))) == moved


@pytest.mark.parametrize("ues", [4, 400])
def test_other_roads_cells_and_ues_are_left_out(ues):
    beyond, other = simulated_cell(7), simulated_cell(8)
    road, levels = frozenset(CELLS), {A: 1.0, B: 2.0, beyond: 3.0}
    ours = [Report(ue, (A, B), levels) for ue in range(ues)]
    clean = Snapshot(0, CELLS, ours)
    assert within(clean, road, neighbours={beyond}) == clean
    for stray in (
        Report(ues, (A, other, C), levels),
        Report(ues, (A, C), levels | {other: 4.0}),
    ):
        kept = within(Snapshot(0, CELLS, [*ours, stray]), road, neighbours={beyond})
        assert list(kept.reports) == [*ours, Report(ues, (A, C), levels)]
    stranger = Report(ues, (beyond,), levels)
    assert within(Snapshot(0, CELLS, [*ours, stranger]), road, neighbours={beyond}) == clean
