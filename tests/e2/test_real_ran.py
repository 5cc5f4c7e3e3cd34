"""RRC reports and RC report styles, against pycrate and the PDUs of other implementations."""

import json
import random
from contextlib import suppress
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from e2.test_decode_command import decode
from e2.test_fuzz import ROUNDS, mutations
from honor._core import copy_values, rrc_results
from honor.cells import TEST_PLMN, nci_of, nr_cgi
from honor.e2 import e2ap, rc, rrc
from honor.e2.codec import E2Error
from honor.e2.describe import describe
from honor.e2.levels import SCALES
from honor.e2.pcis import Origin, PciTable
from honor.e2.rc import reports
from honor.e2.rc.reports import Trigger
from honor.e2.rrc import CellResult, MeasurementReport
from honor.e2.ue import gnb_ue_id
from honor.errors import InputError
from support import shared

REPORT = MeasurementReport(2, CellResult(2, 38, 65, 73), (CellResult(1, 42, 65, 83),))
UE = gnb_ue_id(101, TEST_PLMN, 1, (1).to_bytes(8, "little"), (1, 1, 1))
A, B, C = (nr_cgi(TEST_PLMN, nci) for nci in (1, 2, 3))
COPY = reports.encode_copy({3: rrc.encode(REPORT), 4: reports.encode_ue_id(UE), 60001: -(2**40)})
WITH_BEAMS = bytes.fromhex("0000000400de642ad0103cc85580")
TABLE = reports.encode_contexts(reports.Contexts([(UE, A)], {A: reports.CellTable(0, {B: 1})}))


@cache
def vectors():
    return {
        v["name"]: v for v in json.loads(shared("vectors/real-ran.json").read_text())["vectors"]
    }


def octets(name):
    return bytes.fromhex(vectors()[name]["hex"])


def with_key(key):
    found = [vector for vector in vectors().values() if key in vector["expect"]]
    assert found
    return found


def test_every_rrc_vector_decodes_to_its_values():
    def facts(result):
        codes = dict(zip(rrc.QUANTITIES, result[1:], strict=True))
        values = {
            q.value: None if codes[name] is None else SCALES[q].to_db(codes[name])
            for name, q in rrc.QUANTITIES.items()
        }
        return {"pci": result.pci, **codes, **values}

    for vector in with_key("meas_id"):
        report = rrc.decode(octets(vector["name"]))
        assert vector["expect"] == {
            "meas_id": report.meas_id,
            "serving": facts(report.serving),
            "neighbours": [facts(cell) for cell in report.neighbours],
        }
        if "periodic" not in vector["name"]:  # Those have beams, which we do not write.
            assert rrc.encode(report).hex() == vector["hex"]


def random_report(rng):
    def maybe(count):
        return rng.randrange(count) if rng.random() < 0.8 else None

    def cell():
        return CellResult(maybe(1008), maybe(128), maybe(128), maybe(128))

    return MeasurementReport(
        rng.randint(1, 64), cell(), tuple(cell() for _ in range(maybe(9) or 0))
    )


def test_rrc_reports_agree_with_pycrate_and_survive_its_beams_and_extensions():
    from pycrate_asn1dir.RRCNR import NR_RRC_Definitions

    peer, rng = NR_RRC_Definitions.UL_DCCH_Message, random.Random(1)
    for _ in range(100):
        report = random_report(rng)
        peer.from_uper(rrc.encode(report))
        tree = peer.get_val()
        assert peer.to_uper(tree) == rrc.encode(report)
        ies = tree["message"][1][1]["criticalExtensions"][1]
        results = ies["measResults"]
        serving = results["measResultServingMOList"]
        neighbours = results.get("measResultNeighCells", (None, []))[1]
        cells = [serving[0]["measResultServingCell"], *neighbours]
        for theirs, ours in zip(cells, (report.serving, *report.neighbours), strict=True):
            codes = theirs["measResult"]["cellResults"]["resultsSSB-Cell"]
            assert (theirs.get("physCellId"), *map(codes.get, rrc.QUANTITIES)) == ours
            theirs["measResult"]["cellResults"]["resultsCSI-RS-Cell"] = {"rsrp": 3}
            theirs["measResult"]["rsIndexResults"] = {
                "resultsSSB-Indexes": [{"ssb-Index": 63, "ssb-Results": {"sinr": 1}}],
                "resultsCSI-RS-Indexes": [{"csi-RS-Index": 95}] * rng.randint(1, 3),
            }
            theirs["cgi-Info"] = {"frequencyBandList": [78]}
        serving.insert(0, {"servCellId": 1, "measResultServingCell": cells[-1]})
        results["ul-PDCP-DelayValueResultList-r16"] = [{"drb-Id-r16": 1, "averageDelay-r16": 9}]
        ies["lateNonCriticalExtension"] = b"late"
        assert rrc.decode(peer.to_uper(tree)) == report


