"""What state costs: a remap, the room around buffered rows, state that is not touched, and many channels."""

import statistics
import time

import numpy as np

import axdsp
from measure import Figure, Timing, interleave
from native import DIRECTORY, Engine
from programs import resident_bytes, serving
from support.graphs import calls_of
from workloads import noise_lap, spike_chain


def labelled(data, labels, index=0):
    return axdsp.AxisArray.from_samples(data, 30000, offset=index * len(data) / 30000, labels=labels)


def remap():
    random = np.random.default_rng(0)
    data, labels = random.standard_normal((30, 1024), np.float32), np.array([f"ch-{i}" for i in range(1024)])
    with axdsp.open(spike_chain(), on_layout_change="remap") as session:
        replies = [session.process(labelled(data, random.permutation(labels), i)) for i in range(200)]
    assert all(reply.remaps and not reply.resets for reply in replies[1:])
    median = statistics.median(reply.compute_seconds for reply in replies) * 1e6
    yield Figure("spike chain, a chunk with 1,024 channels in a new order", median, "µs", limit=1000)


def buffers():
    """By the server's peak resident memory, for 3 s of 256 channels at 30 kHz."""
    holders = {
        "sampler": "inputs signal, triggers; (signal, triggers) | sampler(buffer_dur=3)",
        "window": "inputs signal; window(window_dur=3, window_shift=1, zero_pad_until=shift)"
        " | aggregate(axis=time)",
        "add, one input ahead": "inputs signal, b; (signal, b) | add(buffer_dur=3, on_overflow=drop)",
    }
    data = np.ones((150, 256), np.float32)
    for name, text in holders.items():
        with serving() as server, axdsp.connect(server.url) as client, client.open(text) as session:
            before = resident_bytes(server.process.pid)
            for index in range(1600):
                session.process(labelled(data, None, index), input="signal")
            grown = resident_bytes(server.process.pid, "VmHWM") - before
        yield Figure(f"memory over the rows held: {name}", grown / (600 * data.nbytes), "times", limit=1.25)


def untouched():
    lap, plugin = noise_lap(1), DIRECTORY / "idle.so"
    timings = interleave(
        {count: Engine(f"idle(count={count})", lap, plugin=plugin).steps(4000) for count in (1, 1 << 20)}
    )
    extra = timings[1 << 20].median - timings[1].median
    yield Figure("a chunk, with 8 MiB of untouched state over none", extra, "µs", limit=1)


def first_chunks(text, channels):
    """The time to configure a stage and run two chunks."""
    data = np.random.default_rng(0).standard_normal((100, channels), np.float32)
    labels = [f"c{i}" for i in range(channels)]
    chunks = [axdsp.AxisArray.from_samples(data, 1000, offset=i / 10, labels=labels) for i in range(2)]

    def run():
        with axdsp.open(text) as session:
            start = time.perf_counter()
            for chunk in chunks:
                session.process(chunk)
            return Timing.of([time.perf_counter() - start])

    return run


def wide():
    """Ten times the channels should take about ten times as long; a quadratic stage takes a hundred."""
    growth = {}
    with axdsp.connect("embedded") as client:
        calls = [call for call in calls_of(client) if call.inputs != "at"]
        families = {each.name: each.family for each in client.processors()}
    for call in calls:
        if families[call.name] == "learn":  # their models relate every channel to every other
            continue
        source = "placed" if families[call.name] == "probe" else "input"
        text = f"output = ({source}, {source})" if call.inputs == "aa" else f"output = {source}"
        text = "placed = input | place_channels(pitch=20); " * (source == "placed") + f"{text} | {call.text}"
        try:
            first_chunks(text, 1024)()
        except axdsp.Error:
            continue  # the example is for a few channels
        timings = interleave(
            {channels: first_chunks(text, channels) for channels in (1024, 10240)}, rounds=3, warm_up=0
        )
        growth[call.text] = timings[10240].median / timings[1024].median
    yield Figure(
        f"10,240 channels over 1,024: the median of {len(growth)} examples",
        statistics.median(growth.values()),
        "times",
    )
    for text in sorted(growth, key=growth.get)[-3:]:
        yield Figure(f"10,240 channels over 1,024: {text.partition('(')[0]}", growth[text], "times", limit=50)


def run(*parts):
    for part in (remap, buffers, untouched, wide):
        if not parts or part.__name__ in parts:
            yield from part()
