"""What a stalled subscriber and a recorder cost a loop of 1,024 channels at 1 kHz."""

import contextlib
import json
import subprocess

import axdsp
from groups.transport import SPIKE_CHAIN
from measure import Figure, Row, interleave
from programs import c_client, output_of, scratch, serving
from support.paths import CLI

NAME = "bench"
# Chunks of 30 rows of int16 at 30 kHz, which make 61 MB a second.
LOOP = (
    "--chunk",
    30,
    "--rate",
    30_000,
    "--channels",
    1024,
    "--dtype",
    "int16",
    "--mode",
    "paced",
    "-p",
    SPIKE_CHAIN,
)
ALONE = "the same loop alone"
RECORDED_CHUNKS = 5000


def beside(reader, loop):
    def run():
        with reader():
            return loop()

    return run


@contextlib.contextmanager
def recorder(url, path):
    command = [CLI, "record", NAME, "-o", path, "--server", url]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        process.stderr.readline()
        try:
            yield
            process.wait(timeout=60)
        finally:
            process.kill()


def stalled():
    with serving() as server, axdsp.connect(server.url) as client:
        loop = c_client(server.url, *LOOP, "--name", NAME, "--duration", 1.5)
        times = interleave(
            {"ours": beside(lambda: client.subscribe(NAME, "input"), loop), "alone": loop}, rounds=5
        )
    work = "spike chain, 1024 channels at 1 kHz, with a stalled subscriber to its input"
    yield Row(work, times["ours"], ALONE, times["alone"])
    yield Row(work, times["ours"], ALONE, times["alone"], 1 / 1.1, statistic="p99")


def recording():
    with serving() as server, scratch() as directory:
        path = directory / "day.mcap"
        loop = c_client(server.url, *LOOP, "--name", NAME, "--count", RECORDED_CHUNKS)
        alone = loop()
        with recorder(server.url, path):
            ours = loop()
        recorded = json.loads(output_of(CLI, "info", path, "--json"))["rows"] // 30
        holes = int(output_of(CLI, "replay", path, "--verify").split(b" holes")[0].split()[-1])
        megabytes = path.stat().st_size / recorded * 1e-3
    work = "spike chain, 1024 channels at 1 kHz, with a recorder"
    yield Row(work, ours, ALONE, alone)
    yield Row(work, ours, ALONE, alone, statistic="p99")
    yield Figure("recorder: written for each second of that loop", megabytes, "MB", floor=61)
    yield Figure("recorder: holes", holes, "holes", limit=0)


def run(*parts):
    for name, part in {"stalled": stalled, "recorder": recording}.items():
        if not parts or name in parts:
            yield from part()
