"""Damaged frames and route tables, as they come from a socket. FUZZ_CASES=N runs more of them."""

import os
import random

from honor.ric.osc.rmr import FrameError, FrameReader, Message, RouteTable, encode_frame
from rmr_contract import table

CASES = int(os.environ.get("FUZZ_CASES", 2000))
TABLES = b"""newrt|start|t1
rte|20011,us:4560|a1:4562,a2:4562;b # the mediator
mse|12040|-1|%meid
rte|12050|x:1|7
newrt|end|3
meid_map|start
mme_ar|e2:38000|one two
mme_del|two
meid_map|end|2
updatert|start
del|12050|7
updatert|end|1
"""
EDGES = (b"\0", b"\xff" * 4, b"\x7f\xff\xff\xff", b"\x80\0\0\0", b"|", b"\n", b";", b"9" * 5000)


def damaged(data, chance):
    data = bytearray(data)
    for _ in range(chance.randint(1, 4)):
        at, other = chance.randrange(len(data) + 1), chance.randrange(len(data) + 1)
        piece = chance.choice([chance.randbytes(1), chance.choice(EDGES), data[other:][:20]])
        data[at : at + chance.choice([len(piece)] * 4 + [0, 12])] = piece
    return bytes(data)


def test_a_damaged_stream_is_refused_or_gives_messages_that_can_be_answered():
    chance, refused = random.Random(0), 0
    stream = encode_frame(Message(12050, b"report", "gnb", 7, b"1", "e2:38000", trace_bytes=8)) * 2
    for _ in range(CASES):
        data, reader, cut = damaged(stream, chance), FrameReader(), chance.randrange(len(stream))
        try:
            messages = [*reader.feed(data[:cut]), *reader.feed(data[cut:])]
        except FrameError:
            refused += 1
            continue
        assert messages == list(FrameReader().feed(data))
        for got in messages:
            assert got.payload in data
            reply = Message(101, b"", got.meid, got.sub_id, got.xaction, call_id=got.call_id)
            assert list(FrameReader().feed(encode_frame(reply))) == [reply]
    assert 0.1 < refused / CASES < 0.9


def test_a_damaged_table_routes_to_addresses_or_nowhere_and_spares_the_next():
    chance, routes, routed = random.Random(0), RouteTable("us:4560"), 0
    for _ in range(CASES):
        acks = routes.load(damaged(TABLES, chance).decode(errors="replace"))
        assert all(ack.startswith(("OK ", "ERR ")) and ack.encode() for ack in acks)
        for mtype in (20011, 12040, 12050):
            reached, targets = routes.reaches(mtype, "one"), routes.targets(mtype, meid="one")
            assert all(":" in target for target in targets)
            assert reached == bool(targets)
            routed += reached
        routes.load(table("rte|1|a:1"))
        assert (routes.targets(1), routes.targets(20011)) == (["a:1"], [])
    assert 0.1 < routed / (2 * CASES) < 0.9
