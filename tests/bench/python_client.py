"""Times the Python client on the spike chain: against the reference, and with and without failover.

Usage: python tests/bench/python_client.py [--rounds N] [--json]. It runs the server of $AXDSP_BUILD_DIR.
"""

import argparse
import contextlib
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "tests" / "system"), str(ROOT / "client" / "python" / "src")]

from support.server import Server  # noqa: E402 (first, since it generates the stubs)

# isort: split
import numpy as np  # noqa: E402
from ezmsg.event.peak import OutputFormat, ThresholdCrossingTransformer  # noqa: E402
from ezmsg.sigproc.affinetransform import CommonRereferenceTransformer  # noqa: E402
from ezmsg.sigproc.aggregate import AggregationFunction  # noqa: E402
from ezmsg.sigproc.binned_aggregate import BinnedAggregateTransformer  # noqa: E402
from ezmsg.sigproc.butterworthfilter import ButterworthFilterTransformer  # noqa: E402
from ezmsg.sigproc.math.pow import PowTransformer  # noqa: E402

import axdsp  # noqa: E402
from axdsp.ezmsg import to_ezmsg  # noqa: E402

SPIKE_CHAIN = """
filtered = input | common_rereference | butterworth_filter(order=4, cuton=250)
counts = filtered | threshold_crossing(threshold=-3.5, output_format=dense) | binned_aggregate(operation=sum)
power = filtered | pow(exponent=2) | binned_aggregate(operation=mean)
"""
CHUNKS = 1024  # In a round: a whole number of failover's snapshot intervals, or more than several.


def reference_chain():
    average = CommonRereferenceTransformer()
    high_pass = ButterworthFilterTransformer(order=4, cuton=250, coef_type="sos")
    threshold = ThresholdCrossingTransformer(threshold=-3.5, output_format=OutputFormat.DENSE)
    counts = BinnedAggregateTransformer(operation=AggregationFunction.SUM)
    square = PowTransformer(exponent=2)
    power = BinnedAggregateTransformer(operation=AggregationFunction.MEAN)

    def run(message):
        filtered = high_pass(average(message))
        return counts(threshold(filtered)), power(square(filtered))

    return run


def make_chunks(channels):
    """Milliseconds of labelled float32 noise at 30 kHz, from a few buffers as a device's driver has."""
    buffers = np.random.default_rng(0).standard_normal((16, 30, channels), np.float32)
    labels = np.array([f"ch{i}" for i in range(channels)])
    return [
        axdsp.AxisArray.from_samples(buffers[i % 16], 30000, offset=i / 1000, labels=labels)
        for i in range(CHUNKS)
    ]


def median_call(call, chunks):
    times = []
    for chunk in chunks:
        start = time.perf_counter()
        call(chunk)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def mean_streamed(session, chunks):
    start = time.perf_counter()
    for _ in session.stream(chunks):
        pass
    return (time.perf_counter() - start) / len(chunks)


def interleave(contenders, rounds):
    """The median over the rounds, in microseconds, after one round of warming up."""
    results = [{name: run() for name, run in contenders.items()} for _ in range(rounds + 1)][1:]
    return {name: 1e6 * statistics.median(result[name] for result in results) for name in contenders}


def round_trips(server, channels, rounds):
    chunks = make_chunks(channels)
    messages, reference = [to_ezmsg(chunk) for chunk in chunks], reference_chain()
    with axdsp.connect(server.url) as nng, axdsp.connect(server.grpc_url) as grpc:
        over_nng, over_grpc = nng.open(SPIKE_CHAIN), grpc.open(SPIKE_CHAIN)
        contenders = {
            "reference_us": lambda: median_call(reference, messages),
            "nng_us": lambda: median_call(over_nng.process, chunks),
            "grpc_us": lambda: median_call(over_grpc.process, chunks),
        }
        result = interleave(contenders, rounds)
    return result | {"speedup": result["reference_us"] / result["nng_us"]}


def failover_cost(server, rounds):
    chunks = make_chunks(256)
    with axdsp.connect(server.url) as plain, axdsp.connect(server.url, failover=True) as protected:
        sessions = {"plain_us": plain.open(SPIKE_CHAIN), "protected_us": protected.open(SPIKE_CHAIN)}
        result = interleave(
            {n: lambda s=s: mean_streamed(s, chunks) for n, s in sessions.items()}, 4 * rounds
        )
    return result | {"throughput_lost_percent": 100 * (1 - result["plain_us"] / result["protected_us"])}


def failover_pause(start_server, survivor, rounds):
    """The call after a kill, at the worst moment: with the replay log all but full."""
    chunks = make_chunks(256)
    count = axdsp.Failover().replay_bytes // (chunks[0].data.nbytes + 64) - 1
    pauses = []
    for _ in range(rounds):
        victim = start_server()
        with axdsp.connect([victim.url, survivor.url]) as client, client.open(SPIKE_CHAIN) as session:
            mean_streamed(session, chunks[:count])
            victim.kill()
            start = time.perf_counter()
            (recovery,) = session.process(chunks[count]).recoveries
            pauses.append(1e3 * (time.perf_counter() - start))
    return {"replayed": recovery.replayed, "median_ms": statistics.median(pauses), "worst_ms": max(pauses)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    with contextlib.ExitStack() as cleanup:

        def start_server():
            server = Server(Path(cleanup.enter_context(tempfile.TemporaryDirectory())))
            cleanup.callback(server.stop)
            return server

        server = start_server()
        results = {
            "round trip, 256 channels": round_trips(server, 256, arguments.rounds),
            "round trip, 1024 channels": round_trips(server, 1024, arguments.rounds),
            "pipelined, 256 channels": failover_cost(server, arguments.rounds),
            "pause when a replica dies": failover_pause(start_server, server, arguments.rounds),
        }
    if arguments.json:
        print(json.dumps(results))
        return
    for name, figures in results.items():
        print(f"{name}: " + ", ".join(f"{label} {value:.1f}" for label, value in figures.items()))


if __name__ == "__main__":
    main()
