"""A program whose Unit has two inputs and two outputs, and runs in a process of its own.

Its argument is a file, to which it pickles what came out of each port.
"""

import asyncio
import pickle
import sys
from copy import deepcopy
from pathlib import Path

import ezmsg.core as ez
import numpy as np
from ezmsg.baseproc import SampleTriggerMessage
from ezmsg.core.graphserver import GraphServer
from ezmsg.core.netprotocol import Address
from ezmsg.util.messages.axisarray import AxisArray

from axdsp.ezmsg import AxdspSettings, AxdspUnit

PIPELINE = """
    inputs signal, marks
    smooth = signal | ewma(time_constant=0.1)
    epochs = (signal, marks) | sampler(buffer_dur=1)
    outputs smooth, epochs
"""


def message(i, label):
    axes = {
        "time": AxisArray.TimeAxis(100, i / 10),
        "ch": AxisArray.CoordinateAxis(np.array([label]), ["ch"]),
    }
    return AxisArray(np.arange(10.0 * i, 10 * i + 10)[:, None], ["time", "ch"], axes, {}, "eeg", "time")


class Lab(ez.Unit):
    SIGNAL, MARKS = ez.OutputStream(AxisArray), ez.OutputStream(SampleTriggerMessage)
    SMOOTH, EPOCHS, EVENTS = ez.InputStream(AxisArray), ez.InputStream(AxisArray), ez.InputStream(object)

    def initialize(self):
        self.received = {"smooth": [], "epochs": [], "events": []}

    async def until(self, port, count):
        while len(self.received[port]) < count:
            await asyncio.sleep(0.01)

    @ez.publisher(SIGNAL)
    @ez.publisher(MARKS)
    async def publish(self):
        yield self.SIGNAL, message(0, "C3")
        await self.until("smooth", 1)
        yield self.MARKS, SampleTriggerMessage(0.055, (-0.02, 0.02), "left")
        await self.until("epochs", 1)
        yield self.SIGNAL, message(1, "C4")
        await self.until("smooth", 2)
        await self.until("events", 2)
        Path(self.path).write_bytes(pickle.dumps(self.received))
        raise ez.NormalTermination

    @ez.subscriber(SMOOTH)
    async def on_smooth(self, message):
        self.received["smooth"].append(deepcopy(message))

    @ez.subscriber(EPOCHS)
    async def on_epoch(self, message):
        self.received["epochs"].append(deepcopy(message))

    @ez.subscriber(EVENTS)
    async def on_event(self, event):
        self.received["events"].append(event)


class System(ez.Collection):
    LAB = Lab()
    DSP = AxdspUnit()

    def configure(self):
        self.LAB.path = sys.argv[1]
        self.DSP.apply_settings(AxdspSettings(PIPELINE))

    def network(self):
        return (
            (self.LAB.SIGNAL, self.DSP.INPUT_SIGNAL),
            (self.LAB.MARKS, self.DSP.INPUT_MARKS),
            (self.DSP.OUTPUT_SMOOTH, self.LAB.SMOOTH),
            (self.DSP.OUTPUT_EPOCHS, self.LAB.EPOCHS),
            (self.DSP.OUTPUT_EVENTS, self.LAB.EVENTS),
        )

    def process_components(self):
        return (self.LAB, self.DSP)


if __name__ == "__main__":
    # A graph server of its own, on a free port, rather than any that runs on this machine.
    graph_server = GraphServer()
    graph_server.start(Address("127.0.0.1", 0))
    try:
        ez.run(SYSTEM=System(), graph_address=graph_server.address)
    finally:
        graph_server.stop()
