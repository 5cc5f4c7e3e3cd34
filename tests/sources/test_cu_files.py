"""OAI's statistics file and OCUDU's log, as those stacks write them and as readers meet them."""

import json
import os
import random
from contextlib import closing
from datetime import UTC, datetime

import pytest

from e2.test_fuzz import ROUNDS, mutations
from honor.e2 import rrc
from honor.e2.rrc import CellResult, MeasurementReport
from honor.events import EventKind
from honor.sources import growing_file, oai_stats
from honor.sources.entries import Cells, Happened, Measured, Skipped
from honor.sources.oai_stats import OaiStats
from honor.sources.ocudu_log import OcuduLog

NOW = 1_800_000_000.0
WEAK = MeasurementReport(2, CellResult(2, 38, 65, 73), (CellResult(1, 42, 65, 83),))
LONG = WEAK._replace(neighbours=tuple(CellResult(pci, 40, 60, 70) for pci in range(3, 7)))


def line(layer, text, age_s=0.0, level="I"):
    stamp = datetime.fromtimestamp(NOW - age_s, UTC).strftime("%Y-%m-%dT%H:%M:%S.%f")
    return f"{stamp} [{layer:<8}] [{level}] {text}\n"


def attach(ue, amf_ue):
    return line("NGAP", f"Rx PDU ue={ue} ran_ue=0 amf_ue={amf_ue}: InitialContextSetupRequest")


def dump(report, most=512):
    pdu = rrc.encode(report)[:most]
    return "".join(f"    {at:04x}: {pdu[at : at + 16].hex(' ')}\n" for at in range(0, len(pdu), 16))


def at_info(ue, report=WEAK, age_s=0.0, most=512, rnti=0x4601):
    head = line("RRC", f"ue={ue} c-rnti={rnti:#x}: DCCH UL measurementReport", age_s)
    return head + dump(report, most)


def at_debug(ue, report, most):
    """pycrate gives the JSON in the ASN.1's own names, as OCUDU does."""
    from pycrate_asn1dir.RRCNR import NR_RRC_Definitions

    peer, ids = NR_RRC_Definitions.UL_DCCH_Message, f"ue={ue} c-rnti=0x4601"
    peer.from_uper(rrc.encode(report))
    text = json.dumps([{"UL-DCCH-Message": json.loads(peer.to_jer())}], indent=2)
    head = line("RRC", f"{ids}: Rx SRB1 DCCH UL measurementReport (14 B)", level="D")
    return (
        head + dump(report, most) + line("RRC", f"{ids}: Containerized measurementReport: {text}")
    )


class Log:
    def __init__(self, path):
        self.path, self.reader = path, OcuduLog(path, lambda: NOW)

    def add(self, *texts):
        with self.path.open("a") as file:
            file.write("".join(texts))
        return self.reader.read()


@pytest.fixture
def log(tmp_path):
    made = Log(tmp_path / "cu.log")
    with closing(made.reader):
        made.add()
        yield made


def test_a_report_is_read_wherever_its_lines_are_cut(log):
    text = attach(0, 17) + line("MAC", "noise") + at_info(0, LONG, 0.25)
    assert [entry for char in text for entry in log.add(char)] == [Measured(17, LONG, 0.25)]


@pytest.mark.parametrize("most", [0, 16, 512])
def test_at_debug_a_report_is_read_once_from_its_hex_or_its_json(log, most):
    assert log.add(attach(0, 17), at_debug(0, LONG, most) * 2) == [Measured(17, LONG, 0.0)] * 2


@pytest.mark.parametrize("most", [0, 16])
def test_a_hex_dump_that_is_too_short_names_the_setting(log, most):
    (skipped,) = log.add(attach(0, 17), at_info(0, LONG, most=most), line("MAC", "noise"))
    assert (skipped.reason, "hex_max_size" in skipped.advice) == ("undecodable", True)


def test_a_handover_changes_the_index_and_keeps_the_id(log):
    moved = line("NGAP", "ue=1 ran_ue=0 amf_ue=17: Updated UE index from ue_index=0", level="D")
    (unknown,) = log.add(attach(0, 17), at_info(1))
    assert "ngap_level: debug" in unknown.advice
    assert log.add(moved, at_info(1), at_info(0)) == [Measured(17, WEAK, 0.0), unknown]
    back = line("RRC", "ue=2 c-rnti=0x4603: CCCH UL rrcReestablishmentRequest")
    assert log.add(back, moved.replace("ue=1 ", "ue=2 ")) == [
        Happened(17, EventKind.LINK_FAILURE, 0)
    ]
    gone = line("NGAP", "Tx PDU ran_ue=0 amf_ue=17: UEContextReleaseComplete")
    assert log.add(gone, at_info(2)) == [Happened(17, EventKind.RELEASE, 0), unknown]


