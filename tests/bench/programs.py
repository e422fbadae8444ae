"""Runs the server, `axdsp bench` and the bare echo."""

from __future__ import annotations

import contextlib
import json
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import native
from measure import Contender, Timing
from support.paths import CLI
from support.server import Server


def output_of(*command: Any) -> bytes:
    return subprocess.run([str(part) for part in command], stdout=subprocess.PIPE, check=True).stdout


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as directory:
        yield Path(directory)


@contextlib.contextmanager
def serving(*flags: Any) -> Iterator[Server]:
    with scratch() as directory:
        server = Server(directory, *flags)
        try:
            yield server
        finally:
            server.stop()


def c_client(url: str, *flags: Any) -> Contender:
    """Round trips of libaxdsp. The mean is the time between replies."""

    def run() -> Timing:
        result = json.loads(output_of(CLI, "bench", "--json", "--server", url, *flags))
        trips = result["round_trip_us"]
        return Timing(trips["median"], trips["p99"], trips["p99.9"], 1e6 / result["chunks_per_second"])

    return run


def echo(
    size: int,
    seconds: float,
    window: int = 1,
    period: float = 0,
    identity: tuple[Path, ...] = (),
    spins: bool = False,
) -> Contender:
    """Round trips of native/echo.c. The mean is the time between replies."""

    def run() -> Timing:
        trips = np.frombuffer(
            output_of(native.DIRECTORY / "bench_echo", size, seconds, window, period, int(spins), *identity)
        )
        timing = Timing.of(trips)
        return Timing(timing.median, timing.p99, timing.p999, 1e6 * seconds / len(trips))

    return run


def resident_bytes(pid: int, field: str = "VmRSS") -> int:
    """Now, or with VmHWM at the peak."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return 1024 * next(int(line.split()[1]) for line in lines if line.startswith(field))
