"""RRC message copies that compiled code reads give what asn1tools gives, whatever the bytes."""

import random
from collections import Counter

import pytest

from e2.test_fuzz import ROUNDS, mutations
from e2.test_real_ran import UE, WITH_BEAMS, random_report
from e2.wire import ROAD
from honor._core import copy_values, rrc_results
from honor.e2 import e2ap, quick, rc, rrc
from honor.e2.codec import E2Error
from honor.e2.e2ap.messages import Indication, RequestId
from honor.e2.levels import SCALES
from honor.e2.rc import reports
from honor.e2.rrc import CellResult, MeasurementReport
from honor.reports import Report, ReportKind, Reports
from honor.sources.rrc.arrays import Neighbours


def test_damaged_measurement_reports():
    rng, compiled = random.Random(0), 0
    seeds = [WITH_BEAMS, *(rrc.encode(random_report(rng)) for _ in range(5))]
    seeds.append(rrc.encode(MeasurementReport(1, CellResult(1007, 1), (CellResult(1007, 2),))))
    for data in (each for seed in seeds for each in (seed, *mutations(seed, ROUNDS // 2))):
        try:
            expected = rrc.from_results(rrc.results_tree(data))
        except E2Error:
            with pytest.raises(E2Error):
                rrc.decode_packed(data)
        else:
            assert (rrc.decode(data), rrc.decode_packed(data)) == (expected, rrc.packed(expected))
            compiled += rrc_results(data) is not None
    assert compiled > ROUNDS


def test_damaged_copies():
    values = {3: WITH_BEAMS, 4: reports.encode_ue_id(UE), 60001: 2**40, 60002: -5, 60003: bytes(8)}
    copy = Indication(RequestId(1, 2), 3, 0, reports.encode_header(1), reports.encode_copy(values))
    compiled = 0
    for pdu in (e2ap.encode(copy), *mutations(e2ap.encode(copy), 3 * ROUNDS)):
        if (indication := quick.indication(pdu)) and (read := copy_values(indication.message)):
            assert indication == e2ap.decode_generally(pdu, 2)
            tree = rc.SCHEMA.decode("E2SM-RC-IndicationMessage", indication.message)
            assert read == reports.values_of(tree["formats"][1]["ranP-List"])
            compiled += 1
    assert compiled > ROUNDS / 4


def test_the_arrays_hold_what_each_report_says():
    def resolve(pci):
        return "unknown_pci" if pci is None or pci % 5 == 0 else ROAD[pci % 12]

    rng, dropped, unknown = random.Random(0), Counter(overload=0), 0
    neighbours, measured, expected = Neighbours(dropped), [], []
    places = [neighbours.place("node", cell, resolve) for cell in ROAD[:3]]
    places.append(neighbours.place("node", ROAD[3], None))
    for _ in range(ROUNDS):
        report, place, at_ms = random_report(rng), rng.randrange(4), rng.randrange(9)
        results = {ROAD[place]: report.serving}
        for result in report.neighbours if place < 3 else ():
            unknown += resolve(result.pci) == "unknown_pci"
            results.setdefault(resolve(result.pci), result)
        results.pop("unknown_pci", None)
        levels = {
            q: {c: SCALES[q].to_db(r[field]) for c, r in results.items() if r[field] is not None}
            for field, q in enumerate(rrc.QUANTITIES.values(), 1)
        }
        vehicle, kind, rate = rng.randrange(99), rng.choice([*ReportKind]), rng.choice([None, 2.5])
        *_, held = rrc.decode_packed(rrc.encode(report))
        measured.append((at_ms, vehicle, places[place], kind, held, rate, None))
        others = {"kind": kind, "age_s": (8 - at_ms) / 1000, "throughput_mbps": rate}
        expected.append(Report(vehicle, (ROAD[place],), **levels, **others))
    plain = Reports.of(sorted(expected, key=lambda report: (report.vehicle, -report.age_s)))
    made = neighbours.reports_of(measured, 8)
    assert made == plain
    assert made.cells.tolist() == plain.cells.tolist()
    assert made.cell_age_s.tobytes() == plain.cell_age_s.tobytes()
    assert dict(dropped) == {"unknown_pci": unknown, "overload": 0}
