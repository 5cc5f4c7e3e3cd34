"""CPU time to turn one slot's indications into a Snapshot, beside asn1tools on named reports."""

import random
import statistics
import time

from honor.cells import simulated_cell
from honor.e2 import e2ap, kpm
from honor.e2.dialect import NodeInfo
from honor.e2.dialects import open_dialect
from honor.e2.e2ap.messages import RequestId, SubscriptionRequest
from honor.e2.node import Node
from honor.snapshot import VehicleReport, wire_latency_ms, wire_sinr_db
from honor.sources.kpm.slot import SlotReports

SLOTS = 15


def subscribed(cell, road, named):
    node = Node([cell], named=named)
    dialect = open_dialect(NodeInfo(str(cell), node.id, node.functions))
    (asked,) = dialect.subscriptions(road)
    request = SubscriptionRequest(RequestId(123, 1), asked.function, asked.trigger, asked.actions)
    return dialect, node.subscribe(request)[1]


def encoded_slots(rsus, vehicles, named):
    rng = random.Random(0)
    road = [simulated_cell(index) for index in range(rsus)]
    links = [subscribed(cell, road, named) for cell in road]
    for slot in range(SLOTS):
        reports = []
        for vehicle, index in enumerate(rng.sample(range(rsus), vehicles)):
            first = min(max(index - 5, 0), rsus - 10)
            heard = {cell: wire_sinr_db(rng.gauss(15, 12)) for cell in road[first : first + 10]}
            counts = [rng.randrange(400) for _ in range(7)]
            latency_ms = wire_latency_ms(rng.uniform(1, 20))
            reports.append(VehicleReport(vehicle, (road[index],), heard, latency_ms, *counts))
        yield [(d, pdu) for d, each in links for pdu in each.indications(slot * 100, reports)]


def ours(pdus):
    slot = SlotReports()
    for node, pdu in pdus:
        slot.add(node, node.finish(node.open(e2ap.decode(pdu))))
    slot.snapshot(0)


def asn1tools_alone(pdus):
    for _, pdu in pdus:
        indication = e2ap.decode_generally(pdu, 2)
        kpm.decode_header(indication.header)
        kpm.message_tree(indication.message)


def median_ms(read, slots):
    costs = []
    for pdus in list(slots):
        start = time.process_time()
        read(pdus)
        costs.append(time.process_time() - start)
    return statistics.median(costs) * 1000


if __name__ == "__main__":
    print("RSUs  vehicles  ours ms  asn1tools with names ms  ratio")
    for rsus, vehicles in ((10, 4), (20, 15), (200, 150)):
        own_ms = median_ms(ours, encoded_slots(rsus, vehicles, named=False))
        plain_ms = median_ms(asn1tools_alone, encoded_slots(rsus, vehicles, named=True))
        print(f"{rsus:4}  {vehicles:8}  {own_ms:7.2f}  {plain_ms:23.1f}  {plain_ms / own_ms:5.1f}")
