"""Round trips of the C client on a tcp lane, beside a bare echo and the reference's in-process call."""

import time

from groups.transport import SECONDS, SPIKE_CHAIN
from measure import Figure, Row, Timing, calls, interleave
from programs import c_client, echo, serving
from workloads import REFERENCE, noise_lap, reference_spike_chain

SPIN = 0.002
PERIOD = 0.001
IN_PROCESS = f"{REFERENCE}, in-process"


def lane(spin):
    return serving("--lane", "tcp://127.0.0.1:0", "--spin", spin)


def client(server, spin, channels, is_paced, *flags, seconds=SECONDS):
    """Chunks of 30 rows at 30 kHz, which come at 1 kHz when they are paced."""
    mode = "paced" if is_paced else "back-to-back"
    shape = "--chunk", 30, "--rate", 30_000, "--channels", channels
    return c_client(server.url, *shape, "--spin", spin, "--mode", mode, "--duration", seconds, *flags)


def floor(spin, channels, is_paced, seconds=SECONDS):
    return echo(4 * 30 * channels, seconds, period=PERIOD * is_paced, spins=spin > 0)


def reference(channels, is_paced, count=400):
    """Paced, it sleeps before each call, off the clock, and so meets the same cold caches as the others."""
    function, messages = reference_spike_chain(), noise_lap(channels).messages()
    if not is_paced:
        return calls(function, messages, count)

    def run():
        times = []
        for _, message in zip(range(count), messages, strict=False):
            time.sleep(PERIOD - time.perf_counter() % PERIOD)
            start = time.perf_counter()
            function(message)
            times.append(time.perf_counter() - start)
        return Timing.of(times)

    return run


def pacing(is_paced):
    return "paced at 1 kHz" if is_paced else "back to back"


def pass_through():
    for spin, waiting, within in [(0, "blocking", 1.25), (SPIN, "spinning", 2)]:
        with lane(spin) as server:
            for is_paced in (False, True):
                times = interleave(
                    {"ours": client(server, spin, 256, is_paced), "echo": floor(spin, 256, is_paced)}
                )
                work = f"pass-through, 30 KB, lane, {waiting}, {pacing(is_paced)}"
                yield Row(work, times["ours"], f"{waiting} TCP echo", times["echo"], 1 / within)


def spike_chains():
    with lane(SPIN) as server:
        for channels in (256, 1024):
            for is_paced in (False, True):
                times = interleave(
                    {
                        "ours": client(server, SPIN, channels, is_paced, "-p", SPIKE_CHAIN),
                        "echo": floor(SPIN, channels, is_paced),
                        "reference": reference(channels, is_paced),
                    },
                    rounds=5,
                )
                work = f"spike chain from C, {channels} channels, lane, spinning, {pacing(is_paced)}"
                yield Row(work, times["ours"], IN_PROCESS, times["reference"], 10)
                yield Row(work, times["ours"], "spinning TCP echo", times["echo"])


def minute():
    """One unbroken minute, between two runs of the reference."""
    with lane(SPIN) as server:
        peers = {"reference": reference(1024, False), "echo": floor(SPIN, 1024, True, seconds=5)}
        before = interleave(peers, rounds=1)
        ours = client(server, SPIN, 1024, True, "-p", SPIKE_CHAIN, seconds=60)()
        after = interleave(peers, rounds=1, warm_up=0)
    theirs = min(before["reference"], after["reference"], key=lambda timing: timing.median)
    work = "spike chain from C, 1024 channels, lane, spinning, paced for a minute"
    yield Row(work, ours, IN_PROCESS, theirs)
    yield Row(work, ours, "spinning TCP echo", after["echo"], statistic="p99")
    yield Figure(f"{work}: p99 over the reference's median", ours.p99 / theirs.median, "times", limit=0.25)


def run(*parts):
    every = {"echo": pass_through, "spikes": spike_chains, "minute": minute}
    for part in parts or every:
        yield from every[part]()
