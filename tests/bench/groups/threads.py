"""One embedded session on two threads beside one, and the memory of `axdsp run` on a probe's file.

The outputs are compared first. A round's time leaves out the making of its chunks and the session's setup.
"""

import time

import numpy as np

import axdsp
from groups.files import peak_bytes, whole_run
from measure import Figure, Timing, race
from programs import scratch
from support.paths import CLI
from support.probes import RATE, background, channel_map, write_spikeglx
from support.whole import chunks_of

TABLE = channel_map(384)
FIRST_CHAIN = "filtfilt(order=5, cuton=300) | phase_shift | common_rereference(mode=median)"


def samples_of(reply):
    return [chunk.data.tobytes() for chunk in reply.outputs["output"]]


def streaming(pipeline, arrays, chunks, threads):
    def run():
        with axdsp.open(pipeline, arrays, threads=threads) as session:
            session.process(chunks[0])
            start = time.perf_counter()
            for chunk in chunks[1:]:
                session.process(chunk)
            return Timing.of([time.perf_counter() - start])

    return run


def two_against_one(work, pipeline, chunks, target=None, arrays=None):
    with axdsp.open(pipeline, arrays) as one, axdsp.open(pipeline, arrays, threads=2) as two:
        assert all(samples_of(one.process(chunk)) == samples_of(two.process(chunk)) for chunk in chunks)
    alone = {"one thread": (streaming(pipeline, arrays, chunks, 1), target)}
    yield from race(f"two threads: {work}", streaming(pipeline, arrays, chunks, 2), alone, rounds=7)


def recorded(seconds):
    return np.tile(background(int(RATE), TABLE).astype(np.int16), (seconds, 1))


def probe_chunks(rows=1000):
    return list(chunks_of(recorded(4), RATE, rows, labels=TABLE))


def first_chain():
    yield from two_against_one("high-pass, phase shift and median, 4 s", FIRST_CHAIN, probe_chunks(), 1.7)


def matrix():
    generator = np.random.default_rng(0)
    weights = generator.standard_normal((1024, 1024)) / 32
    chunks = list(chunks_of(generator.integers(-500, 500, (12000, 1024), np.int16), RATE, 600))
    work = "a dense matrix on 1,024 channels, 0.4 s"
    yield from two_against_one(work, "affine_transform(weights=w)", chunks, 1.7, {"w": weights})


def others():
    chunks = probe_chunks()
    for pipeline in (
        "butterworth_filter(order=4, cuton=300, cutoff=6000)",
        "fir_filter(order=101, cutoff=6000)",
        "spatial_highpass",
        "detect_peaks(noise=7)",
    ):
        yield from two_against_one(f"{pipeline.partition('(')[0]}, 4 s", pipeline, chunks)


def command():
    with scratch() as folder:
        recording = write_spikeglx(folder / "probe.imec0.ap.bin", recorded(10))
        one, two = (
            (CLI, "run", recording, "-o", folder / "clean.npy", "--threads", count, "-p", FIRST_CHAIN)
            for count in (1, 2)
        )
        work = "axdsp run --threads 2, that chain on 10 s of SpikeGLX"
        yield from race(work, whole_run(*two), {"--threads 1": (whole_run(*one), None)}, rounds=3)
        yield Figure("its peak memory", peak_bytes(two) / 1e6, "MB", limit=200)


def run(*parts):
    for part in (first_chain, matrix, others, command):
        if not parts or part.__name__ in parts:
            yield from part()
