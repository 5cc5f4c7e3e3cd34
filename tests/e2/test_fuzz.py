"""Damaged messages give an E2Error or a sound value, and the quick path never disagrees.

HONOR_FUZZ_ROUNDS raises the number of mutations of each seed message.
"""

import json
import math
import os
import random
from contextlib import suppress

import pytest

from e2.wire import ROAD, Link, info, octets, part_of, reports_in, vectors
from honor.e2 import e2ap, f1, kpm, quick, rc
from honor.e2.codec import E2Error
from honor.e2.describe import describe
from honor.e2.dialect import NodeInfo
from honor.e2.dialects import open_dialect
from honor.e2.e2ap import messages as m
from honor.e2.node import Node
from honor.e2.settings import NodeSettings
from honor.e2.ue import gnb_ue_id
from honor.reports import QUANTITIES
from honor.snapshot import COUNTERS, VehicleReport
from honor.sources.kpm.slot import SlotReports

ROUNDS = int(os.environ.get("HONOR_FUZZ_ROUNDS", 300))
REPORTS = [
    VehicleReport(7, ROAD[:2], {ROAD[0]: 20.5, ROAD[3]: -3.0, ROAD[9]: 0.0}, 2.5, 400, None, 0),
    VehicleReport(2**33, ROAD[:1], {}, tb_total=70000),
]


def mutations(data, rounds=ROUNDS):
    rng = random.Random(data)
    for _ in range(rounds):
        damaged = bytearray(data)
        for _ in range(rng.choice([1, 1, 1, 2, 4])):
            at = rng.randrange(len(damaged) or 1)
            match rng.randrange(8):
                case 0:
                    del damaged[at:]
                case 1:
                    damaged[at : at + rng.randrange(3)] = rng.randbytes(rng.randrange(3))
                case 2:
                    damaged[at : at + 1] = rng.choice([b"\0", b"\x7f", b"\x80", b"\xc1", b"\xff"])
                case _ if damaged:
                    damaged[at] ^= 1 << rng.randrange(8)
        yield bytes(damaged)


def assert_sound(dialect, indication):
    slot = SlotReports()
    with suppress(E2Error):
        slot.add(dialect, part := part_of(dialect, indication))
        for report in (*reports_in(part), *slot.snapshot(0).reports):
            assert all(abs(db) <= 200 for q in QUANTITIES for db in getattr(report, q).values())
            assert report.latency_ms is None or 0 <= report.latency_ms < math.inf
            counts = [getattr(report, name) for name in COUNTERS]
            assert all(count is None or (type(count) is int and count >= 0) for count in counts)


@pytest.mark.parametrize("clusters", [False, True])
def test_damaged_indications_of_our_node(clusters):
    link, taken = Link(Node(ROAD[:1], clusters=clusters), ROAD[:10]), 0
    for pdu in link.pdus(REPORTS):
        for damaged in mutations(pdu, 2 * ROUNDS):
            if indication := quick.indication(damaged):
                assert indication == e2ap.decode_generally(damaged, 2)
                assert_sound(link.dialect, indication)
                taken += 1
    assert taken > ROUNDS / 2


def test_damaged_requests_to_our_node():
    link = Link(Node(ROAD[:1], clusters=True))
    (asked,) = link.subscriptions
    request = m.SubscriptionRequest(m.RequestId(1, 1), 2, asked.trigger, asked.actions)
    controls = link.dialect.controls(gnb_ue_id(7, b"111", 1), ROAD[:2], ROAD[2:4])
    seeds = [
        e2ap.encode(request),
        *(link.dialect.control_pdu(c, request.request) for c in controls),
    ]
    served = 0
    for damaged in (each for seed in seeds for each in mutations(seed)):
        with suppress(E2Error):
            match e2ap.decode(damaged):
                case m.ControlRequest() as control:
                    assert link.node.command(control).cells[0] < 2**60
                    served += 1
                case m.SubscriptionRequest() as subscription:
                    answer, reporting = link.node.subscribe(subscription)
                    try:
                        e2ap.encode(answer)
                        served += len(reporting.indications(0, REPORTS)) if reporting else 0
                    except E2Error as error:
                        pytest.fail(f"a node cannot serve what it took: {error}")
    assert served > ROUNDS / 4


def test_damaged_definitions_in_a_setup():
    node = Node(ROAD[:2], clusters=True)
    monitor, control = node.functions
    opened = 0
    for kpm_bytes, rc_bytes, f1_bytes in zip(
        mutations(monitor.definition),
        mutations(control.definition),
        mutations(f1.setup_request(0, node.cells)),
        strict=True,
    ):
        functions = m.RanFunction(2, kpm_bytes, 1, kpm.OID), m.RanFunction(3, rc_bytes, 1, rc.OID)
        with suppress(E2Error):
            opened += len(
                open_dialect(NodeInfo("n", node.id, functions, (f1_bytes,))).subscriptions()
            )
    assert opened > ROUNDS / 10


@pytest.mark.parametrize(
    "name",
    ["nsoran-message-cucp", "nsoran-message-lte-cuup", "orange-message-cucp", "orange-message-du"],
)
def test_damaged_reports_of_ns_o_ran(name):
    setup = octets("nsoran-setup-request-lte" if "lte" in name else "nsoran-setup-request-nr")
    settings = NodeSettings(dialect="orange" if "orange" in name else None)
    dialect = open_dialect(info(e2ap.decode(setup, 1)), settings)
    for damaged in mutations(octets(name)):
        header = octets("nsoran-header-nr")
        assert_sound(dialect, m.Indication(m.RequestId(1, 1), 200, 1, header, damaged))


def test_damaged_vectors_are_described_or_translated_or_refused():
    read = 0
    for name, vector in vectors().items():
        if len(vector["hex"]) > 1400 or not vector["type"].startswith("E2"):
            continue
        dialect = "ns-o-ran" if vector["dialect"] == "wineslab" else "standard"
        for damaged in mutations(octets(name), ROUNDS // 15):
            with suppress(E2Error):
                read += bool(
                    json.dumps(describe(damaged, vector["type"], dialect), allow_nan=False)
                )
            for source, target in ((1, 2), (2, 1)) if vector["type"] == "E2AP-PDU" else ():
                with suppress(E2Error):
                    e2ap.translate(damaged, source, target)
    assert read > ROUNDS