def test_an_index_that_went_to_another_ue_does_not_keep_its_id(log):
    assert log.add(attach(0, 17), attach(1, 18), at_info(0)) == [Measured(17, WEAK, 0.0)]
    setup = line("RRC", "ue=1 c-rnti=0x4601: CCCH UL rrcSetupRequest")
    entries = log.add(at_info(0, rnti=0x4700), setup, at_info(1))
    assert [entry.reason for entry in entries] == ["unknown_ue"] * 2


def test_a_report_without_its_serving_pci_has_that_of_its_index(log):
    bare = WEAK._replace(serving=WEAK.serving._replace(pci=None))
    cell = line("CU-UEMNG", "ue=0: Updated UE with gnb_du_id=0 pci=2 rnti=0x4601 pcell_index=0")
    entries = log.add(attach(0, 17), at_info(0, bare), cell, at_info(0, bare))
    assert [entry.report for entry in entries] == [bare, WEAK]


def test_old_lines_give_the_ids_and_late_ones_are_counted(tmp_path):
    log = Log(tmp_path / "cu.log")
    with closing(log.reader):
        assert log.reader.read() == []
        assert "No such file" in log.reader.problem
        assert log.add(attach(0, 17), at_info(0, age_s=3600)) == []
        late, fresh = log.add(at_info(0, age_s=5), at_info(0, age_s=1.5))
    assert (late.reason, "5 s old" in late.advice) == ("late", True)
    assert (fresh, log.reader.problem) == (Measured(17, WEAK, 1.5), None)


@pytest.mark.parametrize("way", ["moved", "emptied", "emptied under a writer", "overwritten"])
def test_a_rotated_log_is_followed_and_the_ids_are_kept(log, way):
    log.add(attach(0, 17), at_info(0), at_info(0)[:40])
    size = log.path.stat().st_size
    if way == "moved":
        log.path.rename(log.path.with_suffix(".1"))
    elif way == "overwritten":
        log.path.write_text(line("MAC", "noise") * 100)
    else:
        os.truncate(log.path, 0)
    if way == "emptied under a writer":
        log.reader.read()
        os.truncate(log.path, size + 10**9)  # It writes on at its offset, and leaves a hole.
    assert log.add(at_info(0, LONG)) + log.reader.read() == [Measured(17, LONG, 0.0)]


def test_a_cu_that_writes_on_in_the_moved_log_is_still_read(log):
    log.add(attach(0, 17))
    log.path, named = log.path.rename(log.path.with_suffix(".1")), log.path
    assert (log.reader.read(), log.reader.problem) == ([], None)
    named.touch()
    assert log.reader.read() + log.add(at_info(0)) == [Measured(17, WEAK, 0.0)]


def test_a_ue_that_resumes_keeps_its_id_under_a_new_rnti(log):
    log.add(attach(0, 17), at_info(0), line("RRC", "ue=5 c-rnti=0x4700: CCCH UL rrcResumeRequest"))
    assert log.add(at_info(0, rnti=0x4700)) == [Measured(17, WEAK, 0.0)]


def test_a_line_without_end_takes_no_more_memory_and_a_pipe_is_refused(log, tmp_path):
    for _ in range(3):
        log.add("x" * growing_file.MAX_READ_BYTES)
    assert len(log.reader._file._unended) == growing_file.MAX_LINE_BYTES
    assert log.add("\n", attach(0, 17), at_info(0)) == [Measured(17, WEAK, 0.0)]
    os.mkfifo(tmp_path / "pipe")
    for reader in (OcuduLog(tmp_path / "pipe"), OaiStats(tmp_path / "pipe")):
        assert (reader.read(), "no regular file" in reader.problem) == ([], True)


def test_damaged_logs_give_entries_or_nothing(log):
    seed, count = (attach(0, 17) + at_info(0, LONG) + at_debug(0, WEAK, 0)).encode(), 0
    for damaged in mutations(seed, 2 * ROUNDS):
        with log.path.open("ab") as file:
            file.write(damaged + b"\n")
        count += sum(isinstance(entry, Measured | Skipped) for entry in log.reader.read())
    assert count > ROUNDS


