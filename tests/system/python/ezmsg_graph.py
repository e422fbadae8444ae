"""A program that runs one source into ezmsg-sigproc's Units and into the Unit that replaces them.

Arguments: the server's URL, and a file to which it pickles the messages of both branches.
"""

import asyncio
import pickle
import sys
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import ezmsg.core as ez
import numpy as np
from ezmsg.core.graphserver import GraphServer
from ezmsg.core.netprotocol import Address
from ezmsg.sigproc.affinetransform import CommonRereference
from ezmsg.sigproc.butterworthfilter import ButterworthFilter
from ezmsg.sigproc.downsample import Downsample
from ezmsg.sigproc.scaler import AdaptiveStandardScaler
from ezmsg.util.messages.axisarray import AxisArray

from axdsp.ezmsg import AxdspSettings, AxdspUnit

CHUNKS = 12
received = {"reference": [], "axdsp": []}


def message(i):
    labels = np.array(["a", "b", "c", "d" if i < CHUNKS // 2 else "z"])
    axes = {
        "time": AxisArray.TimeAxis(500, i * 0.08),
        "ch": AxisArray.CoordinateAxis(data=labels, dims=["ch"]),
    }
    data = np.random.default_rng(i).standard_normal((40, 4))
    return AxisArray(data, ["time", "ch"], axes, {"trial": i}, "eeg", "time")


async def until(condition):
    while not condition():
        await asyncio.sleep(0.01)


class Source(ez.Unit):
    """Sends the signal, then bad and good settings to the Unit `steered`, then one chunk more."""

    OUTPUT = ez.OutputStream(AxisArray)
    NEW_SETTINGS = ez.OutputStream(AxdspSettings)
    steered = None

    @ez.publisher(OUTPUT)
    @ez.publisher(NEW_SETTINGS)
    async def publish(self):
        for i in range(CHUNKS):
            yield self.OUTPUT, message(i)
        await until(lambda: len(received["axdsp"]) == CHUNKS)
        for factor in (-1, 4):
            pipeline = list(self.steered.SETTINGS.pipeline)
            pipeline[2] = replace(pipeline[2], factor=factor)
            yield self.NEW_SETTINGS, replace(self.steered.SETTINGS, pipeline=pipeline)
        await until(lambda: self.steered.SETTINGS.pipeline[2].factor == 4)
        yield self.OUTPUT, message(CHUNKS)
        await until(lambda: all(len(messages) > CHUNKS for messages in received.values()))
        raise ez.NormalTermination


class Sink(ez.Unit):
    REFERENCE = ez.InputStream(AxisArray)
    AXDSP = ez.InputStream(AxisArray)

    @ez.subscriber(REFERENCE)
    async def on_reference(self, message):
        received["reference"].append(deepcopy(message))

    @ez.subscriber(AXDSP)
    async def on_axdsp(self, message):
        received["axdsp"].append(deepcopy(message))


def main(url, result_path):
    chain = [
        CommonRereference(),
        ButterworthFilter(order=4, cuton=5, cutoff=60, coef_type="sos"),
        Downsample(factor=2),
        AdaptiveStandardScaler(time_constant=0.5),
    ]
    source, sink = Source(), Sink()
    ours = AxdspUnit(AxdspSettings([unit.SETTINGS for unit in chain], address=url))
    source.steered = ours
    outputs = [source.OUTPUT, *(unit.OUTPUT_SIGNAL for unit in chain)]
    inputs = [*(unit.INPUT_SIGNAL for unit in chain), sink.REFERENCE]
    connections = [
        *zip(outputs, inputs, strict=True),
        (source.OUTPUT, ours.INPUT_SIGNAL),
        (source.NEW_SETTINGS, ours.INPUT_SETTINGS),
        (ours.OUTPUT_SIGNAL, sink.AXDSP),
    ]
    units = {f"UNIT{i}": unit for i, unit in enumerate([source, *chain, ours, sink])}

    # A graph server of its own, on a free port, rather than any that runs on this machine.
    graph_server = GraphServer()
    graph_server.start(Address("127.0.0.1", 0))
    try:
        ez.run(units, connections=connections, graph_address=graph_server.address, force_single_process=True)
    finally:
        graph_server.stop()
    Path(result_path).write_bytes(pickle.dumps(received))


if __name__ == "__main__":
    main(*sys.argv[1:])
