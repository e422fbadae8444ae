"""Small chunks for tests of the Python client, and a way to compare replies bit for bit."""

import contextlib

import numpy as np
import pytest

import axdsp

LOW_PASS = "butterworth_filter(order=4, cutoff=50)"
RATE = 1000


def noise(index, rows=20, labels=("a", "b", "c"), dtype=np.float64, key="eeg"):
    """Chunk number `index` of a stream of noise."""
    data = np.random.default_rng(index).standard_normal((rows, len(labels))).astype(dtype)
    return axdsp.AxisArray.from_samples(data, RATE, offset=index * rows / RATE, labels=labels, key=key)


def only(reply, output="output"):
    (chunk,) = reply.outputs[output]
    return chunk


def essence(reply):
    """All of a reply that must be the same from one run to another."""
    outputs = {
        name: [(c.data.shape, c.data.tobytes(), c.dims, c.axes, c.attrs, c.key) for c in chunks]
        for name, chunks in reply.outputs.items()
    }
    return reply.sequence, reply.layout_hash, reply.resets, reply.offset_jump, reply.notices, outputs


@contextlib.contextmanager
def refused(code, match=None):
    with pytest.raises(axdsp.Error, match=match) as caught:
        yield caught
    assert caught.value.code == code, caught.value
