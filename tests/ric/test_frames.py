import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from honor.ric.osc.rmr import FrameError, FrameReader, Message, encode_frame
from honor.ric.osc.rmr.frames import MAX_FRAME_BYTES
from support import shared

names = st.text("abcgnb_019.:", max_size=31)
int32 = st.integers(-(2**31), 2**31 - 1)
messages = st.builds(
    Message,
    int32,
    st.binary(max_size=300),
    names,
    int32,
    st.binary(max_size=32).map(lambda xaction: xaction.rstrip(b"\0")),
    names,
    names,
    st.integers(0, 255),
    st.booleans(),
    st.sampled_from([0, 200]),
)


def test_frames_that_librmr_wrote_are_read_and_written_alike():
    cases = json.loads(shared("vectors/rmr.json").read_text())["cases"]
    assert len(cases) >= 9
    for case in cases:
        frame, fields = bytearray.fromhex(case["hex"]), case["expected"]
        expected = Message(
            fields["mtype"],
            bytes.fromhex(fields["payload_hex"]),
            fields["meid"],
            fields["sub_id"],
            bytes.fromhex(fields["xaction_hex"]).rstrip(b"\0"),
            fields["src"],
            fields["srcip"],
            fields["call_id"],
            fields["flags"] == 4,
            fields["trace_len"],
        )
        assert list(FrameReader().feed(bytes(frame))) == [expected], case["name"]
        data_1 = 330 + fields["trace_len"]
        for start, end in ((13, 50), (330, data_1), (data_1 + 1, data_1 + 4)):  # Uninitialised.
            frame[start:end] = bytes(end - start)
        assert encode_frame(expected) == frame, case["name"]


@given(st.lists(messages, max_size=4), st.integers(1, 900))
def test_any_split_of_the_stream_gives_the_same_messages(sent, size):
    stream, reader = b"".join(map(encode_frame, sent)), FrameReader()
    pieces = (stream[start : start + size] for start in range(0, len(stream), size))
    assert [message for piece in pieces for message in reader.feed(piece)] == sent


@given(messages, st.dictionaries(st.integers(0, 333), st.integers(0, 255), max_size=6))
def test_a_damaged_header_is_refused_or_stays_inside_its_frame(message, damage):
    frame = bytearray(encode_frame(message))
    for position, value in damage.items():
        frame[position] = value
    with suppress(FrameError):
        for got in FrameReader().feed(bytes(frame)):
            assert got.payload in frame
            assert len(got.payload) == int.from_bytes(frame[54:58])


@given(messages)
def test_an_older_librmrs_frame_has_neither_mark_nor_second_length(message):
    frame = bytearray(encode_frame(message))
    frame[4:9] = bytes(5)
    assert list(FrameReader().feed(bytes(frame))) == [message]


def test_a_huge_frame_is_refused_from_its_first_bytes():
    start = encode_frame(Message(1, bytes(MAX_FRAME_BYTES)))[:50]
    with pytest.raises(FrameError, match=str(MAX_FRAME_BYTES)):
        list(FrameReader().feed(start))


@given(st.binary(min_size=64, max_size=64), st.binary(min_size=32, max_size=32))
def test_whatever_was_received_can_be_answered(source, meid):
    frame = bytearray(encode_frame(Message(100)))
    frame[126:190], frame[190:222] = source, meid
    (request,) = FrameReader().feed(bytes(frame))
    (reply,) = FrameReader().feed(encode_frame(Message(101, meid=request.meid)))
    assert reply.meid == request.meid
