"""Requests for tests of the transports, which work with any client that has call(**request)."""

import numpy as np

from support.raw import chunk, header

PASS_THROUGH = ""
FILTER = "butterworth_filter(order=4, cuton=20, cutoff=200)"


def noise(rows, channels=4, seed=0):
    return np.random.default_rng(seed).standard_normal((rows, channels), np.float32)


def open_session(client, text=PASS_THROUGH, **options):
    response = client.call(open={"pipeline": {"text": text}, "options": options})
    assert response.WhichOneof("response") == "open", response
    return response.open


def process(opened, data, sequence=0, **layout):
    """A ProcessRequest's fields."""
    return {"header": header(opened, sequence), "chunk": chunk(data, **layout)}


def output_of(response):
    """The data of a StreamResponse or ProcessResponse that holds one chunk."""
    if hasattr(response, "error"):
        assert response.WhichOneof("response") == "process", response
        response = response.process
    (output,) = response.outputs
    (only,) = output.chunks
    return only.dense


def assert_echoes(client, rows=10):
    """A new pass-through session gives back what it is sent."""
    data = noise(rows)
    assert output_of(client.call(process=process(open_session(client), data))) == data.tobytes()
