"""What every RMR transport must do. Its peer is always our own transport."""

import asyncio
import socket

import pytest

from honor.errors import InputError
from honor.ric.osc.rmr import Message, MessageType, RmrConfig, TcpTransport
from scripted_ric import until
from support import free_port


class End:
    def __init__(self, kind, config):
        self.got = []
        self.transport = kind(config, self.got.append)

    @property
    def address(self):
        return f"127.0.0.1:{self.transport.port}"

    async def first(self, count=1):
        await until(lambda: len(self.got) >= count)
        return self.got[:count]


def table(*records):
    return "".join(f"{line}\n" for line in ("newrt|start", *records, "newrt|end"))


class TransportContract:
    kind = None

    @pytest.fixture
    async def open_end(self):
        ends = []

        async def open_end(kind=None, **config):
            end = End(kind or self.kind, RmrConfig(**config))
            await end.transport.start()
            ends.append(end)
            if config.get("seed_table"):
                await until(lambda: end.transport.has_routes)
            return end

        yield open_end
        for end in ends:
            await end.transport.close()

    @pytest.fixture
    async def peer(self, open_end):
        return await open_end(TcpTransport)

    @pytest.mark.parametrize("size", [0, 8, 1 << 20])
    async def test_a_message_arrives_whole_behind_trace_space(self, open_end, peer, size):
        end = await open_end()
        payload = bytes(range(256)) * (size // 256) + b"\0" * (size % 256)
        sent = Message(12050, payload, "gnb_001_001_00019b", 4711, b"x" * 32, trace_bytes=200)
        peer.transport.send_to(end.address, sent)
        (got,) = await end.first()
        assert (got.mtype, got.payload, got.meid) == (12050, payload, sent.meid)
        assert (got.sub_id, got.xaction, got.source) == (4711, sent.xaction, peer.address)

    async def test_a_seed_table_routes_by_type_and_subscription(self, open_end, peer):
        other = await open_end(TcpTransport)
        seed = table(f"rte|7000|{peer.address}", f"mse|7000|0|{other.address}")
        end = await open_end(seed_table=seed.replace("\n", "\r\n"))
        for sub_id in (-1, 0, 5):
            assert end.transport.send(Message(7000, b"\0hello", "node", sub_id, b"id"))
        assert [got.sub_id for got in await peer.first(2)] == [-1, 5]
        (got,) = await other.first()
        assert (got.payload, got.meid, got.sub_id, got.xaction) == (b"\0hello", "node", 0, b"id")
        assert got.source == end.address

    async def test_a_route_may_name_its_sender_by_ip_address(self, open_end, peer):
        port, nowhere = free_port(), f"127.0.0.1:{free_port()}"
        ours, theirs = (f"rte|7000,127.0.0.{last}:{port}" for last in (1, 2))
        seed = table(f"rte|7000|{nowhere}", f"{ours}|{peer.address}", f"{theirs}|{nowhere}")
        end = await open_end(host="localhost", port=port, seed_table=seed)
        end.transport.send(Message(7000, b"x"))
        assert (await peer.first())[0].payload == b"x"

    async def test_groups_get_copies_and_members_take_turns(self, open_end, peer):
        left, right = await open_end(TcpTransport), await open_end(TcpTransport)
        end = await open_end(
            seed_table=table(f"rte|7000|{left.address},{right.address};{peer.address}")
        )
        for number in range(4):
            end.transport.send(Message(7000, bytes([number])))
        await peer.first(4)
        turns = {b"".join(m.payload for m in await one.first(2)) for one in (left, right)}
        assert turns == {b"\0\2", b"\1\3"}

    async def test_a_pushed_table_is_acknowledged_and_routes_by_meid(self, open_end, peer):
        end = await open_end(route_port=0, route_manager=peer.address)
        (request,) = await peer.first()
        assert request.mtype == MessageType.RMRRM_REQ_TABLE
        assert request.payload.startswith(f"{end.address} ts=".encode())
        assert not end.transport.has_routes

        text = table(f"mse|12040,{end.address}|-1|%meid", "mse|12040,other:4560|-1|127.0.0.1:1")
        text += f"meid_map|start\nmme_ar|{peer.address}|one two\nmeid_map|end|1\n"
        peer.transport.send_to(request.source, Message(20, text.encode(), call_id=7, is_call=True))
        await until(lambda: sum(got.mtype == 22 for got in peer.got) == 2)
        acks = [(m.payload, m.call_id, m.is_call) for m in peer.got if m.mtype == 22]
        assert acks == [(b"OK <id-missing> \n\0", 7, False)] * 2

        await until(lambda: end.transport.has_routes)
        lost = []
        end.transport.send(Message(12040, b"stray", "three"), lost=lambda: lost.append("three"))
        end.transport.send(Message(12040, b"control", "two"), lost=lambda: lost.append("two"))
        await until(lambda: lost and peer.got[-1].mtype == 12040)
        assert (lost, [m.payload for m in peer.got if m.mtype == 12040]) == (
            ["three"],
            [b"control"],
        )

    async def test_a_reply_keeps_the_ids_and_follows_earlier_messages(self, open_end, peer):
        end = await open_end(seed_table=table(f"rte|12040|{peer.address}"))
        peer.transport.send_to(
            end.address, Message(100, b"", "n", 9, b"id", call_id=3, is_call=True)
        )
        (request,) = await end.first()
        for number in range(200):
            end.transport.send(Message(12040, bytes([number]) * 1000))
        end.transport.reply(request, 101, b"OK\n")
        *controls, reply = await peer.first(201)
        assert [control.payload[0] for control in controls] == list(range(200))
        assert (reply.mtype, reply.payload, reply.meid, reply.sub_id) == (101, b"OK\n", "n", 9)
        assert (reply.xaction, reply.call_id, reply.is_call) == (b"id", 3, False)

    async def test_a_peer_that_is_away_loses_messages_and_gets_them_once_back(self, open_end):
        port, lost = free_port(), []
        end = await open_end(seed_table=table(f"rte|7000|127.0.0.1:{port}"))
        end.transport.send(Message(7000, b"early"), lost=lambda: lost.append(True))
        await until(lambda: lost)
        for _ in range(2):
            peer = await open_end(TcpTransport, port=port)
            async with asyncio.timeout(120):
                while not peer.got:
                    end.transport.send(Message(7000, b"late"))
                    await asyncio.sleep(0.02)
            assert peer.got[0].payload == b"late"
            await peer.transport.close()

    async def test_a_message_past_its_time_is_not_sent(self, open_end, peer):
        end, lost = await open_end(seed_table=table(f"rte|7000|{peer.address}")), []
        end.transport.send(Message(7000, b"stale"), ttl_s=-1, lost=lambda: lost.append(True))
        end.transport.send(Message(7000, b"fresh"), ttl_s=600)
        assert (await peer.first())[0].payload == b"fresh"
        await until(lambda: lost)

    @pytest.mark.parametrize("which", ["port", "route_port"])
    async def test_a_taken_port_is_named(self, open_end, which):
        with socket.create_server(("127.0.0.1", 0)) as taken:
            port = taken.getsockname()[1]
            with pytest.raises(InputError, match=f"port {port} .*in use"):
                await open_end(**{which: port})
