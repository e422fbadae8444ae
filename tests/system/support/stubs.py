"""A stock grpcio channel over the generated stubs, for tests of the gRPC front end itself."""

import queue

import grpc

from axdsp.v1 import service_pb2, service_pb2_grpc
from support.server import DEADLINE

# A pool of its own gives each channel its own connection.
OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.enable_http_proxy", 0),
]


def channel_to(url, credentials=None, options=()):
    scheme, _, address = url.partition("://")
    if credentials:
        return grpc.secure_channel(address, credentials, [*OPTIONS, *options])
    return grpc.insecure_channel(f"unix:{address}" if scheme == "ipc" else address, [*OPTIONS, *options])


def signal_stub(channel):
    return service_pb2_grpc.SignalServiceStub(channel)


class StreamCall:
    """One Stream call: send(ping={}), then receive()."""

    def __init__(self, channel, timeout=DEADLINE, **options):
        self._requests = queue.SimpleQueue()
        self.rpc = signal_stub(channel).Stream(iter(self._requests.get, None), timeout=timeout, **options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.rpc.cancel()
        self.half_close()

    def send(self, **request):
        self._requests.put(service_pb2.StreamRequest(**request))

    def half_close(self):
        self._requests.put(None)

    def receive(self):
        return next(self.rpc)

    def call(self, **request):
        self.send(**request)
        return self.receive()
