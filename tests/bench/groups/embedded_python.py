"""Sessions inside Python, beside the reference in the same process."""

import functools
import itertools
import statistics
import threading
import time

import axdsp
from axdsp.ezmsg import from_ezmsg
from groups.engine import run_steps
from measure import Figure, Timing, calls, race
from support.pipelines import EXAMPLES
from workloads import REFERENCE, noise_lap, reference_spike_chain, spike_chain, without_loop


def reading(session):
    """Processes a chunk, and takes the samples of every output."""

    def call(chunk):
        return [array.data for arrays in session.process(chunk).outputs.values() for array in arrays]

    return call


def chunks_of(lap):
    return map(from_ezmsg, lap.messages())


def spike_chains():
    for channels in (256, 1024):
        lap = noise_lap(channels)
        ours = calls(reading(axdsp.open(spike_chain())), chunks_of(lap), 2000)
        peers = {REFERENCE: (calls(reference_spike_chain(), lap.messages(), 400), 20)}
        yield from race(f"spike chain from Python, embedded, {channels} channels", ours, peers)


def pipelines():
    """By the mean, since a stage that waits for a window does its work in few of the chunks."""
    ratios = []
    for name, example in EXAMPLES.items():
        lap = noise_lap(example.channels, example.rate, example.rows, example.form)
        steps = [without_loop(step) for step in example.reference(**example.arrays)]
        reference = calls(functools.partial(run_steps, steps), lap.messages(), 200)
        ours = calls(reading(axdsp.open(example.text, example.arrays)), chunks_of(lap), 400)
        (row,) = race(f"pipeline {name} from Python, embedded", ours, {REFERENCE: (reference, None)}, "mean")
        ratios.append(row.ratio)
        yield row
    yield Figure("their geometric mean", statistics.geometric_mean(ratios), "times", floor=15)


def in_threads(count, chunks_each=150):
    """The time for each chunk, when this many threads have a session each."""
    lap = noise_lap(1024, rows=600)
    streams = [(reading(axdsp.open(spike_chain())), chunks_of(lap)) for _ in range(count)]

    def run():
        batches = [map(call, list(itertools.islice(chunks, chunks_each))) for call, chunks in streams]
        threads = [threading.Thread(target=list, args=[batch]) for batch in batches]
        start = time.perf_counter()
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        return Timing.of([(time.perf_counter() - start) / (count * chunks_each)])

    return run


def threads():
    work = "two Python threads, two sessions of 1,024 channels, a 20 ms chunk"
    yield from race(work, in_threads(2), {"one thread": (in_threads(1), 1.7)})


def run(*parts):
    every = {"spikes": spike_chains, "pipelines": pipelines, "threads": threads}
    for part in parts or every:
        yield from every[part]()
