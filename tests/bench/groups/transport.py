"""Round trips of the C client over loopback, beside a bare echo and the reference's in-process call."""

import contextlib
import subprocess

from measure import Row, calls, interleave, race
from programs import c_client, echo, scratch, serving
from support import traffic
from support.certificates import Authority, tls_flags
from support.frames import FrameClient, encode
from support.paths import CLI
from workloads import REFERENCE, noise_lap, reference_spike_chain, spike_chain

SECONDS = 0.5  # in a round
ECHO = "bare TCP echo"
# The noise of `axdsp bench` is 20 times unit noise.
SPIKE_CHAIN = spike_chain(threshold=-70)


def shape(rows, channels):
    return "--chunk", rows, "--channels", channels, "--duration", SECONDS


def pass_through(url):
    for name, rows, channels, within in [
        ("256 B", 1, 64, 2.25),
        ("30 KB", 30, 256, 1.75),
        ("1 MB", 1024, 256, 1.4),
    ]:
        peers = {ECHO: (echo(4 * rows * channels, SECONDS), 1 / within)}
        (row,) = race(f"pass-through, {name}", c_client(url, *shape(rows, channels)), peers)
        yield row
        if name == "30 KB":
            yield Row(row.work, row.ours, ECHO, row.theirs, 1 / 2.5, "p99")
    peers = {ECHO: (echo(30720, SECONDS, window=16), 0.7)}
    yield from race(
        "pass-through, 30 KB, 16 in flight", c_client(url, *shape(30, 256), "--window", 16), peers, "mean"
    )


def over_tls():
    with scratch() as directory:
        authority = Authority(directory)
        identity = authority.issue("server")
        with serving(*tls_flags(identity)) as server:
            ours = c_client(server.url, *shape(30, 256), "--tls-ca", authority.certificate)
            peers = {"bare OpenSSL echo": (echo(30720, SECONDS, identity=identity), 1 / 1.5)}
            yield from race("pass-through, 30 KB, TLS", ours, peers)


def spike_chains(url):
    for channels in (256, 1024):
        peers = {
            f"{REFERENCE}, in-process": (
                calls(reference_spike_chain(), noise_lap(channels).messages(), 400),
                4,
            )
        }
        ours = c_client(url, *shape(30, channels), "-p", SPIKE_CHAIN)
        yield from race(f"spike chain from C, {channels} channels", ours, peers)


@contextlib.contextmanager
def stalled_client(url):
    """Sends until the server takes no more, and reads nothing."""
    with FrameClient(url) as client:
        opened = traffic.open_session(client)
        frame = client.frame(encode(process=traffic.process(opened, traffic.noise(30, 256))))
        client.socket.settimeout(1)
        with contextlib.suppress(TimeoutError):
            for _ in range(100_000):
                client.socket.sendall(frame)
        yield


@contextlib.contextmanager
def slow_session(url):
    """Ten requests a second, each of which holds a worker for tens of milliseconds."""
    load = "--channels", "256", "--rate", "10000", "--chunk", "1000", "--mode", "paced", "--duration", "600"
    command = [
        CLI,
        "bench",
        "--server",
        url,
        "-p",
        "fir_filter(order=4001, cutoff=100) | downsample(factor=100)",
        *load,
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield
            if process.poll() is not None:
                raise RuntimeError("the session of slow requests ended early")
        finally:
            process.kill()


def paced():
    """Five rounds of 12 s each. The echo runs beside the same load."""
    with serving("--write-timeout", 600) as server, stalled_client(server.url), slow_session(server.url):
        ours = c_client(
            server.url, "--channels", 1024, "--mode", "paced", "--duration", 12, "-p", SPIKE_CHAIN
        )
        timings = interleave({"ours": ours, "echo": echo(4 * 30 * 1024, 12, period=0.001)}, 5, warm_up=0)
    yield Row(
        "spike chain at 1 kHz, 1024 channels, under load",
        timings["ours"],
        ECHO,
        timings["echo"],
        1 / 3,
        "p99",
    )


def run(*parts):
    with serving() as server:
        every = {
            "echo": pass_through(server.url),
            "tls": over_tls(),
            "spikes": spike_chains(server.url),
            "paced": paced(),
        }
        for part in parts or every:
            yield from every[part]
