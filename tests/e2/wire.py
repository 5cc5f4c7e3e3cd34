"""What the E2 tests share: the outside vectors, and a node joined to the xApp's side in memory."""

import json
from functools import cache

from honor.cells import simulated_cell
from honor.e2 import e2ap, quick
from honor.e2.dialect import NodeInfo
from honor.e2.dialects import open_dialect
from honor.e2.e2ap.messages import RequestId, SubscriptionRequest
from honor.e2.settings import NodeSettings
from honor.sources.kpm.slot import SlotReports
from support import shared

ROAD = tuple(simulated_cell(index) for index in range(200))
NOW_MS = 1_767_312_061_200


@cache
def vectors():
    listed = json.loads(shared("vectors/e2.json").read_text())["vectors"]
    return {vector["name"]: vector for vector in listed}


def octets(name):
    return bytes.fromhex(vectors()[name]["hex"])


def info(setup, name="node"):
    f1_setups = tuple(part.request for part in setup.components if part.id.interface == "f1")
    return NodeInfo(name, setup.node, setup.functions, f1_setups)


def over_the_wire(message):
    return e2ap.decode(e2ap.encode(message))


class Link:
    """Everything between the two ends passes as bytes."""

    def __init__(self, node, road=(), name="node", period_ms=100, **settings):
        self.node = node
        setup = over_the_wire(node.setup_request())
        self.dialect = open_dialect(info(setup, name), NodeSettings(**settings))
        self.subscriptions = self.dialect.subscriptions(road, period_ms)
        self.reportings = []
        for index, asked in enumerate(self.subscriptions):
            request = SubscriptionRequest(
                RequestId(123, index), asked.function, asked.trigger, asked.actions
            )
            answer, reporting = node.subscribe(over_the_wire(request))
            assert answer.admitted == tuple(action.id for action in asked.actions)
            self.reportings.append(reporting)

    def pdus(self, reports, time_ms=NOW_MS):
        return [pdu for each in self.reportings for pdu in each.indications(time_ms, reports)]

    def slot(self, pdus):
        slot = SlotReports()
        for pdu in pdus:
            slot.add(self.dialect, part_of(self.dialect, e2ap.decode(pdu)))
        return slot

    def seen(self, *reports):
        return self.slot(self.pdus(reports)).snapshot(0).vehicles

    def commands(self, ue, source, target):
        pdus = [
            self.dialect.control_pdu(control, RequestId(1, 1))
            for control in self.dialect.controls(ue, source, target)
        ]
        return [self.node.command(e2ap.decode(pdu)) for pdu in pdus]


def part_of(dialect, indication):
    return dialect.finish(dialect.open(indication))


def reports_in(part):
    """Whichever way they were read."""
    return tuple(report for report, _ in part.listed(range(2**62)))


def first_ue(part):
    return quick.ue_id(part.listed(range(2**62))[0][1])
