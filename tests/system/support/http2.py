"""HTTP/2 frames on a plain socket, for what no stock gRPC client would send."""

import struct
from collections import namedtuple

import hpack

from support.frames import dial, read_exactly

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
DATA, HEADERS, PRIORITY, RST_STREAM, SETTINGS, _, PING, GOAWAY, WINDOW_UPDATE, CONTINUATION = range(10)
END_STREAM = ACK = 1
END_HEADERS = 4
NO_ERROR, CANCEL, ENHANCE_YOUR_CALM = 0, 8, 11
INITIAL_WINDOW_SIZE = 4

Frame = namedtuple("Frame", "kind flags stream payload")
Response = namedtuple("Response", "headers trailers body")


def frame(kind, flags=0, stream=0, payload=b""):
    return struct.pack(">I", len(payload))[1:] + struct.pack(">BBI", kind, flags, stream) + payload


def message(body, compressed=False):
    """A gRPC message, with its prefix."""
    return struct.pack(">BI", compressed, len(body)) + body


class Http2Client:
    def __init__(self, url, window=None, **options):
        self.socket = dial(url, **options)
        self.encoder, self.decoder = hpack.Encoder(), hpack.Decoder()
        settings = b"" if window is None else struct.pack(">HI", INITIAL_WINDOW_SIZE, window)
        self.send(PREFACE, frame(SETTINGS, payload=settings))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def send(self, *frames):
        self.socket.sendall(b"".join(frames))

    def headers(self, stream, method="Ping", extra=None, flags=END_HEADERS):
        """The HEADERS frame that starts a call of the signal service."""
        fields = {":method": "POST", ":scheme": "http", ":authority": "test"}
        fields |= {
            ":path": f"/axdsp.v1.SignalService/{method}",
            "content-type": "application/grpc",
            "te": "trailers",
        }
        return frame(HEADERS, flags, stream, self.encoder.encode(fields | (extra or {})))

    def read(self):
        """The next Frame. The payload of HEADERS is a dict."""
        head = read_exactly(self.socket, 9)
        kind, flags, stream = struct.unpack(">BBI", head[3:])
        payload = read_exactly(self.socket, int.from_bytes(head[:3], "big"))
        return Frame(kind, flags, stream, dict(self.decoder.decode(payload)) if kind == HEADERS else payload)

    def read_until(self, kind):
        while (got := self.read()).kind != kind:
            pass
        return got

    def goaway_code(self):
        return int.from_bytes(self.read_until(GOAWAY).payload[4:8], "big")

    def response(self, stream):
        """All of a stream's response. With no messages, its headers are its trailers."""
        blocks, body = [], b""
        while True:
            got = self.read()
            assert got.kind != GOAWAY and (got.kind, got.stream) != (RST_STREAM, stream), got
            if got.stream == stream and got.kind in (DATA, HEADERS):
                blocks += [got.payload] if got.kind == HEADERS else []
                body += got.payload if got.kind == DATA else b""
                if got.flags & END_STREAM:
                    return Response(blocks[0], blocks[-1], body)
