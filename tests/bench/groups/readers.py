"""Reading recordings with `axdsp info`, which decodes every sample, beside the Python library of each format.

The files are in the page cache. The peers' times leave out starting Python and its imports.
"""

import time

import numpy as np
import pandas
from neo.rawio import SpikeGLXRawIO

from groups.files import whole_run
from measure import Figure, Timing, race
from programs import scratch
from support.paths import CLI

RATE, CHANNELS, SECONDS = 30000, 384, 10


def timed(call):
    def run():
        start = time.perf_counter()
        call()
        return Timing.of([time.perf_counter() - start])

    return run


def write_spikeglx(path):
    """Noise from a Neuropixels 1.0 probe, with one pulse a second on its sync line."""
    second = np.random.default_rng(0).integers(-512, 512, (RATE, CHANNELS + 1), "<i2")
    second[:, -1] = np.arange(RATE) // (RATE // 2) * 64
    path.write_bytes(second.tobytes() * SECONDS)
    channels = range(CHANNELS)
    header = {
        "typeThis": "imec",
        "fileName": path.name,
        "firstSample": 0,
        "imDatPrb_pn": "NP1000",
        "imSampRate": RATE,
        "imAiRangeMax": 0.6,
        "nSavedChans": CHANNELS + 1,
        "snsApLfSy": f"{CHANNELS},0,1",
        "~imroTbl": "(0,384)" + "".join(f"({i} 0 0 500 250 1)" for i in channels),
        "~snsChanMap": "(384,384,1)" + "".join(f"(AP{i};{i}:{i})" for i in channels) + "(SY0;768:768)",
        "~snsShankMap": "(1,2,480)" + "".join(f"(0:{i % 2}:{i // 2}:1)" for i in channels),
    }
    path.with_suffix(".meta").write_text("".join(f"{key}={value}\n" for key, value in header.items()))
    return path


def read_with_neo(folder):
    """In blocks, which is faster than all at once."""
    reader = SpikeGLXRawIO(folder)
    reader.parse_header()
    for row in range(0, RATE * SECONDS, 1000):
        stored = reader.get_analogsignal_chunk(i_start=row, i_stop=row + 1000, stream_index=0)
        reader.rescale_signal_raw_to_float(stored, "float32", stream_index=0)


def spikeglx(folder):
    ours = whole_run(CLI, "info", write_spikeglx(folder / "run_g0_t0.imec0.ap.bin"))
    peers = {"Neo": (timed(lambda: read_with_neo(folder)), None)}
    yield from race("read SpikeGLX, 10 s of 384 channels", ours, peers, rounds=5)
    yield Figure("times real time", SECONDS * 1e6 / ours().median, "x", floor=20)


def text(folder):
    path, rows = folder / "muse.csv", 500_000
    table = np.c_[1.7e9 + np.arange(rows) / 256, np.random.default_rng(0).normal(0, 50, (rows, 5))]
    np.savetxt(path, table, "%.3f", ",", header="timestamps,TP9,AF7,AF8,TP10,AUX", comments="")
    peers = {"pandas": (timed(lambda: pandas.read_csv(path)), None)}
    yield from race("read CSV and fit its clock, 500,000 rows", whole_run(CLI, "info", path), peers, rounds=5)


def run():
    with scratch() as folder:
        yield from spikeglx(folder)
        yield from text(folder)
