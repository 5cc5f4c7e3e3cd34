"""The CPU time that it takes only to receive a slot's frames over TCP on loopback."""

import multiprocessing
import socket
import time

from feeder import cpu_s

from honor.cells import SLOT_S

SLOTS = 50
LOADS = {
    "The paper's road": (14, 650),
    "5,000 UEs by KPM": (860, 4000),
    "5,000 UEs by RRC": (4170, 650),
}
"""About the number and the mean size of the frames in `xapp_cost.py` and `crowd.py`."""


def receive(server):
    connection, inbox = server.accept()[0], bytearray(256 << 10)
    while connection.recv_into(inbox):
        pass


if __name__ == "__main__":
    with socket.create_server(("127.0.0.1", 0)) as server:
        reader = multiprocessing.get_context("fork").Process(target=receive, args=(server,))
        reader.start()
        with socket.create_connection(server.getsockname()) as writer:
            writer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            for name, (frames, octets) in LOADS.items():
                start_s = cpu_s(reader.pid)
                for _ in range(SLOTS):
                    for _ in range(frames):
                        writer.sendall(bytes(octets))
                    time.sleep(SLOT_S / 2)
                print(f"{name}: {(cpu_s(reader.pid) - start_s) / SLOTS * 1000:.2f} ms a slot")
        reader.join()
