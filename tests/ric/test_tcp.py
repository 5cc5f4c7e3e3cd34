import asyncio

from honor.ric.osc.rmr import FrameReader, Message, TcpTransport, encode_frame
from rmr_contract import TransportContract, table
from scripted_ric import until
from support import free_port


class TestTcp(TransportContract):
    kind = TcpTransport

    async def test_a_sender_that_does_not_listen_is_answered_on_its_own_connection(self, open_end):
        end = await open_end()
        reader, writer = await asyncio.open_connection("127.0.0.1", end.transport.port)
        writer.write(encode_frame(Message(100, source=f"127.0.0.1:{free_port()}")))
        end.transport.reply((await end.first())[0], 101, b"OK\n")
        (reply,) = FrameReader().feed(await reader.readexactly(337))
        assert (reply.mtype, reply.payload) == (101, b"OK\n")
        writer.close()

    async def test_a_stream_that_is_not_rmr_costs_only_its_own_connection(self, open_end, peer):
        end = await open_end()
        reader, writer = await asyncio.open_connection("127.0.0.1", end.transport.port)
        writer.write(b"GET / HTTP/1.1\r\n" * 10)
        await until(lambda: reader.at_eof() or reader.exception())
        writer.close()
        peer.transport.send_to(end.address, Message(7000))
        assert [message.mtype for message in await end.first()] == [7000]
        assert end.transport.faults == {"bad_frames": 1}

    async def test_an_edited_route_file_holds_until_a_table_is_pushed(self, open_end, monkeypatch):
        monkeypatch.setattr("honor.ric.osc.rmr.transport.SEED_INTERVAL_S", 0.01)
        file = [table("rte|1|a:1")]
        end = await open_end(seed_table=file[0], read_seed=lambda: file[-1])
        routes = end.transport.routes
        file.append(table("rte|1|b:1"))
        await until(lambda: routes.targets(1) == ["b:1"])
        routes.load(table("rte|1|pushed:1"))
        file.append(table("rte|1|c:1"))
        await asyncio.sleep(0.1)
        assert routes.targets(1) == ["pushed:1"]