def test_other_rrc_messages_are_refused_by_name():
    with pytest.raises(InputError, match="no MeasurementReport"):
        decode("0800", "--type", "UL-DCCH-Message")


def test_decode_gives_each_code_beside_its_value_also_inside_a_copy():
    printed = json.loads(decode(rrc.encode(REPORT).hex(), "--type", "UL-DCCH-Message", "--json"))
    (neighbour,) = printed["measurementReport"]["neighbours"]["nr"]
    assert neighbour["physCellId"] == 1
    assert neighbour["measResult"]["cellResults"]["ssb"] == {
        **{"rsrp": 42, "rsrq": 65, "sinr": 83},
        **{"rsrp_dbm": -115.0, "rsrq_db": -11.0, "sinr_db": 18.0},
    }
    copy = json.loads(decode(COPY.hex(), "--type", "E2SM-RC-IndicationMessage", "--json"))
    message, ue, _ = copy["formats"]["format1"]["ranP-List"]
    assert message["UL-DCCH-Message"] == printed
    assert ue["UEID"]["gNB-UEID"]["amf-UE-NGAP-ID"] == 101


@pytest.mark.parametrize(
    ("name", "trigger", "parameter"),
    [
        ("message-copy", Trigger.MEASUREMENT_REPORT, reports.RRC_MESSAGE),
        ("rrc-state", Trigger.RRC_STATE, reports.STATE),
        ("on-demand", Trigger.ON_DEMAND, reports.UE_CONTEXTS),
    ],
)
def test_our_subscriptions_are_the_octets_that_flexrics_agent_took(name, trigger, parameter):
    expect = vectors()[f"flexric2-subscribe-{name}"]["expect"]
    written = reports.encode_trigger(trigger), reports.encode_action(trigger.style, [parameter])
    assert [each.hex() for each in written] == [expect["trigger_hex"], expect["action_hex"]]
    assert reports.decode_trigger(written[0]) == (trigger, trigger.value)
    assert reports.decode_action(written[1]) == (trigger.style, (parameter,))


def leaves(tree):
    """A value's numbers and octets in order, since the vectors have the O-RAN module's names."""
    if isinstance(tree, dict) and "hex" in tree and "bits" in tree:
        return [int(tree["hex"], 16) >> -tree["bits"] % 8]
    if isinstance(tree, dict):
        inner = {"UL-DCCH-Message", "UEID", "bits"}
        return leaves([value for key, value in tree.items() if key not in inner])
    return [leaf for item in tree for leaf in leaves(item)] if isinstance(tree, list) else [tree]


def test_every_rc_report_decodes_to_its_values_and_is_written_alike():
    for vector in with_key("rc_message"):
        expect, data = vector["expect"], bytes.fromhex(vector["hex"])
        if vector["type"] == "E2AP-PDU":
            indication = e2ap.decode(data)
            assert "E2SM-RC-IndicationMessage" in json.dumps(describe(data, "E2AP-PDU"))
            condition_id = reports.decode_header(indication.header)
            assert leaves(expect["header"]) == ([condition_id] if condition_id else [])
            assert reports.encode_header(condition_id).hex() == expect["header_hex"]
            data = indication.message
        assert leaves(describe(data, "E2SM-RC-IndicationMessage")) == leaves(expect["rc_message"])
        match reports.decode_message(data):
            case reports.Contexts() as contexts:
                assert reports.encode_contexts(contexts) == data
            case [reports.Item(ue, {reports.STATE: _} as values)]:
                assert reports.encode_ue_information(ue, values) == data
            case [reports.Item(ue, values)] if values:
                assert reports.encode_copy(values) == data
                assert ue == (UE if "amf_ue_ngap_id" in expect else None)
                assert values.get(3) == (
                    ("rrc_vector" in expect and octets("rrc-ocudu-weak")) or None
                )


