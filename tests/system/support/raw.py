"""A stock pynng REQ socket over the generated stubs, for tests of the protocol itself."""

import numpy as np
import pynng

from axdsp.v1 import array_pb2, pipeline_pb2, service_pb2


class RawClient:
    """Sends exactly what it is given: call(ping={}) or call(process=service_pb2.ProcessRequest(...))."""

    def __init__(self, url, **options):
        # No resending: a test that wants a repeat sends one.
        defaults = {"recv_timeout": 60_000, "send_timeout": 60_000, "resend_time": -1, "recv_max_size": 0}
        self.socket = pynng.Req0(**(defaults | options))
        self.socket.dial(url, block=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.socket.close()

    def exchange(self, body):
        """Sends any bytes, and returns the StreamResponse."""
        self.socket.send(body)
        return service_pb2.StreamResponse.FromString(self.socket.recv())

    def call(self, **request):
        """Returns the whole StreamResponse, which may hold an error."""
        return self.exchange(service_pb2.StreamRequest(**request).SerializeToString())

    def ok(self, **request):
        """Returns the response of the request's own kind, and fails the test on an error."""
        (kind,) = request
        response = self.call(**request)
        assert response.WhichOneof("response") == kind, response
        return getattr(response, kind)

    def open(self, text="", **options):
        """Opens a session with the given SessionOptions, and returns the OpenResponse."""
        return self.ok(open={"pipeline": pipeline_pb2.Pipeline(text=text), "options": options})


def header(opened, sequence=0, **fields):
    """The Header of a request for the session of an OpenResponse."""
    return service_pb2.Header(
        **({"session_id": opened.session_id, "epoch": opened.epoch, "sequence": sequence} | fields)
    )


def chunk(data, *, rate=1000.0, offset=0.0, labels=None, key="", layout_id=0):
    """A (time, ch) AxisArray message that carries its layout."""
    axes = [array_pb2.Axis(name="time", unit="s", linear={"gain": 1 / rate, "offset": offset})]
    if labels is not None:
        axes.append(array_pb2.Axis(name="ch", coordinate={"columns": [{"texts": labels}]}))
    dtype = f"D_TYPE_{data.dtype.name.upper()}"
    layout = array_pb2.Layout(
        key=key, dims=["time", "ch"], shape=data.shape, dtype=dtype, axes=axes, chunk_dim="time"
    )
    return array_pb2.AxisArray(layout=layout, layout_id=layout_id, dense=data.tobytes())


def samples(message):
    """The data of a dense reply chunk that carries its layout."""
    layout = message.layout
    dtype = array_pb2.DType.Name(layout.dtype).removeprefix("D_TYPE_").lower()
    shape = [
        message.rows if d == layout.chunk_dim else n for d, n in zip(layout.dims, layout.shape, strict=True)
    ]
    return np.frombuffer(message.dense, dtype).reshape(shape)
