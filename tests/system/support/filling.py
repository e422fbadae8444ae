"""Pipelines that hold much, and a way to fill a server with them."""

import contextlib

import axdsp
from support.traffic import noise

BUFFER = "inputs s, t; (s, t) | sampler(buffer_dur={}, period=[-0.05, 0])"
EPOCH = "inputs s, t; (s, t) | sampler(buffer_dur=9, period=[0, 8])"


def signal(data, rate=1000, offset=0.0):
    time = axdsp.LinearAxis(gain=1 / rate, offset=offset)
    return axdsp.AxisArray(data, dims=["time", "ch"], axes={"time": time})


def fill_with_state(client):
    """Sessions with long buffers and tiny chunks, whose allowances leave nothing to borrow."""
    for seconds in (1000, 100, 10, 1):
        with contextlib.suppress(axdsp.Error):
            while True:
                yield (session := client.open(BUFFER.format(seconds)))
                session.process(signal(noise(1, 1)), input="s")
