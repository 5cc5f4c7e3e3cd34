"""The dashboard and the alert rules ask only for what a running xApp really serves."""

import json
import re
from collections import defaultdict

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from honor.controller import Controller
from honor.controller.alarms import Alarm
from honor.events import Event, EventKind
from honor.reports import Report
from honor.service.policy_choice import Choice, load
from honor.snapshot import Snapshot
from scripted_ric import A, B, car, get, running
from support import ROOT

RULES = yaml.safe_load((ROOT / "deploy/alerts.yml").read_text())["groups"][0]["rules"]
DASHBOARD = json.loads((ROOT / "deploy/grafana-dashboard.json").read_text())
SELECTOR = re.compile(r"\b((?:honor|process)_\w+)(?:\{([^}]*)\})?")
GROUPING = re.compile(r"\b(?:by|without|on|ignoring) \(([^)]*)\)")
ADDED_BY_PROMETHEUS = {"job", "instance"}
FAILING_LINK = (
    Snapshot(
        10,
        (A, B),
        [Report(9, (A,), throughput_mbps=5)],
        events=(Event(EventKind.ATTACH, 9, (), (A,)),),
    ),
    Snapshot(11, (A, B), [Report(9, (A,), throughput_mbps=5)]),
    Snapshot(12, (A, B), (), events=(Event(EventKind.LINK_FAILURE, 9, (A,), ()),)),
)
"""What only RRC reports show, and the scripted nodes' KPM cannot."""


def queries():
    """Each expression, with the labels that its texts show."""
    for rule in RULES:
        yield rule["expr"], re.findall(r"\$labels\.(\w+)", str(rule["annotations"]))
    for panel in DASHBOARD["panels"]:
        for target in panel["targets"]:
            yield target["expr"], re.findall(r"\{\{(\w+)\}\}", target["legendFormat"])
    yield DASHBOARD["templating"]["list"][1]["query"], []


@pytest.fixture
async def served(ric, monkeypatch):
    """By metric and label, the values of an xApp that has a shadow, a fallback and alarms."""
    async with running(ric) as xapp:
        xapp.switch.shadow = load(Choice("dt"), xapp.nodes.road)
        xapp.steering.shadow_with(xapp.switch.shadow.policy)
        xapp.controller.counts.fallbacks["failing_link"] += 1
        await ric.step(car(1, A, best=B))
        monkeypatch.setattr(Controller, "alarms", {alarm.value: "raised" for alarm in Alarm})
        monkeypatch.setattr(xapp.shedding, "alarm", lambda now: "raised")
        await ric.step(car(1, B))
        for snapshot in FAILING_LINK:
            xapp._mobility.add(snapshot)
        text = (await get(xapp, "/metrics"))[1]
    metrics = defaultdict(lambda: defaultdict(set))
    for family in text_string_to_metric_families(text):
        for sample in family.samples:
            labels = metrics[sample.name]
            for label, value in sample.labels.items():
                labels[label].add(value)
    return {name: dict(labels) for name, labels in metrics.items()}


def unknown(query, shown, served):
    labels = ADDED_BY_PROMETHEUS | set(re.findall(r'label_replace\(.*?, "(\w+)"', query))
    for name, matchers in SELECTOR.findall(query):
        if name not in served:
            yield name
            continue
        labels |= served[name].keys()
        for label, values in re.findall(r'(\w+)[=!~]+"([^"$]*)"', matchers):
            yield from set(values.split("|")) - served[name].get(label, set())
    grouped = [label for group in GROUPING.findall(query) for label in group.split(", ")]
    yield from {*grouped, *shown} - labels


def test_every_metric_label_and_label_value_is_one_that_the_xapp_serves(served):
    assert [name for query in queries() for name in unknown(*query, served)] == []
    wrong = 'sum by (cause) (honor_slots_total{outcome=~"failed|late"}) + honor_slots'
    assert set(unknown(wrong, ["node"], served)) == {"cause", "late", "honor_slots", "node"}


def test_the_dashboard_shows_what_an_operator_needs():
    shown = {name for name, _ in SELECTOR.findall(json.dumps(DASHBOARD))}
    assert shown >= {
        "honor_report_age_seconds",
        "honor_decision_seconds_bucket",
        "honor_controls_total",
        "honor_fallbacks_total",
        "honor_model_info",
        "honor_road_failures_total",
        "honor_pair_failures_total",
        "honor_group_failures_per_ue_hour",
        "honor_shed_ues_total",
    }
