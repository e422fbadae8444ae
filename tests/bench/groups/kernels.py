"""Single stages in the engine, beside specialised libraries, whose results are checked."""

import itertools

import numba
import numpy as np
from scipy import signal

from measure import calls, race
from native import Engine, Peer, aligned, openblas_kernel
from workloads import noise_lap

RATE, ROWS = 30000, 30


def agree(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-3 * np.abs(expected).max())


def first_chunk(lap):
    return lap.steps[0][""].data


def by_channel(data):
    """Input and output as liquid-dsp wants them. The transposition is not timed."""
    samples = aligned(data.T.shape)
    samples[:] = data.T
    return samples, aligned(samples.shape)


@numba.njit(fastmath={"contract"})
def numba_sections(sections, state, samples, out):
    """Transposed direct form II across channels. Like ours, it keeps its state in float64."""
    row = np.empty(samples.shape[1])
    for t in range(samples.shape[0]):
        for c in range(len(row)):
            row[c] = samples[t, c]
        for s in range(len(sections)):
            b0, b1, b2, _, a1, a2 = sections[s]
            first, second = state[s, 0], state[s, 1]
            for c in range(len(row)):
                x = row[c]
                y = b0 * x + first[c]
                first[c] = b1 * x - a1 * y + second[c]
                second[c] = b2 * x - a2 * y
                row[c] = y
        for c in range(len(row)):
            out[t, c] = row[c]


def iir(channels):
    lap, sections = noise_lap(channels), signal.butter(4, 250, "highpass", fs=RATE, output="sos")
    data = first_chunk(lap)
    expected = signal.sosfilt(sections, data, axis=0)

    state, out = aligned((2, 2, channels), np.float64), aligned(data.shape)
    numba_sections(sections, state, data, out)
    agree(out, expected)
    chunks = itertools.cycle(step[""].data for step in lap.steps)
    loop = calls(lambda chunk: numba_sections(sections, state, chunk, out), chunks, 2000)

    samples, filtered = by_channel(data)
    b, a = (np.ascontiguousarray(half, np.float32) for half in np.hsplit(sections, 2))
    liquid = Peer("liquid_iir", samples, filtered, channels, ROWS, b, a, len(sections))
    liquid.steps(1)()
    agree(filtered.T, expected)

    ours = Engine("butterworth_filter(order=4, cuton=250)", lap).steps(2000)
    peers = {"numba": (loop, 1), "liquid-dsp": (liquid.steps(300), 1)}
    return race(f"IIR, order 4, {channels} channels", ours, peers)


def fir(count):
    lap, taps = noise_lap(256), signal.firwin(count, 3000, fs=RATE).astype(np.float32)
    data = first_chunk(lap)
    samples, filtered = by_channel(data)
    liquid = Peer("liquid_fir", samples, filtered, 256, ROWS, taps, count)
    liquid.steps(1)()
    agree(filtered.T, signal.lfilter(taps, 1, data, axis=0))

    history, one = np.zeros((count - 1, 256), np.float32), np.ones(1, np.float32)
    ways = {
        "SciPy lfilter": lambda x: signal.lfilter(taps, one, x, axis=0, zi=history),
        "SciPy fftconvolve": lambda x: signal.fftconvolve(np.vstack([history, x]), taps[:, None], "valid", 0),
    }
    peers = {"liquid-dsp": (liquid.steps(300), 1)}
    peers |= {name: (calls(way, itertools.repeat(data), 30), 1) for name, way in ways.items()}
    ours = Engine(f"fir_filter(order={count}, cutoff=3000)", lap).steps(1000)
    return race(f"FIR, {count} taps, 256 channels", ours, peers)


def spectrum(length):
    lap = noise_lap(128, rows=length)
    data, peers = first_chunk(lap), {}
    for name, contiguous, target in [("FFTW, same layout", False, 4), ("FFTW, contiguous", True, 1)]:
        given, expected = data, np.fft.rfft(data, axis=0)
        if contiguous:
            given, expected = given.T, expected.T
        samples, bins = aligned(given.shape), aligned(expected.shape, np.complex64)
        fftw = Peer("fftw", samples, bins, 128, length, contiguous)
        samples[:] = given
        fftw.steps(1)()
        agree(bins, expected)
        peers[name] = (fftw.steps(200), target)
    ours = Engine("spectrum(axis=time, window=none, transform=raw_complex, norm=backward)", lap).steps(500)
    return race(f"spectrum, length {length}, 128 channels", ours, peers)


def affine(channels):
    """NumPy brings a newer OpenBLAS than the system's."""
    lap = noise_lap(channels)
    weights, samples, out = (
        aligned((channels, channels)),
        aligned((ROWS, channels)),
        aligned((ROWS, channels)),
    )
    weights[:], samples[:] = np.random.default_rng(0).standard_normal(weights.shape), first_chunk(lap)
    system = Peer("openblas", samples, out, channels, ROWS, weights)
    system.steps(1)()
    agree(out, np.einsum("ti,ij->tj", samples.astype(float), weights))
    peers = {
        f"OpenBLAS ({openblas_kernel()})": (system.steps(300), 1.2),
        "NumPy's OpenBLAS": (
            calls(lambda x: np.matmul(x, weights, out=out), itertools.repeat(samples), 300),
            1.2,
        ),
    }
    ours = Engine("affine_transform(weights=w)", lap, {"w": weights}).steps(300)
    return race(f"dense affine, {channels} channels", ours, peers)


def run():
    for measure, sizes in [
        (iir, (256, 1024)),
        (fir, (65, 513)),
        (spectrum, (256, 1000, 1024)),
        (affine, (256, 1024)),
    ]:
        for size in sizes:
            yield from measure(size)
