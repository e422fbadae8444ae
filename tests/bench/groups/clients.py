"""Round trips from Python and from Go, the ezmsg transformer, and what failover costs a small session."""

import contextlib
import itertools
import shutil
import statistics
import subprocess
import time
from pathlib import Path

import numpy as np

import axdsp
from axdsp.ezmsg import AxdspSettings, AxdspTransformer
from groups.embedded_python import reading
from measure import Figure, Row, Timing, calls, interleave, race
from programs import output_of, scratch, serving
from support.paths import ROOT
from workloads import REFERENCE, noise_lap, reference_spike_chain, spike_chain

CHUNKS = 1024  # in a round, which so holds several of failover's snapshots
SPIN_SECONDS = 0.002


def from_python(server):
    for channels, target in [(256, 3), (1024, 5)]:
        lap = noise_lap(channels)
        with axdsp.connect(server.url) as nng, axdsp.connect(server.grpc_url) as grpc:
            timings = interleave(
                {
                    "reference": calls(reference_spike_chain(), lap.messages(), 400),
                    "nng": calls(nng.open(spike_chain()).process, lap.messages(), CHUNKS),
                    "gRPC": calls(grpc.open(spike_chain()).process, lap.messages(), 400),
                }
            )
        for transport in ("nng", "gRPC"):
            work = f"spike chain from Python over {transport}, {channels} channels"
            peer = f"{REFERENCE}, in-process"
            yield Row(
                work, timings[transport], peer, timings["reference"], target if transport == "nng" else None
            )


def on_a_spinning_lane(_):
    with serving("--lane", "tcp://127.0.0.1:0", "--spin", SPIN_SECONDS) as server:
        for channels in (256, 1024):
            lap = noise_lap(channels)
            with (
                axdsp.connect(server.url, spin=SPIN_SECONDS) as client,
                client.open(spike_chain()) as session,
            ):
                ours = calls(reading(session), lap.messages(), CHUNKS)
                peers = {f"{REFERENCE}, in-process": (calls(reference_spike_chain(), lap.messages(), 400), 5)}
                yield from race(
                    f"spike chain from Python on a spinning lane, {channels} channels", ours, peers
                )


def as_a_transformer(_):
    for channels in (256, 1024):
        lap = noise_lap(channels)
        with contextlib.closing(AxdspTransformer(AxdspSettings(spike_chain()))) as transformer:
            peers = {REFERENCE: (calls(reference_spike_chain(), lap.messages(), 400), 10)}
            ours = calls(transformer.process, lap.messages(), 2000)
            yield from race(f"spike chain in AxdspTransformer, {channels} channels", ours, peers)


def from_go(server):
    """The program is built in a copy of the Go example, which has the module and the stubs."""
    example = output_of(ROOT / "scripts" / "build-example.sh", "go").decode().strip()
    with scratch() as directory:
        module = shutil.copytree(example, directory / "module")
        shutil.copy(Path(__file__).parents[1] / "go" / "main.go", module)
        program = directory / "trips"
        subprocess.run(["go", "build", "-o", program], cwd=module, check=True)

        def trips(address):
            return lambda: Timing.of(np.frombuffer(output_of(program, "call", address)))

        with subprocess.Popen(
            [program, "serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as peer:
            peers = {"grpc-go echo": (trips(peer.stdout.readline().strip()), 1)}
            yield from race("pass-through from Go over gRPC, 30 KB", trips(server.address), peers)


def streamed(session, messages):
    def run():
        chunks = list(itertools.islice(messages, CHUNKS))
        moments = [time.perf_counter(), *(time.perf_counter() for _ in session.stream(chunks))]
        return Timing.of(np.diff(moments))

    return run


def failover_cost(server):
    lap = noise_lap(256)
    with axdsp.connect(server.url) as plain, axdsp.connect(server.url, failover=True) as protected:
        ours = streamed(protected.open(spike_chain()), lap.messages())
        peers = {"the same without": (streamed(plain.open(spike_chain()), lap.messages()), 0.9)}
        yield from race("spike chain from Python, pipelined, with failover", ours, peers, "mean", rounds=21)


def failover_pause(survivor):
    """The call after a kill, at the worst moment: with the replay log all but full."""
    count = (8 << 20) // (4 * 30 * 256 + 64) - 1
    pauses = []
    for _ in range(10):
        messages = noise_lap(256).messages()
        with serving() as victim, axdsp.connect([victim.url, survivor.url]) as client:
            session = client.open(spike_chain())
            list(session.stream(itertools.islice(messages, count)))
            victim.kill()
            start = time.perf_counter()
            (_recovery,) = session.process(next(messages)).recoveries
            pauses.append(1e3 * (time.perf_counter() - start))
    yield Figure("pause when a replica dies, median of 10", statistics.median(pauses), "ms", limit=100)
    yield Figure("pause when a replica dies, worst of 10", max(pauses), "ms", limit=100)


def run(*parts):
    every = {
        "python": from_python,
        "lane": on_a_spinning_lane,
        "ezmsg": as_a_transformer,
        "go": from_go,
        "failover": failover_cost,
        "pause": failover_pause,
    }
    with serving() as server:
        for part in parts or every:
            yield from every[part](server)
