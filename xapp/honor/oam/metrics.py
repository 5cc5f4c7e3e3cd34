"""Prometheus metrics, drawn from the xApp's status object."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

Status = dict[str, Any]

_DECISION_BUCKETS_S = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 1.0)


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

        def by(figure: str) -> dict[str, float]:
            groups = status["groups"].items()
            return {name: group[figure] for name, group in groups if group[figure] is not None}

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
            ("dropped_moves", "Moves that were not allowed.", "reason", status["dropped_moves"]),
            ("held_ues", "Vehicle-slots in which no move was allowed.", "reason", status["held"]),
            ("ignored_reports", "UE reports not taken.", "reason", status["ignored_reports"]),
            ("decided_handovers", "Sent or withheld.", "reason", status["decided_handovers"]),
            ("group_ue_seconds", "Time that the group's UEs were served.", "group", by("ue_s")),
            ("group_handovers", "Handovers of the group's UEs.", "group", by("handovers")),
            ("group_failures", "Their failed handovers and lost links.", "group", by("failures")),
        ):
            yield _family(CounterMetricFamily, name, text, label, values)
        for name, text, value in (
            ("indications", "Indications received.", status["wire"]["indications"]),
            ("partial_slots", "Slots that ended with a node missing.", status["partial_slots"]),
            ("shed_ues", "Vehicle-slots left undecided in overload.", status["shed_ues"]),
            ("shedding_slots", "Slots that left some out.", status["shedding_slots"]),
            (
                "subscription_renewals",
                "Silent subscriptions made anew.",
                status["subscription_renewals"],
            ),
            ("fallback_handovers", "Decided by the A3 rule.", status["fallback_handovers"]),
            ("ran_handovers", "Made by the RAN for steered UEs.", status["ran_handovers"]),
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
            (
                "group_handovers_per_ue_hour",
                "Since the start.",
                "group",
                by("handovers_per_ue_hour"),
            ),
            ("group_failures_per_ue_hour", "Since the start.", "group", by("failures_per_ue_hour")),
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
