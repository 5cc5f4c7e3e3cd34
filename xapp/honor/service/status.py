"""The parts of the xApp's status object. The metrics, the doctor and the live page read it."""

import time
from collections.abc import Iterable

from honor.cells import Cell, format_cell
from honor.controller import Outcome, Rules
from honor.controller.counts import Counts, Group
from honor.oam.counters import Counters
from honor.oam.metrics import Status
from honor.ric.interface import Ric
from honor.service.e2_nodes import E2Nodes
from honor.service.models.shadow import Shadow
from honor.service.policy_choice import Loaded


def of_policies(live: Loaded | None, candidate: Loaded | None, shadow: Shadow | None) -> Status:
    def named(loaded: Loaded) -> Status:
        return {"policy": loaded.choice.spec, "sha256": loaded.sha256}

    return {
        "live": named(live) if live else None,
        "shadow": named(candidate) | dict(shadow.figures) if candidate and shadow else None,
    }


def of_rules(rules: Rules) -> Status:
    steered = rules.steered_cells
    return {
        "decide_only": rules.decide_only,
        "max_handovers_per_s": rules.max_handovers_per_s,
        "forbidden_cells": _names(sorted(rules.forbidden)),
        "draining_cells": _names(sorted(rules.draining)),
        "neighbour_cells": _names(sorted(rules.neighbours)),
        "steered_cells": None if steered is None else _names(sorted(steered)),
        "steered_share": rules.steered_share,
        "usable_db": rules.usable_db,
        "guard": rules.guard,
    }


def of_nodes(nodes: E2Nodes, ric: Ric, counters: Counters, started_at: float) -> Status:
    now, shown = time.monotonic(), {}
    for name in sorted(nodes.infos):
        dialect, heard_at = nodes.dialects.get(name), counters.heard_at.get(name)
        shown[name] = {
            "steered": name in nodes.steered,
            "refusal": nodes.refused.get(name),
            "cells": _names(dialect.cells if dialect else ()),
            "subscription": ric.subscription(name).state,
            "reporting": heard_at is not None,
            "report_age_s": round(now - (heard_at or started_at), 3),
        }
    newest_at = max((counters.heard_at.get(name, 0.0) for name in shown), default=0.0)
    fresh = newest_at > 0 and now - newest_at < nodes.longest_silence_s
    return {"cells": _names(nodes.cells), "nodes": shown, "fresh": fresh}


def of_counters(counters: Counters) -> Status:
    return {
        "slots": counters.slots.total(),
        "slots_by_outcome": dict(counters.slots),
        "partial_slots": counters.partial_slots,
        "shed_ues": counters.shed_ues,
        "shedding_slots": counters.shedding_slots,
        "wire": {
            "indications": counters.indications,
            **{f"controls_{key}": counters.controls[key] for key in ("sent", "acked", "failed")},
        },
        "controls": dict(counters.controls),
        "dropped": {str(reason): count for reason, count in counters.dropped.items()},
    }


def of_counts(counts: Counts) -> Status:
    outcomes = {outcome.value: counts.outcomes[outcome] for outcome in Outcome}
    return {
        "handovers": {"withheld": counts.withheld, **outcomes},
        "decided_handovers": dict(counts.handovers),
        "fallbacks": dict(counts.fallbacks),
        "fallback_handovers": counts.fallback_handovers,
        "ran_handovers": counts.ran_handovers,
        "fallback_share": counts.fallback_share,
        "dropped_moves": dict(counts.dropped),
        "held": dict(counts.held),
        "ignored_reports": dict(counts.ignored_reports),
        "groups": {"steered": _group(counts.steered), "control": _group(counts.control_group)},
    }


def _group(group: Group) -> Status:
    return {
        "ue_s": round(group.ue_s, 3),
        "handovers": group.handovers,
        "failures": group.failures,
        "handovers_per_ue_hour": group.per_hour(group.handovers),
        "failures_per_ue_hour": group.per_hour(group.failures),
    }


def _names(cells: Iterable[Cell]) -> list[str]:
    return [format_cell(cell) for cell in cells]