DUS = """
2 connected DUs\x20
[1] DU ID 3584 (du0) assoc_id 94: 1 cell
  [1] nrCellID 12345678, PCI 0, Mode TDD, SSB ARFCN 641280
      TDD: band 78 ARFCN 640008 SCS 30 (kHz) PRB 106
[2] DU ID 3585 (du1) assoc_id 96: 1 cell
  [1] nrCellID 11111111, PCI 1, Mode TDD, SSB ARFCN 643296
"""
HEARD = MeasurementReport(1, CellResult(0, 76, 66, 86), (CellResult(1, 61),))


def stats(rsrp=-80, idle_s=0, du=94, identity="c0f1ac9824000000"):
    return f"""UE 0 CU UE ID 3 DU UE ID 40352 RNTI 9da0 random identity {identity} S-TMSI 1f:
    last RRC activity: {idle_s} seconds ago
    PDU session ID 10 status established
    associated DU:  DU assoc ID {du}
    servingCellId 0 MeasResultNR for phyCellId 0:
      resultSSB: RSRP {rsrp} dBm RSRQ -10.5 dB SINR 20.0 dB
    neighboring cell for phyCellId 1:
      resultSSB: RSRP -95 dBm RSRQ not provided SINR not provided
{DUS}"""


class Stats:
    def __init__(self, path):
        self.path, self.now = path, NOW
        self.reader = OaiStats(path, lambda: self.now)

    def write(self, text):
        self.now += 1
        self.path.write_text(text)
        os.utime(self.path, (self.now, self.now))
        return self.reader.read()


@pytest.fixture
def file(tmp_path):
    made = Stats(tmp_path / "nrRRC_stats.log")
    assert made.write(stats(-70)) == [Cells({12345678: 0, 11111111: 1})]
    return made


def test_values_are_turned_back_into_the_codes_that_the_ue_sent(file):
    assert file.write(stats()) == [Measured(3, HEARD, 0.5)]
    assert file.reader.read() == []


def test_half_a_file_is_never_taken_for_a_whole_one(file):
    text = stats()
    assert all(oai_stats.parse(text[:end]) is None for end in range(len(text)))
    assert file.write(text[:200]) == []
    assert file.write(text) == [Measured(3, HEARD, 0.5)]


def test_a_report_that_only_stands_in_the_file_is_not_new(file):
    file.write(stats())
    assert [file.write(stats(idle_s=idle_s)) for idle_s in (2, 3, 0, 1, 2)] == [[]] * 5
    # A UE at rest sends the same values, and its activity shows that it does.
    assert [len(file.write(stats(idle_s=1))) for _ in range(4)] == [0, 0, 1, 1]


def test_a_move_shows_in_the_du_and_the_report_from_before_it_is_left_out(file):
    assert file.write(stats(du=96)) == [Happened(3, EventKind.HANDOVER, 0.5, 11111111)]


def test_a_ue_that_is_gone_or_whose_number_was_handed_on_has_left(file):
    assert file.write(stats(identity="77")) == [Happened(3, EventKind.RELEASE, 0.5)]
    assert file.write(DUS) == [Happened(3, EventKind.RELEASE, 0.5)]


def test_a_file_that_is_no_longer_written_is_a_problem(file):
    file.now += 10
    assert file.reader.read() == []
    assert "not been written whole for 10 s" in file.reader.problem


def test_the_older_layout_and_cells_without_a_pci_are_read():
    older = (
        "UE 0 CU UE ID 1 DU UE ID 1 RNTI 9da0 random identity 1:\r\n"
        "    associated DU:  (local/integrated CU-DU)\n"
        "      resultSSB:RSRP -80 dBm RSRQ -10.5 dB SINR -3.5 dB\n"
        "      resultSSB:RSRP -90 dBm RSRQ -10.5 dB SINR -3.5 dB\n"
        "\n1 connected DUs \n[1] DU ID 3584 (gNB-OAI) integrated DU-CU: nrCellID 12345678, PCI 0\n"
    )
    parsed = oai_stats.parse(older)
    ue = parsed.ues[1]
    assert (ue.serving, ue.neighbours) == (CellResult(None, 76, 66, 39), [(None, 66, 66, 39)])
    assert parsed.dus[ue.du] == {12345678: 0}


def test_damaged_statistics_give_entries_or_nothing(file):
    count, rng = 0, random.Random(1)
    for damaged in mutations(stats().encode(), 2 * ROUNDS):
        text = damaged.decode("latin-1").replace("-80", str(rng.randint(-999, 999)))
        count += sum(isinstance(entry, Measured) for entry in file.write(text))
    assert count > ROUNDS / 4
