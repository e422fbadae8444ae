"""How cost grows with the work. Most peers here are axdsp itself on other work."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
from scipy import signal

from measure import calls, race
from native import Engine
from programs import c_client, serving
from workloads import Lap, noise_lap, spike_chain

HIGH_PASS = "butterworth_filter(order=4, cuton=250)"
HEAVY = "fir_filter(order=2001, cutoff=100) | downsample(factor=30)"


def spikes(lap):
    return Engine(spike_chain(), lap).steps(1000)


def per_tenth(contender):
    return lambda: contender().per(10)


def larger_chunks():
    base = {"256 channels, 30 rows": (spikes(noise_lap(256)), None)}
    yield from race("a tenth of 2560 channels", per_tenth(spikes(noise_lap(2560))), base, "mean")
    yield from race("a tenth of 300 rows", per_tenth(spikes(noise_lap(256, rows=300))), base, "mean")


def together(url, sessions, *flags):
    """As many clients at once. The mean is the time between replies to any of them."""
    client = c_client(url, "--duration", 1, *flags)

    def run():
        with ThreadPoolExecutor(sessions) as pool:
            timings = list(pool.map(lambda _: client(), range(sessions)))
        return replace(timings[0], mean=1 / sum(1 / timing.mean for timing in timings))

    return run


def more_sessions():
    flags = "-p", spike_chain(-70), "--window", 4
    with serving() as server:
        peers = {"2 sessions": (together(server.url, 2, *flags), None)}
        yield from race(
            "a chunk among 20 sessions", together(server.url, 20, *flags), peers, "mean", rounds=5
        )


def more_workers():
    with serving("--workers", 1) as one, serving("--workers", 2) as two:
        ours, theirs = (together(server.url, 4, "-p", HEAVY, "--window", 4) for server in (two, one))
        yield from race("4 heavy sessions on 2 workers", ours, {"1 worker": (theirs, None)}, "mean", rounds=5)


def few_channels():
    sections, taps = (
        signal.butter(4, 250, "highpass", fs=30000, output="sos"),
        signal.firwin(65, 3000, fs=30000),
    )
    for channels in (1, 2, 8):
        lap = noise_lap(channels, rows=30000)
        data = lap.steps[0][""].data
        state, history = np.zeros((2, 2, channels)), np.zeros((64, channels))
        for name, text, theirs in [
            ("IIR", HIGH_PASS, lambda x, state=state: signal.sosfilt(sections, x, 0, state)),
            (
                "FIR",
                "fir_filter(order=65, cutoff=3000)",
                lambda x, history=history: signal.lfilter(taps, 1, x, 0, history),
            ),
        ]:
            peers = {"SciPy": (calls(theirs, itertools.repeat(data), 30), 1)}
            yield from race(f"{name}, 30000 rows of {channels}", Engine(text, lap).steps(30), peers)


def dead_channels():
    """One lap has a click and then silence, in which the filter's memory decays through the denormals."""
    live = noise_lap(256)
    click = live.steps[0][""]
    silence = np.zeros_like(click.data)
    chunks = list(itertools.islice(live.messages(), 2000))
    lap = Lap.of([click, *(replace(chunk, data=silence) for chunk in chunks[1:])])
    same_size = Lap.of(chunks)
    peers = {"live channels": (Engine(spike_chain(), same_size).steps(2000), 0.9)}
    yield from race("spike chain on dead channels", Engine(spike_chain(), lap).steps(2000), peers, "mean")


def run():
    for measure in (larger_chunks, more_sessions, more_workers, few_channels, dead_channels):
        yield from measure()
