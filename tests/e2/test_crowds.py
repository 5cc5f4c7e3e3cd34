"""The compiled KPM reader gives what asn1tools gives, whatever the bytes."""

import random
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from e2.test_fuzz import ROUNDS, mutations
from e2.wire import NOW_MS, ROAD, octets
from honor.cells import TEST_PLMN, nci_of
from honor.e2 import e2ap, kpm, profile, quick, rc
from honor.e2.codec import E2Error
from honor.e2.dialect import Directory, NodeInfo
from honor.e2.dialects import open_dialect, standard
from honor.e2.e2ap import messages as m
from honor.e2.kpm import Column
from honor.e2.settings import NodeSettings
from honor.e2.ue import gnb_ue_id
from honor.sources.kpm.slot import SlotReports

CELLS = ROAD[:6]
HEADER = kpm.encode_header(kpm.ntp_stamp(NOW_MS))
SINR, RSRP, SNR = (profile.NAMES[field] for field in ("sinr_db", "rsrp_dbm", "snr_db"))
LINK = ["DRB.PdcpSduDelayDl", "TB.TotNbrDl.1", "TB.TotNbrDl.2", "HONOR.PdcpSduSentDl"]
NUMBERED = [f"Rsrq.{nci_of(cell)}" for cell in CELLS[:3]]
OFFERED = [SINR, RSRP, SNR, *NUMBERED, *LINK, profile.SECONDARY_CELL]
MONITOR = kpm.encode_function(kpm.FunctionDefinition({4: dict.fromkeys(OFFERED)}))


def nodes(road, **settings):
    directory, names = Directory(), {"rsrq_db": "Rsrq.{nci}"}
    functions = (m.RanFunction(2, MONITOR, oid=kpm.OID),)
    made = [
        open_dialect(
            NodeInfo(f"node {cell}", m.NodeId(TEST_PLMN, 1), functions),
            NodeSettings(cells=[cell], kpm_version=4, names=names, **settings),
            directory,
        )
        for cell in CELLS
    ]
    for node in made:
        node.subscriptions(road)
    return made


def some_ue(rng, ids, members):
    number = rng.randrange(ids) << rng.choice([0, 0, 0, 8, 16, 28])
    f1ap_id = rng.choice([number % 251, rng.getrandbits(32)]) if members & 1 else None
    ran_ue_id = rng.randbytes(8) if members & 2 else None
    ue = gnb_ue_id(number, TEST_PLMN, f1ap_id, ran_ue_id, (1, 1, number % 7 == 0))
    if members & 4:
        ue.members["e1apIDs"] = [{"gNB-CU-CP-UE-E1AP-ID": rng.getrandbits(rng.choice([4, 32]))}]
    return ue


def some_record(rng):
    usual = rng.randrange(128), rng.randrange(-400, 2000) / 16, rng.uniform(0, 99), None, 0.0
    return rng.choice(usual if rng.random() < 0.95 else (2**32 - 1, -1e9, 1e-9, 300, 2.5))


def some_message(rng, node, ids):
    def report():
        columns = None
        if not node.asked[0].cell or rng.random() < 0.5:
            heard = rng.sample(ROAD[:12], rng.choice([1, 4]))
            columns = [Column(name, cell) for name in (SNR, RSRP) for cell in heard]
            columns += [Column(SINR), Column(NUMBERED[1]), Column("other"), *map(Column, LINK)]
            columns += [Column(LINK[3], rng.choice(CELLS))]
            columns += [Column(profile.SECONDARY_CELL, cell) for cell in heard[1:3]]
        row = [some_record(rng) for _ in columns or node.asked]
        period_ms = rng.choice([100, 1000, None if columns else 100])
        ue = some_ue(rng, ids, members if rng.random() < 0.9 else rng.randrange(8))
        return kpm.Report(ue, [row], columns and tuple(columns), period_ms)

    members = rng.randrange(8)
    return kpm.encode_message([report() for _ in range(rng.randint(1, 6))])


def slot_of(made, messages):
    """What the slot shows, and how many of its messages the compiled reader took."""
    slot, refused, compiled = SlotReports(), [], 0
    for number, (place, message) in enumerate(messages):
        node, indication = made[place], m.Indication(m.RequestId(1, 1), 2, 1, HEADER, message)
        try:
            slot.add(node, part := node.finish(node.open(indication)))
            compiled += part.rows is not None
        except E2Error:
            refused.append(number)
    snapshot = slot.snapshot(0)
    reports = snapshot.reports
    width = (reports.cells >= 0).sum(axis=1).max(initial=1)
    arrays = reports.cells[:, :width].tolist(), (reports.cell_age_s[:, :width] == 0).tolist()
    ids = {vehicle: quick.ue_id(ue) for vehicle, ue in slot.ue_ids.items()}
    notes = [sorted(node.notes) for node in made]
    return (snapshot.cells, list(reports), arrays, ids, refused, notes), compiled


def compared(messages, road=(), **settings):
    shown, compiled = slot_of(nodes(road, **settings), messages)
    plain = nodes(road, **settings)
    for node in plain:
        node._reader = SimpleNamespace(read=lambda cell, message: None)
    assert (shown, 0) == slot_of(plain, messages)
    return compiled


