"""An hour of EEG to its averages beside MNE, and filtfilt and welch beside SciPy. Outputs are compared."""

import contextlib
import subprocess
import sys
import time

import numpy as np
from scipy.signal import butter, sosfiltfilt, welch

from measure import Figure, Row, Timing, race
from programs import resident_bytes, scratch
from streaming import streaming, timed
from support.paths import CLI
from support.whole import run_whole, worst_error

RATE, CHANNELS, SECONDS = 1000, 64, 3600
EVOKED = (
    "inputs eeg, events; clean = eeg | filtfilt(order=4, cuton=1, cutoff=30); "
    "(clean, events) | epochs(start=-0.2, end=0.8, baseline=[-0.2, 0]) | average"
)
# It prints its time, without that of its imports.
WITH_MNE = """
import sys, time, mne, mne.io, numpy, scipy.signal
mne.set_log_level("ERROR")
start = time.perf_counter()
raw = mne.io.read_raw_brainvision(sys.argv[1], preload=True).filter(1, 30, method="iir")
epochs = mne.Epochs(raw, *mne.events_from_annotations(raw), -0.2, 0.8, baseline=(-0.2, 0))
numpy.save(sys.argv[2], [1e6 * evoked.data.T for evoked in epochs.average(by_event_type=True)])
print(time.perf_counter() - start)
"""


def drifting(seconds):
    noise = np.random.default_rng(0).standard_normal((seconds * RATE, CHANNELS))
    return 100 * noise + noise.cumsum(0)


def record(path):
    """BrainVision, as int16 in microvolts, with one of two events every 1.5 s."""
    block = drifting(40).astype("<i2")
    with path.with_suffix(".eeg").open("wb") as samples:
        for _ in range(SECONDS // 40):
            samples.write(block)
    markers = [
        f"Mk{i + 1}=Stimulus,S  {i % 2 + 1},{row},1,0"
        for i, row in enumerate(range(9000, (SECONDS - 9) * RATE, 1501))
    ]
    common = f"[Common Infos]\nCodepage=UTF-8\nDataFile={path.stem}.eeg\n"
    path.with_suffix(".vmrk").write_text(
        f"Brain Vision Data Exchange Marker File, Version 1.0\n{common}[Marker Infos]\n"
        + "\n".join(markers)
        + "\n"
    )
    path.write_text(
        f"Brain Vision Data Exchange Header File Version 1.0\n{common}MarkerFile={path.stem}.vmrk\n"
        f"DataFormat=BINARY\nDataOrientation=MULTIPLEXED\nNumberOfChannels={CHANNELS}\n"
        f"SamplingInterval={1_000_000 // RATE}\n[Binary Infos]\nBinaryFormat=INT_16\n[Channel Infos]\n"
        + "".join(f"Ch{i + 1}=E{i + 1},,1,µV\n" for i in range(CHANNELS)),
        encoding="utf-8",
    )


def watched(*command):
    """Its time in seconds, its peak memory in bytes, and what it printed."""
    start, peak = time.perf_counter(), 0
    with subprocess.Popen([*map(str, command)], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with contextlib.suppress(StopIteration):  # it has just ended
                peak = resident_bytes(process.pid, "VmHWM")
            time.sleep(0.005)
        if process.returncode:
            raise RuntimeError(f"{command} failed")
        return time.perf_counter() - start, peak, process.stdout.read()


def evoked():
    with scratch() as folder:
        recording = folder / "hour.vhdr"
        record(recording)
        command = (
            CLI,
            "run",
            recording,
            "--events",
            "-p",
            EVOKED,
            "-o",
            folder / "erp.npz",
            "--plot",
            folder / "erp.svg",
        )
        seconds, our_bytes, _ = sorted(watched(*command) for _ in range(3))[1]
        _, their_bytes, printed = watched(sys.executable, "-c", WITH_MNE, recording, folder / "theirs.npy")
        assert worst_error(np.load(folder / "erp.npz")["data"], np.load(folder / "theirs.npy")) < 1e-3
    work = "axdsp run, an hour of 64 channels to its averages"
    yield Row(work, Timing.of([seconds]), "MNE", Timing.of([float(printed)]), 5)
    yield Figure("its peak memory", our_bytes / 1e6, "MB", limit=round(their_bytes / 1e7))


def stages():
    """SciPy is given each channel's samples side by side, as it likes them."""
    data = drifting(100)
    by_channel, sections = np.ascontiguousarray(data.T), butter(4, [1, 30], "bandpass", fs=RATE, output="sos")
    for pipeline, peer, function, target in (
        (
            "filtfilt(order=4, cuton=1, cutoff=30)",
            "sosfiltfilt",
            lambda: sosfiltfilt(sections, by_channel),
            3,
        ),
        ("welch(window_dur=2)", "SciPy's welch", lambda: welch(by_channel, RATE, nperseg=2 * RATE)[1], 5),
    ):
        assert worst_error(run_whole(pipeline, data, RATE).data.squeeze(), function().T) < 1e-5
        ours = streaming(pipeline, data, RATE, chunk_rows=4096)  # as `axdsp run` cuts such a file
        yield from race(
            f"{pipeline}, 100 s of 64 channels", ours, {peer: (timed(function), target)}, rounds=5
        )


def run(*parts):
    for part in (stages, evoked):
        if not parts or part.__name__ in parts:
            yield from part()
