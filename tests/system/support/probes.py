"""Made-up Neuropixels probes and recordings, and the same as SpikeInterface objects."""

import numpy as np

RATE = 30000.0
COLUMNS = [("label", "U8"), ("x", "f8"), ("y", "f8"), ("shank", "i4"), ("sample_shift", "f8")]


def channel_map(channels, shanks=1):
    """The sites and ADC delays of Neuropixels 1.0. Pairs of channels take the shanks in turn."""
    index = np.arange(channels)
    site = index // (2 * shanks) * 2 + index % 2
    table = np.zeros(channels, COLUMNS)
    table["label"] = [f"AP{i}" for i in index]
    table["shank"] = index // 2 % shanks
    table["x"] = np.array([43, 11, 59, 27])[site % 4] + 250 * table["shank"]
    table["y"] = 20 + site // 2 * 20
    table["sample_shift"] = index // 2 % 12 / 13
    return table


def background(rows, table, seed=0, highest=10000):
    """In microvolts: each channel's own noise, and a disturbance that they share, stronger higher up.

    A probe's amplifiers pass frequencies up to `highest`.
    """
    generator = np.random.default_rng(seed)
    shared = np.convolve(generator.standard_normal(rows + 8), np.hanning(9), "valid")[:, None]
    data = 8 * generator.standard_normal((rows, len(table))) + 10 * shared * (1 + table["y"] / 5000)
    passed = np.fft.rfftfreq(rows, 1 / RATE)[:, None] <= highest
    return np.fft.irfft(np.fft.rfft(data, axis=0) * passed, rows, axis=0).copy(order="C")


def plant_spikes(data, table, times, channels, size=150):
    """Each is deepest at its own row and channel, and fades over the sites around that."""
    lags = np.arange(-10, 31)
    shape = -np.exp(-((lags / 2) ** 2)) + 0.25 * np.exp(-(((lags - 12) / 6) ** 2))
    for time, channel in zip(times, channels, strict=True):
        distances = np.hypot(table["x"] - table["x"][channel], table["y"] - table["y"][channel])
        data[time + lags] += size * np.outer(shape, np.exp(-distances / 22))


def recording_of(data, table, rate=RATE):
    import spikeinterface.core

    recording = spikeinterface.core.NumpyRecording([data], rate, channel_ids=table["label"])
    recording.set_dummy_probe_from_locations(np.c_[table["x"], table["y"]])
    recording.set_property("inter_sample_shift", table["sample_shift"])
    recording.set_channel_gains(1)
    recording.set_channel_offsets(0)
    return recording


def write_spikeglx(path, data):
    """384 channels of int16 as a Neuropixels 1.0 probe's AP band, with a silent sync channel."""
    codes = np.pad(data.astype("<i2"), ((0, 0), (0, 1)))
    codes.tofile(path)
    sites = range(384)
    meta = {
        "typeThis": "imec",
        "imSampRate": RATE,
        "nSavedChans": 385,
        "fileSizeBytes": codes.nbytes,
        "snsApLfSy": "384,0,1",
        "imAiRangeMax": 0.6,
        "imMaxInt": 512,
        "imDatPrb_type": 0,
        "~imroTbl": "(0,384)" + "".join(f"({i} 0 0 500 250 1)" for i in sites),
        "~snsChanMap": "(384,384,1)" + "".join(f"(AP{i};{i}:{i})" for i in sites) + "(SY0;768:768)",
        "~snsShankMap": "(1,2,480)" + "".join(f"(0:{i % 2}:{i // 2}:1)" for i in sites),
    }
    path.with_suffix(".meta").write_text("".join(f"{key}={value}\n" for key, value in meta.items()))
    return path


def in_spike_band(data, rate=RATE):
    """What lies from 300 to 6,000 Hz, under a taper that hides the ends."""
    bins = np.fft.rfft(data * np.hanning(len(data))[:, None], axis=0)
    frequencies = np.fft.rfftfreq(len(data), 1 / rate)
    return np.abs(bins[(frequencies >= 300) & (frequencies <= 6000)])
