"""What the xApp shows of itself: one status object, and Prometheus metrics drawn from it."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from honor.cells import format_cell
from honor.service.orders import Loaded
from honor.service.pilot import Pilot
from honor.service.steering import Steering

Status = dict[str, Any]

_DECISION_BUCKETS_S = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 1.0)


def _policy(loaded: Loaded | None) -> Status | None:
    return {"policy": loaded.choice.spec, "sha256": loaded.sha256} if loaded else None


def _nodes(steering: Steering, started_at: float, now: float) -> Status:
    roster, nodes = steering.roster, {}
    for name in sorted(roster.infos):
        dialect, heard_at = roster.dialects.get(name), steering.heard_at.get(name)
        states = {entry.state.value for entry in steering.subscriptions.of(name)}
        nodes[name] = {
            "steered": name in roster.steered,
            "refusal": roster.refused.get(name),
            "cells": [format_cell(cell) for cell in dialect.cells] if dialect else [],
            "subscription": max(states, default=None),  # The least advanced sorts last.
            "reporting": heard_at is not None,
            "report_age_s": round(now - (heard_at or started_at), 3),
        }
    return nodes


def loop_status(steering: Steering, pilot: Pilot, started_at: float, now: float) -> Status:
    tally, rules, shadow = steering.tally, steering.rules, _policy(pilot.shadow)
    return {
        "live": _policy(pilot.live),
        "shadow": shadow and shadow | dict(tally.shadow),
        "decide_only": rules.decide_only,
        "max_handovers_per_s": rules.max_handovers_per_s,
        "forbidden_cells": [format_cell(cell) for cell in sorted(rules.forbidden)],
        "draining_cells": [format_cell(cell) for cell in sorted(rules.draining)],
        "cells": [format_cell(cell) for cell in steering.roster.cells],
        "nodes": _nodes(steering, started_at, now),
        "vehicles": tally.vehicles,
        "slots": tally.slots.total(),
        "slots_by_outcome": dict(tally.slots),
        "partial_slots": tally.partial_slots,
        "wire": {
            "indications": tally.indications,
            **{f"controls_{key}": tally.controls[key] for key in ("sent", "acked", "failed")},
        },
        "controls": dict(tally.controls),
        "handovers": {str(key): count for key, count in tally.handovers.items()},
        "dropped": {str(key): count for key, count in tally.dropped.items()},
        "fallbacks": dict(tally.fallbacks),
        "subscription_renewals": steering.subscriptions.renewals,
    }


def _family(
    kind: type[CounterMetricFamily | GaugeMetricFamily],
    name: str,
    text: str,
    label: str,
    values: Mapping[str, float],
) -> Metric:
    family = kind(f"honor_{name}", text, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


class Metrics(Collector):
    """Read at each scrape, so the loop pays for nothing but its own counts."""

    def __init__(self, status: Callable[[], Status]) -> None:
        self._status = status
        self.registry = CollectorRegistry()
        self.decision_s = Histogram(
            "honor_decision_seconds",
            "From a slot's first indication to its last control.",
            buckets=_DECISION_BUCKETS_S,
            registry=self.registry,
        )
        ProcessCollector(registry=self.registry)
        self.registry.register(self)

    def collect(self) -> Iterator[Metric]:
        status = self._status()
        nodes, recording = status["nodes"], status["recording"] or {}
        for name, text, label, values in (
            ("slots", "Slots that ended.", "outcome", status["slots_by_outcome"]),
            ("controls", "E2 controls.", "outcome", status["controls"]),
            (
                "handovers",
                "Handovers, as later reports showed them.",
                "outcome",
                status["handovers"],
            ),
            ("dropped_messages", "Messages that were not used.", "reason", status["dropped"]),
            ("fallbacks", "Vehicle-slots that a rule decided.", "reason", status["fallbacks"]),
        ):
            yield _family(CounterMetricFamily, name, text, label, values)
        for name, text, value in (
            ("indications", "Indications received.", status["wire"]["indications"]),
            ("partial_slots", "Slots that ended with a node missing.", status["partial_slots"]),
            (
                "subscription_renewals",
                "Silent subscriptions made anew.",
                status["subscription_renewals"],
            ),
            ("recorded_slots", "Slots written to the trace.", recording.get("slots", 0)),
            ("unrecorded_slots", "Slots that the trace lost.", recording.get("lost_slots", 0)),
        ):
            yield CounterMetricFamily(f"honor_{name}", text, value)
        ages = {name: node["report_age_s"] for name, node in nodes.items() if node["steered"]}
        steered = {name: node["steered"] for name, node in nodes.items()}
        for name, text, label, values in (
            ("report_age_seconds", "Since the node's last usable report.", "node", ages),
            ("node_steered", "0 for a connected node that is not steered.", "node", steered),
            ("problem", "1 for each open problem.", "topic", dict.fromkeys(status["problems"], 1)),
        ):
            yield _family(GaugeMetricFamily, name, text, label, values)
        yield GaugeMetricFamily("honor_vehicles", "Vehicles in the last slot.", status["vehicles"])
        yield GaugeMetricFamily(
            "honor_decide_only", "1 while no control is sent.", status["decide_only"]
        )
        models = GaugeMetricFamily(
            "honor_model_info", "The policy and model in use.", labels=["role", "policy", "sha256"]
        )
        for role in ("live", "shadow"):
            if model := status[role]:
                models.add_metric([role, model["policy"], model["sha256"] or ""], 1)
        yield models
        for name, count in (status["shadow"] or {}).items():
            if isinstance(count, int):
                yield CounterMetricFamily(f"honor_shadow_{name}", "Since the shadow began.", count)
