"""The committed snapshots, one for each stateful processor, which every later release must restore.

    PYTHONPATH=tests/system:client/python/src python -m support.fixtures

adds those that are missing. It replaces none: a released one stands for what users hold.
"""

import json
import tempfile
from pathlib import Path

import numpy as np

import axdsp
from support.paths import ROOT
from support.server import Server

DIRECTORY = ROOT / "tests" / "system" / "server" / "snapshots"
INDEX = DIRECTORY / "pipelines.json"
RATE = 1000
PAST, FUTURE = range(3), range(3, 30)
ROWS = 79


def chunk_of(index, port):
    """Three channels of unit noise, by a formula that no library's release can change."""
    counts = np.arange(3 * ROWS * index, 3 * ROWS * (index + 1), dtype=np.int64) + 100_000 * (port + 1)
    data = ((counts * counts % 65521 * counts % 65521) / 65521 - 0.5) * 12**0.5
    labels = ["c0", "c1", "c2"]
    return axdsp.AxisArray.from_samples(
        data.reshape(ROWS, 3), RATE, offset=index * ROWS / RATE, labels=labels
    )


def feed(session, indices):
    """The replies to these chunks on every input."""
    return [
        session.process(
            axdsp.Trigger(index * ROWS / RATE) if name == "triggers" else chunk_of(index, port), input=name
        )
        for index in indices
        for port, name in enumerate(session.inputs)
    ]


def pipelines():
    """For each processor that has a snapshot, the pipeline that it was taken of."""
    return json.loads(INDEX.read_text()) if INDEX.exists() else {}


def path_of(name):
    return DIRECTORY / f"{name}.snapshot"


def add_missing(client):
    known = pipelines()
    DIRECTORY.mkdir(exist_ok=True)
    for processor in client.processors():
        if processor.stateless or processor.name in known:
            continue
        with client.open(processor.examples[0]) as session:
            feed(session, PAST)
            size = path_of(processor.name).write_bytes(session.snapshot())
        known[processor.name] = processor.examples[0]
        INDEX.write_text(json.dumps(known, indent=2, sort_keys=True) + "\n")
        print(f"added {processor.name}: {size} bytes")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        server = Server(Path(directory))
        try:
            with axdsp.connect(server.url) as connected:
                add_missing(connected)
        finally:
            server.stop()
