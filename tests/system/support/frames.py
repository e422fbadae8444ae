"""nng's REQ framing on a plain socket, for what a stock client cannot do: pipeline, stall or misbehave."""

import socket
import struct

from axdsp.v1 import service_pb2
from support.server import DEADLINE

REQ_GREETING = b"\0SP\0\0\x30\0\0"
REP_GREETING = b"\0SP\0\0\x31\0\0"


def dial(url, tls=None, receive_buffer=None):
    """A connected socket, wrapped by the ssl.SSLContext `tls` if there is one."""
    scheme, _, address = url.partition("://")
    plain = socket.socket(socket.AF_UNIX if scheme == "ipc" else socket.AF_INET)
    plain.settimeout(DEADLINE)
    if receive_buffer:
        plain.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, receive_buffer)
    if scheme == "ipc":
        plain.connect(address)
        return plain
    host, _, port = address.rpartition(":")
    plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    plain.connect((host, int(port)))
    return tls.wrap_socket(plain, server_hostname=host) if tls else plain


def read_exactly(connection, size):
    data = bytearray()
    while len(data) < size:
        if not (more := connection.recv(size - len(data))):
            raise EOFError(f"the server closed after {len(data)} of {size} bytes")
        data += more
    return bytes(data)


def read_to_end(connection):
    """All that arrives until the server closes."""
    data = bytearray()
    try:
        while more := connection.recv(1 << 16):
            data += more
    except ConnectionResetError:
        pass
    return bytes(data)


def encode(**request):
    return service_pb2.StreamRequest(**request).SerializeToString()


class FrameClient:
    def __init__(self, url, **options):
        self.socket = dial(url, **options)
        self.mark = b"\1" if url.startswith("ipc") else b""
        self.socket.sendall(REQ_GREETING)
        assert read_exactly(self.socket, 8) == REP_GREETING

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def frame(self, body, number=1, hops=b"", size=None):
        """`size` announces another length than the body's."""
        route = hops + struct.pack(">I", 1 << 31 | number)
        return (
            self.mark + struct.pack(">Q", len(route) + (len(body) if size is None else size)) + route + body
        )

    def receive(self, hops=b""):
        """The next reply's number and StreamResponse."""
        assert read_exactly(self.socket, len(self.mark)) == self.mark
        (size,) = struct.unpack(">Q", read_exactly(self.socket, 8))
        assert read_exactly(self.socket, len(hops)) == hops
        (number,) = struct.unpack(">I", read_exactly(self.socket, 4))
        body = read_exactly(self.socket, size - len(hops) - 4)
        return number ^ 1 << 31, service_pb2.StreamResponse.FromString(body)

    def call(self, **request):
        self.socket.sendall(self.frame(encode(**request)))
        return self.receive()[1]