def test_the_neighbour_table_gives_cells_and_pcis():
    ((cell, table),) = reports.decode_message(octets("rc-neighbour-table")).tables.items()
    assert (nci_of(cell), table.pci, list(table.neighbours.values())) == (0x4E61BC000, 0, [1])


@given(st.dictionaries(st.integers(1, 70_000), st.integers() | st.binary(max_size=130), min_size=1))
def test_copies_are_written_as_asn1tools_writes_them(values):
    data = reports.encode_copy(values)
    tree = rc.SCHEMA.decode("E2SM-RC-IndicationMessage", data)
    assert reports.values_of(tree["formats"][1]["ranP-List"]) == values
    assert rc.SCHEMA.encode("E2SM-RC-IndicationMessage", tree) == data


def test_a_cell_parameter_is_the_cgi_in_per():
    cgi = "nR-CGI", {"plmn": TEST_PLMN, "nci": (bytes.fromhex("0000000020"), 36)}
    assert reports.cell_octets(B) == rc.SCHEMA.encode("CGI", cgi)
    assert [reports.cell_of(v) for v in (reports.cell_octets(B), b"x", 7)] == [B, None, None]


def test_damaged_reports_give_an_error_or_a_sound_value():
    read, quick, with_asn1tools = 0, 0, []
    seeds = rrc.encode(random_report(random.Random(3))), WITH_BEAMS
    for damaged in (each for seed in seeds for each in mutations(seed, 2 * ROUNDS)):
        with suppress(E2Error):
            report = rrc.decode(damaged)
            with_asn1tools.append(damaged)
            assert all(c.pci is None or c.pci < 1008 for c in (report.serving, *report.neighbours))
            read += bool(json.dumps(describe(damaged, "UL-DCCH-Message")))
    for data in with_asn1tools:
        assert rrc.decode(data) == rrc.from_results(rrc.results_tree(data))
    assert sum(bool(rrc_results(data)) for data in with_asn1tools) > ROUNDS
    for seed in (COPY, TABLE, reports.encode_ue_information(UE, {202: 0})):
        for damaged in mutations(seed):
            if (values := copy_values(damaged)) is not None:
                tree = rc.SCHEMA.decode("E2SM-RC-IndicationMessage", damaged)
                assert values == reports.values_of(tree["formats"][1]["ranP-List"])
                quick += 1
            with suppress(E2Error):
                reports.decode_message(damaged)
                read += bool(json.dumps(describe(damaged, "E2SM-RC-IndicationMessage")))
    for trigger in Trigger:
        for damaged in mutations(reports.encode_trigger(trigger), ROUNDS // 3):
            for parse in (reports.decode_trigger, reports.decode_action, reports.decode_header):
                with suppress(E2Error):
                    parse(damaged)
    assert read > ROUNDS
    assert quick > ROUNDS / 4


def test_a_pci_that_repeats_is_settled_by_a_neighbour_list_or_not_at_all():
    table = PciTable()
    table.learn(Origin.E2_SETUP, "one", 1, {A: 0, B: 5})
    assert table.candidates(5, A) == {B}
    table.learn(Origin.E2_SETUP, "two", 2, {C: 5})
    assert (table.candidates(5, A), table.candidates(6, A)) == ({B, C}, set())
    table.learn_neighbours(A, [C], by_user=False)
    assert (table.candidates(5, A), table.candidates(5, B)) == ({C}, {B, C})
    table.learn_neighbours(A, [B], by_user=True)
    assert table.candidates(5, A) == {B}


def test_a_setting_overrides_a_setup_whichever_comes_first():
    table = PciTable()
    table.learn(Origin.SETTING, "one", 1, {B: 6})
    table.learn(Origin.E2_SETUP, "one", 1, {A: 0, B: 5})
    assert (table.candidates(5, A), table.candidates(6, A)) == (set(), {B})
    assert table.cells_of(1) == (A, B)