@pytest.mark.parametrize("ids", [40, 4000], ids=["listed twice", "listed once"])
@pytest.mark.parametrize(
    ("road", "settings"),
    [((), {}), (CELLS[:3], {"sinr_unit": "ns-o-ran", "rsrp_unit": "dBm", "latency_unit": "us"})],
    ids=["named", "asked by label"],
)
def test_sound_messages(road, settings, ids):
    rng, made = random.Random(ids), nodes(road, **settings)
    messages = [(n % len(CELLS), some_message(rng, made[0], ids)) for n in range(30)]
    assert compared(messages, road, **settings) == 30


@pytest.mark.parametrize("road", [(), CELLS[:3]], ids=["named", "asked by label"])
def test_damaged_messages(road):
    rng, made = random.Random(1), nodes(road)
    seeds = sorted((some_message(rng, made[0], 4000) for _ in range(12)), key=len)[:4]
    damaged = [each for seed in seeds for each in (seed, *mutations(seed, ROUNDS // 3))]
    messages = [(n % len(CELLS), each) for n, each in enumerate(damaged)]
    in_arrays = sum(compared(messages[at : at + 101], road) for at in range(0, len(damaged), 101))
    assert len(damaged) / 10 < in_arrays < len(damaged) * 0.9


def test_a_message_in_fragments_and_messages_with_nothing_in_them():
    columns = tuple(Column(SNR, cell) for cell in ROAD[:10])
    reports = [kpm.Report(gnb_ue_id(n, TEST_PLMN), [[n] * 10], columns, 100) for n in range(330)]
    long = kpm.encode_message(reports)
    assert len(long) > 2**16 + 2**14  # Two fragments, and a rest
    assert (
        compared([(0, b""), (1, long), (2, kpm.FORMAT_3_LEAD + b"\3\0\0\0"), (3, long[:-9])]) == 1
    )
    assert compared([(0, b"\x40")] * 30) == 0


@pytest.mark.parametrize("name", [SNR, profile.SECONDARY_CELL])
def test_one_ue_cannot_widen_every_row_without_limit(name):
    def message(others):
        columns = tuple(Column(name, ROAD[-1] + n) for n in range(others))
        return 0, kpm.encode_message([kpm.Report(gnb_ue_id(1, TEST_PLMN), [[1] * others], columns)])

    messages = [message(profile.MAX_UE_CELLS - 1), message(profile.MAX_UE_CELLS)]
    (*_, refused, _), compiled = slot_of(nodes(()), messages)
    assert (refused, compiled) == ([1], 1)


def test_only_short_heartbeats_are_kept():
    node = nodes(())[0]
    standard._known_count.cache_clear()
    for records in (1, 1000):
        message = kpm.encode_message([kpm.Report(None, [[7] * records], None, 100)])
        assert node._ue_count(CELLS[0], SimpleNamespace(message=message)) is None
    assert standard._known_count.cache_info().currsize == 1


@pytest.mark.parametrize(
    "name", ["kpm3-message-3", "kpm3-message-3-over-16k", "kpm4-message-3-cell-labels"]
)
def test_another_encoders_messages(name):
    assert compared([(0, octets(name))]) == 1


@given(st.floats(allow_nan=False) | st.floats(-201, 201))
def test_every_real(value):
    report = kpm.Report(gnb_ue_id(1, TEST_PLMN), [[value] * 2], (Column(SNR), Column(LINK[0])))
    compared([(0, kpm.encode_message([report]))])


@pytest.mark.parametrize("version", [1, 2])
def test_controls_and_their_acknowledgements_are_those_of_asn1tools(version):
    rng, quickly = random.Random(version), 0
    for size in (0, 1, 126, 127, 128, 300, 16_000, 17_000):
        ids = m.RequestId(rng.getrandbits(16), rng.getrandbits(16)), rng.getrandbits(12)
        for ack in ("ack", "noAck", None):
            control = m.ControlRequest(*ids, rng.randbytes(30), rng.randbytes(size), ack)
            assert e2ap.encode(control, version) == e2ap.encode_generally(control, version)
            quickly += quick.control_pdu(control, version) is not None
    assert quickly == 14
    for damaged in mutations(e2ap.encode(m.ControlAcknowledge(*ids))):
        if answer := quick.acknowledgement(damaged):
            assert answer == e2ap.decode_generally(damaged, version)
            quickly += 1
    assert quickly > ROUNDS / 10


@pytest.mark.parametrize("service", rc.Service)
def test_control_headers_are_those_of_asn1tools(service, monkeypatch):
    rng = random.Random(0)
    ues = [some_ue(rng, 4000, members % 8) for members in range(200)]
    ues += [gnb_ue_id(n, b"abc", n >> 8, None, (255, 1023, 63)) for n in (0, 2**40 - 1)]
    assert all(map(rc._with_gnb_ue_id, ues))
    written = [rc.encode_header(ue, service) for ue in ues]
    monkeypatch.setattr(rc, "_with_gnb_ue_id", lambda ue: None)
    assert written == [rc.encode_header(ue, service) for ue in ues]
