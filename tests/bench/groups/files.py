"""`axdsp run` from start to end, beside Python code that does the same.

The files are in the page cache. The peers' times leave out starting Python and its imports.
"""

import contextlib
import subprocess
import time
from dataclasses import replace

import numpy as np
from scipy.signal import butter, sosfilt

from measure import Figure, Timing, race
from programs import resident_bytes, scratch
from support.paths import CLI
from support.streams import signal
from workloads import REFERENCE, reference_spike_chain, spike_chain

DOWNSAMPLE = "butterworth_filter(order=4, cutoff=300) | downsample(factor=30)"


def record(path, rows, channels):
    """A float32 recording whose noise repeats every 3000 rows."""
    block = np.random.default_rng(0).standard_normal((3000, channels), np.float32)
    samples = np.lib.format.open_memmap(path, "w+", np.float32, (rows, channels))
    samples.reshape(-1, *block.shape)[:] = block
    samples.flush()
    return path


def whole_run(*command):
    def run():
        start = time.perf_counter()
        subprocess.run([str(part) for part in command], check=True, capture_output=True)
        return Timing.of([time.perf_counter() - start])

    return run


def agree(ours, theirs):
    expected = np.load(theirs)
    np.testing.assert_allclose(
        np.load(ours)[-10:], expected[-10:], rtol=0, atol=1e-3 * np.abs(expected).max()
    )


def with_the_reference(recording, folder):
    start = time.perf_counter()
    samples, chain = np.asarray(np.load(recording, mmap_mode="r")), reference_spike_chain()
    first, results = signal(samples[:30], 30000), []
    for row in range(0, len(samples), 30):
        axes = first.axes | {"time": first.TimeAxis(30000, row / 30000)}
        results.append(chain(replace(first, data=samples[row : row + 30], axes=axes)))
    for name, outputs in zip(("counts", "power"), zip(*results, strict=True), strict=True):
        np.save(folder / f"theirs.{name}.npy", np.concatenate([output.data for output in outputs]))
    return Timing.of([time.perf_counter() - start])


def short_chunks(folder):
    recording = record(folder / "spikes.npy", 150_000, 1024)
    ours = whole_run(
        CLI, "run", recording, "--rate", 30000, "--chunk", 30, "-p", spike_chain(), "-o", folder / "ours.npy"
    )
    peers = {REFERENCE: (lambda: with_the_reference(recording, folder), 8)}
    yield from race("axdsp run, spike chain, 5 s of 1024 channels in 1 ms chunks", ours, peers, rounds=5)
    agree(folder / "ours.power.npy", folder / "theirs.power.npy")
    recording.unlink()


def with_scipy(recording, output):
    """In blocks, which is faster than all at once."""
    start = time.perf_counter()
    samples = np.load(recording, mmap_mode="r")
    sections = butter(4, 300, fs=30000, output="sos")
    state, kept = np.zeros((len(sections), 2, samples.shape[1])), []
    for row in range(0, len(samples), 3000):
        filtered, state = sosfilt(sections, samples[row : row + 3000], axis=0, zi=state)
        kept.append(filtered[::30].astype(np.float32))
    np.save(output, np.concatenate(kept))
    return Timing.of([time.perf_counter() - start])


def peak_bytes(command):
    """Sampled while the program runs, since the count of an ended child starts from its parent's."""
    with subprocess.Popen(list(map(str, command)), stderr=subprocess.DEVNULL) as process:
        peak = 0
        while process.poll() is None:
            with contextlib.suppress(StopIteration):  # it has just ended
                peak = resident_bytes(process.pid, "VmHWM")
            time.sleep(0.002)
    if process.returncode:
        raise RuntimeError(f"{command} failed")
    return peak


def gigabyte(folder):
    recording = record(folder / "long.npy", 978_000, 256)
    command = CLI, "run", recording, "--rate", 30000, "-p", DOWNSAMPLE, "-o", folder / "ours.npy"
    peers = {"NumPy and SciPy": (lambda: with_scipy(recording, folder / "theirs.npy"), 8)}
    yield from race("axdsp run, 1 GB, filter and downsample", whole_run(*command), peers, rounds=5)
    agree(folder / "ours.npy", folder / "theirs.npy")
    yield Figure("its peak memory", peak_bytes(command) / 1e6, "MB", limit=64)


def run():
    with scratch() as folder:
        yield from short_chunks(folder)
        yield from gigabyte(folder)
