"""The Controller's counts and alarms, as the status, the metrics and the doctor show them."""

import dataclasses
import json
import re

import pytest
import yaml
from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families

from bench import Bench, burst, targets
from honor.controller import Controller, Rules
from honor.controller.alarms import Alarm
from honor.controller.counts import Counts
from honor.e2.ue import gnb_ue_id
from honor.events import Event, EventKind
from honor.reports import Report, ReportKind
from honor.service import status
from honor.service.diagnosis import diagnose
from honor.snapshot import Snapshot
from honor.sources.interface import Arrival, Source
from scripted_ric import CELL_NAMES, CELLS, A, B, C, car, get, running
from support import ROOT


class Script(Source):
    """Gives what a test puts in, as a source of RRC copies or of a log would."""

    due_at = None

    def __init__(self):
        self.snapshots = []

    def poll(self, now):
        taken, self.snapshots = self.snapshots, []
        return [
            Arrival(one, now, {r.vehicle: gnb_ue_id(r.vehicle, bytes(3)) for r in one.reports})
            for one in taken
        ]


async def scripted(**settings):
    script = Script()
    bench = await Bench([script], **settings).meet_ours()

    def play(slot, reports, events=(), offset_s=0.0):
        extras = {"events": tuple(events), "offset_s": offset_s, "lists_all": False}
        script.snapshots.append(Snapshot(slot, CELLS, reports, **extras))
        return bench.deliver(slot / 10 + offset_s)

    return bench, play


def samples(text):
    return {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


async def test_the_steered_group_is_compared_with_the_control_group():
    bench, play = await scripted(steered_cells=CELL_NAMES[:1])
    serving = {1: A, 2: A, 3: B, 4: B, 5: B, 6: C}
    script = {
        10: [Event(EventKind.LINK_FAILURE, 1), Event(EventKind.REESTABLISHMENT, 1, target=(A,))],
        20: [Event(EventKind.HANDOVER, 3, (B,), (C,), by_ran=True)],
        30: [Event(EventKind.HANDOVER, 6, (C,), (B,), by_ran=True)],
        40: [
            Event(EventKind.HANDOVER_FAILURE, 4, (B,), (C,)),
            Event(EventKind.REESTABLISHMENT, 4, target=(B,)),
        ],
    }
    for slot in range(101):
        events = script.get(slot, ())
        serving |= {e.vehicle: e.target[0] for e in events if e.kind is EventKind.HANDOVER}
        play(slot, [car(vehicle, cell) for vehicle, cell in serving.items()], events)
    assert bench.status()["groups"] == {
        "steered": pytest.approx(
            {"ue_s": 20, "handovers": 0, "failures": 1}
            | {"handovers_per_ue_hour": 0, "failures_per_ue_hour": 180}
        ),
        "control": pytest.approx(
            {"ue_s": 40, "handovers": 2, "failures": 1}
            | {"handovers_per_ue_hour": 180, "failures_per_ue_hour": 90}
        ),
    }
    served = samples(generate_latest(bench.metrics.registry).decode())
    assert served["honor_group_failures_per_ue_hour", "steered"] == pytest.approx(180)
    assert served["honor_group_handovers_total", "control"] == 2
    assert served["honor_held_ues_total", "control_group"] == 4 * 101


async def test_only_the_chosen_share_is_steered():
    bench = await Bench(steered_share=0.5).meet_ours()
    steps = bench.deliver(0, burst(bench, 0, *(car(v, A, best=B) for v in range(100))))
    chosen = {v for v in range(100) if Rules(steered_share=0.5).covers(v, A)}
    assert (targets(steps).keys(), 35 < len(chosen) < 65) == (chosen, True)


async def test_an_event_report_is_decided_on_at_once():
    _, play = await scripted()
    play(0, [car(1, A)])
    event_report = Report(1, (A,), snr_db={A: 0.0, B: 20.0}, kind=ReportKind.EVENT)
    assert targets(play(0, [event_report], offset_s=0.03)) == {1: B}


@pytest.mark.parametrize("name", [field.name for field in dataclasses.fields(Counts)])
async def test_each_of_the_controllers_counts_is_in_the_status_and_the_metrics(name):
    bench = await Bench().meet_ours()
    counts = bench.controller.counts
    value = getattr(counts, name)
    if isinstance(value, int):
        setattr(counts, name, 4711)
    elif isinstance(value, dict):
        value["confirmed"] = 4711
    else:
        value.failures = 4711
    assert "4711" in json.dumps(status.of_counts(counts))
    assert 4711 in samples(generate_latest(bench.metrics.registry).decode()).values()


async def test_every_alarm_shows_in_the_status_the_metrics_and_the_doctor(ric, monkeypatch):
    alarms = {alarm.value: f"the text of {alarm.name}" for alarm in Alarm}
    monkeypatch.setattr(Controller, "alarms", alarms)
    async with running(ric) as xapp:
        await ric.step(car(1, A))
        problems = json.loads((await get(xapp, "/ric/v1/status"))[1])["problems"]
        served = samples((await get(xapp, "/metrics"))[1])
        diagnosis = await diagnose(xapp.settings, 120)
    assert (problems, diagnosis.healthy) == (alarms, False)
    assert [served["honor_problem", topic] for topic in alarms] == [1] * len(alarms)
    assert {finding.text for finding in diagnosis.findings} >= {
        f"{topic}: {text}" for topic, text in alarms.items()
    }


@pytest.mark.parametrize("alarm", Alarm)
def test_every_alarm_has_an_alert_rule_and_a_remedy(alarm):
    rules = yaml.safe_load((ROOT / "deploy/alerts.yml").read_text())["groups"][0]["rules"]
    named = re.findall(r'honor_problem\{topic=~?"([^"]*)"', str([rule["expr"] for rule in rules]))
    # The fallback's alert goes by its share of the traffic.
    assert alarm in {Alarm.FALLBACK, *"|".join(named).split("|")}
    assert f"| `{alarm}` |" in (ROOT / "docs/troubleshooting.md").read_text()


async def test_an_alarm_ends_when_the_reports_do():
    bench = await Bench(capacity=1, forbidden_cells=CELL_NAMES[1:]).meet_ours()
    bench.deliver(0, burst(bench, 0, car(1, A), car(2, A)))
    assert "overfull cells" in bench.status()["problems"]
    bench.deliver(6)
    assert (bench.status()["problems"], bench.status()["vehicles"]) == ({}, 0)
