"""384 channels of int16 at 30 kHz on one core, beside SpikeInterface and ibl-neuropixel.

The outputs are compared first. Everything is in memory, and a round throws its results away as they come.
"""

import numpy as np
import spikeinterface.preprocessing as preprocessing
from ibldsp.voltage import destripe
from spikeinterface.sortingcomponents.peak_detection import detect_peaks

from measure import interleave, race
from streaming import streaming, timed
from support.probes import RATE, background, channel_map, in_spike_band, plant_spikes, recording_of
from support.whole import rms, run_whole

TABLE = channel_map(384)
SECONDS = 3
SPIKES_A_SECOND = 2000


def recorded():
    generator, rows = np.random.default_rng(0), int(RATE)
    data = background(rows, TABLE)
    times, channels = (
        generator.integers(50, rows - 50, SPIKES_A_SECOND),
        generator.integers(0, 384, SPIKES_A_SECOND),
    )
    plant_spikes(data, TABLE, times, channels, size=150)
    return np.tile(data.astype(np.int16), (SECONDS, 1))


def agree(pipeline, data, expected):
    """On the first rows, from 300 to 6,000 Hz."""
    ours = run_whole(pipeline, data[: len(expected) + 3000], RATE, labels=TABLE).data[: len(expected)]
    assert rms(in_spike_band(ours - expected)) < 0.01 * rms(in_spike_band(expected))


def in_chunks(recording, rows):
    def read():
        for start in range(0, recording.get_num_samples(), rows):
            recording.get_traces(start_frame=start, end_frame=start + rows)

    return timed(read)


def first_chain(data):
    pipeline = "filtfilt(order=5, cuton=300) | phase_shift | common_rereference(mode=median)"
    filtered = preprocessing.highpass_filter(recording_of(data, TABLE), 300, dtype="float32")
    theirs = preprocessing.common_reference(preprocessing.phase_shift(filtered, method="fir"))
    exact = preprocessing.common_reference(preprocessing.phase_shift(filtered))
    agree(pipeline, data, exact.get_traces(start_frame=0, end_frame=9000))
    settings = {rows: in_chunks(theirs, rows) for rows in (3000, 10000, 30000)}
    trials = interleave(settings, rounds=1, warm_up=0)
    fastest = min(trials, key=lambda rows: trials[rows].median)
    peers = {f"SpikeInterface, FIR shift, {fastest} rows a chunk": (settings[fastest], 10)}
    ours = streaming(pipeline, data, RATE, TABLE)
    yield from race(f"high-pass, phase shift and median, {SECONDS} s", ours, peers, rounds=3)


def destriping(data):
    pipeline = "filtfilt(order=3, cuton=300) | phase_shift | spatial_highpass"
    data, header = data[: int(RATE)], {name: TABLE[name] for name in TABLE.dtype.names}

    def theirs():
        return destripe(np.ascontiguousarray(data.T, np.float32), RATE, h=header)

    agree(pipeline, data, theirs().T[:9000])
    ours = streaming(pipeline, data, RATE, TABLE)
    yield from race("the destriping chain, 1 s", ours, {"ibl-neuropixel": (timed(theirs), 10)}, rounds=3)


def peaks(data):
    data = np.tile(data - np.median(data, 1, keepdims=True).astype(np.int16), (3, 1))
    pipeline, recording = "detect_peaks(noise=7)", recording_of(data, TABLE)

    def theirs():
        settings = {"noise_levels": np.full(384, 7.0)}
        return detect_peaks(recording, "locally_exclusive", settings, job_kwargs={"progress_bar": False})

    found, expected = np.nonzero(run_whole(pipeline, data, RATE, labels=TABLE).data), theirs()
    np.testing.assert_array_equal(found, (expected["sample_index"], expected["channel_index"]))
    work = f"detect_peaks, {len(data) / RATE:g} s with {len(expected)} spikes"
    yield from race(
        work, streaming(pipeline, data, RATE, TABLE, 3000), {"SpikeInterface": (timed(theirs), 5)}, rounds=5
    )


def run(*parts):
    data = recorded()
    for part in (first_chain, destriping, peaks):
        if not parts or part.__name__ in parts:
            yield from part(data)
