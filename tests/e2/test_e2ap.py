"""E2AP against pycrate, which we did not write, and between its two versions."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycrate_asn1dir.E2AP import E2AP_PDU_Descriptions

from honor.e2 import e2ap, quick
from honor.e2.codec import E2Error
from honor.e2.e2ap import messages as m
from honor.e2.e2ap import pdu

PEER = E2AP_PDU_Descriptions.E2AP_PDU
PLMN = bytes.fromhex("00f110")
IDS = m.RequestId(123, 1), 3


def some(items, least=0):
    return st.lists(items, min_size=least, max_size=3).map(tuple)


def node_ids(kind, *sizes, **parts):
    return st.sampled_from(sizes).flatmap(
        lambda bits: st.builds(
            m.NodeId, plmns, st.integers(0, 2**bits - 1), st.just(bits), st.just(kind), **parts
        )
    )


plmns = st.binary(min_size=3, max_size=3)
blobs = st.binary(max_size=200)
maybe_blobs = st.none() | blobs
small, functions_ids = st.integers(0, 255), st.integers(0, 4095)
parts = st.none() | st.integers(0, 2**36 - 1)
names = st.text("abcXYZ019.-", min_size=1, max_size=40)
requests = st.builds(m.RequestId, st.integers(0, 65535), st.integers(0, 65535))
causes = st.sampled_from(
    [
        *(cause for cause in vars(m).values() if isinstance(cause, m.Cause)),
        m.Cause("ricRequest", "unspecified"),
        m.Cause("ricService", "ric-resource-limit"),
        m.Cause("e2Node", "e2node-component-unknown"),
        m.Cause("transport", "transport-resource-unavailable"),
    ]
)
nodes = (
    node_ids("gNB", 22, 28, 32, du_id=parts, cu_up_id=parts)
    | node_ids("en-gNB", 22, 32)
    | node_ids("ng-eNB", 18, 20, 21)
    | node_ids("eNB", 18, 20, 21, 28)
)
component_ids = (
    st.builds(m.ComponentId, st.sampled_from(["ng", "s1"]), names)
    | st.builds(m.ComponentId, st.sampled_from(["e1", "f1", "w1"]), st.integers(0, 2**36 - 1))
    | st.builds(m.ComponentId, st.just("xn"), st.tuples(node_ids("gNB", 22, 32)))
    | st.builds(m.ComponentId, st.just("x2"), st.tuples(node_ids("eNB", 20)))
)
functions = st.builds(m.RanFunction, functions_ids, blobs, functions_ids, st.none() | names)
revisions = some(st.tuples(functions_ids, functions_ids))
rejections = some(st.tuples(functions_ids, causes))
subsequent = st.none() | st.just(("continue", "w10ms"))
actions = st.builds(m.Action, small, maybe_blobs, st.just("report"), subsequent)
ids = requests, functions_ids
indications = st.builds(
    m.Indication,
    *ids,
    small,
    blobs,
    blobs,
    st.none() | st.integers(0, 65535),
    st.sampled_from(["report", "insert"]),
    maybe_blobs,
)
MESSAGES = {
    m.SetupRequest: (
        nodes,
        some(functions, 1),
        some(st.builds(m.Component, component_ids, blobs, blobs), 1),
        small,
    ),
    m.SetupResponse: (
        st.builds(m.RicId, plmns, st.integers(0, 2**20 - 1)),
        revisions,
        rejections,
        some(st.tuples(component_ids, st.none() | causes), 1),
        small,
    ),
    m.SetupFailure: (causes, st.sampled_from([None, 1, 60]), small),
    m.SubscriptionRequest: (*ids, blobs, some(actions, 1)),
    m.SubscriptionResponse: (*ids, some(small, 1), some(st.tuples(small, causes))),
    m.SubscriptionFailure: (*ids, causes),
    m.SubscriptionDeleteRequest: ids,
    m.SubscriptionDeleteResponse: ids,
    m.SubscriptionDeleteFailure: (*ids, causes),
    m.ControlRequest: (*ids, blobs, blobs, st.sampled_from([None, "ack", "noAck"]), maybe_blobs),
    m.ControlAcknowledge: (*ids, maybe_blobs, maybe_blobs),
    m.ControlFailure: (*ids, causes, maybe_blobs, maybe_blobs),
    m.ErrorIndication: (st.none() | causes, st.none() | requests, functions_ids, st.none() | small),
    m.ResetRequest: (causes, small),
    m.ResetResponse: (small,),
    m.ServiceQuery: (revisions, small),
    m.ServiceUpdate: (some(functions), some(functions), revisions, small),
    m.ServiceUpdateAcknowledge: (revisions, rejections, small),
}
BY_CLASS = {cls: st.builds(cls, *members) for cls, members in MESSAGES.items()}
BY_CLASS[m.Indication] = indications


def unread(tree):
    """Where pycrate found no type for an IE, or an extension that it does not know."""
    if isinstance(tree, dict):
        return any(unread(key) or unread(value) for key, value in tree.items())
    if isinstance(tree, list | tuple):
        return any(map(unread, tree))
    return isinstance(tree, str) and tree.startswith(("_unk_", "_ext_"))


@pytest.mark.parametrize("cls", m.Message.__args__)
@settings(max_examples=20)
@given(st.data())
def test_pycrate_reads_each_message_and_writes_the_same_bytes(cls, data):
    message = data.draw(BY_CLASS[cls])
    written = e2ap.encode(message)
    assert e2ap.decode(written) == message
    PEER.from_aper(written)
    kind, procedure = PEER.get_val()
    assert procedure["value"][0] == e2ap.message_name(kind, procedure["procedureCode"])
    assert not unread(procedure)
    assert PEER.to_aper() == written


@pytest.mark.parametrize("cls", m.Message.__args__)
@settings(max_examples=10)
@given(st.data())
def test_each_message_reaches_version_1_and_comes_back(cls, data):
    older = e2ap.translate(e2ap.encode(data.draw(BY_CLASS[cls])), 2, 1)
    newer = e2ap.translate(older, 1, 2)
    assert type(e2ap.decode(older, 1)) is type(e2ap.decode(newer, 2)) is cls
    PEER.from_aper(newer)
    assert not unread(PEER.get_val())
    if cls is not m.SubscriptionFailure:
        assert e2ap.translate(newer, 2, 1) == older


@given(causes)
def test_pycrate_gives_a_cause_the_same_name(cause):
    PEER.from_aper(e2ap.encode(m.ControlFailure(*IDS, cause)))
    written = PEER.get_val()[1]["value"][1]["protocolIEs"][2]["value"][1]
    assert written == (cause.group, cause.value)


@pytest.mark.parametrize("size", [127, 128, 16330, 16350, 16382, 16383, 16384, 32768, 65536, 70000])
def test_a_long_payload_is_fragmented_as_pycrate_does_it(size):
    message = m.Indication(*IDS, 1, b"head", bytes(index % 251 for index in range(size)), 0)
    written = e2ap.encode(message)
    PEER.from_aper(written)
    assert PEER.get_val()[1]["value"][1]["protocolIEs"][-1]["value"][1] == message.message
    assert PEER.to_aper() == written
    assert e2ap.decode(written) == message


@given(indications)
def test_the_quick_path_takes_every_report_indication(message):
    expected = message if message.type == "report" else None
    assert quick.indication(e2ap.encode(message)) == expected


def test_ack_keeps_its_meaning_although_its_octet_differs():
    newer = e2ap.encode(m.ControlRequest(*IDS, b"h", b"m", "ack"))
    older = e2ap.translate(newer, 2, 1)
    assert (older[-1], newer[-1]) == (0x20, 0x40)
    failures_only = e2ap.encode(m.ControlRequest(*IDS, b"h", b"m", "nAck"), 1)
    assert e2ap.translate(failures_only, 1, 2) == newer


def test_a_version_1_acknowledgement_of_failure_is_a_failure():
    kind, procedure = pdu.read(e2ap.encode(m.ControlAcknowledge(*IDS), 1), 1)
    procedure["value"][-1]["value"] = "rejected"
    newer = e2ap.translate(pdu.write(kind, procedure, 1), 1, 2)
    assert e2ap.decode(newer) == m.ControlFailure(*IDS, m.CONTROL_FAILED_TO_EXECUTE)


def test_a_cause_that_version_1_lacks_becomes_unspecified():
    older = e2ap.encode(m.ControlFailure(*IDS, m.CONTROL_FAILED_TO_EXECUTE), 1)
    assert e2ap.decode(older, 1).cause == m.Cause("ricRequest", "unspecified")


def test_a_version_1_setup_gains_what_version_2_demands():
    request = m.SetupRequest(m.NodeId(PLMN, 1), (m.RanFunction(200, b"opaque"),))
    older = e2ap.encode(request, 1)
    newer = e2ap.translate(older, 1, 2)
    assert (e2ap.setup_version(older), e2ap.setup_version(newer)) == (1, 2)
    assert [ie["id"] for ie in pdu.read(newer, 2)[1]["value"]] == [49, 3, 10, 50]
    assert replace(e2ap.decode(newer), components=()) == request


def test_accept_answers_each_function_and_component():
    component = m.Component(m.ComponentId("f1", 5))
    request = m.SetupRequest(m.NodeId(PLMN, 1), (m.RanFunction(2, b"", 4),), (component,), 9)
    ric = m.RicId(PLMN, 1)
    assert e2ap.accept(request, ric) == m.SetupResponse(
        ric, ((2, 4),), (), ((component.id, None),), 9
    )


def test_a_missing_mandatory_ie_is_named():
    kind, procedure = pdu.read(e2ap.encode(m.ControlAcknowledge(*IDS)), 2)
    del procedure["value"][1]
    with pytest.raises(E2Error, match=r"RICcontrolAcknowledge.*function"):
        e2ap.decode(pdu.write(kind, procedure, 2))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not a valid E2AP-PDU"),
        (b"<E2AP-PDU>\n", "XML"),
        (bytes.fromhex("000b0003000000"), "procedure 11 is not supported"),
        (bytes(300_000), "over the 262144 allowed"),
    ],
    ids=["empty", "xml", "unknown", "huge"],
)
def test_what_is_no_message_says_why(data, cause):
    with pytest.raises(E2Error, match=cause):
        e2ap.decode(data)


@pytest.mark.parametrize(
    "message",
    [
        m.SubscriptionRequest(*IDS, b"trigger", ()),
        m.SubscriptionResponse(*IDS, ()),
        m.SetupRequest(m.NodeId(PLMN, 1), ()),
        m.ControlAcknowledge(m.RequestId(65536, 0), 3),
        m.Indication(m.RequestId(1, 1), 4096, 1, b"", b"", 0),
        m.Indication(m.RequestId(1, 1), 2, 256, b"", b"", 0),
    ],
)
def test_a_message_that_the_standard_forbids_is_not_written(message):
    with pytest.raises(E2Error):
        e2ap.encode(message)
